"""What a reload applies, what it refuses, and what it leaves in the audit log."""

import json
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import anyio
import pytest

from tests.service.bench import HOOK, SECRET
from tests.service.outage import outage
from tests.service.stores import read_rows
from tests.waiting import wait_for

BENCH = {"name": "bench", "commissioning_segments": 30}
SETTINGS_EVENTS = ("rig.", "settings.")


def steps(reply):
    assert reply.status_code == 200, reply.text
    return [(step["kind"], step["rig"]) for step in reply.json()["steps"]]


def audited(bench):
    """Oldest first."""
    events = reversed(bench.get("/api/v1/audit")["items"])
    return [event for event in events if event["kind"].startswith(SETTINGS_EVENTS)]


def names(bench, **query):
    return sorted(health["rig"] for health in bench.get("/api/v1/rigs", **query)["items"])


def test_a_rig_is_added_and_alarm_settings_apply_at_once(bench):
    bench.commission()
    assert steps(bench.reload()) == []
    impatient = BENCH | {"alarms": {"stale_after_s": 20}, "location": "Hall 2"}
    reply = bench.reload(rigs=[impatient, {"name": "fan"}])
    assert steps(reply) == [("settings.changed", "bench"), ("rig.added", "fan")]
    assert names(bench) == ["bench", "fan"] and 'rig="fan"' in bench.client.get("/metrics").text

    bench.wait(21)
    assert (bench.health()["state"], bench.health()["location"]) == ("stale", "Hall 2")
    changed, _ = audited(bench)
    assert changed["actor"] == "operator"
    assert changed["note"] == 'location set to "Hall 2"; alarms.stale_after_s set to 20.0.'
    assert {"key": "alarms.stale_after_s", "old": None, "new": 20} in changed["details"]["changes"]


def test_a_restart_logs_what_changed_and_nothing_else(make_bench):
    make_bench()
    assert audited(make_bench(rigs=[BENCH | {"worker": "local"}])) == []
    bench = make_bench(rigs=[{"name": "bench"}], server={"port": 8001})
    assert [(event["actor"], event["note"]) for event in audited(bench)] == [
        ("(start)", "server.port from 8000 to 8001."),
        ("(start)", "commissioning_segments from 30 to 60."),
    ]


def test_keys_that_need_a_restart_are_named_each_time_and_the_rest_is_applied(make_bench):
    bench = make_bench()
    keys = {"server": {"port": 9, "public_url": "http://plant.test"}, "storage": {"budget_gb": 2}}
    for _ in range(2):
        reply = bench.reload(**keys, database_url="postgresql://u:hunter2@db/plant")
        assert sorted(reply.json()["needs_restart"]) == ["database_url", "server.port"]
    (event,) = audited(bench)
    changed = [change["key"] for change in event["details"]["changes"]]
    assert changed == ["server.public_url", "storage.budget_gb"]
    assert bench.plant.config.server.port == 8000
    assert bench.plant.housekeeper.space().budget_bytes == 2e9


def test_a_changed_secret_shows_as_changed_and_is_never_stored(make_bench, tmp_path):
    (file := tmp_path / "url").write_text("http://127.0.0.1:9/hunter2")
    bench = make_bench(targets=[HOOK | {"url": {"file": str(file)}}])
    sender = bench.plant.dispatcher.senders["hook"]
    assert steps(bench.reload()) == [] and bench.plant.dispatcher.senders["hook"] is sender

    file.write_text("http://127.0.0.1:9/hunter3")
    reply = bench.reload(server={"public_url": "https://me:hunter4@plant.test"})
    assert [event["note"] for event in audited(bench)] == [
        "server.public_url set to (hidden).",
        "targets.hook.url changed (hidden).",
    ]
    assert bench.plant.dispatcher.senders["hook"] is not sender
    everything = reply.text + repr(read_rows(bench.plant.database))
    assert "hunter" not in everything and SECRET.removeprefix("whsec_") not in everything


def test_a_new_target_gets_the_next_message_from_a_loop_of_its_own(make_bench):
    bench = make_bench()
    with bench.plant.dispatcher.running():
        [old_loop] = bench.plant.dispatcher.loops
        bench.reload(targets=[HOOK | {"name": "pager"}]).raise_for_status()
        notes = [event["note"] for event in audited(bench)]
        assert notes == ["Target 'pager' added.", "Target 'hook' removed."]
        with bench.plant.alarms("bench") as panel:
            panel.raise_alarm("device", "It failed.")
        assert old_loop.stopping.is_set()
        wait_for(lambda: bench.get("/api/v1/deliveries")["items"][0]["attempts"])
    assert [one["target"] for one in bench.get("/api/v1/deliveries")["items"]] == ["pager"]


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"rigs": [BENCH, {"name": "fan", "alarms": {"stale_s": 1}}]}, "rigs[1].alarms.stale_s"),
        ({"targets": [HOOK | {"secret": {"env": "UNSET_SECRET"}}]}, "(for its secret)"),
        ({"targets": [HOOK | {"secret": "short"}]}, "target 'hook'"),
        ({"rigs": [{"name": "fan"}, {"name": "pump", "renamed_from": "bnech"}]}, "rigs[1].renamed"),
        ({"rigs": [{"name": name, "renamed_from": "bench"} for name in "ab"]}, "renamed_from"),
        ({"rigs": [BENCH, {"name": "fan", "asset": "F-1"}]}, "(rigs[1] is 'fan')"),
        ({"mqtt": {"url": "mtqq://broker"}}, "mqtt: url must be"),
        ({"server": {"tls_certificate": "no", "tls_key": "no"}}, "server: cannot use tls_cert"),
        ({"rigs": [BENCH | {"retired": True}]}, "every rig is retired"),
    ],
)
def test_a_bad_file_changes_nothing_and_the_reply_names_the_key(make_bench, keys, named):
    bench = make_bench()
    before = read_rows(bench.plant.database)
    reply = bench.reload(**{"rigs": [BENCH, {"name": "fan"}]} | keys)
    assert reply.is_client_error and named in reply.json()["detail"]
    assert read_rows(bench.plant.database) == before and names(bench) == ["bench"]


def test_a_reload_changes_nothing_while_the_store_is_down(make_bench):
    bench = make_bench()
    with outage(bench.plant.database):
        assert bench.reload(rigs=[{"name": "fan"}], targets=[]).status_code == 503
    assert names(bench) == ["bench"] and list(bench.plant.dispatcher.senders) == ["hook"]


def test_reloads_at_once_make_each_change_once(bench):
    bench.edit_file(rigs=[BENCH | {"name": "pump", "renamed_from": "bench"}, {"name": "fan"}])
    with ThreadPoolExecutor() as threads:
        replies = list(threads.map(bench.client.post, ["/api/v1/reload"] * 4))
    assert sorted(len(steps(reply)) for reply in replies) == [0, 0, 0, 2]


def test_an_open_stream_tells_which_rigs_have_gone(make_bench, monkeypatch):
    bench, looks = make_bench(), []

    async def between_ticks(_seconds):
        looks.append(bench.plant.reloader.reload("tester"))
        bench.plant.feed._expires_s = 0
        if len(looks) == 2:
            bench.plant.stopping.set()

    bench.edit_file(rigs=[{"name": "pump", "renamed_from": "bench"}])
    monkeypatch.setattr(
        "boltwatch.service.api.routes.health.anyio",
        SimpleNamespace(sleep=between_ticks, to_thread=anyio.to_thread),
    )
    blocks = [block.splitlines() for block in bench.client.get("/api/v1/stream").text.split("\n\n")]
    told = [(one[0][7:], json.loads(one[1][6:]).get("rig")) for one in blocks if len(one) == 2]
    news = [one for one in told if one[0] != "tick"]
    assert news == [("health", "bench"), ("gone", "bench"), ("health", "pump")]

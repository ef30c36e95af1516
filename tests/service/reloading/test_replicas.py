"""Replicas whose files differ."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from tests.service.bench import HOOK, RIG, Bench, FakeClock
from tests.service.reloading.test_names import FAN, PUMP, alarmed
from tests.service.reloading.test_settings import BENCH, audited, names, steps
from tests.service.stores import postgresql_database


@pytest.fixture
def start_replica(tmp_path, postgresql_template_url):
    with postgresql_database(postgresql_template_url) as url, ExitStack() as stack:
        clock = FakeClock()
        yield lambda name, **keys: stack.enter_context(
            closing(Bench(tmp_path / name, url, clock, **keys))
        )


def test_one_reload_reaches_a_replica_with_an_old_file_and_it_undoes_nothing(start_replica):
    one, other = alarmed(start_replica("one")), start_replica("other", server={"port": 8001})
    token = one.post("/api/v1/tokens", name="bench", role="worker")["token"]
    other.edit_file()
    steps(one.reload(rigs=[PUMP, FAN], targets=[HOOK, HOOK | {"name": "pager"}]))
    logged = audited(one)

    for name in ("bench", "pump"):
        one.clock.advance(1)
        path, headers = f"/api/v1/rigs/{name}/segments", {"Authorization": f"Bearer {token}"}
        assert other.client.post(path, json=one.row(1), headers=headers).status_code == 201
    other.post("/api/v1/alarms/1/acknowledge")
    other.wait(1)
    told = {one["target"] for one in other.get("/api/v1/deliveries")["items"][:2]}
    assert told == {"hook", "pager"} and ("alarm.raised", "delivery") not in one.messages()
    assert "another replica has applied" in other.reload().json()["detail"]

    other = start_replica("other", server={"port": 8001})
    assert names(other) == ["fan", "pump"] and audited(other) == logged
    assert "boltwatch_file_outdated 1.0" in other.client.get("/metrics").text
    other.edit_file(rigs=[PUMP, FAN], targets=[HOOK, HOOK | {"name": "pager"}])
    other.plant.reloader.keep_up()
    assert "boltwatch_file_outdated 0.0" in other.client.get("/metrics").text
    assert list(other.plant.dispatcher.senders) == ["hook", "pager"]
    assert ("rig.retired", "fan") in steps(other.reload(rigs=[PUMP]))


def test_a_replica_that_has_not_yet_heard_raises_nothing_for_a_retired_rig(start_replica):
    one, other = start_replica("one").commission(), start_replica("other")
    steps(one.reload(rigs=[FAN]))
    one.clock.advance(3600)
    other.plant.watch.look({other.plant.rigs["bench"]: None})
    assert other.client.post(f"{RIG}/segments", json=one.row(1)).status_code == 409
    assert one.messages() == [("alarm.raised", "unwatched")]


def test_replicas_that_reload_at_once_make_each_change_once(start_replica):
    replicas = [start_replica(name) for name in ("one", "other")]
    with ThreadPoolExecutor() as threads:
        replies = threads.map(lambda replica: replica.reload(rigs=[BENCH, FAN]), replicas)
        assert sorted(map(steps, replies)) == [[], [("rig.added", "fan")]]
    assert names(replicas[0]) == names(replicas[1]) == ["bench", "fan"]

import json

import pytest
from sqlalchemy import select

from boltwatch.service.alarms.wording import write_note
from boltwatch.service.store.tables import deliveries
from tests.service.bench import RIG

STEPS = {
    "raise": lambda panel: panel.raise_alarm("joint", "Loose.", "high"),
    "worsen": lambda panel: panel.raise_alarm("joint", "Looser.", "critical"),
    "clear": lambda panel: panel.clear("joint"),
    "sensor-fails": lambda panel: panel.raise_alarm("sensor", "Dead."),
    "sensor-mends": lambda panel: panel.clear("sensor"),
}


def take_step(bench, step):
    if step in STEPS:
        with bench.plant.alarms("bench") as panel:
            STEPS[step](panel)
    elif step == "maintain":
        bench.client.put(f"{RIG}/maintenance", json={"duration_s": 60}).raise_for_status()
    elif step == "shelve":
        bench.post("/api/v1/alarms/1/shelve", duration_s=60)
    elif step == "expire":
        bench.wait(61)
    else:
        bench.post(f"/api/v1/alarms/1/{step}")


@pytest.mark.parametrize(
    ("steps", "state", "messages"),
    [
        ("raise raise", "unacknowledged", "raised"),
        ("raise acknowledge raise acknowledge", "acknowledged", "raised acknowledged"),
        ("raise clear", "returned", "raised cleared"),
        ("raise acknowledge clear", "normal", "raised acknowledged cleared"),
        ("raise clear acknowledge", "normal", "raised cleared acknowledged"),
        ("raise clear raise", "normal", "raised cleared raised"),
        ("raise worsen clear raise", "returned", "raised escalated cleared raised"),
        ("raise worsen clear raise acknowledge", "normal", "raised escalated cleared raised"),
        ("raise clear maintain expire", "returned", "raised cleared"),
        ("raise acknowledge worsen raise", "unacknowledged", "raised acknowledged escalated"),
        ("raise shelve clear raise", "shelved", "raised shelved"),
        (
            "raise acknowledge shelve expire",
            "unacknowledged",
            "raised acknowledged shelved released",
        ),
        ("raise shelve unshelve", "unacknowledged", "raised shelved released"),
        ("raise shelve clear expire", "normal", "raised shelved cleared"),
        ("maintain raise", "out_of_service", ""),
        ("maintain raise clear expire", "normal", ""),
        ("maintain raise expire", "unacknowledged", "raised"),
        ("raise maintain clear expire", "normal", "raised cleared"),
        ("raise sensor-fails", "unacknowledged", "raised"),
        ("raise sensor-fails acknowledge", "suppressed", "raised acknowledged"),
        ("raise acknowledge sensor-fails", "suppressed", "raised acknowledged"),
        (
            "raise acknowledge sensor-fails worsen",
            "unacknowledged",
            "raised acknowledged escalated",
        ),
        (
            "raise acknowledge sensor-fails sensor-mends",
            "unacknowledged",
            "raised acknowledged released",
        ),
    ],
)
def test_states_follow_isa_18_2_and_targets_end_up_knowing_the_truth(
    make_bench, steps, state, messages
):
    bench = make_bench()
    for step in steps.split():
        take_step(bench, step)
    assert bench.get("/api/v1/alarms/1")["state"] == state
    sent = [event.removeprefix("alarm.") for event, kind in bench.messages() if kind == "joint"]
    assert sent == messages.split()


def test_the_audit_log_says_who_did_what(bench):
    token = bench.post("/api/v1/tokens", name="night-shift", role="operator")["token"]
    take_step(bench, "raise")
    bench.client.headers["Authorization"] = f"Bearer {token}"
    bench.post("/api/v1/alarms/1/acknowledge", note="<b>on my way</b>")
    bench.post(f"{RIG}/events", kind="retightening", torque_nm=0.8)
    log = [(e["actor"], e["kind"], e["note"]) for e in bench.get("/api/v1/audit")["items"]]
    assert log == [
        ("night-shift", "retightening", None),
        ("night-shift", "alarm.acknowledged", "<b>on my way</b>"),
        ("operator", "token.issued", None),
    ]


def test_shelving_must_end_and_a_finished_alarm_cannot_be_touched(make_bench):
    bench = make_bench()
    take_step(bench, "raise")
    assert bench.client.post("/api/v1/alarms/1/shelve", json={"duration_s": 1e9}).status_code == 422
    take_step(bench, "acknowledge")
    take_step(bench, "clear")
    assert bench.client.post("/api/v1/alarms/1/shelve").status_code == 409
    assert bench.client.post("/api/v1/alarms/2/shelve").status_code == 404


def take_steps(bench, steps):
    for step in steps.split():
        take_step(bench, step)


def episodes(bench, **params):
    alarms = bench.get("/api/v1/alarms", **params)["items"]
    return sorted((alarm["priority"], alarm["active"], alarm["state"]) for alarm in alarms)


def test_a_critical_episode_that_nobody_saw_is_still_listed_when_a_lesser_one_begins(bench):
    take_steps(bench, "worsen clear raise")
    assert episodes(bench, open=True) == [
        ("critical", False, "returned"),
        ("high", True, "unacknowledged"),
    ]


def test_an_episode_that_ends_under_a_hold_is_kept(make_bench):
    bench = make_bench()
    take_steps(bench, "worsen shelve clear raise")
    assert episodes(bench) == [("critical", False, "normal"), ("high", True, "shelved")]


def test_an_alarm_that_flaps_keeps_every_episode_but_only_one_open(make_bench):
    bench = make_bench()
    take_steps(bench, "raise clear " * 5)
    assert (len(episodes(bench)), len(episodes(bench, open=True))) == (5, 1)


@pytest.mark.parametrize("steps", ["raise", "raise clear", "raise sensor-fails"])
def test_the_note_of_whoever_acknowledges_second_is_kept(make_bench, steps):
    bench = make_bench()
    take_steps(bench, steps)
    for name in ("day-shift", "night-shift"):
        token = bench.post("/api/v1/tokens", name=name, role="operator")["token"]
        bench.client.headers["Authorization"] = f"Bearer {token}"
        alarm = bench.post("/api/v1/alarms/1/acknowledge", note=f"seen by {name}")
    notes = bench.get(f"{RIG}/events", kind="alarm.acknowledged")["items"]
    assert [event["note"] for event in notes] == ["seen by night-shift", "seen by day-shift"]
    assert alarm["acknowledged_by"] == "day-shift"
    assert bench.messages().count(("alarm.acknowledged", "joint")) == 1


@pytest.mark.parametrize("steps", ["raise", "raise acknowledge", "raise shelve", "raise maintain"])
def test_the_alarm_of_a_rig_that_is_gone_is_listed_until_a_person_closes_it(make_bench, steps):
    bench = make_bench().commission()
    bench.upload(10, looseness=1)
    take_steps(bench, steps)
    bench = make_bench(rigs=[{"name": "renamed"}], clock=bench.clock)
    bench.wait(3600)
    notice, alarm = bench.get("/api/v1/alarms", rig="bench", open=True)["items"]
    assert (notice["kind"], notice["state"]) == ("unwatched", "unacknowledged")
    assert alarm["active"] and alarm["state"] in ("unacknowledged", "acknowledged")
    assert 'rig="bench"' in bench.client.get("/metrics").text

    assert bench.post("/api/v1/alarms/1/acknowledge", note="scrapped")["state"] == "normal"
    with bench.plant.database.read() as connection:
        told = json.loads(connection.scalars(select(deliveries.c.body).order_by("id")).all()[-1])
    assert told["type"] == "alarm.closed" and "may remain" in write_note(told).paragraphs[0]
    assert told["data"]["summary"] == "Joint alarm closed: bench"
    last = bench.get("/api/v1/audit")["items"][0]
    assert (last["kind"], last["note"]) == ("alarm.closed", "scrapped")
    assert bench.client.get("/api/v1/alarms?rig=never").status_code == 404


@pytest.mark.parametrize("hold", ["maintain", "shelve"])
@pytest.mark.parametrize(("set_back_s", "ends"), [(365 * 86400, True), (7200, True), (5, False)])
def test_a_hold_begun_under_a_wrong_clock_ends_when_it_is_set_right(
    make_bench, hold, set_back_s, ends
):
    bench = make_bench()
    take_steps(bench, f"raise {hold}")
    bench.wait(-set_back_s)
    assert (bench.alarm("joint")["state"] == "unacknowledged") == ends


def test_a_note_on_an_episode_that_has_just_been_followed_by_another_is_kept(make_bench):
    bench = make_bench()
    take_steps(bench, "raise clear raise")
    bench.post("/api/v1/alarms/1/acknowledge", note="seen")
    assert bench.get("/api/v1/audit")["items"][0]["note"] == "seen"
    assert bench.alarm("joint")["state"] == "unacknowledged"


def test_an_alarm_says_who_has_it_in_hand_and_why_for_as_long_as_that_holds(bench):
    def hands():
        keys = ("acknowledged_by", "acknowledged_note", "shelved_by", "shelved_note")
        return [bench.alarm("joint")[key] for key in keys]

    take_step(bench, "raise")
    bench.post("/api/v1/alarms/1/acknowledge", note="On my way")
    bench.post("/api/v1/alarms/1/acknowledge", note="Too late")
    bench.post("/api/v1/alarms/1/shelve", duration_s=60, note="Parts ordered")
    assert hands() == ["operator", "On my way", "operator", "Parts ordered"]
    take_step(bench, "clear")
    take_step(bench, "raise")
    assert hands() == [None, None, "operator", "Parts ordered"]
    take_step(bench, "expire")
    assert hands() == [None] * 4

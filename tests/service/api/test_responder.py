"""Whatever a responder does, no alarm is cleared and no baseline is changed or blinded."""

import pytest

from tests.service.bench import RIG


def sign_in_as_responder(bench):
    token = bench.post("/api/v1/tokens", name="night", role="responder")["token"]
    bench.client.headers["Authorization"] = f"Bearer {token}"


@pytest.fixture
def alarmed(make_bench):
    bench = make_bench().commission()
    bench.upload(8, looseness=1)
    assert bench.health()["state"] == "alarm"
    return bench


def test_recorded_work_leaves_the_alarm_and_the_baseline_as_they_were(alarmed):
    sign_in_as_responder(alarmed)
    before = alarmed.health()
    alarmed.post(f"/api/v1/alarms/{before['alarms'][0]['id']}/acknowledge")
    alarmed.post(f"{RIG}/inspections", found="tight")
    alarmed.post(f"{RIG}/events", kind="retightening", torque_nm=0.8)
    for route, request in [
        ("inspections", {"found": "tight", "learn": True}),
        ("events", {"kind": "reassembly"}),
    ]:
        reply = alarmed.client.post(f"{RIG}/{route}", json=request)
        assert reply.status_code == 403 and "needs the role operator" in reply.text
    alarmed.run_jobs()

    after = alarmed.health()
    assert all(after[key] == before[key] for key in ("state", "baseline", "assembly"))
    logged = [
        one["kind"] for one in alarmed.get(f"{RIG}/events")["items"] if one["actor"] == "night"
    ]
    assert logged == ["retightening", "inspection", "alarm.acknowledged"]


def test_the_alarm_of_a_former_rig_is_acknowledged_but_left_for_an_operator_to_close(
    alarmed, make_bench
):
    path = f"/api/v1/alarms/{alarmed.alarm('joint')['id']}/acknowledge"
    night, day = (make_bench(rigs=[{"name": "other"}], clock=alarmed.clock) for _ in range(2))
    sign_in_as_responder(night)
    assert (night.post(path)["state"], day.post(path)["state"]) == ("acknowledged", "normal")

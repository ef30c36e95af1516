import pytest

from tests.service.bench import RIG


def job(bench):
    return bench.get(f"{RIG}/jobs")["items"][0]


def test_nothing_is_learned_until_an_operator_says_that_the_joint_is_tight(bench):
    reply = bench.upload()
    assert reply.status_code == 409
    assert "no baseline" in reply.json()["detail"]
    assert bench.health()["state"] == "commissioning"
    assert bench.get(f"{RIG}/jobs")["items"] == []


def test_commissioning_collects_trains_and_checks_itself(bench):
    bench.post(f"{RIG}/baselines")
    row = bench.row()
    assert bench.upload(2, row=row).status_code == 202
    assert "1 of 30" in bench.health()["reason"]
    assert bench.client.post(f"{RIG}/baselines").status_code == 409
    bench.upload(29)
    assert bench.health()["training"]

    bench.run_jobs()
    (baseline,) = bench.get(f"{RIG}/baselines")["items"]
    assert baseline["active"]
    assert baseline["summary"]["held_back"]["records"] > 0
    assert bench.health()["state"] == "commissioning"
    bench.upload()
    assert bench.health()["state"] == "healthy"


def test_a_joint_that_loosens_while_commissioning_is_refused_and_forgotten(make_bench):
    bench = make_bench()
    bench.post(f"{RIG}/baselines")
    for step in range(30):
        bench.upload(looseness=step / 15)
    bench.run_jobs()
    assert job(bench)["status"] == "failed"
    assert job(bench)["error"] in bench.health()["reason"]
    assert bench.commission().health()["state"] == "healthy"
    assert job(bench)["task"]["takes"] == [2]


def test_a_commissioning_can_be_cancelled(make_bench):
    bench = make_bench()
    take = bench.post(f"{RIG}/baselines")["task"]["own_take"]
    bench.client.delete(f"{RIG}/takes/{take}").raise_for_status()
    assert job(bench)["status"] == "failed"
    assert bench.commission().health()["baseline"] == 1


@pytest.mark.slow
def test_live_calibration_gives_torque_and_outlasts_a_reassembly(make_bench):
    bench = make_bench().commission(torque_nm=0.8)
    for torque_nm in (0.6, 0.4, 0.3, 0.2, 0.1):
        bench.post(f"{RIG}/takes", torque_nm=torque_nm)
        bench.upload(8, looseness=0.8 - torque_nm)
    bench.post(f"{RIG}/baselines/retrain")
    bench.run_jobs()
    assert bench.upload(looseness=0.3).json()["torque"]["estimate_nm"] == pytest.approx(
        0.5, abs=0.04
    )

    bench.post(f"{RIG}/events", kind="reassembly")
    bench.post(f"{RIG}/baselines", torque_nm=0.8, segments=10)
    bench.upload(10, looseness=0.1)
    bench.run_jobs()
    tight, loose = bench.upload(looseness=0.1).json(), bench.upload(looseness=0.5).json()
    assert (tight["verdict"], tight["assembly"], tight["baseline"]) == ("healthy", "assembly-2", 3)
    assert loose["torque"]["estimate_nm"] == pytest.approx(0.4, abs=0.05)


def test_a_new_baseline_does_not_clear_the_alarm_of_a_joint_that_is_still_loose(make_bench):
    bench = make_bench().commission()
    bench.upload(10, looseness=1)
    bench.post(f"{RIG}/baselines/retrain")
    bench.run_jobs()
    bench.post(f"{RIG}/events", kind="retightening")
    bench.upload(3, looseness=1)
    assert bench.messages() == [("alarm.raised", "joint")]


def test_a_baseline_travels_from_one_rig_to_another(make_bench):
    bench = make_bench(rigs=[{"name": "bench", "commissioning_segments": 30}, {"name": "twin"}])
    model = bench.commission().client.get(f"{RIG}/baselines/1/file").content
    twin = "/api/v1/rigs/twin"
    assert bench.client.post(f"{twin}/baselines/import", content=model[:-9]).status_code == 422
    assert bench.client.post(f"{twin}/baselines/import", content=model).json()["version"] == 1
    assert bench.post(f"{twin}/baselines/1/activate")["active"]
    assert bench.post(f"{twin}/segments", **bench.row(1))["verdict"] == "changed"


def test_rescoring_stands_beside_the_first_results(bench):
    bench.commission().upload(3, looseness=1)
    bench.post(f"{RIG}/baselines", keep_takes=False, activate=False)
    bench.upload(30, looseness=1)
    bench.run_jobs()
    before, alarms = bench.get(f"{RIG}/results"), bench.messages()

    for _ in range(2):
        bench.post(f"{RIG}/baselines/2/rescore")
        bench.run_jobs()
    rescored = bench.get(f"{RIG}/results", rescored_by=2)["items"]
    assert [result["verdict"] for result in rescored] == ["healthy"] * 33 + ["changed"]
    assert {result["baseline"] for result in rescored} == {2}
    assert (bench.get(f"{RIG}/results"), bench.messages()) == (before, alarms)


def test_a_take_discarded_while_it_is_being_learned_makes_no_baseline(make_bench):
    bench = make_bench()
    take = bench.post(f"{RIG}/baselines")["task"]["own_take"]
    bench.upload(30, looseness=1)
    bench.client.delete(f"{RIG}/takes/{take}").raise_for_status()
    bench.run_jobs()
    assert bench.get(f"{RIG}/baselines")["items"] == []
    assert "cancelled" in job(bench)["error"]


def test_a_joint_reassembled_during_training_is_said_to_have_no_tight_reference(make_bench):
    bench = make_bench()
    bench.post(f"{RIG}/baselines")
    bench.upload(30)
    assembly = bench.post(f"{RIG}/events", kind="reassembly")["details"]["assembly"]
    bench.run_jobs()
    assert bench.upload().json()["assembly"] == assembly
    assert "no tight reference" in bench.health()["reason"]

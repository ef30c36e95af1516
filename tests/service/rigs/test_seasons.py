"""Inspections, what they teach a baseline, and the examination that a new one must pass."""

import numpy as np
import pytest

from tests.service.bench import RIG, TIGHT_HZ

WARM = {"temperature_c": 45}


def job(bench):
    return bench.get(f"{RIG}/jobs")["items"][0]


def inspect(bench, found, **request):
    return bench.post(f"{RIG}/inspections", found=found, **request)


def offer(bench):
    return bench.get(f"{RIG}/inspections")["offer"]


def refusal(bench):
    reply = bench.client.post(f"{RIG}/baselines")
    assert reply.status_code == 409
    return reply.json()["detail"]


def calibrate(bench):
    bench.commission(torque_nm=0.8)
    for torque_nm in (0.5, 0.2):
        bench.post(f"{RIG}/takes", torque_nm=torque_nm, segments=4)
        bench.upload(4, looseness=0.8 - torque_nm)
    bench.post(f"{RIG}/baselines/retrain")
    bench.run_jobs()


def test_a_worse_baseline_is_held_back_until_an_operator_activates_it(make_bench):
    bench = make_bench()
    calibrate(bench)
    assert (job(bench)["held_back"], bench.health()["baseline"]) == (None, 2)

    bench.post(f"{RIG}/baselines/retrain", takes=[1])
    bench.run_jobs()
    said = (
        "Baseline 3 was held back, so baseline 2 is still active. It loses the torque calibration."
    )
    assert (job(bench)["status"], job(bench)["held_back"]) == ("done", said)
    assert (bench.health()["baseline"], bench.health()["held_back"]) == (2, said)
    assert bench.get(f"{RIG}/baselines/3")["review"] == {
        "against": 2,
        "takes": [1, 2, 3],
        "objections": ["it loses the torque calibration"],
    }
    bench.post(f"{RIG}/baselines/3/activate")
    assert (bench.health()["baseline"], bench.health()["held_back"]) == (3, None)


def test_an_imported_baseline_is_examined_and_a_new_structure_is_not_compared(make_bench):
    bench = make_bench()
    calibrate(bench)
    model = bench.client.get(f"{RIG}/baselines/1/file").content
    bench.client.post(f"{RIG}/baselines/import", content=model).raise_for_status()
    bench.run_jobs()
    assert "It loses the torque calibration" in job(bench)["held_back"]

    bench.tight_hz = 1.3 * TIGHT_HZ
    bench.post(f"{RIG}/events", kind="reassembly")
    assert bench.commission(keep_takes=False).health()["baseline"] == 4
    assert bench.get(f"{RIG}/baselines/4")["review"]["against"] is None


def test_commissioning_cannot_hide_a_joint_alarm(make_bench):
    bench = make_bench().commission()
    bench.post(f"{RIG}/events", kind="retightening")
    bench.upload(10, looseness=1)
    assert "a joint alarm stands" in refusal(bench)
    bench.post(f"{RIG}/events", kind="note", note="Looks fine")
    assert "a joint alarm stands" in refusal(bench)
    assert inspect(bench, "loose")["outcome"] == "true_alarm"
    assert "found loose" in refusal(bench)
    assert bench.messages() == [("alarm.raised", "joint")]
    bench.post(f"{RIG}/events", kind="retightening")
    assert inspect(bench, "tight")["outcome"] == "sound"
    assert bench.client.post(f"{RIG}/baselines").status_code == 202


def test_a_rebuilt_joint_may_be_commissioned_and_its_own_frequencies_are_quoted(make_bench):
    bench = make_bench().commission()
    bench.post(f"{RIG}/events", kind="reassembly")
    bench.upload(10, looseness=3)
    assert bench.alarm("joint")
    bench.tight_hz = TIGHT_HZ * 1753 / 1750
    bench.post(f"{RIG}/baselines", segments=12)
    bench.upload(12)
    bench.run_jobs()
    assert "mode 6 (1753 Hz) fell" in bench.upload(looseness=1).json()["reason"]


@pytest.mark.parametrize("later_s", [0, 30 * 86400])
def test_what_an_earlier_structure_met_is_forgotten(bench, later_s):
    bench.commission().upload(temperature_c=45)
    bench.clock.advance(10)
    bench.post(f"{RIG}/baselines", keep_takes=False)
    bench.upload(30, temperature_c=20)
    bench.run_jobs()
    bench.clock.advance(7200)
    bench.upload(temperature_c=20)
    bench.clock.advance(later_s)
    assert bench.get(f"{RIG}/coverage")["temperature_c"]["met"] == [20, 20]


def test_a_false_alarm_is_counted_once_and_learned_in_one_step(bench):
    bench.post(f"{RIG}/baselines")
    bench.upload(30, temperature_c=20)
    bench.run_jobs()
    per_k = np.array([-2, -2, -6, -2, -2, -2]) * 1e-4
    for temperature_c in (20, 26, 32, 38, *[45] * 10):
        bench.tight_hz = TIGHT_HZ * (1 + per_k * (temperature_c - 20))
        bench.upload(temperature_c=temperature_c)
    assert bench.alarm("joint")
    coverage = bench.get(f"{RIG}/coverage")
    assert coverage["temperature_c"] == {"covered": [20, 20], "met": [20, 45], "is_exceeded": True}
    assert coverage["speed_rpm"] == {"covered": None, "met": None, "is_exceeded": False}

    assert inspect(bench, "tight")["outcome"] == "false_alarm"
    assert offer(bench)["temperatures_c"] == [20, 45]
    again = inspect(bench, "tight", learn=True)
    assert (again["outcome"], again["take"]["healthy"]) == ("sound", True)
    assert bench.alarm("joint")["active"]
    bench.run_jobs()
    assert bench.upload(**WARM).json()["verdict"] == "healthy"
    assert bench.upload(looseness=0.4, **WARM).json()["verdict"] == "changed"
    assert not bench.get(f"{RIG}/coverage")["temperature_c"]["is_exceeded"]
    counted = bench.get(f"{RIG}/inspections")
    assert counted["outcomes"]["false_alarm"] == 1
    assert counted["false_alarms_per_month"] == pytest.approx(30 * 24)  # One, in one hour.


def test_a_joint_found_tight_can_be_commissioned_as_it_is(make_bench):
    bench = make_bench().commission()
    bench.tight_hz = TIGHT_HZ * [1, 1, 1, 1, 1, 1.002]
    bench.upload(12)
    assert "a joint alarm stands" in refusal(bench)
    inspect(bench, "tight")
    bench.commission()
    assert (job(bench)["status"], job(bench)["error"]) == ("done", None)


def test_what_was_kept_of_a_loose_joint_is_never_on_offer(make_bench):
    bench = make_bench().commission()
    bench.upload(4, looseness=1)
    assert offer(bench)["changed"] == 4
    bench.post(f"{RIG}/events", kind="retightening")
    assert offer(bench)["segments"] == 0
    refused = bench.client.post(f"{RIG}/inspections", json={"found": "tight", "learn": True})
    assert "nothing to learn" in refused.json()["detail"]

    bench.client.put(f"{RIG}/maintenance").raise_for_status()
    bench.upload(2, looseness=1)
    bench.client.delete(f"{RIG}/maintenance").raise_for_status()
    assert offer(bench)["segments"] == 0

    bench.post(f"{RIG}/takes", torque_nm=0.2, segments=1)
    bench.upload(2, looseness=0.6)
    bench.upload()  # Tightened, and nobody recorded it.
    assert (offer(bench)["segments"], offer(bench)["changed"]) == (1, 0)
    wrong = bench.client.post(f"{RIG}/inspections", json={"found": "loose", "learn": True})
    assert wrong.status_code == 422


def test_a_loose_joint_with_no_alarm_counts_as_missed_once(make_bench):
    bench = make_bench().commission()
    assert [inspect(bench, "loose")["outcome"] for _ in range(2)] == ["missed", "known"]


def test_a_short_spell_is_kept_and_a_steady_one_is_not_kept_again_and_again(make_bench):
    bench = make_bench().commission()
    for speed_rpm in [1500] * 6 + [900] + [1500] * 2:
        bench.clock.advance(300)
        bench.upload(speed_rpm=speed_rpm)
    kept = bench.get(f"{RIG}/recordings")["items"]
    speeds_rpm = [each["speed_rpm"] for each in kept if each["kept_for"] == "conditions"]
    assert speeds_rpm == [900, 1500, 1500, 1500]


def test_a_judgement_with_no_tight_reference_clears_no_alarm_that_had_one(make_bench):
    bench = make_bench().commission()
    bench.upload(8, looseness=0.3)
    bench.post(f"{RIG}/events", kind="reassembly")
    assert bench.upload(25, looseness=0.3).json()["verdict"] == "healthy"
    assert "compares with a tight reference" in bench.health()["reason"]
    bench.commission().upload(25)
    assert bench.health()["state"] == "healthy"

    bench.upload(8, looseness=0.3)
    bench.post(f"{RIG}/baselines/1/activate")
    assert bench.upload(25, looseness=0.3).json()["verdict"] == "healthy"
    assert [kind for kind, _ in bench.messages()] == [
        "alarm.raised",
        "alarm.cleared",
        "alarm.raised",
    ]


def test_found_loose_takes_back_a_found_tight_and_bars_tight_takes(make_bench):
    bench = make_bench().commission()
    bench.upload(8, looseness=0.3)
    inspect(bench, "tight", learn=True)
    inspect(bench, "loose")
    bench.run_jobs()
    assert job(bench)["cancelled"]
    assert [take["use"] for take in bench.get(f"{RIG}/takes")["items"]] == ["questioned", "in_use"]
    refused = bench.client.post(f"{RIG}/takes", json={"healthy": True})
    assert "found loose" in refused.json()["detail"]
    assert bench.post(f"{RIG}/takes", torque_nm=0.5)["use"] == "collecting"


def test_an_old_inspection_does_not_let_commissioning_hide_an_alarm(make_bench):
    bench = make_bench().commission()
    bench.upload(8, looseness=0.3)
    inspect(bench, "tight")
    bench.clock.advance(2 * 86400)
    assert "a joint alarm stands" in refusal(bench)


def test_work_that_is_recorded_before_it_is_done_puts_nothing_loose_on_offer(make_bench):
    bench = make_bench().commission()
    bench.upload(4, looseness=1)
    bench.post(f"{RIG}/events", kind="retightening")
    bench.upload(2, looseness=1)
    bench.upload(2)
    assert (offer(bench)["segments"], offer(bench)["changed"]) == (2, 0)


def test_a_new_structure_that_is_given_up_does_not_lose_the_calibration_unseen(make_bench):
    bench = make_bench()
    calibrate(bench)
    bench.post(f"{RIG}/events", kind="retightening")
    mistake = bench.post(f"{RIG}/baselines", keep_takes=False)["task"]["own_take"]
    bench.client.delete(f"{RIG}/takes/{mistake}").raise_for_status()
    assert bench.commission(torque_nm=0.8).health()["baseline"] == 2
    assert "loses the torque calibration" in job(bench)["held_back"]

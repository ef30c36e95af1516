"""Only fresh, new data that shows the very thing that raised an alarm can clear it."""

from datetime import timedelta
from functools import cache

import numpy as np
import pytest

from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.models.assessment import Assessment
from boltwatch.models.baseline import Baseline
from boltwatch.models.settings import TrainingSettings
from boltwatch.models.training import LabelledRecord, train_baseline
from boltwatch.records.format import MEDIA_TYPE, decode_record, encode_record
from tests.service.bench import RIG

RAISED = [("alarm.raised", "joint")]


def send(bench, count, fall=0.0, without=None, **params):
    """Rows whose third mode alone has fallen."""
    for _ in range(count):
        row = bench.row()
        row["f3_hz"] *= 1 - fall
        row.pop(without, None)
        reply = bench.upload(row=row, **params)
    return reply.json()


def test_a_joint_that_gets_worse_stays_in_alarm(make_bench):
    bench = make_bench().commission()
    for fall in (0.02, 0.10, 0.12, 0.3):
        assert send(bench, 25, fall)["verdict"] == "changed"
        assert bench.health()["state"] == "alarm"
    assert bench.messages() == RAISED


def test_a_value_that_is_far_off_now_and_then_is_a_mistake_and_one_that_stays_a_change(make_bench):
    bench = make_bench().commission()
    for _ in range(10):
        assert send(bench, 2, 0.2)["verdict"] == "healthy"
        send(bench, 1)
    assert bench.messages() == []
    assert "mode 3 (362 Hz) fell 20" in send(bench, 8, 0.2)["reason"]
    assert bench.messages() == RAISED
    send(bench, 25)
    assert bench.health()["state"] == "healthy"


def test_rows_without_what_raised_the_alarm_do_not_clear_it_and_other_partial_rows_do(make_bench):
    bench = make_bench().commission()
    send(bench, 10, 0.02)
    bench.restart()
    send(bench, 40, without="f3_hz")
    assert bench.messages() == RAISED
    assert "does not show mode 3" in bench.health()["reason"]
    send(bench, 25, without="f1_hz")
    assert bench.health()["state"] == "healthy"


def test_under_another_baseline_only_whole_rows_clear_an_alarm(make_bench):
    bench = make_bench().commission()
    send(bench, 10, 0.02)
    bench.post(f"{RIG}/baselines/1/activate")
    send(bench, 40, without="f3_hz")
    assert bench.messages() == RAISED
    send(bench, 25)
    assert bench.health()["state"] == "healthy"


@pytest.mark.parametrize("different", [1, 20])
def test_a_stuck_logger_is_stale_and_clears_nothing(bench, different):
    bench.commission()
    rows = [bench.row() for _ in range(different)]
    for row in rows:
        bench.upload(row=row)
    bench.upload(10, looseness=1)
    for sequence in range(40):
        row = rows[sequence % different] | {"uptime_s": sequence}
        result = bench.upload(row=row, sequence=sequence).json()
    assert (result["verdict"], result["repeated"]) == ("healthy", True)
    assert bench.messages() == [*RAISED, ("alarm.raised", "stale")]
    assert "copies" in bench.health()["reason"]
    bench.upload(25)
    assert bench.health()["state"] == "healthy"


@pytest.mark.slow
@pytest.mark.parametrize(("decimals", "state"), [(0, "healthy"), (2, "stale")])
def test_rounded_rows_may_repeat_as_often_as_chance_allows(make_bench, decimals, state):
    bench = make_bench()

    def rounded():
        return {name: round(hz, decimals) for name, hz in bench.row().items()}

    bench.post(f"{RIG}/baselines")
    for sequence in range(90):
        bench.upload(row=rounded(), sequence=sequence)
        bench.run_jobs()
    assert (bench.health()["state"], bench.messages()) == ("healthy", [])
    row = rounded()
    for sequence in range(100, 160):
        bench.upload(row=row, sequence=sequence)
    assert bench.health()["state"] == state


@pytest.fixture(scope="module")
def beam():
    """A model, with tight and loose time records that it has not seen."""
    rig = SimulatedRig(RigDesign(), 5120)
    training = [LabelledRecord(cache(rig.record)) for _ in range(20)]
    model = train_baseline(training, TrainingSettings()).to_bytes()
    tight = [encode_record(rig.record()) for _ in range(10)]
    rig.adjust(SimulatorState(torque_nm=0.2))
    return model, tight, [encode_record(rig.record()) for _ in range(4)]


def upload_records(bench, model, records):
    bench.client.post(f"{RIG}/baselines/import", content=model).raise_for_status()
    bench.post(f"{RIG}/baselines/1/activate")
    for sequence, record in enumerate(records):
        bench.clock.advance(2.5)
        url, headers = f"{RIG}/segments?sequence={sequence}", {"Content-Type": MEDIA_TYPE}
        bench.client.post(url, content=record, headers=headers).raise_for_status()


def test_one_time_record_sent_again_and_again_is_not_healthy(make_bench, beam):
    bench, (model, tight, _) = make_bench(), beam
    upload_records(bench, model, tight[:1] * 5)
    assert bench.health()["state"] == "stale"


@pytest.mark.slow
@pytest.mark.parametrize("memory_bytes", [2**26, 2**18, 0])
def test_eight_raw_records_from_before_a_warning_are_kept_in_a_large_plant(
    make_bench, beam, monkeypatch, memory_bytes
):
    monkeypatch.setattr("boltwatch.service.rigs.recent.MEMORY_BYTES", memory_bytes)
    bench = make_bench(rigs=[{"name": "bench"}, *({"name": f"rig {n}"} for n in range(200))])
    model, tight, loose = beam
    upload_records(bench, model, tight + loose[:3])
    kept = bench.get(f"{RIG}/recordings")["items"]
    assert [one["sequence"] for one in kept if one["kept_for"] == "alarm"] == [*range(12, 3, -1)]
    first = bench.client.get(f"{RIG}/recordings/{kept[8]['id']}?format=npz").content
    assert np.array_equal(samples_of(first), samples_of(tight[4]))
    assert len(list(bench.config.data_dir.glob("lookback/*"))) <= 8


def samples_of(body):
    return decode_record(body).samples


@pytest.mark.parametrize(("looseness", "slow_s", "alarms"), [(1, 240, True), (1, 86400, False)])
def test_a_slow_clock_hides_no_loosening_and_old_history_raises_nothing(
    bench, looseness, slow_s, alarms
):
    bench.commission()
    for _ in range(8):
        time = bench.clock() - timedelta(seconds=slow_s)
        result = bench.upload(looseness=looseness, time=time.isoformat()).json()
    assert result["late"] != alarms
    assert bench.messages() == RAISED * alarms
    assert ("fell" in bench.health()["reason"]) == alarms


def test_tight_data_from_just_before_an_alarm_does_not_clear_it(make_bench):
    bench = make_bench().commission()
    began = bench.clock()
    bench.upload(10, looseness=1)
    for step in range(30):
        bench.upload(time=(began + timedelta(seconds=step / 10)).isoformat())
    assert bench.messages() == RAISED


@pytest.fixture
def bursts(make_bench):
    """A remote rig that takes one segment an hour, and its worker's report."""
    acquisition = {"excitation": {"rest_s": 3600, "segments_per_level": 1}}
    clock = make_bench().commission().clock
    rig = {"name": "bench", "worker": "remote", "acquisition": acquisition}
    bench = make_bench(rigs=[rig], clock=clock)
    bench.post(f"{RIG}/acquisition", action="start")
    token = bench.post("/api/v1/tokens", name="bench", role="worker")["token"]

    def rest(seconds):
        for _ in range(seconds // 5):
            report = {"worker_id": "w", "phase": "resting", "revision": 2}
            headers = {"Authorization": f"Bearer {token}"}
            bench.client.post(f"{RIG}/worker", json=report, headers=headers).raise_for_status()
            bench.wait(5)

    return bench, rest


def test_a_worker_that_dies_in_a_rest_is_missed_within_a_minute(bursts):
    bench, rest = bursts
    bench.upload()
    rest(100)
    assert (bench.health()["state"], bench.messages()) == ("healthy", [])
    bench.wait(30)
    assert (bench.health()["state"], bench.messages()) == ("stale", [("alarm.raised", "stale")])
    rest(5)
    assert (bench.health()["state"], bench.messages()[-1][0]) == ("healthy", "alarm.cleared")


def test_a_burst_that_ends_on_a_change_is_a_warning_for_the_whole_rest(bursts):
    bench, rest = bursts
    assert bench.upload(looseness=1).json()["score"] > 5
    rest(60)
    assert bench.health()["state"] == "warning"


def test_a_mode_that_is_seldom_found_still_raises_the_alarm(make_bench):
    bench = make_bench().commission()
    for _ in range(8):
        send(bench, 1, 0.05)
        send(bench, 3, without="f3_hz")
    assert bench.messages() == RAISED


@pytest.mark.slow
def test_a_logger_that_errs_often_raises_no_alarm(make_bench):
    bench = make_bench().commission()
    for errs in np.random.default_rng(0).random(300) < 0.4:
        send(bench, 1, 0.3 * errs)
    assert bench.messages() == []
    send(bench, 17, 0.3)
    assert bench.messages() == RAISED


@pytest.mark.parametrize("lacking", ["the temperature", "mode 1, mode 2"])
def test_a_change_that_would_pass_for_warming_is_not_cleared_by_knowing_less(make_bench, lacking):
    bench, has_thermometer = make_bench(), lacking == "the temperature"
    bench.post(f"{RIG}/baselines")

    def send_fallen(count, fall, knows_all=True):
        for step in range(count):
            row = bench.row()
            for number in range(1 if has_thermometer else 3, 7):
                row[f"f{number}_hz"] *= 1 - fall
            if not (knows_all or has_thermometer):
                del row["f1_hz"], row["f2_hz"]
            given = {"temperature_c": 20 + step % 2 / 10} if has_thermometer and knows_all else {}
            reply = bench.upload(row=row, **given)
            bench.run_jobs()
        return reply

    send_fallen(30, 0)
    send_fallen(12, 0.003)
    assert send_fallen(30, 0.003, knows_all=False).json()["verdict"] == "healthy"
    assert bench.messages() == RAISED
    assert f"does not show {lacking}" in bench.health()["reason"]


def test_an_alarm_under_another_baseline_needs_only_what_its_own_rows_showed(make_bench):
    bench = make_bench().commission()
    send(bench, 10, 0.02, without="f1_hz")
    bench.post(f"{RIG}/baselines/1/activate")
    send(bench, 25, without="f1_hz")
    assert bench.health()["state"] == "healthy"


def test_a_backlog_from_before_a_retightening_raises_nothing(make_bench):
    bench = make_bench().commission()
    before = bench.clock()
    bench.upload()
    bench.post(f"{RIG}/events", kind="retightening")
    for step in range(8):
        time = (before - timedelta(seconds=step)).isoformat()
        assert bench.upload(looseness=1, time=time).json()["late"]
    assert bench.messages() == []


def test_peaks_picked_on_a_spectrums_lines_are_no_copies(make_bench):
    bench, line_hz = make_bench(), 25600 / 65536
    bench.post(f"{RIG}/baselines")
    for sequence in range(120):
        row = {name: round(hz / line_hz) * line_hz for name, hz in bench.row().items()}
        bench.upload(row=row, sequence=sequence)
        bench.run_jobs()
    assert (bench.health()["state"], bench.messages()) == ("healthy", [])


def test_a_machine_at_rest_raises_no_alarm_and_clears_none(make_bench, monkeypatch):
    bench = make_bench().commission()
    idle = Assessment(verdict="idle", reason="the machine is off")
    bench.upload(10, looseness=1)
    with monkeypatch.context() as patch:
        patch.setattr(Baseline, "judge", lambda *_: idle)
        assert bench.upload(20).json()["verdict"] == "idle"
    assert bench.messages() == RAISED
    bench.upload_invalid(3)
    monkeypatch.setattr(Baseline, "judge", lambda *_: idle)
    bench.upload(10)
    assert bench.messages() == [*RAISED, ("alarm.raised", "sensor")]

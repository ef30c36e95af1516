import os
import threading
from contextlib import contextmanager
from functools import partial
from itertools import groupby, pairwise

import numpy as np
import pytest
from scipy.io import wavfile

from boltwatch.acquisition.backends.simulator.device import SimulatedDevice, SimulatedInput
from boltwatch.acquisition.backends.simulator.state import SimulatorState
from boltwatch.acquisition.device import DeviceError, Recovery
from boltwatch.acquisition.worker.messages import LinkError
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.acquisition.worker.simulation import SimulatorFollower
from boltwatch.acquisition.worker.station import build_station, hold_device
from boltwatch.acquisition.worker.worker import Worker
from boltwatch.records.errors import BadInputError
from tests.acquisition.drives import every_drive, every_drive_slowly, level_of
from tests.acquisition.worker.scripted import ScriptedService, poll_quickly, running
from tests.waiting import wait_for


@pytest.fixture(autouse=True)
def quick_polling(monkeypatch):
    poll_quickly(monkeypatch)


@pytest.fixture
def service():
    return ScriptedService()


@pytest.fixture
def working(service, tmp_path):
    """Runs a worker in a thread, and gives its device."""

    @contextmanager
    def work(device=None, identity=None, max_unsupervised_s=60, **table):
        settings = AcquisitionSettings(device={"speed": 300} | (device or {}), **table)
        settings = settings.model_copy(update={"max_unsupervised_s": max_unsupervised_s})
        built = build_station(settings)
        built.identity, link = identity, service
        if settings.is_simulated:
            link = SimulatorFollower(service, built, settings.device)
        with running(Worker(settings, built, tmp_path, link)):
            yield built.device

    return work


@every_drive
def test_it_runs_only_while_it_is_told_to_and_a_stop_is_no_gap(service, working, drive):
    service.order(run=False)
    with working(**drive) as device:
        service.wait_for("stopped")
        assert (service.segments, device.output) == ([], None)
        service.order(run=True)
        segments = service.wait_for_segments(5)
        service.order(run=False)
        service.wait_for("stopped")
        assert device.output_v == 0

    assert [segment.sequence for segment in segments] == [0, 1, 2, 3, 4]
    assert segments[0].conditions.temperature_c is None
    assert service.gaps == {}


def test_a_thermometer_reads_the_simulated_temperature(service, working):
    service.simulate(temperature_c=31)
    with working({"thermometer": True}):
        assert service.wait_for_segments()[0].conditions.temperature_c == pytest.approx(
            31, abs=0.05
        )


def test_a_thermometer_follows_the_beam_as_it_warms(service, working):
    with working({"thermometer": True}, sample_rate_hz=5120):
        service.wait_for_segments()
        service.simulate(temperature_c=23)
        wait_for(lambda: service.segments[-1].conditions.temperature_c > 22.9)
    readings_c = [segment.conditions.temperature_c for segment in service.segments]
    assert max(later - earlier for earlier, later in pairwise(readings_c)) == pytest.approx(
        0.25, abs=0.06
    )


def test_a_tachometer_states_the_machines_speed(service, working):
    service.simulate(speed_rpm=1200)
    device = {"tachometer": True, "design": {"forcing": "machine"}}
    with working(device, excitation={"kind": "listen"}, sample_rate_hz=5120):
        assert service.wait_for_segments()[0].record.conditions.speed_rpm == 1200


def test_orders_are_confirmed_only_when_the_wrench_has_finished(service, working):
    with working({"speed": 50}, sample_rate_hz=5120) as device:
        service.wait_for_segments()
        service.simulate(torque_nm=0.1)
        service.wait_for("running")
        assert device.live_state() == SimulatorState(torque_nm=0.1)


def test_a_rig_that_waits_for_hits_confirms_a_finished_change_without_one(service, working):
    device = {"speed": 50, "design": {"hammer": "manual", "damping_ratio": 0.02}}
    with working(device, excitation={"kind": "impact"}, sample_rate_hz=5120) as device:
        service.wait_for("waiting")
        service.simulate(torque_nm=0.1)
        service.wait_for("waiting")
        assert device.live_state() == SimulatorState(torque_nm=0.1)


def test_an_adjustment_holds_up_the_orders_to_run_but_never_a_stop(service, working, monkeypatch):
    monkeypatch.setattr("boltwatch.acquisition.worker.simulation._PATIENCE_S", 0.01)
    released = threading.Event()
    with working() as device:
        before = service.wait_for("running").revision
        service.simulator_state = lambda: released.wait(90) and service.state
        service.simulate(torque_nm=0.3)
        heard = len(service.reports)
        wait_for(lambda: len(service.reports) > heard + 5)
        assert (service.reports[-1].revision, device.state.torque_nm) == (before, 0.8)
        service.order(run=False)
        service.wait_for("stopped")
        released.set()
        wait_for(lambda: device.state.torque_nm == 0.3)


def test_an_adjustment_is_asked_for_until_it_comes_and_an_impossible_one_is_left(service, working):
    answers = [SimulatorState(fault_channel=9), LinkError("down"), LinkError("down")]

    def simulator_state():
        if isinstance(answer := answers.pop(), LinkError):
            raise answer
        return answer

    service.simulator_state = simulator_state
    with working() as device:
        service.wait_for_segments()
    assert (answers, device.state) == ([], SimulatorState())


@pytest.mark.parametrize("fault", ["dead_sensor", "clipped_sensor", "noisy_sensor", "mains_hum"])
@every_drive
def test_a_faulty_response_sensor_is_left_to_the_service(
    service, working, monkeypatch, fault, drive
):
    # A survey may take a dead sensor's noise for peaks, and each would get its own fine steps.
    monkeypatch.setattr("boltwatch.acquisition.drive.passes.MOST_STEPS", 10)
    with working(**drive):
        service.wait_for_segments()
        service.simulate(fault=fault)
        service.wait_for("running")
        service.wait_for_segments(2 if drive["excitation"] else 12)
        assert service.gaps == {}


def test_dropped_samples_pass_with_no_error_and_no_gap(service, working):
    def has_failed():
        return any(report.phase == "recovering" for report in service.reports)

    service.simulate(fault="dropped_samples")
    with working():
        wait_for(lambda: len(service.segments) > 2 or has_failed())
        assert not has_failed()
        assert service.gaps == {}


@pytest.mark.parametrize("fault", ["overflow", "lost_device"])
@every_drive_slowly
def test_a_failing_device_leaves_one_gap_from_segment_to_segment(
    service, working, monkeypatch, fault, drive
):
    def overflow(*_):
        raise DeviceError("the simulated input overflowed", Recovery.RESTART)

    with working(**drive):
        service.wait_for_segments()
        with monkeypatch.context() as patch:
            if fault == "overflow":
                patch.setattr(SimulatedInput, "read", overflow)
            else:
                service.simulate(fault=fault)
            reason = service.wait_for("recovering").reason
            wait_for(lambda: service.gaps)
        service.simulate()
        wait_for(lambda: service.segments[-1].stream != service.segments[0].stream)
        (gap,) = service.gaps.values()

    before, after = (list(run) for _, run in groupby(service.segments, lambda s: s.stream))
    assert gap.cause == reason and "simulated" in reason
    assert gap.start == before[-1].time
    assert (
        0 < (after[0].time - gap.end).total_seconds() <= (120 if drive["excitation"] else 2.5) / 299
    )


@every_drive
def test_a_device_that_fails_and_twice_refuses_to_open_recovers(
    service, working, monkeypatch, drive
):
    """https://github.com/ni/nidaqmx-python/issues/893"""
    script, volts_when_refusing = [], []
    read, open_input = SimulatedInput.read, SimulatedDevice.open_input

    def scripted(name, call, *arguments):
        if script[:1] == [name] and script.pop(0) and len(script) <= 2:
            if name == "open":
                volts_when_refusing.append(arguments[0].output_v)
            raise DeviceError("-50405", Recovery.RECONNECT)
        return call(*arguments)

    monkeypatch.setattr(SimulatedInput, "read", lambda *args: scripted("read", read, *args))
    monkeypatch.setattr(SimulatedDevice, "open_input", lambda *a: scripted("open", open_input, *a))
    with working(**drive):
        service.wait_for_segments()
        script += ["read"] * 3 + ["open"] * 2
        service.wait_for("recovering")
        service.wait_for("running")
        wait_for(lambda: service.segments[-1].stream != service.segments[0].stream)
        phases = [phase for phase, _ in groupby(report.phase for report in service.reports)]
        assert service.causes() == ["-50405"]

    assert phases[-3:] == ["running", "recovering", "running"]
    assert volts_when_refusing == [0, 0]
    levels = [level_of(segment.record) for segment in service.segments]
    assert levels == pytest.approx([4] * len(levels), rel=0.03)


@every_drive
def test_an_abort_outlasts_restarts_until_that_very_abort_is_reset(service, working, drive):
    service.simulate(fault="fallen_accelerometer")
    with working(**drive):
        aborted = service.wait_for("aborted")
    service.simulate()
    service.order(reset_abort_id="an-earlier-abort")
    with working(**drive):
        again = service.wait_for("aborted")
        assert (again.abort_id, again.reason) == (aborted.abort_id, aborted.reason)
        assert service.segments == []
        service.order(reset_abort_id=aborted.abort_id)
        service.wait_for_segments()
    service.order(reset_abort_id=None)
    with working(**drive):
        service.wait_for("running")


def most_drive_v(service):
    return max(report.drive_rms_v or 0 for report in service.reports)


@every_drive
def test_a_gain_lost_between_runs_aborts_until_a_reset_accepts_it(
    service, working, monkeypatch, drive
):
    with working(**drive):
        service.wait_for_segments()
    usual_v = most_drive_v(service)
    read = SimulatedInput.read
    monkeypatch.setattr(SimulatedInput, "read", lambda *arguments: 0.3 * read(*arguments))
    with working(**drive):
        aborted = service.wait_for("aborted")
        assert "1.5 times the drive" in aborted.reason
        assert most_drive_v(service) < 1.1 * usual_v
        service.order(reset_abort_id=aborted.abort_id)
        service.wait_for_segments()
    assert most_drive_v(service) == pytest.approx(usual_v / 0.3, rel=0.2)


@pytest.mark.parametrize("content", [b"", b'{"boltwatch_worker_file": 2}'])
def test_an_abort_that_cannot_be_read_still_holds(service, working, tmp_path, content):
    (tmp_path / "abort.json").write_bytes(content)
    with working():
        assert "cannot be read" in service.wait_for("aborted").reason
    assert (tmp_path / "abort.json").read_bytes() == content


@every_drive
def test_a_limit_that_cannot_protect_stops_the_rig_before_it_shakes(service, working, drive):
    with working(limits={"reference_peak": 1000}, **drive):
        assert "could never trip" in service.wait_for("aborted").reason
    assert not any(report.drive_rms_v for report in service.reports)


@every_drive
def test_without_a_heartbeat_it_ramps_down_and_waits_for_new_orders(service, working, drive):
    with working(max_unsupervised_s=0.5, **drive) as device:
        service.wait_for("running")
        service.answers_check_ins = False
        service.wait_for("unsupervised")
        assert device.output_v == 0
        service.answers_check_ins = True
        heard = len(service.reports)
        wait_for(lambda: len(service.reports) > heard + 25)
        assert {report.phase for report in service.reports[heard:]} == {"unsupervised"}
        service.order(run=True)
        service.wait_for("running")
    assert "nothing was heard" in service.causes()[0]


def test_a_rig_that_only_listens_needs_no_heartbeat(service, working):
    with working({"speed": 50}, max_unsupervised_s=0.01, excitation={"kind": "listen"}):
        service.wait_for("running")
        service.answers_check_ins = False
        service.wait_for_segments(5)


@every_drive_slowly
def test_an_outage_and_a_restart_lose_and_double_nothing(service, working, drive):
    service.takes_data = False
    with working(**drive):
        wait_for(lambda: service.reports and service.reports[-1].spooled_segments >= 5)
    spooled = service.reports[-1].spooled_segments
    service.takes_data = True
    with working(**drive):
        wait_for(lambda: len(service.segments) > spooled)
        (gap,) = service.gaps.values()

    assert [segment.sequence for segment in service.segments[: spooled + 1]] == [*range(spooled), 0]
    assert (gap.start, gap.cause) == (
        service.segments[spooled - 1].time,
        "the worker was shut down",
    )


@every_drive_slowly
def test_a_service_that_hangs_on_a_segment_does_not_hold_up_the_next(service, working, drive):
    released = threading.Event()
    service.submit = lambda _: released.wait()
    with working(segment_s=0.1, **drive):
        count = 3 if drive["excitation"] else 10  # A long backlog slows a simulation to real time.
        wait_for(lambda: service.reports and service.reports[-1].spooled_segments >= count)
        released.set()


@every_drive_slowly
def test_a_segment_that_the_service_refuses_becomes_a_gap(service, working, drive):
    def refuse_the_second(submit, segment):
        if segment.sequence == 1:
            raise BadInputError("too large")
        submit(segment)

    service.submit = partial(refuse_the_second, service.submit)
    with working(**drive):
        assert [segment.sequence for segment in service.wait_for_segments(3)] == [0, 2, 3]
        assert service.causes() == ["a segment could not be stored: too large"]


def test_a_replay_gives_each_whole_segment_and_then_stops(service, working, tmp_path):
    samples = np.random.default_rng(0).normal(size=(1100, 2)).astype(np.float32)
    wavfile.write(tmp_path / "recording.wav", 1000, samples)
    with working({"kind": "replay", "path": tmp_path / "recording.wav"}, segment_s=0.5):
        for _ in range(2):
            service.order(run=True)
            wait_for(lambda: service.reports and service.reports[-1].has_finished)
            last = service.reports[-1]
            assert (last.phase, last.abort_id) == ("stopped", None)
            assert "all been played" in last.reason
            service.order(run=False)
            assert not service.wait_for("stopped").has_finished
    played = np.hstack([segment.record.samples for segment in service.segments])
    assert np.array_equal(played, np.tile(samples[:1000].T, 2))
    assert service.gaps == {}


def test_a_replay_keeps_each_segments_temperature_and_speed(service, working, tmp_path):
    rows = "".join(f"{row / 1000},{row % 7},{20 + row // 500}\n" for row in range(1000))
    (tmp_path / "a.csv").write_text(f"time [s],tip [g],temperature [degC]\n{rows}")
    (tmp_path / "list.csv").write_text(
        "file,speed [rpm],temperature [degC]\na.csv,1200,\na.csv,,35\na.csv,1480,\n"
    )
    with working({"kind": "replay", "path": tmp_path / "list.csv", "speed": 20}, segment_s=0.5):
        service.order(run=True)
        played = [segment.record.conditions for segment in service.wait_for_segments(6)]
    assert [each.temperature_c for each in played] == [20, 21, 35, 35, 20, 21]
    assert [each.speed_rpm for each in played] == [1200, 1200, None, None, 1480, 1480]


@every_drive_slowly
def test_a_power_cut_leaves_a_gap_and_a_stop_leaves_none(service, working, tmp_path, drive):
    with working(**drive):
        first = service.wait_for_segments()[0]
    (tmp_path / "open-gap.json").unlink()  # Only a worker that ends in order writes this.
    service.gaps.clear()
    with working(**drive):
        wait_for(lambda: service.segments[-1].stream != first.stream)
        service.order(run=False)
        service.wait_for("stopped")
    with working():
        service.wait_for("stopped")

    (gap,) = service.gaps.values()
    assert "power cut" in gap.cause
    assert gap.start < first.time < gap.end < service.segments[-1].time


@every_drive
def test_the_gain_is_remembered_before_the_first_segment_is_complete(
    working, service, tmp_path, drive
):
    with working({"speed": 50}, segment_s=600, **drive):
        service.wait_for("running")
        wait_for((tmp_path / "gain.json").exists)


@every_drive
def test_a_disk_that_hangs_does_not_hold_up_the_reads(
    working, service, tmp_path, monkeypatch, drive
):
    released = threading.Event()
    for name in ("fsync", "utime"):
        monkeypatch.setattr(os, name, lambda *_: released.wait(120))
    with working(**drive):
        service.wait_for_segments(3)
        assert not (tmp_path / "gain.json").exists()
        released.set()
    assert (tmp_path / "gain.json").exists()


def test_a_worker_that_could_not_write_0_v_says_so_as_it_ends(service, tmp_path):
    def leaves_0_v(fault):
        settings = AcquisitionSettings(device={"state": {"fault": fault}})
        worker = Worker(settings, build_station(settings), tmp_path, service)
        worker.shut_down()
        return worker.run()

    assert leaves_0_v("none") and not leaves_0_v("lost_device")


def test_a_device_that_another_instance_holds_is_not_touched(service, working, monkeypatch):
    touches, identity = [], f"the device of test run {os.getpid()}"
    monkeypatch.setattr(SimulatedDevice, "connect", lambda _: touches.append("connect"))
    with working(identity=identity) as device:
        service.wait_for("running")
        with pytest.raises(DeviceError, match="another Boltwatch"), hold_device(identity):
            pass
        service.order(run=False)
        service.wait_for("stopped")
        with hold_device(identity):
            touches.clear()
            service.order(run=True)
            assert "another Boltwatch" in service.wait_for("aborted").reason
    assert (touches, device.output_v) == ([], 0)


def test_a_start_is_confirmed_before_a_slow_device_has_connected(service, working, monkeypatch):
    connected = threading.Event()
    service.order(run=False)
    with working():
        service.wait_for("stopped")
        monkeypatch.setattr(SimulatedDevice, "connect", lambda _: connected.wait(60))
        service.order(run=True)
        try:
            wait_for(lambda: service.reports[-1].revision == service.orders.revision, 30)
        finally:
            connected.set()

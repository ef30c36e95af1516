import threading
from contextlib import contextmanager
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

from boltwatch.acquisition.backends.simulator.device import (
    SimulatedDevice,
    SimulatedInput,
    SimulatedOutput,
)
from boltwatch.acquisition.backends.simulator.state import SimulatorState
from boltwatch.acquisition.device import DeviceError
from boltwatch.acquisition.drive.limits import AbortError, LostFeedbackError
from boltwatch.acquisition.drive.player import Player
from boltwatch.acquisition.programmes.sine import SineDrive
from boltwatch.acquisition.worker.session import open_session
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from tests.acquisition.drives import PASSES, changed, every_drive, level_of

FAST = {"speed": 10_000}
FALLEN = SimulatorState(fault="fallen_accelerometer")


@pytest.fixture
def drive_v(monkeypatch):
    """Returns all that the amplifier has been given."""
    blocks, play = [np.zeros(1)], SimulatedOutput.play

    def recording(*arguments):
        blocks.append(play(*arguments))
        return blocks[-1]

    monkeypatch.setattr(SimulatedOutput, "play", recording)
    return lambda: np.concatenate(blocks)


@contextmanager
def running(device=None, **table):
    settings = AcquisitionSettings(device=FAST | (device or {}), **table).with_rig_band()
    device = SimulatedDevice(settings.device.design, settings.device.state, settings.speed)
    with open_session(device, settings) as session:
        yield session, device


def records(session, count):
    return list(islice(filter(None, iter(session.advance, 0)), count))


def levels(session, count):
    return [level_of(record) for record in records(session, count)]


def shake(session, drive):
    """Until the second segment is well under way."""
    records(session, 1)
    while drive["excitation"] and not (session.sine_pass and session.sine_pass.band_ratio > 0.2):
        session.advance()


def loudest_rms_v(played_v, session):
    """In any half second."""
    halves = np.array_split(played_v, max(2 * len(played_v) // session.sample_rate_hz, 1))
    return max(half.std() for half in halves)


@pytest.mark.parametrize("level", [1, 4, 12])
def test_every_segment_is_within_3_percent_of_the_level(level):
    with running(excitation={"levels_rms": [level]}) as (session, _):
        assert levels(session, 20) == pytest.approx([level] * 20, rel=0.03)


@pytest.mark.parametrize(
    ("excitation", "stated"),
    [
        ({"kind": "noise"}, ["noise", "reference", "response"]),
        ({"kind": "sine", "frequency_hz": 80}, ["sine", "reference", "response"]),
        ({"kind": "listen"}, [None, None, None]),
    ],
)
def test_a_record_states_what_the_worker_knows_of_it(excitation, stated):
    with running(excitation=excitation) as (session, _):
        (record,) = records(session, 1)
    assert [record.excitation, *(channel.role for channel in record.channels)] == stated


def test_a_slow_structure_gets_the_band_of_its_modes():
    cantilever = {"design": {"structure": "cantilever"}}
    with running(cantilever, sample_rate_hz=2048, segment_s=20) as (session, _):
        (record,) = records(session, 1)
    powers = np.abs(np.fft.rfft(record.samples[0])) ** 2

    assert record.samples[0].std() == pytest.approx(4, rel=0.03)
    assert powers[3 * 20 : 6 * 20].mean() > powers[100 * 20 : 200 * 20].mean() / 4


@pytest.mark.parametrize(("flatten", "least_db", "most_db"), [(True, 0, 3), (False, 4, 10)])
def test_flattening_removes_the_shakers_colouring(flatten, least_db, most_db):
    with running(excitation={"flatten": flatten}) as (session, _):
        spectra = [np.abs(np.fft.rfft(record.samples[0])) ** 2 for record in records(session, 4)]
    bands = np.split(np.mean(spectra, axis=0)[250:4750], 9)  # From 100 to 1900 Hz.
    assert least_db < np.ptp(10 * np.log10(np.mean(bands, axis=1))) < most_db


def test_levels_are_taken_in_turn_and_no_segment_holds_a_ramp():
    with running(excitation={"levels_rms": [4, 12, 8], "segments_per_level": 2}) as (session, _):
        taken = records(session, 8)
    first_halves = [record.samples[0, :32000].std() for record in taken]
    assert first_halves == pytest.approx([4, 4, 12, 12, 8, 8, 4, 4], rel=0.04)


@every_drive
def test_bursts_have_a_silent_rest_between_them(drive_v, drive):
    with running(**changed(drive, segments_per_level=2, rest_s=20)) as (session, _):
        first = levels(session, 2)
        burst_end = len(drive_v())
        session.advance()
        assert session.phase == "resting"
        assert first + levels(session, 2) == pytest.approx([4] * 4, rel=0.03)
    longest_silence = np.diff(
        np.flatnonzero(drive_v()[burst_end - round(session.sample_rate_hz * 3) :])
    ).max()
    assert 16 < longest_silence / session.sample_rate_hz < (30 if drive["excitation"] else 21)


def test_a_sine_has_its_frequency_although_the_output_runs_at_another_rate():
    with running(excitation={"kind": "sine", "frequency_hz": 1000}, segment_s=10) as (session, dev):
        (record,) = records(session, 1)
        assert dev.output.sample_rate_hz == pytest.approx(25608.2, abs=0.01)
    assert np.abs(np.fft.rfft(record.samples[0])).argmax() == 10_000
    assert record.samples[0].std() == pytest.approx(4, rel=0.03)


def test_listening_never_opens_the_output():
    still_floor = {"design": {"ambient_rms": 0}}
    with running(still_floor, excitation={"kind": "listen"}) as (session, device):
        assert levels(session, 1)[0] < 0.1
        session.ramp_down()
    assert device.output is None


@pytest.mark.parametrize("excitation", [{}, {"kind": "sine", "frequency_hz": 80}, *PASSES.values()])
def test_the_drive_fades_in_and_out_within_its_limit(drive_v, excitation):
    with running(excitation=excitation, limits={"drive_peak_v": 1}) as (session, device):
        while session.phase != "running" or not 3.8 < session.reference_rms < 4.2:
            session.advance()
        session.ramp_down()
    played_v = np.trim_zeros(drive_v())

    assert device.output_v == 0
    assert 0.25 < np.abs(played_v).max() <= 1
    assert np.abs(played_v[:2560]).max() < 0.03 and np.abs(played_v[-2560:]).max() < 0.03


@every_drive
def test_an_accelerometer_that_falls_aborts_within_a_second_with_no_rise_in_drive(drive_v, drive):
    with pytest.raises(LostFeedbackError), running(**drive) as (session, device):
        shake(session, drive)
        fell_at, usual_v = len(drive_v()), session.drive_rms_v
        device.adjust(FALLEN)
        records(session, 1)

    assert len(drive_v()) - fell_at <= session.sample_rate_hz
    # A moving sine's drive follows the shaker's colouring.
    assert session.drive_rms_v == pytest.approx(usual_v, rel=0.03 if drive["excitation"] else 0)


@pytest.mark.slow
@every_drive
def test_an_accelerometer_that_falls_during_the_start_never_winds_the_drive_up(drive_v, drive):
    with running(**drive) as (session, _):
        blocks = sum(1 for _ in iter(lambda: (session.advance(), session.phase)[1], "running"))
        records(session, 1)
    usual_v = np.abs(drive_v()).max()
    for fall in range(0, blocks, 2):
        with pytest.raises(AbortError), running(**drive) as (session, device):
            for _ in range(fall):
                session.advance()
            device.adjust(FALLEN)
            records(session, 2)
    assert np.abs(drive_v()).max() < 2 * usual_v


@pytest.mark.parametrize("fault", ["fallen_accelerometer", "dead_sensor"])
@every_drive
def test_an_accelerometer_that_was_never_there_gets_less_than_the_usual_drive(
    drive_v, fault, drive
):
    state = {"fault": fault, "fault_channel": 0}
    with (
        pytest.raises(LostFeedbackError),
        running({"state": state}, **drive) as (session, _),
    ):
        records(session, 1)
    assert 0 < loudest_rms_v(drive_v(), session) < 0.2  # The level takes 0.28 V.


@every_drive
def test_an_accelerometer_that_falls_during_a_rest_gets_no_more_than_before(drive_v, drive):
    with running(**changed(drive, segments_per_level=1, rest_s=10)) as (session, device):
        records(session, 1)
        usual_v = loudest_rms_v(drive_v(), session)
        for _ in range(10):
            session.advance()
        device.adjust(FALLEN)
        with pytest.raises(LostFeedbackError):
            records(session, 1)
    assert loudest_rms_v(drive_v(), session) < 1.15 * usual_v


@pytest.mark.parametrize("limit", [{"reference_peak": 5}, {"response_peak": 0.0005}])
@every_drive
def test_a_peak_beyond_a_limit_aborts_before_any_segment(limit, drive):
    with (
        pytest.raises(AbortError, match="over-level"),
        running(limits=limit, **drive) as (session, _),
    ):
        records(session, 1)


@pytest.mark.parametrize("gains", [(3, 1), (1, 10)], ids=["reference", "response"])
@every_drive
def test_a_sudden_rise_aborts_within_a_second(drive_v, gains, drive):
    limits = {"response_peak": 0.03 if drive["excitation"] else 0.5}
    with (
        pytest.raises(AbortError, match="over-level"),
        running(limits=limits, **drive) as (session, device),
    ):
        shake(session, drive)
        rose_at = len(drive_v())
        device.adjust(SimulatorState(sensor_gains=gains))
        records(session, 1)
    assert len(drive_v()) - rose_at <= session.sample_rate_hz


@every_drive
def test_a_level_out_of_reach_aborts(drive):
    limits = {"drive_peak_v": 0.2}
    with (
        pytest.raises(AbortError, match=r"leaves room|does not follow"),
        running(limits=limits, **drive) as (session, _),
    ):
        records(session, 1)


@every_drive
def test_an_output_that_failed_is_not_mistaken_for_a_fallen_accelerometer(monkeypatch, drive):
    with pytest.raises(DeviceError, match="ran dry"), running(**drive) as (session, device):
        shake(session, drive)
        monkeypatch.setattr(SimulatedOutput, "queued_samples", lambda _: 0)
        device.adjust(FALLEN)
        records(session, 1)


def replace_signal(monkeypatch, signal):
    """Have every channel read `signal(sample numbers)`."""
    taken = 0

    def read(_, sample_count):
        nonlocal taken
        taken += sample_count
        return np.tile(signal(np.arange(taken - sample_count, taken)), (2, 1)).astype(np.float32)

    monkeypatch.setattr(SimulatedInput, "read", read)


def test_segments_are_gapless_and_begin_once_the_sensors_have_settled(monkeypatch):
    replace_signal(monkeypatch, lambda numbers: numbers)
    monkeypatch.setattr(SimulatedInput, "settle_s", 5.0)
    with running(excitation={"kind": "listen"}, segment_s=0.77) as (session, _):
        joined = np.concatenate([record.samples[1] for record in records(session, 5)])
    assert np.array_equal(joined, 5 * 25600 + np.arange(5 * 19712))


@pytest.mark.parametrize("granted_hz", [2048.0, 20_480.0])
def test_a_device_that_grants_another_rate_shifts_no_frequency(monkeypatch, granted_hz):
    """https://github.com/ni/nidaqmx-python/issues/432"""
    open_input = SimulatedDevice.open_input
    monkeypatch.setattr(
        SimulatedDevice, "open_input", lambda self, _, buffer_s: open_input(self, granted_hz, 1)
    )
    replace_signal(monkeypatch, lambda numbers: np.sin(2 * np.pi * 100 * numbers / granted_hz))
    with running(excitation={"kind": "listen"}, sample_rate_hz=2000) as (session, _):
        (record,) = records(session, 1)

    lines_hz = np.fft.rfftfreq(record.samples.shape[1], 1 / record.sample_rate_hz)
    assert lines_hz[np.abs(np.fft.rfft(record.samples[0])).argmax()] == pytest.approx(100)
    assert record.duration_s == 2.5


@every_drive
def test_a_stop_while_the_sensors_settle_is_no_over_level(monkeypatch, drive):
    read = SimulatedInput.read
    power_on_step = 480  # As from a cold IEPE accelerometer.
    monkeypatch.setattr(SimulatedInput, "read", lambda *arguments: read(*arguments) + power_on_step)
    with running(limits={"reference_peak": 100}, **drive) as (session, _):
        session.advance()
        session.ramp_down()
        assert session.drive_rms_v == 0


def test_a_session_runs_any_programme_under_its_control_of_the_level(monkeypatch):
    def falling(stage):
        for level in (6, 2):
            yield from stage.reach(level)
            yield from stage.take_segment()

    programme = SimpleNamespace(drive=SineDrive(300), run=falling)
    monkeypatch.setattr(AcquisitionSettings, "programme", programme)
    with running() as (session, _):
        taken = records(session, 2)
    assert [record.samples[0].std() for record in taken] == pytest.approx([6, 2], rel=0.03)
    assert taken[0].excitation == "sine"


@every_drive
def test_a_ramp_that_never_ends_is_cut_and_a_stuck_player_is_left(monkeypatch, drive):
    released = threading.Event()
    monkeypatch.setattr(Player, "_play_out", lambda _: released.wait(120))
    monkeypatch.setattr(SimulatedInput, "read", lambda _, count: np.zeros((2, count), np.float32))
    for module in ("worker.session", "drive.player"):
        monkeypatch.setattr(f"boltwatch.acquisition.{module}.LONGEST_CALL_S", 0.05)
    with (
        pytest.raises(DeviceError, match="did not ramp down in time"),
        running(**drive) as (session, _),
    ):
        session.ramp_down()
    released.set()

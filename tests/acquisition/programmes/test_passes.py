"""Stepped sines and sweeps against the simulated beam's true linear response."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import freqz, lfilter

import boltwatch as bw
from boltwatch.acquisition.backends.emulator.wiring import emulated_ni_settings
from boltwatch.acquisition.backends.simulator.device import SimulatedInput
from boltwatch.acquisition.backends.simulator.modes import solve_modes
from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.drive.limits import AbortError
from boltwatch.acquisition.worker.session import open_session
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.acquisition.worker.station import build_station
from tests.acquisition.backends.emulator.paced import DRIFT_PPM, paced_emulator
from tests.acquisition.drives import PASSES
from tests.acquisition.worker.test_session import records, running

BEAM = RigDesign(structure="cantilever", damping_ratio=0.000884, gain_drift_ratio=0)
"""With the air's share, its fourth mode has 0.1 % damping."""
MODES = solve_modes(BEAM, SimulatorState(), 4.0).lowest(9)
MODE_HZ = MODES.frequencies_hz[3]
STEPS = {"kind": "stepped_sine", "band_hz": [135, 145]}
SWEEP = STEPS | {"kind": "sweep"}


def true_response(frequencies_hz):
    """The tip's velocity over the base's acceleration."""
    s, natural = 2j * np.pi * frequencies_hz, 2 * np.pi * MODES.frequencies_hz[:, None]
    resonances = s / (s**2 + 2 * MODES.damping_ratios[:, None] * natural * s + natural**2)
    return 1 / s - MODES.shares[0] @ resonances


def error_db(record):
    return np.abs(20 * np.log10(np.abs(record.values[0] / true_response(record.frequencies_hz))))


def passes(excitation, count=1, design=BEAM, **table):
    device = {"design": design}
    with running(device, excitation=excitation, sample_rate_hz=2048, **table) as (session, _):
        return records(session, count)


def resonance(frequency_hz, damping_ratio=0.001):
    """As a polynomial of a digital filter at 1024 S/s."""
    pole = np.exp(2 * np.pi * frequency_hz * (1j - damping_ratio) / 1024)
    return np.poly([pole, pole.conjugate()])


def pass_over(monkeypatch, kind, shaker=([1, 0], [1, 0]), response=([0.01, 0], [1, 0])):
    """A rig that the simulator cannot be, as two filters."""
    states = [np.zeros(len(below) - 1) for _, below in (shaker, response)]
    noise = np.random.default_rng(0)

    def respond(_, drive_v):
        base, states[0] = lfilter(*shaker, 15 * drive_v, zi=states[0])
        tip, states[1] = lfilter(*response, base, zi=states[1])
        return noise.normal([base, tip], [[0.02], [2e-4]]).astype(np.float32)

    monkeypatch.setattr(SimulatedRig, "respond", respond)
    limits = {"drive_peak_v": 3, "reference_peak": 15}
    excitation = {"kind": kind, "band_hz": [85, 100]}
    with running(excitation=excitation, limits=limits, sample_rate_hz=1024) as (session, _):
        return records(session, 1)[0]


def check_resonance(record):
    assert error_db(record).max() < 0.2
    assert np.abs(record.values).max() > 0.97 * np.abs(true_response(np.array([MODE_HZ])))
    assert np.count_nonzero(np.abs(record.frequencies_hz / MODE_HZ - 1) < 0.001) >= 4
    assert record.level_rms == pytest.approx(4, rel=0.03)


@pytest.fixture(scope="module")
def up_and_down():
    return passes(STEPS | {"direction": "both"}, 2)


@pytest.fixture
def peaks(monkeypatch):
    """Of the response, in each block."""
    seen, read = [], SimulatedInput.read

    def noting(*arguments):
        seen.append(np.abs((block := read(*arguments))[1]).max())
        return block

    monkeypatch.setattr(SimulatedInput, "read", noting)
    return seen


def test_steps_match_the_truth_through_a_resonance_both_ways(up_and_down):
    assert MODES.damping_ratios[3] == pytest.approx(0.001, rel=0.001)
    assert [record.direction for record in up_and_down] == ["up", "down"]
    for record in up_and_down:
        check_resonance(record)
        assert (
            np.abs(np.angle(record.values[0] / true_response(record.frequencies_hz))).max() < 0.03
        )
        assert (record.excitation, record.reference.name) == ("stepped_sine", "base")


@pytest.mark.slow
def test_steps_match_the_truth_through_the_emulated_cdaq():
    with paced_emulator(2048, BEAM) as cdaq:
        wiring = emulated_ni_settings(cdaq.address, BEAM)
        settings = AcquisitionSettings(
            device=wiring.model_copy(update={"link_timeout_s": 20}),
            excitation=STEPS,
            limits={"drive_peak_v": 4, "reference_peak": 50, "response_peak": 4},
            sample_rate_hz=2048,
            max_feedback_age_s=10,
        )
        with build_station(settings).connected() as device, open_session(device, settings) as run:
            (record,) = records(run, 1)
            run.ramp_down()
    # The emulated output's clock is fast, and the sine with it.
    check_resonance(replace(record, frequencies_hz=record.frequencies_hz * (1 + DRIFT_PPM / 1e6)))


def test_passes_on_different_lines_are_averaged(up_and_down):
    mean = bw.frequency_response(up_and_down)
    assert error_db(mean).max() < 0.2
    assert mean.level_rms == pytest.approx(4, rel=0.03)


@pytest.mark.parametrize("direction", ["up", "down"])
def test_a_sweep_slows_down_for_a_resonance(direction):
    (record,) = passes(SWEEP | {"direction": direction})
    assert error_db(record).max() < 0.7
    assert record.frequencies_hz[np.abs(record.values).argmax()] == pytest.approx(MODE_HZ, rel=4e-4)
    assert record.level_rms == pytest.approx(4, rel=0.03)


@pytest.mark.parametrize(
    "excitation",
    [
        STEPS,
        SWEEP | {"direction": "down"},
        {"kind": "stepped_sine", "frequencies_hz": [100, MODE_HZ, 170]},
    ],
    ids=["steps", "sweep", "leap onto the peak"],
)
def test_the_drive_is_lowered_before_a_response_reaches_its_limit(peaks, excitation):
    limit = 0.2
    assert 4 * np.sqrt(2) * np.abs(true_response(np.array([MODE_HZ]))) > 5 * limit
    (record,) = passes(excitation, limits={"response_peak": limit})
    assert 0.5 * limit < max(peaks) < 0.9 * limit
    assert record.level_rms.min() < 4 / 5
    assert record.held_level_rms == pytest.approx(4, rel=0.05)
    assert error_db(record)[np.abs(record.values).argmax()] < (
        1 if record.excitation == "sweep" else 0.2
    )


@pytest.mark.parametrize("excitation", [STEPS, SWEEP], ids=["steps", "sweep"])
@pytest.mark.parametrize(
    ("fault", "finding"),
    [(np.zeros_like, "stopped following"), (lambda tip: tip.clip(-0.03, 0.03), "clips")],
    ids=["falls off", "clips"],
)
def test_a_response_that_fails_at_a_peak_does_not_let_the_drive_rise(
    monkeypatch, peaks, excitation, fault, finding
):
    read = SimulatedInput.read

    def failing(*arguments):
        block = read(*arguments)
        block[1] = fault(block[1])
        return block

    table = {"excitation": excitation, "limits": {"response_peak": 0.2}, "sample_rate_hz": 2048}
    with pytest.raises(AbortError, match=finding), running({"design": BEAM}, **table) as (run, _):
        while not (run.sine_pass and (run.sine_pass.frequency_hz or 0) > MODE_HZ - 0.5):
            run.advance()
        monkeypatch.setattr(SimulatedInput, "read", failing)
        records(run, 1)
    assert max(peaks) < 0.2


def test_no_pass_sets_out_on_a_limited_response_that_shows_nothing():
    dead = {"state": {"fault": "dead_sensor"}}
    table = {"excitation": PASSES["steps"], "limits": {"response_peak": 1}, "sample_rate_hz": 2048}
    with (
        pytest.raises(AbortError, match="'tip' does not follow"),
        running(dead, **table) as (session, _),
    ):
        records(session, 1)
    assert session.phase == "starting"


@pytest.mark.parametrize("kind", ["stepped_sine", "sweep"])
def test_the_level_is_lowered_where_the_table_would_move_too_far(monkeypatch, kind):
    blocks, read = [], SimulatedInput.read
    monkeypatch.setattr(
        SimulatedInput, "read", lambda *arguments: blocks.append(read(*arguments)) or blocks[-1]
    )
    excitation = {"kind": kind, "band_hz": [7, 16], "direction": "down"}
    (record,) = passes(excitation, limits={"displacement_peak_mm": 1})

    base = np.hstack(blocks)[0]
    lines_hz = np.fft.rfftfreq(len(base), 1 / 2048)
    in_band = np.where(lines_hz > 4, np.fft.rfft(base), 0)
    moved_mm = 1000 * np.fft.irfft(in_band / (2 * np.pi * lines_hz.clip(4)) ** 2)
    assert 0.7 < np.abs(moved_mm).max() < 1
    assert record.level_rms[-1] == pytest.approx(4, rel=0.03)


@pytest.mark.slow
def test_a_sweep_slows_down_for_a_mode_on_the_flank_of_another(monkeypatch):
    first, second = resonance(93), resonance(93.5)
    above, below = 1e-4 * (second - 0.7 * first), np.polymul(first, second)
    record = pass_over(monkeypatch, "sweep", response=(above, below))
    truth = freqz(above, below, record.frequencies_hz, fs=1024)[1]
    assert np.abs(20 * np.log10(np.abs(record.values[0] / truth))).max() < 3


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["stepped_sine", "sweep"])
def test_a_pass_slows_down_for_an_antiresonance_of_the_reference(monkeypatch, kind):
    record = pass_over(monkeypatch, kind, shaker=(resonance(88), resonance(89, 0.002)))
    assert np.count_nonzero(np.abs(record.frequencies_hz - 88) < 0.2) >= 4


def test_noise_that_begins_after_the_start_is_not_taken_for_peaks():
    with running(excitation=PASSES["steps"], sample_rate_hz=2048) as (session, device):
        (quiet,) = records(session, 1)
        device.adjust(SimulatorState(fault="noisy_sensor"))
        (noisy,) = records(session, 1)
    assert len(noisy.frequencies_hz) < 2 * len(quiet.frequencies_hz)


def test_a_mode_that_still_rings_at_the_start_is_not_stepped_over():
    excitation = {"kind": "stepped_sine", "band_hz": [700, 820], "levels_rms": [1]}
    struck = {"design": {"hammer": "manual"}}
    with running(struck, excitation=excitation, sample_rate_hz=2560) as (session, device):
        while session.record_s < 1:
            session.advance()
        device.adjust(SimulatorState(hammer_blows=1))
        (record,) = records(session, 1)
    assert np.count_nonzero(np.abs(record.frequencies_hz - 761) < 1) >= 4


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["stepped_sine", "sweep"])
def test_mains_hum_does_not_hold_a_pass_for_ever(kind):
    excitation, humming = {"kind": kind, "band_hz": [235, 265]}, {"state": {"fault": "mains_hum"}}
    with running(humming, excitation=excitation, sample_rate_hz=1024) as (session, _):
        records(session, 1)
    assert session.record_s < 900


def test_levels_are_taken_in_turn_on_exactly_the_listed_steps():
    excitation = {"kind": "stepped_sine", "frequencies_hz": [90, 110], "levels_rms": [2, 6]}
    for record, level in zip(passes(excitation, 2), [2, 6], strict=True):
        assert record.frequencies_hz.tolist() == [90, 110]
        assert record.level_rms == pytest.approx(level, rel=0.03)


def test_distortion_is_that_of_the_harmonics_and_not_of_noise(monkeypatch):
    read = SimulatedInput.read

    def squaring(*arguments):
        """A sine of amplitude A gains a second harmonic of A / 2 times the factor, relatively."""
        block = read(*arguments)
        block[1] = 0.01 * (block[0] + 0.02 * block[0] ** 2)
        return block

    steps = {"kind": "stepped_sine", "frequencies_hz": [90, 139.5]}
    assert passes(steps)[0].distortion_ratio[0, 1] < 0.01
    monkeypatch.setattr(SimulatedInput, "read", squaring)
    assert passes(steps)[0].distortion_ratio[0] == pytest.approx(0.01 * 4 * np.sqrt(2), rel=0.1)

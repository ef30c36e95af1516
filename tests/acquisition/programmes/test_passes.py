"""Stepped sines and sweeps against the simulated beam's true linear response."""

from dataclasses import replace

import numpy as np
import pytest

import boltwatch as bw
from boltwatch.acquisition.backends.emulator.wiring import emulated_ni_settings
from boltwatch.acquisition.backends.simulator.device import SimulatedInput
from boltwatch.acquisition.backends.simulator.modes import solve_modes
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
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

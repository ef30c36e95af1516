import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.cracks import measure, simulate_trials
from benchmarks.published_cracks import BEAM, CASES, SEVERITY_BY_DEPTH_MM, published_shifts
from boltwatch.models.cracks.beam import EIGENVALUES, curvatures
from boltwatch.models.cracks.location import locate_crack
from boltwatch.models.cracks.shifts import Shifts
from boltwatch.models.cracks.two_step import TwoStep
from boltwatch.models.errors import InvalidMeasurementError
from boltwatch.models.state import pack_state, unpack_state

PRECISE = [name for name in CASES if name not in ("fem-10", "lab-1n-i")]


def shifts_of(ratios):
    healthy_hz = 1.1 * EIGENVALUES[: len(ratios)] ** 2
    damaged_hz = healthy_hz * (1 - np.array(ratios))
    return Shifts.between(dict(enumerate(healthy_hz, 1)), dict(enumerate(damaged_hz, 1)))


@pytest.mark.parametrize("name", PRECISE)
def test_published_cracks_are_located_to_a_millimetre_and_a_half(name):
    crack = locate_crack(published_shifts(name), BEAM)
    assert crack.position_mm == pytest.approx(CASES[name].position_mm, abs=1.5)
    assert crack.high_mm - crack.low_mm < 20
    assert not crack.other_positions_mm


@pytest.mark.parametrize("name", CASES)
def test_every_published_interval_covers_the_truth_and_the_clamp_is_right(name):
    crack = locate_crack(published_shifts(name), BEAM)
    assert crack.low_mm <= CASES[name].position_mm <= crack.high_mm
    assert crack.weak_clamp == CASES[name].weak_clamp


@pytest.mark.parametrize("name", PRECISE[:8])
def test_published_severities_and_depths(name):
    crack, depth_mm = locate_crack(published_shifts(name), BEAM), CASES[name].depth_mm
    assert crack.severity == pytest.approx(SEVERITY_BY_DEPTH_MM[depth_mm], abs=0.001)
    assert crack.depth_mm == pytest.approx(depth_mm, abs=0.1)


def test_the_frequencies_of_fem_9_hold_a_deeper_crack_than_its_label():
    # Mode 8 has an inflection at 570 mm and mode 2 a curvature squared of 0.5, so the severity can
    # be read off: nearly twice the 0.0033 of the stated 1 mm.
    shifts = published_shifts("fem-9")
    read_off = (shifts.ratios[1] - shifts.ratios[7]) / curvatures(np.array([2]), 0.57)[0] ** 2
    assert read_off == pytest.approx(0.006, abs=1e-4)
    assert locate_crack(shifts, BEAM).severity == pytest.approx(read_off, abs=1e-4)


def test_noisy_hinges_in_other_beams_are_located_from_five_modes():
    random = np.random.default_rng(0)
    found = [(trial, measure(trial, 5, 3e-5, random)) for trial in simulate_trials(20, seed=1)]
    errors = [abs(c.position_mm - t.state.crack_position_mm) / t.beam.length_mm for t, c in found]
    assert np.quantile(errors, 0.9) < 0.005
    assert sum(c.low_mm <= t.state.crack_position_mm <= c.high_mm for t, c in found) >= 18
    assert all(c.weak_clamp == (t.state.clamp_weakening > 0) for t, c in found)


@pytest.mark.parametrize("noise", [0, 1e-5, 1e-4])
@pytest.mark.parametrize("equal_shift", [0, 0.004, -0.004])
def test_equal_shifts_and_noise_are_no_crack(noise, equal_shift):
    crack = locate_crack(shifts_of(np.random.default_rng(3).normal(equal_shift, noise, 7)), BEAM)
    assert (crack.position_mm, crack.severity, crack.note) == (None, 0, "no crack")
    assert crack.weak_clamp == (equal_shift > 0)


def test_shifts_that_no_crack_explains_are_pointed_out():
    crack = locate_crack(shifts_of([-0.01, 0.002, -0.02, -0.004, -0.013, 0, -0.018, -0.02]), BEAM)
    assert crack.position_mm is None
    assert "no single crack" in crack.note


@given(st.lists(st.floats(-0.2, 0.2), min_size=2, max_size=6), st.sampled_from([1, 0.1, 1e-3]))
def test_any_shifts_get_an_answer_on_the_beam(ratios, scale):
    crack = locate_crack(shifts_of(scale * np.array(ratios)), BEAM)
    if crack.position_mm is not None:
        assert 0 <= crack.low_mm <= crack.position_mm <= crack.high_mm <= 1000
        assert 0 < crack.depth_mm < 5


def test_two_modes_leave_several_positions():
    crack = locate_crack(shifts_of(0.02 * curvatures(np.array([1, 2]), 0.3) ** 2), BEAM)
    assert "several positions" in crack.note
    assert min(abs(mm - 300) for mm in (crack.position_mm, *crack.other_positions_mm)) < 30
    assert crack.low_mm < 300 < crack.high_mm


def test_rounding_is_read_from_the_neighbours_of_a_number_that_lost_its_zeros():
    shifts = Shifts.between({1: 10.0, 2: 62.669}, {1: 9.987, 2: 62.612})
    assert shifts.uncertainties * [10, 62.669] == pytest.approx(0.001 / np.sqrt(6), rel=1e-6)


@pytest.mark.parametrize(
    ("healthy_hz", "damaged_hz", "cause"),
    [
        ({1: 4.0, 2: 25.0}, {1: 4.0}, "at least 2 modes"),
        ({1: 0.0, 2: 25.0}, {1: 4.0, 2: 25.0}, "must be positive"),
        ({1: 4.0, 2: 25.0}, {1: 4.0, 2: 25000.0}, "mode 2 goes from 25 to 25000"),
        ({1: 25.0, 2: 4.0}, {1: 25.0, 2: 4.0}, "mode 2 is not above mode 1"),
        ({0: 4.0, 1: 25.0}, {0: 4.0, 1: 25.0}, "numbered from 1"),
    ],
)
def test_impossible_frequencies_are_refused(healthy_hz, damaged_hz, cause):
    with pytest.raises(InvalidMeasurementError, match=cause):
        Shifts.between(healthy_hz, damaged_hz)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["forest", "network"])
def test_the_two_step_methods_locate_a_published_crack_and_survive_storage(method, monkeypatch):
    monkeypatch.setattr("boltwatch.models.cracks.two_step._SCENARIOS", 800)  # Fewer is harder.
    two_step, shifts = TwoStep(method), published_shifts("fem-7")
    crack = locate_crack(shifts, BEAM, two_step)
    assert crack.position_mm == pytest.approx(280, abs=5)
    assert crack.severity == pytest.approx(SEVERITY_BY_DEPTH_MM[1.2], abs=0.001)
    assert crack.weak_clamp
    state = unpack_state(pack_state(two_step.to_state()))
    assert len(state["learners"]) == 2
    assert locate_crack(shifts, BEAM, TwoStep.from_state(state)) == crack

import numpy as np
import pytest

from boltwatch.acquisition.backends.simulator.modes import solve_modes
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.models.cracks.diagnosis import CrackDiagnosis
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.features import Features, Labels
from boltwatch.models.settings import Cantilever
from boltwatch.models.state import pack_state, unpack_state
from boltwatch.records.record import Conditions

DESIGN = RigDesign(structure="cantilever", length_mm=800, thickness_mm=6)
BEAM = Cantilever(length_mm=800, thickness_mm=6)
CRACK = {"crack_position_mm": 330, "crack_depth_mm": 1.8}


def observe(seed=0, thermometer=False, **changes):
    """Modes 2 to 8, as when the first is too slow for the record."""
    state = SimulatorState(**changes)
    true_hz = solve_modes(DESIGN, state, 4.0).frequencies_hz[1:8]
    measured_hz = np.random.default_rng(seed).normal(true_hz, 3e-5 * true_hz)
    conditions = Conditions(temperature_c=state.temperature_c if thermometer else None)
    return Features(measured_hz, np.full(7, 0.001), 3e-5 * true_hz, conditions)


@pytest.fixture(scope="module")
def diagnosis():
    healthy = [observe(seed, thermometer=True) for seed in range(1, 31)]
    fitted = CrackDiagnosis(BEAM).fit(healthy, [Labels()] * 30)
    return CrackDiagnosis.from_state(unpack_state(pack_state(fitted.to_state())))


@pytest.mark.parametrize("thermometer", [False, True])
@pytest.mark.parametrize("temperature_c", [-20, 20, 30, 45, 90])
def test_temperature_is_neither_a_crack_nor_a_weak_clamp(diagnosis, temperature_c, thermometer):
    whole = diagnosis.diagnose(observe(thermometer=thermometer, temperature_c=temperature_c))
    assert (whole.position_mm, whole.weak_clamp) == (None, False)
    crack = diagnosis.diagnose(observe(0, thermometer, temperature_c=temperature_c, **CRACK))
    assert crack.position_mm == pytest.approx(330, abs=2)
    assert crack.depth_mm == pytest.approx(1.8, abs=0.2)
    assert not crack.weak_clamp


def test_a_fall_beyond_the_weather_says_what_it_could_be(diagnosis):
    assert "thermometer" in diagnosis.diagnose(observe(temperature_c=50)).note


@pytest.mark.parametrize(("thermometer", "weakening"), [(True, 0.001), (False, 0.01)])
@pytest.mark.parametrize("damage", [{}, CRACK])
def test_a_weak_clamp_is_told_by_thermometer_or_taper(diagnosis, thermometer, weakening, damage):
    crack = diagnosis.diagnose(observe(0, thermometer, clamp_weakening=weakening, **damage))
    assert crack.weak_clamp
    assert crack.position_mm == (pytest.approx(330, abs=3) if damage else None)


def test_lost_modes_are_done_without_until_too_few_remain(diagnosis):
    features = observe(**CRACK)
    features.frequencies_hz[[1, 4]] = np.nan
    assert diagnosis.diagnose(features).position_mm == pytest.approx(330, abs=4)
    features.frequencies_hz[1:] = np.nan
    assert diagnosis.diagnose(features) is None


@pytest.mark.parametrize("frequencies_hz", [[], [10.0], [10.0, 10.4, 11.1], [3.1, 8.9, 13.0]])
def test_a_structure_that_is_no_cantilever_is_refused(frequencies_hz):
    features = Features(*[np.array(frequencies_hz)] * 3)
    with pytest.raises(TrainingRefusedError, match="ratios of a uniform cantilever"):
        CrackDiagnosis(BEAM).fit([features] * 10, [Labels()] * 10)

import numpy as np
import pytest

from boltwatch.models.bands import choose_modes, mode_bands_hz, sobol_index
from boltwatch.models.errors import TrainingRefusedError

IS_HEALTHY = np.arange(120) < 60


def ishigami(count):
    """Samples, and the exact first-order indices for a = 7 and b = 0.1."""
    inputs = np.random.default_rng(0).uniform(-np.pi, np.pi, (count, 3))
    x, y, z = inputs.T
    variance = 49 / 8 + 0.1 * np.pi**4 / 5 + 0.01 * np.pi**8 / 18 + 0.5
    exact = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0]) / variance
    return inputs, np.sin(x) + 7 * np.sin(y) ** 2 + 0.1 * z**4 * np.sin(x), exact


@pytest.mark.parametrize("distort", [np.positive, np.exp])
def test_the_ishigami_function_has_its_known_indices_whatever_the_distribution(distort):
    inputs, outputs, exact = ishigami(50_000)
    found = [sobol_index(distort(column), outputs, degree=8) for column in inputs.T]
    assert exact == pytest.approx([0.3139, 0.4424, 0], abs=1e-4)
    assert found == pytest.approx(exact, abs=0.01)


def test_modes_that_tell_the_state_are_chosen_even_if_they_tell_the_same():
    noise = np.random.default_rng(0).chisquare(1, (5, 120))
    telling = noise[0] + 30 * ~IS_HEALTHY
    indices = {1: noise[1], 2: telling, 3: noise[3], 4: 2 * telling, 5: np.full(120, np.nan)}
    assert choose_modes(None, 5, IS_HEALTHY, indices.get) == [2, 4]


@pytest.mark.parametrize("is_healthy", [IS_HEALTHY, np.ones(120, bool)])
def test_the_highest_modes_are_chosen_when_the_labels_tell_nothing(is_healthy):
    noise = np.random.default_rng(0).chisquare(1, (7, 120))
    assert choose_modes(None, 6, is_healthy, lambda mode: noise[mode]) == [5, 6]


@pytest.mark.parametrize("requested", [[], [0], [5, 7]])
def test_modes_that_do_not_exist_are_refused(requested):
    with pytest.raises(TrainingRefusedError, match="among 1 to 6"):
        choose_modes(requested, 6, IS_HEALTHY, {}.get)


def test_bands_are_a_tenth_or_50_hz_wide_and_never_overlap():
    bands_hz = mode_bands_hz(np.array([4, 24, 360, 1750.0]), 0.1)
    assert bands_hz.tolist() == [[2, 14], [14, 49], [335, 385], [1662.5, 1837.5]]

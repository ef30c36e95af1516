import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks, peak_prominences, peak_widths

from boltwatch.records.summits import HALF_POWER_DB, Summit, find_summits


def test_a_triangle_has_its_height_and_its_width_at_half_power():
    levels_db = np.array([1.0, 2, 6, 10, 8, 6, 4])
    assert find_summits(levels_db, np.full(7, 6.0)) == [Summit(3, 6.0, 2.25, 4.5)]
    assert find_summits(levels_db, np.full(7, 6.0), reach=2) == []


@pytest.mark.parametrize("levels_db", [[0.0], [1, 1, 1], [1, 2, 3], [3, 1, 3], [1, 3, 3]])
def test_a_curve_without_a_top_has_none(levels_db):
    assert find_summits(np.array(levels_db, float), np.zeros(len(levels_db))) == []


@pytest.mark.parametrize("reach", [None, 30])
@pytest.mark.parametrize("decimals", [0, 12], ids=["with flats and ties", "smooth"])
@pytest.mark.parametrize("smoothing", [1, 9])
def test_they_are_those_that_scipy_finds(reach, decimals, smoothing):
    rng = np.random.default_rng(smoothing)
    levels_db = uniform_filter1d(rng.normal(0, 2, 3000).cumsum(), smoothing).round(decimals)
    least_db = rng.uniform(0.5, 6, len(levels_db))
    tops, shape = find_peaks(levels_db, prominence=least_db, wlen=reach and 2 * reach + 1)
    half_power = np.full(len(tops), HALF_POWER_DB), shape["left_bases"], shape["right_bases"]
    sides = peak_widths(levels_db, tops, 1.0, half_power)[2:]
    expected = np.transpose([tops, peak_prominences(levels_db, tops)[0], *sides])
    assert len(expected) > 20
    np.testing.assert_allclose(find_summits(levels_db, least_db, reach), expected, atol=1e-9)

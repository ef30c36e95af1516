import numpy as np
import pytest

from benchmarks.eight_bolts import ACCURACY_M, film_connection
from boltwatch.records.errors import BadInputError


def pictures(scenario, series=0, level=1.0):
    return np.array([one.positions_m for one in film_connection(scenario, series, 50, level)])


def rotation_rad(scenario):
    """Points 3 and 4 lie 90 mm apart, one above the other."""
    x_m = pictures(scenario)[..., 0].mean(axis=0)
    return np.std(x_m[:, 3] - x_m[:, 4]) / 0.09


def test_a_series_is_repeatable_and_others_differ():
    assert np.array_equal(pictures("S14"), pictures("S14"))
    assert not np.allclose(pictures("S14").std(axis=1), pictures("S14", 1).std(axis=1), atol=1e-7)


def test_cycles_differ_by_the_cameras_accuracy():
    assert pictures("S00").std(axis=0, ddof=1).mean() == pytest.approx(ACCURACY_M, rel=0.03)


def test_outer_rows_free_the_rotation_and_act_in_series():
    tight, inner, top, both = map(rotation_rad, ["S00", "S23", "S11", "S14"])
    assert inner == pytest.approx(tight, rel=0.03)
    assert 0 < both - top < (top - tight) / 2


def test_an_unknown_scenario_is_refused():
    with pytest.raises(BadInputError, match="not 'S13'"):
        film_connection("S13", 0, 1)

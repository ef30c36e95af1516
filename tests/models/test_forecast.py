import numpy as np
import pytest
from scipy.signal import lfilter

from boltwatch.models.forecast import forecast_torque

TIMES_S = 1.7e9 + np.arange(200) * 60.0
FALLING_NM = np.linspace(0.8, 0.6, 200)


def test_the_interval_covers_the_true_time_despite_outliers():
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        torques_nm = np.where(rng.random(200) < 0.02, 0.1, rng.normal(FALLING_NM, 0.01))
        forecast = forecast_torque(TIMES_S, torques_nm, limit_nm=0.4)
        assert forecast.remaining_s == pytest.approx(199 * 60, 0.15)
        covered.append(forecast.low_s < 199 * 60 < forecast.high_s)
    assert 0.88 < np.mean(covered) < 1


def test_correlated_wander_is_not_a_trend():
    wander = lfilter([0.01], [1, -0.9], np.random.default_rng(0).normal(size=(200, 200)))
    assert not any(forecast_torque(TIMES_S, 0.8 + each, 0.4) for each in wander)


@pytest.mark.parametrize(
    ("times_s", "torques_nm"),
    [
        (TIMES_S, FALLING_NM[::-1]),
        (TIMES_S, np.full(200, 0.8)),
        (TIMES_S, np.where(np.arange(200) < 100, 0.8, 0.5)),
        (0 * TIMES_S, FALLING_NM),
        (TIMES_S[:5], FALLING_NM[::40]),
        ([], []),
    ],
)
def test_no_steady_fall_gives_no_forecast(times_s, torques_nm):
    assert forecast_torque(times_s, torques_nm, 0.4) is None


def test_a_limit_already_passed_leaves_no_time():
    assert forecast_torque(TIMES_S, FALLING_NM, 0.7).high_s == 0

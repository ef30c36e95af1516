import math

import pytest

from boltwatch.acquisition.drive.limits import AbortError, LostFeedbackError
from boltwatch.acquisition.drive.regulator import Regulator

LARGEST_V = 1.0


def settle(regulator, gain, ambient=0.0, drives_v=None):
    drives_v = [] if drives_v is None else drives_v
    regulator.aim(4)
    while True:
        drives_v.append(regulator.drive_v)
        if regulator.approach(math.hypot(gain * regulator.drive_v, ambient)):
            return drives_v


@pytest.fixture
def holding():
    regulator = Regulator(LARGEST_V, ambient=0)
    settle(regulator, gain=20)
    return regulator


@pytest.mark.parametrize("gain", [5, 20, 300])
@pytest.mark.parametrize("ambient", [0, 0.07, 0.5])
def test_the_level_is_reached_from_below(gain, ambient):
    regulator = Regulator(LARGEST_V, ambient)
    drives_v = settle(regulator, gain, ambient)

    assert math.hypot(gain * regulator.drive_v, ambient) == pytest.approx(4, rel=0.01)
    assert gain * max(drives_v) < 4.01


@pytest.mark.parametrize(("ambient", "most_v"), [(0.0, 0.005), (0.07, 0.05), (1.3, 0.25)])
def test_a_reference_that_shows_no_drive_ends_the_probing_early(ambient, most_v):
    drives_v = []
    with pytest.raises(LostFeedbackError, match="does not follow"):
        settle(Regulator(LARGEST_V, ambient), 0, ambient, drives_v)
    assert max(drives_v) <= most_v


@pytest.mark.parametrize("gain", [0, 4, 12])
def test_a_sensor_that_came_loose_since_the_last_run_gets_no_more_than_the_usual_drive(gain):
    drives_v = []
    with pytest.raises(LostFeedbackError):
        settle(Regulator(10, ambient=0.5, usual_gain=20), gain, 0.5, drives_v)
    assert max(drives_v) <= 4 / 20


@pytest.mark.parametrize("largest_v", [1, 3, 5, 7, 10])
def test_a_lost_gain_gets_no_more_than_the_usual_drive_wherever_the_probes_fall(largest_v):
    drives_v = []
    with pytest.raises(LostFeedbackError, match=r"1\.5 times"):
        settle(Regulator(largest_v, ambient=0, usual_gain=20), 6, 0, drives_v)
    assert max(drives_v) <= 4 / 20


def test_a_level_out_of_reach_is_refused_without_trying_for_it():
    drives_v = []
    with pytest.raises(AbortError, match="would take 2 V"):
        settle(Regulator(LARGEST_V, 0), 2, 0, drives_v)
    assert drives_v == [0.005]


def test_a_level_that_other_vibration_would_drown_is_refused():
    with pytest.raises(AbortError, match="with the shaker at rest"):
        Regulator(LARGEST_V, ambient=2).aim(4)


def test_a_level_that_never_settles_is_given_up():
    regulator = Regulator(LARGEST_V, ambient=0)
    regulator.aim(4)
    with pytest.raises(AbortError, match="does not settle"):
        for gain in [19, 21] * 20:
            regulator.approach(gain * regulator.drive_v)


def test_a_warming_coil_is_made_up_for_but_only_so_far(holding):
    gain = 20
    with pytest.raises(LostFeedbackError, match=r"1\.5 times"):
        for _ in range(1000):
            gain *= 0.998
            assert gain * holding.drive_v == pytest.approx(4, rel=0.01)
            holding.trim(gain * holding.drive_v)
    assert holding.drive_v == pytest.approx(1.5 * 0.2, rel=0.02)


@pytest.mark.parametrize("measured", [0, 1, 3.1, math.nan])
def test_a_sudden_loss_aborts_before_the_drive_rises(holding, measured):
    with pytest.raises(LostFeedbackError):
        holding.trim(measured)
    assert holding.drive_v == pytest.approx(0.2)


def test_a_short_stretch_may_scatter_but_not_halve_or_double(holding):
    holding.watch(2.5)
    holding.watch(7)
    with pytest.raises(LostFeedbackError):
        holding.watch(1.9)
    with pytest.raises(AbortError, match="over-level"):
        holding.watch(8.1)

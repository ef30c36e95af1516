"""What every detector that can be chosen by name must do."""

from dataclasses import replace

import numpy as np
import pytest

from boltwatch.models import registry
from boltwatch.models.baseline import Baseline
from boltwatch.models.errors import InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.features import Features, Labels
from boltwatch.models.settings import TrainingSettings
from boltwatch.models.state import pack_state, unpack_state
from tests.models.structures import Structure, as_signals, trained

STRUCTURE = Structure.plain(damping_ratio=0.01, samples=8192)


@pytest.fixture(scope="module", params=registry.DETECTORS)
def baseline(request):
    return trained(STRUCTURE, records=30, detector=request.param)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_healthy_scores_lie_below_one_and_a_larger_change_scores_more(baseline, rng):
    healthy, some, more = (
        [baseline.detector.score(baseline.extract(moved.shaken(rng))) for _ in range(9)]
        for moved in (STRUCTURE.shifted([0, 0, shift, shift]) for shift in (0, -0.01, -0.02))
    )
    assert 0 <= np.median(healthy) < 1 < min(some) < np.median(more) < np.inf


def test_a_stored_detector_scores_the_same(baseline, rng):
    record = STRUCTURE.shifted([0, 0, 0, -0.01]).shaken(rng)
    assert Baseline.from_bytes(baseline.to_bytes()).assess(record) == baseline.assess(record)


def test_scoring_changes_nothing(baseline, rng):
    before = unpack_state(pack_state(baseline.detector.to_state()))
    baseline.assess(STRUCTURE.shifted(-0.05).shaken(rng))
    np.testing.assert_equal(unpack_state(pack_state(baseline.detector.to_state())), before)


def test_features_with_nothing_in_them_are_invalid(baseline):
    with pytest.raises(InvalidMeasurementError):
        baseline.detector.score(Features(*np.full((3, 4), np.nan)))


def test_a_sensor_fault_is_never_a_change(baseline, rng):
    noisy = replace(STRUCTURE, noise_db=-3).shaken(rng)
    swapped = as_signals(STRUCTURE.shaken(rng).samples[::-1])
    assert [baseline.assess(each).verdict for each in (noisy, swapped)] == ["invalid"] * 2


def test_two_records_are_refused(baseline, rng):
    features = [baseline.extract(STRUCTURE.shaken(rng)) for _ in range(2)]
    settings = TrainingSettings(detector=baseline.summary.detector)
    with pytest.raises(TrainingRefusedError):
        registry.new_detector(settings, "time").fit(features, [Labels()] * 2)

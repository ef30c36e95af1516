"""How far the damping must rise to count, on modes whose frequencies stay where they were."""

from dataclasses import replace

import numpy as np
import pytest

from boltwatch.models.detectors.auto import AutoDetector
from boltwatch.models.features import Features, Labels
from boltwatch.records.record import Conditions

FREQUENCIES_HZ = np.array([20.0, 130, 360, 760, 1460, 1750])


def damped(ratios, level_rms=4.0, assembly="A"):
    damping_ratios = 0.01 * np.broadcast_to(ratios, 6)
    return Features(
        FREQUENCIES_HZ, damping_ratios, 3e-5 * FREQUENCIES_HZ, Conditions(assembly), level_rms
    )


@pytest.fixture(scope="module")
def detector():
    healthy = [damped(ratios) for ratios in np.random.default_rng(0).lognormal(0, 0.05, (30, 6))]
    return AutoDetector().fit(healthy, [Labels()] * 30)


def test_all_modes_together_must_about_double(detector):
    assert detector.score(damped(1.8)) < 1 < detector.score(damped(2.3))


def test_one_mode_alone_must_about_treble_and_is_named(detector):
    assert detector.score(damped([1, 1, 2.5, 1, 1, 1])) < 1
    found = detector.explain(damped([1, 1, 3.5, 1, 1, 1]))
    assert (found.score > 1, found.cause) == (True, "joint")
    assert "of mode 3 from 1 to 3.5 %" in found.reason


def test_less_damping_is_no_sign_of_slip(detector):
    assert detector.score(damped(0.2)) < 1


def test_friction_may_damp_in_proportion_to_an_untried_level(detector):
    assert detector.score(damped(3, level_rms=12.0)) < 1 < detector.score(damped(3))


def test_another_assembly_may_be_damped_otherwise(detector):
    assert detector.score(damped(3, assembly="B")) < 1 < detector.score(damped(8, assembly="B"))


def test_peaks_that_a_poor_measurement_widened_say_nothing_either_way(detector):
    found = detector.explain(replace(damped(5), doubt="samples were lost"))
    assert found.score < 1
    assert "damping" in found.unseen

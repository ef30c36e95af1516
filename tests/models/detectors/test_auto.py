from dataclasses import replace

import numpy as np
import pytest

from boltwatch.models.detectors.auto import AutoDetector
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.features import Features, Labels
from boltwatch.models.settings import Tolerances
from boltwatch.records.record import Conditions

HEALTHY_HZ = np.array([20.0, 130, 360, 760, 1460, 1750])
JOINT = np.array([0.01, 0.08, 0.05, 0.16, 0.34, 1])
"""Each mode's share of the joint's softening."""
PER_KELVIN = -2e-4 * np.array([0.9, 1.12, 0.88, 1.1, 0.92, 1.08])
"""No two modes answer warmth alike, which the detector is not told."""


@pytest.fixture
def measure():
    rng = np.random.default_rng(0)

    def measure(shift=0.0, warming_k=0.0, level=4.0, scatter=3e-5, **conditions):
        shifts = shift + PER_KELVIN * warming_k - JOINT * 0.003 * np.log(level / 4) / np.log(3)
        frequencies_hz = HEALTHY_HZ * (1 + shifts + rng.normal(0, scatter, 6))
        unknown = np.full(6, np.nan)
        return Features(frequencies_hz, unknown, unknown, Conditions(**conditions), level)

    return measure


def fitted(features, labels=None, **tolerances):
    labels = labels or [Labels()] * len(features)
    return AutoDetector(Tolerances(**tolerances)).fit(features, labels)


@pytest.mark.parametrize("warming_k", [-15, 0, 15])
def test_weather_is_ignored_and_hides_neither_loosening_nor_lost_mass(measure, warming_k):
    detector = fitted([measure() for _ in range(30)])
    assert detector.score(measure(0, warming_k)) < 0.7
    loose = detector.explain(measure(-0.004 * JOINT, warming_k))
    assert (loose.score > 1, loose.cause) == (True, "joint")
    assert loose.reason.startswith("mode 6 (1750 Hz) fell")
    lighter = detector.explain(measure([0.01, 0.002, 0.006, 0.001, 0.008, 0.004], warming_k))
    assert (lighter.score > 1, lighter.cause) == (True, "mass")


@pytest.mark.parametrize(
    ("shifts", "words"),
    [
        ([0.24, 0.19, 0.16, 0.13, 0.12, 0.0], "a joint is so loose"),
        ([0, -0.003, -0.003, -0.003, -0.003, -0.003], "the others lost stiffness"),
    ],
)
def test_what_loosening_can_fake_is_not_called_lost_mass(measure, shifts, words):
    found = fitted([measure() for _ in range(30)]).explain(measure(shifts))
    assert (found.score > 1, found.cause, words in found.reason) == (True, "unknown", True)


@pytest.mark.parametrize("warming_k", [-40, 40])
@pytest.mark.parametrize("has_thermometer", [False, True])
def test_far_weather_may_move_the_modes_unevenly_and_nothing_else_may(
    measure, warming_k, has_thermometer
):
    def at(warming_k, shift=0.0):
        return measure(shift, warming_k, temperature_c=20 + warming_k if has_thermometer else None)

    detector = fitted([at(0) for _ in range(30)])
    unevenness = warming_k * (PER_KELVIN - PER_KELVIN.mean())
    assert detector.score(at(warming_k)) < 1 < detector.score(at(0, unevenness))


def test_a_warm_clamp_may_move_the_lowest_mode_further_than_the_highest(measure):
    detector, fall = fitted([measure() for _ in range(30)]), np.array([-1.3e-3, 0, 0, 0, 0, 0])
    assert detector.score(measure(fall)) < 1 < detector.score(measure(fall[::-1]))


def test_modes_that_scatter_together_are_judged_against_each_other(measure):
    """As under a load that comes and goes. One mode's fall is well within its own scatter."""
    by_load = 4e-3 * np.array([0, 0, 0, 0, 1, 1])
    loads = np.random.default_rng(1).normal(size=200)
    detector = fitted([measure(load * by_load) for load in loads])
    apart = by_load * [0, 0, 0, 0, 1, -1]
    assert detector.score(measure(-2 * by_load)) < 1 < detector.score(measure(apart))


def test_a_thermometer_narrows_the_span_and_moves_it(measure):
    detector = fitted([measure(temperature_c=20) for _ in range(30)])
    assert detector.score(measure(warming_k=13, temperature_c=20)) > 1
    assert detector.score(measure(warming_k=13)) < 1
    assert detector.score(measure(warming_k=30, temperature_c=50)) < 1


def test_a_thermometer_may_be_a_few_kelvin_from_the_structure(measure):
    detector = fitted([measure(temperature_c=20) for _ in range(30)], smallest_shift=4e-4)
    assert max(detector.score(measure(warming_k=k, temperature_c=20)) for k in (-3, 3)) < 1


def test_another_response_to_temperature_is_learned(measure):
    per_kelvin = np.linspace(-2e-4, -9e-4, 6)
    detector = fitted([measure(k * per_kelvin, temperature_c=k) for k in range(30)])
    assert detector.score(measure(35 * per_kelvin, temperature_c=35)) < 1
    assert detector.score(measure(10 * per_kelvin - 0.004 * JOINT, temperature_c=10)) > 1


def test_a_significant_trifle_is_not_relevant_unless_the_settings_say_so(measure):
    features = [measure(scatter=1e-6) for _ in range(30)]
    trifle = measure(-5e-4 * JOINT, scatter=1e-6)
    assert fitted(features).score(trifle) < 1 < fitted(features, smallest_shift=2e-4).score(trifle)


def test_level_is_regressed_out_and_a_gain_fault_does_not_misuse_that(measure):
    detector = fitted([measure(level=level) for level in (4, 8, 12) * 10])
    assert detector.score(measure(level=6)) < 0.5
    assert detector.score(measure(-0.002 * JOINT, level=6)) > 1
    misread = replace(measure(level=4), level_rms=12.0)
    assert detector.score(replace(misread, gain_ratio=1 / 3)) < 1 < detector.score(misread)


def test_beyond_the_trained_levels_the_joint_may_soften_faster_than_within(measure):
    detector = fitted([measure(level=level) for level in (4, 8, 12) * 10])
    further = -0.003 * JOINT
    assert (
        detector.score(measure(further, level=36)) < 1 < detector.score(measure(further, level=12))
    )


def test_an_untrained_level_is_allowed_for_but_a_wild_one_hides_nothing(measure):
    detector = fitted([measure() for _ in range(30)])
    assert detector.score(measure(level=12)) < 1
    assert detector.score(replace(measure(-0.02 * JOINT), level_rms=4e4)) > 1


def test_each_assembly_is_judged_against_its_own_reference(measure):
    features = [measure(assembly="A") for _ in range(30)]
    detector = fitted(features + [measure(-0.003 * JOINT, assembly="B") for _ in range(5)])
    assert detector.score(measure(-0.003 * JOINT, assembly="B")) < 1
    assert detector.score(measure(-0.003 * JOINT, assembly="A")) > 1
    for assembly in ("C", None):
        explanation = detector.explain(measure(-0.003 * JOINT, assembly=assembly))
        assert explanation.score < 1
        assert "no tight reference" in explanation.notes[0]
        assert detector.score(measure(-0.02 * JOINT, assembly=assembly)) > 1


def test_a_labelled_range_of_torque_is_healthy_to_its_end_and_little_further(measure):
    def at(torque_nm):
        return measure(-0.003 * (1 / torque_nm - 1.25) * JOINT)

    torques_nm = np.repeat([0.8, 0.7, 0.6], 10)
    detector = fitted([at(nm) for nm in torques_nm], [Labels(True, nm) for nm in torques_nm])
    assert max(detector.score(at(nm)) for nm in (0.8, 0.65, 0.6)) < 1 < detector.score(at(0.52))


def test_the_false_alarm_rate_is_honest_where_scatter_dominates(measure):
    detectors = [fitted([measure(scatter=0.005) for _ in range(20)]) for _ in range(10)]
    scores = [detector.score(measure(scatter=0.005)) for detector in detectors * 100]
    assert np.mean(np.greater(scores, 1)) < 0.01
    assert np.median(scores) > 0.3


def test_stray_records_are_left_out_and_do_not_blind_it(measure):
    features = [measure() for _ in range(30)]
    features[7] = measure(np.linspace(0.02, 0.05, 6))
    features[20] = measure([0, 0, 0.04, 0, 0, 0])
    detector = fitted(features)
    assert detector.outliers_ == [7]
    assert detector.score(measure([0, 0, -0.003, 0, 0, 0])) > 1


@pytest.mark.parametrize("course", [np.linspace(0, 1, 40), np.arange(40) >= 25])
def test_loosening_during_training_is_refused(measure, course):
    with pytest.raises(TrainingRefusedError, match=r"loosening.*mode at 17\d\d Hz"):
        fitted([measure(-0.01 * share * JOINT) for share in course])


def test_warming_during_training_is_welcome_and_costs_no_sensitivity(measure):
    detector = fitted([measure(warming_k=k) for k in np.linspace(-10, 10, 40)])
    assert detector.score(measure(warming_k=12)) < 1 < detector.score(measure(-0.003 * JOINT))

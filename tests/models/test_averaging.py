"""A lasting shift, in rows whose scatter hides it from any one of them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from boltwatch.models.averaging import JudgedMean, LastingEvidence, Residual, describe_shift
from boltwatch.models.detectors.auto import AutoDetector
from boltwatch.models.evidence import EvidenceRule
from boltwatch.models.features import Features, Labels
from boltwatch.models.state import pack_state, unpack_state
from boltwatch.records.record import Conditions

TIGHT_HZ = np.array([20.0, 130.0, 360.0, 700.0])
SCATTER = 1e-3
FALL = np.array([0, 0, 0, -3 * SCATTER])
RATE = EvidenceRule().lasting_rate


def rows(shifts, scatter=SCATTER, **more):
    return [
        Features(hz, np.full(4, np.nan), scatter * TIGHT_HZ, **more)
        for hz in TIGHT_HZ * (1 + shifts)
    ]


def noise(count, seed, correlation=0.0):
    white = np.random.default_rng(seed).normal(0, SCATTER, (count + 50, 4))
    return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], white, axis=0)[50:]


def trained(features):
    fitted = AutoDetector().fit(features, [Labels()] * len(features))
    return AutoDetector.from_state(unpack_state(pack_state(fitted.to_state())))


@pytest.fixture(scope="module")
def detector():
    return trained(rows(noise(60, 0)))


def follow(detector, features):
    """The shifts that stand after each record. None is taken for a plain change."""
    lasting, found = LastingEvidence(), []
    for index, each in enumerate(features):
        lasting = lasting.after(0.5, detector.residuals(each), RATE, 10.0 * index)
        found.append(lasting.shifts)
    return found


def test_a_shift_is_found_stands_without_flapping_and_soon_goes(detector):
    shifts = noise(900, 1) + 2e-4 * 10 * np.sin(np.arange(900) / 50)[:, np.newaxis]
    shifts[300:800] += FALL
    features = rows(shifts)
    found = follow(detector, features)
    assert np.median([detector.score(each) for each in features[300:400]]) < 0.9
    assert not any(found[:300]) and all(found[350:800]) and not any(found[845:])
    words = describe_shift(found[799][0])
    assert "a lasting shift" in words and "minutes), mode 4 (700" in words


@pytest.mark.parametrize(("correlation", "records"), [(0.0, 12), (0.5, 30), (0.95, 60)])
def test_neither_correlated_errors_nor_the_baselines_own_add_up(correlation, records):
    shifts = noise(records + 600, 2, correlation)
    assert not any(follow(trained(rows(shifts[:records])), rows(shifts[records:])))


def test_less_than_the_smallest_shift_never_adds_up():
    precise = trained(rows(noise(60, 0) / 100, 1e-5))
    assert not any(follow(precise, rows(noise(100, 1) / 100 - [0, 0, 0, 8e-4], 1e-5)))
    assert follow(precise, rows(noise(20, 1) / 100 - [0, 0, 0, 18e-4], 1e-5))[-1]


def test_a_mode_that_shows_only_in_the_cold_has_not_shifted():
    warming_k = np.tile([-14, 14], 150)
    shifts = noise(300, 1) / 4 - 2e-4 * warming_k[:, np.newaxis]
    shifts[warming_k > 0, 3] = np.nan
    detector = trained(rows(noise(60, 0) / 4, SCATTER / 4))
    assert not any(follow(detector, rows(shifts, SCATTER / 4)))


def test_a_thermometer_shows_a_shift_that_would_pass_for_warming():
    mild = Conditions(temperature_c=20.0)
    detector, fallen = trained(rows(noise(60, 0), conditions=mild)), noise(100, 1) - 2.5e-3
    assert not any(follow(detector, rows(fallen)))
    assert "the temperature" in follow(detector, rows(fallen, conditions=mild))[-1][0].suspects


def test_values_that_tip_over_to_the_next_rounding_step_have_not_shifted():
    def rounded(shifts):
        return rows(np.round(shifts / 4e-3) * 4e-3, scatter=0)

    detector = trained(rounded(noise(60, 0) / 5 - 1.8e-3))
    assert not any(follow(detector, rounded(noise(200, 1) / 5 - [1.8e-3, 1.8e-3, 1.8e-3, 2.4e-3])))


def test_blurred_records_count_for_little(detector):
    sharp, blurred = rows(noise(100, 1)), rows(noise(100, 2) + 4 * FALL, 10 * SCATTER)
    assert not any(
        follow(detector, [one for pair in zip(sharp, blurred, strict=True) for one in pair])
    )


def test_a_baseline_of_format_1_averages_what_the_fits_uncertainty_explains(detector):
    state = detector.to_state()
    del state["model"]["persistence"]
    old, features = AutoDetector.from_state(state), rows(noise(100, 1) + FALL, kind="time")
    assert follow(old, features)[-1]
    assert old.residuals(replace(features[0], kind="features")) == {}


def test_another_kind_of_evidence_joins_with_a_judge_of_its_own():
    def judge(means, worths, rate):
        deviations = np.sqrt(0.1 + 1 / worths)
        score = np.linalg.norm(means / deviations) / 4
        return JudgedMean(score, means, deviations, worths**-0.5, "a shape changed")

    lasting, residual = LastingEvidence(), Residual(np.array([2.0, 0.0]), np.ones(2), judge)
    assert lasting.after(2.0, {"shapes": residual}, RATE) == lasting
    for _ in range(12):
        lasting = lasting.after(0.5, {"shapes": residual}, RATE)
    assert [(shift.reason, shift.segments) for shift in lasting.shifts] == [("a shape changed", 12)]

    # Under a baseline that does not watch it, as many quiet segments end it as found it.
    lasting, stands = lasting.restarted(is_same_reference=False), []
    for _ in range(12):
        lasting = lasting.after(0.5, {}, RATE)
        stands.append(bool(lasting.shifts))
    assert stands == [True] * 11 + [False]


def test_uneven_warmth_may_move_the_lowest_mode_further_than_a_high_one():
    precise = trained(rows(noise(60, 0) / 100, 1e-5))
    lowest, highest = rows(-1.2e-3 * np.eye(4)[[0, 3]], 1e-5)
    assert precise.score(lowest) < 1 < precise.score(highest)


def test_means_that_are_stored_after_every_segment_find_the_same_shift(detector):
    features, lasting = rows(noise(120, 1) + FALL), LastingEvidence()
    for index, each in enumerate(features):
        lasting = lasting.after(0.5, detector.residuals(each), RATE, 10.0 * index)
        lasting = LastingEvidence.model_validate_json(lasting.model_dump_json())

    assert lasting.shifts == follow(detector, features)[-1] != []

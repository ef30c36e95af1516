"""A record of another kind of test than the baseline's is judged on the modes that both show."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from boltwatch.acquisition.files.dispatch import read_record
from boltwatch.models.features import mode_feature
from boltwatch.models.other_tests.recognition import of_another_test
from boltwatch.records.hits import begins_suddenly
from tests.models.structures import KINDS, Structure, trained

TIGHT = Structure.plain()
ELSEWHERE = replace(TIGHT, shapes=TIGHT.shapes * [0.3, -4, 1, 2])
FALLS = np.array([-0.002, -0.02, -0.004, -0.012])


@pytest.fixture
def rng():
    return np.random.default_rng(5)


@cache
def baseline_of(kind, **settings):
    return trained(TIGHT, kind, records=14, **settings)


def with_rows(record, **rows):
    samples = record.samples.copy()
    for name, values in rows.items():
        samples[["reference", "response"].index(name)] = values
    return replace(record, samples=samples)


@pytest.mark.parametrize(
    ("trained_on", "test"),
    [
        ("noise", "impact"),
        ("noise", "tap"),
        ("noise", "response"),
        ("impact", "noise"),
        ("impact", "tap"),
        ("ambient", "impact"),
        ("ambient", "tap"),
        ("response", "impact"),
        ("response", "noise"),
    ],
)
def test_tight_reads_healthy_and_loose_reads_changed(trained_on, test, rng):
    baseline = baseline_of(trained_on)
    tight = baseline.assess(KINDS[test](ELSEWHERE, rng))
    assert (tight.verdict, tight.other_test) == ("healthy", True)
    loose = baseline.assess(KINDS[test](ELSEWHERE.shifted(FALLS), rng))
    assert (loose.verdict, loose.cause) == ("changed", "joint")
    assert [mode.shift_ratio for mode in loose.modes] == pytest.approx(FALLS, abs=0.004)


def test_another_amplitude_may_move_frequency_and_damping(rng):
    """By as much as a measured lap joint shows from its hardest ringing to its softest."""
    harder = replace(TIGHT.shifted([-0.002, 0, -0.001, 0]), damping_ratios=np.full(4, 0.008))
    assert baseline_of("noise").assess(harder.struck(rng)).verdict == "healthy"
    assert baseline_of("noise").assess(harder.shaken(rng)).verdict == "changed"


def test_a_mode_at_whose_node_the_hammer_strikes_is_unseen_and_has_not_vanished(rng):
    assessment = baseline_of("noise").assess(TIGHT.without(1).struck(rng))
    assert (assessment.verdict, assessment.missing_modes) == ("healthy", ())
    assert {mode_feature(1), "damping"} <= assessment.basis.unseen
    assert "does not show 110 Hz" in assessment.notes[0]


@pytest.mark.parametrize(
    ("shift", "verdict"),
    [(0.1, "healthy"), (-0.008, "changed"), (-0.03, "invalid"), (-0.12, "invalid")],
)
def test_a_lone_peak_below_its_mode_never_reads_healthy(shift, verdict, rng):
    record = TIGHT.shifted([0, shift, 0, 0]).struck(rng)
    assert baseline_of("noise").assess(record).verdict == verdict


def test_shaking_whose_response_begins_quietly_is_still_shaking(rng):
    shaken = TIGHT.shaken(rng)
    lulled = with_rows(shaken, response=shaken.samples[1] * np.where(np.arange(4096) < 40, 0.05, 1))
    assert begins_suddenly(lulled.samples[1])
    assert baseline_of("impact").assess(lulled).verdict == "healthy"


def test_too_few_shared_modes_give_no_verdict(rng):
    one_mode = replace(TIGHT, shapes=TIGHT.shapes * [1, 0, 0, 0])
    assert "shows 1 of its modes" in baseline_of("noise").assess(one_mode.struck(rng)).reason


def test_a_double_hit_gives_no_verdict(rng):
    hit = TIGHT.struck(rng)
    double = replace(hit, samples=hit.samples + np.roll(hit.samples, 50, axis=1) / 2)
    assert "double hit" in baseline_of("noise").assess(double).reason


def test_a_fault_in_the_usual_test_is_not_taken_for_another_test(rng):
    shaken, hit = TIGHT.shaken(rng), TIGHT.struck(rng)
    hiss, time = rng.normal(0, 1e-3, shaken.samples.shape), np.arange(TIGHT.samples)
    burst = replace(shaken, samples=hiss + shaken.samples * (abs(time - 600) < 300))
    spiked = with_rows(shaken, reference=hiss[0] + (time == 700))
    baseline = baseline_of("noise")
    for record in (replace(burst, samples=burst.samples.astype(np.float32)), spiked):
        assert of_another_test(record, baseline.extractor.source, baseline.channels) is None
    assert "no impact" in baseline_of("impact").assess(with_rows(hit, reference=hiss[0])).reason


def test_a_knock_amid_the_usual_ambient_vibration_is_no_tap(rng):
    ambient, tap = KINDS["ambient"](TIGHT, rng), KINDS["tap"](TIGHT, rng)
    knocked = replace(ambient, samples=ambient.samples + 500 * tap.samples)
    assert not baseline_of("ambient").assess(knocked).other_test


def test_only_auto_judges_another_test(rng):
    assessment = baseline_of("noise", detector="gmm").assess(TIGHT.struck(rng))
    assert "the auto detector can judge and gmm cannot" in assessment.reason


def test_it_stays_out_of_the_running_means_and_is_not_rescored_from_its_result(rng):
    baseline = baseline_of("noise")
    examined = baseline.examine(TIGHT.struck(rng), believed=frozenset(), with_curve=True)
    assert (examined.assessment.verdict, examined.residuals) == ("healthy", {})
    assert baseline.reassess(examined.assessment).verdict == "invalid"


def test_a_measured_hit_is_judged_against_its_beams_softest_ringing(measured_data, rng):
    """The shaker's records are made up, with the modes that the end of the ring-down shows."""
    hit = read_record(measured_data / "brb-hammer/HammerImpact.mat")
    beam = Structure.plain([80.58, 297.7, 845.7], 0.0014, sample_rate_hz=2560.0, samples=8192)
    assert trained(beam, records=14).assess(hit).verdict == "healthy"
    assert trained(beam.shifted([0.005, 0, 0.005]), records=14).assess(hit).verdict == "changed"

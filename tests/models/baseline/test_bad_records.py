"""Faulty and unfamiliar records are harmless or invalid, and never pass for loosening."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from boltwatch.models.training import LabelledRecord, train_baseline
from tests.models.structures import KINDS, Structure, as_response, as_signals, trained

STRUCTURE = Structure.plain((43, 117, 230, 390), samples=8192)
LOOSE = STRUCTURE.shifted([-0.005, -0.01, -0.02, -0.03])
TIME_KINDS = ["noise", "impact", "ambient", "tap"]


@cache
def baseline_of(kind):
    return trained(STRUCTURE, kind)


def hum(samples, rng):
    phases = 2 * np.pi * 50.02 * np.arange(samples.shape[1]) / 1024 + rng.uniform(0, 6)
    return samples + samples.std(axis=1, keepdims=True) * (np.sin(phases) + np.sin(3 * phases)) / 2


def noise_like(samples, rng):
    return samples.std(axis=-1, keepdims=True) * rng.standard_normal(samples.shape)


FAULTS = {
    "dead": lambda x, rng: [*x[:-1], 1e-3 * noise_like(x[-1], rng)],
    "noisy": lambda x, rng: x + noise_like(x, rng),
    "gain": lambda x, rng: x * [[-3], [0.1]][: len(x)],
    "offset": lambda x, rng: x + 10 * x.std(),
    "hum": hum,
    "spliced": lambda x, rng: np.delete(x, np.arange(3000, 3037), axis=1),
    "swapped": lambda x, rng: x[::-1],
    "unrelated": lambda x, rng: [*noise_like(x[:-1], rng), x[-1]],
}


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.mark.parametrize("kind", TIME_KINDS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_not_loosening_and_does_not_make_loosening_healthy(kind, fault, rng):
    for structure, wrong in ((STRUCTURE, "changed"), (LOOSE, "healthy")):
        record = KINDS[kind](structure, rng)
        faulty = as_signals(FAULTS[fault](record.samples, rng), reference=record.has_reference)
        assessment = baseline_of(kind).assess(faulty)
        assert assessment.verdict != wrong
        assert (assessment.score is not None) == assessment.is_judged


@pytest.mark.parametrize("kind", TIME_KINDS)
def test_hum_during_training_is_not_learned_as_a_mode(kind, rng):
    records = [KINDS[kind](STRUCTURE, rng) for _ in range(20)]
    baseline = train_baseline(
        [LabelledRecord.of(replace(r, samples=hum(r.samples, rng))) for r in records]
    )
    assert len(baseline.summary.modes) == 4
    assert baseline.assess(KINDS[kind](STRUCTURE, rng)).verdict == "healthy"


def test_swapped_channels_and_a_changed_gain_are_named(rng):
    samples = STRUCTURE.shaken(rng).samples
    swapped = baseline_of("noise").assess(as_signals(samples[::-1]))
    assert ("swapped" in swapped.reason, swapped.cause) == (True, "sensor")
    halved = baseline_of("noise").assess(as_signals(samples * [[1], [0.5]]))
    assert (halved.verdict, halved.gain_ratio) == ("healthy", pytest.approx(0.5, 0.02))
    assert "0.5 times its usual size" in halved.notes[0]


@pytest.mark.parametrize(("rate_hz", "samples"), [(2000, 16000), (1024, 30001), (900, 5000)])
@pytest.mark.parametrize("kind", TIME_KINDS)
def test_another_rate_or_length_is_scored_correctly(kind, rate_hz, samples, rng):
    for structure, verdict in ((STRUCTURE, "healthy"), (LOOSE, "changed")):
        record = KINDS[kind](replace(structure, sample_rate_hz=rate_hz, samples=samples), rng)
        assert baseline_of(kind).assess(record).verdict == verdict
        grid_hz = baseline_of(kind).extractor.grid_hz
        assert baseline_of(kind).response(record).frequencies_hz == pytest.approx(grid_hz)


@pytest.mark.parametrize("kind", ["response", "magnitude"])
def test_another_grid_is_scored_correctly(kind):
    grid_hz = np.geomspace(5, 450, 3000)
    for structure, verdict in ((STRUCTURE, "healthy"), (LOOSE, "changed")):
        response = as_response(grid_hz, structure.transfer(grid_hz))
        assert baseline_of(kind).assess(response).verdict == verdict


@pytest.mark.parametrize(
    ("kind", "make", "reason"),
    [
        ("noise", replace(STRUCTURE, sample_rate_hz=512.0).shaken, "leaves out the mode at 390"),
        ("noise", replace(STRUCTURE, samples=1024).shaken, "too short"),
        ("noise", lambda rng: STRUCTURE.shaken(rng, reference=False), "needs the channels"),
        ("noise", lambda rng: STRUCTURE.response(rng, phase=False), "needs a time record"),
        ("response", STRUCTURE.row, "needs a frequency response"),
        ("response", lambda rng: STRUCTURE.response(rng, phase=False), "no phase"),
        ("response", lambda rng: STRUCTURE.response(rng, lines=100), "too coarse"),
    ],
)
def test_a_record_that_cannot_be_compared_is_refused_with_the_reason(kind, make, reason, rng):
    assessment = baseline_of(kind).assess(make(rng))
    assert assessment.verdict == "invalid"
    assert reason in assessment.reason


@pytest.mark.parametrize("kind", [*TIME_KINDS, "response", "magnitude"])
@given(pattern=arrays(np.float32, st.integers(1, 40), elements=st.floats(width=32)))
def test_nonsense_is_never_healthy_and_always_makes_json(kind, pattern):
    if kind in TIME_KINDS:
        has_reference = kind in ("noise", "impact")
        channels = np.resize(pattern, 2 * 8193).reshape(2, -1)[: 1 + has_reference]
        nonsense = as_signals(channels, reference=has_reference)
    else:
        values = np.resize(pattern, (1, 3200)).astype(np.complex128)
        nonsense = as_response(np.linspace(0, 450, 3200), values)
    assessment = baseline_of(kind).assess(nonsense)
    assert assessment.verdict != "healthy"
    assert "NaN" not in assessment.model_dump_json()


def test_a_sharp_mode_under_a_noisy_reference_seldom_claims_false_precision(rng):
    sharp = Structure.plain(damping_ratio=0.0005)
    baseline, errors = trained(sharp), []
    for _ in range(60):
        samples = sharp.shaken(rng).samples
        features = baseline.extract(as_signals(samples + [[0.1], [0]] * noise_like(samples, rng)))
        errors.append((features.frequencies_hz - sharp.frequencies_hz) / features.uncertainties_hz)
    assert np.mean(np.abs(errors) > 3) < 0.05

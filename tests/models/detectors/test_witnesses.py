"""Shapes, damping and the whole spectrum, each on a change that frequencies cannot show."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from boltwatch.models.baseline import Baseline
from boltwatch.models.training import LabelledRecord, train_baseline
from boltwatch.records.record import Conditions
from tests.models.structures import KINDS, Structure, as_response, as_signals, trained

SHAPES = np.sin(np.outer([0.15, 0.4, 0.65, 0.9], np.pi * np.arange(1, 5) - 0.4))
FRAME = Structure.plain(damping_ratio=0.01, shapes=SHAPES, samples=8192, noise_db=50)
KINKED = replace(FRAME, shapes=SHAPES * (1 + 0.12 * np.outer([0, 1, 0, 0], [1, -1, 1, -1])))
SPECTRAL_KINDS = [kind for kind in KINDS if kind != "row"]


@cache
def baseline_of(kind):
    return Baseline.from_bytes(trained(FRAME, kind).to_bytes())


def judged(kind, structure, seed=1):
    return baseline_of(kind).assess(KINDS[kind](structure, np.random.default_rng(seed)))


@pytest.mark.parametrize("kind", SPECTRAL_KINDS)
def test_a_local_change_of_shape_is_placed_and_the_sensors_gains_are_not_one(kind):
    gains = np.array([[1.02], [0.98], [3], [-1]])
    assert judged(kind, replace(FRAME, shapes=SHAPES * gains).shifted(-0.002)).verdict == "healthy"

    found = judged(kind, replace(KINKED, shapes=KINKED.shapes * gains))
    assert found.scores["frequencies"] < 1 < found.scores["shapes"] == found.score
    assert f"most near 'channel {1 + (kind in ('noise', 'impact'))}'" in found.reason
    assert 0.01 < max(mode.shape_change_ratio for mode in found.modes) < 0.15


@pytest.mark.parametrize("kind", ["noise", "ambient"])
def test_each_mode_reports_its_shape_with_the_baselines_sign(kind):
    usual = np.array([mode.shape for mode in baseline_of(kind).summary.modes])
    true = (SHAPES / SHAPES[np.abs(SHAPES).argmax(axis=0), range(4)]).T
    assert np.abs(np.vecdot(usual, true)) == pytest.approx(np.vecdot(true, true), 0.02)
    assert np.array([mode.shape for mode in judged(kind, FRAME).modes]) == pytest.approx(
        usual, abs=0.03
    )


@pytest.mark.parametrize("kind", ["noise", "ambient"])
def test_swapped_moved_or_dead_sensors_are_not_a_changed_structure(kind):
    swapped = judged(kind, replace(FRAME, shapes=SHAPES[[0, 2, 1, 3]]))
    assert (swapped.verdict, swapped.cause) == ("invalid", "sensor")
    first = 1 + (kind == "noise")
    assert f"'channel {first}' and 'channel {first + 1}' seem to be swapped" in swapped.reason
    elsewhere = SHAPES[[1, 2, 3, 0]]
    assert "to have been moved" in judged(kind, replace(FRAME, shapes=elsewhere)).reason

    rng = np.random.default_rng(1)
    samples = KINDS[kind](FRAME, rng).samples
    samples[-1] = 1e-3 * samples[-1].std() * rng.standard_normal(samples.shape[1])
    dead = baseline_of(kind).assess(as_signals(samples, reference=kind == "noise"))
    assert dead.verdict == "invalid"
    assert f"channel 'channel {len(samples) - 1}'" in dead.reason


@pytest.mark.parametrize("kind", SPECTRAL_KINDS)
def test_five_times_the_damping_is_a_change_and_a_third_more_is_not(kind):
    def damped(ratio):
        return replace(FRAME, damping_ratios=ratio * FRAME.damping_ratios, shapes=SHAPES / ratio)

    assert judged(kind, damped(1.3)).verdict == "healthy"
    found = judged(kind, damped(5))
    assert (found.verdict, found.scores["damping"] > 1) == ("changed", True)
    assert "the damping rose" in found.reason


def bumpy(rng, centres_hz, slope=0.0, gain=1.0, added=0.0):
    """A spectrum of flat-topped humps, which no pole describes."""
    grid_hz = np.arange(1.0, 801)
    humps = np.exp(-((np.subtract.outer(centres_hz, grid_hz) / 40) ** 8)).sum(axis=0)
    magnitudes = gain * np.hypot(0.05 + humps, added) * (1 + slope * grid_hz / 800)
    return as_response(grid_hz, magnitudes[None] * rng.lognormal(0, 0.2, 800))


@cache
def baseline_of_humps():
    rng = np.random.default_rng(0)
    baseline = train_baseline([LabelledRecord.of(bumpy(rng, [150, 500])) for _ in range(20)])
    return Baseline.from_bytes(baseline.to_bytes())


def test_with_few_modes_the_spectrum_is_judged_whatever_its_level_and_colouring():
    baseline, rng = baseline_of_humps(), np.random.default_rng(1)
    assert baseline.assess(bumpy(rng, [150, 500], slope=2, gain=30)).verdict == "healthy"
    found = baseline.assess(bumpy(rng, [150, 320, 500]))
    assert (found.verdict, found.scores["spectrum"] > 1) == ("changed", True)
    assert "the spectrum has changed, most near" in found.reason


def test_neither_a_noise_floor_nor_one_loud_line_is_a_change_of_the_spectrum():
    def score(added):
        record = bumpy(np.random.default_rng(1), [150, 500], added=added)
        return baseline_of_humps().assess(record).scores["spectrum"]

    line = np.arange(800) == 320
    assert max(score(0.3), score(0.7 * line)) < 1
    assert score(3 * line) < 1.3 * score(line)


def test_another_assembly_may_have_slightly_other_shapes():
    exact, rng = replace(FRAME, noise_db=80), np.random.default_rng(1)
    records = [exact.shaken(rng).under(Conditions("A")) for _ in range(12)]
    baseline = train_baseline([LabelledRecord.of(record) for record in records])
    record = replace(exact, shapes=SHAPES + 0.07 * (KINKED.shapes - SHAPES)).shaken(rng)
    same, other = (baseline.assess(record, Conditions(name)).scores["shapes"] for name in "AB")
    assert other < 1 < same


@pytest.mark.parametrize("kind", ["ambient", "tap", "magnitude", "noise"])
def test_a_structure_changed_beyond_recognition_is_changed_and_not_invalid(kind):
    other = replace(FRAME, frequencies_hz=np.array([16.0, 64, 160, 305]), shapes=SHAPES[::-1, ::-1])
    assert judged(kind, other).verdict == "changed"


def two_forces(rng, structure, first, second, envelope=1.0):
    """Each force has its own share in every mode."""
    parts = [replace(structure, shapes=structure.shapes * shares) for shares in (first, second)]
    samples = sum(part.shaken(rng, reference=False).samples for part in parts)
    return as_signals(samples * envelope, reference=False)


def test_gusts_and_a_force_at_a_node_change_nothing():
    rng, first, second = np.random.default_rng(0), [1, 1, -1, 1], [1, -1, -1, -1]
    records = [two_forces(rng, FRAME, first, second) for _ in range(20)]
    baseline = train_baseline([LabelledRecord.of(record) for record in records])
    gust = 1 + 10 * np.exp(-(((np.arange(FRAME.samples) - 5000) / 250) ** 2))
    gusty = [two_forces(rng, FRAME, first, second, gust) for _ in range(6)]
    assert max(baseline.assess(record).scores["shapes"] for record in gusty) < 1
    at_node = baseline.assess(two_forces(rng, FRAME, [3, 0.4, 0, 1], [0.5, 0.4, 0, 1]))
    assert (at_node.verdict, at_node.missing_modes) == ("healthy", ())


def test_the_shape_of_two_modes_in_one_peak_is_not_judged():
    shapes = np.column_stack([SHAPES, [1, -1, 1, -1]])
    pole = Structure.plain((40, 110, 230, 390, 230), 0.01, shapes=shapes, samples=8192)
    rng, first, second = np.random.default_rng(0), [1, 1, 1, 1, 0], np.array([0, 0, 0, 0, 0.6])
    records = [two_forces(rng, pole, first, second) for _ in range(20)]
    baseline = train_baseline([LabelledRecord.of(record) for record in records])
    found = baseline.assess(two_forces(rng, pole, first, 3 * second))
    assert found.verdict == "healthy"
    assert [mode.shape_change_ratio is None for mode in found.modes] == [False, False, True, False]

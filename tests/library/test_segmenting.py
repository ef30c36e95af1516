"""How healthy recordings are cut, when no length is given."""

from dataclasses import replace

import numpy as np
import pytest

import boltwatch as bw
from boltwatch.study.segmenting import choose_segmenting
from tests.models.structures import Structure

STRUCTURE = Structure.plain(damping_ratio=0.01, samples=2048)


def ambient(duration_s, rate_hz, lowest_hz):
    samples = int(duration_s * rate_hz)
    structure = Structure.plain([lowest_hz], 0.02, sample_rate_hz=rate_hz, samples=samples)
    return structure.shaken(np.random.default_rng(0), reference=False)


def blows(count, structure=STRUCTURE, seed=0):
    """In one recording, at uneven intervals, after two seconds of silence."""
    rng = np.random.default_rng(seed)
    pieces = [structure.struck(rng, reference=False).samples[0] for _ in range(count)]
    floor = pieces[0][-200:].std()
    rests = [rng.normal(0, floor, rng.integers(1, 1000)) for _ in pieces]
    parts = [part for pair in zip(pieces, rests, strict=True) for part in pair]
    return bw.Record.from_array(np.concatenate([rng.normal(0, floor, 2048), *parts]), 1024)


@pytest.mark.parametrize(
    ("files", "duration_s", "rate_hz", "lowest_hz", "expected_s"),
    [
        pytest.param(30, 10, 1024, 40, 10, id="enough files stay whole"),
        pytest.param(8, 10, 4096, 40, 2.5, id="the usual length"),
        pytest.param(24, 4, 2048, 80, 4, id="whole, where a cut would only lose the end"),
        pytest.param(5, 240, 200, 3, 40, id="as long as leaves thirty"),
        pytest.param(1, 120, 200, 3, 10, id="fewer, to resolve a slow mode"),
        pytest.param(20, 10, 25600, 12, 5, id="longer than usual at a high rate"),
        pytest.param(1, 10, 8192, 400, 0.3125, id="shorter, where the modes are fast"),
    ],
)
def test_the_length_resolves_the_lowest_mode_and_leaves_enough(
    files, duration_s, rate_hz, lowest_hz, expected_s
):
    recording = ambient(duration_s, rate_hz, lowest_hz)
    assert choose_segmenting([recording] * files).segment_s == expected_s


def test_five_long_files_train_even_if_a_gust_opens_each():
    structure = Structure.plain((3, 11), 0.02, sample_rate_hz=100, samples=24_000)
    gust = 1 + 2.5 * np.exp(-np.arange(24_000) / 6000)
    rng = np.random.default_rng(0)
    files = [structure.shaken(rng, reference=False).samples * gust for _ in range(5)]
    baseline = bw.train([bw.Record.from_array(samples, 100) for samples in files])
    assert baseline.segment_s == 40
    assert baseline.summary.notes[0].startswith("the recordings make 30 healthy segments of 40 s")


def test_a_handful_of_impacts_stay_whole_however_late_they_come():
    assert choose_segmenting([blows(1)] * 6).segment_s == blows(1).duration_s


def test_a_run_of_blows_is_cut_at_each_in_training_and_in_scoring():
    baseline = bw.train(blows(20))
    assert baseline.summary.healthy_records == 20
    found_hz = [mode.frequency_hz for mode in baseline.summary.modes]
    assert found_hz == pytest.approx(STRUCTURE.frequencies_hz, 0.005)
    for structure, verdict in (
        (STRUCTURE, "healthy"),
        (STRUCTURE.shifted([0, -0.05, 0, 0]), "changed"),
    ):
        results = baseline.score_all(blows(4, structure, seed=1))
        assert [result.verdict for result in results] == [verdict] * 4


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: blows(1), "hold 1 impact.*Record 10 or more"),
        (lambda: blows(3), "hold 3 impact"),
        (lambda: ambient(8, 1024, 12), r"8 s make 3 of 2.5 s.* peak near 1[12].*Record 25 s"),
    ],
)
def test_too_little_is_refused_with_the_cure(make, cause):
    with pytest.raises(bw.TrainingRefusedError, match=cause):
        bw.train(make())


@pytest.mark.parametrize(
    ("record", "hits"),
    [(blows(3), 3), (replace(STRUCTURE, samples=8192).struck(np.random.default_rng(0)), 1)],
)
def test_hits_stay_whole_when_a_shakers_baseline_scores_them(record, hits):
    rng = np.random.default_rng(1)
    baseline = bw.train([STRUCTURE.shaken(rng) for _ in range(14)])
    assert [result.verdict for result in baseline.score_all(record)] == ["healthy"] * hits

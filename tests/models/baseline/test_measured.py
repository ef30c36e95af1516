import pytest

from benchmarks.accuracy import measured
from benchmarks.accuracy.measured import sets
from benchmarks.accuracy.measured.judging import Tally, plain_tally, tally, train
from benchmarks.accuracy.trial import Trial

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("with_phase", "most_errors"), [(True, 0.25), (False, 0.27)])
def test_the_mass_beam_is_judged_by_its_true_modes(measured_data, with_phase, most_errors):
    beam = sets.mass_beam(measured_data / "unb-mass-beam", with_phase)
    baseline = train(beam)
    assert tally(beam, baseline).error_sum <= most_errors
    if not with_phase:
        found_hz = [mode.frequency_hz for mode in baseline.summary.modes]
        assert found_hz[:5] == pytest.approx([21.9, 138.8, 381, 739, 1154], 0.01)


def test_the_grandstands_loosened_bolt_is_seen(measured_data):
    grandstand = sets.grandstand(measured_data / "qugs-loosened-bolt")
    assert tally(grandstand, train(grandstand)).error_sum <= 0.07
    assert not any(plain_tally(grandstand, "equal").misses)


def test_most_loosened_screws_are_seen_in_one_frequency(measured_data):
    frame = sets.screwed_frame(measured_data / "ucl-loosened-screws")
    assert sum(tally(frame, train(frame)).misses) <= 12


def test_an_invalid_verdict_counts_as_an_error_and_a_flip():
    verdicts = ["healthy", "invalid", "changed", "changed"]
    counted = Tally(verdicts, verdicts, verdicts, [])
    assert (counted.error_sum, counted.flips) == (3 / 4 + 2 / 4, 2)


def test_sets_that_are_not_there_are_skipped_with_their_place(tmp_path):
    results = [result for _, result in measured.rows(Trial(0, 0, tmp_path, tmp_path))]
    assert len(results) == len(sets.IN_DATA) + len(sets.IN_REPOSITORIES)
    assert all(result.startswith(f"skipped: {tmp_path}") for result in results)

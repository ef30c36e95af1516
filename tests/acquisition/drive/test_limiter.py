import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boltwatch.acquisition.drive.limits import AbortError
from boltwatch.acquisition.drive.player import Limiter


def test_it_is_silent_until_told_otherwise():
    assert not Limiter(peak_v=1, ramp_samples=100).apply(np.ones(50)).any()


def test_a_ramp_takes_its_time_and_ends_on_exactly_zero():
    limiter = Limiter(peak_v=10, ramp_samples=100)
    limiter.ramp_to(2)
    up = limiter.apply(np.ones(150))
    limiter.ramp_to(0)
    down = limiter.apply(np.ones(150))

    assert up[[49, 99, 149]] == pytest.approx([1, 2, 2])
    assert down[49] == pytest.approx(1)
    assert not down[99:].any()


@given(st.lists(st.tuples(st.floats(0, 5), st.integers(1, 300)), min_size=1, max_size=12))
def test_the_level_never_jumps_or_passes_the_limit_however_it_is_changed(changes):
    limiter = Limiter(peak_v=3, ramp_samples=200)
    blocks = [np.zeros(1)]
    for level_v, sample_count in changes:
        limiter.ramp_to(level_v)
        blocks.append(limiter.apply(np.ones(sample_count)))
    drive_v = np.concatenate(blocks)

    assert drive_v.max() <= 3
    assert np.abs(np.diff(drive_v)).max() <= 5 * np.pi / 2 / 200


def test_peaks_of_both_signs_are_clipped():
    limiter = Limiter(peak_v=1.5, ramp_samples=1)
    limiter.ramp_to(1)
    assert limiter.apply(np.array([4.0, -4.0, 1.0])).tolist() == [1.5, -1.5, 1.0]


@pytest.mark.parametrize(
    ("sample", "level_v"), [(np.nan, 1), (np.inf, 1), (1, np.nan), (1, np.inf)]
)
def test_nothing_that_is_not_finite_gets_through(sample, level_v):
    limiter = Limiter(peak_v=1, ramp_samples=10)
    limiter.ramp_to(level_v)
    with pytest.raises(AbortError, match="not finite"):
        limiter.apply(np.array([0.0, sample]))

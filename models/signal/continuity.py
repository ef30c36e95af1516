"""Whether one record takes up exactly where another ends, as a rig's segments do.

A lightly damped structure's next samples follow from its last. Joined, such records give finer
lines than any one of them.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from boltwatch.models.arrays import Floats

SEAM_SAMPLES = 1024
"""How many to give from each side."""
_PAST_SAMPLES = 16
_MOST_CHANNELS = 4
_SMOOTH_SEAM = 5.0
"""Of the mean square error in predicting across a seam, to that within a record."""
_PLAIN_BREAK = 25.0
"""Of that error across a false seam, to the larger of those two."""


def is_continued(ending: Floats, beginning: Floats) -> bool:
    """Both have shape (channels, `SEAM_SAMPLES`). False, too, where a break would not show."""
    both = np.hstack([ending, beginning])[:_MOST_CHANNELS].astype(np.float64)
    if not (np.isfinite(both).all() and both.std(axis=1).all()):
        return False
    both = (both - both.mean(axis=1, keepdims=True)) / both.std(axis=1, keepdims=True)
    before, after = np.split(both, 2, axis=1)
    known = _windows(before)
    # Each channel's newest sample is predicted from all the others in its window.
    inverse = np.linalg.inv(known.T @ known + 1e-9 * np.eye(known.shape[1]))
    filters = inverse[:, _PAST_SAMPLES :: _PAST_SAMPLES + 1]
    usual = np.mean((known @ filters) ** 2, axis=0)

    def jolt(start: int) -> float:
        seam = np.hstack([before[:, -_PAST_SAMPLES:], after[:, start : start + _PAST_SAMPLES]])
        return float((np.mean((_windows(seam) @ filters) ** 2, axis=0) / usual).max())

    false_seams = [jolt(start) for start in range(97, SEAM_SAMPLES - _PAST_SAMPLES, 131)]
    seam = max(jolt(0), 1.0)
    return seam < _SMOOTH_SEAM and bool(np.median(false_seams) > _PLAIN_BREAK * seam)


def _windows(samples: Floats) -> Floats:
    """Shape (windows, channels times window length)."""
    windows = sliding_window_view(samples, _PAST_SAMPLES + 1, axis=1)
    return np.asarray(np.hstack(list(windows)))

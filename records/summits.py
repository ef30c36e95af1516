"""The prominent tops of a curve of levels, and their half-power widths.

They are those of `scipy.signal.find_peaks` and `peak_widths`, whose import alone would cost each
training, and each worker that plays sines, a second and 50 MB.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

HALF_POWER_DB = 3.0

_Levels = NDArray[np.float64]


class Summit(NamedTuple):
    top: int
    prominence_db: float
    """Over the higher of the two deepest troughs that part it from anything higher."""
    left: float
    right: float
    """Where it has fallen to half power, in lines, or else that side's deepest trough."""


def find_summits(levels_db: _Levels, least_db: _Levels, reach: int | None = None) -> list[Summit]:
    """Those that stand out by `least_db`, given for each line, within `reach` lines either way."""
    steps = np.diff(levels_db)
    moves = np.flatnonzero(steps)
    turns = np.flatnonzero((steps[moves[:-1]] > 0) & (steps[moves[1:]] < 0))
    tops = (moves[turns] + 1 + moves[turns + 1]) // 2  # The middle of one that is flat.
    heights_db, troughs_db = levels_db[tops], np.minimum.reduceat(levels_db, [0, *tops])
    prominences_db = heights_db - np.maximum(
        _deepest_since_higher(heights_db, troughs_db[:-1]),
        _deepest_since_higher(heights_db[::-1], troughs_db[:0:-1])[::-1],
    )
    is_prominent = prominences_db >= least_db[tops]
    summits, end = [], None if reach is None else reach + 1
    for top, prominence_db in zip(tops[is_prominent], prominences_db[is_prominent], strict=True):
        left_db, left = _descend(levels_db[top::-1][:end])
        right_db, right = _descend(levels_db[top:][:end])
        if min(left_db, right_db) >= least_db[top]:
            summits.append(Summit(top, prominence_db, top - left, top + right))
    return summits


def _deepest_since_higher(heights_db: _Levels, troughs_db: _Levels) -> _Levels:
    """For each top, the deepest trough since the last higher top. Each follows its own trough."""
    unsurpassed: list[tuple[float, float]] = []
    deepest_db = []
    for height_db, trough_db in zip(heights_db.tolist(), troughs_db.tolist(), strict=True):
        lowest_db = trough_db
        while unsurpassed and unsurpassed[-1][0] <= height_db:
            lowest_db = min(lowest_db, unsurpassed.pop()[1])
        unsurpassed.append((height_db, lowest_db))
        deepest_db.append(lowest_db)
    return np.array(deepest_db)


def _descend(side_db: _Levels) -> tuple[float, float]:
    """From the top at its start: the fall before anything higher, and the lines to half power."""
    falls_db = side_db[0] - side_db[: int(np.argmax(side_db > side_db[0])) or None]
    past = int(np.argmax(np.minimum(falls_db, HALF_POWER_DB)))
    excess_db = max(falls_db[past] - HALF_POWER_DB, 0)
    return falls_db.max(), past - (excess_db and excess_db / (falls_db[past] - falls_db[past - 1]))

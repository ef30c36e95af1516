"""A sample of a table that is longer than training can use."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import chain

import numpy as np

_RUN_ROWS = 50
"""Neighbours stay together, since training learns how errors persist from row to row."""


def sample_in_runs(kinds: Iterable[Hashable], most: int) -> list[int]:
    """The indices of at most `most` rows, in order, with a fair share for each kind of row."""
    by_kind = defaultdict(list)
    for index, kind in enumerate(kinds):
        by_kind[kind].append(index)
    groups = sorted(by_kind.values(), key=len)
    if len(groups) * _RUN_ROWS > most:  # As where each row has a measured torque of its own.
        count = sum(map(len, groups))
        groups = [list(range(count))]
    kept: list[int] = []
    for number, group in enumerate(groups):
        kept += _runs(group, (most - len(kept)) // (len(groups) - number))
    return sorted(kept)


def _runs(indices: list[int], most: int) -> list[int]:
    """One from each stretch, at a random place, so as not to fall in step with a daily cycle."""
    if len(indices) <= most:
        return indices
    edges = np.linspace(0, len(indices), most // _RUN_ROWS + 1).astype(int)
    starts = np.random.default_rng(0).integers(edges[:-1], edges[1:] - _RUN_ROWS, endpoint=True)
    return list(chain.from_iterable(indices[start : start + _RUN_ROWS] for start in starts))

"""A sample of a table that is longer than training can use."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain

import numpy as np

from boltwatch.acquisition.files.tables.manifest import Manifest, Truth

_RUN_ROWS = 50
"""Neighbours stay together, since training learns how errors persist from row to row."""
_SHARE_OF_A_TRAIT = 0.1
_TEMPERATURE_STEP_K = 2


def sample_manifest(manifest: Manifest, truths: Sequence[Truth], most: int) -> list[int]:
    """The indices of rows that leave out no label, and no range of torque, temperature or speed."""
    ranges = [
        ((truth.pattern, _roughly(truth.torque_nm)) for truth in truths),
        (truth.level for truth in truths),
        (None if c is None else c // _TEMPERATURE_STEP_K for c in manifest.temperatures_c()),
        map(_roughly, manifest.speeds_rpm()),
    ]
    states = [truth.healthy for truth in truths]
    kinds = zip(states, map(manifest.assembly, manifest.rows), strict=True)
    return sample_in_runs(kinds, most, [zip(states, each, strict=True) for each in ranges])


def _roughly(value: float | None) -> str | None:
    """Two digits, since each row may have a measured value of its own."""
    return None if value is None else f"{value:.2g}"


def sample_in_runs(
    kinds: Iterable[Hashable], most: int, traits: Sequence[Iterable[Hashable]] = ()
) -> list[int]:
    """The indices of at most `most` rows, in order, with a fair share for each kind of row.

    Each of the `traits`, such as a range of temperature, has a value for every row. A part of the
    sample is first shared among its values, so that no rare one is lost.
    """
    kept: set[int] = set()
    for trait in traits:
        kept |= _fair_shares(trait, int(_SHARE_OF_A_TRAIT * most), kept)
    return sorted(kept | _fair_shares(kinds, most - len(kept), kept))


def _fair_shares(values: Iterable[Hashable], most: int, taken: set[int]) -> set[int]:
    """Of the rows not yet `taken`. What a small group cannot use goes to the larger ones."""
    by_value = defaultdict(list)
    for index, value in enumerate(values):
        if index not in taken:
            by_value[value].append(index)
    groups = sorted(by_value.values(), key=len)
    if len(groups) > most:  # Nearly every row has a value of its own.
        groups = [sorted(chain.from_iterable(groups))]
    kept: set[int] = set()
    for number, group in enumerate(groups):
        kept.update(_runs(group, (most - len(kept)) // (len(groups) - number)))
    return kept


def _runs(indices: list[int], most: int) -> list[int]:
    """One from each stretch, at a random place, so as not to fall in step with a daily cycle."""
    if len(indices) <= most:
        return indices
    count = math.ceil(most / _RUN_ROWS)
    length = most // count
    edges = np.linspace(0, len(indices), count + 1).astype(int)
    starts = np.random.default_rng(0).integers(edges[:-1], edges[1:] - length, endpoint=True)
    return list(chain.from_iterable(indices[start : start + length] for start in starts))

"""Holds records out by time or by assembly. Neighbours are nearly copies, so never at random."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from boltwatch.records.errors import BadInputError
from boltwatch.study.data_set import StudyRecord
from boltwatch.study.segmenting import ENOUGH_RECORDS

SplitName = Literal["time", "assembly"]

_MOST_FOLDS = 4
_FEWEST_ASSEMBLIES = 3
_LARGEST_TRAINING_SHARE = 0.75


@dataclass(frozen=True)
class Fold:
    train: list[int]
    test: list[int]


@dataclass(frozen=True)
class Split:
    name: SplitName
    folds: list[Fold]
    description: str


def split_records(records: Sequence[StudyRecord], name: SplitName | None) -> Split:
    """Without a `name`, split by assembly if there are three or more."""
    assemblies = list(dict.fromkeys(a for record in records if (a := record.conditions.assembly)))
    if name == "assembly" and len(assemblies) < 2:
        raise BadInputError(
            "a split by assembly needs a column 'assembly', or records that state theirs, "
            "with two or more of them"
        )
    if name == "time" or (name is None and len(assemblies) < _FEWEST_ASSEMBLIES):
        return _by_time(records)
    count = min(_MOST_FOLDS, len(assemblies))
    folds = [_without(records, set(assemblies[start::count])) for start in range(count)]
    description = (
        f"Each of the {len(assemblies)} assemblies was held out once, in {count} rounds of "
        "training. The first half of a held-out assembly's healthy records was its tight "
        "reference; the rest of its records were judged."
    )
    return Split("assembly", folds, description + _warning_of_cuts(records, folds))


def _by_time(records: Sequence[StudyRecord]) -> Split:
    groups = defaultdict(list)
    for index, record in enumerate(records):
        labels = record.labels
        # Damage without a label teaches no diagnosis, and the earliest is the hardest to catch.
        if labels.healthy or labels.torque_nm is not None or labels.pattern:
            groups[record.conditions.assembly, labels.healthy or labels].append(index)
    healthy_count = max(1, sum(record.labels.healthy for record in records))
    healthy_share = min(_LARGEST_TRAINING_SHARE, max(0.5, ENOUGH_RECORDS / healthy_count))
    train: list[int] = []
    alone: list[int] = []
    for indices in groups.values():
        is_healthy = records[indices[0]].labels.healthy
        if len(indices) == 1 and not is_healthy:
            alone += indices
        else:
            train += _earliest(records, indices, healthy_share if is_healthy else 0.5)
    train += alone[1::2]  # Each has a label of its own, such as one torque of a sweep.
    description = (
        "Within each state, the earlier records trained the methods and the later ones were judged."
    )
    if all(records[index].labels.healthy for index in train):
        description = "The earlier healthy records trained the methods; all others were judged."
    test = sorted(set(range(len(records))) - set(train))
    folds = [Fold(sorted(train), test)]
    return Split("time", folds, description + _warning_of_cuts(records, folds))


def _warning_of_cuts(records: Sequence[StudyRecord], folds: Sequence[Fold]) -> str:
    if any({records[i].line for i in f.train} & {records[i].line for i in f.test} for f in folds):
        return (
            " Some states have a single recording, which was cut in two, so the figures are "
            "optimistic."
        )
    if len({record.line for record in records}) < len(records):
        return " No recording gave segments to both sides."
    return ""


def _without(records: Sequence[StudyRecord], held_out: set[str]) -> Fold:
    test: set[int] = set()
    for assembly in held_out:
        own = [i for i, record in enumerate(records) if record.conditions.assembly == assembly]
        tight = [index for index in own if records[index].labels.healthy]
        test |= set(own) - set(_earliest(records, tight, 0.5))
    return Fold([index for index in range(len(records)) if index not in test], sorted(test))


def _earliest(records: Sequence[StudyRecord], indices: list[int], share: float) -> list[int]:
    """The first `share` at each level, if each has files for both sides; or else of them all."""
    levels = defaultdict(list)
    for index in indices:
        levels[records[index].level].append(index)
    is_repeated = all(len({records[i].line for i in own}) > 1 for own in levels.values())
    groups = levels.values() if is_repeated else [indices]
    return [index for own in groups for index in _first_files(records, own, share)]


def _first_files(records: Sequence[StudyRecord], indices: list[int], share: float) -> list[int]:
    """The first `share` of them, keeping the segments of a file together if there are several."""
    lines = list(dict.fromkeys(records[index].line for index in indices))
    if len(lines) <= 1:
        return indices[: max(1, round(share * len(indices)))]
    last_line = lines[min(len(lines) - 1, max(1, round(share * len(lines)))) - 1]
    return [index for index in indices if records[index].line <= last_line]

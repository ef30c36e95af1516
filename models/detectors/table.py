"""What the kinds of evidence share: healthy values by assembly, and a limit for their misfit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
from scipy.special import chdtri

from boltwatch.models.arrays import Floats
from boltwatch.models.detectors.interface import Explanation
from boltwatch.models.features import Features, find_assembly
from boltwatch.models.state import Stored
from boltwatch.models.statistics import MAD_TO_SIGMA, column_means, column_medians

Evidence = TypeVar("Evidence")
Finding = TypeVar("Finding")

FEWEST_RECORDS = 5
FOLDS = 4
STRAY_SIGMAS = 5.0
TAIL_SHARE, TAIL_MARGIN = 0.95, 1.5
"""Real records have heavy tails, so a limit also lies this far above this share of them."""


@dataclass(frozen=True, eq=False)
class HealthyTable(Stored):
    """The mean and scatter of some values, in the records that show them."""

    assemblies: list[str]
    means: Floats
    """Shape (assemblies, values), as is `counts`."""
    counts: Floats
    variances: Floats
    """Within an assembly, widened for being estimated."""
    log_levels: Floats
    """The lowest and the highest, or NaN."""

    @classmethod
    def of(cls, values: Floats, records: Sequence[Features]) -> Self:
        labels = [each.conditions.assembly or "" for each in records]
        if 2 * len(set(labels)) > len(labels):  # Too few repeats to tell them apart.
            labels = [""] * len(labels)
        names, groups = np.unique(labels, return_inverse=True)
        members = [groups == group for group in range(len(names))]
        offsets = values - np.array([column_medians(values[rows]) for rows in members])[groups]
        spreads = MAD_TO_SIGMA * column_medians(np.abs(offsets)) * (1 + 10 / len(values))
        kept = np.where(np.abs(offsets) <= STRAY_SIGMAS * spreads, values, np.nan)
        means = np.array([column_means(kept[rows]) for rows in members])
        counts = np.array([np.isfinite(kept[rows]).sum(axis=0) for rows in members], np.float64)
        freedom = np.maximum(counts - 1, 0).sum(axis=0)
        # The variance of Student's t, which has none below three degrees of freedom.
        variances = np.nansum((kept - means[groups]) ** 2, axis=0) / np.maximum(freedom - 2, 1)
        levels = np.array([each.log_level for each in records])
        extent = np.array([np.fmin.reduce(levels), np.fmax.reduce(levels)])
        return cls(names.tolist(), means, counts, np.where(freedom > 2, variances, np.nan), extent)

    def expected(self, features: Features) -> tuple[Floats, Floats, bool]:
        """The means and variances for this record, and whether its assembly is known."""
        index = find_assembly(self.assemblies, features.conditions.assembly)
        if index is not None:
            counts = np.maximum(self.counts[index], 1)
            return self.means[index], self.variances * (1 + 1 / counts), True
        means, count = column_means(self.means), len(self.means)
        between = column_means((self.means - means) ** 2) * (count + 1) / max(count - 1, 1)
        return means, self.variances + between, False

    def untried_log_level(self, features: Features) -> float:
        """How far the record's level lies outside the healthy ones."""
        (lowest, highest), level = self.log_levels.tolist(), features.log_level
        return float(max(0, lowest - level, level - highest))  # NaN never exceeds the first.


def held_out(
    records: Sequence[Features],
    fit: Callable[[list[Features]], Evidence],
    judge: Callable[[Evidence, Features], Finding | None],
) -> list[Finding]:
    """What is found in each record by evidence fitted without its block of its assembly."""
    places: dict[str | None, list[int]] = {}
    for place, each in enumerate(records):
        places.setdefault(each.conditions.assembly, []).append(place)
    runs = places.values() if FOLDS * len(places) <= len(records) else [range(len(records))]
    folds = {place: i * FOLDS // len(run) for run in runs for i, place in enumerate(run)}
    findings = []
    for fold in range(FOLDS):
        rest = fit([records[place] for place in folds if folds[place] != fold])
        findings += [judge(rest, records[place]) for place in folds if folds[place] == fold]
    return [each for each in findings if each is not None]


def widening(findings: Sequence[Explanation]) -> float:
    """By how much scores must be divided, for the held-out healthy records to stay well under 1."""
    tail = np.quantile([each.score for each in findings], TAIL_SHARE, method="lower")
    return float(max(np.sqrt(TAIL_MARGIN) * tail, 1))


def misfit_score(squares: float, freedom: float, false_alarm_rate: float) -> float:
    return float(np.sqrt(squares / chdtri(freedom, false_alarm_rate)))

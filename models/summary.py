"""What a baseline was trained on and what it can do, for people to read."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.assessment import Finding, Mode
from boltwatch.models.features import Features
from boltwatch.models.modal.peaks import Peaks
from boltwatch.models.settings import TrainingSettings


class LeftOut(Finding):
    index: int
    """The example's place in training, from 0."""
    reason: str


class HeldOutCheck(Finding):
    """How the latest healthy records fared against a detector trained without them."""

    records: int
    flagged: int
    median_score: float
    largest_score: float


class BaselineSummary(Finding):
    detector: str
    kind: str
    """``time record``, ``frequency response`` or ``row of features``."""
    settings: TrainingSettings
    modes: tuple[Mode, ...]
    """Medians over the healthy records; `uncertainty_hz` is that of a single record."""
    responses: tuple[str, ...] = ()
    """The names of the channels that the entries of a shape belong to."""
    records_used: int
    healthy_records: int
    left_out: tuple[LeftOut, ...] = ()
    held_back: HeldOutCheck | None = None
    """The check on held-out records; null if there were too few to hold any out."""
    levels_rms: tuple[float, float] | None = None
    """Lowest and highest among the healthy records, as for `temperatures_c`."""
    temperatures_c: tuple[float, float] | None = None
    speeds_rpm: tuple[float, float] | None = None
    assemblies: tuple[str, ...] = ()
    diagnoses: tuple[str, ...] = ()
    """Those of ``torque``, ``pattern`` and ``crack`` that were trained."""
    torque_range_nm: tuple[float, float] | None = None
    deafness: str | None = None
    """Set, and among the notes, if noise hides much of the band above the last mode."""
    notes: tuple[str, ...] = ()


class Review(Finding):
    """What came of examining a new baseline."""

    against: int | None = None
    """The version that was active, if there was one and it is of the same structure."""
    takes: tuple[int, ...] = ()
    """Those on which it was tried."""
    objections: tuple[str, ...] = ()
    """Why it should not take over, in plain words."""


@dataclass(frozen=True, eq=False)
class HealthyBand:
    """Magnitudes of the healthy curves: 5th, 50th and 95th percentile, (responses, lines) each."""

    frequencies_hz: Floats
    low: Floats
    median: Floats
    high: Floats

    @classmethod
    def of(cls, healthy: Iterable[Features]) -> Self | None:
        """With the true peaks, where those are known. None if there are no curves."""
        drawn = [(each.curve, each.peaks) for each in healthy if each.curve]
        if not drawn:
            return None
        lines_hz, curves = drawn[0][0].frequencies_hz, [curve for curve, _ in drawn]
        if fitted := [(curve, peaks) for curve, peaks in drawn if peaks]:
            sharp_hz = Peaks.median([peaks for _, peaks in fitted]).lines_hz(lines_hz)
            lines_hz, curves = sharp_hz, [peaks.drawn_into(one, sharp_hz) for one, peaks in fitted]
        magnitudes = [np.abs(curve.values) for curve in curves]
        return cls(lines_hz, *np.percentile(magnitudes, [5, 50, 95], axis=0))

"""Features from rows of a table: identified frequencies, and any other named numbers."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import ClassVar, Self

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.errors import InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.features import Features, mode_feature
from boltwatch.models.repeats import Fingerprint
from boltwatch.models.state import Stored
from boltwatch.records.record import FeatureRecord, Kind
from boltwatch.records.thermometers import thermometer_in_row

FREQUENCY_NAME = re.compile(r"f(\d+)_hz")
MOST_FEATURES = 600
WILD_SHIFT = 0.11
"""Loosening does not move one mode this far and leave the others in place."""
LEAST_SCATTER = 2e-5
"""Relative. Hardly any logger repeats a frequency more closely."""
REPEAT_MARGIN = 3.0
"""Values on a spectrum's lines repeat more often once a mode has drifted to a line's middle."""


@dataclass(frozen=True, eq=False)
class RowExtractor(Stored):
    kind: ClassVar[Kind] = "features"
    segment_s: ClassVar[None] = None
    frequency_names: list[str]
    other_names: list[str]
    usual_hz: Floats
    usual_shifts: Floats
    """How far each frequency strays in healthy rows, as a logarithm."""
    wild_shifts: Floats
    """How far a lone frequency must stray to be taken as misidentified."""
    steps_hz: Floats
    """What each column was rounded to."""
    repeat_shares: Floats | float = 0.0
    """For each feature, the share of the healthy rows that hold its commonest value, if several."""

    @classmethod
    def learn(cls, healthy: Sequence[FeatureRecord]) -> Self:
        counts = Counter(name for row in healthy for name in _usable(row))
        counts = Counter({name: n for name, n in counts.items() if not thermometer_in_row(name)})
        names = [name for name, count in counts.items() if 2 * count >= len(healthy)]
        if not 0 < len(names) <= MOST_FEATURES:
            raise TrainingRefusedError(
                f"{len(names)} features are filled in for at least half of the healthy rows; "
                f"1 to {MOST_FEATURES} are needed"
            )
        numbers = {name: int(m[1]) for name in names if (m := FREQUENCY_NAME.fullmatch(name))}
        frequency_names = sorted(numbers, key=numbers.__getitem__)
        other_names = [name for name in names if name not in numbers]
        table_hz = np.array([_pick(row, frequency_names) for row in healthy])
        columns = [column[np.isfinite(column)] for column in table_hz.T]
        usual_hz = np.array([np.median(column) for column in columns])
        shifts = [np.abs(np.log(c / usual)) for c, usual in zip(columns, usual_hz, strict=True)]
        usual_shifts = np.array([max(6 * np.median(each), 0.01) for each in shifts])
        # A table that shows smaller misidentifications in health will show them again.
        smallest_wild = min(
            (s[s > 3 * u].min(initial=np.inf) for s, u in zip(shifts, usual_shifts, strict=True)),
            default=np.inf,
        )
        return cls(
            frequency_names,
            other_names,
            usual_hz,
            usual_shifts,
            np.maximum(min(WILD_SHIFT, 0.7 * smallest_wild), 2 * usual_shifts),
            np.array([_rounding_step(column) for column in columns]),
            np.array([_repeat_share(healthy, name) for name in (*frequency_names, *other_names)]),
        )

    @property
    def watches_more_than_modes(self) -> bool:
        return bool(self.other_names)

    def extract(
        self,
        row: FeatureRecord,
        believed: frozenset[str],
        with_curve: bool,
        with_bands: bool = True,
    ) -> Features:
        frequencies_hz = _pick(row, self.frequency_names)
        usable = _usable(row)
        named = {name: usable[name] for name in self.other_names if name in usable}
        names = self.frequency_names + self.other_names
        absent = [name for name in names if name not in usable]
        if 2 * len(absent) > len(names):
            raise InvalidMeasurementError(f"the row has no usable value for {', '.join(absent)}")
        notes = [f"judged without {', '.join(absent)}, for want of a value"] if absent else []

        shifts = np.abs(np.log(frequencies_hz / self.usual_hz))
        wild, usual = shifts > self.wild_shifts, shifts <= self.usual_shifts
        are_alone = wild.sum() <= usual.sum() and (wild | usual | np.isnan(shifts)).all()
        far_off = {mode_feature(mode): mode for mode in np.flatnonzero(wild & are_alone).tolist()}
        for mode in (mode for name, mode in far_off.items() if name not in believed):
            notes.append(
                f"{self.frequency_names[mode]} = {frequencies_hz[mode]:.5g} was left out as "
                f"misidentified: it is usually {self.usual_hz[mode]:.5g}, and the rest are in place"
            )
            frequencies_hz[mode] = np.nan
        return Features(
            frequencies_hz,
            np.full_like(frequencies_hz, np.nan),
            self.steps_hz / 2,
            row.conditions,
            named=named,
            far_off=tuple(far_off),
            notes=tuple(notes),
            kind=self.kind,
        )

    def steadied(self, healthy: Sequence[Features]) -> Self:
        """Which columns to judge is the user's choice."""
        return self

    def curve(self, row: FeatureRecord) -> None:
        """A row has no spectrum."""

    def fingerprint(self, row: FeatureRecord, scatters: Mapping[str, float]) -> Fingerprint:
        values = _pick(row, self.frequency_names + self.other_names)
        modes = len(self.frequency_names)
        names = [*map(mode_feature, range(modes)), *self.other_names]
        deviations = np.array([scatters.get(name, np.nan) for name in names])
        deviations[:modes] *= self.usual_hz
        deviations = np.where(np.isnan(deviations), LEAST_SCATTER * np.abs(values), deviations)
        steps = np.array([_last_place(value) for value in values.tolist()])
        steps[:modes] = np.maximum(steps[:modes], self.steps_hz)
        # Generous, since the scatter is widened for safety and includes the rounding itself.
        by_rounding = steps / np.maximum(deviations, steps)
        chances = np.maximum(by_rounding, np.minimum(REPEAT_MARGIN * self.repeat_shares, 1))
        return Fingerprint.of(values, float(np.prod(chances[np.isfinite(values)])))


class PointExtractor(RowExtractor):
    """For the rows that tracked points are arranged into."""

    kind = "points"


ROW_EXTRACTORS = {extractor.kind: extractor for extractor in (RowExtractor, PointExtractor)}


def _usable(row: FeatureRecord) -> dict[str, float]:
    """Without NaN, values whose squares would overflow, or frequencies with no logarithm."""
    return {
        name: value
        for name, value in row.values.items()
        if abs(value) < 1e100 and (value > 1e-100 or not FREQUENCY_NAME.fullmatch(name))
    }


def _pick(row: FeatureRecord, names: Sequence[str]) -> Floats:
    usable = _usable(row)
    return np.array([usable.get(name, np.nan) for name in names], np.float64)


def _repeat_share(rows: Sequence[FeatureRecord], name: str) -> float:
    most = max(Counter(row.values[name] for row in rows if name in row.values).values())
    return most / len(rows) if most > 1 else 0.0


def _last_place(value: float) -> float:
    exponent = Decimal(repr(value)).normalize().as_tuple().exponent
    return 10.0 ** min(exponent, 0) if isinstance(exponent, int) else np.nan


def _rounding_step(values: Floats) -> float:
    """The grid that the values lie on: the gap between them if they repeat, or their decimals."""
    distinct, counts = np.unique(values, return_counts=True)
    repeated = distinct[counts > 1]
    if len(repeated) > 1 and 2 * len(distinct) <= len(values):
        return float(np.diff(distinct).min())
    decimals = next((d for d in range(9) if np.array_equal(values.round(d), values)), 9)
    return min(10.0**-decimals, 0.005 * float(np.median(values)))

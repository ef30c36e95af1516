"""What detectors and diagnoses see of a measurement, whatever its source."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from boltwatch.models.arrays import Floats
from boltwatch.models.machine.tones import NO_TONES, Tones
from boltwatch.models.modal.bands import Bands
from boltwatch.models.modal.peaks import Peaks
from boltwatch.models.modal.shapes import Shapes
from boltwatch.records.names import fold
from boltwatch.records.record import Conditions, FrequencyRecord, Kind

ODD_GAIN_RATIO = 1.15
"""Beyond this factor either way, a sensor's sensitivity is suspected."""


THERMOMETER = "the temperature"
"""Counts among the features where a change shows only against it."""


def mode_feature(index: int) -> str:
    """The name of a mode's frequency among the named features."""
    return f"mode {index + 1}"


@dataclass(frozen=True, eq=False)
class Features:
    """Modal arrays have one entry per mode of the baseline, NaN where it is not known."""

    frequencies_hz: Floats
    damping_ratios: Floats
    uncertainties_hz: Floats
    conditions: Conditions = field(default_factory=Conditions)
    level_rms: float | None = None
    """RMS of the reference channel, in its SI unit."""
    named: Mapping[str, float] = field(default_factory=dict)
    """Features of a table row that are not natural frequencies."""
    vanished: tuple[int, ...] = ()
    """Numbers of the modes that are absent although they would have stood out from the noise."""
    far_off: tuple[str, ...] = ()
    """Modes that lie so far off, and alone, that they are left out unless they are believed."""
    gain_ratio: float | None = None
    """Response per unit of reference, relative to the baseline's."""
    loudness_ratio: float | None = None
    """With no reference, the size of the modes in a time record, relative to the baseline's."""
    shapes: Shapes | None = None
    """In the responses' SI units, where there are two or more."""
    responses: tuple[str, ...] = ()
    """Their names."""
    bands: Bands | None = None
    """The whole spectrum. Scoring leaves it out unless the record `needs_spectrum`."""
    needs_spectrum: bool = False
    """Whether the modes are too few to speak for it, in the baseline or in this record."""
    curve_score: float | None = None
    """From a version 1 baseline that watches the averaged curve instead; 1 is the threshold."""
    doubt: str | None = None
    """Why a small change could go unseen in this measurement, if it could."""
    notes: tuple[str, ...] = ()
    curve: FrequencyRecord | None = None
    """The averaged response on the baseline's grid, if a method has said that it `uses_curve`."""
    peaks: Peaks | None = None
    """The sharp peaks that the `curve` smears, for plots."""
    kind: Kind = "features"
    """Of the record that they come from."""
    tones: Tones = NO_TONES
    thermal_shift: float = 0.0
    """How far temperature has moved the modes beyond training, once the frequencies have said."""
    other_test_scatters: Floats | None = None
    """Only for a record of another kind of test than the baseline's, of which nothing but the
    frequencies is comparable: how far that may move each, as a relative standard deviation."""

    def series(self) -> dict[str, float]:
        """The features that this record shows, by name: ``mode 1`` and so on in Hz, and `named`."""
        modes = {mode_feature(i): hz for i, hz in enumerate(self.frequencies_hz.tolist())}
        return {name: hz for name, hz in modes.items() if math.isfinite(hz)} | dict(self.named)

    @property
    def log_level(self) -> float:
        """How hard the structure was excited, on a scale of its baseline's own, or NaN."""
        return math.log(self.level_rms or self.loudness_ratio or math.nan)

    @property
    def speed_rpm(self) -> float | None:
        """As stated, or else as the tones show."""
        if self.conditions.speed_rpm is None and self.tones.orders:
            return 60 * self.tones.orders.speed_hz
        return self.conditions.speed_rpm

    @property
    def is_of_another_test(self) -> bool:
        return self.other_test_scatters is not None

    @property
    def is_gain_odd(self) -> bool:
        return not 1 / ODD_GAIN_RATIO < (self.gain_ratio or 1) < ODD_GAIN_RATIO


@dataclass(frozen=True)
class Labels:
    """The truth about a training record. Scoring never sees it.

    A loose pattern has no torque: one that is given is that of some bolts only, and is dropped.
    """

    healthy: bool = True
    torque_nm: float | None = None
    pattern: str | None = None

    def __post_init__(self) -> None:
        if self.pattern and not self.healthy:
            object.__setattr__(self, "torque_nm", None)


def pattern_key(pattern: str) -> tuple[str, ...]:
    """What ``bolt 3``, ``Bolt  3`` and ``bolt3`` share, and ``bolts 1 2`` and ``bolts 12`` not."""
    return tuple(re.findall(r"\d+|[^\W\d]+|\S", fold(pattern)))


def spelled_alike(labels: Iterable[Labels]) -> list[Labels]:
    """The labels, with each pattern spelled as it was first."""
    first: dict[tuple[str, ...], str] = {}
    return [
        replace(one, pattern=first.setdefault(pattern_key(one.pattern), one.pattern))
        if one.pattern
        else one
        for one in labels
    ]


def find_assembly(names: Sequence[str], assembly: str | None) -> int | None:
    """Which trained assembly a record is of. A lone one is assumed unless the names differ."""
    if (assembly or "") in names:
        return names.index(assembly or "")
    return 0 if len(names) == 1 and not (assembly and names[0]) else None

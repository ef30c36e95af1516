"""What every device and reader returns. Values are in SI units, and channels come first."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Channel:
    """One sensor's signal."""

    name: str
    unit: str | None = None
    """The SI unit, such as ``m/s2``; None where the source states none."""
    full_scale: float | None = None
    """The magnitude, in `unit`, at which the channel clips; None where it has no limit."""
    calibration: Mapping[str, str | float] = field(default_factory=dict)
    """How volts became `unit`: sensitivity, polarity, excitation current and so on."""


@dataclass(frozen=True, eq=False)
class TimeRecord:
    """Channels sampled together, without a gap."""

    channels: tuple[Channel, ...]
    samples: NDArray[np.float32]
    """Shape (channels, samples)."""
    sample_rate_hz: float

    @property
    def duration_s(self) -> float:
        return float(self.samples.shape[1] / self.sample_rate_hz)


@dataclass(frozen=True, eq=False)
class FrequencyRecord:
    """Frequency responses on one grid."""

    channels: tuple[Channel, ...]
    frequencies_hz: NDArray[np.float64]
    """Shape (lines,), rising."""
    values: NDArray[np.complex128] | NDArray[np.float64]
    """Shape (channels, lines), linear. Real values are magnitudes whose phase is unknown."""


@dataclass(frozen=True)
class FeatureRecord:
    """A row of named numbers, such as ``f1_hz`` and ``f2_hz``. An empty cell is left out."""

    values: Mapping[str, float]


@dataclass(frozen=True, eq=False)
class PointRecord:
    """Points tracked through a series of pictures. Point 0 is the reference."""

    positions_m: NDArray[np.float64]
    """Shape (pictures, points, 2): x, then y."""


Record = TimeRecord | FrequencyRecord | FeatureRecord | PointRecord


@dataclass(frozen=True)
class Segment:
    """A record of a rig, identified within that rig by stream and sequence number."""

    stream: str
    sequence: int
    time: datetime
    """When the last sample was taken: UTC, by the real clock at any simulation speed."""
    record: Record
    temperature_c: float | None = None


@dataclass(frozen=True)
class Gap:
    """Signal that was lost. Reporting the same `id` again can only lengthen it."""

    id: str
    start: datetime
    end: datetime
    cause: str

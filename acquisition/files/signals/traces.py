"""What every format's reader returns: the file's channels, not yet read and in its own units."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.records.names import name_key
from boltwatch.records.record import Channel, Role

Read = Callable[[int, int], NDArray[Any]]
"""Returns the values, or the rows, from a start index up to a stop index."""

BLOCK_SAMPLES = 2**18
_UNDATED_S = 1e9
"""So far apart are a channel with a date and one in relative time."""


@dataclass(frozen=True, eq=False)
class Axis:
    kind: Literal["time", "frequency"] = "time"
    sample_rate_hz: float | None = None
    frequencies_hz: NDArray[np.float64] | None = None
    doubt: str | None = None
    """Why the rate or the frequencies are unknown, or cannot be trusted."""
    start_s: float | None = None
    """When the first sample was taken, on a clock that the file's channels share."""
    assumption: str | None = None
    """What was taken for granted to get the rate."""

    def delay_s(self, other: "Axis") -> float:
        """How long after `other` this begins; 0 unless both say so on one clock."""
        if self.start_s is None or other.start_s is None:
            return 0.0
        delay_s = self.start_s - other.start_s
        return delay_s if abs(delay_s) < _UNDATED_S else 0.0


@dataclass(frozen=True, eq=False)
class Trace:
    name: str
    unit: str | None
    length: int
    read: Read
    axis: Axis = field(default_factory=Axis)
    group: str | None = None
    part: int = 1
    """Which stretch of a channel this is, where its clock pauses or starts again."""
    full_scale: float | None = None
    role: Role | None = None
    reference: Channel | None = None
    """What a frequency response was divided by."""
    is_signal: bool = True
    """False for a counter, a coherence and the like, which are used only if asked for."""
    is_power: bool = False
    """Whether the values are squared magnitudes, as in a power spectral density."""
    is_real: bool = False
    """Whether the format says so, which spares reading a value to find out."""
    problem: str | None = None
    """Why the values cannot be judged, though they can be shown."""

    @classmethod
    def of(cls, name: str, unit: str | None, values: NDArray[Any], **details: Any) -> Self:
        return cls(name, unit, len(values), lambda start, stop: values[start:stop], **details)

    @property
    def is_complex(self) -> bool:
        return not self.is_real and bool(np.iscomplexobj(self.read(0, min(self.length, 1))))

    def blocks(self) -> Iterator[tuple[int, NDArray[Any]]]:
        """Yield all the values, a block at a time, each with the index of its first."""
        for start in range(0, self.length, BLOCK_SAMPLES):
            yield start, self.read(start, min(start + BLOCK_SAMPLES, self.length))

    def stretch(self, start: int, stop: int, part: int) -> Self:
        """The values between two indices, as one `part` of the channel."""
        read = self.read
        return replace(
            self,
            length=max(min(stop, self.length) - start, 0),
            read=lambda first, end: read(start + first, start + end),
            group=f"{self.group} part {part}" if self.group else f"part {part}",
            part=part,
        )

    def or_on(self, axis: Axis) -> Self:
        """On `axis`, if it has neither a rate nor frequencies."""
        is_placed = self.axis.kind == "frequency" or self.axis.sample_rate_hz
        return self if is_placed else replace(self, axis=axis)

    def with_stated_unit(self, options: ReadOptions) -> Self:
        for name, unit in options.units.items():
            if name_key(name) == name_key(self.name):
                return replace(self, unit=unit)
        return self

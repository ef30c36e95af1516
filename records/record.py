"""What every device and reader returns, and every baseline judges.

Values are in SI units, and channels come first.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from numbers import Real
from statistics import fmean
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boltwatch.records.arguments import channel_names, conversion_of, for_each_channel, real_rows
from boltwatch.records.errors import BadInputError
from boltwatch.records.names import describe_channels
from boltwatch.records.units import ratio_unit

Kind = Literal["time", "frequency", "features", "points"]
Role = Literal["reference", "response", "temperature", "speed"]
"""What a channel is for. The reference measures the excitation."""
Excitation = Literal["noise", "sine", "stepped_sine", "sweep", "impact", "bursts"]
"""Steady noise, a tone that is fixed, stepped or swept, one blow, or several with quiet between."""
Direction = Literal["up", "down"]
MAX_FAULT_LENGTH = 500
MAX_VALUES = 2**25
"""In a record, counted in the four bytes of a sample: 128 MiB once it is in memory."""


@dataclass(frozen=True)
class Channel:
    """One sensor's signal.

    Attributes
    ----------
    name : str
    unit : str or None
        The SI unit, such as ``m/s2``; None where the source states none.
    full_scale : float or None
        The magnitude, in `unit`, at which the channel clips; None where it has no limit.
    calibration : mapping
        How volts became `unit`: sensitivity, polarity, excitation current and so on.
    role : {"reference", "response", "temperature", "speed"} or None
        What the channel is for; None where the source does not say.
    """

    name: str
    unit: str | None = None
    full_scale: float | None = None
    calibration: Mapping[str, str | float] = field(default_factory=dict, repr=False)
    role: Role | None = None

    def __post_init__(self) -> None:
        _check_choice("role", self.role, Role)

    def __str__(self) -> str:
        return f"{self.name} [{self.unit}]" if self.unit else self.name


@dataclass(frozen=True)
class Conditions:
    """What is known about a record's circumstances, and may influence its verdict.

    Attributes
    ----------
    assembly : str or None
        A name for the time that the joint was put together.
    temperature_c : float or None
        Of the structure, in degrees Celsius. Unless it is stated, the mean of the thermometers.
    speed_rpm : float or None
        Of the machine, in revolutions a minute. 0 says that it is off.
    thermometers_c : mapping of str to float
        What each thermometer read, by its name, in degrees Celsius.
    thermometer_fault : str or None
        Why there is no temperature, although there are thermometers.
    """

    assembly: str | None = None
    temperature_c: float | None = None
    speed_rpm: float | None = None
    thermometers_c: Mapping[str, float] = field(default_factory=dict, hash=False)
    thermometer_fault: str | None = None

    def __post_init__(self) -> None:
        if fault := self.thermometer_fault:
            printable = "".join(filter(str.isprintable, fault[:MAX_FAULT_LENGTH]))
            object.__setattr__(self, "thermometer_fault", printable)
        readings_c = {name: float(value) for name, value in self.thermometers_c.items()}
        for name, reading_c in readings_c.items():
            if not -273.15 <= reading_c <= 2000:
                raise BadInputError(f"{name!r} must read -273.15 to 2000 °C, not {reading_c}")
        object.__setattr__(self, "thermometers_c", readings_c)
        if self.temperature_c is None and readings_c:
            object.__setattr__(self, "temperature_c", fmean(readings_c.values()))
        if self.temperature_c is not None and not -273.15 <= self.temperature_c <= 2000:
            raise BadInputError(f"temperature_c must be -273.15 to 2000, not {self.temperature_c}")
        if self.speed_rpm is not None and not 0 <= self.speed_rpm < math.inf:
            raise BadInputError(f"speed_rpm must be finite and 0 or more, not {self.speed_rpm}")

    @property
    def tells_of_temperature(self) -> bool:
        return self.temperature_c is not None or self.thermometer_fault is not None

    def under(self, others: "Conditions") -> Self:
        """These conditions, with whatever `others` state in their place.

        The temperature, the thermometers and their fault are one fact, and are replaced together.
        """
        stated = others.stated()
        if others.tells_of_temperature:
            stated = {
                "temperature_c": None,
                "thermometers_c": {},
                "thermometer_fault": None,
            } | stated
        return replace(self, **stated) if stated else self

    def without_temperature(self) -> Self:
        """These conditions, as if there were no thermometer."""
        return replace(self, temperature_c=None, thermometers_c={})

    def stated(self) -> dict[str, Any]:
        """The attributes that say something, by name."""
        return {name: value for name, value in vars(self).items() if value not in (None, {})}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Record:
    """One measurement: a `TimeRecord`, `FrequencyRecord`, `FeatureRecord` or `PointRecord`.

    Attributes
    ----------
    excitation : {"noise", "sine", "stepped_sine", "sweep", "impact", "bursts"} or None
        How the structure was excited; None where the source does not say.
    conditions : Conditions
    """

    kind: ClassVar[Kind]
    excitation: Excitation | None = None
    conditions: Conditions = Conditions()

    def __post_init__(self) -> None:
        _check_choice("excitation", self.excitation, Excitation)

    @staticmethod
    def from_array(
        samples: ArrayLike,
        sample_rate_hz: float,
        *,
        names: str | Sequence[str] | None = None,
        units: str | Sequence[str | None] | None = None,
        roles: Role | Sequence[Role | None] | None = None,
        excitation: Excitation | None = None,
        conditions: Conditions = Conditions(),
    ) -> "TimeRecord":
        """Make a time record from a copy of `samples`, converted to SI.

        Parameters
        ----------
        samples : array_like, shape (channels, samples) or (samples,)
            Real values, in `units`.
        sample_rate_hz : float
        names : sequence of str, optional
            One for each channel. By default ``channel 0``, ``channel 1`` and so on.
        units : str or sequence of str, optional
            One for all channels or one for each, such as ``g`` or ``mm/s``. Samples whose unit
            is None stay as they are.
        roles : str or sequence of str, optional
            One for all channels or one for each, as in `Channel`. By default the reference, if
            there is one, is found from the signals.
        excitation, conditions : optional
            As in `Record`.

        Returns
        -------
        TimeRecord

        Raises
        ------
        BadInputError
            If the array is transposed, empty or not real, or an argument does not fit it.
        """
        rows = real_rows(samples)
        is_number = isinstance(sample_rate_hz, Real) and not isinstance(sample_rate_hz, bool)
        if not (is_number and 0 < sample_rate_hz < math.inf):
            raise BadInputError(f"sample_rate_hz must be a number above 0, not {sample_rate_hz!r}")
        conversions = [conversion_of(unit) for unit in for_each_channel("units", units, len(rows))]
        channels = tuple(
            Channel(name, None if to_si.si_unit == "1" else to_si.si_unit, role=role)
            for name, to_si, role in zip(
                channel_names(names, len(rows)),
                conversions,
                for_each_channel("roles", roles, len(rows)),
                strict=True,
            )
        )
        copy = np.empty(rows.shape, np.float32)
        with np.errstate(over="ignore"):  # The signal checks name such values.
            for row, to_si in enumerate(conversions):
                copy[row] = rows[row].astype(np.float64) * to_si.factor + to_si.offset
        copy.flags.writeable = False
        return TimeRecord(
            channels, copy, float(sample_rate_hz), excitation=excitation, conditions=conditions
        )

    @property
    def size_bytes(self) -> int:
        """The memory that its arrays take."""
        return sum(getattr(part, "nbytes", 0) for part in vars(self).values())

    def under(self, conditions: Conditions) -> Self:
        """The same record, with whatever `conditions` state in place of its own."""
        joined = self.conditions.under(conditions)
        return self if joined is self.conditions else replace(self, conditions=joined)

    def _describe(self, contents: str, channels: Sequence[Channel] = ()) -> str:
        listed = [f"{each} ({each.role})" if each.role else str(each) for each in channels]
        facts = {"excitation": self.excitation} | self.conditions.stated()
        stated = [f"{name}={value!r}" for name, value in facts.items() if value is not None]
        parts = filter(None, [contents, describe_channels(listed), *stated])
        return f"<{type(self).__name__}: {'; '.join(parts)}>"


@dataclass(frozen=True, eq=False, repr=False)
class TimeRecord(Record):
    """Channels sampled together, without a gap.

    Attributes
    ----------
    channels : tuple of Channel
    samples : ndarray of float32, shape (channels, samples)
        Each row is in its channel's unit.
    sample_rate_hz : float
    """

    kind = "time"
    channels: tuple[Channel, ...]
    samples: NDArray[np.float32]
    sample_rate_hz: float

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_shape("samples", self.samples, (len(self.channels), np.shape(self.samples)[-1]))

    @property
    def duration_s(self) -> float:
        return float(self.samples.shape[1] / self.sample_rate_hz)

    @property
    def has_reference(self) -> bool:
        """Whether the first channel is stated to be the reference, where analysis expects it."""
        return self.channels[0].role == "reference"

    def __repr__(self) -> str:
        return self._describe(f"{self.duration_s:g} s at {self.sample_rate_hz:g} Hz", self.channels)


@dataclass(frozen=True, eq=False, repr=False)
class FrequencyRecord(Record):
    """Frequency responses on one grid: each response over the reference.

    Attributes
    ----------
    channels : tuple of Channel
        The responses.
    frequencies_hz : ndarray, shape (lines,)
        Rising.
    values : ndarray, shape (channels, lines)
        Linear, in each channel's unit. A response that lags has negative phase. Real values are
        magnitudes whose phase is unknown.
    coherence : ndarray, shape (channels, lines), or None
        From 0 to 1, where the responses were averaged against a reference.
    level_rms : ndarray, shape (lines,), or None
        Of a stepped or swept sine: the RMS that the reference had at each line, in its SI unit.
    distortion_ratio : ndarray, shape (channels, lines), or None
        Of a stepped or swept sine: the RMS of the harmonics over that of the fundamental.
    direction : {"up", "down"} or None
        Which way the sine went through the lines.
    reference : Channel or None
        What the responses were divided by, where that is known.
    """

    kind = "frequency"
    channels: tuple[Channel, ...]
    frequencies_hz: NDArray[np.float64]
    values: NDArray[np.complex128] | NDArray[np.float64]
    coherence: NDArray[np.float64] | None = None
    level_rms: NDArray[np.float64] | None = None
    distortion_ratio: NDArray[np.float64] | None = None
    direction: Direction | None = field(default=None, kw_only=True)
    reference: Channel | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(isinstance(each, Channel) for each in self.channels):
            raise BadInputError('each of channels must be a Channel, such as Channel("tip")')
        shape = len(self.channels), len(self.frequencies_hz)
        _check_shape("values", self.values, shape)
        _check_choice("direction", self.direction, Direction)
        optional = {"coherence": shape, "distortion_ratio": shape, "level_rms": shape[1:]}
        for name, wanted in optional.items():
            if (array := getattr(self, name)) is not None:
                _check_shape(name, array, wanted)

    @property
    def held_level_rms(self) -> float | None:
        """Of a stepped or swept sine: the level asked for, although a limit lowered it at peaks."""
        if self.level_rms is None or not self.level_rms.size:
            return None
        return float(np.quantile(self.level_rms, 0.9))

    def __repr__(self) -> str:
        grid_hz = self.frequencies_hz
        band = f" from {grid_hz[0]:g} to {grid_hz[-1]:g} Hz" if len(grid_hz) else ""
        form = "complex" if np.iscomplexobj(self.values) else "magnitude"
        coherence = "" if self.coherence is None else ", with coherence"
        return self._describe(f"{len(grid_hz)} {form} lines{band}{coherence}", self.channels)


@dataclass(frozen=True, eq=False, repr=False)
class FeatureRecord(Record):
    """A row of named numbers.

    Attributes
    ----------
    values : mapping of str to float
        ``f1_hz``, ``f2_hz`` and so on are natural frequencies. An empty cell is left out.
    """

    kind = "features"
    values: Mapping[str, float]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FeatureRecord) and vars(self) == vars(other)

    def __repr__(self) -> str:
        cells = [f"{name}={value:g}" for name, value in self.values.items()]
        return self._describe(describe_channels(cells))


@dataclass(frozen=True, eq=False, repr=False)
class PointRecord(Record):
    """Points tracked through a series of pictures. Point 0 is the reference.

    Attributes
    ----------
    positions_m : ndarray, shape (pictures, points, 2)
        x, then y.
    """

    kind = "points"
    positions_m: NDArray[np.float64]

    def __repr__(self) -> str:
        pictures, points, _ = self.positions_m.shape
        return self._describe(f"{points} points in {pictures} pictures")


@dataclass(frozen=True)
class Segment:
    """A record of a rig, identified within that rig by stream and sequence number."""

    stream: str
    sequence: int
    time: datetime
    """When the last sample was taken: UTC, by the real clock at any simulation speed."""
    record: Record
    is_from_logger: bool = False
    """Nobody chose it: it was forwarded with all else that a logger wrote, however long ago."""

    @property
    def conditions(self) -> Conditions:
        return self.record.conditions


@dataclass(frozen=True)
class Gap:
    """Signal that was lost. Reporting the same `id` again can only lengthen it."""

    id: str
    start: datetime
    end: datetime
    cause: str


def ratio_channel(response: Channel, per_unit: str | None) -> Channel:
    """A response once it has been divided by something. It has a unit only if both have."""
    unit = response.unit and per_unit and ratio_unit(response.unit, per_unit)
    return Channel(response.name, unit, role="response")


def _check_choice(name: str, value: str | None, choices: Any) -> None:
    if value is not None and value not in get_args(choices):
        raise BadInputError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r}")


def _check_shape(name: str, array: NDArray[Any], shape: tuple[int, ...]) -> None:
    if np.shape(array) != shape:
        raise BadInputError(
            f"{name} must have shape {shape}, channels first, not {np.shape(array)}"
        )

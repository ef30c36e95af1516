"""The `limits` table of a rig, the guard of its peaks, and how the safeguards stop a run."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from boltwatch.acquisition.settings import Settings
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import Channel

FULL_SCALE_V = 10.0
LONGEST_STILLNESS_S = 10.0
"""Whoever sees a shaker lie still for longer may take it to be off."""
DEFAULT_DISPLACEMENT_MM = 2.0
"""For passes on hardware: about as far as the table of a small shaker can move."""
_DERIVATIVES = {"m/s2": 2, "m/s": 1}
_Peak = Annotated[float, Field(gt=0, strict=True)]


class AbortError(Exception):
    """Shaking on would be unsafe. The message says why, and what to check before a reset."""


class LostFeedbackError(AbortError):
    """The reference does not show the drive that it should."""

    def __init__(self, finding: str) -> None:
        super().__init__(
            f"lost feedback: {finding}. Check that the accelerometer is on the table, its cable, "
            "and that the amplifier is on"
        )


class GainLostError(LostFeedbackError):
    """The level takes far more drive than it used to, which an operator may have meant."""

    def __init__(self, ratio: float) -> None:
        super().__init__(
            f"the level would take over {ratio:g} times the drive that it used to, "
            "and a reset accepts that as the new normal"
        )


class Limits(Settings):
    """What the rig must never exceed. Hardware that shakes needs the first three."""

    drive_peak_v: Annotated[_Peak, Field(le=FULL_SCALE_V)] | None = None
    """No sample beyond this reaches the amplifier."""
    reference_peak: _Peak | None = None
    """The reference aborts the run beyond this, in its SI unit (m/s2, or N for a load cell)."""
    response_peak: _Peak | dict[str, _Peak] | None = None
    """Likewise for the responses: one value for all, or one for each by name."""
    displacement_peak_mm: _Peak | None = None
    """How far the reference may move from rest. Unset, it is 2 for passes on hardware."""

    @property
    def largest_v(self) -> float:
        return self.drive_peak_v or FULL_SCALE_V


def motion_per_mm(unit: str | None, frequencies_hz: ArrayLike) -> NDArray[np.float64] | None:
    """What a sensor reads for a millimetre of displacement, or None if it measures no motion."""
    if unit not in _DERIVATIVES:
        return None
    return np.asarray(1e-3 * (math.tau * np.asarray(frequencies_hz)) ** _DERIVATIVES[unit])


class PeakGuard:
    """Building one raises `BadInputError` for a limit that could not protect its channel.

    `input_gain` is the least share of the motion that the input passes, anywhere in the band.
    """

    def __init__(
        self, limits: Limits, channels: Sequence[Channel], input_gain: float = 1.0
    ) -> None:
        self._input_gain = input_gain
        reference, *responses = channels
        self._channels = channels
        self.names = [channel.name for channel in channels]
        self.displacement_mm = limits.displacement_peak_mm or math.inf
        peaks = [limits.reference_peak, *_response_peaks(limits.response_peak, responses)]
        for channel, peak in zip(channels, peaks, strict=True):
            if peak is not None and channel.full_scale is not None and peak >= channel.full_scale:
                key = "reference_peak" if channel is reference else "response_peak"
                raise BadInputError(
                    f"limits.{key} of {peak:g} could never trip, since {channel.name!r} clips "
                    f"at {channel.full_scale:g} {channel.unit}"
                )
        self._peaks = np.array([peak or np.inf for peak in peaks])
        self.is_limited = np.isfinite(self._peaks)
        full_scales = [channel.full_scale or np.inf for channel in channels]
        self.ceilings = np.minimum(self._peaks * input_gain, full_scales)
        """The reading at which each channel would abort the run, or clip."""

    def stroke_rms(self, frequencies_hz: ArrayLike) -> NDArray[np.float64]:
        """The reference's reading of a sine that is at the limit of displacement."""
        per_mm = motion_per_mm(self._channels[0].unit, frequencies_hz)
        if per_mm is None:
            return np.full(np.shape(frequencies_hz), math.inf)
        return np.asarray(per_mm * self.displacement_mm * self._input_gain / math.sqrt(2))

    def check(self, block: NDArray[np.float32]) -> None:
        """Raise `AbortError` if any sample of (channels, samples) is beyond its limit."""
        peaks = np.abs(block).max(axis=1) / self._input_gain
        for index in np.flatnonzero(~(peaks <= self._peaks)).tolist():
            channel = self._channels[index]
            raise AbortError(
                f"over-level: {channel.name!r} reached {peaks[index]:.3g} {channel.unit}, and its "
                f"limit is {self._peaks[index]:g}. Check the structure, the sensor and the level"
            )


def _response_peaks(
    limit: float | dict[str, float] | None, responses: Sequence[Channel]
) -> list[float | None]:
    names = [channel.name for channel in responses]
    table = ", ".join(f'"{name}" = ...' for name in names)
    if isinstance(limit, dict):
        if set(limit) != set(names):
            raise BadInputError(f"limits.response_peak must name each response: {{{table}}}")
        return [limit[name] for name in names]
    if limit is not None and len({channel.unit for channel in responses}) > 1:
        raise BadInputError(
            f"the responses differ in unit, so limits.response_peak must be {{{table}}}"
        )
    return [limit] * len(names)

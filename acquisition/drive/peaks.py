"""The limits on what the sensors may read while the shaker runs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.drive.errors import AbortError
from boltwatch.acquisition.drive.settings import Limits
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import Channel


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
        peaks = [limits.reference_peak, *_response_peaks(limits.response_peak, responses)]
        for channel, peak in zip(channels, peaks, strict=True):
            if peak is not None and channel.full_scale is not None and peak >= channel.full_scale:
                key = "reference_peak" if channel is reference else "response_peak"
                raise BadInputError(
                    f"limits.{key} of {peak:g} could never trip, since {channel.name!r} clips "
                    f"at {channel.full_scale:g} {channel.unit}"
                )
        self._peaks = np.array([peak or np.inf for peak in peaks])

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

"""Divides a signal into blocks that end on 0, so that an output that runs dry holds no voltage."""

import numpy as np

from boltwatch.acquisition.device import LONGEST_WRITE_S
from boltwatch.acquisition.drive.errors import AbortError
from boltwatch.acquisition.drive.signals import Samples, Signal

_LEEWAY = 0.1
"""The share by which a block may be shorter or longer, to end where the signal is nearest to 0."""


class ZeroEndedBlocks:
    """No sample is added, dropped or moved. The last of each block, beside a crossing, becomes 0.

    Where the crossings are further apart than a block, the block runs on to the next one.
    """

    def __init__(self, signal: Signal, sample_rate_hz: float, block_samples: int) -> None:
        self._signal = signal
        self._rate_hz = sample_rate_hz
        self._shortest = max(int((1 - _LEEWAY) * block_samples), 1)
        self._longest = int((1 + _LEEWAY) * block_samples) + 1
        self._held = np.empty(0)

    @property
    def lag_s(self) -> float:
        """How long a change to the signal takes to show in what `take` returns."""
        return self._signal.lag_s + len(self._held) / self._rate_hz

    def take(self) -> Samples:
        """The next block. Raises `AbortError` for a signal that stays on one side of 0."""
        start, stop = self._shortest - 1, self._longest
        while (last := self._nearest_to_zero(start, stop)) is None:
            start, stop = stop - 1, stop + self._longest - self._shortest
            if stop > LONGEST_WRITE_S * self._rate_hz:
                raise AbortError("the drive signal did not cross 0, which is a fault in Boltwatch")
        block, self._held = np.split(self._held, [last + 1])
        block[-1] = 0.0
        return block

    def _nearest_to_zero(self, start: int, stop: int) -> int | None:
        """The index of the smallest sample in that stretch, if the signal crosses 0 there."""
        if (missing := stop - len(self._held)) > 0:
            self._held = np.concatenate([self._held, self._signal.take(missing)])
        stretch = self._held[start:stop]
        if not stretch.min() <= 0 <= stretch.max():
            return None
        return start + int(np.abs(stretch).argmin())

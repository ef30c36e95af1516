"""The one limit-and-ramp stage that every drive sample passes."""

import numpy as np

from boltwatch.acquisition.drive.errors import AbortError
from boltwatch.acquisition.drive.signals import Samples


class Limiter:
    """Scales a unit signal by a level that starts at zero and never jumps, and clips its peaks."""

    def __init__(self, peak_v: float, ramp_samples: int) -> None:
        self._peak_v = peak_v
        self._ramp_samples = ramp_samples
        self._from_v = self._to_v = self._level_v = 0.0
        self._elapsed = ramp_samples

    @property
    def remaining_samples(self) -> int:
        """Until the present ramp ends."""
        return self._ramp_samples - self._elapsed

    def ramp_to(self, rms_v: float) -> None:
        if rms_v != self._to_v:
            self._from_v, self._to_v, self._elapsed = self._level_v, rms_v, 0

    def apply(self, signal: Samples) -> Samples:
        """Return the volts to write. Raises `AbortError` rather than pass a non-finite one."""
        if not (np.isfinite(self._to_v) and np.isfinite(signal).all()):
            raise AbortError("the drive signal was not finite, which is a fault in Boltwatch")
        drive_v = signal * self._advance(len(signal))
        return drive_v.clip(-self._peak_v, self._peak_v, out=drive_v)

    def _advance(self, sample_count: int) -> Samples | float:
        if not self.remaining_samples:
            return self._to_v
        elapsed = np.minimum(self._elapsed + np.arange(1, sample_count + 1), self._ramp_samples)
        share_left = (1 + np.cos(np.pi * elapsed / self._ramp_samples)) / 2
        levels_v: Samples = self._to_v + (self._from_v - self._to_v) * share_left
        self._elapsed, self._level_v = int(elapsed[-1]), float(levels_v[-1])
        return levels_v

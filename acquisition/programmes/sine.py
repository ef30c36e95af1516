"""A sine of one frequency."""

import math
from typing import Literal

import numpy as np

from boltwatch.acquisition.drive.player import Samples

_AROUND_HZ = 5.0
"""Wide enough that a short record gives a steady figure for the noise beside the sine."""


class SineDrive:
    kind: Literal["noise", "sine"] = "sine"
    crest_factor = math.sqrt(2)
    response_crest_factor = 1.5

    def __init__(self, frequency_hz: float) -> None:
        self.band_hz = frequency_hz, frequency_hz
        self.measuring_band_hz = max(frequency_hz - _AROUND_HZ, 0), frequency_hz + _AROUND_HZ
        self.averaging_s = max(20 / frequency_hz, 0.5)

    def begin(self, sample_rate_hz: float) -> tuple["Sine", None]:
        return Sine(self.band_hz[0], sample_rate_hz), None


class Sine:
    lag_s = 0.0

    def __init__(self, frequency_hz: float, sample_rate_hz: float) -> None:
        self._step = math.tau * frequency_hz / sample_rate_hz
        self._phase = 0.0

    def take(self, sample_count: int) -> Samples:
        phases = self._phase + self._step * np.arange(sample_count)
        self._phase = (self._phase + self._step * sample_count) % math.tau
        return math.sqrt(2) * np.sin(phases)

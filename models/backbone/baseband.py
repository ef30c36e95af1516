"""The band around one frequency, as a complex signal with few samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from boltwatch.models.arrays import Complexes, Floats

HOPS_PER_WINDOW = 6
FEWEST_CYCLES = 4.0
"""The shortest window that shuts out an offset, the harmonics and the negative frequency."""
_KAISER_BETA = 11.0
_GAIN_POINTS = 512
_FLOOR_BAND = (0.5, 4.0)
_FLOOR_CYCLES = 200
_FLOOR_QUANTILE = 0.3


@dataclass(frozen=True, eq=False)
class Baseband:
    """Each value comes from one whole window of the signal, so there are no filter edges.

    A sine of peak `a`, `df` above `centre_hz`, becomes ``a * gain * exp(2j * pi * df * t)``.
    """

    values: Complexes
    centre_hz: float
    first_s: float
    """The middle of the first window."""
    step_s: float
    window: Floats
    window_s: float
    least_noise: float
    """The RMS of white noise in `values` that has the density of the floor in a far wider band."""

    @classmethod
    def of(
        cls, samples: Floats, rate_hz: float, centre_hz: float, cycles: float, start: int = 0
    ) -> Self:
        """From sample `start` on, with a window of at least so many cycles."""
        # Near half the sample rate, the frequency's mirror image is closer than 0 Hz is.
        clear_hz = min(centre_hz, rate_hz - 2 * centre_hz)
        length = int(np.ceil(rate_hz * max(cycles / centre_hz, FEWEST_CYCLES / clear_hz))) + 1
        hop = max(length // HOPS_PER_WINDOW, 1)
        values, window = np.empty(0, complex), np.ones(1)
        if len(samples) - start >= length:
            window = np.kaiser(length, _KAISER_BETA)
            window /= window.sum()
            step_rad = 2 * np.pi * centre_hz / rate_hz
            kernel = 2 * window * np.exp(-1j * step_rad * np.arange(length))
            pieces = sliding_window_view(samples[start:] - samples[start:].mean(), length)[::hop]
            values = pieces @ kernel.real + 1j * (pieces @ kernel.imag)
            values *= np.exp(-1j * step_rad * hop * np.arange(len(values)))
        first_s = (start + (length - 1) / 2) / rate_hz
        noise = 2 * _floor_rms(samples[start:], centre_hz / rate_hz) / np.sqrt(hop)
        return cls(values, centre_hz, first_s, hop / rate_hz, window, (length - 1) / rate_hz, noise)

    @property
    def times_s(self) -> Floats:
        return self.first_s + self.step_s * np.arange(len(self.values))

    @property
    def spread_s2(self) -> float:
        """The window's variance in time."""
        return float(self.window @ self._lags_s**2)

    @property
    def noise_gain(self) -> float:
        """The variance of a sum of many values, over what it would be if they were independent."""
        hop = self.step_s / self.window_s * (len(self.window) - 1)
        return 1 / float(hop * self.window @ self.window)

    def gains(self, rates: Complexes) -> Complexes:
        """By what the window multiplies ``exp(rate * t)``, with each rate in 1/s."""
        every = max(len(self.window) // _GAIN_POINTS, 1)
        weights = self.window[::every]
        return np.asarray(np.exp(np.outer(rates, self._lags_s[::every])) @ weights / weights.sum())

    @property
    def _lags_s(self) -> Floats:
        return np.linspace(-0.5, 0.5, len(self.window)) * self.window_s


def _floor_rms(samples: Floats, cycles_per_sample: float) -> float:
    """Of white noise as dense as the valleys of the spectrum of the signal's end."""
    tail = samples[len(samples) // 3 :][-round(_FLOOR_CYCLES / cycles_per_sample) :]
    ratios = np.fft.rfftfreq(len(tail) or 1) / cycles_per_sample
    lines = (ratios > _FLOOR_BAND[0]) & (ratios < _FLOOR_BAND[1])
    if not lines.any():
        return 0.0
    window = np.kaiser(len(tail), _KAISER_BETA)
    powers = np.abs(np.fft.rfft(window * (tail - tail.mean()))[lines]) ** 2 / (window @ window)
    return float(np.sqrt(np.quantile(powers, _FLOOR_QUANTILE) / -np.log1p(-_FLOOR_QUANTILE)))

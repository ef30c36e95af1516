"""A sine that glides from one frequency and voltage to the next, with no jump in any of them."""

import math
import threading

import numpy as np

from boltwatch.acquisition.drive.player import Samples

_PROBES = 32
_REMEMBERED_S = 120.0
"""Longer than any queue and any frame of the sensors' signal together."""


class Tone:
    """One thread plans it while another plays it. With nothing more planned, it holds.

    Times count the signal that has been taken. Its RMS is 1 at `largest_rms_v`, and never more.
    """

    def __init__(self, sample_rate_hz: float, largest_rms_v: float, frequency_hz: float) -> None:
        self._rate_hz = sample_rate_hz
        self.largest_rms_v = largest_rms_v
        self._lock = threading.Lock()
        self._knots = np.array([[0.0, frequency_hz, 0.0]])
        """Rows of time, frequency and RMS voltage."""
        self._taken = 0
        self._phase = 0.0

    @property
    def lag_s(self) -> float:
        """How much is planned and not yet taken."""
        with self._lock:
            return max(float(self._knots[-1, 0]) - self._taken / self._rate_hz, 0.0)

    @property
    def frequency_hz(self) -> float:
        """Where the plan ends, as is `rms_v`."""
        return float(self._knots[-1, 1])

    @property
    def rms_v(self) -> float:
        return float(self._knots[-1, 2])

    def glide(self, frequency_hz: float, rms_v: float, duration_s: float) -> tuple[float, float]:
        """Add a straight leg to the plan, and return when it starts and ends."""
        with self._lock:
            now_s, knots = self._taken / self._rate_hz, self._knots
            if knots[-1, 0] < now_s:
                knots = np.vstack([knots, [now_s, *knots[-1, 1:]]])
            start_s = float(knots[-1, 0])
            end = [start_s + duration_s, frequency_hz, min(rms_v, self.largest_rms_v)]
            oldest = max(int(np.searchsorted(knots[:, 0], now_s - _REMEMBERED_S)) - 1, 0)
            self._knots = np.vstack([knots[oldest:], end])
        return start_s, start_s + duration_s

    def frequency_at(self, time_s: float) -> float:
        knots = self._knots
        return float(np.interp(time_s, knots[:, 0], knots[:, 1]))

    def rms_v_during(self, start_s: float, end_s: float) -> Samples:
        """At even times from the one to the other."""
        knots = self._knots
        times_s = np.linspace(start_s, end_s, _PROBES)
        return np.asarray(np.interp(times_s, knots[:, 0], knots[:, 2]))

    def take(self, sample_count: int) -> Samples:
        with self._lock:
            times_s = (self._taken + np.arange(sample_count)) / self._rate_hz
            self._taken += sample_count
            knots_s, frequencies_hz, levels_v = self._knots.T
        steps = np.interp(times_s, knots_s, frequencies_hz) * (math.tau / self._rate_hz)
        phases = self._phase + np.cumsum(steps)
        self._phase = float(phases[-1] % math.tau)
        peaks = np.interp(times_s, knots_s, levels_v) * (math.sqrt(2) / self.largest_rms_v)
        samples: Samples = peaks * np.sin(phases)
        return samples

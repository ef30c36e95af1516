"""An instrumented hammer, and a hand that is no steadier than a person's."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.backends.simulator.joint import Array
from boltwatch.acquisition.backends.simulator.modes import Modes
from boltwatch.acquisition.backends.simulator.state import HAMMER, RigDesign, SimulatorState
from boltwatch.records.record import Channel

_RESPONSE_OF_NOMINAL = 4.0
"""A usual blow near the tip starts the liveliest response at this many times its nominal RMS."""
_LEAST_OF_RANGE = 0.02
_STRENGTH_SCATTER, _CONTACT_SCATTER = 0.25, 0.08
"""Standard deviations of logarithms, between blows."""
_FEWEST_PULSE_SAMPLES = 4
_RANGE_OF_USUAL_PEAK = 3.0
_NOISE_OF_RANGE = 5e-5
_DOUBLE_CHANCE, _OVERLOAD_CHANCE, _HASTE_CHANCE = 0.1, 0.05, 0.05
_OVERLOAD_STRENGTH = 4.5
_BOUNCE_S, _BOUNCE_STRENGTH = (0.008, 0.06), (0.25, 0.8)
_PAUSE_DECAY_TIMES, _HASTY_SHARE = 5.0, 0.4
_SHORTEST_PAUSE_S = 10.0
"""Longer than a check of the sensors at rest takes."""


@dataclass(frozen=True)
class Hammer:
    """One that suits the structure: its tip reaches the top of the band."""

    contact_s: float
    peak_n: float
    pause_s: float
    mass_kg: float
    """The structure's."""

    @classmethod
    def for_structure(
        cls, design: RigDesign, modes: Modes, top_hz: float, nominal_rms: float, full_scale: float
    ) -> "Hammer":
        """`nominal_rms` and `full_scale` are those of the liveliest response."""
        per_impulse = modes.shapes * modes.loads[-1] / design.beam.mass_kg
        if not design.has_shaker:  # Its sensors measure acceleration.
            per_impulse = per_impulse * np.abs(modes.poles)
        wanted_rms = max(_RESPONSE_OF_NOMINAL * nominal_rms, _LEAST_OF_RANGE * full_scale)
        impulse_n_s = wanted_rms * math.sqrt(2) / np.linalg.norm(per_impulse, axis=1).max()
        decay_s = 1 / -modes.poles.real.max()
        pause_s = max(_PAUSE_DECAY_TIMES * decay_s, _SHORTEST_PAUSE_S)
        peak_n = float(impulse_n_s * top_hz * math.pi / 2)
        return cls(1 / top_hz, peak_n, float(pause_s), design.beam.mass_kg)

    @property
    def channel(self) -> Channel:
        return Channel(HAMMER, "N", float(f"{_RANGE_OF_USUAL_PEAK * self.peak_n:.2g}"))


class Hand:
    """Makes the force a stretch at a time. By itself, it strikes only while the shaker is still."""

    def __init__(
        self,
        hammer: Hammer,
        sample_rate_hz: float,
        state: SimulatorState,
        rng: np.random.Generator,
        *,
        is_automatic: bool,
    ) -> None:
        self.hammer = hammer
        self.drive_v: Array = np.empty(0)
        """The shaker's, from the next sample on."""
        self._rate_hz = sample_rate_hz
        self._rng, self._noise = rng.spawn(2)
        self._is_automatic = is_automatic
        self._blows_asked = state.hammer_blows
        self._coming_n = np.empty(0)
        self._wait_samples = round(_SHORTEST_PAUSE_S * sample_rate_hz)

    def swing(self, strength: float | None = None, delay_s: float = 0.0) -> None:
        """One clean blow. `strength` is over the usual one, and by default left to chance."""
        strength = strength or self._rng.lognormal(0, _STRENGTH_SCATTER)
        contact_s = self.hammer.contact_s * self._rng.lognormal(0, _CONTACT_SCATTER)
        count = max(contact_s * self._rate_hz, _FEWEST_PULSE_SAMPLES)
        phases = np.arange(self._rng.uniform(), count) / count
        impulse = strength * self.hammer.peak_n * self.hammer.contact_s * self._rate_hz
        pause = np.zeros(round(delay_s * self._rate_hz))
        pulse_n = impulse / count * np.sin(np.pi * phases)  # Hertz's contact is near a half sine.
        self._coming_n = np.concatenate([self._coming_n, pause, pulse_n])

    def force_n(self, sample_count: int, state: SimulatorState) -> Array:
        drive_v, self.drive_v = np.split(self.drive_v, [sample_count])
        is_asked, self._blows_asked = state.hammer_blows != self._blows_asked, state.hammer_blows
        if is_asked:
            self._strike(0)
        while self._is_automatic and (due := self._put_off(drive_v)) < sample_count:
            self._strike(due)
        self._wait_samples -= sample_count
        now_n, self._coming_n = np.split(self._coming_n, [sample_count])
        return np.pad(now_n, (0, sample_count - len(now_n)))

    def reading(self, force_n: Array) -> NDArray[np.float32]:
        range_n = self.hammer.channel.full_scale or math.inf
        noise_n = self._noise.normal(0, _NOISE_OF_RANGE * range_n, len(force_n))
        return np.clip(force_n + noise_n, -range_n, range_n).astype(np.float32)

    def _put_off(self, drive_v: Array) -> int:
        """The sample at which the next blow is due: a whole pause after any drive before it."""
        pause_samples = round(self.hammer.pause_s * self._rate_hz)
        while (driven := np.flatnonzero(drive_v[: self._wait_samples + 1])).size:
            if driven[-1] + pause_samples <= self._wait_samples:
                break
            self._wait_samples = int(driven[-1]) + pause_samples
        return self._wait_samples

    def _strike(self, at_sample: int) -> None:
        rng = self._rng
        self._coming_n = np.pad(self._coming_n, (0, max(at_sample - len(self._coming_n), 0)))
        self.swing(_OVERLOAD_STRENGTH if rng.uniform() < _OVERLOAD_CHANCE else None)
        if rng.uniform() < _DOUBLE_CHANCE:
            self.swing(rng.uniform(*_BOUNCE_STRENGTH), rng.uniform(*_BOUNCE_S))
        pause_s = self.hammer.pause_s * (_HASTY_SHARE if rng.uniform() < _HASTE_CHANCE else 1)
        self._wait_samples = at_sample + max(round(pause_s * self._rate_hz), 1)

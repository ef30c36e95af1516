"""The simulated rig: a shaker, a structure and its sensors."""

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.backends.simulator.joint import NOMINAL_LEVEL_RMS, Array
from boltwatch.acquisition.backends.simulator.modes import Modes, solve_modes
from boltwatch.acquisition.backends.simulator.motion import Motion, Shaker
from boltwatch.acquisition.backends.simulator.sensors import Sensors
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.device import DeviceError, Recovery
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import TimeRecord

_EPOCH_SAMPLES = 6400
"""The joint softens with the level of the last such stretch, however the blocks are cut."""
_MOST_MODES = 16
_ALIAS_FREE_RATIO = 0.45
_DEFAULT_MODE_COUNTS = {"lap-joint": 6, "cantilever": 8}
_DROPPED_SAMPLES = (25, 250)
"""Fewest and most samples that the fault loses after each epoch."""
_TIGHT = SimulatorState()


class SimulatedRig:
    """A seeded physical model. Use it from one thread at a time.

    Attributes
    ----------
    band_hz
        The band that holds the design's modes, with room for them to shift.
    """

    def __init__(
        self, design: RigDesign, sample_rate_hz: float = 25600.0, state: SimulatorState = _TIGHT
    ) -> None:
        design.check(state)
        self.design = design
        self.sample_rate_hz = sample_rate_hz
        self._state = state

        nominal = solve_modes(design, _TIGHT, NOMINAL_LEVEL_RMS).lowest(_MOST_MODES)
        frequencies_hz, top_hz = nominal.frequencies_hz, _ALIAS_FREE_RATIO * sample_rate_hz
        self._sampled_modes = int((frequencies_hz < top_hz).sum())
        if not self._sampled_modes:
            raise BadInputError(
                f"{sample_rate_hz:g} S/s is too slow for this simulated structure, whose first "
                f"mode is at {frequencies_hz[0]:.3g} Hz"
            )
        wanted_modes = design.mode_count or _DEFAULT_MODE_COUNTS[design.structure]
        self._band_modes = min(wanted_modes, self._sampled_modes)
        last_hz, next_hz = frequencies_hz[self._band_modes - 1 : self._band_modes + 1]
        self.band_hz = (
            _round(frequencies_hz[0] / 2.2, digits=2),
            min(_round(min(last_hz * 8 / 7, (last_hz + next_hz) / 2), digits=3), top_hz),
        )

        self._sensors = Sensors(design, nominal.lowest(self._band_modes), self.band_hz)
        self.channels = self._sensors.channels
        self._shaker = Shaker(self.band_hz, sample_rate_hz)
        self._rng = np.random.default_rng(design.seed)
        self._floor_rng = np.random.default_rng([design.seed, 1])
        self._live = self._start_run(level_rms=0)

    @property
    def state(self) -> SimulatorState:
        return self._state

    def adjust(self, state: SimulatorState) -> None:
        """Apply a state from the next sample on. Raises `BadInputError` if it is impossible."""
        self.design.check(state)
        self._state = state

    def true_modes(self, level_rms: float = NOMINAL_LEVEL_RMS) -> Modes:
        """The modes in the band, at the present state and a base acceleration in m/s2."""
        return solve_modes(self.design, self._state, level_rms).lowest(self._band_modes)

    def respond(self, drive_v: Array) -> NDArray[np.float32]:
        """What the sensors read while the next block drives the shaker: (channels, samples).

        Cutting the drive into other blocks gives the same readings, to within rounding.
        """
        self._refuse_if_lost()
        base = self._shaker.shake(drive_v)
        if self.design.ambient_rms:
            share_in_band = 2 * (self.band_hz[1] - self.band_hz[0]) / self.sample_rate_hz
            rms = self.design.ambient_rms / np.sqrt(share_in_band)
            base = base + self._floor_rng.normal(0, rms, len(base))
        return self._live.measure(base, self._state)

    def record(self, duration_s: float = 2.5, level_rms: float = NOMINAL_LEVEL_RMS) -> TimeRecord:
        """A settled record under flat noise in `band_hz`, independent of every other record.

        It is what `respond` gives once a controller has flattened the shaker, without the wait.
        """
        self._refuse_if_lost()
        sample_count = round(duration_s * self.sample_rate_hz)
        density = level_rms**2 / (self.band_hz[1] - self.band_hz[0])
        run = self._start_run(level_rms)
        run.motion.settle(density, self.band_hz, self._rng)
        # The first epoch is thrown away, which also keeps the rest from being periodic.
        base = self._flat_noise(_EPOCH_SAMPLES + sample_count, density)
        samples = run.measure(base, self._state)[:, _EPOCH_SAMPLES:]
        return TimeRecord(self.channels, np.ascontiguousarray(samples), self.sample_rate_hz)

    def _refuse_if_lost(self) -> None:
        if self._state.fault == "lost_device":
            raise DeviceError(
                "the simulated device is lost: set its fault to none", Recovery.RECONNECT
            )

    def _start_run(self, level_rms: float) -> "_Run":
        motion = Motion(self.design, self.sample_rate_hz, self._sampled_modes)
        return _Run(motion, self._sensors, self.sample_rate_hz, self._state, level_rms, self._rng)

    def _flat_noise(self, sample_count: int, density: float) -> Array:
        step = 2 ** max(sample_count.bit_length() - 4, 0)  # Rounds up to a length that is fast.
        period = -(-sample_count // step) * step
        first, last = (round(edge * period / self.sample_rate_hz) for edge in self.band_hz)
        spectrum = np.zeros(period // 2 + 1, dtype=np.complex64)
        draws = self._rng.standard_normal(2 * (last - first), dtype=np.float32)
        spectrum[first:last] = draws.view(np.complex64)
        scale = np.sqrt(density * self.sample_rate_hz * period / 4)
        return np.fft.irfft(spectrum, period)[:sample_count].astype(np.float64) * float(scale)


class _Run:
    """One unbroken stretch of measurement."""

    def __init__(
        self,
        motion: Motion,
        sensors: Sensors,
        sample_rate_hz: float,
        state: SimulatorState,
        level_rms: float,
        rng: np.random.Generator,
    ) -> None:
        self.motion = motion
        self._sensors = sensors
        self._step_s = 1 / sample_rate_hz
        self._state = state
        self._level_rms = level_rms
        self._rng = np.random.Generator(np.random.SFC64(rng.integers(2**63)))
        self._elapsed = int(rng.integers(1000)) * _EPOCH_SAMPLES
        self._epoch_energy = 0.0
        motion.tune(state, level_rms)

    def measure(self, base: Array, state: SimulatorState) -> NDArray[np.float32]:
        if state != self._state:
            self._state = state
            self.motion.tune(state, self._level_rms)
        samples = np.empty((len(self._sensors.channels), len(base)), dtype=np.float32)
        start = 0
        while start < len(base):
            stop = start + _EPOCH_SAMPLES - self._elapsed % _EPOCH_SAMPLES
            self._measure_within_epoch(base[start:stop], samples[:, start:stop])
            if self._elapsed % _EPOCH_SAMPLES == 0:
                self._end_epoch()
            start = stop
        return samples

    def _measure_within_epoch(self, base: Array, samples: NDArray[np.float32]) -> None:
        samples[0] = base
        samples[1:] = self.motion.advance(base)
        noise = self._rng.standard_normal(samples.shape[::-1], dtype=np.float32).T
        first_s = self._elapsed * self._step_s
        self._sensors.read(samples, self._state, self._level_rms, first_s, self._step_s, noise)
        self._elapsed += len(base)
        self._epoch_energy += float(base @ base)

    def _end_epoch(self) -> None:
        self._level_rms = float(np.sqrt(self._epoch_energy / _EPOCH_SAMPLES))
        self._epoch_energy = 0.0
        self.motion.tune(self._state, self._level_rms)
        if self._state.fault == "dropped_samples":
            # The structure moves on unseen, and the record is spliced with no sign of it.
            self.motion.advance(np.zeros(self._rng.integers(*_DROPPED_SAMPLES)))


def _round(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")

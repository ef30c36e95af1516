"""The simulated rig: a structure, what moves it, and its sensors."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.backends.simulator.forcing import (
    ALIAS_FREE_RATIO,
    AmbientForcing,
    Forcing,
    MachineForcing,
)
from boltwatch.acquisition.backends.simulator.hammer import Hammer, Hand
from boltwatch.acquisition.backends.simulator.joint import NOMINAL_LEVEL_RMS, Array
from boltwatch.acquisition.backends.simulator.modes import Modes, solve_modes
from boltwatch.acquisition.backends.simulator.motion import Motion, Shaker
from boltwatch.acquisition.backends.simulator.sensors import Sensors
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.backends.simulator.structure import FORCE_POSITIONS
from boltwatch.acquisition.backends.simulator.transition import approach
from boltwatch.acquisition.device import DeviceError, Recovery
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import TimeRecord

_EPOCH_SAMPLES = 6400
"""The joint softens with the level of the last such stretch, however the blocks are cut."""
_MOST_MODES = 16
_DEFAULT_MODE_COUNTS = {"lap-joint": 6, "cantilever": 8}
_DROPPED_SAMPLES = (25, 250)
"""Fewest and most samples that the fault loses after each epoch."""
_FLOOR_OF_FORCING = 0.02
_BEFORE_BLOW_SHARE = 0.02
_SETTLING_TIME_CONSTANTS = 3
_MOST_SETTLING_EPOCHS = 100
_TIGHT = SimulatorState()


class SimulatedRig:
    """A seeded physical model. Use it from one thread at a time.

    Attributes
    ----------
    band_hz
        The band that holds the design's modes, with room for them to shift.
    nominal_level_rms
        In m/s2: the base's acceleration on a shaker, or else the forces over the structure's mass.
    """

    def __init__(
        self, design: RigDesign, sample_rate_hz: float = 25600.0, state: SimulatorState = _TIGHT
    ) -> None:
        design.check(state)
        self.design = design
        self.sample_rate_hz = sample_rate_hz
        self.nominal_level_rms = NOMINAL_LEVEL_RMS if design.has_shaker else design.forcing_rms
        self._state = state

        nominal = solve_modes(design, _TIGHT, self.nominal_level_rms).lowest(_MOST_MODES)
        frequencies_hz, top_hz = nominal.frequencies_hz, ALIAS_FREE_RATIO * sample_rate_hz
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

        nominal_rms = self._nominal_rms(nominal)
        self._sensors = Sensors(design, nominal_rms)
        self.channels = self._sensors.channels
        self._hammer = None
        if design.has_hammer:
            self._hammer = Hammer.for_structure(
                design,
                nominal.lowest(self._band_modes),
                self.band_hz[1],
                nominal_rms[design.has_shaker :].max(),
                self.channels[-1].full_scale or 0,
            )
            self.channels += (self._hammer.channel,)
        self._shaker = Shaker(self.band_hz, sample_rate_hz)
        self._rng = np.random.default_rng(design.seed)
        self._floor_rng = np.random.default_rng([design.seed, 1])
        self._live = self._start_run(self._resting_level_rms, design.hammer == "automatic")

    @property
    def state(self) -> SimulatorState:
        return self._state

    @property
    def live_state(self) -> SimulatorState:
        """How far the live signal has come towards `state`."""
        return self._live.state

    def adjust(self, state: SimulatorState) -> None:
        """Records have it at once, and the live signal sets out for it.

        Raises `BadInputError` if it is impossible.
        """
        self.design.check(state)
        self._state = state

    def catch_up(self) -> None:
        """Finish any change, as the time does in which nothing is measured."""
        self._live.take_on(self._state)

    def true_modes(self, level_rms: float | None = None) -> Modes:
        """The modes in the band, at the present state and a level, by default the nominal one."""
        level_rms = self.nominal_level_rms if level_rms is None else level_rms
        return solve_modes(self.design, self._state, level_rms).lowest(self._band_modes)

    def respond(self, drive_v: Array) -> NDArray[np.float32]:
        """What the sensors read while the next block drives the shaker: (channels, samples).

        Cutting the drive into other blocks gives the same readings, to within rounding.
        """
        refuse_if_lost(self._state)
        if self._live.hand:
            self._live.hand.drive_v = drive_v
        base = self._floor(len(drive_v)) + self._shaker.shake(drive_v)
        return self._live.measure(base, self._state)

    def record(self, duration_s: float = 2.5, level_rms: float | None = None) -> TimeRecord:
        """A settled record that shares only the sensors' drift with any other.

        On a shaker it is what `respond` gives for a drive that is flat in `band_hz`, without the
        wait. Other forces wander about `level_rms`.
        """
        refuse_if_lost(self._state)
        level_rms = self.nominal_level_rms if level_rms is None else level_rms
        sample_count = round(duration_s * self.sample_rate_hz)
        run = self._start_run(level_rms)
        if self.design.has_shaker:
            run.motion.settle(lambda hz: level_rms**2 * self._base_density(hz), self._rng)
            # The first epoch is thrown away, which also keeps the rest from being periodic.
            base = np.tile(level_rms * self._shaken_base(_EPOCH_SAMPLES + sample_count), (2, 1))
        else:
            settling_s = _SETTLING_TIME_CONSTANTS / -self.true_modes(level_rms).poles.real.max()
            epochs = min(settling_s * self.sample_rate_hz / _EPOCH_SAMPLES, _MOST_SETTLING_EPOCHS)
            base = self._floor(math.ceil(epochs * _EPOCH_SAMPLES) + sample_count)
        channels = self._sensors.channels
        samples = run.measure(base, self._state)[: len(channels), base.shape[1] - sample_count :]
        return TimeRecord(channels, np.ascontiguousarray(samples), self.sample_rate_hz)

    def hit(self, duration_s: float = 2.5, strength: float | None = None) -> TimeRecord:
        """One clean blow on the structure at rest, as an impact test records it.

        `strength` is over that of a usual blow, and by default varies as a person's does.
        """
        refuse_if_lost(self._state)
        run = self._start_run(self._resting_level_rms)
        if run.hand is None:
            raise BadInputError('this simulated rig has no hammer: set design.hammer = "manual"')
        run.hand.swing(strength, delay_s=_BEFORE_BLOW_SHARE * duration_s)
        samples = run.measure(self._floor(round(duration_s * self.sample_rate_hz)), self._state)
        *others, hammer = self.channels
        rows = range(self.design.has_shaker, len(others))
        responses = (replace(others[row], role="response") for row in rows)
        channels = (replace(hammer, role="reference"), *responses)
        return TimeRecord(channels, samples[[-1, *rows]], self.sample_rate_hz, excitation="impact")

    def pass_time(self, duration_s: float) -> None:
        """Let the sensors' gains drift, as between two records."""
        self._sensors.drift.advance(duration_s)

    @property
    def _resting_level_rms(self) -> float:
        return 0 if self.design.has_shaker else self.design.forcing_rms

    def _start_run(self, level_rms: float, strikes: bool = False) -> "_Run":
        rng = np.random.Generator(np.random.SFC64(self._rng.integers(2**63)))
        # A machine's tones and ambient gusts have no peak that they keep under.
        density = None if self.design.forcing in ("ambient", "machine") else self._peak_density
        motion = Motion(self.design, self.sample_rate_hz, self._sampled_modes, density)
        forcing = None if self.design.has_shaker else self._forcing(level_rms, rng.spawn(1)[0])
        run = _Run(motion, forcing, self._sensors, self.sample_rate_hz, self._state, level_rms, rng)
        if self._hammer:
            run.hand = Hand(
                self._hammer, self.sample_rate_hz, self._state, rng, is_automatic=strikes
            )
        return run

    def _forcing(self, level_rms: float, rng: np.random.Generator) -> Forcing:
        arguments = level_rms, self.band_hz[1], self.sample_rate_hz, rng
        if self.design.forcing == "machine":
            return MachineForcing(*arguments, has_bolts=self.design.structure == "lap-joint")
        return AmbientForcing(*arguments)

    def _nominal_rms(self, modes: Modes) -> Array:
        """Each channel's, from its resonances.

        Under noise of one-sided density G, a resonator's velocity has the mean square G / (8 z w).
        """
        if self.design.has_shaker:
            modes, flat_density = modes.lowest(self._band_modes), 1 / np.ptp(self.band_hz)
            squares = modes.shares**2 @ (flat_density / (-8 * modes.poles.real))
            return np.append(NOMINAL_LEVEL_RMS, NOMINAL_LEVEL_RMS * np.sqrt(squares))
        forcing = self._forcing(self.nominal_level_rms, np.random.default_rng(0))
        densities = (modes.loads**2 * forcing.densities(modes.frequencies_hz)).sum(axis=0)
        densities[self._sampled_modes :] = 0
        squares = modes.shapes**2 @ (densities * np.abs(modes.poles) ** 2 / (-8 * modes.poles.real))
        rms: Array = np.sqrt(squares)
        return rms

    def _floor(self, sample_count: int) -> Array:
        """Shape (2, samples): its white acceleration, and that scaled to its RMS in the band."""
        in_band_rms = self.design.ambient_rms
        if in_band_rms is None and not self.design.has_shaker:
            in_band_rms = _FLOOR_OF_FORCING * self.design.forcing_rms
        if not in_band_rms:
            return np.zeros((2, sample_count))
        share_in_band = 2 * (self.band_hz[1] - self.band_hz[0]) / self.sample_rate_hz
        white = self._floor_rng.normal(0, in_band_rms / np.sqrt(share_in_band), sample_count)
        return np.array([white, white * np.sqrt(share_in_band)])

    def _base_density(self, frequencies_hz: Array) -> Array:
        """Per hertz, of a base that a drive which is flat in the band shakes at 1 m/s2."""
        return np.interp(frequencies_hz, *_colouring(self.band_hz), left=0, right=0)

    def _peak_density(self, frequencies_hz: Array) -> Array:
        """The same, or that of a base which is flat in the band, whichever is more."""
        return self._base_density(frequencies_hz).clip(min=1 / (self.band_hz[1] - self.band_hz[0]))

    def _shaken_base(self, sample_count: int) -> Array:
        step = 2 ** max(sample_count.bit_length() - 4, 0)  # Rounds up to a length that is fast.
        period = -(-sample_count // step) * step
        first, last = (round(edge * period / self.sample_rate_hz) for edge in self.band_hz)
        densities = self._base_density(np.arange(first, last) * self.sample_rate_hz / period)
        spectrum = np.zeros(period // 2 + 1, dtype=np.complex64)
        draws = self._rng.standard_normal(2 * (last - first), dtype=np.float32).view(np.complex64)
        spectrum[first:last] = draws * np.sqrt(densities * self.sample_rate_hz * period / 4)
        return np.fft.irfft(spectrum, period)[:sample_count].astype(np.float64)


def refuse_if_lost(state: SimulatorState) -> None:
    if state.fault == "lost_device":
        raise DeviceError("the simulated device is lost: set its fault to none", Recovery.RECONNECT)


@lru_cache(maxsize=16)
def _colouring(band_hz: tuple[float, float]) -> tuple[Array, Array]:
    """Frequencies across the band, and the shaker's power gain at each, with an integral of 1."""
    frequencies_hz = np.geomspace(*band_hz, 1000)
    powers = Shaker(band_hz, band_hz[1] / ALIAS_FREE_RATIO).gain(frequencies_hz) ** 2
    return frequencies_hz, powers / np.trapezoid(powers, frequencies_hz)


class _Run:
    """One unbroken stretch of measurement."""

    def __init__(
        self,
        motion: Motion,
        forcing: Forcing | None,
        sensors: Sensors,
        sample_rate_hz: float,
        state: SimulatorState,
        level_rms: float,
        rng: np.random.Generator,
    ) -> None:
        self.motion = motion
        self.hand: Hand | None = None
        self._forcing = forcing
        self._forces = np.empty((0, 0))
        self._sensors = sensors
        self._step_s = 1 / sample_rate_hz
        self._level_rms = level_rms
        self._rng = rng
        self._elapsed = int(rng.integers(1000)) * _EPOCH_SAMPLES
        self._epoch_energy = 0.0
        self.take_on(state)

    def take_on(self, state: SimulatorState) -> None:
        self.state = state
        self.motion.tune(state, self._level_rms)

    def measure(self, base: Array, target: SimulatorState) -> NDArray[np.float32]:
        """`base` has two rows: its acceleration, and as much of it as counts towards the level."""
        if (state := approach(self.state, target, self.motion.beam, 0)) != self.state:
            self.take_on(state)
        start, count = 0, base.shape[1]
        samples = np.empty((len(self._sensors.channels) + bool(self.hand), count), np.float32)
        while start < count:
            stop = start + _EPOCH_SAMPLES - self._elapsed % _EPOCH_SAMPLES
            acceleration, felt = base[:, start:stop]
            self._measure_within_epoch(acceleration, felt, samples[:, start:stop])
            if self._elapsed % _EPOCH_SAMPLES == 0:
                self._end_epoch(target)
            start = stop
        return samples

    def _measure_within_epoch(self, base: Array, felt: Array, samples: NDArray[np.float32]) -> None:
        if self._forcing is None:
            loads = base
        else:
            if not (done := self._elapsed % _EPOCH_SAMPLES):
                self._forces = self._forcing.stretch(_EPOCH_SAMPLES, self.state)
            forces = self._forces[:, done : done + len(base)]
            loads, felt = np.vstack([base, forces]), np.vstack([felt, forces])
        inputs = loads
        if self.hand:
            force_n = self.hand.force_n(len(base), self.state)
            samples[-1] = self.hand.reading(force_n)
            samples, inputs = samples[:-1], np.zeros((1 + len(FORCE_POSITIONS), len(base)))
            inputs[: len(np.atleast_2d(loads))] = loads
            inputs[self.state.hammer_point] += force_n / self.hand.hammer.mass_kg
        responses = self.motion.advance(inputs)
        samples[:] = responses if self._forcing else np.vstack([base, responses])
        noise = self._rng.standard_normal(samples.shape[::-1], dtype=np.float32).T
        first_s = self._elapsed * self._step_s
        self._sensors.read(samples, self.state, self._level_rms, first_s, self._step_s, noise)
        self._elapsed += len(base)
        self._epoch_energy += float(np.vdot(felt, felt))

    def _end_epoch(self, target: SimulatorState) -> None:
        self._level_rms = float(np.sqrt(self._epoch_energy / _EPOCH_SAMPLES))
        self._epoch_energy = 0.0
        epoch_s = _EPOCH_SAMPLES * self._step_s
        self.take_on(approach(self.state, target, self.motion.beam, epoch_s))
        self._sensors.drift.advance(epoch_s)
        if self.state.fault == "dropped_samples":
            # The structure moves on unseen, and the record is spliced with no sign of it.
            lost = self._rng.integers(*_DROPPED_SAMPLES)
            no_forces = np.zeros((len(FORCE_POSITIONS) * bool(self.hand), lost))
            forces = self._forcing.stretch(int(lost), self.state) if self._forcing else no_forces
            self.motion.advance(np.vstack([np.zeros(lost), *forces]))


def _round(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")

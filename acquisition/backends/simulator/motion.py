"""How the shaker and the structure move, continuously from block to block."""

from collections.abc import Callable

import numpy as np

from boltwatch.acquisition.backends.simulator.friction import STEP_SAMPLES, ComplexArray, Microslip
from boltwatch.acquisition.backends.simulator.joint import NOMINAL_LEVEL_RMS, Array
from boltwatch.acquisition.backends.simulator.modes import Modes, solve_modes
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState

_CHUNK = 32
_LAGS = np.maximum(np.arange(_CHUNK) - np.arange(_CHUNK)[:, None], -1)
"""From an input's sample to an output's. -1 is the future, and picks a kernel's closing zero."""

_GAIN_M_S2_PER_V = 20.0
_SHAKER_TAPS, _SHAKER_LINES = 64, 1024

_LEVEL_STEP = 0.01
"""Levels are rounded to this ratio, well under their own scatter, so that solutions recur."""
_LEVEL_RANGE_RMS = (0.01, 1000.0)
_COUPLING_RATIO = 0.02
"""The vibrometer's high-pass corner, over the first natural frequency."""
_PEAK_OF_RMS = 4.0
"""A mode's envelope under random vibration is above this a ten-millionth of the time."""
_NEAR_SLIPPING = 0.85
"""Of the size at which a mode slips. It allows for the samples between two chunks' starts."""
_LEAST_PARTICIPATION = 0.05
"""A mode that the base hardly moves slips no sooner for that."""


class ModalFilter:
    """A bank of one-pole filters, run as a few matrix products instead of a loop over samples.

    ``x[n] = poles * x[n-1] + u[n] @ loads``, and ``y[n] = Re(residues @ x[n]) + direct @ u[n]``.

    The caller keeps the state `x`, so one filter can take over from another without a jump.

    Parameters
    ----------
    poles
        Shape (poles,), inside the unit circle.
    residues
        Shape (outputs, poles).
    direct
        Shape (outputs, inputs), or (outputs,) for one input.
    loads
        Shape (inputs, poles). By default one input loads every pole alike.
    """

    def __init__(
        self, poles: ComplexArray, residues: ComplexArray, direct: Array, loads: Array | None = None
    ) -> None:
        self.poles = poles
        loads = np.ones((1, len(poles))) if loads is None else loads
        self.residues, self.loads = residues, loads
        self.direct = direct.reshape(len(residues), len(loads))
        self._powers = np.vander(poles, _CHUNK + 1, increasing=True).T
        impulses = residues[:, None, :] * self._powers
        kernels = loads @ impulses.real.transpose(0, 2, 1)
        kernels[..., 0] += self.direct
        kernels[..., _CHUNK] = 0
        self._forced = kernels.take(_LAGS, axis=2).reshape(len(residues), -1, _CHUNK)
        # Complex arrays viewed as pairs of reals keep every product real.
        self._free = _as_pairs(impulses[:, 1:].conj()).transpose(0, 2, 1)
        self._charge = _as_pairs(loads[:, None] * self._powers[_CHUNK - 1 :: -1])

    def run(self, state: ComplexArray, signals: Array) -> tuple[Array, ComplexArray]:
        """From (inputs, samples) to (outputs, samples), and the state after the last sample."""
        outputs, states = self.trace(state, signals)
        return outputs, states[-1]

    def trace(self, state: ComplexArray, signals: Array) -> tuple[Array, ComplexArray]:
        """As `run`, with the states every few samples from first to last: (times, poles)."""
        signals = np.atleast_2d(signals)
        input_count, sample_count = signals.shape
        whole, rest = divmod(sample_count, _CHUNK)
        chunks = np.zeros((whole + 1, input_count, _CHUNK))
        body, tail = signals[:, : whole * _CHUNK], signals[:, whole * _CHUNK :]
        chunks[:-1] = body.reshape(input_count, whole, _CHUNK).transpose(1, 0, 2)
        chunks[-1, :, :rest] = tail
        rows = chunks.reshape(whole + 1, -1)

        # The state at the start of every chunk, by a scan that doubles its reach at each step.
        charges = rows[:-1] @ self._charge.reshape(rows.shape[1], -1)
        starts = np.vstack([state, charges.view(np.complex128)])
        reach, decay = 1, self._powers[_CHUNK]
        while reach <= whole:
            starts[reach:] += decay * starts[:-reach]
            reach, decay = 2 * reach, decay * decay

        outputs = rows @ self._forced + _as_pairs(starts) @ self._free
        last_charge = np.einsum("is,isp->p", tail, self._charge[:, _CHUNK - rest :])
        state = self._powers[rest] * starts[-1] + last_charge.view(np.complex128)
        return outputs.reshape(len(outputs), -1)[:, :sample_count], np.vstack([starts, state])


def _as_pairs(values: ComplexArray) -> Array:
    return np.ascontiguousarray(values).view(np.float64)


class Shaker:
    """An electrodynamic shaker with its amplifier, suited to a band.

    Its suspension resonates near the bottom and its armature above the top. In between, the
    coil's inductance lets the acceleration sag by about 5 dB.
    """

    def __init__(self, band_hz: tuple[float, float], sample_rate_hz: float) -> None:
        bottom, top = 2 * np.pi * np.array(band_hz)
        suspension, coil, armature = 1.5 * bottom, 0.4 * top, 1.6 * top
        poles = np.concatenate(
            [_resonance(suspension, 0.35), [-coil], _resonance(armature, 0.08)], dtype=complex
        )
        # Partial fractions of s^2 / prod(s - pole).
        self._poles = poles
        self._residues = _GAIN_M_S2_PER_V * coil * armature**2 * poles**2 / _gaps(poles)

        # The bilinear rule would warp the armature into the band. So the poles that ring for long
        # are kept exactly, with both zeros, and a short filter makes up the rest of the gain.
        armature_rings = armature < np.pi * sample_rate_hz / 2
        kept = np.exp((poles if armature_rings else poles[:3]) / sample_rate_hz)
        residues = kept ** (len(kept) - 3) * (kept - 1) ** 2 / _gaps(kept)
        self._filter = ModalFilter(kept, residues[None], np.zeros(1))
        self._state = np.zeros(len(kept), dtype=complex)
        cycles = np.fft.rfftfreq(_SHAKER_LINES).clip(min=0.1 / _SHAKER_LINES)
        delays = np.exp(-2j * np.pi * cycles)
        kept_gains = np.abs((1 - delays) ** 2 / (1 - kept * delays[:, None]).prod(axis=1))
        self._taps = _minimum_phase(self.gain(cycles * sample_rate_hz) / kept_gains)[:_SHAKER_TAPS]
        self._past_v = np.zeros(_SHAKER_TAPS)

    def gain(self, frequencies_hz: Array) -> Array:
        """The magnitude of the base's acceleration over the drive, in m/s2 per volt."""
        fractions = self._residues / (2j * np.pi * frequencies_hz[:, None] - self._poles)
        gains: Array = np.abs(fractions.sum(axis=1))
        return gains

    def shake(self, drive_v: Array) -> Array:
        """The base's acceleration in m/s2, carrying on from the last block."""
        drive_v = np.concatenate([self._past_v, drive_v])
        self._past_v = drive_v[-_SHAKER_TAPS:]
        shaped = np.convolve(drive_v, self._taps, "valid")[1:]
        accelerations, self._state = self._filter.run(self._state, shaped)
        base: Array = accelerations[0]
        return base


def _gaps(poles: ComplexArray) -> ComplexArray:
    """The product of each pole's differences from the others."""
    products: ComplexArray = (poles[:, None] - poles + np.eye(len(poles))).prod(axis=1)
    return products


def _minimum_phase(gains: Array) -> Array:
    """The promptest impulse response with these gains from 0 Hz to Nyquist, by the cepstrum."""
    cepstrum = np.fft.irfft(np.log(gains))
    causal = cepstrum[: len(gains)]
    causal[1:-1] *= 2
    return np.fft.irfft(np.exp(np.fft.rfft(causal, len(cepstrum))))


def _resonance(angular_frequency: float, damping_ratio: float) -> np.ndarray:
    return np.roots([1, 2 * damping_ratio * angular_frequency, angular_frequency**2])


class Motion:
    """A structure that starts at rest. Between calls of `tune` it is linear, until a mode slips.

    `noise_density` gives the (m/s2)^2/Hz at each Hz of the base's usual random vibration, at a
    level of 1 m/s2. A mode slips when it swings further than that would take it at the present
    level. Without it, none does.
    """

    def __init__(
        self,
        design: RigDesign,
        sample_rate_hz: float,
        mode_count: int,
        noise_density: Callable[[Array], Array] | None = None,
    ) -> None:
        self.beam = design.beam
        self._design = design
        self._sample_rate_hz = sample_rate_hz
        self._mode_count = mode_count
        self._coordinates = np.zeros(mode_count + design.has_shaker, dtype=complex)
        self._filter: ModalFilter
        self._noise_density = noise_density
        self._microslip: Microslip | None = None
        self._step_sizes = np.zeros(len(self._coordinates))
        self._step_done = 0
        self._takes_forces = design.has_hammer

    def tune(self, state: SimulatorState, level_rms: float) -> None:
        """Take on the modes of this state and level, keeping the present motion."""
        steps = round(np.log(np.clip(level_rms, *_LEVEL_RANGE_RMS)) / _LEVEL_STEP)
        level_rms = float(np.exp(steps * _LEVEL_STEP))
        modes = solve_modes(self._design, state, level_rms).lowest(self._mode_count)
        if self._design.has_shaker:
            self._filter = _velocity_filter(modes, self._sample_rate_hz, self._takes_forces)
        else:
            self._filter = _acceleration_filter(modes, self._sample_rate_hz)
        if self._noise_density and self._design.microslip and modes.slips_per_level.any():
            self._microslip = self._joints(modes, level_rms, self._noise_density)

    def _joints(
        self, modes: Modes, level_rms: float, density: Callable[[Array], Array]
    ) -> Microslip:
        """The sliders' strengths come from the tight structure, and so never follow a level."""
        tight = solve_modes(self._design, SimulatorState(), NOMINAL_LEVEL_RMS)
        tight = tight.lowest(self._mode_count)
        variances = density(tight.frequencies_hz) * self._sample_rate_hz**2 / -tight.poles.real / 4
        participations = np.maximum(np.abs(tight.participations), _LEAST_PARTICIPATION)
        loads = np.abs(self._filter.loads[0, : self._mode_count] / modes.participations)
        peaks = _PEAK_OF_RMS * np.sqrt(variances) * participations * loads
        spare = (0, len(self._coordinates) - self._mode_count)  # The vibrometer's own pole.
        return Microslip(
            poles=self._filter.poles,
            peaks_per_level=np.pad(peaks, spare, constant_values=np.finfo(np.float32).max),
            slips_per_level=np.pad(modes.slips_per_level, spare),
            level_rms=level_rms,
            derivative=1 if self._design.has_shaker else 2,
        )

    def settle(self, density: Callable[[Array], Array], rng: np.random.Generator) -> None:
        """Jump to a motion that long shaking could have left, given (m/s2)^2/Hz at each Hz."""
        poles = self._filter.poles
        frequencies_hz = np.angle(poles) * self._sample_rate_hz / (2 * np.pi)
        variances = density(frequencies_hz) * self._sample_rate_hz / 2 / (1 - np.abs(poles) ** 2)
        self._coordinates = np.sqrt(variances / 2) * rng.normal(size=2 * len(poles)).view(complex)

    def advance(self, inputs: Array) -> Array:
        """From the base's acceleration, and any forces, to each response in m/s or m/s2."""
        linear, slip, done = self._filter, self._microslip, self._step_done
        responses, states = linear.trace(self._coordinates, inputs)
        self._step_done = (done + responses.shape[1]) % STEP_SAMPLES
        largest = np.maximum(np.abs(states).max(axis=0), self._step_sizes)
        if slip is None or (largest < _NEAR_SLIPPING * slip.sticking_sizes).all():
            self._coordinates = states[-1]
            self._step_sizes = np.zeros_like(largest)
            return responses
        inputs = np.atleast_2d(inputs)
        history, self._coordinates, self._step_sizes = slip.run(
            self._coordinates, self._step_sizes, done, linear.loads.T @ inputs
        )
        return (linear.residues @ history).real + linear.direct @ inputs


def _velocity_filter(modes: Modes, sample_rate_hz: float, takes_forces: bool) -> ModalFilter:
    """Samples the impulse response of ``1/s - sum(share * s / (s^2 + 2 z w s + w^2))``.

    The poles are therefore exact at any sample rate. The first input is the base's acceleration.
    """
    poles = modes.poles
    relative = -modes.shares * poles / (1j * poles.imag)
    residues = np.hstack([relative, np.ones((len(relative), 1))]) / sample_rate_hz
    loads = np.ones((1, len(poles) + 1))
    if takes_forces:
        loads = np.vstack([loads, np.pad(-modes.loads / modes.participations, ((0, 0), (0, 1)))])
    return ModalFilter(
        poles=np.exp(np.append(poles, -_COUPLING_RATIO * abs(poles[0])) / sample_rate_hz),
        residues=residues,
        direct=-residues.real @ loads.T / 2,  # The response starts with a jump: take its middle.
        loads=loads,
    )


def _acceleration_filter(modes: Modes, sample_rate_hz: float) -> ModalFilter:
    """Samples the impulse response of ``sum(shape * load * s^2 / (s^2 + 2 z w s + w^2))``.

    The first input is the base's acceleration, which loads the modes through their inertia.
    """
    loads = np.vstack([-modes.participations, modes.loads])
    poles = np.exp(modes.poles / sample_rate_hz)
    residues = modes.poles**2 * modes.shapes / (1j * modes.poles.imag * sample_rate_hz)
    # A steady force accelerates nothing, and a steady base carries every sensor along.
    direct = -(residues / (1 - poles)).real @ loads.T
    direct[:, 0] += 1
    return ModalFilter(poles, np.asarray(residues, np.complex128), direct, loads)

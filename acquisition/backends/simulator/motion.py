"""How the shaker and the structure move, continuously from block to block."""

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.backends.simulator.joint import Array
from boltwatch.acquisition.backends.simulator.modes import Modes, solve_modes
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState

ComplexArray = NDArray[np.complex128]

_CHUNK = 32
_LAGS = np.arange(_CHUNK) - np.arange(_CHUNK)[:, None]


_GAIN_M_S2_PER_V = 20.0

_LEVEL_STEP = 0.01
"""Levels are rounded to this ratio, well under their own scatter, so that solutions recur."""
_LEVEL_RANGE_RMS = (0.01, 1000.0)
_COUPLING_RATIO = 0.02
"""The vibrometer's high-pass corner, over the first natural frequency."""


class ModalFilter:
    """A bank of one-pole filters, run as a few matrix products instead of a loop over samples.

    ``x[n] = poles * x[n-1] + u[n]``, and ``y[n] = Re(residues @ x[n]) + direct * u[n]``.

    The caller keeps the state `x`, so one filter can take over from another without a jump.

    Parameters
    ----------
    poles
        Shape (poles,), inside the unit circle.
    residues
        Shape (outputs, poles).
    direct
        Shape (outputs,).
    """

    def __init__(self, poles: ComplexArray, residues: ComplexArray, direct: Array) -> None:
        self.poles = poles
        self._powers = np.vander(poles, _CHUNK + 1, increasing=True).T
        impulses = residues[:, None, :] * self._powers
        kernels = impulses.real.sum(axis=2)
        kernels[:, 0] += direct
        self._forced = np.where(_LAGS >= 0, kernels[:, _LAGS], 0)
        # Complex arrays viewed as pairs of reals keep every product real.
        self._free = _as_pairs(impulses[:, 1:].conj()).transpose(0, 2, 1)
        self._charge = _as_pairs(self._powers[_CHUNK - 1 :: -1])

    def run(self, state: ComplexArray, signal: Array) -> tuple[Array, ComplexArray]:
        """The outputs, shape (outputs, samples), and the state after the last sample."""
        whole, rest = divmod(len(signal), _CHUNK)
        chunks = np.zeros((whole + 1, _CHUNK))
        chunks.ravel()[: len(signal)] = signal

        # The state at the start of every chunk, by a scan that doubles its reach at each step.
        starts = np.vstack([state, (chunks[:-1] @ self._charge).view(np.complex128)])
        reach, decay = 1, self._powers[_CHUNK]
        while reach <= whole:
            starts[reach:] += decay * starts[:-reach]
            reach, decay = 2 * reach, decay * decay

        outputs = chunks @ self._forced + _as_pairs(starts) @ self._free
        last_charge = (chunks[-1, :rest] @ self._charge[_CHUNK - rest :]).view(np.complex128)
        state = self._powers[rest] * starts[-1] + last_charge
        return outputs.reshape(len(outputs), -1)[:, : len(signal)], state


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
        # Partial fractions of s^2 / prod(s - pole), each made discrete by the bilinear rule.
        gaps = poles[:, None] - poles + np.eye(len(poles))
        residues = _GAIN_M_S2_PER_V * coil * armature**2 * poles**2 / gaps.prod(axis=1)
        above, below = 2 * sample_rate_hz + poles, 2 * sample_rate_hz - poles
        self._filter = ModalFilter(
            poles=np.asarray(above / below, np.complex128),
            residues=(residues * (1 / below + 1 / above))[None],
            direct=-(residues / above).real.sum(keepdims=True),
        )
        self._state = np.zeros(len(poles), dtype=complex)

    def shake(self, drive_v: Array) -> Array:
        """The base's acceleration in m/s2, carrying on from the last block."""
        accelerations, self._state = self._filter.run(self._state, drive_v)
        base: Array = accelerations[0]
        return base


def _resonance(angular_frequency: float, damping_ratio: float) -> np.ndarray:
    return np.roots([1, 2 * damping_ratio * angular_frequency, angular_frequency**2])


class Motion:
    """A structure that starts at rest. Between calls of `tune` it is linear."""

    def __init__(self, design: RigDesign, sample_rate_hz: float, mode_count: int) -> None:
        self._design = design
        self._sample_rate_hz = sample_rate_hz
        self._mode_count = mode_count
        self._coordinates = np.zeros(mode_count + 1, dtype=complex)
        self._filter: ModalFilter

    def tune(self, state: SimulatorState, level_rms: float) -> None:
        """Take on the modes of this state and level, keeping the present motion."""
        steps = round(np.log(np.clip(level_rms, *_LEVEL_RANGE_RMS)) / _LEVEL_STEP)
        modes = solve_modes(self._design, state, float(np.exp(steps * _LEVEL_STEP)))
        self._filter = _velocity_filter(modes.lowest(self._mode_count), self._sample_rate_hz)

    def settle(
        self, density: float, band_hz: tuple[float, float], rng: np.random.Generator
    ) -> None:
        """Jump to a motion that long shaking could have left, with `density` in (m/s2)^2/Hz."""
        poles = self._filter.poles
        frequencies_hz = np.angle(poles) * self._sample_rate_hz / (2 * np.pi)
        is_driven = (band_hz[0] < frequencies_hz) & (frequencies_hz < band_hz[1])
        variances = is_driven * density * self._sample_rate_hz / 2 / (1 - np.abs(poles) ** 2)
        self._coordinates = np.sqrt(variances / 2) * rng.normal(size=2 * len(poles)).view(complex)

    def advance(self, base: Array) -> Array:
        """Each vibrometer's velocity in m/s, shape (responses, samples)."""
        velocities, self._coordinates = self._filter.run(self._coordinates, base)
        return velocities


def _velocity_filter(modes: Modes, sample_rate_hz: float) -> ModalFilter:
    """Samples the impulse response of ``1/s - sum(share * s / (s^2 + 2 z w s + w^2))``.

    The poles are therefore exact at any sample rate.
    """
    natural = 2 * np.pi * modes.frequencies_hz
    poles = natural * (-modes.damping_ratios + 1j * np.sqrt(1 - modes.damping_ratios**2))
    relative = -modes.shares * poles / (1j * poles.imag)
    residues = np.hstack([relative, np.ones((len(relative), 1))]) / sample_rate_hz
    return ModalFilter(
        poles=np.exp(np.append(poles, -_COUPLING_RATIO * natural[0]) / sample_rate_hz),
        residues=residues,
        direct=-residues.real.sum(axis=1) / 2,  # The response starts with a jump: take its middle.
    )

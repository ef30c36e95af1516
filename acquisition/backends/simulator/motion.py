"""The structure's velocity under base acceleration, continuous from block to block."""

import numpy as np

from boltwatch.acquisition.backends.simulator.elements import Array
from boltwatch.acquisition.backends.simulator.modal_filter import ModalFilter
from boltwatch.acquisition.backends.simulator.modes import Modes, solve_modes
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState

_LEVEL_STEP = 0.01
"""Levels are rounded to this ratio, well under their own scatter, so that solutions recur."""
_LEVEL_RANGE_RMS = (0.01, 1000.0)
_COUPLING_RATIO = 0.02
"""The vibrometer's high-pass corner, over the first natural frequency."""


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

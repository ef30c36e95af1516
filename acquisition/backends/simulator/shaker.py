"""An electrodynamic shaker with its amplifier: volts in, base acceleration out."""

import numpy as np

from boltwatch.acquisition.backends.simulator.elements import Array
from boltwatch.acquisition.backends.simulator.modal_filter import ModalFilter

_GAIN_M_S2_PER_V = 20.0


class Shaker:
    """Suited to a band: its suspension resonates near the bottom and its armature above the top.

    In between, the coil's inductance lets the acceleration sag by about 5 dB.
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

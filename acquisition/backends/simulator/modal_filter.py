"""A bank of one-pole filters, run as a few matrix products instead of a loop over samples."""

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.backends.simulator.elements import Array

ComplexArray = NDArray[np.complex128]

_CHUNK = 32
_LAGS = np.arange(_CHUNK) - np.arange(_CHUNK)[:, None]


class ModalFilter:
    """``x[n] = poles * x[n-1] + u[n]``, and ``y[n] = Re(residues @ x[n]) + direct * u[n]``.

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

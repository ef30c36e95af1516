"""Takes a sensor's drift out of a record's lines.

A record that ends far from where it began leaks into every line, as a ramp does. That leakage is in
one channel alone, so it would pass for a change of the mode shapes.
"""

import numpy as np
from numpy.typing import NDArray

TELLING_LINES = slice(3, 11)
"""Above these may lie modes, and those below hold the drift's bend as well as its ramp."""
AGREEMENT = 0.96
"""The share of their imaginary parts' power that a ramp must explain. Noise all but never does."""


def without_drift(spectra: NDArray[np.complex64], length: int) -> NDArray[np.complex64]:
    """From 0 Hz, of records with `length` samples. A channel that shows no ramp stays as it is."""
    measured = spectra[:, TELLING_LINES].imag
    expected = _ramp(measured.shape[1] + TELLING_LINES.start, length)[TELLING_LINES].imag
    rises = measured @ expected / (expected @ expected)
    rises *= rises * (measured @ expected) > AGREEMENT * np.vecdot(measured, measured)
    if not rises.any():
        return spectra
    return np.asarray(spectra - rises[:, None] * _ramp(spectra.shape[1], length), np.complex64)


def _ramp(count: int, length: int) -> NDArray[np.complex128]:
    """The first lines of a rise from 0 to 1, less its mean."""
    return np.append(0, 1 / np.expm1(-2j * np.pi / length * np.arange(1, count)))

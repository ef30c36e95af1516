"""Short names for the kinds of array."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def squared_sizes(values: NDArray[np.inexact]) -> Floats:
    """In double precision, whose range the squares of single-precision values may need."""
    sizes: Floats = np.abs(values).astype(np.float64, copy=False)
    sizes *= sizes
    return sizes

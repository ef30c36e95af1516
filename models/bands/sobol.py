"""Sobol' indices from a polynomial chaos expansion fitted to samples (thesis, section 4.2)."""

from itertools import product

import numpy as np
from numpy.polynomial.legendre import legvander

from boltwatch.models.arrays import Floats


def sobol_indices(inputs: Floats, outputs: Floats, degree: int) -> Floats:
    """The share of the output's variance that each input explains alone.

    Each input is made uniform by its ranks, so Legendre's polynomials are orthonormal for any
    distribution. Inputs given together must be independent; a single one needs no such thing.

    Parameters
    ----------
    inputs
        Shape (samples, inputs).
    outputs
        Shape (samples,), not all equal.
    degree
        The highest total degree of the expansion's terms.

    Returns
    -------
    First-order indices, shape (inputs,).
    """
    input_count = inputs.shape[1]
    orders = np.array(
        [term for term in product(range(degree + 1), repeat=input_count) if sum(term) <= degree]
    )
    norms = np.sqrt(2 * np.arange(degree + 1) + 1)
    terms = np.ones((len(outputs), len(orders)))
    for column, order in zip(inputs.T, orders.T, strict=True):
        terms *= (legvander(_uniform(column), degree) * norms)[:, order]
    coefficients = np.linalg.lstsq(terms, outputs)[0]
    is_alone = (orders > 0) & (orders == orders.sum(axis=1, keepdims=True))
    # Variances over the samples, and not squared coefficients, stay right when values are tied.
    indices: Floats = (terms @ (coefficients[:, None] * is_alone)).var(axis=0) / outputs.var()
    return indices


def _uniform(values: Floats) -> Floats:
    """Mid-ranks, spread over (-1, 1)."""
    ordered = np.sort(values)
    below, through = ordered.searchsorted(values, "left"), ordered.searchsorted(values, "right")
    return (below + through) / len(values) - 1

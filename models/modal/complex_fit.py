"""Poles from spectra with phase, by a local rational model.

Near a mode, response = (r / (f - p) + smooth) * excitation + t / (f - p) + smooth. The second
part is what the record's two ends leak into its lines. It shares the pole, so no window is needed
(McKelvey and Guérin, "Non-parametric frequency response estimation using a local rational
model", 2012). The neighbouring poles are terms too, so that close modes do not pull each other.
"""

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Complexes, Floats
from boltwatch.models.modal.lines import (
    BINS,
    RIDGE,
    TINY,
    Lines,
    PoleFits,
    Windows,
    correlated_widening,
    with_neighbours,
)

CLEAR_SIGMAS = 7.0
"""A residue of this many standard errors has a clarity of 1. It is so many because a pole that is
free to move finds the noise's highest peak; more would lose faint modes."""
SMALLEST_NOISE = 1e-4
"""Relative to the window's RMS. Below this, what is left is the model's own error."""
OFF_AXIS_HZ = 1e-12j
"""Keeps an undamped pole that lies on a bin from dividing by zero."""
SMOOTH_SHARE = 0.25
"""With less of its power from bin to bin, a residual is not noise."""
SETTLED_SIGMAS = 0.5
"""A step under this many standard errors ends the fit: further ones cost time and change little."""


def fit_complex(lines: Lines, windows: Windows, poles_hz: Complexes, steps: int) -> PoleFits:
    """Move the rising poles for at most `steps` steps, stopping once all have settled."""
    sums = windows.sum(lines.against_excitation)
    excitation = sums[0].real + TINY
    bin_hz = sums[1].real / excitation
    weights = np.sqrt(excitation)
    # From here on, the axes are poles, then responses or terms, and then bins.
    pooled = (sums / weights).transpose(1, 0, 2)
    direct, leakage, measured = pooled[:, :1], pooled[:, 2:3], pooled[:, 3:]

    # Terms 0 to 2 are the pole and its neighbours, 3 and 4 a sloping background, and 5 to 8 the
    # leakage through the same three poles and a constant.
    count = 9 if lines.is_steady else 5
    terms = np.empty((len(poles_hz), count, BINS), np.complex128)
    terms[:, 3:4] = direct
    terms[:, 4] = direct[:, 0] * (bin_hz - windows.centres_hz[:, None])
    terms[:, 8:] = leakage
    ridge = RIDGE * np.eye(count)
    freedom = np.maximum((windows.counts > 0).sum(axis=1, keepdims=True) - (count + 1), 1.0)
    least_power = SMALLEST_NOISE**2 * _power(measured) + TINY
    off_axis_hz = bin_hz[:, None] + OFF_AXIS_HZ

    for _ in range(max(steps, 1)):
        resonances = np.reciprocal(off_axis_hz - with_neighbours(poles_hz)[..., None])
        np.multiply(resonances, direct, out=terms[:, :3])
        if lines.is_steady:
            np.multiply(resonances, leakage, out=terms[:, 5:8])
        adjoint = terms.conj().mT
        gram = (terms @ adjoint).mT
        # Transposed so, its rounding leaves the fitted curve alone, however alike two terms are.
        inverse = np.linalg.inv(gram + ridge * (gram.real + TINY)).mT
        coefficients = measured @ adjoint @ inverse
        fitted = coefficients @ terms
        residuals = measured - fitted
        noise = np.maximum(_power(residuals), least_power) / freedom
        # How the fitted and the measured curve change with the pole. Using one as the instrument
        # for the other makes the step exact for a lone mode, and unbiased by noise.
        slopes = fitted * resonances[:, :1]
        slopes -= slopes @ adjoint @ inverse @ terms
        products = np.vecdot(slopes, np.array([slopes, measured * resonances[:, :1], residuals]))
        information, leverage, pull = (products / noise).sum(axis=2)
        information = information.real + TINY
        uncertainties_hz = np.sqrt(0.5 / information)  # Half the variance is the real part's.
        if not steps:
            break
        moves = pull / (leverage + TINY)
        distances = np.abs(moves)
        # No step is longer than half the way to the window's edge.
        poles_hz = poles_hz + moves / np.maximum(2 * distances / windows.half_spans_hz, 1)
        if (distances < SETTLED_SIGMAS * uncertainties_hz).all():
            break

    floors = CLEAR_SIGMAS * np.sqrt(noise * np.abs(inverse[:, :1, 0])) + TINY
    noises = np.sqrt(noise * (windows.counts.sum(axis=1) / excitation.sum(axis=1))[:, None])
    # Noise on the reference gathers at the peak, where it does more harm than its mean suggests.
    pulls = np.vecdot(slopes.mT, residuals.mT / noise[:, None])
    uncertainties_hz = np.maximum(uncertainties_hz, np.sqrt(0.5 * _power(pulls)) / information)
    smooth_parts = np.vecdot(residuals[..., 1:], residuals[..., :-1]).real
    powers = noise * freedom
    uncertainties_hz *= correlated_widening((smooth_parts / powers).sum(axis=1) / powers.shape[1])
    # White noise has six times the variance in these.
    bends = residuals[..., 2:] - 2 * residuals[..., 1:-1] + residuals[..., :-2]
    is_smooth = _power(bends) < 6 * SMOOTH_SHARE * powers
    residues = np.abs(coefficients[..., 0])
    own = _power(residues) * gram[:, 0, 0].real + TINY
    misfits = np.sqrt(np.maximum(smooth_parts.sum(axis=1), 0) / own)
    return PoleFits(poles_hz, uncertainties_hz, residues, floors, noises, misfits, is_smooth)


def _power(values: NDArray[np.inexact]) -> Floats:
    """The squared magnitudes, summed over the last axis."""
    powers: Floats = np.vecdot(values, values).real
    return powers

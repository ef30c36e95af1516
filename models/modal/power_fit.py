"""Poles from spectra without phase: magnitudes, or a response whose excitation is unknown.

Near a mode the power is a Lorentzian peak, a skew term, the same two for each neighbouring pole,
and a constant. Errors are taken as proportional to the power (Whittle's likelihood), which suits
both the periodogram of random vibration and a clean curve; their size is estimated from the fit.
"""

import numpy as np

from boltwatch.models.arrays import Complexes, Floats, Indices, Mask
from boltwatch.models.modal.lines import (
    RIDGE,
    TINY,
    Lines,
    PoleFits,
    Windows,
    correlated_widening,
    with_neighbours,
)

# Prior scatter of the terms, relative to the peak's height: three peaks, three skews, the
# constant, and the steps in frequency and width. It matters only where the data say little.
PRIOR_SCATTER = np.array([1e3, 1e3, 1e3, 0.1, 3.0, 3.0, 1.0, 10.0, 10.0])
CONSTANT, SHIFT, GROWTH = 6, 7, 8
FREE_TERMS = 5
"""The mode's height, skew, frequency and width, and the constant. Neighbours are not counted."""
NARROWEST_LINES = 0.05
"""Keeps a peak's width, which is a divisor, off zero."""
RANDOM_BLUR_LINES = 0.25
"""In a random spectrum, a peak's width and place cannot be told to less than this."""
SMALLEST_DISPERSION = 1e-6
"""Even a clean curve is taken to be off by 0.1 %, since the model is only local."""
LEAST_POWER, LEAST_LOGGED_POWER = 1e-9, 1e-30
"""Of the window's highest: they keep the weights, and the logarithms, of empty bins finite."""
BACKGROUND_QUANTILE = 0.25
"""Of a window's bins: low enough to be off the peak, and high enough not to be a chance dip."""
LEAST_BACKGROUND_SHARE, LEAST_HEIGHT_SHARE = 0.5, 0.2
"""Of the background and of the last height. A step may fit negative powers, which these replace."""
LONGEST_STEPS = np.array([1.0, 0.5])
"""Steps are linearised, so one moves a half-width at most, and changes the width by 1.65 times."""
UNSETTLED_STEPS, SETTLED_SIGMAS = 2, 0.2
"""After the first steps, in which the weights still change, a move this small ends the fit."""
SWING_SHARE = 0.7
"""A step that takes back so much of the last shows a swing, which half the stride then damps."""
LEAST_CONTRAST, CONTRAST_SIGMAS, CONTRAST_TAIL = 0.5, 4, 6
"""A clear peak's power over the background's: a floor, deviations of chance, and a term for the
long tail of a mean of few lines. Lower ones would find fainter modes, and more false ones."""
MEDIAN_BEND = 0.6745 * 6**0.5
"""The median size of the second difference of standard normal noise."""


def fit_power(lines: Lines, poles_hz: Complexes, steps: int) -> tuple[PoleFits, Windows]:
    """Move the rising poles for at most `steps` steps, stopping once all have settled."""
    windows = Windows.around(lines, poles_hz)
    counts = windows.counts
    divisors = np.maximum(counts, 1)
    bin_hz = windows.sum(lines.frequencies_hz) / divisors
    power = windows.sum(lines.response_power) / divisors
    scales = power.max(axis=1) + TINY
    power /= scales[:, None]
    is_filled = windows.is_filled
    freedom = np.maximum(is_filled.sum(axis=1) - FREE_TERMS, 1)
    background = _quantile(power, is_filled, BACKGROUND_QUANTILE)[:, None] + LEAST_POWER
    least_model = LEAST_BACKGROUND_SHARE * background
    least_dispersion = _roughness(power, counts).clip(SMALLEST_DISPERSION, 1)
    dispersion = np.ones(len(poles_hz))

    # The first pass fits only the heights, which the slopes by the pole depend on.
    terms = np.zeros((len(PRIOR_SCATTER), *power.shape))
    terms[CONSTANT] = 1
    peak, design = terms[0], terms.transpose(1, 0, 2)
    offsets, widths = _set_resonances(terms, bin_hz, poles_hz, windows)
    heights = np.vecdot(peak * counts, power) / (np.vecdot(peak * counts, peak) + TINY)
    heights += LEAST_POWER
    model = 0.5 * (heights[:, None] * peak + background + _smoothed(power))
    strides, last_steps = np.ones((len(poles_hz), 2)), np.zeros((len(poles_hz), 2))

    for step in range(max(steps, 1) + 1):
        if is_moving := step > 0 and steps > 0:
            terms[SHIFT] = 2 * heights[:, None] * peak**2 * offsets
            terms[GROWTH] = terms[SHIFT] * offsets
        priors = dispersion[:, None] / PRIOR_SCATTER**2
        priors[:, :SHIFT] /= heights[:, None] ** 2
        coefficients, shift_variances = _solve(design, power, counts / model**2, priors)
        fitted = (coefficients[:, None] @ design)[:, 0]
        model = np.sqrt(model * np.maximum(fitted, least_model))
        errors = (power - fitted) / np.maximum(model, fitted)
        dispersion = np.maximum(np.vecdot(counts * errors, errors) / freedom, least_dispersion)
        heights = np.maximum(coefficients[:, 0], LEAST_HEIGHT_SHARE * heights)
        blur_hz = RANDOM_BLUR_LINES * windows.spacings_hz * np.sqrt(np.minimum(dispersion, 1))
        uncertainties_hz = np.maximum(widths * np.sqrt(dispersion * shift_variances), blur_hz)
        if is_moving:
            wanted = coefficients[:, SHIFT:].clip(-LONGEST_STEPS, LONGEST_STEPS)
            # Unchecked, a fit to noise swings or strays for ever, and rounding decides its end.
            if step > UNSETTLED_STEPS:
                strides[coefficients[:, 0] < 0] = 0  # With no peak, the slopes mean nothing.
            if step > UNSETTLED_STEPS + 1:
                strides[strides * wanted * last_steps < -SWING_SHARE * last_steps**2] /= 2
            last_steps = strides * wanted
            shifts, growths = last_steps.T
            moves = shifts * widths
            poles_hz = poles_hz.real + moves + 1j * np.maximum(widths * np.exp(growths), blur_hz)
            offsets, widths = _set_resonances(terms, bin_hz, poles_hz, windows)
            if step > UNSETTLED_STEPS and (np.abs(moves) < SETTLED_SIGMAS * uncertainties_hz).all():
                break

    # A peak must beat what chance would raise among this many lines of this much scatter.
    chance = dispersion / np.maximum(np.pi * widths / windows.spacings_hz, 1)
    contrast = LEAST_CONTRAST + CONTRAST_SIGMAS * np.sqrt(chance) + CONTRAST_TAIL * chance
    visible_widths = np.hypot(widths, 0.5 * windows.spacings_hz)  # A line's own half-width.
    around = np.maximum(model, _smoothed(_smoothed(power)))
    noises = np.sqrt(scales * _quantile(around, is_filled, BACKGROUND_QUANTILE))[:, None]
    floors = noises * (np.sqrt(contrast) * visible_widths)[:, None] + TINY
    # The peak's area, as far as the lines show it: a sharp one may tower between two of them.
    areas = np.maximum(coefficients[:, 0], 0) * np.vecdot(peak, counts)
    residues = np.sqrt(scales * areas * windows.spacings_hz * visible_widths / np.pi)[:, None]
    errors *= is_filled
    smooth = np.vecdot(errors[:, 1:], errors[:, :-1]) / freedom
    first_counts = windows.edges[:, 1] - windows.edges[:, 0]
    uncertainties_hz *= correlated_widening(smooth * first_counts / dispersion)
    misfits = np.sqrt(np.maximum(smooth, 0)) / 2  # From power to magnitude.
    fits = PoleFits(poles_hz, uncertainties_hz, residues, floors, noises, misfits, noises < 0)
    return fits, windows


def _solve(design: Floats, power: Floats, weights: Floats, priors: Floats) -> tuple[Floats, Floats]:
    """Each window's coefficients, and the variance of its shift. `priors` are precisions."""
    weighted = design * weights[:, None]
    precision = weighted @ design.mT
    diagonal = precision.reshape(len(power), -1)[:, :: len(PRIOR_SCATTER) + 1]
    diagonal += priors + RIDGE * diagonal
    sides = np.zeros((*priors.shape, 2))
    sides[..., 0] = np.vecdot(weighted, power[:, None])
    sides[:, SHIFT, 1] = 1
    solved = np.asarray(np.linalg.solve(precision, sides), np.float64)
    return solved[..., 0], np.abs(solved[:, SHIFT, 1])


def _set_resonances(
    terms: Floats, bin_hz: Floats, poles_hz: Complexes, windows: Windows
) -> tuple[Floats, Floats]:
    """Fill in the peaks and skews. Returns the bins' offsets in half-widths, and those widths."""
    poles = with_neighbours(poles_hz).T
    widths = np.maximum(np.abs(poles.imag), NARROWEST_LINES * windows.spacings_hz)
    offsets = (bin_hz - poles.real[..., None]) / widths[..., None]
    np.reciprocal(1 + offsets**2, out=terms[:3])
    np.multiply(offsets, terms[:3], out=terms[3:6])
    return offsets[0], widths[0]


def _smoothed(power: Floats) -> Floats:
    smooth = power.copy()
    smooth[:, 1:-1] = 0.5 * power[:, 1:-1] + 0.25 * (power[:, :-2] + power[:, 2:])
    return smooth


def _roughness(power: Floats, counts: Indices) -> Floats:
    """The dispersion that shows from line to line, which no overfitted spike can hide."""
    bends = np.abs(np.diff(np.log(power + LEAST_LOGGED_POWER), 2)) * np.sqrt(counts[:, 1:-1])
    filled = counts[:, :-2] * counts[:, 1:-1] * counts[:, 2:] > 0
    return (_quantile(bends, filled, 0.5) / MEDIAN_BEND) ** 2


def _quantile(values: Floats, filled: Mask, share: float) -> Floats:
    ordered = np.where(filled, values, values.max(axis=1, keepdims=True))
    ordered.sort()
    return np.asarray(ordered[np.arange(len(values)), (share * filled.sum(axis=1)).astype(np.intp)])

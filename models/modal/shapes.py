"""Mode shapes at known poles, from the ratios between the responses.

Near a pole, each response is fitted as a straight line in frequency times the motion that they
share. Extended to the pole, where no other mode has a part in it, that line gives the shape
whatever the excitation was (Devriendt and Guillaume, "The use of transmissibility measurements in
output-only modal analysis", 2007).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Complexes, Floats, Mask, squared_sizes
from boltwatch.models.modal.lines import RIDGE, TINY, Lines

HALF_WIDTHS_PER_SIDE = 3.0
"""These hold four fifths of a mode's power."""
FEWEST_LINES_PER_SIDE = 6
"""Leaves enough residuals to tell the noise from."""
FLANK_RATIO, LEAST_FLANK_RATIO = 2.7, 1.5
"""How much further the flanks of an ambient peak reach. They stop half way to the next mode."""
FEWEST_LINES = 5
MOST_LEVERAGE = 0.999
MIXED_RATIO, MIXED_SHARE = 2.5, 0.005
"""What one shape leaves is a second mode if it peaks so much, and holds this share of the power."""


@dataclass(frozen=True, eq=False)
class Shapes:
    """Shape (modes, responses) each, with NaN for a mode that was not measured."""

    values: Complexes
    """Each mode's scale and phase are arbitrary. Magnitudes without phase give no signs."""
    errors: Floats
    """The RMS size of each value's complex error."""
    are_mixed: Mask
    """By mode, whether its peak seems to hold a second mode."""
    is_random: bool = False
    """Whether they come from random vibration."""

    def times(self, scales: Floats) -> "Shapes":
        return replace(self, values=self.values * scales, errors=self.errors * scales)


def signed(shapes: Complexes, like: Floats | None = None) -> Floats:
    """Real shapes whose largest entry is 1, or -1 if they then look more `like` these."""
    sizes = np.abs(shapes)
    largest = shapes[np.arange(len(shapes)), np.fmax(sizes, 0).argmax(axis=1), None]
    real = np.copysign(sizes / (np.abs(largest) + TINY), (shapes * largest.conj()).real)
    return np.asarray(
        real if like is None else real * np.copysign(1, np.vecdot(real, like))[:, None]
    )


def typical_shapes(measured: Sequence[Shapes]) -> Complexes:
    """For each mode, the direction that its shapes lie nearest to, whatever their scales."""
    values = np.nan_to_num([each.values for each in measured]).transpose(1, 0, 2)
    values /= np.linalg.norm(values, axis=2, keepdims=True) + TINY
    return np.asarray(np.linalg.svd(values, full_matrices=False)[2][:, 0])


def fit_shapes(lines: Lines, poles_hz: Complexes, errors_hz: Floats, degree: int = 1) -> Shapes:
    """One shape for each pole that is not NaN.

    A `degree` of 2 scatters more, but lacks the small bias that a baseline would simply learn.
    """
    values, slopes = np.full((2, len(poles_hz), len(lines.responses)), np.nan, np.complex128)
    variances = np.full(values.shape, np.nan)
    are_mixed = np.zeros(len(poles_hz), np.bool)
    found = np.flatnonzero(np.isfinite(poles_hz))
    centres_hz = poles_hz.real[found]
    reaches_hz = np.maximum(
        HALF_WIDTHS_PER_SIDE * np.abs(poles_hz.imag),
        FEWEST_LINES_PER_SIDE * lines.spacing_hz(poles_hz.real),
    )
    sides_hz = (
        _with_flanks(centres_hz, reaches_hz[found]) if lines.is_ambient else reaches_hz[found]
    )
    spans = np.searchsorted(lines.frequencies_hz, centres_hz + sides_hz * [[-1], [1]]).T
    # Magnitudes cannot be extended off the real axis.
    ends_hz = poles_hz if np.iscomplexobj(lines.responses) else poles_hz.real
    for mode, centre_hz, span in zip(found.tolist(), centres_hz, spans.tolist(), strict=True):
        near_hz, responses = lines.usable_between(*span)
        offsets = (near_hz - centre_hz) / reaches_hz[mode]
        peak = slice(offsets.searchsorted(-1), offsets.searchsorted(1, "right"))
        if peak.stop - peak.start >= FEWEST_LINES:
            pole = 1j * ends_hz[mode].imag / reaches_hz[mode]
            fit = _fit_ratios(responses, offsets, peak, pole, degree)
            values[mode], variances[mode], slopes[mode], are_mixed[mode] = fit
    misses = np.hypot(np.sqrt(2) * errors_hz, np.abs(ends_hz - poles_hz)) / reaches_hz
    variances += np.abs(slopes * misses[:, None]) ** 2
    if degree == 1 and not lines.is_steady:
        # A hit near a node leaves other modes strong, which bends the line as well as tilts it.
        variances += (np.vecdot(slopes, slopes).real[:, None] / HALF_WIDTHS_PER_SIDE) ** 2
    return Shapes(values, np.sqrt(variances * lines.unevenness), are_mixed, lines.is_steady)


def _with_flanks(centres_hz: Floats, reaches_hz: Floats) -> Floats:
    """Each peak's reach, and more where there is room for flanks."""
    bounds_hz = np.concatenate([[0], centres_hz, [np.inf]])
    gaps_hz = np.abs(bounds_hz[1:] - bounds_hz[:-1])
    flanks_hz = np.minimum(np.minimum(gaps_hz[:-1], gaps_hz[1:]) / 2, FLANK_RATIO * reaches_hz)
    return np.where(flanks_hz > LEAST_FLANK_RATIO * reaches_hz, flanks_hz, reaches_hz)


def _fit_ratios(
    responses: NDArray[np.inexact], offsets: Floats, peak: slice, pole: complex, degree: int
) -> tuple[Complexes, Floats, Complexes, bool]:
    """The shape at the pole, its variances, its slope, and whether the peak seems to be shared.

    The polynomials are in the real `offsets`, so that the fit itself is real. The variances are a
    jackknife's. What is done for every response is done in their own precision.

    Whatever other forces and noise add at the peak, they add in the flanks too. So the flanks
    count against the peak, and that part cancels.
    """
    peak_lines, precision = peak.stop - peak.start, responses.dtype
    shared = _direction(responses[:, peak]).astype(precision) @ responses
    powers = squared_sizes(shared)
    basis = np.array([offsets**n for n in range(degree + 1)])
    weights = np.zeros(basis.shape)
    weights[0] = -peak_lines / max(len(offsets) - peak_lines, peak_lines / 2)
    weights[:, peak] = basis[:, peak]
    terms = basis * powers
    gram = weights @ terms.T
    gram.flat[:: degree + 2] += RIDGE * gram[0, 0] + TINY
    solver = np.linalg.inv(gram) @ weights
    coefficients = np.vecdot((solver * shared).astype(precision), responses[:, None])
    at_pole = np.array([pole**n for n in range(degree + 1)])
    slope_at_pole = [n * at_pole[n - 1] for n in range(degree + 1)]

    residuals = coefficients @ (basis.astype(precision) * shared)
    residuals -= responses
    squares = squared_sizes(residuals)
    leverages = np.minimum((solver * terms).sum(axis=0), MOST_LEVERAGE)
    influences = (at_pole.real @ solver) ** 2 + (at_pole.imag @ solver) ** 2
    variances = squares @ (influences * powers / (1 - leverages) ** 2)
    is_mixed = _is_mixed(squares, offsets, powers.sum() / peak_lines)
    return coefficients @ at_pole, variances, coefficients @ slope_at_pole, is_mixed


def _direction(responses: NDArray[np.inexact]) -> NDArray[np.inexact]:
    """Weights of unit length that add the responses up, each as it follows the largest."""
    responses = responses.astype(np.result_type(responses, np.float64))
    weights = np.vecdot(responses, responses[np.vecdot(responses, responses).real.argmax()])
    return np.asarray(weights / (np.sqrt(np.vdot(weights, weights).real) + TINY))


def _is_mixed(squares: Floats, offsets: Floats, power: float) -> bool:
    """Whether the squared residuals peak as a second mode would, beside the first one's power."""
    top = squares[:, offsets.searchsorted(-1 / 2, "right") : offsets.searchsorted(1 / 2)]
    top_sum, top_lines = top.sum(), top.shape[1]
    around = (squares.sum() - top_sum) / max(len(offsets) - top_lines, 1)
    return bool(top_sum / max(top_lines, 1) > max(MIXED_RATIO * around, MIXED_SHARE * power))


def assurance(first: Complexes, second: Complexes) -> Floats:
    """The modal assurance criterion of each row of `first` with each of `second`, from 0 to 1."""
    sizes = [np.vecdot(each, each).real + TINY for each in (first, second)]
    return np.asarray(np.abs(first.conj() @ second.T) ** 2 / np.outer(*sizes))

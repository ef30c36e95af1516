"""Poles from spectra with phase, by a local rational model.

Near a mode, response = (r / (f - p) + smooth) * excitation + t / (f - p) + smooth. The second
part is what the record's two ends leak into its lines. It shares the pole, so no window is needed
(McKelvey and Guérin, "Non-parametric frequency response estimation using a local rational
model", 2012). The neighbouring poles are terms too, so that close modes do not pull each other.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Complexes, Floats, Mask
from boltwatch.models.modal.lines import (
    BINS,
    PROMISING_CLARITY,
    RIDGE,
    TINY,
    Lines,
    PoleFits,
    Windows,
    correlated_widening,
    with_neighbours,
)
from boltwatch.models.modal.shapes import Shapes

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
TRIAL_STEPS = 2
"""After so many, a fit that shows no sign of a peak stays where it is."""


def fit_complex(lines: Lines, poles_hz: Complexes, steps: int) -> tuple[PoleFits, Windows]:
    """Move the rising poles for at most `steps` steps, stopping once all have settled."""
    model = _LocalModel(lines, poles_hz)
    solution = model.solve(poles_hz)
    for step in range(1, steps + 1):
        # Using the fitted curve's slope as the instrument for the measured one's makes the step
        # exact for a lone mode, and unbiased by noise.
        fitted_slopes = solution.curves[-1]
        products = np.vecdot(fitted_slopes, solution.curves) / solution.noise
        pull, leverage, information = products.sum(axis=2)
        moves = pull / (leverage + TINY)
        if step > TRIAL_STEPS:
            moves *= solution.are_clearer_than(PROMISING_CLARITY)
        distances = np.abs(moves)
        # No step is longer than half the way to the window's edge.
        poles_hz = poles_hz + moves / np.maximum(2 * distances / model.windows.half_spans_hz, 1)
        # Half of the variance is the real part's.
        if step == steps or (2 * distances**2 * information.real < SETTLED_SIGMAS**2).all():
            break
        # It is no use settling in a window that a clear mode has already left.
        if step == 1 and (model.windows.are_left_by(poles_hz) & solution.are_clearer_than(1)).any():
            model = _LocalModel(lines, poles_hz)
        solution = model.solve(poles_hz)
    return model.describe(poles_hz, solution), model.windows


def residue_shapes(lines: Lines, fits: PoleFits) -> Shapes:
    """Shapes that hold however close the poles are, since the neighbours have terms of their own.

    What a pole is off by, as a share of the gap, mixes as much of its neighbour's shape in.
    """
    poles_hz = fits.poles_hz
    solution = _LocalModel(lines, poles_hz).solve(poles_hz)
    gaps_hz = np.abs(with_neighbours(poles_hz)[:, 1:] - poles_hz[:, None]).min(axis=1)
    mixing = np.hypot(fits.uncertainties_hz / (gaps_hz + TINY), fits.misfits)
    sizes = np.abs(solution.residues).max(axis=1)
    errors = np.sqrt(solution.noise * solution.variances + (mixing * sizes)[:, None] ** 2)
    return Shapes(solution.residues, errors, np.zeros(len(poles_hz), np.bool), lines.is_steady)


class _Solution(NamedTuple):
    """The terms' best fit with the poles held still. Axes are poles, responses and then bins."""

    residues: Complexes
    variances: Floats
    """Of the residues, for unit noise."""
    curves: Complexes
    """What the terms leave of the responses, and of their slopes by the pole, as measured and as
    fitted. That axis comes first."""
    noise: Floats

    def are_clearer_than(self, clarity: float) -> Mask:
        return _power(self.residues / _floors(self.noise, self.variances)) >= clarity**2


class _LocalModel:
    """The terms of each pole's window, and after them the curves that are fitted with those terms.

    The `inputs` are the excitation and, in a steady record, its leakage. Each passes through the
    pole, its two neighbours and a constant. The last term is the slope of the background.
    """

    def __init__(self, lines: Lines, poles_hz: Complexes) -> None:
        windows = self.windows = Windows.around(lines, poles_hz)
        sums = windows.sum(lines.against_excitation)
        self.excitation = sums[0].real + TINY
        bin_hz = sums[1].real / self.excitation
        self.off_axis_hz = bin_hz[:, None] + OFF_AXIS_HZ
        # From here on, the axes are poles, then responses or terms, and then bins.
        pooled = (sums * self.excitation**-0.5).transpose(1, 0, 2)
        self.inputs, self.measured = pooled[:, 0 : 3 if lines.is_steady else 1 : 2], pooled[:, 3:]

        (poles, kinds, _), responses = self.inputs.shape, self.measured.shape[1]
        count = self.count = 4 * kinds + 1
        self.rows = np.zeros((poles, count + 2 * responses + kinds + 1, BINS), np.complex128)
        self.terms, self.targets = self.rows[:, :count], self.rows[:, count:]
        self.terms[:, 3 * kinds : -1] = self.inputs
        self.terms[:, -1] = self.inputs[:, 0] * (bin_hz - windows.centres_hz[:, None])
        self.targets[:, :responses] = self.measured
        self.freedom = np.maximum(windows.is_filled.sum(axis=1, keepdims=True) - (count + 1), 1.0)
        self.least_power = SMALLEST_NOISE**2 * _power(self.measured) + TINY

    def solve(self, poles_hz: Complexes) -> _Solution:
        offsets_hz = self.off_axis_hz - with_neighbours(poles_hz)[..., None]
        offsets_hz[offsets_hz == 0] = OFF_AXIS_HZ  # A lone spike draws its pole onto its bin.
        resonances = np.reciprocal(offsets_hz)
        (poles, kinds, _), responses = self.inputs.shape, self.measured.shape[1]
        terms, targets, own = self.terms, self.targets, resonances[:, :1]
        passed = resonances[:, :, None] * self.inputs[:, None]
        terms[:, : 3 * kinds] = passed.reshape(poles, -1, BINS)
        np.multiply(self.measured, own, out=targets[:, responses : 2 * responses])
        np.multiply(passed[:, 0], own, out=targets[:, 2 * responses : -1])
        products = terms.conj() @ self.rows.mT
        products[:, 0, -1] = 1  # This column then solves to the inverse's first.
        diagonal = products.reshape(poles, -1)[:, :: products.shape[2] + 1]
        diagonal += RIDGE * diagonal + TINY
        # Distant poles make nearly equal terms. An inverse would spread their rounding over the
        # fitted curves, where a solution leaves it in coefficients that cancel.
        solved = np.linalg.solve(products[..., : self.count], products[..., self.count :]).mT
        left = targets - solved @ terms
        coefficients = solved[:, :responses, :kinds]
        slopes = coefficients @ left[:, 2 * responses : -1]
        curves = np.array([left[:, :responses], left[:, responses : 2 * responses], slopes])
        residues, variances = coefficients[..., 0], np.abs(solved[:, -1, :1])
        noise = np.maximum(_power(left[:, :responses]), self.least_power) / self.freedom
        return _Solution(residues, variances, curves, noise)

    def describe(self, poles_hz: Complexes, solution: _Solution) -> PoleFits:
        """How sure and how clear the poles are, by the latest solution."""
        _, variances, (residuals, _, slopes), noise = solution
        residues = np.abs(solution.residues)
        per_line = self.windows.counts.sum(axis=1) / self.excitation.sum(axis=1)
        noises = np.sqrt(noise * per_line[:, None])
        weighted = slopes / noise[..., None]
        information = np.vecdot(weighted, slopes).real.sum(axis=1) + TINY
        # Noise on the reference gathers at the peak, where it does more harm than its mean says.
        pulls = np.vecdot(weighted.mT, residuals.mT)
        uncertainties_hz = np.sqrt(0.5 * np.maximum(information, _power(pulls))) / information
        smooth_parts = np.vecdot(residuals[..., 1:], residuals[..., :-1]).real
        powers = noise * self.freedom
        correlations = (smooth_parts / powers).sum(axis=1) / powers.shape[1]
        uncertainties_hz *= correlated_widening(correlations)
        # White noise has six times the variance in these.
        bends = residuals[..., 2:] - 2 * residuals[..., 1:-1] + residuals[..., :-2]
        is_smooth = _power(bends) < 6 * SMOOTH_SHARE * powers
        own = _power(residues) * _power(self.terms[:, 0]) + TINY
        misfits = np.sqrt(np.maximum(smooth_parts.sum(axis=1), 0) / own)
        floors = _floors(noise, variances)
        return PoleFits(poles_hz, uncertainties_hz, residues, floors, noises, misfits, is_smooth)


def _floors(noise: Floats, variances: Floats) -> Floats:
    return np.asarray(CLEAR_SIGMAS * np.sqrt(noise * variances) + TINY)


def _power(values: NDArray[np.inexact]) -> Floats:
    """The squared magnitudes, summed over the last axis."""
    powers: Floats = np.vecdot(values, values).real
    return powers

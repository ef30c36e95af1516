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
    PROMISING_CLARITY,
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
SETTLED_SIGMAS, LINEAR_CHANGE = 0.5, 0.05
"""A step ends the fit if it is under this many standard errors, or changes the resonance by less
than this share at every bin. Further ones cost time and change little."""
TRIAL_STEPS = 2
"""After so many, a fit that shows no sign of a peak stays where it is."""


def fit_complex(lines: Lines, windows: Windows, poles_hz: Complexes, steps: int) -> PoleFits:
    """Move the rising poles for at most `steps` steps, stopping once all have settled."""
    sums = windows.sum(lines.against_excitation)
    excitation = sums[0].real + TINY
    bin_hz = sums[1].real / excitation
    # From here on, the axes are poles, then responses or terms, and then bins.
    pooled = (sums * excitation**-0.5).transpose(1, 0, 2)
    inputs, measured = pooled[:, 0 : 3 if lines.is_steady else 1 : 2], pooled[:, 3:]
    model = _LocalModel(inputs, measured, bin_hz - windows.centres_hz[:, None])
    freedom = np.maximum(windows.is_filled.sum(axis=1, keepdims=True) - (model.count + 1), 1.0)
    least_power = SMALLEST_NOISE**2 * _power(measured) + TINY
    off_axis_hz = bin_hz[:, None] + OFF_AXIS_HZ

    for step in range(1, max(steps, 1) + 1):
        resonances = np.reciprocal(off_axis_hz - with_neighbours(poles_hz)[..., None])
        residues, variances, curves = model.solve(resonances)
        residuals, measured_slopes, slopes = curves
        noise = np.maximum(_power(residuals), least_power) / freedom
        if not steps:
            break
        # Using the fitted curve's slope as the instrument for the measured one's makes the step
        # exact for a lone mode, and unbiased by noise.
        pull, leverage, information = (np.vecdot(slopes, curves) / noise).sum(axis=2)
        moves = pull / (leverage + TINY)
        if step > TRIAL_STEPS:
            moves *= _power(residues / _floors(noise, variances)) >= PROMISING_CLARITY**2
        distances = np.abs(moves)
        # No step is longer than half the way to the window's edge.
        poles_hz = poles_hz + moves / np.maximum(2 * distances / windows.half_spans_hz, 1)
        is_linear = distances * np.abs(resonances[:, 0]).max(axis=1) < LINEAR_CHANGE
        # Half of the variance is the real part's.
        is_done = is_linear | (2 * distances**2 * information.real < SETTLED_SIGMAS**2)
        if is_done.all() or step == steps:
            residuals -= (is_linear * moves)[:, None, None] * measured_slopes
            noise = np.maximum(_power(residuals), least_power) / freedom
            break

    noises = np.sqrt(noise * (windows.counts.sum(axis=1) / excitation.sum(axis=1))[:, None])
    weighted = slopes / noise[..., None]
    information = np.vecdot(weighted, slopes).real.sum(axis=1) + TINY
    # Noise on the reference gathers at the peak, where it does more harm than its mean suggests.
    pulls = np.vecdot(weighted.mT, residuals.mT)
    uncertainties_hz = np.sqrt(0.5 * np.maximum(information, _power(pulls))) / information
    smooth_parts = np.vecdot(residuals[..., 1:], residuals[..., :-1]).real
    powers = noise * freedom
    uncertainties_hz *= correlated_widening((smooth_parts / powers).sum(axis=1) / powers.shape[1])
    # White noise has six times the variance in these.
    bends = residuals[..., 2:] - 2 * residuals[..., 1:-1] + residuals[..., :-2]
    is_smooth = _power(bends) < 6 * SMOOTH_SHARE * powers
    own = _power(residues) * _power(model.terms[:, 0]) + TINY
    misfits = np.sqrt(np.maximum(smooth_parts.sum(axis=1), 0) / own)
    floors = _floors(noise, variances)
    return PoleFits(poles_hz, uncertainties_hz, residues, floors, noises, misfits, is_smooth)


class _LocalModel:
    """The terms of each window, and after them the curves that are fitted with those terms.

    The `inputs` are the excitation and, in a steady record, its leakage. Each passes through the
    pole, its two neighbours and a constant. The last term is the slope of the background.
    """

    def __init__(self, inputs: Complexes, measured: Complexes, offsets_hz: Floats) -> None:
        (poles, kinds, _), responses = inputs.shape, measured.shape[1]
        self.inputs, self.measured, self.count = inputs, measured, 4 * kinds + 1
        self.rows = np.zeros((poles, self.count + 2 * responses + kinds + 1, BINS), np.complex128)
        self.terms, self.targets = self.rows[:, : self.count], self.rows[:, self.count :]
        self.terms[:, 3 * kinds : -1] = inputs
        self.terms[:, -1] = inputs[:, 0] * offsets_hz
        self.targets[:, :responses] = measured

    def solve(self, resonances: Complexes) -> tuple[Floats, Floats, Complexes]:
        """The residues, their variances for unit noise, and what the terms leave of three curves.

        Those are the responses, and how the measured and the fitted ones change with the pole.
        """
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
        return np.abs(coefficients[..., 0]), np.abs(solved[:, -1, :1]), curves


def _floors(noise: Floats, variances: Floats) -> Floats:
    return np.asarray(CLEAR_SIGMAS * np.sqrt(noise * variances) + TINY)


def _power(values: NDArray[np.inexact]) -> Floats:
    """The squared magnitudes, summed over the last axis."""
    powers: Floats = np.vecdot(values, values).real
    return powers

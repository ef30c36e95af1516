"""Modes that hide in another's peak or flank, and show only as its misfit.

A nonlinear mode fits one pole badly too, and two poles better. But those then have the same shape,
so it takes two responses, and phase, to tell that a second mode is there.
"""

import numpy as np

from boltwatch.models.arrays import Complexes, Indices, Mask
from boltwatch.models.modal.complex_fit import residue_shapes
from boltwatch.models.modal.discovery import MOST_MODES
from boltwatch.models.modal.fitting import fit_poles
from boltwatch.models.modal.lines import Lines, PoleFits
from boltwatch.models.modal.shapes import assurance

LEAST_MISFIT = 0.01
"""Of a peak's height. Less is not worth a search."""
START_HALF_WIDTHS = (-3, -1, 1, 3)
"""Where a second pole is started, from the first."""
MISFIT_LEFT = 0.7
"""The most that the second pole may leave of the first one's misfit. A third may hide there too."""
LEAST_CLARITY, MOST_ASSURANCE = 3.0, 0.8
SETTLING_FITS = 5
"""Each pole takes its neighbours as given, so close ones need several fits to agree."""


def with_hidden_poles(lines: Lines, poles_hz: Complexes) -> Complexes:
    """The rising poles, and any others that explain why they fit badly."""
    if not lines.has_phase or len(lines.responses) < 2:
        return poles_hz
    fits, found = fit_overlapping(lines, poles_hz)
    while len(poles_hz) < MOST_MODES and (better := _with_one_more(lines, fits, found)):
        fits, found = better
        poles_hz = fits.poles_hz
    return poles_hz


def fit_overlapping(lines: Lines, poles_hz: Complexes) -> tuple[PoleFits, Mask]:
    """As `fit_poles`, for poles that pull at each other."""
    for _ in range(SETTLING_FITS):
        fits, found = fit_poles(lines, poles_hz)
        poles_hz = np.sort(np.where(found, fits.poles_hz, poles_hz))
    return fits, found


def _with_one_more(lines: Lines, fits: PoleFits, found: Mask) -> tuple[PoleFits, Mask] | None:
    """Beside the worst fit that a further pole mends."""
    if not found.all():
        return None
    for mode in np.argsort(-fits.misfits)[: np.count_nonzero(fits.misfits > LEAST_MISFIT)]:
        pole_hz, trials = fits.poles_hz[mode], []
        for start_hz in pole_hz + abs(pole_hz.imag) * np.array(START_HALF_WIDTHS):
            trial, are_modes = fit_overlapping(lines, np.sort(np.append(fits.poles_hz, start_hz)))
            pair = np.array([mode, mode + 1])
            if are_modes.all() and _are_two_modes(lines, trial, pair):
                trials.append((trial.misfits[pair].min(), trial))
        misfit, best = min(trials, key=lambda each: each[0], default=(np.inf, fits))
        if misfit < MISFIT_LEFT * fits.misfits[mode]:
            return best, np.append(found, True)
    return None


def _are_two_modes(lines: Lines, fits: PoleFits, pair: Indices) -> bool:
    shapes = residue_shapes(lines, fits).values[pair]
    # Each response counts alike, whatever its unit, unless it holds little more than noise.
    shapes /= np.linalg.norm([*shapes, *(LEAST_CLARITY * fits.floors[pair])], axis=0)
    are_damped = len(set(np.sign(fits.poles_hz.imag))) == 1
    are_clear = fits.clarity[pair].min() > LEAST_CLARITY
    return bool(are_damped and are_clear and assurance(shapes, shapes)[0, 1] < MOST_ASSURANCE)

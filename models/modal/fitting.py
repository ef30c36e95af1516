"""Fit poles from rough starting values, moving each window along with its pole."""

import numpy as np

from boltwatch.models.arrays import Complexes, Mask
from boltwatch.models.modal.complex_fit import fit_complex
from boltwatch.models.modal.lines import (
    PROMISING_CLARITY,
    SAME_PEAK_HALF_WIDTHS,
    Lines,
    PoleFits,
    Windows,
)
from boltwatch.models.modal.power_fit import fit_power

STEPS, ROUNDS = 8, 3
"""The most steps in one window, and windows for one pole. They bound the time lost on noise."""
MOST_DAMPING = 0.25
"""A broader peak cannot be told from the background of its window."""
FURTHEST_OFF_CENTRE = 0.6
"""In half-spans. Further out, a fit sees too little of one flank to be believed."""


def fit_in_place(lines: Lines, poles_hz: Complexes) -> PoleFits:
    """What the lines hold at exactly these rising poles."""
    fit = fit_complex if lines.has_phase else fit_power
    return fit(lines, poles_hz, 0)[0]


def fit_poles(lines: Lines, starts_hz: Complexes) -> tuple[PoleFits, Mask]:
    """Fit from each of the rising starts, and say which of the fits are distinct, clear modes."""
    fit = fit_complex if lines.has_phase else fit_power
    poles_hz = starts_hz
    for _ in range(ROUNDS):
        fits, windows = fit(lines, poles_hz, STEPS)
        centres, widths = fits.poles_hz.real, np.abs(fits.poles_hz.imag)
        plausible = (
            (centres > lines.frequencies_hz[0])
            & (centres < lines.frequencies_hz[-1])
            & (widths < MOST_DAMPING * centres)
        )
        has_moved = windows.are_left_by(fits.poles_hz)
        if not (plausible & has_moved & (fits.clarity >= PROMISING_CLARITY)).any():
            break
        poles_hz = np.where(plausible, fits.poles_hz, starts_hz)
    off_centre = np.abs(centres - windows.centres_hz) / windows.half_spans_hz
    is_mode = plausible & (off_centre < FURTHEST_OFF_CENTRE) & (widths < windows.half_spans_hz)
    is_mode &= (fits.clarity >= 1) & (fits.uncertainties_hz < np.hypot(widths, windows.spacings_hz))
    return fits, is_mode & ~_repeats(fits, is_mode, windows)


def _repeats(fits: PoleFits, is_mode: Mask, windows: Windows) -> Mask:
    """Fits that ended on the same peak as a clearer one."""
    centres = fits.poles_hz.real
    reach = SAME_PEAK_HALF_WIDTHS * np.maximum(np.abs(fits.poles_hz.imag), windows.spacings_hz)
    same = np.abs(centres[:, None] - centres) < np.minimum(reach[:, None], reach)
    rank = fits.clarity.argsort().argsort()
    return np.asarray((same & is_mode & (rank > rank[:, None])).any(axis=1))

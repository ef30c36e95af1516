"""Mode shapes at known poles, by linear least squares on the lines around each.

A pole is a complex frequency in hertz, as in `models.modal`. With a reference, the shape is the
pole's residue in each response. Without one, it is the ratio of each response to the largest,
extended to the pole, where no other mode has a share in it (Devriendt and Guillaume, "The use of
transmissibility measurements in output-only modal analysis", 2007).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Complexes, Floats
from boltwatch.models.modal.lines import Lines, with_neighbours

_HALF_WIDTHS_PER_SIDE = 3.0
"""These hold four fifths of a mode's power."""
_FEWEST_LINES_PER_SIDE = 12
"""Leaves enough residuals to tell the noise from, after the nine terms of a shaken record."""


@dataclass(frozen=True, eq=False)
class ShapeFit:
    """One mode's unscaled shape in one record."""

    sizes: Complexes
    """Shape (responses,)."""
    errors: Complexes
    """Shape (lines, responses): each line's own share of the error of `sizes`."""

    def scaled_to(self, response: int) -> tuple[Complexes, Floats]:
        """The shape with a 1 at `response`, and the RMS of each entry's complex error."""
        shape = self.sizes / self.sizes[response]
        errors = self.errors - shape * self.errors[:, [response]]
        return shape, np.linalg.norm(errors, axis=0) / abs(self.sizes[response])


def fit_shapes(lines: Lines, poles_hz: Complexes, *, is_excitation_known: bool) -> list[ShapeFit]:
    """One fit for each of the rising poles. Responses without phase give a shape without signs."""
    fits = []
    for nearby_hz in with_neighbours(poles_hz):
        pole_hz = nearby_hz[0]
        spacing_hz = lines.spacing_hz(np.array([pole_hz.real]))[0]
        reach_hz = max(_HALF_WIDTHS_PER_SIDE * pole_hz.imag, _FEWEST_LINES_PER_SIDE * spacing_hz)
        near = np.abs(lines.frequencies_hz - pole_hz.real) <= reach_hz
        frequencies_hz, responses = lines.frequencies_hz[near], lines.responses[:, near].T
        if is_excitation_known:
            terms = _residue_terms(lines, near, nearby_hz)
        else:
            offsets = frequencies_hz - (pole_hz if lines.has_phase else pole_hz.real)
            largest = responses[:, np.linalg.norm(responses, axis=0).argmax()]
            terms = largest[:, None] * np.vander(offsets / reach_hz, 3, increasing=True)
        fits.append(_first_coefficients(terms, responses))
    return fits


def _residue_terms(lines: Lines, near: NDArray[np.bool], nearby_hz: Complexes) -> Complexes:
    """The pole, its neighbours and a sloping background; then what the record's ends leak."""
    offsets_hz = lines.frequencies_hz[near, None] - nearby_hz
    curves = np.column_stack([1 / offsets_hz, np.ones(len(offsets_hz)), offsets_hz[:, 0].real])
    if lines.reference is None:
        return curves
    driven = curves * lines.reference[near, None]
    return np.hstack([driven, curves[:, :4]]) if lines.is_steady else driven


def _first_coefficients(terms: Complexes, responses: NDArray[np.inexact]) -> ShapeFit:
    """The errors are a jackknife's, since noise may gather at the peak or follow the signal."""
    terms = terms / np.linalg.norm(terms, axis=0)
    solver = np.linalg.pinv(terms)
    coefficients = solver @ responses
    leverages = np.einsum("lt,tl->l", terms, solver).real
    left_out = (responses - terms @ coefficients) / np.maximum(1 - leverages, 1e-6)[:, None]
    return ShapeFit(coefficients[0], solver[0][:, None] * left_out)

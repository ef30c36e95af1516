"""The warming that the modes show, and when they may be believed beyond the expected span."""

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.temperature.model import FEWEST_MODES, Warming

UNEVEN_RESPONSE = 0.08
"""How unlike each other the modes are allowed to answer warmth whose effect was not learned, as a
share of their response. More would hide a loosening at the edge of the span."""
TELLING_SIGMAS = 2.0
"""A mode vouches for a warming only if that moves it this far beyond its usual scatter."""
VETO_SIGMAS = 4.0
"""Warmth moves every mode, so it goes no further than this beyond the mode that moved least."""


def uneven_variances(per_kelvin: Floats, untried_k: Floats | float) -> Floats:
    return np.asarray((UNEVEN_RESPONSE * untried_k * per_kelvin) ** 2)


def infer_warming(
    warming: Warming, shifts: Floats, variances: Floats, per_kelvin: Floats, usual: Floats
) -> tuple[float, tuple[float, float]]:
    """The further warming that fits best if the features are independent, and its bounds.

    The bounds are the expected span, unless enough modes agree on more. The modes come first in
    each array, and `usual` holds only their variances in one healthy record.
    """
    known = np.isfinite(shifts)
    weights = np.where(known, per_kelvin / variances, 0)
    fitted_k = float(weights[known] @ shifts[known] / (weights @ per_kelvin + 1e-300))
    expected_k = min(max(fitted_k, warming.span_k[0]), warming.span_k[1])
    if expected_k == fitted_k or warming.reach_k == warming.span_k:
        return expected_k, warming.span_k

    modes = np.flatnonzero(weights[: len(usual)])
    slopes, side = per_kelvin[modes], float(np.sign(fitted_k))
    implied_k = shifts[modes] / slopes
    errors_k = np.sqrt(variances[modes] + uneven_variances(slopes, implied_k)) / np.abs(slopes)
    most_k = float((side * implied_k + VETO_SIGMAS * errors_k).min(initial=np.inf))
    bound_k = min(max(side * most_k, warming.reach_k[0]), warming.reach_k[1])
    free_k = side * min(side * fitted_k, side * bound_k)
    telling = np.count_nonzero(np.abs(free_k * slopes) > TELLING_SIGMAS * np.sqrt(usual[modes]))
    if telling < FEWEST_MODES or side * free_k <= side * expected_k:
        return expected_k, warming.span_k
    return free_k, (min(bound_k, warming.span_k[0]), max(bound_k, warming.span_k[1]))

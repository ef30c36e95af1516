"""A crack's position, size and clamp, as users read them."""

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.assessment import Crack
from boltwatch.models.cracks.beam import crack_depth_mm
from boltwatch.models.cracks.inversion import POSITIONS, Posterior, invert
from boltwatch.models.cracks.shifts import Shifts
from boltwatch.models.cracks.two_step import TwoStep
from boltwatch.models.settings import Cantilever

_CLAMP_DOUBT = 0.001
"""Of the length: no clamp has a sharp edge, so every interval is this much wider on each side."""
_LEAST_RIVAL_PROBABILITY = 0.025
_UNEXPLAINED_SPREAD = 1e-3


def locate_crack(shifts: Shifts, cantilever: Cantilever, two_step: TwoStep | None = None) -> Crack:
    """Invert the shifts, taking any fall that all modes share for a weak clamp."""
    return describe_crack(shifts, invert(shifts), cantilever, two_step)


def describe_crack(
    shifts: Shifts, posterior: Posterior, cantilever: Cantilever, two_step: TwoStep | None
) -> Crack:
    """The posterior in millimetres. It alone says whether there is a crack: `two_step` cannot."""
    if not posterior.is_cracked:
        return _no_crack(shifts, posterior)
    length_mm = cantilever.length_mm
    if two_step:
        estimate = two_step.estimate(shifts)
        return Crack(
            position_mm=estimate.position * length_mm,
            low_mm=None,
            high_mm=None,
            severity=estimate.severity,
            depth_mm=crack_depth_mm(estimate.severity, cantilever),
            weak_clamp=estimate.weak_clamp,
        )
    position, *others = _likely_positions(posterior.position_probabilities)
    low, high = (_quantile(posterior.position_probabilities, share) for share in (0.025, 0.975))
    severity = float(np.interp(position, POSITIONS, posterior.severities))
    return Crack(
        position_mm=position * length_mm,
        low_mm=max(min(low, position) - _CLAMP_DOUBT, 0.0) * length_mm,
        high_mm=min(max(high, position) + _CLAMP_DOUBT, 1.0) * length_mm,
        severity=severity,
        depth_mm=crack_depth_mm(severity, cantilever),
        weak_clamp=posterior.equal_shift > 0,
        other_positions_mm=tuple(other * length_mm for other in others),
        note="several positions fit; more modes would tell them apart" if others else None,
    )


def _no_crack(shifts: Shifts, posterior: Posterior) -> Crack:
    departures = np.abs(shifts.ratios - np.median(shifts.ratios))
    unexplained = np.any(departures > _UNEXPLAINED_SPREAD + 3 * shifts.uncertainties)
    return Crack(
        position_mm=None,
        low_mm=None,
        high_mm=None,
        severity=0.0,
        depth_mm=None,
        weak_clamp=posterior.equal_shift > 0,
        note=(
            "the modes moved unequally, but no single crack stands out: "
            "look for noise, a wrong frequency, added mass or a second crack"
            if unexplained
            else "no crack"
        ),
    )


def _likely_positions(probabilities: Floats) -> list[float]:
    """The median of each separate peak that holds a fair share, the most probable first."""
    slopes = np.diff(np.maximum(probabilities, 1e-9))
    valleys = np.flatnonzero((slopes[:-1] <= 0) & (slopes[1:] > 0)) + 1
    peak_numbers = np.searchsorted(valleys, np.arange(probabilities.size), side="right")
    shares = np.bincount(peak_numbers, probabilities)
    return [
        _quantile(probabilities * (peak_numbers == peak), 0.5)
        for peak in np.argsort(-shares)
        if shares[peak] >= min(_LEAST_RIVAL_PROBABILITY, shares.max())
    ]


def _quantile(weights: Floats, share: float) -> float:
    """Each position's weight is spread evenly over its step."""
    cumulative = np.cumsum(weights)
    step = int(np.searchsorted(cumulative, share * cumulative[-1]))
    overshoot = (cumulative[step] - share * cumulative[-1]) / weights[step]
    return float(np.clip(POSITIONS[step] + (0.5 - overshoot) * POSITIONS[1], 0.0, 1.0))

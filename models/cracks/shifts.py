"""Relative frequency shifts, and how precisely they are known."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Floats
from boltwatch.models.cracks.beam import MAX_MODE
from boltwatch.models.errors import InvalidMeasurementError

FEWEST_MODES = 2
LARGEST_SHIFT = 0.5


@dataclass(frozen=True, eq=False)
class Shifts:
    """Each array has one entry per measured bending mode."""

    modes: NDArray[np.int_]
    """Rising, from 1. Any may be missing."""
    ratios: Floats
    """(healthy - damaged) / healthy."""
    uncertainties: Floats
    """One standard deviation of the errors known about, such as rounding."""

    @classmethod
    def between(cls, healthy_hz: Mapping[int, float], damaged_hz: Mapping[int, float]) -> Self:
        """From frequencies by mode number, as written down. Raises `InvalidMeasurementError`."""
        modes = sorted(healthy_hz.keys() & damaged_hz.keys())
        if len(modes) < FEWEST_MODES:
            raise InvalidMeasurementError(
                f"locating a crack takes both frequencies of at least {FEWEST_MODES} modes, "
                f"but there are {len(modes)}"
            )
        for mode in modes:
            _check_mode(mode, healthy_hz[mode], damaged_hz[mode])
        healthy = np.array([healthy_hz[mode] for mode in modes])
        damaged = np.array([damaged_hz[mode] for mode in modes])
        if (falling := np.flatnonzero(np.diff(healthy) <= 0)).size:
            lower, upper = modes[falling[0]], modes[falling[0] + 1]
            raise InvalidMeasurementError(f"healthy mode {upper} is not above mode {lower}")
        rounding_hz = np.hypot(_last_place_hz(healthy), _last_place_hz(damaged)) / np.sqrt(12)
        return cls(np.array(modes), 1 - damaged / healthy, rounding_hz / healthy)


def _check_mode(mode: int, healthy_hz: float, damaged_hz: float) -> None:
    if not 1 <= mode <= MAX_MODE:
        raise InvalidMeasurementError(f"modes are numbered from 1 to {MAX_MODE}, not {mode}")
    if not (0 < healthy_hz < np.inf and abs(1 - damaged_hz / healthy_hz) < LARGEST_SHIFT):
        raise InvalidMeasurementError(
            f"mode {mode} goes from {healthy_hz:g} to {damaged_hz:g} Hz, but both must be positive "
            f"and within {LARGEST_SHIFT:.0%} of each other"
        )


def _last_place_hz(frequencies_hz: Floats) -> Floats:
    """The unit to which each was rounded, be it to fixed decimals or to significant figures.

    A number has lost its trailing zeros, so its neighbours tell how many it had.
    """
    written = [Decimal(repr(value)).normalize() for value in frequencies_hz.tolist()]
    leading = np.array([number.adjusted() for number in written])
    figures = np.array([len(number.as_tuple().digits) for number in written])
    finest_place = np.min(leading - figures + 1)
    places: Floats = 10.0 ** np.maximum(finest_place, leading - figures.max() + 1)
    return places

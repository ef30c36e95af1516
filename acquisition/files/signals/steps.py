"""Recovers the even step of an axis whose values were rounded when they were saved."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.files.signals.traces import Trace
from boltwatch.records.errors import BadInputError

_JITTER_STEPS = 0.4
"""A lost sample leaves values at least half a step from the line."""
_RARE_STEP_RATIO = 1e-3


@dataclass(frozen=True)
class EvenSteps:
    start: float
    step: float
    precision: float
    """How far the true step may be from `step`, relative to it."""


@np.errstate(all="ignore")
def fit_steps(axis: Trace) -> EvenSteps:
    """Fit a line through all the values, or raise `BadInputError` if they are not evenly spaced.

    The first two values, or the first and last, would not do: at 25,600 Hz with six decimals,
    the first step is 0.16 % short, which is ten times the change that a loose bolt makes.
    """
    count = axis.length
    if count < 2:
        raise BadInputError("has only one value")
    first = float(axis.read(0, 1)[0])
    middle = (count - 1) / 2
    total = moment = 0.0
    for start, block in axis.blocks():
        values = block.astype(np.float64) - first
        if not np.isfinite(values).all():
            raise BadInputError(f"has no value in row {start + np.isfinite(values).argmin() + 1:,}")
        total += values.sum()
        moment += float(values @ (np.arange(start, start + len(values)) - middle))
    step = moment / (count * (count**2 - 1) / 12)
    if not 1e-15 < step < 1e15:
        raise BadInputError("does not rise")
    offset = total / count - step * middle
    scatter = _check_even(axis, first, offset, step) / (step * count)
    return EvenSteps(first + offset, step, 4 * scatter * math.sqrt(12 / count) + 12 * scatter**2)


def roundest_rate(step_s: float, precision: float) -> float:
    """The rate that is simplest to write, as a rate or as a step, within the step's precision."""
    rate_hz = 1 / step_s
    for digits in range(6):
        for candidate in (float(f"{rate_hz:.{digits}e}"), 1 / float(f"{step_s:.{digits}e}")):
            if abs(candidate / rate_hz - 1) <= max(precision, 1e-9):
                return float(f"{candidate:.12g}")
    return float(f"{rate_hz:.12g}")


def rate_of_six_digit_step(step_s: float) -> float:
    """Headers hold 1 / 65,536 as 1.52588e-05. Give back the whole number where there is one."""
    whole_hz = round(1 / step_s)
    return float(whole_hz) if abs(whole_hz * step_s - 1) < 5e-6 else float(f"{1 / step_s:.12g}")


def _check_even(axis: Trace, first: float, offset: float, step: float) -> float:
    """Return the RMS distance of the values from the line."""
    quantum = _rounding(axis.read(max(0, axis.length - 1000), axis.length))
    squares = farthest = 0.0
    odd_steps, worst_jump, worst_row = 0, 0.0, 0
    previous = -step
    for start, block in axis.blocks():
        values = block.astype(np.float64) - first
        errors = values - (offset + step * np.arange(start, start + len(values)))
        squares += float(errors @ errors)
        farthest = max(farthest, np.abs(errors).max())
        jumps = np.abs(np.diff(values, prepend=previous) - step)
        odd_steps += int(np.count_nonzero(jumps > 0.75 * step))
        if jumps.max() > worst_jump:
            worst_jump, worst_row = jumps.max(), start + int(jumps.argmax())
        previous = values[-1]
    # Coarse rounding makes odd steps all along the axis. A few alone are lost or doubled rows.
    is_gap = 0 < odd_steps <= max(2, _RARE_STEP_RATIO * axis.length)
    if is_gap or farthest > max(_JITTER_STEPS * step, 0.6 * quantum + 0.1 * step):
        before, after = axis.read(max(worst_row - 1, 0), max(worst_row + 1, 2))
        raise BadInputError(
            f"is not evenly spaced: it goes from {before:.12g} to {after:.12g} at row "
            f"{worst_row + 1:,}, where the mean step is {step:.4g}"
        )
    return math.sqrt(squares / axis.length)


def _rounding(values: NDArray[np.float64]) -> float:
    """The coarsest power of ten that the largest values are multiples of, or their float's step."""
    largest = np.abs(values).max()
    values = values[np.abs(values) >= 10 ** math.floor(math.log10(largest or 1))]
    is_single = bool((values == values.astype(np.float32)).all())
    spacing = float(np.spacing(np.float32(largest)) if is_single else np.spacing(largest))
    for power in range(0, -13, -1):
        quantum = 10.0**power
        if (np.abs(values - np.round(values / quantum) * quantum) <= 2 * spacing).all():
            return max(quantum, spacing)
    return spacing

"""Recovers the even step of an axis whose values were rounded when they were saved."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.files.signals.traces import Trace
from boltwatch.records.errors import BadInputError

_JITTER_STEPS = 0.4
"""A lost sample leaves values at least half a step from the line."""
_RARE_STEP_RATIO = 1e-3
_MOST_WANDER = 0.005
"""How far a clock may run fast, and then slow."""
_WINDOW_ROWS = 32
_FEWEST_IN_A_HIT = 16
_FEWEST_IN_A_BURST = 128
_SHORTEST_PAUSE_STEPS = 10

RATE_PRECISION = 1e-4
"""A rate known less well than this could change a verdict."""


@dataclass(frozen=True)
class EvenSteps:
    start: float
    step: float
    precision: float
    """How far the true step may be from `step`, relative to it."""


@np.errstate(all="ignore")
def fit_steps(axis: Trace, may_jitter: bool = False) -> EvenSteps:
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
    misfit = _Misfit.of(axis, first + offset, step)
    if misfit.farthest > count / 2 and np.diff(axis.read(0, min(count, 4096))).min() < 0:
        raise BadInputError("keeps starting again")
    if not (misfit.is_rounding() or (may_jitter and misfit.is_jitter())):
        row = misfit.worst_row
        before, after = axis.read(row - 1, row + 1)
        raise BadInputError(
            f"is not evenly spaced: it goes from {before:.12g} to {after:.12g} at row "
            f"{row + 1:,}, where the mean step is {step:.4g}"
            if abs((after - before) / step - 1) > _JITTER_STEPS
            else f"is not evenly spaced: its step wanders by over {_MOST_WANDER:.1%}"
        )
    return EvenSteps(first + offset, step, misfit.precision())


@np.errstate(all="ignore")
def find_recordings(clock: Trace) -> list[tuple[int, int]]:
    """The rows of each, where the clock starts again, or pauses after blocks of one length."""
    head = clock.read(0, min(clock.length, _FEWEST_IN_A_BURST)).astype(np.float64)
    if len(head) < _FEWEST_IN_A_HIT:
        return [(0, clock.length)]
    step = np.sort(np.diff(head))[-len(head) // 8]  # Rounding makes most of them zero.
    restarts, pauses, previous = [], [], head[0]
    for start, block in clock.blocks():
        steps = np.diff(block.astype(np.float64), prepend=previous)
        restarts += (start + np.flatnonzero(steps < -_SHORTEST_PAUSE_STEPS * step)).tolist()
        pauses += (start + np.flatnonzero(steps > _SHORTEST_PAUSE_STEPS * step)).tolist()
        previous = block[-1]
    edges = [0, *sorted(restarts + pauses), clock.length]
    lengths = np.diff(edges)
    if pauses and not (lengths[0] >= _FEWEST_IN_A_BURST and (lengths == lengths[0]).all()):
        edges = [0, clock.length]  # These are lost rows, or a clock that was set.
    return list(pairwise(edges)) if min(lengths) >= _FEWEST_IN_A_HIT else [(0, clock.length)]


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


@dataclass(frozen=True)
class _Misfit:
    """How an axis strays from its line. All is in steps."""

    count: int
    quantum: float
    """What the values were rounded to."""
    rms: float
    farthest: float
    jitter: float
    """The part of `rms` that changes from row to row."""
    levels: NDArray[np.float64]
    """The median of each window, which shows what persists."""
    steps: NDArray[np.int64]
    """How many are under 0.25, under 0.5, ordinary, over 1.5 and over 1.75."""
    worst_row: int

    @classmethod
    def of(cls, axis: Trace, origin: float, step: float) -> Self:
        squares = jump_squares = farthest = worst_jump = 0.0
        levels, steps, worst_row, previous = [], np.zeros(5, np.int64), 1, None
        for start, block in axis.blocks():
            errors = (block.astype(np.float64) - origin) / step - np.arange(len(block)) - start
            jumps = np.diff(errors, prepend=errors[0] if previous is None else previous)
            squares += float(errors @ errors)
            jump_squares += float(jumps @ jumps)
            farthest = max(farthest, np.abs(errors).max())
            steps += np.histogram(1 + jumps, [-np.inf, 0.25, 0.5, 1.5, 1.75, np.inf])[0]
            if np.abs(jumps).max() > worst_jump:
                worst_jump, worst_row = np.abs(jumps).max(), start + int(np.abs(jumps).argmax())
            windows = errors[: len(errors) // _WINDOW_ROWS * _WINDOW_ROWS]
            levels.append(np.median(windows.reshape(-1, _WINDOW_ROWS), axis=1))
            previous = errors[-1]
        count = axis.length
        return cls(
            count,
            _rounding(axis.read(max(0, count - 1000), count)) / step,
            math.sqrt(squares / count),
            farthest,
            math.sqrt(jump_squares / count / 2),
            np.concatenate(levels),
            steps,
            worst_row,
        )

    def is_rounding(self) -> bool:
        """Coarse rounding makes odd steps all along the axis. A few alone are something else."""
        has_a_few = 0 < self.steps[0] + self.steps[-1] <= max(2, _RARE_STEP_RATIO * self.count)
        return not has_a_few and self.farthest <= max(_JITTER_STEPS, 0.6 * self.quantum + 0.1)

    def is_jitter(self) -> bool:
        """A late stamp is made up for by the next. A lost or doubled row shifts all that follow."""
        doubled, short, _, long, lost = self.steps
        if len(self.levels) < 4 or lost > doubled + short or (doubled and not long + lost):
            return False
        shifts = self.levels[2:] - self.levels[:-2]
        shifts = np.abs(shifts - np.median(shifts))
        allowed = max(0.6, min(7 * np.median(shifts), 2.5 * self.jitter))
        wander = _MOST_WANDER * self.count / 4
        return bool(shifts.max() <= allowed and np.abs(self.levels).max() <= allowed + wander)

    def precision(self) -> float:
        """A clock that wanders a little still gives its mean rate, if its stamps are fine."""

        def given(scatter: float) -> float:
            share = scatter / self.count
            return 4 * share * math.sqrt(12 / self.count) + 12 * share**2

        at_best = given(max(self.jitter, self.quantum / math.sqrt(12)))
        return min(given(self.rms), max(at_best, RATE_PRECISION))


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

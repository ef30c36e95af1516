"""Error rates and torque errors, each with its 95 % confidence interval."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest

_RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Share(Estimate):
    count: int
    total: int


def counted(rate: Share | None, otherwise: str = "-") -> str:
    """As in ``3 of 40``."""
    return f"{rate.count:,} of {rate.total:,}" if rate else otherwise


def share(flags: Sequence[bool]) -> Share | None:
    """The share that is true, with Wilson's interval; None if there are none to count."""
    return share_of(int(sum(flags)), len(flags))


def share_of(count: int, total: int) -> Share | None:
    if total == 0:
        return None
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return Share(count / total, float(low), float(high), count, total)


def f1_score(caught: int, mistakes: int) -> Estimate | None:
    """F1 is 2J / (1 + J) of the share J = caught / (caught + mistakes), and so is its interval.

    Unlike a bootstrap's, this interval does not shrink to nothing when there is no mistake.
    """
    overlap = share_of(caught, caught + mistakes)
    if overlap is None:
        return None
    return Estimate(*(2 * each / (1 + each) for each in (overlap.value, overlap.low, overlap.high)))


def rms_error(errors: Sequence[float]) -> Estimate:
    """With a seeded percentile bootstrap's interval."""
    squares = np.square(errors)
    generator = np.random.default_rng(0)
    means = [generator.choice(squares, len(squares)).mean() for _ in range(_RESAMPLES)]
    low, high = np.sqrt(np.percentile(means, [2.5, 97.5])).tolist()
    return Estimate(float(np.sqrt(squares.mean())), low, high)

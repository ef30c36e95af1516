"""Trends that need attention though they may have raised no alarm, from the hourly statistics."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from boltwatch.models.forecast import MIN_POINTS, Forecast, soonest_forecast
from boltwatch.service.store.trends import HOUR_S, hourly_sums

LOOK_BACK = timedelta(days=31)
HIGH_SCORE, SCORE_GROWTH = 0.75, 1.5
_POINTS = 31
_END_POINTS = 3


@dataclass(frozen=True, eq=False)
class Drift:
    finding: Literal["torque_low", "torque_falling", "score_rising"]
    times_s: NDArray[np.float64]
    means: NDArray[np.float64]
    limit: float | None
    forecast: Forecast | None = None

    @property
    def first(self) -> float:
        return float(np.median(self.means[:_END_POINTS]))

    @property
    def last(self) -> float:
        return float(np.median(self.means[-_END_POINTS:]))

    @property
    def gravity(self) -> tuple[int, float]:
        """Sorts the gravest first."""
        if self.finding == "score_rising":
            return 2, -self.last
        if self.finding == "torque_low":
            return 0, self.last
        return 1, self.forecast.remaining_s if self.forecast else np.inf


def find_drift(
    connection: Connection, rig_id: int, since: datetime, until: datetime, limit_nm: float | None
) -> Drift | None:
    """The gravest finding in the whole hours from `since` to `until`."""
    starts_s, counts, sums = hourly_sums(connection, rig_id, since, until, ("score", "torque_nm"))
    (score_times_s, scores), (times_s, torques_nm) = (
        _means(starts_s, counts[:, column], sums[:, column]) for column in range(2)
    )
    if len(torques_nm):
        low = Drift("torque_low", times_s, torques_nm, limit_nm)
        if limit_nm and low.last <= limit_nm:
            return low
        if forecast := soonest_forecast([(times_s, torques_nm)], limit_nm or 0.0):
            return Drift(
                "torque_falling", times_s, torques_nm, limit_nm, forecast if limit_nm else None
            )
    if len(scores) >= MIN_POINTS:
        rising = Drift("score_rising", score_times_s, scores, 1.0)
        if rising.last >= max(HIGH_SCORE, SCORE_GROWTH * rising.first):
            return rising
    return None


def _means(
    starts_s: NDArray[np.float64], counts: NDArray[np.float64], sums: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Times and means of equal stretches. Those of long spans are days, which hides their cycle."""
    starts_s, counts, sums = (values[counts > 0] for values in (starts_s, counts, sums))
    if not len(starts_s):
        return starts_s, sums
    hours_back = (starts_s[-1] - starts_s) // HOUR_S
    width_h = 24 if hours_back[0] >= 24 * MIN_POINTS else hours_back[0] // _POINTS + 1
    _, firsts = np.unique(-(hours_back // width_h), return_index=True)
    weights = np.add.reduceat(counts, firsts)
    times_s = np.add.reduceat(counts * (starts_s + HOUR_S / 2), firsts) / weights
    return times_s, np.add.reduceat(sums, firsts) / weights

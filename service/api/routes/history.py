"""Results, and what is drawn from them: trends and the forecast."""

from datetime import datetime, timedelta
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from boltwatch.models.forecast import Forecast, soonest_forecast
from boltwatch.records.errors import BadInputError
from boltwatch.service.api.pages import page_response
from boltwatch.service.api.parameters import TheRig, Viewer
from boltwatch.service.api.plot_values import PlotValues, plot_values
from boltwatch.service.store.paging import Page, Stored, Time, Window
from boltwatch.service.store.results import Result, result_rows, results_as_json, results_by_id
from boltwatch.service.store.snapshots import nearest_result
from boltwatch.service.store.trends import SERIES, read_trend

_FORECAST_SPANS = tuple(timedelta(hours=hours) for hours in (0.02, 0.2, 2, 24, 7 * 24, 90 * 24))

router = APIRouter(prefix="/rigs/{rig}", tags=["history"])


class ResultWindow(Window, frozen=True):
    rescored_by: int | None = Field(default=None, ge=1, lt=2**31)
    """Read the results as this baseline version rescored them."""


@router.get("/results", response_model=Page[Result])
def list_results(_: Viewer, rig: TheRig, window: Annotated[ResultWindow, Query()]) -> Response:
    """Newest first."""
    with rig.database.read() as connection:
        page = result_rows(connection, rig.id, window, window.rescored_by)
    return page_response(results_as_json(page.rows), page.next)


@router.get("/results/nearest")
def read_nearest_result(_: Viewer, rig: TheRig, at: Time) -> Result | None:
    """The result nearest to `at`, however far off; null if there is none.

    Where results have been dropped, it is one of the few that were kept with a spectrum.
    """
    with rig.database.read() as connection:
        return nearest_result(connection, rig.id, at)


class Span(BaseModel, frozen=True, use_attribute_docstrings=True):
    since: Time | None = None
    """By default, a day before `until`."""
    until: Time | None = None
    """By default, now."""

    def ends(self, now: datetime) -> tuple[datetime, datetime]:
        until = self.until or now
        since = self.since or until - timedelta(days=1)
        if since >= until:
            raise BadInputError("since must be before until")
        return since, until


class TrendSpan(Span, frozen=True):
    points: int = Field(default=600, ge=1, le=5000)


class Series(Stored):
    mean: PlotValues
    min: PlotValues
    max: PlotValues


class Trend(Stored):
    """Buckets that hold no data are left out, and so are series that hold none."""

    bucket_s: float
    times_s: list[float]
    """Seconds since 1970."""
    counts: list[int]
    series: dict[str, Series]


@router.get("/trend")
def read_rig_trend(_: Viewer, rig: TheRig, span: Annotated[TrendSpan, Query()]) -> Trend:
    """Scores, torque, conditions, modes' shifts, damping and shapes, and named features."""
    with rig.database.read() as connection:
        trend = read_trend(connection, rig.id, *span.ends(rig.clock()), span.points)
    series = {
        name: Series(
            mean=plot_values(trend.mean[:, column]),
            min=plot_values(trend.minimum[:, column]),
            max=plot_values(trend.maximum[:, column]),
        )
        for column, name in enumerate(trend.names)
        if trend.counts[:, column].any()
    }
    return Trend(
        bucket_s=trend.bucket_s,
        times_s=trend.times_s.round(3).tolist(),
        counts=trend.counts[:, 0].tolist(),
        series=series,
    )


class Outlook(Stored):
    limit_nm: float | None
    forecast: Forecast | None = None
    """Null unless the torque is falling, and while the machine is idle."""


@router.get("/forecast")
def read_forecast(
    _: Viewer, rig: TheRig, limit_nm: Annotated[float | None, Query(gt=0, le=1e6)] = None
) -> Outlook:
    """The time until the torque reaches `limit_nm`, by default the rig's `torque_limit_nm`.

    Trends from a minute to three months long are tried, and the most urgent is given.
    """
    limit_nm = limit_nm or rig.settings.alarms.torque_limit_nm
    state, now = rig.read_state(), rig.clock()
    if limit_nm is None or not (state.position and rig.is_fresh(state.position.time, now)):
        return Outlook(limit_nm=limit_nm)
    starts = {max(now - span, state.trend_since or now - span) for span in _FORECAST_SPANS}
    histories = []
    with rig.database.read() as connection:
        latest = results_by_id(connection, [state.latest_result_id or 0]).values()
        if any(result.verdict == "idle" for result in latest):
            return Outlook(limit_nm=limit_nm)
        for since in sorted(starts, reverse=True):
            trend = read_trend(connection, rig.id, since, now, 60)
            # A rollup that began before the span would bring in the torque from before it.
            is_inside = trend.times_s >= since.timestamp() + trend.bucket_s
            torques_nm = np.where(is_inside, trend.mean[:, SERIES.index("torque_nm")], np.nan)
            histories.append((trend.times_s, torques_nm))
    return Outlook(limit_nm=limit_nm, forecast=soonest_forecast(histories, limit_nm))

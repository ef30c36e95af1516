"""A plot of scores over time."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from boltwatch.plots.style import (
    DAMAGED,
    HEALTHY,
    MUTED,
    draw_score_limit,
    draw_scores,
    given_or_new,
)
from boltwatch.records.errors import BadInputError
from boltwatch.rest.shared_replies import RigResult
from boltwatch.study.batch import Result

_UNJUDGED_HEIGHT = 0.03
"""Of the axes, since such a result has no score."""


def plot_scores(results: Result | Iterable[Result | RigResult], *, ax: Axes | None = None) -> Axes:
    """Draw scores against their limit. Along the bottom, invalid results are x and idle ones -.

    Parameters
    ----------
    results : Result, or an iterable of Result or RigResult
        From `Baseline.score`, `Baseline.score_all` or `Client.results`. A rig's are drawn by
        their times, one recording's by its seconds, and any others in their order.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    given = [results] if isinstance(results, Result | RigResult) else list(results)
    if not given or not all(isinstance(each, Result | RigResult) for each in given):
        raise BadInputError("results must hold one or more results, and nothing else")
    segments = [one for each in given for one in getattr(each, "segments", [each])]
    axes = given_or_new(ax)
    places = _place_along(axes, segments)
    scores = np.array([each.score for each in segments], float)
    verdicts = np.array([each.verdict for each in segments])
    for verdict, colour in (("healthy", HEALTHY), ("changed", DAMAGED)):
        draw_scores(axes, places[verdicts == verdict], scores[verdicts == verdict], colour, verdict)
    for verdict, marker in (("invalid", "x"), ("idle", "_")):
        if len(unjudged := places[verdicts == verdict]):
            heights, bottom = np.full(len(unjudged), _UNJUDGED_HEIGHT), axes.get_xaxis_transform()
            axes.plot(unjudged, heights, marker, color=MUTED, transform=bottom, label=verdict)
    draw_score_limit(axes)
    axes.legend(loc="upper left")
    return axes


def _place_along(axes: Axes, results: list[Any]) -> np.ndarray:
    if all(isinstance(each, RigResult) for each in results):
        locator = AutoDateLocator("UTC", minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, "UTC"))  # type: ignore[no-untyped-call]
        axes.set_xlabel("Time [UTC]")
        return np.array([each.time for each in results])
    starts_s = np.array([getattr(each, "start_s", None) for each in results], float)
    if len(results) > 1 and (np.diff(starts_s) > 0).all():
        axes.set_xlabel("Time [s]")
        return starts_s
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("Segment, in the order scored")
    return np.arange(1, len(results) + 1)

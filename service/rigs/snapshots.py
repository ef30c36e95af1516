"""Chooses the segments that get a snapshot: a few of all, and most of those that begin a change.

Whether a change will come to an alarm is known only later. So every one gets its snapshots as it
begins, and the alarm then saves them from thinning.
"""

from datetime import datetime, timedelta

import numpy as np
from sqlalchemy import Connection

from boltwatch.models.averaging import PLAIN_SCORE
from boltwatch.records.record import Segment
from boltwatch.service.rigs.examination import Examination, examine
from boltwatch.service.rigs.hits import live_hit
from boltwatch.service.rigs.rig import Rig, RigEdit
from boltwatch.service.store.results import Result
from boltwatch.service.store.rig_state import Cadence, RigState
from boltwatch.service.store.snapshots import (
    AROUND_ALARM,
    add_snapshot,
    keep_around_onset,
    ordinary_tier,
)
from boltwatch.service.store.trends import SERIES, read_trend

_FEWEST_SEGMENTS_APART = 24
_BYTES_PER_SEGMENT = 20
"""Large snapshots come more seldom, so that they add no more than this to each result."""
_LONGEST_WAIT = timedelta(hours=1)
_SPACING_RATIO = 0.25
"""During a change, snapshots are this part of its age apart."""
_ONSET_POINTS = 200


def examine_and_draw(rig: Rig, state: RigState, segment: Segment) -> Examination:
    """Examine the segment, and draw its spectrum only if that is to be stored."""
    is_wanted = is_unscored(rig, state, segment) or _is_due(state, segment.time)
    examination = examine(rig, state, segment, draws=is_wanted)
    if not is_wanted and _begins_change(state, examination):
        return examine(rig, state, segment, draws=True)
    return examination


def is_unscored(rig: Rig, state: RigState, segment: Segment) -> bool:
    """Whether its spectrum is wanted for its own sake: there is no baseline, or it is a hit."""
    return state.baseline is None or live_hit(rig, segment) is not None


def snapshot_if_due(
    connection: Connection, rig_id: int, state: RigState, result: Result, examination: Examination
) -> None:
    """Call it before the result has had its effect on the alarms."""
    if result.verdict == "idle":
        return
    cadence = _cadence(state, result.time)
    is_onset = not result.late and _begins_change(state, examination)
    if examination.is_drawn and (is_onset or _is_due(state, result.time)):
        is_around_alarm = state.recordings_owed and not result.late
        tier = AROUND_ALARM if is_around_alarm else ordinary_tier(state.ordinary_snapshots)
        state.ordinary_snapshots += not is_around_alarm
        size_bytes = add_snapshot(connection, rig_id, result, examination.spectrum, tier)
        cadence.last_at = result.time
        cadence.segments_to_go = max(_FEWEST_SEGMENTS_APART, size_bytes // _BYTES_PER_SEGMENT)
    cadence.segments_to_go -= 1
    if not result.late:
        standing = _standing_changes(state)
        state.onsets = {kind: at for kind, at in state.onsets.items() if kind in standing}
        if kind := _kind_of_change(examination):
            state.onsets.setdefault(kind, result.time)


def keep_onset(edit: RigEdit, kind: str, result: Result) -> datetime:
    """When the change began for which this result raises an alarm, whose snapshots are then kept.

    That is when its evidence last rose from nothing (Page, 1954). A lasting shift gives no such
    evidence, and is looked for in the scores of the span that showed it.
    """
    onset_at = edit.state.onsets.setdefault(kind, result.time)
    spans_s = [shift.span_s or 0 for shift in edit.state.lasting.shifts]
    if kind == "joint" and any(spans_s):
        onset_at = min(onset_at, _rise_of_scores(edit, result.time, 2 * max(spans_s)))
    keep_around_onset(edit.connection, edit.rig.id, kind, onset_at, result.time)
    return onset_at


def _rise_of_scores(edit: RigEdit, until: datetime, span_s: float) -> datetime:
    """Where one step upwards fits them best, by least squares.

    An earlier change that has been dealt with, or one wild score, would draw the step to itself.
    """
    fresh_starts = (edit.state.settled_at, edit.state.trend_since)
    since = max(
        [until - timedelta(seconds=span_s), *(at for at in fresh_starts if at and at <= until)]
    )
    trend = read_trend(edit.connection, edit.rig.id, since, until, _ONSET_POINTS)
    scores = np.minimum(trend.mean[:, SERIES.index("score")], PLAIN_SCORE)
    times_s, scores = trend.times_s[np.isfinite(scores)], scores[np.isfinite(scores)]
    if len(scores) < 2:
        return until
    before = np.arange(1, len(scores))
    gains = np.cumsum(scores.mean() - scores)[:-1] / np.sqrt(before * before[::-1])
    return datetime.fromtimestamp(times_s[gains.argmax() + 1], until.tzinfo)


def _cadence(state: RigState, time: datetime) -> Cadence:
    """A backlog that arrives among live segments has its own."""
    is_behind = state.position is not None and time < state.position.time
    return state.backlog_cadence if is_behind else state.cadence


def _is_due(state: RigState, time: datetime) -> bool:
    cadence = _cadence(state, time)
    if cadence.last_at is None or cadence.segments_to_go <= 0:
        return True
    if state.trend_since and cadence.last_at < state.trend_since <= time:
        return True  # The first since work was done on the joint.
    standing = _standing_changes(state)
    ages = (time - at for kind, at in state.onsets.items() if kind in standing and at <= time)
    wait = min([_LONGEST_WAIT, *(_SPACING_RATIO * age for age in ages)])
    return abs(time - cadence.last_at) >= wait


def _standing_changes(state: RigState) -> set[str]:
    is_standing = {
        "joint": state.evidence.total or state.lasting.shifts,
        "sensor": state.sensor_doubt,
    }
    return {kind for kind, stands in is_standing.items() if stands}


def _kind_of_change(examination: Examination) -> str | None:
    if examination.assessment is None or examination.baseline_fault:
        return None
    return {"changed": "joint", "invalid": "sensor"}.get(examination.assessment.verdict)


def _begins_change(state: RigState, examination: Examination) -> bool:
    kind = _kind_of_change(examination)
    return kind is not None and kind not in _standing_changes(state)

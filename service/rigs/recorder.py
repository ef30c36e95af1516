"""Chooses the few raw records that are worth their disk space."""

from datetime import timedelta
from math import log
from statistics import median

from boltwatch.records.record import Segment
from boltwatch.service.rigs.recent import RecentSegments
from boltwatch.service.rigs.rig import RigEdit
from boltwatch.service.store.recordings import keep_recording
from boltwatch.service.store.results import Result

SEGMENTS_AFTER = 8
ROUTINE_INTERVAL = timedelta(hours=1)
SEGMENTS_PER_BIN, MOST_BINS = 3, 80
BIN_INTERVAL = timedelta(minutes=10)
"""Between the segments of one bin, so that they are not all of one moment."""
BIN_K, BIN_SHIFT, BIN_LEVEL_RATIO, BIN_SPEED_RATIO = 3.0, 6e-4, 1.2, 1.05
"""The shift is what those kelvins do to a metal's modes."""


def keep_if_telling(
    edit: RigEdit, segment: Segment, result: Result, recent: RecentSegments, is_notable: bool
) -> None:
    """Keep the segments around a warning or an alarm, one an hour, and a few of each condition."""
    state, connection, rig_id = edit.state, edit.connection, edit.rig.id
    if is_notable:
        for earlier in recent.segments(rig_id):
            keep_recording(connection, rig_id, earlier, "alarm")
        state.recordings_owed = 1 + SEGMENTS_AFTER
    if state.kept_conditions_since != state.trend_since:
        state.kept_conditions, state.kept_conditions_since = {}, state.trend_since
    last_routine = state.routine_recording_at
    if state.recordings_owed:
        state.recordings_owed -= 1
        keep_recording(connection, rig_id, segment, "alarm")
    elif last_routine is None or abs(segment.time - last_routine) >= ROUTINE_INTERVAL:
        state.routine_recording_at = segment.time
        keep_recording(connection, rig_id, segment, "routine")
        if not state.kept_conditions:  # The next segment would only repeat it.
            state.kept_conditions = dict.fromkeys(condition_bins(result), 1)
            state.condition_recording_at = segment.time
    elif result.is_judged and not (result.repeated or state.collecting_take or state.maintenance):
        _keep_if_rare(edit, segment, result)


def _keep_if_rare(edit: RigEdit, segment: Segment, result: Result) -> None:
    """Hourly samples miss a short spell, and give way to newer ones before the season returns."""
    state, bins = edit.state, condition_bins(result)
    counts, last = state.kept_conditions, state.condition_recording_at
    is_due = last is None or abs(segment.time - last) >= BIN_INTERVAL
    bins = [name for name in bins if name in counts or len(counts) < MOST_BINS]
    if any(counts.get(name, 0) < (SEGMENTS_PER_BIN if is_due else 1) for name in bins):
        counts |= {name: counts.get(name, 0) + 1 for name in bins}
        state.condition_recording_at = segment.time
        keep_recording(edit.connection, edit.rig.id, segment, "conditions")


def condition_bins(result: Result) -> list[str]:
    """A name for its temperature, level and speed. With no thermometer, the modes serve as one."""
    places = {}
    shifts = [mode.shift_ratio for mode in result.modes if mode.shift_ratio is not None]
    if result.temperature_c is not None:
        places["temperature"] = result.temperature_c / BIN_K
    elif shifts:
        places["shift"] = median(shifts) / BIN_SHIFT
    if result.level_rms:
        places["level"] = log(result.level_rms, BIN_LEVEL_RATIO)
    if result.speed_rpm:
        places["speed"] = log(result.speed_rpm, BIN_SPEED_RATIO)
    return [f"{name} {round(place)}" for name, place in places.items()]

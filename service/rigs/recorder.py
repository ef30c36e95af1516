"""Chooses the few raw records that are worth their disk space."""

from datetime import timedelta

from records.record import Segment
from service.rigs.lookback import Lookback
from service.rigs.rig import RigEdit
from service.store.recordings import keep_recording

SEGMENTS_AFTER = 8
ROUTINE_INTERVAL = timedelta(hours=1)


def keep_if_telling(edit: RigEdit, segment: Segment, lookback: Lookback, is_notable: bool) -> None:
    """Keep the segments on both sides of a warning or an alarm, and otherwise one an hour."""
    state, connection, rig_id = edit.state, edit.connection, edit.rig.id
    if is_notable:
        for earlier in lookback.segments(rig_id):
            keep_recording(connection, rig_id, earlier, "alarm")
        state.recordings_owed = 1 + SEGMENTS_AFTER
    last_routine = state.routine_recording_at
    if state.recordings_owed:
        state.recordings_owed -= 1
        keep_recording(connection, rig_id, segment, "alarm")
    elif last_routine is None or abs(segment.time - last_routine) >= ROUTINE_INTERVAL:
        state.routine_recording_at = segment.time
        keep_recording(connection, rig_id, segment, "routine")

"""Is a segment news? One that is late, or a copy, says nothing of how the joint is now."""

from datetime import timedelta

from boltwatch.models.repeats import Fingerprint
from boltwatch.records.record import Segment
from boltwatch.service.rigs.rig import RigEdit
from boltwatch.service.store.results import has_fingerprint

_CLOCKS_MAY_DIFFER_BY = timedelta(minutes=15)
_RECENT_SEGMENTS = 8


def is_behind(edit: RigEdit, segment: Segment) -> bool:
    """Whether a newer segment has been taken in."""
    newest = edit.state.position
    if newest is None:
        return False
    is_same_stream = segment.stream == newest.stream
    # A worker's clock may be set back, and so may ours. Sequence numbers still hold.
    if (edit.state.shaker.run and is_same_stream) or newest.time > edit.now:
        return is_same_stream and segment.sequence < newest.sequence
    return segment.time < newest.time


def may_be_the_newest(edit: RigEdit, segment: Segment) -> bool:
    """Times come from senders' clocks and from ours, so one that is a little behind may not be."""
    newest = edit.state.position
    doubt = max(edit.rig.stale_after, _CLOCKS_MAY_DIFFER_BY)
    settled_at = edit.state.settled_at
    if settled_at and segment.time < settled_at <= edit.now:
        return False  # A backlog from before the joint was mended.
    return newest is None or newest.time - segment.time <= doubt


def is_copy(edit: RigEdit, fingerprint: Fingerprint | None) -> bool:
    """Whether this measurement came before. Call it once for each segment, in order."""
    state, acquisition = edit.state, edit.rig.settings.acquisition
    if fingerprint is None or (acquisition and acquisition.device.kind == "replay"):
        return False
    recent = state.recent_fingerprints
    is_recent = fingerprint.digest in recent
    state.recent_fingerprints = [*recent, fingerprint.digest][-_RECENT_SEGMENTS:]
    state.repeats_in_a_row = state.repeats_in_a_row + 1 if is_recent else 0
    if fingerprint.is_unique:
        return is_recent or has_fingerprint(edit.connection, edit.rig.id, fingerprint.digest)
    return fingerprint.is_stuck(state.repeats_in_a_row, among=len(set(recent)))

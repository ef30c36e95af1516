"""Chooses the few raw records that are worth their disk space, and holds those that may be."""

import shutil
import threading
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

from boltwatch.records.errors import BadInputError
from boltwatch.records.format import decode_record, encode_record
from boltwatch.records.record import FeatureRecord, Segment
from boltwatch.service.rigs.rig import RigEdit
from boltwatch.service.store.recordings import keep_recording

SEGMENTS_BEFORE = 8
MEMORY_BYTES = 64 * 2**20
"""Over all rigs. The rest wait in files."""
_MOST_BYTES_OF_A_RIG = 64 * 2**20


@dataclass(frozen=True)
class _Held:
    segment: Segment
    size_bytes: int
    file: Path | None = None
    """Holds the record, in place of the segment."""


class Lookback:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: dict[int, deque[_Held]] = defaultdict(deque)
        self._memory_bytes = 0
        self._lock = threading.Lock()
        self.close()

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def hold(self, rig_id: int, segment: Segment) -> None:
        size_bytes = sum(getattr(part, "nbytes", 0) for part in vars(segment.record).values())
        room = min(_MOST_BYTES_OF_A_RIG // max(size_bytes, 1), SEGMENTS_BEFORE)
        with self._lock, suppress(OSError):  # The store reports a failing disk.
            held = self._held[rig_id]
            while held and len(held) >= room:
                self._release(held.popleft())
            if room:
                held.append(self._place(segment, size_bytes))

    def segments(self, rig_id: int) -> Iterator[Segment]:
        """Oldest first."""
        with self._lock:
            held = list(self._held[rig_id])
        for one in held:
            with suppress(BadInputError, OSError):
                record = decode_record(one.file.read_bytes()) if one.file else one.segment.record
                yield replace(one.segment, record=record)

    def _place(self, segment: Segment, size_bytes: int) -> _Held:
        if self._memory_bytes + size_bytes <= MEMORY_BYTES:
            self._memory_bytes += size_bytes
            return _Held(segment, size_bytes)
        self._folder.mkdir(exist_ok=True)
        file = self._folder / uuid4().hex
        try:
            file.write_bytes(encode_record(segment.record))
        except OSError:
            file.unlink(missing_ok=True)
            raise
        return _Held(replace(segment, record=FeatureRecord({})), size_bytes, file)

    def _release(self, held: _Held) -> None:
        if held.file:
            held.file.unlink()
        else:
            self._memory_bytes -= held.size_bytes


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

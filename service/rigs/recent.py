"""Holds each rig's last few segments, which a warning would make worth keeping."""

import shutil
import threading
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

from boltwatch.records.errors import BadInputError
from boltwatch.records.format import decode_record, encode_record
from boltwatch.records.record import FeatureRecord, Segment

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


def _load(held: _Held) -> Segment | None:
    try:
        record = decode_record(held.file.read_bytes()) if held.file else held.segment.record
    except (BadInputError, OSError):
        return None
    return replace(held.segment, record=record)


class RecentSegments:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: dict[int, deque[_Held]] = defaultdict(deque)
        self._memory_bytes = 0
        self._lock = threading.Lock()
        self.close()

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def hold(self, rig_id: int, segment: Segment) -> None:
        size_bytes = segment.record.size_bytes
        room = min(_MOST_BYTES_OF_A_RIG // max(size_bytes, 1), SEGMENTS_BEFORE)
        with self._lock:  # Not while the disk is waited for, since all rigs share it.
            held = self._held[rig_id]
            oldest = [held.popleft() for _ in range(len(held) - max(room - 1, 0))]
            self._memory_bytes -= sum(one.size_bytes for one in oldest if not one.file)
            if fits := room and self._memory_bytes + size_bytes <= MEMORY_BYTES:
                self._memory_bytes += size_bytes
                held.append(_Held(segment, size_bytes))
        with suppress(OSError):  # The store reports a failing disk.
            for file in filter(None, (one.file for one in oldest)):
                file.unlink(missing_ok=True)
            if room and not fits:
                filed = self._file(segment, size_bytes)
                with self._lock:
                    held.append(filed)

    def segments(self, rig_id: int) -> Iterator[Segment]:
        """Oldest first."""
        with self._lock:
            held = list(self._held[rig_id])
        return filter(None, map(_load, held))

    def newest(self, rig_id: int) -> Segment | None:
        with self._lock:
            held = list(self._held[rig_id])
        return _load(held[-1]) if held else None

    def _file(self, segment: Segment, size_bytes: int) -> _Held:
        self._folder.mkdir(exist_ok=True)
        file = self._folder / uuid4().hex
        try:
            file.write_bytes(encode_record(segment.record))
        except OSError:
            file.unlink(missing_ok=True)
            raise
        return _Held(replace(segment, record=FeatureRecord({})), size_bytes, file)

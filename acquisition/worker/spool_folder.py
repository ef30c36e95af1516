"""The spool's files: one for each segment, numbered in order, and one for each gap."""

import logging
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from boltwatch.acquisition.worker.gaps import StoredGap
from boltwatch.acquisition.worker.state_files import (
    Header,
    NewerFormatError,
    load_body,
    load_header,
    save,
)
from boltwatch.records.errors import BadInputError
from boltwatch.records.format import decode_record, encode_record
from boltwatch.records.record import Gap, Segment

_log = logging.getLogger(__name__)


class SegmentHeader(Header, frozen=True):
    stream: str
    sequence: int
    start: datetime
    time: datetime
    temperature_c: float | None


class SpoolFolder:
    """Every method may raise `OSError`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        for draft in path.glob(".*"):  # What a killed worker was writing.
            draft.unlink()

    def segment_paths(self) -> dict[int, Path]:
        """By serial number, oldest first."""
        paths = (path for path in self._path.glob("*.segment") if path.stem.isdecimal())
        return dict(sorted((int(path.stem), path) for path in paths))

    def save_segment(self, serial: int, segment: Segment, start: datetime) -> int:
        """Return the file's size in bytes."""
        header = SegmentHeader(
            stream=segment.stream,
            sequence=segment.sequence,
            start=start,
            time=segment.time,
            temperature_c=segment.temperature_c,
        )
        path = self._segment_path(serial)
        save(path, header, encode_record(segment.record))
        return path.stat().st_size

    def load_segment(self, serial: int) -> Segment:
        """Raises `BadInputError` if the file is damaged."""
        path = self._segment_path(serial)
        header, record = load_header(path, SegmentHeader), decode_record(load_body(path))
        return Segment(header.stream, header.sequence, header.time, record, header.temperature_c)

    def remove_segment(self, serial: int) -> None:
        self._segment_path(serial).unlink(missing_ok=True)

    def gaps(self) -> Iterator[Gap]:
        for path in self._path.glob("*.gap"):
            try:
                yield load_header(path, StoredGap).gap
            except NewerFormatError as error:
                _log.error("%s: it stays in the spool", error)
            except BadInputError as error:
                _log.error("%s: it is removed", error)
                path.unlink()

    def save_gap(self, gap: Gap) -> None:
        save(self._path / f"{gap.id}.gap", StoredGap(gap=gap))

    def remove_gap(self, gap_id: str) -> None:
        (self._path / f"{gap_id}.gap").unlink(missing_ok=True)

    def _segment_path(self, serial: int) -> Path:
        return self._path / f"{serial:012d}.segment"

"""Segments and gaps that the service has not taken yet: in memory first, then on disk."""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from boltwatch.acquisition.worker.backoff import Backoff
from boltwatch.acquisition.worker.gaps import StoredGap, extended, new_gap
from boltwatch.acquisition.worker.messages import LinkError, ServiceLink
from boltwatch.acquisition.worker.state_files import (
    Header,
    NewerFormatError,
    load_body,
    load_header,
    save,
)
from boltwatch.records.errors import BadInputError
from boltwatch.records.format import decode_record, encode_record
from boltwatch.records.record import Conditions, Gap, Segment

PATIENCE_S = 10.0
"""What the service takes sooner than this never touches the flash."""
MEMORY_BYTES = 32 * 2**20
"""More than this is spilled at once. Twice this is dropped, as the disk is not keeping up."""

_SPILL_EVERY_S = 0.5
_LAST_CHANCE_S = 2.0
_LAST_WRITE_S = 20.0

_log = logging.getLogger(__name__)


class SegmentHeader(Header, frozen=True):
    stream: str
    sequence: int
    start: datetime
    time: datetime
    temperature_c: float | None = None
    """Only the first format keeps it here, and not in the record."""


@dataclass(frozen=True)
class SpooledSegment:
    """A place in the queue, and the time that its segment covers."""

    serial: int
    start: datetime
    end: datetime
    size_bytes: int
    segment: Segment | None = None
    """None once it is on disk."""
    arrival_s: float = 0.0


class Spool:
    """`put` and `put_gap` touch no disk and never wait. One thread takes, and one spills."""

    def __init__(
        self, path: Path, budget_bytes: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._folder = path
        self._budget_bytes = budget_bytes
        self._clock = clock
        self._changed = threading.Condition()
        self._in_memory: OrderedDict[int, SpooledSegment] = OrderedDict()
        self._on_disk: OrderedDict[int, SpooledSegment] = OrderedDict()
        self._disk_bytes = 0
        self._gaps: dict[str, Gap] = {}
        self._unsaved_since_s: dict[str, float] = {}
        self._last_loss: tuple[int, Gap] | None = None
        self._next_serial = 0
        for draft in path.glob(".*"):  # What a killed worker was writing.
            draft.unlink()
        for file in path.glob("*.gap"):
            self._adopt_gap(file)
        files = (file for file in path.glob("*.segment") if file.stem.isdecimal())
        for serial, file in sorted((int(file.stem), file) for file in files):
            self._next_serial = serial + 1
            self._adopt(serial, file)

    def __len__(self) -> int:
        """The number of segments."""
        return len(self._in_memory) + len(self._on_disk)

    def put(self, segment: Segment, start: datetime) -> None:
        with self._changed:
            serial, self._next_serial = self._next_serial, self._next_serial + 1
            spooled = SpooledSegment(
                serial, start, segment.time, segment.record.size_bytes, segment, self._clock()
            )
            self._in_memory[serial] = spooled
            while len(self._in_memory) > 2 and self._memory_bytes() > 2 * MEMORY_BYTES:
                _, oldest = self._in_memory.popitem(last=False)
                self._note_loss(oldest, "the spool's disk could not take the segments")
            self._changed.notify_all()

    def put_gap(self, gap: Gap) -> None:
        """Queue a gap, in place of any with the same id."""
        with self._changed:
            self._gaps[gap.id] = gap
            self._unsaved_since_s.setdefault(gap.id, self._clock())
            self._changed.notify_all()

    def oldest(self, timeout_s: float) -> Gap | SpooledSegment | None:
        """What to send next. It stays in the spool until `remove` or `drop`."""
        with self._changed:
            self._changed.wait_for(lambda: self._gaps or len(self), timeout_s)
            gap = next(iter(self._gaps.values()), None)
            return gap or next(iter((self._on_disk or self._in_memory).values()), None)

    def open(self, spooled: SpooledSegment) -> Segment:
        """Raises `BadInputError` or `OSError` if its file is damaged or gone."""
        if spooled.segment:
            return spooled.segment
        file = self._file_of(spooled)
        header, record = load_header(file, SegmentHeader), decode_record(load_body(file))
        record = record.under(Conditions(temperature_c=header.temperature_c))
        return Segment(header.stream, header.sequence, header.time, record)

    def remove(self, item: Gap | SpooledSegment) -> bool:
        """Return whether it was still in the spool."""
        with self._changed:
            self._changed.notify_all()
            if isinstance(item, Gap):
                if self._gaps.get(item.id) != item:  # It has grown meanwhile.
                    return False
                del self._gaps[item.id]
                self._unsaved_since_s.pop(item.id, None)
            elif self._in_memory.pop(item.serial, None):
                return True
            elif spilled := self._on_disk.pop(item.serial, None):
                self._disk_bytes -= spilled.size_bytes
            else:
                return False
        self._delete(item)
        return True

    def drop(self, spooled: SpooledSegment, cause: str) -> None:
        """Give up a segment, and record the gap that it leaves."""
        if self.remove(spooled):
            with self._changed:
                self._note_loss(spooled, cause)

    def wait_for_fewer(self, segment_count: int, timeout_s: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: len(self) < segment_count, timeout_s)

    def wait_until_empty(self, timeout_s: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not (self._gaps or len(self)), timeout_s)

    def spill(self, *, everything: bool = False) -> None:
        """Move to disk what has waited too long, or is too much. Raises `OSError`."""
        overdue_s = float("inf") if everything else self._clock() - PATIENCE_S
        while spooled := self._next_to_spill(overdue_s):
            self._spill_segment(spooled)
        with self._changed:
            due = [key for key, since_s in self._unsaved_since_s.items() if since_s <= overdue_s]
        for gap_id in due:
            self._spill_gap(gap_id)

    def _next_to_spill(self, overdue_s: float) -> SpooledSegment | None:
        with self._changed:
            oldest = next(iter(self._in_memory.values()), None)
            is_crowded = len(self._in_memory) > 1 and self._memory_bytes() > MEMORY_BYTES
            return oldest if oldest and (oldest.arrival_s <= overdue_s or is_crowded) else None

    def _spill_segment(self, spooled: SpooledSegment) -> None:
        segment, file = self.open(spooled), self._file_of(spooled)
        header = SegmentHeader(
            stream=segment.stream,
            sequence=segment.sequence,
            start=spooled.start,
            time=segment.time,
        )
        save(file, header, encode_record(segment.record))
        size_bytes = file.stat().st_size
        with self._changed:
            is_wanted = self._in_memory.pop(spooled.serial, None) is not None
            if is_wanted:
                self._add_file(replace(spooled, size_bytes=size_bytes, segment=None))
        if not is_wanted:
            self._delete(spooled)
        while oldest := self._over_budget():
            self.drop(oldest, "the spool was full")

    def _over_budget(self) -> SpooledSegment | None:
        with self._changed:
            is_over = self._disk_bytes > self._budget_bytes
            return next(iter(self._on_disk.values())) if is_over else None

    def _spill_gap(self, gap_id: str) -> None:
        if gap := self._gaps.get(gap_id):
            save(self._file_of(gap), StoredGap(gap=gap))
            with self._changed:
                if self._gaps.get(gap_id) == gap:
                    del self._unsaved_since_s[gap_id]
            if gap_id not in self._gaps:
                self._delete(gap)

    def _adopt_gap(self, file: Path) -> None:
        try:
            gap = load_header(file, StoredGap).gap
            self._gaps[gap.id] = gap
        except NewerFormatError as error:
            _log.error("%s: it stays in the spool", error)
        except BadInputError as error:
            _log.error("%s: it is removed", error)
            file.unlink()

    def _adopt(self, serial: int, file: Path) -> None:
        status = file.stat()
        try:
            header = load_header(file, SegmentHeader)
            self._add_file(SpooledSegment(serial, header.start, header.time, status.st_size))
        except NewerFormatError as error:
            _log.error("%s: it stays in the spool", error)
        except BadInputError as error:
            written = datetime.fromtimestamp(status.st_mtime, UTC)
            self.put_gap(new_gap(written, written, str(error)))
            file.unlink()

    def _add_file(self, spooled: SpooledSegment) -> None:
        self._on_disk[spooled.serial] = spooled
        self._disk_bytes += spooled.size_bytes

    def _file_of(self, item: Gap | SpooledSegment) -> Path:
        name = f"{item.id}.gap" if isinstance(item, Gap) else f"{item.serial:012d}.segment"
        return self._folder / name

    def _delete(self, item: Gap | SpooledSegment) -> None:
        try:
            self._file_of(item).unlink(missing_ok=True)
        except OSError as error:  # The next worker sends it again, which stores nothing twice.
            _log.warning("a spooled file could not be deleted: %s", error)

    def _note_loss(self, spooled: SpooledSegment, cause: str) -> None:
        gap = new_gap(spooled.start, spooled.end, cause)
        if self._last_loss is not None:
            serial, last = self._last_loss
            if (serial + 1, last.cause) == (spooled.serial, gap.cause):
                gap = extended(last, spooled.end)
        self._last_loss = spooled.serial, gap
        self.put_gap(gap)

    def _memory_bytes(self) -> int:
        return sum(spooled.size_bytes for spooled in self._in_memory.values())


class SpoolSender:
    """Empties the spool, oldest first: to the service if it will take them, else to disk."""

    def __init__(self, spool: Spool, link: ServiceLink) -> None:
        self._spool = spool
        self._link = link
        self._stopping = threading.Event()
        self._is_link_down = self._is_disk_failing = False
        self._sender = threading.Thread(target=self._keep_sending, name="spool sender", daemon=True)
        self._spiller = threading.Thread(target=self._keep_spilling, name="spill", daemon=True)

    def start(self) -> None:
        self._sender.start()
        self._spiller.start()

    def stop(self) -> None:
        """Send what can be sent in a moment, and leave the rest on disk for the next worker."""
        if not self._is_link_down:
            self._spool.wait_until_empty(_LAST_CHANCE_S)
        self._stopping.set()
        self._spiller.join(_LAST_WRITE_S)
        if self._spiller.is_alive():
            _log.error("the spool's disk does not answer, so what waits in memory may be lost")

    def _keep_sending(self) -> None:
        backoff = Backoff(first_s=0.25, longest_s=5.0)
        while not self._stopping.is_set():
            item = self._spool.oldest(timeout_s=1.0)
            if item is None:
                continue
            try:
                self._send(item)
            except LinkError as error:
                if not self._is_link_down:
                    _log.warning("spooling, since the service takes nothing: %s", error)
                self._is_link_down = True
                self._stopping.wait(backoff.next_s())
            else:
                self._is_link_down = False
                backoff.reset()

    def _send(self, item: Gap | SpooledSegment) -> None:
        try:
            if isinstance(item, Gap):
                self._link.record_gap(item)
            else:
                self._link.submit(self._spool.open(item))
        except (BadInputError, OSError) as error:
            if isinstance(item, SpooledSegment):
                self._spool.drop(item, f"a segment could not be stored: {error}")
                return
            _log.error("the service refused a gap (%s): %s", item.cause, error)
        self._spool.remove(item)

    def _keep_spilling(self) -> None:
        while not self._stopping.wait(_SPILL_EVERY_S):
            self._spill(everything=False)
        self._spill(everything=True)

    def _spill(self, *, everything: bool) -> None:
        try:
            self._spool.spill(everything=everything)
        except OSError as error:
            if not self._is_disk_failing:
                _log.error("the spool cannot write to its disk: %s", error)
            self._is_disk_failing = True
        else:
            self._is_disk_failing = False

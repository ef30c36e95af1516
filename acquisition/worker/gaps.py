"""Keeps account of the time in which a rig should have given signal, and did not."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from uuid import uuid4

from boltwatch.acquisition.worker.state_files import Defer, Header, load_header, save
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import Gap

_OPEN_GAP_FILE = "open-gap.json"
_MARK_FILE = "acquiring"
"""Empty. It is there while signal is wanted, and its time is that of a recent segment."""
_MARK_INTERVAL = timedelta(seconds=30)
_MAX_CAUSE_LENGTH = 1000

_log = logging.getLogger(__name__)


class StoredGap(Header, frozen=True):
    gap: Gap


def new_gap(start: datetime, end: datetime, cause: str) -> Gap:
    return Gap(uuid4().hex, start, max(start, end), cause[:_MAX_CAUSE_LENGTH])


def extended(gap: Gap, end: datetime) -> Gap:
    return Gap(gap.id, gap.start, max(gap.end, end), gap.cause)


def leave_gap_open(state_dir: Path, gap: Gap) -> None:
    """Have the next worker end this gap, unless it has been left an earlier one."""
    path = state_dir / _OPEN_GAP_FILE
    try:
        if not path.exists():
            save(path, StoredGap(gap=gap))
    except OSError as error:
        _log.error("a gap could not be kept (%s): %s", gap.cause, error)


class GapTracker:
    """Reports a gap when it opens, and again under the same id each time that it grows."""

    def __init__(self, state_dir: Path, report: Callable[[Gap], None], defer: Defer) -> None:
        self._defer = defer
        self._state_dir = state_dir
        self._report = report
        self._open: Gap | None = None
        self._covered_until: datetime | None = None
        self._mark = state_dir / _MARK_FILE
        self._has_mark = self._mark.exists()
        self._marked_at: datetime | None = None
        self._inherit()

    def cover(self, start: datetime, end: datetime) -> None:
        """Note time that a segment or a scheduled rest accounts for."""
        self._close(start)
        self._covered_until = end
        if self._marked_at is None or abs(start - self._marked_at) >= _MARK_INTERVAL:
            self._marked_at = start
            self._has_mark = True
            self._defer(partial(self._write_mark, start))

    def interrupt(self, cause: str) -> None:
        """Note that signal is being lost. One gap keeps the cause that opened it."""
        now = datetime.now(UTC)
        gap = self._open or new_gap(self._covered_until or now, now, cause)
        self._open = extended(gap, now)
        self._report(self._open)

    def stand_down(self) -> None:
        """Note that no signal is wanted."""
        self._close(datetime.now(UTC))
        self._covered_until = self._marked_at = None
        if self._has_mark:
            self._has_mark = False
            self._defer(partial(self._write_mark, None))

    def hand_over(self) -> None:
        """Leave the time from now on to be accounted for by the next worker."""
        if self._open is None and self._covered_until is not None:
            self.interrupt("the worker was shut down")
        if self._open is not None:
            leave_gap_open(self._state_dir, self._open)

    def _write_mark(self, time: datetime | None) -> None:
        with suppress(OSError):  # The spool reports a failing disk.
            if time is None:
                self._mark.unlink()
            else:
                self._mark.touch()
                os.utime(self._mark, (time.timestamp(),) * 2)

    def _close(self, end: datetime) -> None:
        if self._open is not None:
            self._report(extended(self._open, end))
            self._open = None

    def _inherit(self) -> None:
        path = self._state_dir / _OPEN_GAP_FILE
        try:
            self._open = load_header(path, StoredGap).gap
            path.unlink()
        except FileNotFoundError:
            if not self._has_mark:
                return
            start = datetime.fromtimestamp(self._mark.stat().st_mtime, UTC)
            self._open = new_gap(start, start, "the worker ended unseen, as in a power cut")
        except (BadInputError, OSError) as error:
            _log.warning("the last worker's gap is not recorded: %s", error)
            return
        self.interrupt(self._open.cause)

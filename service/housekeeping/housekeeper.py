"""Drops the oldest data when the store is full, and raises the disk alarm.

Nothing is ever dropped for its age. So a store with room loses nothing, whatever the clock does.
"""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy import Connection, func, select

from boltwatch.service.alarms.panel import AlarmPanel
from boltwatch.service.clock import Clock
from boltwatch.service.config.schema import StorageSettings
from boltwatch.service.housekeeping.census import Stock, take_census
from boltwatch.service.housekeeping.dropping import (
    drop_oldest,
    forget_empty_takes,
    shrink_file,
    vacuum,
)
from boltwatch.service.housekeeping.kinds import Kind, unneeded_takes
from boltwatch.service.housekeeping.plan import Cut, Plan, make_plan
from boltwatch.service.housekeeping.space import GB, Space, measure_space
from boltwatch.service.periodic import Periodic
from boltwatch.service.store.alarms import open_alarms
from boltwatch.service.store.database import Database, StoreUnavailableError, lock_key
from boltwatch.service.store.events import add_event

_REST_PER_CENSUS = 20
_SLOW_CENSUS_S = 1.0
_CENSUS_WAIT_S = 30.0
_LONGEST_CENSUS_S = 900.0
_FREE_RATIO_TO_CLEAR = 1.2


class Housekeeper:
    def __init__(
        self,
        database: Database,
        settings: Callable[[], StorageSettings],
        clock: Clock,
        alarms: Callable[[], AbstractContextManager[AlarmPanel]],
        stopping: threading.Event,
    ) -> None:
        self._settings = settings
        self._database = database
        self._clock = clock
        self._alarms = alarms
        self._stopping = stopping
        self._rested_at_s = 0.0
        self.loop = Periodic("housekeeping", 1.0, self.tidy_when_rested, _LONGEST_CENSUS_S)
        self._counting = threading.Lock()
        self._stocks: list[Stock] = []
        self._stocks_expire_s = 0.0

    @property
    def settings(self) -> StorageSettings:
        return self._settings()

    def space(self) -> Space:
        return measure_space(self._database, self.settings)

    def stocks(self) -> list[Stock]:
        """A census for people to read. A large store's is used again for a while."""
        if not self._counting.acquire(timeout=_CENSUS_WAIT_S):
            raise StoreUnavailableError("the store is still being counted: ask again later")
        try:
            if (began_s := time.monotonic()) >= self._stocks_expire_s:
                space = self.space()
                with self._database.read() as connection:
                    self._stocks = take_census(connection, space.page_bytes)
                if time.monotonic() - began_s > _SLOW_CENSUS_S:
                    self._stocks_expire_s = _end_of_rest_s(began_s)
            return self._stocks
        finally:
            self._counting.release()

    def tidy_when_rested(self) -> None:
        if time.monotonic() >= self._rested_at_s:
            self.tidy()

    def tidy(self) -> None:
        with self._turn() as connection:
            if connection is None:
                return
            was_alarmed = any(a.kind == "disk" and a.active for a in open_alarms(connection, None))
            space, plan = self.space(), Plan()
            if was_alarmed or (space.used_bytes or space.file_bytes) > space.ceiling_bytes:
                began_s = time.monotonic()
                plan = make_plan(take_census(connection, space.page_bytes), space, was_alarmed)
                self._rested_at_s = _end_of_rest_s(began_s)
            trouble = self._disk_trouble(space, was_alarmed) or plan.trouble
            try:
                self._drop(connection, plan.cuts, space)
            finally:
                if bool(trouble) != was_alarmed:
                    self._tell(trouble)
        if self._database.is_sqlite:
            self._at_half_pace(shrink_file(self._database, self.space))
        else:
            vacuum(self._database, {stock.kind.table for stock, _ in plan.cuts})

    @contextmanager
    def _turn(self) -> Iterator[Connection | None]:
        """None if another replica is at it. Its turn ends with its connection."""
        lock = select(func.pg_try_advisory_xact_lock(lock_key("housekeeping")))
        with self._database.read() as connection:
            yield connection if self._database.is_sqlite or connection.scalar(lock) else None

    def _drop(self, turn: Connection, cuts: Sequence[Cut], space: Space) -> None:
        dropped: dict[int | None, Counter[Kind]] = defaultdict(Counter)

        def batches() -> Iterator[None]:
            for stock, cut_bytes in cuts:
                for rows in drop_oldest(self._database, stock, cut_bytes, space.page_bytes):
                    dropped[stock.rig_id][stock.kind] += rows
                    turn.scalar(select(1))  # An idle turn would be ended, and a lost one ends us.
                    yield

        self._at_half_pace(batches())
        if dropped:
            forget_empty_takes(self._database, unneeded_takes(turn))
        for rig_id, counts in dropped.items():
            listed = ", ".join(f"{kind.description}: {rows:,}" for kind, rows in counts.items())
            note = f"The store is full, so the oldest were dropped ({listed})."
            details = {kind.name: rows for kind, rows in counts.items()}
            with self._database.write() as connection:
                add_event(
                    connection, rig_id, self._clock(), "storage.dropped", None, note, **details
                )

    def _at_half_pace(self, batches: Iterator[None]) -> None:
        """Leave the database to others for as long as each batch took."""
        began_s = time.monotonic()
        for _ in batches:
            self.loop.note_progress()
            if self._stopping.wait(time.monotonic() - began_s):
                return
            began_s = time.monotonic()

    def _disk_trouble(self, space: Space, was_alarmed: bool) -> str | None:
        needed_bytes = self.settings.min_free_gb * GB * (_FREE_RATIO_TO_CLEAR if was_alarmed else 1)
        if space.disk_free_bytes is not None and space.disk_free_bytes < needed_bytes:
            return f"The store's disk is nearly full: {space.disk_free_bytes / GB:.2g} GB is free."
        if space.is_burst_by_log:
            return (
                f"The write-ahead log has grown to {space.log_bytes / GB:.2g} GB, past the storage "
                "budget: another program is holding a transaction open on the store."
            )
        return None

    def _tell(self, trouble: str | None) -> None:
        with self._alarms() as alarms:
            if trouble:
                alarms.raise_alarm("disk", trouble, "high")
            else:
                alarms.clear("disk")


def _end_of_rest_s(began_s: float) -> float:
    """Counting a large store is slow, and may take only a small part of the time."""
    return began_s + _REST_PER_CENSUS * (time.monotonic() - began_s)

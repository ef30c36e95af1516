"""A rig at run time, and the transaction in which anything about it changes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, TypeVar

from sqlalchemy import Connection

from boltwatch.models.baseline import Baseline
from boltwatch.service.alarms.outbox import Outbox
from boltwatch.service.alarms.panel import AlarmPanel
from boltwatch.service.clock import Clock
from boltwatch.service.config.schema import RigSettings
from boltwatch.service.rigs.timekeeping import keep_time
from boltwatch.service.store.baselines import load_baseline
from boltwatch.service.store.database import Database
from boltwatch.service.store.events import add_event
from boltwatch.service.store.rig_state import RigState, read_state, save_state

_RIGS_AT_ONCE = 100
_T = TypeVar("_T")


class Rig:
    """Holds nothing that another replica would need: that is all in `RigState`."""

    def __init__(
        self, rig_id: int, settings: RigSettings, database: Database, outbox: Outbox, clock: Clock
    ) -> None:
        self.id = rig_id
        self.settings = settings
        self.database = database
        self.outbox = outbox
        self.clock = clock
        self.watched_since = clock()
        self._loaded: tuple[int, Baseline] | None = None

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def settings(self) -> RigSettings:
        """A reload replaces them, so keep the rig and never a copy of these."""
        return self._settings

    @settings.setter
    def settings(self, settings: RigSettings) -> None:
        self._settings = settings
        self.stale_after = timedelta(seconds=settings.stale_after_s)
        self.worker_patience = timedelta(seconds=settings.worker_patience_s)

    def read_state(self) -> RigState:
        with self.database.read() as connection:
            return read_state(connection, self.id)

    @contextmanager
    def edit(self) -> Iterator["RigEdit"]:
        """Lock the rig. All that is done through the edit commits together or not at all."""
        with self.database.write() as connection, self.edit_within(connection) as edit:
            yield edit

    def edit_in_group(self, change: Callable[["RigEdit"], _T]) -> _T:
        """As `edit`, for segments and reports. `change` may be undone and called again."""

        def work(transaction: Connection) -> _T:
            with self.edit_within(transaction) as edit:
                return change(edit)

        return self.database.write_in_group(work)

    @contextmanager
    def edit_within(self, transaction: Connection) -> Iterator["RigEdit"]:
        state = read_state(transaction, self.id, lock=True)
        edit = RigEdit(self, transaction, state, self.clock())
        gist = state.shaker.gist()
        yield edit
        if state.shaker.gist() != gist:
            self.database.bell.ring_on_commit(transaction, self.id)
        keep_time(transaction, self.id, self.settings, state, edit.now)
        save_state(transaction, self.id, state)

    def begin_timekeeping(self) -> None:
        """Any edit does so, but a new rig may have none for days."""
        if not self.read_state().meter.is_configured:
            with self.edit():
                pass

    def baseline(self, version: int) -> Baseline:
        """Raises `UnreadableBaselineError`. The last one asked for stays in memory."""
        loaded = self._loaded
        if loaded is None or loaded[0] != version:
            with self.database.read() as connection:
                loaded = self._loaded = version, load_baseline(connection, self.id, version)
        return loaded[1]

    def is_fresh(self, time: datetime, now: datetime) -> bool:
        """A time far ahead of the clock is of unknown age, and so not fresh either."""
        return abs(now - time) <= self.stale_after


@dataclass
class RigEdit:
    rig: Rig
    connection: Connection
    state: RigState
    now: datetime

    @cached_property
    def alarms(self) -> AlarmPanel:
        rig, state = self.rig, self.state
        return AlarmPanel(
            self.connection, rig.outbox, self.now, rig.id, rig.name, lambda: bool(state.maintenance)
        )

    def log(
        self, kind: str, actor: str | None = None, note: str | None = None, **details: Any
    ) -> int:
        return add_event(self.connection, self.rig.id, self.now, kind, actor, note, **details)


def in_batches(rigs: Sequence[Rig]) -> Iterator[Sequence[Rig]]:
    """For reading many: the garbage collector walks again and again all that is held at once."""
    for first in range(0, len(rigs), _RIGS_AT_ONCE):
        yield rigs[first : first + _RIGS_AT_ONCE]

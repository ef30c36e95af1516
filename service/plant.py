"""Everything that a running service consists of, built from its configuration."""

import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from boltwatch.service.alarms.panel import AlarmPanel
from boltwatch.service.backup.restoring import tell_of_restore
from boltwatch.service.bridges.bridges import Bridges
from boltwatch.service.clock import Clock, utc_now
from boltwatch.service.config.schema import Config
from boltwatch.service.errors import ConflictError
from boltwatch.service.housekeeping.housekeeper import Housekeeper
from boltwatch.service.jobs.runner import JobRunner
from boltwatch.service.operation.journal import Journal
from boltwatch.service.periodic import Periodic
from boltwatch.service.reloading.reloader import Reloader
from boltwatch.service.reloading.roster import Post
from boltwatch.service.rigs.feed import HealthFeed
from boltwatch.service.rigs.recent import RecentSegments
from boltwatch.service.rigs.rig import Rig
from boltwatch.service.rigs.simulator import SimulatorControl
from boltwatch.service.rigs.switchboard import Switchboard
from boltwatch.service.rigs.timekeeping import Pulse
from boltwatch.service.rigs.watch import Watch
from boltwatch.service.store.alarms import Alarm, all_open_alarms, open_alarms, shelved_alarms
from boltwatch.service.store.database import StoreUnavailableError, open_store
from boltwatch.service.store.events import add_event
from boltwatch.service.store.keyring import REFRESH_INTERVAL_S

_STALL_S = 15
RELOAD_PATIENCE_S = 300
"""A reload waits for shakers to ramp down."""


class Plant:
    """Building one opens the store. Nothing runs until `running`."""

    def __init__(
        self,
        config: Config,
        clock: Clock = utc_now,
        switchboard: Switchboard | None = None,
        file: Path | None = None,
    ) -> None:
        """`file` is where `config` came from, and what a reload reads."""
        self.clock = clock
        self.database = open_store(config)
        with ExitStack() as on_failure:
            on_failure.callback(self.database.close)
            self.feed = HealthFeed(self.database, lambda: self.rigs)
            self.bridges = Bridges(config, self.database, self.feed, clock)
            self._journal = Journal(self.database)
            self._recent = RecentSegments(config.data_dir / "lookback")
            on_failure.callback(self._recent.close)
            self.switchboard = switchboard or Switchboard(config, clock)
            self.reloader = Reloader(
                config, file, self.database, self.switchboard, self._recent, clock
            )
            on_failure.pop_all()
        self.outbox = self.reloader.outbox
        self.dispatcher = self.reloader.dispatcher
        self.watch = Watch(self.database, clock)
        self.pulse = Pulse(self.database, clock)
        self.stopping = threading.Event()
        self.housekeeper = Housekeeper(
            self.database,
            lambda: self.config.storage,
            clock,
            lambda: self.alarms(None),
            self.stopping,
        )
        self._job_loop = Periodic("jobs", 0.5, self._run_jobs)
        self._own_loops = [
            Periodic("journal", 1.0, self._journal.catch_up),
            Periodic("tokens", REFRESH_INTERVAL_S, self.switchboard.refresh_tokens),
            Periodic("settings", 1.0, self.reloader.keep_up, RELOAD_PATIENCE_S),
            Periodic("watch", 1.0, self._keep_watch, _STALL_S),
            self._job_loop,
            self.housekeeper.loop,
        ]
        self._bell_loop = Periodic("orders", 1.0, self._listen_to_replicas)
        if not self.database.is_sqlite:
            self._own_loops.append(self._bell_loop)
        self._running_loops: list[Periodic] = []
        self._watched_s = time.monotonic()
        self._crew = self.reloader.crew

    @property
    def config(self) -> Config:
        """As it is now, with the retired rigs too. Ask each time, since a reload replaces it."""
        return self.reloader.config

    @property
    def rigs(self) -> Mapping[str, Rig]:
        """Those that are watched now, by name. Ask each time, since a reload replaces them."""
        return self.reloader.roster.watched

    @property
    def loops(self) -> list[Periodic]:
        """All the background work, while the plant is running."""
        return self._running_loops and [*self._running_loops, *self.dispatcher.loops]

    def close(self) -> None:
        self.switchboard.close()
        self._recent.close()
        self.database.close()

    def post(self, name: str) -> Post:
        """Also of a rig that is retired, or has been renamed from this name."""
        return self.reloader.roster.post(name)

    def rig(self, name: str) -> Rig:
        return self.post(name).rig

    def simulator(self, rig: Rig) -> SimulatorControl:
        self.switchboard.line(rig.name)
        if (simulator := self.post(rig.name).simulator) is None:
            raise ConflictError(f"{rig.name} is not a simulated rig")
        return simulator

    @contextmanager
    def alarms(self, rig_name: str | None) -> Iterator[AlarmPanel]:
        """Change a rig's alarms or, for None, those of the whole service."""
        if rig_name is None:
            with self.database.write(lock="alarms") as connection:
                yield AlarmPanel(connection, self.outbox, self.clock())
        else:
            self.reloader.follow_store()  # The name is the store's, which may be ahead of ours.
            with self.rig(rig_name).edit() as edit:
                yield edit.alarms

    def take_stock(self) -> None:
        """Find out what the last run left behind, before any worker is answered."""
        self.switchboard.connect(self.database)
        self._tell_of_restore()
        self._record_stops()
        self.reloader.settle()
        with self.database.read() as connection:
            alarms = all_open_alarms(connection)
        self._review(alarms)
        self.pulse.beat()

    def look_around(self) -> None:
        """Do whatever has fallen due."""
        self._record_stops()
        self.reloader.follow_store()
        self.watch.look({post.rig: post.control for post in self.reloader.roster.posts.values()})
        if not self.reloader.is_outdated:  # Or a target that only we lack would seem removed.
            self.dispatcher.review(lambda: self.alarms(None))
        self.bridges.review(lambda: self.alarms(None))
        with self.database.read() as connection:
            shelved = shelved_alarms(connection)
        self._review(alarm for alarm in shelved if alarm.is_shelving_over(self.clock()))
        # Only a write that adds something can end a failure: an empty one works on a full disk.
        if failure := self.database.write_failure:
            with self.database.write() as connection:
                add_event(connection, None, self.clock(), "store.recovered", note=failure)
        self.pulse.beat()

    @contextmanager
    def running(self, *beside: Periodic) -> Iterator[None]:
        """Run the workers and the background work. Shakers are the first thing stopped."""
        self.take_stock()
        with ExitStack() as stack:
            stack.enter_context(self.dispatcher.running())
            stack.enter_context(self.bridges.running())
            stack.callback(self._finish_journal)
            for periodic in (*self._own_loops, *beside):
                periodic.start()
                stack.callback(periodic.stop)
            self._running_loops = [*self._own_loops, *beside]
            stack.callback(self._stop_workers)
            self._crew.is_open = not self.stopping.is_set()
            self.reloader.settle()
            yield

    def begin_stop(self) -> None:
        """Start to ramp every local shaker down, without waiting for clients to leave."""
        self.stopping.set()
        self._crew.begin_stop()

    def troubles(self) -> list[str]:
        """Why the service is not doing its job; empty if it is."""
        troubles = [f"the worker of {name} is not running" for name in self._crew.failed()]
        try:
            with self.database.read() as connection:
                open_alarms(connection, None)
        except StoreUnavailableError as error:
            troubles.append(str(error))
        if self.database.write_failure:
            troubles.append(self.database.write_failure)
        troubles += self.stalls()
        if self.stopping.is_set():
            troubles.append("the service is stopping")
        return troubles

    def stalls(self) -> list[str]:
        return [
            f"the loop {loop.name!r} has stalled for {loop.stalled_s():.0f} s"
            for loop in self.loops
            if loop.stalled_s() > loop.patience_s
        ]

    def is_making_progress(self) -> bool:
        """False only where a restart may help, which it does not with a full or locked store."""
        is_watching = time.monotonic() - self._watched_s < _STALL_S
        return is_watching and not self._crew.failed()

    def _review(self, alarms: Iterable[Alarm]) -> None:
        for rig_name in {alarm.rig for alarm in alarms}:
            with self.alarms(rig_name) as panel:
                panel.review()

    def _tell_of_restore(self) -> None:
        with self.database.write(lock="alarms") as connection:
            tell_of_restore(connection, self.outbox, self.clock())

    def _record_stops(self) -> None:
        for line in self.switchboard.lines.values():
            line.record_stop()

    def _finish_journal(self) -> None:
        with suppress(StoreUnavailableError):
            self._journal.catch_up()

    def _run_jobs(self) -> None:
        jobs = JobRunner(list(self.rigs.values()))
        jobs.run_waiting(self.stopping.is_set, self._job_loop.note_progress)

    def _listen_to_replicas(self) -> None:
        def keep_going() -> bool:
            self._bell_loop.note_progress()
            return not self._bell_loop.stopping.is_set()

        self.database.bell.listen(self.database.engine, keep_going)

    def _keep_watch(self) -> None:
        try:
            self.look_around()
        except StoreUnavailableError:
            self._watched_s = time.monotonic()
            raise
        self._watched_s = time.monotonic()

    def _stop_workers(self) -> None:
        self.begin_stop()
        self._crew.stop()

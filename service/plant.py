"""Everything that a running service consists of, built from its configuration."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from sqlalchemy import Connection

from boltwatch.acquisition.backends.settings import Simulation
from boltwatch.service.alarms.outbox import Outbox
from boltwatch.service.alarms.panel import AlarmPanel
from boltwatch.service.backup.restoring import tell_of_restore
from boltwatch.service.clock import Clock, utc_now
from boltwatch.service.config.schema import Config, RigSettings
from boltwatch.service.delivery.dispatcher import Dispatcher
from boltwatch.service.errors import ConflictError, NotFoundError
from boltwatch.service.housekeeping.housekeeper import Housekeeper
from boltwatch.service.jobs.runner import JobRunner
from boltwatch.service.operation.journal import Journal
from boltwatch.service.periodic import Periodic
from boltwatch.service.rigs.link import LocalLink
from boltwatch.service.rigs.pipeline import Pipeline
from boltwatch.service.rigs.recorder import Lookback
from boltwatch.service.rigs.rig import Rig
from boltwatch.service.rigs.shaker import ShakerControl, forget_shaker
from boltwatch.service.rigs.simulator import SimulatorControl, set_up_simulator
from boltwatch.service.rigs.switchboard import Switchboard
from boltwatch.service.rigs.watch import Watch
from boltwatch.service.store.alarms import Alarm, all_open_alarms, open_alarms, shelved_alarms
from boltwatch.service.store.database import StoreUnavailableError, open_store
from boltwatch.service.store.events import add_event
from boltwatch.service.store.keyring import REFRESH_INTERVAL_S
from boltwatch.service.store.rig_state import (
    RigState,
    ShakerState,
    read_state,
    register_rig,
    stored_rigs,
)
from boltwatch.service.workers.supervisor import Supervisor, worker_folder

_STALL_S = 15


class Plant:
    """Building one opens the store. Nothing runs until `running`."""

    def __init__(
        self, config: Config, clock: Clock = utc_now, switchboard: Switchboard | None = None
    ) -> None:
        self.config = config
        self.clock = clock
        self.database = open_store(config)
        self.outbox = Outbox(config)
        try:
            self.dispatcher = Dispatcher(config.targets, self.database, clock)
            self._journal = Journal(self.database)
            with self.database.write(lock="rigs") as connection:
                ids = [register_rig(connection, rig.name, _first_state(rig)) for rig in config.rigs]
        except BaseException:
            self.database.close()
            raise
        self.switchboard = switchboard or Switchboard(config, clock)
        rigs = [
            Rig(rig_id, settings, self.database, self.outbox, clock)
            for rig_id, settings in zip(ids, config.rigs, strict=True)
        ]
        self.rigs = {rig.name: rig for rig in rigs}
        self._lookback = Lookback(config.data_dir / "lookback")
        self.pipelines = {rig.name: Pipeline(rig, self._lookback) for rig in rigs}
        self._controls = {
            rig.name: ShakerControl(rig, rig.settings.acquisition)
            for rig in rigs
            if rig.settings.acquisition
        }
        self.simulators = {
            rig.name: SimulatorControl(rig, device, self._controls[rig.name])
            for rig in rigs
            if rig.settings.acquisition
            and isinstance(device := rig.settings.acquisition.device, Simulation)
        }
        self.watch = Watch(rigs, self._controls)
        self.jobs = JobRunner(rigs)
        self.stopping = threading.Event()
        self.housekeeper = Housekeeper(
            self.database, config.storage, clock, lambda: self.alarms(None), self.stopping
        )
        self._job_loop = Periodic("jobs", 0.5, self._run_jobs)
        self._own_loops = [
            Periodic("journal", 1.0, self._journal.catch_up),
            Periodic("tokens", REFRESH_INTERVAL_S, self.switchboard.refresh_tokens),
            Periodic("watch", 1.0, self._keep_watch, _STALL_S),
            self._job_loop,
            self.housekeeper.loop,
        ]
        self.loops: list[Periodic] = []
        """All the background work, while the plant is running."""
        self._watched_s = time.monotonic()
        self._supervisors: dict[str, Supervisor] = {}

    def close(self) -> None:
        self.switchboard.close()
        self._lookback.close()
        self.database.close()

    def rig(self, name: str) -> Rig:
        if name not in self.rigs:
            raise NotFoundError(f"there is no rig named {name!r}")
        return self.rigs[name]

    def stored_rig_id(self, connection: Connection, name: str) -> int:
        """Also of a rig that is no longer configured."""
        rig_id = None if name in self.rigs else stored_rigs(connection).get(name)
        return rig_id or self.rig(name).id

    def simulator(self, rig: Rig) -> SimulatorControl:
        self.switchboard.line(rig.name)
        if rig.name not in self.simulators:
            raise ConflictError(f"{rig.name} is not a simulated rig")
        return self.simulators[rig.name]

    @contextmanager
    def alarms(self, rig_name: str | None) -> Iterator[AlarmPanel]:
        """Change a rig's alarms or, for None, those of the whole service."""
        if rig_name is None:
            with self.database.write(lock="alarms") as connection:
                yield AlarmPanel(connection, self.outbox, self.clock())
        elif rig_name in self.rigs:
            with self.rigs[rig_name].edit() as edit:
                yield edit.alarms
        else:
            with self.database.write() as connection:
                rig_id = self.stored_rig_id(connection, rig_name)
                read_state(connection, rig_id, lock=True)
                yield AlarmPanel(connection, self.outbox, self.clock(), rig_id, rig_name)

    def take_stock(self) -> None:
        """Find out what the last run left behind, before any worker is answered."""
        self.switchboard.connect(self.database, self._controls)
        self._tell_of_restore()
        self._record_stops()
        for rig in self.rigs.values():
            set_up_simulator(rig, self.simulators.get(rig.name))
            if control := self._controls.get(rig.name):
                control.on_service_start()
            else:
                forget_shaker(rig)
        self.watch.check_baselines()
        with self.database.read() as connection:
            alarms = all_open_alarms(connection)
        self._review(alarms)

    def look_around(self) -> None:
        """Do whatever has fallen due."""
        self._record_stops()
        self.watch.look()
        self.dispatcher.review(lambda: self.alarms(None))
        with self.database.read() as connection:
            shelved = shelved_alarms(connection)
        self._review(alarm for alarm in shelved if alarm.is_shelving_over(self.clock()))
        # Only a write that adds something can end a failure: an empty one works on a full disk.
        if failure := self.database.write_failure:
            with self.database.write() as connection:
                add_event(connection, None, self.clock(), "store.recovered", note=failure)

    @contextmanager
    def running(self, *beside: Periodic) -> Iterator[None]:
        """Run the workers and the background work. Shakers are the first thing stopped."""
        self.take_stock()
        with ExitStack() as stack:
            stack.enter_context(self.dispatcher.running())
            stack.callback(self._finish_journal)
            for periodic in (*self._own_loops, *beside):
                periodic.start()
                stack.callback(periodic.stop)
            self.loops = [*self._own_loops, *self.dispatcher.loops, *beside]
            stack.callback(self._stop_workers)
            self._start_workers()
            yield

    def begin_stop(self) -> None:
        """Start to ramp every local shaker down, without waiting for clients to leave."""
        self.stopping.set()
        for supervisor in self._supervisors.values():
            supervisor.begin_stop()

    def troubles(self) -> list[str]:
        """Why the service is not doing its job; empty if it is."""
        troubles = [
            f"the worker of {name} is not running"
            for name, supervisor in self._supervisors.items()
            if not supervisor.is_alive()
        ]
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
        return is_watching and all(one.is_alive() for one in self._supervisors.values())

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
        self.jobs.run_waiting(self.stopping.is_set, self._job_loop.note_progress)

    def _keep_watch(self) -> None:
        try:
            self.look_around()
        except StoreUnavailableError:
            self._watched_s = time.monotonic()
            raise
        self._watched_s = time.monotonic()

    def _start_workers(self) -> None:
        for name, rig in self.rigs.items():
            if self.stopping.is_set():
                return
            if rig.settings.acquisition and rig.settings.worker == "local":
                line = self.switchboard.line(name)
                link = LocalLink(self.pipelines[name], line, self.simulators.get(name))
                folder = worker_folder(self.config.data_dir, name)
                self._supervisors[name] = Supervisor(name, rig.settings.acquisition, folder, link)
                self._supervisors[name].start()

    def _stop_workers(self) -> None:
        self.begin_stop()
        for supervisor in self._supervisors.values():
            supervisor.stop()


def _first_state(rig: RigSettings) -> RigState:
    acquisition = rig.acquisition
    return RigState(shaker=ShakerState(run=acquisition is not None and not acquisition.is_hardware))

"""Keeps one rig's worker running, and its emulated cDAQ if it has one."""

import logging
import threading
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from boltwatch.acquisition.backends.emulator.process import EmulatorProcess
from boltwatch.acquisition.backends.settings import EmulatorSettings
from boltwatch.acquisition.children import Child, Pipe
from boltwatch.acquisition.device import DeviceError
from boltwatch.acquisition.worker.backoff import Backoff
from boltwatch.acquisition.worker.gaps import leave_gap_open, new_gap
from boltwatch.acquisition.worker.messages import LinkError, WorkerReport
from boltwatch.acquisition.worker.process import work
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.acquisition.worker.simulation import SimulatorLink
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import Segment
from boltwatch.service.operation.logs import run_logged

_POLL_S = 0.25
_HEALTHY_LIFE_S = 600.0
_EXIT_S = 30.0
"""Beyond the ramp: for a silent link to time out, and for the spool to reach the disk."""
_CLEAR_UP_S = 45.0
_IDLE_PHASES = ("stopped", "aborted", "unsupervised")

START_UP_S = 120.0
HUNG_S = 15.0
"""A worker reports twice a second."""
_RELAY_JOIN_S = 10.0

_log = logging.getLogger(__name__)


class Supervisor:
    """Replaces a worker that dies or hangs. Whether the new one shakes is up to its orders."""

    def __init__(
        self, rig: str, settings: AcquisitionSettings, state_dir: Path, link: SimulatorLink
    ) -> None:
        self.rig = rig
        self.settings = settings
        self._state_dir = state_dir
        self._ending_s = settings.ramp_down_s + _EXIT_S
        self._link = link
        device = settings.device
        self._emulator = EmulatorProcess(device) if isinstance(device, EmulatorSettings) else None
        self._stopping = threading.Event()
        self._give_up_s = 0.0
        self._has_ended_well = False
        self._thread = threading.Thread(target=self._supervise, name=f"{rig} keeper", daemon=True)

    def start(self) -> None:
        """Return at once. Raises `OSError` if the state's folder cannot be made."""
        self._state_dir.mkdir(parents=True, exist_ok=True)
        self._thread.start()

    def begin_stop(self) -> None:
        """Start to ramp down, so that several rigs can do so together."""
        if not self._stopping.is_set():
            # A worker that fails to stop is followed by one that writes 0 V.
            self._give_up_s = time.monotonic() + 2 * self._ending_s + _CLEAR_UP_S
        self._stopping.set()

    def stop(self) -> bool:
        """Wait until the processes have ended, or are long overdue. True if 0 V was written."""
        self.begin_stop()
        if self._thread.is_alive():
            self._thread.join(self._give_up_s - time.monotonic())
        if self._thread.is_alive():
            _log.error("the worker of %s has not ended: check that its shaker is still", self.rig)
        return self._has_ended_well

    def is_alive(self) -> bool:
        """Whether it is supervising, which includes the pause before a new worker."""
        return self._thread.is_alive()

    def _supervise(self) -> None:
        backoff = Backoff(first_s=0.5, longest_s=30.0)
        try:
            while True:
                born_s = time.monotonic()
                ended_well = self._try_one_life()
                if time.monotonic() - born_s > _HEALTHY_LIFE_S:
                    backoff.reset()
                if self._stopping.wait(backoff.next_s()):
                    break
            if not ended_well and self.settings.is_hardware:
                # This one only writes 0 V, which the last may not have.
                ended_well = self._try_one_life()
            self._has_ended_well = ended_well
        finally:
            if self._emulator:
                self._emulator.stop()

    def _try_one_life(self) -> bool:
        try:
            return self._see_out(self._spawn())
        except (DeviceError, OSError) as error:
            _log.error("the worker of %s could not be started: %s", self.rig, error)
            return False

    def _spawn(self) -> "WorkerProcess":
        if self._emulator and not self._emulator.is_alive():
            self._emulator.stop()
            self._emulator.start()
        address = self._emulator.address if self._emulator else None
        return WorkerProcess(self.rig, self.settings, address, self._state_dir, self._link)

    def _see_out(self, worker: "WorkerProcess") -> bool:
        """Wait for the worker to fail or to be stopped, and return whether it ended in order."""
        failure = None
        while failure is None and not self._stopping.wait(_POLL_S):
            failure = self._failure_of(worker)
        status = worker.end(0 if worker.is_hung() else self._ending_s)
        if failure is not None or status != 0:
            cause = f"{failure or 'the worker did not stop in order'} (exit status {status})"
            _log.warning("%s: %s", self.rig, cause)
            if worker.last_report and worker.last_report.phase not in _IDLE_PHASES:
                gap = new_gap(worker.covered_until, datetime.now(UTC), cause)
                leave_gap_open(self._state_dir, gap)
        return status == 0

    def _failure_of(self, worker: "WorkerProcess") -> str | None:
        if not worker.is_alive():
            return "the worker died"
        if worker.is_hung():
            return "the worker hung"
        if self._emulator and not self._emulator.is_alive():
            return "the emulated cDAQ died"
        return None


class WorkerProcess:
    """One life of a worker: spawns it, and relays its calls to `link` until it ends."""

    def __init__(
        self,
        rig: str,
        settings: AcquisitionSettings,
        emulator_address: str | None,
        state_dir: Path,
        link: SimulatorLink,
    ) -> None:
        self.last_report: WorkerReport | None = None
        self.covered_until = datetime.now(UTC)
        """The end of its last stored segment, or its last moment without a need for one."""
        self._rig = rig
        self._link = link
        self._silent_since_s: float | None = time.monotonic()

        target = partial(work, settings.model_dump_json(), emulator_address, state_dir)
        logged = partial(run_logged, {"rig": rig}, target)
        self._child = Child(f"worker of {rig}", logged, pipe_count=3, winds_down=True)
        self._relays = [
            threading.Thread(target=self._relay, args=(pipe,), name=f"{rig} relay", daemon=True)
            for pipe in self._child.pipes
        ]
        for relay in self._relays:
            relay.start()

    def is_alive(self) -> bool:
        return self._child.is_alive()

    def is_hung(self) -> bool:
        since_s, patience_s = self._silent_since_s, HUNG_S if self.last_report else START_UP_S
        return since_s is not None and time.monotonic() - since_s > patience_s

    def end(self, patience_s: float) -> int | None:
        """Let it ramp down, or kill it if it takes too long. Returns its exit status."""
        status = self._child.end(patience_s)
        for relay in self._relays:
            relay.join(_RELAY_JOIN_S)
        return status

    def _relay(self, pipe: Pipe) -> None:
        with closing(pipe), suppress(EOFError, OSError):
            while True:
                pipe.send(self._answer(*pipe.recv()))

    def _answer(self, method: str, arguments: tuple[object, ...]) -> object:
        match arguments:
            case [WorkerReport() as report]:
                self._silent_since_s = None  # A slow service is no fault of the worker's.
                self._note(report)
                reply = self._call(method, report)
                self._silent_since_s = time.monotonic()
            case [Segment() as segment]:
                if (reply := self._call(method, segment)) is None:
                    self.covered_until = max(self.covered_until, segment.time)
            case _:
                reply = self._call(method, *arguments)
        return reply

    def _call(self, method: str, *arguments: object) -> object:
        try:
            return getattr(self._link, method)(*arguments)
        except BadInputError as error:
            return BadInputError(str(error))
        except Exception as error:
            if not isinstance(error, LinkError):
                _log.exception("a worker's message failed, and will be sent again")
            return LinkError(str(error))

    def _note(self, report: WorkerReport) -> None:
        last, self.last_report = self.last_report, report
        is_acquiring = last is not None and last.phase == report.phase == "running"
        if last is None or not (is_acquiring or report.spooled_segments):
            self.covered_until = datetime.now(UTC)
        if last is None or (last.phase, last.reason) != (report.phase, report.reason):
            reason = f": {report.reason}" if report.reason else ""
            _log.info("%s is %s%s", self._rig, report.phase, reason)

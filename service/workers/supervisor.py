"""Keeps one rig's worker running, and its emulated cDAQ if it has one."""

import logging
import threading
import time
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from boltwatch.acquisition.backends.emulator.process import EmulatorProcess
from boltwatch.acquisition.backends.settings import EmulatorSettings
from boltwatch.acquisition.device import DeviceError
from boltwatch.acquisition.worker.backoff import Backoff
from boltwatch.acquisition.worker.gaps import leave_gap_open, new_gap
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.acquisition.worker.simulation import SimulatorLink
from boltwatch.service.workers.worker_process import WorkerProcess

_POLL_S = 0.25
_HEALTHY_LIFE_S = 600.0
_EXIT_S = 30.0
"""Beyond the ramp: for a silent link to time out, and for the spool to reach the disk."""
_CLEAR_UP_S = 45.0
_IDLE_PHASES = ("stopped", "aborted", "unsupervised")

_log = logging.getLogger(__name__)


def worker_folder(data_dir: Path, rig: str) -> Path:
    """Where a rig's worker keeps its spool and its latched abort."""
    return data_dir / "workers" / quote(rig, safe="")


class Supervisor:
    """Replaces a worker that dies or hangs. Whether the new one shakes is up to its orders."""

    def __init__(
        self, rig: str, settings: AcquisitionSettings, state_dir: Path, link: SimulatorLink
    ) -> None:
        self._rig = rig
        self._settings = settings
        self._state_dir = state_dir
        self._link = link
        device = settings.device
        self._emulator = EmulatorProcess(device) if isinstance(device, EmulatorSettings) else None
        self._stopping = threading.Event()
        self._give_up_s = 0.0
        self._thread = threading.Thread(target=self._supervise, name=f"{rig} keeper", daemon=True)

    def start(self) -> None:
        """Return at once. Raises `OSError` if the state's folder cannot be made."""
        self._state_dir.mkdir(parents=True, exist_ok=True)
        self._thread.start()

    def begin_stop(self) -> None:
        """Start to ramp down, so that several rigs can do so together."""
        if not self._stopping.is_set():
            # A worker that fails to stop is followed by one that writes 0 V.
            self._give_up_s = time.monotonic() + 2 * (self._ramp_down_s + _EXIT_S) + _CLEAR_UP_S
        self._stopping.set()

    def stop(self) -> None:
        """Return once the shaker is at rest and the processes have ended, or are long overdue."""
        self.begin_stop()
        if self._thread.is_alive():
            self._thread.join(self._give_up_s - time.monotonic())
        if self._thread.is_alive():
            _log.error("the worker of %s has not ended: check that its shaker is still", self._rig)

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
            if not ended_well and self._settings.is_hardware:
                self._try_one_life()  # This one only writes 0 V, which the last may not have.
        finally:
            if self._emulator:
                self._emulator.stop()

    def _try_one_life(self) -> bool:
        try:
            return self._see_out(self._spawn())
        except (DeviceError, OSError) as error:
            _log.error("the worker of %s could not be started: %s", self._rig, error)
            return False

    def _spawn(self) -> WorkerProcess:
        if self._emulator and not self._emulator.is_alive():
            self._emulator.stop()
            self._emulator.start()
        address = self._emulator.address if self._emulator else None
        return WorkerProcess(self._rig, self._settings, address, self._state_dir, self._link)

    def _see_out(self, worker: WorkerProcess) -> bool:
        """Wait for the worker to fail or to be stopped, and return whether it ended in order."""
        failure = None
        while failure is None and not self._stopping.wait(_POLL_S):
            failure = self._failure_of(worker)
        status = worker.end(0 if worker.is_hung() else self._ramp_down_s + _EXIT_S)
        if failure is not None or status != 0:
            cause = f"{failure or 'the worker did not stop in order'} (exit status {status})"
            _log.warning("%s: %s", self._rig, cause)
            if worker.last_report and worker.last_report.phase not in _IDLE_PHASES:
                gap = new_gap(worker.covered_until, datetime.now(UTC), cause)
                leave_gap_open(self._state_dir, gap)
        return status == 0

    def _failure_of(self, worker: WorkerProcess) -> str | None:
        if not worker.is_alive():
            return "the worker died"
        if worker.is_hung():
            return "the worker hung"
        if self._emulator and not self._emulator.is_alive():
            return "the emulated cDAQ died"
        return None

    @property
    def _ramp_down_s(self) -> float:
        settings = self._settings
        return (settings.queue_s + settings.excitation.ramp_s) / settings.speed

"""One life of a worker, as its parent sees it."""

import logging
import multiprocessing
import threading
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from boltwatch.acquisition.worker.messages import ServiceLink, WorkerReport
from boltwatch.acquisition.worker.pipes import Message, Pipe, answer
from boltwatch.acquisition.worker.process import work
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.records.record import Segment
from boltwatch.service.operation.logs import run_logged

START_UP_S = 120.0
HUNG_S = 15.0
"""A worker reports twice a second."""
_RELAY_JOIN_S = 10.0

_log = logging.getLogger(__name__)


class WorkerProcess:
    """Spawns a worker, and relays its calls to `link` until it ends."""

    def __init__(
        self,
        rig: str,
        settings: AcquisitionSettings,
        emulator_address: str | None,
        state_dir: Path,
        link: ServiceLink,
    ) -> None:
        self.last_report: WorkerReport | None = None
        self.covered_until = datetime.now(UTC)
        """The end of its last stored segment, or its last moment without a need for one."""
        self._rig = rig
        self._link = link
        self._silent_since_s: float | None = time.monotonic()

        # Forking would copy the service's threads' locks, and all of its memory.
        context = multiprocessing.get_context("spawn")
        control, far_control = context.Pipe()
        data, far_data = context.Pipe()
        far_lifeline, self._lifeline = context.Pipe(duplex=False)
        far_ends = (far_control, far_data, far_lifeline)
        self._process = context.Process(
            target=partial(run_logged, {"rig": rig}, work),
            args=(settings.model_dump_json(), emulator_address, state_dir, *far_ends),
            name=f"worker of {rig}",
            daemon=True,
        )
        self._process.start()
        for end in far_ends:
            end.close()
        self._relays = [
            threading.Thread(target=self._relay, args=(pipe,), name=f"{rig} relay", daemon=True)
            for pipe in (control, data)
        ]
        for relay in self._relays:
            relay.start()

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def is_hung(self) -> bool:
        since_s, patience_s = self._silent_since_s, HUNG_S if self.last_report else START_UP_S
        return since_s is not None and time.monotonic() - since_s > patience_s

    def end(self, patience_s: float) -> int | None:
        """Let it ramp down, or kill it if it takes too long. Returns its exit status."""
        self._lifeline.close()
        self._process.join(patience_s)
        self._process.kill()
        self._process.join()
        for relay in self._relays:
            relay.join(_RELAY_JOIN_S)
        status = self._process.exitcode
        self._process.close()
        return status

    def _relay(self, pipe: Pipe) -> None:
        with closing(pipe), suppress(EOFError, OSError):
            while True:
                pipe.send(self._answer(pipe.recv()))

    def _answer(self, message: Message) -> object:
        if not isinstance(message, WorkerReport):
            refusal = answer(message, self._link)
            if isinstance(message, Segment) and refusal is None:
                self.covered_until = max(self.covered_until, message.time)
            return refusal
        self._silent_since_s = None  # A slow service is no fault of the worker's.
        self._note(message)
        reply = answer(message, self._link)
        self._silent_since_s = time.monotonic()
        return reply

    def _note(self, report: WorkerReport) -> None:
        last, self.last_report = self.last_report, report
        is_acquiring = last is not None and last.phase == report.phase == "running"
        if last is None or not (is_acquiring or report.spooled_segments):
            self.covered_until = datetime.now(UTC)
        if last is None or (last.phase, last.reason) != (report.phase, report.reason):
            reason = f": {report.reason}" if report.reason else ""
            _log.info("%s is %s%s", self._rig, report.phase, reason)

"""One life of a worker, as its parent sees it."""

import logging
import threading
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from boltwatch.acquisition.children import Child, Pipe
from boltwatch.acquisition.worker.messages import LinkError, WorkerReport
from boltwatch.acquisition.worker.process import work
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.acquisition.worker.simulation import SimulatorLink
from boltwatch.records.errors import BadInputError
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

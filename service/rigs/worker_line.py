"""The way from a person's stop to a rig's worker, which needs nothing that can be down."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, InvalidStateError
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from boltwatch.acquisition.worker.messages import Orders, WorkerReport
from boltwatch.acquisition.worker.state_files import Header, load_header, save
from boltwatch.records.errors import BadInputError
from boltwatch.service.clock import Clock
from boltwatch.service.errors import ConflictError
from boltwatch.service.rigs.shaker import AT_REST, REPORT_INTERVAL, Acquisition, ShakerControl
from boltwatch.service.store.rig_state import Abort, ShakerState

ANSWER_DEADLINE_S = 20.0

log = logging.getLogger(__name__)


class _Stop(Header, frozen=True):
    actor: str


class WorkerLine:
    """A stop overrules the store's orders from memory, and from a file after a restart.

    It does so until the store has recorded it. `control` raises while there is no store.
    """

    def __init__(
        self, control: Callable[[], ShakerControl], stop_file: Path, threads: Executor, clock: Clock
    ) -> None:
        self.stop_count = 0
        self._control = control
        self._stop_file = stop_file
        self._threads = threads
        self._clock = clock
        self._stop = _load_stop(stop_file)
        self._heard: tuple[WorkerReport, datetime] | None = None
        self._answer: Future[Orders] = Future()
        self._told_worker_id: str | None = None
        self._has_answered_stop = False
        self._in_memory = threading.Lock()
        self._on_disk = threading.Lock()
        self._in_store = threading.RLock()

    @property
    def has_unrecorded_stop(self) -> bool:
        return self._stop is not None

    def stop(self, actor: str) -> None:
        """Never waits. A worker whose report is held up by the store is answered at once."""
        with self._in_memory:
            if self._stop is None:
                self._told_worker_id, self._has_answered_stop = None, False
            self.stop_count += 1
            self._stop = _Stop(actor=self._stop.actor if self._stop else actor)
            if self._heard:
                self._settle(self._answer, _stop_orders(self._heard[0]))

    def keep_stop(self) -> None:
        """Make the stop outlast a restart."""
        with self._on_disk:
            try:
                if self._stop and not self._stop_file.exists():
                    save(self._stop_file, self._stop)
            except OSError as error:
                log.error("a stop will outlast a restart only once it is stored: %s", error)

    def record_stop(self) -> None:
        """Hand the stop over to the store. Raises `StoreUnavailableError`."""
        if self._stop is None:
            return
        with self._in_store:
            if (stop := self._stop) is None:
                return
            self._control().stop(stop.actor)
            with self._on_disk:
                with self._in_memory:
                    if self._stop is not stop:
                        return
                    self._stop = None
                with suppress(OSError):  # The rig is then stopped once more after a restart.
                    self._stop_file.unlink(missing_ok=True)

    def start(self, actor: str, stop_count: int) -> None:
        """`stop_count` is that of the moment when the start was asked for."""
        with self._in_store:
            self.record_stop()
            if self.stop_count != stop_count:
                raise ConflictError("the rig was told to stop while this start was waiting")
            self._control().start(actor)

    def check_in(self, report: WorkerReport) -> Future[Orders]:
        """Never waits. The orders follow at once for a stop, and otherwise from the store."""
        with self._in_memory:
            answer = self._answer = Future()
            self._heard = report, self._clock()
            if self._stop:
                self._has_answered_stop = self._told_worker_id == report.worker_id
                self._told_worker_id = report.worker_id
                answer.set_result(_stop_orders(report))
            elif orders := self._control().standing_orders(report):
                answer.set_result(orders)
            else:
                self._threads.submit(self._ask_store, report, answer)
        return answer

    def status(self, stored: ShakerState | None = None) -> Acquisition:
        """Raises `StoreUnavailableError` if it must read the store, and cannot."""
        if self._stop:
            return self.remembered_status()
        return Acquisition.of(stored or self._control().read())

    def remembered_status(self) -> Acquisition:
        """As far as the worker's reports to this process tell."""
        with self._in_memory:
            heard, is_stopped, is_heard = self._heard, bool(self._stop), self._has_answered_stop
        if heard is None:
            return Acquisition.of(ShakerState(run=not is_stopped))
        report, reported_at = heard
        is_recent = abs(self._clock() - reported_at) < REPORT_INTERVAL
        run = not is_stopped and report.phase not in AT_REST
        abort = Abort(id=report.abort_id, reason=report.reason or "") if report.abort_id else None
        status = Acquisition.of(
            ShakerState(
                revision=report.revision,
                run=run,
                abort=abort,
                report=report,
                reported_at=reported_at,
            )
        )
        status.pending |= not is_recent or (is_stopped and not is_heard)
        return status

    def _ask_store(self, report: WorkerReport, answer: Future[Orders]) -> None:
        if answer.done() or answer is not self._answer:  # The worker has given this one up.
            return
        try:
            self._settle(answer, self._control().check_in(report))
        except Exception as error:
            with suppress(InvalidStateError):
                answer.set_exception(error)

    @staticmethod
    def _settle(answer: Future[Orders], orders: Orders) -> None:
        with suppress(InvalidStateError):
            answer.set_result(orders)


def _stop_orders(report: WorkerReport) -> Orders:
    return Orders(revision=max(report.revision, 1), run=False)


def _load_stop(path: Path) -> _Stop | None:
    try:
        return load_header(path, _Stop)
    except FileNotFoundError:
        return None
    except (BadInputError, OSError):  # It can only have been a stop.
        return _Stop(actor="boltwatch")

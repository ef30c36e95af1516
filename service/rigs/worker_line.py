"""The way from a person's stop to a rig's worker, which needs nothing that can be down."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, InvalidStateError
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from boltwatch.acquisition.files.atomic import remove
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
    revision: int | None = None
    """Of the orders that hold it, once the store has recorded it."""

    def orders(self, report: WorkerReport) -> Orders:
        return Orders(revision=self.revision or max(report.revision, 1), run=False)


class WorkerLine:
    """A stop overrules the store's orders from memory, and from a file after a restart.

    It does so until the store has recorded it and the worker has heard it, since the store may
    fail in between. `control` raises while there is no store.
    """

    def __init__(
        self, control: Callable[[], ShakerControl], stop_file: Path, threads: Executor, clock: Clock
    ) -> None:
        self.stop_count = 0
        self._control = control
        self._stop_file = stop_file
        self._threads = threads
        self._clock = clock
        self._stop = self._stop_on_disk = _load_stop(stop_file)
        self._heard: tuple[WorkerReport, datetime] | None = None
        self._answer: Future[Orders] = Future()
        self._told_worker_id: str | None = None
        self._has_answered_stop = False
        self._in_memory = threading.Lock()
        self._on_disk = threading.Lock()
        self._in_store = threading.RLock()

    @property
    def has_unrecorded_stop(self) -> bool:
        stop = self._stop
        return stop is not None and stop.revision is None

    def stop(self, actor: str) -> None:
        """Never waits. A worker whose report is held up by the store is answered at once."""
        with self._in_memory:
            if not (is_repeat := self.has_unrecorded_stop):
                self._told_worker_id, self._has_answered_stop = None, False
            self.stop_count += 1
            self._stop = _Stop(actor=self._stop.actor if self._stop and is_repeat else actor)
            if self._heard:
                self._settle(self._answer, self._stop.orders(self._heard[0]))

    def keep_stop(self) -> None:
        """Make the file say what memory does, so that a stop outlasts a restart."""
        with self._on_disk:
            stop = self._stop
            try:
                if stop is None:
                    remove(self._stop_file)
                elif stop != self._stop_on_disk:
                    save(self._stop_file, stop)
                self._stop_on_disk = stop
            except OSError as error:
                log.error("%s cannot be kept up to date: %s", self._stop_file, error)

    def record_stop(self) -> None:
        """Tell the store of the stop. Raises `StoreUnavailableError`."""
        if not self.has_unrecorded_stop:
            return
        with self._in_store:
            if (stop := self._stop) and stop.revision is None:
                revision = self._control().stop(stop.actor)
                self._replace_stop(stop, _Stop(actor=stop.actor, revision=revision))

    def start(self, actor: str, stop_count: int) -> None:
        with self.starting(stop_count) as control:
            control.start(actor)

    @contextmanager
    def starting(self, stop_count: int) -> Iterator[ShakerControl]:
        """Around any start. `stop_count` is that of the moment when it was asked for."""
        with self._in_store:
            self.record_stop()
            recorded = self._stop
            if self.stop_count != stop_count:
                raise ConflictError("the rig was told to stop while this start was waiting")
            yield self._control()
            self._replace_stop(recorded, None)

    def check_in(self, report: WorkerReport) -> Future[Orders]:
        """Never waits. The orders follow at once for a stop, and otherwise from the store."""
        with self._in_memory:
            answer = self._answer = Future()
            self._heard = report, self._clock()
            if self._stop and self._stop.revision and report.revision >= self._stop.revision:
                self._stop = None
                self._threads.submit(self.keep_stop)
            if self._stop:
                self._has_answered_stop = self._told_worker_id == report.worker_id
                self._told_worker_id = report.worker_id
                answer.set_result(self._stop.orders(report))
            elif orders := self._control().standing_orders(report):
                answer.set_result(orders)
            else:
                self._threads.submit(self._ask_store, report, answer)
        return answer

    def hold(
        self, report: WorkerReport, orders: Orders, at_end: Callable[[Callable[[], None]], object]
    ) -> Future[Orders] | None:
        """Keep back the answer that `check_in` gave, so that a stop can take its place at once.

        None unless the rig is running steadily. `at_end` is given what to call when time is up.
        """
        if not (orders.run and _is_steady(report)):
            return None
        answer: Future[Orders] = Future()
        release = partial(self._release, report, orders, answer)
        with self._in_memory:
            if self._stop or self._heard is None or self._heard[0] is not report:
                return None
            control = self._control()
            control.at_next_change(release)  # Before the look, so that none falls between.
            if control.standing_orders(report) != orders:
                return None
            self._answer = answer
        at_end(release)
        return answer

    def status(self, stored: ShakerState | None = None) -> Acquisition:
        """Raises `StoreUnavailableError` if it must read the store, and cannot."""
        if self.has_unrecorded_stop:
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
        run = not is_stopped and report.phase not in (*AT_REST, "stopping")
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

    def _replace_stop(self, old: _Stop | None, new: _Stop | None) -> None:
        """Unless Stop has been pressed again meanwhile."""
        with self._in_memory:
            if self._stop is old:
                self._stop = new
        self.keep_stop()

    def _ask_store(self, report: WorkerReport, answer: Future[Orders]) -> None:
        if answer.done() or answer is not self._answer:  # The worker has given this one up.
            return
        with _failing(answer):
            self._settle(answer, self._control().check_in(report))

    def _release(self, report: WorkerReport, orders: Orders, answer: Future[Orders]) -> None:
        """Never waits. Any change but a stop is left to the next report, which must be checked."""

        def settle_by(shaker: ShakerState) -> None:
            self._settle(answer, orders if shaker.run else shaker.orders())

        def ask_store() -> None:
            with _failing(answer):
                settle_by(self._control().read())

        with _failing(answer):
            if stop := self._stop:
                self._settle(answer, stop.orders(report))
            elif shaker := self._control().remembered():
                settle_by(shaker)
            elif not answer.done():
                self._threads.submit(ask_store)

    @staticmethod
    def _settle(answer: Future[Orders], orders: Orders) -> None:
        with suppress(InvalidStateError):
            answer.set_result(orders)


def _is_steady(report: WorkerReport) -> bool:
    """People wait for the news of hits, passes and campaigns."""
    return report.phase in ("running", "resting") and not (report.has_test or report.sine_pass)


@contextmanager
def _failing(answer: Future[Orders]) -> Iterator[None]:
    """Hands any error to whoever waits for the answer."""
    try:
        yield
    except Exception as error:
        with suppress(InvalidStateError):
            answer.set_exception(error)


def _load_stop(path: Path) -> _Stop | None:
    try:
        return load_header(path, _Stop)
    except FileNotFoundError:
        return None
    except (BadInputError, OSError):  # It can only have been a stop.
        return _Stop(actor="boltwatch")

"""The worker's main loop: obey the orders, and make the shaker safe after anything goes wrong."""

import logging
import time
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from uuid import uuid4

from boltwatch.acquisition.device import Device, DeviceError, Recovery
from boltwatch.acquisition.drive.limits import AbortError, GainLostError
from boltwatch.acquisition.worker.backoff import Backoff
from boltwatch.acquisition.worker.gaps import GapTracker
from boltwatch.acquisition.worker.heartbeat import Heartbeat
from boltwatch.acquisition.worker.memory import GainMemory, Latch
from boltwatch.acquisition.worker.messages import (
    MAX_REASON_LENGTH,
    Orders,
    Phase,
    ServiceLink,
    WorkerReport,
)
from boltwatch.acquisition.worker.on_demand import OrderedTest, new_stream
from boltwatch.acquisition.worker.permission import Permission
from boltwatch.acquisition.worker.session import Session, open_session
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.acquisition.worker.spool import Spool, SpoolSender
from boltwatch.acquisition.worker.state_files import Writer
from boltwatch.acquisition.worker.station import Station
from boltwatch.acquisition.worker.thermometry import Thermometry, read_thermometers
from boltwatch.records.errors import BadInputError, naming
from boltwatch.records.record import Conditions, Record, Segment

_IDLE_POLL_S = 0.1
_SIMULATED_BACKLOG = 8
"""With this many segments waiting, a simulation slows to real time until the service catches up."""

_log = logging.getLogger(__name__)


class Worker:
    """Holds the device only while it acquires, and otherwise leaves it at 0 V."""

    def __init__(
        self, settings: AcquisitionSettings, station: Station, state_dir: Path, link: ServiceLink
    ) -> None:
        self._settings = settings
        self._station = station
        self._state_dir = state_dir
        self._id = uuid4().hex
        self._is_shutting_down = False
        self._latch = Latch(state_dir / "abort.json")
        self._writer = Writer()
        self._own_gains = GainMemory(state_dir / "gain.json", settings, self._writer.defer)
        self._gains = self._own_gains
        self._spool = Spool(state_dir / "spool", settings.spool_budget_mb * 1e6)
        self._gaps = GapTracker(state_dir, self._spool.put_gap, self._writer.defer)
        self._spool_sender = SpoolSender(self._spool, link)
        self._heartbeat = Heartbeat(link, lambda: self._report)
        self._thermometry = None
        if station.thermometers and not settings.time_can_wait:
            self._thermometry = Thermometry(station.thermometers, settings.speed)
        self._backoff = Backoff(first_s=0.25, longest_s=10.0)
        self._shakes_hardware = settings.is_hardware and settings.shakes
        self._permission = Permission(
            lapses=self._shakes_hardware and not settings.resume_after_restart,
            lapses_in_tests=self._shakes_hardware,
            queue_s=settings.queue_s,
        )

        self._orders = Orders(revision=0, run=False)
        self._test: OrderedTest | None = None
        """That of the latest session."""
        self._unsupervised_revision: int | None = None
        self._trouble: str | None = None
        """The device's last failure, until it works again."""
        self._ending: str | None = None
        """Why the device has no more signal, until the rig is told to stop."""
        self._is_zeroed = False
        self._report = self._describe("starting", None)

    def run(self) -> bool:
        """Work until `shut_down`, and return whether the output was left at 0 V.

        Even if the shut-down came first, it tries once to write that.
        """
        self._show_idle()
        self._heartbeat.start()
        self._spool_sender.start()
        self._writer.start()
        try:
            self._step()
            while not self._is_shutting_down:
                self._step()
        finally:
            self._gaps.hand_over()
            self._spool_sender.stop()
            self._heartbeat.stop()
            self._writer.stop()
            if self._thermometry:
                self._thermometry.wait_until_closed()
        if not self._is_zeroed:
            _log.error("the output may not be at 0 V: %s", self._trouble or "the device failed")
        return self._is_zeroed

    def shut_down(self) -> None:
        """Have `run` ramp down and return. It takes no lock, so a signal handler may call it."""
        self._is_shutting_down = True

    def _step(self) -> None:
        should_run = False
        try:
            should_run = self._should_run()
            if should_run:  # Connecting may take longer than the service waits to be heard.
                self._show("recovering" if self._trouble else "starting", self._trouble)
            if should_run or not self._is_zeroed:
                with self._station.connected() as device:
                    self._is_zeroed = True
                    if should_run:
                        self._acquire(device)
            self._trouble = None
            self._backoff.reset()
        except (AbortError, BadInputError, DeviceError) as error:
            self._permission.note_interruption()
            self._handle(error, should_run)
        if not self._orders.run and self._orders.revision:
            self._gaps.stand_down()
        self._show_idle()
        self._pause(self._backoff.next_s() if self._trouble else _IDLE_POLL_S)

    def _handle(self, error: Exception, was_running: bool) -> None:
        recovery = error.recovery if isinstance(error, DeviceError) else Recovery.STOP
        if recovery is Recovery.FINISHED:
            self._ending, self._trouble = str(error), None
            self._gaps.stand_down()
            return
        if was_running:
            self._gaps.interrupt(str(error))
        if recovery is not Recovery.STOP or not was_running:
            self._trouble = str(error)
        else:
            self._trouble = None
            self._latch.trip(str(error))
            if isinstance(error, GainLostError):
                self._gains.forget()

    def _pause(self, duration_s: float) -> None:
        """New orders cut it short."""
        until_s = time.monotonic() + duration_s
        while not self._is_shutting_down:
            time.sleep(_IDLE_POLL_S)
            if time.monotonic() >= until_s or self._heartbeat.orders() not in (None, self._orders):
                return

    def _should_run(self) -> bool:
        self._orders = orders = self._heartbeat.orders() or self._orders
        self._permission.follow(orders)
        self._latch.reset(orders.reset_abort_id)
        if not orders.run:
            self._ending = None
        if not orders.run or self._ending or self._latch.abort or self._is_shutting_down:
            return False
        is_alone = self._heartbeat.silence_s() > self._settings.max_unsupervised_s
        if is_alone and self._settings.shakes and not self._is_unsupervised:
            self._unsupervised_revision = orders.revision
            self._gaps.interrupt(self._unsupervised_reason)
        return not (self._is_unsupervised or self._permission.has_ended)

    def _acquire(self, device: Device) -> None:
        self._test = test = self._orders.test
        with naming("the worker refuses the test"):
            settings = test.on(self._settings) if test else self._settings
        self._gains = self._own_gains.for_test(self._state_dir, settings)
        try:
            self._is_zeroed = False
            with open_session(device, settings.with_rig_band(), self._gains.gain) as session:
                # Only now, so that the sensors have had first choice of the timing engines.
                with self._thermometry.reading() if self._thermometry else nullcontext():
                    self._collect(session)
                self._show("starting" if self._is_changing_test else "stopping", None, session)
                session.ramp_down()
        finally:
            self._zero(device)

    def _zero(self, device: Device) -> None:
        try:
            device.zero_output()
        except DeviceError:
            return  # It must not hide an abort. The next step tries again, and reports it.
        self._is_zeroed = True

    def _collect(self, session: Session) -> None:
        stream, sequences = new_stream(self._test), count()
        while self._should_run() and self._orders.test == self._test:
            if self._settings.time_can_wait:
                self._spool.wait_for_fewer(_SIMULATED_BACKLOG, self._settings.block_s)
            if record := session.advance():
                if session.hits and session.hits.accepted == 1:  # A test's hits are one stream.
                    stream, sequences = new_stream(self._test), count()
                self._keep(record, session.record_s, stream, next(sequences))
            elif session.phase in ("resting", "waiting"):
                self._gaps.cover(datetime.now(UTC), datetime.now(UTC))
            if session.phase == "waiting":
                self._permission.note_hands_on()
            if session.phase == "waiting" or (session.sine_pass and session.phase == "running"):
                self._trouble = None  # No segment may come soon to show that the device works.
            is_on_schedule = bool(session.drive_rms_v) or session.phase == "resting"
            self._permission.note_progress(is_shaking_or_resting=is_on_schedule)
            self._gains.note(session.usual_gain)
            self._show("recovering" if self._trouble else session.phase, self._trouble, session)

    def _keep(self, record: Record, duration_s: float, stream: str, sequence: int) -> None:
        end = datetime.now(UTC)
        start = end - timedelta(seconds=duration_s / self._settings.speed)
        self._gaps.cover(start, end)
        record = record.under(self._station.read_conditions()).under(self._temperatures())
        self._spool.put(Segment(stream, sequence, end, record), start)
        self._trouble = None
        self._backoff.reset()

    def _temperatures(self) -> Conditions:
        if self._thermometry:
            return self._thermometry.conditions()
        simulated = self._station.thermometers
        return read_thermometers(simulated) if simulated else Conditions()

    @property
    def _is_changing_test(self) -> bool:
        is_due = self._orders.run and self._orders.test != self._test
        return is_due and not (self._permission.has_ended or self._is_shutting_down)

    @property
    def _is_unsupervised(self) -> bool:
        return self._orders.run and self._orders.revision == self._unsupervised_revision

    @property
    def _unsupervised_reason(self) -> str:
        return f"nothing was heard from the service for {self._settings.max_unsupervised_s:g} s"

    def _show_idle(self) -> None:
        if abort := self._latch.abort:
            unsafe = f". The output may not be at 0 V: {self._trouble}" if self._trouble else ""
            self._show("aborted", abort.reason + unsafe)
        elif self._trouble:
            self._show("recovering", self._trouble)
        elif not self._is_zeroed:
            self._show("stopping" if self._orders.revision else "starting", None)
        elif self._is_unsupervised:
            self._show("unsupervised", self._unsupervised_reason)
        elif self._is_changing_test:
            self._show("starting", None)
        else:
            shut_down = "the worker was shut down" if self._is_shutting_down else None
            self._show("stopped", self._ending or shut_down)

    def _show(self, phase: Phase, reason: str | None, session: Session | None = None) -> None:
        last, self._report = self._report, self._describe(phase, reason, session)
        if (phase, self._report.revision) != (last.phase, last.revision):
            self._heartbeat.report_now()

    def _describe(
        self, phase: Phase, reason: str | None, session: Session | None = None
    ) -> WorkerReport:
        abort = self._latch.abort
        return WorkerReport(
            worker_id=self._id,
            revision=self._orders.revision,
            phase=phase,
            reason=reason and reason[:MAX_REASON_LENGTH],
            abort_id=abort.id if abort else None,
            drive_rms_v=session.drive_rms_v if session else None,
            reference_rms=session.reference_rms if session else None,
            hits=session.hits if session else None,
            sine_pass=session.sine_pass if session else None,
            spooled_segments=len(self._spool),
            shakes_hardware=self._shakes_hardware,
            has_finished=self._ending is not None,
            needs_start=self._permission.has_ended,
            may_hold_voltage=not self._is_zeroed,
            has_test=self._orders.test is not None,
        )

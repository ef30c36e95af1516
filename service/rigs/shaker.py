"""Decides whether a rig's worker may run. The worker enforces the limits itself."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Self

from boltwatch.acquisition.backends.ni.settings import NiSettings
from boltwatch.acquisition.drive.limits import LONGEST_STILLNESS_S
from boltwatch.acquisition.programmes.hit_count import Hits
from boltwatch.acquisition.programmes.pass_progress import PassProgress
from boltwatch.acquisition.worker.messages import READINGS, Orders, Phase, WorkerReport
from boltwatch.acquisition.worker.on_demand import OrderedTest
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.service.alarms.wording import sentence
from boltwatch.service.errors import ConflictError
from boltwatch.service.rigs.rig import Rig, RigEdit
from boltwatch.service.rigs.silence import describe_silence, is_worker_silent
from boltwatch.service.store.campaigns import close_campaign
from boltwatch.service.store.paging import Stored
from boltwatch.service.store.rig_state import Abort, ShakerState

REPORT_INTERVAL = timedelta(seconds=5)
"""A report that says nothing new is stored only this often."""
_RESTART_WINDOW = timedelta(minutes=10)
_RESTARTS_TO_LATCH = 3
_STILL_TOO_LONG = (
    f"the shaker was still for over {LONGEST_STILLNESS_S:g} s, so it waits to be started again"
)


AT_REST: tuple[Phase, ...] = ("stopped", "unsupervised", "aborted")


class Acquisition(Stored):
    run: bool
    """What the worker has been told."""
    pending: bool
    """The worker has not yet confirmed it. It confirms a stop only once it has written 0 V."""
    phase: Phase | None
    """What the worker last said it was doing."""
    reason: str | None
    aborted: bool
    """Latched off until an operator resets it."""
    reported_at: datetime | None
    drive_rms_v: float | None = None
    reference_rms: float | None = None
    sine_pass: PassProgress | None = None
    """How a stepped sine or a sweep stands, while one is under way."""
    hits: Hits | None = None
    """How an impact test stands, while the phase is `waiting`."""
    spooled_segments: int = 0

    @classmethod
    def of(cls, shaker: ShakerState) -> Self:
        report = shaker.report
        return cls(
            run=shaker.run,
            pending=not _is_confirmed(shaker),
            phase=report.phase if report else None,
            reason=shaker.stop_reason or (report.reason if report else None),
            aborted=shaker.abort is not None,
            reported_at=shaker.reported_at,
            hits=report.hits if report and report.phase == "waiting" else None,
            **(report.model_dump(include=READINGS) if report else {}),
        )


def _is_confirmed(shaker: ShakerState) -> bool:
    if (report := shaker.report) is None:
        return False
    if shaker.run:
        return report.phase not in AT_REST and report.revision >= 1
    return report.phase in AT_REST and shaker.is_heard_by(report) and not report.may_hold_voltage


def is_at_rest(shaker: ShakerState) -> bool:
    """Whether the worker has confirmed 0 V, under orders to stay there."""
    return not shaker.run and _is_confirmed(shaker)


class ShakerControl:
    """The orders as the store has them. Stops and reports come by way of a `WorkerLine`."""

    def __init__(self, rig: Rig, acquisition: AcquisitionSettings) -> None:
        self._rig = rig
        self._acquisition = acquisition
        self._expects_a_shaker = acquisition.is_hardware and acquisition.shakes
        self._bell = rig.database.bell
        self._memory = ShakerState(), object()
        self._has_taken_over = False

    @property
    def rig(self) -> Rig:
        return self._rig

    @property
    def acquisition(self) -> AcquisitionSettings:
        return self._acquisition

    def on_service_start(self) -> None:
        """Decide what carries on from before. Remote workers have their own heartbeat for that."""
        acquisition, is_local = self._acquisition, self._rig.settings.worker == "local"
        with self._rig.edit() as edit:
            shaker = edit.state.shaker
            if is_local:
                shaker.report, shaker.changed_at = None, edit.now
            hardware = _hardware_of(acquisition)
            if shaker.run and hardware not in (None, shaker.hardware):
                stand_down(edit, "the rig's device has changed, so it waits to be started")
            shaker.hardware = hardware
            carries_on = not is_local and shaker.is_heard_by(shaker.report)
            if shaker.run and self._needs_consent(shaker) and not carries_on:
                halt(edit, "the service restarted, so the shaker stays stopped")
            elif shaker.test and not carries_on:
                stand_down(edit, "the service restarted")
        self._has_taken_over = True

    def read(self) -> ShakerState:
        return self._rig.read_state().shaker

    def start(self, actor: str) -> None:
        with self._rig.edit() as edit:
            shaker = edit.state.shaker
            edit.state.refuse_during_campaign()
            self._refuse_unless_ready(edit)
            # An earlier start may be about to lapse.
            if not shaker.run or self._needs_consent(shaker):
                _order(edit, run=True)
                edit.alarms.clear("shaker")
            edit.log("shaker.started", actor)

    def start_test(self, edit: RigEdit, test: OrderedTest, actor: str, note: str) -> None:
        """Within an edit of the rig. Any stop withdraws the test."""
        self._refuse_unless_ready(edit)
        _order(edit, run=True)
        edit.state.shaker.test = test
        edit.alarms.clear("shaker")
        edit.log("shaker.started", actor, note)

    def stop(self, actor: str) -> int:
        """Returns the orders' revision. Repeating it changes nothing."""
        with self._rig.edit() as edit:
            shaker = edit.state.shaker
            ends_alarm = edit.alarms.is_active("shaker") and not shaker.abort
            pauses = edit.state.campaign is not None and not edit.state.campaign.pause
            if shaker.run or ends_alarm or pauses:
                stand_down(edit, actor=actor)
            if ends_alarm:
                edit.alarms.clear("shaker")
        return shaker.revision

    def withdraw_unheard_start(self) -> None:
        """A start must not lie in wait for a worker that turns up later."""
        with self._rig.edit() as edit:
            if self.is_start_unheard(edit.state.shaker, edit.state.shaker.report, edit.now):
                halt(edit, "no worker took up the start in time, so the shaker stays stopped")

    def is_start_unheard(
        self, shaker: ShakerState, report: WorkerReport | None, now: datetime
    ) -> bool:
        is_waiting = shaker.run and self._needs_consent(shaker) and not shaker.is_heard_by(report)
        return is_waiting and _is_long_ago(shaker.changed_at, now)

    def reset(self, actor: str) -> None:
        """Release a latched abort. The shaker stays stopped until it is started."""
        with self._rig.edit() as edit:
            shaker = edit.state.shaker
            if shaker.abort:
                edit.log("shaker.reset", actor, shaker.abort.reason)
                shaker.reset_abort_id, shaker.abort, shaker.restarts = shaker.abort.id, None, []
                _order(edit, run=False)
                edit.alarms.clear("shaker")

    @contextmanager
    def reissuing_orders(self) -> Iterator[RigEdit]:
        """For a change that the worker must have heard of before a take keeps its signal."""
        with self._rig.edit() as edit:
            edit.state.shaker.revision += 1
            yield edit

    def check_in(self, report: WorkerReport) -> Orders:
        """Take a worker's report and answer with its orders.

        While the store fails this does too, so a shaker never runs with nothing recorded.
        """
        mark = self._bell.mark(self._rig.id)
        shaker = self.remembered() or self.read()
        if _is_worth_storing(shaker, report, self._rig.clock()):
            shaker = self._rig.edit_in_group(lambda edit: self._take_report(edit, report))
        self._memory = shaker, mark
        return shaker.orders()

    def standing_orders(self, report: WorkerReport) -> Orders | None:
        """The answer to a report, where that needs no store. It never waits."""
        shaker = self.remembered()
        if shaker is None or _is_worth_storing(shaker, report, self._rig.clock()):
            return None
        return shaker.orders()

    def remembered(self) -> ShakerState | None:
        """As at the last report, if no replica has changed its gist since."""
        shaker, mark = self._memory
        return shaker if self._bell.is_quiet_since(self._rig.id, mark) else None

    def at_next_change(self, listener: Callable[[], None]) -> None:
        self._bell.at_next_ring(self._rig.id, listener)

    def _refuse_unless_ready(self, edit: RigEdit) -> None:
        if edit.state.retired:
            raise ConflictError(f"{self._rig.name} is retired")
        if not self._has_taken_over:
            raise ConflictError("the rig is taking on new settings: start it again in a moment")
        if abort := edit.state.shaker.abort:
            raise ConflictError(f"reset the abort first: {abort.reason}")

    def _needs_consent(self, shaker: ShakerState) -> bool:
        """In a campaign, hands are never far from the rig."""
        may_resume = self._acquisition.resume_after_restart and shaker.test is None
        return self._expects_a_shaker and not may_resume

    def _take_report(self, edit: RigEdit, report: WorkerReport) -> ShakerState:
        shaker = edit.state.shaker
        is_failing = report.phase == "recovering" and not report.drive_rms_v
        if report.phase != "starting":
            shaker.failing_since = (shaker.failing_since or edit.now) if is_failing else None
        self._stop_if_called_for(edit, report)
        if report.phase == "recovering":
            edit.alarms.raise_alarm("device", sentence(report.reason or "the device failed"))
        elif report.phase in ("running", "resting", "waiting", "stopped"):
            edit.alarms.clear("device")
        if shaker.report is None or shaker.report.revision != report.revision:
            shaker.confirmed_at = edit.now
        was_silent = is_worker_silent(self._rig, edit.state, edit.now)
        _note_end_of_pass(shaker, report, edit.now)
        shaker.report, shaker.reported_at = report, edit.now
        may_have_ended = (was_silent or report.phase == "waiting") and not edit.state.campaign
        if may_have_ended and not describe_silence(self._rig, edit.state, edit.now):
            edit.alarms.clear("stale")
        return shaker

    def _stop_if_called_for(self, edit: RigEdit, report: WorkerReport) -> None:
        shaker = edit.state.shaker
        if report.abort_id and report.abort_id != shaker.reset_abort_id and not shaker.abort:
            _latch(edit, Abort(id=report.abort_id, reason=report.reason or "the worker aborted"))
        if shaker.run and report.shakes_hardware and not self._expects_a_shaker:
            halt(edit, "the worker has a real shaker, but the service's configuration has none")
        if shaker.test and shaker.is_heard_by(report) and not report.has_test:
            halt(edit, "the worker cannot play a test on demand: upgrade it")
        if shaker.run and report.has_finished and report.revision >= shaker.revision:
            stand_down(edit, report.reason)
        is_new_worker = shaker.report and shaker.report.worker_id != report.worker_id
        if shaker.run and is_new_worker:
            _count_restart(edit)
        if shaker.run and (reason := self._why_permission_ended(shaker, report, edit.now)):
            halt(edit, reason)
        if shaker.test and is_new_worker:
            stand_down(edit, "the worker restarted")
        if shaker.run and report.phase == "unsupervised" and shaker.is_heard_by(report):
            shaker.revision += 1

    def _why_permission_ended(
        self, shaker: ShakerState, report: WorkerReport, now: datetime
    ) -> str | None:
        """The worker's `Permission` decides, but it cannot know what came before its own life."""
        is_heard = shaker.is_heard_by(report)
        if is_heard and report.needs_start:
            return _STILL_TOO_LONG
        if not self._needs_consent(shaker):
            return None
        if self.is_start_unheard(shaker, report, now):
            return "the worker was away, so the shaker waits to be started again"
        if is_heard and report.phase == "unsupervised":
            return "the worker lost touch with the service, so the shaker stays stopped"
        return _STILL_TOO_LONG if _is_long_ago(shaker.failing_since, now) else None


def stop_for_new_settings(edit: RigEdit, reason: str, actor: str) -> bool:
    """Returns whether the rig had been told to run."""
    was_running = edit.state.shaker.run
    if was_running or edit.state.campaign:  # Its prompt spoke of the rig as it was.
        stand_down(edit, reason, actor)
    return was_running


def forget_shaker(rig: Rig) -> None:
    """A rig that now takes uploads only has no worker that could end its worker's alarms."""
    if rig.read_state().shaker != ShakerState():
        with rig.edit() as edit:
            if campaign := edit.state.campaign:
                edit.log("campaign.abandoned", note="the rig has no device", campaign=campaign.id)
            close_campaign(edit.connection, edit.state, "abandoned")
            edit.state.shaker = ShakerState()
            edit.alarms.clear("shaker")
            edit.alarms.clear("device")


def _hardware_of(acquisition: AcquisitionSettings) -> str | None:
    if not isinstance(acquisition.device, NiSettings):
        return None
    return acquisition.device.identity + ("" if acquisition.shakes else ", listening")


def _note_end_of_pass(shaker: ShakerState, report: WorkerReport, now: datetime) -> None:
    if not (shaker.report and shaker.reported_at and (last := shaker.report.sine_pass)):
        return
    if report.sine_pass is None or report.sine_pass.elapsed_s < last.elapsed_s:
        shaker.last_pass = shaker.reported_at - timedelta(seconds=last.elapsed_s), now


def _is_long_ago(time: datetime | None, now: datetime) -> bool:
    return time is not None and abs(now - time).total_seconds() > LONGEST_STILLNESS_S


def _is_worth_storing(shaker: ShakerState, report: WorkerReport, now: datetime) -> bool:
    return (
        shaker.report is None
        or shaker.reported_at is None
        or abs(now - shaker.reported_at) >= REPORT_INTERVAL
        or report.revision != shaker.revision
        or report.news() != shaker.report.news()
    )


def _order(edit: RigEdit, *, run: bool, stop_reason: str | None = None) -> None:
    shaker = edit.state.shaker
    shaker.run, shaker.stop_reason, shaker.changed_at = run, stop_reason, edit.now
    shaker.failing_since = shaker.test = None
    shaker.revision += 1
    if (campaign := edit.state.campaign) and not run:
        campaign.pause = stop_reason or campaign.pause or "the rig was told to stop"


def stand_down(edit: RigEdit, reason: str | None = None, actor: str | None = None) -> None:
    """A stop that is no cause for alarm."""
    if edit.state.shaker.run or actor:
        edit.log("shaker.stopped", actor, reason)
    _order(edit, run=False, stop_reason=reason)
    edit.alarms.clear("stale")


def halt(edit: RigEdit, reason: str) -> None:
    _order(edit, run=False, stop_reason=reason)
    edit.log("shaker.halted", note=reason)
    edit.alarms.raise_alarm("shaker", sentence(reason), "high")
    edit.alarms.clear("stale")


def _latch(edit: RigEdit, abort: Abort) -> None:
    edit.state.shaker.abort = abort
    halt(edit, abort.reason)


def _count_restart(edit: RigEdit) -> None:
    shaker = edit.state.shaker
    recent = [time for time in shaker.restarts if abs(edit.now - time) < _RESTART_WINDOW]
    shaker.restarts = [*recent, edit.now]
    edit.log("worker.restarted")
    if len(shaker.restarts) >= _RESTARTS_TO_LATCH:
        reason = f"the worker restarted {len(shaker.restarts)} times in ten minutes"
        _latch(edit, Abort(id="restarts", reason=reason))

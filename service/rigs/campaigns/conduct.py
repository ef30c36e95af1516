"""How a campaign goes on: by a person's word, and by the records that come in."""

from dataclasses import dataclass

from boltwatch.acquisition.worker.on_demand import ordered_test_id
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.records.errors import naming
from boltwatch.records.record import Segment
from boltwatch.rest.shared_replies import CampaignStatus
from boltwatch.service.errors import ConflictError
from boltwatch.service.rigs.campaigns.plan import check_test
from boltwatch.service.rigs.campaigns.schedule import Instruments, Schedule, Step, stored_schedule
from boltwatch.service.rigs.collecting import refuse_if_collecting
from boltwatch.service.rigs.examination import examine
from boltwatch.service.rigs.rig import Rig, RigEdit
from boltwatch.service.rigs.shaker import ShakerControl, is_at_rest, stand_down
from boltwatch.service.rigs.simulator import SimulatorControl
from boltwatch.service.store.campaigns import (
    add_campaign,
    add_record,
    close_campaign,
    read_campaign,
)
from boltwatch.service.store.rig_state import OpenCampaign, RigState

_PATIENCE_RATIO = 3
_ALLOWANCE_S = 120.0
"""For connecting, and for a backlog in the spool."""


def begin_campaign(edit: RigEdit, name: str, schedule: Schedule, actor: str) -> int:
    """Stop the rig, and keep it for the campaign. Returns the campaign's id."""
    edit.state.refuse_during_campaign()
    refuse_if_collecting(edit)
    plan = schedule.model_dump_json()
    campaign_id = add_campaign(edit.connection, edit.rig.id, name, plan, actor, edit.now)
    edit.log("campaign.began", actor, name, campaign=campaign_id)
    stand_down(edit, actor=actor)
    edit.state.campaign = OpenCampaign(id=campaign_id, name=name, moved_at=edit.now)
    return campaign_id


def prompt_id(state: RigState) -> str | None:
    """None until the worker has confirmed 0 V. Any start or stop changes it, so it serves once."""
    if state.campaign is None or not is_at_rest(state.shaker):
        return None
    return f"{state.campaign.id}-{state.shaker.revision}"


@dataclass(frozen=True)
class Conduct:
    """The open campaign, within one transaction."""

    edit: RigEdit
    progress: OpenCampaign
    schedule: Schedule

    @classmethod
    def of(cls, edit: RigEdit, campaign_id: int) -> "Conduct":
        stored = read_campaign(edit.connection, edit.rig.id, campaign_id)
        progress = edit.state.campaign
        if progress is None or progress.id != campaign_id:
            raise ConflictError(f"campaign {campaign_id} is {stored.status}")
        return cls(edit, progress, stored_schedule(stored.plan))

    @property
    def step(self) -> Step:
        return self.schedule.steps[self.progress.step]

    def go_on(
        self, prompt: str, actor: str, control: ShakerControl, simulator: SimulatorControl | None
    ) -> None:
        """Take a person's word that the joint is as the prompt says, and that all are clear."""
        self._refuse_if_stale(prompt)
        edit, progress = self.edit, self.progress
        self._refuse_if_reconfigured(control.acquisition)
        if simulator:
            self._turn_bolts(simulator, actor)
        progress.set_up_for, progress.pause = progress.step, None
        control.start_test(edit, self.step.order(progress.kept), actor, str(self.step))
        self._await_first_record()

    def skip(self, prompt: str, actor: str) -> None:
        """Do without the rest of this step. Nothing starts."""
        self._refuse_if_stale(prompt)
        self.edit.log("campaign.skipped", actor, str(self.step), campaign=self.progress.id)
        self._leave_step(may_run_on=False)

    def end(self, status: CampaignStatus, actor: str | None) -> None:
        edit = self.edit
        close_campaign(edit.connection, edit.state, status)
        stand_down(edit, f"the campaign {self.progress.name} is {status}", actor)
        edit.log(f"campaign.{status}", actor, self.progress.name, campaign=self.progress.id)

    def take(self, segment: Segment, fault: str | None) -> None:
        """File a record of the present step or, if it has a `fault`, count it as one to repeat."""
        edit, progress, test = self.edit, self.progress, self.step.test
        if (name := f"{segment.stream}/{segment.sequence}") in progress.seen:
            return
        progress.seen.append(name)
        edit.alarms.clear("stale")
        self._note_pace()
        if fault is None:
            add_record(edit.connection, progress.id, progress.step, segment)
            progress.kept += 1
            if progress.kept == test.repeats:
                self._leave_step(may_run_on=True)
            return
        progress.rejected, progress.rejection = progress.rejected + 1, fault
        edit.log("campaign.rejected", note=f"{self.step}: {fault}", campaign=progress.id)
        if progress.rejected > self.schedule.retries:
            stand_down(edit, f"the step gave too many bad records. The last: {fault}")

    def _refuse_if_stale(self, prompt: str) -> None:
        if prompt != prompt_id(self.edit.state):
            raise ConflictError("that answers an earlier prompt, so nothing was done: look again")

    def _refuse_if_reconfigured(self, rig: AcquisitionSettings) -> None:
        if (now := Instruments.of(rig)) != (then := self.schedule.instruments):
            raise ConflictError(
                f"the campaign began with {then}, and the rig now has {now}: put its settings "
                "back, or abandon the campaign"
            )
        for step in self.schedule.run_from(self.progress.step):
            with naming(f"the rig's settings no longer allow the test {step.test.name}"):
                check_test(step.order(), rig)

    def _turn_bolts(self, simulator: SimulatorControl, actor: str) -> None:
        changes: dict[str, float] = {"torque_nm": self.step.torque_nm}
        last = self.progress.set_up_for
        if last is not None and self.schedule.steps[last].assembly != self.step.assembly:
            changes["assembly"] = simulator.load(self.edit.connection).state.assembly + 1
        simulator.adjust_within(self.edit, changes, actor)

    def _leave_step(self, *, may_run_on: bool) -> None:
        edit, progress, last = self.edit, self.progress, self.step
        if progress.step + 1 == len(self.schedule.steps):
            self.end("complete", None)
            return
        progress.step, progress.kept, progress.moved_at = progress.step + 1, 0, edit.now
        if may_run_on and self.step.follows_freely(last):
            # Under the same revision: a start that has lapsed meanwhile must not be renewed.
            edit.state.shaker.test = self.step.order()
            self._await_first_record()
        else:
            stand_down(edit)
            progress.pause, progress.rejected, progress.rejection = None, 0, None

    def _await_first_record(self) -> None:
        progress, test = self.progress, self.step.test
        progress.seen, progress.rejected, progress.rejection = [], 0, None
        progress.moved_at, progress.due_s = self.edit.now, test.lead_in_s + test.record_s
        patience_s = _PATIENCE_RATIO * (test.lead_in_s + test.longest_record_s) + _ALLOWANCE_S
        progress.patience_s = None if test.waits_for_hits else patience_s

    def _note_pace(self) -> None:
        progress, now = self.progress, self.edit.now
        progress.planned_s += progress.due_s
        progress.taken_s += max((now - progress.moved_at).total_seconds(), 0)
        progress.moved_at, progress.due_s = now, self.step.test.record_s


def file_record(rig: Rig, segment: Segment) -> None:
    """Take in a record of a test on demand. It is never scored, and so raises no alarm.

    Unless that very test is still on order, it is dropped: hands may have been on the rig.
    """
    examination = examine(rig, RigState(), segment, draws=False)
    fault = None
    if not examination.is_sound:
        fault = (examination.assessment and examination.assessment.reason) or "it is unusable"
    with rig.edit() as edit:
        progress, test = edit.state.campaign, edit.state.shaker.test
        if progress and test and test.id == ordered_test_id(segment.stream):
            Conduct.of(edit, progress.id).take(segment, fault)

"""The logbook, and maintenance mode."""

from typing import Annotated, Self

from fastapi import APIRouter, Query
from pydantic import Field, model_validator

from boltwatch.service.api.parameters import (
    Body,
    Label,
    Note,
    Operator,
    Responder,
    ThePlant,
    TheRig,
    TightTorqueNm,
    Viewer,
    require_role,
)
from boltwatch.service.rigs.maintenance import Work, begin_maintenance, end_maintenance, record_work
from boltwatch.service.store.alarms import LONGEST_HOLD
from boltwatch.service.store.events import Event, audit_log, read_event, rig_events
from boltwatch.service.store.paging import Page, Window
from boltwatch.service.store.rig_state import Maintenance

router = APIRouter(tags=["events"])


class Hold(Body):
    """A spell in which alarms send no messages. It always ends by itself."""

    duration_s: float = Field(default=8 * 3600, gt=0, le=LONGEST_HOLD.total_seconds())
    note: Note | None = None


class EventWindow(Window, frozen=True):
    kind: list[Label] = Field(default=[], max_length=50)
    """Only these kinds, such as `gap`."""


class WorkDone(Body):
    kind: Work
    """After a `reassembly`, commission again: the new assembly needs its own tight reference."""
    note: Note | None = None
    torque_nm: TightTorqueNm | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.kind == "note" and not (self.note or "").strip():
            raise ValueError("the note is empty")
        return self


@router.get("/rigs/{rig}/events")
def list_events(_: Viewer, rig: TheRig, window: Annotated[EventWindow, Query()]) -> Page[Event]:
    """Gaps, alarms, baselines and work done, newest first."""
    with rig.database.read() as connection:
        return rig_events(connection, rig.id, window, window.kind)


@router.post("/rigs/{rig}/events", status_code=201)
def add_event(caller: Responder, rig: TheRig, work: WorkDone) -> Event:
    """Record work. None clears an alarm, and only an operator can record a reassembly."""
    if work.kind == "reassembly":
        # Small changes then go unseen until someone commissions, which a responder cannot.
        require_role(caller, "recording a reassembly, which sets the reference aside,", "operator")
    with rig.edit() as edit:
        event_id = record_work(edit, work.kind, caller.name, work.note, work.torque_nm)
        return read_event(edit.connection, event_id)


@router.put("/rigs/{rig}/maintenance")
def enter_maintenance(caller: Operator, rig: TheRig, hold: Hold = Hold()) -> Maintenance:
    """Put the rig's alarms out of service. Measuring goes on, and so does the shaker."""
    with rig.edit() as edit:
        return begin_maintenance(edit, hold.duration_s, caller.name, hold.note)


@router.delete("/rigs/{rig}/maintenance", status_code=204)
def leave_maintenance(caller: Operator, rig: TheRig) -> None:
    with rig.edit() as edit:
        end_maintenance(edit, caller.name)


@router.get("/audit")
def read_audit_log(_: Operator, plant: ThePlant, window: Annotated[Window, Query()]) -> Page[Event]:
    """Who did what, over all rigs, newest first."""
    with plant.database.read() as connection:
        return audit_log(connection, window)

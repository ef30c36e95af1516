"""Recording the rig in a known state, and going over those records afterwards."""

from typing import Annotated, Self

from fastapi import APIRouter
from pydantic import Field, StringConstraints, model_validator

from boltwatch.service.api.parameters import Body, Id, Label, Operator, TheRig, TorqueNm, Viewer
from boltwatch.service.config.schema import MAX_TAKE_SEGMENTS
from boltwatch.service.rigs import take_list, takes
from boltwatch.service.rigs.collecting import open_take
from boltwatch.service.rigs.rig import RigEdit
from boltwatch.service.rigs.take_list import ListedTake, TakeList
from boltwatch.service.store.rig_state import save_state
from boltwatch.service.store.takes import Declaration, Take, read_take

router = APIRouter(prefix="/rigs/{rig}/takes", tags=["baselines"])


class TakeLabel(Body):
    torque_nm: TorqueNm | None = None
    """Of all the bolts. Beside a loose `pattern` it calibrates nothing."""
    pattern: Annotated[Label, StringConstraints(strip_whitespace=True)] | None = None
    """A name for the state, such as which bolts are loose. Case and spacing do not count."""
    healthy: bool = False
    """True adds to what counts as tight, as at another temperature or level."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.torque_nm is None and self.pattern is None and not self.healthy:
            raise ValueError("give torque_nm, pattern or healthy")
        if self.healthy and self.torque_nm == 0:
            raise ValueError("a joint is not tight at a torque of 0")
        return self


class TakeRequest(TakeLabel):
    segments: int = Field(default=8, ge=1, le=MAX_TAKE_SEGMENTS)
    """Rounded up, so that each level that the shaker plays has as many."""


@router.get("")
def list_takes(_: Viewer, rig: TheRig) -> TakeList:
    """All of them, newest first."""
    with rig.database.read() as connection:
        return take_list.list_takes(connection, rig.id)


@router.post("", status_code=202)
def record_take(caller: Operator, rig: TheRig, request: TakeRequest) -> ListedTake:
    """Keep the next segments under this label. A retraining then learns from them."""
    declared = Declaration.model_validate(request)
    with rig.edit() as edit:
        return _as_listed(edit, open_take(edit, caller.name, request.segments, declared))


@router.get("/{take}")
def show_take(_: Viewer, rig: TheRig, take: Id) -> ListedTake:
    with rig.database.read() as connection:
        read_take(connection, rig.id, take)
        return take_list.list_takes(connection, rig.id).take(take)


@router.put("/{take}/label")
def relabel(caller: Operator, rig: TheRig, take: Id, label: TakeLabel) -> ListedTake:
    """Replace the whole label. The take is checked against the new one."""
    declared = Declaration.model_validate(label)
    with rig.edit() as edit:
        return _as_listed(edit, takes.relabel_take(edit, take, declared, caller.name))


@router.post("/{take}/confirm")
def confirm(caller: Operator, rig: TheRig, take: Id) -> ListedTake:
    """Stand by the label of a take that is questioned, so that it is trained on."""
    with rig.edit() as edit:
        return _as_listed(edit, takes.confirm_take(edit, take, caller.name))


@router.delete("/{take}")
def discard(caller: Operator, rig: TheRig, take: Id) -> ListedTake:
    """Cancel a take or a commissioning, or leave a take out of later trainings."""
    with rig.edit() as edit:
        return _as_listed(edit, takes.discard_take(edit, take, caller.name))


@router.post("/{take}/bring-back")
def bring_back(caller: Operator, rig: TheRig, take: Id) -> ListedTake:
    """Use a take again that was left out."""
    with rig.edit() as edit:
        return _as_listed(edit, takes.bring_back_take(edit, take, caller.name))


def _as_listed(edit: RigEdit, take: Take) -> ListedTake:
    save_state(edit.connection, edit.rig.id, edit.state)  # The list reads it from the store.
    return take_list.list_takes(edit.connection, edit.rig.id).take(take.id)

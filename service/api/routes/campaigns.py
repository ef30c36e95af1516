"""Campaigns: a series of tests that the service leads a person through."""

from collections.abc import Callable
from typing import Annotated

import anyio
from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse
from pydantic import Field

from boltwatch.rest.shared_replies import Campaign, Outline
from boltwatch.service.api.parameters import Body, Id, Operator, ThePlant, TheRig, Viewer
from boltwatch.service.errors import ConflictError
from boltwatch.service.housekeeping.space import measure_space
from boltwatch.service.rigs.campaigns.archive import Archive
from boltwatch.service.rigs.campaigns.conduct import Conduct, begin_campaign
from boltwatch.service.rigs.campaigns.plan import MAX_PLAN_CHARACTERS, read_plan
from boltwatch.service.rigs.campaigns.schedule import Schedule
from boltwatch.service.rigs.campaigns.standing import outline_of, read_standing, standing_of
from boltwatch.service.rigs.rig import Rig
from boltwatch.service.store.campaigns import delete_campaign, read_campaign, rig_campaigns
from boltwatch.service.store.paging import Page
from boltwatch.service.store.rig_state import read_state

_ZIP = "application/zip"

router = APIRouter(prefix="/rigs/{rig}/campaigns", tags=["campaigns"])


class PlanText(Body):
    plan: str = Field(max_length=MAX_PLAN_CHARACTERS)
    """The plan's TOML."""


class NewCampaign(PlanText):
    name: Annotated[str, Field(pattern=r"^\w[\w .-]*$", max_length=64)] = "campaign"
    """Its folder's name begins with it."""


class Answer(Body):
    prompt: str = Field(max_length=64)
    """The `id` of the prompt that is answered."""


class Word(Answer):
    unattended: bool = False
    """No person stands behind it. Only a simulated rig takes that."""


@router.get("")
def list_campaigns(_: Viewer, rig: TheRig) -> Page[Campaign]:
    """All of them, newest first. Only the newest can be open."""
    with rig.database.read() as connection:
        state, stored = read_state(connection, rig.id), rig_campaigns(connection, rig.id)
    return Page[Campaign](items=[standing_of(each, rig, state) for each in stored])


@router.post("/outline")
def outline_campaign(_: Operator, plant: ThePlant, rig: TheRig, request: PlanText) -> Outline:
    """Check a plan, and say what it comes to. Nothing is changed."""
    schedule = _schedule(plant, rig, request.plan)
    return outline_of(schedule, rig, is_monitored=rig.read_state().baseline is not None)


@router.post("", status_code=201)
def begin(caller: Operator, plant: ThePlant, rig: TheRig, request: NewCampaign) -> Campaign:
    """Stop the rig, and keep it for the campaign. Nothing starts until a prompt is answered."""
    schedule = _schedule(plant, rig, request.plan)
    with plant.switchboard.control(rig.name).rig.edit() as edit:
        campaign = begin_campaign(edit, request.name, schedule, caller.name)
    return _standing(rig, campaign)


@router.get("/{campaign}")
def show_campaign(_: Viewer, rig: TheRig, campaign: Id) -> Campaign:
    return _standing(rig, campaign)


@router.post("/{campaign}/go")
async def go_on(
    caller: Operator, plant: ThePlant, rig: TheRig, campaign: Id, word: Word, request: Request
) -> Campaign:
    """The joint is as the prompt says, and everyone is clear: start. Never send it twice."""
    line, simulator = plant.switchboard.line(rig.name), plant.post(rig.name).simulator
    stop_count = line.stop_count
    if word.unattended and simulator is None:
        raise ConflictError(f"{rig.name} is not simulated, so a person must set its bolts")
    await request.state.confirm_caller()

    def start() -> Campaign:
        with line.starting(stop_count) as control, control.rig.edit() as edit:
            Conduct.of(edit, campaign).go_on(word.prompt, caller.name, control, simulator)
        return _standing(rig, campaign)

    return await anyio.to_thread.run_sync(start)


@router.post("/{campaign}/skip")
def skip_step(
    caller: Operator, plant: ThePlant, rig: TheRig, campaign: Id, answer: Answer
) -> Campaign:
    """Do without the rest of the present step. Nothing starts."""
    return _change(plant, rig, campaign, lambda it: it.skip(answer.prompt, caller.name))


@router.post("/{campaign}/abandon")
def abandon_campaign(caller: Operator, plant: ThePlant, rig: TheRig, campaign: Id) -> Campaign:
    """End it early, and leave the rig stopped. Its records are kept."""
    return _change(plant, rig, campaign, lambda it: it.end("abandoned", caller.name))


@router.get(
    "/{campaign}/archive",
    response_class=StreamingResponse,
    responses={200: {"content": {_ZIP: {}}}},
)
def download_campaign(_: Viewer, rig: TheRig, campaign: Id) -> StreamingResponse:
    """One folder, with the records so far and a manifest for each test."""
    return StreamingResponse(Archive(rig, campaign).chunks(), media_type=_ZIP)


@router.delete("/{campaign}", status_code=204)
def remove_campaign(caller: Operator, rig: TheRig, campaign: Id) -> None:
    """Delete one that has ended, with its records. Nothing else ever drops them."""
    with rig.edit() as edit:
        stored = read_campaign(edit.connection, rig.id, campaign)
        if stored.status == "open":
            raise ConflictError(f"campaign {campaign} is open: abandon it first")
        delete_campaign(edit.connection, campaign)
        edit.log("campaign.deleted", caller.name, stored.name, campaign=campaign)


def _schedule(plant: ThePlant, rig: Rig, plan: str) -> Schedule:
    if rig.settings.acquisition is None:
        raise ConflictError(f"{rig.name} takes uploads only: it has no worker or device")
    space = measure_space(rig.database, plant.config.storage)
    return read_plan(plan, rig.settings.acquisition, space.ceiling_bytes)


def _standing(rig: Rig, campaign: int) -> Campaign:
    with rig.database.read() as connection:
        return read_standing(connection, rig, campaign)


def _change(plant: ThePlant, rig: Rig, campaign: int, act: Callable[[Conduct], None]) -> Campaign:
    with plant.switchboard.control(rig.name).rig.edit() as edit:
        act(Conduct.of(edit, campaign))
    return _standing(rig, campaign)

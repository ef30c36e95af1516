"""Starting and stopping rigs, and their workers' reports. A stop works without the store."""

import asyncio
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Annotated, Literal

import anyio
from fastapi import APIRouter, Query, Request

from boltwatch.acquisition.worker.messages import LONGEST_WAIT_S, Orders, WorkerReport
from boltwatch.service.api.parameters import (
    AnyWorker,
    Body,
    Responder,
    TheSwitchboard,
    Viewer,
    out_of_reach,
    reaches,
    require_role,
)
from boltwatch.service.errors import ConflictError
from boltwatch.service.rigs.shaker import AT_REST, Acquisition
from boltwatch.service.rigs.worker_line import ANSWER_DEADLINE_S
from boltwatch.service.store.database import StoreUnavailableError
from boltwatch.service.store.paging import Page
from boltwatch.service.store.tokens import Caller

_PATIENCE_S = 1.0
"""For the disk or the store, after which the answer comes from memory."""

router = APIRouter(tags=["acquisition"])


class Command(Body):
    action: Literal["start", "stop", "reset"]
    """`reset` releases a latched abort, and leaves the shaker stopped. A responder may stop."""


class NamedAcquisition(Acquisition):
    rig: str


@router.post("/rigs/{rig}/worker")
async def check_in(
    caller: AnyWorker,
    board: TheSwitchboard,
    rig: str,
    report: WorkerReport,
    request: Request,
    wait_s: Annotated[float, Query(ge=0, le=LONGEST_WAIT_S)] = 0,
) -> Orders:
    """A remote worker's report, answered with its orders.

    While the rig runs and nothing changes, the answer waits up to `wait_s` for a stop.
    """
    loop = asyncio.get_running_loop()
    ends_s = loop.time() + wait_s
    is_in_reach = await reaches(request, caller, rig)
    if settings := board.settings(rig) if is_in_reach else None:
        is_disowned = not (settings.acquisition and settings.worker == "remote")
    else:  # Its rig may have a new name, under which no stop could reach it.
        is_disowned = report.shakes_hardware
    if is_disowned and report.revision and report.phase not in AT_REST:
        return Orders(revision=report.revision, run=False)  # A refusal would leave it shaking.
    if not is_in_reach:
        raise out_of_reach(caller, rig)
    if settings and settings.worker != "remote":
        raise ConflictError(f'the service runs {rig}\'s worker itself: set worker = "remote"')
    line = board.line(rig)
    orders = await _in_time(line.check_in(report))
    held = line.hold(report, orders, partial(loop.call_at, ends_s)) if wait_s else None
    return await _in_time(held) if held else orders


async def _in_time(answer: Future[Orders]) -> Orders:
    if answer.done():
        return answer.result()
    with suppress(TimeoutError):
        async with asyncio.timeout(ANSWER_DEADLINE_S):
            return await asyncio.wrap_future(answer)
    raise StoreUnavailableError("the database does not answer")


@router.get("/shakers")
async def list_shakers(_: Viewer, board: TheSwitchboard) -> Page[NamedAcquisition]:
    """Every rig that has a worker. Without the database, as its reports to this service tell."""
    try:
        statuses = await board.ask_store(board.statuses, _PATIENCE_S + len(board.lines) / 1000)
    except StoreUnavailableError:
        statuses = {rig: line.remembered_status() for rig, line in board.lines.items()}
    items = [
        NamedAcquisition(**dict(status), rig=rig)
        for rig, status in statuses.items()
        if (settings := board.settings(rig))
        and not (settings.retired and status.phase in (None, *AT_REST))
    ]
    return Page[NamedAcquisition](items=items)


@router.get("/rigs/{rig}/acquisition")
async def read_acquisition(_: Viewer, board: TheSwitchboard, rig: str) -> Acquisition:
    line = board.line(rig)
    with suppress(StoreUnavailableError):
        if not line.has_unrecorded_stop:
            return await board.ask_store(line.status, _PATIENCE_S)
    return line.remembered_status()


@router.post("/rigs/{rig}/acquisition")
async def command_acquisition(
    caller: Responder, board: TheSwitchboard, rig: str, command: Command, request: Request
) -> Acquisition:
    """The answer is `pending` until the worker has confirmed. Repeat a stop until it has."""
    if command.action != "stop":
        require_role(caller, f"a {command.action}", "operator")
    line = board.line(rig)
    if command.action == "stop":
        line.stop(caller.name)
        with anyio.move_on_after(_PATIENCE_S):
            limiter = request.app.state.stop_threads
            await anyio.to_thread.run_sync(line.keep_stop, abandon_on_cancel=True, limiter=limiter)
        with suppress(StoreUnavailableError):  # The watch keeps trying.
            await board.ask_store(line.record_stop, _PATIENCE_S)
        return await read_acquisition(caller, board, rig)

    start = partial(line.start, stop_count=line.stop_count)
    await request.state.confirm_caller()
    act = start if command.action == "start" else board.control(rig).reset
    await anyio.to_thread.run_sync(act, caller.name)
    return await read_acquisition(caller, board, rig)


@router.get("/me")
async def read_caller(request: Request) -> Caller:
    """The name and role of the token that was sent."""
    caller: Caller = request.state.caller
    return caller

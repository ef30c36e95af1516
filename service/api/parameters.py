"""What routes ask for: the plant, a rig, a caller in the right role, and bounded values."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated

import anyio
from fastapi import Depends, HTTPException, Path, Request
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from boltwatch.service.errors import ConflictError
from boltwatch.service.plant import Plant
from boltwatch.service.reloading.roster import Post
from boltwatch.service.rigs.rig import Rig
from boltwatch.service.rigs.switchboard import Switchboard
from boltwatch.service.store.database import StoreUnavailableError
from boltwatch.service.store.tokens import Caller, Role

Id = Annotated[int, Path(ge=1, lt=2**31)]
Note = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")]
Label = Annotated[str, Field(min_length=1, max_length=64, pattern=r"^[^\x00-\x1f]*$")]
TorqueNm = Annotated[float, Field(ge=0, le=1e6)]
TightTorqueNm = Annotated[float, Field(gt=0, le=1e6)]

_FOLLOWING_S = 2.0

BEARER = Depends(HTTPBearer(auto_error=False))
"""Only tells OpenAPI about the token, which the gate has already checked."""


class Body(BaseModel):
    """A request's JSON. An unknown key is refused by name."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


async def _plant(request: Request) -> Plant:
    plant: Plant = request.app.state.plant
    return plant


async def _switchboard(request: Request) -> Switchboard:
    switchboard: Switchboard = request.app.state.switchboard
    return switchboard


async def _post(request: Request, rig: str) -> Post:
    return (await _plant(request)).post(rig)


async def _rig(request: Request, rig: str) -> Rig:
    found = (await _plant(request)).rig(rig)
    if found.settings.retired and request.method not in ("GET", "HEAD"):
        raise ConflictError(f"{found.name} is retired, so it can only be read")
    return found


async def reaches(request: Request, caller: Caller, name: str) -> bool:
    """A rig that seems unknown or out of reach may just have been named by another replica."""
    board = await _switchboard(request)
    is_plain = board.settings(name) and any(map(caller.reaches, board.names_of(name)))
    if not is_plain and (plant := getattr(request.app.state, "plant", None)):
        with suppress(StoreUnavailableError), anyio.move_on_after(_FOLLOWING_S):
            await anyio.to_thread.run_sync(plant.reloader.follow_store, abandon_on_cancel=True)
    return any(map(caller.reaches, board.names_of(name)))


def require_role(caller: Caller, deed: str, *roles: Role) -> None:
    """Also for a route of which only some requests need more than the route does."""
    if caller.role not in roles:
        raise HTTPException(403, f"{deed} needs the role {' or '.join(roles)}, not {caller.role}")


def out_of_reach(caller: Caller, rig: str) -> HTTPException:
    own = ", ".join(map(repr, caller.rigs or ()))
    return HTTPException(403, f"this token acts only for {own}: add one for {rig!r}")


def _one_of(*roles: Role, any_rig: bool = False) -> Callable[[Request], Awaitable[Caller]]:
    async def caller_in_role(request: Request) -> Caller:
        caller: Caller = request.state.caller
        require_role(caller, "this", *roles)
        rig = request.path_params.get("rig")
        if rig and not any_rig and not await reaches(request, caller, rig):
            raise out_of_reach(caller, rig)
        return caller

    return caller_in_role


ThePlant = Annotated[Plant, Depends(_plant)]
TheSwitchboard = Annotated[Switchboard, Depends(_switchboard)]
ThePost = Annotated[Post, Depends(_post)]
TheRig = Annotated[Rig, Depends(_rig)]
Viewer = Annotated[Caller, Depends(_one_of("viewer", "responder", "operator"))]
Responder = Annotated[Caller, Depends(_one_of("responder", "operator"))]
Operator = Annotated[Caller, Depends(_one_of("operator"))]
Worker = Annotated[Caller, Depends(_one_of("worker"))]
AnyWorker = Annotated[Caller, Depends(_one_of("worker", any_rig=True))]
"""Whatever rigs its token is for. The route must see that it `reaches` the one in the path."""
Uploader = Annotated[Caller, Depends(_one_of("worker", "operator"))]

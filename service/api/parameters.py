"""What routes ask for: the plant, a rig, a caller in the right role, and bounded values."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Path, Request
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from boltwatch.service.plant import Plant
from boltwatch.service.rigs.rig import Rig
from boltwatch.service.rigs.switchboard import Switchboard
from boltwatch.service.store.tokens import Caller, Role

Id = Annotated[int, Path(ge=1, lt=2**31)]
Note = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")]
Label = Annotated[str, Field(min_length=1, max_length=64, pattern=r"^[^\x00-\x1f]*$")]
TorqueNm = Annotated[float, Field(ge=0, le=1e6)]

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


async def _rig(request: Request, rig: str) -> Rig:
    return (await _plant(request)).rig(rig)


def require_role(caller: Caller, deed: str, *roles: Role) -> None:
    """Also for a route of which only some requests need more than the route does."""
    if caller.role not in roles:
        raise HTTPException(403, f"{deed} needs the role {' or '.join(roles)}, not {caller.role}")


def _one_of(*roles: Role) -> Callable[[Request], Awaitable[Caller]]:
    async def caller_in_role(request: Request) -> Caller:
        caller: Caller = request.state.caller
        require_role(caller, "this", *roles)
        if (rig := request.path_params.get("rig")) and not caller.reaches(rig):
            own = ", ".join(map(repr, caller.rigs or ()))
            raise HTTPException(403, f"this token acts only for {own}: add one for {rig!r}")
        return caller

    return caller_in_role


ThePlant = Annotated[Plant, Depends(_plant)]
TheSwitchboard = Annotated[Switchboard, Depends(_switchboard)]
TheRig = Annotated[Rig, Depends(_rig)]
Viewer = Annotated[Caller, Depends(_one_of("viewer", "responder", "operator"))]
Responder = Annotated[Caller, Depends(_one_of("responder", "operator"))]
Operator = Annotated[Caller, Depends(_one_of("operator"))]
Worker = Annotated[Caller, Depends(_one_of("worker"))]
Uploader = Annotated[Caller, Depends(_one_of("worker", "operator"))]

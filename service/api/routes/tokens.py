"""Who may call."""

from fastapi import APIRouter
from pydantic import Field

from boltwatch.service.api.parameters import Body, Label, Operator, ThePlant
from boltwatch.service.store.paging import Page
from boltwatch.service.store.tokens import (
    NAME_PATTERN,
    Caller,
    Role,
    Token,
    issue_token,
    list_tokens,
    revoke_token,
    rigs_of_new_token,
)

router = APIRouter(tags=["access"])


class TokenRequest(Body):
    name: str = Field(pattern=NAME_PATTERN)
    role: Role
    rigs: list[Label] = Field(default=[], max_length=1000)
    """Those that a worker's token may act for. By default, the rig of the token's own name."""


class IssuedToken(Caller):
    token: str
    """Shown this once."""


@router.get("/tokens")
def read_tokens(_: Operator, plant: ThePlant) -> Page[Token]:
    with plant.database.read() as connection:
        return Page[Token](items=list_tokens(connection))


@router.post("/tokens", status_code=201)
def issue(caller: Operator, plant: ThePlant, request: TokenRequest) -> IssuedToken:
    rigs = rigs_of_new_token(request.name, request.role, request.rigs, plant.rigs)
    holder = Caller(name=request.name, role=request.role, rigs=rigs)
    with plant.database.write(lock="tokens") as connection:
        secret = issue_token(connection, holder, plant.clock(), caller.name)
    plant.switchboard.refresh_tokens()
    return IssuedToken(**dict(holder), token=secret)


@router.delete("/tokens/{name}", status_code=204)
def revoke(caller: Operator, plant: ThePlant, name: Label) -> None:
    with plant.database.write(lock="tokens") as connection:
        revoke_token(connection, name, plant.clock(), caller.name)
    plant.switchboard.refresh_tokens()

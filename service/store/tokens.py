"""Named, revocable access tokens. Only their hashes are kept."""

import hashlib
import secrets
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Literal

from sqlalchemy import Connection, bindparam, insert, select, update

from boltwatch.service.errors import ConflictError, NotFoundError, RefusalError
from boltwatch.service.store.events import add_event
from boltwatch.service.store.paging import Stored
from boltwatch.service.store.tables import tokens

Role = Literal["viewer", "responder", "operator", "worker"]
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.@ -]{0,63}$"
_HOLDER = select(tokens).where(
    tokens.c.sha256 == bindparam("sha256"), tokens.c.revoked_at.is_(None)
)


class Caller(Stored):
    """Whoever holds a token."""

    name: str
    role: Role
    rigs: list[str] | None = None
    """The only rigs that a worker's token may act for; null for all."""

    def reaches(self, rig: str) -> bool:
        return self.rigs is None or rig.casefold() in map(str.casefold, self.rigs)


class Token(Caller):
    created_at: datetime
    revoked_at: datetime | None


def fingerprint(secret: str) -> str:
    # Issued secrets have 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def rigs_of_new_token(
    name: str, role: Role, named: Sequence[str], configured: Collection[str] | None
) -> list[str] | None:
    """A worker's token is for the rigs that are named, and by default for the rig of its name."""
    if role != "worker":
        if named:
            raise RefusalError("only a worker's token is bound to rigs")
        return None
    if configured is not None and (unknown := [rig for rig in named if rig not in configured]):
        raise RefusalError(f"there is no rig named {unknown[0]!r}")
    return list(dict.fromkeys(named)) or [name]


def issue_token(connection: Connection, holder: Caller, now: datetime, actor: str) -> str:
    """Return the new token's secret, which cannot be read again."""
    name = holder.name
    if connection.scalar(select(tokens.c.id).where(tokens.c.name == name)) is not None:
        raise ConflictError(f"a token has already been named {name!r}: choose another name")
    secret = f"bw_{secrets.token_urlsafe(32)}"
    row = holder.model_dump(exclude_none=True)
    connection.execute(insert(tokens), row | {"sha256": fingerprint(secret), "created_at": now})
    add_event(connection, None, now, "token.issued", actor, **row)
    return secret


def revoke_token(connection: Connection, name: str, now: datetime, actor: str) -> None:
    valid = (tokens.c.name == name) & tokens.c.revoked_at.is_(None)
    if not connection.execute(update(tokens).where(valid).values(revoked_at=now)).rowcount:
        raise NotFoundError(f"no valid token is named {name!r}")
    add_event(connection, None, now, "token.revoked", actor, name=name)


def revoked_fingerprints(connection: Connection) -> set[str]:
    return set(connection.scalars(select(tokens.c.sha256).where(tokens.c.revoked_at.is_not(None))))


def revoke_again(connection: Connection, fingerprints: Collection[str], now: datetime) -> None:
    """Revoke those of these tokens that this store still takes for valid."""
    valid = select(tokens.c.name, tokens.c.sha256).where(tokens.c.revoked_at.is_(None))
    for name, sha256 in connection.execute(valid).all():
        if sha256 in fingerprints:
            revoke_token(connection, name, now, "boltwatch")


def find_caller(connection: Connection, secret: str) -> Caller | None:
    row = connection.execute(_HOLDER, {"sha256": fingerprint(secret)}).first()
    return Caller.model_validate(row) if row else None


def tokens_by_fingerprint(connection: Connection) -> dict[str, Token]:
    """All that were ever issued, oldest first."""
    rows = connection.execute(select(tokens).order_by(tokens.c.id))
    return {row.sha256: Token.model_validate(row) for row in rows}


def list_tokens(connection: Connection) -> list[Token]:
    return list(tokens_by_fingerprint(connection).values())

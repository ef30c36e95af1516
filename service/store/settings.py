"""The settings in force, less their secrets: for other replicas, and to tell what has changed."""

import secrets
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import Connection, bindparam, delete, insert, select, update

from boltwatch.service.config.targets import Subscription
from boltwatch.service.store.tables import deliveries, rigs, settings, tokens

_SHARED = "shared"


class SharedSettings(BaseModel):
    """What all replicas have in common, beside each rig's own row."""

    revision: int = 0
    """Rises with each change of rigs or targets. It is 0 until a file has been applied."""
    file_digest: str = ""
    salt: str = Field(default_factory=lambda: secrets.token_hex(16))
    subscriptions: list[Subscription] = []
    targets: dict[str, Any] = {}


class OwnSettings(BaseModel):
    """What is one replica's alone, such as its port."""

    file_digest: str = ""
    """Of the rigs and targets in its file, when they were last those in force."""
    keys: dict[str, Any] = {}


class RigRow(NamedTuple):
    id: int
    name: str
    settings: str | None
    """JSON, of the keys that the file gave. None until a file that names the rig is applied."""


def read_shared(connection: Connection) -> SharedSettings:
    return SharedSettings.model_validate_json(_read(connection, _SHARED))


def read_own(connection: Connection, replica: str) -> OwnSettings:
    return OwnSettings.model_validate_json(_read(connection, f"replica {replica}"))


def save_shared(connection: Connection, shared: SharedSettings) -> None:
    _save(connection, _SHARED, shared)


def save_own(connection: Connection, replica: str, own: OwnSettings) -> None:
    _save(connection, f"replica {replica}", own)


def read_rig_rows(connection: Connection) -> list[RigRow]:
    query = select(*rigs.c[RigRow._fields]).order_by(rigs.c.id)
    return [RigRow(*row) for row in connection.execute(query)]


def save_rig_settings(connection: Connection, documents: Mapping[int, str]) -> None:
    if rows := [{"rig_id": rig_id, "settings": text} for rig_id, text in documents.items()]:
        connection.execute(update(rigs).where(rigs.c.id == bindparam("rig_id")), rows)


def rename_rigs(connection: Connection, new_names: Mapping[str, str]) -> None:
    """In the order given. All else refers to a rig by its id, but tokens and messages do not."""
    for old, new in new_names.items():
        connection.execute(update(rigs).where(rigs.c.name == old).values(name=new))
        connection.execute(update(deliveries).where(deliveries.c.rig == old).values(rig=new))
    folded = {old.casefold(): new for old, new in new_names.items()}
    for token_id, bound in connection.execute(select(tokens.c.id, tokens.c.rigs)).all():
        # One that was made for the new name in advance keeps it.
        moved = [folded.get(name.casefold(), name) for name in bound or ()]
        kept = [name for name in bound or () if name in new_names.values()]
        if bound and moved != bound:
            names = list(dict.fromkeys(kept + moved))
            connection.execute(update(tokens).where(tokens.c.id == token_id).values(rigs=names))


def _read(connection: Connection, scope: str) -> str:
    return connection.scalar(select(settings.c.document).where(settings.c.scope == scope)) or "{}"


def _save(connection: Connection, scope: str, document: BaseModel) -> None:
    connection.execute(delete(settings).where(settings.c.scope == scope))
    connection.execute(insert(settings).values(scope=scope, document=document.model_dump_json()))

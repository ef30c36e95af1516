"""Takes: runs of segments whose truth an operator has declared. Baselines are trained on them."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, insert, select, update

from boltwatch.models.features import Labels
from boltwatch.service.errors import NotFoundError
from boltwatch.service.store.paging import Stored
from boltwatch.service.store.tables import takes


class Take(Stored):
    id: int
    created_at: datetime
    created_by: str
    status: Literal["collecting", "complete", "discarded"]
    """Only complete takes are trained on."""
    assembly: str
    healthy: bool
    torque_nm: float | None
    pattern: str | None
    wanted: int
    collected: int

    def labels(self) -> Labels:
        return Labels(self.healthy, self.torque_nm, self.pattern)


def add_take(connection: Connection, **columns: Any) -> Take:
    added = insert(takes).values(**columns, status="collecting", collected=0).returning(takes)
    return Take.model_validate(connection.execute(added).one())


def change_take(connection: Connection, take_id: int, **columns: Any) -> Take:
    changed = update(takes).where(takes.c.id == take_id).values(**columns).returning(takes)
    return Take.model_validate(connection.execute(changed).one())


def find_takes(connection: Connection, *conditions: ColumnElement[bool]) -> list[Take]:
    """Oldest first."""
    rows = connection.execute(select(takes).where(*conditions).order_by(takes.c.id))
    return [Take.model_validate(row) for row in rows]


def read_take(connection: Connection, rig_id: int, take_id: int) -> Take:
    found = find_takes(connection, takes.c.rig_id == rig_id, takes.c.id == take_id)
    if not found:
        raise NotFoundError(f"this rig has no take {take_id}")
    return found[0]


def rig_takes(connection: Connection, rig_id: int) -> list[Take]:
    return find_takes(connection, takes.c.rig_id == rig_id)


def takes_by_id(connection: Connection, take_ids: list[int]) -> dict[int, Take]:
    found = find_takes(connection, takes.c.id.in_(take_ids)) if take_ids else []
    return {take.id: take for take in found}

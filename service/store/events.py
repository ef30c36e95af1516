"""The log of what happened. Those events that have an actor are the audit log."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, insert, select, update

from boltwatch.records.record import Gap
from boltwatch.service.store.paging import Page, Stored, Window, read_page
from boltwatch.service.store.tables import events, rigs


class Event(Stored):
    id: int
    rig: str | None
    time: datetime
    end: datetime | None
    """When a gap ended."""
    kind: str
    actor: str | None
    """The name of the token that did it; null for what the service noticed itself."""
    note: str | None
    details: dict[str, Any]


_EVENTS = select(events, rigs.c.name.label("rig")).outerjoin(rigs)


def add_event(
    connection: Connection,
    rig_id: int | None,
    time: datetime,
    kind: str,
    actor: str | None = None,
    note: str | None = None,
    **details: Any,
) -> int:
    row = {"rig_id": rig_id, "time": time, "kind": kind, "actor": actor, "note": note}
    added = insert(events).values(**row, details=details).returning(events.c.id)
    return int(connection.execute(added).scalar_one())


def add_gap(connection: Connection, rig_id: int, gap: Gap) -> None:
    """Record a gap, or lengthen it if it is known."""
    known = (events.c.rig_id == rig_id) & (events.c.gap_id == gap.id)
    end = connection.scalar(select(events.c.end).where(known))
    if end is None:
        row = {"time": gap.start, "end": gap.end, "note": gap.cause, "gap_id": gap.id}
        connection.execute(insert(events).values(**row, rig_id=rig_id, kind="gap", details={}))
    elif gap.end > end:
        connection.execute(update(events).where(known).values(end=gap.end))


def read_event(connection: Connection, event_id: int) -> Event:
    return Event.model_validate(connection.execute(_EVENTS.where(events.c.id == event_id)).one())


def rig_events(
    connection: Connection, rig_id: int, window: Window, kinds: list[str]
) -> Page[Event]:
    query = _EVENTS.where(events.c.rig_id == rig_id)
    if kinds:
        query = query.where(events.c.kind.in_(kinds))
    return Page[Event].of(read_page(connection, query, events.c.time, window))


def latest_events(connection: Connection, kind: str, limit: int) -> list[Event]:
    """Over all rigs, newest first."""
    query = _EVENTS.where(events.c.kind == kind).order_by(events.c.id.desc()).limit(limit)
    return [Event.model_validate(row) for row in connection.execute(query)]


def events_between(
    connection: Connection, kinds: list[str], since: datetime, until: datetime
) -> list[Event]:
    """Over all rigs, oldest first. Both ends are included."""
    query = _EVENTS.where(events.c.kind.in_(kinds), events.c.time.between(since, until))
    rows = connection.execute(query.order_by(events.c.time, events.c.id))
    return [Event.model_validate(row) for row in rows]


def audit_log(connection: Connection, window: Window) -> Page[Event]:
    query = _EVENTS.where(events.c.actor.is_not(None))
    return Page[Event].of(read_page(connection, query, events.c.time, window))

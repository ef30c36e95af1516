"""Alarm episodes. Those not yet back to normal are open."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, true, update

from service.alarms.alarm import Alarm
from service.errors import NotFoundError
from service.store.paging import Page, Window, read_page
from service.store.tables import alarms, rigs

_ALARMS = select(alarms, rigs.c.name.label("rig")).outerjoin(rigs)
_OPEN = _ALARMS.where(alarms.c.open == true()).order_by(alarms.c.id)
_OPEN_OF_RIG = _OPEN.where(alarms.c.rig_id == bindparam("rig_id"))
_OPEN_OF_SERVICE = _OPEN.where(alarms.c.rig_id.is_(None))


def open_alarms(connection: Connection, rig_id: int | None) -> list[Alarm]:
    """Those of one rig or, for None, those of the whole service."""
    query = _OPEN_OF_SERVICE if rig_id is None else _OPEN_OF_RIG
    return [Alarm.model_validate(row) for row in connection.execute(query, {"rig_id": rig_id})]


def all_open_alarms(connection: Connection) -> list[Alarm]:
    """Of the service and of every rig, whether or not it is still configured."""
    return [Alarm.model_validate(row) for row in connection.execute(_OPEN)]


def shelved_alarms(connection: Connection) -> list[Alarm]:
    shelved = _OPEN.where(alarms.c.shelved_until.is_not(None))
    return [Alarm.model_validate(row) for row in connection.execute(shelved)]


def open_alarms_of_rigs(connection: Connection, rig_ids: list[int]) -> dict[int, list[Alarm]]:
    found = defaultdict(list)
    for row in connection.execute(_OPEN.where(alarms.c.rig_id.in_(rig_ids))):
        found[row.rig_id].append(Alarm.model_validate(row))
    return found


def read_alarm(connection: Connection, alarm_id: int) -> Alarm:
    row = connection.execute(_ALARMS.where(alarms.c.id == alarm_id)).first()
    if row is None:
        raise NotFoundError(f"there is no alarm {alarm_id}")
    return Alarm.model_validate(row)


def save_alarm(connection: Connection, rig_id: int | None, alarm: Alarm) -> None:
    """Write the alarm, giving it an id if it is new."""
    if alarm.id:
        connection.execute(update(alarms).where(alarms.c.id == alarm.id), _row(alarm))
    else:
        added = insert(alarms).returning(alarms.c.id)
        alarm.id = connection.execute(added, _row(alarm) | {"rig_id": rig_id}).scalar_one()


def place_alarm(connection: Connection, rig_id: int | None, alarm: Alarm) -> None:
    """Write an alarm of another store, under its own id unless that means another here."""
    holder = connection.execute(select(alarms).where(alarms.c.id == alarm.id)).first()
    if holder is None:
        connection.execute(insert(alarms), _row(alarm) | {"id": alarm.id, "rig_id": rig_id})
    else:
        is_same = (holder.rig_id, holder.kind) == (rig_id, alarm.kind)
        save_alarm(connection, rig_id, alarm.model_copy(update={"id": alarm.id if is_same else 0}))


def _row(alarm: Alarm) -> dict[str, Any]:
    row = {name: getattr(alarm, name) for name in Alarm.model_fields.keys() - {"id", "rig"}}
    row["result"] = alarm.result.model_dump(mode="json") if alarm.result else None
    return row | {"open": alarm.state != "normal"}


def alarm_page(
    connection: Connection, window: Window, rig_id: int | None, is_open: bool | None
) -> Page[Alarm]:
    query = _ALARMS
    if rig_id is not None:
        query = query.where(alarms.c.rig_id == rig_id)
    if is_open is not None:
        query = query.where(alarms.c.open == is_open)
    return Page[Alarm].of(read_page(connection, query, alarms.c.raised_at, window))

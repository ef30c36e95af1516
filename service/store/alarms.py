"""Alarm episodes, and their ISA-18.2 states. Those not yet back to normal are open."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any, Literal, Self, get_args

from pydantic import Field, computed_field
from sqlalchemy import Connection, bindparam, insert, select, true, update

from boltwatch.service.config.asset import Asset
from boltwatch.service.errors import NotFoundError
from boltwatch.service.store.advice import words_for
from boltwatch.service.store.paging import Page, Stored, Window, read_page
from boltwatch.service.store.results import Result
from boltwatch.service.store.tables import alarms, rigs

Kind = Literal[
    "joint",
    "conditions",
    "sensor",
    "thermometer",
    "device",
    "shaker",
    "stale",
    "baseline",
    "unwatched",
    "disk",
    "delivery",
    "bridge",
]
Priority = Literal["low", "medium", "high", "critical"]
Hold = Literal["shelved", "suppressed", "out_of_service"]
State = Literal["normal", "unacknowledged", "acknowledged", "returned"] | Hold

LONGEST_HOLD = timedelta(days=31)
_CLOCK_CORRECTION = timedelta(minutes=1)


class Alarm(Stored, Asset):
    """One episode, from the condition's start until it has ended and been acknowledged.

    Its rig's description and the like are not stored with it: `at` adds them.
    """

    id: int = 0
    rig: str | None
    """Null for an alarm of the whole service."""
    kind: Kind
    state: State = "normal"
    active: bool = True
    """Whether the condition is present."""
    announced: bool = Field(default=False, exclude=True)
    """Whether the last that the targets heard is that the condition is present."""
    priority: Priority
    message: str
    result: Result | None = None
    """The result that raised it, or the last to confirm it while it was held back."""
    onset_at: datetime | None = None
    """When the change began that raised a joint or sensor alarm; null for other kinds."""
    raised_at: datetime
    cleared_at: datetime | None = None
    acknowledged_at: datetime | None = None
    acknowledged_by: str | None = None
    acknowledged_note: str | None = None
    shelved_at: datetime | None = None
    shelved_until: datetime | None = None
    shelved_by: str | None = None
    shelved_note: str | None = None

    def note_acknowledgement(
        self, at: datetime | None = None, by: str | None = None, note: str | None = None
    ) -> None:
        """With no arguments, nobody has acknowledged it."""
        self.acknowledged_at, self.acknowledged_by, self.acknowledged_note = at, by, note

    def note_shelving(
        self,
        at: datetime | None = None,
        until: datetime | None = None,
        by: str | None = None,
        note: str | None = None,
    ) -> None:
        """With no arguments, it is off the shelf."""
        self.shelved_at, self.shelved_until = at, until
        self.shelved_by, self.shelved_note = by, note

    def at(self, asset: Asset | None) -> Self:
        return self.model_copy(update=asset.asset_fields()) if asset else self

    @property
    def urgency(self) -> tuple[bool, bool, int]:
        """Sorts the most urgent first: those that stand, that nobody has in hand, by priority."""
        rank = get_args(Priority).index(self.priority)
        return not self.active, self.state != "unacknowledged", -rank

    def is_shelving_over(self, now: datetime) -> bool:
        until = self.shelved_until
        return until is not None and is_hold_over(self.shelved_at, until, now)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def category(self) -> Literal["joint", "system"]:
        return "joint" if self.kind == "joint" else "system"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def headline(self) -> str:
        """What is wrong, or was, in a few words."""
        return words_for(self.kind, self.result, self).headline

    @computed_field  # type: ignore[prop-decorator]
    @property
    def advice(self) -> str:
        """What to do now."""
        words = words_for(self.kind, self.result, self)
        return words.advice if self.active else words.afterwards


def is_hold_over(began_at: datetime | None, until: datetime, now: datetime) -> bool:
    """A hold also ends if the clock is set back to before it, since its length is then unknown."""
    return not (began_at or until - LONGEST_HOLD) - _CLOCK_CORRECTION <= now < until


def next_state(state: State, active: bool, hold: Hold | None) -> State:
    """Where an alarm goes from `state`, given its condition and what now holds it back."""
    if hold:
        return hold
    if active:
        return "acknowledged" if state == "acknowledged" else "unacknowledged"
    return "returned" if state in ("unacknowledged", "returned") else "normal"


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


def open_alarm_marks(connection: Connection) -> set[tuple[object, ...]]:
    """Enough of each open alarm, beginning with its rig's id, to tell cheaply that it changed."""
    columns = alarms.c["rig_id", "id", "state", "active", "priority"]
    return set(map(tuple, connection.execute(select(*columns).where(alarms.c.open == true()))))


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
    stored = Alarm.model_fields.keys() - {"id", "rig", *Asset.model_fields}
    row = {name: getattr(alarm, name) for name in stored}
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

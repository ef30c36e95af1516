"""The kinds of thing that the store holds, and each one's claim on the budget."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    Connection,
    LargeBinary,
    Table,
    Text,
    false,
    func,
    literal,
    select,
    true,
)

from boltwatch.service.store import tables
from boltwatch.service.store.deliveries import IS_UNSETTLED
from boltwatch.service.store.jobs import UNFINISHED
from boltwatch.service.store.snapshots import AROUND_ALARM
from boltwatch.service.store.trends import HOUR_S, MINUTE_S

RESULTS, MINUTE_TRENDS, DISCARDED_TAKES = "results", "minute_trends", "discarded_takes"
_AGE_COLUMNS = ("time", "start", "raised_at", "created_at")
_MEASUREMENTS = (tables.results, tables.snapshots, tables.recordings, tables.rollups)


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    description: str
    share: float | None
    """The part of the droppable data that it keeps under pressure; None if it is never dropped."""
    table: Table
    condition: ColumnElement[bool] = true()  # noqa: RUF009

    @property
    def time(self) -> Column[datetime] | None:
        """The column that tells a row's age, if there is one."""
        return next((column for column in self.table.c if column.name in _AGE_COLUMNS), None)

    @property
    def rig(self) -> Column[int] | None:
        """Measurements are shared out among the rigs. Logs are small, and go oldest first."""
        return self.table.c.rig_id if self.table in _MEASUREMENTS else None

    @property
    def tier(self) -> Column[int] | None:
        """Snapshots are shared out among their tiers too, which thins them with age."""
        return self.table.c.get("tier")

    def row_bytes(self, connection: Connection) -> ColumnElement[int]:
        # PostgreSQL compresses long values.
        size = func.length if connection.dialect.name == "sqlite" else func.pg_column_size
        sized = JSON | Text | tables.Prose | LargeBinary
        varying = [column for column in self.table.c if isinstance(column.type, sized)]
        fixed: ColumnElement[int] = literal(8 * (len(self.table.c) - len(varying)))
        return sum((func.coalesce(size(column), 0) for column in varying), fixed)


def unneeded_takes(connection: Connection) -> list[int]:
    """Discarded takes that no baseline was trained on, and none is being trained on."""
    takes, jobs = tables.takes.c, tables.jobs.c
    # In this order, a training that is queued or ends between two statements is still seen.
    unneeded = set(connection.scalars(select(takes.id).where(takes.status == "discarded")))
    for task in connection.scalars(select(jobs.task).where(jobs.status.in_(UNFINISHED))).all():
        unneeded.difference_update(task.get("takes", ()))
    for used in connection.scalars(select(tables.baselines.c.takes)).all():
        unneeded.difference_update(used)
    return sorted(unneeded)


def list_kinds(unneeded_take_ids: list[int]) -> list[Kind]:
    """Between them they cover every table that grows by itself."""
    raw, trends = tables.recordings, tables.rollups
    events, outbox = tables.events, tables.deliveries
    kept_for, is_unneeded = raw.c.kept_for, raw.c.take.in_(unneeded_take_ids)
    is_of_alarm = tables.snapshots.c.tier >= AROUND_ALARM
    return [
        Kind(RESULTS, "results", 0.52, tables.results),
        Kind("snapshots", "snapshots", 0.03, tables.snapshots, ~is_of_alarm),
        Kind("alarm_snapshots", "snapshots around alarms", 0.02, tables.snapshots, is_of_alarm),
        Kind("alarm_recordings", "recordings around alarms", 0.15, raw, kept_for == "alarm"),
        Kind(MINUTE_TRENDS, "minute trends", 0.10, trends, trends.c.width_s == MINUTE_S),
        Kind("routine_recordings", "hourly recordings", 0.06, raw, kept_for == "routine"),
        Kind(
            "condition_recordings",
            "recordings of each condition met",
            0.02,
            raw,
            kept_for == "conditions",
        ),
        Kind("rescorings", "rescored results", 0.03, tables.rescorings),
        Kind("audit", "entries of the audit log", 0.01, events, events.c.actor.is_not(None)),
        Kind("events", "other events", 0.01, events, events.c.actor.is_(None)),
        Kind("alarms", "closed alarms", 0.01, tables.alarms, tables.alarms.c.open == false()),
        Kind("deliveries", "settled messages", 0.01, outbox, ~IS_UNSETTLED),
        Kind("jobs", "finished jobs", 0.01, tables.jobs, tables.jobs.c.status.not_in(UNFINISHED)),
        Kind(DISCARDED_TAKES, "recordings of discarded takes", 0.01, raw, is_unneeded),
        Kind("dropped_segments", "names of dropped segments", 0.01, tables.dropped_segments),
        Kind("hour_trends", "hourly trends", None, trends, trends.c.width_s == HOUR_S),
        Kind("spells", "the record of watching", None, tables.spells),
        Kind("takes", "recordings of takes", None, raw, (kept_for == "take") & ~is_unneeded),
        Kind("campaigns", "records of campaigns", None, tables.campaign_records),
        Kind("baselines", "baselines", None, tables.baselines),
        Kind("undelivered", "undelivered messages", None, outbox, IS_UNSETTLED),
    ]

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
from boltwatch.service.store.trends import HOUR_S, MINUTE_S

RESULTS, MINUTE_TRENDS, DISCARDED_TAKES = "results", "minute_trends", "discarded_takes"


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    description: str
    share: float | None
    """The part of the droppable data that it keeps under pressure; None if it is never dropped."""
    table: Table
    time: Column[datetime] | None
    condition: ColumnElement[bool] = true()  # noqa: RUF009

    @property
    def rig(self) -> Column[int] | None:
        """Measurements are shared out among the rigs. Logs are small, and go oldest first."""
        is_measured = self.table in (tables.results, tables.recordings, tables.rollups)
        return self.table.c.rig_id if is_measured else None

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

    def raw(name: str, description: str, share: float | None, rows: ColumnElement[bool]) -> Kind:
        return Kind(name, description, share, tables.recordings, tables.recordings.c.time, rows)

    def trend(name: str, description: str, share: float | None, width_s: int) -> Kind:
        rollups = tables.rollups
        return Kind(
            name, description, share, rollups, rollups.c.start, rollups.c.width_s == width_s
        )

    def log(name: str, description: str, share: float, rows: ColumnElement[bool]) -> Kind:
        return Kind(name, description, share, tables.events, tables.events.c.time, rows)

    def outbox(name: str, description: str, share: float | None, rows: ColumnElement[bool]) -> Kind:
        deliveries = tables.deliveries
        return Kind(name, description, share, deliveries, deliveries.c.created_at, rows)

    results, alarms, jobs, baselines = tables.results, tables.alarms, tables.jobs, tables.baselines
    kept_for, actor = tables.recordings.c.kept_for, tables.events.c.actor
    is_unneeded = tables.recordings.c.take.in_(unneeded_take_ids)
    is_closed, is_finished = alarms.c.open == false(), jobs.c.status.not_in(UNFINISHED)
    return [
        Kind(RESULTS, "results", 0.52, results, results.c.time),
        raw("alarm_recordings", "raw records around alarms", 0.18, kept_for == "alarm"),
        trend(MINUTE_TRENDS, "minute trends", 0.10, MINUTE_S),
        raw("routine_recordings", "hourly raw records", 0.08, kept_for == "routine"),
        Kind("rescorings", "rescored results", 0.05, tables.rescorings, None),
        log("audit", "entries of the audit log", 0.01, actor.is_not(None)),
        log("events", "other events", 0.01, actor.is_(None)),
        Kind("alarms", "closed alarms", 0.01, alarms, alarms.c.raised_at, is_closed),
        outbox("deliveries", "settled messages", 0.01, ~IS_UNSETTLED),
        Kind("jobs", "finished jobs", 0.01, jobs, jobs.c.created_at, is_finished),
        raw(DISCARDED_TAKES, "raw records of discarded takes", 0.01, is_unneeded),
        Kind("dropped_segments", "names of dropped segments", 0.01, tables.dropped_segments, None),
        trend("hour_trends", "hourly trends", None, HOUR_S),
        raw("takes", "raw records of takes", None, (kept_for == "take") & ~is_unneeded),
        Kind("baselines", "baselines", None, baselines, baselines.c.created_at),
        outbox("undelivered", "undelivered messages", None, IS_UNSETTLED),
    ]

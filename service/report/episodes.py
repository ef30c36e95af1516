"""The alarms and inspections of a period, as things stood at its end."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from statistics import median
from typing import get_args

from sqlalchemy import Connection, or_, select

from boltwatch.service.report.period import Period
from boltwatch.service.store.alarms import Kind, Priority
from boltwatch.service.store.events import Event, events_between
from boltwatch.service.store.tables import alarms, rigs


@dataclass(frozen=True)
class Episode:
    """An alarm whose condition was present at some time in the period."""

    id: int
    rig: str | None
    kind: Kind
    priority: Priority
    raised_at: datetime
    cleared_at: datetime | None
    """None if it stood at the period's end."""
    was_closed: bool
    """By a person or with its rig's retirement, so its condition may have remained."""
    is_carried_in: bool
    acknowledged_at: datetime | None
    """The first time, even if that was after the period."""
    acknowledged_by: str | None
    is_waiting: bool
    """To be acknowledged, at the period's end."""

    @property
    def response_s(self) -> float | None:
        at = self.acknowledged_at
        return (at - self.raised_at).total_seconds() if at else None

    @property
    def gravity(self) -> tuple[bool, int, bool, datetime]:
        """Sorts the gravest first."""
        rank = get_args(Priority).index(self.priority)
        return self.kind != "joint", -rank, not self.is_waiting, self.raised_at


@dataclass(frozen=True)
class Tally:
    """The times to acknowledge are of those raised in the period, so that none counts in two."""

    raised: int
    carried_in: int
    standing: int
    acknowledged: int
    median_response_s: float | None
    longest_response_s: float | None

    @classmethod
    def of(cls, episodes: list[Episode]) -> "Tally":
        raised = [one for one in episodes if not one.is_carried_in]
        responses_s = [one.response_s for one in raised if one.response_s is not None]
        return cls(
            raised=len(raised),
            carried_in=len(episodes) - len(raised),
            standing=sum(one.cleared_at is None for one in episodes),
            acknowledged=len(responses_s),
            median_response_s=median(responses_s) if responses_s else None,
            longest_response_s=max(responses_s, default=None),
        )


def read_episodes(connection: Connection, period: Period, now: datetime) -> list[Episode]:
    """Oldest first."""
    brief = [column for column in alarms.c if column.name not in ("result", "message")]
    query = select(*brief, rigs.c.name.label("rig")).select_from(alarms.outerjoin(rigs))
    had_not_ended = or_(alarms.c.cleared_at.is_(None), alarms.c.cleared_at >= period.start)
    query = query.where(alarms.c.raised_at <= period.last, had_not_ended)
    rows = connection.execute(query.order_by(alarms.c.raised_at, alarms.c.id)).all()
    # An alarm that gets worse forgets who acknowledged it, but the log does not.
    words, closed = defaultdict(list), set()
    since = rows[0].raised_at if rows else now
    for event in events_between(connection, ["alarm.acknowledged", "alarm.closed"], since, now):
        if event.kind == "alarm.closed":
            closed.add(event.details["alarm"])
        else:
            words[event.details["alarm"]].append((event.time, event.actor))
    episodes = []
    for row in rows:
        own = [] if row.id in closed else [(row.acknowledged_at, row.acknowledged_by)]
        said = words[row.id] + own
        said = [(time, actor) for time, actor in said if time and time >= row.raised_at]
        at, by = min(said, key=lambda word: word[0], default=(None, None))
        stands = row.cleared_at is None or row.cleared_at > period.last
        episodes.append(
            Episode(
                id=row.id,
                rig=row.rig,
                kind=row.kind,
                priority=row.priority,
                raised_at=row.raised_at,
                cleared_at=None if stands else row.cleared_at,
                was_closed=row.id in closed,
                is_carried_in=row.raised_at < period.start,
                acknowledged_at=at,
                acknowledged_by=by,
                is_waiting=at > period.last if at else stands or row.state == "returned",
            )
        )
    return episodes


def left_loose(logbook: list[Event]) -> list[Event]:
    """The inspections that found a joint loose and were the last word on it."""
    last_words = {event.rig: event for event in logbook}
    return [event for event in last_words.values() if event.details.get("found") == "loose"]

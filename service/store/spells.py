"""How each rig's time was spent, and when the service ran. None of it is ever dropped."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import Literal, get_args

from pydantic import BaseModel
from sqlalchemy import BigInteger, Connection, case, func, insert, select, type_coerce, update

from boltwatch.service.store.tables import spells, to_microseconds

Standing = Literal["watched", "idle", "maintenance", "stopped", "commissioning", "unusable"]
"""Time that has none of these had no fresh data, or no service."""
Span = tuple[datetime, datetime]

GRAIN = timedelta(minutes=15)
"""Sums are exact between its multiples, on which every time zone's midnight falls."""
LONGEST_PAUSE = timedelta(seconds=30)
"""With no sign of life for longer, the service counts as down."""
_RUNNING, _CONFIGURED = "running", "configured"
_MICROSECOND = timedelta(microseconds=1)


class Spell(BaseModel):
    """Either unbroken, or within one `GRAIN`, so that a flickering rig makes few rows."""

    start: datetime
    end: datetime
    counted_us: int

    def absorb(self, later: "Spell") -> bool:
        """Grow by `later`, if the result is still a spell."""
        counted_us = self.counted_us + later.counted_us
        start_us, end_us = to_microseconds(self.start), to_microseconds(later.end)
        grain_us = GRAIN // _MICROSECOND
        is_spell = (
            counted_us == end_us - start_us or start_us // grain_us == (end_us - 1) // grain_us
        )
        if not is_spell or later.start < self.end:
            return False
        self.end, self.counted_us = later.end, counted_us
        return True


class Meter(BaseModel):
    """Part of a rig's state. It writes a row only when a spell can grow no further."""

    is_configured: bool = False
    counted_until: datetime | None = None
    standing: Standing | None = None
    lapses_at: datetime | None = None
    verdict_standing: Standing | None = None
    """What the newest segment makes of the rig while it is fresh."""
    growing: dict[Standing, Spell] = {}

    def count(self, connection: Connection, rig_id: int, now: datetime) -> None:
        """Book the time since the last count under the standing that held."""
        for standing, spell in self._uncounted(connection, now):
            last = self.growing.get(standing)
            if last and last.absorb(spell):
                continue
            if last:
                connection.execute(
                    insert(spells), {"rig_id": rig_id, "kind": standing} | dict(last)
                )
            self.growing[standing] = spell
        # A clock that is set back a little must not make any time count twice.
        if not (self.counted_until and timedelta() < self.counted_until - now < timedelta(days=1)):
            self.counted_until = now

    def note_configured(
        self, connection: Connection, rig_id: int, now: datetime, *, is_configured: bool
    ) -> None:
        """Begin or end the time of which the rig's shares are taken."""
        row = {"rig_id": rig_id, "kind": _CONFIGURED, "end": None}
        if is_configured and not self.is_configured:
            connection.execute(insert(spells).values(**row, start=now))
        elif self.is_configured and not is_configured:
            connection.execute(update(spells).filter_by(**row).values(end=now))
        self.is_configured = is_configured

    def unwritten_s(self, connection: Connection, span: Span) -> dict[Standing, float]:
        """The seconds within `span` that `written_s` does not have yet."""
        seconds: dict[Standing, float] = defaultdict(float)
        for standing, spell in [*self.growing.items(), *self._uncounted(connection, span[1])]:
            seconds[standing] += min(
                overlap_s((spell.start, spell.end), span), spell.counted_us / 1e6
            )
        return seconds

    def _uncounted(self, connection: Connection, now: datetime) -> list[tuple[Standing, Spell]]:
        since, until = self.counted_until, min(self.lapses_at or now, now)
        if self.standing is None or since is None or until <= since:
            return []
        is_brief = now - since <= LONGEST_PAUSE
        spans = [(since, until)] if is_brief else running_spans(connection, (since, until))
        return [
            (self.standing, Spell(start=start, end=end, counted_us=(end - start) // _MICROSECOND))
            for start, end in spans
        ]


def overlap_s(one: Span, other: Span) -> float:
    return max((min(one[1], other[1]) - max(one[0], other[0])).total_seconds(), 0.0)


def written_s(connection: Connection, span: Span) -> dict[int, dict[Standing, float]]:
    """By rig, the seconds within `span` of the spells that have stopped growing."""
    since_us, until_us = map(to_microseconds, span)
    start, end = (type_coerce(column, BigInteger) for column in (spells.c.start, spells.c.end))
    overlap = case((end < until_us, end), else_=until_us)
    inside = overlap - case((start > since_us, start), else_=since_us)
    counted = case((spells.c.counted_us < inside, spells.c.counted_us), else_=inside)
    query = select(spells.c.rig_id, spells.c.kind, func.sum(counted)).where(
        spells.c.kind.in_(get_args(Standing)), end > since_us, start < until_us
    )
    seconds: dict[int, dict[Standing, float]] = defaultdict(dict)
    for rig_id, kind, total_us in connection.execute(query.group_by("rig_id", "kind")):
        seconds[rig_id][kind] = int(total_us) / 1e6
    return seconds


def note_running(connection: Connection, now: datetime) -> None:
    """A sign of life from any replica."""
    is_recent = spells.c.end.between(now - LONGEST_PAUSE, now + LONGEST_PAUSE)
    going_on = update(spells).where(spells.c.kind == _RUNNING, is_recent)
    if not connection.execute(going_on.values(end=now)).rowcount:
        connection.execute(insert(spells).values(kind=_RUNNING, start=now, end=now))


def running_spans(connection: Connection, within: Span) -> list[Span]:
    """In order, and without overlap."""
    since, until = within
    query = select(spells.c.start, spells.c.end).where(
        spells.c.kind == _RUNNING, spells.c.end >= since - LONGEST_PAUSE, spells.c.start < until
    )
    spans = []
    for start, last_sign_at in connection.execute(query.order_by(spells.c.start)):
        end = until if until - last_sign_at <= LONGEST_PAUSE else last_sign_at
        if end > since:
            spans.append((max(start, since), end))
            since = end
    return spans


def first_run_at(connection: Connection) -> datetime | None:
    query = select(spells.c.start).where(spells.c.kind == _RUNNING).order_by(spells.c.id).limit(1)
    time: datetime | None = connection.scalar(query)
    return time


def configured_spans(connection: Connection, within: Span) -> dict[int, list[Span]]:
    """By rig, in order."""
    since, until = within
    query = select(spells.c.rig_id, spells.c.start, spells.c.end).where(
        spells.c.kind == _CONFIGURED, spells.c.start < until
    )
    spans = defaultdict(list)
    for rig_id, start, end in connection.execute(query.order_by(spells.c.start)):
        if end is None or end > since:
            spans[rig_id].append((max(start, since), min(end or until, until)))
    return spans


def note_thinned(connection: Connection, log: str, until: datetime) -> None:
    """Housekeeping has dropped entries of this log, of which the newest is from `until`."""
    kind, known = f"thinned {log}", thinned_until(connection, log)
    if known is None:
        connection.execute(insert(spells).values(kind=kind, start=until, end=until))
    elif known < until:
        connection.execute(update(spells).where(spells.c.kind == kind).values(end=until))


def thinned_until(connection: Connection, log: str) -> datetime | None:
    query = select(spells.c.end).where(spells.c.kind == f"thinned {log}")
    time: datetime | None = connection.scalar(query.order_by(spells.c.end.desc()))
    return time

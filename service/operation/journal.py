"""Copies stored events to the log. Reading them back means that only what was committed is told."""

import logging
from collections import deque

from sqlalchemy import func, select

from boltwatch.service.store.database import Database
from boltwatch.service.store.events import Event, read_event
from boltwatch.service.store.tables import events

log = logging.getLogger(__name__)

_WARNINGS = ("alarm.raised", "alarm.escalated", "gap", "rig.retired")
_LOOKS_REMEMBERED = 30
"""PostgreSQL may commit ids out of order, so each is looked for this many times."""


class Journal:
    def __init__(self, database: Database) -> None:
        self._database = database
        with database.read() as connection:
            newest = connection.scalar(select(func.max(events.c.id))) or 0
        self._newest_ids = deque([newest], maxlen=_LOOKS_REMEMBERED)
        self._told: set[int] = set()
        self._write_failure: str | None = None

    def catch_up(self) -> None:
        self._tell_write_failure()
        floor = self._newest_ids[0]
        with self._database.read() as connection:
            recent = set(connection.scalars(select(events.c.id).where(events.c.id > floor)))
            news = [read_event(connection, one) for one in sorted(recent - self._told)]
        self._told = recent
        self._newest_ids.append(max(recent, default=floor))
        for event in news:
            _tell(event)

    def _tell_write_failure(self) -> None:
        """The one fault that cannot be stored."""
        before, self._write_failure = self._write_failure, self._database.write_failure
        if self._write_failure and not before:
            log.error("nothing is being stored: %s", self._write_failure)
        elif before and not self._write_failure:
            log.info("the database can be written again")


def _tell(event: Event) -> None:
    subject = " ".join(filter(None, [event.details.get("alarm_kind"), event.kind]))
    what = f"{subject} by {event.actor}" if event.actor else subject
    log.log(
        logging.WARNING if event.kind in _WARNINGS else logging.INFO,
        "%s",
        ": ".join(filter(None, [event.rig, what, event.note])),
        extra={
            "event": event.kind,
            "event_id": event.id,
            "rig": event.rig,
            "actor": event.actor,
            "details": event.details or None,
        },
    )

"""What a sender reads from the outbox, and what each of its attempts changes there."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, func, insert, select, union_all, update

from boltwatch.service.store.database import Database, lock_key
from boltwatch.service.store.deliveries import SENT, UNSETTLED, Blame, Delivery, replay_delivery
from boltwatch.service.store.tables import deliveries

PATIENCE = 8
"""Attempts, about two minutes' worth, after which a failure is more than a blink."""
_ADDRESSED_AT_ONCE = 200


class Waiting(NamedTuple):
    """As much of a pending message as decides when it is tried."""

    id: int
    recipient: str | None
    rig: str | None
    alarm_kind: str | None
    attempts: int
    attempted_at: datetime | None
    next_attempt_at: datetime | None
    blame: Blame | None


_IS_PENDING = deliveries.c.status == "pending"
_PENDING_FOR_TARGET = _IS_PENDING & (deliveries.c.target == bindparam("name"))
_CONTENDERS = union_all(
    select(deliveries.c.id).where(_PENDING_FOR_TARGET, deliveries.c.attempts > 0),
    select(func.min(deliveries.c.id))
    .where(_PENDING_FOR_TARGET, deliveries.c.attempts == 0)
    .group_by(deliveries.c.recipient, deliveries.c.rig, deliveries.c.alarm_kind),
)
_WAITING = (
    select(*deliveries.c[Waiting._fields])
    .where(deliveries.c.id.in_(_CONTENDERS))
    .order_by(deliveries.c.id)
)


def waiting_messages(connection: Connection, target: str) -> list[Waiting]:
    """Oldest first. Of those never tried, only the first for each recipient and alarm."""
    return [Waiting(*row) for row in connection.execute(_WAITING, {"name": target})]


@contextmanager
def turn_to_send(database: Database, target: str) -> Iterator[bool]:
    """Whether this replica may send to the target. A crash ends the turn: no clock is needed."""
    if database.is_sqlite:  # Only one service can have its folder.
        yield True
        return
    with database.read() as connection:
        connection.detach()  # Or targets that hang would empty the pool.
        key = lock_key(f"target {target}")
        yield bool(connection.scalar(select(func.pg_try_advisory_xact_lock(key))))


def address_messages(connection: Connection, target: str, recipients: Sequence[str]) -> None:
    """Turn the oldest messages for the target as a whole into one for each recipient."""
    first, *others = recipients
    oldest = (
        select(deliveries)
        .where(_PENDING_FOR_TARGET, deliveries.c.recipient.is_(None))
        .order_by(deliveries.c.id)
        .limit(_ADDRESSED_AT_ONCE)
        .with_for_update()
    )
    for row in connection.execute(oldest, {"name": target}).mappings().all():
        connection.execute(update(deliveries).filter_by(id=row["id"]).values(recipient=first))
        copy = {name: value for name, value in row.items() if name != "id"} | {"copy_of": row["id"]}
        connection.execute(insert(deliveries), [copy | {"recipient": one} for one in others])


def save_attempt(connection: Connection, delivery: Delivery, recipient: str | None) -> None:
    """A failure leaves alone a message that was dismissed while it was on its way.

    `recipient` is whom the attempt was for, which a message for a whole target does not say.
    """
    fields = ("status", "attempts", "attempted_at", "next_attempt_at", "outcome", "blame")
    saved = update(deliveries).where(deliveries.c.id == delivery.id)
    if delivery.status in UNSETTLED:
        saved = saved.where(_IS_PENDING)
    connection.execute(saved, {name: getattr(delivery, name) for name in fields})
    if delivery.status in SENT:
        is_theirs = (deliveries.c.target == delivery.target) & (
            deliveries.c.recipient.is_(None) | (deliveries.c.recipient == recipient)
        )
        _acquit_receiver(connection, delivery, is_theirs)
        _keep_last_word(connection, delivery, is_theirs)


def _acquit_receiver(
    connection: Connection, sent: Delivery, is_theirs: ColumnElement[bool]
) -> None:
    """It works: so what waited for it is due, and what was overtaken has itself to blame."""
    unexplained = update(deliveries).where(
        is_theirs, _IS_PENDING, deliveries.c.attempts > 0, deliveries.c.blame == "unknown"
    )
    if connection.execute(unexplained.values(next_attempt_at=None)).rowcount:
        connection.execute(unexplained.where(deliveries.c.id < sent.id).values(blame="message"))


def _keep_last_word(connection: Connection, sent: Delivery, is_theirs: ColumnElement[bool]) -> None:
    """See that the last to arrive about an alarm is the newest.

    Older news that was overtaken is set aside. A replay of old news is followed by the newest.
    """
    if sent.alarm_kind is None:
        return
    is_same = is_theirs & (deliveries.c.rig == sent.rig)
    is_same &= deliveries.c.alarm_kind == sent.alarm_kind
    overtaken = update(deliveries).where(
        is_same, _IS_PENDING, deliveries.c.attempts >= PATIENCE, deliveries.c.id < sent.id
    )
    connection.execute(overtaken.values(status="failed", next_attempt_at=None))

    place, its_place = func.coalesce(deliveries.c.copy_of, deliveries.c.id), sent.copy_of or sent.id
    # No place exceeds its id, and the id lets an index skip the log's history.
    newer = select(deliveries.c.id).where(is_same, deliveries.c.id > its_place, place > its_place)
    newest_sent = newer.where(deliveries.c.status.in_(SENT)).order_by(place.desc()).limit(1)
    if newest_id := connection.scalar(newest_sent):
        replay_delivery(connection, newest_id)

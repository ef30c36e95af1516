"""The outbox and its log: one row for each message and recipient."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import Connection, func, insert, select, update

from boltwatch.service.errors import NotFoundError
from boltwatch.service.store.paging import Page, Stored, Window, read_page
from boltwatch.service.store.tables import deliveries

Status = Literal["pending", "delivered", "accepted", "failed", "dismissed"]
UNSETTLED: tuple[Status, ...] = ("pending", "failed")
"""These have reached nobody, and no operator has let them go."""
IS_UNSETTLED = deliveries.c.status.in_(UNSETTLED)
SENT: tuple[Status, ...] = ("delivered", "accepted")
Blame = Literal["target", "message", "unknown"]
"""Whose fault a failure is. It is the message's once a later one has got through."""


class Delivery(Stored):
    id: int
    message_id: str
    """The `webhook-id`, which is the same in every attempt and replay."""
    target: str
    recipient: str | None
    """Which one, if the target's URL names several. Only an e-mail address is shown whole."""
    copy_of: int | None = Field(exclude=True)
    type: str
    rig: str | None
    alarm_kind: str | None = Field(exclude=True)
    summary: str
    body: str = Field(exclude=True)
    created_at: datetime
    status: Status
    """`accepted` means that a service took it, with no proof that it was posted."""
    attempts: int
    attempted_at: datetime | None
    next_attempt_at: datetime | None
    outcome: str | None
    """What the target last answered."""
    blame: Blame | None = Field(exclude=True)


class Backlog(Stored):
    """The unsettled messages of one status, for one recipient of a target."""

    target: str
    recipient: str | None
    status: Status
    messages: int
    own_messages: int
    """Those about the delivery alarm itself."""
    most_attempts: int
    oldest_at: datetime


_BACKLOGS = (
    select(
        *deliveries.c["target", "recipient", "status"],
        func.count().label("messages"),
        func.count().filter(deliveries.c.alarm_kind == "delivery").label("own_messages"),
        func.max(deliveries.c.attempts).label("most_attempts"),
        func.min(deliveries.c.created_at).label("oldest_at"),
    )
    .where(IS_UNSETTLED)
    .group_by(deliveries.c.status, deliveries.c.target, deliveries.c.recipient)
)


def add_delivery(connection: Connection, target: str, message: dict[str, Any]) -> int:
    row = message | {"target": target, "status": "pending", "attempts": 0}
    return int(connection.execute(insert(deliveries).returning(deliveries.c.id), row).scalar_one())


def end_waits(connection: Connection, target: str) -> None:
    """Make the target's pending messages due."""
    pending = update(deliveries).filter_by(status="pending", target=target)
    connection.execute(pending.where(deliveries.c.attempts > 0).values(next_attempt_at=None))


def replay_delivery(connection: Connection, delivery_id: int) -> None:
    changed = update(deliveries).filter_by(id=delivery_id)
    # An unsettled message keeps its count, which is what holds the alarm up.
    connection.execute(changed.where(~IS_UNSETTLED).values(attempts=0, blame=None))
    connection.execute(changed.values(status="pending", next_attempt_at=None))


def move_unsettled(connection: Connection, status: Status, **chosen: str | int) -> int:
    """Give a status to the unsettled messages of a `target`, or to that of an `id`. Counts them."""
    changed = update(deliveries).filter_by(**chosen).where(IS_UNSETTLED)
    return connection.execute(changed.values(status=status, next_attempt_at=None)).rowcount


def read_backlogs(connection: Connection) -> list[Backlog]:
    return [Backlog.model_validate(row) for row in connection.execute(_BACKLOGS)]


def last_failure(connection: Connection, target: str) -> Delivery | None:
    """The target's unsettled message that was tried last."""
    query = (
        select(deliveries)
        .filter_by(target=target)
        .where(IS_UNSETTLED, deliveries.c.attempts > 0)
        .order_by(deliveries.c.attempted_at.desc(), deliveries.c.id.desc())
    )
    row = connection.execute(query.limit(1)).first()
    return Delivery.model_validate(row) if row else None


def read_delivery(connection: Connection, delivery_id: int) -> Delivery:
    row = connection.execute(select(deliveries).where(deliveries.c.id == delivery_id)).first()
    if row is None:
        raise NotFoundError(f"there is no delivery {delivery_id}")
    return Delivery.model_validate(row)


def delivery_page(
    connection: Connection, window: Window, target: str | None, status: Status | None
) -> Page[Delivery]:
    query = select(deliveries)
    if target is not None:
        query = query.where(deliveries.c.target == target)
    if status is not None:
        query = query.where(deliveries.c.status == status)
    return Page[Delivery].of(read_page(connection, query, deliveries.c.created_at, window))

"""How each target stands: for its row in a list, and for the delivery alarm."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import Connection

from boltwatch.service.delivery.sender import Sender
from boltwatch.service.store.deliveries import Backlog, last_failure, read_backlogs
from boltwatch.service.store.sending import PATIENCE

State = Literal["idle", "sending", "retrying", "failing", "removed"]


class Target(BaseModel, use_attribute_docstrings=True):
    name: str
    kind: str | None
    """Null if it is no longer configured."""
    state: State
    """`idle` has no backlog. `failing` and `removed` need an operator."""
    pending: int
    failed: int
    oldest_at: datetime | None
    """When the oldest pending or failed message was written."""
    recipients_behind: list[str]
    """Whom those messages are for, if the URL names several."""
    last_error: str | None
    """The last answer to any of them."""


def describe_targets(connection: Connection, senders: Mapping[str, Sender]) -> list[Target]:
    backlogs: dict[str, list[Backlog]] = {name: [] for name in senders}
    for backlog in read_backlogs(connection):
        backlogs.setdefault(backlog.target, []).append(backlog)
    return [
        Target(
            name=name,
            kind=senders[name].transport.kind if name in senders else None,
            state=_state(parts, senders.get(name)),
            pending=sum(part.messages for part in parts if part.status == "pending"),
            failed=sum(part.messages for part in parts if part.status == "failed"),
            oldest_at=min((part.oldest_at for part in parts), default=None),
            recipients_behind=sorted({part.recipient for part in parts if part.recipient}),
            last_error=failure.outcome if (failure := last_failure(connection, name)) else None,
        )
        for name, parts in backlogs.items()
    ]


def find_troubles(connection: Connection, senders: Mapping[str, Sender]) -> dict[str, str]:
    """A sentence for each target that calls for the delivery alarm."""
    return {
        backlog.target: trouble
        for backlog in read_backlogs(connection)
        if backlog.messages > backlog.own_messages  # Or the alarm could keep itself alive.
        and (trouble := _trouble(backlog, senders.get(backlog.target)))
    }


def _state(backlogs: list[Backlog], sender: Sender | None) -> State:
    if sender is None:
        return "removed"
    if any(_trouble(backlog, sender) for backlog in backlogs):
        return "failing"
    if any(backlog.most_attempts for backlog in backlogs):
        return "retrying"
    return "sending" if backlogs else "idle"


def _trouble(backlog: Backlog, sender: Sender | None) -> str | None:
    # The alarm goes to every target, so it names no recipient: that may be one in bcc.
    who = f"a recipient of '{backlog.target}'" if backlog.recipient else f"'{backlog.target}'"
    since = f"{backlog.oldest_at:%Y-%m-%d %H:%M:%S} UTC"
    if sender is None:
        return f"Messages wait for '{backlog.target}', which is no longer configured."
    if not sender.reaches(backlog.recipient):
        return f"Messages wait for {who} that is no longer in its URL."
    if backlog.status == "failed":
        return f"A message from {since} has been set aside, as {who} kept refusing it."
    if backlog.most_attempts >= PATIENCE:
        return f"Messages since {since} have not reached {who}. They are being retried."
    return None

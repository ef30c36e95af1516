"""The delivery log, and the targets that the configuration file names."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel
from sqlalchemy import Connection

from boltwatch.service.api.parameters import Id, Label, Operator, ThePlant, Viewer
from boltwatch.service.delivery.standing import Target, describe_targets
from boltwatch.service.errors import ConflictError, NotFoundError
from boltwatch.service.plant import Plant
from boltwatch.service.store.deliveries import (
    Delivery,
    Status,
    delivery_page,
    end_waits,
    move_unsettled,
    read_delivery,
    replay_delivery,
)
from boltwatch.service.store.events import add_event
from boltwatch.service.store.paging import Page, Window
from boltwatch.service.store.tokens import Caller

router = APIRouter(tags=["delivery"])


class DeliveryWindow(Window, frozen=True):
    target: Label | None = None
    status: Status | None = None


class Affected(BaseModel):
    messages: int


@router.get("/deliveries")
def list_deliveries(
    _: Viewer, plant: ThePlant, window: Annotated[DeliveryWindow, Query()]
) -> Page[Delivery]:
    """Each message for each target, newest first."""
    with plant.database.read() as connection:
        return delivery_page(connection, window, window.target, window.status)


@router.get("/deliveries/{delivery}")
def read_one_delivery(_: Viewer, plant: ThePlant, delivery: Id) -> Delivery:
    with plant.database.read() as connection:
        return read_delivery(connection, delivery)


@router.post("/deliveries/{delivery}/replay", status_code=202)
def replay(caller: Operator, plant: ThePlant, delivery: Id) -> Delivery:
    """Send it again, with the same `webhook-id`, as soon as no older message is waiting.

    If newer news of its alarm has been sent, the newest follows it again.
    """
    with plant.database.write() as connection:
        found = read_delivery(connection, delivery)
        target = found.target
        if target not in plant.dispatcher.senders:
            raise ConflictError(f"the target {target!r} is no longer configured")
        if not plant.dispatcher.senders[target].reaches(found.recipient):
            raise ConflictError(f"{found.recipient} is no longer a recipient of {target!r}")
        replay_delivery(connection, delivery)
        end_waits(connection, target)
        _audit(plant, connection, caller, "delivery.replayed", target=target, delivery=delivery)
        return read_delivery(connection, delivery)


@router.post("/deliveries/{delivery}/dismiss")
def dismiss(caller: Operator, plant: ThePlant, delivery: Id) -> Delivery:
    """Give up a pending or failed message. It stays in the log."""
    with plant.database.write() as connection:
        found = read_delivery(connection, delivery)
        if not move_unsettled(connection, "dismissed", id=delivery):
            raise ConflictError(f"delivery {delivery} is already {found.status}")
        _audit(
            plant, connection, caller, "delivery.dismissed", target=found.target, delivery=delivery
        )
        return read_delivery(connection, delivery)


@router.get("/targets")
def list_targets(_: Viewer, plant: ThePlant) -> Page[Target]:
    """Each configured target, then any removed one that has a backlog. URLs are secret."""
    with plant.database.read() as connection:
        return Page[Target](items=describe_targets(connection, plant.dispatcher.senders))


@router.post("/targets/{target}/test", status_code=202)
def send_test(caller: Operator, plant: ThePlant, target: Label) -> Delivery:
    """Queue a test message behind any that are waiting, and try the oldest at once."""
    _check_configured(plant, target)
    with plant.database.write() as connection:
        delivery = plant.outbox.add_test(connection, target, plant.clock(), caller.name)
        end_waits(connection, target)
        _audit(plant, connection, caller, "delivery.tested", target=target)
        return read_delivery(connection, delivery)


@router.post("/targets/{target}/replay", status_code=202)
def replay_all(caller: Operator, plant: ThePlant, target: Label) -> Affected:
    """Try every pending and failed message now, in order."""
    _check_configured(plant, target)
    with plant.database.write() as connection:
        count = move_unsettled(connection, "pending", target=target)
        _audit(plant, connection, caller, "delivery.replayed", target=target, messages=count)
    return Affected(messages=count)


@router.post("/targets/{target}/dismiss")
def dismiss_all(caller: Operator, plant: ThePlant, target: Label) -> Affected:
    """Give up every pending and failed message, even of a target that is no longer configured."""
    with plant.database.write() as connection:
        if not (count := move_unsettled(connection, "dismissed", target=target)):
            _check_configured(plant, target)
        _audit(plant, connection, caller, "delivery.dismissed", target=target, messages=count)
    return Affected(messages=count)


def _check_configured(plant: Plant, target: str) -> None:
    if target not in plant.dispatcher.senders:
        raise NotFoundError(f"there is no target named {target!r}")


def _audit(plant: Plant, connection: Connection, caller: Caller, kind: str, **details: Any) -> None:
    add_event(connection, None, plant.clock(), kind, caller.name, **details)

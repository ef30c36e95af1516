"""The delivery log, and the targets that the configuration file names."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from boltwatch.service.api.parameters import Id, Label, Operator, ThePlant, Viewer
from boltwatch.service.delivery.standing import Target, describe_targets
from boltwatch.service.errors import ConflictError, NotFoundError
from boltwatch.service.plant import Plant
from boltwatch.service.store.deliveries import (
    Delivery,
    Status,
    delivery_page,
    dismiss_backlog,
    dismiss_delivery,
    end_waits,
    read_delivery,
    replay_backlog,
    replay_delivery,
)
from boltwatch.service.store.events import add_event
from boltwatch.service.store.paging import Page, Window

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
        details = {"target": target, "delivery": delivery}
        add_event(
            connection, None, plant.clock(), "delivery.replayed", caller.name, None, **details
        )
        return read_delivery(connection, delivery)


@router.post("/deliveries/{delivery}/dismiss")
def dismiss(caller: Operator, plant: ThePlant, delivery: Id) -> Delivery:
    """Give up a pending or failed message. It stays in the log."""
    with plant.database.write() as connection:
        found = read_delivery(connection, delivery)
        if not dismiss_delivery(connection, delivery):
            raise ConflictError(f"delivery {delivery} is already {found.status}")
        details = {"target": found.target, "delivery": delivery}
        add_event(
            connection, None, plant.clock(), "delivery.dismissed", caller.name, None, **details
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
        now = plant.clock()
        delivery = plant.outbox.add_test(connection, target, now, caller.name)
        end_waits(connection, target)
        add_event(connection, None, now, "delivery.tested", caller.name, target=target)
        return read_delivery(connection, delivery)


@router.post("/targets/{target}/replay", status_code=202)
def replay_all(caller: Operator, plant: ThePlant, target: Label) -> Affected:
    """Try every pending and failed message now, in order."""
    _check_configured(plant, target)
    with plant.database.write() as connection:
        count = replay_backlog(connection, target)
        details = {"target": target, "messages": count}
        add_event(
            connection, None, plant.clock(), "delivery.replayed", caller.name, None, **details
        )
    return Affected(messages=count)


@router.post("/targets/{target}/dismiss")
def dismiss_all(caller: Operator, plant: ThePlant, target: Label) -> Affected:
    """Give up every pending and failed message, even of a target that is no longer configured."""
    with plant.database.write() as connection:
        if not (count := dismiss_backlog(connection, target)):
            _check_configured(plant, target)
        details = {"target": target, "messages": count}
        add_event(
            connection, None, plant.clock(), "delivery.dismissed", caller.name, None, **details
        )
    return Affected(messages=count)


def _check_configured(plant: Plant, target: str) -> None:
    if target not in plant.dispatcher.senders:
        raise NotFoundError(f"there is no target named {target!r}")

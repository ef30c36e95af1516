"""A sender for each target, each in its own thread, and the alarm for those that fail."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from boltwatch.service.alarms.panel import AlarmPanel
from boltwatch.service.clock import Clock
from boltwatch.service.config.targets import TargetSettings
from boltwatch.service.delivery.chat import ChatTransport
from boltwatch.service.delivery.sender import Sender
from boltwatch.service.delivery.standing import find_troubles
from boltwatch.service.delivery.transport import Transport
from boltwatch.service.delivery.webhook import WebhookTransport
from boltwatch.service.errors import RefusalError
from boltwatch.service.periodic import Periodic
from boltwatch.service.store.alarms import open_alarms
from boltwatch.service.store.database import Database

_POLL_S = 0.25
_GOODBYE_S = 1.0


class Dispatcher:
    def __init__(self, targets: Sequence[TargetSettings], database: Database, clock: Clock) -> None:
        """Reads the targets' secrets and checks their URLs, but calls none of them."""
        self._database = database
        self.senders = {
            target.name: Sender(target.name, _open_transport(target), database, clock)
            for target in targets
        }
        self.loops = [_loop(sender) for sender in self.senders.values()]
        """A step is at most one attempt, and fails only if the store does."""

    @contextmanager
    def running(self) -> Iterator[None]:
        """A message still on its way after a short wait at the end is sent again next time."""
        for loop in self.loops:
            loop.start()
        try:
            yield
        finally:
            stoppers = [threading.Thread(target=loop.stop, daemon=True) for loop in self.loops]
            for stopper in stoppers:
                stopper.start()
            deadline_s = time.monotonic() + _GOODBYE_S
            for stopper in stoppers:
                stopper.join(max(0.0, deadline_s - time.monotonic()))

    def review(self, open_panel: Callable[[], AbstractContextManager[AlarmPanel]]) -> None:
        """Raise or clear the delivery alarm. It is `high` once more than one target fails."""
        with self._database.read() as connection:
            failing = len(find_troubles(connection, self.senders))
            alarms = [alarm for alarm in open_alarms(connection, None) if alarm.active]
        priority = next((alarm.priority for alarm in alarms if alarm.kind == "delivery"), None)
        if bool(failing) == bool(priority) and not (failing > 1 and priority == "medium"):
            return
        with open_panel() as panel:
            if troubles := find_troubles(panel.connection, self.senders):
                message = " ".join(troubles.values())
                panel.raise_alarm("delivery", message, "high" if len(troubles) > 1 else "medium")
            else:
                panel.clear("delivery")


def _loop(sender: Sender) -> Periodic:
    def step() -> None:
        is_busy = False
        try:
            is_busy = sender.send_next()
        finally:
            if not is_busy:  # The pause is here so that a backlog goes out without any.
                loop.stopping.wait(_POLL_S)

    loop = Periodic(f"delivery to {sender.target}", 0.0, step)
    return loop


def _open_transport(target: TargetSettings) -> Transport:
    try:
        url = target.url.get_secret_value()
        given = (target.secret, target.previous_secret)
        if secrets := [secret.get_secret_value() for secret in given if secret is not None]:
            return WebhookTransport(url, secrets, target.timeout_s)
        return ChatTransport(url, target.timeout_s)
    except RefusalError as error:
        raise RefusalError(f"target {target.name!r}: {error}") from None

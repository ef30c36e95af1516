"""A sender for each target, each in its own thread, and the alarm for those that fail."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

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


class Line(NamedTuple):
    target: tuple[object, ...]
    """All that its transport was made from."""
    sender: Sender


class Dispatcher:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock
        self._lines: Mapping[str, Line] = {}
        self._loops: dict[str, Periodic] = {}
        self._is_running = False

    @property
    def senders(self) -> dict[str, Sender]:
        return {name: line.sender for name, line in self._lines.items()}

    @property
    def loops(self) -> list[Periodic]:
        """A step is at most one attempt, and fails only if the store does."""
        return list(self._loops.values())

    def prepare(self, targets: Sequence[TargetSettings]) -> dict[str, Line]:
        """Reads the targets' secrets and checks their URLs, but calls none and changes nothing."""
        lines = {}
        for target in targets:
            try:
                lines[target.name] = self._line(target)
            except RefusalError as error:
                raise RefusalError(f"target {target.name!r}: {error}") from None
        return lines

    def use(self, lines: Mapping[str, Line]) -> None:
        """A target keeps its thread, so an attempt on its way ends before the next begins."""
        self._lines, earlier = lines, self._loops
        self._loops = {name: earlier.get(name) or self._loop(name) for name in lines}
        for name in earlier.keys() - lines.keys():
            earlier[name].stopping.set()
        for name in lines.keys() - earlier.keys() if self._is_running else ():
            self._loops[name].start()

    @contextmanager
    def running(self) -> Iterator[None]:
        """A message still on its way after a short wait at the end is sent again next time."""
        self._is_running = True
        for loop in self.loops:
            loop.start()
        try:
            yield
        finally:
            self._is_running = False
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

    def _line(self, target: TargetSettings) -> Line:
        keys = [
            key for key in ("url", "secret", "previous_secret") if getattr(target, key) is not None
        ]
        url, *secrets = (_read_secret(target, key) for key in keys)
        made_from, known = (url, secrets, target.timeout_s), self._lines.get(target.name)
        if known and known.target == made_from:
            return known
        transport: Transport = (
            WebhookTransport(url, secrets, target.timeout_s)
            if secrets
            else ChatTransport(url, target.timeout_s)
        )
        return Line(made_from, Sender(target.name, transport, self._database, self._clock))

    def _loop(self, target: str) -> Periodic:
        def step() -> None:
            is_busy = False
            try:
                line = self._lines.get(target)
                is_busy = line is not None and line.sender.send_next()
            finally:
                if not is_busy:  # The pause is here so that a backlog goes out without any.
                    loop.stopping.wait(_POLL_S)

        loop = Periodic(f"delivery to {target}", 0.0, step)
        return loop


def _read_secret(target: TargetSettings, key: str) -> str:
    try:
        return str(getattr(target, key).get_secret_value())
    except RefusalError as error:
        raise RefusalError(f"{error} (for its {key})") from None

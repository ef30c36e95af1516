"""What a bridge's process knows: the service's last word, for as long as that can be believed."""

import os
import pkgutil
import queue
import signal
import threading
import time
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from boltwatch.acquisition.children import Pipe, when_closed
from boltwatch.service.rigs.reading import Reading

STARTING = "it is starting"
SILENCE_S = 10.0
GOODBYE_S = 5.0
"""A bridge outlives its service by at most this, to say that the service has gone."""


@dataclass(frozen=True)
class Update:
    began_s: float
    """When the service began to read it, by the monotonic clock that processes share."""
    rigs: tuple[str, ...]
    news: Mapping[str, Reading]
    """Only what has changed."""
    failure: str | None = None


class Board:
    """However far a bridge lags, this holds one reading for each rig."""

    def __init__(self) -> None:
        self.rigs: dict[str, Reading | None] = {}
        self.blindness: str | None = "The service is starting."
        """Why no reading may be shown."""
        self.due: OrderedDict[str, None] = OrderedDict()
        """The rigs to show anew, or to take down, with changes of state first."""
        self.heard_s: float | None = None

    def reading(self, rig: str) -> Reading | None:
        return None if self.blindness else self.rigs.get(rig)

    def mark(self, rigs: Iterable[str], *, is_urgent: bool = False) -> None:
        for rig in rigs:
            self.due[rig] = None
            if is_urgent:
                self.due.move_to_end(rig, last=False)

    def take(self, update: Update) -> None:
        before, self.heard_s = self.rigs, update.began_s
        self.rigs = {rig: update.news.get(rig) or before.get(rig) for rig in update.rigs}
        self.mark(rig for rig in (*self.rigs, *before) if (rig in before) != (rig in self.rigs))
        for rig, new in update.news.items():
            old = before.get(rig)
            self.mark([rig], is_urgent=old is not None and old.state != new.state)
        self.set_blindness(update.failure)

    def set_blindness(self, reason: str | None) -> None:
        if reason != self.blindness:
            self.blindness = reason
            self.mark(self.rigs)


class ServiceLine:
    """Keeps a board up to date. A thread reads, as the service may freeze in mid-sentence."""

    def __init__(self, pipe: Pipe, lifeline: Pipe, board: Board) -> None:
        self._pipe = pipe
        self._board = board
        self._inbox: queue.SimpleQueue[Update] = queue.SimpleQueue()
        self._closed = threading.Event()
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The service gets it too, and ends this.
        threading.Thread(target=self._listen, name="service", daemon=True).start()
        when_closed(lifeline, self._end)

    def attend(self, trouble: str | None) -> bool:
        """Take any update, and answer it with the bridge's trouble. False once the service ends."""
        board = self._board
        with suppress(queue.Empty, OSError):
            board.take(self._inbox.get_nowait())
            self._pipe.send(trouble)
        if self._closed.is_set():
            board.set_blindness("The service has stopped.")
            return False
        if board.heard_s is not None and time.monotonic() - board.heard_s > SILENCE_S:
            board.set_blindness("The service or its database does not answer.")
        return True

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._inbox.put(self._pipe.recv())

    def _end(self) -> None:
        self._closed.set()
        time.sleep(GOODBYE_S)
        os._exit(1)


def call_by_name(function: str, *arguments: object) -> None:
    """Where a bridge's process begins: in this module, it need not load the service."""
    pkgutil.resolve_name(function)(*arguments)

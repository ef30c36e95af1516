"""SIGHUP asks for a reload, but it is also what a terminal sends as it closes."""

import os
import signal
import sys
from functools import cache
from types import FrameType


class Hangups:
    """Tells the two apart by whether the terminal that the process began with is still there."""

    def __init__(self) -> None:
        self._count = self._answered = 0
        self._ends_with_terminal = False

    def listen(self) -> None:
        if sys.platform != "win32":
            self._ends_with_terminal = not began_under_nohup() and _has_terminal()
            signal.signal(signal.SIGHUP, self._note)

    def has_lost_terminal(self) -> bool:
        """Ask again and again, since the signal may come a moment before the terminal goes."""
        return self._count > 0 and self._ends_with_terminal and not _has_terminal()

    def take_request(self) -> bool:
        """Whether a reload has been asked for since the last call."""
        answered, self._answered = self._answered, self._count
        return answered != self._answered and not self.has_lost_terminal()

    def _note(self, _number: int, _frame: FrameType | None) -> None:
        self._count += 1


@cache
def began_under_nohup() -> bool:
    return sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True

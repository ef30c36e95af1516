"""Deadlines for child processes, whose pipes have none of their own."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.process import BaseProcess

_DYING_S = 10.0

log = logging.getLogger(__name__)


@contextmanager
def killed_after(child: BaseProcess, limit_s: float) -> Iterator[threading.Event]:
    """Kill the child if the block takes longer, which ends any wait on its pipe with an error.

    Gives an event that is set if it came to that.
    """
    is_overdue = threading.Event()

    def kill() -> None:
        is_overdue.set()
        child.kill()

    timer = threading.Timer(limit_s, kill)
    timer.daemon = True
    timer.start()
    try:
        yield is_overdue
    finally:
        timer.cancel()
        timer.join(_DYING_S)


def end_child(child: BaseProcess) -> None:
    """Even a killed process stays while it is stuck in the kernel, as on a failing disk."""
    child.kill()
    child.join(_DYING_S)
    if child.is_alive():
        log.error("process %s was killed, but has not ended", child.pid)
    else:
        child.close()

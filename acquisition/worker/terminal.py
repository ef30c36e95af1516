"""A console that is closed must not end the process that holds the shaker at once."""

import ctypes
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_CTRL_CLOSE_EVENT = 2


@contextmanager
def outlasting_console(stop: Callable[[], None]) -> Iterator[None]:
    """If a Windows console is closed, call `stop`, and hold the process until the block has ended.

    Windows ends a process as soon as its handler returns, which Python's own does at once, and
    after five seconds at the latest.
    """
    has_ended = threading.Event()

    def on_event(event: int) -> bool:
        if event != _CTRL_CLOSE_EVENT:
            return False
        stop()
        return has_ended.wait()

    if sys.platform == "win32":
        handler = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_ulong)(on_event)
        ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, True)
        try:
            yield
        finally:
            has_ended.set()
            ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, False)
    else:
        yield

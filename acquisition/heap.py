"""Keeps a process that runs for months from growing."""

import ctypes
import platform
import sys

_M_ARENA_MAX = -8
"""From glibc's malloc.h."""


def share_one_heap() -> None:
    """Call it before any thread starts.

    glibc would give each thread a heap, and each heap would keep the most that it ever held.
    """
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)

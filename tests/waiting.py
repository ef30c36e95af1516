"""Waiting on threads and processes, with patience enough for a loaded machine."""

import time
from contextlib import suppress

import psutil


def wait_for(condition, timeout_s=90):
    """Return the condition's first true value."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"still waiting after {timeout_s} s"
        time.sleep(0.02)
    return value


def is_at_work(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def children_named(name):
    """Of this process."""
    found = set()
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            if child.cmdline()[-1:] == [name]:
                found.add(child)
    return found

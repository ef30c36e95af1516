"""Child processes: how one starts, is asked with a deadline, and ends.

A child is a fresh interpreter, since a fork would copy its parent's locks and all of its memory.
Unlike a child of `multiprocessing`, it imports neither its parent's main module nor anything from
the working folder, and needs no second process to look after it.
"""

import logging
import os
import pkgutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from multiprocessing import connection
from typing import Any

from boltwatch.acquisition.heap import share_one_heap

if sys.platform == "win32":
    Pipe = connection.PipeConnection
else:
    Pipe = connection.Connection

TERMINAL_SIGNALS = tuple(
    number
    for number in signal.Signals
    if number.name in ("SIGINT", "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGBREAK")
)
_START_UP_S = 60.0
_DYING_S = 10.0

_log = logging.getLogger(__name__)


class ChildError(Exception):
    """The child failed or ended before it answered."""


class OverdueError(ChildError):
    """The child took too long, and has been killed."""


class Child:
    """Calls `target` with the far ends of `pipes`, and ignores the terminal's signals.

    It dies with its parent. One that `winds_down` is given a lifeline as its last argument
    instead, which closes at `end` or when the parent dies.

    `target` travels through a pipe, so it may hold secrets. Every user can read `name`.
    """

    def __init__(
        self,
        name: str,
        target: Callable[..., None],
        *,
        pipe_count: int = 1,
        winds_down: bool = False,
        is_silent: bool = False,
    ) -> None:
        ours, theirs = zip(*(connection.Pipe() for _ in range(pipe_count + 1)), strict=True)
        *self.pipes, self._lifeline = ours
        try:
            self._process = _spawn(name, [end.fileno() for end in theirs], is_silent)
        finally:
            for end in theirs:
                end.close()
        with suppress(ChildError), self.deadline(_START_UP_S):  # Its first answer will show it.
            self._lifeline.send((target, winds_down))

    def is_alive(self) -> bool:
        return self._process.poll() is None

    @contextmanager
    def deadline(self, limit_s: float) -> Iterator[None]:
        """For any use of the pipes, which have no deadline of their own. Raises `ChildError`."""
        is_overdue = threading.Event()

        def kill() -> None:
            is_overdue.set()
            self._process.kill()

        timer = threading.Timer(limit_s, kill)
        timer.daemon = True
        timer.start()
        try:
            yield
        except (EOFError, OSError) as error:
            status = self.end(_DYING_S)
            if is_overdue.is_set():
                raise OverdueError(f"it did not answer within {limit_s:g} s") from error
            raise ChildError(f"it ended with status {status}") from error
        finally:
            timer.cancel()
            timer.join(_DYING_S)

    def end(self, patience_s: float = 0.0) -> int | None:
        """Kill it unless it ends by itself in time. Returns its exit status."""
        self._lifeline.close()
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(patience_s)
        self._process.kill()
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(_DYING_S)
        # Even a killed process stays while it is stuck in the kernel, as on a failing disk.
        _log.error("process %s was killed, but has not ended", self._process.pid)
        return None

    def close(self) -> None:
        """Kill it, and close the pipes, which no other thread may be using."""
        self.end()
        for pipe in self.pipes:
            pipe.close()


def call_apart(function: str, limit_s: float, **arguments: Any) -> Any:
    """Call "module:name" in a child whose output is dropped. Raises `ChildError`."""
    with closing(Child(function, _call, is_silent=True)) as child, child.deadline(limit_s):
        child.pipes[0].send((function, arguments))
        answer = child.pipes[0].recv()
    if isinstance(answer, ChildError):
        raise answer
    return answer


def when_closed(lifeline: Pipe, action: Callable[[], object]) -> threading.Thread:
    """In a child, have a thread do this once the parent has ended it, or has died."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        action()

    thread = threading.Thread(target=watch, name="lifeline", daemon=True)
    thread.start()
    return thread


def _spawn(name: str, handles: Sequence[int], is_silent: bool) -> subprocess.Popen[bytes]:
    python = sys.executable
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    options: dict[str, Any] = {"pass_fds": handles}
    if sys.platform == "win32":
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        options = {"startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles})}
        # As in `multiprocessing`, this goes round the launcher of a virtual environment.
        if (base := getattr(sys, "_base_executable", python)) != python:
            environment["__PYVENV_LAUNCHER__"], python = python, base
    output = subprocess.DEVNULL if is_silent else None
    command = [python, "-P", "-c", f"from {__name__} import _run; _run({list(handles)})", name]
    return subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment, **options
    )


def _run(handles: Sequence[int]) -> None:
    share_one_heap()
    for number in TERMINAL_SIGNALS:  # The parent gets these too, and decides what they mean.
        signal.signal(number, signal.SIG_IGN)
    ends: list[Pipe] = [Pipe(handle) for handle in handles]
    *pipes, lifeline = ends
    try:
        target, winds_down = lifeline.recv()
    except EOFError:
        return
    if winds_down:
        pipes.append(lifeline)
    else:
        when_closed(lifeline, lambda: os._exit(1))
    target(*pipes)


def _call(pipe: Pipe) -> None:
    function, arguments = pipe.recv()
    try:
        pipe.send(pkgutil.resolve_name(function)(**arguments))
    except Exception as error:
        pipe.send(ChildError(f"{type(error).__name__}: {error}"))

"""Drops clients that stall, which uvicorn would keep for ever, so that a stop always finds room."""

import asyncio
import math
import sys

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_CONNECTIONS = 2000
"""Each remote rig keeps two."""
MAX_STALL_S = 30
MAX_HEAD_BYTES = 64 * 2**10


def make_room() -> int:
    """Raise the limit of open files, and return how many connections leave the store its half."""
    if sys.platform == "win32":
        return MAX_CONNECTIONS
    import resource

    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = min(2 * MAX_CONNECTIONS, ceiling)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, wanted), ceiling))
    return wanted // 2


class ImpatientProtocol(HttpToolsProtocol):
    """Waits only so long for a request's head to arrive, or for a reply to be read."""

    room = MAX_CONNECTIONS
    _deadline: asyncio.TimerHandle | None = None
    _head_bytes: int | None = 0
    """None from the end of a request's head to the end of its body."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_waiting()
        if len(self.connections) >= self.room:
            ours = (each for each in self.connections if isinstance(each, ImpatientProtocol))
            min(ours, key=ImpatientProtocol._patience_ends)._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._head_bytes is not None:
            if self._head_bytes > MAX_HEAD_BYTES:
                return self.send_400_response(f"The head is over {MAX_HEAD_BYTES:,} bytes.")
            self._head_bytes += len(data)
        return super().data_received(data)

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        self._stop_waiting()
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if not self.pipeline:
            self._start_waiting()
        super().on_response_complete()  # type: ignore[no-untyped-call,unused-ignore]

    def pause_writing(self) -> None:
        self._start_waiting()
        super().pause_writing()

    def resume_writing(self) -> None:
        if self.cycle and not self.cycle.response_complete:
            self._stop_waiting()
        super().resume_writing()

    def _start_waiting(self) -> None:
        self._stop_waiting()
        self._deadline = self.loop.call_later(MAX_STALL_S, self._check_progress, self._unsent())

    def _stop_waiting(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None

    def _check_progress(self, unsent_before: int) -> None:
        if self._unsent() < unsent_before:  # A long download over a slow link.
            self._start_waiting()
        else:
            self._drop()

    def _unsent(self) -> int:
        return self.transport.get_write_buffer_size()

    def _patience_ends(self) -> float:
        return self._deadline.when() if self._deadline else math.inf

    def _drop(self) -> None:
        self._stop_waiting()
        self.connections.discard(self)
        self.transport.abort()

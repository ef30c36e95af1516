"""A `ServiceLink` across two pipes, so that a check-in never waits behind a segment."""

import logging
from typing import Any, Protocol

from boltwatch.acquisition.worker.messages import LinkError, Orders, ServiceLink, WorkerReport
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import Gap, Segment

Message = WorkerReport | Segment | Gap

_log = logging.getLogger(__name__)


class Pipe(Protocol):
    """An end of `multiprocessing.Pipe`, whose class differs on Windows."""

    def send(self, obj: Any) -> None: ...

    def recv(self) -> Any: ...

    def poll(self, timeout: float | None = ...) -> bool: ...

    def close(self) -> None: ...


class PipeLink:
    """The worker's end."""

    def __init__(self, control: Pipe, data: Pipe) -> None:
        self._control = control
        self._data = data

    def check_in(self, report: WorkerReport) -> Orders:
        orders: Orders = _ask(self._control, report)
        return orders

    def submit(self, segment: Segment) -> None:
        _ask(self._data, segment)

    def record_gap(self, gap: Gap) -> None:
        _ask(self._data, gap)


def _ask(pipe: Pipe, message: Message) -> Any:
    try:
        pipe.send(message)
        reply = pipe.recv()
    except (EOFError, OSError) as error:
        raise LinkError("the service has gone") from error
    if isinstance(reply, Exception):
        raise reply
    return reply


def answer(message: Message, link: ServiceLink) -> Orders | Exception | None:
    """The service's end: what to send back."""
    try:
        match message:
            case WorkerReport():
                return link.check_in(message)
            case Segment():
                link.submit(message)
            case Gap():
                link.record_gap(message)
    except BadInputError as error:
        return BadInputError(str(error))
    except Exception as error:
        if not isinstance(error, LinkError):
            _log.exception("a worker's message failed, and will be sent again")
        return LinkError(str(error))
    return None

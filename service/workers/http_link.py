"""A remote worker's `ServiceLink`, over REST."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from boltwatch.acquisition.backends.simulator.state import SimulatorState
from boltwatch.acquisition.worker.messages import LONGEST_WAIT_S, LinkError, Orders, WorkerReport
from boltwatch.records.record import Gap, Segment
from boltwatch.rest.client import Client
from boltwatch.rest.connection import TOKEN_VARIABLE
from boltwatch.rest.errors import ServiceError
from boltwatch.service.errors import RefusalError

_CHECK_IN_TIMEOUT_S = 3.0
"""Short, so that one lost request leaves time for another before the shaker ramps down."""
_PROMPT_S = 0.5
"""A slower link needs all of that time for itself."""
_LEAST_UNSUPERVISED_S = 10.0
"""A shaker that bears less silence needs every heartbeat that it can get."""
_GAP = TypeAdapter(Gap)


def connect(url: str, ca_file: Path | None, *, is_local: bool = False) -> Client:
    """A client for a worker or a command, which can do nothing without a token."""
    if not os.environ.get(TOKEN_VARIABLE, "").strip():
        raise RefusalError(f"set {TOKEN_VARIABLE} to a token of the service")
    return Client(url, ca_file=ca_file, is_local=is_local)


@contextmanager
def _worth_repeating() -> Iterator[None]:
    """Even a refused token or name can be mended at the service, so the segment is kept."""
    try:
        yield
    except ServiceError as error:
        raise LinkError(str(error)) from error


class HttpLink:
    def __init__(self, client: Client, rig: str) -> None:
        self._client = client
        self.rig = rig
        self.max_unsupervised_s = 0.0
        self._was_prompt = False

    @_worth_repeating()
    def check_in(self, report: WorkerReport) -> Orders:
        may_wait = self._was_prompt and self.max_unsupervised_s >= _LEAST_UNSUPERVISED_S
        wait_s = LONGEST_WAIT_S if may_wait else 0
        sent_s, self._was_prompt = time.monotonic(), False
        orders = self._client.call(
            *("POST", "rigs", self.rig, "worker"),
            params={"wait_s": wait_s},
            json=report.model_dump(mode="json"),
            timeout_s=_CHECK_IN_TIMEOUT_S,
        )
        self._was_prompt = time.monotonic() - sent_s < wait_s + _PROMPT_S
        try:
            return Orders.model_validate(orders)
        except ValidationError as error:
            raise LinkError(f"{self._client.url} answered with no orders") from error

    @_worth_repeating()
    def submit(self, segment: Segment) -> None:
        self._client.upload(
            self.rig,
            segment.record,
            time=segment.time,
            stream=segment.stream,
            sequence=segment.sequence,
        )

    @_worth_repeating()
    def record_gap(self, gap: Gap) -> None:
        body = _GAP.dump_python(gap, mode="json")
        self._client.call("POST", "rigs", self.rig, "gaps", json=body)

    @_worth_repeating()
    def simulator_state(self) -> SimulatorState | None:
        state = self._client.call("GET", "rigs", self.rig, "worker", "simulator")
        return None if state is None else SimulatorState.model_validate(state)

"""The service's end of a local worker's link. Remote workers reach the same calls over REST."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from boltwatch.acquisition.backends.simulator.state import SimulatorState
from boltwatch.acquisition.worker.messages import LinkError, Orders, WorkerReport
from boltwatch.records.record import Gap, Segment
from boltwatch.service.rigs.pipeline import Pipeline
from boltwatch.service.rigs.simulator import SimulatorControl
from boltwatch.service.rigs.worker_line import ANSWER_DEADLINE_S, WorkerLine
from boltwatch.service.store.database import StoreUnavailableError


@dataclass(frozen=True)
class LocalLink:
    pipeline: Pipeline
    line: WorkerLine
    simulator: SimulatorControl | None

    def check_in(self, report: WorkerReport) -> Orders:
        with _worth_repeating():
            return self.line.check_in(report).result(ANSWER_DEADLINE_S)

    def submit(self, segment: Segment) -> None:
        with _worth_repeating():
            self.pipeline.submit(segment)

    def record_gap(self, gap: Gap) -> None:
        with _worth_repeating():
            self.pipeline.record_gap(gap)

    def simulator_state(self) -> SimulatorState | None:
        with _worth_repeating():
            return self.simulator.read().state if self.simulator else None


@contextmanager
def _worth_repeating() -> Iterator[None]:
    try:
        yield
    except StoreUnavailableError as error:
        raise LinkError(str(error)) from error
    except TimeoutError as error:
        raise LinkError("the database does not answer") from error

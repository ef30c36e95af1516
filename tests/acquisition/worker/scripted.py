"""A service that does as the test says, and remembers what it is told."""

import threading
from contextlib import contextmanager

from boltwatch.acquisition.backends.simulator.state import SimulatorState
from boltwatch.acquisition.worker.messages import LinkError, Orders
from tests.waiting import wait_for


def poll_quickly(monkeypatch):
    monkeypatch.setattr("boltwatch.acquisition.worker.heartbeat._INTERVAL_S", 0.01)
    monkeypatch.setattr("boltwatch.acquisition.worker.worker._IDLE_POLL_S", 0.01)


@contextmanager
def running(worker):
    thread = threading.Thread(target=worker.run)
    thread.start()
    try:
        yield
    finally:
        worker.shut_down()
        thread.join()


class ScriptedService:
    def __init__(self, run=True):
        self.orders = Orders(revision=1, run=run)
        self.state = None
        self.reports, self.segments, self.gaps = [], [], {}
        self.answers_check_ins = self.takes_data = True

    def check_in(self, report):
        self.reports.append(report)
        if not self.answers_check_ins:
            raise LinkError("down")
        return self.orders

    def submit(self, segment):
        if not self.takes_data:
            raise LinkError("down")
        self.segments.append(segment)

    def record_gap(self, gap):
        if not self.takes_data:
            raise LinkError("down")
        self.gaps[gap.id] = gap

    def simulator_state(self):
        return self.state

    def order(self, **changes):
        self.orders = self.orders.model_copy(
            update={"revision": self.orders.revision + 1} | changes
        )

    def simulate(self, **state):
        self.state = SimulatorState(**state)
        self.order()

    def wait_for(self, phase):
        """Return the next report of that phase under the present orders."""
        first, revision = len(self.reports), self.orders.revision

        def find():
            fresh = (report for report in self.reports[first:] if report.revision == revision)
            return next((report for report in fresh if report.phase == phase), None)

        return wait_for(find)

    def wait_for_segments(self, count=1):
        """Return the next ones."""
        first = len(self.segments)
        wait_for(lambda: len(self.segments) >= first + count)
        return self.segments[first : first + count]

    def causes(self):
        return [gap.cause for gap in list(self.gaps.values())]

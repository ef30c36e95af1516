"""A simulated rig's side path, which lies between its worker and the worker's link."""

import logging
import threading
from concurrent.futures import Future
from typing import Protocol

from boltwatch.acquisition.backends.settings import Simulation
from boltwatch.acquisition.backends.simulator.state import SimulatorState
from boltwatch.acquisition.device import DeviceError
from boltwatch.acquisition.worker.messages import LinkError, Orders, ServiceLink, WorkerReport
from boltwatch.acquisition.worker.station import Station
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import Conditions

_PATIENCE_S = 1.0
"""Short, since the next check-in may bring a stop."""
_NOT_AWAITED = {"temperature_c", "clamp_warming_k", "hammer_blows"}

_log = logging.getLogger(__name__)


class SimulatorLink(ServiceLink, Protocol):
    def simulator_state(self) -> SimulatorState | None:
        """None if the service does not take the rig to be simulated."""


class SimulatorFollower:
    """A `ServiceLink` that brings the rig into the service's state whenever the orders change.

    An order to run is passed on only after that, and confirmed only once the signal has followed
    in all but warmth. So no take holds signal from before an adjustment. A stop waits for nothing.
    A blow comes with no new orders, so a rig with a hammer asks for the state at every check-in.
    """

    def __init__(self, link: SimulatorLink, station: Station, simulation: Simulation) -> None:
        self.submit, self.record_gap = link.submit, link.record_gap
        assert station.simulator is not None
        self._link = link
        self._simulator = station.simulator
        self._simulation = simulation
        self._has_hammer = simulation.design.has_hammer
        self._orders: Orders | None = None
        self._followed: Future[None] = Future()
        self._following = threading.Lock()
        self._state: SimulatorState | None = None
        self._refused: SimulatorState | None = None
        self._live_state: SimulatorState | None = None
        """At the end of the last segment or, with a hammer, at the last check-in."""
        station.read_conditions = self._read_conditions

    def check_in(self, report: WorkerReport) -> Orders:
        is_measuring = report.phase in ("running", "waiting")
        if is_measuring and report.revision > 1 and self._is_work_going_on:
            report = report.model_copy(update={"revision": report.revision - 1})
        orders = self._link.check_in(report)
        if orders != self._orders or (self._followed.done() and self._followed.exception()):
            self._orders, self._followed = orders, Future()
            threading.Thread(target=self._follow, args=[self._followed], daemon=True).start()
        elif self._has_hammer and orders.run and not self._following.locked():
            threading.Thread(target=self._follow, args=[Future()], daemon=True).start()
        try:
            if orders.run:
                self._followed.result(_PATIENCE_S)
        except TimeoutError:
            raise LinkError("the simulated rig is still being adjusted") from None
        return orders

    def _follow(self, followed: Future[None]) -> None:
        try:
            with self._following:
                self._adjust(self._link.simulator_state())
                if self._has_hammer:  # No segment may come to show that the work is done.
                    self._read_conditions()
        except (LinkError, BadInputError, DeviceError) as error:
            followed.set_exception(LinkError(str(error)))
        else:
            followed.set_result(None)

    def _adjust(self, state: SimulatorState | None) -> None:
        try:
            if state and state not in (self._state, self._refused):
                self._simulator.adjust(state)
                self._state = state
        except BadInputError as error:
            self._refused = state
            _log.error("the simulated rig stays as it is: %s", error)

    @property
    def _is_work_going_on(self) -> bool:
        live, wanted = self._live_state, self._state
        if live is None or wanted is None:
            return False
        return live.model_dump(exclude=_NOT_AWAITED) != wanted.model_dump(exclude=_NOT_AWAITED)

    def _read_conditions(self) -> Conditions:
        live = self._live_state
        if live is None or live != (self._state or live):  # Asking an emulator takes time.
            live = self._live_state = self._simulator.live_state()
        return Conditions(speed_rpm=live.speed_rpm if self._simulation.tachometer else None)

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

_PATIENCE_S = 1.0
"""Short, since the next check-in may bring a stop."""

_log = logging.getLogger(__name__)


class SimulatorLink(ServiceLink, Protocol):
    def simulator_state(self) -> SimulatorState | None:
        """None if the service does not take the rig to be simulated."""


class SimulatorFollower:
    """A `ServiceLink` that brings the rig into the service's state whenever the orders change.

    An order to run is passed on only after that, so a worker that has confirmed its orders gives
    no signal from before an adjustment. A stop waits for nothing.
    """

    def __init__(self, link: SimulatorLink, station: Station, simulation: Simulation) -> None:
        self.submit, self.record_gap = link.submit, link.record_gap
        self._link = link
        self._station = station
        self._has_thermometer = simulation.thermometer
        self._orders: Orders | None = None
        self._followed: Future[None] = Future()
        self._following = threading.Lock()
        self._state: SimulatorState | None = None
        self._read_thermometer(simulation.state)

    def check_in(self, report: WorkerReport) -> Orders:
        orders = self._link.check_in(report)
        if orders != self._orders or (self._followed.done() and self._followed.exception()):
            self._orders, self._followed = orders, Future()
            threading.Thread(target=self._follow, args=[self._followed], daemon=True).start()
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
        except (LinkError, BadInputError, DeviceError) as error:
            followed.set_exception(LinkError(str(error)))
        else:
            followed.set_result(None)

    def _adjust(self, state: SimulatorState | None) -> None:
        try:
            if self._station.adjust and state and state != self._state:
                self._station.adjust(state)
                self._state = state
                self._read_thermometer(state)
        except BadInputError as error:
            _log.error("the simulated rig stays as it is: %s", error)

    def _read_thermometer(self, state: SimulatorState) -> None:
        self._station.temperature_c = state.temperature_c if self._has_thermometer else None

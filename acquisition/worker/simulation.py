"""The worker's part in a simulated rig."""

import logging
from typing import Any

from boltwatch.acquisition.backends.settings import Simulation
from boltwatch.acquisition.backends.simulator.state import SimulatorState
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.acquisition.worker.station import Station

_log = logging.getLogger(__name__)


class SimulatorFollower:
    """Keeps a simulated rig in the state that the service asks for. On other rigs it is idle."""

    def __init__(self, settings: AcquisitionSettings, station: Station) -> None:
        device = settings.device
        self._adjust = station.adjust
        self._has_thermometer = isinstance(device, Simulation) and device.thermometer
        self._state = device.state if isinstance(device, Simulation) else SimulatorState()
        self._followed: dict[str, Any] | None = None

    @property
    def temperature_c(self) -> float | None:
        return self._state.temperature_c if self._has_thermometer else None

    def follow(self, wanted: dict[str, Any] | None) -> None:
        """Raises `DeviceError` if the emulator is out of reach."""
        if self._adjust is None or wanted is None or wanted == self._followed:
            return
        try:
            state = SimulatorState.model_validate(wanted)
            self._adjust(state)
            self._state = state
        except ValueError as error:
            _log.error("the simulated rig stays as it is: %s", error)
        self._followed = wanted


def with_rig_band(settings: AcquisitionSettings) -> AcquisitionSettings:
    """Fill in the band of a simulated structure's modes, where the settings name none."""
    if not (isinstance(settings.device, Simulation) and settings.band_is_the_rigs):
        return settings
    from boltwatch.acquisition.backends.simulator.rig import SimulatedRig

    band_hz = SimulatedRig(settings.device.design, settings.sample_rate_hz).band_hz
    excitation = settings.excitation.model_copy(update={"band_hz": band_hz})
    return settings.model_copy(update={"excitation": excitation})

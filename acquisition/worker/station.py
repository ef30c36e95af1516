"""From a rig's settings to its device."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout

from boltwatch.acquisition.backends.ni.settings import NiSettings
from boltwatch.acquisition.backends.replay.device import ReplayDevice, ReplaySettings
from boltwatch.acquisition.backends.settings import EmulatorSettings, SimulatedSettings
from boltwatch.acquisition.backends.simulator.state import SimulatorState
from boltwatch.acquisition.device import Device, DeviceError, Recovery, Thermometers
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.records.record import Conditions


class SimulatorControls(Protocol):
    def adjust(self, state: SimulatorState) -> None: ...

    def live_state(self) -> SimulatorState: ...


@dataclass
class Station:
    """A device, with what the `Device` interface leaves out."""

    device: Device
    identity: str | None = None
    """Names hardware that only one process may use."""
    simulator: SimulatorControls | None = None
    thermometers: Thermometers | None = None
    read_conditions: Callable[[], Conditions] = Conditions
    """What a tachometer shows now, or a replayed recording states."""

    @contextmanager
    def connected(self) -> Iterator[Device]:
        """Have the device alone, with its output at 0 V. The caller zeroes it after shaking."""
        with hold_device(self.identity) if self.identity else nullcontext(), closing(self.device):
            self.device.connect()
            self.device.zero_output()
            yield self.device


def build_station(settings: AcquisitionSettings, emulator_address: str | None = None) -> Station:
    """Touches nothing. Each backend is imported only for a rig that uses it."""
    match device := settings.device:
        case SimulatedSettings():
            from boltwatch.acquisition.backends.simulator.device import SimulatedDevice
            from boltwatch.acquisition.backends.simulator.thermometers import SimulatedThermometers

            simulated = SimulatedDevice(device.design, device.state, device.speed)
            station = Station(simulated, simulator=simulated)
            if device.design.thermometers:
                station.thermometers = SimulatedThermometers(device.design, simulated.live_state)
            return station
        case EmulatorSettings():
            from boltwatch.acquisition.backends.emulator.control import EmulatorControl
            from boltwatch.acquisition.backends.emulator.wiring import emulated_ni_settings

            assert emulator_address is not None, "whoever builds the device starts its emulator"
            wiring = emulated_ni_settings(emulator_address, device.design)
            return replace(_ni_station(wiring), simulator=EmulatorControl(emulator_address))
        case NiSettings():
            return replace(_ni_station(device), identity=device.identity)
        case ReplaySettings():
            replay = ReplayDevice(device, settings.segment_s)
            return Station(replay, read_conditions=replay.conditions)


def _ni_station(settings: NiSettings) -> Station:
    from boltwatch.acquisition.backends.ni.device import NiDevice
    from boltwatch.acquisition.backends.ni.thermometers import NiThermometers

    thermometers = NiThermometers(settings) if settings.thermometers else None
    return Station(NiDevice(settings), thermometers=thermometers)


@contextmanager
def hold_device(identity: str) -> Iterator[None]:
    """Hold the device, or raise `DeviceError`. The system frees the lock if its holder dies."""
    path = _lock_folder() / f"boltwatch-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.lock"
    lock = FileLock(path, mode=0o666, blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        message = f"another Boltwatch is using {identity}: stop that one first"
        raise DeviceError(message, Recovery.STOP) from error
    except OSError as error:
        message = f"cannot make sure that {identity} is free, as {path} cannot be locked: {error}"
        raise DeviceError(message, Recovery.STOP) from error
    try:
        yield
    finally:
        lock.release()


def _lock_folder() -> Path:
    # Not the temporary folder, which differs between users and between systemd's units.
    if sys.platform == "win32":
        return Path(os.environ["PROGRAMDATA"]) / "Boltwatch"
    return Path("/run/lock" if sys.platform == "linux" else "/tmp")

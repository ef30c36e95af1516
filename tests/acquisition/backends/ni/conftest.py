from contextlib import ExitStack, closing

import numpy as np
import pytest

from boltwatch.acquisition.backends.emulator.wiring import emulated_ni_settings
from boltwatch.acquisition.backends.ni.device import NiDevice
from boltwatch.acquisition.backends.ni.settings import NiSettings
from boltwatch.acquisition.backends.simulator.state import RigDesign
from tests.acquisition.backends.emulator.faulty import FaultyEmulator


@pytest.fixture
def emulator():
    """Its clock stands still, so that no test depends on the machine's speed."""
    with FaultyEmulator(speed=0) as emulator:
        yield emulator


@pytest.fixture
def new_device(emulator):
    """Makes devices for the emulator, with some settings changed."""
    usual = emulated_ni_settings(emulator.address, RigDesign()).model_dump()
    usual["link_timeout_s"] = 20
    with ExitStack() as stack:
        yield lambda **changes: stack.enter_context(
            closing(NiDevice(NiSettings.model_validate(usual | changes)))
        )


@pytest.fixture
def device(new_device):
    device = new_device()
    device.connect()
    return device


@pytest.fixture
def start_streams(emulator):
    """Leaves 1 V on the output, 0.3 s of drive queued and 0.2 s of signal unread."""

    def start(device):
        sensors, shaker = device.open_input(25600, 2), device.open_output(25600, 0.5, 2)
        shaker.write(np.ones(12800))
        sensors.start()
        shaker.start()
        emulator.advance(0.2)
        return sensors, shaker

    return start

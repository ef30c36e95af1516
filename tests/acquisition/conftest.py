import pytest

from boltwatch.acquisition.backends.emulator.control import EmulatorControl


@pytest.fixture
def control(emulator):
    """Of the `emulator` that each folder's tests set up for themselves."""
    return EmulatorControl(emulator.address)

import pytest

from tests.acquisition.backends.emulator.faulty import FaultControl


@pytest.fixture
def control(emulator):
    """Of the `emulator` that each folder's tests set up for themselves."""
    return FaultControl(emulator.address)

"""The buffers between the driver and the modules add neither to the queue nor to the lag."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from boltwatch.acquisition.backends.emulator.server import Emulator
from boltwatch.acquisition.backends.ni import streams
from boltwatch.acquisition.device import DeviceError
from tests.waiting import wait_for


@pytest.fixture(params=["controller", "usb", "ethernet"])
def emulator(request):
    with Emulator(speed=0, bus=request.param) as emulator:
        yield emulator


def test_a_write_is_queued_whole_and_returns_only_when_the_queue_is_back_to_its_length(
    device, emulator, monkeypatch
):
    monkeypatch.setattr(streams, "_PATIENCE_S", 60)
    shaker = device.open_output(25600, 1, 2)
    shaker.write(np.zeros(25600))
    shaker.start()
    with ThreadPoolExecutor() as threads:
        writing = threads.submit(shaker.write, np.zeros(6400))
        wait_for(lambda: emulator.counters().samples_queued == 32000, timeout_s=30)
        emulator.advance(0.2)
        with pytest.raises(TimeoutError):
            writing.result(0.2)
        emulator.advance(0.05)
        writing.result()


@pytest.mark.parametrize("rate_hz", [2048, 25600])
def test_samples_wait_no_more_than_50_ms_for_their_transfer(device, emulator, rate_hz):
    sensors = device.open_input(rate_hz, 2)
    sensors.start()
    for _ in range(20):
        emulator.advance(0.013)
        assert emulator.counters().samples_unread - sensors.unread_samples() <= 0.05 * rate_hz


def test_an_output_that_stands_still_is_not_waited_for_without_end(device, monkeypatch):
    shaker = device.open_output(25600, 0.3, 2)
    shaker.write(np.zeros(7680))
    shaker.start()
    monkeypatch.setattr(streams, "_PATIENCE_S", 0)
    with pytest.raises(DeviceError, match="generates nothing"):
        shaker.write(np.zeros(256))

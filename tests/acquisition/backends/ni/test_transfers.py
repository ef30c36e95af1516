"""The buffers between the driver and the modules add neither to the queue nor to the lag."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from boltwatch.acquisition.backends.emulator import calls
from boltwatch.acquisition.backends.emulator.messages import Attribute
from boltwatch.acquisition.backends.emulator.server import Emulator
from boltwatch.acquisition.backends.emulator.tasks import Task
from boltwatch.acquisition.backends.ni import streams
from boltwatch.acquisition.device import DeviceError
from tests.waiting import wait_for

# NI's documentation gives none of these sizes. They are large, so that relying on small ones fails.
_DEFAULT_USB_TRANSFER_BYTES = 32768
_USB_TRANSFERS_AT_ONCE = 4
_ETHERNET_OUTPUT_BYTES = 131072
_INPUT_SAMPLE_BYTES, _OUTPUT_SAMPLE_BYTES = 4, 2


class EthernetTask(Task):
    bytes_beyond_host = _ETHERNET_OUTPUT_BYTES
    """Drive that has left the host's buffer, making room there, long before it is generated."""

    @property
    def room(self):
        is_generating = self.is_output and self.is_running
        return super().room + is_generating * self.bytes_beyond_host // _OUTPUT_SAMPLE_BYTES


class UsbTask(EthernetTask):
    def verify(self):
        super().verify()
        self.transfer_sizes.setdefault(self._size_attribute, _DEFAULT_USB_TRANSFER_BYTES)

    @property
    def _size_attribute(self):
        return Attribute[f"CHANNEL_{'AO' if self.is_output else 'AI'}_USB_XFER_REQ_SIZE"]

    @property
    def bytes_beyond_host(self):
        return _USB_TRANSFERS_AT_ONCE * self.transfer_sizes[self._size_attribute]

    @property
    def readable(self):
        """Samples reach the host in whole transfers."""
        size_bytes = self.transfer_sizes[self._size_attribute]
        per_transfer = max(size_bytes // (_INPUT_SAMPLE_BYTES * len(self.channels)), 1)
        return self.queue.count - self.converted % per_transfer


@pytest.fixture(params=[Task, UsbTask, EthernetTask])
def emulator(request, monkeypatch):
    monkeypatch.setattr(calls, "Task", request.param)
    with Emulator(speed=0) as emulator:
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

"""The NI-9234's input and the NI-9263's output: two tasks, each on its own clock."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Literal

import nidaqmx
import numpy as np
from nidaqmx.constants import (
    AccelSensitivityUnits,
    AccelUnits,
    AcquisitionType,
    Coupling,
    ExcitationSource,
    ForceIEPESensorSensitivityUnits,
    ForceUnits,
    OverwriteMode,
    RegenerationMode,
    TaskMode,
)
from nidaqmx.error_codes import DAQmxErrors as Code
from nidaqmx.stream_readers import AnalogMultiChannelReader
from nidaqmx.stream_writers import AnalogSingleChannelWriter
from numpy.typing import NDArray

from boltwatch.acquisition.backends.ni.driver import discard, has_stopped
from boltwatch.acquisition.backends.ni.errors import driver_errors
from boltwatch.acquisition.backends.ni.sensors import (
    IEPE_CURRENT_A,
    INPUT_RANGE_V,
    Accelerometer,
    ForceSensor,
    VibrationSensor,
)
from boltwatch.acquisition.device import (
    LONGEST_WRITE_S,
    LOWEST_OUTPUT_RATE_HZ,
    DeviceError,
    Recovery,
)
from boltwatch.records.units import STANDARD_GRAVITY

_PATIENCE_S = 2.0  # Beyond a block's own duration. A timeout costs the block, so be generous.
_BUFFER_STEP = 256
_SHORTEST_POLL_S, _LONGEST_POLL_S = 0.01, 0.05
_LONGEST_TRANSFER_S = 0.05
_PACKET_BYTES = 512
_SAMPLE_BYTES = {"input": 4, "output": 2}
_UNSUPPORTED_CODES = (Code.ATTRIBUTE_NOT_SUPPORTED_IN_TASK_CONTEXT, Code.ATTR_NOT_SUPPORTED)


class _Stream:
    """A continuous task, whose channels have been added."""

    def __init__(self, task: nidaqmx.Task, sample_rate_hz: float) -> None:
        self._task = task
        self._is_open = True
        self._is_started = False
        self._closing = threading.Lock()
        # The NI-9234 refuses to tell any property until it has a sample clock.
        task.timing.cfg_samp_clk_timing(sample_rate_hz, sample_mode=AcquisitionType.CONTINUOUS)
        self.sample_rate_hz = float(task.timing.samp_clk_rate)

    def start(self) -> None:
        with self._trying_to("start the stream", is_streaming=False):
            self._task.start()
        self._is_started = True

    def close(self) -> None:
        with self._closing:  # A second thread must not return before the module is free.
            if self._is_open:
                self._is_open = False
                discard(self._task)

    @contextmanager
    def _trying_to(self, action: str, *, is_streaming: bool = True) -> Iterator[None]:
        # A server knows tasks by name, so a closed stream could reach its successor.
        if not self._is_open:
            raise DeviceError(f"Could not {action}: the stream is closed.", Recovery.RESTART)
        with driver_errors(action, is_streaming=is_streaming):
            yield

    def _buffer_size(self, duration_s: float) -> int:
        """Leave a little over, for blocks whose length was rounded up."""
        return _BUFFER_STEP * (math.ceil(duration_s * self.sample_rate_hz / _BUFFER_STEP) + 1)

    def _timeout_s(self, sample_count: int) -> float:
        return sample_count / self.sample_rate_hz + _PATIENCE_S


class NiInput(_Stream):
    """Every sensor in one task, so that they are sampled together."""

    def __init__(
        self,
        task: nidaqmx.Task,
        sensors: Sequence[VibrationSensor],
        sample_rate_hz: float,
        buffer_s: float,
        settle_s: float,
    ) -> None:
        gains = [sensor.polarity * _add_sensor(task, sensor) for sensor in sensors]
        super().__init__(task, sample_rate_hz)
        task.in_stream.input_buf_size = self._buffer_size(buffer_s)
        task.in_stream.overwrite = OverwriteMode.DO_NOT_OVERWRITE_UNREAD_SAMPLES
        task.in_stream.auto_start = False  # Or a read would restart a stopped task, hiding a gap.
        _limit_usb_transfers(task, "input", self.sample_rate_hz * len(sensors))
        # Do the slow part of starting now, before there is a running output for it to hold up.
        task.control(TaskMode.TASK_COMMIT)
        self._reader = AnalogMultiChannelReader(task.in_stream)
        self._reader.verify_array_shape = False  # It costs a round trip for each block.
        self._gains = np.array(gains)[:, np.newaxis]
        self._delays = [round(sensor.delay_s * self.sample_rate_hz) for sensor in sensors]
        self._held_back = np.zeros((len(sensors), max(self._delays)), np.float32)
        self.channels = tuple(sensor.describe() for sensor in sensors)
        self.settle_s = settle_s

    def read(self, sample_count: int) -> NDArray[np.float32]:
        block = np.empty((len(self.channels), sample_count))
        with self._trying_to("read the sensors"):
            count = self._reader.read_many_sample(
                block, sample_count, self._timeout_s(sample_count)
            )
        if count != sample_count:
            # The driver packs a short block at the front, so its rows are not the channels.
            raise DeviceError(
                f"The input gave {count} of {sample_count} samples.", Recovery.RESTART
            )
        return self._aligned((block * self._gains).astype(np.float32))

    def unread_samples(self) -> int:
        with self._trying_to("follow the input"):
            return int(self._task.in_stream.avail_samp_per_chan)

    def _aligned(self, block: NDArray[np.float32]) -> NDArray[np.float32]:
        """Hold each channel back until the latest sensor has caught up."""
        if not self._held_back.size:
            return block
        count = block.shape[1]
        joined = np.hstack([self._held_back, block])
        self._held_back = joined[:, count:]
        rows = zip(joined, self._delays, strict=True)
        return np.array([row[delay : delay + count] for row, delay in rows])


class NiOutput(_Stream):
    """Paced by the count of samples generated, and never by a full buffer.

    So the driver takes each block whole, and whatever a USB or Ethernet chassis buffers on its own
    is part of the queue instead of adding to it.
    """

    def __init__(
        self,
        task: nidaqmx.Task,
        channel: str,
        sample_rate_hz: float,
        queue_s: float,
        limit_v: float,
    ) -> None:
        task.ao_channels.add_ao_voltage_chan(channel, min_val=-limit_v, max_val=limit_v)
        super().__init__(task, max(sample_rate_hz, LOWEST_OUTPUT_RATE_HZ))
        # By default the buffer would repeat, and go on shaking after our death.
        task.out_stream.regen_mode = RegenerationMode.DONT_ALLOW_REGENERATION
        task.out_stream.output_buf_size = self._buffer_size(queue_s + LONGEST_WRITE_S)
        _limit_usb_transfers(task, "output", self.sample_rate_hz)
        self._writer = AnalogSingleChannelWriter(task.out_stream, auto_start=False)
        self._writer.verify_array_shape = False
        self._queue_samples = math.ceil(queue_s * self.sample_rate_hz)
        self._written = self._generated = 0

    def write(self, drive_v: NDArray[np.float64]) -> None:
        # The local driver takes only this layout, and `nidaqmx` lets NaN through.
        block = np.ascontiguousarray(drive_v, dtype=np.float64)
        if not np.isfinite(block).all():
            raise DeviceError(
                "A drive sample was not finite. This is a bug in Boltwatch: report it.",
                Recovery.STOP,
            )
        with self._trying_to("write the drive"):
            count = self._writer.write_many_sample(block, self._timeout_s(block.size))
        self._written += count
        if count != block.size:
            raise DeviceError(f"The output took {count} of {block.size} samples.", Recovery.RESTART)
        if self._is_started:
            self._wait_for_queue(self._timeout_s(block.size))

    def queued_samples(self) -> int:
        if not self._is_started:
            return self._written
        with self._trying_to("follow the output"):
            self._generated = int(self._task.out_stream.total_samp_per_chan_generated)
        return max(self._written - self._generated, 0)

    def abort(self) -> bool:
        """Close it under a thread that is writing. Returns whether it had stopped by itself."""
        had_stopped = False
        with self._closing, suppress(nidaqmx.DaqError):
            if self._is_open:
                had_stopped = has_stopped(self._task)
                self._task.control(TaskMode.TASK_ABORT)
        self.close()
        return had_stopped

    def _wait_for_queue(self, timeout_s: float) -> None:
        deadline_s = time.monotonic() + timeout_s
        queued = self._written - self._generated  # At most. A writer that is behind need not ask.
        if queued > self._queue_samples:
            queued = self.queued_samples()
        while queued > self._queue_samples:
            excess_s = (queued - self._queue_samples) / self.sample_rate_hz
            time.sleep(min(max(excess_s, _SHORTEST_POLL_S), _LONGEST_POLL_S))
            earlier, queued = queued, self.queued_samples()
            if queued == earlier:
                with self._trying_to("write the drive"):
                    self._task.is_task_done()  # It raises whatever halted the task.
                if time.monotonic() > deadline_s:
                    raise DeviceError(
                        "The output module generates nothing. If this repeats, reseat it.",
                        Recovery.RESTART,
                    )


def _add_sensor(task: nidaqmx.Task, sensor: VibrationSensor) -> float:
    """Add its channel, and return the factor from what the driver reads to SI units."""
    if isinstance(sensor, Accelerometer) and sensor.iepe:
        # The range is fixed. Ask for a little less, so that rounding cannot exceed it.
        limit_g = 0.99 * INPUT_RANGE_V * 1000 / sensor.sensitivity_mv_per_g
        channel = task.ai_channels.add_ai_accel_chan(
            sensor.channel,
            min_val=-limit_g,
            max_val=limit_g,
            units=AccelUnits.G,
            sensitivity=sensor.sensitivity_mv_per_g,
            sensitivity_units=AccelSensitivityUnits.MILLIVOLTS_PER_G,
            current_excit_source=ExcitationSource.INTERNAL,
            current_excit_val=IEPE_CURRENT_A,
        )
        gain = STANDARD_GRAVITY
    elif isinstance(sensor, ForceSensor) and sensor.iepe:
        limit_n = 0.99 * INPUT_RANGE_V * sensor.si_per_v
        channel = task.ai_channels.add_ai_force_iepe_chan(
            sensor.channel,
            min_val=-limit_n,
            max_val=limit_n,
            units=ForceUnits.NEWTONS,
            sensitivity=sensor.sensitivity_mv_per_n,
            sensitivity_units=ForceIEPESensorSensitivityUnits.MILLIVOLTS_PER_NEWTON,
            current_excit_source=ExcitationSource.INTERNAL,
            current_excit_val=IEPE_CURRENT_A,
        )
        gain = 1.0
    else:
        channel = task.ai_channels.add_ai_voltage_chan(
            sensor.channel, min_val=-INPUT_RANGE_V, max_val=INPUT_RANGE_V
        )
        gain = sensor.si_per_v
    # IEPE needs AC coupling, and the same filter on every channel cancels in their ratio.
    channel.ai_coupling = Coupling.AC
    return gain


def _limit_usb_transfers(
    task: nidaqmx.Task, role: Literal["input", "output"], samples_per_s: float
) -> None:
    """Keep the transfers of a USB chassis short, since samples grow old while one fills.

    `samples_per_s` is over all channels. A chassis on another bus is left as it is.
    """
    most_bytes = _LONGEST_TRANSFER_S * samples_per_s * _SAMPLE_BYTES[role]
    size_bytes = max(2 ** math.floor(math.log2(most_bytes)), _PACKET_BYTES)
    try:
        # Asking first finds out at once whether the property exists. A setting may be refused late.
        if role == "input" and task.ai_channels.all.ai_usb_xfer_req_size > size_bytes:
            task.ai_channels.all.ai_usb_xfer_req_size = size_bytes
        if role == "output" and task.ao_channels.all.ao_usb_xfer_req_size > size_bytes:
            task.ao_channels.all.ao_usb_xfer_req_size = size_bytes
    except nidaqmx.DaqError as error:
        if error.error_code not in _UNSUPPORTED_CODES:
            raise

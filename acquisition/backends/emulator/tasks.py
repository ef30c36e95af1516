"""A task as the driver keeps it: its settings, its clock and its buffer."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np
from nidaqmx.error_codes import DAQmxErrors as Code
from numpy.typing import NDArray

from boltwatch.acquisition.backends.emulator.messages import Attribute
from boltwatch.acquisition.backends.ni.sensors import IEPE_CURRENT_A, module_of

_INPUT_TOP_RATE_HZ = 51200
_INPUT_LARGEST_DIVISOR = 31
_OUTPUT_TOP_RATE_HZ = 100_000
_OUTPUT_TIMEBASE_HZ = 80e6
_OUTPUT_RANGE_V = 10.0
_DEFAULT_INPUT_BUFFER = 100_000


class DriverError(Exception):
    """A status code that the driver would return."""

    def __init__(self, code: int, text: str, samples_moved: int = 0) -> None:
        super().__init__(text)
        self.code = int(code)
        self.samples_moved = samples_moved


class SampleQueue:
    """First in, first out, along the last axis."""

    def __init__(self) -> None:
        self._blocks: deque[NDArray[np.float64]] = deque()
        self.count = 0

    def put(self, block: NDArray[np.float64]) -> None:
        self._blocks.append(block)
        self.count += block.shape[-1]

    def take(self, count: int) -> NDArray[np.float64]:
        """Remove `count` samples, which must be there."""
        self.count -= count
        parts = []
        while count:
            block = self._blocks.popleft()
            parts.append(block[..., :count])
            if block.shape[-1] > count:
                self._blocks.appendleft(block[..., count:])
            count -= parts[-1].shape[-1]
        return np.concatenate(parts, axis=-1) if parts else np.empty(0)


@dataclass
class TaskChannel:
    """A physical channel, and how a task uses it."""

    name: str
    minimum: float
    maximum: float
    units_per_v: float = 1.0
    iepe_current_a: float = 0.0
    is_ac_coupled: bool = True
    product: str | None = None
    """The kind of module that a thermometer needs."""

    @property
    def is_output(self) -> bool:
        return "/ao" in self.name


@dataclass(eq=False)
class Task:
    """Its defaults are the driver's, including those that are unsafe for a shaker."""

    name: str
    channels: list[TaskChannel] = field(default_factory=list)
    requested_rate_hz: float | None = None
    buffer_size: int | None = None
    transfer_sizes: dict[Attribute, int] = field(default_factory=dict)
    """In bytes. Only a USB chassis has any."""
    regenerates: bool = True
    starts_on_read: bool = True
    is_running: bool = False
    holds_modules: bool = False
    has_session: bool = True
    """False once the server has forgotten it, although the driver has not."""
    failure: DriverError | None = None
    """Why it halted. Every read and write repeats this until the task is stopped."""
    queue: SampleQueue = field(default_factory=SampleQueue)
    converted: int = 0
    """Samples acquired or generated since the start."""
    transferred: int = 0
    """Samples read or written by the client."""
    elapsed_s: float = 0.0
    _repeated: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))

    @property
    def is_output(self) -> bool:
        return any(channel.is_output for channel in self.channels)

    @property
    def is_slow(self) -> bool:
        """Whether it holds thermometers, which are read on demand."""
        return any(channel.product for channel in self.channels)

    @property
    def modules(self) -> set[str]:
        return {module_of(channel.name) for channel in self.channels}

    @property
    def rate_hz(self) -> float:
        """The rate granted: an input moves up its ladder, an output divides its timebase."""
        asked_hz = self.requested_rate_hz
        if asked_hz is None:
            raise DriverError(Code.SAMP_CLK_RATE_MUST_BE_SPECD, "The task has no sample clock.")
        if not 0 < asked_hz <= (_OUTPUT_TOP_RATE_HZ if self.is_output else _INPUT_TOP_RATE_HZ):
            raise _unsupported(f"a sample rate of {asked_hz:g}")
        if self.is_output:
            return _OUTPUT_TIMEBASE_HZ / round(_OUTPUT_TIMEBASE_HZ / asked_hz)
        divisor = math.floor(_INPUT_TOP_RATE_HZ / asked_hz + 1e-9)
        return _INPUT_TOP_RATE_HZ / min(divisor, _INPUT_LARGEST_DIVISOR)

    @property
    def room(self) -> int:
        return (self.buffer_size or _DEFAULT_INPUT_BUFFER) - self.queue.count

    @property
    def readable(self) -> int:
        """Samples of an input that have reached the host: on a controller, all of them."""
        return self.queue.count

    def verify(self) -> None:
        """Like the driver, judge the settings only once they are used or asked for."""
        if not self.channels:
            raise DriverError(Code.CAN_NOT_PERFORM_OP_WHEN_NO_CHANS_IN_TASK, "No channels.")
        if self.is_slow and self.requested_rate_hz is not None:
            raise _unsupported("a sample clock, as emulated")
        if self.requested_rate_hz is not None or not (self.is_output or self.is_slow):
            _ = self.rate_hz
        for channel in self.channels:
            if channel.iepe_current_a not in (0, IEPE_CURRENT_A):
                raise _unsupported(f"an IEPE current of {channel.iepe_current_a:g} A")
            if channel.iepe_current_a and not channel.is_ac_coupled:
                raise _unsupported("IEPE with DC coupling")
            limit = _OUTPUT_RANGE_V if channel.is_output else math.inf
            if not -limit <= channel.minimum < channel.maximum <= limit:
                raise _unsupported(f"a range of {channel.minimum:g} to {channel.maximum:g}")

    def check_values(self, drive_v: NDArray[np.float64]) -> None:
        channel = self.channels[0]
        if not np.all((channel.minimum <= drive_v) & (drive_v <= channel.maximum)):
            raise DriverError(Code.INVALID_AO_DATA_WRITE, "A value is outside the task's range.")

    def enqueue(self, drive_v: NDArray[np.float64]) -> None:
        self.queue.put(drive_v)
        self.transferred += drive_v.size
        if self.regenerates and self.buffer_size:
            self._repeated = np.concatenate([self._repeated, drive_v])[-self.buffer_size :]

    def samples_due(self, duration_s: float) -> int:
        """Let time pass on this task's clock, and return how many conversions that makes."""
        self.elapsed_s += duration_s
        return math.floor(self.elapsed_s * self.rate_hz + 1e-6) - self.converted

    def last_times_s(self, count: int) -> NDArray[np.float64]:
        """Of the last samples that have fallen due, counted from now by the task's own clock."""
        last = math.floor(self.elapsed_s * self.rate_hz + 1e-6)
        return np.arange(last - count + 1, last + 1) / self.rate_hz - self.elapsed_s

    def generate(self, count: int) -> NDArray[np.float64]:
        """Return the next `count` samples of the drive, or fewer if it has run dry."""
        while self.regenerates and self.queue.count < count:
            self.queue.put(self._repeated)
        drive_v = self.queue.take(min(count, self.queue.count))
        self.converted += drive_v.size
        return drive_v

    def halt(self, failure: DriverError) -> None:
        """Stop converting, but keep the modules until the client stops or clears the task."""
        self.is_running = False
        self.failure = failure

    def stop(self) -> None:
        self.is_running = self.holds_modules = False
        self.failure = None
        self.queue = SampleQueue()
        self.converted = self.transferred = 0
        self.elapsed_s = 0.0


def _unsupported(setting: str) -> DriverError:
    return DriverError(Code.INVALID_ATTRIBUTE_VALUE, f"The module does not support {setting}.")

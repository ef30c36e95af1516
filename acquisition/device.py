"""What the worker needs from a device. Input and output are separate streams and clocks.

One thread reads and another writes. Every failure is a `DeviceError`, and every `close` may be
called twice.
"""

from enum import Enum, auto
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from boltwatch.records.record import Channel

LONGEST_WRITE_S = 6.0
"""Every output has this much room beyond its queue: half a period of the slowest sine, and more."""
LOWEST_OUTPUT_RATE_HZ = 25600.0
"""The output is a staircase. Run at a slow input's rate, its images would shake the rig nearly as
hard as the drive does, and the input's filter would hide them from the limits."""
LONGEST_CALL_S = 30.0
"""A thread that has been in a call to a device for this long is given up."""


class DeviceError(Exception):
    """The device failed. The message names the cause and, where there is one, the fix."""

    def __init__(self, message: str, recovery: "Recovery") -> None:
        super().__init__(message)
        self.recovery = recovery


class Recovery(Enum):
    """What the worker does once it has closed both streams and tried to write 0 V."""

    RESTART = auto()
    """Samples were lost: record the gap and open the streams again."""
    RECONNECT = auto()
    """The device is absent, busy or unreachable: connect again, with back-off."""
    STOP = auto()
    """Trying again cannot help: stay stopped until an operator has acted."""
    FINISHED = auto()
    """There is no more signal, and nothing is wrong."""


class InputStream(Protocol):
    """The sensors, sampled together. Channel 0 is the reference, if the rig has one."""

    @property
    def sample_rate_hz(self) -> float:
        """The rate that the device granted, which may not be the one asked for."""

    @property
    def channels(self) -> tuple[Channel, ...]: ...

    @property
    def settle_s(self) -> float:
        """How much signal to discard after `start`, with the shaker at rest."""

    def start(self) -> None: ...

    def read(self, sample_count: int) -> NDArray[np.float32]:
        """Wait for the next block: shape (channels, sample_count), in SI units, never short."""

    def unread_samples(self) -> int:
        """How many samples of each channel are known to wait for a `read`."""

    def close(self) -> None: ...


class OutputStream(Protocol):
    """The shaker's drive. It never repeats itself, so it fails if its queue runs dry."""

    @property
    def sample_rate_hz(self) -> float:
        """The rate that the device granted, which may differ from the input's."""

    def write(self, drive_v: NDArray[np.float64]) -> None:
        """Queue a block whole, then wait until no more than the queue's length is left to play.

        A block that waited for room would be queued in part. Fill the queue before `start`.
        """

    def start(self) -> None: ...

    def queued_samples(self) -> int:
        """How many of the samples written have not been generated yet."""

    def close(self) -> None:
        """Stop at once. The output may hold its last value until `Device.zero_output`."""


class Thermometers(Protocol):
    """Slow, and apart from the streams. A `read` opens them if they are not open."""

    def read(self) -> dict[str, float]:
        """Wait for one reading of each, in degrees Celsius, by name. After a failure, `close`."""

    def close(self) -> None: ...


class Device(Protocol):
    """Building a device touches nothing; `connect` does."""

    def connect(self) -> None:
        """Reach the device and clear whatever an earlier worker left running on it."""

    def zero_output(self) -> None:
        """Step the output to 0 V. No output stream may be open."""

    def cut_output(self) -> bool:
        """Drop the queued drive and step to 0 V, without waiting for any read or write.

        Any thread may call it. Afterwards the open streams are fit only to be closed.
        Returns whether the output had already stopped by itself.
        """

    def open_input(self, sample_rate_hz: float, buffer_s: float) -> InputStream: ...

    def open_output(
        self, sample_rate_hz: float, queue_s: float, limit_v: float
    ) -> OutputStream: ...

    def close(self) -> None: ...

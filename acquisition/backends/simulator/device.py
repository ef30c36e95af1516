"""The simulated rig as a `Device`. On a slow machine its time waits, and no sample is lost."""

import math
import threading
import time

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.backends.simulator.rig import SimulatedRig, refuse_if_lost
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.device import LOWEST_OUTPUT_RATE_HZ, DeviceError, Recovery
from boltwatch.records.record import Channel

_OUTPUT_TIMEBASE_HZ = 20e6
"""The output divides this by a whole number, as a cDAQ does: 25600 S/s becomes 25608.2."""
_PATIENCE_S = 30.0
_MOST_CATCH_UP_S = 0.25


class SimulatedOutput:
    """A queue that the input's clock empties, at the output's own rate."""

    def __init__(self, sample_rate_hz: float, queue_s: float, limit_v: float) -> None:
        self.sample_rate_hz = _OUTPUT_TIMEBASE_HZ / round(_OUTPUT_TIMEBASE_HZ / sample_rate_hz)
        self.last_v = 0.0
        self.is_running = False
        self._capacity = math.ceil(queue_s * self.sample_rate_hz)
        self._limit_v = limit_v
        self._queue = np.empty(0)
        self._position = 0.0
        self._changed = threading.Condition()

    def write(self, drive_v: NDArray[np.float64]) -> None:
        if not (np.abs(drive_v) <= self._limit_v).all():
            raise DeviceError(f"the drive is beyond {self._limit_v:g} V", Recovery.STOP)
        with self._changed:
            self._queue = np.concatenate([self._queue, drive_v])
            self._changed.notify_all()
            self._changed.wait_for(
                lambda: len(self._queue) <= self._capacity or not self.is_running
            )

    def start(self) -> None:
        self.is_running = True

    def queued_samples(self) -> int:
        return len(self._queue)

    def close(self) -> None:
        with self._changed:
            self.is_running = False
            self._changed.notify_all()

    def cut(self) -> bool:
        """Close and step to 0 V. Returns whether the queue was empty."""
        self.close()
        self.last_v = 0.0
        return not self.queued_samples()

    def play(self, sample_count: int, sample_rate_hz: float) -> NDArray[np.float64]:
        """The drive at the input's next samples, whose filter smooths the output's staircase."""
        step = self.sample_rate_hz / sample_rate_hz
        positions = self._position + step * np.arange(sample_count)
        played, next_position = divmod(self._position + step * sample_count, 1)
        needed = int(played) + 1
        with self._changed:
            if not self._changed.wait_for(
                lambda: len(self._queue) >= needed or not self.is_running, _PATIENCE_S
            ):
                self.is_running = False
                raise DeviceError("the simulated output ran dry", Recovery.RESTART)
            if not self.is_running:
                return np.full(sample_count, self.last_v)
            samples, self._queue = self._queue[:needed], self._queue[int(played) :]
            self._changed.notify_all()
        self._position, self.last_v = next_position, float(samples[int(played)])
        return np.asarray(np.interp(positions, np.arange(len(samples)), samples))


class SimulatedDevice:
    """Use `adjust` from the thread that reads."""

    def __init__(self, design: RigDesign, state: SimulatorState, speed: float = 1.0) -> None:
        self.state = state
        self.speed = speed
        self.output: SimulatedOutput | None = None
        self._design = design
        self._rig: SimulatedRig | None = None

    @property
    def output_v(self) -> float:
        """The voltage on the amplifier. As on hardware, a stopped output holds its last value."""
        return self.output.last_v if self.output else 0.0

    def live_state(self) -> SimulatorState:
        """How far the signal has come towards `state`."""
        return self._rig.live_state if self._rig else self.state

    def adjust(self, state: SimulatorState) -> None:
        self._design.check(state)
        self.state = state

    def connect(self) -> None:
        refuse_if_lost(self.state)

    def zero_output(self) -> None:
        refuse_if_lost(self.state)
        self.output = None

    def cut_output(self) -> bool:
        return self.output is not None and self.output.cut()

    def open_input(self, sample_rate_hz: float, buffer_s: float) -> "SimulatedInput":
        refuse_if_lost(self.state)
        # The rig is kept, so that its seeded noise does not repeat after a restart of the input.
        if self._rig is None or self._rig.sample_rate_hz != sample_rate_hz:
            self._rig = SimulatedRig(self._design, sample_rate_hz, self.state)
        self._rig.adjust(self.state)
        self._rig.catch_up()
        return SimulatedInput(self, self._rig)

    def open_output(self, sample_rate_hz: float, queue_s: float, limit_v: float) -> SimulatedOutput:
        refuse_if_lost(self.state)
        self.output = SimulatedOutput(max(sample_rate_hz, LOWEST_OUTPUT_RATE_HZ), queue_s, limit_v)
        return self.output

    def close(self) -> None:
        if self.output:
            self.output.close()


class SimulatedInput:
    """Each read moves the rig on by one block, no sooner than `speed` allows."""

    settle_s = 0.0

    def __init__(self, device: SimulatedDevice, rig: SimulatedRig) -> None:
        self.sample_rate_hz = rig.sample_rate_hz
        self.channels: tuple[Channel, ...] = rig.channels
        self._device = device
        self._rig = rig
        self._due_s = 0.0

    def start(self) -> None:
        self._due_s = time.monotonic()

    def read(self, sample_count: int) -> NDArray[np.float32]:
        device, output = self._device, self._device.output
        self._keep_pace(sample_count / self.sample_rate_hz / device.speed)
        self._rig.adjust(device.state)
        if output is None:
            return self._rig.respond(np.zeros(sample_count))
        return self._rig.respond(output.play(sample_count, self.sample_rate_hz))

    def unread_samples(self) -> int:
        """None wait, since each is made when it is read."""
        return 0

    def close(self) -> None:
        """It holds nothing."""

    def _keep_pace(self, duration_s: float) -> None:
        now_s = time.monotonic()
        self._due_s = max(self._due_s + duration_s, now_s - _MOST_CATCH_UP_S)
        time.sleep(max(self._due_s - now_s, 0))

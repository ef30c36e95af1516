"""The cDAQ and its driver. Time passes only in `advance`, and the caller holds the lock."""

from collections import Counter

import numpy as np
from nidaqmx.error_codes import DAQmxErrors as Code
from numpy.typing import NDArray

from boltwatch.acquisition.backends.emulator.bench import Bench
from boltwatch.acquisition.backends.emulator.control import Counters
from boltwatch.acquisition.backends.emulator.tasks import DriverError, Task, TaskChannel
from boltwatch.acquisition.backends.emulator.wiring import (
    OUTPUT_CHANNEL,
    OUTPUT_MODULE,
    fitted_modules,
)
from boltwatch.acquisition.backends.ni.sensors import module_of
from boltwatch.acquisition.backends.simulator.state import SimulatorState

_WRONG_MEASUREMENT_TYPE = Code(-200431)
_RTD_CONVERSION_S = 0.2
_THERMOCOUPLE_CONVERSION_S = 0.07
"""For each channel, and for the cold junction and the zero."""


class Chassis:
    """Tasks stay until they are cleared, whatever becomes of the client that made them."""

    def __init__(self, bench: Bench, clock_drift_ppm: float) -> None:
        self.bench = bench
        self.modules = fitted_modules((*bench.sensors, *bench.thermometers))
        self.tasks: dict[str, Task] = {}
        self.counters = Counters()
        self.output_v = 0.0
        """On the amplifier now. Nothing but a write or a reset changes it."""
        self._output_clock_ratio = 1 + clock_drift_ppm / 1e6

    def task(self, name: str) -> Task:
        if name not in self.tasks or not self.tasks[name].has_session:
            raise DriverError(Code.INVALID_TASK, "The task does not exist.")
        return self.tasks[name]

    def clear(self, name: str) -> None:
        self.tasks.pop(name).halt(DriverError(Code.INVALID_TASK, "The task was cleared."))

    def module(self, name: str) -> str:
        """Return the driver's own spelling, since it ignores letter case."""
        self._check_present()
        for known in self.modules:
            if known.lower() == name.lower():
                return known
        raise DriverError(Code.INVALID_DEVICE_ID, f"There is no device {name}.")

    def add_channel(self, task: Task, channel: TaskChannel, prefix: str) -> None:
        module = self.module(module_of(channel.name))
        channel.name = f"{module}/{channel.name.partition('/')[2].lower()}"
        if channel.name not in self.modules[module][1] or f"/{prefix}" not in channel.name:
            raise DriverError(
                Code.PHYSICAL_CHAN_DOES_NOT_EXIST, f"There is no such channel as {channel.name}."
            )
        if prefix == "ai" and self.modules[module][0] != (channel.product or "NI 9234"):
            raise DriverError(_WRONG_MEASUREMENT_TYPE, f"{module} cannot measure that.")
        if task.channels and task.is_slow != bool(channel.product):
            raise DriverError(
                Code.MULTI_CHAN_TYPES_IN_TASK, "Thermometers have their own task here."
            )
        if any(other.name == channel.name for other in task.channels):
            raise DriverError(Code.CHAN_ALREADY_IN_TASK, f"{channel.name} is already in the task.")
        if task.channels and (task.is_output or channel.is_output):
            raise DriverError(Code.MULTI_CHAN_TYPES_IN_TASK, "An output task has one channel here.")
        task.channels.append(channel)

    def reserve(self, task: Task) -> None:
        self._check_present()
        task.verify()
        for other in self.tasks.values():
            if other is not task and other.holds_modules and other.modules & task.modules:
                raise DriverError(Code.PAL_RESOURCE_RESERVED, f"Reserved by task {other.name}.")
        task.holds_modules = True

    def start(self, task: Task) -> None:
        if task.is_running:
            raise DriverError(Code.CAN_NOT_PERFORM_OP_WHILE_TASK_RUNNING, "The task is running.")
        if task.failure is not None:
            raise task.failure
        self.reserve(task)
        if task.is_slow:
            self._check_thermometers()
        elif not task.is_output:
            if self._running(is_output=False) is not None:
                raise DriverError(Code.PAL_RESOURCE_RESERVED, "The emulator runs one input task.")
            self.bench.sample_at(task.rate_hz)
        elif task.requested_rate_hz is not None and not task.queue.count:
            raise DriverError(Code.OUTPUT_BUFFER_EMPTY, "Write samples before starting.")
        task.is_running = True

    def write_at_once(self, task: Task, value_v: float) -> None:
        if task.requested_rate_hz is not None:
            raise DriverError(Code.INVALID_TIMING_TYPE, "The task is hardware-timed.")
        drive_v = np.array([value_v])
        self.reserve(task)
        task.holds_modules = task.is_running
        task.check_values(drive_v)
        self._put_out(task, drive_v)

    def reset(self, name: str) -> None:
        module = self.module(name)
        self.counters.resets += 1
        for task in self.tasks.values():
            if module in task.modules and task.holds_modules:
                task.stop()
                task.halt(DriverError(Code.RUNTIME_ABORTED_ROUTING, f"{module} was reset."))
        if module == OUTPUT_MODULE:
            self.output_v = 0.0

    def adjust(self, state: SimulatorState) -> None:
        self.bench.adjust(state)
        if state.fault == "lost_device":
            for task in self.tasks.values():
                if task.is_running:
                    task.halt(DriverError(Code.RUNTIME_ABORTED_ROUTING, "The device was removed."))

    def conversion_s(self, task: Task) -> float:
        """Modules convert side by side, each one channel after another."""
        counts = Counter((module_of(channel.name), channel.product) for channel in task.channels)
        return max(
            _RTD_CONVERSION_S * count
            if product == "NI 9217"
            else _THERMOCOUPLE_CONVERSION_S * (count + 2)
            for (_, product), count in counts.items()
        )

    def temperatures_c(self, task: Task) -> list[float]:
        self._check_thermometers()
        return self.bench.temperatures_c([channel.name for channel in task.channels])

    def advance(self, duration_s: float) -> None:
        self.counters.signal_time_s += duration_s
        drive_v = np.append(self.output_v, self._generate(duration_s))
        task = self._running(is_output=False)
        if task is None or not (count := task.samples_due(duration_s)):
            return
        if count > task.room:
            self.counters.overflows += 1
            task.halt(DriverError(Code.SAMPLES_NO_LONGER_AVAILABLE, "The buffer overflowed."))
            return
        seen_v = np.full(count, self.output_v)
        if (output := self._running(is_output=True)) and output.requested_rate_hz is not None:
            # The input's filter smooths the staircase, which runs on another clock.
            drive_s = output.last_times_s(drive_v.size) / self._output_clock_ratio
            seen_v = np.interp(task.last_times_s(count), drive_s, drive_v)
        powered = {channel.name: channel.iepe_current_a > 0 for channel in task.channels}
        volts = self.bench.measure(seen_v, powered, task.converted)
        task.queue.put(volts * [[channel.units_per_v] for channel in task.channels])
        task.converted += count
        self.counters.samples_acquired += count

    def _generate(self, duration_s: float) -> NDArray[np.float64]:
        """Return at least one sample of the amplifier's voltage, evenly over the duration."""
        task = self._running(is_output=True)
        if task is None or task.requested_rate_hz is None:
            return np.array([self.output_v])
        count = task.samples_due(duration_s * self._output_clock_ratio)
        generated_v = task.generate(count)
        self.counters.samples_generated += generated_v.size
        if generated_v.size < count:
            self.counters.underflows += 1
            task.halt(
                DriverError(Code.GEN_STOPPED_TO_PREVENT_REGEN_OF_OLD_SAMPLES, "The buffer ran dry.")
            )
        drive_v = self._put_out(task, generated_v)
        return np.append(drive_v, np.full(max(count, 1) - drive_v.size, self.output_v))

    def _put_out(self, task: Task, drive_v: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the part of the samples that reaches the amplifier."""
        if task.channels[0].name != OUTPUT_CHANNEL or not drive_v.size:
            return drive_v[:0]
        self.output_v = float(drive_v[-1])
        self.counters.peak_v = max(self.counters.peak_v, float(np.abs(drive_v).max()))
        return drive_v

    def _running(self, *, is_output: bool) -> Task | None:
        running = (task for task in self.tasks.values() if task.is_running and not task.is_slow)
        return next((task for task in running if task.is_output == is_output), None)

    def _check_thermometers(self) -> None:
        if self.bench.state.thermometer_fault == "lost_module":
            raise DriverError(Code.DEV_CANNOT_BE_ACCESSED, "The module cannot be accessed.")

    def _check_present(self) -> None:
        if self.bench.state.fault == "lost_device":
            raise DriverError(Code.DEV_CANNOT_BE_ACCESSED, "The device cannot be accessed.")

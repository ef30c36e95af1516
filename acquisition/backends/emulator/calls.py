"""The calls of NI's gRPC Device Server that a streaming rig needs, under NI's names."""

import itertools
import threading
from collections.abc import Callable
from typing import Any

import grpc
import numpy as np
from nidaqmx import SessionInitializationBehavior as Behavior
from nidaqmx.constants import (
    AccelSensitivityUnits,
    AccelUnits,
    AcquisitionType,
    ChannelType,
    CJCSource,
    Coupling,
    ExcitationSource,
    FillMode,
    ForceIEPESensorSensitivityUnits,
    ForceUnits,
    OverwriteMode,
    RegenerationMode,
    TaskMode,
    TemperatureUnits,
)
from nidaqmx.error_codes import DAQmxErrors as Code

from boltwatch.acquisition.backends.emulator.chassis import Chassis
from boltwatch.acquisition.backends.emulator.messages import Attribute
from boltwatch.acquisition.backends.emulator.tasks import DriverError, Task, TaskChannel

Reply = dict[str, Any]
"""The fields of a call's response."""

# No real driver has this version.
_DRIVER_VERSION = {
    Attribute.SYSTEM_NIDAQ_MAJOR_VERSION: 0,
    Attribute.SYSTEM_NIDAQ_MINOR_VERSION: 0,
    Attribute.SYSTEM_NIDAQ_UPDATE_VERSION: 0,
}


class SessionError(Exception):
    """A refusal by the server itself, which has a gRPC status and no driver code."""

    def __init__(self, status: grpc.StatusCode, text: str) -> None:
        super().__init__(text)
        self.status = status


class DriverCalls:
    """Each method named like a call takes its request, with `clock` held, and returns its reply."""

    # ruff: noqa: N802

    def __init__(self, chassis: Chassis, clock: threading.Condition) -> None:
        self._chassis = chassis
        self._clock = clock
        self._unnamed = itertools.count()

    def GetSystemInfoAttributeUInt32(self, request: Any) -> Reply:
        return {"value": _attribute(request, _DRIVER_VERSION)}

    def GetSystemInfoAttributeString(self, request: Any) -> Reply:
        names = ", ".join(self._chassis.modules)
        return {"value": _attribute(request, {Attribute.SYSTEM_DEV_NAMES: names})}

    def GetDeviceAttributeString(self, request: Any) -> Reply:
        product, channels = self._chassis.modules[self._chassis.module(request.device_name)]
        values = {
            Attribute.DEVICE_PRODUCT_TYPE: product,
            Attribute.DEVICE_AI_PHYSICAL_CHANS: ", ".join(c for c in channels if "/ai" in c),
            Attribute.DEVICE_AO_PHYSICAL_CHANS: ", ".join(c for c in channels if "/ao" in c),
        }
        return {"value": _attribute(request, values)}

    def GetErrorString(self, request: Any) -> Reply:
        return {"error_string": f"Status {request.error_code} from the emulator."}

    def ResetDevice(self, request: Any) -> None:
        self._chassis.reset(request.device_name)

    def CreateTask(self, request: Any) -> Reply:
        name = request.session_name or f"_unnamedTask<{next(self._unnamed)}>"
        earlier = self._chassis.tasks.get(name)
        is_new = earlier is None or not earlier.has_session
        if is_new and request.initialization_behavior == Behavior.ATTACH_TO_SERVER_SESSION:
            raise SessionError(grpc.StatusCode.FAILED_PRECONDITION, f"No session {name}.")
        if not is_new and request.initialization_behavior == Behavior.INITIALIZE_SERVER_SESSION:
            raise SessionError(grpc.StatusCode.ALREADY_EXISTS, f"Session {name} exists.")
        if is_new and earlier is not None:
            raise DriverError(Code.DUPLICATE_TASK, f"The driver has a task {name}.")
        self._chassis.tasks.setdefault(name, Task(name))
        return {"task": {"name": name}, "new_session_initialized": is_new}

    def GetTaskAttributeString(self, request: Any) -> Reply:
        return {"value": _attribute(request, {Attribute.TASK_NAME: self._task(request).name})}

    def IsTaskDone(self, request: Any) -> Reply:
        return {"is_task_done": not self._sound_task(request).is_running}

    def TaskControl(self, request: Any) -> None:
        _require(request.action_raw == TaskMode.TASK_COMMIT.value, "committing a task")
        self._chassis.reserve(self._idle_task(request))

    def StartTask(self, request: Any) -> None:
        self._chassis.start(self._task(request))

    def StopTask(self, request: Any) -> None:
        self._task(request).stop()

    def ClearTask(self, request: Any) -> None:
        self._chassis.clear(self._task(request).name)

    def CreateAIAccelChan(self, request: Any) -> None:
        _require(request.units_raw == AccelUnits.G.value, "acceleration in g")
        in_mv = request.sensitivity_units_raw == AccelSensitivityUnits.MILLIVOLTS_PER_G.value
        is_powered = request.current_excit_source_raw == ExcitationSource.INTERNAL.value
        self._add_channel(
            request,
            "ai",
            units_per_v=(1000 if in_mv else 1) / request.sensitivity,
            iepe_current_a=request.current_excit_val if is_powered else 0.0,
        )

    def CreateAIForceIEPEChan(self, request: Any) -> None:
        _require(request.units_raw == ForceUnits.NEWTONS.value, "force in newtons")
        per_newton = ForceIEPESensorSensitivityUnits.MILLIVOLTS_PER_NEWTON
        _require(request.sensitivity_units_raw == per_newton.value, "a sensitivity in mV/N")
        is_powered = request.current_excit_source_raw == ExcitationSource.INTERNAL.value
        self._add_channel(
            request,
            "ai",
            units_per_v=1000 / request.sensitivity,
            iepe_current_a=request.current_excit_val if is_powered else 0.0,
        )

    def CreateAIVoltageChan(self, request: Any) -> None:
        self._add_channel(request, "ai")

    def CreateAIThrmcplChan(self, request: Any) -> None:
        _require(request.units_raw == TemperatureUnits.DEG_C.value, "degrees Celsius")
        _require(request.cjc_source_raw == CJCSource.BUILT_IN.value, "the built-in cold junction")
        self._add_channel(request, "ai", product="NI 9211")

    def CreateAIRTDChan(self, request: Any) -> None:
        _require(request.units_raw == TemperatureUnits.DEG_C.value, "degrees Celsius")
        _require(request.resistance_config_raw in (3, 4), "RTDs with 3 or 4 wires")
        current = request.current_excit_source_raw, request.current_excit_val
        _require(current == (ExcitationSource.INTERNAL.value, 0.001), "the module's own 1 mA")
        self._add_channel(request, "ai", product="NI 9217")

    def CreateAOVoltageChan(self, request: Any) -> None:
        self._add_channel(request, "ao")

    def SetChanAttributeInt32(self, request: Any) -> None:
        _attribute(request, {Attribute.CHANNEL_AI_COUPLING: None})
        for channel in self._idle_task(request).channels:
            if request.channel.lower() in ("", channel.name.lower()):
                channel.is_ac_coupled = request.value_raw == Coupling.AC.value

    def GetChanAttributeInt32(self, request: Any) -> Reply:
        kinds = (ChannelType.ANALOG_INPUT, ChannelType.ANALOG_OUTPUT)
        kind = kinds[self._task(request).is_output]
        return {"value_raw": _attribute(request, {Attribute.CHANNEL_CHAN_TYPE: kind.value})}

    def GetChanAttributeUInt32(self, request: Any) -> Reply:
        return {"value": _attribute(request, self._verified_task(request).transfer_sizes)}

    def SetChanAttributeUInt32(self, request: Any) -> None:
        sizes = self._idle_task(request).transfer_sizes
        _attribute(request, sizes)
        sizes[request.attribute_raw] = request.value

    def CfgSampClkTiming(self, request: Any) -> None:
        _require(request.sample_mode_raw == AcquisitionType.CONTINUOUS.value, "continuous tasks")
        _require(not request.source, "each module's own clock")
        self._idle_task(request).requested_rate_hz = request.rate

    def GetTimingAttributeDouble(self, request: Any) -> Reply:
        rate_hz = self._verified_task(request).rate_hz
        return {"value": _attribute(request, {Attribute.TIMING_SAMP_CLK_RATE: rate_hz})}

    def SetBufferAttributeUInt32(self, request: Any) -> None:
        task = self._idle_task(request)
        sizes = (Attribute.BUFFER_INPUT_BUF_SIZE, Attribute.BUFFER_OUTPUT_BUF_SIZE)
        task.buffer_size = _attribute(request, {sizes[task.is_output]: request.value})

    def SetReadAttributeInt32(self, request: Any) -> None:
        self._idle_task(request)
        mode = _attribute(request, {Attribute.READ_OVERWRITE: request.value_raw})
        _require(mode == OverwriteMode.DO_NOT_OVERWRITE_UNREAD_SAMPLES.value, "no overwriting")

    def SetReadAttributeBool(self, request: Any) -> None:
        values = {Attribute.READ_AUTO_START: request.value}
        self._idle_task(request).starts_on_read = _attribute(request, values)

    def SetWriteAttributeInt32(self, request: Any) -> None:
        mode = _attribute(request, {Attribute.WRITE_REGEN_MODE: request.value_raw})
        self._idle_task(request).regenerates = mode == RegenerationMode.ALLOW_REGENERATION.value

    def GetReadAttributeUInt32(self, request: Any) -> Reply:
        task = self._verified_task(request)
        values = {
            Attribute.READ_NUM_CHANS: len(task.channels),
            Attribute.READ_AVAIL_SAMP_PER_CHAN: task.readable,
        }
        return {"value": _attribute(request, values)}

    def GetWriteAttributeUInt32(self, request: Any) -> Reply:
        count = len(self._verified_task(request).channels)
        return {"value": _attribute(request, {Attribute.WRITE_NUM_CHANS: count})}

    def GetReadAttributeUInt64(self, request: Any) -> Reply:
        position = self._sound_task(request).transferred
        return {"value": _attribute(request, {Attribute.READ_CURR_READ_POS: position})}

    def GetWriteAttributeUInt64(self, request: Any) -> Reply:
        task = self._verified_task(request)  # Only a write is sure to report an underflow.
        values = {
            Attribute.WRITE_CURR_WRITE_POS: task.transferred,
            Attribute.WRITE_TOTAL_SAMP_PER_CHAN_GENERATED: task.converted,
        }
        return {"value": _attribute(request, values)}

    def ReadAnalogF64(self, request: Any) -> Reply:
        task, wanted = self._sound_task(request), request.num_samps_per_chan
        if task.is_output:
            raise DriverError(Code.READ_NO_INPUT_CHANS_IN_TASK, "The task has no input.")
        _require(request.fill_mode_raw == FillMode.GROUP_BY_CHANNEL.value, "grouping by channel")
        if request.array_size_in_samps < wanted * len(task.channels):
            raise DriverError(Code.READ_BUFFER_TOO_SMALL, "The array is too small.")
        if not task.is_running and not task.starts_on_read:
            raise DriverError(
                Code.CANNOT_READ_WHEN_AUTO_START_FALSE_AND_TASK_NOT_RUNNING_OR_COMMITTED,
                "The task is not running.",
            )
        if not task.is_running:
            self._chassis.start(task)
        if task.is_slow:
            _require(wanted == 1, "one reading of the thermometers at a time")
            return self._convert(task, request.timeout)
        self._wait(task, lambda: task.readable >= wanted, request.timeout)
        count = min(wanted, task.readable)
        task.transferred += count
        self._chassis.counters.samples_read += count
        return {
            "status": 0 if count == wanted else Code.SAMPLES_NOT_YET_AVAILABLE,
            "read_array": task.queue.take(count).ravel().tolist(),
            "samps_per_chan_read": count,
        }

    def WriteAnalogF64(self, request: Any) -> Reply:
        task = self._output_task(request)
        drive_v = np.array(request.write_array)
        _require(task.requested_rate_hz is not None, "writing blocks to a timed task")
        if drive_v.size != request.num_samps_per_chan:
            raise DriverError(Code.WRITE_NUM_CHANS_MISMATCH, "The array has the wrong size.")
        self._chassis.reserve(task)
        task.check_values(drive_v)
        task.buffer_size = task.buffer_size or drive_v.size  # Else the first write sets it.
        if not task.is_running and drive_v.size > task.room:
            raise DriverError(Code.NO_MORE_SPACE, "The buffer is full and the task is not running.")
        left_v = drive_v

        def fill() -> bool:
            nonlocal left_v
            part_v, left_v = np.split(left_v, [max(task.room, 0)])
            task.enqueue(part_v)
            return not left_v.size

        self._wait(task, fill, request.timeout)
        if left_v.size:
            written = drive_v.size - left_v.size
            raise DriverError(Code.SAMPLES_CAN_NOT_YET_BE_WRITTEN, "No room in time.", written)
        if request.auto_start and not task.is_running:
            self._chassis.start(task)
        return {"samps_per_chan_written": drive_v.size}

    def WriteAnalogScalarF64(self, request: Any) -> None:
        task = self._output_task(request)
        _require(request.auto_start or task.is_running, "writing a value to a started task")
        self._chassis.write_at_once(task, request.value)

    def _convert(self, task: Task, timeout_s: float) -> Reply:
        counters = self._chassis.counters
        done_s = counters.signal_time_s + self._chassis.conversion_s(task)
        self._wait(task, lambda: counters.signal_time_s >= done_s, timeout_s)
        if counters.signal_time_s < done_s:
            return {"status": Code.SAMPLES_NOT_YET_AVAILABLE}
        return {"read_array": self._chassis.temperatures_c(task), "samps_per_chan_read": 1}

    def _wait(self, task: Task, is_done: Callable[[], bool], timeout_s: float) -> None:
        self._clock.wait_for(
            lambda: task.failure is not None or is_done(), None if timeout_s < 0 else timeout_s
        )
        if task.failure is not None:
            raise task.failure

    def _add_channel(self, request: Any, prefix: str, **scaling: Any) -> None:
        channel = TaskChannel(request.physical_channel, request.min_val, request.max_val, **scaling)
        self._chassis.add_channel(self._idle_task(request), channel, prefix)

    def _task(self, request: Any) -> Task:
        return self._chassis.task(request.task.name)

    def _idle_task(self, request: Any) -> Task:
        if (task := self._task(request)).is_running:
            raise DriverError(Code.CANNOT_SET_PROPERTY_WHEN_TASK_RUNNING, "The task is running.")
        return task

    def _verified_task(self, request: Any) -> Task:
        (task := self._task(request)).verify()
        return task

    def _sound_task(self, request: Any) -> Task:
        if (task := self._verified_task(request)).failure is not None:
            raise task.failure
        return task

    def _output_task(self, request: Any) -> Task:
        if not (task := self._sound_task(request)).is_output:
            raise DriverError(Code.WRITE_NO_OUTPUT_CHANS_IN_TASK, "The task has no output.")
        return task


def _attribute(request: Any, values: dict[Attribute, Any]) -> Any:
    if request.attribute_raw not in values:
        raise DriverError(
            Code.ATTRIBUTE_NOT_SUPPORTED_IN_TASK_CONTEXT,
            f"Property {request.attribute_raw:#x} is not supported.",
        )
    return values[request.attribute_raw]


def _require(is_met: bool, feature: str) -> None:
    """Refuse what is not emulated, rather than seem to do it."""
    if not is_met:
        raise DriverError(Code.INVALID_ATTRIBUTE_VALUE, f"The emulator supports only {feature}.")

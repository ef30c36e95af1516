"""The part of the protocol of NI's gRPC Device Server that the emulator speaks.

Only field numbers and types travel, so these messages need no code of `nidaqmx`. A field that is
not declared here is passed over.
"""

from enum import IntEnum
from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto


class Attribute(IntEnum):
    """The driver's numbers for its properties."""

    BUFFER_INPUT_BUF_SIZE = 0x186C
    BUFFER_OUTPUT_BUF_SIZE = 0x186D
    CHANNEL_AI_COUPLING = 0x0064
    CHANNEL_AI_USB_XFER_REQ_SIZE = 0x2A8E
    CHANNEL_AO_USB_XFER_REQ_SIZE = 0x2A8F
    CHANNEL_CHAN_TYPE = 0x187F
    DEVICE_AI_PHYSICAL_CHANS = 0x231E
    DEVICE_AO_PHYSICAL_CHANS = 0x231F
    DEVICE_PRODUCT_TYPE = 0x0631
    READ_AUTO_START = 0x1826
    READ_AVAIL_SAMP_PER_CHAN = 0x1223
    READ_CURR_READ_POS = 0x1221
    READ_NUM_CHANS = 0x217B
    READ_OVERWRITE = 0x1211
    SYSTEM_DEV_NAMES = 0x193B
    SYSTEM_NIDAQ_MAJOR_VERSION = 0x1272
    SYSTEM_NIDAQ_MINOR_VERSION = 0x1923
    SYSTEM_NIDAQ_UPDATE_VERSION = 0x2F22
    TASK_NAME = 0x1276
    TIMING_SAMP_CLK_RATE = 0x1344
    WRITE_CURR_WRITE_POS = 0x1458
    WRITE_NUM_CHANS = 0x217E
    WRITE_REGEN_MODE = 0x1453
    WRITE_TOTAL_SAMP_PER_CHAN_GENERATED = 0x192B


_TASK = "Session task=1"
_PROPERTY = f"{_TASK}, int32 attribute_raw=3"
_CHANNEL_PROPERTY = f"{_TASK}, int32 attribute_raw=4"
_INPUT = f"{_TASK}, string physical_channel=2, double min_val=6, double max_val=7"
_RANGED = f"{_TASK}, string physical_channel=2, double min_val=4, double max_val=5"
_IEPE_SENSOR = (
    f"{_INPUT}, int32 units_raw=9, double sensitivity=10, int32 sensitivity_units_raw=12, "
    "int32 current_excit_source_raw=14, double current_excit_val=15"
)
_THERMOMETER = f"{_RANGED}, int32 units_raw=7"

# Each call's request, and what its response holds besides the status.
_CALLS = {
    "GetSystemInfoAttributeUInt32": ("int32 attribute_raw=2", "uint32 value=2"),
    "GetSystemInfoAttributeString": ("int32 attribute_raw=2", "string value=2"),
    "GetDeviceAttributeString": ("string device_name=1, int32 attribute_raw=3", "string value=2"),
    "GetErrorString": ("int32 error_code=1", "string error_string=2"),
    "ResetDevice": ("string device_name=1", ""),
    "CreateTask": (
        "string session_name=1, int32 initialization_behavior=2",
        "Session task=2, bool new_session_initialized=3",
    ),
    "GetTaskAttributeString": (_PROPERTY, "string value=2"),
    "IsTaskDone": (_TASK, "bool is_task_done=2"),
    "TaskControl": (f"{_TASK}, int32 action_raw=3", ""),
    "StartTask": (_TASK, ""),
    "StopTask": (_TASK, ""),
    "ClearTask": (_TASK, ""),
    "CreateAIAccelChan": (_IEPE_SENSOR, ""),
    "CreateAIForceIEPEChan": (_IEPE_SENSOR, ""),
    "CreateAIVoltageChan": (_INPUT, ""),
    "CreateAIThrmcplChan": (f"{_THERMOMETER}, int32 cjc_source_raw=11", ""),
    "CreateAIRTDChan": (
        f"{_THERMOMETER}, int32 resistance_config_raw=11, int32 current_excit_source_raw=13, "
        "double current_excit_val=14",
        "",
    ),
    "CreateAOVoltageChan": (_RANGED, ""),
    "SetChanAttributeInt32": (f"{_CHANNEL_PROPERTY}, string channel=2, int32 value_raw=6", ""),
    "GetChanAttributeInt32": (_CHANNEL_PROPERTY, "int32 value_raw=3"),
    "GetChanAttributeUInt32": (_CHANNEL_PROPERTY, "uint32 value=2"),
    "SetChanAttributeUInt32": (f"{_CHANNEL_PROPERTY}, uint32 value=5", ""),
    "CfgSampClkTiming": (f"{_TASK}, string source=2, double rate=3, int32 sample_mode_raw=7", ""),
    "GetTimingAttributeDouble": (_PROPERTY, "double value=2"),
    "SetBufferAttributeUInt32": (f"{_PROPERTY}, uint32 value=4", ""),
    "SetReadAttributeInt32": (f"{_PROPERTY}, int32 value_raw=5", ""),
    "SetReadAttributeBool": (f"{_PROPERTY}, bool value=4", ""),
    "SetWriteAttributeInt32": (f"{_PROPERTY}, int32 value_raw=5", ""),
    "GetReadAttributeUInt32": (_PROPERTY, "uint32 value=2"),
    "GetWriteAttributeUInt32": (_PROPERTY, "uint32 value=2"),
    "GetReadAttributeUInt64": (_PROPERTY, "uint64 value=2"),
    "GetWriteAttributeUInt64": (_PROPERTY, "uint64 value=2"),
    "ReadAnalogF64": (
        f"{_TASK}, int32 num_samps_per_chan=2, double timeout=3, int32 fill_mode_raw=5, "
        "uint32 array_size_in_samps=6",
        "repeated double read_array=2, int32 samps_per_chan_read=3",
    ),
    "WriteAnalogF64": (
        f"{_TASK}, int32 num_samps_per_chan=2, bool auto_start=3, double timeout=4, "
        "repeated double write_array=7",
        "int32 samps_per_chan_written=2",
    ),
    "WriteAnalogScalarF64": (f"{_TASK}, bool auto_start=2, double value=4", ""),
}


def _field(declaration: str) -> FieldDescriptorProto:
    *repeated, kind, name, number = declaration.replace("=", " ").split()
    typed = {"type_name": kind} if kind == "Session" else {"type": f"TYPE_{kind.upper()}"}
    label = "LABEL_REPEATED" if repeated else "LABEL_OPTIONAL"
    return FieldDescriptorProto(name=name, number=int(number), label=label, **typed)


def _message_classes() -> dict[str, Any]:
    declared = {"Session": "string name=1"}
    for call, (request, response) in _CALLS.items():
        declared |= {f"{call}Request": request, f"{call}Response": f"int32 status=1,{response}"}
    file = FileDescriptorProto(name="emulator.proto", syntax="proto3")
    for name, fields in declared.items():
        file.message_type.add(name=name, field=map(_field, filter(None, fields.split(","))))
    # In a pool of their own, the names cannot clash with those that `nidaqmx` registers.
    return dict(message_factory.GetMessages([file], descriptor_pool.DescriptorPool()))


MESSAGES = _message_classes()
"""By NI's name, such as ``StartTaskRequest``."""

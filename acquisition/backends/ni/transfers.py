"""Keeps the transfers of a USB chassis short, since samples grow old while one fills."""

import math

import nidaqmx
from nidaqmx.error_codes import DAQmxErrors as Code

from boltwatch.acquisition.backends.ni.driver import Role

_LONGEST_TRANSFER_S = 0.05
_PACKET_BYTES = 512
_SAMPLE_BYTES: dict[Role, int] = {"input": 4, "output": 2}
_UNSUPPORTED_CODES = (Code.ATTRIBUTE_NOT_SUPPORTED_IN_TASK_CONTEXT, Code.ATTR_NOT_SUPPORTED)


def limit_usb_transfers(task: nidaqmx.Task, role: Role, samples_per_s: float) -> None:
    """`samples_per_s` is over all channels. A chassis on another bus is left as it is."""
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

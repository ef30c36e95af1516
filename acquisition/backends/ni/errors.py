"""What each of the driver's errors means for a rig: how to recover, and what to fix."""

from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import shorten

import grpc
from nidaqmx import errors

from boltwatch.acquisition.device import DeviceError, Recovery

UNKNOWN_NAME_CODES = (-200220, -200170)
RESERVED_CODES = (-50103, -200022, -201105, -89137)

_MAX_DETAIL_LENGTH = 600
_KEEP_UP = "If this repeats, look for a slow link or for another program that takes the CPU."

_MEANINGS: dict[tuple[int, ...], tuple[Recovery, str]] = {
    (-200279, -200361, -200010, -200714, -200283, -209829): (
        Recovery.RESTART,
        f"The input overflowed, so samples were lost. {_KEEP_UP}",
    ),
    (-200284,): (
        Recovery.RESTART,
        "The input module delivered no whole block in time. If this repeats, reseat it.",
    ),
    (-200290, -200291, -200621, -200016, -200018): (
        Recovery.RESTART,
        f"The output ran dry. {_KEEP_UP}",
    ),
    (-200292,): (
        Recovery.RESTART,
        "The output module took no whole block in time. If this repeats, reseat it.",
    ),
    (-200561,): (
        Recovery.STOP,
        "A drive sample lay outside the output's limit. This is a bug in Boltwatch: report it.",
    ),
    RESERVED_CODES: (
        Recovery.RECONNECT,
        "Another task holds the module. Close NI MAX test panels and other programs that use it; "
        "if there is none, restart the gRPC server or reset the module. A chassis can drive only "
        "one shaker at a time.",
    ),
    (-200089,): (
        Recovery.RECONNECT,
        "An earlier task of ours is still there. If this repeats, restart the gRPC server.",
    ),
    (-200088,): (
        Recovery.RECONNECT,
        "Our task has gone: the gRPC server was restarted, or another program cleared it.",
    ),
    (-88709, -88710, -200045, -50405, -50400, -50808): (
        Recovery.RECONNECT,
        "The module was reset or removed, or a transfer was cut off. Check its seating and cables.",
    ),
    (-88705, -88708, -201003, -200324, -89130): (
        Recovery.RECONNECT,
        "The module is absent or unreachable. Check the power, its seating and the cables.",
    ),
    (-201250, -201251, -201252, -201253, -201390, -201401): (
        Recovery.RECONNECT,
        "The Ethernet chassis does not answer. Check its power and the network.",
    ),
    (-201388, -201420): (
        Recovery.RECONNECT,
        "The Ethernet chassis is not reserved for this machine. Reserve it in NI MAX.",
    ),
    UNKNOWN_NAME_CODES: (
        Recovery.STOP,
        "The driver knows no such module or channel. Correct `channel` or `output_channel`.",
    ),
    (-200077, -200452, -201087): (
        Recovery.STOP,
        "The module does not support a setting. Check the sample rate, the drive limit, and that "
        "the sensors are on an NI-9234 and the amplifier on an NI-9263.",
    ),
    (-200431,): (
        Recovery.STOP,
        "The module cannot measure that kind of sensor. Check each sensor's `channel` and `kind`.",
    ),
    (-50150, -50152): (
        Recovery.STOP,
        "The driver or the hardware is faulty. Restart the controller and run NI's self-test.",
    ),
}


@contextmanager
def driver_errors(action: str, *, is_streaming: bool = False) -> Iterator[None]:
    """Turn what `nidaqmx` raises into a `DeviceError` that begins "Could not `action`"."""
    try:
        yield
    except (errors.Error, OSError) as error:  # A library that will not load raises `OSError`.
        recovery, advice = _interpret(error, is_streaming)
        # The driver puts its status last, after a text that is often too long to keep.
        status = f" {error.error_code}" if isinstance(error, errors.DaqError) else ""
        detail = shorten(str(error), _MAX_DETAIL_LENGTH)
        message = f"Could not {action}. {advice} (NI-DAQmx{status}: {detail})"
        raise DeviceError(message, recovery) from error


def driver_code(error: DeviceError) -> int | None:
    """Return the NI-DAQmx status code behind an error, if there is one."""
    cause = error.__cause__
    return int(cause.error_code) if isinstance(cause, errors.DaqError) else None


def _interpret(error: Exception, is_streaming: bool) -> tuple[Recovery, str]:
    match error:
        case errors.DaqError():
            return _interpret_status(error, is_streaming)
        case errors.RpcError(rpc_code=grpc.StatusCode.ALREADY_EXISTS):
            return _MEANINGS[(-200089,)]
        case errors.RpcError(rpc_code=grpc.StatusCode.UNIMPLEMENTED):
            return Recovery.STOP, (
                "The server lacks this NI-DAQmx call. Check the port in `address`, and install "
                "NI gRPC Device Server 2.2 or later."
            )
        case errors.RpcError(rpc_code=grpc.StatusCode.NOT_FOUND):
            return Recovery.STOP, "Install the NI-DAQmx driver on the gRPC server's machine."
        case errors.RpcError(rpc_code=grpc.StatusCode.RESOURCE_EXHAUSTED):
            return Recovery.RESTART, (
                "A block was too large or the server is short of memory, so samples were lost. "
                "If this repeats, check the server's message size limit and free memory."
            )
        case errors.RpcError():
            return Recovery.RECONNECT, "The gRPC server failed. If this repeats, read its log."
        case errors.DaqFunctionNotSupportedError():
            return Recovery.STOP, "The NI-DAQmx driver is too old. Install a newer one."
        case _:
            return Recovery.STOP, (
                "This machine has no working NI-DAQmx driver. Install it (Windows and Linux only), "
                "or set `address` to the controller's gRPC server."
            )


def _interpret_status(error: errors.DaqError, is_streaming: bool) -> tuple[Recovery, str]:
    for codes, meaning in _MEANINGS.items():
        if error.error_code in codes:
            return meaning
    # Settings that have been streaming are sound, whereas a refused set-up would be refused again.
    if is_streaming:
        return Recovery.RECONNECT, "The stream failed. If this repeats, run `boltwatch doctor`."
    return Recovery.STOP, "The driver refused. Check the settings with `boltwatch doctor`."

"""Puts the driver's calls on gRPC as NI's server does, with faults on request."""

import threading
from dataclasses import dataclass
from functools import partial
from typing import Any

import grpc
from nidaqmx import GRPC_SERVICE_INTERFACE_NAME
from nidaqmx.error_codes import DAQmxErrors as Code

from boltwatch.acquisition.backends.emulator.calls import DriverCalls, Reply, SessionError
from boltwatch.acquisition.backends.emulator.chassis import Chassis
from boltwatch.acquisition.backends.emulator.control import Call, LinkState
from boltwatch.acquisition.backends.emulator.messages import MESSAGES
from boltwatch.acquisition.backends.emulator.tasks import DriverError

_RPC_NAMES: dict[Call, str] = {
    "create": "CreateTask",
    "start": "StartTask",
    "read": "ReadAnalogF64",
    "write": "WriteAnalogF64",
    "zero": "WriteAnalogScalarF64",
    "clear": "ClearTask",
}
_COUNT_TRAILERS = {
    "ReadAnalogF64": "ni-samps-per-chan-read",
    "WriteAnalogF64": "ni-samps-per-chan-written",
}


@dataclass
class _Injection:
    code: int
    times: int
    after: int


class DriverService:
    """Call `inject` and set `link` with `clock` held."""

    def __init__(self, chassis: Chassis, clock: threading.Condition) -> None:
        self.link: LinkState = "up"
        self._chassis = chassis
        self._clock = clock
        self._calls = DriverCalls(chassis, clock)
        self._injections: dict[str, _Injection] = {}

    def handler(self) -> grpc.GenericRpcHandler:
        """Any call that `DriverCalls` lacks is answered UNIMPLEMENTED."""
        methods = {
            name: grpc.unary_unary_rpc_method_handler(
                partial(self._answer, name),
                MESSAGES[f"{name}Request"].FromString,
                MESSAGES[f"{name}Response"].SerializeToString,
            )
            for name in vars(DriverCalls)
            if name[0].isupper()
        }
        return grpc.method_handlers_generic_handler(GRPC_SERVICE_INTERFACE_NAME, methods)

    def inject(self, code: int, call: Call, times: int, after: int) -> None:
        self._injections[_RPC_NAMES[call]] = _Injection(code, times, after)

    def _answer(self, name: str, request: Any, context: grpc.ServicerContext) -> Any:
        with self._clock:
            self._cross_link(context)
            outcome: Reply | DriverError | SessionError
            try:
                outcome = self._call(name, request)
            except (DriverError, SessionError) as error:
                outcome = error
            self._cross_link(context)
        if isinstance(outcome, Exception):
            return _refuse(name, outcome, context)
        return MESSAGES[f"{name}Response"](**outcome)

    def _cross_link(self, context: grpc.ServicerContext) -> None:
        while self.link == "silent" and context.is_active():
            self._clock.wait(0.05)
        if self.link == "down" or not context.is_active():
            context.abort(grpc.StatusCode.UNAVAILABLE, "The link is down.")

    def _call(self, name: str, request: Any) -> Reply:
        code = self._injected_code(name)
        is_read = name == "ReadAnalogF64"
        if is_read and code == Code.SAMPLES_NOT_YET_AVAILABLE:
            request.num_samps_per_chan //= 2  # A timeout uses up part of the block.
        elif code < 0:
            failure = DriverError(code, "This error was injected.")
            if name in _COUNT_TRAILERS:
                self._chassis.task(request.task.name).halt(failure)
            elif name == "ClearTask":
                # NI's server drops the session before it calls the driver.
                self._chassis.task(request.task.name).has_session = False
            raise failure
        reply: Reply = getattr(self._calls, name)(request) or {}
        return reply | {"status": code} if code else reply

    def _injected_code(self, name: str) -> int:
        injection = self._injections.get(name)
        if injection is None or injection.times <= 0:
            return 0
        if injection.after > 0:
            injection.after -= 1
            return 0
        injection.times -= 1
        self._chassis.counters.injected_errors += 1
        return injection.code


def _refuse(name: str, error: DriverError | SessionError, context: grpc.ServicerContext) -> None:
    status = error.status if isinstance(error, SessionError) else grpc.StatusCode.UNKNOWN
    if isinstance(error, DriverError):
        trailers = [("ni-error", str(error.code))]
        if name in _COUNT_TRAILERS:
            trailers.append((_COUNT_TRAILERS[name], str(error.samples_moved)))
        context.set_trailing_metadata(trailers)
    context.abort(status, str(error))

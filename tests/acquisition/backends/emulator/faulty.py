"""An emulator whose driver and link fail on request."""

from dataclasses import dataclass

import grpc
from nidaqmx.error_codes import DAQmxErrors as Code

from boltwatch.acquisition.backends.emulator.control import EmulatorControl
from boltwatch.acquisition.backends.emulator.server import Emulator
from boltwatch.acquisition.backends.emulator.tasks import DriverError

_RPC_NAMES = {
    "create": "CreateTask",
    "start": "StartTask",
    "read": "ReadAnalogF64",
    "write": "WriteAnalogF64",
    "follow": "GetWriteAttributeUInt64",
    "zero": "WriteAnalogScalarF64",
    "clear": "ClearTask",
}


class FaultControl(EmulatorControl):
    """`set_link` never cuts these calls."""

    def inject(self, code, call="read", *, times=1, after=0):
        """Let `after` calls of that kind pass, then answer `times` of them with a driver status.

        An error halts the task that was read or written. A positive code is a warning on a read.
        """
        self._call("inject", code=code, call=call, times=times, after=after)

    def set_link(self, link):
        """Refuse the driver's calls ("down") or leave them hanging ("silent"). Tasks run on."""
        self._call("set_link", link=link)

    def restart_server(self):
        """Forget every task, leaving the output at its last value."""
        self._call("restart_server")


@dataclass
class _Injection:
    code: int
    times: int
    after: int


class FaultyEmulator(Emulator):
    def __init__(self, *arguments, **options):
        self._link = "up"
        self._injections = {}
        super().__init__(*arguments, **options)

    def listen_securely(self, credentials):
        """Add a port, before `start`, and return its address."""
        return f"127.0.0.1:{self._server.add_secure_port('127.0.0.1:0', credentials)}"

    def _controls(self):
        return super()._controls() | {
            "inject": self._inject,
            "set_link": self._set_link,
            "restart_server": self._clear_tasks,
        }

    def _inject(self, code, call, times, after):
        self._injections[_RPC_NAMES[call]] = _Injection(code, times, after)

    def _set_link(self, link):
        self._link = link

    def _call(self, name, request, context):
        self._cross_link(context)
        try:
            return self._call_with_faults(name, request, context)
        finally:
            self._cross_link(context)

    def _cross_link(self, context):
        while self._link == "silent" and context.is_active():
            self._clock.wait(0.05)
        if self._link == "down" or not context.is_active():
            context.abort(grpc.StatusCode.UNAVAILABLE, "The link is down.")

    def _call_with_faults(self, name, request, context):
        code = self._injected_code(name)
        if name == "ReadAnalogF64" and code == Code.SAMPLES_NOT_YET_AVAILABLE:
            request.num_samps_per_chan //= 2  # A timeout uses up part of the block.
        elif code < 0:
            failure = DriverError(code, "This error was injected.")
            if name in ("ReadAnalogF64", "WriteAnalogF64"):
                self._chassis.task(request.task.name).halt(failure)
            elif name == "ClearTask":
                # NI's server drops the session before it calls the driver.
                self._chassis.task(request.task.name).has_session = False
            raise failure
        reply = super()._call(name, request, context)
        return reply | {"status": code} if code else reply

    def _injected_code(self, name):
        injection = self._injections.get(name)
        if injection is None or injection.times <= 0:
            return 0
        if injection.after > 0:
            injection.after -= 1
            return 0
        injection.times -= 1
        return injection.code

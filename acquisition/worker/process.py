"""The worker's own process, and its way to its parent."""

import signal
import sys
import threading
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from boltwatch.acquisition.backends.settings import Simulation
from boltwatch.acquisition.children import Pipe, when_closed
from boltwatch.acquisition.worker.messages import LinkError, ServiceLink
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.acquisition.worker.simulation import SimulatorFollower
from boltwatch.acquisition.worker.station import build_station
from boltwatch.acquisition.worker.terminal import outlasting_console
from boltwatch.acquisition.worker.worker import Worker

_LOCK_WAIT_S = 30.0
"""The worker of a service that was killed may still be ramping down."""
_ANSWER_S = 90.0
"""Longer than the parent itself waits for a remote service."""


def work(
    settings_json: str,
    emulator_address: str | None,
    state_dir: Path,
    control: Pipe,
    data: Pipe,
    simulator: Pipe,
    lifeline: Pipe,
) -> None:
    """Run one worker until `lifeline` closes, as it does if the parent dies, or until SIGTERM."""
    settings = AcquisitionSettings.model_validate_json(settings_json)
    station = build_station(settings, emulator_address)
    try:
        held = FileLock(state_dir / "worker.lock").acquire(timeout=_LOCK_WAIT_S)
    except Timeout:
        sys.exit(f"another worker is using {state_dir}")
    with held:
        pipes = PipeLink(control, data, simulator)
        link: ServiceLink = pipes
        if isinstance(settings.device, Simulation):
            link = SimulatorFollower(pipes, station, settings.device)
        worker = Worker(settings, station, state_dir, link)

        def shut_down_after_crash(crash: threading.ExceptHookArgs) -> None:
            report_crash(crash)
            worker.shut_down()

        report_crash, threading.excepthook = threading.excepthook, shut_down_after_crash
        signal.signal(signal.SIGTERM, lambda *_: worker.shut_down())
        when_closed(lifeline, worker.shut_down)
        with outlasting_console(worker.shut_down):
            is_zeroed = worker.run()
    sys.exit(0 if is_zeroed else 1)


class PipeLink:
    """A `SimulatorLink` across three pipes, so that a check-in never waits behind another call."""

    def __init__(self, control: Pipe, data: Pipe, simulator: Pipe) -> None:
        data_line = _Line(data)
        self.check_in = partial(_Line(control).ask, "check_in")
        self.submit = partial(data_line.ask, "submit")
        self.record_gap = partial(data_line.ask, "record_gap")
        self.simulator_state = partial(_Line(simulator).ask, "simulator_state")


class _Line:
    """Has the parent call a method of its own link. One thread at a time may use it."""

    def __init__(self, pipe: Pipe) -> None:
        self._pipe = pipe
        self._is_owed_a_reply = False

    def ask(self, method: str, *arguments: object) -> Any:
        try:
            if self._is_owed_a_reply:
                self._receive()  # A late reply must not pass for the answer to this question.
            self._pipe.send((method, arguments))
            reply = self._receive()
        except (EOFError, OSError) as error:
            raise LinkError("the service has gone") from error
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _receive(self) -> Any:
        self._is_owed_a_reply = not self._pipe.poll(_ANSWER_S)
        if self._is_owed_a_reply:
            raise LinkError(f"the service has not answered within {_ANSWER_S:g} s")
        return self._pipe.recv()

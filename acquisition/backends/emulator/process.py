"""An emulator in a process of its own, so that it keeps time whatever its parent is doing."""

import subprocess
import sys
from typing import Self

from pydantic import BaseModel

from boltwatch.acquisition.backends.emulator.wiring import Bus
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.device import DeviceError, Recovery

_EXIT_TIMEOUT_S = 5.0


class Launch(BaseModel):
    """The line that a parent sends to `python -m acquisition.emulator`."""

    design: RigDesign
    state: SimulatorState
    speed: float
    clock_drift_ppm: float
    port: int
    bus: Bus


class EmulatorProcess:
    """Takes what `Emulator` takes.

    The process ends at `stop`. If this one dies, it ends once a worker has had time to ramp down.
    """

    def __init__(
        self,
        design: RigDesign | None = None,
        state: SimulatorState | None = None,
        speed: float = 1.0,
        clock_drift_ppm: float = 0.0,
        port: int = 0,
        bus: Bus = "controller",
    ) -> None:
        self._launch = Launch(
            design=design or RigDesign(),
            state=state or SimulatorState(),
            speed=speed,
            clock_drift_ppm=clock_drift_ppm,
            port=port,
            bus=bus,
        )
        self._process: subprocess.Popen[str] | None = None
        self.address = ""
        """Known once `start` has returned."""

    def start(self) -> None:
        """Return once it is serving."""
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", "boltwatch.acquisition.backends.emulator"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,  # It must outlast Ctrl-C, while the worker ramps down.
        )
        assert process.stdin is not None and process.stdout is not None
        print(self._launch.model_dump_json(), file=process.stdin, flush=True)
        self.address = process.stdout.readline().strip()
        if not self.address:
            self.stop()
            raise DeviceError("The emulated cDAQ did not start: see the log.", Recovery.STOP)

    def is_alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        try:
            process.communicate("stop\n", timeout=_EXIT_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

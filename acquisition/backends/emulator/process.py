"""An emulator in a process of its own, so that it keeps time whatever its parent is doing."""

import os
import sys
from functools import partial
from typing import Self

from boltwatch.acquisition.backends.settings import EmulatorSettings
from boltwatch.acquisition.children import Child, ChildError, Pipe, when_closed
from boltwatch.acquisition.device import DeviceError, Recovery

_START_UP_S = 120.0
_RAMP_DOWN_GRACE_S = 10.0


class EmulatorProcess:
    """It ends at `stop`. If its parent dies, it ends once a worker has had time to ramp down."""

    def __init__(self, settings: EmulatorSettings) -> None:
        self._settings = settings
        self._child: Child | None = None
        self.address = ""
        """Known once `start` has returned."""

    def start(self) -> None:
        """Return once it is serving."""
        self._child = child = Child("emulator", partial(_serve, self._settings), winds_down=True)
        try:
            with child.deadline(_START_UP_S):
                self.address = child.pipes[0].recv()
        except ChildError as error:
            self.stop()
            message = f"The emulated cDAQ did not start, as {error}: see the log."
            raise DeviceError(message, Recovery.STOP) from error

    def is_alive(self) -> bool:
        return self._child is not None and self._child.is_alive()

    def stop(self) -> None:
        child, self._child = self._child, None
        if child:
            child.close()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


def _serve(settings: EmulatorSettings, pipe: Pipe, lifeline: Pipe) -> None:
    if sys.platform != "win32":
        os.setsid()  # It must outlast a signal to its parent's group, while the worker ramps down.
    from boltwatch.acquisition.backends.emulator.server import Emulator

    with Emulator(
        settings.design, settings.state, settings.speed, settings.clock_drift_ppm
    ) as cdaq:
        pipe.send(cdaq.address)
        when_closed(lifeline, partial(cdaq.wait_until_at_rest, _RAMP_DOWN_GRACE_S)).join()

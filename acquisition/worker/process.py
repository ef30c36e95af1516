"""The worker's own process. It imports the rest only once it has taken charge of the signals."""

import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from boltwatch.acquisition.worker.terminal import TERMINAL_SIGNALS, outlasting_console

if TYPE_CHECKING:
    from boltwatch.acquisition.worker.pipes import Pipe

_LOCK_WAIT_S = 30.0
"""The worker of a service that was killed may still be ramping down."""


def work(
    settings_json: str,
    emulator_address: str | None,
    state_dir: Path,
    control: "Pipe",
    data: "Pipe",
    lifeline: "Pipe",
) -> None:
    """Run one worker until `lifeline` closes, as it does if the parent dies, or until SIGTERM."""
    for number in TERMINAL_SIGNALS:
        # The parent gets these too, and either orders a ramp or dies, which orders one as well.
        signal.signal(number, signal.SIG_IGN)
    from filelock import FileLock, Timeout

    from boltwatch.acquisition.worker.pipes import PipeLink
    from boltwatch.acquisition.worker.settings import AcquisitionSettings
    from boltwatch.acquisition.worker.station import build_station
    from boltwatch.acquisition.worker.worker import Worker

    settings = AcquisitionSettings.model_validate_json(settings_json)
    station = build_station(settings, emulator_address)
    try:
        held = FileLock(state_dir / "worker.lock").acquire(timeout=_LOCK_WAIT_S)
    except Timeout:
        sys.exit(f"another worker is using {state_dir}")
    with held:
        worker = Worker(settings, station, state_dir, PipeLink(control, data))

        def shut_down_with_parent() -> None:
            with suppress(EOFError, OSError):
                lifeline.recv()
            worker.shut_down()

        def shut_down_after_crash(crash: threading.ExceptHookArgs) -> None:
            report_crash(crash)
            worker.shut_down()

        report_crash, threading.excepthook = threading.excepthook, shut_down_after_crash
        signal.signal(signal.SIGTERM, lambda *_: worker.shut_down())
        threading.Thread(target=shut_down_with_parent, name="lifeline", daemon=True).start()
        with outlasting_console(worker.shut_down):
            is_zeroed = worker.run()
    sys.exit(0 if is_zeroed else 1)

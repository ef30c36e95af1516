"""A background thread that repeats one step, and says whether it is getting anywhere."""

import logging
import threading
import time
from collections.abc import Callable

log = logging.getLogger(__name__)

_LAST_STEP_S = 30.0


class Periodic:
    """Runs `step` every `interval_s`, whatever fails. Only a failure after progress is logged."""

    def __init__(
        self, name: str, interval_s: float, step: Callable[[], object], patience_s: float = 120.0
    ) -> None:
        """It counts as stalled once it is overdue by more than `patience_s`."""
        self.name = name
        self.patience_s = patience_s
        self.stopping = threading.Event()
        self._interval_s = interval_s
        self._step = step
        self._succeeded_s = time.monotonic()
        self._is_failing = False
        self._thread = threading.Thread(target=self._repeat, name=name, daemon=True)

    def start(self) -> None:
        self.note_progress()
        self._thread.start()

    def stop(self) -> None:
        self.stopping.set()
        if self._thread.is_alive():
            self._thread.join(_LAST_STEP_S)

    def note_progress(self) -> None:
        """For a long step to call while it works."""
        self._succeeded_s, self._is_failing = time.monotonic(), False

    def stalled_s(self) -> float:
        """How long the next successful step is overdue."""
        return max(0.0, time.monotonic() - self._succeeded_s - self._interval_s)

    def _repeat(self) -> None:
        while not self.stopping.is_set():
            try:
                self._step()
            except Exception:
                if not self._is_failing:
                    log.exception("%s failed, and will keep trying", self.name)
                self._is_failing = True
            else:
                self.note_progress()
            self.stopping.wait(self._interval_s)

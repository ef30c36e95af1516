"""What a worker remembers across restarts: a latched abort, and the shaker's gain."""

import hashlib
import logging
from functools import partial
from pathlib import Path
from uuid import uuid4

from pydantic import PositiveFloat

from boltwatch.acquisition.files.atomic import remove
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.acquisition.worker.state_files import (
    Defer,
    Header,
    NewerFormatError,
    load_header,
    save,
)
from boltwatch.records.errors import BadInputError

_WORTH_SAVING = 1.05

_log = logging.getLogger(__name__)


class Abort(Header, frozen=True):
    id: str
    reason: str


class Latch:
    """Holds an abort until an operator resets it. An unreadable file may have been one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.abort: Abort | None = None
        try:
            self.abort = load_header(path, Abort)
        except FileNotFoundError:
            pass
        except (BadInputError, OSError) as error:
            self.abort = Abort(id=uuid4().hex, reason=f"an earlier abort cannot be read: {error}")

    def trip(self, reason: str) -> None:
        self.abort = Abort(id=uuid4().hex, reason=reason)
        try:
            save(self._path, self.abort)
        except OSError as error:
            _log.error("the abort will not outlast this worker: %s", error)

    def reset(self, abort_id: str | None) -> None:
        """Release the abort, if it is the one named."""
        if self.abort is not None and self.abort.id == abort_id:
            remove(self._path)
            self.abort = None


class _StoredGain(Header, frozen=True):
    measured_with: str
    gain: PositiveFloat


class GainMemory:
    """What the reference has shown for each volt of drive.

    Without it, an accelerometer that came loose during a pause would wind the drive up.
    """

    def __init__(self, path: Path, settings: AcquisitionSettings, defer: Defer) -> None:
        self._defer = defer
        self.gain: float | None = None
        self._path: Path | None = path
        self._setup = _setup_of(settings)
        self._of_tests: dict[str, GainMemory] = {}
        try:
            stored = load_header(path, _StoredGain)
            self.gain = stored.gain if stored.measured_with == self._setup else None
        except FileNotFoundError:
            pass
        except (BadInputError, OSError) as error:
            _log.warning("the shaker's gain will be learned anew: %s", error)
            if isinstance(error, NewerFormatError):
                self._path = None

    def for_test(self, state_dir: Path, settings: AcquisitionSettings) -> "GainMemory":
        """Another signal has another gain, which must not displace that of the rig's own."""
        if (setup := _setup_of(settings)) == self._setup:
            return self
        if setup not in self._of_tests:
            path = state_dir / f"gain-{hashlib.sha256(setup.encode()).hexdigest()[:16]}.json"
            self._of_tests[setup] = GainMemory(path, settings, self._defer)
        return self._of_tests[setup]

    def note(self, gain: float | None) -> None:
        """Keep the highest, since it is a loss of gain that must be noticed."""
        if gain is not None and gain > _WORTH_SAVING * (self.gain or 0):
            self._keep(gain)

    def forget(self) -> None:
        self._keep(None)

    def _keep(self, gain: float | None) -> None:
        self.gain = gain
        self._defer(partial(self._write, gain))

    def _write(self, gain: float | None) -> None:
        try:
            if self._path and gain:
                save(self._path, _StoredGain(measured_with=self._setup, gain=gain))
            elif self._path:
                remove(self._path)
        except OSError as error:
            _log.error("the shaker's gain is not remembered: %s", error)


def _setup_of(settings: AcquisitionSettings) -> str:
    signal = {"kind": True, "band_hz": True, "flatten": True, "frequency_hz": True}
    if settings.excitation.frequencies_hz:
        signal["frequencies_hz"] = True
    return settings.model_dump_json(include={"device": {"kind"}, "excitation": signal})

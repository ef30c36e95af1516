"""An abort, held across restarts until an operator resets it."""

import logging
from pathlib import Path
from uuid import uuid4

from boltwatch.acquisition.files.atomic import remove
from boltwatch.acquisition.worker.state_files import Header, load_header, save
from boltwatch.records.errors import BadInputError

_log = logging.getLogger(__name__)


class Abort(Header, frozen=True):
    id: str
    reason: str


class Latch:
    """A file that cannot be read counts as an abort, since it may have been one."""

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

"""A copy of the tokens' hashes, by which a stop and a worker are admitted without the store."""

import logging
import threading
import time
from contextlib import suppress
from pathlib import Path

from boltwatch.acquisition.worker.state_files import Header, load_header, save
from boltwatch.records.errors import BadInputError
from boltwatch.service.store.database import Database
from boltwatch.service.store.tokens import Caller, Token, fingerprint, tokens_by_fingerprint

REFRESH_INTERVAL_S = 2.0
_FRESH_S = 5.0

log = logging.getLogger(__name__)


class _Copy(Header, frozen=True):
    tokens: dict[str, Token]


class Keyring:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._copy = _Copy(tokens={})
        self._refreshed_s = -_FRESH_S
        self._refreshing = threading.Lock()
        with suppress(BadInputError, OSError):  # The first refresh writes it anew.
            self._copy = load_header(path, _Copy)

    @property
    def is_fresh(self) -> bool:
        return time.monotonic() - self._refreshed_s < _FRESH_S

    def was_issued(self, secret: str) -> bool:
        return fingerprint(secret) in self._copy.tokens

    def is_revoked(self, secret: str) -> bool:
        return self.was_issued(secret) and self.find(secret) is None

    def find(self, secret: str) -> Caller | None:
        token = self._copy.tokens.get(fingerprint(secret))
        return None if token is None or token.revoked_at else token

    def refresh(self, database: Database) -> None:
        """Raises `StoreUnavailableError`."""
        # One at a time, so that a reading from before a revocation cannot bring the token back.
        with self._refreshing:
            with database.read() as connection:
                earlier, self._copy = self._copy, _Copy(tokens=tokens_by_fingerprint(connection))
            self._refreshed_s = time.monotonic()
            try:
                if self._copy != earlier:
                    save(self._path, self._copy)
            except OSError as error:
                log.error("the copy of the tokens will not outlast a restart: %s", error)

"""Tells every replica that a rig's orders may have changed, so that none need keep asking."""

import math
import time
from collections.abc import Callable

from sqlalchemy import Connection, Engine, func, select

_CHANNEL = "boltwatch_orders"
_PING_S = 0.2
TRUSTED_S = 1.0
"""After a ping. A connection that has died in silence would otherwise hide a stop."""


class Bell:
    """It rings for a rig once the change has been committed, and sometimes for nothing."""

    def __init__(self, *, has_replicas: bool) -> None:
        self._has_replicas = has_replicas
        self._trusted_until_s = -math.inf if has_replicas else math.inf
        self._marks: dict[int, object] = {}
        self._listeners: dict[int, Callable[[], None]] = {}

    def mark(self, rig_id: int) -> object:
        """Take one before reading a rig's orders. They stand while it `is_quiet_since` that."""
        return self._marks.setdefault(rig_id, object())

    def is_quiet_since(self, rig_id: int, mark: object) -> bool:
        return time.monotonic() < self._trusted_until_s and self._marks.get(rig_id) is mark

    def at_next_ring(self, rig_id: int, listener: Callable[[], None]) -> None:
        """In place of the rig's last listener. It must neither wait nor raise."""
        self._listeners[rig_id] = listener

    def begin(self, transaction: Connection) -> list[int]:
        """The rigs to `ring` for when this transaction has ended. The list grows until then."""
        rig_ids: list[int] = []
        transaction.info[_CHANNEL] = rig_ids
        return rig_ids

    def ring_on_commit(self, transaction: Connection, rig_id: int) -> None:
        transaction.info[_CHANNEL].append(rig_id)
        if self._has_replicas:
            transaction.execute(select(func.pg_notify(_CHANNEL, str(rig_id))))

    def ring(self, rig_ids: list[int]) -> None:
        """In this process only."""
        for rig_id in rig_ids:
            self._marks.pop(rig_id, None)
            if listener := self._listeners.pop(rig_id, None):
                listener()

    def listen(self, engine: Engine, keep_going: Callable[[], bool]) -> None:
        """Ring for the other replicas' changes, until the connection to PostgreSQL fails."""
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            driver = connection.connection.driver_connection
            assert driver is not None
            try:
                driver.execute(f"LISTEN {_CHANNEL}")
                self.ring(list(self._marks))  # For all that was missed.
                while keep_going():
                    asked_s = time.monotonic()
                    driver.execute("SELECT 1")
                    for notice in driver.notifies(timeout=_PING_S):
                        self.ring([int(notice.payload)])
                    self._trusted_until_s = asked_s + TRUSTED_S
            finally:
                self._trusted_until_s = -math.inf
                connection.invalidate()  # In the pool it would go on listening.
                self.ring(list(self._marks))

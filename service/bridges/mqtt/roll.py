"""Who else publishes under the same prefix, and so which rigs are this publisher's to speak for.

Each publisher says on its status topic which store it serves, and which rigs. Of a store's
replicas, the one that has read it for longest speaks. Of two services, the first keeps a name.
"""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ValidationError


class Status(BaseModel):
    state: Literal["online", "offline"]
    time: AwareDatetime | None = None
    valid_until: AwareDatetime | None = None
    store: str
    run: str
    """Differs for each start."""
    watching_since: AwareDatetime | None = None
    """Null while the service gives no health."""
    rigs: tuple[str, ...] = ()

    @property
    def rank(self) -> tuple[datetime, str]:
        return self.watching_since or datetime.max.replace(tzinfo=UTC), self.run


class Roll:
    def __init__(self, store: str) -> None:
        self.own = Status(state="offline", store=store, run=secrets.token_hex(6))
        self.is_complete = False
        """Its own status has come back, and so have those that the broker held before."""
        self.taken: set[str] = set()
        """Names that another service has used. They stay its own, or its death would not show."""
        self._others: dict[str, tuple[Status, float]] = {}

    def forget(self) -> None:
        self.is_complete = False
        self._others.clear()

    def hear(self, payload: bytes | bytearray, until_s: float, *, is_retained: bool) -> None:
        with suppress(ValidationError):
            status = Status.model_validate_json(payload)
            if status.run == self.own.run:
                self.is_complete |= status.state == "online" and not is_retained
            elif status.state == "online":
                self._others[status.run] = status, until_s
            else:
                self._others.pop(status.run, None)

    def others(self, now_s: float) -> list[Status]:
        self._others = {run: one for run, one in self._others.items() if one[1] > now_s}
        return [status for status, _ in self._others.values()]

    def claim(self, rigs: Iterable[str], is_watching: bool, now: datetime, now_s: float) -> bool:
        """Bring its own status up to date, and say whether that changed it."""
        rigs = tuple(rigs)
        for other in self.others(now_s):
            if other.store != self.own.store:
                keeps = self.own.rigs if self.own.store < other.store else ()
                self.taken |= set(rigs).intersection(other.rigs).difference(keeps)
        self.taken.intersection_update(rigs)
        before = self.own.rigs, self.own.watching_since
        self.own.rigs = tuple(rig for rig in rigs if rig not in self.taken)
        self.own.watching_since = (self.own.watching_since or now) if is_watching else None
        return before != (self.own.rigs, self.own.watching_since)

    def share(self, now_s: float) -> tuple[str, ...]:
        """All or none: a replica that lags behind a reload must not speak for a retired rig."""
        ranks = [other.rank for other in self.others(now_s) if other.store == self.own.store]
        return self.own.rigs if all(self.own.rank < rank for rank in ranks) else ()

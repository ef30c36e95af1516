"""The rigs' health for all who follow it live: the streams, MQTT and OPC UA."""

import threading
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from boltwatch.service.rigs.health import health_of
from boltwatch.service.rigs.reading import Reading
from boltwatch.service.rigs.rig import Rig
from boltwatch.service.store.alarms import open_alarm_marks
from boltwatch.service.store.database import Database

TICK_S = 0.5
_RIGS_A_TICK = 100


class _Turn(NamedTuple):
    read_s: float
    name: str
    reading: Reading


class HealthFeed:
    """One reading of the store serves every follower, at a cost that a large plant can bear.

    Its rigs are read in turns. One whose alarms or name have changed is read at once.
    """

    def __init__(
        self,
        database: Database,
        rigs: Callable[[], Mapping[str, Rig]],
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        self._database = database
        self.rigs = rigs
        self._monotonic = monotonic
        self._readings: dict[str, Reading] = {}
        self._turns: dict[int, _Turn] = {}
        self._marks: set[tuple[object, ...]] = set()
        self._expires_s = 0.0
        self._lock = threading.Lock()

    def readings(self) -> Mapping[str, Reading]:
        """In the order of the configuration. Raises `StoreUnavailableError`."""
        with self._lock:
            if self._monotonic() >= self._expires_s:
                self._refresh(list(self.rigs().values()), self._monotonic())
                self._expires_s = self._monotonic() + 0.9 * TICK_S
            return self._readings

    def _refresh(self, rigs: list[Rig], now_s: float) -> None:
        with self._database.read() as connection:
            marks = open_alarm_marks(connection)
        stirred = {rig_id for rig_id, *_ in marks ^ self._marks}
        # Turns are missed while nobody follows, and while the store is down.
        missed_s = now_s - 2 * TICK_S * (1 + len(rigs) / _RIGS_A_TICK)
        last_s = {
            rig: turn.read_s
            if (turn := self._turns.get(rig.id)) and turn.name == rig.name and rig.id not in stirred
            else missed_s
            for rig in rigs
        }
        due = [
            rig
            for place, rig in enumerate(sorted(rigs, key=last_s.__getitem__))
            if place < _RIGS_A_TICK or last_s[rig] <= missed_s
        ]
        for rig, health in zip(due, health_of(due), strict=True):
            self._turns[rig.id] = _Turn(now_s, health.rig, health.as_reading())
        turns = [self._turns[rig.id] for rig in rigs]
        self._readings, self._marks = {turn.name: turn.reading for turn in turns}, marks

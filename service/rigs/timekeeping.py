"""Keeps account of the time in which each rig was really watched, and of why it was not."""

from datetime import datetime, timedelta

from sqlalchemy import Connection

from boltwatch.service.clock import Clock
from boltwatch.service.config.schema import RigSettings
from boltwatch.service.store.database import Database
from boltwatch.service.store.results import Result
from boltwatch.service.store.rig_state import RigState
from boltwatch.service.store.spells import LONGEST_PAUSE, Standing, note_running

_PULSE_INTERVAL = LONGEST_PAUSE / 3


def standing_of_result(result: Result | None) -> Standing:
    if result is None:  # Nothing scored it, and that stays so when the first baseline is ready.
        return "commissioning"
    if result.verdict == "invalid" or result.repeated:
        return "unusable"
    return "watched" if result.is_judged else "idle"


def keep_time(
    connection: Connection, rig_id: int, settings: RigSettings, state: RigState, now: datetime
) -> None:
    """Call this after any change of a rig's state."""
    meter = state.meter
    meter.count(connection, rig_id, now)
    meter.note_configured(connection, rig_id, now, is_configured=not state.retired)
    meter.standing, meter.lapses_at = (None, None) if state.retired else _standing(settings, state)


def _standing(settings: RigSettings, state: RigState) -> tuple[Standing | None, datetime | None]:
    """And when that ends if nothing more is heard."""
    shaker, newest = state.shaker, state.position
    if state.maintenance:
        return "maintenance", state.maintenance.until
    if settings.acquisition and not shaker.run:
        return "stopped", None
    if state.baseline is None or state.campaign:
        return "commissioning", None
    if newest is None or shaker.failing_since:
        return None, None
    ends = [newest.time + timedelta(seconds=settings.stale_after_s)]
    if shaker.reported_at:
        patience = timedelta(seconds=settings.worker_patience_s)
        ends.append(max(shaker.reported_at, newest.time) + patience)
    return state.meter.verdict_standing, min(ends)


class Pulse:
    """Records that the service is running."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._last: datetime | None = None

    def beat(self) -> None:
        """Call this every few seconds."""
        now = self._clock()
        if self._last is None or abs(now - self._last) >= _PULSE_INTERVAL:
            with self._database.write(lock="pulse") as connection:
                note_running(connection, now)
            self._last = now

"""The alarms of one rig, or of the whole service, within one transaction."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import get_args

from sqlalchemy import Connection

from boltwatch.service.alarms.outbox import Outbox
from boltwatch.service.errors import ConflictError
from boltwatch.service.store.alarms import (
    Alarm,
    Hold,
    Kind,
    Priority,
    next_state,
    open_alarms,
    read_alarm,
    save_alarm,
)
from boltwatch.service.store.events import add_event
from boltwatch.service.store.results import Result

_RANK = get_args(Priority).index


@dataclass
class AlarmPanel:
    """Every change is stored together with its event and its outgoing message.

    The caller holds the lock of the rig or, if `rig_id` is None, the service's.
    """

    connection: Connection
    outbox: Outbox
    now: datetime
    rig_id: int | None = None
    rig_name: str | None = None
    in_maintenance: Callable[[], bool] = lambda: False

    @cached_property
    def _open(self) -> list[Alarm]:
        """Oldest first. All but the last of a kind have ended, and wait to be acknowledged."""
        return open_alarms(self.connection, self.rig_id)

    def is_active(self, kind: Kind) -> bool:
        return self.standing(kind) is not None

    def standing(self, kind: Kind) -> Alarm | None:
        return next((alarm for alarm in self._open if alarm.active and alarm.kind == kind), None)

    def raise_alarm(
        self,
        kind: Kind,
        message: str,
        priority: Priority = "medium",
        result: Result | None = None,
        onset_at: datetime | None = None,
    ) -> None:
        """Say that a condition is present. Saying so again sends nothing, unless it is worse."""
        alarm = self._latest(kind)
        if alarm is None or not alarm.active:
            begun = Alarm(
                rig=self.rig_name,
                kind=kind,
                priority=priority,
                message=message,
                result=result,
                onset_at=onset_at,
                raised_at=self.now,
            )
            self._make_way_for(begun)
            self._open.append(begun)
            self._settle(begun, "alarm.raised")
        elif _RANK(priority) > _RANK(alarm.priority):
            alarm.priority, alarm.message, alarm.result = priority, message, result
            alarm.state = "unacknowledged"
            alarm.note_acknowledgement()
            self._settle(alarm, "alarm.escalated")
        elif self._hold(alarm):  # What is sent when the hold ends must not understate it.
            alarm.message, alarm.result = message, result
            save_alarm(self.connection, self.rig_id, alarm)

    def clear(self, kind: Kind) -> None:
        """Say that a condition has ended."""
        if (alarm := self._latest(kind)) and alarm.active:
            alarm.active, alarm.cleared_at = False, self.now
            self._settle(alarm, "alarm.cleared")

    def acknowledge(self, alarm_id: int, actor: str, note: str | None) -> None:
        """Whoever comes too late changes nothing, but their word and their note are kept."""
        known = read_alarm(self.connection, alarm_id)
        if known.acknowledged_by or known.state == "normal":
            self._log(known, "alarm.acknowledged", actor, note)
            return
        alarm = self._find(alarm_id)
        if self._hold(alarm):
            raise ConflictError(f"alarm {alarm_id} is {alarm.state.replace('_', ' ')}")
        alarm.state = "acknowledged"
        alarm.note_acknowledgement(self.now, actor, note)
        self._settle(alarm, "alarm.acknowledged", actor, note)

    def close(self, alarm_id: int, actor: str, note: str | None) -> None:
        """End an alarm that no measurement can, because its rig is retired."""
        if read_alarm(self.connection, alarm_id).state == "normal":
            self.acknowledge(alarm_id, actor, note)
            return
        alarm = self._find(alarm_id)
        was_announced = alarm.announced
        alarm.state, alarm.active, alarm.announced = "normal", False, False
        alarm.cleared_at = alarm.cleared_at or self.now
        alarm.note_acknowledgement(self.now, actor, note)
        alarm.note_shelving()
        save_alarm(self.connection, self.rig_id, alarm)
        self._log(alarm, "alarm.closed", actor, note)
        if was_announced:
            self._tell(alarm, "alarm.closed", closed_by=actor)
        self._open.remove(alarm)

    def shelve(self, alarm_id: int, until: datetime | None, actor: str, note: str | None) -> None:
        """Silence an alarm until the given time; None takes it off the shelf."""
        alarm = self._find(alarm_id)
        if until:
            alarm.note_shelving(self.now, until, actor, note)
            self._settle(alarm, "alarm.shelved", actor, note)
        elif alarm.shelved_until:
            alarm.note_shelving()
            self._settle(alarm, "alarm.released", actor, note)
        else:
            self._log(alarm, "alarm.released", actor, note)

    def review(self) -> None:
        """End the shelving that has expired, and follow changes in what holds alarms back."""
        for alarm in list(self._open):
            if alarm.state == "normal":  # The review that a sensor alarm sets off has closed it.
                continue
            was_shelved = alarm.is_shelving_over(self.now)
            if was_shelved:
                alarm.note_shelving()
            hold = self._hold(alarm)
            if next_state(alarm.state, alarm.active, hold) != alarm.state:
                self._settle(alarm, f"alarm.{hold or 'released'}")
            elif was_shelved:
                save_alarm(self.connection, self.rig_id, alarm)

    def announce_again(self) -> None:
        """For targets that may have heard otherwise since."""
        for alarm in self._open:
            if alarm.active and alarm.announced:
                self._log(alarm, "alarm.raised", None, f"Announced again: {alarm.message}")
                self._tell(alarm, "alarm.raised")

    def _latest(self, kind: Kind) -> Alarm | None:
        return next((alarm for alarm in reversed(self._open) if alarm.kind == kind), None)

    def _find(self, alarm_id: int) -> Alarm:
        for alarm in self._open:
            if alarm.id == alarm_id:
                return alarm
        raise ConflictError(f"alarm {alarm_id} is already back to normal")

    def _make_way_for(self, begun: Alarm) -> None:
        """Ended episodes go into the history. One that was worse, and unseen, stays open."""
        latest = self._latest(begun.kind)
        for ended in [alarm for alarm in self._open if alarm.kind == begun.kind]:
            if ended is latest and ended.state != "returned":
                # It ended under a hold, which carries on under the id that the targets know.
                begun.id, ended.id, begun.announced = ended.id, 0, ended.announced
                begun.note_shelving(
                    ended.shelved_at, ended.shelved_until, ended.shelved_by, ended.shelved_note
                )
            elif _RANK(ended.priority) > _RANK(begun.priority):
                continue
            self._open.remove(ended)
            ended.state, ended.announced = "normal", False
            save_alarm(self.connection, self.rig_id, ended)

    def _hold(self, alarm: Alarm) -> Hold | None:
        if self.in_maintenance() and alarm.state != "returned":
            return "out_of_service"
        if alarm.shelved_until:
            return "shelved"
        # News of a loose joint is never withheld: only what someone has seen can be suppressed.
        is_seen = alarm.kind == "joint" and alarm.active and alarm.acknowledged_by
        return "suppressed" if is_seen and self.is_active("sensor") else None

    def _settle(
        self, alarm: Alarm, event: str, actor: str | None = None, note: str | None = None
    ) -> None:
        hold = self._hold(alarm)
        alarm.state = next_state(alarm.state, alarm.active, hold)
        if alarm.state in ("unacknowledged", "returned"):
            alarm.note_acknowledgement()
        is_said_under_hold = event in ("alarm.shelved", "alarm.acknowledged") and alarm.announced
        news = event if hold is None or is_said_under_hold else None
        if hold is None and alarm.announced != alarm.active:
            alarm.announced = alarm.active
            news = "alarm.raised" if alarm.active else "alarm.cleared"
        elif event == "alarm.released" and not alarm.active:
            news = None
        save_alarm(self.connection, self.rig_id, alarm)
        is_worse = event in ("alarm.raised", "alarm.escalated")
        self._log(alarm, event, actor, alarm.message if is_worse else note)
        # A word about an earlier episode would read as the end of the present one.
        if news and alarm is self._latest(alarm.kind):
            self._tell(alarm, news)
        if alarm.state == "normal":
            self._open.remove(alarm)
        if alarm.kind == "sensor":
            self.review()

    def _log(self, alarm: Alarm, event: str, actor: str | None, note: str | None) -> None:
        details = {"alarm": alarm.id, "alarm_kind": alarm.kind}
        add_event(self.connection, self.rig_id, self.now, event, actor, note, **details)

    def _tell(self, alarm: Alarm, news: str, **more: str) -> None:
        self.outbox.add(self.connection, news, self.now, alarm, **more)

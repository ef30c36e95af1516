"""What follows in the store from each change of settings, and its line in the audit log."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import Connection

from boltwatch.service.config.schema import RigSettings
from boltwatch.service.errors import ConflictError, NotFoundError
from boltwatch.service.reloading.changes import Change, describe
from boltwatch.service.reloading.matching import StoredRig
from boltwatch.service.rigs.rig import Rig, RigEdit
from boltwatch.service.rigs.shaker import stop_for_new_settings
from boltwatch.service.store.alarms import open_alarms, read_alarm
from boltwatch.service.store.events import add_event
from boltwatch.service.store.rig_state import RigState, ShakerState, register_rig

Kind = Literal["rig.added", "rig.renamed", "rig.retired", "rig.returned", "settings.changed"]


class Step(BaseModel, use_attribute_docstrings=True):
    """One thing that was done, as the audit log has it."""

    kind: Kind
    rig: str | None
    """Null for targets, and for the settings of the whole service."""
    note: str
    changes: list[Change] = []


@dataclass
class Minutes:
    connection: Connection
    make_rig: Callable[[int, RigSettings], Rig]
    now: datetime
    actor: str
    is_start: bool
    is_first: bool = False
    """The store has had no settings yet, from which these could differ."""
    steps: list[Step] = field(default_factory=list)
    stopped: list[str] = field(default_factory=list)

    def add(self, rig: RigSettings, changes: Sequence[Change]) -> int:
        runs = rig.acquisition is not None and not (rig.acquisition.is_hardware or rig.retired)
        state = RigState(shaker=ShakerState(run=runs), retired=rig.retired)
        rig_id = register_rig(self.connection, rig.name, state)
        if not self.is_first:
            self._log((rig_id, rig.name), "rig.added", "Added, with no history.", changes)
        return rig_id

    def change(
        self, stored: StoredRig, new: RigSettings, changes: Sequence[Change], *, is_left_out: bool
    ) -> None:
        rig = stored.row.id, new.name
        if (old_name := stored.row.name) != new.name:
            note = f"Renamed from {old_name!r} to {new.name!r}, with its history."
            self._log(rig, "rig.renamed", note, [Change(key="name", old=old_name, new=new.name)])
            changes = [change for change in changes if change.key != "renamed_from"]
        self.log_changes(rig, changes)
        has_new_hardware = self._has_new_hardware(stored.settings, new)
        if not (has_new_hardware or new.retired or stored.is_retired or stored.settings is None):
            return
        with self.make_rig(stored.row.id, new).edit_within(self.connection) as edit:
            if new.retired:
                self._retire(edit, is_left_out=is_left_out)
            elif edit.state.retired:
                self._bring_back(edit)
            elif has_new_hardware:
                self._stop(edit, "its acquisition settings changed, so it waits to be started")
            edit.state.retired = new.retired

    def log_changes(self, rig: tuple[int, str] | None, changes: Sequence[Change]) -> None:
        if changes and not self.is_first:
            self._log(rig, "settings.changed", f"{describe(changes)}.", changes)

    def log_targets(self, changes: Sequence[Change]) -> None:
        """A line for each. Their keys are `targets.NAME.KEY`."""
        tables: dict[str, list[Change]] = {}
        for change in changes:
            tables.setdefault(change.key.rpartition(".")[0], []).append(change)
        for table, own in tables.items():
            name = next((change for change in own if change.key == f"{table}.name"), None)
            if name is None:
                self.log_changes(None, own)
            elif not self.is_first:
                note = f"Target {name.new or name.old!r} {'added' if name.new else 'removed'}."
                self._log(None, "settings.changed", note, own)

    def _has_new_hardware(self, old: RigSettings | None, new: RigSettings) -> bool:
        if old is None or old.acquisition is None or old.acquires_as(new):
            return False
        # A simulation that was edited while the service was down is a danger to nobody.
        return not self.is_start or old.acquisition.is_hardware

    def _retire(self, edit: RigEdit, *, is_left_out: bool) -> None:
        """A rig may be left out by a slip, so that closes no alarm, and raises one."""
        rig, joint = edit.rig, edit.alarms.standing("joint")
        if not edit.state.retired:
            edit.state.alarm_when_retired = joint.id if joint else None
            remedy = f'If it has a new name, set renamed_from = "{rig.name}" there.'
            if is_left_out and joint and not self.is_start:
                raise ConflictError(
                    f"rigs: {rig.name!r} is in alarm, and no longer in the file. {remedy} "
                    "To retire it, keep it with retired = true"
                )
            note = "Retired while its joint was in alarm" if joint else "Retired"
            note += f", as it is no longer in the file. {remedy}" if is_left_out else "."
            self._log((rig.id, rig.name), "rig.retired", f"{note} Its history is kept.")
            # The first release left rigs out of the file to retire them.
            was_judged = edit.state.baseline is not None and not self.is_first
            if is_left_out and (joint or was_judged):
                edit.alarms.raise_alarm("unwatched", note, "high")
        for alarm in () if is_left_out else open_alarms(self.connection, rig.id):
            edit.alarms.close(alarm.id, self.actor, "The rig was retired.")
        self._stop(edit, "the rig was retired")

    def _bring_back(self, edit: RigEdit) -> None:
        self._log((edit.rig.id, edit.rig.name), "rig.returned", "Watched again, with its history.")
        edit.alarms.clear("unwatched")
        if alarm_id := edit.state.alarm_when_retired:
            with suppress(NotFoundError):  # Housekeeping may have dropped it.
                alarm = read_alarm(self.connection, alarm_id)
                edit.alarms.raise_alarm("joint", alarm.message, alarm.priority, alarm.result)

    def _stop(self, edit: RigEdit, reason: str) -> None:
        if stop_for_new_settings(edit, reason, self.actor):
            self.stopped.append(edit.rig.name)

    def _log(
        self, rig: tuple[int, str] | None, kind: Kind, note: str, changes: Sequence[Change] = ()
    ) -> None:
        rig_id, name = rig or (None, None)
        details: dict[str, Any] = {"changes": list(map(dict, changes))} if changes else {}
        add_event(self.connection, rig_id, self.now, kind, self.actor, note, **details)
        self.steps.append(Step(kind=kind, rig=name, note=note, changes=list(changes)))

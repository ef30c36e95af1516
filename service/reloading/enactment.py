"""Writes a file's settings to the store, with their audit trail, in one transaction."""

import hashlib
import json
from dataclasses import dataclass

from sqlalchemy import Connection

from boltwatch.service.config.schema import Config, RigSettings
from boltwatch.service.reloading.changes import (
    Change,
    Flat,
    compare,
    flatten,
    without_secrets,
)
from boltwatch.service.reloading.matching import Matching, StoredRig, match_rigs
from boltwatch.service.reloading.minutes import Minutes
from boltwatch.service.reloading.restart import is_live, with_certificates
from boltwatch.service.store.alarms import open_alarms
from boltwatch.service.store.rig_state import read_state
from boltwatch.service.store.settings import (
    OwnSettings,
    SharedSettings,
    read_own,
    read_rig_rows,
    read_shared,
    rename_rigs,
    save_own,
    save_rig_settings,
    save_shared,
)

_TOLD_AS_EVENTS = ("name", "retired")


@dataclass
class InForce:
    shared: SharedSettings
    rigs: dict[int, RigSettings]
    """By id, retired ones included."""


def read_in_force(connection: Connection) -> InForce:
    # In this order, so that a change in between is read again.
    shared, stored = read_shared(connection), map(StoredRig, read_rig_rows(connection))
    return InForce(shared, {one.row.id: one.settings or one.retired() for one in stored})


def digest_of(config: Config) -> str:
    """Of what replicas have in common. Each may keep the secrets in a place of its own."""
    rigs = sorted(_document(rig) for rig in config.rigs)
    text = json.dumps([rigs, without_secrets(_targets_of(config, ""))], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


class Enactment:
    """The work is planned from one reading of the store, so that the lock is held only briefly."""

    def __init__(
        self, connection: Connection, config: Config, replica: str, *, is_start: bool
    ) -> None:
        self._config, self._replica = config, replica
        self._before, self._own = read_shared(connection), read_own(connection, replica)
        self.digest = digest_of(config)
        self.is_outdated = self._own.file_digest == self.digest != self._before.file_digest
        """Another replica has applied its file since this one was last edited."""
        self.is_outdated &= not any(rig.has_local_worker for rig in config.rigs)
        self._targets = _targets_of(config, self._before.salt)
        own = {key: value for key, value in config if key not in ("rigs", "targets")}
        self._own_keys = wanted = with_certificates(flatten(own, self._before.salt))
        if not is_start:
            self._own_keys = {k: v for k, v in self._own.keys.items() if not is_live(k)}
            self._own_keys |= {key: value for key, value in wanted.items() if is_live(key)}
        self.needs_restart = [change.key for change in compare(self._own_keys, wanted)]
        self._matching = Matching()
        if not self.is_outdated:
            self._matching = match_rigs(
                config.rigs,
                read_rig_rows(connection),
                lambda rig_id: read_state(connection, rig_id).baseline is not None,
            )
        self._changes = {
            rig.name: self._changes_of(rig, self._matching.known.get(rig.name))
            for rig in config.rigs
        }

    def is_current(self, connection: Connection) -> bool:
        return read_shared(connection).revision == self._before.revision

    def write(self, minutes: Minutes) -> InForce:
        """The caller holds the lock `rigs`, and has seen that the plan `is_current`."""
        connection = minutes.connection
        minutes.is_first = self._before.revision == 0
        minutes.log_changes(None, compare(self._own.keys or self._own_keys, self._own_keys))
        own = OwnSettings(file_digest=self.digest, keys=self._own_keys)
        if own != self._own:  # A start that changes nothing works on a full disk.
            save_own(connection, self._replica, own)
        if self.is_outdated:
            return read_in_force(connection)

        rigs = self._write_rigs(minutes)
        minutes.log_targets(compare(self._before.targets, self._targets))
        shared = self._before.model_copy(
            update={
                "file_digest": self.digest,
                "subscriptions": self._config.subscriptions(),
                "targets": self._targets,
            }
        )
        if minutes.steps or (shared.file_digest, shared.targets) != (
            self._before.file_digest,
            self._before.targets,
        ):
            shared.revision += 1
            save_shared(connection, shared)
        return InForce(shared, rigs)

    def _changes_of(self, rig: RigSettings, stored: StoredRig | None) -> list[Change]:
        salt = self._before.salt
        if stored is None:
            old, new = {}, flatten(rig.model_dump(exclude_unset=True), salt)
        elif stored.row.settings in (None, _document(rig)):
            return []
        elif stored.settings:
            old, new = flatten(stored.settings, salt), flatten(rig, salt)
        else:
            documents = stored.row.settings or "{}", _document(rig)
            old, new = (flatten(json.loads(document), salt) for document in documents)
        return [change for change in compare(old, new) if change.key not in _TOLD_AS_EVENTS]

    def _write_rigs(self, minutes: Minutes) -> dict[int, RigSettings]:
        connection, matching = minutes.connection, self._matching
        rename_rigs(connection, matching.new_names)
        rigs: dict[int, RigSettings] = {}
        documents: dict[int, str] = {}
        for stored in matching.left_out:
            name = matching.new_names.get(stored.row.name, stored.row.name)
            rigs[stored.row.id] = rig = stored.retired().model_copy(update={"name": name})
            if not stored.is_retired or name != stored.row.name:
                documents[stored.row.id] = _document(rig)
                minutes.change(stored, rig, [], is_left_out=True)
        for rig in self._config.rigs:
            known, changes = matching.known.get(rig.name), self._changes[rig.name]
            rig_id = known.row.id if known else minutes.add(rig, changes)
            rigs[rig_id] = rig
            # One that was left out has the same document as one that is retired on purpose.
            has_alarms_to_close = rig.retired and open_alarms(connection, rig_id)
            if known is None or known.row.settings != _document(rig) or has_alarms_to_close:
                documents[rig_id] = _document(rig)
                if known:
                    minutes.change(known, rig, changes, is_left_out=False)
        save_rig_settings(connection, documents)
        return rigs


def _document(rig: RigSettings) -> str:
    return rig.model_dump_json(exclude_unset=True)


def _targets_of(config: Config, salt: str) -> Flat:
    return flatten({target.name: target for target in config.targets}, salt, "targets")

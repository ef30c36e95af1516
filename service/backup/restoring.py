"""Puts a backup, or another store, in a store's place: whole or not at all."""

import json
import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from sqlalchemy import Connection

from boltwatch.acquisition.files.atomic import drafts_folder
from boltwatch.service.alarms.outbox import Outbox
from boltwatch.service.alarms.panel import AlarmPanel
from boltwatch.service.backup.archive import Label, read_label, unpack
from boltwatch.service.backup.copying import check_vacant, load_postgresql
from boltwatch.service.backup.outside_knowledge import OutsideKnowledge
from boltwatch.service.config.schema import Config, RigSettings, StoreLocation, sqlite_url
from boltwatch.service.errors import ConflictError, RefusalError
from boltwatch.service.store.campaigns import close_campaign
from boltwatch.service.store.database import (
    Database,
    StoreUnavailableError,
    open_existing_store,
    sqlite_file,
)
from boltwatch.service.store.events import add_event
from boltwatch.service.store.folder_lock import hold_data_dir
from boltwatch.service.store.jobs import end_collection
from boltwatch.service.store.rig_state import (
    Restore,
    RigState,
    read_state,
    read_states,
    register_rig,
    save_state,
    stored_rigs,
)
from boltwatch.service.store.settings import read_rig_rows, rename_rigs, save_rig_settings
from boltwatch.service.store.takes import change_take

_DRAFTS = ".restoring"
_REASON = "the store was restored from a backup"


def restore(backup: Path, location: StoreLocation, now: datetime, *, replace: bool) -> Label:
    """Nothing that is there is touched until the backup has been unpacked and checked."""
    label = read_label(backup)
    rigs = location.rigs if isinstance(location, Config) else ()
    configured = [rig.name for rig in rigs]

    def prepare(folder: Path, known: OutsideKnowledge) -> Path:
        draft = unpack(backup, folder)
        with closing(Database(sqlite_url(draft))) as database:
            with database.write() as connection:
                _follow_renamings(connection, rigs, known)
                disputed = known.disputed_rigs(connection)
                known.carry_into(connection, now)
                _stand_down(connection, configured, label, now)
                has_lost_alarms = known.since is None or known.since > label.taken_at
                _leave_word(connection, label, disputed, has_lost_alarms=has_lost_alarms)
            with database.read() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        return draft

    with hold_data_dir(location.data_dir):
        if file := sqlite_file(location.store_url):
            _check_replaceable(file, replace=replace)
            known = _knowledge_of(file)
            with drafts_folder(file.parent / _DRAFTS) as folder:
                _install(prepare(folder, known), file)
            return label
        with closing(Database(location.store_url)) as target:
            with target.read() as connection:
                check_vacant(connection, replace=replace)
                known = OutsideKnowledge.of(connection)
            with (
                drafts_folder(location.data_dir / _DRAFTS) as folder,
                closing(Database(sqlite_url(prepare(folder, known)))) as source,
            ):
                load_postgresql(source, target, replace=replace)
    return label


def tell_of_restore(connection: Connection, outbox: Outbox, now: datetime) -> None:
    """Bring the targets into line with the store, if it has just been restored."""
    rig_ids = stored_rigs(connection)
    states = read_states(connection, list(rig_ids.values()))
    restored = next((state.restore for state in states.values() if state.restore), None)
    if restored is None:
        return
    if restored.has_lost_alarms:
        message = (
            f"The store was restored as it was at {restored.taken_at:%Y-%m-%d %H:%M:%S} UTC. "
            "It knows of no alarm that was raised since, so those will get no all-clear. "
            "Every condition that is still present will be announced again."
        )
        outbox.add_restore_notice(connection, now, message)
    AlarmPanel(connection, outbox, now).announce_again()
    for name, rig_id in rig_ids.items():
        state = read_state(connection, rig_id, lock=True)
        if state.restore and state.restore.is_in_doubt:
            AlarmPanel(connection, outbox, now, rig_id, name).announce_again()
        save_state(connection, rig_id, state.model_copy(update={"restore": None}))


def _follow_renamings(
    connection: Connection, rigs: Iterable[RigSettings], known: OutsideKnowledge
) -> None:
    """A rig that has been renamed since the backup must meet its alarms under the new name."""
    rows = {row.name: row for row in read_rig_rows(connection)}
    for rig in rigs:
        row = rows.get(rig.renamed_from or "")
        if row and rig.name not in rows and (rig.name in known.rigs or not known.rigs):
            rename_rigs(connection, {row.name: rig.name})
            renamed = json.loads(row.settings or "{}") | {
                "name": rig.name,
                "renamed_from": row.name,
            }
            save_rig_settings(connection, {row.id: json.dumps(renamed)})


def _leave_word(
    connection: Connection, label: Label, disputed: set[str | None], *, has_lost_alarms: bool
) -> None:
    """Only the service knows the targets, so it tells them when it next starts."""
    for name, rig_id in stored_rigs(connection).items():
        state = read_state(connection, rig_id)
        state.restore = Restore(
            taken_at=label.taken_at, has_lost_alarms=has_lost_alarms, is_in_doubt=name in disputed
        )
        save_state(connection, rig_id, state)


def _stand_down(
    connection: Connection, configured: Iterable[str], label: Label, now: datetime
) -> None:
    """What an operator said before the backup may no longer be true of the rig."""
    for name in configured:  # Or a simulated rig that is new since the backup would start.
        register_rig(connection, name, RigState())
    for rig_id in stored_rigs(connection).values():
        state = read_state(connection, rig_id)
        shaker = state.shaker
        if shaker.run:
            shaker.run, shaker.stop_reason, shaker.changed_at = False, _REASON, now
        shaker.revision, shaker.report = shaker.revision + 1, None
        close_campaign(connection, state, "abandoned")
        if state.collecting_take:
            change_take(connection, state.collecting_take, status="discarded")
            end_collection(connection, rig_id, status="failed", error=_REASON)
            state.collecting_take = None
        save_state(connection, rig_id, state)
        note = f"The backup was taken at {label.taken_at:%Y-%m-%d %H:%M:%S} UTC."
        add_event(connection, rig_id, now, "store.restored", "boltwatch", note)


def _check_replaceable(file: Path, *, replace: bool) -> None:
    if not file.exists():
        return
    if not replace:
        raise ConflictError(f"there is already a store at {file}: give --replace to overwrite it")
    _check_unused(file)


def _knowledge_of(file: Path) -> OutsideKnowledge:
    """Opening the store that is being replaced also refuses a newer format."""
    if file.exists():
        with (
            suppress(StoreUnavailableError),  # A damaged store is what backups are for.
            closing(Database(sqlite_url(file))) as database,
            database.read() as connection,
        ):
            return OutsideKnowledge.of(connection)
    return OutsideKnowledge()


def _check_unused(file: Path) -> None:
    """In WAL mode every open connection holds a shared lock, even while it is idle."""
    try:
        with closing(sqlite3.connect(file, timeout=1)) as connection:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise ConflictError(f"another program has {file} open: stop it first") from error


def _install(draft: Path, file: Path) -> None:
    with draft.open("rb+") as stream:
        os.fsync(stream.fileno())
    if file.exists():
        _check_unused(file)  # Closing it also moves a sound store's log into its file.
    # SQLite would play the old store's log into the new one.
    for suffix in ("-wal", "-shm", "-journal"):
        Path(f"{file}{suffix}").unlink(missing_ok=True)
    draft.replace(file)


def move_store(location: StoreLocation, url: str, *, replace: bool) -> None:
    """Copy a SQLite store, which stays as it is, to the PostgreSQL database at `url`."""
    if not url.startswith(("postgresql://", "postgresql+psycopg://")):
        raise RefusalError("the URL must begin with postgresql://")
    if sqlite_file(location.store_url) is None:
        raise RefusalError("database_url already names PostgreSQL: set it only after the move")
    with (
        closing(open_existing_store(location)) as source,
        hold_data_dir(location.data_dir),
        closing(Database(url)) as target,
    ):
        load_postgresql(source, target, replace=replace)

"""Copies a whole store, as of one moment, between SQLite and PostgreSQL."""

import time
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, func, insert, select

from boltwatch.service.config.schema import sqlite_url
from boltwatch.service.errors import ConflictError
from boltwatch.service.store.database import Database, count_other_sessions
from boltwatch.service.store.rig_state import stored_rigs
from boltwatch.service.store.tables import (
    baselines,
    campaign_records,
    metadata,
    recordings,
    snapshots,
)

_ROWS_AT_ONCE = {recordings: 1, campaign_records: 1, baselines: 1, snapshots: 200}
_SMALL_ROWS_AT_ONCE = 2000
_LEAVING_S = 2


def take_snapshot(database: Database, path: Path) -> None:
    """Write a new SQLite file. The service's writes go on meanwhile."""
    if database.is_sqlite:
        with database.read() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))
    else:
        with closing(Database(sqlite_url(path))) as snapshot, snapshot.write() as connection:
            _copy_rows(database, connection)


def load_postgresql(source: Database, target: Database, *, replace: bool) -> None:
    """Make the target a copy of the source, in one transaction."""
    # A service that starts meanwhile needs this lock first.
    with target.write(lock="schema") as connection:
        check_vacant(connection, replace=replace)
        names = ", ".join(metadata.tables)
        # Restarting the sequences here makes them, too, part of the transaction.
        connection.exec_driver_sql(f"TRUNCATE {names} RESTART IDENTITY")
        _copy_rows(source, connection)
        for table in metadata.sorted_tables:
            if "id" in table.c:
                sequence = func.pg_get_serial_sequence(table.name, "id")
                connection.execute(select(func.setval(sequence, func.max(table.c.id))))
        connection.exec_driver_sql(f"ANALYZE {names}")


def check_vacant(connection: Connection, *, replace: bool) -> None:
    """Refuse a PostgreSQL schema that is in use, or that holds a store which is to stay."""
    deadline_s = time.monotonic() + _LEAVING_S  # A closed session takes a moment to leave.
    while count_other_sessions(connection):
        if time.monotonic() > deadline_s:
            raise ConflictError("another Boltwatch is using the database: stop every replica first")
        time.sleep(0.1)
    if stored_rigs(connection) and not replace:
        raise ConflictError("the database already holds a store: give --replace to overwrite it")


def _copy_rows(source: Database, target: Connection) -> None:
    with source.snapshot() as connection:
        for table in metadata.sorted_tables:
            at_once = _ROWS_AT_ONCE.get(table, _SMALL_ROWS_AT_ONCE)
            query = select(table).order_by(*table.primary_key).execution_options(yield_per=at_once)
            with connection.execute(query) as rows:
                for batch in rows.mappings().partitions():
                    target.execute(insert(table), [dict(row) for row in batch])

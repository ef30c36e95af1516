"""Connections and transactions, on SQLite or PostgreSQL."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from sqlalchemy import (
    ColumnElement,
    Connection,
    Engine,
    cast,
    column,
    create_engine,
    event,
    exc,
    func,
    make_url,
    select,
    table,
)
from sqlalchemy.dialects.postgresql import OID

from boltwatch.service.config.schema import StoreLocation
from boltwatch.service.errors import RefusalError, TemporaryError
from boltwatch.service.store.bell import Bell
from boltwatch.service.store.folder_lock import make_data_dir
from boltwatch.service.store.group_commit import GroupCommit
from boltwatch.service.store.schema import migrate

LOCK_TIMEOUT_S = 5
_WAL_LIMIT_BYTES = 16 * 2**20
_CACHE_KIB = 400
"""Of each SQLite connection. Any other's commit empties it, so more would mostly lie idle."""
_DEFAULT_PARAMETERS = {"connect_timeout": LOCK_TIMEOUT_S, "fallback_application_name": "boltwatch"}
_DEFAULT_SETTINGS = {
    "lock_timeout": f"{LOCK_TIMEOUT_S}s",
    # This frees the locks of a replica that vanished without closing its sockets.
    "idle_in_transaction_session_timeout": "60s",
}
_PRESENCE = "connected"
"""The lock that all of a store's connections share, by which they can be counted."""

_T = TypeVar("_T")


class StoreUnavailableError(TemporaryError):
    """The database is locked, full, damaged or out of reach.

    Nothing was changed, unless it was the answer to a commit that got lost.
    """


class Database:
    """An open database in the current format."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.is_sqlite = sqlite_file(url) is not None
        self.engine = _sqlite_engine(url) if self.is_sqlite else _postgresql_engine(url)
        self.write_failure: str | None = None
        """Why the last write failed: the one fault that cannot itself be stored."""
        self.bell = Bell(has_replicas=not self.is_sqlite)
        self._writer = threading.Lock()
        self._groups = GroupCommit(self.write, LOCK_TIMEOUT_S, self._refuse_as_locked)
        try:
            with self.write(lock="schema") as connection:
                migrate(connection)
        except exc.ProgrammingError as error:  # An unknown parameter, or a missing privilege.
            self.close()
            raise RefusalError(f"the database cannot be opened: {error.orig}".strip()) from error
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection that holds no snapshot between statements, and so blocks no checkpoint."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except (exc.IntegrityError, exc.ProgrammingError):
            raise  # These are our own mistakes, which waiting will not mend.
        except (exc.DatabaseError, exc.TimeoutError) as error:
            cause = getattr(error, "orig", error)
            raise StoreUnavailableError(f"the database cannot be used: {cause}") from error

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A connection whose statements all see the same moment."""
        with self.read() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self, lock: str | None = None) -> Iterator[Connection]:
        """One transaction, on disk when it ends. No two with the same `lock` run at once."""
        rings: list[int] = []
        try:
            with self._turn_to_write(), self.read() as connection, connection.begin():
                rings = self.bell.begin(connection)
                if self.is_sqlite:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                elif lock:
                    connection.execute(select(func.pg_advisory_xact_lock(lock_key(lock))))
                yield connection
        except StoreUnavailableError as error:
            self.write_failure = str(error)
            raise
        finally:  # A commit may have been made though its answer was lost.
            self.bell.ring(rings)
        self.write_failure = None

    def write_in_group(self, work: Callable[[Connection], _T]) -> _T:
        """As `write`, for brief work that is done all the time. It may be undone and run again."""
        if self.is_sqlite:
            return self._groups.write(work)
        with self.write() as connection:  # PostgreSQL groups its commits by itself.
            return work(connection)

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        # SQLite's own waiting polls, which starves writers that a lock would wake at once.
        if not self.is_sqlite:
            yield
            return
        if not self._writer.acquire(timeout=LOCK_TIMEOUT_S):
            self._refuse_as_locked()
        try:
            yield
        finally:
            self._writer.release()

    def _refuse_as_locked(self) -> NoReturn:
        self.write_failure = failure = "the database cannot be used: database is locked"
        raise StoreUnavailableError(failure)


def _sqlite_engine(url: str) -> Engine:
    engine = create_engine(
        url,
        max_overflow=-1,
        pool_use_lifo=True,  # Each connection that is used in turn fills a cache of its own.
        hide_parameters=True,
        connect_args={"timeout": LOCK_TIMEOUT_S, "isolation_level": None},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: Any) -> None:
        if connection.execute("PRAGMA page_count").fetchone() == (0,):
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
            connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")  # NORMAL can lose commits to a power cut.
        connection.execute("PRAGMA foreign_keys = ON")
        # Some builds overwrite all that is deleted, which doubles the wear on the flash.
        connection.execute("PRAGMA secure_delete = OFF")
        connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        connection.execute(f"PRAGMA journal_size_limit = {_WAL_LIMIT_BYTES}")

    return engine


def _postgresql_engine(url: str) -> Engine:
    try:
        from boltwatch.service.store.postgresql import WatchedConnection
    except ModuleNotFoundError as error:
        raise RefusalError("PostgreSQL needs Boltwatch's 'postgresql' extra") from error
    engine = create_engine(
        make_url(url).set(drivername="postgresql+psycopg"),
        pool_size=10,
        pool_timeout=LOCK_TIMEOUT_S,
        hide_parameters=True,
    )
    presence = select(func.pg_advisory_lock_shared(lock_key(_PRESENCE)))
    announce = str(presence.compile(engine, compile_kwargs={"literal_binds": True}))

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _record: Any, _args: Any, given: dict[str, Any]) -> Any:
        return WatchedConnection.open(_DEFAULT_PARAMETERS | given, _DEFAULT_SETTINGS)

    @event.listens_for(engine, "connect")
    def be_counted(connection: WatchedConnection, _record: Any) -> None:
        connection.execute(announce)
        connection.commit()

    return engine


def lock_key(name: str) -> ColumnElement[int]:
    """The key of a store's advisory lock: PostgreSQL shares them among a database's schemas.

    A store in `public` has the plain name's, so that replicas of any release exclude each other.
    """
    schema = func.nullif(func.current_schema(), "public")
    return func.hashtext(func.concat_ws(".", schema, name))


def count_other_sessions(connection: Connection) -> int:
    """How many other connections Boltwatch has to this store in PostgreSQL."""
    locks = table("pg_locks", *map(column, ("locktype", "database", "objid", "pid")))
    databases = table("pg_database", column("oid"), column("datname"))
    query = select(func.count()).where(
        locks.c.locktype == "advisory",
        locks.c.objid == cast(lock_key(_PRESENCE), OID),
        locks.c.pid != func.pg_backend_pid(),
        locks.c.database == databases.c.oid,
        databases.c.datname == func.current_database(),
    )
    return connection.execute(query).scalar_one()


def open_store(config: StoreLocation) -> Database:
    """Open the configured database, creating it if there is none."""
    make_data_dir(config.data_dir)
    return Database(config.store_url)


def open_existing_store(location: StoreLocation) -> Database:
    """Open the database for a command that would be misled by an empty one."""
    if (file := sqlite_file(location.store_url)) and not file.is_file():
        raise RefusalError(f"there is no store at {file}")
    return Database(location.store_url)


def sqlite_file(url: str) -> Path | None:
    """None for PostgreSQL."""
    try:
        parts = make_url(url)
    except (ValueError, exc.ArgumentError):
        # The error would quote part of the URL, which may be the password.
        raise RefusalError("the database's address is not a URL: check its port and @") from None
    return Path(parts.database or "") if parts.get_backend_name() == "sqlite" else None

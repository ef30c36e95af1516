"""Drops a stock's oldest rows, in transactions short enough that no measurement waits for long."""

from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, Table, and_, delete, exists, func, select

from boltwatch.service.housekeeping.census import Stock, on_disk_bytes
from boltwatch.service.housekeeping.kinds import MINUTE_TRENDS, RESULTS
from boltwatch.service.housekeeping.space import Space
from boltwatch.service.store.database import Database
from boltwatch.service.store.paging import AnyRow
from boltwatch.service.store.results import remember_dropped
from boltwatch.service.store.rig_state import read_state, save_state
from boltwatch.service.store.spells import note_thinned
from boltwatch.service.store.tables import alarms, events, recordings, results, rollups, takes
from boltwatch.service.store.trends import MINUTE_S

BATCH_ROWS = 250
_BATCH_BYTES = 2 * 2**20
_PAGES_AT_ONCE = 256
_REPORTED_LOGS = {"alarms": alarms.c.cleared_at, "audit": events.c.time}
"""A period's report must know how far these have been thinned, by these times."""


def drop_oldest(
    database: Database, stock: Stock, wanted_bytes: float, page_bytes: int
) -> Iterator[int]:
    """Yield the number of rows after each batch has been committed."""
    while wanted_bytes > 0:
        with database.write() as connection:
            rows, freed_bytes = _drop_batch(
                connection, stock, min(wanted_bytes, _BATCH_BYTES), page_bytes
            )
        if not rows:
            return
        wanted_bytes -= freed_bytes
        yield rows


def forget_empty_takes(database: Database, unneeded_take_ids: list[int]) -> None:
    is_empty = ~exists().where(recordings.c.take == takes.c.id)
    with database.write() as connection:
        connection.execute(delete(takes).where(takes.c.id.in_(unneeded_take_ids), is_empty))


def _drop_batch(
    connection: Connection, stock: Stock, wanted_bytes: float, page_bytes: int
) -> tuple[int, float]:
    kind, table = stock.kind, stock.kind.table
    # Ids give the order of arrival, which no clock can upset.
    key = rollups.c.start if table is rollups else table.primary_key.columns[0]
    chosen = _droppable(connection, stock)
    oldest = select(key, kind.row_bytes(connection)).where(chosen).order_by(key).limit(BATCH_ROWS)
    keys, freed_bytes = [], 0.0
    for row_key, row_bytes in connection.execute(oldest).all():
        if freed_bytes < wanted_bytes:
            keys.append(row_key)
            freed_bytes += on_disk_bytes(kind, row_bytes, page_bytes)
    if not keys:
        return 0, 0.0
    deletion = delete(table).where(chosen, key <= keys[-1])
    if stock.rig_id and kind.name == RESULTS:
        named = deletion.returning(results.c.time, results.c.stream, results.c.sequence)
        _note_results(connection, stock.rig_id, connection.execute(named).all())
        return len(keys), freed_bytes
    if (ended_at := _REPORTED_LOGS.get(kind.name)) is not None:
        times = connection.scalars(deletion.returning(ended_at)).all()
        if newest := max(filter(None, times), default=None):
            note_thinned(connection, kind.name, newest)
        return len(times), freed_bytes
    if stock.rig_id and kind.name == MINUTE_TRENDS:
        state = read_state(connection, stock.rig_id)
        state.note_dropped("minute_trends", keys[-1] + timedelta(seconds=MINUTE_S))
        save_state(connection, stock.rig_id, state)
    return connection.execute(deletion).rowcount, freed_bytes


def _droppable(connection: Connection, stock: Stock) -> ColumnElement[bool]:
    """Locks the rig, so that nothing of it changes between choosing and deleting."""
    kind = stock.kind
    if stock.rig_id is None or kind.rig is None:
        return kind.condition
    state = read_state(connection, stock.rig_id, lock=True)
    chosen = kind.condition & (kind.rig == stock.rig_id)
    if kind.tier is not None:
        return chosen & (kind.tier == stock.tier)
    if kind.name == RESULTS:
        last_id = connection.scalar(select(func.max(results.c.id)).where(chosen))
        return chosen & results.c.id.not_in([last_id or 0, state.latest_result_id or 0])
    if kind.name == MINUTE_TRENDS:
        last_start = connection.scalar(select(func.max(rollups.c.start)).where(chosen))
        return and_(chosen, rollups.c.start != last_start)
    return chosen


def _note_results(connection: Connection, rig_id: int, dropped: Sequence[AnyRow]) -> None:
    remember_dropped(connection, rig_id, [(row.stream, row.sequence) for row in dropped])
    state = read_state(connection, rig_id)
    state.note_dropped("results", *(row.time for row in dropped))
    save_state(connection, rig_id, state)


def shrink_file(database: Database, measure: Callable[[], Space]) -> Iterator[None]:
    """Cut SQLite's file down to a lowered budget, yielding after each step.

    Within the budget the free pages stay, and the next rows fill them.
    """
    last_bytes = None
    while True:
        space = measure()
        fits = space.file_bytes <= space.budget_bytes - space.headroom_bytes / 2
        if fits or space.file_bytes in (space.used_bytes, last_bytes):
            return
        last_bytes = space.file_bytes
        with database.write() as connection:
            # The pragma frees a page for each row fetched, and it reports no rows to fetch.
            for _ in range(_PAGES_AT_ONCE):
                connection.exec_driver_sql("PRAGMA incremental_vacuum(1)")
        yield


def vacuum(database: Database, tables: set[Table]) -> None:
    """By default, PostgreSQL's autovacuum would let a table grow by a fifth first."""
    for table in tables:
        with database.read() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            # Truncating takes a lock that would keep measurements waiting.
            connection.exec_driver_sql(f"VACUUM (SKIP_LOCKED, TRUNCATE false) {table.name}")

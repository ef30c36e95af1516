"""Counts what the store holds, from its indexes and a sample of its rows."""

import random
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, literal, null, select

from boltwatch.service.housekeeping.kinds import MINUTE_TRENDS, Kind, list_kinds, unneeded_takes
from boltwatch.service.store import tables
from boltwatch.service.store.trends import HOUR_S, MINUTE_S

_SAMPLED_ROWS, _ROWS_A_QUERY = 1000, 100
"""Each connection keeps a prepared statement for every length of list, and a long one is large."""
_WEIGHED_WHOLE = (
    tables.recordings,
    tables.campaign_records,
    tables.baselines,
    tables.rollups,
    tables.snapshots,
)
_ROW_HEADER_BYTES = 32
_INDEX_ENTRY_BYTES = 40
_OVERFLOW_RATIO = 1.04


@dataclass(frozen=True)
class Stock:
    """One kind's rows: those of one rig and tier, if the kind is shared out among such."""

    kind: Kind
    rig_id: int | None
    rows: int
    size_bytes: float
    oldest: datetime | None
    tier: int | None = None


def take_census(connection: Connection, page_bytes: int) -> list[Stock]:
    kinds = list_kinds(unneeded_takes(connection))
    return [stock for kind in kinds for stock in _count(connection, kind, page_bytes)]


def on_disk_bytes(kind: Kind, row_bytes: float, page_bytes: int) -> float:
    """Both databases put only whole rows in a page, and spread a long one over several."""
    row_bytes += _ROW_HEADER_BYTES
    per_page = page_bytes // row_bytes
    in_table = page_bytes / per_page if per_page else row_bytes * _OVERFLOW_RATIO
    return in_table + _INDEX_ENTRY_BYTES * (1 + len(kind.table.indexes))


def _count(connection: Connection, kind: Kind, page_bytes: int) -> list[Stock]:
    is_whole = kind.table in _WEIGHED_WHOLE
    query = select(
        null() if kind.rig is None else kind.rig,
        null() if kind.tier is None else kind.tier,
        func.count(),
        null() if kind.time is None else func.min(kind.time),
        _mean_bytes(connection, kind) if is_whole else literal(0),
    )
    query = query.select_from(kind.table).where(kind.condition)
    query = query.group_by(*(key for key in (kind.rig, kind.tier) if key is not None))
    sampled_bytes = 0.0 if is_whole else _sample(connection, kind, page_bytes)
    stocks = []
    for rig_id, tier, rows, oldest, mean_bytes in connection.execute(query).all():
        if rows:
            each = on_disk_bytes(kind, float(mean_bytes), page_bytes) if is_whole else sampled_bytes
            stocks.append(Stock(kind, rig_id, rows, rows * each, oldest, tier))
    return stocks


def _mean_bytes(connection: Connection, kind: Kind) -> ColumnElement[Any]:
    if kind.table is tables.snapshots:
        return func.avg(tables.snapshots.c.size_bytes)
    if kind.table is not tables.rollups:
        return func.avg(kind.row_bytes(connection))
    # A rig's rollups of one kind are all about as long as its newest, and too many to read.
    newest, width_s = tables.rollups.alias(), MINUTE_S if kind.name == MINUTE_TRENDS else HOUR_S
    query = select(func.length(newest.c.statistics))
    query = query.where(newest.c.rig_id == kind.rig, newest.c.width_s == width_s)
    return query.order_by(newest.c.start.desc()).limit(1).scalar_subquery()


def _sample(connection: Connection, kind: Kind, page_bytes: int) -> float:
    """The mean over the whole table: the newest rows alone might all be short, invalid results."""
    key = kind.table.primary_key.columns[0]
    first, last = (connection.scalar(select(end(key))) or 0 for end in (func.min, func.max))
    chosen = [last, *random.Random(0).choices(range(first, last + 1), k=_SAMPLED_ROWS - 1)]
    query = select(key, kind.row_bytes(connection))
    found: dict[int, int] = {}
    for start in range(0, _SAMPLED_ROWS, _ROWS_A_QUERY):
        among = key.in_(chosen[start : start + _ROWS_A_QUERY])
        found.update(connection.execute(query.where(among)).all())
    sizes = found.values()
    return sum(on_disk_bytes(kind, size, page_bytes) for size in sizes) / max(len(sizes), 1)

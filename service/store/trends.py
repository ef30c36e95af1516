"""Trends of any length. Each result adds itself to a minute's and an hour's statistics."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    BigInteger,
    Connection,
    Integer,
    and_,
    bindparam,
    func,
    insert,
    select,
    type_coerce,
    union_all,
    update,
)

from boltwatch.service.store.rig_state import RigState, read_state
from boltwatch.service.store.tables import from_microseconds, results, rollups, to_microseconds

# The order is part of the stored format: little-endian floats, NaN where there is no value.
SERIES = (
    *("changed_ratio", "invalid_ratio", "score", "torque_nm", "torque_low_nm", "torque_high_nm"),
    *("level_rms", "temperature_c"),
    *(f"mode_{number}_shift_ratio" for number in range(1, 11)),
)
"""Every rig's first series. Its `further_series` follow, in the order in which they came."""
MAX_FEATURE_SERIES = 64
"""A trend is read whole, so its width is bounded."""
_FEATURE = "feature."
MINUTE_S, HOUR_S = 60, 3600
_WIDTHS_S = (MINUTE_S, HOUR_S)
_COUNT, _SUM, _MIN, _MAX = range(4)
_NO_VALUE = np.array([[0.0], [0.0], [np.nan], [np.nan]])
_MAX_RESULTS_READ = 30_000
_ROWS_AT_ONCE = 500
_FLOAT32 = np.finfo(np.float32)

_Batch = tuple[NDArray[np.float64], NDArray[np.float64]]
"""Times in seconds since 1970, and their statistics."""


@dataclass(frozen=True, eq=False)
class Trend:
    """Statistics of the buckets that hold data. Arrays have shape (buckets, names)."""

    names: Sequence[str]
    bucket_s: float
    times_s: NDArray[np.float64]
    """The mean time of each bucket's data, in seconds since 1970."""
    counts: NDArray[np.float64]
    mean: NDArray[np.float64]
    minimum: NDArray[np.float64]
    maximum: NDArray[np.float64]


def trend_point(values: Mapping[str, float], further_series: list[str]) -> NDArray[np.float64]:
    """Put named values in their places. A new name is added to `further_series`."""
    for name in [name for name in values if name not in SERIES and name not in further_series]:
        features = sum(known.startswith(_FEATURE) for known in further_series)
        if features < MAX_FEATURE_SERIES or not name.startswith(_FEATURE):
            further_series.append(name)
    return np.array([values.get(name) for name in (*SERIES, *further_series)], dtype="<f8")


def compact_bytes(values: NDArray[np.float64]) -> bytes:
    """As float32, which a last odd byte tells, unless a value is out of its range."""
    sizes = np.abs(values[values != 0])
    if (sizes < _FLOAT32.tiny).any() or (sizes > _FLOAT32.max).any():
        return values.tobytes()
    return values.astype("<f4").tobytes() + b"f"


def _values_of(blobs: Sequence[bytes]) -> NDArray[np.float64]:
    """Shape (blobs, values), from blobs of one size."""
    rows = np.frombuffer(b"".join(blobs), np.uint8).reshape(len(blobs), -1)
    return rows[:, :-1].view("<f4").astype(np.float64) if rows.shape[1] % 2 else rows.view("<f8")


def statistics_of(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each point as a rollup of one: shape (points, 4, series)."""
    known = ~np.isnan(points)
    return np.stack([known, np.where(known, points, 0.0), points, points], axis=1)


def merge(statistics: NDArray[np.float64], firsts: NDArray[np.intp]) -> NDArray[np.float64]:
    """Merge runs of rollups; each run begins at one of the indices in `firsts`."""
    merged = np.add.reduceat(statistics, firsts)
    merged[:, _MIN] = np.fmin.reduceat(statistics[:, _MIN], firsts)
    merged[:, _MAX] = np.fmax.reduceat(statistics[:, _MAX], firsts)
    return merged


def _unpack(blobs: Sequence[bytes], width: int, *, are_rollups: bool) -> NDArray[np.float64]:
    """Shape (blobs, 4, width). What was stored before a series began has no value for it."""

    def of_one_size(alike: Sequence[bytes]) -> NDArray[np.float64]:
        values = _values_of(alike)
        return values.reshape(len(alike), 4, -1) if are_rollups else statistics_of(values)

    sizes = np.fromiter(map(len, blobs), np.intp, len(blobs))
    if len(distinct := np.unique(sizes)) == 1 and (whole := of_one_size(blobs)).shape[2] == width:
        return whole  # As is usual, which spares two copies.
    statistics = np.tile(_NO_VALUE, (len(blobs), 1, width))
    for size in distinct:
        rows = np.flatnonzero(sizes == size)
        part = of_one_size([blobs[row] for row in rows.tolist()])
        statistics[rows, :, : part.shape[2]] = part[..., :width]
    return statistics


def _with_point(rollup: NDArray[np.float64], own: NDArray[np.float64]) -> NDArray[np.float64]:
    both = np.stack([_NO_VALUE.repeat(own.shape[1], axis=1), own])
    both[0, :, : rollup.shape[1]] = rollup
    return merge(both, np.zeros(1, np.intp))


def _is_rollup(width_s: Any, start: str) -> Any:
    return and_(
        rollups.c.rig_id == bindparam("rig"),
        rollups.c.width_s == width_s,
        rollups.c.start == bindparam(start),
    )


_READ_ROLLUPS = union_all(
    *(
        select(rollups.c.width_s, rollups.c.statistics).where(_is_rollup(width_s, f"at_{width_s}"))
        for width_s in _WIDTHS_S
    )
)
_UPDATE_ROLLUP = update(rollups).where(_is_rollup(bindparam("width"), "at"))


def _start_of(time: datetime, width_s: int) -> datetime:
    microseconds = to_microseconds(time)
    return from_microseconds(microseconds - microseconds % (width_s * 10**6))


def add_to_rollups(
    connection: Connection, rig_id: int, time: datetime, point: NDArray[np.float64]
) -> None:
    """The caller holds the rig's lock, so nobody else is changing these rows."""
    starts = {width_s: _start_of(time, width_s) for width_s in _WIDTHS_S}
    found = connection.execute(
        _READ_ROLLUPS, {"rig": rig_id} | {f"at_{width}": at for width, at in starts.items()}
    )
    stored = {row.width_s: row.statistics for row in found}
    own = statistics_of(point[np.newaxis])[0]
    changes = []
    for width_s, start in starts.items():
        # An hour's sums have too many terms for float32.
        to_bytes = compact_bytes if width_s == MINUTE_S else np.ndarray.tobytes
        if width_s in stored:
            merged = to_bytes(_with_point(_values_of([stored[width_s]]).reshape(4, -1), own))
            changes.append({"rig": rig_id, "width": width_s, "at": start, "statistics": merged})
        else:
            row = {
                "rig_id": rig_id,
                "width_s": width_s,
                "start": start,
                "statistics": to_bytes(own),
            }
            connection.execute(insert(rollups), row)
    if changes:
        connection.execute(_UPDATE_ROLLUP, changes)


def read_trend(
    connection: Connection, rig_id: int, since: datetime, until: datetime, points: int
) -> Trend:
    """At most about `points` buckets, from the finest record that is quick and still whole."""
    bucket_s = max((until - since).total_seconds() / points, 1e-3)
    state = read_state(connection, rig_id)
    names, width_s = (*SERIES, *state.further_series), _source_width_s(state, since, bucket_s)
    if width_s == 0:
        query = select(type_coerce(results.c.time, BigInteger), results.c.trend_point)
        query = query.where(results.c.rig_id == rig_id, results.c.time.between(since, until))
        query = query.order_by(results.c.time).limit(_MAX_RESULTS_READ)
        buckets = _bucketed(_batches(connection, query, len(names), are_rollups=False), bucket_s)
        if buckets.sizes.sum() < _MAX_RESULTS_READ:
            return buckets.trend(names, bucket_s)
        width_s = MINUTE_S
    query = select(type_coerce(rollups.c.start, BigInteger), rollups.c.statistics).where(
        rollups.c.rig_id == rig_id,
        rollups.c.width_s == width_s,
        rollups.c.start.between(_start_of(since, width_s), until),
    )
    batches = _batches(connection, query.order_by(rollups.c.start), len(names), are_rollups=True)
    centred = (
        (np.clip(starts_s + width_s / 2, since.timestamp(), until.timestamp()), statistics)
        for starts_s, statistics in batches
    )
    bucket_s = width_s * float(np.ceil(bucket_s / width_s))
    return _bucketed(centred, bucket_s).trend(names, bucket_s)


def hourly_sums(
    connection: Connection, rig_id: int, since: datetime, until: datetime, names: Sequence[str]
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """The starts of the whole hours in a span, and their counts and sums, each (hours, names).

    The database cuts these out of the rollups, which for many rigs are too much to send.
    """
    columns = [SERIES.index(name) for name in names]
    blob, size = rollups.c.statistics, 8 * (max(columns) + 1)
    parts = (
        func.substr(blob, 1, size),
        func.substr(blob, func.length(blob, type_=Integer) // 4 + 1, size),
    )
    query = select(type_coerce(rollups.c.start, BigInteger), *parts).where(
        rollups.c.rig_id == rig_id,
        rollups.c.width_s == HOUR_S,
        rollups.c.start.between(since, until - timedelta(seconds=HOUR_S)),
    )
    rows = connection.execute(query.order_by(rollups.c.start)).all()
    values = np.frombuffer(b"".join(counts + sums for _, counts, sums in rows), "<f8")
    counts, sums = values.reshape(-1, 2, size // 8)[:, :, columns].transpose(1, 0, 2)
    return np.array([row[0] for row in rows], dtype=float) / 1e6, counts, sums


def hours_with_data(connection: Connection, rig_id: int) -> int:
    hourly = (rollups.c.rig_id == rig_id) & (rollups.c.width_s == HOUR_S)
    return connection.scalar(select(func.count()).where(hourly)) or 0


def _source_width_s(state: RigState, since: datetime, bucket_s: float) -> int:
    """Zero stands for the results themselves."""
    if bucket_s < MINUTE_S / 2 and not state.has_dropped("results", since):
        return 0
    if bucket_s < HOUR_S / 2 and not state.has_dropped("minute_trends", since):
        return MINUTE_S
    return HOUR_S


def _batches(
    connection: Connection, query: Any, width: int, *, are_rollups: bool
) -> Iterator[_Batch]:
    """The last one is empty, so that there is always one."""
    found = connection.execute(query)
    while True:
        rows = found.fetchmany(_ROWS_AT_ONCE)
        times_s = np.array([row[0] for row in rows], dtype=float) / 1e6
        yield times_s, _unpack([row[1] for row in rows], width, are_rollups=are_rollups)
        if not rows:
            return


class _Buckets(NamedTuple):
    numbers: NDArray[np.float64]
    sizes: NDArray[np.float64]
    summed_times_s: NDArray[np.float64]
    statistics: NDArray[np.float64]

    def merged(self) -> "_Buckets":
        """With one for each number."""
        numbers, firsts = np.unique(self.numbers, return_index=True)
        sizes, times_s = np.add.reduceat([self.sizes, self.summed_times_s], firsts, axis=1)
        return _Buckets(numbers, sizes, times_s, merge(self.statistics, firsts))

    def trend(self, names: Sequence[str], bucket_s: float) -> Trend:
        counts, sums, minimum, maximum = self.statistics.transpose(1, 0, 2)
        mean = sums / np.where(counts > 0, counts, np.nan)
        times_s = self.summed_times_s / self.sizes
        return Trend(names, bucket_s, times_s, counts, mean, minimum, maximum)


def _bucketed(batches: Iterable[_Batch], bucket_s: float) -> _Buckets:
    """Each batch is merged as it comes, so a long history takes no more memory than a short one."""
    parts = [
        _Buckets(times_s // bucket_s, np.ones_like(times_s), times_s, statistics).merged()
        for times_s, statistics in batches
    ]
    return _Buckets(*map(np.concatenate, zip(*parts, strict=True))).merged()

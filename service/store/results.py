"""Results. Each is kept as compressed JSON, as users read it, so that a page needs no parsing."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Table, and_, bindparam, insert, select

from boltwatch.models.assessment import Assessment, Mode
from boltwatch.records.record import Conditions
from boltwatch.rest.shared_replies import RigResult
from boltwatch.service.errors import ConflictError
from boltwatch.service.store.database import Database
from boltwatch.service.store.packing import new_unpacker, pack
from boltwatch.service.store.paging import (
    MAX_PAGE_ITEMS,
    AnyQuery,
    AnyRow,
    RowPage,
    Window,
    read_page,
)
from boltwatch.service.store.tables import dropped_segments, rescorings, results
from boltwatch.service.store.trends import add_to_rollups, compact_bytes, trend_point

_COUNTED_VERDICTS = ("changed", "invalid", "idle")
_SHAPE_DIGITS = 4
_DIGITS = {
    "frequency_hz": 9,
    "damping_ratio": 4,
    "uncertainty_hz": 4,
    "shift_ratio": 4,
    "shape_change_ratio": _SHAPE_DIGITS,
}
"""More than any is known to. Further digits are noise, which no compression can shorten."""


class Result(RigResult, extra="ignore"):
    """An assessment of one segment of a rig."""

    id: int = 0

    def conditions(self) -> Conditions:
        return Conditions(
            self.assembly,
            self.temperature_c,
            self.speed_rpm,
            self.thermometers_c,
            self.thermometer_fault,
        )

    def series(self) -> dict[str, float]:
        counted = {f"{name}_ratio": float(self.verdict == name) for name in _COUNTED_VERDICTS}
        measured = {} if self.temperature_c is None else {"temperature_c": self.temperature_c}
        return counted | measured | super().series()

    def packed(self) -> bytes:
        return pack(self.model_dump_json(exclude={"id"}))


def result_fields(assessment: Assessment, conditions: Conditions) -> dict[str, Any]:
    """What a result keeps of an assessment and of the conditions that it was made under."""
    speed_rpm = assessment.speed_rpm if conditions.speed_rpm is None else conditions.speed_rpm
    modes = tuple(map(_shortened, assessment.modes))
    return dict(assessment) | vars(conditions) | {"speed_rpm": speed_rpm, "modes": modes}


def _shortened(mode: Mode) -> Mode:
    """By significant digits, since the responses' units may differ by orders of magnitude."""
    short: dict[str, Any] = {
        name: _rounded(value, digits)
        for name, digits in _DIGITS.items()
        if (value := getattr(mode, name)) is not None
    }
    if mode.shape:
        short["shape"] = tuple(_rounded(entry, _SHAPE_DIGITS) for entry in mode.shape)
    return mode.model_copy(update=short)


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _documents(table: Table) -> AnyQuery:
    return select(results.c.id, table.c.packed, table.c.document)


_ADD = insert(results).returning(results.c.id)
_DOCUMENTS = _documents(results)
_BY_SEGMENT = _DOCUMENTS.add_columns(results.c.checksum).where(
    *(results.c[name] == bindparam(name) for name in ("rig_id", "stream", "sequence"))
)
_BY_FINGERPRINT = (
    select(results.c.id)
    .where(*(results.c[name] == bindparam(name) for name in ("rig_id", "fingerprint")))
    .limit(1)
)


def results_as_json(rows: Sequence[AnyRow]) -> list[bytes]:
    unpack = new_unpacker()
    return [
        b'{"id":%d,%b' % (row[0], (unpack(row[1]) if row[1] else row[2].encode())[1:])
        for row in rows
    ]


def parse_results(rows: Sequence[AnyRow]) -> Iterator[Result]:
    """One at a time, since a parsed result takes many times the memory of its row."""
    return map(Result.model_validate_json, results_as_json(rows))


def add_result(
    connection: Connection,
    rig_id: int,
    result: Result,
    further_series: list[str],
    checksum: int | None = None,
    *,
    fingerprint: int | None = None,
    is_trended: bool = True,
) -> Result:
    """Store a result, count it in the trends, and return it with its id."""
    point = trend_point(result.series(), further_series)
    row = {
        "rig_id": rig_id,
        "time": result.time,
        "stream": result.stream,
        "sequence": result.sequence,
        "checksum": checksum,
        "fingerprint": fingerprint,
        "trend_point": compact_bytes(point),
        "packed": result.packed(),
    }
    result_id = connection.execute(_ADD, row).scalar_one()
    if is_trended:
        add_to_rollups(connection, rig_id, result.time, point)
    return result.model_copy(update={"id": result_id})


def find_result(
    connection: Connection, rig_id: int, stream: str, sequence: int, checksum: int | None
) -> Result | None:
    """The result of a segment that came before. Raises if that held other data."""
    segment = {"rig_id": rig_id, "stream": stream, "sequence": sequence}
    row = connection.execute(_BY_SEGMENT, segment).first()
    if row and len({row.checksum, checksum} - {None}) > 1:
        raise ConflictError(
            f"segment {sequence} of stream {stream} came before with other data: "
            "use a new stream when sequence numbers start again"
        )
    return next(parse_results([row])) if row else None


def has_fingerprint(connection: Connection, rig_id: int, fingerprint: int) -> bool:
    wanted = {"rig_id": rig_id, "fingerprint": fingerprint}
    return connection.scalar(_BY_FINGERPRINT, wanted) is not None


def results_by_id(connection: Connection, result_ids: list[int]) -> dict[int, Result]:
    rows = connection.execute(_DOCUMENTS.where(results.c.id.in_(result_ids))).all()
    return {result.id: result for result in parse_results(rows)}


def documents_of(rig_id: int, rescored_by: int | None = None) -> AnyQuery:
    """A rig's results as first scored, or as rescored by the given baseline."""
    query = _DOCUMENTS
    if rescored_by is not None:
        query = _documents(rescorings).join_from(
            results,
            rescorings,
            and_(rescorings.c.result_id == results.c.id, rescorings.c.baseline == rescored_by),
        )
    return query.where(results.c.rig_id == rig_id)


def result_rows(
    connection: Connection, rig_id: int, window: Window, rescored_by: int | None = None
) -> RowPage:
    return read_page(connection, documents_of(rig_id, rescored_by), results.c.time, window)


def result_batches(
    database: Database,
    rig_id: int,
    since: datetime | None,
    until: datetime | None,
    rescored_by: int | None = None,
) -> Iterator[list[Result]]:
    """A whole span of results, newest first. No connection is held between batches."""
    window = Window(limit=MAX_PAGE_ITEMS, since=since, until=until)
    while True:
        with database.read() as connection:
            page = result_rows(connection, rig_id, window, rescored_by)
        yield list(parse_results(page.rows))
        if page.next is None:
            return
        window = window.model_copy(update={"cursor": page.next})


def remember_dropped(
    connection: Connection, rig_id: int, segments: Iterable[tuple[str, int]]
) -> None:
    """Store each unbroken run of sequence numbers as one row."""
    runs: list[dict[str, Any]] = []
    for stream, sequence in sorted(segments):
        if runs and (runs[-1]["stream"], runs[-1]["last"]) == (stream, sequence - 1):
            runs[-1]["last"] = sequence
        else:
            runs.append({"rig_id": rig_id, "stream": stream, "first": sequence, "last": sequence})
    connection.execute(insert(dropped_segments), runs)


def was_dropped(connection: Connection, rig_id: int, stream: str, sequence: int) -> bool:
    run = dropped_segments.c
    before = select(run.last).where(
        run.rig_id == rig_id, run.stream == stream, run.first <= sequence
    )
    last: int | None = connection.scalar(before.order_by(run.first.desc()).limit(1))
    return last is not None and sequence <= last

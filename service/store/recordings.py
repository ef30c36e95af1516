"""Raw records. Only a few are kept: those of takes, those around alarms, and samples."""

from collections import Counter
from datetime import datetime
from typing import Literal

from pydantic import Field
from sqlalchemy import Connection, bindparam, func, insert, select, update

from boltwatch.records.format import decode_record, encode_record
from boltwatch.records.record import Conditions, Kind, Record, Segment
from boltwatch.service.errors import NotFoundError
from boltwatch.service.store.paging import AnyQuery, AnyRow, Page, Stored, Window, read_page
from boltwatch.service.store.tables import recordings

KeptFor = Literal["take", "alarm", "routine", "conditions"]


class Recording(Stored):
    id: int
    time: datetime
    stream: str
    sequence: int
    temperature_c: float | None
    speed_rpm: float | None
    thermometers_c: dict[str, float]
    kept_for: KeptFor
    take: int | None
    size_bytes: int
    kind: Kind | None = Field(default=None, exclude=True)
    """Null for those that the first release kept."""

    def conditions(self, assembly: str | None) -> Conditions:
        return Conditions(assembly, self.temperature_c, self.speed_rpm, self.thermometers_c)


_LISTING = select(*(recordings.c[name] for name in Recording.model_fields))
_BY_SEGMENT = _LISTING.where(
    *(recordings.c[name] == bindparam(name) for name in ("rig_id", "stream", "sequence"))
)


def find_recording(
    connection: Connection, rig_id: int, stream: str, sequence: int
) -> Recording | None:
    segment = {"rig_id": rig_id, "stream": stream, "sequence": sequence}
    row = connection.execute(_BY_SEGMENT, segment).first()
    return Recording.model_validate(row) if row else None


def keep_recording(
    connection: Connection,
    rig_id: int,
    segment: Segment,
    kept_for: KeptFor,
    take: int | None = None,
) -> None:
    """Keep a segment once. A sample that turns out to matter is promoted."""
    if known := find_recording(connection, rig_id, segment.stream, segment.sequence):
        if known.kept_for in ("routine", "conditions"):
            promotion = update(recordings).values(kept_for=kept_for, take=take)
            connection.execute(promotion.where(recordings.c.id == known.id))
        return
    record, conditions = encode_record(segment.record), segment.conditions
    row = {
        "rig_id": rig_id,
        "time": segment.time,
        "stream": segment.stream,
        "sequence": segment.sequence,
        "temperature_c": conditions.temperature_c,
        "speed_rpm": conditions.speed_rpm,
        "thermometers_c": conditions.thermometers_c,
        "kept_for": kept_for,
        "take": take,
        "size_bytes": len(record),
        "record": record,
        "kind": segment.record.kind,
    }
    connection.execute(insert(recordings), row)


def move_to_take(connection: Connection, recording_ids: list[int], take: int) -> None:
    chosen = update(recordings).where(recordings.c.id.in_(recording_ids))
    connection.execute(chosen.values(kept_for="take", take=take))


def read_recording(connection: Connection, rig_id: int, recording_id: int) -> Recording:
    return Recording.model_validate(_own_row(connection, _LISTING, rig_id, recording_id))


def load_record(connection: Connection, rig_id: int, recording_id: int) -> Record:
    return decode_record(encoded_record(connection, rig_id, recording_id))


def encoded_record(connection: Connection, rig_id: int, recording_id: int) -> bytes:
    record: bytes = _own_row(connection, select(recordings.c.record), rig_id, recording_id).record
    return record


def _own_row(connection: Connection, query: AnyQuery, rig_id: int, recording_id: int) -> AnyRow:
    chosen = (recordings.c.rig_id == rig_id) & (recordings.c.id == recording_id)
    if (row := connection.execute(query.where(chosen)).first()) is None:
        raise NotFoundError(f"this rig has no recording {recording_id}")
    return row


def recordings_of_take(connection: Connection, take: int) -> list[Recording]:
    rows = connection.execute(_LISTING.where(recordings.c.take == take).order_by(recordings.c.id))
    return [Recording.model_validate(row) for row in rows]


def count_by_take(connection: Connection, take_ids: list[int]) -> Counter[int]:
    take = recordings.c.take
    rows = connection.execute(select(take, func.count()).where(take.in_(take_ids)).group_by(take))
    return Counter({row[0]: row[1] for row in rows})


def recordings_between(
    connection: Connection, rig_id: int, since: datetime, until: datetime
) -> list[Recording]:
    chosen = (recordings.c.rig_id == rig_id) & recordings.c.time.between(since, until)
    return [Recording.model_validate(row) for row in connection.execute(_LISTING.where(chosen))]


def recording_page(connection: Connection, rig_id: int, window: Window) -> Page[Recording]:
    query = _LISTING.where(recordings.c.rig_id == rig_id)
    return Page[Recording].of(read_page(connection, query, recordings.c.time, window))

"""A rig's frequency response, averaged over the records of a take."""

from dataclasses import replace
from pathlib import Path

from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.writers.records import write_record
from boltwatch.records.record import MAX_VALUES, FrequencyRecord, Record, TimeRecord
from boltwatch.responses import Averaged, average_sources
from boltwatch.service.errors import NotFoundError, RefusalError
from boltwatch.service.store.database import Database
from boltwatch.service.store.recordings import count_by_take, load_record, recordings_of_take
from boltwatch.service.store.takes import read_take, rig_takes


def write_take_response(
    database: Database, rig_id: int, take_id: int | None, path: Path, reference: str | None = None
) -> Averaged:
    """Of the newest take that has records, unless one is named. A long one is used in part."""
    with database.read() as connection:
        if take_id is None:
            kept = [each.id for each in rig_takes(connection, rig_id) if each.status != "discarded"]
            take_id = max(count_by_take(connection, kept), default=None)
        if take_id is None:
            raise NotFoundError("this rig has no take to average: commission it, or record one")
        read_take(connection, rig_id, take_id)
        recordings = recordings_of_take(connection, take_id)
    records: list[Record] = []
    size_bytes = 0
    for recording in recordings:
        if records and (size_bytes + recording.size_bytes) // 4 > MAX_VALUES:
            break
        with database.read() as connection:
            records.append(load_record(connection, rig_id, recording.id))
        size_bytes += recording.size_bytes
    if not records or not isinstance(records[0], TimeRecord | FrequencyRecord):
        raise RefusalError(f"take {take_id} holds no signals or frequency responses")
    reference = reference if isinstance(records[0], TimeRecord) else None
    averaged = average_sources(records, reference, None, ReadOptions())
    write_record(averaged.curve, path)
    return replace(averaged, method=f"take {take_id}, {averaged.method}")

"""Raw records as a folder of files, with a manifest that `train`, `score` and `evaluate` read."""

from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

from sqlalchemy import Connection

from boltwatch.acquisition.files.writers.records import write_record
from boltwatch.acquisition.files.writers.tables import Cell, write_csv
from boltwatch.records.record import FeatureRecord
from boltwatch.records.thermometers import thermometer_in_row
from boltwatch.service.errors import NotFoundError, RefusalError
from boltwatch.service.rigs.takes import use_of
from boltwatch.service.store.baselines import read_version
from boltwatch.service.store.database import Database
from boltwatch.service.store.recordings import (
    Recording,
    load_record,
    recordings_between,
    recordings_of_take,
)
from boltwatch.service.store.results import find_result
from boltwatch.service.store.rig_state import read_state
from boltwatch.service.store.takes import Take, read_take, rig_takes

Progress = Callable[[int, int], None]
Entry = tuple[Recording, dict[str, Cell]]
"""A recording, and what the manifest says about it."""


def take_entries(database: Database, rig_id: int, version: int | None) -> list[Entry]:
    """The records that a baseline was trained on or, for None, those of the takes in use."""
    with database.read() as connection:
        takes = rig_takes(connection, rig_id)
        if version is None:
            state = read_state(connection, rig_id)
            takes = [take for take in takes if use_of(take, state) == "in_use"]
        else:
            used = read_version(connection, rig_id, version).takes
            takes = [take for take in takes if take.id in used]
        return [
            (recording, _labels(take))
            for take in takes
            for recording in recordings_of_take(connection, take.id)
        ]


def span_entries(database: Database, rig_id: int, since: datetime, until: datetime) -> list[Entry]:
    """Every raw record that was kept, oldest first. Nothing is claimed about its state."""
    with database.read() as connection:
        recordings = recordings_between(connection, rig_id, since, until)
        recordings.sort(key=lambda recording: (recording.time, recording.id))
        return [
            (each, {"assembly": _assembly(connection, rig_id, each), "kept for": each.kept_for})
            for each in recordings
        ]


def _assembly(connection: Connection, rig_id: int, recording: Recording) -> str | None:
    """Without it, `score` could not compare a record with its own tight reference."""
    if recording.take is not None:
        return read_take(connection, rig_id, recording.take).assembly
    result = find_result(connection, rig_id, recording.stream, recording.sequence, None)
    return result.assembly if result else None


def _labels(take: Take) -> dict[str, Cell]:
    return {
        "state": "healthy" if take.healthy else "damaged",
        "torque [Nm]": take.torque_nm,
        "pattern": take.pattern,
        "assembly": take.assembly,
        "take": take.id,
    }


def write_folder(
    database: Database,
    rig_id: int,
    entries: Sequence[Entry],
    folder: Path,
    extension: str,
    progress: Progress,
) -> int:
    """Return the number of records written. The manifest comes last, once they are all there."""
    if not entries:
        raise RefusalError("there are no such records to export")
    if folder.exists() and any(folder.iterdir()):
        raise RefusalError(f"{folder} is not empty: name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    rows: list[dict[str, Cell]] = []
    for done, (recording, cells) in enumerate(entries, 1):
        try:
            with database.read() as connection:
                record = load_record(connection, rig_id, recording.id)
        except NotFoundError:
            continue  # Housekeeping has dropped it since it was listed.
        source: dict[str, Cell]
        if isinstance(record, FeatureRecord):
            source = {k: v for k, v in record.values.items() if not thermometer_in_row(k)}
        else:
            name = f"{recording.id:06d}.{extension}"
            write_record(record, folder / name, recording.time)
            source = {"file": name}
        conditions: dict[str, Cell] = {
            f"{name} [degC]": reading_c for name, reading_c in recording.thermometers_c.items()
        } or {"temperature [degC]": recording.temperature_c}
        if recording.speed_rpm is not None:
            conditions["speed [rpm]"] = recording.speed_rpm
        rows.append(source | cells | conditions | {"acquired": recording.time})
        progress(done, len(entries))
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    write_csv(folder / "manifest.csv", headings, ([*map(row.get, headings)] for row in rows))
    return len(rows)

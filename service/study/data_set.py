"""A manifest's records, ready to train on. Each file is parsed once, and none is held in memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from boltwatch.acquisition.files.dispatch import FileMeasurement, open_file, read_manifest
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.signals.scratch import Scratch, ScratchRows
from boltwatch.acquisition.files.signals.time_history import TimeHistory
from boltwatch.acquisition.files.signals.traces import BLOCK_SAMPLES, Trace
from boltwatch.acquisition.files.tables.manifest import Manifest
from boltwatch.acquisition.files.tables.table import Row
from boltwatch.models.features import Labels
from boltwatch.models.training import LabelledRecord
from boltwatch.records.errors import BadInputError, naming
from boltwatch.records.record import Conditions, FeatureRecord, PointRecord
from boltwatch.service.study.segmenting import choose_pictures, choose_segment_s, cut

Progress = Callable[[int, int], None]

MAX_SEGMENTS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class StudyRecord(LabelledRecord):
    line: int
    """Of the manifest. The segments of one file share it."""
    origin: str


@dataclass(frozen=True)
class DataSet:
    records: list[StudyRecord]
    unreadable: list[str]
    """For each file that was left out, its name and the reason."""


@contextmanager
def open_data_set(
    path: Path, options: ReadOptions, segment_s: float | None, progress: Progress
) -> Iterator[DataSet]:
    """A mistake in the manifest is refused at once. A bad file costs only itself."""
    manifest = read_manifest(path)
    with naming(path):
        labels = [Labels(t.healthy, t.torque_nm, t.pattern) for t in manifest.truths()]
        conditions = [
            Conditions(manifest.assembly(r), manifest.temperature_c(r)) for r in manifest.rows
        ]
    with Scratch() as scratch:
        measurements: list[tuple[int, FileMeasurement]] = []
        unreadable = []
        for index, row in enumerate(manifest.rows):
            try:
                measurements += [
                    (index, measurement)
                    for measurement in _measurements(manifest, row, options, scratch)
                ]
            except BadInputError as error:
                unreadable.append(str(error))
            progress(index + 1, len(manifest.rows))
        healthy = [measurement for index, measurement in measurements if labels[index].healthy]
        if unreadable and 2 * len(unreadable) > len(manifest.rows):
            raise BadInputError(
                f"{len(unreadable):,} of the {len(manifest.rows):,} rows of {path} cannot be "
                f"read. The first: {unreadable[0]}"
            )
        segment_s, pictures = _lengths(healthy, segment_s)
        records = []
        for index, measurement in measurements:
            row = manifest.rows[index]
            name = manifest.file_name(row) or f"line {row.line}"
            records += [
                StudyRecord(
                    piece.load,
                    conditions[index],
                    labels[index],
                    line=row.line,
                    origin=f"{name} at {piece.start_s:g} s" if piece.start_s else name,
                )
                for piece in cut(measurement, segment_s, pictures)
            ]
        yield DataSet(records, unreadable)


def _measurements(
    manifest: Manifest, row: Row, options: ReadOptions, scratch: Scratch
) -> list[FileMeasurement]:
    source = manifest.source(row)
    if isinstance(source, FeatureRecord):
        return [source]
    with naming(source), open_file(source, options) as contents:
        return [
            _set_aside(measurement, scratch)
            if isinstance(measurement, TimeHistory)
            else measurement
            for measurement in contents.measurements()
        ]


def _set_aside(recording: TimeHistory, scratch: Scratch) -> TimeHistory:
    """A copy that can be read after the file is closed."""
    rows = ScratchRows(scratch, len(recording.traces), np.float32)
    step = BLOCK_SAMPLES // len(recording.traces) * 2
    for start in range(0, recording.length, step):
        rows.append(recording.read(start, min(start + step, recording.length)).samples.T)
    traces = [
        Trace(
            channel.name,
            channel.unit,
            rows.count,
            read,
            full_scale=channel.full_scale,
            role=channel.role,
        )
        for channel, read in zip(recording.channels, rows.columns(), strict=True)
    ]
    return replace(recording, traces=traces)


def _lengths(
    healthy: list[FileMeasurement], segment_s: float | None
) -> tuple[float | None, int | None]:
    recordings = [measurement for measurement in healthy if isinstance(measurement, TimeHistory)]
    if segment_s is None and recordings:
        segment_s = choose_segment_s(recordings)
    if segment_s and sum(each.duration_s for each in recordings) > MAX_SEGMENTS * segment_s:
        raise BadInputError(f"--segment-s {segment_s:g} makes over {MAX_SEGMENTS:,} segments")
    lengths = [
        len(measurement.positions_m)
        for measurement in healthy
        if isinstance(measurement, PointRecord)
    ]
    return segment_s, choose_pictures(lengths) if lengths else None

"""Labelled records, ready to train on. Each file is parsed once, and none is held in memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from boltwatch.acquisition.files.dispatch import FileMeasurement, open_file, read_manifest
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.signals.scratch import Scratch, ScratchRows
from boltwatch.acquisition.files.signals.time_history import TimeHistory
from boltwatch.acquisition.files.signals.traces import BLOCK_SAMPLES, Trace
from boltwatch.models.features import Labels, spelled_alike
from boltwatch.models.self_check import wide_span_of
from boltwatch.models.training import LabelledRecord
from boltwatch.records.errors import BadInputError, naming
from boltwatch.records.record import Conditions, PointRecord, Record
from boltwatch.study.recordings import Recording
from boltwatch.study.sampling import sample_manifest
from boltwatch.study.segmenting import Segmenting, choose_pictures, choose_segmenting, cut

Progress = Callable[[int, int], None]

MAX_SEGMENTS = 1_000_000
MOST_FEATURE_ROWS = 50_000
"""These fix a mean to 1/200 of the scatter, and each takes 4 kB while it is learned from."""


@dataclass(frozen=True)
class Entry:
    """A row of a manifest, or an item of a list."""

    name: str
    line: int
    find: Callable[[], Path | Record]
    """Raises `BadInputError` for a row that names nothing."""
    labels: Labels
    conditions: Conditions = Conditions()
    level: str | None = None
    options: ReadOptions | None = None
    """In place of the study's."""

    @classmethod
    def of(cls, index: int, source: Path | Record, labels: Labels) -> Self:
        name = str(source) if isinstance(source, Path) else f"records[{index}]"
        return cls(name, index, lambda: source, labels)


@dataclass(frozen=True, kw_only=True)
class StudyRecord(LabelledRecord):
    line: int
    """Of the manifest or the list. The segments of one recording share it."""
    file: str = ""
    start_s: float | None = None
    level: str | None = None
    """As the manifest names it. Training uses the level that was measured."""

    @property
    def origin(self) -> str:
        return f"{self.file} at {self.start_s:g} s" if self.start_s else self.file


@dataclass(frozen=True)
class DataSet:
    records: list[StudyRecord]
    unreadable: list[str]
    """For each file that was left out, its name and the reason."""
    segmenting: Segmenting
    sampling: str | None = None

    @property
    def notes(self) -> list[str]:
        """How the records were chosen and cut."""
        return list(filter(None, [self.sampling, self.segmenting.reason]))


@contextmanager
def open_data_set(
    listing: Path | Sequence[Entry],
    options: ReadOptions,
    segment_s: float | None,
    progress: Progress = lambda done, total: None,
    holds_out: bool = False,
) -> Iterator[DataSet]:
    """A mistake in a manifest is refused at once. A bad file costs only itself.

    If the caller `holds_out` records, recordings are cut so that enough remain to train on.
    """
    entries, sampling = (
        _manifest_entries(listing, options) if isinstance(listing, Path) else (listing, None)
    )
    with Scratch() as scratch:
        found: list[tuple[Entry, FileMeasurement]] = []
        unreadable = []
        for done, entry in enumerate(entries, 1):
            try:
                own = measurements_in(entry.find(), entry.options or options, scratch)
                found += [(entry, each) for each in own]
            except BadInputError as error:
                unreadable.append(str(error))
            progress(done, len(entries))
        if 2 * len(unreadable) > len(entries):
            what = f"rows of {listing}" if isinstance(listing, Path) else "records"
            raise BadInputError(
                f"{len(unreadable):,} of the {len(entries):,} {what} cannot be read. "
                f"The first: {unreadable[0]}"
            )
        healthy = [measurement for entry, measurement in found if entry.labels.healthy]
        segmenting = _segmenting(healthy, segment_s, holds_out)
        records = [
            StudyRecord(
                piece.load,
                measurement.conditions.under(entry.conditions),
                entry.labels,
                line=entry.line,
                file=entry.name,
                start_s=piece.start_s,
                level=entry.level,
            )
            for entry, measurement in found
            for piece in cut(measurement, segmenting)
        ]
        yield DataSet(records, unreadable, segmenting, sampling)


def _manifest_entries(path: Path, options: ReadOptions) -> tuple[list[Entry], str | None]:
    """With a note, if they are only a sample of the rows."""
    manifest = read_manifest(path, options.encoding)
    with naming(path):
        rows, truths, note = manifest.rows, manifest.truths(), None
        if not manifest.state_column() and (span := wide_span_of(one.torque_nm for one in truths)):
            raise BadInputError(
                f"its torques run {span}, and it has no column 'state' to say which of them are "
                "healthy and which damaged"
            )
        if len(rows) > MOST_FEATURE_ROWS and not any(map(manifest.file_name, rows)):
            kept = sample_manifest(manifest, truths, MOST_FEATURE_ROWS)
            note = (
                f"{len(kept):,} of the {len(rows):,} rows were used, in runs spread over the "
                "whole of each state and assembly"
            )
            rows, truths = tuple(rows[i] for i in kept), [truths[i] for i in kept]
        labelled = spelled_alike(Labels(one.healthy, one.torque_nm, one.pattern) for one in truths)
        entries = [
            Entry(
                manifest.file_name(row) or f"line {row.line}",
                row.line,
                partial(manifest.source, row),
                labels,
                manifest.conditions(row),
                truth.level,
                manifest.options(row, options),
            )
            for row, truth, labels in zip(rows, truths, labelled, strict=True)
        ]
        return entries, note


def measurements_in(
    source: Path | Record, options: ReadOptions, scratch: Scratch
) -> list[FileMeasurement]:
    if isinstance(source, Record):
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


def _segmenting(
    healthy: list[FileMeasurement], segment_s: float | None, holds_out: bool
) -> Segmenting:
    recordings = [measurement for measurement in healthy if isinstance(measurement, Recording)]
    is_open = segment_s is None and 2 * len(recordings) > len(healthy)
    chosen = choose_segmenting(recordings, holds_out) if is_open else Segmenting(segment_s)
    segment_s = chosen.segment_s
    if segment_s and sum(each.duration_s for each in recordings) > MAX_SEGMENTS * segment_s:
        raise BadInputError(f"--segment-s {segment_s:g} makes over {MAX_SEGMENTS:,} segments")
    lengths = [
        len(measurement.positions_m)
        for measurement in healthy
        if isinstance(measurement, PointRecord)
    ]
    return replace(chosen, pictures=choose_pictures(lengths) if lengths else None)

"""What a file holds, and what stands in the way of scoring it."""

import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from boltwatch.acquisition.files.dispatch import Contents, open_file
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.signals.summary import ChannelSummary, summarise
from boltwatch.acquisition.files.signals.time_history import TimeHistory, named_traces
from boltwatch.acquisition.files.signals.traces import Trace
from boltwatch.models.baseline import Baseline
from boltwatch.models.channels import ChannelChoice
from boltwatch.models.errors import InvalidMeasurementError
from boltwatch.models.signal.survey import MOST_VALUES
from boltwatch.records.errors import BadInputError, naming
from boltwatch.records.record import FeatureRecord, PointRecord
from boltwatch.study.wording import describe_baseline

_MODEL_MARK_BYTES = 512


@dataclass(frozen=True)
class Inspection:
    file: str
    format: str
    channels: list[ChannelSummary]
    notes: list[str]


def inspect_file(
    path: Path, options: ReadOptions, plot: Callable[[list[Trace]], None]
) -> Inspection:
    """`plot` is given the channels while they can still be read."""
    with naming(path), open_file(path, options) as contents:
        traces = [_at_given_rate(trace, options) for trace in contents.traces]
        if options.channels:
            traces = named_traces(traces, options.channels)
        inspection = Inspection(
            str(path), contents.file_format, summarise(traces), _notes(contents)
        )
        plot(traces)
    return inspection


def is_model_file(path: Path) -> bool:
    """A model is an NPZ archive too, whose arrays are no channels."""
    try:
        with ZipFile(path) as archive, archive.open("document.npy") as document:
            return b'"format_version"' in document.read(_MODEL_MARK_BYTES)
    except (OSError, KeyError, EOFError, BadZipFile, zlib.error, RuntimeError):
        return False  # Whatever it is, the readers have the words for it.


def inspect_model(path: Path, baseline: Baseline) -> dict[str, Any]:
    """As an `Inspection` with no channels, and what the model was trained on and needs."""
    choice = baseline.channels
    needed = [
        {**channel.model_dump(), "role": "reference" if row == choice.reference else "response"}
        for row, channel in enumerate(choice.channels)
    ]
    model = {"channels": needed, "segment_s": baseline.segment_s}
    inspection = Inspection(str(path), "model", [], list(describe_baseline(baseline)))
    return asdict(inspection) | {"model": model | baseline.summary.model_dump(mode="json")}


def _at_given_rate(trace: Trace, options: ReadOptions) -> Trace:
    if trace.axis.kind != "time" or trace.axis.sample_rate_hz is not None:
        return trace
    return replace(trace, axis=replace(trace.axis, sample_rate_hz=options.sample_rate_hz))


def _notes(contents: Contents) -> list[str]:
    if contents.manifest is not None:
        return [f"It is a manifest of {len(contents.manifest.rows):,} measurements."]
    if isinstance(contents.record, PointRecord):
        pictures, points, _ = contents.record.positions_m.shape
        return [f"It holds {points} points, tracked through {pictures:,} pictures."]
    if isinstance(contents.record, FeatureRecord):
        return [f"It holds the features {', '.join(contents.record.values)}."]
    causes = [trace.problem for trace in contents.traces]
    causes += [trace.axis.doubt for trace in contents.traces if trace.is_signal]
    causes += [trace.axis.assumption for trace in contents.traces]
    notes = [cause for cause in dict.fromkeys(causes) if cause]
    try:
        first, *others = contents.measurements()
        if others:
            is_broken = any(trace.part > 1 for trace in contents.traces)
            since = (
                ", since its clock pauses, starts again or changes its rate" if is_broken else ""
            )
            notes.append(f"it holds {len(others) + 1:,} separate recordings{since}")
        if isinstance(first, TimeHistory) and (why := _reference_reason(first)):
            notes.append(f"judging by this file alone, {why}")
    except BadInputError as error:
        notes = [note for note in notes if note not in str(error)]
        notes.append(f"it cannot be scored as it is: {error}")
    return [f"{note[0].upper()}{note[1:]}." for note in notes]


def _reference_reason(recording: TimeHistory) -> str | None:
    if len(recording.traces) < 2:
        return None
    record = recording.read(0, min(recording.length, MOST_VALUES // len(recording.traces)))
    try:
        return ChannelChoice.of([record]).reason
    except InvalidMeasurementError:
        return None

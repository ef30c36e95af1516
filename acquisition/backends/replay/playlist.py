"""The segments of a recording, a manifest or a folder, one after another, for the replay device."""

import logging
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

from boltwatch.acquisition.files.dispatch import open_file
from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.recognition import recordings_in
from boltwatch.acquisition.files.signals.time_history import TimeHistory
from boltwatch.records.errors import BadInputError, naming
from boltwatch.records.names import name_key
from boltwatch.records.record import Conditions, TimeRecord

logger = logging.getLogger(__name__)


def play(path: Path, options: ReadOptions, segment_s: float, loop: bool) -> Generator[TimeRecord]:
    """Yield whole segments, all with the first one's rate and channels.

    A file that cannot be played is logged and passed over. If none can, the refusal names why.
    """
    with naming(path):
        paths = _listed(path, options)
    first = None
    while True:
        played, refusal = False, BadInputError(f"{path}: it lists no file")
        for listed, own_options, conditions in paths:
            try:
                for segment in _segments(listed, own_options, segment_s, first):
                    first, played = first or segment, True
                    yield segment.under(conditions)
            except BadInputError as error:
                logger.warning("Not replayed: %s", error)
                refusal = error
        if not played:
            raise refusal
        if not loop:
            return


def _listed(path: Path, options: ReadOptions) -> list[tuple[Path, ReadOptions, Conditions]]:
    if path.is_dir():
        return [(each, options, Conditions()) for each in recordings_in(path)]
    with open_file(path, options) as contents:
        manifest = contents.manifest
    if manifest is None:
        return [(path, options, Conditions())]
    rows = filter(manifest.file_name, manifest.rows)
    return [
        (manifest.file(row), manifest.options(row, options), manifest.conditions(row))
        for row in rows
    ]


def _segments(
    path: Path, options: ReadOptions, segment_s: float, first: TimeRecord | None
) -> Iterator[TimeRecord]:
    with naming(path), open_file(path, options) as contents:
        for measurement in contents.measurements(
            [channel.name for channel in first.channels] if first else ()
        ):
            if not isinstance(measurement, TimeHistory):
                raise BadInputError("only time records can be replayed")
            recording = _like(measurement, first) if first else measurement
            length = max(1, round(segment_s * recording.sample_rate_hz))
            if recording.length < length:
                raise BadInputError(
                    f"it lasts {recording.duration_s:g} s, less than segment_s = {segment_s:g}"
                )
            for start in range(0, recording.length - length + 1, length):
                yield recording.read(start, start + length)


def _like(recording: TimeHistory, first: TimeRecord) -> TimeHistory:
    """Put the channels in the first recording's order."""
    if abs(recording.sample_rate_hz / first.sample_rate_hz - 1) > 1e-5:
        raise BadInputError(
            f"it was sampled at {recording.sample_rate_hz:g} Hz, and the first recording at "
            f"{first.sample_rate_hz:g} Hz"
        )
    found = {
        (name_key(channel.name), channel.unit): trace
        for channel, trace in zip(recording.channels, recording.traces, strict=True)
    }
    wanted = [(name_key(channel.name), channel.unit) for channel in first.channels]
    if not all(key in found for key in wanted):
        raise BadInputError("its channels or their units are not those of the first recording")
    return replace(
        recording, traces=[found[key] for key in wanted], sample_rate_hz=first.sample_rate_hz
    )

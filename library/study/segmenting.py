"""Cuts measurements into the pieces that each get one result, in training as in scoring."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import median_low

from boltwatch.acquisition.files.dispatch import FileMeasurement
from boltwatch.acquisition.files.signals.time_history import MAX_SEGMENT_VALUES, TimeHistory, spans
from boltwatch.records.inference import infer_excitation
from boltwatch.records.record import PointRecord, Record, TimeRecord

ENOUGH_RECORDS = 30
SHORTEST_SEGMENT_S = 2.5
SPECIMEN_PICTURES = 20
_LONGEST_WHOLE_SAMPLES = 2**20
_USUAL_SAMPLES = 2**16

Recording = TimeHistory | TimeRecord
"""In a file, or in memory."""


def choose_segment_s(healthy: Sequence[Recording]) -> float:
    """Keep the recordings whole if there are enough of them, or if they are hammer blows.

    Otherwise cut at 2.5 s. Slow sampling means slow modes, so that length is doubled while a
    segment stays under 65,536 samples and enough segments remain.
    """
    typical = sorted(healthy, key=lambda recording: recording.duration_s)[(len(healthy) - 1) // 2]
    fits = _length(typical) <= min(
        _LONGEST_WHOLE_SAMPLES, MAX_SEGMENT_VALUES // len(typical.channels)
    )
    if fits and (len(healthy) >= ENOUGH_RECORDS or _is_transient(typical)):
        return typical.duration_s
    segment_s = SHORTEST_SEGMENT_S
    while 2 * segment_s * typical.sample_rate_hz <= _USUAL_SAMPLES and (
        sum(recording.duration_s // (2 * segment_s) for recording in healthy) >= ENOUGH_RECORDS
    ):
        segment_s *= 2
    return min(segment_s, typical.duration_s)


def choose_pictures(healthy_lengths: Sequence[int]) -> int:
    """The same choice for tracked points."""
    typical = median_low(healthy_lengths)
    return typical if len(healthy_lengths) >= ENOUGH_RECORDS else min(typical, SPECIMEN_PICTURES)


def _is_transient(recording: Recording) -> bool:
    return infer_excitation(_read(recording, 0, _length(recording))) in ("impact", "bursts")


def _length(recording: Recording) -> int:
    return recording.length if isinstance(recording, TimeHistory) else recording.samples.shape[1]


def _read(recording: Recording, start: int, stop: int) -> TimeRecord:
    if isinstance(recording, TimeHistory):
        return recording.read(start, stop)
    return replace(recording, samples=recording.samples[:, start:stop])


@dataclass(frozen=True)
class Piece:
    load: Callable[[], Record]
    start_s: float | None = None


def cut(
    measurement: FileMeasurement, segment_s: float | None, pictures: int | None
) -> Iterator[Piece]:
    if isinstance(measurement, Recording):
        length = round(segment_s * measurement.sample_rate_hz) if segment_s else None
        for start, stop in spans(_length(measurement), length):
            yield Piece(
                partial(_read, measurement, start, stop), start / measurement.sample_rate_hz
            )
    elif isinstance(measurement, PointRecord):
        for start, stop in spans(len(measurement.positions_m), pictures):
            yield Piece(
                partial(replace, measurement, positions_m=measurement.positions_m[start:stop])
            )
    else:
        yield Piece(lambda: measurement)

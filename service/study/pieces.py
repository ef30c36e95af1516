"""Cuts a measurement into the pieces that each get one result, in training as in scoring."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from acquisition.files.dispatch import FileMeasurement
from acquisition.files.signals.time_history import TimeHistory, spans
from records.record import PointRecord, Record


@dataclass(frozen=True)
class Piece:
    load: Callable[[], Record]
    start_s: float | None = None


def cut(
    measurement: FileMeasurement, segment_s: float | None, pictures: int | None
) -> Iterator[Piece]:
    if isinstance(measurement, TimeHistory):
        length = round(segment_s * measurement.sample_rate_hz) if segment_s else None
        for start, stop in spans(measurement.length, length):
            yield Piece(partial(measurement.read, start, stop), start / measurement.sample_rate_hz)
    elif isinstance(measurement, PointRecord):
        for start, stop in spans(len(measurement.positions_m), pictures):
            yield Piece(partial(PointRecord, measurement.positions_m[start:stop]))
    else:
        yield Piece(lambda: measurement)

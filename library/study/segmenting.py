"""Cuts measurements into the pieces that each get one result, in training as in scoring."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import median_low
from typing import Self

import numpy as np

from boltwatch.acquisition.files.dispatch import FileMeasurement
from boltwatch.acquisition.files.signals.time_history import spans
from boltwatch.models.baseline import Baseline
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.signal.survey import MOST_VALUES, Survey, spread_over
from boltwatch.models.training import FEWEST_HEALTHY
from boltwatch.records.inference import infer_excitation, is_struck, vibrating_rows
from boltwatch.records.record import MAX_VALUES, PointRecord, Record, TimeRecord
from boltwatch.study.recordings import (
    Recording,
    blow_spans,
    find_blows,
    length_of,
    read_span,
    swings,
)

ENOUGH_RECORDS = 30
FEW_RECORDS = 10
"""The default detector needs this many."""
USUAL_SEGMENT_S = 2.5
FEWEST_CYCLES = 20
AMPLE_CYCLES = 100
"""Of the lowest mode. At 0.5 % damping, its peak is then as wide as a spectral line."""
SPECIMEN_PICTURES = 20
_LONGEST_WHOLE_SAMPLES = 2**20
_USUAL_SAMPLES = 2**16
_SHORTEST_SAMPLES = 2**10
_CLOSEST_BLOWS_S = 0.5
_MOST_BLOWS_IF_CLOSER = 128


@dataclass(frozen=True)
class Segmenting:
    """How recordings are cut."""

    segment_s: float | None = None
    pictures: int | None = None
    at_blows: bool = False
    reason: str | None = None
    """Why this length, if it was chosen from the recordings."""

    @classmethod
    def of(cls, baseline: Baseline) -> Self:
        return cls(baseline.segment_s, baseline.channels.pictures, baseline.channels.is_struck)


def choose_segmenting(healthy: Sequence[Recording], holds_out: bool = False) -> Segmenting:
    """Whole if there are enough, one piece for each blow, or else by the lowest mode.

    Raises `TrainingRefusedError` if there is too little to make a baseline from.
    """
    typical = sorted(healthy, key=lambda recording: recording.duration_s)[(len(healthy) - 1) // 2]
    fits = length_of(typical) <= _longest(typical)
    if fits and len(healthy) >= ENOUGH_RECORDS:
        return Segmenting(typical.duration_s)
    sample = [_beginning(healthy[index]) for index in spread_over(len(healthy))]
    blows = _blows(typical)
    if by_blows := _between_blows(typical, blows):
        _check_blows(sum(len(list(cut(recording, by_blows))) for recording in healthy))
        return by_blows
    if fits and (blows or len(healthy) >= FEW_RECORDS) and is_struck(sample):
        _check_blows(len(healthy))
        return Segmenting(
            typical.duration_s, reason="each recording is one impact, and stays whole"
        )
    fewest = FEW_RECORDS * (2 if holds_out else 1)  # As few as half of them may train.
    return _Steady(healthy, typical, sample[0], _lowest_peak_hz(sample), fewest).segmenting()


def as_hits(measurement: FileMeasurement) -> Segmenting | None:
    """How to cut it so that each blow keeps its ring-down. None unless it holds only blows."""
    if not isinstance(measurement, Recording) or not (blows := _blows(measurement)):
        return None
    is_whole = len(blows) == 1 and length_of(measurement) <= _longest(measurement)
    is_one_hit = is_whole and is_struck([_beginning(measurement)])
    return Segmenting() if is_one_hit else _between_blows(measurement, blows)


def cut_at_blows(recording: Recording) -> list[tuple[int, int]]:
    """From each blow of a series until the next. Empty for any other recording."""
    blows = _blows(recording)
    if len(blows) < 2 or not _between_blows(recording, blows):
        return []
    return blow_spans(recording, blows, int(np.median(np.diff(blows))))


def _blows(recording: Recording) -> list[int]:
    closest = round(_CLOSEST_BLOWS_S * recording.sample_rate_hz)
    return find_blows(recording, min(closest, length_of(recording) // _MOST_BLOWS_IF_CLOSER))


def _longest(recording: Recording) -> int:
    return min(_LONGEST_WHOLE_SAMPLES, MAX_VALUES // len(recording.channels))


def _beginning(recording: Recording) -> TimeRecord:
    most = min(_longest(recording), 4 * MOST_VALUES // len(recording.channels))
    return read_span(recording, 0, min(length_of(recording), most))


def _between_blows(typical: Recording, blows: list[int]) -> Segmenting | None:
    """None unless the recording is a series of blows, with little else in it."""
    length = _longest(typical)
    if len(blows) > 1:
        length = min(int(np.percentile(np.diff(blows), 25)), length)
    elif not blows or length_of(typical) < 1.5 * length:
        return None
    found = blow_spans(typical, blows, length)
    pieces = [read_span(typical, *found[index]) for index in spread_over(len(found))]
    step = max(length // 16, 2)
    powers = swings(typical, step) ** 2
    within = sum(powers[start // step : stop // step].sum() for start, stop in found)
    if not is_struck(pieces) or within < 0.8 * powers.sum():
        return None
    segment_s = length / typical.sample_rate_hz
    reason = f"the recordings were cut at their impacts, into {segment_s:.3g} s for each"
    return Segmenting(segment_s, at_blows=True, reason=reason)


def _check_blows(count: int) -> None:
    if count < FEWEST_HEALTHY:
        raise TrainingRefusedError(
            f"too few usable healthy records: they hold {count} impact(s), and a ring-down cannot "
            f"be cut up, since it shows nothing of how one blow differs from the next. Record "
            f"{FEW_RECORDS} or more, and about {ENOUGH_RECORDS} for a good baseline, in one "
            "file or several"
        )


def _lowest_peak_hz(sample: Sequence[TimeRecord]) -> float | None:
    rows = vibrating_rows(sample[0])
    survey = Survey.of(sample, rows) if rows else None
    return min((peak.frequency_hz for peak in survey.peaks), default=None) if survey else None


@dataclass(frozen=True)
class _Steady:
    """Recordings that can be cut anywhere."""

    healthy: Sequence[Recording]
    typical: Recording
    example: TimeRecord
    lowest_hz: float | None
    fewest: int

    def segmenting(self) -> Segmenting:
        segment_s = min(USUAL_SEGMENT_S, self.typical.duration_s)
        while self._is_better_doubled(segment_s):
            segment_s *= 2
        while self._is_better_halved(segment_s):
            segment_s /= 2
        if self._is_better_whole(segment_s):
            segment_s = self.typical.duration_s
        if self._count(segment_s) < FEWEST_HEALTHY:
            raise self._refusal(segment_s)
        return Segmenting(segment_s, reason=self._reason(segment_s))

    def _count(self, segment_s: float) -> int:
        return sum(max(int(each.duration_s / segment_s + 0.01), 1) for each in self.healthy)

    def _is_better_doubled(self, segment_s: float) -> bool:
        samples, left = 2 * segment_s * self.typical.sample_rate_hz, self._count(2 * segment_s)
        if samples > min(length_of(self.typical), _longest(self.typical)) or left < self.fewest:
            return False
        cycles = segment_s * (self.lowest_hz or np.inf)
        # Slow sampling means slow modes, whether or not they show here.
        if left >= ENOUGH_RECORDS and (samples <= _USUAL_SAMPLES or 2 * cycles < AMPLE_CYCLES):
            return True
        return cycles < FEWEST_CYCLES or self._has_silences(segment_s)

    def _is_better_halved(self, segment_s: float) -> bool:
        count, half_s = self._count(segment_s), segment_s / 2
        if count >= 2 * FEW_RECORDS or half_s * self.typical.sample_rate_hz < _SHORTEST_SAMPLES:
            return False
        needed = FEWEST_CYCLES if count < self.fewest else AMPLE_CYCLES
        return half_s * (self.lowest_hz or 0) >= needed and not self._has_silences(half_s)

    def _is_better_whole(self, segment_s: float) -> bool:
        """Whether cutting would give no more segments, and only lose each recording's end."""
        fits = length_of(self.typical) <= _longest(self.typical)
        return fits and self._count(self.typical.duration_s) == self._count(segment_s)

    def _has_silences(self, segment_s: float) -> bool:
        """Whether many segments would fall between bursts."""
        if infer_excitation(self.example) not in ("bursts", "impact"):
            return False
        sizes = swings(self.example, max(round(segment_s * self.example.sample_rate_hz), 2))
        return sizes.size > 0 and bool(np.percentile(sizes, 20) < 0.1 * np.percentile(sizes, 80))

    def _reason(self, segment_s: float) -> str:
        made = f"the recordings make {self._count(segment_s):,} healthy segments of {segment_s:g} s"
        if self.lowest_hz is None:
            return made
        cycles = segment_s * self.lowest_hz
        made += f", each with {cycles:,.0f} cycles of the lowest peak, near {self.lowest_hz:.3g} Hz"
        needed_s = ENOUGH_RECORDS * FEWEST_CYCLES / self.lowest_hz
        return made if cycles >= FEWEST_CYCLES else f"{made}: {needed_s:,.0f} s would resolve it"

    def _refusal(self, segment_s: float) -> TrainingRefusedError:
        total_s = sum(recording.duration_s for recording in self.healthy)
        made = f"{total_s:.3g} s make {self._count(segment_s)} of {segment_s:g} s"
        if self.lowest_hz:
            made += f", and shorter ones would not resolve the peak near {self.lowest_hz:.3g} Hz"
        return TrainingRefusedError(
            f"too few usable healthy records: {made}. Record {FEW_RECORDS * segment_s:.3g} s "
            f"or more, and about {ENOUGH_RECORDS * segment_s:.3g} s for a good baseline"
        )


def choose_pictures(healthy_lengths: Sequence[int]) -> int:
    """The same choice for tracked points."""
    typical = median_low(healthy_lengths)
    return typical if len(healthy_lengths) >= ENOUGH_RECORDS else min(typical, SPECIMEN_PICTURES)


@dataclass(frozen=True)
class Piece:
    load: Callable[[], Record]
    start_s: float | None = None


def cut(measurement: FileMeasurement, segmenting: Segmenting) -> Iterator[Piece]:
    if isinstance(measurement, Recording):
        rate_hz = measurement.sample_rate_hz
        length = round(segmenting.segment_s * rate_hz) if segmenting.segment_s else None
        found = list(spans(length_of(measurement), length))
        if segmenting.at_blows and length and length_of(measurement) >= 1.5 * length:
            found = blow_spans(measurement, find_blows(measurement, length // 4), length) or found
        for start, stop in found:
            yield Piece(partial(read_span, measurement, start, stop), start / rate_hz)
    elif isinstance(measurement, PointRecord):
        for start, stop in spans(len(measurement.positions_m), segmenting.pictures):
            yield Piece(
                partial(replace, measurement, positions_m=measurement.positions_m[start:stop])
            )
    else:
        yield Piece(lambda: measurement)

"""`frequency_response`: one curve from any number of records, files or hits."""

import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np

from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.signals.scratch import Scratch
from boltwatch.arguments import ChannelName, Source, as_reference, as_sources, in_python_terms
from boltwatch.identification import identify
from boltwatch.models.channels import ChannelChoice
from boltwatch.models.errors import InvalidMeasurementError, ModelError
from boltwatch.models.signal.checks import check_signals
from boltwatch.models.signal.continuity import SEAM_SAMPLES, is_continued
from boltwatch.models.signal.resolution import (
    Resolution,
    highest_excited_hz,
    resolve_impacts,
    resolve_spectrum,
    resolve_steady,
)
from boltwatch.models.signal.spectra import (
    SpectralSettings,
    affordable_length,
    average_curves,
    average_response,
)
from boltwatch.models.signal.survey import spread_over
from boltwatch.records.errors import BadInputError
from boltwatch.records.format import take_apart
from boltwatch.records.inference import infer_excitation, is_struck, vibrating_rows
from boltwatch.records.names import describe_channels, name_key
from boltwatch.records.record import MAX_VALUES, Conditions, FrequencyRecord, Record, TimeRecord
from boltwatch.study.data_set import Progress, measurements_in
from boltwatch.study.recordings import Recording, length_of, read_span
from boltwatch.study.segmenting import cut_at_blows

_FEWEST_BLOCK_SAMPLES = 8
_MOST_VALUES_SEARCHED = 2**22
_MOST_RECORDS_SEARCHED = 8
_SAME_RATE = 1e-5
"""Some formats keep only six digits of it."""
_ALL_HZ = (0.0, math.inf)

Band = tuple[float, float]


class ShortSignalWarning(UserWarning):
    """A peak may be over 1 dB from its true height. The text says how much signal would do."""


@dataclass(frozen=True)
class Averaged:
    curve: FrequencyRecord
    method: str
    """What was averaged, and how."""
    notes: Sequence[str] = ()
    shortfall: str | None = None


@dataclass(frozen=True)
class _Part:
    """A hit, or as much of a steady recording as is read at once."""

    name: str
    spans: Sequence[tuple[Recording, int, int]]
    """Each goes on where the one before it stops."""

    @property
    def length(self) -> int:
        return sum(stop - start for _, start, stop in self.spans)

    def load(self) -> TimeRecord:
        first, *others = (read_span(*span) for span in self.spans)
        if not others:
            return first
        return replace(first, samples=np.hstack([each.samples for each in (first, *others)]))


@in_python_terms()
def frequency_response(
    records: Source | Iterable[Source],
    *,
    reference: ChannelName | None = None,
    resolution_hz: float | None = None,
) -> FrequencyRecord:
    """Estimate each response over the reference (H1), with its coherence.

    Steady vibration is averaged over Hann-windowed blocks that overlap by half. Each hit is one
    block with no window, so a single hit has no coherence. With no reference, the values are real:
    the root of each channel's one-sided spectral density, in its unit per sqrt(Hz).

    Parameters
    ----------
    records : Record, str or Path, or an iterable of them
        Of one structure in one state, with the same channels, units and rate. A series of hits is
        cut at its blows, and records that go on from each other without a break are joined.
        Frequency responses on one grid are averaged line by line.
    reference : str or int, optional
        The channel that measures the excitation, or ``"none"``. By default, the one that the
        record states, or else the one that drives the others without sharing their resonances.
    resolution_hz : float, optional
        The distance between lines. By default it follows from the modes that `identify` finds, so
        that each peak is within 1 dB of its true height if the signal is long enough. A steady
        spectrum with no reference gets coarser lines and more averages.

    Returns
    -------
    FrequencyRecord
        `frequencies_hz` has shape (lines,); `values` and `coherence` have shape (responses,
        lines), up to where the excitation ends. A response that lags has negative phase. Each of
        `channels` states its unit.

    Raises
    ------
    BadInputError
        If the records do not belong together.
    ModelError
        If a channel is clipped, dead or not finite, or the records give under four blocks.

    Warns
    -----
    ShortSignalWarning
        If the signal is too short for some peak, unless `resolution_hz` is given.
    """
    sources = as_sources(records)
    averaged = average_sources(sources, as_reference(reference), resolution_hz, ReadOptions())
    if averaged.shortfall:
        warnings.warn(averaged.shortfall, ShortSignalWarning, stacklevel=3)
    return averaged.curve


def average_sources(
    sources: Sequence[Record | Path],
    reference: str | None,
    resolution_hz: float | None,
    options: ReadOptions,
    progress: Progress = lambda done, total: None,
    band_hz: Band = _ALL_HZ,
) -> Averaged:
    """Modes outside `band_hz` have no say in the lines."""
    with Scratch() as scratch:
        named: list[tuple[str, Any]] = []
        for index, source in enumerate(sources):
            name = str(source) if isinstance(source, Path) else f"records[{index}]"
            for measurement in measurements_in(source, options, scratch):
                named.append((name, measurement))
                _check_alike(*named[0], name, measurement)
            progress(index + 1, len(sources))
        if isinstance(named[0][1], Recording):
            return _average_recordings(named, reference, resolution_hz, band_hz)
    if reference is not None or resolution_hz is not None:
        option = "--resolution-hz" if reference is None else "--reference"
        raise BadInputError(f"{named[0][0]} is a frequency response already: leave out {option}")
    curves = [_within(curve, band_hz) for _, curve in named]
    if len(curves) == 1:
        return Averaged(curves[0], "one frequency response, as it was")
    curve = replace(average_curves(curves), conditions=_shared_conditions(curves))
    return Averaged(curve, f"the mean of {len(curves):,} frequency responses")


def _within(curve: FrequencyRecord, band_hz: Band) -> FrequencyRecord:
    grid_hz, (low_hz, high_hz) = curve.frequencies_hz, band_hz
    kept = (low_hz <= grid_hz) & (grid_hz <= high_hz)
    if kept.all():
        return curve
    if kept.sum() < 2:
        raise BadInputError(
            f"--band-hz {low_hz:g} {high_hz:g} holds under two of the {len(grid_hz):,} lines, "
            f"which run from {grid_hz[0]:.4g} to {grid_hz[-1]:.5g} Hz"
        )
    _, arrays = take_apart(curve)
    cropped: dict[str, Any] = {name: each[..., kept] for name, each in arrays.items()}
    return replace(curve, **cropped)


def _check_alike(first_name: str, first: Any, name: str, other: Any) -> None:
    if not isinstance(other, Recording | FrequencyRecord):
        raise BadInputError(f"{name} must be a TimeRecord or a FrequencyRecord, to be averaged")
    if _layout(first) != _layout(other):
        ours, theirs = (describe_channels(list(map(str, x.channels))) for x in (first, other))
        difference = f"the channels {theirs}", ours
    elif isinstance(first, Recording) and isinstance(other, Recording):
        if math.isclose(first.sample_rate_hz, other.sample_rate_hz, rel_tol=_SAME_RATE):
            return
        difference = f"the rate {other.sample_rate_hz:g} Hz", f"{first.sample_rate_hz:g} Hz"
    elif _contents(first) != _contents(other):
        difference = _contents(other), _contents(first)
    else:
        assert isinstance(other, FrequencyRecord)
        # Passes of a sine choose their own lines, and need share only their band.
        lines = slice(None) if first.level_rms is None else [0, -1]
        if np.allclose(
            first.frequencies_hz[lines], other.frequencies_hz[lines], rtol=_SAME_RATE, atol=0
        ):
            return
        difference = "its lines at some frequencies", "them at others"
    raise BadInputError(
        f"{name} has {difference[0]} and {first_name} has {difference[1]}, so they cannot be "
        "averaged"
    )


def _layout(measurement: Recording | FrequencyRecord) -> list[tuple[str, str]]:
    """A time record's channels are found by name, in any order."""
    pairs = [(name_key(each.name), each.unit or "1") for each in measurement.channels]
    return pairs if isinstance(measurement, FrequencyRecord) else sorted(pairs)


def _contents(measurement: Recording | FrequencyRecord) -> str:
    if isinstance(measurement, Recording):
        return "a time record"
    phase = "with" if np.iscomplexobj(measurement.values) else "without"
    if measurement.level_rms is not None:
        return f"a pass of a sine, {phase} phase"
    return f"{len(measurement.frequencies_hz):,} lines {phase} phase"


def _average_recordings(
    named: Sequence[tuple[str, Recording]],
    reference: str | None,
    resolution_hz: float | None,
    band_hz: Band,
) -> Averaged:
    parts = [part for name, recording in named for part in _parts(name, recording)]
    count = len(parts)
    sample = [parts[index].load() for index in spread_over(len(parts))]
    choice, rate_hz = ChannelChoice.of(sample, reference), sample[0].sample_rate_hz
    is_impact = is_struck([_arranged(choice, each) for each in sample])
    del sample
    if not is_impact:
        parts = [_joined(run) for run in _unbroken_runs(parts)]

    def sound() -> Iterator[TimeRecord]:
        for part in parts:
            with _blaming(part.name):
                signals = _arranged(choice, part.load())
                check_signals(signals)
                # Without a reference, one gust can look like a blow.
                is_told = signals.has_reference or signals.excitation
                if is_told and is_impact != (infer_excitation(signals) == "impact"):
                    raise InvalidMeasurementError(
                        f"it is {'no' if is_impact else 'an'} impact, unlike most of the others, "
                        "so they cannot be averaged"
                    )
            yield signals

    lengths = [affordable_length(part.length) for part in parts]
    searched = _searched(sound())
    if resolution_hz is None:
        resolution = _resolve(searched, lengths, is_impact, band_hz)
    else:
        resolution = Resolution(_as_asked(resolution_hz, lengths, rate_hz, is_impact), None)
    settings = replace(resolution.settings, highest_hz=highest_excited_hz(searched[0]))
    curve = _within(average_response(sound(), settings), band_hz)
    conditions = _shared_conditions([recording for _, recording in named])
    used = [each for each in lengths if is_impact or each >= round(settings.block_s * rate_hz)]
    total_s = sum(used) / rate_hz
    method = f"{total_s:.4g} s in Hann-windowed blocks of {settings.block_s:.3g} s"
    if is_impact:
        method = f"{len(parts):,} hit{'s' * (len(parts) > 1)}, with no window"
    notes = [choice.reason] if choice.reason else []
    if len(parts) < count:
        notes.append(f"{count:,} records were joined into {len(parts):,}, where they have no break")
    if len(used) < len(parts):
        notes.append(f"left out as shorter than a block: {len(parts) - len(used):,} of them")
    return Averaged(replace(curve, conditions=conditions), method, notes, resolution.shortfall)


def _parts(name: str, recording: Recording) -> Iterator[_Part]:
    length = length_of(recording)
    count = math.ceil(length * len(recording.channels) / MAX_VALUES)
    spans = cut_at_blows(recording) or pairwise(length * i // count for i in range(count + 1))
    for start, stop in spans:
        place = f"{name} at {start / recording.sample_rate_hz:.4g} s" if start else name
        yield _Part(place, [(recording, start, stop)])


def _unbroken_runs(parts: Sequence[_Part]) -> Iterator[list[_Part]]:
    run, length = [parts[0]], parts[0].length
    for part in parts[1:]:
        fits = (length + part.length) * len(part.spans[0][0].channels) <= MAX_VALUES
        if not (fits and _goes_on(run[-1], part)):
            yield run
            run, length = [], 0
        run.append(part)
        length += part.length
    yield run


def _goes_on(earlier: _Part, later: _Part) -> bool:
    (one, _, stop), (other, start, _) = earlier.spans[-1], later.spans[0]
    if one.channels != other.channels or min(earlier.length, later.length) < SEAM_SAMPLES:
        return False
    ending = read_span(one, stop - SEAM_SAMPLES, stop)
    beginning, rows = read_span(other, start, start + SEAM_SAMPLES), vibrating_rows(ending)
    return is_continued(ending.samples[rows].astype(float), beginning.samples[rows].astype(float))


def _joined(run: Sequence[_Part]) -> _Part:
    name = f"{run[0].name} to {run[-1].name}" if run[1:] else run[0].name
    return _Part(name, [span for part in run for span in part.spans])


def _arranged(choice: ChannelChoice, record: TimeRecord) -> TimeRecord:
    arranged = choice.arrange(record)
    assert isinstance(arranged, TimeRecord)
    return arranged


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except InvalidMeasurementError as error:
        raise type(error)(f"{name}: {error}") from None


def _searched(records: Iterator[TimeRecord]) -> list[TimeRecord]:
    """The beginning of the signal, which is enough to find its modes in."""
    kept: list[TimeRecord] = []
    room = _MOST_VALUES_SEARCHED
    for record in islice(records, _MOST_RECORDS_SEARCHED):
        if kept and record.samples.size > room:
            break
        kept.append(replace(record, samples=record.samples[:, : room // len(record.channels)]))
        room -= kept[-1].samples.size
    return kept


def _resolve(
    searched: list[TimeRecord], lengths: list[int], is_impact: bool, band_hz: Band
) -> Resolution:
    rate_hz = searched[0].sample_rate_hz
    try:
        modes = [m for m in identify(searched) if band_hz[0] <= m.frequency_hz <= band_hz[1]]
    except ModelError:  # Then no peak is known that the lines could miss.
        modes = []
    decays_s = {m.frequency_hz: 1 / (math.tau * m.frequency_hz * m.damping_ratio) for m in modes}
    if not is_impact:
        resolve = resolve_steady if searched[0].has_reference else resolve_spectrum
        return resolve(lengths, rate_hz, decays_s)
    before = median(int(np.abs(each.samples[0]).argmax()) for each in searched)
    return resolve_impacts(lengths, (median(lengths) - before) / rate_hz, rate_hz, decays_s)


def _as_asked(
    resolution_hz: float, lengths: list[int], rate_hz: float, is_impact: bool
) -> SpectralSettings:
    """A hit is padded with zeros, or cut short, to fit."""
    finest_hz = rate_hz / (max(_MOST_VALUES_SEARCHED, *lengths) if is_impact else max(lengths))
    coarsest_hz = rate_hz / _FEWEST_BLOCK_SAMPLES
    if not (finest_hz <= resolution_hz <= coarsest_hz or math.isclose(resolution_hz, finest_hz)):
        raise BadInputError(
            f"--resolution-hz must be from {finest_hz:.4g} to {coarsest_hz:.4g} for this signal, "
            f"not {resolution_hz:g}"
        )
    block_s = 1 / resolution_hz
    return SpectralSettings(block_s, "none", 0.0) if is_impact else SpectralSettings(block_s)


def _shared_conditions(measurements: Sequence[Recording | Record]) -> Conditions:
    """What all of them state alike, with their mean temperature."""
    first, *others = (each.conditions.stated() for each in measurements)
    shared = {
        key: value for key, value in first.items() if all(o.get(key) == value for o in others)
    }
    if all("temperature_c" in each for each in (first, *others)):
        shared["temperature_c"] = fmean(each["temperature_c"] for each in (first, *others))
    return Conditions(**shared)

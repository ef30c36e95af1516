"""Chooses a file's channels, and gives them in SI units, whole or in segments."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from boltwatch.acquisition.files.options import ReadOptions
from boltwatch.acquisition.files.signals.responses import frequency_record
from boltwatch.acquisition.files.signals.temperatures import Temperatures, thermometer_in
from boltwatch.acquisition.files.signals.traces import Trace
from boltwatch.records.errors import BadInputError
from boltwatch.records.names import describe_channels, find_channel, name_key
from boltwatch.records.record import (
    MAX_VALUES,
    Channel,
    Conditions,
    Excitation,
    FrequencyRecord,
    TimeRecord,
)
from boltwatch.records.units import Conversion, to_si

_RATE_OPTION_AGREES = 0.01
_MOST_SIDE_READINGS = 16
_STAMP_RESOLUTION_S = 2e-6


@dataclass(frozen=True, eq=False)
class TimeHistory:
    """Channels sampled together, of any length. They can be read while their file is open."""

    traces: Sequence[Trace]
    sample_rate_hz: float
    excitation: Excitation | None = None
    conditions: Conditions = Conditions()
    temperatures: Temperatures = field(default_factory=Temperatures)

    @property
    def length(self) -> int:
        return self.traces[0].length

    @property
    def duration_s(self) -> float:
        return self.length / self.sample_rate_hz

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(_channel(trace) for trace in self.traces)

    def read(self, start: int, stop: int) -> TimeRecord:
        if (stop - start) * len(self.traces) > MAX_VALUES:
            raise BadInputError(
                f"{stop - start:,} samples of {len(self.traces)} channels are too many for one "
                f"segment: the limit is {MAX_VALUES:,} values"
            )
        samples = np.empty((len(self.traces), stop - start), np.float32)
        with np.errstate(over="ignore", invalid="ignore"):  # The signal checks name such values.
            for row, trace in zip(samples, self.traces, strict=True):
                conversion, values = _conversion(trace), trace.read(start, stop)
                if (conversion.factor, conversion.offset) != (1, 0):
                    values = values.astype(np.float64) * conversion.factor + conversion.offset
                row[:] = values
        measured = self.temperatures.conditions(start / self.length, stop / self.length)
        return TimeRecord(
            self.channels,
            samples,
            self.sample_rate_hz,
            excitation=self.excitation,
            conditions=measured.under(self.conditions),
        )


def spans(length: int, segment_length: int | None) -> Iterator[tuple[int, int]]:
    """Cut into whole segments, leaving out the remainder. Less than one and a half stay whole."""
    if not segment_length or length < 1.5 * segment_length:
        yield 0, length
        return
    # A recording that is a few samples short still has its last segment.
    for start in range(0, length - segment_length + segment_length // 100 + 1, segment_length):
        yield start, min(start + segment_length, length)


def assemble(
    traces: list[Trace], options: ReadOptions, wanted: Sequence[str] = (), kind: str = "time"
) -> Sequence[TimeHistory | FrequencyRecord]:
    """Return the file's takes: one, unless it repeats its channels, as for several runs.

    Unless `options` names channels, those `wanted` are taken if the file has them all, and
    otherwise all its signals, of this `kind` if it has both. Its thermometers give the conditions.
    """
    chosen = (
        named_traces(traces, options.channels) if options.channels else _usual(traces, wanted, kind)
    )
    if (
        len(wanted) == len(options.channels) == len(chosen)
        and "".join(options.channels).isdecimal()
    ):
        # Numbers say which channel is which, whatever they are called.
        chosen = [replace(trace, name=name) for trace, name in zip(chosen, wanted, strict=True)]
    for trace in chosen:
        if trace.problem:
            raise BadInputError(trace.problem)
        if trace.axis.frequencies_hz is None and trace.is_complex:
            lack = f"{trace.name!r} is complex, but has no frequencies"
            raise BadInputError(trace.axis.doubt or lack)
    if all(trace.axis.kind == "frequency" for trace in chosen):
        _check_together(chosen)
        measured = Temperatures.beside(chosen[0], traces).conditions()
        return [frequency_record(chosen, traces).under(measured)]
    takes = _takes(chosen)
    for take in takes:
        _check_together(take)
    thermometers = list(filter(thermometer_in, traces))
    return [
        TimeHistory(
            take,
            _sample_rate(take, options),
            temperatures=Temperatures.beside(take[0], thermometers),
        )
        for take in takes
    ]


def named_traces(traces: list[Trace], channels: Sequence[str]) -> list[Trace]:
    names = [trace.name for trace in traces]
    paths = {f"{trace.group}/{trace.name}".casefold(): trace for trace in traces}
    chosen = []
    for wanted in channels:
        if wanted.casefold() in paths:
            chosen.append(paths[wanted.casefold()])
            continue
        group = [t for t in traces if t.group and t.group.casefold() == wanted.casefold()]
        if group and name_key(wanted) not in map(name_key, names):
            chosen += _usual(group, (), "time")
            continue
        first = traces[find_channel(wanted, names)]
        by_number = wanted.isdecimal() and wanted not in names
        chosen += [first] if by_number else [t for t in traces if t.name == first.name]
    if len(set(chosen)) < len(chosen):
        raise BadInputError("--channels names one channel twice")
    return chosen


def _usual(traces: list[Trace], wanted: Sequence[str], kind: str) -> list[Trace]:
    keys = {name_key(name) for name in wanted}
    known = [t for t in traces if t.axis.kind == kind == "time" and name_key(t.name) in keys]
    if keys and len({name_key(trace.name) for trace in known}) == len(keys):
        return known
    signals = [t for t in traces if t.is_signal and not thermometer_in(t)] or traces
    signals = [trace for trace in signals if trace.axis.kind == kind] or signals
    longest = max(trace.length for trace in signals)
    return [trace for trace in signals if not _is_side_reading(trace, longest)]


def _is_side_reading(trace: Trace, longest: int) -> bool:
    """A few values that were noted beside the signals, such as a resistance after each drop."""
    return not trace.problem and 0 < trace.length <= min(_MOST_SIDE_READINGS, longest / 100)


def _takes(traces: list[Trace]) -> list[list[Trace]]:
    parts: dict[int, list[Trace]] = {}
    for trace in traces:
        parts.setdefault(trace.part, []).append(trace)
    return [take for part in parts.values() for take in _by_group(part)]


def _by_group(traces: list[Trace]) -> list[list[Trace]]:
    counts = Counter(trace.name for trace in traces)
    if max(counts.values()) == 1:
        return [traces]
    groups = Counter((trace.group, trace.name) for trace in traces)
    if len(set(counts.values())) > 1 or max(groups.values()) > 1:
        raise BadInputError(
            f"more than one channel is named {counts.most_common(1)[0][0]!r}: rename them"
        )
    takes: dict[str | None, list[Trace]] = {}
    for trace in traces:
        takes.setdefault(trace.group, []).append(trace)
    return list(takes.values())


def _check_together(traces: list[Trace]) -> None:
    first = traces[0]
    for trace in traces[1:]:
        axis, other = first.axis, trace.axis
        if (axis.kind, axis.sample_rate_hz) != (other.kind, other.sample_rate_hz) or not (
            axis.frequencies_hz is other.frequencies_hz
            or np.array_equal(axis.frequencies_hz, other.frequencies_hz)  # type: ignore[arg-type]
        ):
            raise BadInputError(
                f"{first.name!r} and {trace.name!r} were not sampled together: choose among "
                f"{describe_channels([t.name for t in traces])} with --channels"
            )
        _check_start(first, trace)
        if trace.length != first.length:
            raise BadInputError(
                f"{first.name!r} has {first.length:,} samples and {trace.name!r} has "
                f"{trace.length:,}: it is cut off (truncated), or they were not recorded "
                "together, and --channels must choose"
            )


def _check_start(first: Trace, trace: Trace) -> None:
    """A scanning converter takes its channels in turn, so they may be one sample apart."""
    late_s, rate_hz = trace.axis.delay_s(first.axis), first.axis.sample_rate_hz
    if rate_hz and abs(late_s) > 1 / rate_hz + _STAMP_RESOLUTION_S:
        raise BadInputError(
            f"{trace.name!r} starts {abs(late_s):.6g} s {'after' if late_s > 0 else 'before'} "
            f"{first.name!r}, so they were not recorded together: choose one with --channels"
        )


def _sample_rate(traces: list[Trace], options: ReadOptions) -> float:
    axis, given_hz = traces[0].axis, options.sample_rate_hz
    if axis.sample_rate_hz is None or axis.doubt:
        if given_hz is None:
            raise BadInputError(
                f"{axis.doubt or 'it states no sample rate'}; "
                "if you know the rate, give it with --sample-rate-hz"
            )
    elif given_hz is None:
        return axis.sample_rate_hz
    elif abs(given_hz / axis.sample_rate_hz - 1) > _RATE_OPTION_AGREES:
        raise BadInputError(
            f"it was sampled at {axis.sample_rate_hz:g} Hz, but --sample-rate-hz says {given_hz:g}"
        )
    return given_hz


def _conversion(trace: Trace) -> Conversion:
    return to_si(trace.unit or "1")


def _channel(trace: Trace) -> Channel:
    conversion = _conversion(trace)
    full_scale = trace.full_scale and trace.full_scale * conversion.factor
    unit = None if conversion.si_unit == "1" else conversion.si_unit
    return Channel(trace.name, unit, full_scale, role=trace.role)

"""A file's thermometers, which may be read far more rarely than its signals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.files.signals.traces import BLOCK_SAMPLES, Trace
from boltwatch.records.record import Conditions
from boltwatch.records.thermometers import Thermometer, find_thermometer, measured

_MOST_READINGS = 2**13
"""Kept of each thermometer, since a study holds thousands of recordings."""


def thermometer_in(trace: Trace) -> Thermometer | None:
    return find_thermometer(trace.name, trace.unit or None, trace.role)


@dataclass(frozen=True, eq=False)
class _Readings:
    places: NDArray[np.float32]
    """When each was taken, as a share of the recording."""
    values_c: NDArray[np.float32]

    @classmethod
    def of(cls, trace: Trace, thermometer: Thermometer, signal: Trace) -> Self:
        indices: list[NDArray[Any]] = [np.empty(0)]
        values: list[NDArray[Any]] = [np.empty(0)]
        blocks = math.ceil(trace.length / BLOCK_SAMPLES)
        for start, block in () if trace.problem else trace.blocks():
            filled = np.flatnonzero(~np.isnan(block))
            kept = filled[:: 1 + len(filled) * blocks // _MOST_READINGS]
            indices.append(start + kept)
            values.append(np.broadcast_to(thermometer.to_celsius(block[kept].real), kept.shape))
        own_hz, signal_hz = trace.axis.sample_rate_hz, signal.axis.sample_rate_hz
        span = signal.length * own_hz / signal_hz if own_hz and signal_hz else trace.length
        delay = trace.axis.delay_s(signal.axis) * (own_hz or 0)
        places = (np.concatenate(indices) + delay) / (span or 1)
        with np.errstate(over="ignore"):
            return cls(places.astype(np.float32), np.concatenate(values).astype(np.float32))

    def between(self, start: float, stop: float) -> NDArray[np.float32]:
        """Those within the span, or else the last before it, or else the first."""
        first, end = np.searchsorted(self.places, [start, stop]).tolist()
        return self.values_c[first:end] if end > first else self.values_c[max(end - 1, 0) :][:1]


@dataclass(frozen=True, eq=False)
class Temperatures:
    """They are in memory, and so outlast their file."""

    readings: Mapping[str, _Readings] = field(default_factory=dict)

    @classmethod
    def beside(cls, signal: Trace, traces: Sequence[Trace]) -> Self:
        """Of the thermometers among `traces`. One that each run repeats is the signal's own."""
        half_s = signal.length / (signal.axis.sample_rate_hz or math.inf) / 2

        def nearness(trace: Trace) -> tuple[float, bool]:
            delay_s = trace.axis.delay_s(signal.axis)
            return delay_s if delay_s <= half_s else -math.inf, trace.group == signal.group

        own_last = sorted(traces, key=nearness)
        found = {each.name: (trace, each) for trace in own_last if (each := thermometer_in(trace))}
        return cls({name: _Readings.of(*each, signal) for name, each in found.items()})

    def conditions(self, start: float = 0.0, stop: float = math.inf) -> Conditions:
        """Between two shares of the recording."""
        return measured({name: each.between(start, stop) for name, each in self.readings.items()})

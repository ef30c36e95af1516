"""What a file holds, in its own units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from boltwatch.acquisition.files.signals.traces import BLOCK_SAMPLES, Trace


@dataclass(frozen=True)
class ChannelSummary:
    name: str
    unit: str | None
    kind: str
    samples: int
    sample_rate_hz: float | None
    rms: float | None
    """Of the finite values; of their magnitudes if they are complex."""
    non_finite: int
    band_hz: tuple[float, float] | None
    group: str | None


def summarise(traces: Sequence[Trace]) -> list[ChannelSummary]:
    squares, finite = np.zeros(len(traces)), np.zeros(len(traces), int)
    # Block by block across all channels, so that a file stored in rows is read once.
    for start in range(0, max((trace.length for trace in traces), default=0), BLOCK_SAMPLES):
        for index, trace in enumerate(traces):
            if start < trace.length:
                values = trace.read(start, min(start + BLOCK_SAMPLES, trace.length))
                sizes = np.abs(values[np.isfinite(values)] * np.float64(1))
                with np.errstate(over="ignore"):
                    squares[index] += sizes @ sizes
                finite[index] += len(sizes)
    return [
        _summary(trace, float(total), int(count))
        for trace, total, count in zip(traces, squares, finite, strict=True)
    ]


def _summary(trace: Trace, squares: float, finite: int) -> ChannelSummary:
    grid, band_hz = trace.axis.frequencies_hz, None
    if grid is not None and np.isfinite(grid).any():
        band_hz = float(np.nanmin(grid)), float(np.nanmax(grid))
    return ChannelSummary(
        name=trace.name,
        unit=trace.unit,
        kind=trace.axis.kind,
        samples=trace.length,
        sample_rate_hz=trace.axis.sample_rate_hz,
        rms=math.sqrt(squares / finite) if finite and math.isfinite(squares) else None,
        non_finite=trace.length - finite,
        band_hz=band_hz,
        group=trace.group,
    )

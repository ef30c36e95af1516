"""A picture of a file's channels, in its own units."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from boltwatch.acquisition.files.atomic import replacing
from boltwatch.acquisition.files.signals.traces import BLOCK_SAMPLES, Trace
from boltwatch.models.arrays import Floats
from boltwatch.plots.style import HEALTHY, drawing, literal
from boltwatch.records.errors import BadInputError

_MOST_CHANNELS = 12
_COLUMNS_DRAWN = 2000


def check_picture_name(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BadInputError("--plot needs a name that ends in .png, .svg or .pdf")


def save_plot(traces: Sequence[Trace], title: str, path: Path) -> None:
    check_picture_name(path)
    shown = [trace for trace in traces if trace.length][:_MOST_CHANNELS]
    if not shown:
        raise BadInputError("it holds no signal to plot")
    if len(shown) < len(traces):
        title += f": the first {len(shown)} of {len(traces)} channels"
    with drawing(1.9 * len(shown) + 0.4) as figure, replacing(path) as draft:
        figure.suptitle(literal(title, 100))
        for axes, trace in zip(figure.subplots(len(shown), squeeze=False).flat, shown, strict=True):
            axes.set_title(literal(trace.name, 100))
            axes.set_ylabel(literal(trace.unit or ""))
            (_draw_time if trace.axis.kind == "time" else _draw_frequency)(axes, trace)
        figure.savefig(draft, dpi=150)


def _draw_time(axes: Axes, trace: Trace) -> None:
    axes.plot(*envelope(trace), HEALTHY, lw=0.6)
    axes.set_xlabel("Time [s]" if trace.axis.sample_rate_hz else "Sample")


def envelope(trace: Trace) -> tuple[Floats, Floats]:
    """Times and values: each column's lowest and highest, which keeps a long recording's peaks."""
    width = min(-(-trace.length // _COLUMNS_DRAWN), BLOCK_SAMPLES)
    positions, extremes = [], []
    for start, block in trace.blocks():
        edges = np.arange(0, len(block), width)
        pairs = [pick.reduceat(block.real.astype(float), edges) for pick in (np.fmin, np.fmax)]
        positions.append(np.repeat(start + edges, 2))
        extremes.append(np.column_stack(pairs).ravel())
    return np.concatenate(positions) / (trace.axis.sample_rate_hz or 1), np.concatenate(extremes)


def _draw_frequency(axes: Axes, trace: Trace) -> None:
    values = trace.read(0, trace.length)
    values = np.abs(values) if np.iscomplexobj(values) else values
    grid = trace.axis.frequencies_hz
    lines = np.arange(len(values)) if grid is None else grid[: len(values)]
    axes.plot(lines, values[: len(lines)], HEALTHY, lw=0.8)
    axes.set_xlabel("Line" if grid is None else "Frequency [Hz]")
    if (values >= 0).all() and values.any():
        axes.set_yscale("log")

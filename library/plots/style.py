"""The look of every plot."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator, FuncFormatter, MaxNLocator, NullFormatter
from numpy.typing import ArrayLike

from boltwatch.records.record import Channel

# Okabe and Ito's colours, which stay apart for colour-blind readers.
HEALTHY, DAMAGED = "#0072b2", "#d55e00"
METHOD_COLOURS = ("#111827", "#009e73", "#e69f00", "#cc79a7", "#56b4e9")
MUTED = "#6b7280"
MOST_VECTOR_POINTS = 400
PRINT_DPI = 300
_LOWEST_SCORE_DRAWN = 1e-2
_TICK_SPACING_IN = 0.58

_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "text.color": "#1f2937",
    "axes.edgecolor": "#9ca3af",
    "axes.labelcolor": "#374151",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.formatter.useoffset": False,
    "figure.constrained_layout.hspace": 0.08,
    "figure.constrained_layout.wspace": 0.05,
    "grid.color": "#eceef1",
    "legend.frameon": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
    "agg.path.chunksize": 10_000,
    "svg.hashsalt": "boltwatch",
}


@contextmanager
def drawing(height_in: float, width_in: float = 9.6) -> Iterator[Figure]:
    """Yield an empty figure in our style, to be drawn and saved within the block."""
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield Figure((width_in, height_in), layout="constrained")


def given_or_new(ax: Axes | None) -> Axes:
    """New axes are in the caller's own style, and pyplot's to show."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(layout="constrained").add_subplot()


def share_legend(figure: Figure, panels: Sequence[Axes], columns: int) -> None:
    for legend in filter(None, (axes.get_legend() for axes in panels)):
        legend.remove()
    handles, names = panels[0].get_legend_handles_labels()
    if handles:
        figure.legend(
            handles,
            names,
            loc="outside upper right",
            ncols=columns,
            columnspacing=1.2,
            markerscale=2,
        )


def magnitude_label(channels: Sequence[Channel]) -> str:
    """With what 0 dB stands for, if that is the same for all."""
    unit, *others = {channel.unit for channel in channels}
    return f"Magnitude [dB re {literal(unit)}]" if unit and not others else "Magnitude [dB]"


def space_ticks(axes: Axes) -> None:
    """Matplotlib leaves room for about four digits, and a label such as -0.025 has more."""
    if type(axes.xaxis.get_major_locator()) is AutoLocator:
        width_in = axes.bbox.width / axes.figure.dpi
        bins = int(np.clip(width_in / _TICK_SPACING_IN, 2, 9))
        axes.xaxis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 5, 10], min_n_ticks=2))


def draw_dots(
    axes: Axes, x: ArrayLike, y: ArrayLike, colour: str, label: str | None = None
) -> None:
    many = np.size(x) > MOST_VECTOR_POINTS
    axes.plot(x, y, "o", ms=3.2, mew=0, alpha=0.8, color=colour, label=label, rasterized=many)


def draw_scores(axes: Axes, x: ArrayLike, scores: ArrayLike, colour: str, label: str) -> None:
    if np.size(scores):
        draw_dots(axes, x, np.maximum(scores, _LOWEST_SCORE_DRAWN), colour, label)


def draw_score_limit(axes: Axes) -> None:
    axes.axhline(1, color="#111827", lw=0.9, ls="--", label="limit")
    axes.set(yscale="log", ylabel="Score")
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())


def decibels(values: ArrayLike) -> Any:
    magnitudes = np.abs(values)
    return 20 * np.log10(np.where(magnitudes > 0, magnitudes, np.nan))


def literal(text: str, longest: int = 24) -> str:
    """A user's text, which Matplotlib must not take for a formula, nor SVG choke on."""
    shortened = text if len(text) <= longest else f"{text[: longest - 3]}..."
    return "".join(c if c.isprintable() else " " for c in shortened).replace("$", r"\$")

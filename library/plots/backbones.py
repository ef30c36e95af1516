"""Backbones, overlaid by torque."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from boltwatch.acquisition.files.atomic import replacing
from boltwatch.arguments import check_choice
from boltwatch.backbone_curve import Backbone
from boltwatch.plots.style import HEALTHY, MUTED, drawing, given_or_new, literal
from boltwatch.records.errors import BadInputError

Aspect = Literal["frequency", "damping"]

_SIGMAS = 2
_STYLES: dict[str, dict[str, Any]] = {
    "ring-down": {"lw": 1.2},
    "sine": {"marker": "o", "ms": 4, "lw": 0.7, "ls": "--"},
    "noise": {"marker": "s", "ms": 4, "lw": 0.7, "ls": ":", "mfc": "white"},
}
_METHOD_LABELS = {"ring-down": "Ring-down", "sine": "Sine", "noise": "Noise, at √2 RMS"}


def plot_backbones(
    backbones: Backbone | Iterable[Backbone], show: Aspect = "frequency", *, ax: Axes | None = None
) -> Axes:
    """Draw backbones in one colour for each torque, with bands or bars of two standard errors.

    Parameters
    ----------
    backbones : Backbone or an iterable of them
    show : {"frequency", "damping"}
        What to draw against the amplitude.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_choice("show", show, get_args(Aspect))
    curves = [backbones] if isinstance(backbones, Backbone) else list(backbones)
    if not curves:
        raise BadInputError("backbones is empty")
    axes = given_or_new(ax)
    if handles := _draw(axes, curves, show):
        axes.legend(handles=handles)
    return axes


def save_backbones(backbones: Sequence[Backbone], path: Path) -> None:
    """Frequency and damping side by side, as wide as a journal's page."""
    with drawing(3.0, 7.2) as figure, replacing(path) as draft:
        for axes, show in zip(figure.subplots(1, 2), get_args(Aspect), strict=True):
            handles = _draw(axes, backbones, show)
        if handles:
            figure.legend(handles=handles, loc="outside right upper", fontsize="small")
        figure.savefig(draft, dpi=300)


def _draw(axes: Axes, backbones: Sequence[Backbone], show: Aspect) -> list[Line2D]:
    """Returns what the legend needs."""
    torques_nm = sorted({b.torque_nm for b in backbones if b.torque_nm is not None}, reverse=True)
    shades = colormaps["viridis"](np.linspace(0, 0.85, len(torques_nm)))
    colours: dict[float | None, Any] = dict(zip(torques_nm, shades, strict=True))
    for each in backbones:
        colour = colours.get(each.torque_nm, MUTED if colours else HEALTHY)
        if show == "frequency":
            values, errors = each.frequencies_hz, [line.uncertainty_hz for line in each]
        else:
            values, errors = 100 * each.damping_ratios, [100 * n.damping_uncertainty for n in each]
        reach = _SIGMAS * np.array(errors)
        axes.plot(each.amplitudes, values, color=colour, **_STYLES[each.method])
        if each.method == "ring-down":
            axes.fill_between(each.amplitudes, values - reach, values + reach, fc=colour, alpha=0.2)
        else:
            axes.vlines(each.amplitudes, values - reach, values + reach, color=colour, lw=0.8)

    channel = backbones[0].channel
    unit = f" [{literal(channel.unit).replace('s2', 's²')}]" if channel.unit else ""
    axes.set(
        xscale="log",
        xlabel=f"Amplitude at {literal(channel.name)}{unit}",
        ylabel="Frequency [Hz]" if show == "frequency" else "Damping ratio [%]",
    )
    axes.ticklabel_format(axis="y", useOffset=False)
    low, high = axes.get_xlim()
    subs = (1,) if high > 200 * low else (1, 3) if high > 15 * low else (1, 2, 5)
    axes.xaxis.set_major_locator(LogLocator(subs=subs))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())

    handles = [Line2D([], [], color=colours[each], label=f"{each:g} N m") for each in torques_nm]
    methods = [method for method in _STYLES if any(each.method == method for each in backbones)]
    if methods != ["ring-down"]:
        handles += [Line2D([], [], c=MUTED, label=_METHOD_LABELS[m], **_STYLES[m]) for m in methods]
    return handles

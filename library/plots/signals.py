"""Plots of a record, of a frequency response, and of a baseline's healthy band."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from matplotlib.axes import Axes

from boltwatch.acquisition.files.atomic import replacing
from boltwatch.acquisition.files.signals.traces import Axis, Trace
from boltwatch.arguments import ChannelName, Source, check_choice
from boltwatch.baseline import Baseline
from boltwatch.models.arrays import Floats
from boltwatch.plots.file import check_picture_name, envelope
from boltwatch.plots.style import (
    DAMAGED,
    HEALTHY,
    MUTED,
    PRINT_DPI,
    decibels,
    drawing,
    given_or_new,
    literal,
    magnitude_label,
    share_legend,
)
from boltwatch.records.errors import BadInputError
from boltwatch.records.names import find_channel
from boltwatch.records.record import Channel, FrequencyRecord, TimeRecord
from boltwatch.responses import frequency_response
from boltwatch.signals import as_record

Quantity = Literal["magnitude", "phase", "coherence", "distortion"]

_LANE_HALF_HEIGHT = 0.45
_PAGE_WIDTH_IN = 7.0
_PANEL_HEIGHTS_IN = {"magnitude": 2.8, "phase": 1.4, "coherence": 1.0, "distortion": 1.0}
_LABELS = {
    "phase": "Phase [deg]",
    "coherence": "Coherence",
    "distortion": "Distortion [%]",
}
_NEEDS = {
    "phase": "a reference",
    "coherence": "a reference, and steady excitation or several hits",
    "distortion": "a stepped or swept sine",
}


def plot_record(
    record: Source, *, channel: ChannelName | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a time record, keeping every peak however long it is.

    Parameters
    ----------
    record : Record, str or Path
        Frequency responses are drawn as by `plot_frequency_response`.
    channel : str or int, optional
        Draw this one in its own unit. By default each has a lane, labelled with its range.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    record = as_record(record)
    if isinstance(record, FrequencyRecord):
        return plot_frequency_response(record, channel=channel, ax=ax)
    if not isinstance(record, TimeRecord):
        raise BadInputError(f"a {type(record).__name__} holds no signal to plot")
    rows = _rows(record.channels, channel)
    axes, time, labels = given_or_new(ax), Axis(sample_rate_hz=record.sample_rate_hz), []
    for lane, row in enumerate(rows):
        name, unit = record.channels[row].name, record.channels[row].unit
        times_s, values = envelope(Trace.of(name, unit, record.samples[row], axis=time))
        if len(rows) > 1:
            peak = np.abs(values[np.isfinite(values)]).max(initial=0)
            values = _LANE_HALF_HEIGHT * values / (peak or 1) - lane
            labels.append(f"{literal(name)}\n±{peak:.3g} {literal(unit or '')}")
        axes.plot(times_s, values, lw=0.6, label=literal(name))
    if labels:
        axes.set_yticks(-np.arange(len(rows)), labels)
    else:
        axes.set_ylabel(literal(str(record.channels[rows[0]]), 60))
    axes.set_xlabel("Time [s]")
    axes.margins(x=0)
    return axes


def plot_frequency_response(
    record: Source,
    show: Quantity = "magnitude",
    *,
    channel: ChannelName | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw frequency responses, one line for each channel.

    Parameters
    ----------
    record : Record, str or Path
        From `frequency_response`, which is also applied to a time record.
    show : {"magnitude", "phase", "coherence", "distortion"}
        The magnitude is in decibels of the channel's unit, and the phase in degrees.
    channel : str or int, optional
        Draw only this response.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_choice("show", show, get_args(Quantity))
    curve = frequency_response(record)
    rows = _rows(curve.channels, channel)
    if (values := _plotted(curve, show)) is None:
        raise BadInputError(f"this response has no {show}, which takes {_NEEDS[show]}")
    axes, channels = given_or_new(ax), [curve.channels[row] for row in rows]
    has_one_unit = len({each.unit for each in channels}) == 1
    for row, each in zip(rows, channels, strict=True):
        name = literal(each.name if has_one_unit else str(each), 40)
        axes.plot(curve.frequencies_hz, values[row], lw=0.9, label=name)
    if show == "phase":
        axes.set_yticks(range(-180, 181, 90))
    elif show == "coherence":
        axes.set_ylim(0, 1.05)
    return _finished(axes, _LABELS.get(show) or magnitude_label(channels))


def save_response_plot(curve: FrequencyRecord, path: Path) -> None:
    """The magnitude above the phase, the coherence and the distortion, as far as there are any."""
    shown = [quantity for quantity in get_args(Quantity) if _plotted(curve, quantity) is not None]
    heights_in = [_PANEL_HEIGHTS_IN[quantity] for quantity in shown]
    with drawing(sum(heights_in) + 0.6, _PAGE_WIDTH_IN) as figure, replacing(path) as draft:
        grid = figure.subplots(len(shown), sharex=True, height_ratios=heights_in, squeeze=False)
        for axes, quantity in zip(grid.flat, shown, strict=True):
            plot_frequency_response(curve, quantity, ax=axes).label_outer()
        share_legend(figure, list(grid.flat), columns=4)
        figure.align_ylabels()
        figure.savefig(draft, dpi=PRINT_DPI)


def _plotted(curve: FrequencyRecord, show: Quantity) -> Floats | None:
    match show:
        case "magnitude":
            return np.asarray(decibels(curve.values))
        case "phase":
            return np.angle(curve.values, deg=True) if np.iscomplexobj(curve.values) else None
        case "coherence":
            return curve.coherence
    return None if curve.distortion_ratio is None else 100 * curve.distortion_ratio


def plot_baseline(
    baseline: Baseline,
    record: Source | None = None,
    *,
    channel: ChannelName = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw the band of healthy magnitudes (5th to 95th percentile), and the modes it watches.

    Parameters
    ----------
    baseline : Baseline
        Of time records or frequency responses.
    record : Record, str or Path, optional
        Drawn over the band.
    channel : str or int
        Which response, by name or by number from 0.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if (band := baseline.healthy_band) is None:
        raise BadInputError("this baseline was trained on rows or points, and has no curve to plot")
    names = baseline.channels.response_names
    row = find_channel(str(channel), names)
    features = None if record is None else baseline.extract(as_record(record), with_curve=True)
    if features and features.is_of_another_test:
        raise BadInputError("the record is of another kind of test, so its curve is not comparable")
    curve = baseline.plotted_curve(features) if features else None
    axes, grid_hz = given_or_new(ax), band.frequencies_hz
    low_db, median_db, high_db = decibels([band.low[row], band.median[row], band.high[row]])
    axes.fill_between(grid_hz, low_db, high_db, color=HEALTHY, alpha=0.3, lw=0)
    axes.plot(grid_hz, median_db, color=HEALTHY, lw=0.9, label="healthy")
    if curve is not None:
        levels_db = decibels(curve.values[row])
        axes.plot(curve.frequencies_hz, levels_db, color=DAMAGED, lw=0.9, label="record")
    for mode in baseline.summary.modes:
        axes.axvline(mode.frequency_hz, color=MUTED, lw=0.6, ls=":", zorder=1)
    axes.set_title(literal(names[row], 60))
    return _finished(axes, "Magnitude [dB]")


def save_baseline_plot(baseline: Baseline, path: Path) -> None:
    """Of its first response."""
    check_picture_name(path)
    with drawing(_PANEL_HEIGHTS_IN["magnitude"] + 1) as figure, replacing(path) as draft:
        plot_baseline(baseline, ax=figure.add_subplot())
        figure.savefig(draft, dpi=PRINT_DPI)


def _rows(channels: Sequence[Channel], wanted: ChannelName | None) -> Sequence[int]:
    names = [channel.name for channel in channels]
    return range(len(names)) if wanted is None else [find_channel(str(wanted), names)]


def _finished(axes: Axes, label: str) -> Axes:
    axes.set(xlabel="Frequency [Hz]", ylabel=label)
    axes.margins(x=0)
    axes.legend(loc="upper right")
    return axes

"""The report's plots. Each function draws on an empty figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter
from sklearn.metrics import roc_curve

from boltwatch.models.features import Features, Labels
from boltwatch.service.study.drawing import DAMAGED, HEALTHY, METHOD_COLOURS, MUTED, literal
from boltwatch.service.study.evaluation import Evaluation, outcomes

_MOST_STATES = 9
_CURVES_PER_STATE = 25
_MOST_VECTOR_POINTS = 400
_LOWEST_SCORE_DRAWN = 1e-2
_PANELS_PER_ROW = 3
_MOST_MODES = 12
_BAND_OVER_TOP_MODE = 1.12


def panel_rows(count: int) -> int:
    return -(-min(count, _MOST_MODES) // _PANELS_PER_ROW)


def draw_responses(figure: Figure, evaluation: Evaluation) -> None:
    """The median magnitude of each state, and a closer look at the two modes that move most."""
    states = _by_state(evaluation)
    whole, *close_ups = figure.subplot_mosaic("aa;bc", height_ratios=[3, 2]).values()
    usual_hz, shifts = _mode_shifts(evaluation)
    moves = np.nan_to_num(np.abs(shifts)).mean(axis=0) / 100
    closest = sorted(np.argsort(-moves)[: len(close_ups)])
    for colour, (name, features) in zip(_state_colours(states), states.items(), strict=True):
        every = -(-len(features) // _CURVES_PER_STATE)
        curves = [curve for each in features[::every] if (curve := each.curve)]
        grid_hz = curves[0].frequencies_hz
        magnitudes = np.median([np.abs(curve.values[0]) for curve in curves], axis=0)
        decibels = 20 * np.log10(np.where(magnitudes > 0, magnitudes, np.nan))
        style: dict[str, Any] = {"color": colour, "zorder": 3 if colour == HEALTHY else 2}
        in_band = grid_hz <= _BAND_OVER_TOP_MODE * usual_hz.max()
        whole.plot(grid_hz[in_band], decibels[in_band], lw=1, label=literal(name), **style)
        for axes, mode in zip(close_ups, closest, strict=False):
            span_hz = max(usual_hz[mode] * (0.015 + 4 * moves[mode]), 8 * np.diff(grid_hz).max())
            near = np.abs(grid_hz - usual_hz[mode]) <= span_hz
            axes.plot(grid_hz[near], decibels[near], lw=1.3, **style)
            axes.set_title(f"Around mode {mode + 1}")
    for axes in (whole, *close_ups):
        axes.set(xlabel="Frequency [Hz]", ylabel="Magnitude [dB]")
        axes.margins(x=0)
        axes.set_visible(axes.has_data())
    _legend(figure, whole)


def draw_modes(figure: Figure, evaluation: Evaluation) -> None:
    states = _by_state(evaluation)
    usual_hz, _ = _mode_shifts(evaluation)
    panels = _panels(figure, min(len(usual_hz), _MOST_MODES), sharey=True)
    for mode, axes in enumerate(panels):
        for row, (colour, features) in enumerate(
            zip(_state_colours(states), states.values(), strict=True)
        ):
            found_hz = np.array([each.frequencies_hz[mode] for each in features])
            in_order = np.linspace(-0.28, 0.28, len(features) + 2)[1:-1]
            _dots(axes, 100 * (found_hz / usual_hz[mode] - 1), row + in_order, colour)
        axes.axvline(0, color=MUTED, lw=0.6, zorder=1)
        axes.set_yticks(range(len(states)), [literal(name) for name in states])
        axes.set(title=f"Mode {mode + 1}, {usual_hz[mode]:.5g} Hz", ylim=(len(states) - 0.4, -0.6))
        axes.grid(axis="y", visible=False)
    limits = [limit for axes in panels for limit in axes.get_xlim()]
    for axes in panels:
        axes.set_xlim(min(limits), max(limits))
    figure.supxlabel("Shift from the healthy median [%]", fontsize="medium")


def draw_scores(figure: Figure, evaluation: Evaluation) -> None:
    detected = outcomes(evaluation.data_set.records, evaluation.trials, "detector")
    panels = _panels(figure, len(detected))
    for axes, (name, judged) in zip(panels, detected.items(), strict=True):
        scores = np.array([answer.score for _, answer in judged], float)
        healthy = np.array([labels.healthy for labels, _ in judged])
        for chosen, colour, state in (
            (healthy, HEALTHY, "healthy"),
            (~healthy, DAMAGED, "damaged"),
        ):
            if chosen.any():
                drawn = np.maximum(scores[chosen], _LOWEST_SCORE_DRAWN)
                _dots(axes, np.flatnonzero(chosen) + 1, drawn, colour, state)
        axes.axhline(1, color="#111827", lw=0.9, ls="--", label="limit")
        axes.set(title=name, yscale="log")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
    figure.supxlabel("Held-out record, in the order measured", fontsize="medium")
    figure.supylabel("Score", fontsize="medium")
    _legend(figure, panels[0])


def draw_roc(figure: Figure, evaluation: Evaluation) -> None:
    axes = figure.subplots()
    detected = outcomes(evaluation.data_set.records, evaluation.trials, "detector")
    for order, (colour, row) in enumerate(zip(METHOD_COLOURS, evaluation.detections, strict=False)):
        if row.false_alarms is None or row.misses is None:
            continue
        valid = [(not t.healthy, a.score) for t, a in detected[row.method] if a.score is not None]
        false_rates, true_rates, _ = roc_curve(*zip(*valid, strict=True))
        style: dict[str, Any] = {"color": colour, "zorder": 10 - order, "clip_on": False}
        # Each is wider than the one before, so that equal curves do not hide each other.
        label = f"{row.method}, AUC {row.auc:.3f}"
        axes.plot(100 * false_rates, 100 * true_rates, lw=1.2 + 0.7 * order, label=label, **style)
        at_limit = 100 * row.false_alarms.value, 100 * (1 - row.misses.value)
        axes.plot(*at_limit, "o", ms=6 + order, mec="white", **style)
    axes.plot([0, 100], [0, 100], color=MUTED, lw=0.7, ls=":")
    axes.set(xlabel="False alarms [%]", ylabel="Damage caught [%]", xlim=(-2, 100), ylim=(0, 102))
    axes.legend(loc="lower right")


def draw_torques(figure: Figure, evaluation: Evaluation) -> None:
    judged = outcomes(evaluation.data_set.records, evaluation.trials, "torque")
    panels = _panels(figure, len(evaluation.torques), sharey=True)
    for axes, row in zip(panels, evaluation.torques, strict=True):
        true_nm, estimates_nm, lows_nm, highs_nm = np.array(
            [
                (labels.torque_nm, torque.estimate_nm, torque.low_nm, torque.high_nm)
                for labels, answer in judged[row.method]
                if (torque := answer.torque) and labels.torque_nm is not None
            ]
        ).T
        many = len(true_nm) > _MOST_VECTOR_POINTS
        axes.vlines(true_nm, lows_nm, highs_nm, color="#bcd9ea", lw=3, rasterized=many)
        _dots(axes, true_nm, estimates_nm, HEALTHY)
        axes.axline((true_nm[0], true_nm[0]), slope=1, color=MUTED, lw=0.7, ls="--")
        axes.set(title=row.method, xlabel="True torque [Nm]")
    panels[0].set_ylabel("Estimated torque [Nm]")


def draw_frac(figure: Figure, evaluation: Evaluation) -> None:
    assert evaluation.states is not None
    axes = figure.subplots()
    states = _by_state(evaluation)
    indices = dict(zip(evaluation.trials.features.values(), evaluation.states.indices, strict=True))
    for colour, (name, features) in zip(_state_colours(states), states.items(), strict=True):
        lower, upper = np.array([indices[each] for each in features]).T
        _dots(axes, lower, upper, colour, literal(name))
    axes.set(xlabel="FRAC in the lower band", ylabel="FRAC in the upper band")
    _legend(figure, axes, columns=4)


def state_count(evaluation: Evaluation) -> int:
    return len(_by_state(evaluation))


def _by_state(evaluation: Evaluation) -> dict[str, list[Features]]:
    """Healthy first; then the damaged records by torque or pattern, if those are few enough."""
    records, features = evaluation.data_set.records, evaluation.trials.features

    def torque_order(index: int) -> tuple[bool, float]:
        labels = records[index].labels
        return not labels.healthy, 0 if labels.healthy else -(labels.torque_nm or 0)

    states: dict[str, list[Features]] = {}
    for name_of in (_torque_name, lambda labels: labels.pattern, lambda labels: "damaged"):
        states = {}
        for index in sorted(features, key=torque_order):
            labels = records[index].labels
            name = "healthy" if labels.healthy else name_of(labels) or "damaged"
            states.setdefault(name, []).append(features[index])
        if 2 < len(states) <= _MOST_STATES + 1 and "damaged" not in states:
            break
    return states


def _torque_name(labels: Labels) -> str | None:
    return None if labels.torque_nm is None else f"{labels.torque_nm:g} Nm"


def _state_colours(states: dict[str, list[Features]]) -> list[str]:
    if len(states) <= 2:
        return [HEALTHY, DAMAGED][: len(states)]
    if not any(name.endswith(" Nm") for name in states):
        return [HEALTHY, *map(to_hex, colormaps["tab10"](range(1, len(states))))]
    shades = colormaps["inferno"](np.linspace(0.82, 0.2, len(states) - 1))
    return [HEALTHY, *map(to_hex, shades)]


def _mode_shifts(evaluation: Evaluation) -> tuple[np.ndarray, np.ndarray]:
    """The healthy frequencies, and each record's shifts from them in percent."""
    assert evaluation.trials.baseline is not None
    usual_hz = np.array([mode.frequency_hz for mode in evaluation.trials.baseline.summary.modes])
    found_hz = np.array([each.frequencies_hz for each in evaluation.trials.features.values()])
    return usual_hz, 100 * (found_hz / usual_hz - 1)


def _panels(figure: Figure, count: int, sharey: bool = False) -> Sequence[Axes]:
    grid = figure.subplots(
        panel_rows(count), min(count, _PANELS_PER_ROW), sharey=sharey, squeeze=False
    )
    for spare in grid.flat[count:]:
        spare.remove()
    return list(grid.flat[:count])


def _dots(axes: Axes, x: np.ndarray, y: np.ndarray, colour: str, label: str | None = None) -> None:
    many = len(x) > _MOST_VECTOR_POINTS
    axes.plot(x, y, "o", ms=3.2, mew=0, alpha=0.8, color=colour, label=label, rasterized=many)


def _legend(figure: Figure, axes: Axes, columns: int = 7) -> None:
    handles, names = axes.get_legend_handles_labels()
    figure.legend(
        handles, names, loc="outside upper right", ncols=columns, columnspacing=1.2, markerscale=2
    )

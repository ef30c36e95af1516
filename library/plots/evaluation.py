"""The plots of an evaluation, one to a set of axes. The report lays the same ones out."""

from typing import Any, Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import roc_curve

from boltwatch.arguments import check_choice
from boltwatch.models.features import Features, Labels
from boltwatch.plots.style import (
    DAMAGED,
    HEALTHY,
    METHOD_COLOURS,
    MOST_VECTOR_POINTS,
    MUTED,
    decibels,
    draw_dots,
    draw_score_limit,
    draw_scores,
    given_or_new,
    literal,
)
from boltwatch.study.evaluation import Evaluation, outcomes

Subject = Literal["scores", "roc", "responses", "modes", "torque", "frac"]

_MOST_STATES = 9
_CURVES_PER_STATE = 25
_BAND_OVER_TOP_MODE = 1.12


def plot_evaluation(
    evaluation: Evaluation,
    show: Subject = "scores",
    *,
    method: str | None = None,
    mode: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one of the figures of an evaluation's report.

    Parameters
    ----------
    evaluation : Evaluation
    show : {"scores", "roc", "responses", "modes", "torque", "frac"}
        A detector's score for each held-out record; every detector's ROC curve; each state's
        median magnitude; a mode's shift by state; estimated against true torque; FRAC indices.
    method : str, optional
        The detector for ``scores``, or the method for ``torque``. By default, the first.
    mode : int, optional
        A mode's number, from 1. ``responses`` closes in on it, and ``modes`` shows it in place of
        the one that moves most.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_choice("show, for these records,", show, subjects(evaluation))
    method = method or methods(evaluation, show)[0]
    check_choice("method", method, methods(evaluation, show))
    if mode is not None:
        check_choice("mode", mode, modes_by_movement(evaluation))
    axes = given_or_new(ax)
    match show:
        case "scores":
            _draw_scores(axes, evaluation, method)
        case "roc":
            _draw_roc(axes, evaluation)
        case "responses":
            _draw_responses(axes, evaluation, mode)
        case "modes":
            _draw_mode(axes, evaluation, mode or modes_by_movement(evaluation)[0])
        case "torque":
            _draw_torques(axes, evaluation, method)
        case "frac":
            _draw_frac(axes, evaluation)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="lower right" if show == "roc" else "best")
    return axes


def subjects(evaluation: Evaluation) -> list[Subject]:
    """Those that the data allows."""
    baseline = evaluation.trials.baseline
    assert baseline is not None
    is_possible: dict[Subject, object] = {
        "scores": True,
        "roc": any(detection.auc is not None for detection in evaluation.detections),
        "responses": baseline.healthy_band,
        "modes": baseline.summary.modes,
        "torque": evaluation.torques,
        "frac": evaluation.states,
    }
    return [subject for subject, possible in is_possible.items() if possible]


def methods(evaluation: Evaluation, subject: Subject) -> list[str]:
    if subject == "torque":
        return [each.method for each in evaluation.torques]
    return [each.method for each in evaluation.detections]


def modes_by_movement(evaluation: Evaluation) -> list[int]:
    """The modes' numbers, with the one that moves most first."""
    return [int(index) + 1 for index in np.argsort(-_mode_movements(evaluation))]


def _draw_responses(axes: Axes, evaluation: Evaluation, mode: int | None) -> None:
    states, usual_hz = _by_state(evaluation), _usual_hz(evaluation)
    for colour, (name, features) in zip(_state_colours(states), states.items(), strict=True):
        every = -(-len(features) // _CURVES_PER_STATE)
        curves = [curve for each in features[::every] if (curve := each.curve)]
        grid_hz = curves[0].frequencies_hz
        levels_db = decibels(np.median([np.abs(curve.values[0]) for curve in curves], axis=0))
        shown = grid_hz <= _BAND_OVER_TOP_MODE * usual_hz.max()
        if mode is not None:
            span_hz = usual_hz[mode - 1] * (0.015 + 4 * _mode_movements(evaluation)[mode - 1])
            shown = np.abs(grid_hz - usual_hz[mode - 1]) <= max(span_hz, 8 * np.diff(grid_hz).max())
            axes.set_title(f"Around mode {mode}")
        style: dict[str, Any] = {"color": colour, "zorder": 3 if colour == HEALTHY else 2}
        axes.plot(grid_hz[shown], levels_db[shown], lw=1.1, label=literal(name), **style)
    axes.set(xlabel="Frequency [Hz]", ylabel="Magnitude [dB]")
    axes.margins(x=0)


def _draw_mode(axes: Axes, evaluation: Evaluation, mode: int) -> None:
    states, usual_hz = _by_state(evaluation), _usual_hz(evaluation)[mode - 1]
    colours = _state_colours(states)
    for row, features in enumerate(states.values()):
        found_hz = np.array([each.frequencies_hz[mode - 1] for each in features])
        in_order = np.linspace(-0.28, 0.28, len(features) + 2)[1:-1]
        draw_dots(axes, 100 * (found_hz / usual_hz - 1), row + in_order, colours[row])
    axes.axvline(0, color=MUTED, lw=0.6, zorder=1)
    axes.set_yticks(range(len(states)), [literal(name) for name in states])
    axes.set(title=f"Mode {mode}, {usual_hz:.5g} Hz", ylim=(len(states) - 0.4, -0.6))
    axes.set_xlabel("Shift from the healthy median [%]")
    axes.grid(axis="y", visible=False)


def _draw_scores(axes: Axes, evaluation: Evaluation, detector: str) -> None:
    judged = outcomes(evaluation.data_set.records, evaluation.trials, "detector")[detector]
    scores = np.array([answer.score for _, answer in judged], float)
    healthy = np.array([labels.healthy for labels, _ in judged])
    for chosen, colour, state in ((healthy, HEALTHY, "healthy"), (~healthy, DAMAGED, "damaged")):
        draw_scores(axes, np.flatnonzero(chosen) + 1, scores[chosen], colour, state)
    draw_score_limit(axes)
    axes.set(title=literal(detector), xlabel="Held-out record, in the order measured")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def _draw_roc(axes: Axes, evaluation: Evaluation) -> None:
    detected = outcomes(evaluation.data_set.records, evaluation.trials, "detector")
    for order, row in enumerate(evaluation.detections):
        if row.false_alarms is None or row.misses is None:
            continue
        valid = [(not t.healthy, a.score) for t, a in detected[row.method] if a.score is not None]
        false_rates, true_rates, _ = roc_curve(*zip(*valid, strict=True))
        colour = METHOD_COLOURS[order % len(METHOD_COLOURS)]
        style: dict[str, Any] = {"color": colour, "zorder": 4 - order / 100, "clip_on": False}
        # Each is wider than the one before, so that equal curves do not hide each other.
        label = f"{literal(row.method)}, AUC {row.auc:.3f}"
        axes.plot(100 * false_rates, 100 * true_rates, lw=1.2 + 0.7 * order, label=label, **style)
        at_limit = 100 * row.false_alarms.value, 100 * (1 - row.misses.value)
        axes.plot(*at_limit, "o", ms=6 + order, mec="white", **style)
    axes.plot([0, 100], [0, 100], color=MUTED, lw=0.7, ls=":")
    axes.set(xlabel="False alarms [%]", ylabel="Damage caught [%]", xlim=(-2, 100), ylim=(0, 102))


def _draw_torques(axes: Axes, evaluation: Evaluation, method: str) -> None:
    judged = outcomes(evaluation.data_set.records, evaluation.trials, "torque")[method]
    true_nm, estimates_nm, lows_nm, highs_nm = np.array(
        [
            (labels.torque_nm, torque.estimate_nm, torque.low_nm, torque.high_nm)
            for labels, answer in judged
            if (torque := answer.torque) and labels.torque_nm is not None
        ]
    ).T
    many = len(true_nm) > MOST_VECTOR_POINTS
    axes.vlines(true_nm, lows_nm, highs_nm, color="#bcd9ea", lw=3, rasterized=many)
    draw_dots(axes, true_nm, estimates_nm, HEALTHY)
    axes.axline((true_nm[0], true_nm[0]), slope=1, color=MUTED, lw=0.7, ls="--")
    axes.set(title=method, xlabel="True torque [Nm]", ylabel="Estimated torque [Nm]")


def _draw_frac(axes: Axes, evaluation: Evaluation) -> None:
    assert evaluation.states is not None
    states = _by_state(evaluation)
    indices = dict(zip(evaluation.trials.features.values(), evaluation.states.indices, strict=True))
    for colour, (name, features) in zip(_state_colours(states), states.items(), strict=True):
        lower, upper = np.array([indices[each] for each in features]).T
        draw_dots(axes, lower, upper, colour, literal(name))
    axes.set(xlabel="FRAC in the lower band", ylabel="FRAC in the upper band")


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


def _usual_hz(evaluation: Evaluation) -> np.ndarray:
    assert evaluation.trials.baseline is not None
    return np.array([mode.frequency_hz for mode in evaluation.trials.baseline.summary.modes])


def _mode_movements(evaluation: Evaluation) -> np.ndarray:
    """Each mode's mean relative distance from its healthy frequency."""
    found_hz = np.array([each.frequencies_hz for each in evaluation.trials.features.values()])
    return np.asarray(np.nan_to_num(np.abs(found_hz / _usual_hz(evaluation) - 1)).mean(axis=0))

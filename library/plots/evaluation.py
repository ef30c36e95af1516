"""The plots of an evaluation, one to a set of axes. The report lays the same ones out."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import roc_curve

from boltwatch.arguments import check_choice
from boltwatch.models.features import Features
from boltwatch.models.modal.peaks import Peaks
from boltwatch.models.statistics import column_medians
from boltwatch.plots.states import draw_mode, features_by_state, state_colours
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
    magnitude_label,
    space_ticks,
)
from boltwatch.records.record import FrequencyRecord
from boltwatch.study.evaluation import Evaluation, outcomes

Subject = Literal["scores", "roc", "responses", "modes", "damping", "shapes", "torque", "frac"]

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
    show : {"scores", "roc", "responses", "modes", "damping", "shapes", "torque", "frac"}
        A detector's score for each held-out record; every detector's ROC curve; each state's
        median magnitude; a mode's shift, damping or shape by state; estimated against true torque;
        FRAC indices.
    method : str, optional
        The detector for ``scores``, or the method for ``torque``. By default, the first.
    mode : int, optional
        A mode's number, from 1. ``responses`` closes in on it, and ``modes``, ``damping`` and
        ``shapes`` show it in place of the one that moves most.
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
        case "modes" | "damping" | "shapes":
            draw_mode(axes, evaluation, show, mode or modes_by_movement(evaluation)[0])
        case "torque":
            _draw_torques(axes, evaluation, method)
        case "frac":
            _draw_frac(axes, evaluation)
    space_ticks(axes)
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
        "damping": any(mode.damping_ratio for mode in baseline.summary.modes),
        "shapes": any(mode.shape for mode in baseline.summary.modes),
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
    states, usual_hz = features_by_state(evaluation), _usual_hz(evaluation)
    for colour, (name, features) in zip(state_colours(states), states.items(), strict=True):
        typical = _median_curve(features[:: -(-len(features) // _CURVES_PER_STATE)])
        grid_hz, levels_db = typical.frequencies_hz, decibels(typical.values[0])
        shown = grid_hz <= _BAND_OVER_TOP_MODE * max(usual_hz, default=np.inf)
        if mode is not None:
            span_hz = usual_hz[mode - 1] * (0.015 + 1.5 * _mode_movements(evaluation)[mode - 1])
            shown = np.abs(grid_hz - usual_hz[mode - 1]) <= max(span_hz, 8 * np.diff(grid_hz).max())
            axes.set_title(f"Around mode {mode}")
        style: dict[str, Any] = {"color": colour, "zorder": 3 if colour == HEALTHY else 2}
        axes.plot(grid_hz[shown], levels_db[shown], lw=1.1, label=literal(name), **style)
        axes.set_ylabel("Magnitude [dB]" if mode else magnitude_label(typical.channels[:1]))
    axes.set_xlabel("Frequency [Hz]")
    axes.margins(x=0)


def _median_curve(features: Sequence[Features]) -> FrequencyRecord:
    curves = [each.curve for each in features if each.curve]
    magnitudes = np.median([np.abs(curve.values) for curve in curves], axis=0)
    median = FrequencyRecord(curves[0].channels, curves[0].frequencies_hz, magnitudes)
    fitted = [each.peaks for each in features if each.peaks]
    return Peaks.median(fitted).drawn_into(median) if fitted else median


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
    states = features_by_state(evaluation)
    indices = dict(zip(evaluation.trials.features.values(), evaluation.states.indices, strict=True))
    for colour, (name, features) in zip(state_colours(states), states.items(), strict=True):
        lower, upper = np.array([indices[each] for each in features]).T
        draw_dots(axes, lower, upper, colour, literal(name))
    axes.set(xlabel="FRAC in the lower band", ylabel="FRAC in the upper band")


def _usual_hz(evaluation: Evaluation) -> np.ndarray:
    assert evaluation.trials.baseline is not None
    return np.array([mode.frequency_hz for mode in evaluation.trials.baseline.summary.modes])


def _mode_movements(evaluation: Evaluation) -> np.ndarray:
    """How far each mode lies from its healthy frequency, relatively, in the furthest state."""
    medians_hz = [
        column_medians([each.frequencies_hz for each in features])
        for features in features_by_state(evaluation).values()
    ]
    return np.asarray(np.nan_to_num(np.abs(medians_hz / _usual_hz(evaluation) - 1)).max(axis=0))

"""One mode in each of an evaluation's states: its frequency, its damping or its shape."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from boltwatch.models.assessment import Mode
from boltwatch.models.baseline import Baseline
from boltwatch.models.features import Features
from boltwatch.plots.style import DAMAGED, HEALTHY, MUTED, draw_dots, literal
from boltwatch.study.evaluation import Evaluation
from boltwatch.study.states import group_by_state

States = dict[str, list[Features]]

_SHAPES_PER_STATE = 25
_MOST_NAMED_RESPONSES = 8
_NAME_ROOM = 26
"""Letters that fit across a panel of the report."""


def features_by_state(evaluation: Evaluation) -> States:
    features = evaluation.trials.features
    groups = group_by_state(evaluation.data_set.records, features)
    return {name: [features[index] for index in indices] for name, indices in groups.items()}


def state_colours(states: States) -> list[str]:
    if len(states) <= 2:
        return [HEALTHY, DAMAGED][: len(states)]
    if not any(name.endswith(" Nm") for name in states):
        return [HEALTHY, *map(to_hex, colormaps["tab10"](range(1, len(states))))]
    shades = colormaps["inferno"](np.linspace(0.82, 0.2, len(states) - 1))
    return [HEALTHY, *map(to_hex, shades)]


def draw_mode(
    axes: Axes, evaluation: Evaluation, show: Literal["modes", "damping", "shapes"], number: int
) -> None:
    baseline, states = evaluation.trials.baseline, features_by_state(evaluation)
    assert baseline is not None
    tight = baseline.summary.modes[number - 1]
    axes.set_title(f"Mode {number}, {tight.frequency_hz:.5g} Hz")
    if show == "shapes":
        _draw_shapes(axes, states, baseline, tight)
        return
    colours = state_colours(states)
    for row, features in enumerate(states.values()):
        if show == "damping":
            ratios = np.array([each.damping_ratios[number - 1] for each in features])
        else:
            found_hz = np.array([each.frequencies_hz[number - 1] for each in features])
            ratios = found_hz / tight.frequency_hz - 1
        in_order = np.linspace(-0.28, 0.28, len(features) + 2)[1:-1]
        draw_dots(axes, 100 * ratios, row + in_order, colours[row])
    if (usual := tight.damping_ratio if show == "damping" else 0) is not None:
        axes.axvline(100 * usual, color=MUTED, lw=0.6, zorder=1)
    axes.set_yticks(range(len(states)), [literal(name) for name in states])
    axes.set_ylim(len(states) - 0.4, -0.6)
    label = "Damping ratio" if show == "damping" else "Shift from the healthy median"
    axes.set_xlabel(f"{label} [%]")
    axes.grid(axis="y", visible=False)


def _draw_shapes(axes: Axes, states: States, baseline: Baseline, tight: Mode) -> None:
    names, judge = baseline.summary.responses, replace(baseline, diagnoses={}).judge
    places = np.arange(1, len(names) + 1)
    for colour, (name, features) in zip(state_colours(states), states.items(), strict=True):
        shapes = [
            _aligned(np.array(mode.shape), np.array(tight.shape))
            for each in features[:: -(-len(features) // _SHAPES_PER_STATE)]
            for mode in judge(each).modes
            if mode.number == tight.number and mode.shape and tight.shape
        ]
        if shapes:
            # The healthy one is wide and beneath, so that it shows where the others lie on it.
            width, marker = (3.2, "") if colour == HEALTHY else (1.1, "o")
            median = np.median(shapes, axis=0)
            axes.plot(places, median, c=colour, lw=width, marker=marker, ms=3, label=literal(name))
    axes.axhline(0, color=MUTED, lw=0.6, zorder=1)
    if len(names) <= _MOST_NAMED_RESPONSES:
        is_crowded = len(names) * max(map(len, names)) > _NAME_ROOM
        slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if is_crowded else {}
        axes.set_xticks(places, [literal(name) for name in names], **slant)
    axes.set(xlabel="Response", ylabel="Shape, over its largest entry")


def _aligned(shape: np.ndarray, tight: np.ndarray) -> np.ndarray:
    """A shape has no scale or sign of its own, and its largest entry may pass to another sensor."""
    scale = np.linalg.norm(tight) / np.linalg.norm(shape)
    return np.asarray(shape * np.copysign(scale, shape @ tight))

"""Lays an evaluation's plots out as the figures of the report."""

import base64
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from boltwatch.acquisition.files.atomic import replacing
from boltwatch.plots.evaluation import (
    Subject,
    methods,
    modes_by_movement,
    plot_evaluation,
    subjects,
)
from boltwatch.plots.states import features_by_state
from boltwatch.plots.style import PRINT_DPI, drawing, share_legend
from boltwatch.study.evaluation import Evaluation

_PANELS_PER_ROW = 3
_MOST_MODES = 12
_HALF_WIDTH_IN = 4.7


def figures_as_urls(evaluation: Evaluation, folder: Path, formats: Sequence[str]) -> dict[str, str]:
    """The figures that the data allows, each as a data URL, and as a file in each of `formats`."""
    urls: dict[str, str] = {}
    for subject in subjects(evaluation):
        picture = io.BytesIO()
        with drawn(evaluation, subject) as figure:
            figure.savefig(picture, format="svg", dpi=160, metadata={"Date": None})
            figure.set_layout_engine("none")  # It is laid out, and that takes most of the time.
            for extension in formats:
                with replacing(folder / f"{subject}.{extension}") as draft:
                    figure.savefig(draft, dpi=PRINT_DPI)
        urls[subject] = f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
    return urls


@contextmanager
def drawn(evaluation: Evaluation, subject: Subject) -> Iterator[Figure]:
    with drawing(*_size_in(evaluation, subject)) as figure:
        _lay_out(figure, evaluation, subject)
        yield figure


def _size_in(evaluation: Evaluation, subject: Subject) -> tuple[float, ...]:
    match subject:
        case "scores":
            return (2.1 * _rows(len(evaluation.detections)) + 0.7,)
        case "shapes":
            return (2.0 * _rows(len(_mode_numbers(evaluation))) + 0.7,)
        case "modes" | "damping":
            row_in = 0.8 + 0.22 * len(features_by_state(evaluation))
            return (_rows(len(_mode_numbers(evaluation))) * row_in + 0.4,)
        case "responses":
            return (5.6 if _mode_numbers(evaluation) else 3.6,)
        case "torque":
            return (3.3,)
    return 4.0, _HALF_WIDTH_IN


def _lay_out(figure: Figure, evaluation: Evaluation, subject: Subject) -> None:
    match subject:
        case "scores" | "torque":
            names = methods(evaluation, subject)
            panels = _panels(figure, len(names), sharey=subject == "torque")
            for axes, name in zip(panels, names, strict=True):
                plot_evaluation(evaluation, subject, method=name, ax=axes)
            _share_labels(figure, panels)
        case "modes" | "damping" | "shapes":
            panels = _panels(figure, len(_mode_numbers(evaluation)), sharey=True)
            for mode, axes in enumerate(panels, 1):
                plot_evaluation(evaluation, subject, mode=mode, ax=axes)
            if subject == "modes":
                _share_x_range(panels)
            _share_labels(figure, panels)
        case "responses" if _mode_numbers(evaluation):
            panels = list(figure.subplot_mosaic("aa;bc", height_ratios=[3, 2]).values())
            close_ups = sorted(modes_by_movement(evaluation)[: len(panels) - 1])
            for axes, close_up in zip(panels, [None, *close_ups], strict=False):
                plot_evaluation(evaluation, subject, mode=close_up, ax=axes)
            for axes in panels:
                axes.set_visible(axes.has_data())
        case _:
            panels = [plot_evaluation(evaluation, subject, ax=figure.add_subplot())]
    if subject != "roc":
        share_legend(figure, panels, columns=4 if subject == "frac" else 7)


def _mode_numbers(evaluation: Evaluation) -> list[int]:
    return sorted(modes_by_movement(evaluation))[:_MOST_MODES]


def _rows(panels: int) -> int:
    return -(-panels // _PANELS_PER_ROW)


def _panels(figure: Figure, count: int, sharey: bool) -> list[Axes]:
    grid = figure.subplots(_rows(count), min(count, _PANELS_PER_ROW), sharey=sharey, squeeze=False)
    for spare in grid.flat[count:]:
        spare.remove()
    return list(grid.flat[:count])


def _share_x_range(panels: Sequence[Axes]) -> None:
    limits = [limit for axes in panels for limit in axes.get_xlim()]
    for axes in panels:
        axes.set_xlim(min(limits), max(limits))


def _share_labels(figure: Figure, panels: Sequence[Axes]) -> None:
    figure.supxlabel(panels[0].get_xlabel(), fontsize="medium")
    figure.supylabel(panels[0].get_ylabel(), fontsize="medium")
    for axes in panels:
        axes.set(xlabel="", ylabel="")

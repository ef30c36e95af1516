"""An evaluation as one HTML file, which needs no network and runs no script."""

import base64
import io
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from boltwatch.acquisition.files.atomic import replacing
from boltwatch.service.study import figures
from boltwatch.service.study.drawing import drawing
from boltwatch.service.study.evaluation import Evaluation
from boltwatch.service.study.tables import result_tables, skipped_methods
from boltwatch.service.study.wording import describe_channel_roles

_MOST_LISTED = 100
_HALF_WIDTH_IN = 4.7


def write_report(evaluation: Evaluation, title: str, path: Path) -> None:
    templates = Environment(
        loader=PackageLoader("boltwatch.service.study", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    records, baseline = evaluation.data_set.records, evaluation.trials.baseline
    assert baseline is not None
    judged = evaluation.trials.answers["detector", evaluation.trials.leading_detector]
    invalid = [f"{records[i].origin}: {a.reason}" for i, a in judged.items() if a.score is None]
    page = templates.get_template("report.html").render(
        title=title,
        date=datetime.now(UTC).date().isoformat(),
        version=version("boltwatch"),
        evaluation=evaluation,
        baseline=baseline,
        channel_roles=describe_channel_roles(baseline),
        healthy=Counter(record.labels.healthy for record in records),
        held_out=len(judged),
        tables=result_tables(evaluation),
        plots=_plots(evaluation),
        skipped=skipped_methods(evaluation),
        left_out=evaluation.data_set.unreadable + invalid,
        most_listed=_MOST_LISTED,
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _plots(evaluation: Evaluation) -> dict[str, str]:
    """The plots that the data allows, each as a data URL."""

    def plot(draw: Callable[[Figure, Evaluation], None], *size_in: float) -> str:
        picture = io.BytesIO()
        with drawing(*size_in) as figure:
            draw(figure, evaluation)
            figure.savefig(picture, format="svg", dpi=160, metadata={"Date": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"

    baseline = evaluation.trials.baseline
    assert baseline is not None
    detectors = figures.panel_rows(len(evaluation.detections))
    plots = {"scores": plot(figures.draw_scores, 2.1 * detectors + 0.7)}
    if baseline.healthy_band is not None:
        plots["responses"] = plot(figures.draw_responses, 5.6)
    if modes := len(baseline.summary.modes):
        row_in = 0.8 + 0.22 * figures.state_count(evaluation)
        plots["modes"] = plot(figures.draw_modes, figures.panel_rows(modes) * row_in + 0.4)
    if any(detection.auc is not None for detection in evaluation.detections):
        plots["roc"] = plot(figures.draw_roc, 4.0, _HALF_WIDTH_IN)
    if evaluation.torques:
        plots["torque"] = plot(figures.draw_torques, 3.3)
    if evaluation.states:
        plots["frac"] = plot(figures.draw_frac, 4.0, _HALF_WIDTH_IN)
    return plots

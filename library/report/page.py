"""An evaluation as one HTML file, which needs no network and runs no script."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from boltwatch.acquisition.files.atomic import check_writable, make_folder, replacing
from boltwatch.arguments import FilePath, as_path, check_choice
from boltwatch.report.advice import advise
from boltwatch.report.figures import figures_as_urls
from boltwatch.report.scores import write_scores
from boltwatch.report.tables import result_tables, skipped_methods
from boltwatch.report.templates import templates_of
from boltwatch.study.evaluation import Evaluation
from boltwatch.study.wording import describe_channel_roles

FIGURE_FORMATS = ("pdf", "png", "svg")
_MOST_LISTED = 100


def save_report(
    evaluation: Evaluation,
    path: FilePath,
    *,
    title: str = "Recordings",
    folder: FilePath | None = None,
    figure_formats: Sequence[str] = ("pdf",),
) -> None:
    """Write an evaluation as one HTML file, with its tables and every figure.

    Parameters
    ----------
    evaluation : Evaluation
    path : str or Path
    title : str
        The page's heading.
    folder : str or Path, optional
        Also write each figure there, and each record's scores as ``scores.csv`` and ``.mat``.
    figure_formats : sequence of {"pdf", "png", "svg"}
        Of the figures in `folder`.
    """
    formats = [figure_formats] if isinstance(figure_formats, str) else list(figure_formats)
    for extension in formats:
        check_choice("a figure's format", extension, FIGURE_FORMATS)
    check_writable(as_path(path))
    files = Path() if folder is None else as_path(folder, "folder")
    if folder is not None:
        make_folder(files)
        write_scores(evaluation, files)
    templates = templates_of("boltwatch.report")
    records, baseline = evaluation.data_set.records, evaluation.trials.baseline
    assert baseline is not None
    judged = evaluation.trials.answers["detector", evaluation.trials.leading_detector]
    unjudged = [f"{records[i].origin}: {a.reason}" for i, a in judged.items() if not a.is_judged]
    known_rpm = [records[i].conditions.speed_rpm or a.speed_rpm for i, a in judged.items()]
    speeds_rpm = [f"{speed:,.0f}" for speed in sorted(filter(None, known_rpm))]
    page = templates.get_template("page.html").render(
        title=title,
        date=datetime.now(UTC).date().isoformat(),
        version=version("boltwatch"),
        evaluation=evaluation,
        baseline=baseline,
        channel_roles=describe_channel_roles(baseline),
        healthy=Counter(record.labels.healthy for record in records),
        held_out=len(judged),
        speeds_rpm=list(dict.fromkeys(speeds_rpm[:1] + speeds_rpm[-1:])),
        notes=[*evaluation.data_set.notes, *baseline.summary.notes],
        tables=result_tables(evaluation),
        plots=figures_as_urls(evaluation, files, [] if folder is None else formats),
        advice=advise(evaluation),
        best={each.task: each.best for each in evaluation.rankings},
        skipped=skipped_methods(evaluation),
        left_out=evaluation.data_set.unreadable + unjudged,
        most_listed=_MOST_LISTED,
    )
    with replacing(as_path(path)) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")

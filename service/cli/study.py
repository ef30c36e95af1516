"""`boltwatch train`, `score` and `evaluate`: the library, for a terminal."""

import json
import math
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from boltwatch.service.cli.options import (
    learning_options,
    reading_data_set,
    reading_options,
    training_settings,
)
from boltwatch.service.cli.terminal import print_table, progress_bar, say

if TYPE_CHECKING:
    from boltwatch.acquisition.files.options import ReadOptions
    from boltwatch.study.batch import Result
    from boltwatch.study.evaluation import Evaluation
    from boltwatch.study.splits import SplitName


class _DetectorName(click.types.StringParamType):
    """Asks the registry only when it is used, since that imports NumPy."""

    name = "detector"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        from boltwatch.models.registry import detector_names

        return f"[{'|'.join(detector_names())}]"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        from boltwatch.models.registry import check_detector_name

        return check_detector_name(value)


@click.command()
@click.argument("manifest", type=click.Path(path_type=Path))
@click.option(
    "--out", required=True, metavar="MODEL", type=click.Path(path_type=Path), help="The model file."
)
@click.option("--detector", type=_DetectorName(), help="Default: auto.")
@click.option("--torque-method", metavar="NAME", help="auto (default), gmm or frac.")
@click.option(
    "--pattern-method",
    metavar="NAME",
    help="auto (default), network-1, network-2, network-3, frac-knn, frac-tree, frac-forest, "
    "frac-svm, frac-bayes or frac-xgboost.",
)
@learning_options
@reading_options
def train(
    manifest: Path,
    out: Path,
    reference: str | None,
    segment_s: float | None,
    options: "ReadOptions",
    **choices: Any,
) -> None:
    """Learn what healthy looks like, and every diagnosis that the labels allow.

    MANIFEST is a table with a row per measurement, in the order measured: a column 'file', or
    'f1_hz', 'f2_hz' and so on, and optionally 'state', 'torque [Nm]', 'assembly',
    'temperature [degC]', 'speed_rpm' and 'pattern'.
    """
    from boltwatch.learning import train_on
    from boltwatch.study.wording import describe_baseline

    settings = training_settings(**choices)
    with (
        reading_data_set(manifest, out, options, segment_s) as data_set,
        progress_bar("Training") as progress,
    ):
        baseline, left_out = train_on(data_set, settings, reference, progress)
    for reason in left_out:
        say(f"Left out {reason}", err=True)
    baseline.save(out)
    for sentence in describe_baseline(baseline):
        say(sentence)
    if count := len(data_set.unreadable) + len(left_out):
        say(f"Records left out: {count:,}, as listed above.")
    say(f"Wrote {out}")


@click.command()
@click.argument("model", type=click.Path(path_type=Path))
@click.argument(
    "inputs", metavar="INPUT...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per result.")
@click.option("--assembly", help="The assembly measured, where no manifest says.")
@click.option("--temperature-c", type=float, help="The temperature, where no manifest says.")
@click.option("--speed-rpm", type=float, help="The machine's speed, where no manifest says.")
@reading_options
def score(
    model: Path,
    inputs: tuple[Path, ...],
    as_json: bool,
    assembly: str | None,
    temperature_c: float | None,
    speed_rpm: float | None,
    options: "ReadOptions",
) -> None:
    """Judge recordings, folders or manifests against MODEL: one result per segment or row.

    A score above 1 is a change. A file that cannot be read gives one invalid result, and exit
    status 2 once the rest are scored.
    """
    from boltwatch.baseline import load
    from boltwatch.records.errors import BadInputError
    from boltwatch.records.record import Conditions
    from boltwatch.study.batch import Batch

    if temperature_c is not None and not -273 < temperature_c < 1000:
        raise click.BadParameter("it is no possible temperature", param_hint="--temperature-c")
    if speed_rpm is not None and not 0 <= speed_rpm < math.inf:
        raise click.BadParameter("it must be 0 or more, and finite", param_hint="--speed-rpm")
    baseline, conditions = load(model), Conditions(assembly, temperature_c, speed_rpm)
    verdicts: Counter[str] = Counter()
    unreadable = []
    # Results that scroll past are progress enough.
    with progress_bar("Scoring", shown=not sys.stdout.isatty()) as progress:
        batch = Batch(baseline, options, conditions, progress)
        for result in batch.score(inputs):
            say(json.dumps(result.model_dump(mode="json")) if as_json else _describe(result))
            verdicts[result.verdict] += 1
            if result.is_unreadable:
                unreadable.append(result.reason)
    if verdicts.total() > 1:
        say(", ".join(f"{count:,} {name}" for name, count in verdicts.most_common()), err=True)
    if unreadable:
        others = f" ({len(unreadable) - 1:,} more could not be read)" if unreadable[1:] else ""
        raise BadInputError(f"{unreadable[0]}{others}")


def _describe(result: "Result") -> str:
    from boltwatch.study.wording import describe_result

    if result.is_unreadable:
        return f"invalid        {result.reason}"
    place = f"{result.file}"
    if result.start_s:
        place += f" at {result.start_s:g} s"
    elif result.line and result.start_s is None:
        place += f" (line {result.line})"
    return describe_result(result, place)


@click.command()
@click.argument("manifest", type=click.Path(path_type=Path))
@click.option(
    "--out",
    "--report",
    "out",
    type=click.Path(path_type=Path),
    help="The HTML report. Default: the manifest's name with -report.html, in this folder.",
)
@click.option(
    "--figures",
    "figure_formats",
    multiple=True,
    default=("pdf",),
    type=click.Choice(["pdf", "png", "svg"], case_sensitive=False),
    help="The format of the figures' files. May be repeated. Default: pdf.",
)
@click.option(
    "--split",
    type=click.Choice(["time", "assembly"], case_sensitive=False),
    help="How records are held out. Default: by assembly if there are three or more.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per method.")
@learning_options
@reading_options
def evaluate(
    manifest: Path,
    out: Path | None,
    figure_formats: tuple[str, ...],
    split: "SplitName | None",
    as_json: bool,
    reference: str | None,
    segment_s: float | None,
    options: "ReadOptions",
    **choices: Any,
) -> None:
    """Compare the methods on held-out records of MANIFEST, and write a report.

    Each record's scores and each figure go into a folder beside it, whose name ends in -files.
    """
    settings = training_settings(**choices)
    out = out or Path(f"{manifest.stem}-report.html")
    folder = out.parent / f"{out.stem}-files"
    if folder.is_file() or manifest.resolve().parent == folder.resolve():
        raise click.BadParameter(f"{folder} is in use, and would be written to", param_hint="--out")
    with reading_data_set(manifest, out, options, segment_s, holds_out=True) as data_set:
        from boltwatch.report.page import save_report
        from boltwatch.report.tables import json_rows
        from boltwatch.study.evaluation import compare_methods

        with progress_bar("Comparing") as progress:
            evaluation = compare_methods(data_set, settings, reference, split, progress)
        title = f"{manifest.absolute().parent.name}/{manifest.name}"
        save_report(evaluation, out, title=title, folder=folder, figure_formats=figure_formats)
    if as_json:
        for row in json_rows(evaluation):
            say(json.dumps(row, allow_nan=False))
    else:
        _print_evaluation(evaluation)
    say(f"Wrote {out}, and the scores and figures in {folder}", err=as_json)


def _print_evaluation(evaluation: "Evaluation") -> None:
    from boltwatch.report.advice import advise
    from boltwatch.report.tables import result_tables, skipped_methods

    for advice in advise(evaluation):
        say(f"{advice.title}: {advice.finding}")
        say(advice.choice)
        for name, description in advice.methods.items():
            say(f"  {name:<12}  {description}")
        say("")
    say(evaluation.split.description)
    say("In brackets: the 95 % confidence interval, and the count.")
    for table in result_tables(evaluation).values():
        say("")
        say(table.title)
        rows = [[f"{c.text} ({c.detail})" if c.detail else c.text for c in r] for r in table.rows]
        print_table(table.headings, rows)
    say("")
    for sentence in skipped_methods(evaluation):
        say(f"Left out {sentence}")

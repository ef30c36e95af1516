"""`boltwatch train`: a model from a manifest of recordings."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from boltwatch.service.cli.learning import learning_options, reading_data_set, training_settings
from boltwatch.service.cli.reading import reading_options
from boltwatch.service.cli.terminal import progress_bar, say

if TYPE_CHECKING:
    from boltwatch.acquisition.files.options import ReadOptions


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
def command(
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
    'temperature [degC]' and 'pattern'.
    """
    from boltwatch.models.training import train_baseline
    from boltwatch.service.study.model_file import save_model
    from boltwatch.service.study.wording import describe_baseline

    settings = training_settings(**choices)
    with (
        reading_data_set(manifest, out, options, segment_s) as data_set,
        progress_bar("Training") as progress,
    ):
        baseline = train_baseline(data_set.records, settings, reference, progress)
    for left_out in baseline.summary.left_out:
        say(f"Left out {data_set.records[left_out.index].origin}: {left_out.reason}", err=True)
    save_model(baseline, out)
    for sentence in describe_baseline(baseline):
        say(sentence)
    if count := len(data_set.unreadable) + len(baseline.summary.left_out):
        say(f"Records left out: {count:,}, as listed above.")
    say(f"Wrote {out}")

"""`boltwatch evaluate`: every method that applies, compared on held-out records."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from boltwatch.service.cli.learning import learning_options, reading_data_set, training_settings
from boltwatch.service.cli.reading import reading_options
from boltwatch.service.cli.terminal import print_table, progress_bar, say

if TYPE_CHECKING:
    from boltwatch.acquisition.files.options import ReadOptions
    from boltwatch.service.study.evaluation import Evaluation
    from boltwatch.service.study.splits import SplitName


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
    "--split",
    type=click.Choice(["time", "assembly"], case_sensitive=False),
    help="How records are held out. Default: by assembly if there are three or more.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per method.")
@learning_options
@reading_options
def command(
    manifest: Path,
    out: Path | None,
    split: "SplitName | None",
    as_json: bool,
    reference: str | None,
    segment_s: float | None,
    options: "ReadOptions",
    **choices: Any,
) -> None:
    """Compare the methods on held-out records of MANIFEST, and write a report."""
    settings = training_settings(**choices)
    out = out or Path(f"{manifest.stem}-report.html")
    with reading_data_set(manifest, out, options, segment_s) as data_set:
        from boltwatch.service.study.evaluation import evaluate
        from boltwatch.service.study.report import write_report
        from boltwatch.service.study.tables import json_rows

        with progress_bar("Comparing") as progress:
            evaluation = evaluate(data_set, settings, reference, split, progress)
        write_report(evaluation, f"{manifest.absolute().parent.name}/{manifest.name}", out)
    if as_json:
        for row in json_rows(evaluation):
            say(json.dumps(row, allow_nan=False))
    else:
        _print(evaluation)
    say(f"Wrote {out}", err=as_json)


def _print(evaluation: "Evaluation") -> None:
    from boltwatch.service.study.tables import result_tables, skipped_methods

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

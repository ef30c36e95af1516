"""`boltwatch score`: a verdict for each segment of some recordings."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from boltwatch.service.cli.reading import reading_options
from boltwatch.service.cli.terminal import progress_bar, say

if TYPE_CHECKING:
    from boltwatch.acquisition.files.options import ReadOptions


@click.command()
@click.argument("model", type=click.Path(path_type=Path))
@click.argument(
    "inputs", metavar="INPUT...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per result.")
@click.option("--assembly", help="The assembly measured, where no manifest says.")
@click.option("--temperature-c", type=float, help="The temperature, where no manifest says.")
@reading_options
def command(
    model: Path,
    inputs: tuple[Path, ...],
    as_json: bool,
    assembly: str | None,
    temperature_c: float | None,
    options: "ReadOptions",
) -> None:
    """Judge recordings, folders or manifests against MODEL: one result per segment or row.

    A score above 1 is a change. A file that cannot be read gives one invalid result, and exit
    status 2 once the rest are scored.
    """
    from boltwatch.records.errors import BadInputError
    from boltwatch.records.record import Conditions
    from boltwatch.service.study.batch import Batch
    from boltwatch.service.study.model_file import load_model
    from boltwatch.service.study.wording import describe_result

    if temperature_c is not None and not -273 < temperature_c < 1000:
        raise click.BadParameter("it is no possible temperature", param_hint="--temperature-c")
    baseline = load_model(model)
    verdicts: Counter[str] = Counter()
    unreadable = []
    # Results that scroll past are progress enough.
    with progress_bar("Scoring", shown=not sys.stdout.isatty()) as progress:
        batch = Batch(baseline, options, Conditions(assembly, temperature_c), progress)
        for result in batch.score(inputs):
            say(json.dumps(result.as_json()) if as_json else describe_result(result))
            verdicts[result.assessment.verdict] += 1
            if result.is_unreadable:
                unreadable.append(result.assessment.reason)
    if verdicts.total() > 1:
        say(", ".join(f"{count:,} {name}" for name, count in verdicts.most_common()), err=True)
    if unreadable:
        others = f" ({len(unreadable) - 1:,} more could not be read)" if unreadable[1:] else ""
        raise BadInputError(f"{unreadable[0]}{others}")

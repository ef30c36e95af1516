"""`boltwatch frf`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import click

from boltwatch.service.cli.options import (
    POSITIVE,
    check_out,
    files_in,
    reading_options,
    reference_option,
)
from boltwatch.service.cli.terminal import progress_bar, say

if TYPE_CHECKING:
    from boltwatch.acquisition.files.options import ReadOptions
    from boltwatch.responses import Averaged

_DATA = (".uff", ".unv", ".mat", ".csv", ".npz", ".tdms")
_PICTURES = (".png", ".pdf", ".svg")


@click.command()
@click.argument(
    "inputs", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "--out",
    "outs",
    required=True,
    multiple=True,
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Data (.uff, .mat, .csv, .npz, .tdms) or a plot (.png, .pdf, .svg). May be repeated.",
)
@click.option(
    "--resolution-hz",
    type=POSITIVE,
    help="The distance between lines. Default: what the sharpest peak needs.",
)
@click.option(
    "--band-hz",
    type=click.FloatRange(min=0),
    nargs=2,
    default=(0, math.inf),
    metavar="LOW HIGH",
    help="Keep only these frequencies. Default: all, up to where the excitation ends.",
)
@reference_option
@reading_options
def command(
    inputs: tuple[Path, ...],
    outs: tuple[Path, ...],
    resolution_hz: float | None,
    band_hz: tuple[float, float],
    reference: str | None,
    options: "ReadOptions",
) -> None:
    """Write the averaged frequency responses, with phase and coherence, or plot them.

    FILE... are recordings, or folders of them, of one structure in one state: noise, hits, or
    frequency responses on one grid.
    """
    from boltwatch.acquisition.files.writers.records import write_record
    from boltwatch.responses import average_sources

    files = files_in(inputs)
    for out in outs:
        _check_out(out, files)
    with progress_bar("Reading") as progress:
        averaged = average_sources(files, reference, resolution_hz, options, progress, band_hz)
    for out in outs:
        if out.suffix.lower() in _PICTURES:
            from boltwatch.plots.signals import save_response_plot

            save_response_plot(averaged.curve, out)
        else:
            write_record(averaged.curve, out)
    say_averaged(averaged)
    say(f"Wrote {', '.join(map(str, outs))}")


def _check_out(out: Path, inputs: list[Path]) -> None:
    check_out(out, (*_DATA, *_PICTURES))
    if not out.exists():
        return
    if any(file.exists() and out.samefile(file) for file in inputs):
        raise click.BadParameter(f"{out} is an input, and would be overwritten", param_hint="--out")
    # A shell gives the first of the files that `--out *.mat` matches to the option.
    if out.suffix.lower() in _DATA and not _holds_only_responses(out):
        raise click.BadParameter(
            f"{out} holds other data, and would be overwritten", param_hint="--out"
        )


def _holds_only_responses(path: Path) -> bool:
    from boltwatch.acquisition.files.dispatch import open_file
    from boltwatch.records.errors import BadInputError

    try:
        with open_file(path) as contents:
            return {trace.axis.kind for trace in contents.traces} == {"frequency"}
    except BadInputError:
        return path.stat().st_size == 0


def say_averaged(averaged: "Averaged") -> None:
    curve, grid_hz = averaged.curve, averaged.curve.frequencies_hz
    over = f" over {curve.reference.name}" if curve.reference else ""
    say(f"{', '.join(map(str, curve.channels))}{over}: {averaged.method}.")
    say(f"{len(grid_hz):,} lines from {grid_hz[0]:.4g} to {grid_hz[-1]:.5g} Hz.")
    for note in averaged.notes:
        say(f"Note: {note}.")
    if averaged.shortfall:
        say(f"Warning: {averaged.shortfall}.", err=True)

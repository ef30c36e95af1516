"""`boltwatch inspect`: what a file holds."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from boltwatch.service.cli.reading import reading_options
from boltwatch.service.cli.terminal import print_table, say

if TYPE_CHECKING:
    from boltwatch.acquisition.files.options import ReadOptions
    from boltwatch.acquisition.files.signals.summary import ChannelSummary
    from boltwatch.service.study.inspection import Inspection


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--plot", type=click.Path(path_type=Path), help="Save a plot: .png, .svg or .pdf.")
@reading_options
def command(file: Path, as_json: bool, plot: Path | None, options: "ReadOptions") -> None:
    """Show what FILE holds, in its own units.

    Reads TDMS, UFF, LVM, MAT, WAV, NPZ, and tables in CSV, TSV, TXT or XLSX.
    """
    from boltwatch.service.study.inspection import inspect_file

    inspection = inspect_file(file, options, plot)
    if as_json:
        click.echo(json.dumps(asdict(inspection), allow_nan=False))
    else:
        _print(inspection)


def _print(inspection: "Inspection") -> None:
    say(f"{inspection.file}: {inspection.format}")
    grouped = len({channel.group for channel in inspection.channels}) > 1
    rows = [
        [
            str(number),
            f"{channel.group}/{channel.name}" if grouped else channel.name,
            channel.unit or "-",
            f"{channel.samples:,}",
            _axis(channel),
            "-" if channel.rms is None else f"{channel.rms:.6g}",
        ]
        for number, channel in enumerate(inspection.channels)
    ]
    if rows:
        print_table(["No.", "Channel", "Unit", "Samples", "Axis", "RMS"], rows)
    for channel in inspection.channels:
        if channel.non_finite:
            say(f"{channel.name} has {channel.non_finite:,} missing or infinite values.")
    for note in inspection.notes:
        say(note)


def _axis(channel: "ChannelSummary") -> str:
    if channel.band_hz:
        return "{:g} to {:g} Hz".format(*channel.band_hz)
    if channel.sample_rate_hz:
        return (
            f"{channel.samples / channel.sample_rate_hz:.4g} s at {channel.sample_rate_hz:.8g} Hz"
        )
    return f"{channel.kind}, unknown step"

"""`boltwatch inspect`: what a recording or a model holds."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from boltwatch.service.cli.options import reading_options
from boltwatch.service.cli.terminal import print_table, say

if TYPE_CHECKING:
    from boltwatch.acquisition.files.options import ReadOptions
    from boltwatch.acquisition.files.signals.summary import ChannelSummary
    from boltwatch.acquisition.files.signals.traces import Trace
    from boltwatch.study.inspection import Inspection


@click.command("inspect")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--plot", type=click.Path(path_type=Path), help="Save a plot: .png, .svg or .pdf.")
@reading_options
def command(file: Path, as_json: bool, plot: Path | None, options: "ReadOptions") -> None:
    """Show what FILE holds, in its own units.

    Reads TDMS, UFF, LVM, MAT, WAV, NPZ, and tables in CSV, TSV, TXT or XLSX. Of a model file,
    it shows what it was trained on and what it can tell.
    """
    from boltwatch.study.inspection import inspect_file, is_model_file

    if is_model_file(file):
        _inspect_model(file, as_json, plot)
        return

    def draw(traces: list["Trace"]) -> None:
        if plot is not None:
            from boltwatch.plots.file import save_plot

            save_plot(traces, file.name, plot)

    inspection = inspect_file(file, options, draw)
    if as_json:
        click.echo(json.dumps(asdict(inspection), allow_nan=False))
    else:
        _print_inspection(inspection)


def _inspect_model(file: Path, as_json: bool, plot: Path | None) -> None:
    from boltwatch.baseline import load
    from boltwatch.study.inspection import inspect_model

    baseline = load(file)
    if plot is not None:
        from boltwatch.plots.signals import save_baseline_plot

        save_baseline_plot(baseline, plot)
    found = inspect_model(file, baseline)
    if as_json:
        click.echo(json.dumps(found, allow_nan=False))
        return
    say(f"{file}: a Boltwatch model")
    for note in found["notes"]:
        say(note)
    channels = [[c["name"], c["unit"] or "-", c["role"]] for c in found["model"]["channels"]]
    modes = [
        [
            str(mode.number),
            f"{mode.frequency_hz:.5g}",
            "-" if mode.damping_ratio is None else f"{100 * mode.damping_ratio:.3g}",
        ]
        for mode in baseline.summary.modes
    ]
    for headings, rows in (
        (["Channel", "Unit", "Role"], channels),
        (["Mode", "Frequency [Hz]", "Damping [%]"], modes),
    ):
        if rows:
            say("")
            print_table(headings, rows)


def _print_inspection(inspection: "Inspection") -> None:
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

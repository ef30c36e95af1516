"""`boltwatch backbone`: how a mode's frequency and damping follow its amplitude."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from boltwatch.service.cli.options import POSITIVE, check_out, files_in, reading_options
from boltwatch.service.cli.terminal import print_table, progress_bar, say

if TYPE_CHECKING:
    from boltwatch.acquisition.files.options import ReadOptions
    from boltwatch.backbone_curve import Backbone

_ENDINGS = (".csv", ".png", ".pdf", ".svg")
_TABLE_START = b"amplitude,frequency_hz,"
_MEANINGS = {
    "ring-down": "the mode's peak as it rings down",
    "sine": "the peak at the top of the resonance",
    "noise": "the peak of a sine with the mode's RMS",
}


@click.command("backbone")
@click.argument(
    "paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--frequency-hz", type=POSITIVE, required=True, help="The mode's, to within 20 %.")
@click.option("--channel", help="The response to measure. Default: one that shows the mode well.")
@reading_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per amplitude.")
@click.option(
    "--out",
    "outs",
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A table (.csv) or a plot (.png, .pdf, .svg). May be repeated.",
)
def command(
    paths: tuple[Path, ...],
    frequency_hz: float,
    channel: str | None,
    options: "ReadOptions",
    as_json: bool,
    outs: tuple[Path, ...],
) -> None:
    """Measure a mode's frequency and damping against its amplitude.

    FILE is a ring-down, or a folder of them. Or give records at several levels of noise or of a
    stepped sine, or a manifest, whose backbones are overlaid by torque.
    """
    from boltwatch.acquisition.files.writers.tables import write_csv
    from boltwatch.backbone_study import BackboneStudy

    for out in outs:
        _check_out(out)
    study = BackboneStudy(frequency_hz, channel, options)
    with progress_bar("Measuring") as progress:
        backbones = study.measure(files_in(paths), progress)
    for cause in study.left_out:
        say(f"Left out {cause}", err=True)

    rows = [row for number, each in enumerate(backbones, 1) for row in _rows(number, each)]
    for out in outs:
        if out.suffix.lower() == ".csv":
            write_csv(out, list(rows[0]), [list(row.values()) for row in rows])
        else:
            from boltwatch.plots.backbones import save_backbones

            save_backbones(backbones, out)
    if as_json:
        click.echo("\n".join(map(json.dumps, rows)))
    elif outs:
        count = "1 backbone" if len(backbones) == 1 else f"{len(backbones)} backbones"
        say(f"Wrote {count} of {backbones[0].channel} to {', '.join(map(str, outs))}")
    else:
        for each in backbones:
            _print(each)


def _check_out(out: Path) -> None:
    check_out(out, _ENDINGS)
    if out.suffix.lower() == ".csv" and out.exists():
        with out.open("rb") as table:
            if table.read(len(_TABLE_START)) not in (b"", _TABLE_START):
                raise click.BadParameter(
                    f"{out} holds other data, and would be overwritten", param_hint="--out"
                )


def _rows(number: int, backbone: "Backbone") -> list[dict[str, Any]]:
    facts = {
        "channel": backbone.channel.name,
        "unit": backbone.channel.unit,
        "backbone": number,
        "method": backbone.method,
        "torque_nm": backbone.torque_nm,
        "assembly": backbone.assembly,
        "file": backbone.file,
    }
    return [asdict(line) | facts for line in backbone]


def _print(backbone: "Backbone") -> None:
    torque = None if backbone.torque_nm is None else f"{backbone.torque_nm:g} N m"
    assembly = backbone.assembly and f"assembly {backbone.assembly}"
    facts = filter(None, [backbone.file, torque, assembly, f"channel {backbone.channel}"])
    say(f"{', '.join(facts)}. The amplitude is {_MEANINGS[backbone.method]}.")
    print_table(
        ["Amplitude", "Frequency [Hz]", "+-", "Damping [%]", "+-"],
        [
            [
                f"{line.amplitude:#.3g}",
                f"{line.frequency_hz:#.6g}",
                f"{line.uncertainty_hz:.2g}",
                f"{100 * line.damping_ratio:#.3g}",
                f"{100 * line.damping_uncertainty:.2g}",
            ]
            for line in backbone
        ],
    )
    say("")

"""`boltwatch locate-crack`: find a cantilever's crack from its frequencies before and after."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from boltwatch.service.cli.options import checked, encoding_option

if TYPE_CHECKING:
    from boltwatch.acquisition.files.tables.layout import Column, Layout
    from boltwatch.acquisition.files.tables.table import Row
    from boltwatch.models.assessment import Crack

_log = logging.getLogger(__name__)
_MILLIMETRES = click.FloatRange(0, 1e7, min_open=True)


@click.command("locate-crack", context_settings={"show_default": True})
@click.argument("path", metavar="TABLE", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--length-mm", type=_MILLIMETRES, required=True, help="From the clamp to the tip.")
@click.option("--thickness-mm", type=_MILLIMETRES, help="Needed for the crack's depth.")
@click.option(
    "--method",
    type=click.Choice(["direct", "forest", "network"], case_sensitive=False),
    default="direct",
    help="Direct inversion, or the published two-step search, which is trained on the spot.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per row.")
@encoding_option
def command(
    path: Path,
    length_mm: float,
    thickness_mm: float | None,
    method: Literal["direct", "forest", "network"],
    as_json: bool,
    encoding: str | None,
) -> None:
    """Locate the crack in a uniform cantilever, for each row of TABLE.

    TABLE has the bending frequencies before and after, in columns healthy_f1_hz, healthy_f2_hz, ...
    and damaged_f1_hz, damaged_f2_hz, ... Any mode may be left out; five or more work best.
    """
    from boltwatch.acquisition.files.options import ReadOptions
    from boltwatch.acquisition.files.tables.table import read_table
    from boltwatch.models.cracks.location import locate_crack
    from boltwatch.models.cracks.shifts import Shifts
    from boltwatch.models.cracks.two_step import TwoStep
    from boltwatch.models.errors import InvalidMeasurementError
    from boltwatch.models.settings import Cantilever
    from boltwatch.records.errors import BadInputError, naming

    if not length_mm > (thickness_mm or 0):
        raise click.UsageError("--length-mm must be a number greater than --thickness-mm")
    cantilever = Cantilever(length_mm=length_mm, thickness_mm=thickness_mm)
    two_step = None if method == "direct" else TwoStep(method)
    table = read_table(path, checked(ReadOptions, encoding=encoding).encoding)
    with naming(path):
        healthy, damaged = _frequency_columns(table.layout)
        case_column = table.layout.find("case", "name", "id")

    errors = []
    for row in table.rows:
        place = {"line": row.line, "case": row.text(case_column) or None}
        try:
            shifts = Shifts.between(_frequencies_hz(row, healthy), _frequencies_hz(row, damaged))
        except (BadInputError, InvalidMeasurementError) as error:
            cause = str(error) if isinstance(error, BadInputError) else f"line {row.line}: {error}"
            errors.append(cause)
            fields, words = {"error": cause}, f"cannot be used ({cause})"
        else:
            crack = locate_crack(shifts, cantilever, two_step)
            fields, words = crack.model_dump(), _in_words(crack)
        name = place["case"] or f"line {row.line}"
        click.echo(json.dumps(place | fields) if as_json else f"{name}: {words}")
    if errors:
        others = f" (and {len(errors) - 1} more rows)" if errors[1:] else ""
        raise BadInputError(f"{path}: {errors[0]}{others}")


def _frequency_columns(layout: "Layout") -> tuple[dict[int, "Column"], dict[int, "Column"]]:
    from boltwatch.records.errors import BadInputError

    healthy, damaged = layout.numbered("healthy_f", "Hz"), layout.numbered("damaged_f", "Hz")
    for state, columns in (("healthy", healthy), ("damaged", damaged)):
        if not columns:
            raise BadInputError(f"it has no columns {state}_f1_hz, {state}_f2_hz and so on")
    for mode in sorted(healthy.keys() ^ damaged.keys()):
        missing = "damaged" if mode in healthy else "healthy"
        _log.warning("Mode %d is not used: there is no column %s_f%d_hz.", mode, missing, mode)
    return healthy, damaged


def _frequencies_hz(row: "Row", columns: dict[int, "Column"]) -> dict[int, float]:
    cells = {mode: row.number(column, "Hz") for mode, column in columns.items()}
    return {mode: value for mode, value in cells.items() if value is not None}


def _in_words(crack: "Crack") -> str:
    parts = []
    if crack.position_mm is not None:
        interval = "" if crack.low_mm is None else f" ({crack.low_mm:.1f} to {crack.high_mm:.1f})"
        depth = "" if crack.depth_mm is None else f", {crack.depth_mm:.2f} mm deep"
        others = "".join(f" or {other_mm:.1f}" for other_mm in crack.other_positions_mm)
        parts.append(
            f"crack at {crack.position_mm:.1f}{others} mm{interval}, "
            f"severity {crack.severity:.2g}{depth}"
        )
    clamp = "weak clamp (or a warmer beam)" if crack.weak_clamp else "firm clamp"
    return "; ".join(filter(None, [*parts, crack.note, clamp]))

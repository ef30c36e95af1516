"""`boltwatch track-points`: turn a folder of speckle pictures into a DIC table."""

import math
from pathlib import Path

import click


def _parse_points(
    context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> list[tuple[float, float]]:
    try:
        return [(float(x), float(y)) for x, y in (text.split(",") for text in texts)]
    except ValueError:
        raise click.BadParameter("write each as X,Y in pixels, such as 120,340") from None


@click.command("track-points", context_settings={"show_default": True})
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="The table to write, a .csv file.",
)
@click.option("--mm-per-pixel", type=float, required=True, help="The pictures' scale.")
@click.option(
    "--point",
    "points_px",
    metavar="X,Y",
    multiple=True,
    callback=_parse_points,
    help="A point in the first picture, in pixels from the top left. Repeat for more; the first is "
    "the reference.  [default: the centre, then the corners of the middle half]",
)
@click.option(
    "--subset-px",
    type=click.IntRange(9, 501),
    default=41,
    help="The side of the square that is matched round each point.",
)
@click.option(
    "--search-px",
    type=click.IntRange(1, 1000),
    default=20,
    help="How far a point may move from one picture to the next.",
)
def command(
    folder: Path,
    out: Path,
    mm_per_pixel: float,
    points_px: list[tuple[float, float]],
    subset_px: int,
    search_px: int,
) -> None:
    """Track points through the speckle pictures in FOLDER, for `train` and `score`.

    Pictures are taken in the order of their names; one named "ref..." comes first. In the table, x
    runs to the right and y down.
    """
    if not 0 < mm_per_pixel < math.inf:
        raise click.BadParameter("it must be a positive number", param_hint="--mm-per-pixel")
    if out.suffix.lower() != ".csv":
        raise click.BadParameter("it must end in .csv", param_hint="--out")

    from rich.console import Console
    from rich.progress import track

    from boltwatch.acquisition.files.speckle import list_pictures, track_points
    from boltwatch.acquisition.files.writers.records import write_record
    from boltwatch.records.record import PointRecord

    console = Console(stderr=True)
    paths = track(
        list_pictures(folder),
        "Tracking",
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    positions_px = track_points(paths, points_px, subset_px, search_px)
    write_record(PointRecord(positions_px * mm_per_pixel / 1000), out)
    pictures, points, _ = positions_px.shape
    click.echo(f"Wrote {points} points in {pictures} pictures to {out}")

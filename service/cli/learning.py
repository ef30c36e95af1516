"""The options that `train` and `evaluate` share."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from boltwatch.service.cli.reading import POSITIVE, checked
from boltwatch.service.cli.terminal import progress_bar, say

if TYPE_CHECKING:
    from boltwatch.acquisition.files.options import ReadOptions
    from boltwatch.models.settings import TrainingSettings
    from boltwatch.service.study.data_set import DataSet

_OPTIONS = (
    click.option(
        "--reference",
        metavar="CHANNEL|none",
        help="The channel that measures the excitation. Default: the first.",
    ),
    click.option(
        "--segment-s",
        type=POSITIVE,
        help="Cut recordings to this length. Default: whole if there are 30, else 2.5 s or more.",
    ),
    click.option(
        "--temperature-span-k",
        type=float,
        help="How far an unmeasured temperature may stray from training. Default: 15.",
    ),
    click.option(
        "--shift-per-kelvin",
        type=float,
        help="Relative change of every frequency per kelvin. Default: -0.0002.",
    ),
    click.option(
        "--smallest-shift",
        type=float,
        help="The relative shift of a mode below which nothing is flagged. Default: 0.0008.",
    ),
    click.option(
        "--length-mm", type=POSITIVE, help="Declares a uniform cantilever, to locate cracks in it."
    ),
    click.option(
        "--thickness-mm", type=POSITIVE, help="The cantilever's, to give a crack's depth."
    ),
    click.option("--crack-method", metavar="NAME", help="direct (default), forest or network."),
)


def learning_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def training_settings(
    length_mm: float | None, thickness_mm: float | None, **others: Any
) -> "TrainingSettings":
    from boltwatch.models.settings import Cantilever, TrainingSettings

    if length_mm is None and (thickness_mm or others["crack_method"]):
        raise click.UsageError("--thickness-mm and --crack-method need --length-mm")
    beam = (
        checked(Cantilever, length_mm=length_mm, thickness_mm=thickness_mm) if length_mm else None
    )
    settings: TrainingSettings = checked(TrainingSettings, cantilever=beam, **others)
    return settings


@contextmanager
def reading_data_set(
    manifest: Path, out: Path, options: "ReadOptions", segment_s: float | None
) -> Iterator["DataSet"]:
    """Check first that `out` can be written, and name each file that is left out."""
    from boltwatch.acquisition.files.atomic import check_writable
    from boltwatch.acquisition.files.recognition import EXTENSIONS
    from boltwatch.service.study.data_set import open_data_set

    check_writable(out)
    is_data = EXTENSIONS.get(out.suffix.lower(), "npz") != "npz"  # A model is an NPZ archive too.
    if out.exists() and (is_data or out.resolve() == manifest.resolve()):
        raise click.BadParameter(f"{out} is data, and would be overwritten", param_hint="--out")
    with ExitStack() as resources:
        with progress_bar("Reading") as progress:
            data_set = resources.enter_context(
                open_data_set(manifest, options, segment_s, progress)
            )
        for reason in data_set.unreadable:
            say(f"Left out {reason}", err=True)
        yield data_set

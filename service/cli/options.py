"""Options that several commands share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from boltwatch.service.cli.terminal import progress_bar, say

if TYPE_CHECKING:
    from boltwatch.acquisition.files.options import ReadOptions
    from boltwatch.models.settings import TrainingSettings
    from boltwatch.study.data_set import DataSet


config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(dir_okay=False, path_type=Path),
    default="boltwatch.toml",
    show_default=True,
    help="The configuration file.",
)


def store_options(run: Callable[..., None]) -> Callable[..., None]:
    """Add --config and --data-dir, and call `run` with the `location` that they name."""

    @config_option
    @click.option(
        "--data-dir",
        type=click.Path(file_okay=False, path_type=Path),
        help="A data folder, such as the demo's, in place of --config.",
    )
    @wraps(run)
    def located(config_path: Path, data_dir: Path | None, **options: Any) -> None:
        from boltwatch.service.config.schema import StoreLocation, load_config

        config_source = click.get_current_context().get_parameter_source("config_path")
        if data_dir and config_source is ParameterSource.COMMANDLINE:
            raise click.UsageError("give --config or --data-dir, not both")
        location = StoreLocation(data_dir=data_dir) if data_dir else load_config(config_path)
        run(location=location, **options)

    return located


POSITIVE = click.FloatRange(min=0, max=1e9, min_open=True)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="Of text that is not Unicode or Windows-1252, as in cp1251."
)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them to `command` as one `ReadOptions` named ``options``."""

    @click.option(
        "--channels",
        metavar="A,B,...",
        help="The channels to use, by name or by number from 0. Default: all the signals.",
    )
    @click.option("--sample-rate-hz", type=POSITIVE, help="For files that do not state their rate.")
    @click.option(
        "--unit",
        "units",
        metavar="CHANNEL=UNIT",
        multiple=True,
        help="For a channel or column with no unit, or a wrong one. May be repeated.",
    )
    @encoding_option
    @wraps(command)
    def with_options(
        channels: str | None,
        sample_rate_hz: float | None,
        units: tuple[str, ...],
        encoding: str | None,
        **others: Any,
    ) -> None:
        from boltwatch.acquisition.files.options import ReadOptions

        pairs = [[part.strip() for part in unit.rsplit("=", 1)] for unit in units]
        if not all(len(pair) == 2 and all(pair) for pair in pairs):
            raise click.BadParameter("write it as in magnitude=dB", param_hint="--unit")
        options = checked(
            ReadOptions,
            channels=[name.strip() for name in channels.split(",")] if channels else [],
            sample_rate_hz=sample_rate_hz,
            units=dict(pairs),
            encoding=encoding,
        )
        command(options=options, **others)

    return with_options


def checked(settings: Callable[..., Any], **values: Any) -> Any:
    """Build settings from the options that were given. A refusal names the option."""
    from pydantic import ValidationError

    try:
        return settings(**{name: value for name, value in values.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        option = f"--{first['loc'][0]}".replace("_", "-") if first["loc"] else None
        raise click.BadParameter(
            first["msg"].removeprefix("Value error, "), param_hint=option
        ) from error


reference_option = click.option(
    "--reference",
    metavar="CHANNEL|none",
    help="The channel that measures the excitation. Default: found from the signals.",
)
_LEARNING_OPTIONS = (
    reference_option,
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
    for option in reversed(_LEARNING_OPTIONS):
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
    manifest: Path,
    out: Path,
    options: "ReadOptions",
    segment_s: float | None,
    holds_out: bool = False,
) -> Iterator["DataSet"]:
    """Check first that `out` can be written, and name each file that is left out."""
    from boltwatch.acquisition.files.atomic import check_writable
    from boltwatch.acquisition.files.recognition import EXTENSIONS
    from boltwatch.study.data_set import open_data_set

    check_writable(out)
    is_data = EXTENSIONS.get(out.suffix.lower(), "npz") != "npz"  # A model is an NPZ archive too.
    if out.exists() and (is_data or out.resolve() == manifest.resolve()):
        raise click.BadParameter(f"{out} is data, and would be overwritten", param_hint="--out")
    with ExitStack() as resources:
        with progress_bar("Reading") as progress:
            data_set = resources.enter_context(
                open_data_set(manifest, options, segment_s, progress, holds_out)
            )
        for reason in data_set.unreadable:
            say(f"Left out {reason}", err=True)
        yield data_set


def files_in(paths: Iterable[Path]) -> list[Path]:
    """Each file once, with a folder's recordings in its place."""
    from boltwatch.acquisition.files.recognition import recordings_in
    from boltwatch.records.errors import naming

    files: list[Path] = []
    for path in paths:
        with naming(path):
            files += recordings_in(path) if path.is_dir() else [path]
    return list(dict.fromkeys(files))


def check_out(out: Path, endings: Sequence[str]) -> None:
    """Refuse an `--out` that could not be written, before any work is done."""
    from boltwatch.acquisition.files.atomic import check_writable

    if out.suffix.lower() not in endings:
        listed = ", ".join(endings)
        raise click.BadParameter(f"{out} must end in one of {listed}", param_hint="--out")
    check_writable(out)

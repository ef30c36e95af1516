"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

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
        from boltwatch.service.config.loading import load_config
        from boltwatch.service.config.schema import StoreLocation

        config_source = click.get_current_context().get_parameter_source("config_path")
        if data_dir and config_source is ParameterSource.COMMANDLINE:
            raise click.UsageError("give --config or --data-dir, not both")
        location = StoreLocation(data_dir=data_dir) if data_dir else load_config(config_path)
        run(location=location, **options)

    return located

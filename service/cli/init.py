"""`boltwatch init`."""

from importlib.resources import files
from pathlib import Path

import click

from boltwatch.service.cli.options import config_option
from boltwatch.service.errors import RefusalError


@click.command()
@config_option
def command(config_path: Path) -> None:
    """Write a commented configuration file."""
    template = (
        files("boltwatch.service.config").joinpath("template.toml").read_text(encoding="utf-8")
    )
    try:
        config_path.touch(mode=0o600, exist_ok=False)  # It will come to hold secrets.
    except FileExistsError:
        raise RefusalError(f"{config_path} exists already, and is left as it is") from None
    config_path.write_text(template, encoding="utf-8")
    click.echo(f"Wrote {config_path}. Next: boltwatch serve --config {config_path}")

"""`boltwatch restore`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from boltwatch.service.cli.store_options import store_options
from boltwatch.service.cli.terminal import say
from boltwatch.service.clock import utc_now

if TYPE_CHECKING:
    from boltwatch.service.config.schema import StoreLocation


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Overwrite the store that is there.")
@store_options
def command(location: "StoreLocation", file: Path, replace: bool) -> None:
    """Bring a store back from a backup FILE.

    Stop the service first. Afterwards every shaker stays stopped until it is started.
    """
    from boltwatch.service.backup.restoring import restore

    label = restore(file, location, utc_now(), replace=replace)
    say(f"Restored the store as it was at {label.taken_at:%Y-%m-%d %H:%M:%S} UTC.")
    say("Every rig is stopped: start the service, then `boltwatch start` each.")
    say("Check `boltwatch token list`: a lost store takes its later revocations with it.")

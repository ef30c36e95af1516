"""`boltwatch backup`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from boltwatch.service.cli.store_options import store_options
from boltwatch.service.cli.terminal import say
from boltwatch.service.clock import utc_now

if TYPE_CHECKING:
    from boltwatch.service.config.schema import StoreLocation


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@store_options
def command(location: "StoreLocation", file: Path) -> None:
    """Copy the whole store to one FILE.

    The service may be running. An earlier backup of that name is replaced once this one is whole.
    """
    from boltwatch.service.backup.archive import back_up
    from boltwatch.service.store.database import open_existing_store

    with closing(open_existing_store(location)) as database:
        back_up(database, file, utc_now())
    say(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB)")

"""`boltwatch move-store`."""

from typing import TYPE_CHECKING

import click

from boltwatch.service.cli.store_options import store_options
from boltwatch.service.cli.terminal import say

if TYPE_CHECKING:
    from boltwatch.service.config.schema import StoreLocation


@click.command()
@click.argument("url")
@click.option("--replace", is_flag=True, help="Overwrite a store that is already at URL.")
@store_options
def command(location: "StoreLocation", url: str, replace: bool) -> None:
    """Copy a SQLite store to the PostgreSQL at URL.

    Stop the service first. Put the password in PGPASSWORD, where other users cannot see it.
    """
    from boltwatch.service.backup.restoring import move_store

    move_store(location, url, replace=replace)
    say("Copied. Set database_url to that URL, then start the service.")
    say("The SQLite file is unchanged: delete it once you are satisfied.")

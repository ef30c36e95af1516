"""`boltwatch backup`, `restore` and `move-store`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from boltwatch.service.cli.options import store_options
from boltwatch.service.cli.terminal import say
from boltwatch.service.clock import utc_now

if TYPE_CHECKING:
    from boltwatch.service.config.schema import StoreLocation


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@store_options
def backup(location: "StoreLocation", file: Path) -> None:
    """Copy the whole store to one FILE.

    The service may be running. An earlier backup of that name is replaced once this one is whole.
    """
    from boltwatch.service.backup.archive import back_up
    from boltwatch.service.store.database import open_existing_store

    with closing(open_existing_store(location)) as database:
        back_up(database, file, utc_now())
    say(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB)")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Overwrite the store that is there.")
@store_options
def restore(location: "StoreLocation", file: Path, replace: bool) -> None:
    """Bring a store back from a backup FILE.

    Stop the service first. Afterwards every shaker stays stopped until it is started.
    """
    from boltwatch.service.backup import restoring

    label = restoring.restore(file, location, utc_now(), replace=replace)
    say(f"Restored the store as it was at {label.taken_at:%Y-%m-%d %H:%M:%S} UTC.")
    say("Every rig is stopped: start the service, then `boltwatch start` each.")
    say("Check `boltwatch token list`: a lost store takes its later revocations with it.")


@click.command()
@click.argument("url")
@click.option("--replace", is_flag=True, help="Overwrite a store that is already at URL.")
@store_options
def move_store(location: "StoreLocation", url: str, replace: bool) -> None:
    """Copy a SQLite store to the PostgreSQL at URL.

    Stop the service first. Put the password in PGPASSWORD, where other users cannot see it.
    """
    from boltwatch.service.backup import restoring

    restoring.move_store(location, url, replace=replace)
    say("Copied. Set database_url to that URL, then start the service.")
    say("The SQLite file is unchanged: delete it once you are satisfied.")

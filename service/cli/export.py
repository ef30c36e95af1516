"""`boltwatch export`."""

from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from boltwatch.service.cli.frf import say_averaged
from boltwatch.service.cli.options import reference_option, store_options
from boltwatch.service.cli.terminal import progress_bar, say
from boltwatch.service.errors import NotFoundError, RefusalError

if TYPE_CHECKING:
    from boltwatch.service.config.schema import StoreLocation
    from boltwatch.service.export.recordings import Entry
    from boltwatch.service.store.database import Database


def _iso_time(text: str) -> datetime:
    from boltwatch.service.store.paging import in_utc

    try:
        return in_utc(datetime.fromisoformat(text.strip().upper()))
    except ValueError:
        raise ValueError(f"{text!r} is not a time such as 2026-03-01T14:30") from None


_FILE = click.argument("file", type=click.Path(path_type=Path))
_FOLDER = click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
_SINCE = click.option("--since", type=_iso_time, metavar="TIME", help="ISO 8601; UTC by default.")
_UNTIL = click.option("--until", type=_iso_time, metavar="TIME", help="A date alone is its start.")
_VERSION = click.IntRange(1, 2**31 - 1)
_FORMAT = click.option(
    "--format",
    "extension",
    type=click.Choice(["npz", "csv", "tdms", "uff", "mat"], case_sensitive=False),
    default="npz",
    show_default=True,
    help="npz is Boltwatch's own record, exactly as stored.",
)


def _of_a_rig(run: Callable[..., None]) -> Callable[..., None]:
    """Call `run` with the open `database` and the `rig_id` that the options name.

    The rig's settings, if the configuration has any, are the context's `obj`.
    """

    @store_options
    @click.option("--rig", help="The rig's name, if there are several.")
    @wraps(run)
    def opened(location: "StoreLocation", rig: str | None, **options: Any) -> None:
        from boltwatch.service.store.database import open_existing_store
        from boltwatch.service.store.rig_state import stored_rigs

        with closing(open_existing_store(location)) as database:
            with database.read() as connection:
                rigs = stored_rigs(connection)
            if rig is None and len(rigs) == 1:
                [rig] = rigs
            if rig not in rigs:
                names = ", ".join(sorted(rigs)[:20]) or "none"
                raise NotFoundError(f"--rig must name one of the store's rigs: {names}")
            configured = {settings.name: settings for settings in getattr(location, "rigs", ())}
            click.get_current_context().obj = configured.get(rig)
            run(database=database, rig_id=rigs[rig], **options)

    return opened


@click.group()
def command() -> None:
    """Write stored results, records, a frequency response or a baseline to files.

    The service may be running.
    """


@command.command()
@_FILE
@_SINCE
@_UNTIL
@click.option("--rescored-by", type=_VERSION, metavar="VERSION", help="As rescored by a baseline.")
@_of_a_rig
def results(database: "Database", rig_id: int, file: Path, **chosen: Any) -> None:
    """Write results to a .csv, .tdms, .uff or .mat FILE, oldest first."""
    from boltwatch.service.export.results import ResultSpan

    span = ResultSpan(database, rig_id, asset=click.get_current_context().obj, **chosen)
    if not span.count(at_most=1):
        raise RefusalError("there are no such results to export")
    span.write(file)
    say(f"Wrote {file}")


@command.command()
@_FOLDER
@_SINCE
@_UNTIL
@_FORMAT
@_of_a_rig
def recordings(
    database: "Database",
    rig_id: int,
    folder: Path,
    since: datetime | None,
    until: datetime | None,
    extension: str,
) -> None:
    """Write the recordings that are kept, with a manifest for `score`."""
    from boltwatch.service.export.recordings import span_entries

    since = since or datetime.min.replace(tzinfo=UTC)
    until = until or datetime.max.replace(tzinfo=UTC)
    _write_folder(database, rig_id, span_entries(database, rig_id, since, until), folder, extension)


@command.command()
@_FOLDER
@click.option("--baseline", type=_VERSION, metavar="VERSION", help="Only what it was trained on.")
@_FORMAT
@_of_a_rig
def takes(
    database: "Database", rig_id: int, folder: Path, baseline: int | None, extension: str
) -> None:
    """Write the takes in use, with a manifest for `train` and `evaluate`."""
    from boltwatch.service.export.recordings import take_entries

    _write_folder(database, rig_id, take_entries(database, rig_id, baseline), folder, extension)


@command.command()
@_FILE
@click.option("--take", type=_VERSION, metavar="ID", help="[default: the newest]")
@reference_option
@_of_a_rig
def frf(
    database: "Database", rig_id: int, file: Path, take: int | None, reference: str | None
) -> None:
    """Write a take's frequency response to a .uff, .mat, .csv, .npz or .tdms FILE."""
    from boltwatch.service.export.responses import write_take_response

    say_averaged(write_take_response(database, rig_id, take, file, reference))
    say(f"Wrote {file}")


@command.command()
@_FILE
@click.option("--baseline", "version", type=_VERSION, metavar="VERSION", help="[default: active]")
@_of_a_rig
def baseline(database: "Database", rig_id: int, file: Path, version: int | None) -> None:
    """Write a baseline as a model FILE, for `score` or another service."""
    from boltwatch.baseline import Baseline
    from boltwatch.service.store.baselines import load_baseline
    from boltwatch.service.store.rig_state import read_state

    with database.read() as connection:
        version = version or read_state(connection, rig_id).baseline
        if version is None:
            raise NotFoundError("this rig has no active baseline")
        stored = load_baseline(connection, rig_id, version)
    Baseline(**vars(stored)).save(file)
    say(f"Wrote baseline {version} to {file}")


def _write_folder(
    database: "Database", rig_id: int, entries: "list[Entry]", folder: Path, extension: str
) -> None:
    from boltwatch.service.export.recordings import write_folder

    with progress_bar("Exporting") as progress:
        count = write_folder(database, rig_id, entries, folder, extension, progress)
    say(f"Wrote {count:,} records, listed in {folder / 'manifest.csv'}")

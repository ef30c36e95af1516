"""`boltwatch upload`: send an existing logger's files to a rig."""

import json
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from boltwatch.records.errors import BadInputError
from boltwatch.service.cli.calling import service_options
from boltwatch.service.cli.options import POSITIVE, reading_options
from boltwatch.service.cli.terminal import say

if TYPE_CHECKING:
    from boltwatch.acquisition.files.options import ReadOptions
    from boltwatch.rest.client import Client
    from boltwatch.service.forwarding.arrivals import Arrivals, LoggedFile
    from boltwatch.service.forwarding.forwarder import Forwarder

_SHORTEST_PAUSE_S = 2.0
_PAUSE_PER_SEARCH = 20
"""Keeps the search of a huge folder to a twentieth of a core."""


@click.command("upload")
@click.argument("rig")
@click.argument(
    "places",
    metavar="FILE|FOLDER...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
)
@click.option("--watch", is_flag=True, help="Keep running, and send each file once it is finished.")
@click.option("--segment-s", type=POSITIVE, help="Cut recordings to this length. Default: whole.")
@click.option(
    "--time-from-name",
    "name_format",
    metavar="FORMAT",
    help="Such as pump_%Y%m%d_%H%M%S, in local time. Default: when the file was last written.",
)
@click.option(
    "--speed-rpm", type=click.FloatRange(0, 1e9), help="The machine's speed, if it is fixed."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per result.")
@reading_options
@service_options
def command(
    client: "Client",
    rig: str,
    places: tuple[Path, ...],
    watch: bool,
    segment_s: float | None,
    name_format: str | None,
    speed_rpm: float | None,
    as_json: bool,
    options: "ReadOptions",
) -> None:
    """Have RIG score and store recordings, oldest first. Sending one again stores nothing twice.

    A file that is refused gives exit status 2 once the rest are sent. BOLTWATCH_TOKEN must hold
    an operator's token, or a worker's for this rig.
    """
    from boltwatch.service.forwarding.arrivals import Arrivals, Ledger, find_files, oldest_first
    from boltwatch.service.forwarding.forwarder import Forwarder

    forwarder = Forwarder(client, rig, options, segment_s, name_format, speed_rpm, watch)
    if watch:
        ledger = Ledger(Path(click.get_app_dir("boltwatch")), client.url, rig)
        _watch(forwarder, Arrivals(places, name_format, ledger), as_json)
    files = oldest_first(list(find_files(places)), name_format)
    if not files:
        raise BadInputError(f"there is no recording in {', '.join(map(str, places))}")
    if refused := sum(_send(forwarder, file, as_json) is not None for file in files):
        raise BadInputError(f"{refused:,} of {len(files):,} files were refused, as listed above")


def _watch(forwarder: "Forwarder", arrivals: "Arrivals", as_json: bool) -> None:
    from boltwatch.rest.errors import ServiceError

    say(f"Watching for files for {forwarder.rig}. Ctrl-C ends it.", err=True)
    trouble = None
    while True:
        began_s = time.monotonic()
        files = arrivals.finished(began_s)
        pause_s = max(_SHORTEST_PAUSE_S, _PAUSE_PER_SEARCH * (time.monotonic() - began_s))
        try:
            for file in files:
                refusal = _send(forwarder, file, as_json)
                if refusal and isinstance(refusal.__cause__, OSError):  # Locked, or out of reach.
                    arrivals.put_off(file, began_s)
                else:
                    arrivals.settle(file)
                trouble = None
        except ServiceError as error:
            if trouble != (trouble := str(error)):
                say(f"The files will wait, since {trouble}", err=True)
        time.sleep(pause_s)


def _send(forwarder: "Forwarder", file: "LoggedFile", as_json: bool) -> BadInputError | None:
    from boltwatch.study.wording import describe_result

    try:
        for result in forwarder.send(file):
            if result is None:
                say(f"{'accepted':14} {file.path}", err=as_json)
            elif as_json:
                say(json.dumps(result.model_dump(mode="json") | {"file": str(file.path)}))
            else:
                flaw = " (late, so it bears on no alarm)" * result.late
                flaw += " (a copy, so no evidence of health)" * result.repeated
                say(describe_result(result, f"{file.path}{flaw}"))
    except BadInputError as error:
        say(f"Not sent: {error}", err=True)
        return error
    return None

"""`boltwatch report`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from boltwatch.service.cli.calling import service_options
from boltwatch.service.cli.terminal import say

if TYPE_CHECKING:
    from boltwatch.rest.client import Client


@click.command("report", epilog="BOLTWATCH_TOKEN must hold a token of any role but a worker's.")
@click.argument("period", nargs=-1)
@click.option("--zone", default="UTC", show_default=True, help="Such as Europe/Berlin.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="boltwatch-report.html",
    show_default=True,
    help="The HTML file to write.",
)
@service_options
def command(client: "Client", period: tuple[str, ...], zone: str, out: Path) -> None:
    """Write a period's report on all rigs, as one page to read or print.

    PERIOD is such as 2026-03, 2026-03-01 to 2026-03-15, last month, or last 7 days, the default.
    """
    from boltwatch.acquisition.files.atomic import replacing

    if out.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter("it must end in .html; a browser prints that", param_hint="--out")
    words = " ".join(period) or "last 7 days"
    page = client.report(words, zone=zone)
    with replacing(out) as draft:
        draft.write_text(page, encoding="utf-8")
    say(f"Wrote {out}, for {words} in {zone}")

"""`boltwatch start`, `stop`, `reset` and `reload`."""

from typing import TYPE_CHECKING

import click

from boltwatch.service.cli.calling import service_options
from boltwatch.service.cli.terminal import say

if TYPE_CHECKING:
    from boltwatch.rest.client import Client


def _order(action: str, summary: str, whose: str = "an operator's") -> click.Command:
    """The command that asks a running service for `action`, and waits for the worker."""

    @click.command(
        action,
        help=f"{summary}\n\nRIG may be left out if there is only one. "
        f"BOLTWATCH_TOKEN must hold {whose} token.",
    )
    @click.argument("rig", required=False)
    @service_options
    @click.option(
        "--wait-s",
        type=click.FloatRange(min=0),
        default=30.0,
        show_default=True,
        help="How long to wait for the worker to confirm. Without that, the exit status is 1.",
    )
    def command(client: "Client", rig: str | None, wait_s: float) -> None:
        click.echo(getattr(client, action)(rig, wait_s=wait_s))

    return command


start = _order("start", "Start a rig. Make sure that nobody's hands are on it.")
stop = _order(
    "stop", "Ramp a rig's shaker down, and stop acquiring.", "a responder's or an operator's"
)
reset = _order("reset", "Release a rig's abort, once its cause has been mended.")


@click.command()
@service_options
def reload(client: "Client") -> None:
    """Apply the service's configuration file, without a restart.

    BOLTWATCH_TOKEN must hold an operator's token. The exit status is 1 if a stop is not confirmed,
    or a key needs a restart.
    """
    done = client.reload()
    for line in str(done).splitlines():
        say(line)
    if done.unconfirmed or done.needs_restart:
        raise SystemExit(1)

"""What `start`, `stop` and `reset` share: their options, and how they report."""

from functools import partial
from pathlib import Path

import click


def action_command(action: str, summary: str) -> click.Command:
    """The command that asks a running service for `action`, and waits for the worker."""

    @click.command(
        action,
        help=f"{summary}\n\nRIG may be left out if there is only one. "
        "BOLTWATCH_TOKEN must hold an operator's token.",
    )
    @click.argument("rig", required=False)
    @click.option(
        "--config",
        type=click.Path(dir_okay=False, path_type=Path),
        help="The file that says where the service is.  [default: boltwatch.toml]",
    )
    @click.option("--url", help="The service's address, in place of --config.")
    @click.option(
        "--ca-file",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="The certificate that signed that of the service at --url.",
    )
    @click.option(
        "--wait-s",
        type=click.FloatRange(min=0),
        default=30.0,
        show_default=True,
        help="How long to wait for the worker to confirm. Without that, the exit status is 1.",
    )
    def command(
        rig: str | None, config: Path | None, url: str | None, ca_file: Path | None, wait_s: float
    ) -> None:
        from contextlib import closing

        from boltwatch.service.workers.client import ServiceClient
        from boltwatch.service.workers.operating import configured_client, operate

        if url and config:
            raise click.UsageError("give --url or --config, not both")
        if ca_file and not url:
            raise click.UsageError("--ca-file goes with --url")
        client = (
            ServiceClient(url, ca_file)
            if url
            else configured_client(config or Path("boltwatch.toml"))
        )
        with closing(client):
            outcome = operate(client, rig, action, wait_s, partial(click.echo, err=True))
        if not outcome.is_confirmed:
            raise click.ClickException(outcome.description)
        click.echo(outcome.description)

    return command

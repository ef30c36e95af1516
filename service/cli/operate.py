"""`boltwatch start`, `stop` and `reset`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from boltwatch.service.errors import RefusalError

if TYPE_CHECKING:
    from boltwatch.rest.client import Client


def _order(action: str, summary: str) -> click.Command:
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
        from boltwatch.rest.errors import NotConfirmedError, ServiceError

        if url and config:
            raise click.UsageError("give --url or --config, not both")
        if ca_file and not url:
            raise click.UsageError("--ca-file goes with --url")
        try:
            with _client(url, ca_file, config or Path("boltwatch.toml")) as client:
                click.echo(getattr(client, action)(rig, wait_s=wait_s))
        except NotConfirmedError as error:
            raise click.ClickException(str(error)) from error
        except ServiceError as error:
            raise RefusalError(str(error)) from error

    return command


def _client(url: str | None, ca_file: Path | None, config_path: Path) -> "Client":
    """Without a `url`: the service that the configuration sends to, or else the one it runs."""
    from boltwatch.service.config.schema import load_config
    from boltwatch.service.workers.http_link import connect

    if url:
        return connect(url, ca_file)
    config = load_config(config_path)
    if config.remote:
        return connect(str(config.remote.url), config.remote.ca_file)
    return connect(config.service_url, config.server.tls_certificate, is_local=True)


start = _order("start", "Start a rig. Make sure that nobody's hands are on it.")
stop = _order("stop", "Ramp a rig's shaker down, and stop acquiring.")
reset = _order("reset", "Release a rig's abort, once its cause has been mended.")

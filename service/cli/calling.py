"""What the commands that call a running service share: finding it, and naming a rig."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from boltwatch.service.errors import RefusalError

if TYPE_CHECKING:
    from boltwatch.rest.client import Client

RIG_AND_TOKEN = (
    "RIG may be left out if there is only one. BOLTWATCH_TOKEN must hold an operator's token."
)
note_option = click.option("--note", help="For the logbook.")


def service_options(run: Callable[..., None]) -> Callable[..., None]:
    """Add --config, --url and --ca-file, and call `run` with the `client` that they name."""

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
    @wraps(run)
    def connected(
        config: Path | None, url: str | None, ca_file: Path | None, **options: Any
    ) -> None:
        from boltwatch.rest.errors import NotConfirmedError, ServiceError

        if url and config:
            raise click.UsageError("give --url or --config, not both")
        if ca_file and not url:
            raise click.UsageError("--ca-file goes with --url")
        try:
            with _client(url, ca_file, config or Path("boltwatch.toml")) as client:
                run(client=client, **options)
        except NotConfirmedError as error:
            raise click.ClickException(str(error)) from error
        except ServiceError as error:
            raise RefusalError(str(error)) from error

    return connected


def rig_options(run: Callable[..., None]) -> Callable[..., None]:
    """As `service_options`, and add the argument RIG, which a service with one rig can spare."""

    @click.argument("rig", required=False)
    @service_options
    @wraps(run)
    def named(client: "Client", rig: str | None, **options: Any) -> None:
        names = [rig] if rig else sorted(health.rig for health in client.rigs())
        if len(names) != 1:
            raise RefusalError(f"name one of the rigs: {', '.join(names[:20])}")
        run(client=client, rig=names[0], **options)

    return named


def _client(url: str | None, ca_file: Path | None, config_path: Path) -> "Client":
    """Without a `url`: the service that the configuration sends to, or else the one it runs."""
    from boltwatch.service.config.schema import load_address, load_local_data_dir
    from boltwatch.service.operation.address import running_address
    from boltwatch.service.workers.http_link import connect

    if url:
        return connect(url, ca_file)
    with suppress(RefusalError):  # The file's own address may do.
        data_dir = load_local_data_dir(config_path)
        if data_dir and (running := running_address(data_dir)):
            return connect(*running, is_local=True)
    address = load_address(config_path)
    if address.remote:
        return connect(str(address.remote.url), address.remote.ca_file)
    return connect(address.service_url, address.server.tls_certificate, is_local=True)

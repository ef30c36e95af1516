"""`boltwatch init`, `serve` and `worker`."""

import os
from importlib.resources import files
from pathlib import Path

import click

from boltwatch.service.cli.options import config_option
from boltwatch.service.errors import RefusalError


@click.command()
@config_option
def init(config_path: Path) -> None:
    """Write a commented configuration file."""
    template = (
        files("boltwatch.service.config").joinpath("template.toml").read_text(encoding="utf-8")
    )
    try:
        config_path.touch(mode=0o600, exist_ok=False)  # It will come to hold secrets.
    except FileExistsError:
        raise RefusalError(f"{config_path} exists already, and is left as it is") from None
    config_path.write_text(template, encoding="utf-8")
    click.echo(f"Wrote {config_path}. Next: boltwatch serve --config {config_path}")


@click.command()
@config_option
def serve(config_path: Path) -> None:
    """Run the service that a configuration file describes."""
    from contextlib import closing

    from boltwatch.acquisition.heap import share_one_heap
    from boltwatch.service.api.gate import Access
    from boltwatch.service.api.server import (
        Server,
        issue_operator_token,
        listen,
        token_from_environment,
    )
    from boltwatch.service.api.standby import open_when_possible
    from boltwatch.service.config.schema import load_config
    from boltwatch.service.operation.logs import configure_logs
    from boltwatch.service.store.folder_lock import hold_data_dir
    from boltwatch.service.workers.zeroing import zeroing_on_failure

    share_one_heap()
    config = load_config(config_path)
    configure_logs()
    access = Access(token_from_environment())
    with (
        zeroing_on_failure(config),
        listen(config.server.host, config.server.port) as listener,
        hold_data_dir(config.data_dir),
    ):
        if (plant := open_when_possible(config, config_path, access, listener)) is None:
            return
        with closing(plant):
            server = Server(plant, access, listener)
            click.echo(f"Boltwatch is at {config.service_url}")
            # Under systemd the output goes to the journal, which is no place for a secret.
            may_issue = not access.operator_token and "NOTIFY_SOCKET" not in os.environ
            if may_issue and (issued := issue_operator_token(plant, only_if_none=True)):
                click.echo(f"Operator token, shown only this once: {issued}")
            server.serve_until_signalled()


@click.command()
@config_option
@click.option("--rig", "rigs", multiple=True, help="Run only this rig. May be repeated.")
def worker(config_path: Path, rigs: tuple[str, ...]) -> None:
    """Acquire beside the hardware, for a service elsewhere.

    Runs the rigs that have worker = "remote". BOLTWATCH_TOKEN must hold a worker's token.
    """
    from boltwatch.acquisition.heap import share_one_heap
    from boltwatch.service.operation.logs import configure_logs
    from boltwatch.service.workers.remote import run_remote_workers

    share_one_heap()
    configure_logs()
    run_remote_workers(config_path, rigs)

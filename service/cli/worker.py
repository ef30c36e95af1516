"""`boltwatch worker`."""

from pathlib import Path

import click

from boltwatch.service.cli.options import config_option


@click.command("worker")
@config_option
@click.option("--rig", "rigs", multiple=True, help="Run only this rig. May be repeated.")
def command(config_path: Path, rigs: tuple[str, ...]) -> None:
    """Acquire beside the hardware, for a service elsewhere.

    Runs the rigs that have worker = "remote". BOLTWATCH_TOKEN must hold a worker's token.
    """
    from boltwatch.service.config.loading import load_config
    from boltwatch.service.operation.logs import configure_logs
    from boltwatch.service.workers.remote import run_remote_workers

    configure_logs()
    run_remote_workers(load_config(config_path), rigs)

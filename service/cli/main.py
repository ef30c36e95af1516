"""The `boltwatch` command: finds the subcommands and turns refusals into one message."""

import os
from importlib import import_module
from typing import Any

import click

from boltwatch.service.errors import USER_ERRORS

# Each is the function `command` of the module with its name.
_COMMANDS = (
    *("demo", "init", "serve", "doctor", "emulate", "worker", "start", "stop", "reset"),
    *("inspect", "train", "score", "evaluate", "simulate", "locate-crack", "track-points"),
    *("export", "token", "backup", "restore", "move-store"),
)


class _BadInputExit(click.ClickException):
    exit_code = 2


class _Boltwatch(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(
            f"boltwatch.service.cli.{cmd_name.replace('-', '_')}"
        ).command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly when the reader of our output has gone.
        except (*USER_ERRORS, OSError) as error:
            raise _BadInputExit(str(error)) from error


@click.group(cls=_Boltwatch, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="boltwatch")
def main() -> None:
    """Tell when a bolted joint is working loose."""
    # Our matrices are small: spinning BLAS threads only take the core that the shaker needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_NUM_THREADS", "1")

"""The `boltwatch` command: finds the subcommands and turns refusals into one message."""

import io
import os
import sys
from pkgutil import resolve_name
from typing import Any

import click

from boltwatch.service.errors import USER_ERRORS

# A command loads only its own module, and that imports heavy libraries only once it runs.
_COMMANDS = {
    "demo": "demo:command",
    "init": "run:init",
    "serve": "run:serve",
    "doctor": "doctor:command",
    "emulate": "emulate:command",
    "worker": "run:worker",
    "start": "operate:start",
    "stop": "operate:stop",
    "reset": "operate:reset",
    "reload": "operate:reload",
    "status": "attend:status",
    "acknowledge": "attend:acknowledge",
    "maintenance": "attend:maintenance",
    "upload": "upload:command",
    "commission": "commission:commission",
    "take": "commission:take",
    "retrain": "commission:retrain",
    "record": "commission:record",
    "activate": "commission:activate",
    "campaign": "campaign:command",
    "inspect": "inspection:command",
    "train": "study:train",
    "score": "study:score",
    "evaluate": "study:evaluate",
    "frf": "frf:command",
    "backbone": "backbone:command",
    "simulate": "simulate:command",
    "locate-crack": "locate_crack:command",
    "track-points": "track_points:command",
    "report": "report:command",
    "export": "export:command",
    "token": "token:command",
    "backup": "store:backup",
    "restore": "store:restore",
    "move-store": "store:move_store",
}


class _BadInputExit(click.ClickException):
    exit_code = 2


class _Boltwatch(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = resolve_name(f"{__package__}.{_COMMANDS[cmd_name]}")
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
    # httpx does without its own command line, which would load Rich and Pygments for nothing.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    if sys.platform == "win32":  # Its pipes have a code page, which cannot spell every name.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")

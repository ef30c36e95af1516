"""`boltwatch doctor`: what the hardware looks like, and what to fix."""

import signal
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from boltwatch.service.cli.options import config_option

if TYPE_CHECKING:
    from boltwatch.acquisition.checkup.findings import Finding
    from boltwatch.service.config.schema import RigSettings

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command()
@config_option
@click.option("--rig", "rig_name", metavar="NAME", help="Check only this rig.")
@click.option("--shake", is_flag=True, help="Also run the shaker, at a quarter of its level.")
def command(config_path: Path, rig_name: str | None, shake: bool) -> None:
    """Check the driver, modules and sensors, and say what to fix.

    The shaker stays at 0 V unless you give --shake. A running rig is left alone.
    The exit status is 2 if there is a problem; warnings leave it at 0.
    """
    from boltwatch.acquisition.checkup.rig import CancelledError, check_rig
    from boltwatch.service.config.schema import load_config
    from boltwatch.service.errors import RefusalError

    rigs = _chosen(load_config(config_path).rigs, rig_name, shake)
    counts: Counter[str] = Counter()
    with _catching_stop_signals() as is_cancelled:
        for rig in rigs:
            click.secho(f"Rig {rig.name}", bold=True)
            if rig.acquisition is None:
                click.echo("  It takes uploads only, so there is no device to check.")
                continue
            try:
                for finding in check_rig(
                    rig.acquisition, may_shake=shake, is_cancelled=is_cancelled
                ):
                    counts[finding.severity] += 1
                    _show(finding)
            except CancelledError:
                raise click.Abort from None
    summary = f"Problems: {counts['problem']}. Warnings: {counts['warning']}."
    if counts["problem"]:
        raise RefusalError(summary)
    click.echo(summary)


def _chosen(rigs: "tuple[RigSettings, ...]", name: str | None, shake: bool) -> "list[RigSettings]":
    from boltwatch.service.errors import RefusalError

    chosen = [rig for rig in rigs if name in (None, rig.name)]
    names = ", ".join(rig.name for rig in rigs)
    if not chosen:
        raise RefusalError(f"There is no rig {name!r}. The rigs are: {names}")
    if shake and sum(bool(rig.acquisition and rig.acquisition.is_hardware) for rig in chosen) > 1:
        raise RefusalError(f"Name the rig to shake with --rig. The rigs are: {names}")
    return chosen


@contextmanager
def _catching_stop_signals() -> Iterator[Callable[[], bool]]:
    """Ctrl-C, Ctrl-Z or a closed terminal must ramp the shaker down, not leave it at a voltage."""
    from boltwatch.acquisition.children import TERMINAL_SIGNALS
    from boltwatch.acquisition.worker.terminal import outlasting_console

    caught: list[int] = []
    earlier = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in (signal.SIGTERM, *TERMINAL_SIGNALS)
    }
    try:
        with outlasting_console(lambda: caught.append(signal.SIGTERM)):
            yield lambda: bool(caught)
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _show(finding: "Finding") -> None:
    mark = click.style(f"{finding.severity:8}", fg=_COLOURS[finding.severity])
    click.echo(f"  {mark} {finding.subject:8} {finding.text}")

"""The options of every command that reads recordings."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

POSITIVE = click.FloatRange(min=0, max=1e9, min_open=True)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them to `command` as one `ReadOptions` named ``options``."""

    @click.option(
        "--channels",
        metavar="A,B,...",
        help="The channels to use, by name or by number from 0. Default: all the signals.",
    )
    @click.option("--sample-rate-hz", type=POSITIVE, help="For files that do not state their rate.")
    @click.option(
        "--unit",
        "units",
        metavar="CHANNEL=UNIT",
        multiple=True,
        help="For a channel or column with no unit, or a wrong one. May be repeated.",
    )
    @wraps(command)
    def with_options(
        channels: str | None, sample_rate_hz: float | None, units: tuple[str, ...], **others: Any
    ) -> None:
        from boltwatch.acquisition.files.options import ReadOptions

        pairs = [[part.strip() for part in unit.rsplit("=", 1)] for unit in units]
        if not all(len(pair) == 2 and all(pair) for pair in pairs):
            raise click.BadParameter("write it as in magnitude=dB", param_hint="--unit")
        options = checked(
            ReadOptions,
            channels=[name.strip() for name in channels.split(",")] if channels else [],
            sample_rate_hz=sample_rate_hz,
            units=dict(pairs),
        )
        command(options=options, **others)

    return with_options


def checked(settings: Callable[..., Any], **values: Any) -> Any:
    """Build settings from the options that were given. A refusal names the option."""
    from pydantic import ValidationError

    try:
        return settings(**{name: value for name, value in values.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        option = f"--{first['loc'][0]}".replace("_", "-") if first["loc"] else None
        raise click.BadParameter(first["msg"], param_hint=option) from error

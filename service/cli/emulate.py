"""`boltwatch emulate`: an emulated cDAQ to configure as if it were real."""

import json
from contextlib import suppress
from time import sleep
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from boltwatch.acquisition.backends.ni.settings import NiSettings
    from boltwatch.acquisition.backends.simulator.state import Place, SimulatorState

# Not NI's own 31763, so that a configuration for the emulator never reaches a real shaker.
_port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=31764, show_default=True
)
_LISTS = ("bolt_torques_nm", "sensor_gains")


@click.group()
def command() -> None:
    """Run an emulated cDAQ, to try a hardware configuration."""


@command.command()
@_port_option
@click.option("--responses", type=click.IntRange(1, 63), default=1, help="Vibrometers to wire up.")
@click.option(
    "--thermometer",
    "thermometers",
    type=click.Choice(["air", "clamp", "beam"]),
    multiple=True,
    help="Where to wire one up. May be repeated.",
)
@click.option("--hammer", is_flag=True, help="Wire up a hammer, which strikes a still beam.")
@click.option("--speed", type=click.FloatRange(1, 100), default=1.0, help="Seconds per second.")
@click.option("--clock-drift-ppm", type=click.FloatRange(-500, 500), default=50.0)
@click.argument("changes", metavar="[KEY=VALUE]...", nargs=-1)
def serve(
    port: int,
    responses: int,
    thermometers: tuple["Place", ...],
    hammer: bool,
    speed: float,
    clock_drift_ppm: float,
    changes: tuple[str, ...],
) -> None:
    """Serve on loopback until Ctrl-C, and print a configuration for it."""
    from boltwatch.acquisition.backends.emulator.server import Emulator
    from boltwatch.acquisition.backends.emulator.wiring import emulated_ni_settings
    from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState

    design = RigDesign(
        response_channels=responses,
        thermometers=thermometers,
        hammer="automatic" if hammer else "none",
    )
    state = _changed(SimulatorState(), changes)
    with (
        Emulator(design, state, speed, clock_drift_ppm, port) as emulator,
        suppress(KeyboardInterrupt),
    ):
        click.echo(_configuration(emulated_ni_settings(emulator.address, design)))
        click.echo(f"An emulated cDAQ is at {emulator.address}. Ctrl-C stops it.", err=True)
        while True:
            sleep(60)


@command.command("set")
@_port_option
@click.argument("changes", metavar="[KEY=VALUE]...", nargs=-1)
def set_state(port: int, changes: tuple[str, ...]) -> None:
    """Change a running emulator's rig, as in `set torque_nm=0.3`, and show its state."""
    from boltwatch.acquisition.backends.emulator.control import EmulatorControl
    from boltwatch.acquisition.device import DeviceError
    from boltwatch.service.errors import RefusalError

    control = EmulatorControl(f"127.0.0.1:{port}")
    try:
        control.adjust(_changed(control.state(), changes))
        shown = control.state().model_dump(mode="json") | {"output_v": control.output_v()}
    except DeviceError as error:
        raise RefusalError(f"{error} `boltwatch emulate serve` starts one.") from error
    click.echo(json.dumps(shown))


def _changed(state: "SimulatorState", changes: tuple[str, ...]) -> "SimulatorState":
    from pydantic import ValidationError

    from boltwatch.service.errors import RefusalError, describe_invalid

    keys = type(state).model_fields
    values: dict[str, Any] = {}
    for change in changes:
        key, is_pair, text = change.partition("=")
        if not is_pair or key not in keys:
            raise RefusalError(f"{change!r} must be KEY=VALUE, with one of {', '.join(keys)}")
        values[key] = text.strip("[]").split(",") if key in _LISTS else text
    try:
        return state.changed(**values)
    except ValidationError as error:
        raise RefusalError(describe_invalid(error.errors())) from None


def _configuration(settings: "NiSettings") -> str:
    lines = [
        "[[rigs]]",
        'name = "emulated"',
        "\n[rigs.acquisition.limits]",
        "drive_peak_v = 5.0",
        "reference_peak = 100.0",
        "response_peak = 4.0",
        "\n[rigs.acquisition.device]",
        'kind = "ni"',
        f'address = "{settings.address}"',
        f'output_channel = "{settings.output_channel}"',
    ]
    for sensor in settings.sensors:
        values = {"kind": sensor.kind} | sensor.model_dump(exclude_defaults=True)
        lines.append("\n[[rigs.acquisition.device.sensors]]")
        lines += [f"{key} = {json.dumps(value)}" for key, value in values.items()]
    return "\n".join(lines)

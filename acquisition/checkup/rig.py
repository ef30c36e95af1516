"""One rig's check-up. It acquires by the worker's own code, so under the same safeguards."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace

from boltwatch.acquisition.backends.emulator.process import EmulatorProcess
from boltwatch.acquisition.backends.emulator.wiring import emulated_ni_settings
from boltwatch.acquisition.backends.ni.settings import NiSettings
from boltwatch.acquisition.backends.settings import EmulatorSettings, SimulatedSettings
from boltwatch.acquisition.checkup.findings import (
    GENTLE_SHARE,
    Finding,
    check_at_rest,
    check_installation,
    check_shake,
    check_thermometers,
    gentle,
)
from boltwatch.acquisition.device import Device, DeviceError, InputStream
from boltwatch.acquisition.drive.limits import FULL_SCALE_V, AbortError, PeakGuard
from boltwatch.acquisition.drive.regulator import Regulator
from boltwatch.acquisition.programmes.passes import Passes, SurveyAlone
from boltwatch.acquisition.programmes.settings import Excitation
from boltwatch.acquisition.worker.inputs import chosen_input
from boltwatch.acquisition.worker.session import open_session
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.acquisition.worker.station import build_station
from boltwatch.records.errors import BadInputError
from boltwatch.records.record import TimeRecord

_AT_REST_S = 2.0
_SHAKEN_S = 10.0  # The response of a lightly damped mode takes seconds to average.
_SIMULATOR_SPEED = 1000.0


class CancelledError(Exception):
    """The user asked to stop, and the shaker has been ramped down."""


def check_rig(
    settings: AcquisitionSettings, *, may_shake: bool, is_cancelled: Callable[[], bool]
) -> Iterator[Finding]:
    """Give each finding once it is known, but never while the shaker is running."""
    device_settings = settings.device
    if isinstance(device_settings, SimulatedSettings):
        hurried = device_settings.model_copy(update={"speed": _SIMULATOR_SPEED})
        settings = settings.model_copy(update={"device": hurried})
    try:
        with ExitStack() as stack:
            address = None
            if isinstance(device_settings, NiSettings):
                yield from check_installation(device_settings)
            elif isinstance(device_settings, EmulatorSettings):
                address = stack.enter_context(EmulatorProcess(device_settings)).address
                yield from check_installation(emulated_ni_settings(address, device_settings.design))
            else:
                yield Finding("device", device_settings.kind)
            station = build_station(settings, address)
            device = stack.enter_context(station.connected())
            yield from _check_set_up(device, settings)
            if station.thermometers:
                # With the sensors' task reserved, to show that the chassis has room for both.
                with closing(device.open_input(settings.sample_rate_hz, _AT_REST_S)):
                    yield from check_thermometers(station.thermometers)
            if settings.is_hardware or settings.is_simulated:
                yield from _check_signals(device, settings.with_rig_band(), may_shake, is_cancelled)
    except (BadInputError, DeviceError) as error:
        yield Finding("device", str(error), "problem")


def _check_set_up(device: Device, settings: AcquisitionSettings) -> Iterator[Finding]:
    """Open both streams without starting them."""
    asked_hz = settings.sample_rate_hz
    with closing(device.open_input(asked_hz, _AT_REST_S)) as sensors:
        text = f"{', '.join(c.name for c in sensors.channels)} at {sensors.sample_rate_hz:g} S/s"
    if math.isclose(sensors.sample_rate_hz, asked_hz, rel_tol=1e-4):
        yield Finding("input", text)
    else:
        advice = f"not the {asked_hz:g} asked for. Records carry the true rate: set sample_rate_hz"
        yield Finding("input", f"{text}, {advice} to it.", "warning")
    if settings.waits_for_hits or settings.hammer:
        yield _describe_hammer(sensors, settings)
    if not settings.shakes:
        return
    peak_v = settings.limits.largest_v
    with closing(device.open_output(asked_hz, settings.queue_s, peak_v)) as output:
        text = f"{output.sample_rate_hz:g} S/s within {peak_v:g} V; 0 V was written"
    yield Finding("output", text)
    try:
        PeakGuard(settings.limits, chosen_input(sensors, settings).channels)
    except BadInputError as error:
        yield Finding("limits", str(error), "problem")


def _describe_hammer(sensors: InputStream, settings: AcquisitionSettings) -> Finding:
    if not settings.hammer:
        first = chosen_input(sensors, settings).channels[0].name
        return Finding("hits", f"no hammer is wired in, so {first} triggers, and gives no FRF")
    hammer = next(each for each in sensors.channels if each.name == settings.hammer)
    return Finding("hits", f"{hammer.name} triggers, and overloads at {hammer.full_scale:.3g} N")


def _check_signals(
    device: Device, settings: AcquisitionSettings, may_shake: bool, is_cancelled: Callable[[], bool]
) -> Iterator[Finding]:
    listening = settings.model_copy(update={"excitation": Excitation(kind="listen")})
    at_rest, _ = _record(device, listening, _AT_REST_S, is_cancelled, with_hammer=True)
    findings = list(check_at_rest(at_rest))
    rows = [row for row, each in enumerate(at_rest.channels) if each.name != settings.hammer]
    channels = tuple(at_rest.channels[row] for row in rows)
    at_rest = replace(at_rest, channels=channels, samples=at_rest.samples[rows])
    if settings.shakes:
        try:
            ambient = float(at_rest.samples[0].std())
            Regulator(FULL_SCALE_V, ambient).aim(min(settings.excitation.levels_rms))
        except AbortError as error:
            findings.append(Finding("level", str(error), "problem"))
    yield from findings

    if not settings.shakes:
        yield Finding(
            "shake",
            "none, since this rig drives no shaker"
            if settings.waits_for_hits
            else "none, since this rig only listens",
        )
    elif not may_shake:
        yield Finding("shake", "not tried; --shake tests the amplifier and the shaker, gently")
    elif any(finding.severity == "problem" for finding in findings):
        yield Finding("shake", "Not tried: fix the problems above first.", "warning")
    else:
        yield from _shake(device, settings, at_rest, is_cancelled)


def _shake(
    device: Device,
    settings: AcquisitionSettings,
    at_rest: TimeRecord,
    is_cancelled: Callable[[], bool],
) -> Iterator[Finding]:
    extent = f"{100 * GENTLE_SHARE:g} % of the lowest level and of the drive's limit"
    yield Finding("shake", f"starting, at {extent}")
    try:
        try:
            shaken, drive_rms_v = _record(device, gentle(settings), _SHAKEN_S, is_cancelled)
        finally:
            device.zero_output()
    except AbortError as error:
        yield Finding("shake", f"Stopped at {extent}: {error}.", "problem")
    else:
        yield from check_shake(settings, at_rest, shaken, drive_rms_v)


def _record(
    device: Device,
    settings: AcquisitionSettings,
    duration_s: float,
    is_cancelled: Callable[[], bool],
    *,
    with_hammer: bool = False,
) -> tuple[TimeRecord, float]:
    """Return one settled record, and the RMS voltage that drove it."""
    record = None
    settings, programme = settings.model_copy(update={"segment_s": duration_s}), settings.programme
    if isinstance(programme, Passes):
        programme = SurveyAlone(programme)
    with open_session(device, settings, reads_all=with_hammer, programme=programme) as session:
        while record is None and not is_cancelled():
            record = session.advance()
        drive_rms_v = session.drive_rms_v or 0.0
        session.ramp_down()
    if not isinstance(record, TimeRecord):
        raise CancelledError
    return record, drive_rms_v

"""What the installation, the sensors at rest and a gentle shake each tell about a rig."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.backends.ni.driver import Driver
from boltwatch.acquisition.backends.ni.sensors import module_of
from boltwatch.acquisition.backends.ni.settings import NiSettings
from boltwatch.acquisition.device import DeviceError, Thermometers
from boltwatch.acquisition.drive.limits import AbortError, PeakGuard
from boltwatch.acquisition.programmes.interface import PassDrive
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.records.record import Channel, TimeRecord
from boltwatch.records.thermometers import measured

_EMULATOR_VERSION = "0.0.0"

# Shares of a channel's full scale.
_CLIPPING_SHARE = 0.98
_OFFSET_SHARE = 0.01
_CONVERTER_NOISE_SHARE = 2e-5
_LOUD_SHARE = 0.01

_MAINS_HZ = (50, 60)
_MAINS_HARMONICS = (1, 2, 3, 5)
_MAINS_WIDTH_HZ = 1.0
_HUM_POWER_SHARE = 0.5

GENTLE_SHARE = 0.25
"""Of the lowest level, and of the drive's limit."""

_RESPONDS_OVER_REST = 2.0

_THERMOMETER_READINGS = 4
_RESTLESS_K = 1.0


@dataclass(frozen=True)
class Finding:
    """One line of a check-up. The text of a warning or a problem says what to fix."""

    subject: str
    text: str
    severity: Literal["ok", "warning", "problem"] = "ok"


def check_installation(settings: NiSettings) -> Iterator[Finding]:
    """Touches no task or output. Raises `DeviceError` if the driver cannot be reached."""
    with closing(Driver(settings)) as driver:
        version, modules = driver.version(), driver.modules()
    if settings.address is not None:
        yield _describe_server(settings)
    is_emulated = version == _EMULATOR_VERSION
    yield Finding("driver", "Boltwatch's emulator" if is_emulated else f"NI-DAQmx {version}")

    expected = {module_of(sensor.channel).lower(): sensor.models for sensor in settings.sensors}
    if settings.output_channel is not None:
        expected[module_of(settings.output_channel).lower()] = ("9263",)
    for module in modules:
        models = expected.get(module.name.lower())
        if models is None or any(model in module.product for model in models):
            yield Finding("module", str(module))
        else:
            yield Finding(
                "module",
                f"{module} is used as an NI-{models[0]}. Check the slot; for another model, check "
                "that its range, its current and its behaviour after a stop are the same.",
                "warning",
            )


def _describe_server(settings: NiSettings) -> Finding:
    if settings.tls is not None and settings.tls.certificate_file is not None:
        return Finding("server", f"{settings.address}, mutual TLS")
    text = f"{settings.address}, {'plain text' if settings.tls is None else 'TLS'}"
    if settings.is_loopback:
        return Finding("server", text)
    advice = "Anyone who can reach the port can drive the shaker: set up mutual TLS."
    return Finding("server", f"{text}. {advice}", "warning")


def check_thermometers(thermometers: Thermometers) -> Iterator[Finding]:
    """One finding for each, or one for all if they cannot be read."""
    try:
        with closing(thermometers):
            readings_c = [thermometers.read() for _ in range(_THERMOMETER_READINGS)]
    except DeviceError as error:
        yield Finding("thermometers", str(error), "problem")
        return
    for name in readings_c[0]:
        own_c = [each[name] for each in readings_c]
        conditions = measured({name: own_c})
        if fault := conditions.thermometer_fault:
            advice = "Check its wires, its channel and its type."
            yield Finding(name, f"{fault[0].upper()}{fault[1:]}. {advice}", "problem")
            continue
        text = f"{conditions.temperature_c:.2f} °C, within {np.ptp(own_c):.2g} K"
        if np.ptp(own_c) == 0:
            advice = "It shows no noise, and may be stuck: warm it by hand and check again."
            yield Finding(name, f"{text}. {advice}", "warning")
        elif np.ptp(own_c) > _RESTLESS_K:
            yield Finding(name, f"{text}. Look for a loose wire or a ground loop.", "warning")
        else:
            yield Finding(name, text)


def check_at_rest(record: TimeRecord) -> Iterator[Finding]:
    """One finding for each channel."""
    for channel, samples in zip(record.channels, record.samples, strict=True):
        yield _check_channel(channel, samples.astype(np.float64), record.sample_rate_hz)


def _check_channel(channel: Channel, samples: NDArray[np.float64], rate_hz: float) -> Finding:
    noise, offset, peak = samples.std(), samples.mean(), np.abs(samples).max()
    unit = f" {channel.unit}" if channel.unit else ""
    full_scale = channel.full_scale or np.inf
    clipped_share = np.mean(np.abs(samples) >= _CLIPPING_SHARE * full_scale)
    readings = f"noise {noise:.2g}{unit} RMS, offset {offset:.2g}{unit}"
    if channel.full_scale is not None:
        readings += f", peak {100 * peak / full_scale:.2g} % of {full_scale:.3g}{unit}"
    readings += f", {100 * clipped_share:.2g} % clipped" if clipped_share else ", no clipping"

    if clipped_share:
        advice = "Look for an open IEPE cable, or a vibrometer with no reflection or over 5 V."
        return Finding(channel.name, f"{readings}. {advice}", "problem")
    if np.ptp(samples) == 0 or not np.isfinite(noise):
        advice = "It gives no signal at all: check the channel and its module."
        return Finding(channel.name, f"{readings}. {advice}", "problem")
    if doubt := _doubt(samples, rate_hz, channel.full_scale):
        return Finding(channel.name, f"{readings}. {doubt}", "warning")
    return Finding(channel.name, readings)


def _doubt(samples: NDArray[np.float64], rate_hz: float, full_scale: float | None) -> str | None:
    if full_scale is not None and abs(samples.mean()) > _OFFSET_SHARE * full_scale:
        return "It has not settled: raise `settle_s`, and check its cable."
    if mains_hz := _dominant_mains_hz(samples, rate_hz):
        return f"Most of that is {mains_hz} Hz hum: look for a ground loop, and isolate the sensor."
    if full_scale is None:
        return None
    if samples.std() > _LOUD_SHARE * full_scale:
        return "That is loud for a rig at rest: check the cable, the laser's focus and the floor."
    if samples.std() < _CONVERTER_NOISE_SHARE * full_scale:
        return "An unplugged input is as quiet: check its cable and power, or test with --shake."
    return None


def _dominant_mains_hz(samples: NDArray[np.float64], rate_hz: float) -> int | None:
    powers = np.abs(np.fft.rfft((samples - samples.mean()) * np.hanning(samples.size))) ** 2
    lines_hz = np.fft.rfftfreq(samples.size, 1 / rate_hz)[:, np.newaxis]
    for mains_hz in _MAINS_HZ:
        distances_hz = np.abs(lines_hz - mains_hz * np.array(_MAINS_HARMONICS)).min(axis=1)
        if powers[distances_hz <= _MAINS_WIDTH_HZ].sum() > _HUM_POWER_SHARE * powers.sum():
            return mains_hz
    return None


def gentle(settings: AcquisitionSettings) -> AcquisitionSettings:
    """The same excitation under the same response limits, but weaker and without pauses."""
    level = GENTLE_SHARE * min(settings.excitation.levels_rms)
    peak_v = GENTLE_SHARE * settings.limits.largest_v
    excitation = settings.excitation.model_copy(update={"levels_rms": (level,), "rest_s": 0.0})
    limits = settings.limits.model_copy(update={"drive_peak_v": peak_v})
    return settings.model_copy(update={"excitation": excitation, "limits": limits})


def check_shake(
    settings: AcquisitionSettings, at_rest: TimeRecord, shaken: TimeRecord, drive_rms_v: float
) -> Iterator[Finding]:
    """Scale up to the highest configured level, taking the rig to be linear."""
    drive = settings.programme.drive
    assert drive is not None
    levels, noises = (_driven_rms(each, *drive.measuring_band_hz) for each in (shaken, at_rest))
    highest = max(settings.excitation.levels_rms)
    scale = highest / levels[0]
    allowed_v = settings.limits.largest_v / drive.crest_factor
    yield _check_drive(drive_rms_v, scale * drive_rms_v, allowed_v)

    if isinstance(drive, PassDrive):  # It lowers its drive wherever a response would be too great.
        peaks = np.append(np.sqrt(2) * highest, np.zeros(len(levels) - 1))
        minutes = settings.segment_interval_s / 60
        yield Finding(
            "pass", f"expect about {minutes:.0f} min from one to the next, more if modes are many"
        )
    else:
        peaks = scale * levels * drive.response_crest_factor
    for channel, level, noise, peak in zip(shaken.channels, levels, noises, peaks, strict=True):
        text = f"{level:.3g} {channel.unit} RMS"
        if level < _RESPONDS_OVER_REST * noise:
            advice = "It does not follow the shaker: check its mounting, cable, power and aim."
            yield Finding(channel.name, f"{text}. {advice}", "problem")
            continue
        text += f", {20 * np.log10(level / noise):.0f} dB above its noise"
        if peak:
            text += f"; at the full level, expect peaks of roughly {peak:.2g} {channel.unit}"
        if channel.full_scale is not None and peak > channel.full_scale:
            advice = "Those would clip: choose a wider range or a lower level."
            yield Finding(channel.name, f"{text}. {advice}", "warning")
        else:
            yield Finding(channel.name, text)

    try:
        guard = PeakGuard(settings.limits, shaken.channels, settings.input_gain)
        guard.check(peaks[:, np.newaxis])
    except AbortError as error:
        yield Finding("limits", f"A long run at the full level may end in {error}.", "warning")


def _driven_rms(record: TimeRecord, low_hz: float, high_hz: float) -> NDArray[np.float64]:
    """Of each channel, in the excitation's band. Noise outside it would hide a weak response."""
    count = record.samples.shape[1]
    lines_hz = np.fft.rfftfreq(count, 1 / record.sample_rate_hz)
    lines = np.fft.rfft(record.samples)[:, (lines_hz > low_hz) & (lines_hz <= high_hz)]
    rms: NDArray[np.float64] = np.sqrt(2) * np.linalg.norm(lines, axis=1) / count
    return rms


def _check_drive(used_v: float, needed_v: float, allowed_v: float) -> Finding:
    text = (
        f"{used_v:.3g} V RMS; the full level needs about {needed_v:.2g} V RMS, "
        f"and the limit allows {allowed_v:.2g}"
    )
    if needed_v > allowed_v:
        return Finding("drive", f"{text}. Turn the amplifier up, or lower the level.", "problem")
    return Finding("drive", text)

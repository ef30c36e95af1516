"""What a gentle shake tells about the rig at its full level."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.checkup.findings import Finding
from boltwatch.acquisition.drive.errors import AbortError
from boltwatch.acquisition.drive.peaks import PeakGuard
from boltwatch.acquisition.drive.settings import FULL_SCALE_V, Excitation
from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.records.record import TimeRecord

GENTLE_SHARE = 0.25
"""Of the lowest level, and of the drive's limit."""

_RESPONDS_OVER_REST = 2.0
_AROUND_SINE_HZ = 5.0
"""Wide enough that the short record at rest gives a steady figure for the noise."""
_CREST_OVER_WEEKS = {"noise": 6.5, "sine": 1.5}
"""Gaussian noise passes 6.5 times its RMS about once in 10^10 samples."""


def gentle(settings: AcquisitionSettings) -> AcquisitionSettings:
    """The same excitation under the same response limits, but weaker and without pauses."""
    level = GENTLE_SHARE * min(settings.excitation.levels_rms)
    peak_v = GENTLE_SHARE * (settings.limits.drive_peak_v or FULL_SCALE_V)
    excitation = settings.excitation.model_copy(update={"levels_rms": (level,), "rest_s": 0.0})
    limits = settings.limits.model_copy(update={"drive_peak_v": peak_v})
    return settings.model_copy(update={"excitation": excitation, "limits": limits})


def check_shake(
    settings: AcquisitionSettings, at_rest: TimeRecord, shaken: TimeRecord, drive_rms_v: float
) -> Iterator[Finding]:
    """Scale up to the highest configured level, taking the rig to be linear."""
    levels, noises = (_driven_rms(each, settings.excitation) for each in (shaken, at_rest))
    highest = max(settings.excitation.levels_rms)
    scale = highest / levels[0]
    yield _check_drive(settings, drive_rms_v, scale * drive_rms_v)

    peaks = scale * levels * _CREST_OVER_WEEKS[settings.excitation.kind]
    for channel, level, noise, peak in zip(shaken.channels, levels, noises, peaks, strict=True):
        text = f"{level:.3g} {channel.unit} RMS"
        if level < _RESPONDS_OVER_REST * noise:
            advice = "It does not follow the shaker: check its mounting, cable, power and aim."
            yield Finding(channel.name, f"{text}. {advice}", "problem")
            continue
        text += f", {20 * np.log10(level / noise):.0f} dB above its noise"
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


def _driven_rms(record: TimeRecord, excitation: Excitation) -> NDArray[np.float64]:
    """Of each channel, in the excitation's band. Noise outside it would hide a weak response."""
    low_hz, high_hz = excitation.noise_band_hz
    if sine_hz := excitation.frequency_hz:
        low_hz, high_hz = max(sine_hz - _AROUND_SINE_HZ, 0), sine_hz + _AROUND_SINE_HZ
    count = record.samples.shape[1]
    lines_hz = np.fft.rfftfreq(count, 1 / record.sample_rate_hz)
    lines = np.fft.rfft(record.samples)[:, (lines_hz > low_hz) & (lines_hz <= high_hz)]
    rms: NDArray[np.float64] = np.sqrt(2) * np.linalg.norm(lines, axis=1) / count
    return rms


def _check_drive(settings: AcquisitionSettings, used_v: float, needed_v: float) -> Finding:
    allowed_v = (settings.limits.drive_peak_v or FULL_SCALE_V) / settings.excitation.crest_factor
    text = (
        f"{used_v:.3g} V RMS; the full level needs about {needed_v:.2g} V RMS, "
        f"and the limit allows {allowed_v:.2g}"
    )
    if needed_v > allowed_v:
        return Finding("drive", f"{text}. Turn the amplifier up, or lower the level.", "problem")
    return Finding("drive", text)

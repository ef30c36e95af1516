"""What the sensors read while the shaker is still."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.checkup.findings import Finding
from boltwatch.records.record import Channel, TimeRecord

# Shares of a channel's full scale.
_CLIPPING_SHARE = 0.98
_OFFSET_SHARE = 0.01
_CONVERTER_NOISE_SHARE = 2e-5
_LOUD_SHARE = 0.01

_MAINS_HZ = (50, 60)
_MAINS_HARMONICS = (1, 2, 3, 5)
_MAINS_WIDTH_HZ = 1.0
_HUM_POWER_SHARE = 0.5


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

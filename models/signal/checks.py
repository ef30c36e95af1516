"""Faults that show in a time record alone, and a response that is lost in its noise."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.errors import InvalidMeasurementError, SensorFaultError
from boltwatch.models.signal.spectra import SpectralSettings, estimate_response
from boltwatch.records.record import Channel, Record, TimeRecord

MIN_SAMPLES = 128
LARGEST_VALUE = 1e12
CLIPPING_SHARE = 0.999
"""Of full scale, since a converter's last code falls just short of it."""
MIN_CLIPPED_SAMPLES = 8
MIN_DROPOUT_SAMPLES = 8

NOISE_COHERENCE = 0.3
"""Below this, a line is taken to hold only noise."""
MOST_UNHEARD_SHARE = 0.25


def check_signals(signals: TimeRecord) -> None:
    """Raise `InvalidMeasurementError`, naming the channel, if a sensor is plainly at fault."""
    channels, length = signals.samples.shape
    if length < MIN_SAMPLES:
        raise InvalidMeasurementError(f"the record has {length} samples; {MIN_SAMPLES} are needed")
    if channels <= signals.has_reference:
        raise InvalidMeasurementError("the record has no response channel")
    for row, (channel, samples) in enumerate(zip(signals.channels, signals.samples, strict=True)):
        if fault := _find_fault(samples, channel.full_scale):
            raise SensorFaultError(f"channel '{channel.name}' {fault}")
        if signals.has_reference and row and np.array_equal(samples, signals.samples[0]):
            raise SensorFaultError(f"channel '{channel.name}' is a copy of the reference")


def _find_fault(samples: NDArray[np.float32], full_scale: float | None) -> str | None:
    low, high = float(samples.min()), float(samples.max())
    if not math.isfinite(high - low):
        return "holds values that are not finite numbers"
    if max(high, -low) > LARGEST_VALUE:
        return f"holds values above {LARGEST_VALUE:g}, which no sensor gives"
    if low == high:
        return "is dead: its value never changes"
    if full_scale and max(high, -low) >= CLIPPING_SHARE * full_scale:
        at_limit = np.count_nonzero(np.abs(samples) >= CLIPPING_SHARE * full_scale)
        if at_limit >= MIN_CLIPPED_SAMPLES:
            return f"is clipped: {at_limit} samples reach its full scale"
    if piled_up := _piled_up(samples, high, low) + _piled_up(samples, low, high):
        return f"is clipped: {piled_up} samples sit at its extremes"
    if dropped := _longest_dropout(samples):
        return f"dropped out: it stands still for {dropped} samples"
    return None


def _piled_up(samples: NDArray[np.float32], extreme: float, opposite: float) -> int:
    """How many samples sit at an extreme, if they outnumber those just short of it."""
    count = int(np.count_nonzero(samples == extreme))
    # A hammer's force rests at one extreme, and a binary drive at both.
    if count < MIN_CLIPPED_SAMPLES or count + np.count_nonzero(samples == opposite) > (
        0.9 * samples.size
    ):
        return 0
    near = np.count_nonzero(np.abs(samples - extreme) < 0.04 * abs(extreme - opposite))
    is_rest = abs(extreme - samples.mean()) < 0.5 * samples.std()
    return count if 2 * count > near and not is_rest else 0


def _longest_dropout(samples: NDArray[np.float32]) -> int:
    """The longest run of one value that interrupts a lively signal, or 0."""
    repeats = samples[1:] == samples[:-1]
    if not MIN_DROPOUT_SAMPLES <= np.count_nonzero(repeats) + 1 <= 0.75 * samples.size:
        return 0
    starts, ends = np.flatnonzero(np.diff(repeats, prepend=False, append=False)).reshape(-1, 2).T
    lengths = ends - starts + 1
    suspect = (lengths >= MIN_DROPOUT_SAMPLES) & (starts >= 4 * MIN_DROPOUT_SAMPLES)
    if not suspect.any():
        return 0
    before = samples[starts[suspect, None] - np.arange(4 * MIN_DROPOUT_SAMPLES)]
    # Coarse steps repeat too, but then they do so before the run as well.
    lively = np.diff(before).all(axis=1) & (np.ptp(before, axis=1) > 0.1 * samples.std())
    return int(lengths[suspect][lively].max(initial=0))


def describe_masked_band(healthy: Record, highest_mode_hz: float) -> str | None:
    """Modes that are lost in noise are not found, and a joint often moves only the high ones."""
    if not (isinstance(healthy, TimeRecord) and healthy.has_reference):
        return None
    settings = SpectralSettings.suited_to(healthy)
    response = estimate_response(healthy, settings)
    if response.coherence is None:
        return None
    alone = replace(healthy, channels=(Channel("reference"),), samples=healthy.samples[:1])
    excitation = np.abs(estimate_response(alone, settings).values[0]) ** 2
    is_noise = response.coherence.max(axis=0) < NOISE_COHERENCE
    is_unheard = is_noise & (response.frequencies_hz > highest_mode_hz)
    share = excitation[is_unheard].sum() / excitation.sum()
    if share <= MOST_UNHEARD_SHARE:
        return None
    return (
        f"above {highest_mode_hz:.4g} Hz, {100 * share:.0f} % of the excitation brings back only "
        "noise, so loosening that shows there goes unseen: check the sensor and its cable, or "
        "raise the level, and train again"
    )

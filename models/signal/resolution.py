"""How fine a frequency response's lines must be to show its peaks, and how much signal that takes.

A mode rings down by a factor of e in its decay time, 1 / (2 pi f zeta). What a block of signal
leaves out of that ringing is missing from the mode's peak.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from boltwatch.models.signal.spectra import SpectralSettings, count_averages, estimate_response
from boltwatch.records.record import Channel, TimeRecord

PEAK_TOLERANCE_DB = 1.0
USUAL_AVERAGES = 8
BLOCK_DECAY_TIMES = 32
"""With the usual averages, a peak is then within 0.8 dB."""
RINGING_DECAY_TIMES = 3
"""A ring-down that is cut off after so many gives a peak that is 0.4 dB low."""
PADDED_DECAY_TIMES = 16
"""A peak that lies midway between the lines of such a block is 0.2 dB low."""
SPECTRUM_AVERAGES = 100
"""A spectrum then scatters by about 0.5 dB from line to line, and by 1.5 dB with the usual."""
SPECTRUM_DECAY_TIMES = 6
"""Two lines of such a block lie within a mode's half-power width."""
_FEWEST_BLOCK_SAMPLES = 2**10
_BLOCK_SAMPLES_WITHOUT_MODES = 2**14
_MOST_BLOCK_SAMPLES = 2**22
_MOST_LEFT_OUT = 0.25
"""Of the signal, in records that are shorter than a block."""
_SIGMAS = 2.5
_BANDS = 64
_UNEXCITED_DB = 40.0
_FOLLOWING_COHERENCE = 0.8

DecayTimes = Mapping[float, float]
"""Each mode's, in seconds, by its frequency in hertz."""


@dataclass(frozen=True)
class Resolution:
    settings: SpectralSettings
    shortfall: str | None
    """Which peaks the signal is too short for, and how much would do."""


def resolve_steady(lengths: Sequence[int], rate_hz: float, decays_s: DecayTimes) -> Resolution:
    """The blocks that the slowest mode asks for, or else the longest that these records give."""
    wanted = BLOCK_DECAY_TIMES * max(decays_s.values(), default=0) * rate_hz
    usual_length = np.quantile(lengths, _MOST_LEFT_OUT, method="inverted_cdf", weights=lengths)
    block = min(_power_of_two(wanted or _BLOCK_SAMPLES_WITHOUT_MODES), int(usual_length))
    while block > 16 and (_count_averages(lengths, block) < USUAL_AVERAGES or block % 2):
        block = int(fft.prev_fast_len(block - 1, real=True))
    block_s = block / rate_hz
    missed = {
        hz: decay_s
        for hz, decay_s in decays_s.items()
        if _peak_error_db(decay_s / block_s, _count_averages(lengths, block)) > PEAK_TOLERANCE_DB
    }
    if not missed:
        return Resolution(SpectralSettings(block_s), None)
    needed_s = BLOCK_DECAY_TIMES * max(missed.values())
    remedy = (
        f"one unbroken recording of {_rounded_up(needed_s * (USUAL_AVERAGES + 1) / 2)} s would do, "
        f"or {USUAL_AVERAGES} of {_rounded_up(needed_s)} s"
    )
    return Resolution(SpectralSettings(block_s), _shortfall(missed, remedy))


def resolve_spectrum(lengths: Sequence[int], rate_hz: float, decays_s: DecayTimes) -> Resolution:
    """With no reference to divide by, only averaging takes the forces' randomness out.

    The peaks' heights follow those forces, so there is no true height to fall short of.
    """
    block = round(resolve_steady(lengths, rate_hz, decays_s).settings.block_s * rate_hz)
    shortest = SPECTRUM_DECAY_TIMES * max(decays_s.values(), default=0) * rate_hz
    while _count_averages(lengths, block) < SPECTRUM_AVERAGES:
        if (half := _power_of_two(block / 2)) >= block or half < shortest:
            break
        block = half
    return Resolution(SpectralSettings(block / rate_hz), None)


def resolve_impacts(
    lengths: Sequence[int], ringing_s: float, rate_hz: float, decays_s: DecayTimes
) -> Resolution:
    """Each hit is one block. Zeros after a ring-down that has ended give finer lines."""
    wanted = PADDED_DECAY_TIMES * max(decays_s.values(), default=0) * rate_hz
    block = max(lengths) if wanted <= max(lengths) else max(_power_of_two(wanted), *lengths)
    settings = SpectralSettings(block / rate_hz, "none", 0.0)
    missed = {hz: each for hz, each in decays_s.items() if ringing_s < RINGING_DECAY_TIMES * each}
    if not missed:
        return Resolution(settings, None)
    needed_s = _rounded_up(RINGING_DECAY_TIMES * max(missed.values()))
    return Resolution(settings, _shortfall(missed, f"{needed_s} s after each hit would do"))


def highest_excited_hz(signals: TimeRecord, unexcited_db: float = _UNEXCITED_DB) -> float | None:
    """Above it the reference is faint and no response follows it, so a ratio is only noise."""
    if not signals.has_reference:
        return None
    settings = SpectralSettings.suited_to(signals)
    response = estimate_response(signals, settings)
    alone = replace(signals, channels=(Channel("reference"),), samples=signals.samples[:1])
    powers = np.abs(estimate_response(alone, settings).values[0]) ** 2
    bands = np.array_split(np.arange(len(powers)), min(_BANDS, len(powers)))
    levels = np.array([powers[band].mean() for band in bands])
    is_excited = levels > levels.max() * 10 ** (-unexcited_db / 10)
    if (coherence := response.coherence) is not None:
        is_excited |= [coherence[:, b].mean(axis=1).max() > _FOLLOWING_COHERENCE for b in bands]
    last = np.flatnonzero(is_excited).max(initial=0)
    return None if last == len(bands) - 1 else float(response.frequencies_hz[bands[last][-1]])


def _count_averages(lengths: Sequence[int], block: int) -> int:
    return sum(count_averages(length, block, block // 2) for length in lengths)


def _peak_error_db(decay_in_blocks: float, averages: int) -> float:
    """What leakage can do to H1 at a peak.

    The Hann window's autocorrelation falls as 1 - (2 pi^2 / 3) t^2, with t in blocks. That lowers
    the peak and its coherence alike. The lost coherence scatters the estimate (Bendat and Piersol's
    random error of a gain), and the peak may lie half a line from the nearest.
    """
    leaked = 4 / 3 * (math.pi * decay_in_blocks) ** 2
    between_lines = (math.pi * decay_in_blocks) ** 2 / 2
    scatter = math.sqrt(leaked / (2 * averages))
    return 20 * math.log10(1 + leaked + between_lines + _SIGMAS * scatter)


def _shortfall(missed: DecayTimes, remedy: str) -> str:
    peaks = f"the peak{'s' * (len(missed) > 1)} at {', '.join(f'{hz:.4g}' for hz in missed)} Hz"
    return f"the signal is too short to be sure of {peaks} to {PEAK_TOLERANCE_DB:g} dB: {remedy}"


def _power_of_two(samples: float) -> int:
    """So that the files of a series, whose damping differs a little, mostly share their lines."""
    return 1 << math.ceil(math.log2(min(max(samples, _FEWEST_BLOCK_SAMPLES), _MOST_BLOCK_SAMPLES)))


def _rounded_up(seconds: float) -> str:
    step = 10.0 ** (math.floor(math.log10(seconds)) - 1)
    return f"{math.ceil(seconds / step) * step:g}"

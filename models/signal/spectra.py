"""Averaged spectra: H1 and coherence by Welch's method, for curve detectors and plots."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from boltwatch.models.errors import InvalidMeasurementError
from boltwatch.records.inference import infer_excitation
from boltwatch.records.record import Channel, FrequencyRecord, TimeRecord, ratio_channel

MIN_AVERAGES = 4
BLOCKS_PER_RECORD = 7
HANN_MEAN_SQUARE = 0.375
INTERLEAVED = 4
LONGEST_CACHED_SAMPLES = 2**18
"""Delays take up to 4 bytes a sample, so the cache of eight lengths stays within 8 MiB."""
LONG_SAMPLES = 2**20
"""Beyond this, the memory that a Fourier transform takes is what matters."""
TINY = 1e-300


@dataclass(frozen=True)
class SpectralSettings:
    """How a record is averaged. Each block's mean is removed first."""

    block_s: float
    window: Literal["periodic-hann", "none"] = "periodic-hann"
    """Without a window the record is one block, padded or cut to length: right for an impact."""
    overlap: float = 0.5
    highest_hz: float | None = None

    @classmethod
    def suited_to(cls, signals: TimeRecord) -> Self:
        length = signals.samples.shape[1]
        if infer_excitation(signals) == "impact":
            return cls(length / signals.sample_rate_hz, "none", 0.0)
        block = 2 ** int(np.log2(max(length / BLOCKS_PER_RECORD, 8)))
        return cls(block / signals.sample_rate_hz)


def affordable_length(length: int) -> int:
    """How much of a record to analyse. A long one loses up to 3 % at its end.

    A length with a large prime factor takes some 70 bytes a sample to transform.
    """
    return length if length <= LONG_SAMPLES else int(fft.prev_fast_len(length, real=True))


def rfft(samples: NDArray[np.float32], length: int | None = None) -> NDArray[np.complex64]:
    """SciPy's is faster, but keeps tables as large as a channel for each of 16 lengths."""
    length = length or samples.shape[-1]
    if length <= LONG_SAMPLES:
        return np.asarray(fft.rfft(samples, length))
    # Unless it is to scale them, NumPy widens the samples to double precision.
    lines: Any = np.fft.rfft(samples, length, norm="forward")
    lines *= length
    return np.asarray(lines)


def low_lines(samples: NDArray[np.float32], count: int) -> NDArray[np.complex64]:
    """The first `count` lines of each channel's Fourier transform.

    Where only the low quarter is wanted, four interleaved transforms of a quarter the length are
    combined instead. They run side by side in vector registers, in a third of the time.
    """
    channels, length = samples.shape
    if length % INTERLEAVED or count > length // INTERLEAVED // 2:
        return np.asarray(rfft(samples)[:, :count])
    parts = rfft(samples.reshape(channels, -1, INTERLEAVED).mT)[..., :count]
    is_cached = length <= LONGEST_CACHED_SAMPLES
    parts *= _all_delays(length)[:, :count] if is_cached else _delays(length, count)
    return np.asarray(parts.sum(axis=1))


@lru_cache(maxsize=8)
def _all_delays(length: int) -> NDArray[np.complex64]:
    """For any count, so that rigs with different bands share them."""
    return _delays(length, length // INTERLEAVED // 2)


def _delays(length: int, count: int) -> NDArray[np.complex64]:
    turns = np.outer(np.arange(INTERLEAVED), np.arange(count)) / length
    return np.asarray(np.exp(-2j * np.pi * turns), np.complex64)


def estimate_response(
    signals: TimeRecord, settings: SpectralSettings | None = None
) -> FrequencyRecord:
    """As `average_response`, of one record."""
    return average_response([signals], settings or SpectralSettings.suited_to(signals))


def average_response(records: Iterable[TimeRecord], settings: SpectralSettings) -> FrequencyRecord:
    """H1 and coherence of each response; with no reference, the root of its spectral density.

    The records must be alike, and arranged as by `models.channels.arrange`. Raises
    `InvalidMeasurementError` if they are too short to average, since the coherence of a single
    block is 1 whatever it holds. For the same reason, a single hit is given none.
    """
    powers: Any = 0.0
    cross: Any = 0.0
    averages, window_energy = 0, 0.0
    for signals in records:
        block = round(settings.block_s * signals.sample_rate_hz)
        spacing_hz = signals.sample_rate_hz / block
        last = block // 2 - 1
        if settings.highest_hz is not None:
            last = min(last, int(settings.highest_hz / spacing_hz))
        spectra = _block_spectra(signals.samples, block, last, settings)
        powers += (spectra.real**2 + spectra.imag**2).sum(axis=1).astype(np.float64)
        if signals.has_reference:
            cross += (spectra[1:] * spectra[0].conj()).sum(axis=1).astype(np.complex128)
        averages += spectra.shape[1]
        if settings.window == "none":
            window_energy += min(block, signals.samples.shape[1])
        else:
            window_energy += HANN_MEAN_SQUARE * block * spectra.shape[1]
    if settings.window != "none" and averages < MIN_AVERAGES:
        raise InvalidMeasurementError(
            f"the record gives {averages} averages of {settings.block_s:.3g} s; "
            f"{MIN_AVERAGES} are needed"
        )
    frequencies_hz = np.arange(1, last + 1, dtype=np.float64) * spacing_hz
    if not signals.has_reference:
        scale = 2 / (signals.sample_rate_hz * window_energy)
        return _response(signals, frequencies_hz, np.sqrt(scale * powers))
    values = cross / (powers[0] + TINY)
    if averages == 1:
        return _response(signals, frequencies_hz, values)
    coherence = np.minimum((values * cross.conj()).real / (powers[1:] + TINY), 1.0)
    return _response(signals, frequencies_hz, values, coherence)


def average_curves(curves: Sequence[FrequencyRecord]) -> FrequencyRecord:
    """The mean of responses on the first one's lines, as H1 would be if all were excited equally.

    The coherence falls by each one's own, and by how much they differ.
    """

    def mean_of(name: str) -> Any:
        arrays = [getattr(curve, name) for curve in curves]
        return None if any(each is None for each in arrays) else np.mean(arrays, axis=0)

    first = curves[0]
    if first.level_rms is not None:
        curves = [_on_lines(curve, first.frequencies_hz) for curve in curves]
    if np.iscomplexobj(first.values):
        values = mean_of("values")
        powers = [
            np.abs(each.values) ** 2 / (1 if each.coherence is None else each.coherence + 1e-12)
            for each in curves
        ]
        coherence = np.minimum(np.abs(values) ** 2 / (np.mean(powers, axis=0) + TINY), 1.0)
    else:
        values = np.sqrt(np.mean([each.values**2 for each in curves], axis=0))
        coherence = mean_of("coherence")
    return replace(
        first,
        values=values,
        coherence=coherence,
        level_rms=mean_of("level_rms"),
        distortion_ratio=mean_of("distortion_ratio"),
        direction=first.direction if len({each.direction for each in curves}) == 1 else None,
    )


def _on_lines(curve: FrequencyRecord, lines_hz: NDArray[np.float64]) -> FrequencyRecord:
    """Between a sine's steps a response runs round a circle, which straight lines would cut."""
    from scipy.interpolate import Akima1DInterpolator

    own_hz = curve.frequencies_hz
    if np.array_equal(own_hz, lines_hz):
        return curve

    def curved(rows: Any) -> Any:
        return Akima1DInterpolator(own_hz, rows, axis=1, extrapolate=True)(lines_hz)

    def straight(rows: Any) -> Any:
        if rows is None:
            return None
        return np.apply_along_axis(lambda row: np.interp(lines_hz, own_hz, row), -1, rows)

    values = curved(curve.values.real)
    return replace(
        curve,
        frequencies_hz=lines_hz,
        values=values + 1j * curved(curve.values.imag) if np.iscomplexobj(curve.values) else values,
        coherence=straight(curve.coherence),
        level_rms=straight(curve.level_rms),
        distortion_ratio=straight(curve.distortion_ratio),
    )


def count_averages(length: int, block: int, step: int) -> int:
    return max((length - block) // step + 1, 0)


def _response(source: TimeRecord, *arrays: NDArray[Any]) -> FrequencyRecord:
    reference = source.channels[0] if source.has_reference else None
    below = reference.unit if reference else "sqrt(Hz)"
    channels = tuple(ratio_channel(c, below) for c in source.channels[source.has_reference :])
    return FrequencyRecord(
        channels,
        *arrays,
        reference=reference and Channel(reference.name, reference.unit, role="reference"),
        excitation=source.excitation,
        conditions=source.conditions,
    )


def _block_spectra(
    samples: NDArray[np.float32], block: int, last: int, settings: SpectralSettings
) -> NDArray[np.complex64]:
    """Lines 1 to `last` of each block: shape (channels, blocks, lines)."""
    if settings.window == "none":
        centred = samples - samples.mean(axis=1, keepdims=True)
        return np.asarray(rfft(centred, block)[:, None, 1 : last + 1])
    step = max(round(block * (1 - settings.overlap)), 1)
    if samples.shape[1] < block:
        return np.zeros((len(samples), 0, last), np.complex64)
    lines = rfft(sliding_window_view(samples, block, axis=1)[:, ::step])[..., : last + 2]
    lines[..., 0] = 0
    # The periodic Hann window is three taps in frequency, so only the kept lines pay for it.
    windowed: NDArray[np.complex64] = lines[..., :-2] + lines[..., 2:]
    windowed *= -0.5
    windowed += lines[..., 1:-1]
    windowed *= 0.5
    return windowed

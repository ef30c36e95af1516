"""What the sensors show of a sine: its level, the responses to it, and whether they have settled.

A pole is a complex frequency in hertz: a peak's place, plus i times its half-width at half power.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Block = NDArray[np.float32]
"""Shape (channels, samples), with the reference first."""
Floats = NDArray[np.float64]

HOPS_PER_FRAME = 4
FEWEST_FRAMES = 4
_FRAME_CYCLES = 8
"""Puts each harmonic clear of the window's main lobe around the one below."""
_SHORTEST_FRAME_S = 0.25
_LOBE_LINES = 3
_NOISE_LINES = 48
_HIGHEST_HARMONIC = 7
_NOISE_OF_OVERLAP = 1.5
"""Frames share samples, so their mean is this much noisier than if they did not."""
_SETTLED_RATIO = 0.003
_SETTLED_SIGMAS = 3.0
_SHORTEST_DWELL_BEATS = 0.6
"""Over the distance to the pole: four time constants at its peak. In less, ringing can hide."""
_TINY = 1e-30


@dataclass(frozen=True, eq=False)
class Reading:
    """The arrays have one value for each response."""

    frequency_hz: float
    level_rms: float
    """Of the reference's fundamental."""
    level_error: float
    ratios: NDArray[np.complex128]
    """Each response's fundamental over the reference's."""
    errors: Floats
    """The standard errors of `ratios`."""
    distortion_powers: Floats
    """The harmonics' power over the fundamental's. Noise is taken off, so it may be negative."""
    peaks: Floats
    """The largest sample of the latest frame."""


def frame_s(frequency_hz: float) -> float:
    return max(_FRAME_CYCLES / frequency_hz, _SHORTEST_FRAME_S)


class Frames:
    """Cuts blocks into frames that overlap."""

    def __init__(self, sample_rate_hz: float) -> None:
        self._rate_hz = sample_rate_hz
        self._held: Block | None = None

    def add(self, block: Block, frequency_hz: float) -> list[Block]:
        hop = self.hop(frequency_hz)
        held = block if self._held is None else np.hstack([self._held, block])
        starts = range(0, held.shape[1] - HOPS_PER_FRAME * hop + 1, hop)
        self._held = held[:, len(starts) * hop :]
        return [held[:, start : start + HOPS_PER_FRAME * hop] for start in starts]

    def hop(self, frequency_hz: float) -> int:
        """In samples, rounded up to a length that transforms quickly."""
        least = math.ceil(frame_s(frequency_hz) * self._rate_hz / HOPS_PER_FRAME)
        grain: int = 2 ** max(least.bit_length() - 4, 0)
        return -(-least // grain) * grain


def read_frame(frame: Block, sample_rate_hz: float, low_hz: float, high_hz: float) -> Reading:
    """Read a sine that lies between two frequencies.

    The reference's own spectrum is the filter, so the output's clock and phase need not be known.
    """
    length = frame.shape[1]
    line_hz = sample_rate_hz / length
    spectra = np.fft.rfft((frame - frame.mean(axis=1, keepdims=True)) * _window(length))
    powers = np.abs(spectra) ** 2
    lines = _around(low_hz / line_hz, high_hz / line_hz)
    beside = slice(max(lines.start - _NOISE_LINES, 1), lines.stop + _NOISE_LINES)
    noises = np.median(powers[:, beside], axis=1) / math.log(2)

    fundamentals = _above(powers[:, lines], noises)
    reference_power = max(fundamentals[0], noises[0], _TINY)
    # Any other weights would pull a sweep's frequency towards the nearest line.
    weights = np.maximum(powers[0, lines] - noises[0], 0) + _TINY
    centre = float(np.average(np.arange(lines.start, lines.start + len(weights)), weights=weights))
    ratios = spectra[1:, lines] @ spectra[0, lines].conj() / reference_power
    spread = min((high_hz - low_hz) / line_hz / 2, _LOBE_LINES)
    harmonics = np.zeros(len(frame))
    for order in range(2, _HIGHEST_HARMONIC + 1):
        harmonics += _above(
            powers[:, _around(order * centre - spread, order * centre + spread)], noises
        )
    # Under this window, a tone's lines are worth 2.4 times fewer independent ones.
    variances = 2.4 * (noises[1:] + np.abs(ratios) ** 2 * noises[0]) / reference_power
    return Reading(
        frequency_hz=min(max(centre * line_hz, low_hz), high_hz),
        level_rms=math.sqrt(reference_power),
        level_error=math.sqrt(1.2 * noises[0]),
        ratios=ratios,
        errors=np.sqrt(variances),
        distortion_powers=harmonics[1:] / np.maximum(fundamentals[1:], noises[1:] + _TINY),
        peaks=np.abs(frame[1:]).max(axis=1).astype(np.float64),
    )


def mean_of(frames: Sequence[Reading]) -> Reading:
    def mean(name: str) -> Floats:
        return np.asarray(np.mean([getattr(frame, name) for frame in frames], axis=0))

    noise_share = min(_NOISE_OF_OVERLAP / math.sqrt(len(frames)), 1.0)
    return Reading(
        float(mean("frequency_hz")),
        float(mean("level_rms")),
        float(mean("level_error")) * noise_share,
        mean("ratios").astype(np.complex128),
        mean("errors") * noise_share,
        mean("distortion_powers"),
        frames[-1].peaks,
    )


def steady_state(frames: Sequence[Reading], hop_s: float, pole_hz: complex) -> tuple[Reading, bool]:
    """Where the frames of one dwell are heading, and whether that can be believed yet.

    What still rings at the nearest pole is fitted and taken off, which saves most of the wait.
    The dwell has settled once its first and its last three quarters head for the same values.
    """
    quarter = len(frames) // 4
    latest = mean_of(frames[-max(quarter, 1) :])
    if len(frames) < FEWEST_FRAMES:
        return latest, False
    beats_per_hop = (pole_hz - latest.frequency_hz) * hop_s
    early, _ = _without_ringing(frames[:-quarter], beats_per_hop)
    late, errors = _without_ringing(frames[quarter:], beats_per_hop)
    drifts = np.abs(late - early)
    is_settled = (
        len(frames) * abs(beats_per_hop) >= _SHORTEST_DWELL_BEATS
        and (drifts <= _SETTLED_RATIO * np.abs(late) + _SETTLED_SIGMAS * errors).all()
    )
    errors = errors if is_settled else np.hypot(errors, drifts)
    return replace(mean_of(frames[2 * quarter :]), ratios=late, errors=errors), bool(is_settled)


def _without_ringing(
    frames: Sequence[Reading], beats_per_hop: complex
) -> tuple[NDArray[np.complex128], Floats]:
    terms = np.ones((len(frames), 1), np.complex128)
    if abs(beats_per_hop) * HOPS_PER_FRAME < _LOBE_LINES:  # Or else the window keeps it out.
        ringing = np.exp(1j * math.tau * beats_per_hop * np.arange(len(frames)))
        terms = np.column_stack([terms, ringing])
    weights = np.linalg.pinv(terms)[0]
    errors = np.mean([frame.errors for frame in frames], axis=0)
    noise_share = _NOISE_OF_OVERLAP * np.linalg.norm(weights)
    return weights @ np.array([frame.ratios for frame in frames]), noise_share * errors


def _around(first_line: float, last_line: float) -> slice:
    return slice(max(round(first_line) - _LOBE_LINES, 1), round(last_line) + _LOBE_LINES + 1)


def _above(powers: Floats, noises: Floats) -> Floats:
    return np.asarray(powers.sum(axis=1) - powers.shape[1] * noises)


@lru_cache(maxsize=4)
def _window(length: int) -> Floats:
    """Scaled so that the powers of a tone's lines add up to its mean square."""
    window = np.blackman(length)
    return np.asarray(window * math.sqrt(2 / (length * (window @ window))))

"""Where in a signal a mode rings down freely, and which lines of its backbone can be trusted."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from boltwatch.models.arrays import Complexes, Floats
from boltwatch.models.backbone.baseband import FEWEST_CYCLES, HOPS_PER_WINDOW, Baseband
from boltwatch.models.backbone.decay import Decay, measure_decay
from boltwatch.models.backbone.line import SEARCH_RATIO, BackboneLine, amplitude_range
from boltwatch.models.errors import InvalidMeasurementError

_FEWEST_VALUES = 10
_USUAL_VALUES, _MOST_VALUES = 500, 2500
_USUAL_CYCLES = 8.0
"""The longest window that passes the whole band in which the mode is sought."""
_SHORTEST_STRETCH_CYCLES = 60
_SUDDEN_RATIO = 2.5
_LATER_STARTS = (0.9, 0.7, 0.5, 0.35, 0.2, 0.1)
"""Of the envelope's peak: a decay may be free only once it is below one of these for good."""
_FEWEST_CLIPPED = 4
_QUIET_FORCE_RATIO = 0.02


def ring_down_lines(
    samples: Floats,
    rate_hz: float,
    frequency_hz: float,
    derivative: float,
    force: Floats | None = None,
) -> list[BackboneLine]:
    """From the largest amplitude down. Raises `InvalidMeasurementError`, with the cause.

    `force` is the excitation, if that was recorded.
    """
    if not np.isfinite(samples).all():
        raise InvalidMeasurementError("it holds values that are not finite numbers")
    if not np.ptp(samples):
        raise InvalidMeasurementError("its value never changes")
    samples = samples[: np.flatnonzero(samples != samples[-1])[-1] + 2]  # Without any padding.
    survey = Baseband.of(samples, rate_hz, frequency_hz, FEWEST_CYCLES)
    if len(survey.values) < _FEWEST_VALUES:
        cycles = len(samples) / rate_hz * frequency_hz
        raise InvalidMeasurementError(f"its {cycles:.3g} cycles of {frequency_hz:g} Hz are too few")

    decays = []
    for decay in _attempts(samples, rate_hz, survey, derivative, force):
        decays.append(decay)
        if decay.is_free and (lines := decay.trusted_lines()):
            return lines
    if lines := max((each.trusted_lines() for each in decays), key=amplitude_range, default=[]):
        return lines
    cause = _why_none(decays, frequency_hz)
    if (clipped := _last_clipped(samples, len(samples))) >= 0:
        cause = f"it is clipped until {clipped / rate_hz:.3g} s, and after that {cause}"
    raise InvalidMeasurementError(cause)


def _attempts(
    samples: Floats, rate_hz: float, survey: Baseband, derivative: float, force: Floats | None
) -> Iterator[Decay]:
    """One for each start. A stretch is made longer for as long as the mode outlasts it."""
    centre_hz, forcing = survey.centre_hz, np.zeros_like(survey.values)
    if force is not None:
        forcing = Baseband.of(force[: len(samples)], rate_hz, centre_hz, FEWEST_CYCLES).values
    for blow in _blows(np.abs(survey.values)):
        unforced = _unforced(forcing[blow], survey.values[blow])
        unforced_s = survey.times_s[blow][unforced] - survey.window_s / 3 if unforced else 0
        for start, stop, end in _stretches(
            samples, rate_hz, survey, blow, int(unforced_s * rate_hz)
        ):
            while True:
                band = _band(samples[:stop], rate_hz, centre_hz, start)
                if len(band.values) < _FEWEST_VALUES or not band.values.any():
                    break
                decay = measure_decay(band, centre_hz, derivative)
                if stop >= end or not decay.outlasts_stretch:
                    yield decay
                    break
                stop = min(start + 4 * (stop - start), end)


def _why_none(decays: list[Decay], frequency_hz: float) -> str:
    if not decays:
        return f"the decay has too few cycles of {frequency_hz:g} Hz"
    if lines := [line for decay in decays if decay.is_free for line in decay.lines]:
        found_hz, ratio = np.median([(n.frequency_hz, n.damping_ratio) for n in lines], axis=0)
        return (
            f"the decay at {found_hz:.4g} Hz, with about {100 * ratio:.2g} % damping, is too faint "
            "or too short to give any line within 0.05 % in frequency and 10 % in damping"
        )
    if steady_hz := next((decay.steady_hz for decay in decays if decay.steady_hz), None):
        return f"the vibration at {steady_hz:.4g} Hz does not decay"
    if mode_hz := next((decay.mode_hz for decay in decays if decay.mode_hz), None):
        return (
            f"the vibration near {mode_hz:.4g} Hz is no free decay: it is still forced, or beats "
            "with another mode"
        )
    return f"no decaying mode lies within {100 * SEARCH_RATIO:g} % of {frequency_hz:g} Hz"


def _band(samples: Floats, rate_hz: float, frequency_hz: float, start: int) -> Baseband:
    """A long decay takes a longer window, and a very long one a window on the mode itself."""
    window_cycles = HOPS_PER_WINDOW * (len(samples) - start) / rate_hz * frequency_hz
    cycles = np.clip(window_cycles / _USUAL_VALUES, FEWEST_CYCLES, _USUAL_CYCLES)
    band = Baseband.of(samples, rate_hz, frequency_hz, cycles, start)
    if len(band.values) <= _MOST_VALUES:
        return band
    offsets_hz = np.fft.fftfreq(len(band.values), band.step_s)
    nearness = np.exp(-np.abs(offsets_hz) / frequency_hz / (SEARCH_RATIO / 4))
    peak_hz = frequency_hz + offsets_hz[(np.abs(np.fft.fft(band.values)) * nearness).argmax()]
    centre_hz = min(peak_hz, 0.49 * rate_hz)
    return Baseband.of(samples, rate_hz, centre_hz, window_cycles / _MOST_VALUES, start)


def _stretches(
    samples: Floats, rate_hz: float, survey: Baseband, blow: slice, earliest: int
) -> Iterator[tuple[int, int, int]]:
    """Ever later starts of one decay, each with where it has faded and where the next begins."""
    envelope = np.abs(survey.values[blow])
    middles = np.round(survey.times_s[blow] * rate_hz).astype(int)
    half = round(survey.window_s * rate_hz / 2)
    end = int(middles[-1]) + half + 1

    powers = uniform_filter1d(envelope**2, max(4 * HOPS_PER_WINDOW, len(envelope) // 50))
    top = int(envelope.argmax())
    floor = max(np.quantile(powers[top:], 0.1), 1e-9 * powers.max())
    faded = top + int(np.argmax(powers[top:] <= 2 * floor))
    shortest = round(_SHORTEST_STRETCH_CYCLES * rate_hz / survey.centre_hz)
    stop = int(middles[faded] + max((middles[faded] - middles[top]) // 3, shortest))

    first = _first_clean(envelope, middles, half, is_struck=blow.start > 0)
    starts = [first, first + half, middles[top]]
    starts += [middles[np.flatnonzero(envelope > s * envelope[top])[-1]] for s in _LATER_STARTS]
    earliest = max(earliest, _last_clipped(samples, end) + 1)
    latest = -half
    for start in (max(int(each), earliest) for each in starts):
        if start >= latest + half:
            latest = start
            yield start, min(max(stop, start + shortest), end), end


def _first_clean(envelope: Floats, middles: NDArray[np.int_], half: int, is_struck: bool) -> int:
    """The first sample after a blow. Where waiting costs little, it also waits out any bounce."""
    early = envelope[: 3 * HOPS_PER_WINDOW]
    # A window that is centred on a blow holds half of it.
    risen, top = int(np.argmax(early > 0.5 * early.max())), int(early.argmax())
    after = envelope[top : top + 2 * HOPS_PER_WINDOW]
    fallen = top + int(np.flatnonzero(after >= _LATER_STARTS[0] * after[0])[-1])
    return int(max(middles[risen] + half // 4 if is_struck or risen else 0, middles[fallen] - half))


def _blows(envelope: Floats) -> list[slice]:
    """The strongest and the last, each from a sudden rise to just before the next.

    A beat never rises so suddenly. Random forcing may, but its decay then comes last.
    """
    memory, gap = 3 * HOPS_PER_WINDOW, HOPS_PER_WINDOW
    padded = np.append(np.full(memory + gap, envelope[0]), envelope)
    before = sliding_window_view(padded, memory).max(axis=1)[: len(envelope)]
    is_sudden = (envelope > _SUDDEN_RATIO * before) & (envelope > 0.01 * envelope.max())
    rises = np.flatnonzero(is_sudden)
    rises = rises[np.diff(rises, prepend=-np.inf) > gap]
    edges = [0, *rises.tolist(), len(envelope) + gap // 2]
    spans = [(first, max(following - gap // 2, first + 1)) for first, following in pairwise(edges)]
    strongest = max(spans, key=lambda span: float(np.sum(envelope[slice(*span)] ** 2)))
    return [slice(*span) for span in dict.fromkeys([strongest, spans[-1]])]


def _unforced(force: Complexes, response: Complexes) -> int:
    """Where the force has ended, which shows even a drive that was faded out smoothly.

    It is 0 if the force outlasts most of the response: a sensor on a stinger goes on ringing.
    """
    is_forced = np.abs(force) > _QUIET_FORCE_RATIO * np.abs(force).max()
    end = int(np.flatnonzero(is_forced).max(initial=-1)) + 1
    return end if np.abs(response[end:]).max(initial=0) > 0.2 * np.abs(response).max() else 0


def _last_clipped(samples: Floats, end: int) -> int:
    """The last sample before `end` among several that sit at one extreme, or -1."""
    piles = [np.flatnonzero(samples[:end] == extreme) for extreme in (samples.min(), samples.max())]
    flat = [pile for pile in piles if len(pile) >= _FEWEST_CLIPPED and 1 in np.diff(pile)]
    return max((int(pile[-1]) for pile in flat), default=-1)

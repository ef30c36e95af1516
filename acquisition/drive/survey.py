"""A map of the band from one quick sweep, which is over before any mode can ring up.

A high mode rings up long before a change of drive has passed the output's queue. So a sine must
know what lies ahead of it.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.drive.limits import LostFeedbackError
from boltwatch.acquisition.drive.readings import Block, Floats
from boltwatch.records.summits import find_summits

WANDER_RATIO = 0.02
"""How far a mode may lie from where the survey saw it, since a joint softens with amplitude."""
_SMOOTHING_RATIO = 2.5e-4
_NOISE_SMOOTHING_LINES = 30
_PEAK_OVER_NOISE = 8.0
_LEAST_PROMINENCE_DB = 0.5
"""A mode on the flank of a larger one stands out by little."""
_RIPPLE_OF_NOISE = 6.0
"""From a trough to a top, in the noise's amplitude. Less would take its ripples for peaks."""
_HEARD_OVER_NOISE = 30.0
_LEAST_OF_TROUGH, _LEAST_OF_PEAK = 0.1, 0.01
_COMPARED_FREQUENCIES = 16
_DROP_OUT_RATIO = 0.85
UNRESOLVED_RATIO = 4.0
"""A peak or a drop-out may be this much sharper than so short a record shows."""
_TINY = 1e-30


class Survey:
    """Complete once `learn` has run out. A gain is the reference over the drive."""

    def __init__(self, band_hz: tuple[float, float], sample_rate_hz: float, drive_v: float) -> None:
        self.drive_v = drive_v
        """The RMS that it was played with."""
        self.poles_hz: NDArray[np.complex128] = np.empty(0, np.complex128)
        self.is_response_heard = np.empty(0, np.bool_)
        self._band_hz = band_hz
        self._rate_hz = sample_rate_hz
        self._lines_hz = self._gains = self._sure_gains = np.empty(0)
        self._ratios = self._sure_ratios = np.empty(0)

    def learn(
        self, played_v: Floats, heard: Block, at_rest: Block, tail_s: float
    ) -> Iterator[None]:
        """It pauses after each transform, so that the limits never wait for long.

        `heard` holds the whole sweep, and ends on `tail_s` in which the structure rings down.
        """
        length = 2 ** math.ceil(math.log2(heard.shape[1]))
        line_hz = self._rate_hz / length
        lines = slice(int(self._band_hz[0] / line_hz), int(self._band_hz[1] / line_hz) + 2)
        self._lines_hz = line_hz * np.arange(lines.start, lines.stop, dtype=np.float64)
        reaches = np.maximum(np.rint(_SMOOTHING_RATIO * self._lines_hz / line_hz), 1).astype(int)
        counts = np.maximum(reaches * heard.shape[1] / length, 1)
        fade = np.ones(heard.shape[1], np.float32)
        tail = round(tail_s * self._rate_hz)
        fade[-tail:] = np.hanning(2 * tail)[tail:]

        def powers_of(samples: NDArray[np.floating]) -> Floats:
            spectrum = np.fft.rfft(samples, length)[lines].astype(np.complex128)
            return _running_mean(np.abs(spectrum) ** 2, reaches) + _TINY

        drive, poles_hz, ratios, sure_ratios, is_heard = powers_of(played_v), [], [], [], []
        for row, samples in enumerate(heard):
            yield
            powers = powers_of((samples - at_rest[row].mean()) * fade)
            noises = self._noise_between_modes(samples[-tail // 2 :])
            if row == 0:  # A response at rest may ring from the last test, and so hide that mode.
                noises = np.maximum(noises, self._noise_at_rest(at_rest[0]))
            noises = (noises + _TINY) * float(fade @ fade)
            clarities = powers / noises
            powers = np.maximum(powers - noises, noises)
            poles_hz += self._peaks_of(powers / drive, clarities, counts)
            if row == 0:
                reference, reference_clarities = powers, clarities
                self._gains = np.sqrt(powers / drive)
                self._sure_gains = self._gains * _sure_share(clarities)
                poles_hz += self._peaks_of(drive / powers, clarities, counts)
            else:
                ratios.append(np.sqrt(powers / reference))
                is_heard.append(clarities.max() > _HEARD_OVER_NOISE)
                clarities = np.minimum(clarities, reference_clarities)
                sure_ratios.append(ratios[-1] * _sure_share(clarities))
                poles_hz += self._peaks_of(powers / reference, clarities, counts)
        self.poles_hz = np.array(poles_hz, np.complex128)
        self._ratios, self._sure_ratios = np.array(ratios), np.array(sure_ratios)
        self.is_response_heard = np.array(is_heard, np.bool_)

    def check_against(self, last: "Survey") -> None:
        """A reference that falls as the sweep ends would pass for a dip, and get more drive."""
        for frequency_hz in np.geomspace(*self._band_hz, _COMPARED_FREQUENCIES).tolist():
            least = last.sure_gain(frequency_hz, WANDER_RATIO * frequency_hz) / UNRESOLVED_RATIO
            if self.gain(frequency_hz, 0) < least:
                raise LostFeedbackError(
                    f"at {frequency_hz:.5g} Hz the reference shows far less than in the last survey"
                )

    def drive_for(self, level_rms_at: Callable[[Floats], Floats]) -> float:
        """The RMS at which the reference first reaches a level that depends on the frequency."""
        return float((level_rms_at(self._lines_hz.clip(*self._band_hz)) / self._gains).min())

    def sure_gain(self, frequency_hz: float, within_hz: float) -> float:
        """The least that stood out from the noise, or 0."""
        return float(self._sure_gains[self._near(frequency_hz, within_hz)].min())

    def gain(self, frequency_hz: float, within_hz: float) -> float:
        return float(self._gains[self._near(frequency_hz, within_hz)].mean())

    def gain_bounds(self, frequency_hz: float) -> tuple[float, float]:
        """The least and the most that sound sensors could show here."""
        gains = self._gains[self._near(frequency_hz, WANDER_RATIO * frequency_hz)]
        least, most = float(gains.min()), float(gains.max())
        return least / UNRESOLVED_RATIO if least < _DROP_OUT_RATIO * most else least, most

    def ratios(self, frequency_hz: float) -> Floats:
        """Each response over the reference, in magnitude."""
        return np.asarray(self._ratios[:, self._near(frequency_hz, 0)].max(axis=1))

    def greatest_ratios(self, frequency_hz: float) -> Floats:
        near = self._near(frequency_hz, WANDER_RATIO * frequency_hz)
        return np.asarray(UNRESOLVED_RATIO * self._ratios[:, near].max(axis=1))

    def least_ratios(self, frequency_hz: float) -> Floats:
        """Far less than sound sensors could show here, even once a joint has slipped."""
        trough = self._sure_ratios[:, self._near(frequency_hz, WANDER_RATIO * frequency_hz)]
        here = self._sure_ratios[:, self._near(frequency_hz, 0)]
        least = np.maximum(_LEAST_OF_TROUGH * trough.min(axis=1), _LEAST_OF_PEAK * here.min(axis=1))
        return np.asarray(least)

    def _near(self, frequency_hz: float, within_hz: float) -> slice:
        """Never fewer than the lines on either side."""
        ends_hz = frequency_hz - within_hz, frequency_hz + within_hz
        first, last = np.searchsorted(self._lines_hz, ends_hz)
        return slice(max(first - 1, 0), last + 1)

    def _noise_at_rest(self, at_rest: NDArray[np.float32]) -> Floats:
        """At each line, for each sample of a record."""
        lines_hz, powers = self._periodogram(at_rest)
        means = _running_mean(powers, np.array(_NOISE_SMOOTHING_LINES))
        return np.interp(self._lines_hz, lines_hz, means)

    def _noise_between_modes(self, ringing: NDArray[np.float32]) -> Floats:
        """The same for now, since noise may have grown after the rig was at rest."""
        lines_hz, powers = self._periodogram(ringing)
        run = min(2 * _NOISE_SMOOTHING_LINES, len(powers))
        runs_hz, medians = (
            np.median(each[: len(each) // run * run].reshape(-1, run), axis=1)
            for each in (lines_hz, powers / math.log(2))
        )
        return np.interp(self._lines_hz, runs_hz, medians)

    def _periodogram(self, samples: NDArray[np.float32]) -> tuple[Floats, Floats]:
        window = np.blackman(len(samples))
        powers = np.abs(np.fft.rfft((samples - samples.mean()) * window)) ** 2 / (window @ window)
        return np.fft.rfftfreq(len(samples), 1 / self._rate_hz).astype(np.float64), powers

    def _peaks_of(self, powers: Floats, clarities: Floats, counts: Floats) -> list[complex]:
        """`clarities` are over the noise, and each of `powers` is a mean of `counts` lines."""
        levels_db = 10 * np.log10(powers)
        troughs = np.maximum(1 - _RIPPLE_OF_NOISE / np.sqrt(clarities * counts), _TINY)
        least_db = _LEAST_PROMINENCE_DB - 20 * np.log10(troughs)
        least_db[clarities < _PEAK_OVER_NOISE] = np.inf
        line_hz = self._lines_hz[1] - self._lines_hz[0]
        return [
            self._lines_hz[summit.top] + 0.5j * line_hz * (summit.right - summit.left)
            for summit in find_summits(levels_db, least_db)
        ]


def _sure_share(clarities: Floats) -> Floats:
    return np.asarray(np.maximum(1 - 3 / np.sqrt(clarities), 0))


def _running_mean(values: Floats, reaches: NDArray[np.int_]) -> Floats:
    sums, places = np.cumulative_sum(values, include_initial=True), np.arange(len(values))
    first, end = np.maximum(places - reaches, 0), np.minimum(places + reaches + 1, len(values))
    return np.asarray(np.maximum(sums[end] - sums[first], 0) / (end - first))

"""Checks that each limited response still shows a moving sine.

Only that limit holds the drive down at a peak. So a sensor that falls off or clips would not merely
hide the motion, as under noise: it would let the drive rise.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.drive.limits import AbortError, PeakGuard
from boltwatch.acquisition.drive.readings import Reading
from boltwatch.acquisition.drive.survey import Survey

_SIGMAS = 4.0
_FLAT_TOP_RATIO, _FLAT_TOP_DISTORTION = 0.85, 0.1
"""The largest sample over the fundamental's peak. No sine with one harmonic is as flat."""
_FRAMES_TO_HEAR = 8
"""A response too weak for the survey must show in the first step, before the drive may rise."""
_FRAMES_IN_A_ROW = 3
"""A response that beats with its own ringing passes through 0, but not for so long."""


class Sight:
    """Every refusal is an `AbortError`."""

    def __init__(self, survey: Survey, guard: PeakGuard) -> None:
        self._survey = survey
        self._names: Sequence[str] = guard.names[1:]
        self._is_limited = guard.is_limited[1:]
        self._doubts = np.zeros(len(self._names), int)
        self._was_heard = survey.is_response_heard.copy()
        self._frames = 0

    def watch(self, frame: Reading) -> None:
        ratios = np.abs(frame.ratios)
        self._was_heard |= ratios > _SIGMAS * frame.errors
        self._frames += 1
        if self._frames == _FRAMES_TO_HEAR:
            self._refuse(~self._was_heard, "does not follow the shaker")
        is_lost = ratios + _SIGMAS * frame.errors < self._survey.least_ratios(frame.frequency_hz)
        is_flat = frame.peaks < _FLAT_TOP_RATIO * math.sqrt(2) * frame.level_rms * ratios
        is_flat &= frame.distortion_powers > _FLAT_TOP_DISTORTION**2
        self._doubts = (self._doubts + 1) * (is_lost | is_flat)
        is_sure, place = self._doubts >= _FRAMES_IN_A_ROW, f"at {frame.frequency_hz:.5g} Hz"
        self._refuse(is_sure & is_lost, f"has stopped following the shaker {place}")
        self._refuse(is_sure, f"clips {place}")

    def _refuse(self, is_blind: NDArray[np.bool_], finding: str) -> None:
        for index in np.flatnonzero(is_blind & self._is_limited).tolist():
            raise AbortError(
                f"lost response: {self._names[index]!r} {finding}, so its limit cannot protect "
                "the structure. Check its mounting, cable, range and aim"
            )

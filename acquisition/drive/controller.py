"""Closes the loop: blocks from the sensors in, levels for the player out."""

from abc import ABC, abstractmethod
from typing import Protocol, final

import numpy as np
from numpy.typing import NDArray

from boltwatch.acquisition.device import InputStream
from boltwatch.acquisition.drive.limits import PeakGuard
from boltwatch.acquisition.drive.player import Player
from boltwatch.acquisition.drive.regulator import Regulator

_GLANCES_PER_WINDOW = 8


class Shaper(Protocol):
    def adapt(self, reference: NDArray[np.float32], sample_rate_hz: float) -> float | None:
        """Reshape the signal, and return the factor by which that scales the reference, if any."""


class Loop(ABC):
    """What every kind of drive has in common: no block steers it before the limits have seen it."""

    def __init__(
        self, sensors: InputStream, player: Player, guard: PeakGuard, usual_gain: float | None
    ) -> None:
        self.player = player
        self.reference_rms: float | None = None
        self.usual_gain = usual_gain
        self._rate_hz = sensors.sample_rate_hz
        self._guard = guard

    @property
    def drive_rms_v(self) -> float:
        return self.player.level_v

    @final
    def follow(self, block: NDArray[np.float32]) -> None:
        """Take the next (channels, samples). Raises `AbortError`, or whatever stopped the drive."""
        is_steady, is_silent = self.player.is_steady, self.player.is_silent
        self.player.hear(block.shape[1] / self._rate_hz)
        if not is_silent:
            self._guard.check(block)
        self._regulate(block, is_steady)

    def rest(self) -> None:
        """Ramp down to 0 V."""
        if not self.player.is_silent:  # A ramp would arm the limits while sensors settle.
            self.player.ramp_to(0.0)

    @abstractmethod
    def _regulate(self, block: NDArray[np.float32], is_steady: bool) -> None:
        """`is_steady` says that the block lies wholly after the player's last change of level."""


class Controller(Loop):
    """Measures the reference only under steady drive, so that no delay can make it overshoot."""

    def __init__(
        self,
        sensors: InputStream,
        player: Player,
        guard: PeakGuard,
        shaper: Shaper | None,
        *,
        largest_rms_v: float,
        window_s: float,
        usual_gain: float | None,
    ) -> None:
        super().__init__(sensors, player, guard, usual_gain)
        self.is_holding = False
        """Whether the level has been reached, so that the signal is fit to be kept."""
        self._shaper = shaper
        self._largest_rms_v = largest_rms_v
        self._regulator: Regulator | None = None
        self._level: float | None = None
        self._window = Stretch(window_s * self._rate_hz)
        self._glance = Stretch(window_s * self._rate_hz / _GLANCES_PER_WINDOW, overlaps=True)

    def aim(self, level: float) -> None:
        """Begin to approach a level."""
        self._level, self.is_holding = level, False
        if self._regulator is not None:
            self._regulator.aim(level)
            self._ramp_to(self._regulator.drive_v)

    def rest(self) -> None:
        self._level, self.is_holding = None, False
        super().rest()

    def _regulate(self, block: NDArray[np.float32], is_steady: bool) -> None:
        if self._level is None:
            return
        if self._regulator is not None and (is_steady or self.is_holding):
            glance = self._glance.add(block[0])
            if glance is not None:
                self._regulator.watch(_rms(glance))
        if is_steady and (window := self._window.add(block[0])) is not None:
            self._correct(window, self._level)

    def _correct(self, window: NDArray[np.float32], level: float) -> None:
        self.reference_rms = measured = _rms(window)
        if self._regulator is None:
            self._regulator = Regulator(
                self._largest_rms_v, measured, self.usual_gain, self.player.peak_v
            )
            self._regulator.aim(level)
        elif self.is_holding:
            self._regulator.trim(measured)
        else:
            reshaped_by = None
            if self._shaper is not None and self._regulator.hears_drive(measured):
                reshaped_by = self._shaper.adapt(window, self._rate_hz)
            self.is_holding = self._regulator.approach(measured, reshaped_by)
            self.usual_gain = self._regulator.usual_gain
        self._ramp_to(self._regulator.drive_v)

    def _ramp_to(self, rms_v: float) -> None:
        self.player.ramp_to(rms_v)
        self._window.clear()
        self._glance.clear()


class Stretch:
    """Joins blocks until they are long enough to be measured.

    Stretches that overlap by half show a change sooner, wherever in one it begins.
    """

    def __init__(self, sample_count: float, *, overlaps: bool = False) -> None:
        self._overlaps = overlaps
        self.sample_count = sample_count
        self._blocks: list[NDArray[np.float32]] = []

    def add(self, block: NDArray[np.float32]) -> NDArray[np.float32] | None:
        self._blocks.append(block)
        if sum(map(len, self._blocks)) < self.sample_count:
            return None
        joined = np.concatenate(self._blocks)
        self._blocks = self._blocks[(len(self._blocks) + 1) // 2 :] if self._overlaps else []
        return joined

    def clear(self) -> None:
        self._blocks = []


def _rms(samples: NDArray[np.float32]) -> float:
    """About the mean, which is the sensor's offset."""
    return float(samples.std())

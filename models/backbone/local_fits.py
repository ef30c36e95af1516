"""The logarithm of one mode's complex signal, as a cubic in time around each of many moments.

Its slope is the pole. Each moment takes the shortest span that is precise enough, so a sharp turn
in a joint's law is followed where the signal is strong, and disturbs no line far from it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Complexes, Floats

_REACHES = np.geomspace(0.25, 3, 9)
"""Half of each span that is tried, in nepers of decay."""
_FEWEST_VALUES = 7
_CHANCE = 3.2
"""Two spans may differ by so many of the shorter one's standard errors without being biased."""


@dataclass(frozen=True, eq=False)
class LocalFits:
    derivatives: Complexes
    """The logarithm and its first three derivatives by the sample number: (4, moments)."""
    errors: Floats
    """Of the first derivative's real part, and equally of its imaginary part."""


@dataclass(frozen=True, eq=False)
class LoneMode:
    """A complex signal from which the other modes have been subtracted."""

    logs: Complexes
    sizes: Floats
    """A smooth envelope."""
    doubts: Complexes
    """What each independent error of that subtraction adds to `logs`: (samples, errors)."""
    noise_variance: float
    noise_gain: float

    def fit(self, moments: NDArray[np.int_], wanted_errors: Floats) -> LocalFits:
        """A span's bias is how far it differs from shorter ones, as in Lepski's method."""
        places = np.arange(len(self.sizes))
        fall = -np.log(np.minimum.accumulate(self.sizes) / self.sizes[0]) + 1e-9 * places
        # A record that barely decays is fitted in the same shares as one that falls by a neper.
        fall = np.maximum(fall / min(fall[-1], 1), places / len(places) / 2)
        fits = []
        for reach in _REACHES:
            ends = np.interp(fall[moments] + [[-reach], [reach]], fall, places)
            halves = np.maximum(np.abs(ends - moments).max(axis=0), _FEWEST_VALUES)
            fits.append([self._cubic(*each) for each in zip(moments, halves, strict=True)])
        derivatives, errors, doubts = (
            np.array([[each[part] for each in row] for row in fits]) for part in range(3)
        )

        slopes = derivatives[..., 1]
        excesses = np.abs(slopes[:, None] - slopes) - _CHANCE * errors
        is_shorter = np.tri(len(fits), dtype=bool)[..., None]
        biases = (excesses * is_shorter).max(axis=1).clip(min=0)
        totals = np.sqrt(errors**2 + biases**2 + doubts**2)
        best = np.maximum(totals, wanted_errors).argmin(axis=0), np.arange(len(moments))
        return LocalFits(derivatives[best].T, totals[best])

    def _cubic(self, moment: int, half: float) -> tuple[Complexes, float, float]:
        """The derivatives, and the slope's errors from noise and from the subtraction."""
        span = slice(max(int(moment - half) + 1, 0), int(moment + half) + 1)
        logs, sizes = self.logs[span], self.sizes[span]
        offsets = (span.start + np.arange(len(logs)) - moment) / half
        taper = (1 - offsets**2) ** 2
        weights, basis = taper * sizes**2, np.vander(offsets, 4, increasing=True)
        solver = np.linalg.solve((basis.T * weights) @ basis, basis.T * weights)
        cubic = solver @ logs
        misfit = weights @ np.abs(logs - basis @ cubic) ** 2 / taper.sum()
        variance = max(self.noise_variance, self.noise_gain * misfit)
        slope = solver[1] / (half * np.sqrt(2))
        return (
            cubic * [1, 1, 2, 6] / half ** np.arange(4),
            float(np.sqrt(variance) * np.linalg.norm(slope / sizes)),
            float(np.linalg.norm(slope @ self.doubts[span])),
        )

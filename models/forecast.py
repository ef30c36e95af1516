"""When will the torque reach a limit?"""

import numpy as np
from numpy.typing import ArrayLike

from boltwatch.models.assessment import Finding

MIN_POINTS = 12
BLOCKS = 8
# Student's t with BLOCKS - 2 degrees of freedom.
T_INTERVAL = 2.447
T_TREND = 8.025
"""One-sided 0.01 %, because the question is asked again after every segment."""
SMALLEST_FALL = 0.03


class Forecast(Finding):
    """Seconds from the last estimate until the limit is reached, if the trend goes on."""

    remaining_s: float
    low_s: float
    high_s: float
    """With `low_s`, the 95 % interval."""


def forecast_torque(times_s: ArrayLike, torques_nm: ArrayLike, limit_nm: float) -> Forecast | None:
    """Extend a straight line through the torque estimates, or None if they are not falling.

    The line goes through the medians of consecutive blocks, so that neither outliers nor errors
    shared by neighbouring estimates pass for a trend. The interval is Fieller's.
    """
    points = np.column_stack([times_s, torques_nm]).astype(np.float64)
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) < MIN_POINTS:
        return None
    points = points[np.argsort(points[:, 0])]
    points[:, 0] -= points[-1, 0]
    times, torques = np.transpose([np.median(b, axis=0) for b in np.array_split(points, BLOCKS)])
    offsets = times - times.mean()
    spread = offsets @ offsets
    if spread == 0:
        return None
    slope = offsets @ torques / spread
    variance = np.sum((torques - torques.mean() - slope * offsets) ** 2) / (BLOCKS - 2)
    fall = -slope * np.ptp(times)
    if fall <= SMALLEST_FALL * abs(torques.mean()) or slope**2 * spread < T_TREND**2 * variance:
        return None

    margin = torques.mean() - limit_nm
    doubt = T_INTERVAL**2 * variance
    curvature = slope**2 - doubt / spread
    centre = -slope * margin / curvature
    half_width = np.sqrt(doubt * (margin**2 / spread + curvature / BLOCKS)) / curvature
    crossings = times.mean() + np.array([-margin / slope, centre - half_width, centre + half_width])
    remaining_s, low_s, high_s = np.maximum(crossings, 0.0).tolist()
    return Forecast(remaining_s=remaining_s, low_s=low_s, high_s=high_s)

"""The stretch of a response that belongs to each mode."""

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.errors import InvalidMeasurementError
from boltwatch.models.features import Features
from boltwatch.records.record import FrequencyRecord

_NARROWEST_HZ = 50.0


def mode_bands_hz(frequencies_hz: Floats, width_ratio: float) -> Floats:
    """Edges, shape (modes, 2): `width_ratio` of each frequency, and at least 50 Hz (section 4.1).

    A band also stops half-way to its neighbours, or 50 Hz would hold every mode of a bridge.
    """
    gaps_below = np.diff(frequencies_hz, prepend=0)
    gaps_above = np.append(gaps_below[1:], gaps_below[-1])
    widths = np.maximum(width_ratio * frequencies_hz, _NARROWEST_HZ)
    return np.column_stack(
        [
            frequencies_hz - np.minimum(widths, gaps_below) / 2,
            frequencies_hz + np.minimum(widths, gaps_above) / 2,
        ]
    )


def lines_within(curve: FrequencyRecord, band_hz: Floats) -> slice:
    first, stop = curve.frequencies_hz.searchsorted(band_hz)
    return slice(int(first), int(stop))


def require_curve(features: Features) -> FrequencyRecord:
    if features.curve is None:
        raise InvalidMeasurementError(
            "this method needs a time record or a frequency response, not only frequencies"
        )
    return features.curve

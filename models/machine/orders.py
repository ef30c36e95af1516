"""The size of each order and half-order of a shaft's speed."""

import numpy as np

from boltwatch.models.machine.family import Family
from boltwatch.models.machine.spikes import TINY, Spikes, Survey
from boltwatch.models.machine.tones import ORDERS, Orders
from boltwatch.models.signal.hum import harmonic_numbers


def measure_orders(
    survey: Survey, spikes: Spikes, family: Family, mains_hz: float | None
) -> Orders:
    bands = family.bands(survey, ORDERS, spacing=0.5)
    centres_hz = ORDERS * family.speed_hz
    is_seen = (bands.ends < len(survey.frequencies_hz)) & (bands.firsts > 0)
    widths_hz = bands.widths.astype(np.float64) * survey.spacing_hz
    if mains_hz:
        is_seen &= harmonic_numbers(centres_hz, mains_hz, widths_hz) == 0
    powers = survey.channel_powers(bands)
    if survey.has_phase:  # From a density on both sides of 0 Hz to a mean square.
        powers *= 2 * survey.spacing_hz
    slacks_hz = spikes.errors_hz(survey.spacing_hz)
    matches = np.abs(spikes.centres_hz[:, None] - centres_hz) < slacks_hz[:, None]
    is_stray = ~(matches.any(axis=1) | family.members) & (spikes.centres_hz < centres_hz[-1])
    between = np.searchsorted(survey.frequencies_hz[:-1], (ORDERS - 0.25) * family.speed_hz)
    unseen = np.where(is_seen, 0, np.nan)
    return Orders(
        family.speed_hz,
        powers + unseen,
        survey.mean_contrasts(bands) + unseen,
        matches.any(axis=0) & is_seen,
        np.exp(np.log(survey.powers_at(np.unique(between)) + TINY, dtype=np.float64).mean(axis=1)),
        float(2 * slacks_hz[is_stray].sum() / family.speed_hz),
    )

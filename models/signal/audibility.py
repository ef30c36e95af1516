"""Whether the response rises above its noise where the structure is excited."""

from dataclasses import replace

import numpy as np

from boltwatch.models.signal.spectra import SpectralSettings, estimate_response
from boltwatch.records.record import Channel, Record, TimeRecord

NOISE_COHERENCE = 0.3
"""Below this, a line is taken to hold only noise."""
MOST_UNHEARD_SHARE = 0.25


def describe_masked_band(healthy: Record, highest_mode_hz: float) -> str | None:
    """Modes that are lost in noise are not found, and a joint often moves only the high ones."""
    if not (isinstance(healthy, TimeRecord) and healthy.has_reference):
        return None
    settings = SpectralSettings.suited_to(healthy)
    response = estimate_response(healthy, settings)
    if response.coherence is None:
        return None
    alone = replace(healthy, channels=(Channel("reference"),), samples=healthy.samples[:1])
    excitation = np.abs(estimate_response(alone, settings).values[0]) ** 2
    is_noise = response.coherence.max(axis=0) < NOISE_COHERENCE
    is_unheard = is_noise & (response.frequencies_hz > highest_mode_hz)
    share = excitation[is_unheard].sum() / excitation.sum()
    if share <= MOST_UNHEARD_SHARE:
        return None
    return (
        f"above {highest_mode_hz:.4g} Hz, {100 * share:.0f} % of the excitation brings back only "
        "noise, so loosening that shows there goes unseen: check the sensor and its cable, or "
        "raise the level, and train again"
    )

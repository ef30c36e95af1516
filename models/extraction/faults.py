"""Sensor faults that show only against a baseline, and must not pass for damage."""

from collections.abc import Sequence

import numpy as np

from boltwatch.models.arrays import Floats, Mask, squared_sizes
from boltwatch.models.errors import SensorFaultError
from boltwatch.models.modal.lines import TINY, Lines
from boltwatch.models.modal.tracking import (
    CLARITY_DESPITE_NOISE,
    KnownModes,
    TrackedModes,
    is_noisy,
)

OUTLINE_BANDS = 64
_OUTLINE_EDGES = np.linspace(0, 1, OUTLINE_BANDS + 1)
UPSIDE_DOWN_RATIO = 0.4
FLAT_RATIO = 0.2
BLURRED_RATIO = 3.0
"""Of a mode's uncertainty to its usual one."""
BLURRED_UNCERTAINTY = 3e-4
"""A relative uncertainty below this is never a blur, however precise training was."""
NOISIER_RATIO = 1.5
"""Without so much more noise, a mode is uncertain because the structure has changed."""
COHERENCE_LINES = 8


def outline_of(lines: Lines, highest_hz: float) -> Floats:
    """Each response's log power over the excitation's, in broad bands; NaN where there is none."""
    edges = lines.frequencies_hz.searchsorted(highest_hz * _OUTLINE_EDGES)
    sums = lines.sums_between(edges) + TINY
    return np.where(sums[0] > TINY, np.log(sums[1:] / sums[0]), np.nan)


def outlines_agree(now: Floats, healthy: Floats, responses: Sequence[str]) -> bool:
    """Whether they are roughly alike. Raises `SensorFaultError` for two kinds of unlikeness.

    Swapping the reference with a response turns its outline over, and noise flattens it.
    """
    both = np.isfinite(now[0]) & np.isfinite(healthy[0])
    if np.count_nonzero(both) < 8:
        return True
    now, healthy = now[:, both], healthy[:, both]
    own, usual, mirrored, change = np.array([now, healthy, now + healthy, now - healthy]).std(
        axis=2
    )
    if (mirrored < UPSIDE_DOWN_RATIO * change).any():
        raise SensorFaultError("the response is upside down: its channels seem to be swapped")
    is_flat = own < FLAT_RATIO * usual
    if is_flat.any():
        what = "the response" if is_flat.all() else f"channel '{responses[is_flat.argmax()]}'"
        raise SensorFaultError(f"{what} is featureless noise: check the sensors and the excitation")
    return bool((change < usual).any())


def shows_no_modes(lines: Lines, tracked: TrackedModes, known: KnownModes) -> bool:
    """Whether hardly a mode is left, and the response does not follow the excitation either."""
    if lines.tones.orders:  # Sensors that hear the machine's orders are working.
        return False
    found = tracked.found[known.dependable]
    if not found.size or 2 * np.count_nonzero(found) > found.size:
        return False
    is_any_clear = (tracked.fits.clarity[tracked.found] >= CLARITY_DESPITE_NOISE).any()
    return not (is_any_clear or _is_coherent(lines))


def blurred_modes(tracked: TrackedModes, known: KnownModes) -> Mask:
    """The dependable modes that noise drowns, or makes too uncertain to show a small shift."""
    limits_hz = np.maximum(
        np.maximum(BLURRED_RATIO * known.uncertainties_hz, known.scatter_hz),
        BLURRED_UNCERTAINTY * known.poles_hz.real,
    )
    is_uncertain = tracked.found & (tracked.fits.uncertainties_hz > limits_hz)
    is_uncertain &= is_noisy(tracked.fits, known, tracked.gains, NOISIER_RATIO)
    return np.asarray(known.dependable & (tracked.drowned | is_uncertain))


def leaves_few_modes(blurred: Mask, tracked: TrackedModes, known: KnownModes) -> bool:
    """Whether most modes are `blurred`, or else too faint, which the same noise may explain."""
    if not blurred.any():
        return False
    unmeasured = blurred | (known.dependable & ~(tracked.found | tracked.vanished))
    return bool(unmeasured.sum() > known.dependable.sum() / 2)


def _is_coherent(lines: Lines) -> bool:
    if not lines.has_phase:
        return False
    cross = lines.responses * (1 if lines.reference is None else lines.reference.conj())
    edges = np.arange(0, len(lines.frequencies_hz), COHERENCE_LINES)
    powers = np.add.reduceat(lines.powers, edges, axis=1) + TINY
    coherence = squared_sizes(np.add.reduceat(cross, edges, axis=1)) / (powers[0] * powers[1:])
    return bool(np.quantile(coherence, 0.75, axis=1).min() > 0.9)

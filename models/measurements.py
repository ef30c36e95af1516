"""The three kinds of measurement, and what may be known about one. Channels come first."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Complexes, Floats


@dataclass(frozen=True, eq=False)
class Signals:
    """A time record, with or without a reference channel."""

    samples: NDArray[np.float32]
    """Shape (channels, samples). The reference, if there is one, is row 0."""
    sample_rate_hz: float
    has_reference: bool
    channel_names: tuple[str, ...]
    full_scales: tuple[float | None, ...]
    """The magnitude at which each channel clips, where that is known."""


@dataclass(frozen=True, eq=False)
class FrequencyResponse:
    """Response over reference, by frequency. A response that lags has negative phase."""

    frequencies_hz: Floats
    """Shape (lines,), rising."""
    values: Complexes | Floats
    """Shape (responses, lines), linear. Real values are magnitudes whose phase is unknown."""
    coherence: Floats | None = None
    """Shape (responses, lines), where the response was estimated from a time record."""


@dataclass(frozen=True)
class FeatureRow:
    """Named numbers. ``f1_hz``, ``f2_hz`` and so on are natural frequencies."""

    values: Mapping[str, float]


Measurement = Signals | FrequencyResponse | FeatureRow


@dataclass(frozen=True)
class Conditions:
    """What is known about a measurement and may influence its verdict."""

    assembly: str | None = None
    temperature_c: float | None = None
    believed: frozenset[str] = frozenset()
    """Features that earlier records give reason to believe, however far off they lie."""


@dataclass(frozen=True)
class Labels:
    """The truth about a training measurement. Scoring never sees it."""

    healthy: bool = True
    torque_nm: float | None = None
    pattern: str | None = None


@dataclass(frozen=True)
class Example:
    """A measurement to learn from."""

    measurement: Measurement
    conditions: Conditions = Conditions()
    labels: Labels = Labels()

"""Which modes a method watches, and the band around each (thesis, sections 3.1 and 4.1 to 4.3)."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.polynomial.legendre import legvander

from boltwatch.models.arrays import Floats
from boltwatch.models.errors import InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.features import Features, Labels
from boltwatch.records.record import FrequencyRecord

FALSE_ALARM_RATIO = 0.01
"""Of every limit. The thesis names none."""
MIN_HEALTHY_RECORDS = 10

_MIN_DAMAGED_RECORDS = 5
_DEGREE = 4
_MIN_SOBOL_INDEX = 0.2
_SHARE_OF_BEST = 0.8
_MODES_WITHOUT_LABELS = 2
_NARROWEST_HZ = 50.0


def healthy_mask(labels: Sequence[Labels]) -> np.ndarray:
    """Raises `TrainingRefusedError` if too few records are healthy."""
    is_healthy = np.array([label.healthy for label in labels], dtype=bool)
    if is_healthy.sum() < MIN_HEALTHY_RECORDS:
        raise TrainingRefusedError(
            f"this method needs at least {MIN_HEALTHY_RECORDS} healthy records, "
            f"and there are {is_healthy.sum()}"
        )
    return is_healthy


def healthy_frequencies_hz(features: Sequence[Features], is_healthy: np.ndarray) -> Floats:
    """Where each mode lies in the healthy records. Raises `TrainingRefusedError`."""
    frequencies_hz = np.array([record.frequencies_hz for record in features])[is_healthy]
    if not frequencies_hz.size or np.isnan(frequencies_hz).all(axis=0).any():
        raise TrainingRefusedError("this method needs natural frequencies in the healthy records")
    medians_hz: Floats = np.nanmedian(frequencies_hz, axis=0)
    return medians_hz


def choose_modes(
    requested: Sequence[int] | None,
    mode_count: int,
    is_healthy: np.ndarray,
    damage_indices: Callable[[int], Floats],
) -> list[int]:
    """The modes to watch, numbered from 1.

    With none requested, these are the modes whose own damage index best explains which records
    are damaged. Without damaged records they are the highest, as the thesis reasons.

    Parameters
    ----------
    damage_indices
        Gives every record's damage index from one mode alone, NaN where it is not known.
    """
    numbers = list(range(1, mode_count + 1))
    if requested is not None:
        if not requested or not set(requested) <= set(numbers):
            raise TrainingRefusedError(
                f"the modes to watch must be among 1 to {mode_count}, not {list(requested)}"
            )
        return sorted(set(requested))
    if mode_count > 1 and (~is_healthy).sum() >= _MIN_DAMAGED_RECORDS:
        indices = np.array([_relevance(damage_indices(number), is_healthy) for number in numbers])
        if indices.max() >= _MIN_SOBOL_INDEX:
            return [n for n in numbers if indices[n - 1] >= _SHARE_OF_BEST * indices.max()]
    return numbers[-_MODES_WITHOUT_LABELS:]


def _relevance(damage_indices: Floats, is_healthy: np.ndarray) -> float:
    # The modes' indices rise together, and a joint expansion would share out what they have in
    # common arbitrarily. One at a time, Var(E[state | index]) keeps its meaning.
    is_known = ~np.isnan(damage_indices)
    states = is_healthy[is_known].astype(float)
    if len(set(states)) < 2:
        return 0.0
    return sobol_index(damage_indices[is_known], states, _DEGREE)


def sobol_index(inputs: Floats, outputs: Floats, degree: int) -> float:
    """The share of the outputs' variance that one input explains, by a polynomial chaos expansion.

    Mid-ranks make the input uniform, so Legendre's polynomials suit any distribution.
    """
    ordered = np.sort(inputs)
    below, through = ordered.searchsorted(inputs, "left"), ordered.searchsorted(inputs, "right")
    terms = legvander((below + through) / len(inputs) - 1, degree)
    # Variances over the samples, and not squared coefficients, stay right when values are tied.
    return float((terms @ np.linalg.lstsq(terms, outputs)[0]).var() / outputs.var())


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

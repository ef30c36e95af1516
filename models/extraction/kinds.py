"""The kinds of measurement. A baseline judges only the kind that it was trained on."""

from boltwatch.models.errors import InvalidMeasurementError
from boltwatch.models.measurements import FeatureRow, FrequencyResponse, Measurement, Signals

KINDS: dict[type[Measurement], str] = {
    Signals: "time record",
    FrequencyResponse: "frequency response",
    FeatureRow: "row of features",
}
"""Baselines store these words, so they cannot change."""


def check_kind(measurement: Measurement, kind: str) -> None:
    if (own := KINDS[type(measurement)]) != kind:
        raise InvalidMeasurementError(f"this is a {own}, but the baseline needs a {kind}")

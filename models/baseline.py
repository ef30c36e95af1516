"""A trained baseline: from a measurement to an assessment, and to and from bytes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from boltwatch.models import registry
from boltwatch.models.arrays import Floats
from boltwatch.models.assessment import Assessment, Basis, Cause, Mode
from boltwatch.models.detectors.auto import AutoDetector
from boltwatch.models.detectors.interface import Detector, Explanation
from boltwatch.models.diagnoses.interface import Diagnosis
from boltwatch.models.errors import (
    InvalidMeasurementError,
    SensorFaultError,
    UnreadableBaselineError,
)
from boltwatch.models.extraction.kinds import KINDS, check_kind
from boltwatch.models.extraction.rows import RowExtractor
from boltwatch.models.extraction.signals import SignalSource
from boltwatch.models.extraction.spectral import SpectralExtractor
from boltwatch.models.features import Features
from boltwatch.models.measurements import (
    Conditions,
    FeatureRow,
    FrequencyResponse,
    Measurement,
    Signals,
)
from boltwatch.models.repeats import Fingerprint
from boltwatch.models.state import State, pack_state, unpack_state
from boltwatch.models.summary import BaselineSummary, HealthyBand

FORMAT_VERSION = 1
LEVEL_MARGIN = 1.2
"""A level beyond the trained ones by this factor gets a note."""
BEYOND_DOUBT_SCORE = 1.5
"""A change this plain is reported even from a blurred record."""
SAME_MODE_SHIFT = 0.05
"""How far apart two baselines may put one mode, as a difference of logarithms."""


@dataclass(frozen=True, eq=False)
class Baseline:
    """Immutable, and safe to share between threads."""

    extractor: SpectralExtractor | RowExtractor
    detector: Detector
    diagnoses: Mapping[str, Diagnosis[Any]]
    """By the field of an assessment that each fills."""
    tight_hz: Mapping[str, Floats]
    """Each named assembly's healthy frequencies, from which shifts are reported."""
    summary: BaselineSummary
    healthy_band: HealthyBand | None
    source: State
    """Whatever the caller gave to training."""

    @property
    def segment_s(self) -> float | None:
        """The length of the time records that it was trained on."""
        source = getattr(self.extractor, "source", None)
        return source.duration_s if isinstance(source, SignalSource) else None

    def assess(self, measurement: Measurement, conditions: Conditions = Conditions()) -> Assessment:
        """The verdict on one measurement. Bad data is `invalid`, never an exception."""
        try:
            return self.judge(self.extract(measurement, conditions))
        except SensorFaultError as error:
            return Assessment(verdict="invalid", reason=str(error), cause="sensor")
        except InvalidMeasurementError as error:
            return Assessment.invalid(str(error))

    def extract(self, measurement: Measurement, conditions: Conditions = Conditions()) -> Features:
        """Raises `InvalidMeasurementError`."""
        check_kind(measurement, self.summary.kind)
        return self.extractor.extract(measurement, conditions)

    def response(self, measurement: Measurement) -> FrequencyResponse | None:
        """The averaged curve on the grid of `healthy_band`, or None if there can be none."""
        if not isinstance(self.extractor, SpectralExtractor):
            return None
        try:
            check_kind(measurement, self.summary.kind)
            return self.extractor.curve(measurement)
        except InvalidMeasurementError:
            return None

    def fingerprint(self, measurement: Measurement) -> Fingerprint:
        """Of a measurement that has been judged."""
        if isinstance(measurement, FeatureRow):
            assert isinstance(self.extractor, RowExtractor)
            scatters = self.detector.scatters if isinstance(self.detector, AutoDetector) else {}
            return self.extractor.fingerprint(measurement, scatters)
        if isinstance(measurement, Signals):
            return Fingerprint.of(measurement.samples)
        return Fingerprint.of(measurement.values)

    def judge(self, features: Features) -> Assessment:
        try:
            explanation = self._explain(features)
        except InvalidMeasurementError as error:
            cause: Cause | None = "sensor" if features.doubt else None
            return Assessment(verdict="invalid", reason=features.doubt or str(error), cause=cause)
        if features.doubt and explanation.score < BEYOND_DOUBT_SCORE:
            return Assessment(verdict="invalid", reason=features.doubt, cause="sensor")
        is_changed = explanation.score > 1
        return Assessment(
            verdict="changed" if is_changed else "healthy",
            score=explanation.score,
            reason=explanation.reason if is_changed else None,
            cause=explanation.cause,
            notes=(*features.notes, *explanation.notes, *self._level_notes(features.level_rms)),
            modes=self._modes(features),
            missing_modes=features.vanished,
            level_rms=features.level_rms,
            gain_ratio=features.gain_ratio,
            basis=Basis(
                moved=explanation.moved,
                unseen=explanation.unseen,
                far_off=frozenset(features.far_off),
            ),
            **{name: _diagnose(each, features) for name, each in self.diagnoses.items()},
        )

    def reassess(self, earlier: Assessment, conditions: Conditions = Conditions()) -> Assessment:
        """Judge a stored result's modes and level anew, matching modes by their frequencies."""
        if earlier.verdict == "invalid":
            return earlier
        if self.extractor.watches_more_than_modes:
            return Assessment.invalid(
                "this baseline watches more than the modes that a result keeps, so it needs the "
                "record itself"
            )
        known_hz = np.array([mode.frequency_hz for mode in self.summary.modes])
        columns = np.full((3, len(known_hz)), np.nan)
        for mode in earlier.modes if len(known_hz) else ():
            tight_hz = mode.frequency_hz / (1 + (mode.shift_ratio or 0))
            distances = np.abs(np.log(known_hz / tight_hz))
            if distances.min() < SAME_MODE_SHIFT:
                values = [mode.frequency_hz, mode.damping_ratio, mode.uncertainty_hz]
                columns[:, distances.argmin()] = np.array(values, np.float64)
        lost = np.flatnonzero(np.isnan(columns[0])) + 1
        features = Features(
            columns[0],
            columns[1],
            columns[2],
            conditions,
            earlier.level_rms,
            vanished=tuple(lost.tolist()) if earlier.missing_modes else (),
            gain_ratio=earlier.gain_ratio,
        )
        return self.judge(features)

    def _explain(self, features: Features) -> Explanation:
        if isinstance(self.detector, AutoDetector):
            return self.detector.explain(features)
        if features.doubt:  # Only `auto` weighs each mode by how well it was measured.
            raise SensorFaultError(features.doubt)
        score = self.detector.score(features)
        if self.summary.detector == "auto":  # Which, for point positions, is a detector apart.
            reason = "the points' deflection shape is unlike the tight joint's"
            return Explanation(score, reason, "joint" if score > 1 else None)
        reason = f"the {self.summary.detector} index is {score:.3g} times its limit"
        return Explanation(score, reason, "unknown" if score > 1 else None)

    def _level_notes(self, level_rms: float | None) -> tuple[str, ...]:
        if level_rms is None or self.summary.levels_rms is None:
            return ()
        low, high = self.summary.levels_rms
        if low / LEVEL_MARGIN <= level_rms <= high * LEVEL_MARGIN:
            return ()
        return (f"the level of {level_rms:.3g} is outside the trained {low:.3g} to {high:.3g}",)

    def _modes(self, features: Features) -> tuple[Mode, ...]:
        tight_hz = self.tight_hz.get(features.conditions.assembly or "")
        if tight_hz is None:
            tight_hz = np.array([mode.frequency_hz for mode in self.summary.modes])
        return describe_modes(features, features.frequencies_hz / tight_hz - 1)

    def to_bytes(self) -> bytes:
        return pack_state(
            {
                "format_version": FORMAT_VERSION,
                "extractor": self.extractor.to_state(),
                "detector": registry.store(self.detector),
                "diagnoses": {name: registry.store(each) for name, each in self.diagnoses.items()},
                "tight_hz": list(self.tight_hz.items()),
                "summary": self.summary.model_dump(mode="json"),
                "healthy_band": self.healthy_band and vars(self.healthy_band),
                "source": self.source,
            }
        )

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        """Raises `UnreadableBaselineError` if the bytes are damaged or of a newer format."""
        state = unpack_state(packed)
        try:
            if state["format_version"] != FORMAT_VERSION:
                raise UnreadableBaselineError(
                    f"the baseline has format version {state['format_version']}, and this "
                    f"Boltwatch reads version {FORMAT_VERSION}: upgrade Boltwatch"
                )
            summary = BaselineSummary.model_validate(state["summary"])
            extractor = RowExtractor if summary.kind == KINDS[FeatureRow] else SpectralExtractor
            return cls(
                extractor.from_state(state["extractor"]),
                registry.restore(state["detector"]),
                {name: registry.restore(each) for name, each in state["diagnoses"].items()},
                dict(state["tight_hz"]),
                summary,
                state["healthy_band"] and HealthyBand(**state["healthy_band"]),
                state["source"],
            )
        except UnreadableBaselineError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise UnreadableBaselineError(f"not a whole Boltwatch baseline: {error!r}") from error


def describe_modes(features: Features, shift_ratios: Floats) -> tuple[Mode, ...]:
    """The modes that were found, with null for whatever is not known."""
    columns = [features.frequencies_hz, features.damping_ratios, features.uncertainties_hz]
    table = np.array([*columns, shift_ratios])
    rows = np.where(np.isfinite(table), table, np.array(None)).T.tolist()
    return tuple(
        Mode(number=number, frequency_hz=f, damping_ratio=d, uncertainty_hz=u, shift_ratio=s)
        for number, (f, d, u, s) in enumerate(rows, 1)
        if f is not None
    )


def _diagnose(diagnosis: Diagnosis[Any], features: Features) -> Any:
    try:
        return diagnosis.diagnose(features)
    except InvalidMeasurementError:
        return None

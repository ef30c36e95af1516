"""A trained baseline: from a record to an assessment, and to and from bytes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from boltwatch.models import registry
from boltwatch.models.arrays import Floats
from boltwatch.models.assessment import Assessment, Basis, Cause, Mode
from boltwatch.models.averaging import PLAIN_SCORE, Residuals
from boltwatch.models.channels import ChannelChoice
from boltwatch.models.detectors.auto import AutoDetector
from boltwatch.models.detectors.interface import Detector
from boltwatch.models.diagnoses.interface import Diagnosis
from boltwatch.models.errors import (
    IdleError,
    InvalidMeasurementError,
    SensorFaultError,
    UnreadableBaselineError,
)
from boltwatch.models.extraction.interface import KIND_NAMES, Extractor, check_kind
from boltwatch.models.extraction.rows import ROW_EXTRACTORS
from boltwatch.models.extraction.spectral import SpectralExtractor
from boltwatch.models.features import Features
from boltwatch.models.modal.shapes import signed
from boltwatch.models.other_tests.recognition import of_another_test
from boltwatch.models.other_tests.shared_modes import shared_features
from boltwatch.models.repeats import Fingerprint
from boltwatch.models.state import State, pack_state, unpack_state
from boltwatch.models.summary import BaselineSummary, HealthyBand
from boltwatch.records.record import Conditions, FrequencyRecord, Record, TimeRecord

FORMAT_VERSION = 2
LEVEL_MARGIN = 1.2
"""A level beyond the trained ones by this factor gets a note."""
BEYOND_DOUBT_SCORE = 1.5
"""A change this plain is reported even from a blurred record."""
SAME_MODE_SHIFT = 0.05
"""How far apart two baselines may put one mode, as a difference of logarithms."""


# Once glibc has freed a block this large, it keeps smaller ones for reuse (see mallopt(3)).
# Otherwise each segment's arrays are faulted in anew, which is a fifth of the time to score it.
np.empty(4 * 2**20, np.uint8)


@dataclass(frozen=True)
class Examined:
    """An assessment, with what a service keeps beside it if the record was judged."""

    assessment: Assessment
    fingerprint: Fingerprint | None = None
    curve: FrequencyRecord | None = None
    residuals: Residuals = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Baseline:
    """Immutable, and safe to share between threads. Its methods take any record, as read."""

    channels: ChannelChoice
    extractor: Extractor
    detector: Detector
    diagnoses: Mapping[str, Diagnosis[Any]]
    """By the field of an assessment that each fills."""
    tight_hz: Mapping[str, Floats]
    """Each named assembly's healthy frequencies, from which shifts are reported."""
    summary: BaselineSummary
    healthy_band: HealthyBand | None

    @property
    def segment_s(self) -> float | None:
        """The length of the time records that it was trained on."""
        return self.extractor.segment_s

    @property
    def uses_curve(self) -> bool:
        return self.detector.uses_curve or any(d.uses_curve for d in self.diagnoses.values())

    def assess(
        self,
        record: Record,
        conditions: Conditions = Conditions(),
        *,
        believed: frozenset[str] = frozenset(),
    ) -> Assessment:
        """The verdict on one record. Bad data is `invalid`, never an exception.

        What `conditions` state wins over the record's own. `believed` names the features that
        earlier records give reason to believe, however far off they lie.
        """
        try:
            return self.judge(self._extract(record.under(conditions), believed, False)[0])
        except InvalidMeasurementError as error:
            return unjudged(error)

    def examine(self, record: Record, *, believed: frozenset[str], with_curve: bool) -> Examined:
        """As `assess`, with the fingerprint and, if it is wanted, the averaged curve."""
        try:
            features, arranged = self._extract(record, believed, with_curve)
            assessment = self.judge(features)
            if not assessment.is_judged:
                return Examined(assessment)
            if isinstance(arranged, TimeRecord | FrequencyRecord) and features.is_of_another_test:
                # Its bias would not average out, so it stays out of the running means.
                values = arranged.samples if isinstance(arranged, TimeRecord) else arranged.values
                return Examined(assessment, Fingerprint.of(values))
            fingerprint = self.extractor.fingerprint(arranged, self.detector.scatters)
        except InvalidMeasurementError as error:
            return Examined(unjudged(error))
        curve = self.plotted_curve(features) if with_curve else None
        if curve and isinstance(arranged, FrequencyRecord) and arranged.level_rms is not None:
            curve = arranged  # A sine's lines crowd where the peaks are now, and not in training.
        is_plain = (assessment.score or 0) > PLAIN_SCORE  # Then it enters no running mean.
        residuals = {} if is_plain else self.detector.residuals(features)
        return Examined(assessment, fingerprint, curve, residuals)

    def extract(
        self, record: Record, conditions: Conditions = Conditions(), *, with_curve: bool = False
    ) -> Features:
        """What `judge` needs. `with_curve` adds the curve even if none of our methods uses it.

        Raises `InvalidMeasurementError`.
        """
        return self._extract(record.under(conditions), frozenset(), with_curve, with_bands=True)[0]

    def plotted_curve(self, features: Features) -> FrequencyRecord | None:
        """With its true peaks if the healthy band has its own, so that the two compare."""
        band, curve = self.healthy_band, features.curve
        if not (band and curve and features.peaks):
            return curve
        has_peaks = not np.array_equal(band.frequencies_hz, curve.frequencies_hz)
        return features.peaks.drawn_into(curve) if has_peaks else curve

    def response(self, record: Record) -> FrequencyRecord | None:
        """The averaged curve on the grid of training, or None if there can be none."""
        try:
            return self.extractor.curve(self._arrange(record))
        except InvalidMeasurementError:
            return None

    def judge(self, features: Features) -> Assessment:
        if features.is_of_another_test and not isinstance(self.detector, AutoDetector):
            return Assessment.invalid(
                "this is another kind of test than the baseline's, which the auto detector can "
                f"judge and {self.summary.detector} cannot"
            )
        try:
            explanation = self.detector.explain(features)
        except InvalidMeasurementError as error:
            return unjudged(SensorFaultError(features.doubt) if features.doubt else error)
        # The evidence of the whole spectrum has allowed for noise already, which makes no orders.
        is_plain = explanation.score >= BEYOND_DOUBT_SCORE or "tones" in explanation.moved
        if features.doubt and not (is_plain or explanation.scores.get("spectrum", 0) > 1):
            return Assessment(verdict="invalid", reason=features.doubt, cause="sensor")
        if fault := features.conditions.thermometer_fault:
            features = replace(
                features, notes=(*features.notes, f"judged without a temperature: {fault}")
            )
        is_changed = explanation.score > 1
        reason = explanation.reason or (
            f"the {self.summary.detector} index is {explanation.score:.3g} times its limit"
        )
        return Assessment(
            verdict="changed" if is_changed else "healthy",
            score=explanation.score,
            scores=dict(explanation.scores) if features.kind != "features" else {},
            reason=reason if is_changed else None,
            cause=explanation.cause,
            notes=(
                *features.notes,
                *explanation.notes,
                *self._level_notes(features.level_rms),
                *self._temperature_notes(features.conditions),
            ),
            modes=self._modes(features, explanation.shape_changes),
            missing_modes=features.vanished,
            changed_near=explanation.changed_near,
            other_test=features.is_of_another_test,
            level_rms=features.level_rms,
            gain_ratio=features.gain_ratio,
            speed_rpm=features.speed_rpm,
            features=dict(features.named) if features.kind == "features" else {},
            basis=Basis(
                moved=explanation.moved,
                unseen=explanation.unseen,
                far_off=frozenset(features.far_off),
                weather=explanation.weather,
            ),
            **{name: _diagnose(each, features) for name, each in self.diagnoses.items()},
        )

    def reassess(self, earlier: Assessment, conditions: Conditions = Conditions()) -> Assessment:
        """Judge a stored result's modes and level anew, matching modes by their frequencies."""
        if not earlier.is_judged:
            return earlier
        if earlier.other_test:
            return Assessment.invalid("a record of another kind of test must itself be judged anew")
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
            kind=self.extractor.kind,
        )
        anew = self.judge(features)
        lost_kinds = [k for k in earlier.scores if earlier.scores[k] > 1 and k in anew.basis.unseen]
        if lost_kinds and anew.verdict == "healthy":
            return Assessment.invalid(
                f"the change showed in the {' and '.join(lost_kinds)}, which can be weighed only "
                "in the record itself"
            )
        return anew

    def _extract(
        self, record: Record, believed: frozenset[str], with_curve: bool, with_bands: bool = False
    ) -> tuple[Features, Record]:
        """With the record as it was arranged."""
        extractor = self.extractor
        if isinstance(extractor, SpectralExtractor) and (
            other := of_another_test(record, extractor.source, self.channels)
        ):
            return shared_features(other, extractor, self.channels), other
        arranged = self._arrange(record)
        with_curve = with_curve or self.uses_curve
        return extractor.extract(arranged, believed, with_curve, with_bands), arranged

    def _arrange(self, record: Record) -> Record:
        check_kind(record, self.extractor.kind)
        return self.channels.arrange(record)

    def _level_notes(self, level_rms: float | None) -> tuple[str, ...]:
        if level_rms is None or self.summary.levels_rms is None:
            return ()
        low, high = self.summary.levels_rms
        if low / LEVEL_MARGIN <= level_rms <= high * LEVEL_MARGIN:
            return ()
        return (f"the level of {level_rms:.3g} is outside the trained {low:.3g} to {high:.3g}",)

    def _temperature_notes(self, conditions: Conditions) -> tuple[str, ...]:
        if conditions.temperature_c is None or self.summary.temperatures_c:
            return ()
        return ("the baseline was trained with no temperature, so the one given is unused",)

    def _modes(self, features: Features, shape_changes: Mapping[int, float]) -> tuple[Mode, ...]:
        tight_hz = self.tight_hz.get(features.conditions.assembly or "")
        if tight_hz is None:
            tight_hz = np.array([mode.frequency_hz for mode in self.summary.modes])
        shift_ratios = features.frequencies_hz / tight_hz - 1
        if not features.shapes:
            return describe_modes(features, shift_ratios)
        usual = [mode.shape or (0,) * len(features.responses) for mode in self.summary.modes]
        shapes = signed(features.shapes.values, np.reshape(usual, features.shapes.values.shape))
        return describe_modes(features, shift_ratios, shapes, shape_changes)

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
                "source": self.channels.model_dump(mode="json"),
            }
        )

    @classmethod
    def from_bytes(cls, packed: bytes, *, is_upload: bool = False) -> Self:
        """Raises `UnreadableBaselineError` if it is damaged, too new, or its plug-in is missing."""
        state = unpack_state(packed, is_upload=is_upload)
        try:
            if state["format_version"] > FORMAT_VERSION:
                raise UnreadableBaselineError(
                    f"the baseline has format version {state['format_version']}, and this "
                    f"Boltwatch reads up to {FORMAT_VERSION}: upgrade Boltwatch"
                )
            summary = BaselineSummary.model_validate(state["summary"])
            channels = ChannelChoice.model_validate(state["source"])
            return cls(
                channels,
                _restore_extractor(state["extractor"], summary, channels),
                registry.restore(state["detector"]),
                {name: registry.restore(each) for name, each in state["diagnoses"].items()},
                dict(state["tight_hz"]),
                summary,
                state["healthy_band"] and HealthyBand(**state["healthy_band"]),
            )
        except UnreadableBaselineError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise UnreadableBaselineError(f"not a whole Boltwatch baseline: {error!r}") from error


def _restore_extractor(
    state: State, summary: BaselineSummary, channels: ChannelChoice
) -> Extractor:
    """The summary counts tracked points as rows, so their number of pictures tells them apart."""
    kinds = {name: kind for kind, name in KIND_NAMES.items()}
    kind = "points" if channels.pictures else kinds[summary.kind]
    if kind in ROW_EXTRACTORS:
        return ROW_EXTRACTORS[kind].from_state(state)
    return SpectralExtractor.from_state(state, kind)


def unjudged(error: InvalidMeasurementError) -> Assessment:
    """The assessment of a record that gave no features."""
    if isinstance(error, IdleError):
        return Assessment(verdict="idle", reason=str(error))
    cause: Cause | None = "sensor" if isinstance(error, SensorFaultError) else None
    return Assessment(verdict="invalid", reason=str(error), cause=cause)


def describe_modes(
    features: Features,
    shift_ratios: Floats,
    shapes: Floats | None = None,
    shape_changes: Mapping[int, float] | None = None,
) -> tuple[Mode, ...]:
    """The modes that were found, with null for whatever is not known."""
    columns = [features.frequencies_hz, features.damping_ratios, features.uncertainties_hz]
    table = np.array([*columns, shift_ratios])
    rows = np.where(np.isfinite(table), table, np.array(None)).T.tolist()
    entries = {} if shapes is None else dict(enumerate(shapes.tolist()))
    entries = {index: shape for index, shape in entries.items() if math.isfinite(sum(shape))}
    return tuple(
        Mode(
            number=index + 1,
            frequency_hz=frequency_hz,
            damping_ratio=damping_ratio,
            uncertainty_hz=uncertainty_hz,
            shift_ratio=shift_ratio,
            shape=entries.get(index),
            shape_change_ratio=(shape_changes or {}).get(index),
        )
        for index, (frequency_hz, damping_ratio, uncertainty_hz, shift_ratio) in enumerate(rows)
        if frequency_hz is not None
    )


def _diagnose(diagnosis: Diagnosis[Any], features: Features) -> Any:
    if features.is_of_another_test:  # It would read another amplitude as another torque.
        return None
    try:
        return diagnosis.diagnose(features)
    except InvalidMeasurementError:
        return None

"""From labelled records to a baseline."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from statistics import mode
from typing import Any, Self

import numpy as np

from boltwatch.models import registry
from boltwatch.models.baseline import Baseline, describe_modes
from boltwatch.models.channels import ChannelChoice
from boltwatch.models.diagnoses.interface import Diagnosis
from boltwatch.models.errors import InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.extraction.interface import KIND_NAMES, Extractor, check_kind
from boltwatch.models.extraction.learning import SAMPLE_RECORDS, learn_extractor
from boltwatch.models.features import Features, Labels
from boltwatch.models.modal.shapes import signed, typical_shapes
from boltwatch.models.self_check import (
    check_held_out,
    describe_healthy_torques,
    describe_held_out,
    describe_misses,
    refuse_if_unsound,
)
from boltwatch.models.settings import TrainingSettings
from boltwatch.models.signal.checks import describe_masked_band
from boltwatch.models.signal.survey import spread_over
from boltwatch.models.statistics import column_medians
from boltwatch.models.summary import BaselineSummary, HealthyBand, LeftOut
from boltwatch.records.record import Conditions, Kind, Record

FEWEST_HEALTHY = 5


@dataclass(frozen=True)
class LabelledRecord:
    """A record to learn from, which is loaded each time it is needed."""

    load: Callable[[], Record]
    conditions: Conditions = Conditions()
    """What they state wins over the record's own."""
    labels: Labels = Labels()

    @classmethod
    def of(
        cls, record: Record, conditions: Conditions = Conditions(), labels: Labels = Labels()
    ) -> Self:
        """For a record that is in memory already."""
        return cls(lambda: record, conditions, labels)


@dataclass(frozen=True)
class _TrainingSet:
    """The records, with the kind and the channels that the baseline will have."""

    records: Sequence[LabelledRecord]
    kind: Kind
    channels: ChannelChoice

    @classmethod
    def of(cls, records: Sequence[LabelledRecord], reference: str | None) -> Self:
        """Ask several, so that one odd file at the start does not make all the others look odd."""
        healthy = [each for each in records if each.labels.healthy]
        if not healthy:
            raise TrainingRefusedError("there is no healthy record to learn from")
        sample = [healthy[index].load() for index in spread_over(len(healthy))]
        layouts = [(record.kind, len(getattr(record, "channels", ()))) for record in sample]
        alike = list(compress(sample, (layout == mode(layouts) for layout in layouts)))
        return cls(records, alike[0].kind, ChannelChoice.of(alike, reference))

    def arranged(self, index: int) -> Record:
        """Raises `InvalidMeasurementError`."""
        record = self.records[index].load()
        check_kind(record, self.kind)
        return self.channels.arrange(record.under(self.records[index].conditions))

    def healthy(self) -> Iterator[Record]:
        """At least one, ordered so that any first few span the whole of training."""
        golden_ratio = (5**0.5 - 1) / 2
        indices = np.argsort(np.arange(len(self.records)) * golden_ratio % 1).tolist()
        indices = [index for index in indices if self.records[index].labels.healthy]
        left_out = []
        for index in indices:
            try:
                yield self.arranged(index)
            except InvalidMeasurementError as error:
                left_out.append(LeftOut(index=index, reason=str(error)))
        if len(left_out) == len(indices):
            raise _too_few(0, left_out)


def train_baseline(
    records: Sequence[LabelledRecord],
    settings: TrainingSettings = TrainingSettings(),  # noqa: B008
    reference: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Baseline:
    """Train the chosen detector, and every diagnosis that the labels and settings allow.

    `records` are in the order measured, and only a few are held at once. The first healthy ones
    name the channels. `reference` is a channel's name or number, or ``none``; by default it is
    the one that they state or show. Raises `TrainingRefusedError`, saying why.
    """
    training = _TrainingSet.of(records, reference)
    detector = registry.new_detector(settings, training.kind)
    possible = registry.new_diagnoses(settings, [record.labels for record in records])
    with_curves = detector.uses_curve or any(each.uses_curve for each in possible.values())
    extractor = learn_extractor(training.kind, training.healthy())
    extracted, left_out = _extract_all(training, extractor, with_curves, progress)
    steadied = extractor.steadied([f for i, f in extracted.items() if records[i].labels.healthy])
    if steadied is not extractor:
        extractor = steadied
        extracted, left_out = _extract_all(training, extractor, with_curves, progress)
    for index, each in list(extracted.items()):
        if each.doubt and records[index].labels.healthy:
            left_out.append(LeftOut(index=index, reason=each.doubt))
            del extracted[index]
    features, labels = list(extracted.values()), [records[index].labels for index in extracted]
    if (count := sum(label.healthy for label in labels)) < FEWEST_HEALTHY:
        raise _too_few(count, left_out)

    detector = detector.fit(features, labels)
    held_out = check_held_out(settings, features, labels)
    indices = list(extracted)
    for index in (indices[place] for place in set(detector.outliers_)):
        left_out.append(LeftOut(index=index, reason="unlike the other healthy records"))
        del extracted[index]
    features, labels = list(extracted.values()), [records[index].labels for index in extracted]
    healthy_indices = [index for index in extracted if records[index].labels.healthy]
    healthy = [extracted[index] for index in healthy_indices]
    refuse_if_unsound(detector, healthy)
    diagnoses, untrained = _fit_diagnoses(settings, features, labels)
    notes = [training.channels.reason, *detector.notes_, *untrained, describe_held_out(held_out)]
    damaged = [each for each, label in zip(features, labels, strict=True) if not label.healthy]
    notes += [describe_misses(detector, damaged), describe_healthy_torques(labels)]

    usual = _median_features(healthy)
    shapes = [each.shapes for each in healthy if each.shapes]
    usual_shapes = signed(typical_shapes(shapes)) if shapes else None
    masked_band = None
    if usual.frequencies_hz.size:
        sound = training.arranged(next(i for i in indices if records[i].labels.healthy))
        masked_band = describe_masked_band(sound, np.nanmax(usual.frequencies_hz))
    assemblies = list(dict.fromkeys(a for each in healthy if (a := each.conditions.assembly)))
    summary = BaselineSummary(
        detector=settings.detector,
        kind=KIND_NAMES["features" if training.kind == "points" else training.kind],
        settings=settings,
        modes=describe_modes(usual, np.full_like(usual.frequencies_hz, np.nan), usual_shapes),
        responses=training.channels.response_names,
        records_used=len(features),
        healthy_records=len(healthy),
        left_out=tuple(sorted(left_out, key=lambda each: each.index)),
        held_back=held_out,
        levels_rms=_extent(each.level_rms for each in healthy),
        temperatures_c=_extent(each.conditions.temperature_c for each in healthy),
        speeds_rpm=_extent(each.speed_rpm for each in healthy),
        assemblies=tuple(assemblies),
        diagnoses=tuple(diagnoses),
        torque_range_nm=_extent(each.torque_nm for each in labels if "torque" in diagnoses),
        deafness=masked_band,
        notes=tuple(filter(None, [*notes, masked_band])),
    )
    tight_hz = {
        name: column_medians([f.frequencies_hz for f in healthy if f.conditions.assembly == name])
        for name in assemblies
    }
    sample = healthy_indices[:: -(-len(healthy) // SAMPLE_RECORDS)]
    band = HealthyBand.of(
        extracted[i]
        if extracted[i].curve
        else extractor.extract(training.arranged(i), frozenset(), True)
        for i in sample
    )
    return Baseline(training.channels, extractor, detector, diagnoses, tight_hz, summary, band)


def _extract_all(
    training: _TrainingSet,
    extractor: Extractor,
    with_curves: bool,
    progress: Callable[[int, int], None] | None,
) -> tuple[dict[int, Features], list[LeftOut]]:
    """The features of the usable records, by index, and why the others are not."""
    extracted, left_out = {}, []
    for index in range(len(training.records)):
        try:
            extracted[index] = extractor.extract(training.arranged(index), frozenset(), with_curves)
        except InvalidMeasurementError as error:
            left_out.append(LeftOut(index=index, reason=str(error)))
        if progress:
            progress(index + 1, len(training.records))
    return extracted, left_out


def _too_few(count: int, left_out: Sequence[LeftOut]) -> TrainingRefusedError:
    why = (
        f"; {len(left_out)} were left out, the first because {left_out[0].reason}"
        if left_out
        else ""
    )
    return TrainingRefusedError(
        f"too few usable healthy records: {count}, where about 30 make a good baseline{why}"
    )


def _fit_diagnoses(
    settings: TrainingSettings, features: Sequence[Features], labels: Sequence[Labels]
) -> tuple[dict[str, Diagnosis[Any]], list[str]]:
    """A diagnosis that cannot be trained costs a note, not the baseline."""
    fitted, notes = {}, []
    for name, diagnosis in registry.new_diagnoses(settings, labels).items():
        try:
            fitted[name] = diagnosis.fit(features, labels)
        except TrainingRefusedError as error:
            notes.append(f"no {name} diagnosis: {error}")
    return fitted, notes


def _median_features(features: Sequence[Features]) -> Features:
    return Features(
        column_medians([each.frequencies_hz for each in features]),
        column_medians([each.damping_ratios for each in features]),
        column_medians([each.uncertainties_hz for each in features]),
    )


def _extent(values: Iterable[float | None]) -> tuple[float, float] | None:
    known = [value for value in values if value is not None]
    return (min(known), max(known)) if known else None

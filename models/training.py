"""From labelled examples to a baseline."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from boltwatch.models import registry
from boltwatch.models.baseline import Baseline, describe_modes
from boltwatch.models.detectors.auto import AutoDetector
from boltwatch.models.detectors.interface import Detector
from boltwatch.models.diagnoses.interface import Diagnosis
from boltwatch.models.errors import InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.extraction.kinds import KINDS, check_kind
from boltwatch.models.extraction.learning import learn_spectral_extractor
from boltwatch.models.extraction.rows import RowExtractor
from boltwatch.models.extraction.spectral import SpectralExtractor
from boltwatch.models.features import Features
from boltwatch.models.measurements import (
    Example,
    FeatureRow,
    FrequencyResponse,
    Labels,
    Measurement,
    Signals,
)
from boltwatch.models.settings import TrainingSettings
from boltwatch.models.signal.audibility import describe_masked_band
from boltwatch.models.state import State
from boltwatch.models.statistics import column_medians
from boltwatch.models.summary import BaselineSummary, HealthyBand, HeldBackCheck, LeftOut

FEWEST_HEALTHY = 5
SAMPLE_RECORDS = 20
"""The most from which the modes are found, and the healthy band is drawn."""
HELD_BACK_SHARE = 0.2

Extractor = SpectralExtractor | RowExtractor


def train_baseline(
    examples: Sequence[Example],
    settings: TrainingSettings = TrainingSettings(),  # noqa: B008
    *,
    source: State | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Baseline:
    """Train the chosen detector, and every diagnosis that the labels and settings allow.

    `examples` are in the order measured. They may be loaded on each access, and only a few are
    held at once. Raises `TrainingRefusedError`, saying why.
    """
    kind, extractor = _learn_extractor(examples, settings)
    indices, features, labels, left_out = _extract_all(examples, kind, extractor, progress)
    healthy = [each for each, label in zip(features, labels, strict=True) if label.healthy]
    if len(healthy) < FEWEST_HEALTHY:
        raise _too_few(len(healthy), left_out)

    detector = registry.new_detector(settings, healthy[0]).fit(features, labels)
    held_back = _check_held_back(settings, features, labels)
    outliers = detector.outliers_ if isinstance(detector, AutoDetector) else []
    left_out += [
        LeftOut(index=indices[i], reason="unlike the other healthy records") for i in outliers
    ]
    features = [each for i, each in enumerate(features) if i not in outliers]
    labels = [each for i, each in enumerate(labels) if i not in outliers]
    healthy = [each for each, label in zip(features, labels, strict=True) if label.healthy]
    diagnoses, notes = _fit_diagnoses(settings, features, labels)

    usual = _median_features(healthy)
    masked_band = None
    if kind == KINDS[Signals] and usual.frequencies_hz.size:
        sound = next(i for i in indices if examples[i].labels.healthy)
        masked_band = describe_masked_band(
            examples[sound].measurement, np.nanmax(usual.frequencies_hz)
        )
    assemblies = list(dict.fromkeys(a for each in healthy if (a := each.conditions.assembly)))
    summary = BaselineSummary(
        detector=settings.detector,
        kind=kind,
        settings=settings,
        modes=describe_modes(usual, np.full_like(usual.frequencies_hz, np.nan)),
        records_used=len(features),
        healthy_records=len(healthy),
        left_out=tuple(sorted(left_out, key=lambda each: each.index)),
        held_back=held_back,
        levels_rms=_extent(each.level_rms for each in healthy),
        temperatures_c=_extent(each.conditions.temperature_c for each in healthy),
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
    band = _healthy_band(healthy)
    return Baseline(extractor, detector, diagnoses, tight_hz, summary, band, source or {})


def _learn_extractor(
    examples: Sequence[Example], settings: TrainingSettings
) -> tuple[str, Extractor]:
    first = [type(measurement) for measurement in islice(_healthy(examples), 3)]
    if not first:
        raise _too_few(0, [])
    kind = Counter(first).most_common(1)[0][0]
    alike = (each for each in _healthy(examples) if isinstance(each, kind))
    if kind is FeatureRow:
        return KINDS[kind], RowExtractor.learn([r for r in alike if isinstance(r, FeatureRow)])
    return KINDS[kind], learn_spectral_extractor(islice(alike, SAMPLE_RECORDS), settings)


def _healthy(examples: Sequence[Example]) -> Iterator[Measurement]:
    """The healthy measurements, ordered so that any first few span the whole of training."""
    golden_ratio = (5**0.5 - 1) / 2
    for index in np.argsort(np.arange(len(examples)) * golden_ratio % 1).tolist():
        try:
            example = examples[index]
        except InvalidMeasurementError:
            continue
        if example.labels.healthy:
            yield example.measurement


def _extract_all(
    examples: Sequence[Example],
    kind: str,
    extractor: Extractor,
    progress: Callable[[int, int], None] | None,
) -> tuple[list[int], list[Features], list[Labels], list[LeftOut]]:
    def reload_curve(index: int) -> FrequencyResponse:
        assert isinstance(extractor, SpectralExtractor)
        return extractor.curve(examples[index].measurement)

    indices, features, labels, left_out = [], [], [], []
    for index in range(len(examples)):
        try:
            example = examples[index]
            check_kind(example.measurement, kind)
            extracted = extractor.extract(example.measurement, example.conditions)
            if extracted.doubt and example.labels.healthy:
                raise InvalidMeasurementError(extracted.doubt)
        except InvalidMeasurementError as error:
            left_out.append(LeftOut(index=index, reason=str(error)))
        else:
            if extracted.estimate_curve:  # It would keep the raw record in memory.
                extracted = replace(extracted, estimate_curve=partial(reload_curve, index))
            indices.append(index)
            features.append(extracted)
            labels.append(example.labels)
        if progress:
            progress(index + 1, len(examples))
    return indices, features, labels, left_out


def _too_few(count: int, left_out: Sequence[LeftOut]) -> TrainingRefusedError:
    why = (
        f"; {len(left_out)} were left out, the first because {left_out[0].reason}"
        if left_out
        else ""
    )
    return TrainingRefusedError(
        f"too few usable healthy records: {count}, where about 30 make a good baseline{why}"
    )


def _check_held_back(
    settings: TrainingSettings, features: Sequence[Features], labels: Sequence[Labels]
) -> HeldBackCheck | None:
    """Score the last fifth of each assembly's healthy records on a detector trained without."""
    takes: dict[str | None, list[int]] = {}
    for index, (each, label) in enumerate(zip(features, labels, strict=True)):
        if label.healthy:
            takes.setdefault(each.conditions.assembly, []).append(index)
    held = {i for take in takes.values() for i in take[::-1][: int(HELD_BACK_SHARE * len(take))]}
    rest = [index for index in range(len(features)) if index not in held]
    if not held:
        return None
    try:
        detector: Detector = registry.new_detector(settings, features[0])
        detector.fit([features[index] for index in rest], [labels[index] for index in rest])
        scores = np.array([detector.score(features[index]) for index in held])
    except (TrainingRefusedError, InvalidMeasurementError):
        return None
    return HeldBackCheck(
        records=len(scores),
        flagged=int(np.count_nonzero(scores > 1)),
        median_score=float(np.median(scores)),
        largest_score=scores.max(),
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


def _healthy_band(healthy: Sequence[Features]) -> HealthyBand | None:
    every = -(-len(healthy) // SAMPLE_RECORDS)
    curves = [curve for each in healthy[::every] if (curve := each.curve)]
    if not curves:
        return None
    magnitudes = [np.abs(curve.values) for curve in curves]
    return HealthyBand(curves[0].frequencies_hz, *np.percentile(magnitudes, [5, 50, 95], axis=0))

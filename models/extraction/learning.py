"""Learn from the healthy examples how to extract features from their kind of measurement."""

import statistics
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from boltwatch.models.errors import InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.extraction.faults import outline_of
from boltwatch.models.extraction.interface import Extractor
from boltwatch.models.extraction.rows import ROW_EXTRACTORS
from boltwatch.models.extraction.spectral import SOURCES, Source, SpectralExtractor, scaled
from boltwatch.models.extraction.spectrum_shape import SpectrumShape
from boltwatch.models.modal.discovery import confirm_modes, find_candidates
from boltwatch.models.modal.lines import TINY, Lines
from boltwatch.models.settings import Tolerances
from boltwatch.records.inference import infer_excitation, tone_hz
from boltwatch.records.record import Kind, Record, TimeRecord

SAMPLE_RECORDS = 20
"""The most from which the modes are found, and the healthy band is drawn."""
MOST_SAMPLE_BYTES = 32 * 2**20
FEWEST_SAMPLES = 5
TRUE_PEAK_DB = 10.0
CROWDED_PEAKS_PER_MODE = 1.5
BAND_BEYOND_MODES = 1.3
"""Leaves room to follow the highest mode as far up as the search reaches."""


def learn_extractor(kind: Kind, healthy: Iterable[Any], tolerances: Tolerances) -> Extractor:
    """From arranged records of one kind. Modes are found in as many as memory allows."""
    if kind in ROW_EXTRACTORS:
        return ROW_EXTRACTORS[kind].learn(list(healthy))
    return _learn_modes(kind, _take_sample(healthy), tolerances)


def _learn_modes(kind: Kind, sample: list[Any], tolerances: Tolerances) -> SpectralExtractor:
    source = _usual_source([SOURCES[kind].like(record) for record in sample])
    usable, spectra, fault = [], [], None
    for measurement in sample:
        try:
            spectra.append(source.lines(measurement))
        except InvalidMeasurementError as error:
            fault = error
        else:
            usable.append(measurement)
    if 2 * len(usable) < len(sample):
        raise TrainingRefusedError(f"most of the healthy records are invalid: {fault}")

    _refuse_sine(usable[0])
    scales = np.median([_typical_sizes(lines) for lines in spectra], axis=0) + TINY
    spectra = [scaled(lines, scales) for lines in spectra]
    peaks = find_candidates(spectra)
    modes = confirm_modes(spectra, peaks)
    if modes is None:
        raise TrainingRefusedError(
            "no mode shows in the healthy records: they need broadband excitation (noise or "
            "impacts), working sensors, and a length of ten cycles or more of the lowest mode"
        )
    true_peaks = int(np.count_nonzero(peaks.prominences_db > TRUE_PEAK_DB))
    is_crowded = spectra[0].is_ambient and true_peaks > CROWDED_PEAKS_PER_MODE * int(
        modes.dependable.sum()
    )
    top_hz = np.sort(peaks.poles_hz if is_crowded else modes.poles_hz)[-1]
    source = source.up_to(BAND_BEYOND_MODES * top_hz.real + 3 * abs(top_hz.imag))
    grid_hz = source.curve(usable[0]).frequencies_hz
    extractor = SpectralExtractor(
        source,
        scales,
        modes,
        spectra[0].spacing_hz(modes.poles_hz.real),
        grid_hz,
        np.median([outline_of(lines, grid_hz[-1]) for lines in spectra], axis=0),
        shape=None,
    )
    if not is_crowded:
        return extractor
    curves = [extractor.curve(measurement) for measurement in usable]
    return replace(extractor, shape=SpectrumShape.learn(curves, tolerances.thermal_shift))


def _refuse_sine(record: Record) -> None:
    if isinstance(record, TimeRecord) and infer_excitation(record) == "sine":
        pitch = f" of {frequency_hz:.4g} Hz" if (frequency_hz := tone_hz(record)) else ""
        raise TrainingRefusedError(
            f"the excitation is a sine{pitch}. At one frequency, "
            "loosening cannot be told from temperature or a sensor's gain: use noise or impacts, "
            "or train on point positions filmed under the sine"
        )


def _take_sample(records: Iterable[Record]) -> list[Any]:
    sample, size_bytes = [], 0
    for record in islice(records, SAMPLE_RECORDS):
        sample.append(record)
        size_bytes += record.size_bytes
        if size_bytes > MOST_SAMPLE_BYTES and len(sample) >= FEWEST_SAMPLES:
            break
    return sample


def _usual_source(sources: list[Source]) -> Source:
    # Lengths may all differ, so whether the records are impacts is put to the vote first.
    is_steady = 2 * sum(each.is_steady for each in sources) > len(sources)
    return statistics.mode(each for each in sources if each.is_steady == is_steady)


def _typical_sizes(lines: Lines) -> np.ndarray:
    return np.asarray(np.median(np.abs(lines.responses), axis=1), np.float64)

"""Learn from the healthy examples how to extract features from their kind of measurement."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from boltwatch.models.errors import InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.extraction.faults import outline_of
from boltwatch.models.extraction.responses import ResponseSource
from boltwatch.models.extraction.signals import SignalSource
from boltwatch.models.extraction.spectral import Source, SpectralExtractor, scaled
from boltwatch.models.extraction.spectrum_shape import SpectrumShape
from boltwatch.models.measurements import FrequencyResponse, Measurement, Signals
from boltwatch.models.modal.discovery import confirm_modes, find_candidates
from boltwatch.models.modal.lines import TINY, Lines
from boltwatch.models.settings import Tolerances

MOST_SAMPLE_BYTES = 32 * 2**20
FEWEST_SAMPLES = 5
TRUE_PEAK_DB = 10.0
SINE_SHARE = 0.95
"""Of the excitation's power, within `SINE_LINES` of its peak."""
SINE_LINES = 12
CROWDED_PEAKS_PER_MODE = 1.5
BAND_BEYOND_MODES = 1.3
"""Leaves room to follow the highest mode as far up as the search reaches."""


def learn_spectral_extractor(
    healthy: Iterable[Measurement], tolerances: Tolerances
) -> SpectralExtractor:
    """Find the modes in as many of these time records or responses as memory allows."""
    sample = _take_sample(healthy)
    source = _usual_source(sample)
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

    _refuse_sine(spectra[0])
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


def _refuse_sine(lines: Lines) -> None:
    if lines.reference is None:
        return
    powers = lines.powers[0]
    top = int(powers.argmax())
    peak = powers[max(top - SINE_LINES, 0) : top + SINE_LINES + 1]
    if peak.sum() > SINE_SHARE * powers.sum() and top > SINE_LINES:
        raise TrainingRefusedError(
            f"the excitation is a sine of {lines.frequencies_hz[top]:.4g} Hz. At one frequency, "
            "loosening cannot be told from temperature or a sensor's gain: use noise or impacts, "
            "or train on point positions filmed under the sine"
        )


def _take_sample(measurements: Iterable[Measurement]) -> list[Measurement]:
    sample: list[Measurement] = []
    size = 0
    for measurement in measurements:
        assert isinstance(measurement, Signals | FrequencyResponse)
        sample.append(measurement)
        size += (
            measurement.samples if isinstance(measurement, Signals) else measurement.values
        ).nbytes
        if size > MOST_SAMPLE_BYTES and len(sample) >= FEWEST_SAMPLES:
            break
    return sample


def _usual_source(sample: list[Measurement]) -> Source:
    sources: list[Source] = []
    for measurement in sample:
        if isinstance(measurement, FrequencyResponse):
            sources.append(ResponseSource.like(measurement))
        elif isinstance(measurement, Signals):
            sources.append(SignalSource.like(measurement))
    # Lengths may all differ, so whether the records are impacts is put to the vote first.
    steady = [each for each in sources if isinstance(each, SignalSource) and each.is_steady]
    sources = [each for each in sources if (each in steady) == (2 * len(steady) > len(sources))]
    return Counter(sources).most_common(1)[0][0]


def _typical_sizes(lines: Lines) -> np.ndarray:
    return np.asarray(np.median(np.abs(lines.responses), axis=1), np.float64)

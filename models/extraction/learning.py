"""Learn from the healthy examples how to extract features from their kind of measurement."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.errors import IdleError, InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.extraction.faults import outline_of
from boltwatch.models.extraction.interface import Extractor
from boltwatch.models.extraction.rows import ROW_EXTRACTORS
from boltwatch.models.extraction.spectral import (
    ENOUGH_MODES,
    SOURCES,
    Source,
    SpectralExtractor,
    scaled,
)
from boltwatch.models.machine.idleness import TOO_QUIET
from boltwatch.models.modal.bands import band_edges
from boltwatch.models.modal.candidates import find_candidates
from boltwatch.models.modal.discovery import confirm_modes
from boltwatch.models.modal.lines import TINY, Lines
from boltwatch.models.modal.profiles import PeakProfiles
from boltwatch.models.modal.tracking import KnownModes, track_modes
from boltwatch.records.inference import infer_excitation, tone_hz
from boltwatch.records.record import Kind, Record, TimeRecord

SAMPLE_RECORDS = 20
"""The most from which the modes are found, and the healthy band is drawn."""
MOST_SAMPLE_BYTES = 32 * 2**20
FEWEST_SAMPLES = 5
CROWDED_PEAKS_PER_MODE = 1.5
WATCHED_SHARE = 0.005
"""Of the response. Above the last peak that carries so much lies mostly rattle and noise."""
BAND_BEYOND_MODES = 1.3
"""Leaves room to follow the highest mode as far up as the search reaches."""


@dataclass(frozen=True)
class _ScaledSpectra(Sequence[Lines]):
    """Each is made anew when asked for, since fitted lines keep several times their own size."""

    unscaled: Sequence[Lines]
    scales: Floats

    def __len__(self) -> int:
        return len(self.unscaled)

    def __getitem__(self, index: Any) -> Any:
        return scaled(self.unscaled[int(index)], self.scales)


def learn_extractor(kind: Kind, healthy: Iterable[Any]) -> Extractor:
    """From arranged records of one kind. Modes are found in as many as memory allows."""
    if kind in ROW_EXTRACTORS:
        return ROW_EXTRACTORS[kind].learn(list(healthy))
    return _learn_modes(kind, _take_sample(healthy))


def _learn_modes(kind: Kind, sample: list[Any]) -> SpectralExtractor:
    source = _usual_source([SOURCES[kind].like(record) for record in sample]).knowing(sample)
    usable, spectra = _usable(source, sample)

    _refuse_sine(usable[0])
    scales = np.median([_typical_sizes(lines) for lines in spectra], axis=0) + TINY
    spectra = _ScaledSpectra(spectra, scales)
    peaks = find_candidates(spectra)
    modes = confirm_modes(spectra, peaks)
    true_peaks_hz = peaks.true_poles_hz
    if not (modes.poles_hz.size or true_peaks_hz.size):
        raise TrainingRefusedError(
            "no mode shows in the healthy records: they need broadband excitation (noise or "
            "impacts), working sensors, and a length of ten cycles or more of the lowest mode"
        )
    dependable = int(modes.dependable.sum())
    is_crowded = spectra[0].is_ambient and len(true_peaks_hz) > CROWDED_PEAKS_PER_MODE * dependable
    watches_spectrum = is_crowded or dependable < ENOUGH_MODES
    shares = peaks.shares(true_peaks_hz)
    is_watched = is_crowded | (shares >= min(WATCHED_SHARE, shares.max(initial=0)))
    top_hz = np.sort([*modes.poles_hz, *true_peaks_hz[is_watched & watches_spectrum]])[-1]
    del spectra  # Those of the whole band are the larger part of a training's memory.
    source = source.up_to(BAND_BEYOND_MODES * top_hz.real + 3 * abs(top_hz.imag))
    source = source.knowing(sample)  # Within that band, other spikes stand out.
    grid_hz = source.curve(usable[0]).frequencies_hz
    spectra = _ScaledSpectra(_usable(source, usable)[1], scales)
    return SpectralExtractor(
        source,
        scales,
        modes,
        spectra[0].spacing_hz(modes.poles_hz.real),
        grid_hz,
        np.median([outline_of(lines, grid_hz[-1]) for lines in spectra], axis=0),
        band_edges_hz=band_edges(spectra[0]),
        watches_spectrum=watches_spectrum,
        profiles=_learn_profiles(spectra, modes),
    )


def _usable(source: Source, sample: list[Any]) -> tuple[list[Any], Sequence[Lines]]:
    """The records that are neither idle nor faulty, and their lines."""
    usable, spectra, faults, idleness = [], [], [], TOO_QUIET
    for record in sample:
        try:
            lines = source.lines(record)
        except IdleError as error:
            idleness = str(error)
        except InvalidMeasurementError as error:
            faults.append(error)
        else:
            if not lines.is_quiet:
                usable.append(record)
                spectra.append(lines)
    if len(usable) < len(faults):
        raise TrainingRefusedError(
            f"most of the healthy records are invalid: {faults[-1]}. Mend that and record again, "
            "or choose only the sound channels"
        )
    if not usable:
        raise TrainingRefusedError(f"the healthy records are idle: {idleness}")
    return usable, spectra


def _learn_profiles(spectra: Sequence[Lines], modes: KnownModes) -> PeakProfiles | None:
    if not (spectra[0].is_ambient and modes.poles_hz.size):
        return None
    found_hz = np.array([track_modes(lines, modes).poles_hz.real for lines in spectra])
    shapes = (
        np.ones((len(modes.poles_hz), 1), np.complex128) if modes.shapes is None else modes.shapes
    )
    return PeakProfiles.learn(spectra, modes.poles_hz, found_hz, shapes)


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

"""`identify`: the modes that a baseline would watch, with their shapes and uncertainties."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np

from boltwatch.arguments import ChannelName, Source, as_reference, as_sources, in_python_terms
from boltwatch.models.arrays import Complexes, Floats, Mask
from boltwatch.models.channels import ChannelChoice
from boltwatch.models.errors import InvalidMeasurementError, ModelError, TrainingRefusedError
from boltwatch.models.extraction.learning import learn_extractor
from boltwatch.models.extraction.spectral import SpectralExtractor, scaled
from boltwatch.models.modal.fitting import fit_poles
from boltwatch.models.modal.lines import Lines, PoleFits
from boltwatch.models.modal.shapes import fit_shapes
from boltwatch.models.modal.tracking import SURE_CLARITY, track_modes
from boltwatch.models.signal.checks import MIN_SAMPLES
from boltwatch.records.errors import BadInputError
from boltwatch.records.inference import infer_excitation
from boltwatch.records.record import Channel, FrequencyRecord, TimeRecord
from boltwatch.signals import as_record

_FEWEST_SPECTRA = 8
"""Fewer spectra of random vibration are too rough, on average, to tell peaks from chance."""
_SPIKE_HALF_WIDTH_LINES = 2
_SPIKE_SIDE_LINES = 25
_SPIKE_POWER_RATIO = 25.0
"""Over the median nearby. Noise alone all but never passes this."""
_FREQUENCY_BIAS = 0.003
_DAMPING_BIAS = 0.01
"""In half-widths of a peak: what pooling its lines costs a fit, however many records there are."""


@dataclass(frozen=True, eq=False, repr=False)
class IdentifiedMode:
    """One mode. Each uncertainty is a standard error of the mean over the records.

    Attributes
    ----------
    frequency_hz, uncertainty_hz : float
        The undamped natural frequency.
    damping_ratio, damping_uncertainty : float
        As a share of critical damping, so that 0.01 is 1 %.
    shape : ndarray of complex, shape (responses,), or None
        Each response in its SI unit, over the largest. None with one response. Magnitudes whose
        phase is unknown give a shape without signs.
    shape_uncertainty : ndarray, shape (responses,), or None
        The RMS size of each entry's complex error.
    records : int
        How many of the records showed it.
    """

    frequency_hz: float
    uncertainty_hz: float
    damping_ratio: float
    damping_uncertainty: float
    shape: Complexes | None
    shape_uncertainty: Floats | None
    records: int

    def __str__(self) -> str:
        text = (
            f"{self.frequency_hz:.6g} +- {self.uncertainty_hz:.2g} Hz, "
            f"damping {100 * self.damping_ratio:.3g} +- {100 * self.damping_uncertainty:.2g} %"
        )
        if self.shape is None:
            return text
        return f"{text}, shape {' '.join(f'{entry:+.2f}' for entry in self.shape.real)}"

    def __repr__(self) -> str:
        return f"<IdentifiedMode: {self}>"


class Modes(Sequence[IdentifiedMode]):
    """A sequence of `IdentifiedMode`, in rising order of frequency.

    Attributes
    ----------
    channels : tuple of Channel
        The responses, in the order of each shape's entries.
    """

    def __init__(self, modes: Iterable[IdentifiedMode], channels: tuple[Channel, ...]) -> None:
        self._modes = tuple(sorted(modes, key=lambda mode: mode.frequency_hz))
        self.channels = channels

    @property
    def frequencies_hz(self) -> Floats:
        """Shape (modes,)."""
        return np.array([mode.frequency_hz for mode in self])

    @property
    def damping_ratios(self) -> Floats:
        """Shape (modes,)."""
        return np.array([mode.damping_ratio for mode in self])

    def __len__(self) -> int:
        return len(self._modes)

    @overload
    def __getitem__(self, index: int) -> IdentifiedMode: ...
    @overload
    def __getitem__(self, index: slice) -> "Modes": ...
    def __getitem__(self, index: int | slice) -> "IdentifiedMode | Modes":
        if isinstance(index, slice):
            return Modes(self._modes[index], self.channels)
        return self._modes[index]

    def __repr__(self) -> str:
        heading = f"<Modes of {', '.join(map(str, self.channels))}:"
        return "\n  ".join([heading, *map(str, self)]) + ">"


@dataclass(frozen=True, eq=False)
class _Sighting:
    """One mode in one record."""

    pole_hz: complex
    uncertainty_hz: float
    shape: Complexes
    shape_errors: Floats

    def scaled_to(self, response: int) -> tuple[Complexes, Floats]:
        """The shape with a 1 at `response`, and the RMS of each entry's complex error."""
        shape = self.shape / self.shape[response]
        errors = np.hypot(self.shape_errors, np.abs(shape) * self.shape_errors[response])
        errors[response] = 0
        return shape, errors / abs(self.shape[response])


@in_python_terms()
def identify(records: Source | Iterable[Source], *, reference: ChannelName | None = None) -> Modes:
    """Find up to 12 modes, with no bands or model order given.

    Parameters
    ----------
    records : Record, str or Path, or an iterable of them
        Time records or frequency responses of one structure in one state. They are not cut.
    reference : str or int, optional
        As for `frequency_response`. Give ``"none"`` if every channel is a response.

    Returns
    -------
    Modes
        Those that show in most of the records. Where the records differ by more than their own
        uncertainties explain, the uncertainty follows their scatter.

    Raises
    ------
    ModelError
        If no mode shows, or a record has a sensor fault or is unlike the first.
    """
    arranged = _arranged(as_sources(records), as_reference(reference))
    try:
        extractor = learn_extractor(arranged[0].kind, _spectra_to_search(arranged))
    except TrainingRefusedError as error:
        raise ModelError(str(error).replace("healthy records", "records")) from None
    assert isinstance(extractor, SpectralExtractor)
    sightings: dict[int, list[_Sighting]] = {}
    for index, record in enumerate(arranged):
        try:
            for mode, sighting in _sight_modes(record, extractor, len(arranged)):
                sightings.setdefault(mode, []).append(sighting)
        except InvalidMeasurementError as error:
            raise ModelError(f"records[{index}]: {error}") from None
    modes = [_combined(seen) for seen in sightings.values() if 2 * len(seen) > len(arranged)]
    if not modes:
        raise ModelError("no mode shows in most of the records: are they of one structure?")
    return Modes(modes, tuple(c for c in arranged[0].channels if c.role == "response"))


def _arranged(sources: Sequence[Source], reference: str | None) -> list[Any]:
    records = [as_record(source) for source in sources]
    if {type(record) for record in records} not in ({TimeRecord}, {FrequencyRecord}):
        raise BadInputError("records must all be time records, or all frequency responses")
    channels = ChannelChoice.of(records, reference)
    return [channels.arrange(record) for record in records]


def _is_cut_for_search(record: TimeRecord | FrequencyRecord, count: int) -> bool:
    is_few = count < _FEWEST_SPECTRA
    return is_few and isinstance(record, TimeRecord) and infer_excitation(record) == "noise"


def _spectra_to_search(records: Sequence[Any]) -> list[Any]:
    """Few records of random vibration are searched in pieces that overlap by half."""
    if not _is_cut_for_search(records[0], len(records)):
        return list(records)
    length = min(record.samples.shape[1] for record in records)
    step = max(length // (2 * -(-_FEWEST_SPECTRA // len(records))), MIN_SAMPLES // 2)
    if length < 2 * step:
        return list(records)
    return [
        replace(record, samples=record.samples[:, start : start + 2 * step].copy())
        for start in range(0, length - 2 * step + 1, step)
        for record in records
    ]


def _sight_modes(
    record: TimeRecord | FrequencyRecord, extractor: SpectralExtractor, count: int
) -> Iterator[tuple[int, _Sighting]]:
    """The modes that the whole record shows, each with its place among the extractor's."""
    lines = extractor.source.lines(record)  # type: ignore[arg-type]
    evened = scaled(lines, extractor.scales)
    if _is_cut_for_search(record, count):  # Peaks have other sizes than in the pieces.
        fits, found = fit_poles(evened, extractor.modes.poles_hz)
    else:
        tracked = track_modes(evened, extractor.modes)
        fits, found = tracked.fits, tracked.found
    if count == 1 and not lines.has_phase:
        found = found & ~_may_be_noise(evened, fits)
    if not found.any():
        return
    poles_hz, errors_hz = extractor.precise_poles(evened, fits, found)
    shapes = fit_shapes(evened, poles_hz, errors_hz, degree=2).times(extractor.scales)
    for mode in np.flatnonzero(np.isfinite(shapes.values).all(axis=1)).tolist():
        pole_hz = poles_hz[mode].real + 1j * abs(poles_hz[mode].imag)
        yield mode, _Sighting(pole_hz, errors_hz[mode], shapes.values[mode], shapes.errors[mode])


def _may_be_noise(lines: Lines, fits: PoleFits) -> Mask:
    """In a lone spectrum without phase, a fit takes any spike or faint bump for a mode."""
    poles_hz = fits.poles_hz
    offsets = np.arange(-_SPIKE_SIDE_LINES, _SPIKE_SIDE_LINES + 1)
    nearby = np.searchsorted(lines.frequencies_hz, poles_hz.real)[:, None] + offsets
    powers = np.take(lines.response_power, nearby, mode="clip")
    peaks = powers[:, np.abs(offsets) <= _SPIKE_HALF_WIDTH_LINES].max(axis=1)
    is_narrow = np.abs(poles_hz.imag) < _SPIKE_HALF_WIDTH_LINES * lines.spacing_hz(poles_hz.real)
    is_low = peaks < _SPIKE_POWER_RATIO * np.median(powers, axis=1)
    return np.asarray((is_narrow & is_low) | (fits.clarity < SURE_CLARITY))


def _combined(sightings: Sequence[_Sighting]) -> IdentifiedMode:
    """A pole is as uncertain in its width as in its frequency, which gives the damping's."""
    poles_hz = np.array([each.pole_hz for each in sightings])
    errors_hz = np.array([each.uncertainty_hz for each in sightings])
    frequency_hz, frequency_error_hz = _mean(np.abs(poles_hz), errors_hz)
    width_hz, width_error_hz = _mean(poles_hz.imag, errors_hz)
    sizes = np.abs([each.shape for each in sightings])
    largest = int((sizes / sizes.max(axis=1, keepdims=True)).sum(axis=0).argmax())
    shapes, errors = zip(*(each.scaled_to(largest) for each in sightings), strict=True)
    shape, shape_error = _mean(np.array(shapes, np.complex128), np.array(errors))
    return IdentifiedMode(
        frequency_hz=float(frequency_hz),
        uncertainty_hz=float(np.hypot(frequency_error_hz, _FREQUENCY_BIAS * width_hz)),
        damping_ratio=float(width_hz / frequency_hz),
        damping_uncertainty=float(
            np.hypot(width_error_hz, _DAMPING_BIAS * width_hz) / frequency_hz
        ),
        shape=shape if len(shape) > 1 else None,
        shape_uncertainty=shape_error if len(shape) > 1 else None,
        records=len(sightings),
    )


def _mean(values: Floats | Complexes, errors: Floats) -> tuple[Any, Any]:
    """Over the first axis, with the larger standard error: from their own, or their scatter."""
    scatter = values.var(axis=0, ddof=1) if len(values) > 1 else 0
    variance = np.maximum(np.mean(errors**2, axis=0), scatter)
    return values.mean(axis=0), np.sqrt(variance / len(values))

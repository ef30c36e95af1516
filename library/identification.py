"""`identify`: a structure's modes, with their shapes and uncertainties."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np
from scipy.special import chdtri

from boltwatch.arguments import ChannelName, Source, as_reference, as_sources, in_python_terms
from boltwatch.models.arrays import Complexes, Floats, Mask
from boltwatch.models.channels import ChannelChoice
from boltwatch.models.errors import InvalidMeasurementError, ModelError, TrainingRefusedError
from boltwatch.models.extraction.learning import learn_extractor
from boltwatch.models.extraction.spectral import SpectralExtractor, scaled
from boltwatch.models.modal.complex_fit import residue_shapes
from boltwatch.models.modal.fitting import fit_poles
from boltwatch.models.modal.lines import Lines, PoleFits
from boltwatch.models.modal.overlaps import fit_overlapping, with_hidden_poles
from boltwatch.models.modal.shapes import Shapes, fit_shapes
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
_BAD_MISFIT = 0.05
"""Of a peak's height."""
_LOW_SCATTER_CONFIDENCE = 0.99
"""How sure it must be that the records scatter by less than their own uncertainties."""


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
    fits_badly : bool
        Whether the peak is unlike one linear mode's. It may hold two modes, or follow the
        amplitude. The values are then a blend, and may be further off than their uncertainties.
    """

    frequency_hz: float
    uncertainty_hz: float
    damping_ratio: float
    damping_uncertainty: float
    shape: Complexes | None
    shape_uncertainty: Floats | None
    records: int
    fits_badly: bool = False

    def __str__(self) -> str:
        text = (
            f"{self.frequency_hz:.6g} +- {self.uncertainty_hz:.2g} Hz, "
            f"damping {100 * self.damping_ratio:.3g} +- {100 * self.damping_uncertainty:.2g} %"
        )
        if self.shape is not None:
            text += f", shape {' '.join(f'{entry:+.2f}' for entry in self.shape.real)}"
        return f"{text} (fits badly: two modes, or not linear)" if self.fits_badly else text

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
    fits_badly: bool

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
    poles_hz = with_hidden_poles(_evened(arranged, 0, extractor), extractor.modes.poles_hz)
    for index, record in enumerate(arranged):
        lines = _evened(arranged, index, extractor)
        if len(poles_hz) > len(extractor.modes.poles_hz):
            seen = _sight_overlapping(lines, poles_hz, extractor.scales)
        else:
            seen = _sight_modes(lines, record, extractor, len(arranged))
        for mode, sighting in seen:
            sightings.setdefault(mode, []).append(sighting)
    modes = [_combined(seen) for seen in sightings.values() if 2 * len(seen) > len(arranged)]
    if not modes:
        raise ModelError(
            "no mode shows in most of the records: are they of one structure, and is the "
            "reference the channel that measures the excitation?"
        )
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


def _evened(records: Sequence[Any], index: int, extractor: SpectralExtractor) -> Lines:
    try:
        return scaled(extractor.source.lines(records[index]), extractor.scales)
    except InvalidMeasurementError as error:
        cause = str(error).replace("the baseline's", "the others")
        raise ModelError(f"records[{index}]: {cause}") from None


def _sight_modes(
    evened: Lines, record: TimeRecord | FrequencyRecord, extractor: SpectralExtractor, count: int
) -> Iterator[tuple[int, _Sighting]]:
    """The modes that the whole record shows, each with its place among the extractor's."""
    if _is_cut_for_search(record, count):  # Peaks have other sizes than in the pieces.
        fits, found = fit_poles(evened, extractor.modes.poles_hz)
    else:
        tracked = track_modes(evened, extractor.modes)
        fits, found = tracked.fits, tracked.found
    if count == 1 and not evened.has_phase:
        found = found & ~_may_be_noise(evened, fits)
    if not found.any():
        return
    poles_hz, errors_hz = extractor.precise_poles(evened, fits, found)
    shapes = fit_shapes(evened, poles_hz, errors_hz, degree=2).times(extractor.scales)
    # A parabola at the precise pole takes up part of a second mode, so the first fit must tell.
    first = fit_shapes(evened, np.where(found, fits.poles_hz, np.nan), errors_hz)
    precise = replace(fits, poles_hz=poles_hz, uncertainties_hz=errors_hz)
    yield from _sightings(precise, found, replace(shapes, are_mixed=first.are_mixed))


def _sight_overlapping(
    evened: Lines, poles_hz: Complexes, scales: Floats
) -> Iterator[tuple[int, _Sighting]]:
    fits, found = fit_overlapping(evened, poles_hz)
    return _sightings(fits, found, residue_shapes(evened, fits).times(scales))


def _sightings(fits: PoleFits, found: Mask, shapes: Shapes) -> Iterator[tuple[int, _Sighting]]:
    poles_hz = fits.poles_hz.real + 1j * np.abs(fits.poles_hz.imag)
    fit_badly = shapes.are_mixed | (fits.misfits > _BAD_MISFIT)
    columns = poles_hz, fits.uncertainties_hz, shapes.values, shapes.errors, fit_badly
    for mode in np.flatnonzero(found & np.isfinite(shapes.values).all(axis=1)).tolist():
        yield mode, _Sighting(*(column[mode] for column in columns))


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
        fits_badly=bool(2 * sum(each.fits_badly for each in sightings) > len(sightings)),
    )


def _mean(values: Floats | Complexes, errors: Floats) -> tuple[Any, Any]:
    """Over the first axis, with the larger standard error: from their own, or their scatter.

    Own errors that do not show as scatter are the same in every record, and do not average out.
    """
    count, own = len(values), np.mean(errors**2, axis=0)
    if count == 1:
        return values[0], errors[0]
    scatter = values.var(axis=0, ddof=1)
    most_scatter = scatter * (count - 1) / chdtri(count - 1, _LOW_SCATTER_CONFIDENCE)
    shared = np.maximum(own - most_scatter, 0)
    return values.mean(axis=0), np.sqrt(np.maximum(own - shared, scatter) / count + shared)

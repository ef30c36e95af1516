"""Features from time records and frequency responses: the modes, and how far to trust them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median_high
from typing import Any, Self

import numpy as np

from boltwatch.models.arrays import Complexes, Floats, Mask
from boltwatch.models.errors import IdleError, InvalidMeasurementError, SensorFaultError
from boltwatch.models.extraction.faults import (
    blurred_modes,
    leaves_few_modes,
    outline_of,
    outlines_agree,
    shows_no_modes,
)
from boltwatch.models.extraction.responses import ResponseSource
from boltwatch.models.extraction.signals import SignalSource
from boltwatch.models.extraction.spectrum_shape import SpectrumShape
from boltwatch.models.features import ODD_GAIN_RATIO, Features
from boltwatch.models.machine.idleness import TOO_QUIET, idle_if
from boltwatch.models.modal.bands import bands_of
from boltwatch.models.modal.lines import Lines, PoleFits
from boltwatch.models.modal.peaks import Peaks
from boltwatch.models.modal.profiles import PeakProfiles
from boltwatch.models.modal.shapes import fit_shapes
from boltwatch.models.modal.steadiness import MOST_SLIPS, steady_modes
from boltwatch.models.modal.tracking import USUAL_SHIFT, KnownModes, TrackedModes, track_modes
from boltwatch.models.repeats import Fingerprint
from boltwatch.models.state import State
from boltwatch.records.record import FrequencyRecord, Kind

Source = SignalSource | ResponseSource
SOURCES: dict[Kind, type[Source]] = {"time": SignalSource, "frequency": ResponseSource}

ENOUGH_MODES = 3
"""With fewer, a joint may lie where it moves none of them."""
COARSEST_GRID_RATIO = 2.5
"""Of the lines' spacing to that in training: the inverse of the shortest share of a record."""


@dataclass(frozen=True, eq=False)
class SpectralExtractor:
    source: Source
    scales: Floats
    """Each response is divided by its own, so that their units do not matter."""
    modes: KnownModes
    spacings_hz: Floats
    """The distance between lines at each mode, in training."""
    grid_hz: Floats
    """The frequencies of the averaged curve."""
    outline: Floats
    """The healthy `outline_of` the lines."""
    shape: SpectrumShape | None = None
    """Only in a version 1 baseline, in place of `band_edges_hz`."""
    band_edges_hz: Floats | None = None
    watches_spectrum: bool = False
    """Set where the modes are few, or leave most of the spectrum's peaks unwatched."""
    profiles: PeakProfiles | None = None
    """Only for ambient records."""

    @property
    def kind(self) -> Kind:
        return self.source.kind

    @property
    def segment_s(self) -> float | None:
        return self.source.duration_s

    @property
    def watches_more_than_modes(self) -> bool:
        return self.shape is not None or self.watches_spectrum

    def extract(
        self, record: Any, believed: frozenset[str], with_curve: bool, with_bands: bool = True
    ) -> Features:
        lines = scaled(self.source.lines(record), self.scales)
        self._check_coverage(lines)
        tracked = track_modes(lines, self.modes)
        curve = self.curve(record) if with_curve or self.shape else None
        curve_score = self.shape.score(curve) if self.shape and curve else None
        if curve_score is not None and curve_score <= 1:
            tracked = self._without_leaps(tracked)
        poles_hz, uncertainties_hz = self.precise_poles(lines, tracked.fits, tracked.found)
        uncertainties_hz = self._widened(uncertainties_hz, lines)
        responses = tuple(each.name for each in record.channels if each.role != "reference")
        shapes = fit_shapes(lines, poles_hz, uncertainties_hz) if responses[1:] else None
        size = float(median_high(tracked.gains)) if tracked.found.any() else None
        has_usual_outline = self._has_usual_outline(lines, tracked, responses)
        blurred = blurred_modes(tracked, self.modes)
        doubt = self._doubt(lines, tracked, blurred)
        if doubt and lines.is_quiet:
            raise IdleError(TOO_QUIET)
        modes_suffice = self._modes_suffice(lines, tracked, doubt, has_usual_outline)
        needs_spectrum = self.watches_spectrum or not modes_suffice
        edges_hz = self.band_edges_hz if with_bands or needs_spectrum else None
        features = Features(
            frequencies_hz=np.abs(poles_hz),
            damping_ratios=np.abs(poles_hz.imag) / np.abs(poles_hz),
            uncertainties_hz=uncertainties_hz,
            conditions=record.conditions,
            level_rms=self.source.level_rms(record),
            vanished=tuple((tracked.vanished.nonzero()[0] + 1).tolist()),
            gain_ratio=None if lines.reference is None else size,
            loudness_ratio=size if lines.is_output_only else None,
            shapes=shapes and shapes.times(self.scales),
            responses=responses,
            bands=None if edges_hz is None else bands_of(lines, edges_hz),
            needs_spectrum=needs_spectrum,
            curve_score=curve_score,
            doubt=doubt,
            curve=curve if with_curve else None,
            peaks=self._peaks(lines, tracked) if with_curve else None,
            kind=self.kind,
            tones=lines.tones,
        )
        notes = self._notes(features, tracked, blurred)
        return replace(features, notes=notes) if notes else features

    def steadied(self, healthy: Sequence[Features]) -> Self:
        sound = [each.frequencies_hz for each in healthy if not each.doubt]
        if len(sound) < 3 or not self.modes.poles_hz.size:
            return self
        steady = steady_modes(np.array(sound), self.modes)
        if self.watches_spectrum and len(sound) < (1 - MOST_SLIPS) * len(healthy) - 1:
            steady &= self.modes.are_great  # The small ones only cost the records their verdict.
        if steady.all():
            return self
        modes = self.modes.take(steady)
        return replace(
            self,
            modes=modes,
            spacings_hz=self.spacings_hz[steady],
            profiles=self.profiles and self.profiles.take(steady),
            watches_spectrum=self.watches_spectrum or bool(modes.dependable.sum() < ENOUGH_MODES),
        )

    def curve(self, record: Any) -> FrequencyRecord:
        curve = self.source.curve(record)
        own_hz = curve.frequencies_hz
        if np.array_equal(own_hz, self.grid_hz):
            return curve

        def regrid(rows: np.ndarray) -> np.ndarray:
            return np.array([np.interp(self.grid_hz, own_hz, row) for row in rows])

        coherence = None if curve.coherence is None else regrid(curve.coherence)
        values = regrid(curve.values)
        return replace(curve, frequencies_hz=self.grid_hz, values=values, coherence=coherence)

    def fingerprint(self, record: Any, scatters: Mapping[str, float]) -> Fingerprint:
        return Fingerprint.of(self.source.measured(record))

    def precise_poles(self, lines: Lines, fits: PoleFits, found: Mask) -> tuple[Complexes, Floats]:
        """With their uncertainties, and NaN for a mode that was not found."""
        poles_hz = np.where(found, fits.poles_hz, np.nan)
        uncertainties_hz = np.where(found, fits.uncertainties_hz, np.nan)
        if self.profiles and found.any():
            refined_hz, errors_hz, holds = self.profiles.refine(lines, poles_hz)
            poles_hz[holds], uncertainties_hz[holds] = refined_hz[holds], errors_hz[holds]
        return poles_hz, uncertainties_hz

    def _widened(self, uncertainties_hz: Floats, lines: Lines) -> Floats:
        """For what no fit can see: gusts, and lines that are spaced otherwise than in training."""
        # Only a part, since the detector counts any unusual uncertainty several times over.
        widened_hz: Floats = uncertainties_hz * np.sqrt(1 + (lines.unevenness - 1) / 3)
        if not lines.has_phase:  # Such a fit's small bias depends on the spacing of the lines.
            spacings_hz = lines.spacing_hz(self.modes.poles_hz.real)
            widened_hz = np.hypot(widened_hz, 0.1 * (spacings_hz - self.spacings_hz))
        return widened_hz

    def _peaks(self, lines: Lines, tracked: TrackedModes) -> Peaks | None:
        """Only a fit against a steady reference knows a sharp peak's height."""
        is_known = lines.is_steady and lines.reference is not None and tracked.found.any()
        return Peaks.of(tracked.fits, tracked.found, self.scales) if is_known else None

    def _doubt(self, lines: Lines, tracked: TrackedModes, blurred: Mask) -> str | None:
        if shows_no_modes(lines, tracked, self.modes):
            doubt = (
                "the baseline's modes do not show in the record: check the sensors, the excitation "
                "and the structure"
            )
            if lines.has_phase:  # No structure, however changed, stops following its excitation.
                raise SensorFaultError(doubt)
            if not self.watches_spectrum:
                return doubt
        if self.watches_spectrum and lines.tones.orders:  # Those judge it, and plainly show.
            return None
        is_blurred = self._are_many(blurred) or leaves_few_modes(blurred, tracked, self.modes)
        return self._describe_blur(blurred) if is_blurred else None

    def _has_usual_outline(
        self, lines: Lines, tracked: TrackedModes, responses: Sequence[str]
    ) -> bool:
        """Raises `SensorFaultError` for a response that is upside down or featureless."""
        are_all_found = tracked.found.size and tracked.found.all()
        are_gains_usual = all(1 / ODD_GAIN_RATIO < gain < ODD_GAIN_RATIO for gain in tracked.gains)
        if lines.has_phase and are_all_found and are_gains_usual:
            return True
        with idle_if(lines.is_quiet):
            return outlines_agree(outline_of(lines, self.grid_hz[-1]), self.outline, responses)

    def _modes_suffice(
        self, lines: Lines, tracked: TrackedModes, doubt: str | None, has_usual_outline: bool
    ) -> bool:
        """Whether they account for the record, which otherwise its whole spectrum must judge."""
        missing = self.modes.dependable & ~tracked.found
        if lines.is_output_only:  # An unknown force may leave out a few, and shapes the outline.
            return bool(missing.sum() <= self.modes.dependable.sum() / 2)
        if doubt:  # With phase, noise is told for what it is. With none, a blur may be a change.
            return lines.has_phase
        return has_usual_outline and not self._are_many(missing)

    def _are_many(self, chosen: Mask) -> bool:
        return bool(np.count_nonzero(chosen) > np.count_nonzero(self.modes.dependable) / 4)

    def _check_coverage(self, lines: Lines) -> None:
        poles_hz = self.modes.poles_hz
        low_hz, high_hz = lines.frequencies_hz[[0, -1]]
        outside = (poles_hz.real <= low_hz) | (poles_hz.real >= high_hz)
        if outside.any():
            raise InvalidMeasurementError(
                f"the record covers {low_hz:.4g} to {high_hz:.4g} Hz, which leaves out the mode "
                f"at {abs(poles_hz[outside][0]):.4g} Hz"
            )
        spacings_hz = lines.spacing_hz(poles_hz.real)
        needed_hz = np.maximum(COARSEST_GRID_RATIO * 1.01 * self.spacings_hz, abs(poles_hz.imag))
        if (coarse := spacings_hz > needed_hz).any():
            raise InvalidMeasurementError(
                f"the record's lines are {spacings_hz[coarse][0]:.3g} Hz apart, too coarse for the "
                f"mode at {abs(poles_hz[coarse][0]):.4g} Hz"
            )

    def _without_leaps(self, tracked: TrackedModes) -> TrackedModes:
        """In a crowded spectrum of unchanged shape, a distant match is some other mode's peak."""
        shifts = np.abs(tracked.fits.poles_hz.real / self.modes.poles_hz.real - 1)
        return replace(tracked, found=tracked.found & (shifts < USUAL_SHIFT))

    def _describe_blur(self, blurred: Mask) -> str:
        return (
            "noise, hum, lost samples or a sudden change blur the modes at "
            f"{self.modes.describe(blurred)}: check the sensors, their cables and the excitation"
        )

    def _notes(self, features: Features, tracked: TrackedModes, blurred: Mask) -> tuple[str, ...]:
        notes = [self._describe_blur(blurred)] if blurred.any() else []
        if features.is_gain_odd:
            notes.append(
                f"the response is {features.gain_ratio:.2g} times its usual size for this "
                "reference: check the sensors' sensitivities"
            )
        if (faint := self.modes.dependable & ~(tracked.found | tracked.vanished | blurred)).any():
            notes.append(f"too faint to measure this time: {self.modes.describe(faint)}")
        return (*notes, *features.tones.notes)

    def to_state(self) -> State:
        return vars(self) | {
            "source": self.source.to_state(),
            "modes": vars(self.modes),
            "shape": self.shape and vars(self.shape),
            "profiles": self.profiles and self.profiles.to_state(),
        }

    @classmethod
    def from_state(cls, state: State, kind: Kind) -> Self:
        parts: State = {
            "source": SOURCES[kind].from_state(state["source"]),
            "modes": KnownModes(**state["modes"]),
            "shape": state["shape"] and SpectrumShape(**state["shape"]),
            "profiles": state.get("profiles") and PeakProfiles.from_state(state["profiles"]),
        }
        return cls(**state | parts)


def scaled(lines: Lines, scales: Floats) -> Lines:
    """In the precision that they had, which for a time record is single."""
    factors = (1 / scales[:, None]).astype(lines.responses.dtype)
    return replace(lines, responses=lines.responses * factors)

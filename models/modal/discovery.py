"""Find a structure's modes in its healthy measurements, with no bands or model order given.

Peaks of the mean spectrum are only candidates. A mode is one that a fit finds again in nearly
every measurement, and it is described by the median of those fits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.signal import find_peaks, peak_prominences, peak_widths

from boltwatch.models.arrays import Complexes, Floats, Mask
from boltwatch.models.modal.fitting import fit_poles
from boltwatch.models.modal.lines import TINY, Lines, PoleFits
from boltwatch.models.modal.tracking import KnownModes, TrackedModes, track_modes
from boltwatch.models.signal.hum import is_mains

MOST_CANDIDATES = 30
MOST_MODES = 12
LEAST_PROMINENCE_DB = 3.0
GREAT_PROMINENCE_DB = 20.0
CLUTTER_MISFIT = 0.03
TONE_WIDTH_LINES = 0.3
TONE_SIZE_RATIO = 1.5
"""In ambient records a mode's size varies by more than this, and a steady tone's does not."""
LOWEST_LINE = 3
DEPENDABLE_CLARITY = 1.5
HEALTHY_SHIFT = 0.015
TWIN_SHIFT = 0.06
"""The furthest that reassembly is taken to move a mode."""
RIPPLE_SHARE = 0.2
CHANCE_SIGMAS = 3.5
"""How far below its usual size chance may take a mode, in deviations of the logarithm."""


@dataclass(frozen=True, eq=False)
class Peaks:
    poles_hz: Complexes
    prominences_db: Floats


def find_candidates(measurements: Sequence[Lines]) -> Peaks:
    """Rough poles at the peaks of the mean spectrum, the most prominent first."""
    frequencies_hz = measurements[0].frequencies_hz
    powers = np.asarray(sum(_on_grid(lines, frequencies_hz) for lines in measurements)) + TINY
    roughness_db = np.abs(np.diff(_decibels(powers), 2, prepend=0, append=0))
    noise_db = 0.6 * median_filter(roughness_db, 41, mode="mirror")
    peaks: list[tuple[float, float, float]] = []
    # Ever coarser smoothing finds the broad peaks, unless a finer one already lies within them.
    for smoothing in 3 ** np.arange(max(int(np.log(len(frequencies_hz) / 40) / np.log(3)), 0) + 1):
        levels_db = _decibels(np.abs(uniform_filter1d(powers, smoothing)) + TINY)
        least_db = np.maximum(LEAST_PROMINENCE_DB, 6.5 * noise_db / np.sqrt(smoothing))
        tops, shape = find_peaks(levels_db, prominence=least_db, wlen=60 * smoothing + 1)
        half_power = (np.full(len(tops), 3.0), shape["left_bases"], shape["right_bases"])
        _, _, lefts, rights = peak_widths(levels_db, tops, 1.0, half_power)
        sides_hz = np.interp([lefts, rights], np.arange(len(frequencies_hz)), frequencies_hz)
        finer_hz = np.array([peak[1] for peak in peaks])
        peaks += [
            (prominence_db, frequencies_hz[top], (right - left) / 2)
            for prominence_db, top, left, right in zip(
                peak_prominences(levels_db, tops)[0], tops, *sides_hz, strict=True
            )
            if top >= LOWEST_LINE and not ((finer_hz >= left) & (finer_hz <= right)).any()
        ]
    table = np.reshape(sorted(peaks, reverse=True)[:MOST_CANDIDATES], (-1, 3))
    prominences_db, centres_hz, widths_hz = table.T
    return Peaks(centres_hz + 1j * widths_hz, prominences_db)


def confirm_modes(measurements: Sequence[Lines], candidates: Peaks) -> KnownModes | None:
    """The candidates that are modes, or None if there are none."""
    if not candidates.poles_hz.size:
        return None
    starts_hz = np.sort(candidates.poles_hz)
    fits, found_each = zip(*(fit_poles(lines, starts_hz) for lines in measurements), strict=True)
    found = np.array(found_each)
    # Leniently at first, because false candidates disturb the fits of their neighbours.
    for least_share in (0.2, 0.4, 0.7, 0.8):
        found &= ~_is_tone(fits, measurements) & ~_is_clutter(fits, candidates)
        known = _summarise(*_merge_twins(fits, found), least_share)
        if not known.poles_hz.size:
            return None
        tracked = [track_modes(lines, known) for lines in measurements]
        fits = tuple(each.fits for each in tracked)
        found = np.array([each.found for each in tracked])
    # The poles now stay as they are, and the rest is measured just as it will be in service.
    known = _recalibrated(known, tracked, measurements[0].is_ambient)
    tracked = [track_modes(lines, known) for lines in measurements]
    return _recalibrated(known, tracked, measurements[0].is_ambient)


def _merge_twins(fits: Sequence[PoleFits], found: Mask) -> tuple[list[PoleFits], Mask]:
    """Nearby peaks that hardly ever share a record are one mode, in different assemblies."""
    # Where its twin is present, a start may settle on some ripple of that twin's flank.
    sizes = np.array([np.linalg.norm(each.residues, axis=1) for each in fits]) * found
    sizes /= sizes.max(axis=1, keepdims=True) + TINY
    found = found & (sizes > RIPPLE_SHARE * np.quantile(sizes, 0.9, axis=0))
    groups: list[list[int]] = []
    last_hz = 0.0
    for start in np.flatnonzero(found.any(axis=0)).tolist():
        centre_hz = np.median(
            np.array([each.poles_hz[start].real for each in fits])[found[:, start]]
        )
        is_near = centre_hz < (1 + TWIN_SHIFT) * last_hz
        if is_near and np.mean(found[:, groups[-1]].any(axis=1) & found[:, start]) <= 0.05:
            groups[-1].append(start)
        else:
            groups.append([start])
        last_hz = centre_hz
    picks = np.array([[g[row[g].argmax()] for g in groups] for row in found], np.intp)
    merged = [each.take(row) for each, row in zip(fits, picks, strict=True)]
    return merged, np.take_along_axis(found, picks, axis=1)


def _is_clutter(fits: Sequence[PoleFits], candidates: Peaks) -> Mask:
    """Low bumps that one pole describes badly, beside several great peaks: a fixture's, say."""
    centres_hz = np.median([each.poles_hz.real for each in fits], axis=0)
    nearest = np.abs(centres_hz[:, None] - candidates.poles_hz.real).argmin(axis=1)
    is_low = candidates.prominences_db[nearest] < GREAT_PROMINENCE_DB * 0.6
    is_ill_fitted = np.median([each.misfits for each in fits], axis=0) > CLUTTER_MISFIT
    has_great_peaks = np.count_nonzero(candidates.prominences_db > GREAT_PROMINENCE_DB) >= 3
    return np.asarray(is_low & is_ill_fitted & has_great_peaks)


def _is_tone(fits: Sequence[PoleFits], measurements: Sequence[Lines]) -> Mask:
    """Sharp peaks that are faint hum, show in the reference too, or never vary by chance."""
    lines = measurements[0]
    poles_hz = np.median([each.poles_hz for each in fits], axis=0)
    spacings_hz = lines.spacing_hz(poles_hz.real)
    low, high = np.quantile([each.residues[:, 0] for each in fits], [0.16, 0.84], axis=0)
    is_constant = lines.is_ambient and (high < TONE_SIZE_RATIO * low)
    is_hum = any(each.hum_hz for each in measurements) and is_mains(poles_hz.real, spacings_hz)
    is_sharp = np.abs(poles_hz.imag) < TONE_WIDTH_LINES * spacings_hz
    nearest = np.searchsorted(lines.frequencies_hz, poles_hz.real)[:, None] + np.arange(-8, 8)
    excitation = sum(_on_grid(each, lines.frequencies_hz)[0] for each in measurements)
    around = np.take(excitation, nearest, mode="clip")
    is_in_reference = around[:, 7:9].max(axis=1) > 5 * np.median(around, axis=1)
    return np.asarray(is_sharp & (is_constant | is_hum | is_in_reference))


def _recalibrated(
    known: KnownModes, tracked: Sequence[TrackedModes], is_ambient: bool
) -> KnownModes:
    offsets_hz = np.abs([each.fits.poles_hz.real - known.poles_hz.real for each in tracked])
    usual_hz = np.maximum(8 * known.scatter_hz, HEALTHY_SHIFT * known.poles_hz.real)
    in_place = np.array([each.found for each in tracked])
    if is_ambient:  # A distant match there is more likely a slip than another assembly.
        in_place &= offsets_hz < usual_hz
    is_sound = 2 * in_place.sum(axis=1) >= np.median(in_place.sum(axis=1))
    uncertainties_hz = np.where(in_place, [each.fits.uncertainties_hz for each in tracked], 0)
    return replace(
        known,
        uncertainties_hz=np.maximum(
            np.quantile(uncertainties_hz, 0.9, axis=0), known.uncertainties_hz
        ),
        dependable=known.dependable & (in_place[is_sound].mean(axis=0) > 0.92),
    )


def _on_grid(lines: Lines, frequencies_hz: Floats) -> Floats:
    if np.array_equal(lines.frequencies_hz, frequencies_hz):
        return lines.powers
    return np.array([np.interp(frequencies_hz, lines.frequencies_hz, row) for row in lines.powers])


def _decibels(powers: Floats) -> Floats:
    return np.asarray(10 * np.log10(powers[1:].sum(axis=0) / powers[0]))


def _summarise(fits: Sequence[PoleFits], found: Mask, least_share: float) -> KnownModes:
    """Medians of the fits, for the clearest modes among those found often enough."""
    kept = np.flatnonzero(found.mean(axis=0) >= least_share)

    def quantile(values: list[Floats], share: float = 0.5) -> Floats:
        stacked = np.array(values)
        each_mode = [np.quantile(stacked[found[:, mode], mode], share, axis=0) for mode in kept]
        return np.reshape(each_mode, (len(kept), *stacked.shape[2:]))

    centres = [each.poles_hz.real for each in fits]
    centres_hz = quantile(centres)
    widths_hz = quantile([each.poles_hz.imag for each in fits])
    clarity = quantile([each.clarity for each in fits])
    # A record's overall size says how hard it was excited, and nothing about chance.
    sizes = [
        np.sqrt(np.sum(f.residues[row] ** 2)) + TINY for f, row in zip(fits, found, strict=True)
    ]
    shares = [each.residues / size + TINY for each, size in zip(fits, sizes, strict=True)]
    scatter = np.log(quantile(shares, 0.84) / quantile(shares, 0.16)) / 2
    residues = quantile([each.residues for each in fits]) + TINY
    noises = quantile([each.noises / size for each, size in zip(fits, sizes, strict=True)], 0.9)
    dependable = (found[:, kept].mean(axis=0) >= 0.8) & (clarity >= DEPENDABLE_CLARITY)
    chosen: list[int] = []
    for mode in np.argsort(-clarity):
        reach_hz = 0.7 * np.minimum(np.abs(widths_hz[chosen]), abs(widths_hz[mode]))
        if (np.abs(centres_hz[chosen] - centres_hz[mode]) > reach_hz).all():
            chosen.append(int(mode))
    chosen = sorted(chosen[:MOST_MODES], key=lambda mode: centres_hz[mode])
    return KnownModes(
        poles_hz=(centres_hz + 1j * widths_hz)[chosen],
        residues=residues[chosen],
        weakest_residues=(residues * np.exp(-CHANCE_SIGMAS * np.minimum(scatter, 2)))[chosen],
        noises=noises[chosen] * np.median(sizes),
        uncertainties_hz=quantile([each.uncertainties_hz for each in fits], 0.9)[chosen],
        scatter_hz=(quantile(centres, 0.84) - quantile(centres, 0.16))[chosen] / 2,
        dependable=dependable[chosen],
    )

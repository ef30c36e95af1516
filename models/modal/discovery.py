"""Find a structure's modes in its healthy measurements, with no bands or model order given.

Peaks of the mean spectrum are only candidates. A mode is one that a fit finds again in nearly
every measurement, and it is described by the median of those fits.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boltwatch.models.arrays import Floats, Mask
from boltwatch.models.modal.candidates import Candidates, on_grid
from boltwatch.models.modal.fitting import fit_poles
from boltwatch.models.modal.lines import SAME_PEAK_HALF_WIDTHS, TINY, Lines, PoleFits
from boltwatch.models.modal.shapes import fit_shapes, typical_shapes
from boltwatch.models.modal.tracking import GREAT_SHARE, KnownModes, TrackedModes, track_modes
from boltwatch.models.signal.hum import is_mains

MOST_MODES = 12
"""It bounds the time of scoring."""
FOUND_SHARES = (0.2, 0.4, 0.7, 0.8)
"""Of the records, round by round. Lenient at first, as false candidates disturb the true ones."""
DEPENDABLE_SHARE, DEPENDABLE_CLARITY, IN_PLACE_SHARE = 0.8, 1.5, 0.92
"""A dependable mode is found this often and clearly, and then tracked to its place this often.
Lower ones would watch more modes, and miss more of them in healthy records."""
HEALTHY_SHIFT, HEALTHY_SIGMAS = 0.015, 8
"""A match is in place within either. Wider ones would count slips to other peaks as matches."""
GREAT_PROMINENCE_DB, GREAT_PEAKS, CLUTTER_PROMINENCE_DB, CLUTTER_MISFIT = 20.0, 3, 12.0, 0.03
"""Beside enough great peaks to judge by, a low and ill-fitted one is more risk than evidence."""
GREAT_LOCAL_SHARE, LOCAL_RATIO = 0.1, 1.5
"""A mode that carries this much of the response within this ratio of its frequency, or a great
share of all of it, is real however it fits. A lesser one must fit well, and not be in a crowd."""
CROWD_PEAKS, CROWD_CLARITY = 8, 10.0
"""Among this many true peaks within that ratio, a small mode less clear than this gets mistaken."""
SURROUNDINGS_RATIO = 5
TONE_WIDTH_LINES = 0.3
"""A steady tone has no width of its own, so its fit is well under a line wide."""
UNRESOLVED_LINES = 0.6
TONE_SIZE_RATIO = 1.5
"""In ambient records a mode's size varies by more than this, and a steady tone's does not."""
TONE_POWER_RATIO, TONE_SIDE_LINES = 5, 8
"""A tone stands this far over the lines around it in the reference, where a mode does not."""
TWIN_SHIFT, TWIN_OVERLAP = 0.06, 0.05
"""The furthest that reassembly is taken to move a mode, and the share of records in which a
stray fit may show it twice. Greater ones would merge modes that are distinct."""
RIPPLE_SHARE = 0.2
"""Of a peak's size where it is strong. Less is taken for a ripple on its twin's flank."""
CHANCE_SIGMAS, MOST_LOG_SCATTER = 3.5, 2
"""How far below its usual size chance may take a mode, in deviations of the logarithm (a normal
one does so once in 4,300). The cap keeps a few wild fits from excusing any size at all."""
SIGMA_BELOW, SIGMA_ABOVE, UPPER_DECILE = 0.16, 0.84, 0.9
"""Quantiles: a normal deviation each side of the median, and a high value that is no outlier."""


def confirm_modes(measurements: Sequence[Lines], candidates: Candidates) -> KnownModes:
    """The candidates that are modes."""
    if not candidates.poles_hz.size:
        return KnownModes.none()
    starts_hz = np.sort(candidates.poles_hz)
    fits, found_each = zip(*(fit_poles(lines, starts_hz) for lines in measurements), strict=True)
    found = np.array(found_each)
    has_reference = measurements[0].reference is not None
    for least_share in FOUND_SHARES:
        found &= ~_is_tone(fits, measurements) & ~_is_clutter(fits, candidates, has_reference)
        known = _summarise(*_merge_twins(fits, found), least_share, candidates)
        if not known.poles_hz.size:
            return KnownModes.none()
        tracked = [track_modes(lines, known) for lines in measurements]
        fits = tuple(each.fits for each in tracked)
        found = np.array([each.found for each in tracked])
    # The poles now stay as they are, and the rest is measured just as it will be in service.
    known = _recalibrated(known, tracked, measurements[0].is_ambient)
    peaks_hz = candidates.true_poles_hz
    is_own = np.abs(np.log(peaks_hz.real[:, None] / known.poles_hz.real)) < TWIN_SHIFT
    known = replace(known, strangers_hz=peaks_hz[~is_own.any(axis=1)])
    tracked = [track_modes(lines, known) for lines in measurements]
    known = _recalibrated(known, tracked, measurements[0].is_ambient)
    if len(measurements[0].responses) == 1:
        return known
    shapes = [
        fit_shapes(lines, each.poles_hz, each.fits.uncertainties_hz)
        for lines, each in zip(measurements, tracked, strict=True)
    ]
    return replace(known, shapes=typical_shapes(shapes))


def _merge_twins(fits: Sequence[PoleFits], found: Mask) -> tuple[list[PoleFits], Mask]:
    """Nearby peaks that hardly ever share a record are one mode, in different assemblies."""
    sizes = np.array([np.linalg.norm(each.residues, axis=1) for each in fits]) * found
    sizes /= sizes.max(axis=1, keepdims=True) + TINY
    found = found & (sizes > RIPPLE_SHARE * np.quantile(sizes, UPPER_DECILE, axis=0))
    groups: list[list[int]] = []
    last_hz = 0.0
    for start in np.flatnonzero(found.any(axis=0)).tolist():
        centre_hz = np.median(
            np.array([each.poles_hz[start].real for each in fits])[found[:, start]]
        )
        is_near = centre_hz < (1 + TWIN_SHIFT) * last_hz
        if is_near and np.mean(found[:, groups[-1]].any(axis=1) & found[:, start]) <= TWIN_OVERLAP:
            groups[-1].append(start)
        else:
            groups.append([start])
        last_hz = centre_hz
    picks = np.array([[g[row[g].argmax()] for g in groups] for row in found], np.intp)
    merged = [each.take(row) for each, row in zip(fits, picks, strict=True)]
    return merged, np.take_along_axis(found, picks, axis=1)


def _is_clutter(fits: Sequence[PoleFits], candidates: Candidates, has_reference: bool) -> Mask:
    """Small peaks that one pole describes badly or that lie in a crowd: a fixture's, say."""
    poles_hz = np.median([each.poles_hz for each in fits], axis=0)
    # Where assemblies differ, the median pole may lie between their peaks.
    each_hz = np.array([each.poles_hz for each in fits])
    centres_hz, shares = poles_hz.real, np.median(candidates.shares(each_hz), axis=0)
    low_hz, high_hz = centres_hz / LOCAL_RATIO, centres_hz * LOCAL_RATIO
    is_small = shares < np.minimum(
        GREAT_SHARE, GREAT_LOCAL_SHARE * candidates.share_between(low_hz, high_hz)
    )
    nearest = np.abs(centres_hz[:, None] - candidates.poles_hz.real).argmin(axis=1)
    great_peaks = np.count_nonzero(candidates.prominences_db > GREAT_PROMINENCE_DB)
    is_low = candidates.prominences_db[nearest] < CLUTTER_PROMINENCE_DB
    is_low &= (great_peaks >= GREAT_PEAKS) & (shares < GREAT_SHARE)
    is_ill_fitted = np.median([each.misfits for each in fits], axis=0) > CLUTTER_MISFIT
    true_hz = np.sort(candidates.true_poles_hz.real)
    crowds = np.searchsorted(true_hz, high_hz) - np.searchsorted(true_hz, low_hz)
    is_faint = np.median([each.clarity for each in fits], axis=0) < CROWD_CLARITY
    is_lost = (crowds > CROWD_PEAKS) & is_faint
    # A notch in the reference makes a peak in the ratio, and none in the response.
    wider_hz = each_hz.real + 1j * SURROUNDINGS_RATIO * candidates.half_widths_hz(each_hz)
    surroundings = np.median(candidates.shares(wider_hz), axis=0)
    is_lost |= has_reference & (SURROUNDINGS_RATIO * shares < surroundings)
    # A passive structure damps every mode, so all poles lie on the same side of the real axis.
    errors_hz = np.median([each.uncertainties_hz for each in fits], axis=0)
    is_unstable = poles_hz.imag * np.sign(poles_hz.imag[shares.argmax()]) < -errors_hz
    return np.asarray((is_small | is_low) & is_ill_fitted | is_small & is_lost | is_unstable)


def _is_tone(fits: Sequence[PoleFits], measurements: Sequence[Lines]) -> Mask:
    """Sharp peaks that are faint hum, show in the reference too, or never vary by chance."""
    lines = measurements[0]
    poles_hz = np.median([each.poles_hz for each in fits], axis=0)
    spacings_hz = lines.spacing_hz(poles_hz.real)
    low, high = np.quantile(
        [each.residues[:, 0] for each in fits], [SIGMA_BELOW, SIGMA_ABOVE], axis=0
    )
    is_constant = lines.is_ambient and (high < TONE_SIZE_RATIO * low)
    is_hum = any(each.hum_hz for each in measurements) and is_mains(poles_hz.real, spacings_hz)
    is_sharp = np.abs(poles_hz.imag) < TONE_WIDTH_LINES * spacings_hz
    offsets = np.arange(-TONE_SIDE_LINES, TONE_SIDE_LINES)
    nearest = np.searchsorted(lines.frequencies_hz, poles_hz.real)[:, None] + offsets
    excitation = sum(on_grid(each, lines.frequencies_hz)[0] for each in measurements)
    around = np.take(excitation, nearest, mode="clip")
    at_pole = around[:, TONE_SIDE_LINES - 1 : TONE_SIDE_LINES + 1].max(axis=1)
    is_in_reference = at_pole > TONE_POWER_RATIO * np.median(around, axis=1)
    # Beside a machine's tones, a peak that the record does not resolve is most likely another.
    is_unresolved = np.abs(poles_hz.imag) < UNRESOLVED_LINES * spacings_hz
    has_machine = lines.is_ambient and any(each.tones.orders for each in measurements)
    return np.asarray(
        is_sharp & (is_constant | is_hum | is_in_reference) | is_unresolved & has_machine
    )


def _recalibrated(
    known: KnownModes, tracked: Sequence[TrackedModes], is_ambient: bool
) -> KnownModes:
    offsets_hz = np.abs([each.fits.poles_hz.real - known.poles_hz.real for each in tracked])
    usual_hz = np.maximum(HEALTHY_SIGMAS * known.scatter_hz, HEALTHY_SHIFT * known.poles_hz.real)
    in_place = np.array([each.found for each in tracked])
    if is_ambient:  # A distant match there is more likely a slip than another assembly.
        in_place &= offsets_hz < usual_hz
    # A record with under half the usual number of modes is itself at fault.
    is_sound = 2 * in_place.sum(axis=1) >= np.median(in_place.sum(axis=1))
    uncertainties_hz = np.where(in_place, [each.fits.uncertainties_hz for each in tracked], 0)
    return replace(
        known,
        uncertainties_hz=np.maximum(
            np.quantile(uncertainties_hz, UPPER_DECILE, axis=0), known.uncertainties_hz
        ),
        dependable=known.dependable & (in_place[is_sound].mean(axis=0) > IN_PLACE_SHARE),
    )


def _summarise(
    fits: Sequence[PoleFits], found: Mask, least_share: float, peaks: Candidates
) -> KnownModes:
    """Medians of the fits, for the greatest modes among those found often enough."""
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
    scatter = np.log(quantile(shares, SIGMA_ABOVE) / quantile(shares, SIGMA_BELOW)) / 2
    weakest_share = np.exp(-CHANCE_SIGMAS * np.minimum(scatter, MOST_LOG_SCATTER))
    residues = quantile([each.residues for each in fits]) + TINY
    noises = [each.noises / size for each, size in zip(fits, sizes, strict=True)]
    dependable = (found[:, kept].mean(axis=0) >= DEPENDABLE_SHARE) & (clarity >= DEPENDABLE_CLARITY)
    chosen: list[int] = []
    for mode in np.argsort(-clarity):
        reach_hz = SAME_PEAK_HALF_WIDTHS * np.minimum(
            np.abs(widths_hz[chosen]), abs(widths_hz[mode])
        )
        if (np.abs(centres_hz[chosen] - centres_hz[mode]) > reach_hz).all():
            chosen.append(int(mode))
    carried = peaks.shares(centres_hz + 1j * widths_hz)
    greatest = sorted(chosen, key=lambda mode: (not dependable[mode], -carried[mode]))
    chosen = sorted(greatest[:MOST_MODES], key=lambda mode: centres_hz[mode])
    return KnownModes(
        poles_hz=(centres_hz + 1j * widths_hz)[chosen],
        residues=residues[chosen],
        weakest_residues=(residues * weakest_share)[chosen],
        noises=quantile(noises, UPPER_DECILE)[chosen] * np.median(sizes),
        uncertainties_hz=quantile([each.uncertainties_hz for each in fits], UPPER_DECILE)[chosen],
        scatter_hz=(quantile(centres, SIGMA_ABOVE) - quantile(centres, SIGMA_BELOW))[chosen] / 2,
        dependable=dependable[chosen],
        shares=carried[chosen],
    )

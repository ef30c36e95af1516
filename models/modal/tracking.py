"""Find a baseline's modes again in a new measurement, and account for any that are not there."""

from dataclasses import dataclass, field, replace

import numpy as np

from boltwatch.models.arrays import Complexes, Floats, Mask
from boltwatch.models.modal.fitting import fit_in_place, fit_poles
from boltwatch.models.modal.lines import TINY, Lines, PoleFits
from boltwatch.models.modal.search import FURTHEST_FALL, REACH, assign_in_order, fit_peaks_near
from boltwatch.models.modal.shapes import assurance, fit_shapes

GREAT_SHARE = 0.02
"""Of the response. No other peak can be mistaken for a mode that carries so much."""
SURE_CLARITY = 2.0
"""Twice the least: a peak this clear is believed without other modes to vouch for it."""
RAISED_NOISE_RATIO, CLARITY_DESPITE_NOISE = 3.0, 3.0
"""Amid this many times the usual noise, only a peak this clear is believed. Lower values of the
first and higher ones of the second give fewer false shifts, and more records with no verdict."""
FULL_WEIGHT_CLARITY = 2 * CLARITY_DESPITE_NOISE
"""Clearer fits count no more towards the gain, so that one great peak does not decide it."""
COMMON_SHIFTS = np.array([0, 0, -0.04, 0.04, -0.08, 0.08, -0.12, 0.12, -0.18, -0.3])
DIRECTIONS = np.array([-1, 1, *np.sign(COMMON_SHIFTS[2:])])
"""Shifts of all modes together, under each of which the peaks are shared out in turn. They go
further down, as loosening does. Lost stiffness raises no mode, and lost mass lowers none."""
UNEVENNESS = 0.5
"""How much further a mode may stray from a common shift, as a share of it."""
CONTRARY_SHIFT = 0.012
"""More than warmth or chance moves a mode against the others."""
CONTRARY_COST, SHAPE_COST = 15.0, 12.0
"""Of moving against the direction, and of a shape that has nothing in common with the mode's."""
UNCLAIMED_COST = 6.0
"""Of leaving out a clear peak among the modes. One above them may have come down from beyond."""
USUAL_SHIFT = 0.025
"""How far a mode strays from the common shift at little cost: about half a step between those."""
SHIFT_COST, FAINTNESS_COST = 3.0, 8.0
"""Against `MISSING_COST`, they trade a near peak against a clear one, and either against none."""
WIDENING_COST, NARROWING_COST, RESIZING_COST = 0.7, 2, 2
"""Per squared logarithm of the change. Loosening adds damping, but little takes it away."""
WIDTH_PER_FALL = 0.25
"""The slip that lowers a mode also damps it, so this much widening costs nothing."""
WIDTH_BLUR_SIGMAS = 3
"""Added to both widths before they are compared, so that chance in a sharp peak costs little."""
CLOSE_RESEMBLANCE = 5.0
"""The largest `_unlikeness` accepted without a search. Less costs time; more lets strangers in."""
UNDER_HUM = 0.02
"""A missing mode this near removed hum, relatively, may have been removed with it."""
SPIKE_WIDTH_RATIO = 0.55
"""Chance makes narrow spikes, and a mode that moves does not get this much sharper."""
LOOSE_DAMPING_RATIO = 3.0
"""Loosening adds damping, so a missing mode is also sought at this many times its width."""
RANDOM_SIZE_RATIO = 2
"""A mode that chance can shrink by more may be at home although no fit finds it."""
RESIZED_BY_FORCE = 0.1
"""As a logarithm, beyond what chance does."""
HIDDEN_SHARE = 0.5
"""Of the smallest clear residue: what noise may hide. More would skip more searches."""
SLACK_HALF_WIDTHS, SLACK_SIGMAS, SLACK_SHARE = 2, 4, 0.2
"""How far a faint peak may lie outside the other modes' shifts: for its width, its uncertainty and
its own shift, since modes do not move alike. More would believe more peaks of noise."""


@dataclass(frozen=True, eq=False)
class KnownModes:
    """The healthy modes, in rising order: medians over the records that they were found in."""

    poles_hz: Complexes
    residues: Floats
    """Shape (modes, responses), as are the next two."""
    weakest_residues: Floats
    """How small chance can make them."""
    noises: Floats
    """An upper decile, like `uncertainties_hz`."""
    uncertainties_hz: Floats
    scatter_hz: Floats
    """Between healthy records, whatever the cause."""
    dependable: Mask
    """Modes so clear in every healthy record that they are searched for when they are away."""
    shapes: Complexes | None = None
    """Shape (modes, responses), where there are several responses."""
    shares: Floats | None = None
    """Of the response, that each carries. A version 1 baseline has neither these nor shapes."""
    strangers_hz: Complexes = field(default_factory=lambda: np.zeros(0, np.complex128))
    """The rough poles of the healthy peaks that are no modes."""

    @property
    def are_great(self) -> Mask:
        return self.dependable if self.shares is None else self.shares > GREAT_SHARE

    def describe(self, chosen: Mask) -> str:
        """As in ``48.2, 301 Hz``."""
        return ", ".join(f"{abs(pole_hz):.4g}" for pole_hz in self.poles_hz[chosen]) + " Hz"

    def take(self, chosen: Mask) -> "KnownModes":
        """The modes that are not chosen become strangers."""
        strangers_hz = np.append(self.poles_hz[~chosen], self.strangers_hz)
        by_mode = vars(self) | {"strangers_hz": None}
        kept = {name: each[chosen] for name, each in by_mode.items() if each is not None}
        return replace(self, **kept, strangers_hz=strangers_hz)

    @classmethod
    def none(cls) -> "KnownModes":
        empty, sizes = np.zeros(0), np.zeros((0, 1))
        return cls(empty.astype(np.complex128), sizes, sizes, sizes, empty, empty, empty > 0)


@dataclass(frozen=True, eq=False)
class TrackedModes:
    """One entry per known mode. Those in `fits` mean nothing unless `found`."""

    fits: PoleFits
    found: Mask
    drowned: Mask
    """Not found, where there is far more noise than usual."""
    vanished: Mask
    """Not found, although it would have stood out."""
    gains: Floats
    """By response, the size of the modes relative to the known ones."""

    @property
    def poles_hz(self) -> Complexes:
        """NaN for a mode that was not found."""
        return np.where(self.found, self.fits.poles_hz, np.nan)


def track_modes(lines: Lines, known: KnownModes, *, may_be_unexcited: bool = False) -> TrackedModes:
    """With `may_be_unexcited`, sizes say nothing, so a mode that is away is always sought."""
    if not known.poles_hz.size:
        nothing = np.zeros(0, np.bool)
        return TrackedModes(PoleFits.none(), nothing, nothing, nothing, np.ones(1))
    fits, found = _fit_from(lines, known.poles_hz, known)
    is_away = known.dependable & ~found
    is_lost = is_away.any() and (may_be_unexcited or not _may_be_at_home(lines, fits, found, known))
    if is_lost or _move_contrarily(fits, found, known):
        away_hz = known.poles_hz[is_away]
        more_damped_hz = away_hz.real + LOOSE_DAMPING_RATIO * 1j * away_hz.imag
        sought_hz = np.append(known.poles_hz[known.dependable], more_damped_hz)
        peaks = fits.take(found)
        # A lone mode has no others to bear out a great fall.
        for span in [(-REACH, REACH), (-FURTHEST_FALL, -REACH)][: known.dependable.sum()]:
            peaks = fit_peaks_near(lines, sought_hz, peaks, span)
            fits, found = _match(lines, peaks, known) if peaks.poles_hz.size else (fits, found)
            shifts = np.log(np.abs(fits.poles_hz[found] / known.poles_hz[found]))
            # A mode that fell out of reach leaves its place empty, or to the one above it.
            if found[known.dependable].all() and shifts.min() > -REACH / 2:
                break
        if found.any() and not found.all():  # Perhaps the rest moved along, and show no peak.
            refits, refound = _fit_from(lines, _expected_hz(fits, found, known), known)
            fits = fits.joined(refits).take(np.arange(len(found)) + len(found) * ~found)
            found = _is_credible(fits, found | refound, known) & (found | refound)

    gains = _gains(fits, found, known)
    noisy = found & is_noisy(fits, known, gains)
    if noisy.any():
        # A sharp pole follows the errors of its one or two lines, so no residual shows them.
        widths_hz = np.hypot(fits.poles_hz.imag, lines.spacing_hz(fits.poles_hz.real))
        least_hz = noisy * widths_hz / (2 * np.maximum(fits.clarity, 1))
        fits = replace(fits, uncertainties_hz=np.maximum(fits.uncertainties_hz, least_hz))
    drowned = noisy & (fits.clarity < CLARITY_DESPITE_NOISE)
    vanished = np.zeros_like(found)
    if (missing := known.dependable & ~found).any():
        in_place = fit_in_place(lines, _expected_hz(fits, found, known))
        from_hum_hz = np.abs(in_place.poles_hz.real[:, None] - np.array(lines.hum_hz))
        is_under_hum = (from_hum_hz < UNDER_HUM * in_place.poles_hz.real[:, None]).any(axis=1)
        drowned |= missing & (is_noisy(in_place, known, gains) | is_under_hum)
        would_show = np.linalg.norm(gains * known.weakest_residues / in_place.floors, axis=1)
        if not (drowned & known.dependable).any():
            is_gone = (in_place.residues < gains * known.weakest_residues).any(axis=1)
            vanished = missing & (would_show > SURE_CLARITY) & (is_gone | lines.has_phase)
            vanished &= not _is_forced_otherwise(lines, fits, found, known, gains)
        else:  # Amid such noise, a faint peak far from home is more likely to be noise too.
            is_far = np.abs(fits.poles_hz.real / known.poles_hz.real - 1) > USUAL_SHIFT
            drowned |= found & is_far & (fits.clarity < CLARITY_DESPITE_NOISE)
    return TrackedModes(fits, found & ~drowned, drowned, vanished, gains)


def _is_forced_otherwise(
    lines: Lines, fits: PoleFits, found: Mask, known: KnownModes, gains: Floats
) -> bool:
    """A force that has moved resizes all the modes, and leaves out any at whose node it is."""
    is_fixed = lines.is_steady if lines.reference is not None else not lines.is_output_only
    sizes = np.linalg.norm([fits.residues / gains, known.residues, known.weakest_residues], axis=2)
    now, usual, weakest = np.log(sizes[:, found] + TINY)
    has_moved = (np.abs(now - usual) > usual - weakest + RESIZED_BY_FORCE).any()
    hits_roved = not lines.is_steady and (usual - weakest > np.log(RANDOM_SIZE_RATIO)).any()
    return not is_fixed and bool(has_moved or hits_roved)


def _fit_from(lines: Lines, starts_hz: Complexes, known: KnownModes) -> tuple[PoleFits, Mask]:
    """One fit per known mode, and whether each stayed by its own start and looks like itself."""
    fits, is_mode = fit_poles(lines, starts_hz)
    nearest = np.abs(fits.poles_hz.real[:, None] - starts_hz.real).argmin(axis=1)
    unlikeness = _unlikeness(fits, known, _gains(fits, is_mode, known)).diagonal()
    found = is_mode & (nearest == np.arange(len(nearest))) & (unlikeness < CLOSE_RESEMBLANCE)
    if not known.dependable.all():
        found &= known.dependable | _is_credible(fits, found, known)
    return fits, found & (np.abs(fits.poles_hz.real / starts_hz.real - 1) < REACH)


def _move_contrarily(fits: PoleFits, found: Mask, known: KnownModes) -> bool:
    """No one cause raises some modes and lowers others, so one may have taken another's place."""
    shifts = fits.poles_hz.real[found] / known.poles_hz.real[found] - 1
    lesser, greater = sorted([shifts.max(initial=0), -shifts.min(initial=0)])
    return bool(lesser > CONTRARY_SHIFT and greater > USUAL_SHIFT)


def _may_be_at_home(lines: Lines, fits: PoleFits, found: Mask, known: KnownModes) -> bool:
    """Whether the missing modes are only faint. Without phase, a search would find some peak."""
    missing = known.dependable & ~found
    if lines.has_phase or missing.sum() > found.sum():
        return False
    in_place = fit_in_place(lines, known.poles_hz)
    faint = _gains(fits, found, known) * np.sqrt(known.residues * known.weakest_residues)
    is_random = known.weakest_residues < known.residues / RANDOM_SIZE_RATIO
    possible = is_random * in_place.residues + HIDDEN_SHARE * in_place.floors
    return bool((possible > faint)[missing].all())


def _expected_hz(fits: PoleFits, found: Mask, known: KnownModes) -> Complexes:
    """The found poles, and the others moved as their neighbours were."""
    if not found.any():
        return known.poles_hz
    known_hz = known.poles_hz.real
    ratios = np.interp(known_hz, known_hz[found], (fits.poles_hz.real / known_hz)[found])
    return np.where(found, fits.poles_hz, known.poles_hz * ratios)


def _gains(fits: PoleFits, found: Mask, known: KnownModes) -> Floats:
    """A median in which faint fits, which may be false, count for less."""
    if not found.any():
        return np.ones(known.residues.shape[1])
    ratios = (fits.residues[found] + TINY) / (known.residues[found] + TINY)
    order = ratios.argsort(axis=0)
    weights = np.minimum(fits.clarity[found], FULL_WEIGHT_CLARITY)[order] ** 2
    totals = weights.cumsum(axis=0)
    columns = np.arange(ratios.shape[1])
    return np.asarray(ratios[order[(totals < totals[-1] / 2).sum(axis=0), columns], columns])


def is_noisy(
    fits: PoleFits, known: KnownModes, gains: Floats, ratio: float = RAISED_NOISE_RATIO
) -> Mask:
    return np.asarray(((fits.noises > ratio * gains * known.noises) & ~fits.is_smooth).any(axis=1))


def _unlikeness(fits: PoleFits, known: KnownModes, gains: Floats) -> Floats:
    """Of each fit (columns) to each known mode (rows), in width and size."""
    blur = WIDTH_BLUR_SIGMAS * (known.uncertainties_hz[:, None] + fits.uncertainties_hz)
    widths_hz = np.abs(known.poles_hz.imag)[:, None] + blur
    widening = np.log((np.abs(fits.poles_hz.imag) + blur) / widths_hz)
    falls_hz = np.maximum(known.poles_hz.real[:, None] - fits.poles_hz.real, 0)
    widening -= np.minimum(np.maximum(widening, 0), np.log1p(WIDTH_PER_FALL * falls_hz / widths_hz))
    each = [fits.residues / gains, known.residues[:, None], known.weakest_residues[:, None]]
    sizes, usual, weakest = (np.sqrt(np.vecdot(residues, residues)) for residues in each)
    growth, by_chance = np.log(sizes / usual + TINY), np.log(usual / weakest)
    for_width = np.where(widening > 0, WIDENING_COST, NARROWING_COST) * widening**2
    return np.asarray(for_width + RESIZING_COST * growth**2 / (1 + by_chance**2 / 2))


def _match(lines: Lines, peaks: PoleFits, known: KnownModes) -> tuple[PoleFits, Mask]:
    """Share the peaks out among the known modes, without changing their order."""
    shifts = np.log(peaks.poles_hz.real / known.poles_hz.real[:, None])
    by_largest = (peaks.residues.max(axis=0) + TINY) / (known.residues.max(axis=0) + TINY)
    unlikeness = [_unlikeness(peaks, known, gains) for gains in (by_largest**0, by_largest)]
    # Modes tend to move together, so each is charged for its shift from a common one.
    commons = COMMON_SHIFTS[:, None, None]
    spreads = np.maximum(USUAL_SHIFT, UNEVENNESS * np.abs(commons))
    moves = SHIFT_COST * np.log1p(((shifts - commons) / spreads) ** 2)
    moves += 2 * np.log(spreads / USUAL_SHIFT) + (commons != 0) * SHIFT_COST / len(shifts)
    moves += CONTRARY_COST * np.clip(
        -DIRECTIONS[:, None, None] * shifts / CONTRARY_SHIFT - 0.5, 0, 1
    )
    is_in_reach = (shifts < REACH) & (shifts > -FURTHEST_FALL)
    costs = np.where(is_in_reach, moves, np.inf) + np.array(unlikeness)[:, None]
    if known.shapes is not None:
        shapes = fit_shapes(lines, peaks.poles_hz, peaks.uncertainties_hz)
        likeness = assurance(known.shapes, shapes.values)
        costs += SHAPE_COST * (1 - np.nan_to_num(likeness, nan=0.5))
    costs += FAINTNESS_COST / peaks.clarity**2
    is_among = peaks.poles_hz.real < (1 + USUAL_SHIFT) * known.poles_hz.real[-1]
    costs -= UNCLAIMED_COST * (is_among & (peaks.clarity >= SURE_CLARITY))
    widths_hz = np.abs(peaks.poles_hz.imag) + peaks.uncertainties_hz
    is_spike = widths_hz < SPIKE_WIDTH_RATIO * np.abs(known.poles_hz.imag)[:, None]
    # Nor has a mode moved to where there always was a peak.
    gaps_hz = np.abs(peaks.poles_hz.real[:, None] - known.strangers_hz.real)
    reaches_hz = np.maximum(
        np.abs(known.strangers_hz.imag), CONTRARY_SHIFT / 2 * known.strangers_hz.real
    )
    is_stranger = (gaps_hz < reaches_hz).any(axis=1)
    costs += np.where((is_spike | is_stranger) & (np.abs(shifts) > USUAL_SHIFT), np.inf, 0)
    choices = assign_in_order(costs.reshape(-1, *shifts.shape))
    fits, found = peaks.take(choices), choices >= 0
    return fits, found & _is_credible(fits, found, known)


def _is_credible(fits: PoleFits, found: Mask, known: KnownModes) -> Mask:
    """A faint peak, or a mode that is often faint, is believed only where others vouch for it."""
    shifts = fits.poles_hz.real / known.poles_hz.real - 1
    is_sure = found & known.dependable & (fits.clarity >= SURE_CLARITY)
    vouching = np.where(found & known.dependable & ~np.eye(len(found), dtype=bool), shifts, 0)
    slack = SLACK_HALF_WIDTHS * np.abs(known.poles_hz.imag) + SLACK_SIGMAS * known.uncertainties_hz
    slack = slack / known.poles_hz.real + SLACK_SHARE * np.abs(shifts)
    is_vouched = (shifts > vouching.min(axis=1) - slack) & (shifts < vouching.max(axis=1) + slack)
    return np.asarray(is_sure | is_vouched)

"""What a baseline knows of its rig's tones, and how that tells them from modes in a record."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Floats, Mask
from boltwatch.models.machine.family import Family, find_family
from boltwatch.models.machine.orders import measure_orders
from boltwatch.models.machine.removal import fill_in, subtract_leakage, usable_lines
from boltwatch.models.machine.spikes import LineRuns, Spikes, Survey, may_hold_tones
from boltwatch.models.machine.sweeps import count_swept_blocks
from boltwatch.models.machine.tones import NO_TONES, Tones
from boltwatch.models.signal.hum import LOW_HARMONICS, MAINS_HZ, harmonic_numbers
from boltwatch.models.state import Stored

KNOWN_LOG_ODDS, NEW_LOG_ODDS = 2.5, 8.0
"""What a family needs on a rig with a machine, where two orders will do, and on one without."""
STEADY_SWING, KNOWN_SWING = 0.12, 0.35
"""The most for a tone that nothing else vouches for, and for a known machine's."""
STRAY_CONTRAST = 50.0
"""The least for a lone tone, so that chance on top of a mode makes none."""
MODE_REACH = 0.3
"""How far a sharp mode may move and still be sought, as a difference of logarithms."""
HOME_SHARE, HOME_LINES = 0.005, 1.5
"""A spike this near a known one, relatively and in lines, is in the same place."""
HUM_ERROR_LINES = 0.3
HUM_LINES, MAINS_WANDER = 1.5, 6e-4
"""How far hum spoils the lines on either side: so many, and this share of its frequency."""
FEWEST_USABLE_SHARE = 0.2
FEWEST_ORDERS = 20


@dataclass(frozen=True, eq=False)
class Separation:
    tones: Tones = NO_TONES
    usable: Mask | None = None
    """As in `Lines`."""
    hum_hz: tuple[float, ...] = ()
    wander: float = 0.0
    """As in `Family`, and 0 for magnitudes, whose peaks are as wide as an unknown window."""
    has_machine: bool = False
    """Whether it shows the machine's orders or, where there is no family, any tones but hum."""
    swept_blocks: int = 0


@dataclass(frozen=True, eq=False)
class MachineProfile(Stored):
    """By default it knows nothing, and takes out only hum."""

    seeks_machines: bool = False
    """False where orders could not be told from modes, as on a taut cable or after a blow."""
    speed_hz: float | None = None
    """The usual speed of the rig's machine, if it has one."""
    orders: Floats = field(default_factory=lambda: np.empty(0))
    """Those that it is known to have. They are taken out even where wander hides them."""
    steady_hz: Floats = field(default_factory=lambda: np.empty(0))
    """Tones of no family that keep their place."""
    resonances_hz: Floats = field(default_factory=lambda: np.empty(0))
    """Modes so sharp that they make spikes."""
    least_swings: Floats = field(default_factory=lambda: np.empty(0))
    """One for each of those. A spike that is steadier within its record is not that mode."""

    @property
    def has_tones(self) -> bool:
        return self.speed_hz is not None or bool(self.steady_hz.size)

    @property
    def highest_hz(self) -> float:
        """How far up the spectrum must go to show the machine's speed and its main orders."""
        return FEWEST_ORDERS * (self.speed_hz or 0)

    def separate(
        self, frequencies_hz: Floats, spectra: NDArray[np.inexact], speed_rpm: float | None
    ) -> Separation:
        """Take the tones out of `spectra`, in place. Complex ones must start at 0 Hz."""
        survey = Survey(frequencies_hz, spectra)
        found = self._take_out(spectra, survey, speed_rpm, slice(None))
        if not self.seeks_machines:
            return found
        has_machine = self.has_tones or found.has_machine
        swept_blocks = count_swept_blocks(spectra, survey, found.usable, has_machine)
        return replace(found, swept_blocks=swept_blocks)

    def separate_shaken(
        self, frequencies_hz: Floats, spectra: NDArray[np.inexact], speed_rpm: float | None
    ) -> Separation:
        """As `separate`, where the first channel is a steady random reference.

        Hum does not follow that, and so is mere noise: it is noted, and left in.
        """
        if not may_hold_tones(spectra, self.resonances_hz / frequencies_hz[1]):
            return Separation()
        cleaned = spectra.copy()
        found = self._take_out(cleaned, Survey(frequencies_hz, spectra), speed_rpm, slice(1, None))
        if not (found.has_machine or self.has_tones):
            return Separation(found.tones)
        spectra[:] = cleaned
        return found

    def _take_out(
        self,
        spectra: NDArray[np.inexact],
        survey: Survey,
        speed_rpm: float | None,
        responses: slice,
    ) -> Separation:
        spikes = survey.spikes()
        if not len(spikes):
            return Separation()
        family = self._family(survey, spikes, speed_rpm) if self.seeks_machines else None
        is_order = family.members if family else np.zeros(len(spikes), np.bool_)
        mains_hz, is_hum = self._hum(survey, spikes, ~is_order)
        is_stray = self._strays(survey, spikes, ~is_order & ~is_hum)
        if not (is_tone := is_order | is_hum | is_stray).any():
            return Separation()

        tones = _spoiled_by(spikes, is_hum, survey).take(is_tone)
        spoiled: list[LineRuns] = [tones]
        if family:
            spoiled.append(family.spoiled(survey, np.append(family.orders(spikes), self.orders)))
        usable = usable_lines(spectra.shape[1], *spoiled)
        if usable.mean() < FEWEST_USABLE_SHARE:
            return Separation()
        if survey.has_phase:
            subtract_leakage(spectra, survey, tones, usable)
        fill_in(spectra, usable)
        orders = None
        if family and self.speed_hz:
            orders = measure_orders(survey, spikes, family, mains_hz)
            orders = replace(
                orders, powers=orders.powers[responses], floors=orders.floors[responses]
            )
        has_machine = bool(family or (is_stray.any() and not self.speed_hz))
        is_new = has_machine and not self.has_tones
        hum_hz = tuple(spikes.centres_hz[is_hum].tolist())
        wander = family.wander if family and survey.has_phase else 0.0
        return Separation(Tones(orders, mains_hz, is_new), usable, hum_hz, wander, has_machine)

    def _family(self, survey: Survey, spikes: Spikes, speed_rpm: float | None) -> Family | None:
        if len(spikes) == 1 and not self.speed_hz:  # Such as one sharp mode: it proves no machine.
            return None
        family = find_machine(survey, spikes, self.speed_hz, speed_rpm)
        if family is None:
            return None
        members = spikes.take(family.members)
        if not self.speed_hz:
            is_sure = family.bare_log_odds > NEW_LOG_ODDS
            return family if is_sure and survey.look_steady(members, 2 * STEADY_SWING) else None
        if family.bare_log_odds > 2 * NEW_LOG_ODDS:
            return family.settled([], survey, self.orders)
        is_sure = family.is_stated or family.log_odds > KNOWN_LOG_ODDS
        if not (is_sure and survey.look_steady(members, KNOWN_SWING)):
            return None
        # Among many spikes of no order, a family at another speed may have won by chance.
        usual = find_family(spikes, survey.spacing_hz, stated_hz=self.speed_hz)
        rivals = [replace(usual, is_stated=False)] if usual else []
        return family.settled(rivals, survey, self.orders)

    def _hum(self, survey: Survey, spikes: Spikes, is_free: Mask) -> tuple[float | None, Mask]:
        is_home = _is_near(spikes, self.resonances_hz, survey)
        for mains_hz in MAINS_HZ if survey.has_phase else ():
            within_hz = HUM_ERROR_LINES * survey.spacing_hz
            numbers = harmonic_numbers(spikes.centres_hz, mains_hz, within_hz)
            is_hum = is_free & (numbers > 0)
            if not (is_hum & (numbers <= LOW_HARMONICS) & ~is_home).any():
                continue
            is_hum[is_hum] = survey.are_steady(spikes.take(is_hum), STEADY_SWING)
            # Noise excuses a faint spike's swing, so one alone is not enough.
            low = spikes.take(is_hum & ~is_home & (numbers <= LOW_HARMONICS))
            if len(low) > 1 or (len(low) and survey.swings(low)[0] < STEADY_SWING):
                return mains_hz, is_hum
        return None, np.zeros(len(spikes), np.bool_)

    def _strays(self, survey: Survey, spikes: Spikes, is_free: Mask) -> Mask:
        """Tones of no family: of a bearing, a gear, or another machine."""
        if not survey.has_phase or not self.seeks_machines:
            return is_free & self.has_tones
        is_near = np.abs(np.log(spikes.centres_hz[:, None] / self.resonances_hz)) < MODE_REACH
        limits = np.where(is_near, self.least_swings, np.inf).min(axis=1, initial=np.inf)
        is_stray = is_free & (spikes.contrasts > STRAY_CONTRAST)
        is_stray &= self.has_tones | ~_is_near(spikes, self.resonances_hz, survey)
        if is_stray.any():
            tall = spikes.take(is_stray)
            is_steady = self.has_tones or survey.are_steady(tall, STEADY_SWING)
            is_stray[is_stray] = is_steady & (survey.swings(tall) < limits[is_stray])
        return is_stray | (is_free & _is_near(spikes, self.steady_hz, survey))


UNKNOWN = MachineProfile()


def find_machine(
    survey: Survey, spikes: Spikes, usual_hz: float | None, speed_rpm: float | None
) -> Family | None:
    """The likeliest family that is not the mains'."""
    stated_hz = speed_rpm / 60 if speed_rpm else None
    stated = find_family(spikes, survey.spacing_hz, stated_hz=stated_hz) if stated_hz else None
    if stated and stated.log_odds > KNOWN_LOG_ODDS:
        return stated
    # The stated speed may be another shaft's, or out of date.
    family = find_family(spikes, survey.spacing_hz, usual_hz)
    if stated and not (family and family.log_odds > NEW_LOG_ODDS):
        return stated
    if family is None or not _is_mains_speed(family.speed_hz):
        return family
    if usual_hz and abs(family.speed_hz / usual_hz - 1) < HOME_SHARE:
        return family
    others = ~family.members
    if family := find_family(spikes.take(others), survey.spacing_hz, usual_hz):
        others[others] = family.members
        return replace(family, members=others)
    return None


def _spoiled_by(spikes: Spikes, is_hum: Mask, survey: Survey) -> Spikes:
    """A machine's tone spoils a little more than its spike, and hum, being steadier, less."""
    reaches_hz = HUM_LINES * survey.spacing_hz + MAINS_WANDER * spikes.centres_hz
    narrow = survey.around(spikes.centres_hz, reaches_hz)
    wide = survey.widened(spikes, spikes.widths // 8)
    is_narrow = is_hum & (spikes.spreads_hz < HUM_ERROR_LINES * survey.spacing_hz)
    firsts, ends = np.where(is_narrow, [narrow.firsts, narrow.ends], [wide.firsts, wide.ends])
    return replace(spikes, firsts=firsts, ends=ends)


def _is_mains_speed(speed_hz: float) -> bool:
    """Magnetic pull and rectifiers hum at twice the mains."""
    return any(harmonic_numbers(np.array([speed_hz]), hz, 0)[0] in (1, 2) for hz in MAINS_HZ)


def _is_near(spikes: Spikes, known_hz: Floats, survey: Survey) -> Mask:
    reaches_hz = HOME_SHARE * known_hz + HOME_LINES * survey.spacing_hz
    return np.asarray((np.abs(spikes.centres_hz[:, None] - known_hz) < reaches_hz).any(axis=1))

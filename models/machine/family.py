"""The harmonic family that best explains a record's spikes, and the lines that its orders cover."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from boltwatch.models.arrays import Floats, Mask
from boltwatch.models.machine.spikes import STEADY_LINES, TINY, LineRuns, Spikes, Survey

SEEDS, SEED_ORDERS = 10, 8
"""Each of the tallest spikes is tried as each of the first orders."""
LEAST_SPACING_LINES = 8
"""Closer orders could not be told apart."""
LOW_ORDERS, MISSING_COST = 4, 0.7
"""A shaft seldom lacks its first few orders, so each that is missing halves the odds."""
SHAFT_ORDERS = 3
"""So many low orders beneath a family show its shaft. Half-orders could give only two."""
CROWDING_COST = 0.6
"""For each spike that a family leaves unexplained."""
USUAL_ORDER = 10
"""The odds that an order shows fall off above this."""
STATED_SPEED_ERROR = 0.04
"""A stated speed may be the nameplate's, or the drive's before slip."""
EXPECTED_SPEED_RATIO, EXPECTED_BONUS = 1.4, 3.0
"""A speed within this factor of the usual one is this much likelier, in the logarithm. The usual
speed itself is preferred by as much again."""
RIVAL_MARGIN = 0.4
"""In the mean logarithm of the orders' contrasts."""
WIDEST_SHARE = 0.35
"""Of the spacing of the orders: the furthest that one reaches to either side."""
WANDER_SPREADS, UNSEEN_WANDER_RATIO = 2.0, 1.6
"""How far a speed strays, in deviations, and how much further it may where the window hides it."""
FAINT_SIGMAS = 2.5
"""By how much an order that makes no spike must stand above its flanks."""


@dataclass(frozen=True, eq=False)
class Family:
    speed_hz: float
    wander: float
    """How far the speed strays either way within the record, relatively."""
    members: Mask
    """Which of the spikes belong to it."""
    log_odds: float
    """Against spikes that lie anywhere."""
    is_stated: bool
    """Whether it was sought at a stated speed."""

    def settled(self, rivals: Sequence[Self], survey: Survey, known_orders: Floats) -> Self:
        """The first rival at whose speed the known orders stand out clearly more, or else itself.

        Half and twice its own speed are rivals too: half-orders make a family of half the speed,
        and so does a two-speed motor.
        """
        if self.is_stated:
            return self
        own = survey.mean_contrasts(self.bands(survey, known_orders))
        for rival in [*rivals, *(replace(self, speed_hz=n * self.speed_hz) for n in (0.5, 2))]:
            is_seen = known_orders < survey.frequencies_hz[-1] / max(self.speed_hz, rival.speed_hz)
            if np.count_nonzero(is_seen) >= LOW_ORDERS:
                other = survey.mean_contrasts(rival.bands(survey, known_orders[is_seen]))
                if np.log((other + TINY) / (own[is_seen] + TINY)).mean() > RIVAL_MARGIN:
                    return rival
        return self

    def bands(self, survey: Survey, orders: Floats, spacing: float = 1.0) -> LineRuns:
        """The lines that these orders would cover, where tones lie `spacing` orders apart."""
        centres_hz = orders * self.speed_hz
        reaches_hz = self.wander * centres_hz + STEADY_LINES / 2 * survey.spacing_hz
        widest_hz = WIDEST_SHARE * spacing * self.speed_hz
        return survey.around(centres_hz, np.minimum(reaches_hz, widest_hz))

    @property
    def bare_log_odds(self) -> float:
        """Where no machine is known. Among many spikes, some fall into a family by chance."""
        return self.log_odds - CROWDING_COST * int(np.count_nonzero(~self.members))

    def orders(self, spikes: Spikes) -> Floats:
        """Those of the members."""
        return np.round(spikes.centres_hz[self.members] / self.speed_hz)

    def spoiled(self, survey: Survey, sure_orders: Floats) -> LineRuns:
        """Their bands, and those of orders too smeared for any one line to stand out."""
        orders = np.arange(1.0, survey.frequencies_hz[-1] / self.speed_hz)
        shows = (orders[:, None] == sure_orders).any(axis=1) | self._are_raised(survey, orders)
        return replace(self, wander=UNSEEN_WANDER_RATIO * self.wander).bands(survey, orders[shows])

    def _are_raised(self, survey: Survey, orders: Floats) -> Mask:
        """Whether each one's band stands above its flanks by more than chance."""
        bands = self.bands(survey, orders)
        gaps = np.minimum(bands.widths, self.speed_hz / survey.spacing_hz - bands.widths)
        with_flanks = survey.widened(bands, np.maximum(gaps.astype(np.intp), 1))
        inside = bands.totals(survey.total)
        flanks = with_flanks.totals(survey.total) - inside
        flank_lines = np.maximum(with_flanks.widths - bands.widths, 1)
        # Under the window, two neighbouring lines count as one.
        chance = np.sqrt(2 / bands.widths + 2 / flank_lines)
        limits = flanks / flank_lines * np.exp(FAINT_SIGMAS * chance)
        return np.asarray(inside / bands.widths > limits)


def find_family(
    spikes: Spikes, spacing_hz: float, usual_hz: float | None = None, stated_hz: float | None = None
) -> Family | None:
    """The likeliest family, however unlikely. With a stated speed, only one near that."""
    centres_hz = spikes.centres_hz
    errors_hz = spikes.errors_hz(spacing_hz)
    seeds = np.argsort(-spikes.contrasts)[:SEEDS, None]
    tried = np.tile(np.arange(1.0, SEED_ORDERS + 1), (len(seeds), 1))
    if hint_hz := stated_hz or usual_hz:
        tried = np.column_stack([tried, np.maximum(np.round(centres_hz[seeds] / hint_hz), 1)])
    speeds_hz = (centres_hz[seeds] / tried).ravel()
    possible = speeds_hz > LEAST_SPACING_LINES * spacing_hz
    if stated_hz:
        possible &= np.abs(speeds_hz / stated_hz - 1) < STATED_SPEED_ERROR
    if not possible.any():
        return None
    speeds_hz = speeds_hz[possible, None]
    speed_errors_hz = (errors_hz[seeds] / tried).ravel()[possible, None]

    orders = np.maximum(np.round(centres_hz / speeds_hz), 1)
    slacks_hz = np.hypot(errors_hz, orders * speed_errors_hz)
    gains = np.log(speeds_hz / (2 * slacks_hz) / (1 + orders / USUAL_ORDER))
    fits = np.abs(centres_hz - orders * speeds_hz) < slacks_hz
    gains *= fits & (gains > 0)
    is_low = (gains > 0) & (orders <= LOW_ORDERS)
    low_found = np.count_nonzero(is_low, axis=1)
    # Any one spike is some speed's order, so it is no evidence.
    log_odds = gains.sum(axis=1) - gains.max(axis=1) - MISSING_COST * (LOW_ORDERS - low_found)
    distances = np.abs(np.log(speeds_hz[:, 0] / (usual_hz or np.nan)))
    log_odds += EXPECTED_BONUS * (distances < np.log(EXPECTED_SPEED_RATIO))
    best = int(np.argmax(log_odds + EXPECTED_BONUS * (distances < STATED_SPEED_ERROR)))
    if not (matched := gains[best] > 0).any():
        return None
    evidence = float(log_odds[best])
    # Blades and teeth make a family of their own, with lower orders and so better odds.
    own_low = np.count_nonzero(is_low & ~matched, axis=1)
    shafts = np.flatnonzero(fits[:, matched].all(axis=1) & (own_low >= SHAFT_ORDERS))
    if len(shafts) and not hint_hz:
        best = int(shafts[np.argmax(log_odds[shafts])])
        matched = gains[best] > 0

    weights = (orders[best] / errors_hz**2)[matched]
    speed_hz = float(weights @ centres_hz[matched] / (weights @ orders[best, matched]))
    nearest_hz = np.maximum(np.round(centres_hz / speed_hz), 1) * speed_hz
    wander = _usual_wander(spikes.take(matched))
    slacks_hz = errors_hz + UNSEEN_WANDER_RATIO * wander * centres_hz
    members = matched | (np.abs(centres_hz - nearest_hz) < slacks_hz)
    return Family(speed_hz, wander, members, evidence, stated_hz is not None)


def _usual_wander(members: Spikes) -> float:
    """A weighted median. Tall spikes show all their width, and high orders show it most finely."""
    wanders = WANDER_SPREADS * members.spreads_hz / members.centres_hz
    order = np.argsort(wanders)
    weights = (np.log(members.contrasts) ** 2 * np.sqrt(members.centres_hz))[order].cumsum()
    return float(wanders[order][np.searchsorted(weights, weights[-1] / 2)])

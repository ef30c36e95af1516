"""Have the mode shapes changed, by more than the sensors' gains and uneven warmth explain?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from boltwatch.models.arrays import Floats, Mask
from boltwatch.models.detectors.interface import Explanation
from boltwatch.models.detectors.table import (
    FEWEST_RECORDS,
    HealthyTable,
    held_out,
    misfit_score,
    widening,
)
from boltwatch.models.errors import SensorFaultError
from boltwatch.models.features import Features, mode_feature
from boltwatch.models.settings import Tolerances
from boltwatch.models.state import State
from boltwatch.models.statistics import column_medians

# A local change of stiffness moves a shape about as far as it moves the frequency, or a few times
# further. So each of these is the scatter of an entry, over a typical one, that a cause may give.
PER_SMALLEST_SHIFT, PER_THERMAL_SHIFT = 0.5, 0.25
PER_UNTRIED_THERMAL_SHIFT = 0.75
"""Even warmth changes the preload of bolts of another metal than the parts, and so the shapes."""
PER_LOG_LEVEL, PER_ASSEMBLY = 2e-3, 5e-3
BY_HITS = 0.015
"""Hits fall differently on another day, which moves a real frame's shapes by a few percent."""
STEADY_SCATTER, STEADY_OVER_NOISE = 0.015, 3.0
"""A shape that scatters more than both is not one mode's, and errs far now and then."""
STRAY_SIGMAS = 3.0
EXTRA_NOISE_WEIGHT = 2.0
"""A record's own errors count at this many times their variance, where they exceed the usual."""
FARTHEST_LOG_RATIO = 5.0
CLOSE_HALF_WIDTHS, MIXED_SHARE = 6.0, 0.3
MOVED_SENSOR_RATIO, MOVED_SENSOR_MODES = 0.1, 3
"""No change of the structure alters so many shapes this much, and leaves every frequency alone."""
PLAIN_SCORE, MOST_SWAPS_TRIED = 3.0, 8
NOTABLE_SHARE, MOST_NAMED = 0.4, 2
"""Of the largest part of the misfit."""
TINY = 1e-30


@dataclass(frozen=True, eq=False)
class ShapeEvidence:
    """Compares the entries' sizes, so that neither a sensor's phase nor its polarity counts."""

    responses: list[str]
    table: HealthyTable
    """Of the shapes, with each one's scale and each record's gains taken out."""
    correlations: Floats
    """Shape (modes, responses, responses): a neighbouring mode disturbs all responses at once."""
    usual_errors: Floats
    """Shape (modes, responses), as is `typical`."""
    typical: Floats
    """The size that an entry would have if its sensor were at an ordinary place on the shape."""
    steady: Mask
    """The modes whose shapes repeat well enough to count."""
    floor: float
    false_alarm_rate: float
    widening: float = 1.0

    @classmethod
    def learn(
        cls, healthy: Sequence[Features], tolerances: Tolerances, false_alarm_rate: float
    ) -> Self | None:
        shown = [each for each in healthy if each.shapes]
        if len(shown) < FEWEST_RECORDS or len(shown[0].frequencies_hz) < 2:
            return None
        floor = np.hypot(
            PER_SMALLEST_SHIFT * tolerances.smallest_shift,
            PER_THERMAL_SHIFT * tolerances.thermal_shift,
        )
        floor = np.hypot(floor, 0 if _are_random(shown) else BY_HITS)
        fit = partial(cls._fit, floor=floor, false_alarm_rate=false_alarm_rate)
        findings = held_out(shown, fit, cls.weigh)
        return replace(fit(shown), widening=widening(findings)) if findings else None

    @classmethod
    def _fit(cls, records: Sequence[Features], floor: float, false_alarm_rate: float) -> Self:
        sizes, errors = np.transpose([_sizes(each) for each in records], (1, 0, 2, 3))
        count, modes, responses = sizes.shape

        def medians(values: Floats) -> Floats:
            return column_medians(values.reshape(count, -1)).reshape(modes, responses)

        norms = np.linalg.norm(sizes, axis=2, keepdims=True)
        usual = medians(sizes / norms)
        typical = _typical_sizes(usual)
        variances = medians(errors / norms) ** 2 + (floor * typical) ** 2
        evened = np.array([each * _evening(each, usual, variances) for each in sizes])
        usual_errors = medians(errors * evened / (sizes + TINY))
        table = HealthyTable.of(evened.reshape(count, -1), records)
        scatters = np.sqrt(np.mean(table.variances.reshape(usual.shape) / typical**2, axis=1))
        by_noise = np.sqrt(np.mean((usual_errors / typical) ** 2, axis=1))
        by_noise *= STEADY_OVER_NOISE * _are_random(records)
        offsets = [
            each.ravel() - table.expected(f)[0] for each, f in zip(evened, records, strict=True)
        ]
        sigmas = np.nan_to_num(offsets / np.sqrt(table.variances + TINY)).reshape(sizes.shape)
        return cls(
            list(records[0].responses),
            table,
            _correlations(sigmas.transpose(1, 0, 2)),
            usual_errors,
            typical,
            (scatters <= np.fmax(STEADY_SCATTER, by_noise)) & _are_alone(records),
            float(floor),
            false_alarm_rate,
        )

    def check_sensors(self, features: Features, found: Explanation) -> None:
        """Raise `SensorFaultError` if sensors explain what was `found` while no frequency moved."""
        if found.score <= PLAIN_SCORE:
            return
        if fault := self._swap(features, found) or _moved_sensor(found):
            raise SensorFaultError(fault)

    def _swap(self, features: Features, found: Explanation) -> str | None:
        """Two responses with which all is as usual once they change places."""
        assert features.shapes
        values, errors = features.shapes.values, features.shapes.errors
        suspect, *others = [self.responses.index(name) for name in found.changed_near] or [0]
        rest = [row for row in range(len(self.responses)) if row not in (suspect, *others)]
        for other in [*others, *rest][:MOST_SWAPS_TRIED]:
            order = np.arange(len(self.responses))
            order[[suspect, other]] = other, suspect
            shapes = replace(features.shapes, values=values[:, order], errors=errors[:, order])
            if (swapped := self.weigh(replace(features, shapes=shapes))) and swapped.score <= 1:
                first, second = (self.responses[row] for row in sorted([suspect, other]))
                return f"channels '{first}' and '{second}' seem to be swapped"
        return None

    def weigh(self, features: Features) -> Explanation | None:
        if not features.shapes:
            return None
        sizes, errors = _sizes(features)
        means, variances, is_assembly_known = self.table.expected(features)
        means, variances = means.reshape(sizes.shape), variances.reshape(sizes.shape)
        floor = self.floor**2 + (PER_LOG_LEVEL * self.table.untried_log_level(features)) ** 2
        floor += (PER_UNTRIED_THERMAL_SHIFT * features.thermal_shift) ** 2
        floor += (not is_assembly_known) * PER_ASSEMBLY**2
        known = np.isfinite(sizes + variances + means).all(axis=1)
        if (freedom := (np.count_nonzero(known & self.steady) - 1) * (sizes.shape[1] - 1)) < 1:
            return None

        sizes, errors, means, learned = (a[known] for a in (sizes, errors, means, variances))
        usual, allowed = self.usual_errors[known] ** 2, floor * self.typical[known] ** 2
        allowed += np.maximum(usual - learned, 0)
        allowed += ~self.steady[known, None] * means**2  # Nor do they say what the gains are.
        evening = _evening(sizes, means, learned + allowed)
        allowed += EXTRA_NOISE_WEIGHT * np.maximum((errors * evening) ** 2 - usual, 0)
        changes = sizes * evening * _evening(sizes * evening, means, learned + allowed) - means
        covariances = self.correlations[known] * np.sqrt(learned[:, None] * learned[..., None])
        covariances += allowed[:, None] * np.eye(sizes.shape[1])
        counted = changes * self.steady[known, None]
        squares = np.vecdot(counted, np.linalg.solve(covariances, counted[..., None])[..., 0])
        score = misfit_score(squares.sum(), freedom, self.false_alarm_rate) / self.widening
        modes = np.flatnonzero(known)
        ratios = np.sqrt(np.mean((changes / self.typical[known]) ** 2, axis=1))
        by_mode = {int(m): float(r) for m, r in zip(modes, ratios, strict=True) if self.steady[m]}
        if score <= 1:
            return Explanation(min(score, 1e6), shape_changes=by_mode)
        moved = sorted(modes[_notable(squares)].tolist())
        # Two sensors show only their ratio, which says nothing of where.
        by_response = np.sum(counted**2 / (learned + allowed), axis=0)
        rows = _notable(by_response) if len(self.responses) > 2 else []
        near = tuple(self.responses[row] for row in rows)
        return Explanation(
            min(score, 1e6),
            self._describe(moved, max(by_mode[mode] for mode in moved), near),
            "unknown",
            moved=frozenset({"shapes", *map(mode_feature, moved)}),
            shape_changes=by_mode,
            changed_near=near,
        )

    def _describe(self, modes: list[int], largest_ratio: float, near: Sequence[str]) -> str:
        numbers = " and ".join(str(mode + 1) for mode in modes)
        what = f"shapes of modes {numbers}" if modes[1:] else f"shape of mode {numbers}"
        names = " and ".join(f"'{name}'" for name in near)
        where = f", most near {names}" if near else ""
        amount = f"{'up to ' if modes[1:] else ''}{100 * largest_ratio:.1f} %"
        return f"the {what} changed by {amount}{where}"

    def to_state(self) -> State:
        return vars(self) | {"table": self.table.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        fields: State = state | {"table": HealthyTable.from_state(state["table"])}
        return cls(**fields)


def _moved_sensor(found: Explanation) -> str | None:
    altered = sum(ratio > MOVED_SENSOR_RATIO for ratio in found.shape_changes.values())
    if altered < max(MOVED_SENSOR_MODES, len(found.shape_changes) / 2):
        return None
    return f"{found.reason}, and no frequency has moved: a sensor seems to have been moved"


def _are_alone(records: Sequence[Features]) -> Mask:
    """Where two modes share a peak, its shape follows the forces on them."""
    frequencies_hz = column_medians([each.frequencies_hz for each in records])
    widths_hz = frequencies_hz * column_medians([each.damping_ratios for each in records])
    is_close = np.diff(frequencies_hz) < CLOSE_HALF_WIDTHS * (widths_hz[1:] + widths_hz[:-1]) / 2
    mixed = np.mean([each.shapes.are_mixed for each in records if each.shapes], axis=0)
    return np.asarray(
        ~np.append(is_close, False) & ~np.append(False, is_close) & (mixed < MIXED_SHARE)
    )


def _sizes(features: Features) -> tuple[Floats, Floats]:
    """Half of a complex error's variance is along the value."""
    assert features.shapes
    return np.abs(features.shapes.values), features.shapes.errors / np.sqrt(2)


def _are_random(records: Sequence[Features]) -> bool:
    return any(each.shapes and each.shapes.is_random for each in records)


def _typical_sizes(sizes: Floats) -> Floats:
    """A scale for each mode times one for each response, whatever the responses' units."""
    by_mode = np.ones((len(sizes), 1))
    squares = np.nan_to_num(sizes) ** 2 + TINY
    for _ in range(20):
        by_response = (squares / by_mode).mean(axis=0)
        by_mode = (squares / by_response).mean(axis=1, keepdims=True)
    return np.asarray(np.sqrt(by_mode * by_response))


def _correlations(sigmas: Floats) -> Floats:
    """From shape (modes, records, responses), shrunk towards none for being estimated."""
    _, count, responses = sigmas.shape
    sigmas = np.clip(sigmas, -STRAY_SIGMAS, STRAY_SIGMAS)
    units = sigmas / (np.linalg.norm(sigmas, axis=1, keepdims=True) + TINY)
    shrinkage = 2 * responses / (2 * responses + count)
    return np.asarray(np.where(np.eye(responses), 1, (1 - shrinkage) * (units.mT @ units)))


def _evening(sizes: Floats, usual: Floats, variances: Floats) -> Floats:
    """A factor for each mode times one for each response, which bring `sizes` nearest `usual`."""
    logs = np.log((usual + TINY) / (sizes + TINY))
    weights = usual**2 / (variances + TINY)
    is_unknown = ~np.isfinite(logs + weights)
    logs[is_unknown] = weights[is_unknown] = 0
    by_mode = weights.sum(axis=1, keepdims=True) + TINY
    centres = (weights * logs).sum(axis=1, keepdims=True) / by_mode
    logs = (logs - centres).clip(-FARTHEST_LOG_RATIO, FARTHEST_LOG_RATIO)
    # The modes' factors are eliminated, which leaves one equation for each response.
    shares = weights / by_mode
    normal = np.diag(weights.sum(axis=0) * (1 + 1e-9) + TINY) - weights.T @ shares
    gains = np.linalg.solve(normal, (weights * logs).sum(axis=0))
    return np.asarray(np.exp(centres - (shares @ gains)[:, None] + gains))


def _notable(parts: Floats) -> list[int]:
    largest = np.argsort(-parts)[:MOST_NAMED].tolist()
    return [place for place in largest if parts[place] >= NOTABLE_SHARE * parts.max()]

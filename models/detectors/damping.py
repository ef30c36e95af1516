"""Has the damping risen, as it does when a joint begins to slip?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.special import ndtri

from boltwatch.models.arrays import Floats
from boltwatch.models.detectors.interface import Explanation
from boltwatch.models.detectors.table import (
    FEWEST_RECORDS,
    HealthyTable,
    held_out,
    widening,
)
from boltwatch.models.features import Features, mode_feature
from boltwatch.models.settings import Tolerances
from boltwatch.models.state import State
from boltwatch.models.statistics import column_medians

SHARED_SCATTER, OWN_SCATTER = 0.2, 0.2
"""Of the logarithm, in all modes alike and in each alone. Warmth, air and cables change a sound
structure's damping by tens of percent, so it must about double to count."""
PER_LOG_LEVEL = 0.25
"""Friction's damping can grow in proportion to the level, which is four times this."""
PER_ASSEMBLY = 0.3
BLUR_SIGMAS = 2.0
"""Of the usual uncertainty, added to the damping so that a sharp peak's has a steady logarithm."""
MOST_NAMED = 3


@dataclass(frozen=True, eq=False)
class DampingEvidence:
    table: HealthyTable
    """Of the logarithms."""
    blurs: Floats
    false_alarm_rate: float
    widening: float = 1.0

    @classmethod
    def learn(
        cls, healthy: Sequence[Features], tolerances: Tolerances, false_alarm_rate: float
    ) -> Self | None:
        shown = [each for each in healthy if np.isfinite(each.damping_ratios).any()]
        if len(shown) < FEWEST_RECORDS:
            return None
        blurs = BLUR_SIGMAS * column_medians([_errors(each) for each in shown])

        fit = partial(cls._fit, blurs=blurs, false_alarm_rate=false_alarm_rate)
        findings = held_out(shown, fit, cls.weigh)
        return replace(fit(shown), widening=widening(findings)) if findings else None

    @classmethod
    def _fit(cls, records: Sequence[Features], blurs: Floats, false_alarm_rate: float) -> Self:
        logs = np.log([each.damping_ratios + blurs + 1e-9 for each in records])
        return cls(HealthyTable.of(logs, records), blurs, false_alarm_rate)

    def weigh(self, features: Features) -> Explanation | None:
        """Two one-sided tests share the rate: of all the modes together, and of the worst."""
        means, variances, is_assembly_known = self.table.expected(features)
        blurred = features.damping_ratios + self.blurs + 1e-9
        usual, rises = np.exp(means), np.log(blurred) - means
        (modes,) = np.isfinite(rises + variances).nonzero()
        if features.doubt or not modes.size:  # Noise and lost samples widen peaks too.
            return None
        doubt = (PER_LOG_LEVEL * self.table.untried_log_level(features)) ** 2
        doubt += (not is_assembly_known) * PER_ASSEMBLY**2
        own = np.fmax(variances, (_errors(features) / blurred) ** 2)[modes]
        own += OWN_SCATTER**2 + doubt
        shared, rises, weights = SHARED_SCATTER**2 + doubt, rises[modes], 1 / own
        precision = weights.sum()
        together = rises @ weights / precision / math.sqrt(1 / precision + shared)
        alone = rises / np.sqrt(own + shared)
        alone *= (usual > 2 * self.blurs)[modes]  # The width of an unresolved peak is too wild.
        for_all, for_one = (-ndtri(self.false_alarm_rate / 2 / tests) for tests in (1, len(modes)))
        score = float(max(together / for_all, alone.max() / for_one, 0) / self.widening)
        if score <= 1:
            return Explanation(score)
        risen = sorted(
            modes[i] for i in np.argsort(-alone)[:MOST_NAMED] if alone[i] >= alone.max() / 2
        )
        moves = [
            f"of mode {mode + 1} from {100 * max(usual[mode] - self.blurs[mode], 0):.2g} "
            f"to {100 * features.damping_ratios[mode]:.2g} %"
            for mode in risen
        ]
        return Explanation(
            score,
            f"the damping rose, that {', that '.join(moves)}",
            "joint",
            moved=frozenset({"damping", *map(mode_feature, risen)}),
        )

    def to_state(self) -> State:
        return vars(self) | {"table": self.table.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        fields: State = state | {"table": HealthyTable.from_state(state["table"])}
        return cls(**fields)


def _errors(features: Features) -> Floats:
    """A pole is about as uncertain in its width as in its frequency."""
    return features.uncertainties_hz / features.frequencies_hz

"""The frequencies of many records together: their mean, judged as one far more precise record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from boltwatch.models.arrays import Floats
from boltwatch.models.averaging import JudgedMean, Residual
from boltwatch.models.detectors.healthy_model import Departure, HealthyModel, Offset
from boltwatch.models.detectors.scatter import Persistence
from boltwatch.models.features import THERMOMETER, Features
from boltwatch.models.temperature.model import Warming

LASTING_RATE = 1e-4
"""How often an error that stays, such as the baseline's own, may raise an alarm that stays."""
FLOOR_WIDENING = 1.25
"""Of the floors' standard deviations. Uneven warmth and drift stay for hours, so a mean meets the
worst of them in full."""
WARMING_MARGIN = 1.5
SUSPECT_SHARE = 0.4
"""Of the largest move, in standard deviations."""


def frequency_residual(
    model: HealthyModel,
    values: Floats,
    errors: Floats,
    features: Features,
    names: Sequence[str],
    describe: Callable[[Departure], str],
) -> Residual | None:
    """None if the record has no feature to compare, or the model cannot say what averages."""
    persistence = model.persistence
    if persistence is None and features.kind != "features":
        persistence = Persistence.from_errors(model.usual_errors, model.within, model.influences)
    offset = model.offset(values, features)
    if persistence is None or offset is None:
        return None
    own = model.within.diagonal() + 1e-300
    variances = own + model.extra_noise(errors)
    # Each mode is averaged over other records, and so over other weather. That is taken off first.
    warming_k, _ = model.likely_warming(offset, variances + model.floors + offset.variances)
    steady = offset.shifts - warming_k * model.influences.thermal.per_kelvin
    warming = offset.warming
    weather = [warming_k, warming.untried_k, *warming.span_k, *warming.reach_k]
    conditions = np.concatenate([offset.variances, weather])
    judge = _Judge(model, persistence, features, warming, names, describe)
    weights = np.concatenate([own / variances, np.ones(len(conditions))])
    return Residual(np.concatenate([steady, conditions]), weights, judge)


@dataclass(frozen=True, eq=False)
class _Judge:
    model: HealthyModel
    persistence: Persistence
    latest: Features
    warming: Warming
    names: Sequence[str]
    describe: Callable[[Departure], str]

    def __call__(self, means: Floats, worths: Floats, rate: float) -> JudgedMean | None:
        model, count = self.model, len(self.names)
        steady, variances = means[:count], means[count : 2 * count]
        warming_k, untried_k, *bounds_k = means[2 * count :].tolist()
        if not (seen := np.count_nonzero(np.isfinite(steady))):
            return None
        shifts = steady + warming_k * model.influences.thermal.per_kelvin
        coldest_k, warmest_k, *reach_k = bounds_k
        # The records have vouched for what lies beyond the span, even if few modes have a mean yet.
        coldest_k += WARMING_MARGIN * min(warming_k - coldest_k, 0)
        warmest_k += WARMING_MARGIN * max(warming_k - warmest_k, 0)
        span_k = max(coldest_k, reach_k[0]), min(warmest_k, reach_k[1])
        warming = replace(self.warming, untried_k=untried_k, span_k=span_k, reach_k=tuple(reach_k))
        offset = Offset(shifts, variances, warming)

        # The limits are those of one record, so chance errors are widened to their rarer rates.
        rates = [min(rate, LASTING_RATE), LASTING_RATE]
        for_noise, for_lasting = chdtri(seen, rates) / model.limits[seen - 1]
        scales = np.nan_to_num(worths[:count], nan=1.0) ** -0.5
        noise = model.within * np.outer(scales, scales)
        of_reference, is_assembly_known = model.reference_error(self.latest.conditions.assembly)
        lasting = of_reference + self.persistence.covariance
        covariance = for_noise * noise + for_lasting * lasting
        covariance += np.diag((FLOOR_WIDENING**2 - 1) * model.floors)
        departure = model.weigh(offset, covariance, is_assembly_known, with_common=False)

        shares = self.persistence.shares
        correlated = np.minimum(scales**2 * (1 + shares) / (1 - shares + 1e-9), 1)
        is_shift = departure.score > 1
        return JudgedMean(
            departure.score,
            departure.sigmas * departure.deviations,
            departure.deviations,
            np.sqrt(model.within.diagonal() * correlated),
            self.describe(departure) if is_shift else "",
            self._suspects(departure) if is_shift else frozenset(),
        )

    def _suspects(self, departure: Departure) -> frozenset[str]:
        """What moved, and what it takes to tell that from warming."""
        sizes = departure.sizes
        has_moved = sizes >= SUSPECT_SHARE * sizes.max()
        suspects = {name for name, moved in zip(self.names, has_moved, strict=True) if moved}
        is_anchor = np.isfinite(departure.sigmas) & ~has_moved
        is_anchor[self.model.modes :] = False
        if is_anchor.any() and has_moved[: self.model.modes].any():
            steadiest = np.argmin(np.where(is_anchor, departure.deviations, np.inf))
            suspects.add(self.names[int(steadiest)])
        coldest_k, warmest_k = departure.warming.span_k
        if departure.warming.is_measured and not coldest_k < departure.warming_k < warmest_k:
            suspects.add(THERMOMETER)
        return frozenset(suspects)

"""Have the frequencies, or a row's features, left what health, level and temperature allow?"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress
from statistics import fmean
from typing import Self

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.assessment import NO_TIGHT_REFERENCE, Cause, Weather
from boltwatch.models.averaging import Residual
from boltwatch.models.detectors.healthy_model import Departure, HealthyModel
from boltwatch.models.detectors.interface import Explanation
from boltwatch.models.detectors.lasting import frequency_residual
from boltwatch.models.detectors.sample import Sample, as_vectors
from boltwatch.models.errors import InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.features import THERMOMETER, Features, Labels, mode_feature
from boltwatch.models.settings import Tolerances
from boltwatch.models.state import State
from boltwatch.models.statistics import column_medians
from boltwatch.models.temperature.model import FARTHEST_WEATHER_K, ThermalModel
from boltwatch.models.temperature.wording import against_training, describe_uncovered

VANISHED_SCORE = 10.0
"""A vanished mode has no distance to measure, and is a plain change."""
NOTABLE_WARMING_K = 4.0
MOST_NAMED_IN_REASON = 4
MIRROR_MARGIN = 1.3
"""A mode may follow the temperature this much more than the others do."""
NOTABLE_MOVE_SHARE = 0.4
"""Of the largest move, in standard deviations."""
SUREST_RISE = 0.05
"""More takes the loss of a tenth of a mode's mass. A joint that comes apart can fake it: each mode
falls to just above the place of the one below, and the lowest falls out of reach."""


class FrequencyEvidence:
    """The part of `auto` that also learns from labels, and screens the training records."""

    outliers_: Sequence[int] = ()

    def __init__(self, tolerances: Tolerances) -> None:
        self.tolerances = tolerances

    def fit(self, features: Sequence[Features], labels: Sequence[Labels]) -> Self:
        from boltwatch.models.detectors.screening import refuse_loosening, without_strays

        rows = [index for index, label in enumerate(labels) if label.healthy]
        healthy = [features[row] for row in rows]
        modes = len(features[0].frequencies_hz) if features else 0
        self.names_ = list(dict.fromkeys(name for each in healthy for name in each.named))
        if len(rows) < (needed := min(modes + len(self.names_) + 4, 10)):
            raise TrainingRefusedError(
                f"too few healthy records: {len(rows)}, where these features need at least "
                f"{needed}, and about 30 make a good baseline"
            )
        sample = Sample.of(healthy, [labels[row] for row in rows], self.names_)
        if 2 * len(set(sample.assemblies)) > len(sample):  # Too few repeats to tell them apart.
            sample = sample.as_one_assembly()
        cleaned = without_strays(sample, modes, self.tolerances)
        strays = np.isnan(cleaned.values) & ~np.isnan(sample.values)
        is_outlier = 2 * strays.sum(axis=1) > strays.shape[1]
        cleaned = cleaned.take(~is_outlier)

        self.outliers_ = [rows[row] for row in np.flatnonzero(is_outlier)]
        self.model_ = HealthyModel.fit(cleaned, modes, self.tolerances)
        residuals = self.model_.influences.residuals(cleaned)
        damping_ratios = column_medians([each.damping_ratios for each in healthy])
        self.notes_ = refuse_loosening(cleaned, residuals, damping_ratios, self.thermal)
        self.usual_hz_ = _latest_frequencies_hz(cleaned, modes)
        kept = [each for each, out in zip(healthy, is_outlier, strict=True) if not out]
        absences = [number for each in kept for number in each.vanished]
        self.intermittent_ = [
            n for n in set(absences) if absences.count(n) > max(len(kept) // 50, 1)
        ]
        return self

    def weigh(self, features: Features) -> Explanation | None:
        """Which features moved and by how much, and what that looks like. None if it has none."""
        if len(features.frequencies_hz) != self.model_.modes:
            raise InvalidMeasurementError("the features have other modes than the baseline")
        departure = self.model_.departure(*as_vectors(features, self.names_), features)
        vanished = [n - 1 for n in features.vanished if n not in self.intermittent_]
        findings = [f"{self._name(column)} has vanished" for column in vanished]
        names = np.array(self.feature_names, dtype=object)
        moved = frozenset(names[vanished])
        score = VANISHED_SCORE if vanished else 0.0
        cause: Cause | None = "unknown" if findings else None
        if departure is None:
            reason = "; ".join(findings)
            return Explanation(score, reason, cause, (), moved, frozenset(names)) if moved else None

        notes = []
        if not departure.is_assembly_known:
            notes.append(NO_TIGHT_REFERENCE)
        if self._is_temperature_unused(features, departure):
            notes.append(
                "this assembly was trained with no temperature, so the one given is unused"
            )
        weather = Weather(
            outside_k=departure.outside_k if self.model_.modes else 0.0,
            margin_k=self.thermal.margin_k,
            is_measured=departure.warming.is_measured,
        )
        if departure.score > 1:
            cause, moves = self._describe(departure)
            findings.append(moves)
            sizes = departure.sizes
            moved |= frozenset(names[sizes >= NOTABLE_MOVE_SHARE * sizes.max()])
            moved |= self._also_needed(features, departure, moved)
            notes += self._untried_slope_notes(departure)
        elif weather.stretch_ratio > 1 and not findings:
            cause = "weather"
            notes.append(describe_uncovered(weather))
        elif abs(departure.warming_k) > NOTABLE_WARMING_K and not findings:
            cause = "weather"
            side = "warmer" if departure.warming_k > 0 else "colder"
            notes.append(f"the modes moved alike, as if {abs(departure.warming_k):.0f} K {side}")
        score = max(score, departure.score)
        unseen = frozenset(names[np.isnan(departure.shifts)])
        if features.conditions.temperature_c is None:
            unseen |= {THERMOMETER}
        return Explanation(
            score, "; ".join(findings), cause, tuple(notes), moved, unseen, weather=weather
        )

    def _is_temperature_unused(self, features: Features, departure: Departure) -> bool:
        is_given = features.conditions.temperature_c is not None
        return is_given and self.thermal.has_thermometer and not departure.warming.is_measured

    def _untried_slope_notes(self, departure: Departure) -> list[str]:
        """What a slope twice the assumed would explain may be no change, but cannot be told."""
        untried_k = departure.warming.untried_k
        largest = np.fmax.reduce(np.abs(departure.shifts))
        if self.thermal.slopes.is_learned or largest > abs(
            untried_k * self.tolerances.shift_per_kelvin
        ):
            return []
        return [
            f"it is {against_training(untried_k)}, and no mode's own response to temperature has "
            "been learned: if the joint proves tight, train again with records from now as well"
        ]

    @property
    def thermal(self) -> ThermalModel:
        return self.model_.influences.thermal

    def residual(self, features: Features) -> Residual | None:
        def describe(mean: Departure) -> str:
            return self._describe(mean)[1]

        vectors = as_vectors(features, self.names_)
        return frequency_residual(self.model_, *vectors, features, self.feature_names, describe)

    def _also_needed(
        self, features: Features, departure: Departure, moved: frozenset[str]
    ) -> frozenset[str]:
        """What else it took to see the change, which by itself would pass for warming."""
        values, errors = as_vectors(features, self.names_)
        names = self.feature_names
        if features.conditions.tells_of_temperature:
            features = replace(features, conditions=features.conditions.without_temperature())

        def shows(values: Floats) -> bool:
            found = self.model_.departure(values, errors, features)
            return found is not None and found.score > 1

        if shows(np.where([name in moved for name in names], values, np.nan)):
            return frozenset()
        others = frozenset(compress(names, np.isfinite(departure.shifts)))
        needs_thermometer = departure.warming.is_measured and not shows(values)
        return others | {THERMOMETER} if needs_thermometer else others

    @property
    def feature_names(self) -> list[str]:
        return [*map(mode_feature, range(self.model_.modes)), *self.names_]

    @property
    def scatters(self) -> dict[str, float]:
        """Each feature's standard deviation in healthy records; a mode's is relative."""
        deviations = np.sqrt(self.model_.within.diagonal()).tolist()
        return dict(zip(self.feature_names, deviations, strict=True))

    def _name(self, column: int) -> str:
        if column >= self.model_.modes:
            return self.names_[column - self.model_.modes]
        return f"mode {column + 1} ({self.usual_hz_[column]:.4g} Hz)"

    def _describe(self, departure: Departure) -> tuple[Cause, str]:
        """What it looks like, and that in words after the moves that say so."""
        moves = self._notable_moves(departure)
        texts = []
        for column, (shift, is_masked) in moves.items():
            is_mode = column < self.model_.modes
            amount = f"{abs(math.expm1(shift)) * 100:.2f} %" if is_mode else f"{abs(shift):.3g}"
            against = " against the others" if is_masked else ""
            texts.append(
                f"{self._name(column)} {'rose' if shift > 0 else 'fell'} {amount}{against}"
            )
        cause, meaning = self._likely_cause(
            departure, {c: shift for c, (shift, _) in moves.items()}
        )
        return cause, ", ".join(texts) + meaning

    def _notable_moves(self, departure: Departure) -> dict[int, tuple[float, bool]]:
        """By column: the shift, and whether it shows only against the others."""
        sizes = departure.sizes
        # Warming can cancel a mode's own shift. Then only its move against the rest says much.
        is_masked = departure.shifts * departure.unexplained < 0.5 * departure.unexplained**2
        shifts = np.where(is_masked, departure.unexplained, departure.shifts)
        # One mode's fall against the rest is also their rise against it.
        direction, thermal_shift = self._direction(departure)
        thermal_shift = max(self.tolerances.thermal_shift, MIRROR_MARGIN * abs(thermal_shift))
        is_mirror = shifts * direction < 0
        is_mirror &= is_masked | (np.abs(shifts) < thermal_shift)
        is_mirror[self.model_.modes :] = False
        if (sizes * ~is_mirror).any():
            sizes *= ~is_mirror
        largest = (-sizes).argsort()[:MOST_NAMED_IN_REASON].tolist()
        return {
            column: (shifts[column], is_masked[column])
            for column in largest
            if sizes[column] >= NOTABLE_MOVE_SHARE * sizes[largest[0]]
            and (column == largest[0] or not is_masked[column])
        }

    def _direction(self, departure: Departure) -> tuple[int, float]:
        """-1 if some warming and a few falls explain the modes better than it and a few rises.

        With it comes the shift of that warming.
        """
        (modes,) = np.isfinite(departure.shifts[: self.model_.modes]).nonzero()
        is_free = departure.warming.reach_k != departure.warming.span_k
        spans = _spans(self.thermal.reach_k / self.thermal.span_k if is_free else 1)
        sigmas = departure.shifts[modes, None] - spans * self.tolerances.thermal_shift
        sigmas /= departure.deviations[modes, None]
        falls_and_rises = np.array([np.minimum(sigmas, 0), np.maximum(sigmas, 0)]) ** 2
        costs = (np.log1p(falls_and_rises) + falls_and_rises[::-1]).sum(axis=1) + spans**2
        way, best = divmod(int(costs.argmin()), len(spans))
        return 2 * way - 1, float(spans[best] * self.tolerances.thermal_shift)

    def _likely_cause(self, departure: Departure, moves: dict[int, float]) -> tuple[Cause, str]:
        """Loosening can only lower frequencies and lost mass only raise them, each unevenly."""
        shifts = list(filter(math.isfinite, departure.shifts[: self.model_.modes].tolist()))
        if next(iter(moves)) >= self.model_.modes:
            return "unknown", ""
        if len(shifts) > 2 and max(shifts) - min(shifts) < 0.15 * abs(fmean(shifts)):
            return self._cause_of_even_shift(departure, fmean(shifts))
        have_fallen = {shift < 0 for column, shift in moves.items() if column < self.model_.modes}
        if len(have_fallen) > 1:
            return "unknown", ": no one cause moves modes both ways"
        if have_fallen == {True}:
            return "joint", ": this looks like lost stiffness, as in a loosening joint"
        risen = [column for column in moves if column < self.model_.modes]
        if (rise := departure.shifts[risen].max()) > SUREST_RISE:
            return "unknown", (
                ": either much mass is lost, or a joint is so loose that higher modes have come "
                "down in their place"
            )
        if rise < departure.deviations[risen].min():
            return "unknown", ": either the others lost stiffness, or it is warmer and lighter"
        return "mass", ": this looks like lost mass, or a stiffer joint"

    def _cause_of_even_shift(self, departure: Departure, shift: float) -> tuple[Cause, str]:
        if departure.warming.is_measured:
            why_not = "the measured temperature"
        elif abs(shift) > FARTHEST_WEATHER_K * abs(self.tolerances.shift_per_kelvin):
            why_not = "any weather"
        else:
            clamp = ", or a weaker clamp" if shift < 0 else ""
            return "weather", (
                f": all modes moved alike, as with a temperature outside the allowed span{clamp}"
            )
        alike = f": all modes moved alike, by more than {why_not} explains"
        return ("joint", f"{alike}, as with a weaker clamp") if shift < 0 else ("unknown", alike)

    def to_state(self) -> State:
        return {
            "model": self.model_.to_state(),
            "names": self.names_,
            "usual_hz": self.usual_hz_,
            "fickle": self.intermittent_,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = HealthyModel.from_state(state["model"])
        evidence = cls(model.tolerances)
        evidence.model_, evidence.names_ = model, state["names"]
        evidence.usual_hz_, evidence.intermittent_ = state["usual_hz"], state["fickle"]
        return evidence


@lru_cache
def _spans(reach: float) -> Floats:
    """The warmings to try, up to `reach` times the allowed span either way."""
    steps = round(20 * reach)
    return np.linspace(-steps, steps, 2 * min(steps, 100) + 1) / 20


def _latest_frequencies_hz(sample: Sample, modes: int) -> Floats:
    """Messages name a mode as it is in the last assembly, which is the one on the rig."""
    latest = column_medians(sample.values[sample.assemblies == sample.assemblies[-1]])
    return np.exp(np.where(np.isnan(latest), column_medians(sample.values), latest)[:modes])

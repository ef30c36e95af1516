"""Cracks in a monitored cantilever, whose temperature changes too."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.assessment import Crack
from boltwatch.models.cracks.beam import number_modes
from boltwatch.models.cracks.inversion import Posterior, invert
from boltwatch.models.cracks.location import describe_crack
from boltwatch.models.cracks.shifts import FEWEST_MODES, Shifts
from boltwatch.models.cracks.two_step import TwoStep
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.features import Features, Labels
from boltwatch.models.patterns.references import TightReferences
from boltwatch.models.settings import Cantilever, CrackMethod, Tolerances, warming_doubt_k
from boltwatch.models.state import State
from boltwatch.models.statistics import MAD_TO_SIGMA, column_medians

_LEAST_UNCERTAINTY = 2e-5
"""A healthy beam is judged all day, and drifts more in a day than a baseline's minutes show."""
_TAPER_LOG_ODDS = np.log(100)


class CrackDiagnosis:
    """Locates a crack by the shifts from the healthy records.

    Warming and a weak clamp both lower all modes about alike. The clamp is blamed only for more
    than the temperature explains, and without a thermometer only if the fall also tapers with the
    mode number, which warming never does.
    """

    uses_curve = False

    def __init__(
        self,
        cantilever: Cantilever,
        method: CrackMethod = "direct",
        tolerances: Tolerances | None = None,
    ) -> None:
        self.cantilever = cantilever
        self.method = method
        self.tolerances = Tolerances.of(tolerances)

    def fit(self, features: Sequence[Features], labels: Sequence[Labels]) -> Self:
        healthy = [one for one, label in zip(features, labels, strict=True) if label.healthy]
        readings = np.array([_reading(one) for one in healthy])
        assemblies = [one.conditions.assembly for one in healthy]
        self.references_ = TightReferences.fit(readings, assemblies)
        frequencies_hz = column_medians(readings)[:-1]
        self.modes_ = number_modes(frequencies_hz)
        # Among several frequencies, some two are in a cantilever's ratio by chance.
        needed = FEWEST_MODES + (self.modes_.size > FEWEST_MODES)
        if np.count_nonzero(self.modes_) < needed:
            found = ", ".join(f"{frequency_hz:.4g}" for frequency_hz in frequencies_hz) or "none"
            raise TrainingRefusedError(
                f"locating cracks takes at least {needed} modes in the ratios of a uniform "
                f"cantilever (1 : 6.27 : 17.5 : 34.4 ...), but the frequencies in Hz are: {found}"
            )
        ratios = 1 - (readings / [self.references_.of(name) for name in assemblies])[:, :-1]
        unequal = ratios - column_medians(ratios.T)[:, np.newaxis]
        self.scatter_ = np.fmax(MAD_TO_SIGMA * column_medians(np.abs(unequal)), _LEAST_UNCERTAINTY)
        self.two_step_ = None if self.method == "direct" else TwoStep(self.method)
        if self.two_step_:
            self.two_step_.train(self.modes_[self.modes_ > 0])
        return self

    def diagnose(self, features: Features) -> Crack | None:
        reading, reference = _reading(features), self.references_.of(features.conditions.assembly)
        warming_k = float(reading[-1] - reference[-1])
        thermal_factor = 1 + self.tolerances.shift_per_kelvin * np.nan_to_num(warming_k)
        ratios = 1 - reading[:-1] / reference[:-1] / thermal_factor
        usable = (self.modes_ > 0) & np.isfinite(ratios)
        if usable.sum() < FEWEST_MODES:
            return None
        uncertainties = np.fmax(self.scatter_, features.uncertainties_hz / reference[:-1])
        shifts = Shifts(self.modes_[usable], ratios[usable], uncertainties[usable])
        posterior = invert(shifts)
        # The learners know only the full set of modes, and there is no time to train others.
        two_step = self.two_step_ if usable.sum() == np.count_nonzero(self.modes_) else None
        crack = describe_crack(shifts, posterior, self.cantilever, two_step)
        return self._judge_clamp(crack, posterior, warming_k)

    def _judge_clamp(self, crack: Crack, posterior: Posterior, warming_k: float) -> Crack:
        is_measured = np.isfinite(warming_k)
        doubt_k = warming_doubt_k(warming_k) if is_measured else self.tolerances.temperature_span_k
        if posterior.equal_shift <= doubt_k * abs(self.tolerances.shift_per_kelvin):
            return crack.model_copy(update={"weak_clamp": False})
        if is_measured or posterior.clamp_log_odds > _TAPER_LOG_ODDS:
            return crack.model_copy(update={"weak_clamp": True})
        doubt = (
            f"all modes fell {posterior.equal_shift:.2%} alike: "
            "only a thermometer can tell warming from a weak clamp"
        )
        note = "; ".join(filter(None, [crack.note, doubt]))
        return crack.model_copy(update={"weak_clamp": False, "note": note})

    def to_state(self) -> State:
        return {
            "cantilever": self.cantilever.model_dump(),
            "method": self.method,
            "tolerances": self.tolerances.model_dump(),
            "references": self.references_.to_state(),
            "modes": self.modes_,
            "scatter": self.scatter_,
            "two_step": self.two_step_.to_state() if self.two_step_ else None,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        diagnosis = cls(
            Cantilever(**state["cantilever"]), state["method"], Tolerances(**state["tolerances"])
        )
        diagnosis.references_ = TightReferences.from_state(state["references"])
        diagnosis.modes_, diagnosis.scatter_ = state["modes"], state["scatter"]
        diagnosis.two_step_ = TwoStep.from_state(state["two_step"]) if state["two_step"] else None
        return diagnosis


def _reading(features: Features) -> Floats:
    """The frequencies, and then the temperature in kelvin; NaN for what is not known."""
    temperature_c = features.conditions.temperature_c
    temperature_k = np.nan if temperature_c is None else temperature_c + 273.15
    return np.append(features.frequencies_hz, temperature_k)

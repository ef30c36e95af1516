"""The default detector, which weighs each kind of evidence that the records hold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self

from boltwatch.models.assessment import EvidenceKind
from boltwatch.models.averaging import Residuals
from boltwatch.models.detectors.damping import DampingEvidence
from boltwatch.models.detectors.frequencies import FrequencyEvidence
from boltwatch.models.detectors.interface import Detector, Explanation
from boltwatch.models.detectors.shapes import ShapeEvidence
from boltwatch.models.detectors.spectrum import SpectrumEvidence
from boltwatch.models.detectors.tones import ToneEvidence
from boltwatch.models.detectors.witness import Witness
from boltwatch.models.errors import InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.features import Features, Labels
from boltwatch.models.settings import Tolerances, TrainingSettings
from boltwatch.models.state import State

MOST_RECORDS = 1000
"""More would make the evidence beside the frequencies no surer, and training slower."""
WITNESSES: dict[EvidenceKind, tuple[type[Witness], float]] = {
    "shapes": (ShapeEvidence, 0.003),
    "damping": (DampingEvidence, 0.002),
    "spectrum": (SpectrumEvidence, 0.003),
    "tones": (ToneEvidence, 0.002),
}
"""Each with the share of healthy records that it may flag. With the frequencies' two tests these
add up to no more than the one in fifty that an alarm's evidence allows for."""


class AutoDetector(Detector):
    """Needs only healthy records. The method is set out in ``docs/methods/auto.md``."""

    uses_curve = False

    def __init__(self, tolerances: Tolerances | None = None) -> None:
        self.tolerances = Tolerances.of(tolerances)
        self.frequencies_: FrequencyEvidence | None = None
        self.witnesses_: dict[EvidenceKind, Witness] = {}

    @classmethod
    def from_settings(cls, settings: TrainingSettings) -> Self:
        return cls(settings)

    def fit(self, features: Sequence[Features], labels: Sequence[Labels]) -> Self:
        if not features or features[0].frequencies_hz.size or features[0].kind == "features":
            self.frequencies_ = FrequencyEvidence(self.tolerances).fit(features, labels)
            self.outliers_, self.notes_ = self.frequencies_.outliers_, self.frequencies_.notes_
        outliers = set(self.outliers_)
        healthy = [f for i, f in enumerate(features) if labels[i].healthy and i not in outliers]
        healthy = healthy[:: len(healthy) // MOST_RECORDS + 1]
        self.witnesses_ = {
            kind: witness
            for kind, (method, rate) in WITNESSES.items()
            if (witness := method.learn(healthy, self.tolerances, rate))
        }
        if not (self.frequencies_ or self.witnesses_):
            raise TrainingRefusedError("the healthy records hold nothing that could be watched")
        return self

    def score(self, features: Features) -> float:
        return self.explain(features).score

    def explain(self, features: Features) -> Explanation:
        weighed: dict[EvidenceKind, Explanation | None] = {}
        weather = None
        if self.frequencies_:
            found = weighed["frequencies"] = self.frequencies_.weigh(features)
            weather = found.weather if found else None
            if weather and weather.outside_k:
                thermal_shift = abs(weather.outside_k * self.tolerances.shift_per_kelvin)
                features = replace(features, thermal_shift=thermal_shift)
        if not features.is_of_another_test:
            weighed |= {kind: each.weigh(features) for kind, each in self.witnesses_.items()}
        if features.curve_score is not None:
            weighed["spectrum"] = Explanation(
                features.curve_score,
                "the peaks of the spectrum have changed",
                "unknown" if features.curve_score > 1 else None,
                moved=frozenset({"spectrum"}),
            )
        shown = {kind: each for kind, each in weighed.items() if each}
        if not shown:
            raise InvalidMeasurementError("the record has none of the baseline's features")

        shapes = self.witnesses_.get("shapes")
        is_unmoved = "frequencies" in shown and shown["frequencies"].score <= 1
        if is_unmoved and "shapes" in shown and isinstance(shapes, ShapeEvidence):
            shapes.check_sensors(features, shown["shapes"])

        # The spectrum goes unweighed only when the modes speak for it.
        unseen = set[str](self.witnesses_) - set(shown)
        unseen = unseen if features.is_of_another_test else unseen - {"spectrum"}
        if self.frequencies_ and "frequencies" not in shown:
            unseen.update(self.frequencies_.feature_names)
        changed = [each for each in shown.values() if each.score > 1]
        causes = [each.cause for each in changed or shown.values() if each.cause]
        return Explanation(
            score=max(each.score for each in shown.values()),
            reason="; ".join(each.reason for each in changed),
            cause=min(causes, key=lambda cause: cause == "unknown", default=None),
            notes=tuple(note for each in shown.values() for note in each.notes),
            moved=frozenset[str]().union(*(each.moved for each in changed)),
            unseen=frozenset(unseen.union(*(each.unseen for each in shown.values()))),
            shape_changes=shown["shapes"].shape_changes if "shapes" in shown else {},
            changed_near=tuple(name for each in changed for name in each.changed_near),
            scores={kind: each.score for kind, each in shown.items()},
            weather=weather,
        )

    def residuals(self, features: Features) -> Residuals:
        residual = self.frequencies_.residual(features) if self.frequencies_ else None
        return {"frequencies": residual} if residual else {}

    @property
    def scatters(self) -> Mapping[str, float]:
        return self.frequencies_.scatters if self.frequencies_ else {}

    def to_state(self) -> State:
        state = self.frequencies_.to_state() if self.frequencies_ else {}
        return state | {"witnesses": {k: each.to_state() for k, each in self.witnesses_.items()}}

    @classmethod
    def from_state(cls, state: State) -> Self:
        frequencies = FrequencyEvidence.from_state(state) if "model" in state else None
        detector = cls(frequencies.tolerances if frequencies else None)
        detector.frequencies_ = frequencies
        for kind, stored in state.get("witnesses", {}).items():
            detector.witnesses_[kind] = WITNESSES[kind][0].from_state(stored)
        return detector

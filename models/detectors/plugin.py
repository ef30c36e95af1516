"""A detector from another package: defaults for what it leaves out, and its faults contained."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import index
from typing import Any, Self

from pydantic import TypeAdapter

from boltwatch.models.detectors.interface import Detector, Explanation
from boltwatch.models.errors import (
    InvalidMeasurementError,
    ModelError,
    TrainingRefusedError,
    UnreadableBaselineError,
)
from boltwatch.models.features import Features, Labels
from boltwatch.models.settings import TrainingSettings
from boltwatch.models.state import State, pack_state, unpack_state
from boltwatch.records.names import name_key

_EXPLANATION = TypeAdapter(Explanation)
_SCATTERS = TypeAdapter(dict[str, float])


def installed_plugins() -> list["Plugin"]:
    """Asked anew each time, so that a running service notices one that has been installed."""
    from importlib.metadata import entry_points

    found = entry_points(group="boltwatch.detectors")
    return [Plugin(each.name, each.dist.name, each.load) for each in found if each.dist]


@dataclass(frozen=True)
class Plugin:
    name: str
    distribution: str
    load: Callable[[], Any]
    """Imports the detector's class."""

    def new(self, settings: TrainingSettings) -> Detector:
        with self.guard("could not be loaded", TrainingRefusedError):
            outside = self.load()
            has_settings = hasattr(outside, "from_settings")
            made = outside.from_settings(settings) if has_settings else outside()
            return PluginDetector(self, made)

    @contextmanager
    def guard(self, failure: str, refusal: type[ModelError]) -> Iterator[None]:
        """Let the detector's own refusals pass, and turn any other error into one that names it."""
        try:
            yield
        except refusal:
            raise
        except (Exception, SystemExit) as error:
            raise refusal(
                f"the detector {self.name!r} of {self.distribution} {failure}: "
                f"{type(error).__name__}: {error}"
            ) from error


class PluginDetector(Detector):
    def __init__(self, plugin: Plugin, outside: Any) -> None:
        self._plugin, self._outside = plugin, outside
        self.uses_curve = bool(getattr(outside, "uses_curve", Detector.uses_curve))

    def fit(self, features: Sequence[Features], labels: Sequence[Labels]) -> Self:
        """What is kept has been stored and restored, so that a fault shows now and not on a rig."""
        with self._plugin.guard("could not be trained", TrainingRefusedError):
            self._outside.fit(features, labels)
            self.outliers_ = list(map(index, getattr(self._outside, "outliers_", ())))
            healthy = [place for place, label in enumerate(labels) if label.healthy]
            if not set(self.outliers_) < set(healthy):
                raise ValueError("outliers_ must be the places of some of the healthy records")
        with self._plugin.guard("has a state that cannot be stored", TrainingRefusedError):
            stored = unpack_state(pack_state(self._outside.to_state()))
            self._outside = type(self._outside).from_state(stored)
        try:
            self.explain(features[min(set(healthy) - set(self.outliers_))])
        except InvalidMeasurementError as error:
            raise TrainingRefusedError(f"a healthy training record is invalid: {error}") from error
        return self

    def score(self, features: Features) -> float:
        with self._plugin.guard("gave no score", InvalidMeasurementError):
            return _checked(self._outside.score(features))

    def explain(self, features: Features) -> Explanation:
        if not hasattr(self._outside, "explain"):
            return super().explain(features)
        with self._plugin.guard("gave no score", InvalidMeasurementError):
            explanation = _EXPLANATION.validate_python(vars(self._outside.explain(features)))
            _checked(explanation.score)
            return explanation

    @property
    def scatters(self) -> Mapping[str, float]:
        with self._plugin.guard("gave no scatters", InvalidMeasurementError):
            return _SCATTERS.validate_python(getattr(self._outside, "scatters", {}))

    def to_state(self) -> State:
        origin = {"name": self._plugin.name, "distribution": self._plugin.distribution}
        return origin | {"state": self._outside.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        name, distribution = state["name"], state["distribution"]
        for plugin in installed_plugins():
            if (plugin.name, name_key(plugin.distribution)) == (name, name_key(distribution)):
                with plugin.guard("could not be loaded", UnreadableBaselineError):
                    return cls(plugin, plugin.load().from_state(state["state"]))
        raise UnreadableBaselineError(
            f"the baseline's detector {name!r} is missing: install the distribution {distribution}"
        )


def _checked(score: Any) -> float:
    if not 0 <= float(score) < math.inf:
        raise ValueError(f"a score must be finite and not negative, and this is {score}")
    return float(score)

"""Every detector and diagnosis by name. Each is imported only when it is used.

Baselines store the names, which therefore cannot change. The paths can.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from boltwatch.models.detectors.interface import Detector
from boltwatch.models.diagnoses.interface import Diagnosis
from boltwatch.models.features import Labels
from boltwatch.models.settings import TrainingSettings
from boltwatch.models.state import State
from boltwatch.records.record import Kind

DETECTORS = {
    "auto": "boltwatch.models.detectors.auto:AutoDetector",
    "dic": "boltwatch.models.patterns.shape_detector:DicDetector",
    "gmm": "boltwatch.models.mixture.detector:GmmDetector",
    "gp-curve": "boltwatch.models.gaussian_process.detectors:GpCurveDetector",
    "gp-surface": "boltwatch.models.gaussian_process.detectors:GpSurfaceDetector",
    "frac": "boltwatch.models.frac.detector:FracDetector",
}
DIAGNOSES = {
    "torque/auto": "boltwatch.models.diagnoses.torque:ShiftTorque",
    "torque/gmm": "boltwatch.models.mixture.torque:IndexTorque",
    "torque/frac": "boltwatch.models.frac.torque:FracTorque",
    "pattern": "boltwatch.models.patterns.diagnosis:PatternDiagnosis",
    "crack": "boltwatch.models.cracks.diagnosis:CrackDiagnosis",
}
_PATHS = DETECTORS | DIAGNOSES


def detector_names() -> list[str]:
    """Those that a user may choose, the default first."""
    return [name for name in DETECTORS if name != "dic"]


def new_detector(settings: TrainingSettings, kind: Kind) -> Detector:
    """The unfitted detector that the settings ask for, for this kind of record."""
    name = "dic" if (settings.detector, kind) == ("auto", "points") else settings.detector
    detector: Detector = _class_of(name).from_settings(settings)
    return detector


def new_diagnoses(
    settings: TrainingSettings, labels: Sequence[Labels]
) -> dict[str, Diagnosis[Any]]:
    """The unfitted diagnoses that the labels and settings allow, by the finding they give."""
    diagnoses = {}
    if len({label.torque_nm for label in labels} - {None}) > 1:
        arguments = [settings] if settings.torque_method == "auto" else []
        diagnoses["torque"] = _class_of(f"torque/{settings.torque_method}")(*arguments)
    if any(label.pattern for label in labels):
        diagnoses["pattern"] = _class_of("pattern")(settings.pattern_method)
    if settings.cantilever:
        diagnoses["crack"] = _class_of("crack")(
            settings.cantilever, settings.crack_method, settings
        )
    return diagnoses


def store(method: Detector | Diagnosis[Any]) -> State:
    path = f"{type(method).__module__}:{type(method).__name__}"
    name = next(name for name, known in _PATHS.items() if known == path)
    return {"name": name, "state": method.to_state()}


def restore(stored: State) -> Any:
    """Undo `store`. Raises `KeyError` for a name that is not in the registry."""
    return _class_of(stored["name"]).from_state(stored["state"])


def _class_of(name: str) -> Any:
    module, attribute = _PATHS[name].split(":")
    return getattr(import_module(module), attribute)

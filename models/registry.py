"""Every detector and diagnosis by name. Each is imported only when it is used.

Baselines store the names, which therefore cannot change. The paths can.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from models.detectors.interface import Detector
from models.diagnoses.interface import Diagnosis
from models.extraction.points import is_dic
from models.features import Features
from models.measurements import Labels
from models.settings import TrainingSettings
from models.state import State

DETECTORS = {
    "auto": "models.detectors.auto:AutoDetector",
    "dic": "models.patterns.shape_detector:DicDetector",
    "gmm": "models.mixture.detector:GmmDetector",
    "gp-curve": "models.gaussian_process.detectors:GpCurveDetector",
    "gp-surface": "models.gaussian_process.detectors:GpSurfaceDetector",
    "frac": "models.frac.detector:FracDetector",
}
DIAGNOSES = {
    "torque/auto": "models.diagnoses.torque:ShiftTorque",
    "torque/gmm": "models.mixture.torque:IndexTorque",
    "torque/frac": "models.frac.torque:FracTorque",
    "pattern": "models.patterns.diagnosis:PatternDiagnosis",
    "crack": "models.cracks.diagnosis:CrackDiagnosis",
}
_PATHS = DETECTORS | DIAGNOSES


def new_detector(settings: TrainingSettings, example: Features) -> Detector:
    """The unfitted detector that the settings ask for, for features like `example`."""
    if settings.detector != "auto":
        detector: Detector = _class_of(settings.detector)()
    elif is_dic(example):
        detector = _class_of("dic")()
    else:
        detector = _class_of("auto")(settings)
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

"""Every detector and diagnosis by name. Each is imported only when it is used.

Baselines store the names, which therefore cannot change. The paths can.
"""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from boltwatch.models.detectors.interface import Detector
from boltwatch.models.detectors.plugin import installed_plugins
from boltwatch.models.diagnoses.interface import Diagnosis
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.features import Labels
from boltwatch.models.settings import TrainingSettings
from boltwatch.models.state import State
from boltwatch.records.record import Kind

DETECTORS = {
    "auto": "boltwatch.models.detectors.auto:AutoDetector",
    "gmm": "boltwatch.models.mixture.detector:GmmDetector",
    "gp-curve": "boltwatch.models.gaussian_process.detectors:GpCurveDetector",
    "gp-surface": "boltwatch.models.gaussian_process.detectors:GpSurfaceDetector",
    "frac": "boltwatch.models.frac.detector:FracDetector",
}
_NEVER_CHOSEN = {
    "dic": "boltwatch.models.patterns.recogniser:DicDetector",
    "plug-in": "boltwatch.models.detectors.plugin:PluginDetector",
}
DIAGNOSES = {
    "torque/auto": "boltwatch.models.diagnoses.torque:ShiftTorque",
    "torque/gmm": "boltwatch.models.mixture.torque:IndexTorque",
    "torque/frac": "boltwatch.models.frac.torque:FracTorque",
    "pattern": "boltwatch.models.patterns.diagnosis:PatternDiagnosis",
    "crack": "boltwatch.models.cracks.diagnosis:CrackDiagnosis",
}
_PATHS = DETECTORS | _NEVER_CHOSEN | DIAGNOSES


def detector_names() -> list[str]:
    """Those that a user may choose: ours, with the default first, and then the plug-ins'."""
    return [*DETECTORS, *sorted({plugin.name for plugin in installed_plugins()} - set(DETECTORS))]


def check_detector_name(name: str) -> str:
    """Return `name`, or raise `TrainingRefusedError` with the choices."""
    if name not in DETECTORS and name not in (names := detector_names()):
        raise TrainingRefusedError(
            f"there is no detector {name!r}: choose one of {', '.join(names)}, "
            "or install the package that has it"
        )
    return name


DetectorName = Annotated[
    str,
    AfterValidator(check_detector_name),
    Field(json_schema_extra=lambda schema: schema.update(enum=list(detector_names()))),
]
"""For what a user asks for. What is stored may name a plug-in that has gone, and is plain text."""


def new_detector(settings: TrainingSettings, kind: Kind) -> Detector:
    """The unfitted detector that the settings ask for. Raises `TrainingRefusedError`."""
    name = check_detector_name(settings.detector)
    plugins = [plugin for plugin in installed_plugins() if plugin.name == name]
    owners = ["Boltwatch"] * (name in DETECTORS) + sorted(each.distribution for each in plugins)
    if len(owners) > 1:
        raise TrainingRefusedError(
            f"{' and '.join(owners)} each have a detector named {name!r}: "
            f"uninstall {owners[-1]}, or rename its entry point"
        )
    if plugins:
        return plugins[0].new(settings)
    ours: type[Detector] = _class_of("dic" if (name, kind) == ("auto", "points") else name)
    return ours.from_settings(settings)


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
    return resolve_name(_PATHS[name])

"""Tells when a bolted joint is working loose.

>>> import boltwatch as bw
>>> baseline = bw.train("trial/manifest.csv")
>>> baseline.score(bw.read("today.tdms")).verdict
'healthy'

Values are in SI units, and channels are the first axis. Each name is loaded when it is first used.
"""

from importlib import import_module

TYPE_CHECKING = False  # Type checkers take it for true, and `typing` is slow to import.

if TYPE_CHECKING:
    from boltwatch.backbone_curve import Backbone as Backbone
    from boltwatch.backbone_study import backbone as backbone
    from boltwatch.backbone_study import backbones as backbones
    from boltwatch.baseline import Baseline as Baseline
    from boltwatch.baseline import load as load
    from boltwatch.identification import IdentifiedMode as IdentifiedMode
    from boltwatch.identification import Modes as Modes
    from boltwatch.identification import identify as identify
    from boltwatch.learning import LeftOutWarning as LeftOutWarning
    from boltwatch.learning import evaluate as evaluate
    from boltwatch.learning import train as train
    from boltwatch.models.backbone.line import BackboneLine as BackboneLine
    from boltwatch.models.errors import ModelError as ModelError
    from boltwatch.models.errors import TrainingRefusedError as TrainingRefusedError
    from boltwatch.models.features import Labels as Labels
    from boltwatch.models.settings import Cantilever as Cantilever
    from boltwatch.plots.backbones import plot_backbones as plot_backbones
    from boltwatch.plots.evaluation import plot_evaluation as plot_evaluation
    from boltwatch.plots.modes import plot_modes as plot_modes
    from boltwatch.plots.scores import plot_scores as plot_scores
    from boltwatch.plots.signals import plot_baseline as plot_baseline
    from boltwatch.plots.signals import plot_frequency_response as plot_frequency_response
    from boltwatch.plots.signals import plot_record as plot_record
    from boltwatch.records.errors import BadInputError as BadInputError
    from boltwatch.records.record import Channel as Channel
    from boltwatch.records.record import Conditions as Conditions
    from boltwatch.records.record import FeatureRecord as FeatureRecord
    from boltwatch.records.record import FrequencyRecord as FrequencyRecord
    from boltwatch.records.record import PointRecord as PointRecord
    from boltwatch.records.record import Record as Record
    from boltwatch.records.record import TimeRecord as TimeRecord
    from boltwatch.report.page import save_report as save_report
    from boltwatch.responses import ShortSignalWarning as ShortSignalWarning
    from boltwatch.responses import frequency_response as frequency_response
    from boltwatch.rest.client import Client as Client
    from boltwatch.rest.errors import NotConfirmedError as NotConfirmedError
    from boltwatch.rest.errors import ServiceError as ServiceError
    from boltwatch.rest.errors import ServiceRefusedError as ServiceRefusedError
    from boltwatch.rest.errors import ServiceUnavailableError as ServiceUnavailableError
    from boltwatch.signals import read as read
    from boltwatch.study.batch import Result as Result
    from boltwatch.study.evaluation import Evaluation as Evaluation

    __version__: str

# No module may have the name of a function here, since importing it would replace that function.
_NAMES_BY_MODULE = {
    "backbone_curve": ["Backbone"],
    "backbone_study": ["backbone", "backbones"],
    "baseline": ["Baseline", "load"],
    "identification": ["IdentifiedMode", "Modes", "identify"],
    "learning": ["LeftOutWarning", "evaluate", "train"],
    "models.backbone.line": ["BackboneLine"],
    "models.errors": ["ModelError", "TrainingRefusedError"],
    "models.features": ["Labels"],
    "models.settings": ["Cantilever"],
    "plots.backbones": ["plot_backbones"],
    "plots.evaluation": ["plot_evaluation"],
    "plots.modes": ["plot_modes"],
    "plots.scores": ["plot_scores"],
    "plots.signals": ["plot_baseline", "plot_frequency_response", "plot_record"],
    "records.errors": ["BadInputError"],
    "records.record": [
        "Channel",
        "Conditions",
        "FeatureRecord",
        "FrequencyRecord",
        "PointRecord",
        "Record",
        "TimeRecord",
    ],
    "report.page": ["save_report"],
    "responses": ["ShortSignalWarning", "frequency_response"],
    "rest.client": ["Client"],
    "rest.errors": [
        "NotConfirmedError",
        "ServiceError",
        "ServiceRefusedError",
        "ServiceUnavailableError",
    ],
    "signals": ["read"],
    "study.batch": ["Result"],
    "study.evaluation": ["Evaluation"],
}

# Type checkers read the imports above instead, and so catch a misspelt name.
if not TYPE_CHECKING:
    _MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]

"""The opening of a report: the best method for each task, what each is, and how to choose it."""

from collections.abc import Sequence
from dataclasses import dataclass

from boltwatch.records.names import describe_list
from boltwatch.study.estimates import counted
from boltwatch.study.evaluation import Evaluation
from boltwatch.study.ranking import FEWEST_TORQUES, Ranking
from boltwatch.study.trials import Task

_TITLES = {"detector": "Healthy or changed", "torque": "Torque", "pattern": "Pattern"}
_KEYS = {"detector": "detector", "torque": "torque_method", "pattern": "pattern_method"}
_CLASSIFIERS = {
    "knn": "nearest neighbours",
    "tree": "a decision tree",
    "forest": "a random forest",
    "svm": "a support vector machine",
    "bayes": "naive Bayes",
    "xgboost": "boosted trees",
}
_DESCRIPTIONS = {
    "detector": {
        "auto": "weighs frequencies, shapes, damping and the spectrum, allowing for temperature",
        "gmm": "a Gaussian mixture of the natural frequencies, after Miguel's thesis",
        "gp-curve": "a Gaussian process of the magnitude near the modes, after Miguel's thesis",
        "gp-surface": "the same Gaussian process, with the excitation's level as a second input",
        "frac": "the curve's likeness to the healthy one, by the assurance criterion FRAC",
    },
    "torque": {
        "auto": "a curve of the modes' shifts against torque, allowing for level and temperature",
        "gmm": "a Gaussian process from the mixture's damage index to torque",
        "frac": "support vector regression from FRAC in two bands to torque",
    },
    "pattern": {
        "auto": "the trained pattern that is nearest in how the modes, or the tracked points, move",
        "network-1": "neural networks that regress the pattern's number",
        "network-2": "neural networks with an output for each row of bolts",
        "network-3": "a neural network for each pattern, and a second step that chooses",
        **{f"frac-{name}": f"{what} on FRAC in two bands" for name, what in _CLASSIFIERS.items()},
    },
}


@dataclass(frozen=True)
class Advice:
    title: str
    finding: str
    """Which did best, and how surely."""
    choice: str
    methods: dict[str, str]
    """What each of those that were compared is."""


def advise(evaluation: Evaluation) -> list[Advice]:
    rankings = {each.task: each for each in evaluation.rankings}
    compared: dict[Task, list[str]] = {
        "detector": [each.method for each in evaluation.detections],
        "torque": [each.method for each in evaluation.torques],
        "pattern": [each.method for each in evaluation.patterns],
    }
    return [
        Advice(
            _TITLES[task],
            _finding(evaluation, rankings.get(task)),
            _choice(task, rankings.get(task), names),
            {name: _DESCRIPTIONS[task].get(name, "a plug-in") for name in names},
        )
        for task, names in compared.items()
        if names
    ]


def how_to_choose(task: Task, name: str) -> dict[str, str]:
    key = _KEYS[task]
    return {"option": f"--{key.replace('_', '-')} {name}", "setting": f'{key} = "{name}"'}


def _finding(evaluation: Evaluation, ranking: Ranking | None) -> str:
    if ranking is None:
        return "No method can be called best, since the held-out records are all of one state."
    figures = _figures(evaluation, ranking.task, ranking.best)
    if not (ranking.worse or ranking.not_told_apart):
        return f"Only {ranking.best} could be tried, with {figures}."
    sentences = [f"The best here is {ranking.best}, with {figures}."]
    if "auto" in ranking.worse + ranking.not_told_apart:
        sentences.append(f"The default, auto, has {_figures(evaluation, ranking.task, 'auto')}.")
    if ranking.worse:
        sentences.append(
            f"The lead of {ranking.best} over {describe_list(ranking.worse)} is more than chance."
        )
    if ranking.not_told_apart:
        others = describe_list(ranking.not_told_apart, "or")
        sentences.append(
            f"These {ranking.recordings:,} recordings cannot tell {ranking.best} from {others}."
        )
    if ranking.has_few_torques:
        sentences.append(
            f"With fewer than {FEWEST_TORQUES} torques this shows only which method tells them "
            "apart, and not which is right between them."
        )
    return " ".join(sentences)


def _figures(evaluation: Evaluation, task: Task, name: str) -> str:
    if task == "detector":
        found = next(each for each in evaluation.detections if each.method == name)
        false, missed = counted(found.false_alarms, "none"), counted(found.misses, "none")
        return f"{false} false alarms and {missed} missed"
    if task == "torque":
        error = next(each.rmse_nm for each in evaluation.torques if each.method == name)
        return f"an RMS error of {error.value:.3g} Nm"
    right = next(each.accuracy for each in evaluation.patterns if each.method == name)
    return f"{counted(right, 'none')} named correctly"


def _choice(task: Task, ranking: Ranking | None, names: Sequence[str]) -> str:
    def how(name: str) -> str:
        ways = how_to_choose(task, name)
        return f"give train {ways['option']}, or set {ways['setting']} under [rigs.training]"

    best, advised = (ranking.best, ranking.advised) if ranking else (names[0], names[0])
    if advised != "auto":
        is_blind = task != "pattern" and advised in _DESCRIPTIONS[task]
        return f"To use {advised}, {how(advised)}." + " It ignores temperature." * is_blind
    if best != "auto":
        return f"Keep the default, auto. To use {best} all the same, {how(best)}."
    return f"Keep the default, auto. To use another, {how('NAME')}."

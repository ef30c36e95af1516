"""Which method did best at each task, and which others these records cannot tell from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import get_args

import numpy as np
from scipy.special import ndtr

from boltwatch.models.arrays import Floats
from boltwatch.models.assessment import Assessment
from boltwatch.models.features import Labels
from boltwatch.study.data_set import StudyRecord
from boltwatch.study.trials import Task, Trials

CHANCE = 0.05
FEWEST_TORQUES = 4
"""Records are judged only at the torques that were trained. With fewer than these, a method that
snaps to the nearest of them wins, however wrong it is in between."""
_MOST_ENUMERATED = 12


@dataclass(frozen=True)
class Ranking:
    task: Task
    best: str
    """The least mean of false alarms and misses, squared torque error, or wrong patterns."""
    not_told_apart: tuple[str, ...]
    """The others whose shortfall could be chance."""
    worse: tuple[str, ...]
    advised: str
    """The default, unless it is behind by more than chance even with each segment counted."""
    recordings: int
    """How many the comparison rests on."""
    has_few_torques: bool = False
    """If so, a lead says nothing of the torques in between, and the default stays advised."""


def rank_methods(records: Sequence[StudyRecord], trials: Trials) -> list[Ranking]:
    """Detectors are ranked only where both healthy and damaged records were held out."""
    rankings = []
    for task in get_args(Task):
        answers = {name: each for (own, name), each in trials.answers.items() if own == task}
        indices = _marked(task, records, answers)
        labels = [records[index].labels for index in indices]
        if indices and (task != "detector" or len({each.healthy for each in labels}) > 1):
            losses = {
                name: _losses(task, labels, [each[index] for index in indices])
                for name, each in answers.items()
            }
            ranking = rank(task, losses, [records[index].line for index in indices])
            if task == "torque" and len({each.torque_nm for each in labels}) < FEWEST_TORQUES:
                advised = "auto" if "auto" in losses else ranking.advised
                ranking = replace(ranking, advised=advised, has_few_torques=True)
            rankings.append(ranking)
    return rankings


def rank(task: Task, losses: Mapping[str, Floats], recordings: Sequence[int]) -> Ranking:
    """The segments of a recording err together, so each recording counts once."""
    distinct, numbers = np.unique(recordings, return_inverse=True)
    best, *others = sorted(losses, key=lambda name: round(losses[name].sum(), 12))
    behind = {name: losses[name] - losses[best] for name in others}
    totals = {name: np.bincount(numbers, each).astype(float) for name, each in behind.items()}
    worse = tuple(name for name in others if chance_of(totals[name]) < CHANCE)
    close = tuple(name for name in others if name not in worse)
    is_default_fair = "auto" in close and chance_of(behind["auto"]) >= CHANCE
    return Ranking(task, best, close, worse, "auto" if is_default_fair else best, len(distinct))


def chance_of(differences: Floats) -> float:
    """That paired differences of random sign add up to as much, either way: Fisher's test."""
    differences = differences[np.abs(differences) > 1e-15]
    total = abs(differences.sum())
    if len(differences) > _MOST_ENUMERATED:
        return float(2 * ndtr(-total / np.linalg.norm(differences)))
    signs = np.array(list(product((-1, 1), repeat=len(differences))))
    return float(np.mean(np.abs(signs @ differences) >= total * (1 - 1e-9)))


def _marked(
    task: Task, records: Sequence[StudyRecord], answers: Mapping[str, Mapping[int, Assessment]]
) -> list[int]:
    """The held-out records whose truth is known, and which some method would judge."""

    def is_known(labels: Labels) -> bool:
        if task == "torque":
            return labels.torque_nm is not None
        return task == "detector" or labels.healthy or bool(labels.pattern)

    judged = {index for each in answers.values() for index in each if each[index].is_judged}
    return [index for index in sorted(judged) if is_known(records[index].labels)]


def _losses(task: Task, labels: Sequence[Labels], answers: Sequence[Assessment]) -> Floats:
    """To give no answer is a mistake, or the method that refuses most would win."""
    pairs = list(zip(labels, answers, strict=True))
    if task == "detector":
        is_healthy = np.array([each.healthy for each in labels])
        is_wrong = [a.verdict != ("healthy" if truth.healthy else "changed") for truth, a in pairs]
        return np.asarray(is_wrong / np.where(is_healthy, is_healthy.sum(), (~is_healthy).sum()))
    if task == "pattern":
        return np.array([t.pattern != (a.pattern and a.pattern.label) for t, a in pairs], float)
    true_nm = np.array([each.torque_nm for each in labels], float)
    found_nm = np.array([each.torque.estimate_nm if each.torque else np.nan for each in answers])
    return np.asarray(np.nan_to_num(found_nm - true_nm, nan=true_nm.max()) ** 2)

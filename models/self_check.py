"""A new baseline's checks of itself, on the records that it was given."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from scipy.special import bdtrc

from boltwatch.models import registry
from boltwatch.models.detectors.interface import Detector, Explanation
from boltwatch.models.errors import InvalidMeasurementError, TrainingRefusedError
from boltwatch.models.features import Features, Labels
from boltwatch.models.settings import TrainingSettings
from boltwatch.models.summary import HeldOutCheck

HELD_OUT_SHARE = 0.2
TOLERATED_SHARE, CHANCE = 0.05, 0.01
"""A check fails if a detector that flags this share would flag so many only with this chance."""
PLAIN_SCORE = 3.0
MOST_CHECKED = 500
WIDEST_TIGHT_RATIO = 2.0
"""No wrench scatters so much, so torques that are further apart were meant to differ."""


def check_held_out(
    settings: TrainingSettings, features: Sequence[Features], labels: Sequence[Labels]
) -> HeldOutCheck | None:
    """Score the last fifth of each assembly's healthy records on a detector trained without."""
    takes: dict[str | None, list[int]] = {}
    for index, (each, label) in enumerate(zip(features, labels, strict=True)):
        if label.healthy:
            takes.setdefault(each.conditions.assembly, []).append(index)
    held = {i for take in takes.values() for i in take[::-1][: int(HELD_OUT_SHARE * len(take))]}
    rest = [index for index in range(len(features)) if index not in held]
    if not held:
        return None
    try:
        detector = registry.new_detector(settings, features[0].kind)
        detector.fit([features[index] for index in rest], [labels[index] for index in rest])
        scores = np.array([detector.score(features[index]) for index in held])
    except (TrainingRefusedError, InvalidMeasurementError):
        return None
    return HeldOutCheck(
        records=len(scores),
        flagged=int(np.count_nonzero(scores > 1)),
        median_score=float(np.median(scores)),
        largest_score=scores.max(),
    )


def describe_held_out(check: HeldOutCheck | None) -> str | None:
    """The baseline has learned from those records since, so this is a warning and no refusal."""
    if not check or not (
        _is_too_many(check.flagged, check.records) or check.largest_score > PLAIN_SCORE
    ):
        return None
    return (
        f"{check.flagged} of the last {check.records} healthy records looked changed beside the "
        f"earlier ones, with scores up to {check.largest_score:.3g}, so expect false alarms: "
        "record for longer, until new records show nothing that the earlier ones lack"
    )


def refuse_if_unsound(detector: Detector, healthy: Sequence[Features]) -> None:
    """Raise `TrainingRefusedError` if the detector flags the very records that it learned from."""
    checked = _explained(detector, healthy)
    reasons = [e.reason or f"its score is {e.score:.3g}" for e in checked if e.score > 1]
    if _is_too_many(len(reasons), len(checked)):
        raise TrainingRefusedError(
            f"the baseline would call {len(reasons)} of {len(checked)} of its own healthy records "
            f"changed, the first because {reasons[0]}. Leave out those of another state, or label "
            "the records with their assembly, torque, temperature or speed"
        )


def describe_misses(detector: Detector, damaged: Sequence[Features]) -> str | None:
    """What the user labelled as damage and the baseline cannot see."""
    checked = _explained(detector, damaged)
    missed = [each for each in checked if each.score <= 1]
    if not _is_too_many(len(missed), len(checked)):
        return None
    note = f"{len(missed)} of {len(checked)} damaged records read healthy on this baseline"
    weather = missed[0].weather
    if damaged[0].frequencies_hz.size and weather and not weather.is_measured:
        note += (
            ", since a slight loosening can pass for warming: measure the temperature, or test "
            "over a band with more of the modes that the joint moves"
        )
    return note


def wide_span_of(torques_nm: Iterable[float | None]) -> str | None:
    """Their range in words, if it is too wide to take for granted that all of them are tight."""
    known_nm = [each for each in torques_nm if each is not None]
    low_nm, high_nm = min(known_nm, default=0), max(known_nm, default=0)
    return f"from {low_nm:g} to {high_nm:g} Nm" if high_nm > WIDEST_TIGHT_RATIO * low_nm else None


def describe_healthy_torques(labels: Sequence[Labels]) -> str | None:
    span = wide_span_of(each.torque_nm for each in labels if each.healthy)
    return span and (
        f"the healthy records have torques {span}, so a joint that loosens within that range "
        "reads healthy: label the loose ones as damaged"
    )


def _explained(detector: Detector, features: Sequence[Features]) -> list[Explanation]:
    """Of a sample, less those that are invalid."""
    explanations = []
    for each in features[:: len(features) // (MOST_CHECKED + 1) + 1]:
        with suppress(InvalidMeasurementError):
            explanations.append(detector.explain(each))
    return explanations


def _is_too_many(flagged: int, count: int) -> bool:
    return bool(flagged and bdtrc(flagged - 1, count, TOLERATED_SHARE) < CHANCE)

"""An evaluation's figures as tables of text, for the terminal and the report, and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any, get_args

import numpy as np

from boltwatch.models.assessment import EvidenceKind
from boltwatch.report.advice import how_to_choose
from boltwatch.study.estimates import Estimate, Share, counted, share_of
from boltwatch.study.evaluation import Evaluation
from boltwatch.study.states import KindOfEvidence, StateEvidence

_TRUTHS = {"cluster": "the states that K-means found", "state": "the state"}
_MOST_PLACES = 2


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    is_marked: bool = False


@dataclass(frozen=True)
class ResultTable:
    title: str
    headings: tuple[str, ...]
    rows: list[tuple[Cell, ...]]


def result_tables(evaluation: Evaluation) -> dict[str, ResultTable]:
    """The tables that have rows, by subject."""
    has_idle = any(each.idle for each in evaluation.detections)
    tables = {
        "detection": ResultTable(
            "Healthy or changed",
            ("Detector", "False alarms", "Misses", "F1", "AUC", "Invalid", *["Idle"] * has_idle),
            [
                (
                    Cell(each.method),
                    _percent(each.false_alarms),
                    _percent(each.misses),
                    _estimate(each.f1, ".3f"),
                    Cell("-" if each.auc is None else f"{each.auc:.3f}"),
                    Cell(str(each.invalid)),
                    *[Cell(str(each.idle))] * has_idle,
                )
                for each in evaluation.detections
            ],
        ),
        "levels": ResultTable(
            "False alarms and misses at each level",
            ("Level", *(each.method for each in evaluation.detections)),
            [
                (
                    Cell(f"{level}, {name}"),
                    *(Cell(counted(getattr(each, rate))) for each in detections),
                )
                for level, detections in evaluation.detections_by_level.items()
                for name, rate in (("false alarms", "false_alarms"), ("misses", "misses"))
            ],
        ),
        "evidence": _evidence_table(evaluation.evidence),
        "torque": ResultTable(
            "Torque",
            ("Method", "RMS error [Nm]", "Interval covers", "Mean width [Nm]", "No answer"),
            [
                (
                    Cell(each.method),
                    _estimate(each.rmse_nm, "#.3g"),
                    _percent(each.coverage),
                    Cell(f"{each.mean_width_nm:#.3g}"),
                    Cell(str(each.unanswered)),
                )
                for each in evaluation.torques
            ],
        ),
        "pattern": ResultTable(
            "Pattern",
            ("Method", "Named correctly"),
            [(Cell(each.method), _percent(each.accuracy)) for each in evaluation.patterns],
        ),
    }
    if cracks := evaluation.cracks:
        at_mm = cracks.median_position_mm
        position = Cell("-" if at_mm is None else f"{at_mm:.1f}")
        tables["crack"] = ResultTable(
            "Cracks",
            ("Found in healthy", "Found in damaged", "Median position [mm]"),
            [(_percent(cracks.in_healthy), _percent(cracks.in_damaged), position)],
        )
    if states := evaluation.states:
        tables["states"] = ResultTable(
            f"Telling {_TRUTHS.get(states.truth, f'the {states.truth}')} from FRAC",
            ("Classifier", "Right in cross-validation"),
            [(Cell(name), _percent(right)) for name, right in _classifiers(evaluation).items()],
        )
    return {subject: table for subject, table in tables.items() if table.rows}


def _evidence_table(states: list[StateEvidence]) -> ResultTable:
    kinds = [kind for kind in get_args(EvidenceKind) if any(kind in s.kinds for s in states)]
    has_places = any(state.changed_near for state in states)

    def weighed(kind: KindOfEvidence | None) -> Cell:
        if kind is None:
            return Cell("-")
        score = f"{kind.median_score:,.{2 if kind.median_score < 10 else 0}f}"
        return Cell(score, f"{kind.flagged:,} of {kind.weighed:,} above 1", kind.median_score > 1)

    def places(counts: dict[str, int]) -> Cell:
        named = dict(islice(counts.items(), _MOST_PLACES))
        times = " and ".join(f"{count:,}" for count in named.values())
        return Cell(", ".join(named), f"named in {times}") if named else Cell("-")

    return ResultTable(
        "Which evidence moved, as median scores",
        ("State", *map(str.capitalize, kinds), *["Shapes changed near"] * has_places),
        [
            (
                Cell(state.state),
                *(weighed(state.kinds.get(kind)) for kind in kinds),
                *[places(state.changed_near)] * has_places,
            )
            for state in states
            if len(kinds) > 1
        ],
    )


def skipped_methods(evaluation: Evaluation) -> list[str]:
    """One sentence for each reason that methods were left out."""
    reasons: dict[str, list[str]] = {}
    for (task, name), reason in evaluation.skipped.items():
        reasons.setdefault(reason, []).append(f"{name} ({task})")
    for name, reason in (evaluation.states.skipped if evaluation.states else {}).items():
        reasons.setdefault(reason, []).append(f"{name} (classifier)")
    return [f"{', '.join(names)}: {reason}" for reason, names in reasons.items()]


def json_rows(evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    """One object per task and method, and then one for the best at each task."""
    split = {"split": evaluation.split.name}
    for detection in evaluation.detections:
        yield {"task": "detector", **asdict(detection), **split}
    for torque in evaluation.torques:
        yield {"task": "torque", **asdict(torque), **split}
    for pattern in evaluation.patterns:
        confusion = {
            "labels": pattern.confusion.labels,
            "counts": pattern.confusion.counts.tolist(),
        }
        yield {"task": "pattern", **asdict(pattern), "confusion": confusion, **split}
    if evaluation.cracks:
        yield {"task": "crack", **asdict(evaluation.cracks), **split}
    for name, right in _classifiers(evaluation).items():
        yield {"task": "classifier", "method": name, "accuracy": right and asdict(right)}
    for (task, name), reason in evaluation.skipped.items():
        yield {"task": task, "method": name, "skipped": reason}
    for ranking in evaluation.rankings:
        yield {
            "task": "best",
            "of": ranking.task,
            "method": ranking.best,
            "not_told_apart": ranking.not_told_apart,
            "worse": ranking.worse,
            "advised": ranking.advised,
            **how_to_choose(ranking.task, ranking.advised),
        }


def _classifiers(evaluation: Evaluation) -> dict[str, Share | None]:
    confusions = evaluation.states.confusions if evaluation.states else {}
    return {
        name: share_of(int(np.trace(confusion.counts)), int(confusion.counts.sum()))
        for name, confusion in confusions.items()
    }


def _percent(rate: Share | None) -> Cell:
    if rate is None:
        return Cell("-")
    interval = f"{100 * rate.low:.1f} to {100 * rate.high:.1f}"
    return Cell(f"{100 * rate.value:.1f} %", f"{interval}; {counted(rate)}")


def _estimate(estimate: Estimate | None, style: str) -> Cell:
    if estimate is None:
        return Cell("-")
    return Cell(f"{estimate.value:{style}}", f"{estimate.low:{style}} to {estimate.high:{style}}")

"""How each method fared on the records that were held out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

from sklearn.metrics import roc_auc_score

from boltwatch.models.assessment import Assessment
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.features import Labels
from boltwatch.models.frac.study import StateStudy, study_states
from boltwatch.models.learners.validation import Confusion
from boltwatch.models.settings import TrainingSettings
from boltwatch.study.data_set import DataSet, Progress, StudyRecord
from boltwatch.study.estimates import Estimate, Share, counted, f1_score, rms_error, share
from boltwatch.study.ranking import Ranking, rank_methods
from boltwatch.study.splits import Split, SplitName, split_records
from boltwatch.study.states import StateEvidence, evidence_by_state
from boltwatch.study.trials import Method, Task, Trials, run_trials

NO_PATTERN = "none"
_MOST_LEVELS = 8

Outcome = tuple[Labels, Assessment]


@dataclass(frozen=True)
class Detection:
    method: str
    false_alarms: Share | None
    misses: Share | None
    f1: Estimate | None
    auc: float | None
    invalid: int
    """Records that the method would not judge. They count in none of the rates."""
    idle: int
    """Records of a machine at rest, which count in none either."""


@dataclass(frozen=True)
class TorqueAccuracy:
    method: str
    rmse_nm: Estimate
    coverage: Share | None
    """How often the method's own 95 % interval held the true torque."""
    mean_width_nm: float
    unanswered: int


@dataclass(frozen=True)
class PatternAccuracy:
    method: str
    accuracy: Share | None
    confusion: Confusion


@dataclass(frozen=True)
class CrackFindings:
    """A manifest gives no true position, so this is what was found and not how well."""

    in_healthy: Share | None
    in_damaged: Share | None
    median_position_mm: float | None


@dataclass(frozen=True, repr=False)
class Evaluation:
    """How each method fared on records that it had not seen.

    Each rate and error has a `value`, and a 95 % confidence interval from `low` to `high`.

    Attributes
    ----------
    rankings : list of Ranking
        For each `task`, the `best` method, those `not_told_apart` from it, and those `worse`.
    detections : list of Detection
        Each detector's `method`, `false_alarms` and `misses` (as shares of 1), `f1` and `auc`.
    detections_by_level : dict
        The same for each level, where a manifest names a few.
    evidence : list of StateEvidence
        For each `state`, what the default detector's `kinds` of evidence said, and the responses
        that the shapes `changed_near`.
    torques : list of TorqueAccuracy
        Each torque method's `rmse_nm`, and the `coverage` of its own intervals.
    patterns : list of PatternAccuracy
        Each pattern method's `accuracy` and `confusion`.
    skipped : dict
        By task and method, why it was left out.
    """

    data_set: DataSet
    split: Split
    trials: Trials
    rankings: list[Ranking]
    detections: list[Detection]
    detections_by_level: dict[str, list[Detection]]
    evidence: list[StateEvidence]
    torques: list[TorqueAccuracy]
    patterns: list[PatternAccuracy]
    cracks: CrackFindings | None
    states: StateStudy | None
    skipped: dict[Method, str]

    def __repr__(self) -> str:
        lines = [f"<Evaluation, with records held out by {self.split.name}:"]
        lines += [
            f"detector {each.method}: {counted(each.false_alarms, '0 of 0')} false, "
            f"{counted(each.misses, '0 of 0')} missed, {each.invalid:,} invalid"
            + (f", {each.idle:,} idle" if each.idle else "")
            for each in self.detections
        ]
        lines += [f"torque {t.method}: {t.rmse_nm.value:.3g} Nm RMS error" for t in self.torques]
        lines += [
            f"pattern {p.method}: {counted(p.accuracy, '0 of 0')} right" for p in self.patterns
        ]
        lines += [
            f"best {each.task}: {each.best}"
            + "".join(f", or perhaps {name}" for name in each.not_told_apart)
            for each in self.rankings
        ]
        return "\n  ".join(lines) + ">"


def compare_methods(
    data_set: DataSet,
    settings: TrainingSettings,
    reference: str | None,
    split_name: SplitName | None,
    progress: Progress = lambda done, total: None,
) -> Evaluation:
    records = data_set.records
    split = split_records(records, split_name)
    if not any(fold.test for fold in split.folds):
        raise TrainingRefusedError("there are too few records to hold any out")
    try:
        trials = run_trials(records, split.folds, settings, reference, progress)
    except TrainingRefusedError as error:
        is_cut = len({record.line for record in records}) < len(records)
        hint = ". --segment-s sets how the recordings are cut into records" if is_cut else ""
        raise TrainingRefusedError(
            f"with records held out by {split.name}: {error}{hint}"
        ) from error
    skipped = dict(trials.refusals)
    torques = []
    for name, judged in outcomes(records, trials, "torque").items():
        if accuracy := _torque_accuracy(name, judged):
            torques.append(accuracy)
        else:
            skipped["torque", name] = "it gave no estimate for any held-out record"
            del trials.answers["torque", name]
    detected = outcomes(records, trials, "detector")
    return Evaluation(
        data_set,
        split,
        trials,
        rankings=rank_methods(records, trials),
        detections=[_detection(*each) for each in detected.items()],
        detections_by_level=_detections_by_level(records, trials),
        evidence=evidence_by_state(records, trials.answers["detector", trials.leading_detector]),
        torques=torques,
        patterns=[
            _pattern_accuracy(*each) for each in outcomes(records, trials, "pattern").items()
        ],
        cracks=_crack_findings(detected[trials.leading_detector]) if settings.cantilever else None,
        states=_states(records, trials),
        skipped=skipped,
    )


def outcomes(
    records: Sequence[StudyRecord], trials: Trials, task: Task
) -> dict[str, list[Outcome]]:
    """By method, the truth and the answer for each held-out record, in the order measured.

    A machine at rest shows no torque and no pattern, so no diagnosis is marked on it.
    """
    return {
        name: [
            (records[index].labels, answer)
            for index, answer in sorted(answers.items())
            if task == "detector" or answer.verdict != "idle"
        ]
        for (own_task, name), answers in trials.answers.items()
        if own_task == task
    }


def _detection(method: str, judged: list[Outcome]) -> Detection:
    valid = [(labels, answer) for labels, answer in judged if answer.is_judged]
    alarms = [answer.verdict == "changed" for labels, answer in valid if labels.healthy]
    misses = [answer.verdict == "healthy" for labels, answer in valid if not labels.healthy]
    auc = None
    if alarms and misses:
        truth = [not labels.healthy for labels, _ in valid]
        auc = float(roc_auc_score(truth, [answer.score for _, answer in valid]))
    f1 = f1_score(misses.count(False), sum(alarms) + sum(misses)) if misses else None
    verdicts = Counter(answer.verdict for _, answer in judged)
    unjudged = verdicts["invalid"], verdicts["idle"]
    return Detection(method, share(alarms), share(misses), f1, auc, *unjudged)


def _detections_by_level(
    records: Sequence[StudyRecord], trials: Trials
) -> dict[str, list[Detection]]:
    levels = list(dict.fromkeys(record.level for record in records if record.level))
    return {
        level: [
            _detection(
                name, [(records[i].labels, own[i]) for i in own if records[i].level == level]
            )
            for (task, name), own in trials.answers.items()
            if task == "detector"
        ]
        for level in (levels if 1 < len(levels) <= _MOST_LEVELS else [])
    }


def _torque_accuracy(method: str, judged: list[Outcome]) -> TorqueAccuracy | None:
    known = [(labels.torque_nm, a.torque) for labels, a in judged if labels.torque_nm is not None]
    pairs = [(true_nm, torque) for true_nm, torque in known if torque]
    if not pairs:
        return None
    return TorqueAccuracy(
        method,
        rmse_nm=rms_error([torque.estimate_nm - true_nm for true_nm, torque in pairs]),
        coverage=share([torque.low_nm <= true_nm <= torque.high_nm for true_nm, torque in pairs]),
        mean_width_nm=fmean(torque.high_nm - torque.low_nm for _, torque in pairs),
        unanswered=len(known) - len(pairs),
    )


def _pattern_accuracy(method: str, judged: list[Outcome]) -> PatternAccuracy:
    """A healthy record without a pattern should be given none; a damaged one cannot be marked."""
    marked = [(labels, answer) for labels, answer in judged if labels.pattern or labels.healthy]
    truth = [labels.pattern or NO_PATTERN for labels, _ in marked]
    named = [answer.pattern.label if answer.pattern else NO_PATTERN for _, answer in marked]
    right = [one == other for one, other in zip(truth, named, strict=True)]
    return PatternAccuracy(method, share(right), Confusion.of(truth, named))


def _crack_findings(judged: list[Outcome]) -> CrackFindings:
    found = [
        (labels.healthy, answer.crack.position_mm) for labels, answer in judged if answer.crack
    ]
    positions_mm = [at_mm for healthy, at_mm in found if not healthy and at_mm is not None]
    return CrackFindings(
        share([at_mm is not None for healthy, at_mm in found if healthy]),
        share([at_mm is not None for healthy, at_mm in found if not healthy]),
        median(positions_mm) if positions_mm else None,
    )


def _states(records: Sequence[StudyRecord], trials: Trials) -> StateStudy | None:
    try:
        labels = [records[index].labels for index in trials.features]
        recordings = [records[index].line for index in trials.features]
        return study_states(list(trials.features.values()), labels, recordings)
    except TrainingRefusedError:
        return None  # The frac detector's refusal gives the reason.

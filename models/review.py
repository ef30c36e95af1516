"""Examines a new baseline before it takes over: beside the active one, on all that is known."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import fmean, median

import numpy as np

from boltwatch.models.arrays import Mask
from boltwatch.models.assessment import Assessment, Mode
from boltwatch.models.baseline import SAME_MODE_SHIFT, Baseline
from boltwatch.models.errors import InvalidMeasurementError
from boltwatch.models.features import Labels
from boltwatch.models.training import LabelledRecord
from boltwatch.records.names import describe_list
from boltwatch.records.record import Record

MOST_RECORDS = 8
"""Of each take."""
PLAIN_SCORE = 1.2
"""Nearer to the threshold, two sound baselines may disagree by chance."""
LOOSE_TORQUE_RATIO = 0.5
"""Of the tight torque. So loose a take must show, whether or not the active baseline sees it."""
WORSE_RATIO, WORSE_SHARE, RIGHT_SHARE = 2.0, 0.05, 0.15
"""A calibration is worse if its errors or intervals grow by this factor, and by this share of the
greatest torque besides. That is tested on the takes that the active one reads to within a share."""
BLUNTER_RATIO = 3.0
"""New conditions widen what counts as tight, but by less than this factor."""
TRIED_FALLS = np.geomspace(1e-4, 0.1, 64)


@dataclass(frozen=True)
class KnownTake:
    """Records of one state, in one assembly."""

    id: int
    records: Sequence[LabelledRecord]
    is_checked: bool = False
    """Someone checked the bolts, which outranks what any baseline says."""

    @property
    def labels(self) -> Labels:
        return self.records[0].labels

    @property
    def assembly(self) -> str | None:
        return self.records[0].conditions.assembly

    def __str__(self) -> str:
        torque_nm, pattern = self.labels.torque_nm, self.labels.pattern
        said = [pattern and f"'{pattern}'", None if torque_nm is None else f"{torque_nm:g} N m"]
        return f"take {self.id} ({', '.join(filter(None, said)) or 'tight'})"

    def sample(self) -> Iterator[Record]:
        for record in self.records[:: -(-len(self.records) // MOST_RECORDS)]:
            yield record.load().under(record.conditions)


@dataclass(frozen=True)
class Contender:
    baseline: Baseline
    aliases: Mapping[str | None, str | None] | None = None
    """An imported baseline's own name for each of the rig's assemblies that it knows."""

    def knows(self, take: KnownTake) -> bool:
        own = self.baseline.summary.assemblies or (None,)
        return take.assembly in (own if self.aliases is None else self.aliases)

    def renamed(self, record: Record) -> Record:
        name = record.conditions.assembly
        conditions = replace(record.conditions, assembly=(self.aliases or {}).get(name, name))
        return replace(record, conditions=conditions)


@dataclass(frozen=True)
class _Opinion:
    """What one baseline makes of one take."""

    judged: list[Assessment]
    knows_assembly: bool

    @property
    def score(self) -> float:
        """NaN, which is neither above nor below a threshold, if no record could be judged."""
        return median([each.score or 0.0 for each in self.judged] or [np.nan])

    @property
    def sees_damage(self) -> bool:
        """Plainly, and of a kind that temperature does not explain."""
        by_weather = sum(each.cause == "weather" for each in self.judged)
        return self.score > PLAIN_SCORE and 2 * by_weather < len(self.judged)

    @property
    def torque_nm(self) -> float:
        return median([each.torque.estimate_nm for each in self.judged if each.torque] or [np.nan])

    @property
    def interval_nm(self) -> float:
        torques = [each.torque for each in self.judged if each.torque]
        return median([torque.high_nm - torque.low_nm for torque in torques] or [np.nan])


@dataclass(frozen=True)
class _Trial:
    take: KnownTake
    new: _Opinion
    old: _Opinion


def objections_to(
    new: Contender, active: Contender | None, takes: Sequence[KnownTake]
) -> list[str]:
    """Why `new` should not take over, each as a clause that begins with "it".

    `active` is None for a first baseline and for a new structure. `takes` are all those of the
    structure whose labels are believed, oldest first, whether or not `new` was trained on them.
    """
    trials = [_try(new, active, take) for take in takes if take.records]
    objections = [*_missed_loose_takes(trials), *_doubted_tight_takes(trials)]
    if active:
        objections += _lost_modes(new.baseline, active.baseline)
        objections += _lost_diagnoses(new.baseline, active.baseline) or _worse_calibration(trials)
    if active and not objections:  # Any of the others would be its cause.
        objections += _blunted_modes(new, active, takes)
    return objections


def _try(new: Contender, active: Contender | None, take: KnownTake) -> _Trial:
    trial = _Trial(
        take, _Opinion([], new.knows(take)), _Opinion([], bool(active and active.knows(take)))
    )
    for record in take.sample():
        for each, opinion in ((new, trial.new), (active, trial.old)):
            if each and (assessment := each.baseline.assess(each.renamed(record))).is_judged:
                opinion.judged.append(assessment)
    return trial


def _missed_loose_takes(trials: Sequence[_Trial]) -> list[str]:
    labels = [trial.take.labels for trial in trials]
    tight_nm = median([each.torque_nm for each in labels if each.healthy and each.torque_nm] or [0])

    def must_show(trial: _Trial) -> bool:
        torque_nm = trial.take.labels.torque_nm
        is_far = torque_nm is not None and torque_nm <= LOOSE_TORQUE_RATIO * tight_nm
        return trial.old.score > PLAIN_SCORE or (is_far and trial.new.knows_assembly)

    missed = [
        str(trial.take)
        for trial in trials
        if not trial.take.labels.healthy and trial.new.score <= 1 and must_show(trial)
    ]
    return [f"it calls the loose {describe_list(missed)} healthy"] if missed else []


def _doubted_tight_takes(trials: Sequence[_Trial]) -> Iterator[str]:
    if trials and trials[-1].old.judged and not trials[-1].new.judged:
        yield f"it cannot judge {trials[-1].take}, which the active baseline can"
    for trial in (trial for trial in trials if trial.take.labels.healthy):
        take, new, old = trial.take, trial.new, trial.old
        if new.score <= 1 and old.sees_damage and old.knows_assembly and not take.is_checked:
            yield (
                f"it calls {take} healthy, where the active baseline sees a change and scores "
                f"{old.score:.3g}: leave the take out if the joint was loose then"
            )
        elif new.sees_damage and new.knows_assembly and old.score <= 1:
            yield f"it calls {take} changed, although the joint was tight then"


def _lost_modes(new: Baseline, active: Baseline) -> list[str]:
    partners = _partners(new, active)
    lost = [f"{m.frequency_hz:.4g}" for m in active.summary.modes if m not in partners]
    modes = "modes" if lost[1:] else "mode"
    return [f"it no longer follows the {modes} at {describe_list(lost)} Hz"] if lost else []


def _partners(new: Baseline, active: Baseline) -> dict[Mode, Mode]:
    """The new mode for each active one. The nearest are paired first, and none twice."""
    pairs = [(old, own) for old in active.summary.modes for own in new.summary.modes]
    distances = {pair: abs(np.log(pair[0].frequency_hz / pair[1].frequency_hz)) for pair in pairs}
    partners: dict[Mode, Mode] = {}
    for old, own in sorted(pairs, key=distances.__getitem__):
        if distances[old, own] < SAME_MODE_SHIFT and not (
            old in partners or own in partners.values()
        ):
            partners[old] = own
    return partners


def _lost_diagnoses(new: Baseline, active: Baseline) -> list[str]:
    """A crack's location comes of the settings, which are the operator's to change."""
    names = {"torque": "the torque calibration", "pattern": "the patterns"}
    lost = active.diagnoses.keys() - new.diagnoses.keys()
    return [f"it loses {what}" for name, what in names.items() if name in lost]


def _worse_calibration(trials: Sequence[_Trial]) -> list[str]:
    labelled = [
        (trial, torque_nm)
        for trial in trials
        if (torque_nm := trial.take.labels.torque_nm) is not None and not trial.take.labels.pattern
    ]
    scale_nm = np.fmax.reduce([trial.old.torque_nm for trial, _ in labelled], initial=0)
    known = [
        (trial, torque_nm)
        for trial, torque_nm in labelled
        if abs(trial.old.torque_nm - torque_nm) <= RIGHT_SHARE * scale_nm
        and np.isfinite(trial.new.torque_nm)
    ]
    if not known:
        return []

    def is_worse(new_nm: float, old_nm: float) -> bool:
        return new_nm > max(WORSE_RATIO * old_nm, old_nm + WORSE_SHARE * scale_nm)

    errors_nm = np.array([[t.new.torque_nm - nm, t.old.torque_nm - nm] for t, nm in known])
    if is_worse(*np.abs(errors_nm).mean(axis=0)):
        worst, _ = known[int(np.abs(errors_nm[:, 0]).argmax())]
        return [
            f"it worsens the calibration: {worst.take} reads {worst.new.torque_nm:.2g} N m, where "
            f"the active baseline reads {worst.old.torque_nm:.2g}"
        ]
    new_nm = fmean(trial.new.interval_nm for trial, _ in known)
    old_nm = fmean(trial.old.interval_nm for trial, _ in known)
    if is_worse(new_nm, old_nm):
        return [
            f"it worsens the calibration: its intervals are {new_nm:.2g} N m wide, where the "
            f"active baseline's are {old_nm:.2g}"
        ]
    return []


def _blunted_modes(new: Contender, active: Contender, takes: Sequence[KnownTake]) -> list[str]:
    """Lower each mode of a tight record in turn, since a rig may have no loose take to try."""
    shared = [
        t for t in takes if t.records and t.labels.healthy and new.knows(t) and active.knows(t)
    ]
    found = []
    for record in shared[0].sample() if shared else ():
        with suppress(InvalidMeasurementError):
            found.append([_least_falls(c.baseline, c.renamed(record)) for c in (new, active)])
    if not found:
        return []
    new_falls, old_falls = (np.median(each, axis=0) for each in zip(*found, strict=True))
    falls = {
        old: (new_falls[own.number - 1], old_falls[old.number - 1])
        for old, own in _partners(new.baseline, active.baseline).items()
        if 0 < old_falls[old.number - 1] < TRIED_FALLS[-1] > new_falls[own.number - 1]
    }
    mode = max(falls, key=lambda mode: falls[mode][0] / falls[mode][1], default=None)
    if mode is None or falls[mode][0] <= BLUNTER_RATIO * falls[mode][1]:
        return []
    return [
        f"it is far less sensitive: the mode at {mode.frequency_hz:.4g} Hz must fall by "
        f"{100 * falls[mode][0]:.2g} % to be seen, where the active baseline sees "
        f"{100 * falls[mode][1]:.2g} %"
    ]


def _least_falls(baseline: Baseline, record: Record) -> list[float]:
    """For each mode alone. 0 if the record is changed as it is, and the last if none is seen."""
    features = baseline.extract(record)
    frequencies_hz = features.frequencies_hz

    def least_fall(is_lowered: Mask) -> float:
        def is_seen(fall: float) -> bool:
            lowered = replace(features, frequencies_hz=frequencies_hz * (1 - fall * is_lowered))
            return baseline.detector.score(lowered) > 1

        return float(TRIED_FALLS[bisect_left(TRIED_FALLS[:-1], True, key=is_seen)])

    if baseline.detector.score(features) > 1:
        return [0.0] * len(frequencies_hz)
    return [least_fall(is_lowered) for is_lowered in np.eye(len(frequencies_hz), dtype=bool)]

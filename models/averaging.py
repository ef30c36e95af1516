"""Running means of residuals, which show a lasting shift that no single segment does.

Any kind of evidence can take part: it gives each segment's `Residual`, which knows how to judge a
mean of its own kind. The method is set out in ``docs/methods/alarms.md``.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, ConfigDict

from boltwatch.models.arrays import Floats
from boltwatch.models.assessment import EvidenceKind

MEMORIES = np.array([16, 64, 256])
"""Segments over which each mean forgets. It is worth about twice as many independent ones."""
FEWEST_SEGMENTS = 12
"""A mean of fewer is not judged."""
SEGMENTS_PER_LOOK = 4
PLAIN_SCORE = 1.3
"""A segment that scores more speaks for itself, and would drag a mean along if it were wild."""
GONE_SHARE = 0.7
"""A shift has gone when no more than this share of it, or of the threshold, is left."""
GONE_SIGMAS = 4.0
MOST_MARGIN = 0.5
"""How surely the share must be lower: by so many standard deviations, but by no more than this."""


@dataclass(frozen=True, eq=False)
class JudgedMean:
    """Arrays have one entry per feature, and NaN in `excess` is a feature too seldom seen."""

    score: float
    """1 is the threshold."""
    excess: Floats
    """What health cannot explain."""
    deviations: Floats
    """The standard deviations that it is judged against."""
    noise: Floats
    """The part of those by which one such mean differs from the next."""
    reason: str = ""
    """What moved, in plain words, if the score is over 1."""
    suspects: frozenset[str] = frozenset()
    """As `Basis.moved`."""


@dataclass(frozen=True, eq=False)
class Residual:
    """How one segment differs from health, and whatever else must be averaged to judge that."""

    values: Floats
    """NaN where the segment does not show one."""
    weights: Floats
    """Each value's precision, where a usual segment's is 1."""
    judge: Callable[[Floats, Floats, float], JudgedMean | None]
    """Takes the means of `values`, how many usual segments each is worth, and the share of healthy
    means that may score over 1. None if they hold nothing to judge."""


Residuals = Mapping[EvidenceKind, Residual]


class _State(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Shift(_State):
    """A lasting shift that has been found, and has not been seen to go."""

    reason: str
    suspects: frozenset[str]
    segments: int
    """How many the mean that last showed it is worth."""
    span_s: float | None
    """The time that those took, where times are known."""
    is_showing: bool = True
    """Whether some mean still scores over 1."""
    needed: int
    """How many segments it took to find it, and so takes to miss it."""
    excess: list[float] = []
    deviations: list[float] = []
    """As they were when it was found; empty once the features may mean something else."""

    def is_gone_from(self, mean: JudgedMean) -> bool:
        """Whether little of it is left in this mean, as measured along its own direction."""
        if len(self.excess) != len(mean.excess):
            return False
        found = np.array(self.excess)
        pointer = found / np.square(self.deviations)
        pointer /= pointer @ found
        is_seen = np.isfinite(mean.excess)
        left = pointer @ np.where(is_seen, mean.excess, found)
        doubt = float(np.linalg.norm((pointer * mean.noise)[is_seen]))
        return bool(left + min(GONE_SIGMAS * doubt, MOST_MARGIN) < GONE_SHARE)


class RunningMeans(_State, ser_json_bytes="base64", val_json_bytes="base64"):
    """Of one kind of evidence."""

    count: int = 0
    sums: bytes = b""
    """Shape (3, memories, values and the time): of weighted values, of weights, and of weights
    forgotten twice as fast, which give the mean's variance. Little-endian doubles, since a rig's
    state is read and written for every segment."""
    shift: Shift | None = None

    def after(self, residual: Residual, time_s: float, rate: float) -> "RunningMeans":
        values = np.append(residual.values, time_s)
        is_seen = np.isfinite(values)
        weights = np.where(is_seen, np.append(residual.weights, 1.0), 0.0)
        # Only a sighting makes a mean forget, so what is no longer shown is not taken for gone.
        kept = 1 - is_seen / MEMORIES[:, np.newaxis]
        earlier = np.frombuffer(self.sums, "<f8")
        sums = np.zeros((3, *kept.shape), "<f8")
        if earlier.size == sums.size:
            sums += earlier.reshape(sums.shape) * [kept, kept, kept**2]
        sums += np.array([weights * np.where(is_seen, values, 0.0), weights, weights])[:, None]
        count, shift = self.count + 1, self.shift
        if count < FEWEST_SEGMENTS or count % SEGMENTS_PER_LOOK:
            return RunningMeans(count=count, sums=sums.tobytes(), shift=shift)

        totals = np.where(sums[1] > 0, sums[1], np.nan)
        means, worths = sums[0] / totals, totals**2 / sums[2]
        # The margin lets a mean of exactly the fewest count, though its weights are not quite even.
        means[~(worths > FEWEST_SEGMENTS - 1)] = np.nan
        judged = {
            memory: mean
            for memory in range(len(MEMORIES))
            if (mean := residual.judge(means[memory, :-1], worths[memory, :-1], rate))
        }
        if not judged:
            return RunningMeans(count=count, sums=sums.tobytes(), shift=shift)
        clearest = max(judged, key=lambda memory: judged[memory].score)
        best = judged[clearest]
        if shift and any(map(shift.is_gone_from, judged.values())):
            return RunningMeans()
        if best.score > 1:
            if not (shift and shift.excess):
                # Longer means still hold the time before it, and would say that it has gone.
                sums[:, clearest:] = sums[:, [clearest]]
            span_s = 2 * (time_s - means[clearest, -1])
            shift = _found(best, round(np.nanmax(worths[clearest])), span_s, shift)
        elif shift and best.score < GONE_SHARE and count >= shift.needed:
            return RunningMeans()
        elif shift:
            shift = shift.model_copy(update={"is_showing": False})
        return RunningMeans(count=count, sums=sums.tobytes(), shift=shift)

    def without(self) -> "RunningMeans":
        """After a segment that lacks this kind, as all do if the baseline no longer watches it."""
        if self.shift is None or self.shift.excess or self.sums:
            return self
        count = self.count + 1
        return RunningMeans(count=count, shift=self.shift if count < self.shift.needed else None)


def _found(mean: JudgedMean, segments: int, span_s: float, earlier: Shift | None) -> Shift:
    news = {
        "reason": mean.reason,
        "segments": segments,
        "span_s": float(span_s) if span_s > 0 else None,
        "is_showing": True,
    }
    if earlier and earlier.excess:
        return earlier.model_copy(update=news)
    is_seen = np.isfinite(mean.excess)
    first = {
        "suspects": mean.suspects,
        "needed": segments,
        "excess": np.where(is_seen, mean.excess, 0.0).tolist(),
        "deviations": np.where(is_seen, mean.deviations, 1.0).tolist(),
    }
    return Shift.model_validate(news | first)


class LastingEvidence(_State):
    """What the segments since the last change of reference say, on average."""

    kinds: dict[EvidenceKind, RunningMeans] = {}

    @property
    def shifts(self) -> list[Shift]:
        return [means.shift for means in self.kinds.values() if means.shift]

    def after(
        self, score: float, residuals: Residuals, rate: float, time_s: float = np.nan
    ) -> "LastingEvidence":
        """Add a judged segment. `rate` is the allowed chance of a false shift in each segment."""
        if score > PLAIN_SCORE:
            return self
        kinds = {kind: means.without() for kind, means in self.kinds.items()}
        for kind, residual in residuals.items():
            rate_per_look = rate * SEGMENTS_PER_LOOK / len(MEMORIES) / len(residuals)
            means = self.kinds.get(kind) or RunningMeans()
            kinds[kind] = means.after(residual, time_s, rate_per_look)
        return LastingEvidence(kinds=kinds)

    def restarted(self, *, is_same_reference: bool) -> "LastingEvidence":
        """Empty the means. A shift that was found stands until new segments show it gone."""
        stale: dict[str, object] = {"is_showing": False}
        if not is_same_reference:
            stale |= {"excess": [], "deviations": [], "suspects": frozenset()}
        return LastingEvidence(
            kinds={
                kind: RunningMeans(shift=means.shift.model_copy(update=stale))
                for kind, means in self.kinds.items()
                if means.shift
            }
        )


def describe_shift(shift: Shift, noun: str = "segments") -> str:
    span = f" ({_duration(shift.span_s)})" if shift.span_s else ""
    return (
        f"a lasting shift: on average over the last {shift.segments} {noun}{span}, {shift.reason}"
    )


def _duration(seconds: float) -> str:
    for unit, unit_s in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * unit_s:
            return f"{seconds / unit_s:.0f} {unit}"
    return f"{seconds:.0f} s"

"""Staying quiet for days of segments and a year of features, and then alarming at once."""

from dataclasses import replace

import numpy as np
from scipy.signal import lfilter

from benchmarks.accuracy.conditions import commissioned
from benchmarks.accuracy.trial import Bench
from boltwatch.models.evidence import Evidence, EvidenceRule

DAY_S = 86400.0
SEGMENT_S = 2.5
SEGMENTS_PER_RECORD = 100
SEGMENT_RATE_HZ = 5120.0
"""A fifth of the usual rate, for speed. It puts five times the noise power in the band."""
YEAR_STEP_S = 120.0
# Assumed: each mode wanders alone, and has its own response to temperature.
DRIFT, DRIFT_DAYS = 1e-4, 3.0
UNEVEN_THERMAL_RESPONSE = 0.05


class Watch:
    def __init__(self):
        self.rule, self.evidence, self.alarms = EvidenceRule(), Evidence(), 0

    def see(self, score):
        was_alarmed = self.evidence.level == "alarm"
        self.evidence = self.rule.update(self.evidence, score)
        self.alarms += self.evidence.level == "alarm" and not was_alarmed


def segment_rows(trial):
    bench = Bench(trial.seed, SEGMENT_RATE_HZ)
    baseline, watch = commissioned(bench), Watch()
    count, flagged, largest = SEGMENTS_PER_RECORD * trial.records, 0, 0.0
    for temperature_c in 20 + 10 * np.sin(2 * np.pi * np.arange(count) * SEGMENT_S / DAY_S):
        assessment = baseline.assess(bench.measure(temperature_c=temperature_c))
        flagged += assessment.verdict != "healthy"
        if assessment.score is not None:
            largest = max(largest, assessment.score)
            watch.see(assessment.score)
    quiet = f"{watch.alarms} alarms, {flagged} segments flagged, largest score {largest:.2f}"
    yield f"{count:,} healthy segments, 10 K either way daily", quiet

    for waited in range(1, 101):
        watch.see(baseline.assess(bench.measure(torque_nm=0.3, temperature_c=temperature_c)).score)
        if watch.evidence.level == "alarm":
            yield "Then 80 to 30 cNm", f"alarm at segment {waited}"
            return
    yield "Then 80 to 30 cNm", "no alarm in 100 segments"


def year_rows(trial):
    """One set of features every two minutes, each counted for all the segments of that time."""
    bench = Bench(trial.seed)
    baseline, watch, rng = commissioned(bench), Watch(), bench.rng
    pool = [baseline.extract(bench.measure()) for _ in range(200)]
    modes = len(baseline.summary.modes)
    days = np.arange(0, 365 * min(trial.records / 1000, 1), YEAR_STEP_S / DAY_S)
    warming_k = 7 * np.sin(2 * np.pi * days / 365) + 4 * np.sin(2 * np.pi * days)
    warming_k += 1.5 * _wander(rng, (len(days),), 5.0)
    shifts = np.outer(warming_k, -2e-4 * rng.normal(1, UNEVEN_THERMAL_RESPONSE, modes))
    shifts += DRIFT * _wander(rng, (len(days), modes), DRIFT_DAYS)
    flagged = 0
    for shift, choice in zip(shifts, rng.integers(len(pool), size=len(days)), strict=True):
        features = replace(pool[choice], frequencies_hz=pool[choice].frequencies_hz * (1 + shift))
        score = baseline.detector.score(features)
        flagged += score > 1
        for _ in range(round(YEAR_STEP_S / SEGMENT_S) if score > 1 or watch.evidence.total else 0):
            watch.see(score)
    result = f"{watch.alarms} alarms, {flagged} of {len(days):,} scores flagged"
    yield f"{days[-1]:.0f} days of healthy features with correlated drift", result


def _wander(rng, shape, correlation_days):
    """An Ornstein-Uhlenbeck process of unit variance."""
    memory = np.exp(-YEAR_STEP_S / DAY_S / correlation_days)
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.standard_normal(shape), axis=0)

"""The thesis's three detection protocols, by its own method and by `auto` on the same records."""

from itertools import product

from benchmarks.accuracy.trial import Bench, errors
from boltwatch.models.settings import TrainingSettings
from boltwatch.models.training import LabelledRecord, train_baseline

LEVELS_RMS = (4.0, 8.0, 12.0)


def rows(trial):
    yield from _several_assemblies(trial)
    yield from _one_assembly(trial)
    yield from _three_levels(trial)


def _several_assemblies(trial):
    bench = Bench(trial.seed)
    assemblies = range(trial.seed, trial.seed + 4)
    tight = list(product(assemblies, [0.8, 0.75, 0.7, 0.65, 0.6], [True]))
    loose = list(product(assemblies, [cnm / 100 for cnm in range(55, 0, -5)], [False]))
    healthy = [bench.example(*case) for case in tight for _ in range(8)]
    baselines = _both(healthy, "gmm")
    tests = [(bench.example(*case) for case in trial.over(cases)) for cases in (tight, loose)]
    yield from _compare("60 to 80 against 5 to 55 cNm, four assemblies", baselines, *tests)


def _one_assembly(trial):
    bench = Bench(trial.seed + 10)
    healthy = [LabelledRecord.of(bench.measure(torque_nm=0.6)) for _ in range(60)]
    tests = [
        (
            LabelledRecord.of(bench.measure(torque_nm=torque_nm))
            for torque_nm in trial.over(torques_nm)
        )
        for torques_nm in ([0.6], [0.3, 0.2, 0.1])
    ]
    yield from _compare("60 against 30, 20 and 10 cNm", _both(healthy, "gp-curve"), *tests)


def _three_levels(trial):
    bench = Bench(trial.seed + 20, duration_s=5.0)
    healthy = [LabelledRecord.of(bench.measure(level, torque_nm=0.6)) for level in LEVELS_RMS * 30]

    def test(torque_nm):
        return (
            LabelledRecord.of(bench.measure(rms, torque_nm=torque_nm))
            for rms in trial.over(LEVELS_RMS)
        )

    baselines = _both(healthy, "gp-surface")
    yield from _compare("60 against 30 cNm at three levels", baselines, test(0.6), test(0.3))


def _both(healthy, detector):
    return {
        f"`{name}`": train_baseline(healthy, TrainingSettings(detector=name))
        for name in (detector, "auto")
    }


def _compare(case, baselines, healthy, damaged):
    def judge(example):
        return [b.assess(example.load(), example.conditions).verdict for b in baselines.values()]

    on_healthy, on_damaged = (zip(*map(judge, test), strict=True) for test in (healthy, damaged))
    for name, *verdicts in zip(baselines, on_healthy, on_damaged, strict=True):
        yield f"{case}: {name}", errors(*verdicts)

"""Torque on assemblies of which only tight records were seen."""

import numpy as np

from benchmarks.accuracy.trial import Bench
from boltwatch.models.mixture.torque import IndexTorque
from boltwatch.models.training import train_baseline

CALIBRATION_NM = (0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05)
CALIBRATED, UNSEEN = 8, 20


def rows(trial):
    bench = Bench(trial.seed)
    calibrated = range(trial.seed, trial.seed + CALIBRATED)
    unseen = range(calibrated.stop, calibrated.stop + UNSEEN)
    takes = [(assembly, nm, 3) for assembly in calibrated for nm in CALIBRATION_NM]
    takes += [(assembly, 0.8, 8) for assembly in unseen]
    examples = [bench.example(a, nm, nm >= 0.6) for a, nm, count in takes for _ in range(count)]
    baseline = train_baseline(examples)
    features = [
        baseline.extract(each.load(), each.conditions, with_curve=True) for each in examples
    ]
    thesis = IndexTorque().fit(features, [each.labels for each in examples])

    assemblies = np.array(trial.over(unseen))
    truths_nm = bench.rng.uniform(0.05, 0.8, len(assemblies))
    ours, theirs = [], []
    for assembly, torque_nm in zip(assemblies.tolist(), truths_nm.tolist(), strict=True):
        example = bench.example(assembly, torque_nm, healthy=False)
        extracted = baseline.extract(example.load(), example.conditions, with_curve=True)
        ours.append(baseline.judge(extracted).torque)
        theirs.append(thesis.diagnose(extracted))

    for name, torques, highest_nm in (
        ("auto", ours, 0.8),
        ("auto", ours, 0.55),
        ("gmm", theirs, 0.55),
    ):
        kept = (truths_nm <= highest_nm) & [torque is not None for torque in torques]
        table = [(t.estimate_nm, t.low_nm, t.high_nm) for t in np.array(torques)[kept]]
        figures = _figures(
            100 * truths_nm[kept], 100 * np.array(table), assemblies[kept], bench.rng
        )
        answered = f"{kept.sum()} of {np.sum(truths_nm <= highest_nm)} answered"
        yield f"Torque, 5 to {100 * highest_nm:.0f} cNm: `{name}`", f"{figures}; {answered}"


def _figures(truths, table, assemblies, rng):
    """With 95 % intervals from resampling whole assemblies, since their records err together."""
    estimates, lows, highs = table.T
    each = np.array([(estimates - truths) ** 2, (lows <= truths) & (truths <= highs), highs - lows])
    means = np.array([each[:, assemblies == a].mean(axis=1) for a in np.unique(assemblies)])
    low, high = np.percentile(rng.choice(means, (2000, len(means))).mean(axis=1), [2.5, 97.5], 0)
    square, covered, width = np.transpose([each.mean(axis=1), low, high])
    span = "{:.1f} {unit} ({:.1f} to {:.1f})".format
    return (
        f"RMSE {span(*np.sqrt(square), unit='cNm')}, covers {span(*100 * covered, unit='%')}, "
        f"width {span(*width, unit='cNm')}"
    )

"""Run ``python -m benchmarks.backbone [FIRST_SEED] [DRAWS]``."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import sys
import time
from collections import defaultdict
from functools import partial
from itertools import product

import numpy as np

import boltwatch as bw
from benchmarks.backbone.drawn import draw
from benchmarks.backbone.oscillators import LAWS
from benchmarks.backbone.records import CASES, make, truth


def trials(first_seed, draws):
    """Each one's group, record, frequency to ask for, true law and description."""
    for seed, (law, case) in enumerate(product(LAWS, CASES), first_seed):
        record, linear_hz = make(law, case, seed)
        asked_hz = linear_hz * (1 + 0.03 * np.sin(seed))
        group = "Integrated, heavy" if law == "heavy" else "Integrated"
        yield group, record, asked_hz, partial(truth, law, linear_hz), f"{law}, {case}"
    for seed in range(first_seed, first_seed + draws):
        record, asked_hz, law, words = draw(seed)
        is_light = law(np.float64(record.samples.max()))[1] < 0.02
        yield f"Drawn, {'under' if is_light else 'over'} 2 %", record, asked_hz, law, words


def main(first_seed: int = 50_000, draws: int = 200) -> None:
    results, deviations, times_s = defaultdict(list), [], []
    for group, record, asked_hz, law, words in trials(first_seed, draws):
        start_s = time.process_time()
        try:
            found = bw.backbone(record, asked_hz)
        except bw.ModelError as error:
            print(f"{words}: {error}")
            results[group].append((np.nan,) * 3)
            continue
        times_s.append(time.process_time() - start_s)
        true = np.array(law(found.amplitudes))
        misses = np.abs([found.frequencies_hz, found.damping_ratios] - true)
        errors = np.array([(line.uncertainty_hz, line.damping_uncertainty) for line in found]).T
        deviations.append(misses / errors)
        worst, span = 100 * (misses / true).max(axis=1), found.amplitudes[0] / found.amplitudes[-1]
        is_wide = span >= 30 or "cut short" in words  # Those fall only fourfold.
        results[group].append((*worst, is_wide))
        if worst[0] > 0.05 or worst[1] > 10 or not is_wide:
            print(f"{words}: {worst[0]:.3f} % and {worst[1]:.1f} % out, over {span:.0f}-fold")

    print(f"{'':20} Records, all lines true, also 30-fold, refused; worst errors [%]")
    for group, rows in sorted(results.items()):
        frequency, damping, is_wide = np.array(rows).T
        is_true = (frequency <= 0.05) & (damping <= 10)
        counts = len(rows), is_true.sum(), (is_true & (is_wide == 1)).sum(), np.isnan(is_wide).sum()
        print(f"{group:20}", *counts, f"{np.nanmax(frequency):.3f} {np.nanmax(damping):.1f}")
    within = 100 * (np.hstack(deviations) < 2).mean(axis=1)
    print(f"Within two standard errors: {within[0]:.0f} % and {within[1]:.0f} % of the lines")
    print(f"CPU time: {np.median(times_s):.2f} s as a rule, and at most {max(times_s):.1f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""Every law in every case. Run ``python -m benchmarks.backbone [FIRST_SEED] [NOISE]``."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import sys
import time
from itertools import product

import numpy as np

import boltwatch as bw
from benchmarks.backbone.oscillators import LAWS
from benchmarks.backbone.records import CASES, make, truth


def main(first_seed: int = 10_000, noise: float = 3e-4) -> None:
    results, deviations, times_s = {}, [], []
    for seed, (law, case) in enumerate(product(LAWS, CASES), first_seed):
        record, frequency_hz = make(law, case, seed, noise)
        start_s = time.process_time()
        try:
            found = bw.backbone(record, frequency_hz * (1 + 0.03 * np.sin(seed)))
        except bw.ModelError as error:
            print(f"{law}, {case}: {error}")
            continue
        times_s.append(time.process_time() - start_s)
        true_hz, true_ratios = truth(law, frequency_hz, found.amplitudes)
        misses = np.array([found.frequencies_hz - true_hz, found.damping_ratios - true_ratios])
        errors = np.array([(line.uncertainty_hz, line.damping_uncertainty) for line in found]).T
        deviations.append(abs(misses) / errors)
        worst = 100 * abs(misses / [true_hz, true_ratios]).max(axis=1)
        results[law, case] = (*worst, found.amplitudes[0] / found.amplitudes[-1])
        if worst[0] > 0.05 or worst[1] > 10:
            print(f"{law}, {case}: a line is {worst[0]:.3f} % and {worst[1]:.1f} % out")

    print(f"{'':20} Worst frequency, damping [%]; least and median range")
    for name in (*LAWS, *CASES):
        rows = np.array([row for key, row in results.items() if name in key])
        ranges = [row[2] for key, row in results.items() if name in key and "cut short" not in key]
        spans = f"{min(ranges):6.0f} {np.median(ranges):6.0f}" if ranges else ""
        print(f"{name:20} {rows[:, 0].max():6.3f} {rows[:, 1].max():6.1f} {spans}")
    within = 100 * (np.hstack(deviations) < 2).mean(axis=1)
    print(f"Within two standard errors: {within[0]:.0f} % and {within[1]:.0f} % of the lines")
    print(f"CPU time: {np.median(times_s):.2f} s as a rule, and at most {max(times_s):.1f} s")


if __name__ == "__main__":
    main(*(kind(text) for kind, text in zip((int, float), sys.argv[1:], strict=False)))

"""How the service's memory grows with its history: the endurance trial, in full.

A shorter run would miss what happens once the disk budget starts dropping data.
"""

from benchmarks.endurance import BUDGET_GB, SEGMENTS, trial

SAMPLE_RATE_HZ = 5120


def run(folder):
    for claim, holds in trial(folder, SEGMENTS, BUDGET_GB, SAMPLE_RATE_HZ).items():
        print(f"{'yes' if holds else 'NO ':<4}{claim}")

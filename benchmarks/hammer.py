"""How records of one kind of test fare against a baseline of another: false alarms and misses.

Run ``python -m benchmarks.hammer simulator`` or ``python -m benchmarks.hammer structures``.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.models.baseline import Baseline
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.training import LabelledRecord, train_baseline
from boltwatch.records.record import TimeRecord
from tests.models.structures import KINDS, Structure

Trial = tuple[str, str, Baseline, TimeRecord]
"""The pair of tests, the state, and what to judge with what."""

TRAINING_RECORDS = 20
RATE_HZ = 6400
DESIGNS = (
    {},
    {"response_channels": 3},
    {"joint_position_ratio": 0.3, "length_mm": 350, "damping_ratio": 0.004},
    {"joint_position_ratio": 0.6, "length_mm": 300, "response_channels": 2},
)
TORQUES_NM = (0.8, 0.8, 0.8, 0.5, 0.3, 0.15)
FALLS = (0.0, 0.0, 0.01, 0.03)


def _trained(make: Callable[[], TimeRecord]) -> Baseline:
    return train_baseline([LabelledRecord.of(make()) for _ in range(TRAINING_RECORDS)])


def _tap(hit: TimeRecord) -> TimeRecord:
    """No force, one sensor, and no word of how it was excited."""
    return replace(hit, channels=hit.channels[1:2], samples=hit.samples[1:2], excitation=None)


def simulator_trials(first_seed: int, count: int) -> Iterator[Trial]:
    for seed in range(first_seed, first_seed + count):
        rng = np.random.default_rng(seed)
        design = RigDesign.model_validate(DESIGNS[seed % 4] | {"seed": seed, "hammer": "manual"})
        rig = SimulatedRig(design, RATE_HZ)
        shaken, struck = _trained(rig.record), _trained(rig.hit)
        for torque_nm in TORQUES_NM:
            for point in (1, 2, 3):
                air_c = 20 + rng.uniform(-5, 5)
                rig.adjust(
                    SimulatorState(torque_nm=torque_nm, hammer_point=point, temperature_c=air_c)
                )
                hit, state = rig.hit(strength=3 ** rng.uniform(-1, 0.6)), f"{torque_nm} N m"
                yield "shaker, then hammer", state, shaken, hit
                yield "shaker, then taps", state, shaken, _tap(hit)
                shaking = rig.record()
                yield "hammer, then shaker", state, struck, shaking
                yield "shaker, then shaker", state, shaken, shaking


def _elsewhere(structure: Structure, rng: np.random.Generator) -> Structure:
    """Each mode gets another size and some none. One that the baseline never saw comes in."""
    sizes = rng.normal(size=len(structure.frequencies_hz))
    sizes *= rng.uniform(size=len(sizes)) > 0.15
    new_hz = np.exp(rng.uniform(*np.log(structure.frequencies_hz[[0, -1]])))
    # Friction at another amplitude, about as much as a measured beam shows over a 20-fold range.
    by_friction = rng.uniform(-1, 1) * rng.uniform(0, 0.002, len(sizes))
    new_shape = rng.normal(0, 0.4, (len(structure.shapes), 1))
    return replace(
        structure,
        frequencies_hz=np.append(structure.frequencies_hz * (1 + by_friction), new_hz),
        damping_ratios=np.append(structure.damping_ratios, structure.damping_ratios.mean()),
        shapes=np.hstack([structure.shapes * sizes, new_shape]),
    )


def structure_trials(first_seed: int, count: int) -> Iterator[Trial]:
    pairs = {"noise": ("impact", "tap", "response"), "ambient": ("tap",), "impact": ("noise",)}
    for seed in range(first_seed, first_seed + count):
        rng = np.random.default_rng(seed)
        structure = Structure.random(rng)
        for trained_on, others in pairs.items():
            try:
                baseline = _trained(partial(KINDS[trained_on], structure, rng))
            except TrainingRefusedError:
                continue
            for other in others:
                for fall in FALLS:
                    shares = rng.uniform(size=len(structure.frequencies_hz))
                    now = _elsewhere(structure.shifted(-fall * shares / shares.max()), rng)
                    state = f"falls up to {100 * fall:g} %"
                    yield f"{trained_on}, then {other}", state, baseline, KINDS[other](now, rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", choices=["simulator", "structures"])
    parser.add_argument("--seed", type=int, default=7000)
    parser.add_argument("--count", type=int, default=20)
    options = parser.parse_args()
    trials = simulator_trials if options.trials == "simulator" else structure_trials
    verdicts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for pair, state, baseline, record in trials(options.seed, options.count):
        verdicts[pair, state][baseline.assess(record).verdict] += 1
    for (pair, state), counts in sorted(verdicts.items()):
        shown = ", ".join(f"{counts[name]} {name}" for name in ("healthy", "changed", "invalid"))
        print(f"{pair:24} {state:18} {shown}")


if __name__ == "__main__":
    main()

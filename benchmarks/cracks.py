"""Locate the published cracks by each method, and noisy simulated cracks in other beams.

Run ``python -m benchmarks.cracks``. It prints the tables of docs/methods/diagnoses.md.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.published_cracks import BEAM, CASES, SEVERITY_BY_DEPTH_MM, published_shifts
from boltwatch.acquisition.backends.simulator.modes import solve_modes
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.models.assessment import Crack
from boltwatch.models.cracks.location import locate_crack
from boltwatch.models.cracks.shifts import Shifts
from boltwatch.models.cracks.two_step import TwoStep
from boltwatch.models.settings import Cantilever

TRIALS = 400
SEED = 2


class Trial(NamedTuple):
    beam: Cantilever
    state: SimulatorState
    healthy_hz: NDArray[np.float64]
    damaged_hz: NDArray[np.float64]


def published_table() -> None:
    forest, network = TwoStep("forest"), TwoStep("network")
    print(
        "| Case | Truth | Direct (95 % interval) | Our forest | Our network | Paper's forest "
        "| Paper's network | Severity: paper's table, direct | Weak clamp: truth, direct, forest, "
        "network |\n" + "|---" * 9 + "|"
    )
    for name, case in CASES.items():
        shifts = published_shifts(name)
        cracks = [locate_crack(shifts, BEAM, method) for method in (None, forest, network)]
        direct, by_forest, by_network = cracks
        clamps = [case.weak_clamp, *(crack.weak_clamp for crack in cracks)]
        print(
            f"| {name} | {case.position_mm} "
            f"| {direct.position_mm:.1f} ({direct.low_mm:.1f} to {direct.high_mm:.1f}) "
            f"| {by_forest.position_mm:.1f} | {by_network.position_mm:.1f} "
            f"| {case.paper_forest_mm:.1f} | {case.paper_network_mm:.1f} "
            f"| {SEVERITY_BY_DEPTH_MM[case.depth_mm]:.4f}, {direct.severity:.4f} "
            f"| {', '.join('yes' if weak else 'no' for weak in clamps)} |"
        )
    times_s = []
    for name in CASES:
        start_s = time.process_time()
        for _ in range(10):
            locate_crack(published_shifts(name), BEAM)
        times_s.append((time.process_time() - start_s) / 10)
    print(f"\nThe slowest row takes {1000 * max(times_s):.1f} ms of CPU time.\n")


def simulate_trials(count: int, seed: int) -> Iterator[Trial]:
    """Finite-element beams with a hinge for a crack; every other one also has a weak clamp."""
    random = np.random.default_rng(seed)
    for number in range(count):
        length_mm = random.uniform(300, 3000)
        thickness_mm = length_mm / random.uniform(60, 250)
        design = RigDesign(structure="cantilever", length_mm=length_mm, thickness_mm=thickness_mm)
        state = SimulatorState(
            crack_position_mm=random.uniform(0.05, 0.85) * length_mm,
            crack_depth_mm=random.uniform(0.2, 0.5) * thickness_mm,
            clamp_weakening=random.uniform(0.001, 0.005) * (number % 2),
        )
        healthy_hz, damaged_hz = (
            solve_modes(design, one, 4.0).frequencies_hz for one in (SimulatorState(), state)
        )
        beam = Cantilever(length_mm=length_mm, thickness_mm=thickness_mm)
        yield Trial(beam, state, healthy_hz, damaged_hz)


def measure(trial: Trial, modes: int, noise: float, random: np.random.Generator) -> Crack:
    healthy_hz, damaged_hz = (
        dict(enumerate(random.normal(true_hz[:modes], noise * true_hz[:modes]), 1))
        for true_hz in (trial.healthy_hz, trial.damaged_hz)
    )
    return locate_crack(Shifts.between(healthy_hz, damaged_hz), trial.beam)


def simulated_row(trials: list[Trial], modes: int, noise: float) -> str:
    random = np.random.default_rng(SEED)
    errors, covered, right_clamps, false_cracks = [], [], [], []
    for trial in trials:
        crack, true_mm = measure(trial, modes, noise, random), trial.state.crack_position_mm
        right_clamps.append(crack.weak_clamp == (trial.state.clamp_weakening > 0))
        if crack.position_mm is not None and crack.low_mm is not None and crack.high_mm:
            errors.append(abs(crack.position_mm - true_mm) / trial.beam.length_mm)
            covered.append(crack.low_mm <= true_mm <= crack.high_mm)
        whole = measure(trial._replace(damaged_hz=trial.healthy_hz), modes, noise, random)
        false_cracks.append(whole.position_mm is not None)
    return (
        f"| {modes} | {noise:.3%} | {len(errors) / len(trials):.1%} "
        f"| {np.sum(np.array(errors) <= 0.005) / len(trials):.1%} | {np.median(errors):.2%} "
        f"| {np.mean(covered):.1%} | {np.mean(right_clamps):.1%} | {np.mean(false_cracks):.1%} |"
    ).replace("%", " %")


def main() -> None:
    published_table()
    trials = list(simulate_trials(TRIALS, SEED))
    print(
        "| Modes | Noise | Found | Within 0.5 % of the length | Median error | Interval covers "
        "| Clamp right | False cracks |\n" + "|---" * 8 + "|"
    )
    for modes in (6, 5, 4, 3):
        for noise in (5e-5, 2e-4):
            print(simulated_row(trials, modes, noise))


if __name__ == "__main__":
    main()

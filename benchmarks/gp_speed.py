"""Time the structured GP beside scikit-learn's, on simulated transmissibilities.

Run ``python -m benchmarks.gp_speed`` on Linux. Times are CPU times on one thread.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import resource
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from scipy.signal import csd, welch

from boltwatch.acquisition.backends.simulator.rig import SimulatedRig
from boltwatch.acquisition.backends.simulator.state import RigDesign
from boltwatch.models.arrays import Floats
from boltwatch.models.gaussian_process.fitting import fit_grid_gp
from boltwatch.models.gaussian_process.grid import GridGp

T = TypeVar("T")


def simulate_curves(
    levels_rms: list[float], lowest_hz: float, line_count: int
) -> tuple[Floats, Floats, Floats]:
    """Lines 2 Hz apart, each curve's measured level, and magnitudes in dB."""
    rig = SimulatedRig(RigDesign(seed=9), sample_rate_hz=25600)
    lines = slice(round(lowest_hz / 2), round(lowest_hz / 2) + line_count)
    levels, curves = [], []
    for level_rms in levels_rms:
        base, tip = rig.record(level_rms=level_rms).samples.astype(float)
        frequencies_hz, cross = csd(base, tip, fs=25600, nperseg=12800)
        curves.append(20 * np.log10(np.abs(cross / welch(base, fs=25600, nperseg=12800)[1])[lines]))
        levels.append(base.std())
    return frequencies_hz[lines], np.array(levels), np.array([curves])


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def compare_with_scikit_learn() -> None:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

    frequencies_hz, _, curves = simulate_curves([4.0] * 30, 1662, 89)
    runs = [timed(lambda: fit_grid_gp(frequencies_hz, np.ones(30), curves)) for _ in range(9)]
    ours, our_s = runs[0][0], float(np.median([seconds for _, seconds in runs]))

    centred = curves.ravel() - curves.mean()
    kernel = ConstantKernel(centred.var()) * RBF(10.0) + WhiteKernel(1.0)
    inputs = np.tile(frequencies_hz, 30)[:, None]
    theirs, their_s = timed(lambda: GaussianProcessRegressor(kernel, alpha=0).fit(inputs, centred))
    found = ours.hyperparameters
    at_ours = theirs.log_marginal_likelihood(
        np.log([found.signal_variance, found.frequency_scale_hz, found.noise_variance])
    )
    print(
        f"30 curves of 89 lines: {our_s * 1e3:.1f} ms against {their_s:.1f} s, "
        f"{their_s / our_s:.0f} times faster\n"
        f"  log likelihood: ours {ours.log_likelihood:.6f}, scikit-learn's at our optimum "
        f"{at_ours:.6f} and at its own {theirs.log_marginal_likelihood_value_:.6f}"
    )
    if abs(at_ours - ours.log_likelihood) > 1e-4:
        raise SystemExit("the likelihoods differ")
    if ours.log_likelihood < theirs.log_marginal_likelihood_value_ - 0.01:
        raise SystemExit("scikit-learn found a better optimum")


def time_large(name: str, levels_rms: list[float], *, by_level: bool) -> None:
    frequencies_hz, levels, curves = simulate_curves(levels_rms, 2, 1000)

    def train() -> GridGp:
        gp = fit_grid_gp(frequencies_hz, levels if by_level else np.ones_like(levels), curves, 0.8)
        gp.left_out_indices(curves)
        return gp

    _, seconds = timed(train)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(f"{name}: {seconds:.1f} s, and {peak_mb:.0f} MB for the whole process at its peak")


if __name__ == "__main__":
    time_large("120 curves of 1,000 lines", [4.0] * 120, by_level=False)
    time_large("The surface, 120 at each of 3 levels", [4.0, 8.0, 12.0] * 120, by_level=True)
    compare_with_scikit_learn()

"""Is the training data healthy? Stray values are left out, and a steady loss is refused."""

from dataclasses import replace

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.detectors.influences import Influences
from boltwatch.models.detectors.sample import Sample
from boltwatch.models.detectors.scatter import floor_variances
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.settings import Tolerances
from boltwatch.models.statistics import MAD_TO_SIGMA, column_medians

STRAY_SIGMAS = 6.0
COMPANY_SHARE = 0.1
"""A value that this share of the records agree with is a state of the structure, not a stray."""
LOOSENING_SHIFT = 3e-3
LOOSENING_SIGMAS = 4.0


def without_strays(sample: Sample, modes: int, tolerances: Tolerances) -> Sample:
    """Blank the values that lie far from the rest and have little company."""
    floors = np.sqrt(
        floor_variances(sample, modes, tolerances) + column_medians(sample.errors) ** 2
    )
    cleaned = sample
    # Strays bend the fit, so it is made again without those that the first one revealed.
    for _ in range(2):
        residuals = Influences.fit(cleaned, modes, tolerances).residuals(sample)
        for assembly in set(sample.assemblies):
            rows = sample.assemblies == assembly
            residuals[rows] -= column_medians(residuals[rows])
        scales = np.hypot(MAD_TO_SIGMA * column_medians(np.abs(residuals)), floors)
        sigmas = residuals / scales
        values = sample.values.copy()
        for row, column in np.argwhere(np.abs(sigmas) > STRAY_SIGMAS * (1 + 10 / len(sample))):
            distances = np.abs(sigmas[:, column] - sigmas[row, column])
            if np.count_nonzero(distances < STRAY_SIGMAS / 2) <= max(
                COMPANY_SHARE * len(sample), 1
            ):
                values[row, column] = np.nan
        cleaned = replace(sample, values=values)
    return cleaned


def refuse_loosening(sample: Sample, residuals: Floats, modes: int, tolerances: Tolerances) -> None:
    """Raise `TrainingRefusedError` if one assembly's frequency plainly falls and stays down."""
    thermal = 2 * tolerances.thermal_shift
    for assembly in dict.fromkeys(sample.assemblies):
        series = residuals[sample.assemblies == assembly, :modes]
        if len(series) < 10 or not modes:
            continue
        part = max(len(series) // 5, 3)
        falls = column_medians(series[:part]) - column_medians(series[-part:])
        steps = MAD_TO_SIGMA * column_medians(np.abs(np.diff(series, axis=0))) / np.sqrt(2)
        steps = np.fmax(steps, column_medians(sample.errors)[:modes])
        # Warming lowers every mode alike, so by no more than the mode that surely fell least.
        warming = np.clip(np.fmin.reduce(falls + steps), 0, thermal)
        rises = column_medians(np.fmax.accumulate(series[::-1])[::-1] - series)
        plain = (falls - warming > np.maximum(LOOSENING_SHIFT, LOOSENING_SIGMAS * steps)) & (
            rises < falls / 3
        )
        if plain.any():
            mode = int(np.argmax(np.where(plain, falls, 0)))
            frequency_hz = np.exp(column_medians(sample.values)[mode])
            where = f" of assembly '{assembly}'" if assembly else ""
            raise TrainingRefusedError(
                f"the joint seems to be loosening during the healthy records{where}: the mode at "
                f"{frequency_hz:.4g} Hz falls by {falls[mode]:.2%} from first to last. Tighten it "
                "and record again, or label the records with their assembly, torque or temperature"
            )

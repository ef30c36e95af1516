"""How records scatter about their class: by noise, by size, and by direction."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Floats, Mask
from boltwatch.models.statistics import column_medians

_ITERATIONS = 12


class Scatter(NamedTuple):
    covariance: Floats
    """Of a tight joint, and the least of any other."""
    size: float
    """The relative standard deviation of a departure's size."""
    turn: float
    """How far a departure strays from its class's direction, in radians once whitened."""


def class_centres(vectors: Floats, classes: NDArray[np.int_]) -> Floats:
    """Class means. A feature that a class never shows takes its median over all classes."""
    members = np.eye(classes.max() + 1)[classes].T
    counts = members @ np.isfinite(vectors)
    means = members @ np.nan_to_num(vectors) / np.maximum(counts, 1)
    return np.where(counts > 0, means, np.nan_to_num(column_medians(vectors)))


def learn_scatter(
    vectors: Floats, classes: NDArray[np.int_], folds: list[Mask], nuisance: Floats
) -> Scatter:
    """Fit residual = size error x departure + noise that grows with the departure.

    This is factor analysis by expectation-maximisation. Each residual is from the centre of the
    other folds, so it holds what differs between series.
    """
    residuals = np.zeros_like(vectors)
    for held in folds:
        rest = class_centres(vectors[~held], classes[~held])
        residuals[held] = np.nan_to_num(vectors[held] - rest[classes[held]])
    cells = [held & (classes == one) for held in folds for one in np.unique(classes[held])]
    centres = class_centres(vectors, classes)
    departures, loose = (centres - centres[0])[classes], classes > 0
    count, dimensions = vectors.shape

    # Start from the tight records' noise: what the covariance absorbs, it is slow to give up.
    noise = residuals * ~loose[:, np.newaxis] / np.sqrt(np.mean(~loose))
    doubts, growth, size_variance, turn_variance = np.zeros(count), np.ones(count), 0.1, 0.0
    for _ in range(_ITERATIONS):
        sample = (noise.T @ noise + (departures.T * doubts / growth) @ departures) / count
        # Few records say little of correlations, and few series less of how the next may differ.
        shrinkage = dimensions / (dimensions + count)
        between = sum(noise[cell].mean(axis=0) ** 2 for cell in cells) / max(len(cells), 1)
        diagonal = shrinkage * np.diag(sample) + between * dimensions / (dimensions + len(folds))
        covariance = (1 - shrinkage) * sample + np.diag(diagonal) + nuisance
        if not loose.any():
            break
        precision = np.linalg.inv(covariance)
        weighted = ((centres - centres[0]) @ precision)[classes]
        lengths2 = np.sum(weighted * departures, axis=1)
        doubts = 1 / (lengths2 / growth + 1 / size_variance)
        size_errors = doubts * np.sum(weighted * residuals, axis=1) / growth
        size_variance = float(np.mean((size_errors**2 + doubts)[loose]))

        unexplained = residuals - size_errors[:, np.newaxis] * departures
        squares = np.sum(unexplained @ precision * unexplained, axis=1)
        powers = (1 + size_errors) ** 2 * lengths2
        excess = np.sum(squares[loose] - squares[~loose].mean())
        turn_variance = max(excess, 0.0) / (powers.sum() + 1)
        growth = 1 + turn_variance * powers / dimensions
        noise = unexplained / np.sqrt(growth)[:, np.newaxis]
    return Scatter(covariance, float(np.sqrt(size_variance)), float(np.sqrt(turn_variance)))

"""One row of features from points tracked through at least a cycle of harmonic motion."""

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.errors import InvalidMeasurementError
from boltwatch.models.features import Features
from boltwatch.records.record import FeatureRecord

AFFINE, VERTEX, SHAPE = "affine_", "vertex_", "shape_"
"""The prefixes of the three families of features."""
SHAPE_NOISE, MOTION, POINTS = "noise_of_shape", "motion_rms_m", "points"

MAX_POINTS = 250
# White noise alone puts the first singular value near the square roots of the sides, summed.
_LEAST_MOTION_OVER_NOISE = 2.5


def dic_features(positions_m: Floats) -> FeatureRecord:
    """Describe how the points move. The shape is (pictures, points, 2); point 0 is the reference.

    ``affine_a`` to ``affine_f`` map the triangle of points 1 to 3 (0 to 2 if there are only three)
    between the two pictures in which the reference is at its extremes. They are left out if the
    triangle is flat. ``vertex_x1_m``, ``vertex_y1_m``, ... are the displacements of up to four
    vertices between those pictures. ``shape_x0``, ``shape_y0``, ... are the deflection shape of all
    points, fitted to all pictures and of unit length, so that it ignores the level of excitation;
    ``noise_of_shape`` is the standard deviation of each, and ``motion_rms_m`` the size left out.

    Raises `InvalidMeasurementError`.
    """
    _check_table(positions_m)
    pictures, points, _ = positions_m.shape
    motion_m = positions_m - positions_m.mean(axis=0)
    shape, shape_noise = _deflection_shape(motion_m.reshape(pictures, -1))

    reference_m = motion_m[:, 0]
    along_m = reference_m[:, np.argmax(reference_m.var(axis=0))]
    vertices = slice(1, 5) if points > 3 else slice(0, 3)
    before_m = positions_m[np.argmin(along_m), vertices]
    after_m = positions_m[np.argmax(along_m), vertices]

    values = _affine_parameters(before_m[:3], after_m[:3])
    for point, (x_m, y_m) in enumerate((after_m - before_m).tolist(), vertices.start):
        values |= {f"{VERTEX}x{point}_m": x_m, f"{VERTEX}y{point}_m": y_m}
    for point, (x, y) in enumerate(shape.reshape(points, 2).tolist()):
        values |= {f"{SHAPE}x{point}": x, f"{SHAPE}y{point}": y}
    return FeatureRecord(
        values | {SHAPE_NOISE: shape_noise, MOTION: float(motion_m.std()), POINTS: points}
    )


def feature_family(features: Features, prefix: str) -> Floats:
    """The features of one family, in the order that `dic_features` gave them; empty if none."""
    return np.array([value for name, value in features.named.items() if name.startswith(prefix)])


def _check_table(positions_m: Floats) -> None:
    pictures, points, _ = positions_m.shape
    if pictures < 2 or not 3 <= points <= MAX_POINTS:
        raise InvalidMeasurementError(
            f"a DIC table needs at least 2 pictures of 3 to {MAX_POINTS} points, "
            f"but this has {pictures} of {points}"
        )
    if (lost := np.argwhere(~np.isfinite(positions_m))).size:
        picture, point, _ = lost[0]
        raise InvalidMeasurementError(f"point {point} has no position in picture {picture + 1}")


def _deflection_shape(motion_m: Floats) -> tuple[Floats, float]:
    """The unit vector that, times one waveform, best explains the motion, and its noise."""
    _, strengths_m, shapes = np.linalg.svd(motion_m, full_matrices=False)
    rows, columns = motion_m.shape[0] - 1, motion_m.shape[1]
    noise_m = np.sqrt(np.sum(strengths_m[2:] ** 2) / max((rows - 2) * (columns - 2), 1))
    noise_peak_m = noise_m * (np.sqrt(rows) + np.sqrt(columns))
    if strengths_m[0] <= max(_LEAST_MOTION_OVER_NOISE * noise_peak_m, 1e-12):
        raise InvalidMeasurementError(
            "the points move no more than their tracking noise: is the excitation on?"
        )
    return shapes[0] * np.sign(shapes[0].sum() or 1.0), float(noise_m / strengths_m[0])


def _affine_parameters(before_m: Floats, after_m: Floats) -> dict[str, float]:
    """Solve x' = a x + b y + c and y' = d x + e y + f for three points; c and f are in metres."""
    sides_m = before_m[1:] - before_m[0]
    if abs(np.linalg.det(sides_m)) <= 1e-3 * np.sum(sides_m**2):
        return {}
    parameters = np.linalg.solve(np.column_stack([before_m, np.ones(3)]), after_m).T.ravel()
    return {AFFINE + name: value for name, value in zip("abcdef", parameters.tolist(), strict=True)}

import numpy as np
import pytest

from boltwatch.models.errors import InvalidMeasurementError
from boltwatch.models.extraction.points import dic_features

REST_M = np.array([[30, 0], [10, 24], [10, -24], [50, -45], [50, 45]]) * 1e-3
MATRIX, OFFSET_M = np.array([[1.001, -0.002], [0.003, 0.999]]), np.array([2e-5, 1e-4])
MOVED_M = REST_M @ MATRIX.T + OFFSET_M


def cycle(level=1.0, points=slice(None)):
    """From rest to the moved state and back, starting anywhere."""
    progress = np.roll(1 - np.cos(np.arange(20) * np.pi / 10), 7) / 2
    return (REST_M + level * np.multiply.outer(progress, MOVED_M - REST_M))[:, points]


def family(positions_m, prefix):
    values = dic_features(positions_m).values
    return [value for name, value in values.items() if name.startswith(prefix)]


@pytest.mark.parametrize("points", [3, 4, 5])
def test_the_affine_parameters_are_those_that_moved_the_points(points):
    expected = np.column_stack([MATRIX, OFFSET_M]).ravel()
    assert family(cycle(points=slice(points)), "affine_") == pytest.approx(expected, abs=1e-9)


def test_vertex_displacements_are_between_the_extremes():
    assert family(cycle(), "vertex_") == pytest.approx((MOVED_M - REST_M)[1:].ravel())


def test_the_shape_ignores_the_level():
    expected = (MOVED_M - REST_M).ravel() / np.linalg.norm(MOVED_M - REST_M)
    assert family(cycle(0.1), "shape_") == pytest.approx(expected)
    assert family(cycle(3), "shape_") == pytest.approx(expected)


def test_the_shape_knows_its_noise():
    random = np.random.default_rng(0)
    noisy = [random.normal(cycle(), 1e-6) for _ in range(200)]
    scatter = np.std([family(one, "shape_") for one in noisy], axis=0).mean()
    assert np.mean([family(one, "noise_") for one in noisy]) == pytest.approx(scatter, rel=0.2)


def test_a_flat_triangle_has_no_affine_parameters():
    positions_m = cycle()
    positions_m[:, 3] = positions_m[:, 1:3].mean(axis=1)
    assert not family(positions_m, "affine_")
    assert len(family(positions_m, "shape_")) == 10


@pytest.mark.parametrize(
    ("positions_m", "cause"),
    [
        (cycle()[:1], "has 1 of 5"),
        (cycle(points=slice(2)), "has 20 of 2"),
        (np.where(np.arange(5)[:, None] == 3, np.nan, cycle()), "point 3 has no position"),
        (cycle(0), "is the excitation on"),
        (np.random.default_rng(0).normal(cycle(0), 1e-6), "is the excitation on"),
    ],
)
def test_unusable_tables_are_refused(positions_m, cause):
    with pytest.raises(InvalidMeasurementError, match=cause):
        dic_features(positions_m)

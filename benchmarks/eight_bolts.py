"""An end plate on four rows of two bolts, shaken at 106 Hz and filmed at 2120 pictures a second.

The scenarios, the camera, its 51 x 103 mm view and its 0.0007 mm accuracy are those of "Detection
of Anomaly in a Pretensioned Bolted Beam-to-Column Connection Node Using Digital Image Correlation
and Neural Networks". The paper gives no stiffness, load or scatter: those are our assumptions,
chosen so that its networks score here about as they did there.
"""

import numpy as np
from numpy.typing import NDArray

from boltwatch.records.errors import BadInputError
from boltwatch.records.record import PointRecord

SCENARIOS = ("S00", "S11", "S22", "S33", "S44", "S12", "S14", "S23", "S34")
"""Sxy has rows x and y loose, counted from the top."""
PICTURES_PER_CYCLE = 20
ACCURACY_M = 0.7e-6

# x runs along the beam from the end plate, and y up from its axis. Point 0 is the reference.
_POINTS_M = np.array([[30, 0], [10, 24], [10, -24], [50, -45], [50, 45]]) * 1e-3
_INNER_HEIGHTS_M = np.array([0.02, -0.02])
_OUTER_SPACING_M = 0.12

_ROW_N_PER_M = 4e8
"""Of a tight row: against opening for the outer rows, and against slip for the inner."""
_LOOSE_SHARE = 0.05
"""Of that stiffness, what a loose row keeps."""
_MOMENT_NM, _SHEAR_N = 600.0, 8e3
_FRAME_NM_PER_RAD, _FRAME_N_PER_M = 1e6, 2e8
"""The rest of the frame takes over what the joint no longer carries."""
_OPENING_SEEN = 0.02
"""The beam is held at its far end, so the joint opens mostly by pushing the column away."""
_COLUMN_MOTION = np.array([2e-5, 1.2e-4, 3e-4])
"""Amplitudes along x and y, in metres, and of rotation."""
_WEB_M_PER_N, _WEB_REACH_M = 3e-9, 0.02
"""A row's shear force drags the web beside it, over about this distance."""

# Relative standard deviations, between series and between one tightening and the next.
_LEVEL_SCATTER = 0.02
_COLUMN_SCATTER = 0.005
_TIGHT_SCATTER = 0.02
_LOOSE_SCATTER = 0.25


def film_connection(
    scenario: str, series: int, specimens: int, level: float = 1.0
) -> list[PointRecord]:
    """Consecutive specimens of one cycle each. The same arguments always give the same records.

    A `series` is one setting-up of shaker and frame, in which each scenario is tightened anew.
    `level` scales the excitation.
    """
    if scenario not in SCENARIOS:
        raise BadInputError(f"the scenario must be one of {', '.join(SCENARIOS)}, not {scenario!r}")
    setting_up = np.random.default_rng([series])
    level *= setting_up.lognormal(sigma=_LEVEL_SCATTER)
    column = _COLUMN_MOTION * setting_up.lognormal(sigma=_COLUMN_SCATTER, size=3)

    random = np.random.default_rng([series, 1 + SCENARIOS.index(scenario)])
    is_loose = np.array([row in scenario for row in "1234"])
    scatter = random.lognormal(sigma=np.where(is_loose, _LOOSE_SCATTER, _TIGHT_SCATTER))
    rows_n_per_m = _ROW_N_PER_M * np.where(is_loose, _LOOSE_SHARE, 1.0) * scatter
    amplitudes_m = level * _deflection_m(rows_n_per_m, column)

    cycles = random.uniform() + np.arange(specimens * PICTURES_PER_CYCLE) / PICTURES_PER_CYCLE
    positions_m = _POINTS_M + np.multiply.outer(np.sin(2 * np.pi * cycles), amplitudes_m)
    positions_m += random.normal(scale=ACCURACY_M, size=positions_m.shape)
    return [PointRecord(specimen) for specimen in np.split(positions_m, specimens)]


def _deflection_m(
    rows_n_per_m: NDArray[np.float64], column: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Each point's amplitude, shape (points, 2). Far from resonance, statics is enough.

    The outer rows carry the moment as a couple, so they act in series: with one loose, the other
    matters little, and S11, S14 and S44 look alike. The inner rows share the shear.
    """
    top, bottom, inner = rows_n_per_m[0], rows_n_per_m[3], rows_n_per_m[1:3]
    joint_nm_per_rad = _OUTER_SPACING_M**2 * top * bottom / (top + bottom)
    hinge_rad = _MOMENT_NM / (joint_nm_per_rad + _FRAME_NM_PER_RAD)
    pivot_m = _OUTER_SPACING_M / 2 * (top - bottom) / (top + bottom)
    slip_m = _SHEAR_N / (inner.sum() + _FRAME_N_PER_M)

    x_m, y_m = _POINTS_M.T
    plate = np.array([_OPENING_SEEN * hinge_rad * pivot_m, slip_m, hinge_rad])
    along_m, up_m, rotation_rad = column + plate
    distances_m = np.hypot(x_m[:, np.newaxis], y_m[:, np.newaxis] - _INNER_HEIGHTS_M)
    drag_m = _WEB_M_PER_N * np.exp(-distances_m / _WEB_REACH_M) @ (inner * slip_m)
    return np.column_stack([along_m - rotation_rad * y_m, up_m + rotation_rad * x_m - drag_m])

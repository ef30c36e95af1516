"""How a crack and a weak clamp lower the frequencies of a uniform Euler-Bernoulli cantilever.

Positions are fractions of the length from the clamp, modes are numbered from 1, and a shift is
(healthy - damaged) / healthy. Equation numbers are those of "Beam Damage Assessment Using Natural
Frequency Shift and Machine Learning".
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boltwatch.models.arrays import Floats
from boltwatch.models.settings import Cantilever

MAX_MODE = 40

# The paper's severities for its beam, which is 200 times as long as it is thick.
_DEPTH_RATIOS = np.array([0.12, 0.2, 0.24, 0.5])
_SEVERITIES = np.array([0.0011911, 0.0033459, 0.0051239, 0.026224])
_SLENDERNESS = 200.0


def _solve_eigenvalues(count: int) -> Floats:
    """The roots of cos x + 1 / cosh x, by Newton's method from their asymptotes."""
    roots = (np.arange(count) + 0.5) * np.pi
    for _ in range(6):
        roots += (np.cos(roots) + 1 / np.cosh(roots)) / (
            np.sin(roots) + np.tanh(roots) / np.cosh(roots)
        )
    return roots


EIGENVALUES = _solve_eigenvalues(3 * MAX_MODE)


def curvatures(modes: NDArray[np.int_], positions: ArrayLike) -> Floats:
    """Equation 4, shape (..., modes): each mode's curvature over its value at the clamp."""
    root = EIGENVALUES[modes - 1]
    phase = np.multiply.outer(positions, root)
    # As printed, the equation subtracts two huge hyperbolic terms and loses the higher modes.
    excess = (np.sin(root) - np.cos(root) - np.exp(-root)) / (np.sin(root) + np.sinh(root))
    hyperbolic = (excess * np.exp(phase) + (2 - excess) * np.exp(-phase)) / 2
    values: Floats = (np.cos(phase) - (1 - excess) * np.sin(phase) + hyperbolic) / 2
    return values


def higher_order_shifts(
    modes: NDArray[np.int_], positions: list[float], severities: list[float]
) -> Floats:
    """What equation 5 leaves out when cracks, or the clamp at 0, are rotational springs.

    The equation is the first-order term. Exactly, each spring adds a rank-one term to the beam's
    modal flexibility, whose eigenvalues are the inverse squared frequencies.
    """
    basis = np.arange(1, 3 * modes.max() + 1)
    periods = EIGENVALUES[basis - 1] ** -2
    bending = curvatures(basis, positions) * np.sqrt(severities)[:, np.newaxis]
    kinks = bending * periods
    flexibility = np.diag(periods**2) + 2 * kinks.T @ kinks
    exact = 1 - periods / np.sqrt(np.linalg.eigvalsh(flexibility)[::-1])
    remainder: Floats = (exact - np.sum(bending**2, axis=0))[modes - 1]
    return remainder


def crack_depth_mm(severity: float, cantilever: Cantilever) -> float | None:
    """The depth of a straight crack across a rectangular section, if the thickness is known.

    Severity is proportional to thickness over length. Past the paper's depths it follows the
    square of depth over remaining thickness, as shallow and very deep cracks do.
    """
    if cantilever.thickness_mm is None:
        return None
    slenderness = cantilever.length_mm / cantilever.thickness_mm
    equivalent = severity * slenderness / _SLENDERNESS
    tabulated = np.clip(equivalent, _SEVERITIES[0], _SEVERITIES[-1])
    log_odds = np.interp(
        np.log(tabulated), np.log(_SEVERITIES), np.log(_DEPTH_RATIOS / (1 - _DEPTH_RATIOS))
    )
    odds = np.exp(log_odds) * np.sqrt(equivalent / tabulated)
    return float(cantilever.thickness_mm * odds / (1 + odds))


def number_modes(frequencies_hz: Floats) -> NDArray[np.int_]:
    """Which bending mode each frequency is, by their ratios; 0 for one that is none of them.

    Modes may be missing, as the first often is, and torsional ones may lie between.
    """
    tolerance = 0.06  # Shear and a soft clamp lower the higher modes by a few per cent.
    log_ideal = 2 * np.log(EIGENVALUES[:MAX_MODE])
    log_measured = np.log(frequencies_hz)
    best_merit, best_numbers = -np.inf, np.zeros(frequencies_hz.size, dtype=int)
    for log_scale in np.subtract.outer(log_measured, log_ideal[:6]).ravel():
        errors = np.abs(np.subtract.outer(log_measured - log_scale, log_ideal))
        nearest, error = errors.argmin(axis=1), errors.min(axis=1)
        matched = (error < tolerance) & (error == errors.min(axis=0)[nearest])
        # High modes lie so close together that anything matches them: charge for each one skipped.
        skipped = nearest[matched].max() + 1 - matched.sum()
        merit = np.sum(1 - (error[matched] / tolerance) ** 2 / 2) - skipped / 4
        if merit > best_merit:
            best_merit, best_numbers = merit, np.where(matched, nearest + 1, 0)
    return best_numbers

"""The probability of every crack position, from shift = equal shift + severity x curvature^2.

The model is linear in both terms, so each position is a weighted least-squares fit in closed form.
A table does not say how noisy it is, so the fits are averaged over noise levels, each weighted by
how well it explains the data. The same weights decide whether either term is needed at all.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from operator import attrgetter

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.cracks.beam import EIGENVALUES, curvatures, higher_order_shifts
from boltwatch.models.cracks.shifts import Shifts

POSITIONS = np.linspace(0.0, 1.0, 2001)
MAX_SEVERITY = 0.3
"""Without a bound, a vast crack at the tip fits anything."""

_DEEP = 0.05
"""Severities beyond this, over half way through most beams, are ever less likely."""
_NEAR_CLAMP = 0.03
_MODEL_ERROR = 0.02
"""Of the shifts' spread: real beams shear, and real cracks have a width."""
_NOISE_LEVELS = np.geomspace(4e-6, 2.7e-2, 9)
_HERTZ_NOISE_LEVELS = _NOISE_LEVELS[2:5]
_USUAL_NOISE = 3e-4
"""The likeliest noise level. Few modes can fit well by chance, so less must be proved."""
_LOG_RANGE = 7.0
"""A severity or an equal shift may have any size over about three decades."""
_SIGNIFICANT_LOG_ODDS = float(np.log(10))


@dataclass(frozen=True, eq=False)
class Posterior:
    """What the shifts say. Arrays follow `POSITIONS` and suppose that there is a crack."""

    position_probabilities: Floats
    severities: Floats
    equal_shifts: Floats
    crack_log_odds: float
    equal_shift_log_odds: float
    """That all modes share a shift, crack or no crack."""
    uncracked_equal_shift: float
    log_evidence: float
    clamp_log_odds: float = 0.0
    """That the equal shift tapers as a weak clamp's does, and temperature's does not."""

    @property
    def best(self) -> int:
        return int(self.position_probabilities.argmax())

    @property
    def is_cracked(self) -> bool:
        return self.crack_log_odds > _SIGNIFICANT_LOG_ODDS

    @property
    def equal_shift(self) -> float:
        """The fall that all modes share, or 0 if none is significant."""
        if self.equal_shift_log_odds < _SIGNIFICANT_LOG_ODDS:
            return 0.0
        return (
            float(self.equal_shifts[self.best]) if self.is_cracked else self.uncracked_equal_shift
        )


def invert(shifts: Shifts) -> Posterior:
    """Scan with the paper's model, then with its higher-order terms where they fit better."""
    firm = _scan(shifts)
    if firm.is_cracked:
        firm = max(firm, _rescan(shifts, firm, soft_clamp=False), key=attrgetter("log_evidence"))
    # To first order a weak clamp has no taper, so a crack beside it may have taken the blame.
    beside_clamp = bool(POSITIONS[firm.best] < _NEAR_CLAMP)
    if firm.equal_shift <= 0 and not (beside_clamp and firm.is_cracked):
        return firm
    soft = _scan(shifts, _clamp_remainder(shifts, alone=beside_clamp))
    if soft.is_cracked:
        soft = _rescan(shifts, soft, soft_clamp=True)
    log_odds = soft.log_evidence - firm.log_evidence
    if log_odds <= 0:
        return firm
    if beside_clamp:  # That crack tapers too, so it is no evidence for warming.
        log_odds += float(np.logaddexp(0.0, firm.crack_log_odds))
    return replace(soft, clamp_log_odds=log_odds)


def _clamp_remainder(shifts: Shifts, *, alone: bool) -> Floats:
    """The higher-order terms of a clamp that explains the mean shift, or with a crack the least."""
    remainder = np.zeros_like(shifts.ratios)
    for _ in range(8):
        first_order = shifts.ratios - remainder
        severity = max(float(first_order.mean() if alone else first_order.min()), 0.0)
        remainder = higher_order_shifts(shifts.modes, [0.0], [severity])
    return remainder


def _rescan(shifts: Shifts, earlier: Posterior, *, soft_clamp: bool) -> Posterior:
    """Scan again, less the higher-order terms of the earlier best fit."""
    severity = earlier.severities[earlier.best] if earlier.is_cracked else 0.0
    clamp_severity = max(earlier.equal_shift, 0.0) if soft_clamp else 0.0
    positions = [0.0, POSITIONS[earlier.best]]
    return _scan(shifts, higher_order_shifts(shifts.modes, positions, [clamp_severity, severity]))


def _scan(shifts: Shifts, remainder: Floats | float = 0.0) -> Posterior:
    weights, log_prior = _noise_models(shifts)  # (noise, modes) and (noise,)
    shapes = _shapes(tuple(shifts.modes.tolist()))  # (modes, positions)
    ratios = shifts.ratios - remainder

    # Weighted sums of products: about zero for a crack alone, about the mean with an equal shift.
    total = weights.sum(axis=1, keepdims=True)
    mean = weights @ ratios[:, np.newaxis] / total
    mean_shape = weights @ shapes / total
    power = weights @ ratios[:, np.newaxis] ** 2
    shape_power, cross = weights @ shapes**2, (weights * ratios) @ shapes
    scatter = power - total * mean**2

    lone_severity, lone_fit = _fit_severity(power, cross, shape_power)
    severity, both_fit = _fit_severity(
        scatter, cross - total * mean * mean_shape, shape_power - total * mean_shape**2
    )
    equal_shift = mean - severity * mean_shape
    log_prior = log_prior[:, np.newaxis]
    log_fits = [log_prior + fit for fit in (-power / 2, -scatter / 2, lone_fit, both_fit)]
    peak = max(fit.max() for fit in log_fits)
    nothing, equal, lone, both = (np.exp(np.maximum(fit - peak, -300)) for fit in log_fits)
    equal *= _occam_factor(mean, total**-0.5)
    both *= _occam_factor(equal_shift, total**-0.5)

    by_position = (lone + both).sum(axis=0)
    cracked, whole = by_position.mean(), nothing.sum() + equal.sum()
    shared = equal.sum() + both.sum() / POSITIONS.size
    return Posterior(
        position_probabilities=by_position / by_position.sum(),
        severities=(lone * lone_severity + both * severity).sum(axis=0) / by_position,
        equal_shifts=(both * equal_shift).sum(axis=0) / by_position,
        crack_log_odds=float(np.log(_crack_prior_odds(shifts) * cracked / whole)),
        equal_shift_log_odds=float(np.log(shared / (nothing.sum() + lone.sum() / POSITIONS.size))),
        uncracked_equal_shift=float(np.sum(equal * mean) / equal.sum()),
        log_evidence=float(peak + np.log(cracked + whole)),
    )


def _crack_prior_odds(shifts: Shifts) -> float:
    """Shifts far beyond the usual noise need less proof, which few modes could never give."""
    return float(np.clip(shifts.ratios.std() / _USUAL_NOISE / 2, 1.0, 10.0))


def _fit_severity(power: Floats, cross: Floats, shape_power: Floats) -> tuple[Floats, Floats]:
    """The bounded least-squares severity, and the log likelihood less the price of fitting it."""
    shape_power = np.maximum(shape_power, 1e-6)  # At the tip, no mode bends.
    severity = np.clip(cross / shape_power, 0.0, MAX_SEVERITY)
    misfit = power - severity * (2 * cross - severity * shape_power)
    prior = _occam_factor(severity, 1 / np.sqrt(shape_power)) / (1 + (severity / _DEEP) ** 2)
    return severity, np.log(prior) - misfit / 2


def _occam_factor(value: Floats, deviation: Floats) -> Floats:
    """The share of a term's prior, even in its logarithm, that lies within reach of its fit."""
    factor: Floats = deviation / (np.abs(value) + deviation)
    return factor * float(np.sqrt(2 * np.pi) / _LOG_RANGE)


def _noise_models(shifts: Shifts) -> tuple[Floats, Floats]:
    """Inverse variances for each noise level, and its log prior with the Gaussian's constant."""
    known = shifts.uncertainties**2 + (_MODEL_ERROR * shifts.ratios.std()) ** 2
    log_periods = -2 * np.log(EIGENVALUES[shifts.modes - 1])
    # Noise may be the same share of every frequency, or the same number of hertz.
    in_hertz = np.outer(_HERTZ_NOISE_LEVELS, np.exp(log_periods - log_periods.mean()))
    in_proportion = np.outer(_NOISE_LEVELS, np.ones(shifts.modes.size))
    weights = 1 / (known + np.vstack([in_proportion, in_hertz]) ** 2)
    above_usual = np.log(np.concatenate([_NOISE_LEVELS, _HERTZ_NOISE_LEVELS]) / _USUAL_NOISE)
    log_prior = np.minimum(above_usual / 3, -above_usual)
    return weights, log_prior + np.log(weights).sum(axis=1) / 2


@lru_cache(maxsize=16)
def _shapes(modes: tuple[int, ...]) -> Floats:
    return np.ascontiguousarray(curvatures(np.array(modes), POSITIONS).T ** 2)

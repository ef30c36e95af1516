import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from boltwatch.models.gaussian_process.fitting import fit_grid_gp

LINES_HZ = np.array([100, 102, 104, 106, 108, 110, 112, 130, 131, 132, 133.0])
LEVELS = {
    "curve": np.ones(9),
    "surface": np.array([4.1, 3.9, 4.0, 8.2, 7.9, 8.0, 12.1, 11.7, 12.0]),
}


def curves_at(levels, seed=0):
    peaks = 20 / (1 + ((LINES_HZ - 107 + 0.3 * levels[:, None]) / 4) ** 2)
    return (peaks + np.random.default_rng(seed).normal(0, 0.3, peaks.shape))[None]


def grid(levels, lines_hz=LINES_HZ):
    return np.array([(line, level) for level in levels for line in lines_hz])


def reference(gp, levels, curves, optimizer=None):
    found = gp.hyperparameters
    scales = RBF([found.frequency_scale_hz, found.level_scale])
    kernel = ConstantKernel(found.signal_variance) * scales + WhiteKernel(found.noise_variance)
    regressor = GaussianProcessRegressor(kernel, alpha=0, optimizer=optimizer)
    return regressor.fit(grid(levels, gp.frequencies_hz), (curves - gp.offsets).ravel())


def reference_index(regressor, gp, curve, level):
    mean, covariance = regressor.predict(grid([level]), return_cov=True)
    residual = curve - gp.offsets.item() - mean
    return residual @ np.linalg.solve(covariance, residual)


@pytest.fixture(params=LEVELS)
def case(request):
    levels = LEVELS[request.param]
    curves = curves_at(levels)
    return fit_grid_gp(LINES_HZ, levels, curves), levels, curves


def test_likelihood_prediction_and_index_equal_scikit_learns(case):
    gp, levels, curves = case
    theirs = reference(gp, levels, curves)
    assert gp.log_likelihood == pytest.approx(theirs.log_marginal_likelihood_value_, rel=1e-8)

    level = 0.8 * levels.max() + 0.2 * levels.min()
    their_mean, their_deviation = theirs.predict(grid([level]), return_std=True)
    mean, variance = gp.predict(level)
    assert mean[0] == pytest.approx(their_mean + gp.offsets.item(), abs=1e-6)
    assert variance == pytest.approx(their_deviation**2, rel=1e-6)

    new = curves_at(np.array([level]), seed=1)[:, 0]
    their_index = reference_index(theirs, gp, new[0], level)
    assert gp.damage_index(new, level) == pytest.approx(their_index, rel=1e-6)


def test_scikit_learns_optimiser_cannot_improve_the_hyperparameters(case):
    gp, levels, curves = case
    improved = reference(gp, levels, curves, optimizer="fmin_l_bfgs_b")
    assert improved.log_marginal_likelihood_value_ == pytest.approx(gp.log_likelihood, abs=1e-3)


def test_left_out_indices_equal_refitting_without_each_curve(case):
    gp, levels, curves = case
    refitted = [
        reference_index(
            reference(gp, np.delete(levels, out), np.delete(curves, out, axis=1)),
            gp,
            curves[0, out],
            levels[out],
        )
        for out in range(len(levels))
    ]
    assert gp.left_out_indices(curves) == pytest.approx(refitted, rel=1e-6)


def test_a_single_line_is_an_ordinary_gp_of_level():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(0, 10, 60)
    outputs = (np.sin(inputs) + rng.normal(0, 0.1, 60))[None, :, None]
    gp = fit_grid_gp(np.zeros(1), inputs, outputs, shortest_level_scale=0.2)
    mean, deviation = reference(gp, inputs, outputs).predict([[0, 4.4]], return_std=True)
    ours = [value.item() for value in gp.predict(4.4)]
    assert ours == pytest.approx([mean[0] + outputs.mean(), deviation[0] ** 2], rel=1e-6)
    assert ours[0] == pytest.approx(np.sin(4.4), abs=2 * deviation[0])


def test_responses_are_independent_draws():
    levels = LEVELS["surface"]
    one = fit_grid_gp(LINES_HZ, levels, curves_at(levels))
    two = fit_grid_gp(LINES_HZ, levels, np.vstack([curves_at(levels), 5 - curves_at(levels)]))
    assert two.log_likelihood == pytest.approx(2 * one.log_likelihood)

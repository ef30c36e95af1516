"""Feedforward networks with tanh hidden layers, alone or as an averaged ensemble."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.learners.interface import Learner
from boltwatch.models.statistics import column_spreads

_TRIM_DEVIATIONS = 3.0


@dataclass(frozen=True, eq=False)
class Networks(Learner):
    """Networks of one architecture, trained from different random weights."""

    centre: Floats
    whitening: Floats
    weights: list[Floats]
    """For each layer, shape (members, inputs, outputs)."""
    biases: list[Floats]
    """For each layer, shape (members, 1, outputs)."""

    @classmethod
    def fit(
        cls,
        inputs: Floats,
        targets: Floats,
        hidden: tuple[int, ...],
        members: int,
        iterations: int,
    ) -> Self:
        """Least squares by L-BFGS, stopped after `iterations`; targets are (samples, outputs)."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        centre, whitening = inputs.mean(axis=0), _whitening(inputs)
        whitened = (inputs - centre) @ whitening
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = [
                MLPRegressor(
                    hidden_layer_sizes=hidden,
                    activation="tanh",
                    solver="lbfgs",
                    max_iter=iterations,
                    tol=1e-7,
                    random_state=seed,
                ).fit(whitened, targets if targets.shape[1] > 1 else targets[:, 0])
                for seed in range(members)
            ]
        layers = range(len(hidden) + 1)
        return cls(
            centre,
            whitening,
            [np.array([network.coefs_[layer] for network in fitted]) for layer in layers],
            [np.array([[network.intercepts_[layer]] for network in fitted]) for layer in layers],
        )

    def predict(self, inputs: Floats) -> Floats:
        """The members' mean, without those over three standard deviations from it."""
        outputs = self.predict_each(inputs)
        kept = np.abs(outputs - outputs.mean(axis=0)) <= _TRIM_DEVIATIONS * outputs.std(axis=0)
        mean: Floats = outputs.mean(axis=0, where=kept)
        return mean

    def predict_each(self, inputs: Floats) -> Floats:
        """Shape (members, samples, outputs)."""
        signals = (inputs - self.centre) @ self.whitening
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            signals = np.tanh(signals @ weights + biases)
        outputs: Floats = signals @ self.weights[-1] + self.biases[-1]
        return outputs


def _whitening(inputs: Floats) -> Floats:
    """Decorrelate the inputs: a network can represent the same, but L-BFGS finds it far sooner."""
    spreads = column_spreads(inputs)
    standard = (inputs - inputs.mean(axis=0)) / spreads
    variances, axes = np.linalg.eigh(standard.T @ standard / len(inputs))
    whitening: Floats = axes / np.sqrt(variances + 1e-3) / spreads[:, np.newaxis]
    return whitening

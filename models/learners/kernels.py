"""Support vector machines with a Gaussian kernel, on standardised inputs."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Floats
from boltwatch.models.learners.interface import Learner
from boltwatch.models.statistics import column_spreads

_PENALTY = 100.0
_NEAR_KERNEL = 0.8


@dataclass(frozen=True, eq=False)
class SupportVectors(Learner):
    spreads: Floats
    vectors: Floats
    """Shape (vectors, inputs), divided by `spreads`."""
    weights: Floats
    """Shape (vectors, outputs)."""
    biases: Floats

    @classmethod
    def classify(cls, inputs: Floats, classes: NDArray[np.int_]) -> Self:
        """One machine for each class against the rest."""
        from sklearn.svm import SVC

        targets = [classes == one for one in range(classes.max() + 1)]
        return cls._fit(SVC(C=_PENALTY), inputs, targets)

    @classmethod
    def regress(cls, inputs: Floats, targets: Floats, tolerance: float) -> Self:
        """One output, whose errors within `tolerance` cost nothing."""
        from sklearn.svm import SVR

        return cls._fit(SVR(C=_PENALTY, epsilon=tolerance), inputs, [targets])

    def predict(self, inputs: Floats) -> Floats:
        outputs: Floats = self._kernel(inputs) @ self.weights + self.biases
        return outputs

    def covers(self, sample: Floats) -> bool:
        """Whether any vector is near. Far from all, a prediction sinks back to the bias."""
        return bool(self._kernel(sample[np.newaxis]).max(initial=0.0) > _NEAR_KERNEL)

    def _kernel(self, inputs: Floats) -> Floats:
        differences = (inputs / self.spreads)[:, np.newaxis] - self.vectors
        kernel: Floats = np.exp(-np.mean(differences**2, axis=-1))
        return kernel

    @classmethod
    def _fit(cls, machine: Any, inputs: Floats, targets: list[NDArray[Any]]) -> Self:
        spreads = column_spreads(inputs)
        machine.set_params(gamma=1 / inputs.shape[1])
        weights, biases = np.zeros((len(inputs), len(targets))), np.zeros(len(targets))
        for output, target in enumerate(targets):
            machine.fit(inputs / spreads, target)
            weights[machine.support_, output] = machine.dual_coef_[0]
            biases[output] = machine.intercept_[0]
        used = weights.any(axis=1)
        return cls(spreads, inputs[used] / spreads, weights[used], biases)

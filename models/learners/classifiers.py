"""The six classifiers that Coelho et al. compare, by name."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Floats
from boltwatch.models.learners.interface import Learner
from boltwatch.models.learners.kernels import SupportVectors
from boltwatch.models.learners.trees import Trees

_NEIGHBOURS = 5


@dataclass(frozen=True, eq=False)
class Neighbours(Learner):
    """A majority vote of the nearest training samples."""

    samples: Floats
    votes: Floats
    """Shape (samples, classes), one 1 in each row."""

    def predict(self, inputs: Floats) -> Floats:
        distances = np.sum((inputs[:, np.newaxis] - self.samples) ** 2, axis=-1)
        shares: Floats = self.votes[np.argsort(distances)[:, :_NEIGHBOURS]].mean(axis=1)
        return shares


@dataclass(frozen=True, eq=False)
class NaiveBayes(Learner):
    """Independent Gaussian inputs; the outputs are log probabilities but for a constant."""

    means: Floats
    variances: Floats
    priors: Floats

    @classmethod
    def fit(cls, inputs: Floats, classes: NDArray[np.int_]) -> Self:
        from sklearn.naive_bayes import GaussianNB

        fitted = GaussianNB().fit(inputs, classes)
        return cls(fitted.theta_, fitted.var_, fitted.class_prior_)

    def predict(self, inputs: Floats) -> Floats:
        misfits = (inputs[:, np.newaxis] - self.means) ** 2 / self.variances
        outputs: Floats = np.log(self.priors) - np.sum(misfits + np.log(self.variances), -1) / 2
        return outputs


CLASSIFIERS: dict[str, type[Learner]] = {
    "knn": Neighbours,
    "tree": Trees,
    "forest": Trees,
    "svm": SupportVectors,
    "bayes": NaiveBayes,
    "xgboost": Trees,
}


def fit_classifier(name: str, inputs: Floats, classes: NDArray[np.int_]) -> Learner:
    """Fit one of `CLASSIFIERS` to classes numbered from 0, each of which occurs."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    match name:
        case "knn":
            return Neighbours(inputs, np.eye(classes.max() + 1)[classes])
        case "tree":
            return Trees.from_sklearn([DecisionTreeClassifier(random_state=0).fit(inputs, classes)])
        case "forest":
            forest = RandomForestClassifier(random_state=0).fit(inputs, classes)
            return Trees.from_sklearn(forest.estimators_)
        case "svm":
            return SupportVectors.classify(inputs, classes)
        case "bayes":
            return NaiveBayes.fit(inputs, classes)
        case _:
            return Trees.boost(inputs, classes)

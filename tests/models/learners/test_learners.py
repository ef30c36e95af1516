"""Each stored learner must answer as the library that fitted it does."""

import sys

import numpy as np
import pytest
import xgboost
from sklearn.ensemble import RandomForestClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.learners.classifiers import CLASSIFIERS, fit_classifier
from boltwatch.models.learners.kernels import SupportVectors
from boltwatch.models.learners.networks import Networks
from boltwatch.models.learners.validation import Confusion, cross_validate, held_out_folds
from boltwatch.models.state import pack_state, unpack_state

RANDOM = np.random.default_rng(0)
CLASSES = np.repeat([0, 1, 2], 30)
INPUTS = RANDOM.normal(CLASSES[:, np.newaxis], size=(90, 2)) * [1, 5]
QUERIES = np.vstack([INPUTS, RANDOM.normal(1, 2, size=(200, 2)) * [1, 5]])
ORIGINALS = {
    "knn": KNeighborsClassifier(),
    "tree": DecisionTreeClassifier(random_state=0),
    "forest": RandomForestClassifier(random_state=0),
    "svm": make_pipeline(StandardScaler(), OneVsRestClassifier(SVC(C=100))),
    "bayes": GaussianNB(),
    "xgboost": xgboost.XGBClassifier(base_score=0.5, n_jobs=1),
}


def stored(learner):
    return type(learner).from_state(unpack_state(pack_state(learner.to_state())))


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_stored_classifier_agrees_with_its_library(name):
    learner = stored(fit_classifier(name, INPUTS, CLASSES))
    expected = ORIGINALS[name].fit(INPUTS, CLASSES).predict(QUERIES)
    assert isinstance(learner, CLASSIFIERS[name])
    assert learner.predict(QUERIES).argmax(axis=1).tolist() == expected.tolist()


def test_a_stored_regression_agrees_with_scikit_learn():
    targets = np.sin(INPUTS[:, 0])
    original = make_pipeline(StandardScaler(), SVR(C=100, epsilon=0.05)).fit(INPUTS, targets)
    machine = stored(SupportVectors.regress(INPUTS, targets, 0.05))
    assert machine.predict(QUERIES)[:, 0] == pytest.approx(original.predict(QUERIES), abs=0.01)


def test_stored_networks_give_the_function_that_they_learned():
    targets = np.column_stack([np.sin(INPUTS[:, 0]), INPUTS[:, 1] / 10])
    networks = stored(Networks.fit(INPUTS, targets, (8, 8), members=2, iterations=200))
    assert networks.predict(INPUTS) == pytest.approx(targets, abs=0.05)


def test_an_ensemble_drops_a_member_beyond_three_deviations():
    answers = np.array([1.0, 1.2] * 14 + [1.1, 40.0]).reshape(30, 1, 1)
    networks = Networks(np.zeros(1), np.eye(1), [np.zeros((30, 1, 1))], [answers])
    assert networks.predict(np.zeros((1, 1))).item() == pytest.approx(1.1)


def test_a_missing_xgboost_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(TrainingRefusedError, match=r"the xgboost extra.*\.\[xgboost\]"):
        fit_classifier("xgboost", INPUTS, CLASSES)


def test_folds_hold_out_assemblies_or_else_blocks_and_never_a_whole_class():
    classes = np.array([0] * 4 + [1] * 10 + [2])
    folds = held_out_folds(classes, ["a", "b", "a", "b"] + ["a"] * 11)
    held = [np.flatnonzero(fold).tolist() for fold in folds]
    assert held == [[0, 2, 4, 5], [1, 3, 6, 7], [8, 9], [10, 11], [12, 13]]


def test_cross_validation_cannot_be_passed_by_memory():
    labels = RANDOM.choice(["a", "b"], 90).tolist()
    assert cross_validate("tree", INPUTS, labels, [None] * 90).accuracy < 0.7
    with pytest.raises(TrainingRefusedError, match="two states of two records"):
        cross_validate("tree", INPUTS, ["a"] * 89 + ["b"], [None] * 90)


def test_a_confusion_has_the_truth_in_its_rows():
    confusion = Confusion.of(["a", "a", "b"], ["a", "c", "b"])
    assert confusion.labels == ("a", "b", "c")
    assert confusion.counts.tolist() == [[1, 0, 1], [0, 1, 0], [0, 0, 0]]
    assert confusion.accuracy == pytest.approx(2 / 3)

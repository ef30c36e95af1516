"""Decision trees, random forests and boosted trees, all as one sum over flattened trees."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Floats
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.learners.interface import Learner

_LEAF = -1  # The child of a leaf, in both libraries.


@dataclass(frozen=True, eq=False)
class Trees(Learner):
    """The nodes of all trees, end to end. A sample goes left if it is at most the threshold."""

    roots: NDArray[np.int32]
    children: NDArray[np.int32]
    """Shape (nodes, 2), counted from the tree's root."""
    inputs: NDArray[np.int16]
    thresholds: Floats
    values: NDArray[np.float32]
    """Shape (nodes, outputs): what each leaf adds."""

    def predict(self, inputs: Floats) -> Floats:
        samples = inputs.astype(np.float32)  # As both libraries do, so that ties fall alike.
        nodes = np.tile(self.roots, (len(samples), 1))
        while (branching := self.children[nodes, 0] != _LEAF).any():
            asked = np.take_along_axis(samples, self.inputs[nodes], axis=1)
            sides = (asked > self.thresholds[nodes]).astype(int)
            nodes = np.where(branching, self.roots + self.children[nodes, sides], nodes)
        outputs: Floats = self.values[nodes].sum(axis=1, dtype=np.float64)
        return outputs

    @classmethod
    def from_sklearn(cls, estimators: Sequence[Any]) -> Self:
        """The mean of fitted scikit-learn trees."""
        return cls._join(
            [
                (
                    np.column_stack([tree.children_left, tree.children_right]),
                    tree.feature,
                    tree.threshold,
                    tree.value.reshape(tree.node_count, -1) / len(estimators),
                )
                for tree in (estimator.tree_ for estimator in estimators)
            ]
        )

    @classmethod
    def boost(cls, inputs: Floats, classes: NDArray[np.int_]) -> Self:
        """XGBoost's classifier with its default settings; the outputs are margins."""
        try:
            import xgboost
        except ImportError as error:
            raise TrainingRefusedError(
                "XGBoost needs the xgboost extra: in Boltwatch's folder, pip install '.[xgboost]'"
            ) from error
        count = int(classes.max()) + 1
        # An equal base score leaves the choice of class to the trees alone.
        settings = {"objective": "multi:softprob", "num_class": count, "base_score": 0.5}
        table = xgboost.DMatrix(inputs, classes, nthread=1)
        booster = xgboost.train(settings | {"nthread": 1}, table, num_boost_round=100)
        model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        trees = []
        for tree, output in zip(model["trees"], model["tree_info"], strict=True):
            conditions = np.array(tree["split_conditions"], np.float32)  # At a leaf, its value.
            trees.append(
                (
                    np.column_stack([tree["left_children"], tree["right_children"]]),
                    np.array(tree["split_indices"]),
                    np.nextafter(conditions, -np.inf),  # XGBoost goes left only below a threshold.
                    np.outer(conditions, np.eye(count)[output]),
                )
            )
        return cls._join(trees)

    @classmethod
    def _join(cls, trees: Sequence[tuple[NDArray[Any], ...]]) -> Self:
        children, inputs, thresholds, values = map(np.concatenate, zip(*trees, strict=True))
        is_leaf = children[:, :1] == _LEAF
        return cls(
            roots=np.cumsum([0] + [len(tree[0]) for tree in trees[:-1]], dtype=np.int32),
            children=children.astype(np.int32),
            inputs=np.maximum(inputs, 0).astype(np.int16),
            thresholds=thresholds.astype(np.float64),
            values=np.where(is_leaf, values, 0).astype(np.float32),
        )

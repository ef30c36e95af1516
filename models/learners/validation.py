"""Cross-validation that holds out whole assemblies or stretches of time, and its results."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Floats, Mask
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.learners.classifiers import fit_classifier

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Confusion:
    labels: tuple[str, ...]
    counts: NDArray[np.int_]
    """Rows are the truth and columns the prediction, both in the order of `labels`."""

    @classmethod
    def of(cls, truth: Sequence[str], predicted: Sequence[str]) -> Self:
        labels = tuple(dict.fromkeys([*truth, *predicted]))
        counts = np.zeros((len(labels), len(labels)), dtype=int)
        for true_label, predicted_label in zip(truth, predicted, strict=True):
            counts[labels.index(true_label), labels.index(predicted_label)] += 1
        return cls(labels, counts)

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.counts) / self.counts.sum())


def number_classes(labels: Sequence[Hashable]) -> NDArray[np.int_]:
    """Number the labels from 0, in the order in which they first appear."""
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    return np.array([numbers[label] for label in labels])


def held_out_folds(
    classes: NDArray[np.int_], assemblies: Sequence[str | None], recordings: Sequence[int] = ()
) -> list[Mask]:
    """Masks that hold out each record once, but never all of a class, and so no lone record.

    A class seen on several assemblies is split by assembly, and any other into consecutive blocks:
    neighbouring records are nearly copies, so a random split would flatter. Segments that share
    their number in `recordings` stay in one block, unless their class has no other recording.
    """
    assembly_folds = number_classes(assemblies) % FOLDS
    folds = assembly_folds.copy()
    for one in np.unique(classes):
        members = np.flatnonzero(classes == one)
        if members.size == 1:
            folds[members] = -1
        elif np.ptp(assembly_folds[members]) == 0:
            places = number_classes(
                [recordings[i] for i in members.tolist()] if recordings else [0]
            )
            places = places if places.max() else np.arange(members.size)
            folds[members] = places * FOLDS // (places.max() + 1)
    return [folds == fold for fold in np.unique(folds[folds >= 0])]


def cross_validate(
    classifier: str,
    inputs: Floats,
    labels: Sequence[str],
    assemblies: Sequence[str | None],
    recordings: Sequence[int] = (),
) -> Confusion:
    """How one of the six classifiers labels records that it was not trained on."""
    names, classes = list(dict.fromkeys(labels)), number_classes(labels)
    if len(names) < 2 or np.bincount(classes).min() < 2:
        raise TrainingRefusedError("classifying takes at least two states of two records each")
    predicted = np.empty_like(classes)
    for held in held_out_folds(classes, assemblies, recordings):
        fitted = fit_classifier(classifier, inputs[~held], classes[~held])
        predicted[held] = fitted.predict(inputs[held]).argmax(axis=1)
    return Confusion.of(labels, [names[one] for one in predicted])

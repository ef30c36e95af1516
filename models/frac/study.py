"""The study of Coelho et al. on any records: FRAC, K-means, and the six classifiers compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Floats
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.features import Features, Labels
from boltwatch.models.frac.index import FracIndex
from boltwatch.models.learners.classifiers import CLASSIFIERS
from boltwatch.models.learners.validation import Confusion, cross_validate

MAX_STATES = 10


@dataclass(frozen=True, eq=False)
class Clusters:
    labels: NDArray[np.int_]
    """Each record's state: 0 has the highest FRAC, and so is nearest to healthy."""
    count: int


def find_states(indices: Floats) -> Clusters:
    """The elbow is where the logarithm of the inertia lies furthest below its chord.

    On a linear scale the first split dwarfs the rest, and evenly spaced states come out as two or
    three whatever their number.
    """
    from sklearn.cluster import KMeans

    most = min(MAX_STATES, len(np.unique(indices, axis=0)) - 1)
    fits = [KMeans(k, n_init=5, random_state=0).fit(indices) for k in range(1, max(most, 1) + 1)]
    logs = np.log(np.maximum([fit.inertia_ for fit in fits], 1e-300))
    elbow = fits[int(np.argmax(np.linspace(logs[0], logs[-1], logs.size) - logs))]
    ranks = np.argsort(np.argsort(-elbow.cluster_centers_.sum(axis=1)))
    return Clusters(ranks[elbow.labels_], elbow.n_clusters)


Truth = Literal["pattern", "torque", "state", "cluster"]
_MOST_TORQUES = 20


@dataclass(frozen=True, eq=False)
class StateStudy:
    indices: Floats
    """Shape (records, 2): FRAC in the lower band and in the upper."""
    clusters: Clusters
    truth: Truth
    """What the classifiers had to name: the most telling label, or else K-means' states."""
    confusions: dict[str, Confusion]
    """By classifier, cross-validated."""
    skipped: dict[str, str]
    """By classifier, why it could not run."""


def study_states(
    features: Sequence[Features], labels: Sequence[Labels], recordings: Sequence[int] = ()
) -> StateStudy:
    """Records come in the order measured. Raises `TrainingRefusedError` if they have no curves."""
    indices = FracIndex.fit(features, labels).of_all(features)
    clusters = find_states(indices)
    truth, states = _states(labels, clusters)
    assemblies = [one.conditions.assembly for one in features]
    confusions, skipped = {}, {}
    for name in CLASSIFIERS:
        try:
            confusions[name] = cross_validate(name, indices, states, assemblies, recordings)
        except TrainingRefusedError as error:
            skipped[name] = str(error)
    return StateStudy(indices, clusters, truth, confusions, skipped)


def _states(labels: Sequence[Labels], clusters: Clusters) -> tuple[Truth, list[str]]:
    states = ["healthy" if label.healthy else "damaged" for label in labels]
    if any(label.pattern for label in labels):
        return "pattern", [one.pattern or state for one, state in zip(labels, states, strict=True)]
    torques_nm = {label.torque_nm for label in labels}
    if None not in torques_nm and 1 < len(torques_nm) <= _MOST_TORQUES:
        return "torque", [f"{label.torque_nm:g} N m" for label in labels]
    if len(set(states)) > 1:
        return "state", states
    return "cluster", [f"state {number + 1}" for number in clusters.labels]

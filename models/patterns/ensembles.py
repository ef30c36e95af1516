"""The averaged networks of types 1, 2 and 3 of the DIC paper.

"Detection of Anomaly in a Pretensioned Bolted Beam-to-Column Connection Node Using Digital Image
Correlation and Neural Networks", section 3.3.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from boltwatch.models.arrays import Floats, Mask
from boltwatch.models.errors import TrainingRefusedError
from boltwatch.models.learners.interface import Learner
from boltwatch.models.learners.networks import Networks
from boltwatch.models.state import State

MEMBERS = 30
_HIDDEN = (12,)  # The paper gains nothing from more.
_ITERATIONS = 150
_PAPER_ORDER = ("S00", "S33", "S22", "S23", "S44", "S34", "S14", "S11", "S12")


def loose_rows(pattern: str | None) -> frozenset[int]:
    """The rows or bolts that a label names: S14 is 1 and 4, and so is "bolts 1+4"."""
    label = pattern or ""
    numbers = label[1:] if re.fullmatch(r"[Ss]\d+", label) else re.findall(r"\d+", label)
    return frozenset(map(int, numbers)) - {0}


@dataclass(frozen=True, eq=False)
class Ensemble(Learner):
    """Networks whose averaged outputs, once rounded, spell the code of a class."""

    codes: Floats
    """Shape (classes, outputs): a class number for types 1 and 3, a flag per row for type 2."""
    recognisers: list[Networks]
    """Type 3's first step: one for each class."""
    networks: Networks

    @classmethod
    def fit(
        cls, kind: int, inputs: Floats, classes: NDArray[np.int_], names: Sequence[str | None]
    ) -> Self:
        codes = _row_flags(names) if kind == 2 else _class_numbers(names)
        flags = np.eye(len(names))[classes].T[:, :, np.newaxis]
        recognisers = [fit_members(inputs, flag) for flag in flags] if kind == 3 else []
        return cls(codes, recognisers, fit_members(first_step(recognisers, inputs), codes[classes]))

    def predict(self, inputs: Floats) -> Floats:
        """For the class that is spelt, the share of members that agree; 0 for all others."""
        steps = first_step(self.recognisers, inputs)
        chosen = self._spells(self.networks.predict(steps))
        agreeing = self._spells(self.networks.predict_each(steps)).sum(axis=0)
        shares: Floats = chosen * (agreeing + 1) / (MEMBERS + 2)
        return shares

    def _spells(self, outputs: Floats) -> Mask:
        rounded = np.clip(np.round(outputs), 0, self.codes.max())
        return np.asarray(np.all(rounded[..., np.newaxis, :] == self.codes, axis=-1))

    def to_state(self) -> State:
        steps = [networks.to_state() for networks in (*self.recognisers, self.networks)]
        return {"codes": self.codes, "steps": steps}

    @classmethod
    def from_state(cls, state: State) -> Self:
        *recognisers, networks = map(Networks.from_state, state["steps"])
        return cls(state["codes"], recognisers, networks)


def fit_members(inputs: Floats, targets: Floats) -> Networks:
    return Networks.fit(inputs, targets, _HIDDEN, MEMBERS, _ITERATIONS)


def first_step(recognisers: Sequence[Networks], inputs: Floats) -> Floats:
    return np.hstack([one.predict(inputs) for one in recognisers]) if recognisers else inputs


def _class_numbers(names: Sequence[str | None]) -> Floats:
    """The paper's scenarios keep its order, which matters since the output is one number."""
    ranks = [_PAPER_ORDER.index(name) if name in _PAPER_ORDER else 0 for name in names]
    return np.argsort(np.argsort(ranks, kind="stable"))[:, np.newaxis].astype(float)


def _row_flags(names: Sequence[str | None]) -> Floats:
    patterns = [loose_rows(name) for name in names]
    if len(set(patterns)) < len(patterns):
        raise TrainingRefusedError(
            "network-2 has an output for each row, so each pattern must name its own set of loose "
            f"rows, as 'S14' or 'bolts 1+4' do; the patterns are: {', '.join(filter(None, names))}"
        )
    rows = sorted(frozenset().union(*patterns))
    return np.array([[row in pattern for row in rows] for pattern in patterns], dtype=float)

"""Tells a copy of an earlier measurement, as a stuck logger sends, from a new one."""

import hashlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

_MOST_VALUES = 4096
"""So many noisy values never agree by chance, and hashing all would cost as much as scoring."""
_RARE = 1e-6
_NEVER = 1e-12
"""Rare even against a history of a million measurements."""


@dataclass(frozen=True)
class Fingerprint:
    digest: int
    """A signed number of 64 bits."""
    chance: float
    """That a new measurement of the healthy structure has the same, as rounded values may."""

    @classmethod
    def of(cls, values: NDArray[Any], chance: float = 0.0) -> Self:
        picked = values.ravel()[:: max(values.size // _MOST_VALUES, 1)]
        digest = hashlib.sha256(np.ascontiguousarray(picked).data).digest()
        return cls(int.from_bytes(digest[:8], signed=True), chance)

    @property
    def is_unique(self) -> bool:
        """Whether any earlier measurement with this fingerprint must be the same one."""
        return self.chance < _NEVER

    def is_stuck(self, repeats_in_a_row: int, among: int) -> bool:
        """Whether chance cannot explain that so many running were each one of `among` others."""
        return min(among * self.chance, 1.0) ** repeats_in_a_row < _RARE

"""Each assembly's own tight state, from which its later records depart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from boltwatch.models.arrays import Floats
from boltwatch.models.state import Stored
from boltwatch.models.statistics import column_medians


@dataclass(frozen=True, eq=False)
class TightReferences(Stored):
    assemblies: list[str | None]
    vectors: Floats
    """Shape (assemblies, features); NaN where no tight record had the feature."""

    @classmethod
    def fit(cls, vectors: Floats, assemblies: Sequence[str | None]) -> Self:
        """The medians of tight records, which may have NaN in them."""
        names = list(dict.fromkeys(assemblies))
        masks = [[assembly == name for assembly in assemblies] for name in names]
        return cls(names, np.array([column_medians(vectors[mask]) for mask in masks]))

    def knows(self, assembly: str | None) -> bool:
        return assembly in self.assemblies or (assembly is None and len(self.assemblies) == 1)

    def of(self, assembly: str | None) -> Floats:
        """The assembly's reference, or the typical one for an assembly that has none."""
        if assembly in self.assemblies:
            own: Floats = self.vectors[self.assemblies.index(assembly)]
            return own
        return self.vectors[0] if len(self.vectors) == 1 else column_medians(self.vectors)

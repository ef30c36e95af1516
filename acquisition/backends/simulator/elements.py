"""Euler-Bernoulli beam elements, without dimensions.

The structure's length, and a plain section's bending stiffness and mass per length, are all 1.
Each node has a deflection, a slope and an axial displacement. The last is measured in thicknesses
and carries no mass.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

NODE_FREEDOMS = 3
DEFLECTION, SLOPE, AXIAL = range(NODE_FREEDOMS)

_LONGEST_ELEMENT = 1 / 48
_AXIAL_STIFFNESS = 12.0  # EA h^2 / EI of a rectangle.
_BENDING = np.array([[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]])
_INERTIA = np.array([[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]])


@dataclass(frozen=True)
class Span:
    """A run of elements with one section."""

    end: float
    stiffness: float = 1.0
    area: float = 1.0


class MeshedBeam:
    """One straight beam's stiffness and mass matrices. Every span ends on a node."""

    def __init__(self, start: float, spans: list[Span]) -> None:
        nodes, sections = [start], []
        for span in spans:
            count = int(np.ceil((span.end - nodes[-1]) / _LONGEST_ELEMENT))
            nodes.extend(np.linspace(nodes[-1], span.end, count + 1)[1:])
            sections.extend([span] * count)
        self.nodes = np.array(nodes)
        self.size = NODE_FREEDOMS * len(nodes)
        self.stiffness = np.zeros((self.size, self.size))
        self.mass = np.zeros((self.size, self.size))
        self._bending: list[Array] = []
        for element, (left, right) in enumerate(pairwise(nodes)):
            self._add_element(element, right - left, sections[element])

    def freedom(self, position: float, kind: int) -> Array:
        """The row that picks one freedom of the node nearest to a position."""
        row = np.zeros(self.size)
        row[NODE_FREEDOMS * np.abs(self.nodes - position).argmin() + kind] = 1
        return row

    def deflection(self, position: float) -> Array:
        """The row that interpolates the deflection at any position."""
        element, length, offset = self._locate(position)
        near, far = offset / length, 1 - offset / length
        row = np.zeros(self.size)
        row[_bending_freedoms(element)] = (
            far**2 * (1 + 2 * near),
            length * near * far**2,
            near**2 * (1 + 2 * far),
            -length * near**2 * far,
        )
        return row

    def add_point_mass(self, position: float, mass: float) -> None:
        row = self.deflection(position)
        self.mass += mass * np.outer(row, row)

    def add_hinge(self, position: float, flexibility: float) -> None:
        """Let the slope jump by `flexibility` times the bending moment at one position."""
        element, length, offset = self._locate(position)
        kink = np.array([0, 0, length - offset, 1])
        forces = self._bending[element] @ kink
        relief = np.outer(forces, forces) * flexibility / (1 + flexibility * (kink @ forces))
        self._bending[element] -= relief
        freedoms = _bending_freedoms(element)
        self.stiffness[np.ix_(freedoms, freedoms)] -= relief

    def _locate(self, position: float) -> tuple[int, float, float]:
        element = int(np.searchsorted(self.nodes[1:-1], position))
        left, right = self.nodes[element : element + 2]
        return element, right - left, position - left

    def _add_element(self, element: int, length: float, section: Span) -> None:
        arms = np.array([1, length, 1, length])
        lever = np.outer(arms, arms)
        bending = _bending_freedoms(element)
        self._bending.append(section.stiffness / length**3 * lever * _BENDING)
        self.stiffness[np.ix_(bending, bending)] += self._bending[-1]
        self.mass[np.ix_(bending, bending)] += section.area * length / 420 * lever * _INERTIA
        axial = NODE_FREEDOMS * np.array([element, element + 1]) + AXIAL
        stretching = _AXIAL_STIFFNESS * section.area / length * np.array([[1, -1], [-1, 1]])
        self.stiffness[np.ix_(axial, axial)] += stretching


def _bending_freedoms(element: int) -> list[int]:
    return [
        NODE_FREEDOMS * node + kind
        for node in (element, element + 1)
        for kind in (DEFLECTION, SLOPE)
    ]

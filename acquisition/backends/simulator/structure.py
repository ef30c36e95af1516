"""The finite-element model of a whole structure, clamped at one end, reduced to modes."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from boltwatch.acquisition.backends.simulator.elements import (
    AXIAL,
    DEFLECTION,
    NODE_FREEDOMS,
    SLOPE,
    Array,
    MeshedBeam,
    Span,
)
from boltwatch.acquisition.backends.simulator.joint import seating_flexibilities
from boltwatch.acquisition.backends.simulator.state import RigDesign

_BASIS_MODES = 22

# The published joint, in lengths of the whole structure. The overlap is fitted.
_JOINT_POSITION = 117.2 / 274.4
_OVERLAP = 85.6 / 274.4
_BOLT_SPACING = 30 / 274.4
_PATCH_LENGTH = 12 / 274.4
_PATCH_SECTION = {"stiffness": 1.76, "area": 1.2}  # 1 mm more on 12 mm of the 30 mm width.
_BOLT_MASS = 2.5 / 45.9  # An M4 bolt with its nut, over the plain beam.
_AXIS_TO_INTERFACE = 0.75  # In thicknesses: the patch holds the beams' axes 1.5 apart.


@dataclass(frozen=True)
class Damage:
    """What alters the beams themselves, without dimensions (see `elements`)."""

    clamp_flexibility: float
    crack_position: float
    crack_flexibility: float
    mass_position: float
    added_mass: float


@dataclass(frozen=True, eq=False)
class ModalBasis:
    """Modes of unit mass, with the joint's springs at their nominal seating stiffness."""

    compliances: Array
    """One over each mode's eigenvalue, shape (modes,), lowest mode first."""
    participations: Array
    """How strongly base acceleration loads each mode, shape (modes,)."""
    shapes: Array
    """Deflection at each vibrometer, shape (responses, modes)."""
    spring_stiffnesses: Array
    """Shape (springs,). A plain cantilever has none."""
    spring_stretches: Array
    """Shape (springs, modes)."""
    spring_receptances: Array
    """Static stretch of each spring under a unit load across each, shape (springs, springs)."""


@lru_cache(maxsize=16)
def modal_basis(design: RigDesign, damage: Damage) -> ModalBasis:
    if design.structure == "lap-joint":
        centre = design.joint_position_ratio or _JOINT_POSITION
        inner, outer, springs = _lap_joint(centre)
        beams, stiffnesses = [inner, outer], 1 / seating_flexibilities(assembly=0)
    else:
        centre = np.inf
        beams = [MeshedBeam(0, [Span(1)])]
        springs, stiffnesses = np.zeros((0, beams[0].size)), np.zeros(0)

    def beam_at(position: float) -> MeshedBeam:
        return beams[int(position >= centre)]

    beams[0].add_hinge(0, damage.clamp_flexibility)
    beam_at(damage.crack_position).add_hinge(damage.crack_position, damage.crack_flexibility)
    beam_at(damage.mass_position).add_point_mass(damage.mass_position, damage.added_mass)
    sensors = [
        np.concatenate([beam.deflection(position) * (beam is beam_at(position)) for beam in beams])
        for position in np.linspace(1, 0, design.response_channels, endpoint=False)
    ]
    return _reduce(beams, springs, stiffnesses, np.array(sensors))


def _lap_joint(centre: float) -> tuple[MeshedBeam, MeshedBeam, Array]:
    """The clamped beam, the free one, and a row for each spring that gives its stretch."""
    bolts = centre + _BOLT_SPACING * np.array([-1, 0, 1])
    patched = [
        span
        for bolt in bolts
        for span in (
            Span(bolt - _PATCH_LENGTH / 2),
            Span(bolt, **_PATCH_SECTION),
            Span(bolt + _PATCH_LENGTH / 2, **_PATCH_SECTION),
        )
    ]
    inner = MeshedBeam(0, [*patched, Span(centre + _OVERLAP / 2)])
    outer = MeshedBeam(centre - _OVERLAP / 2, [Span(end) for end in (*bolts, 1)])
    springs = []
    for bolt in bolts:
        inner.add_point_mass(bolt, _BOLT_MASS)
        gap, twist, slide = (
            np.concatenate([-inner.freedom(bolt, kind), outer.freedom(bolt, kind)])
            for kind in (DEFLECTION, SLOPE, AXIAL)
        )
        springs += [gap, twist, slide + _AXIS_TO_INTERFACE * np.abs(twist)]
    return inner, outer, np.array(springs)


def _reduce(
    beams: list[MeshedBeam], springs: Array, stiffnesses: Array, sensors: Array
) -> ModalBasis:
    stiffness = springs.T * stiffnesses @ springs + _join([beam.stiffness for beam in beams])
    mass = _join([beam.mass for beam in beams])
    base_load = mass[:, DEFLECTION::NODE_FREEDOMS].sum(axis=1)
    free = slice(NODE_FREEDOMS, None)
    # Factor the stiffness and not the mass, which the axial freedoms make singular.
    whiten = np.linalg.inv(np.linalg.cholesky(stiffness[free, free]))
    compliances, vectors = np.linalg.eigh(whiten @ mass[free, free] @ whiten.T)
    compliances, vectors = compliances[::-1][:_BASIS_MODES], vectors[:, ::-1][:, :_BASIS_MODES]
    modes = whiten.T @ vectors / np.sqrt(compliances)
    whitened_springs = springs[:, free] @ whiten.T
    return ModalBasis(
        compliances=compliances,
        participations=base_load[free] @ modes,
        shapes=sensors[:, free] @ modes,
        spring_stiffnesses=stiffnesses,
        spring_stretches=springs[:, free] @ modes,
        spring_receptances=whitened_springs @ whitened_springs.T,
    )


def _join(blocks: list[Array]) -> Array:
    """The block-diagonal matrix of square blocks."""
    return np.block(
        [
            [row if row is column else np.zeros((len(row), len(column))) for column in blocks]
            for row in blocks
        ]
    )

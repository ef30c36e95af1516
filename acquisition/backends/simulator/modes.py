"""The structure's modes in a given state, in SI units."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import NDArray

from boltwatch.acquisition.backends.simulator import joint
from boltwatch.acquisition.backends.simulator.joint import Array
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.backends.simulator.structure import Damage, bolt_positions, modal_basis
from boltwatch.acquisition.backends.simulator.warmth import NOMINAL_TEMPERATURE_C, warming_k

_SHIFT_PER_KELVIN = -0.0002
_AIR_DAMPING_OF_FIRST_MODE = 0.004

# An open edge crack in a rectangular section: its rotational flexibility, in units of h/EI, as a
# polynomial in its depth over the thickness. This is the usual fit from fracture mechanics.
_CRACK_FLEXIBILITY = 5.346 * np.array(
    [0, 0, 1.8624, -3.95, 16.375, -37.226, 76.81, -126.9, 172, -143.97, 66.56]
)


@dataclass(frozen=True, eq=False)
class Modes:
    """Bending modes, lowest first."""

    frequencies_hz: Array
    """Undamped natural frequencies, shape (modes,)."""
    damping_ratios: Array
    shapes: Array
    """Deflection at each sensor, shape (responses, modes). The modal mass is the beam's mass."""
    participations: Array
    """How strongly base acceleration loads each mode, shape (modes,)."""
    loads: Array
    """Deflection at each of `FORCE_POSITIONS`, shape (forces, modes)."""
    slips_per_level: Array
    """The share by which each m/s2 of the level raises a mode's flexibility, shape (modes,)."""

    @property
    def shares(self) -> Array:
        """Each mode's share of a sensor's motion relative to the base: (responses, modes)."""
        return self.shapes * self.participations

    @property
    def poles(self) -> NDArray[np.complex128]:
        """In rad/s, with the positive imaginary part."""
        ratios = self.damping_ratios
        return 2 * np.pi * self.frequencies_hz * (-ratios + 1j * np.sqrt(1 - ratios**2))

    def lowest(self, count: int) -> "Modes":
        return Modes(*(values[..., :count] for values in vars(self).values()))


@lru_cache(maxsize=512)
def solve_modes(design: RigDesign, state: SimulatorState, level_rms: float) -> Modes:
    """The modes while the base is shaken, or the structure forced, at `level_rms` in m/s2."""
    beam = design.beam
    basis = modal_basis(design, _damage(design, state))
    spring_count = len(basis.spring_stiffnesses)
    bolts_warming_k = warming_k(beam, state, bolt_positions(design))
    contacts = joint.contact_flexibilities(state, level_rms, bolts_warming_k)[:spring_count]
    stiffnesses = 1 / (joint.seating_flexibilities(state.assembly)[:spring_count] + contacts)

    # Woodbury's identity gives the changed structure's flexibility exactly, so the basis
    # truncates only the inertia of modes far above the band.
    stiffening = stiffnesses - basis.spring_stiffnesses
    stretches_before = basis.spring_stretches * basis.compliances
    stretches = np.linalg.solve(
        np.eye(spring_count) + basis.spring_receptances * stiffening, stretches_before
    )
    flexibility = np.diag(basis.compliances) - stretches_before.T * stiffening @ stretches
    # The modulus changes twice as much as a frequency does, and little enough for first order.
    softening = -2 * _SHIFT_PER_KELVIN * state.clamp_warming_k * basis.warmed_stiffness
    flexibility += np.outer(basis.compliances, basis.compliances) * softening
    compliances, vectors = np.linalg.eigh(flexibility)
    compliances, vectors = compliances[::-1], vectors[:, ::-1]
    vectors = vectors * np.copysign(1, basis.shapes[0] @ vectors)  # So that no mode ever flips.

    wave_speed_m_s = np.sqrt(beam.youngs_modulus_pa / beam.density_kg_m3)
    unit_hz = wave_speed_m_s * beam.thickness_m / np.sqrt(12) / beam.length_m**2 / (2 * np.pi)
    unit_hz *= 1 + _SHIFT_PER_KELVIN * (state.temperature_c - NOMINAL_TEMPERATURE_C)
    frequencies_hz = unit_hz / np.sqrt(compliances)
    spring_loads = (stiffnesses[:, None] * stretches @ vectors) ** 2 / compliances
    contact_energy_shares = contacts @ spring_loads
    slips = joint.slip_flexibilities(state, bolts_warming_k)[:spring_count]
    return Modes(
        frequencies_hz=frequencies_hz,
        damping_ratios=design.damping_ratio
        + _AIR_DAMPING_OF_FIRST_MODE * frequencies_hz[0] / frequencies_hz
        + joint.LOSS_FACTOR / 2 * contact_energy_shares,
        shapes=basis.shapes @ vectors,
        participations=basis.participations @ vectors,
        loads=basis.loads @ vectors,
        slips_per_level=slips @ spring_loads,
    )


def _damage(design: RigDesign, state: SimulatorState) -> Damage:
    beam = design.beam
    length_mm, thickness_mm = 1000 * beam.length_m, 1000 * beam.thickness_m
    crack_flexibility = polyval(state.crack_depth_mm / thickness_mm, _CRACK_FLEXIBILITY)
    return Damage(
        clamp_flexibility=state.clamp_weakening,
        crack_position=state.crack_position_mm / length_mm,
        crack_flexibility=float(crack_flexibility) * thickness_mm / length_mm,
        mass_position=1 if state.mass_position_mm is None else state.mass_position_mm / length_mm,
        added_mass=state.added_mass_g / 1000 / beam.mass_kg,
    )

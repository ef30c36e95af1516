"""The structure's modes in a given state, in SI units."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.polynomial.polynomial import polyval

from boltwatch.acquisition.backends.simulator import joint
from boltwatch.acquisition.backends.simulator.joint import Array
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.acquisition.backends.simulator.structure import Damage, modal_basis

_NOMINAL_TEMPERATURE_C = 20.0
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
    shares: Array
    """Each mode's share of a vibrometer's motion relative to the base, shape (responses, modes)."""

    def lowest(self, count: int) -> "Modes":
        return Modes(
            self.frequencies_hz[:count], self.damping_ratios[:count], self.shares[:, :count]
        )


def solve_modes(design: RigDesign, state: SimulatorState, level_rms: float) -> Modes:
    """The modes while the base is shaken at `level_rms`, in m/s2."""
    at_nominal_temperature = state.model_copy(update={"temperature_c": _NOMINAL_TEMPERATURE_C})
    modes = _solve_at_nominal_temperature(design, at_nominal_temperature, level_rms)
    warming = 1 + _SHIFT_PER_KELVIN * (state.temperature_c - _NOMINAL_TEMPERATURE_C)
    return Modes(modes.frequencies_hz * warming, modes.damping_ratios, modes.shares)


@lru_cache(maxsize=512)
def _solve_at_nominal_temperature(
    design: RigDesign, state: SimulatorState, level_rms: float
) -> Modes:
    basis = modal_basis(design, _damage(design, state))
    spring_count = len(basis.spring_stiffnesses)
    contacts = joint.contact_flexibilities(state, level_rms)[:spring_count]
    stiffnesses = 1 / (joint.seating_flexibilities(state.assembly)[:spring_count] + contacts)

    # Woodbury's identity gives the changed structure's flexibility exactly, so the basis
    # truncates only the inertia of modes far above the band.
    stiffening = stiffnesses - basis.spring_stiffnesses
    stretches_before = basis.spring_stretches * basis.compliances
    stretches = np.linalg.solve(
        np.eye(spring_count) + basis.spring_receptances * stiffening, stretches_before
    )
    flexibility = np.diag(basis.compliances) - stretches_before.T * stiffening @ stretches
    compliances, vectors = np.linalg.eigh(flexibility)
    compliances, vectors = compliances[::-1], vectors[:, ::-1]

    beam = design.beam
    wave_speed_m_s = np.sqrt(beam.youngs_modulus_pa / beam.density_kg_m3)
    unit_hz = wave_speed_m_s * beam.thickness_m / np.sqrt(12) / beam.length_m**2 / (2 * np.pi)
    frequencies_hz = unit_hz / np.sqrt(compliances)
    contact_energy_shares = (contacts * stiffnesses**2) @ (stretches @ vectors) ** 2 / compliances
    return Modes(
        frequencies_hz=frequencies_hz,
        damping_ratios=design.damping_ratio
        + _AIR_DAMPING_OF_FIRST_MODE * frequencies_hz[0] / frequencies_hz
        + joint.LOSS_FACTOR / 2 * contact_energy_shares,
        shares=basis.shapes @ vectors * (basis.participations @ vectors),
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

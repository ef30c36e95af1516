import numpy as np
import pytest

from benchmarks.published_cracks import BEAM, SEVERITY_BY_DEPTH_MM
from boltwatch.acquisition.backends.simulator.modes import solve_modes
from boltwatch.acquisition.backends.simulator.state import RigDesign, SimulatorState
from boltwatch.models.cracks.beam import (
    EIGENVALUES,
    MAX_MODE,
    crack_depth_mm,
    curvatures,
    higher_order_shifts,
    number_modes,
)
from boltwatch.models.settings import Cantilever


def test_eigenvalues_are_the_textbook_ones():
    assert EIGENVALUES[:4] == pytest.approx([1.875104, 4.694091, 7.854757, 10.995541], abs=1e-6)


def test_every_curvature_is_one_at_the_clamp_and_zero_at_the_tip():
    clamp, tip = curvatures(np.arange(1, MAX_MODE + 1), [0.0, 1.0])
    assert clamp == pytest.approx(1)
    assert tip == pytest.approx(0, abs=1e-9)


def test_curvatures_give_the_papers_table_11():
    shifts = 0.034332 * curvatures(np.arange(1, 9), 0.759) ** 2
    printed = [0.000288, 0.005461, 0.017336, 0.017272, 0.004422, 0.000996, 0.012234, 0.016377]
    assert shifts == pytest.approx(printed, abs=4e-4)


def test_the_higher_order_terms_match_a_finite_element_beam_on_a_soft_clamp():
    design, modes = RigDesign(structure="cantilever"), np.arange(1, 7)
    firm_hz, soft_hz = (
        solve_modes(design, SimulatorState(clamp_weakening=weakening), 4.0).frequencies_hz[:6]
        for weakening in (0.0, 0.01)
    )
    remainder = higher_order_shifts(modes, [0.0], [0.02])
    assert remainder[-1] < -0.002
    assert 0.02 + remainder == pytest.approx(1 - soft_hz / firm_hz, abs=5e-5)


@pytest.mark.parametrize(("depth_mm", "severity"), SEVERITY_BY_DEPTH_MM.items())
def test_depth_follows_the_papers_table_and_scales_with_the_beam(depth_mm, severity):
    stubby = Cantilever(length_mm=1000, thickness_mm=10)
    assert crack_depth_mm(severity, BEAM) == pytest.approx(depth_mm)
    assert crack_depth_mm(2 * severity, stubby) == pytest.approx(2 * depth_mm)


def test_depth_stays_within_the_thickness_and_needs_it():
    depths_mm = [crack_depth_mm(severity, BEAM) for severity in (0, 1e-5, 1e-3, 0.1, 0.3)]
    assert depths_mm == sorted(depths_mm)
    assert depths_mm[0] == 0
    assert depths_mm[-1] < 5
    assert crack_depth_mm(0.01, Cantilever(length_mm=1000)) is None


@pytest.mark.parametrize(
    ("frequencies_hz", "numbers"),
    [
        ([4.035, 25.28, 70.97, 139.1, 230.3, 344.2], [1, 2, 3, 4, 5, 6]),
        ([25.28, 70.97, 139.1, 230.3], [2, 3, 4, 5]),
        ([70.97, 139.1, 344.2, 481.8, 641.3], [3, 4, 6, 7, 8]),
        ([4.035, 25.28, 40.3, 70.97, 139.1, 144.0, 230.3], [1, 2, 0, 3, 4, 0, 5]),
    ],
)
def test_modes_are_numbered_despite_gaps_and_strangers(frequencies_hz, numbers):
    assert number_modes(np.array(frequencies_hz)).tolist() == numbers

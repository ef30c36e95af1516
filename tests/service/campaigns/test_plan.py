import re
from pathlib import Path

import pytest

from boltwatch.acquisition.worker.settings import AcquisitionSettings
from boltwatch.records.errors import BadInputError
from boltwatch.service.rigs.campaigns.plan import read_plan
from tests.service.rigs.test_shaker import HARDWARE, LISTENING

RIG = AcquisitionSettings(**HARDWARE, excitation={"band_hz": (50, 500), "levels_rms": (3,)})
TORQUE = "torques_nm = [0.8]\n"
TEST = TORQUE + "[[tests]]\n"
DOCS = Path(__file__).parents[3] / "docs"


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ("torques_nm = [0.8", "not TOML"),
        ("torque_nm = [0.8]", "torque_nm: unknown key"),
        ("torques_nm = [0.8, -1]", r"torques_nm\[1\]"),
        ("torques_nm = [nan]", r"torques_nm\[0\]"),
        (TORQUE + "assemblies = 0", "assemblies: it must be from 1"),
        (TORQUE + 'assemblies = ["a", "A"]', "assemblies: 2 are called 'a'"),
        (TORQUE + 'assemblies = ["../a"]', r"assemblies\[0\]"),
        (TORQUE + "healthy_from_nm = 1", "healthy_from_nm"),
        (TORQUE + "repeats = 2000\nassemblies = 51", "102,000 records"),
        (TORQUE + "levels_rms = [4, 17]", "levels_rms: 17 .* limits.reference_peak is 50"),
        (TORQUE + 'tests = ["noise"]', r"\[\[tests\]\]"),
        (TEST + "[[tests]]", "tests: 2 are called 'noise'"),
        (TEST + "ramp_s = 9", r"tests\[0\].ramp_s"),
        (TEST + 'kind = "impact"\nhits = 3', r"tests\[0\].hits: .* repeats"),
        (TEST + "segment_s = 0", r"tests\[0\]: segment_s"),
        (TEST + "band_hz = [10, 20000]", r"tests\[0\]: .* carries only"),
        (TEST + "band_hz = [0.2, 200]", r"tests\[0\]: .* AC coupling"),
        (TEST + "limits = {drive_peak_v = 9}", r"tests\[0\].limits: unknown key"),
        (TEST + 'kind = "sine"\nfrequency_hz = 90', "give levels_rms"),
        (TEST + 'kind = "listen"\nlevels_rms = [1]', "leave out levels_rms"),
        (TEST + 'kind = "sweep"\ndirection = "both"', "direction"),
    ],
)
def test_a_mistake_is_refused_by_its_key(plan, message):
    with pytest.raises(BadInputError, match=message):
        read_plan(plan, RIG)


def test_a_plan_must_suit_its_rig():
    with pytest.raises(BadInputError, match="drives no shaker"):
        read_plan(TEST + 'kind = "noise"\nlevels_rms = [1]', AcquisitionSettings(**LISTENING))
    with pytest.raises(BadInputError, match=r"torques_nm: .* simulated"):
        read_plan("torques_nm = [80]", AcquisitionSettings())


def test_a_plan_may_fill_half_of_the_store():
    size_bytes = 4 * (2 * 2.5 * 25600 * 4)
    read_plan(TORQUE, AcquisitionSettings(), store_bytes=2 * size_bytes)
    with pytest.raises(BadInputError, match=r"storage\.budget_gb"):
        read_plan(TORQUE, AcquisitionSettings(), store_bytes=2 * size_bytes - 1)


def test_a_test_keeps_the_rigs_band_and_level_unless_it_names_its_own():
    own, other = read_plan(TEST + '[[tests]]\nname = "b"\nband_hz = [20, 90]', RIG).tests
    assert (own.excitation.band_hz, own.levels_rms) == ((50, 500), (3,))
    assert other.excitation.band_hz == (20, 90)


def test_only_what_a_plan_says_names_it():
    digest = read_plan(TORQUE, RIG).digest
    assert read_plan("\ufefftorques_nm=[ 0.80 ] # tight", RIG).digest == digest
    assert read_plan("torques_nm = [0.7]", RIG).digest != digest


@pytest.mark.parametrize(
    ("page", "steps"), [("tutorials/campaign.md", 45), ("how-to/campaigns.md", 24)]
)
def test_the_manuals_plans_are_accepted(page, steps):
    plan = re.findall(r"(?s)```toml\n(.*?)```", (DOCS / page).read_text("utf-8"))[-1]
    assert len(read_plan(plan, AcquisitionSettings()).steps) == steps

import pytest
from click.testing import CliRunner

from boltwatch.service.cli.main import main

SIMULATED = '[[rigs]]\nname = "beam"\n[rigs.acquisition]\n'
UPLOADS = '[[rigs]]\nname = "bridge"\n'
LOST = '[[rigs]]\nname = "lost"\nacquisition.device.state.fault = "lost_device"\n'
HARDWARE = """
[[rigs]]
name = "{}"
acquisition.excitation.kind = "listen"
[rigs.acquisition.device]
kind = "ni"
sensors = [{{kind = "vibrometer", name = "tip", channel = "none/ai0", scale_mm_per_s_per_v = 1}}]
"""


@pytest.fixture
def doctor(tmp_path):
    def run(configuration, *options):
        path = tmp_path / "boltwatch.toml"
        path.write_text(configuration)
        return CliRunner().invoke(main, ["doctor", "--config", str(path), *options])

    return run


def test_sound_rigs_pass_and_nothing_is_stored(doctor, tmp_path):
    result = doctor(SIMULATED + UPLOADS)
    assert result.exit_code == 0
    assert "uploads only" in result.stdout
    assert result.stdout.endswith("Problems: 0. Warnings: 0.\n")
    assert [path.name for path in tmp_path.iterdir()] == ["boltwatch.toml"]


def test_a_problem_fails_the_command_after_every_rig_is_checked(doctor):
    result = doctor(LOST + SIMULATED)
    assert result.exit_code == 2
    assert "no clipping" in result.stdout
    assert "Problems: 1." in result.stderr
    assert doctor(LOST + SIMULATED, "--rig", "beam").exit_code == 0


def test_an_emulated_rig_gets_an_emulator_of_its_own(doctor):
    result = doctor(SIMULATED + 'device = {kind = "ni-emulator", speed = 10}')
    assert result.exit_code == 0
    assert "NI 9234" in result.stdout


@pytest.mark.parametrize(
    ("configuration", "options", "message"),
    [
        (SIMULATED, ["--rig", "bean"], "The rigs are: beam"),
        (HARDWARE.format("a") + HARDWARE.format("b"), ["--shake"], "Name the rig to shake"),
        (SIMULATED + "rate = 1", [], "rate: unknown key"),
    ],
)
def test_a_bad_request_checks_nothing(doctor, configuration, options, message):
    result = doctor(configuration, *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr

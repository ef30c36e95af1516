import re

import pytest
from click.testing import CliRunner

from boltwatch.service.cli.main import main
from boltwatch.service.config.schema import load_config
from boltwatch.service.errors import RefusalError


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "boltwatch.toml"
    assert CliRunner().invoke(main, ["init", "--config", path]).exit_code == 0
    return path


def test_init_writes_a_simulated_rig_on_loopback_and_never_overwrites(path):
    config = load_config(path)
    assert config.service_url == "http://127.0.0.1:8000"
    assert config.data_dir == path.parent / "boltwatch-data"
    assert config.rigs[0].acquisition.is_simulated

    path.write_text("mine")
    assert CliRunner().invoke(main, ["init", "--config", path]).exit_code == 2
    assert path.read_text() == "mine"


def test_the_commented_hardware_example_is_valid(path):
    text, example = path.read_text().split("# For a cDAQ")
    text = text.replace('[rigs.acquisition.device]\nkind = "simulated"', "")
    path.write_text(text + re.sub(r"(?m)^# ?", "", example.partition("\n")[2]))
    assert load_config(path).rigs[0].acquisition.is_hardware


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("segment_s =", "segmnt_s =", r"rigs\[0\].acquisition.segmnt_s: unknown key \([^;]*$"),
        ("[[rigs]]", "[rigs]", "rigs: it must be a list"),
        ("[server]", 'remote.ca_file = "C:\\trust\\new.pem"\n[server]', "ca_file: .*single quotes"),
        pytest.param("[server]", f"a = {'[' * 3000}\n[server]", "nested too deeply", id="deep"),
        ("port = 8000", "port = 80000", "server.port: .* 65535"),
        ("per_month = 1", "per_month = nan", "false_alarms_per_month"),
        ('detector = "auto"', 'detector = "best"', "training.detector: .* gmm,"),
        ('name = "bench"', 'name = "a/b"', r"rigs\[0\].name"),
        ('name = "bench"', 'name = "a"\n[[rigs]]\nname = "A"', "'a' is used 2 times"),
        ("# asset_id = ", f'asset_id = "{"9" * 65}" #', "asset_id: .* 64"),
        ("# location = ", 'location = "a\\nBcc: b" #', r"rigs\[0\].location: it must be one line"),
        ("# instructions = ", 'instructions = "\\u001b[2J" #', "instructions: .* control"),
        ("# target_torque_nm = ", "target_torque_nm = -", "target_torque_nm: .* greater than 0"),
        ("[server]", "[server", r"not TOML.*line \d+"),
        ("[server]", 'database_url = "mysql://u:hunter2@h/d"\n[server]', "database_url"),
    ],
)
def test_a_mistake_is_refused_by_name(path, old, new, message):
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(RefusalError, match=message) as refusal:
        load_config(path)
    assert "hunter2" not in str(refusal.value)


def test_a_file_as_powershell_5_saves_it_is_the_same_configuration(path):
    expected = load_config(path)
    path.write_text(path.read_text(encoding="utf-8"), encoding="utf-16", newline="\r\n")

    assert load_config(path) == expected

import csv
from collections import Counter

import pytest
from click.testing import CliRunner

import boltwatch as bw
from boltwatch.service.cli.main import main
from tests.service.bench import TOKEN
from tests.service.campaigns.lab import PLAN, Lab
from tests.service.dashboard.served import ServedBench
from tests.service.processes import Command, Service, free_port
from tests.service.rigs.test_shaker import HARDWARE, command
from tests.waiting import wait_for

SHORT = """
torques_nm = [0.8, 0.2]
levels_rms = [4, 8]
repeats = 6

[[tests]]
segment_s = 1
"""


def run(url, plan, *options, typed=""):
    arguments = ["campaign", str(plan), "--url", url, "--out", str(plan.parent), *options]
    return CliRunner().invoke(main, arguments, input=typed, env={"BOLTWATCH_TOKEN": TOKEN})


@pytest.fixture
def plan(tmp_path):
    (tmp_path / "series.toml").write_text(PLAN, "utf-16")
    return tmp_path / "series.toml"


def test_a_real_rig_takes_no_word_that_a_person_has_not_typed(tmp_path, plan):
    with ServedBench(tmp_path / "data", [{"name": "bench", "acquisition": HARDWARE}]) as bench:
        assert "8 steps and 16 records" in run(bench.url, plan, "--check").output
        assert "only 8 of the tight joint" in run(bench.url, plan, "--check").output
        assert "not simulated" in run(bench.url, plan, "--unattended").output
        assert "not from a pipe" in run(bench.url, plan, typed="go\n").output
        assert bench.health()["campaign"] is None


def test_the_command_carries_on_what_another_began_and_never_starts_unasked(
    tmp_path, plan, monkeypatch
):
    def instead_of_waiting(act):
        monkeypatch.setattr("boltwatch.service.cli.leading.sleep", lambda _: act())

    def press_ctrl_c():
        instead_of_waiting(None)
        raise KeyboardInterrupt

    def stop_and_confirm(*_):
        command(bench, "stop")
        lab.report("stopped")

    with ServedBench(tmp_path / "data", [{"name": "bench", "acquisition": {}}]) as bench:
        lab = Lab(bench)
        lab.prompt()
        ended = run(bench.url, plan, typed="\nyes\n")
        assert (ended.exit_code, ended.output.count("Type go")) == (1, 3)
        assert not lab.report("stopped").run

        instead_of_waiting(stop_and_confirm)
        assert "is paused" in run(bench.url, plan, "--unattended").output
        assert not lab.report("stopped").run

        instead_of_waiting(press_ctrl_c)
        monkeypatch.setattr(bw.Client, "stop", stop_and_confirm)
        assert "interrupted" in run(bench.url, plan, typed="go\n").output
        assert not lab.report("stopped").run

        plan.write_text(PLAN.replace("0.3", "0.4"))
        assert "is open" in run(bench.url, plan).output
        assert "abandoned, with 0 of 16" in run(bench.url, plan, "--abandon").output


def test_fetching_again_brings_back_what_is_missing_before_it_deletes(tmp_path, plan):
    with ServedBench(tmp_path / "data", [{"name": "bench", "acquisition": {}}]) as bench:
        lab = Lab(bench)
        lab.go()
        lab.measure()
        bench.post(f"{lab.path}/abandon")
        run(bench.url, plan, "--fetch")
        [manifest], records = tmp_path.glob("*/manifest.csv"), list(tmp_path.glob("*/noise/*/*"))
        manifest.write_text("edited")
        records[0].unlink()
        assert run(bench.url, plan, "--fetch", "--delete").exit_code == 0
        assert "has no campaign" in run(bench.url, plan, "--fetch").output
    assert (manifest.read_text(), [path.exists() for path in records]) == ("edited", [True] * 4)


@pytest.mark.slow
def test_on_the_emulator_it_resumes_after_a_kill_and_ends_in_a_report(tmp_path, plan):
    port, config = free_port(), tmp_path / "boltwatch.toml"
    config.write_text(
        f"[server]\nport = {port}\n[[rigs]]\nname = 'beam'\n[rigs.acquisition]\n"
        "sample_rate_hz = 5120\nmax_feedback_age_s = 10\n"
        "[rigs.acquisition.device]\nkind = 'ni-emulator'\nspeed = 25\n"
    )
    plan.write_text(SHORT)
    with (
        Service("serve", "--config", config, port=port) as first,
        Command("campaign", plan, "--unattended", "--url", first.url, "--out", tmp_path),
    ):  # Leaving kills both outright.
        wait_for(lambda: any(it["records"] for it in first.get("/rigs/beam/campaigns")["items"]))
        assert "is open" in run(first.url, plan, "--fetch").output
    [early] = tmp_path.glob("series-*-first-*")
    with Service("serve", "--config", config, port=port) as second:
        resumed = run(second.url, plan, "--unattended")
        assert resumed.exit_code == 0, resumed.output
        assert "Resuming" in resumed.output

    [report] = tmp_path.glob("series-*/report.html")
    folder = report.parent
    for kept in early.glob("noise/*/*"):
        assert (folder / kept.relative_to(early)).read_bytes() == kept.read_bytes()
    rows = list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))
    steps = Counter((row["torque [Nm]"], row["level [m/s2]"]) for row in rows)
    assert steps == {(torque, level): 6 for torque in ("0.8", "0.2") for level in ("4.0", "8.0")}
    assert len({(folder / row["file"]).read_bytes() for row in rows}) == 24
    for row in rows:
        level_rms = bw.read(folder / row["file"]).samples[0].std()
        assert level_rms == pytest.approx(float(row["level [m/s2]"]), rel=0.1)

"""The tutorial's commands and the reference's replay rig, run as they are written."""

import re
import shlex
from pathlib import Path

import pytest

from tests.service.processes import Service, free_port, wait_for

pytestmark = pytest.mark.slow

DOCS = Path(__file__).parents[4] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def frequencies(result):
    """To the nine digits that the service keeps."""
    return tuple(f"{mode['frequency_hz']:.9g}" for mode in result["modes"])


def test_the_tutorial_leads_from_a_folder_to_the_report(boltwatch, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = "tutorials/study-recordings.md"
    commands = [shlex.split(command)[1:] for command in blocks(page, "sh")]

    said = {arguments[0]: boltwatch(*arguments).stdout for arguments in commands}

    assert blocks(page, "text")[-1] in said["train"]
    assert [line.split()[0] for line in said["score"].splitlines()] == ["healthy", "changed"]
    assert re.search(r"auto +0\.0 % \(0\.0 to 27\.8; 0 of 10\)", said["evaluate"])
    report = (tmp_path / "report.html").read_text("utf-8")
    for subject in ("Transmissibility", "Natural frequencies by state", "ROC", "true torque"):
        assert subject in report


def test_recordings_replayed_live_give_the_modes_found_offline(boltwatch, study):
    port = free_port()
    config = study.parent / "replay.toml"
    config.write_text(f"[server]\nport = {port}\n" + blocks("reference/files.md", "toml")[0])
    offline = boltwatch("score", study / "model", study / "manifest.csv", "--json").rows

    with Service("serve", "--config", config, port=port) as service:
        model = (study / "model").read_bytes()
        stored = service.client.post("/api/v1/rigs/replay/baselines/import", content=model).json()
        service.send("POST", f"/rigs/replay/baselines/{stored['version']}/activate")

        def judged():
            items = service.get("/rigs/replay/results")["items"]
            found = {frequencies(item) for item in items if item["score"] is not None}
            return len(found) >= 5 and found

        assert wait_for(judged) <= set(map(frequencies, offline))

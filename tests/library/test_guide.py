"""The guide runs as it is written, against a real service."""

import re
import shlex
from pathlib import Path

import pytest
from matplotlib import pyplot

from tests.service.bench import TOKEN
from tests.service.processes import Service, free_port

pytestmark = pytest.mark.slow

GUIDE = (Path(__file__).parents[2] / "docs/how-to/python.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def test_the_guide_leads_from_files_to_a_running_service(boltwatch, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BOLTWATCH_TOKEN", TOKEN)
    pyplot.switch_backend("agg")
    port, made = free_port(), {}
    Path("boltwatch.toml").write_text(f'server.port = {port}\nrigs = [{{name = "bench"}}]')
    boltwatch(*shlex.split(blocks("sh")[0].replace("\\\n", ""))[1:])

    with Service("serve", port=port) as service:
        exec("\n".join(blocks("python")).replace("http://127.0.0.1:8000", service.url), made)
    pyplot.close("all")

    (printed,) = boltwatch("score", "rig.model", made["paths"][-1], "--json").rows
    assert made["result"].score == printed["score"] > 1
    assert made["uploaded"].verdict == "changed"
    assert [each.verdict for each in made["long_result"].segments] == ["healthy"] * 5 + ["changed"]
    estimate = made["calibrated"].score(made["record"]).torque
    assert estimate.estimate_nm == pytest.approx(0.2, abs=0.05)
    assert Path("report.html").exists() and Path("overview.png").exists()

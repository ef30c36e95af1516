"""The manual names all that there is, and links only to what exists."""

import re
from pathlib import Path

import pytest

from boltwatch.service.cli.main import main
from boltwatch.service.config.schema import Config
from tests.service.bench import Bench

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def read(*pages):
    return "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in pages)


def test_every_configuration_key_is_documented():
    schema = Config.model_json_schema()
    keys = {key for table in (schema, *schema["$defs"].values()) for key in table["properties"]}
    text = read("reference/configuration.md", "how-to/alerts.md")
    assert not {key for key in keys if not re.search(rf"\b{key}\b", text)}


def test_every_route_is_documented(tmp_path):
    bench, text = Bench(tmp_path), read("reference/rest.md")
    bench.close()
    paths = {re.sub(r"^/api/v1(/rigs/{rig})?", "", path) for path in bench.app.openapi()["paths"]}
    assert not {path for path in paths if f"{path}`" not in text}


def test_every_command_is_documented():
    text = read("reference/commands.md")
    assert not [name for name in main.list_commands(None) if f"`{name}" not in text]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]

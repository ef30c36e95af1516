"""The files of the first release, and how today's answers are compared with its own."""

import json
from pathlib import Path

from click.testing import CliRunner
from pytest import approx

from boltwatch.service.cli.main import main

VERSION_1 = Path(__file__).with_name("version_1")


def read_json(name):
    return json.loads((VERSION_1 / name).read_text(encoding="utf-8"))


def boltwatch(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def assert_kept(now, then, where="", *, rel=1e-12, but=()):
    """Fields may have been added since. None may be changed or lost, except those named."""
    if isinstance(then, dict):
        for key in then.keys() - but:
            assert key in (now or ()), f"{where}: {key} is lost"
            assert_kept(now[key], then[key], f"{where}.{key}", rel=rel, but=but)
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_kept(*pair, f"{where}[{index}]", rel=rel, but=but)
    else:
        assert now == (approx(then, rel, abs=rel / 1000) if isinstance(then, float) else then), (
            where
        )

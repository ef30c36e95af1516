"""What holds for every public name, and for the import itself."""

import ast
import inspect
import pkgutil
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import boltwatch as bw

REFERENCE = (Path(__file__).parents[2] / "docs/reference/python.md").read_text("utf-8")
PUBLIC = {name: getattr(bw, name) for name in bw.__all__}
FUNCTIONS = {name: each for name, each in PUBLIC.items() if inspect.isfunction(each)}
METHODS = {
    f"{owner.__name__}.{name}": getattr(owner, name)
    for owner, names in ((bw.Baseline, vars), (bw.Client, dir))
    for name in names(owner)
    if not name.startswith("_")
}
CALLS = FUNCTIONS | METHODS | {"Client": bw.Client, "from_array": bw.Record.from_array}


def run(program, *arguments):
    command = [sys.executable, "-c", program, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.split())


def test_the_import_loads_only_the_standard_library():
    loaded = run("import sys; had = {*sys.modules}; import boltwatch; print(*{*sys.modules} - had)")
    assert {n for n in loaded if n.split(".")[0] not in sys.stdlib_module_names} == {"boltwatch"}


def test_the_commands_help_loads_nothing_heavy():
    loaded = run(
        "import sys; from boltwatch.service.cli.main import main;"
        "main(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    assert not loaded & {"numpy", "pydantic", "httpx", "sqlalchemy"}


@pytest.mark.slow
def test_using_it_needs_no_service_and_changes_no_global_state(study):
    program = """
import logging, os, sys, warnings
import matplotlib.pyplot, numpy, scipy.signal, scipy.stats, sklearn.metrics
matplotlib.use("svg")
def state():
    root = logging.getLogger()
    return [dict(matplotlib.rcParams), list(warnings.filters), root.level, list(root.handlers),
            dict(os.environ), numpy.geterr(), numpy.random.get_state()[1].tolist()]
before = state()
import boltwatch as bw
[getattr(bw, name) for name in bw.__all__]
bw.plot_scores(bw.train(sys.argv[1]).score_all(sys.argv[1]))
assert state() == before
print(*sys.modules)
"""
    loaded = run(program, study / "manifest.csv")
    assert not loaded & {"boltwatch.service", "sqlalchemy", "fastapi", "nidaqmx"}


def test_editors_see_the_names_that_exist_and_no_module_hides_one():
    imports = [n for n in ast.walk(ast.parse(inspect.getsource(bw))) if type(n) is ast.ImportFrom]
    typed = {alias.asname for node in imports for alias in node.names if alias.asname}
    assert typed == set(bw.__all__) == set(dir(bw)) - {"__version__"}
    assert not typed & {module.name for module in pkgutil.iter_modules(bw.__path__)}
    assert bw.__version__ == version("boltwatch")
    with pytest.raises(AttributeError, match="no attribute 'trian'"):
        _ = bw.trian


def test_every_name_is_in_the_reference_and_has_a_docstring():
    names = [*PUBLIC, *(name.split(".")[1] for name in METHODS)]
    assert not [name for name in names if not re.search(rf"`{name}[`(]", REFERENCE)]
    assert not [name for name, each in (PUBLIC | METHODS).items() if not each.__doc__]


@pytest.mark.parametrize("name", CALLS)
def test_a_docstring_describes_each_argument_and_no_other(name):
    text, signature = inspect.getdoc(CALLS[name]), inspect.signature(CALLS[name])
    arguments = signature.parameters.keys() - {"self"}
    section = re.search(r"Parameters\n-+\n(.*?)(\n\n|$)", text, re.DOTALL)
    headings = re.findall(r"(?m)^\S[^:\n]*", section[1]) if section else []
    listed = set(re.findall(r"\w+", " ".join(headings)))
    assert listed <= arguments
    # A short method may name its arguments in a sentence.
    assert arguments - listed <= (set(re.findall(r"`(\w+)`", text)) if name in METHODS else set())
    if name in FUNCTIONS and signature.return_annotation is not None:
        assert "Returns\n-------" in text


@pytest.mark.parametrize("kind", [bw.TimeRecord, bw.FrequencyRecord, bw.IdentifiedMode])
def test_each_array_is_documented_with_its_shape(kind):
    hints = inspect.get_annotations(kind)
    arrays = [name for name, hint in hints.items() if re.search("dtype|NDArray", str(hint))]
    assert arrays
    for name in arrays:
        assert re.search(rf"{name} : ndarray.*shape \(", kind.__doc__), name

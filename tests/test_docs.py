"""The manual names all that there is, each in its place, and names nothing that is not there.

Only code and links are read, so the wording is free.
"""

import re
import tomllib
from pathlib import Path

import click
import pytest

from boltwatch.service.cli.main import main
from boltwatch.service.config.schema import Config
from tests.service.bench import Bench

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SCHEMA = Config.model_json_schema()
BLOCK = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```")
METHODS = "GET|POST|PUT|PATCH|DELETE"
ROUTE_PREFIXES = ("/api/v1/rigs/{rig}", "/api/v1", "")

for_each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose_of(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def reference(name):
    return prose_of(ROOT / "docs" / "reference" / name)


def blocks_of(page, *languages):
    return [code for kind, code in BLOCK.findall(page.read_text("utf-8")) if kind in languages]


def spans(prose):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)]


def first_cells(prose):
    return re.findall(r"(?m)^\|((?:\\\||[^|\n])*)\|", prose)


def tables_in(schema):
    """The kinds of table that a value may be, or may be a list of."""
    if "$ref" in schema:
        return tables_in(SCHEMA["$defs"][schema["$ref"].rpartition("/")[2]])
    if "properties" in schema:
        return [schema]
    parts = [*schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("items")]
    return [table for part in parts if part for table in tables_in(part)]


def config_tables(table=SCHEMA, path=()):
    """The place and the plain keys of each kind of table, but for `{ env = ... }` and its like."""
    inner = {key: tables_in(value) for key, value in table["properties"].items()}
    inner = {
        key: [t for t in kinds if "env" not in t["properties"]] for key, kinds in inner.items()
    }
    yield path, {key for key, kinds in inner.items() if not kinds}
    for key, kinds in inner.items():
        for kind in kinds:
            yield from config_tables(kind, (*path, key))


def test_each_configuration_key_stands_with_its_own_table():
    """As `table.key`, or bare in the one section that has the table's other keys."""
    sections = [
        {name for span in spans(section) for name in re.findall(r"^[\w.]+", span)}
        for section in re.split(r"(?m)^#+ ", reference("configuration.md"))
    ]
    dotted = {tuple(name.split(".")[-2:]) for names in sections for name in names}
    missing = set()
    for path, keys in config_tables():
        bare = {key for key in keys if (*path[-1:], key) not in dotted}
        lacking = min((bare - names for names in sections), key=len)
        missing |= {".".join((*path, key)) for key in lacking}
    assert not missing


def test_the_configuration_tables_list_only_keys_that_exist():
    places = [(*path, key) for path, keys in config_tables() for key in keys]
    known = {".".join(p[i:j]) for p in places for j in range(len(p) + 1) for i in range(j)}
    listed = spans("".join(first_cells(reference("configuration.md"))))
    assert not {name for name in listed if re.fullmatch(r"[a-z_.]+", name)} - known


def unknown_keys(value, schema):
    if isinstance(value, list):
        return {key for item in value for key in unknown_keys(item, schema)}
    if not (isinstance(value, dict) and (kinds := tables_in(schema))):
        return set()
    known = [kind["properties"] for kind in kinds]
    misfits = [
        (value.keys() - keys).union(*(unknown_keys(value[k], keys[k]) for k in keys if k in value))
        for keys in known
    ]
    return min(misfits, key=len)


@for_each_page
def test_examples_of_the_configuration_use_only_keys_that_exist(page):
    for example in map(tomllib.loads, blocks_of(page, "toml")):
        if example.keys() & SCHEMA["properties"].keys():
            assert not unknown_keys(example, SCHEMA)


@pytest.fixture(scope="module")
def routes(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("docs"))
    bench.close()
    paths = bench.app.openapi()["paths"]
    return {(method.upper(), path) for path in paths for method in paths[path]}


def routes_in(prose):
    """Methods carry over within a paragraph or a cell, as in `GET`, `POST /takes`, `/jobs`."""
    for passage in re.split(r"\n\n|\|", prose):
        methods, waiting = [], []
        for span in spans(passage):
            method, path = re.match(rf"({METHODS})? ?(?:\.\.\.|…)?(/[^\s?]*)?", span).groups()
            waiting += [method] if method else []
            if path:
                methods, waiting = waiting or methods, []
                yield from ((method, path) for method in methods)


def is_served(path, routes, method=None):
    return any(
        re.fullmatch(re.sub(r"{\w+}", "[^/]+", route.removeprefix(prefix)), path)
        for its_method, route in routes
        for prefix in ROUTE_PREFIXES
        if method in (None, its_method)
    )


def test_every_route_is_in_the_reference_with_its_method(routes):
    named = set(routes_in(reference("rest.md")))
    assert not routes - {(method, p + path) for method, path in named for p in ROUTE_PREFIXES}


@for_each_page
def test_the_routes_that_a_page_names_exist(page, routes):
    named = routes_in(prose_of(page))
    assert not [(method, path) for method, path in named if not is_served(path, routes, method)]
    in_full = re.findall(r"/api/v1/[\w/{}$-]*[\w}]", page.read_text("utf-8"))
    assert not [p for p in in_full if p not in ROUTE_PREFIXES and not is_served(p, routes)]


def subcommands(command):
    names = command.list_commands(None) if isinstance(command, click.Group) else ()
    return {name: command.get_command(None, name) for name in names}


def options_of(command):
    """With those of its subcommands."""
    own = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
    return own.union({"--help"}, *map(options_of, subcommands(command).values()))


def unknown_words(line):
    """The subcommand or the options that `boltwatch` would not know in this line."""
    command, words = main, line.split()
    while subcommands(command) and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        name = words.pop(0)
        if (command := subcommands(command).get(name)) is None:
            return {name}
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", line)) - options_of(command)


def test_every_command_is_in_the_reference():
    text = (ROOT / "docs/reference/commands.md").read_text("utf-8")
    names = [
        f"{name} {inner}".strip()
        for name, command in subcommands(main).items()
        for inner in subcommands(command) or [""]
    ]
    patterns = {name: name.replace(" ", r" (\S+\|)?") for name in names}
    assert not [
        n for n, p in patterns.items() if not re.search(rf"(`|boltwatch ){p}(?![\w-])", text)
    ]


@for_each_page
def test_the_commands_and_options_that_a_page_names_exist(page):
    inline = spans(prose_of(page))
    shell = "".join(blocks_of(page, "sh", "bash", "console", "powershell")).replace("\\\n", "")
    calls = re.findall(
        r"(?m)(?:^|[$&|;] |bin/|=\S+ )boltwatch (.*?)(?= [#&|;]|$)", "\n".join([*inline, shell])
    )
    calls += [span for span in inline if " --" in span.replace("[", "") and is_command(span)]
    assert not {call: words for call in calls if (words := unknown_words(call))}


def is_command(span):
    return span.split()[0] in main.list_commands(None)


@for_each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http|mailto)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", prose_of(target))
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]

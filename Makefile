PYTHON ?= python3
BIN := .venv/bin

SOURCES := library records acquisition models service

.PHONY: demo test test-slow lint FORCE

demo: .venv/installed-base
	@exec $(BIN)/boltwatch demo $(ARGS)

# The tests start hundreds of processes, each of which would otherwise compile the source anew.
# Many of them wait for a process or a timer, so two cores have room for three workers.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 3 --dist worksteal

test: .venv/installed-test
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: .venv/installed-test
	$(PYTEST) -m slow $(ARGS)

lint: .venv/installed-test .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

# A strict editable install is a tree of links, which mypy and import-linter need in order to see
# the folders as one package. It must be made again whenever the list of files changes.
.venv/files: FORCE | $(BIN)/python
	@find $(SOURCES) -type f ! -name '*.pyc' | sort >$@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

.venv/installed-%: pyproject.toml .venv/files
	$(BIN)/pip install --quiet --config-settings editable_mode=strict \
		--editable ".$(if $(filter base,$*),,[$*])"
	@touch $@

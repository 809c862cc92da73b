PYTHON ?= python3
BIN := .venv/bin
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test lint gate bench docs install

run: install
	$(BIN)/hoverbench run paper

test: install
	$(BIN)/pytest --numprocesses=2 --dist=worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

gate: install
	$(BIN)/hoverbench regress benchmarks/baseline.json $(GATE_OPTIONS)

bench: install .venv-peers/installed
	$(BIN)/python benchmarks/speed.py --peers .venv-peers/bin/python

docs: install
	$(BIN)/hoverbench list --markdown > docs/parameters.md

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(if $(wildcard $@),,--clear) .venv  # what a failed install left may be of another Python
	$(BIN)/python $(PIP_INSTALL) --editable ".[dev]"
	$(BIN)/python $(PIP_INSTALL) --no-deps supersuit id-marl-eval  # each asks for more than it needs
	touch $@

# The peers pin libraries of their own, so they get an environment of their own.
.venv-peers/installed: benchmarks/peers/requirements.txt constraints.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python $(PIP_INSTALL) --requirement $<
	.venv-peers/bin/python $(PIP_INSTALL) --no-deps --editable .
	touch $@

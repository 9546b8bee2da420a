PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo quick test lint

setup: .venv/installed

# Compiling every module of torch and transformers up front would triple the wait.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: setup
	$(BIN)/raf demo

QUICK := $(addprefix tests/core/,analysis audit data formats inbox knowledge) \
	$(addprefix tests/workspace/,data storage sync) tests/app/cli tests/test_docs.py

quick: setup
	$(BIN)/python -m pytest -m "not browser and not encoder" $(QUICK)

test: setup
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(CURDIR)/$(BIN):$$PATH" .ci/lint-js
	$(BIN)/mypy
	$(BIN)/lint-imports

PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo quick test lint lowest

setup: .venv/installed

# Compiling every module of torch and transformers up front would triple the wait.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) .ci/supported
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

# The README's commands and the other recipes, on the lowest version that pyproject.toml allows of each library.
LOWEST ?= .venv-lowest
lowest:
	$(PYTHON) .ci/supported
	$(PYTHON) -m venv $(LOWEST)
	$(PYTHON) .ci/floors > $(LOWEST)/floors.txt
	$(LOWEST)/bin/python -m pip install --no-compile --constraint $(LOWEST)/floors.txt --editable . httpx hypothesis pytest
	$(LOWEST)/bin/python -m pytest tests/test_readme.py tests/core/recipes/test_saved_models.py tests/core/knowledge

# Each target sets up its own environment in .venv, from the versions pinned in constraints.txt.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo install test lint install-all lock

demo: install
	$(BIN)/ridgeline demo

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Adds torch, for `ridgeline train` and its tests, and nbis-py, for the benchmarks.
install-all: .venv/installed-all

# Needs uv.
lock:
	uv pip compile --quiet --universal --upgrade --python-version $(shell cat .python-version) --all-extras --no-header --no-annotate pyproject.toml -o constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch $@ .venv/installed

.venv/installed-all: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev,train,bench]'
	touch $@ .venv/installed-dev .venv/installed

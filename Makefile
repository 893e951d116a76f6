PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/has-padicfit
	$(BIN)/padicfit demo zorgette

test: .venv/has-test
	$(BIN)/pytest -q -n 2

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-padicfit: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[$*]"
	touch $@

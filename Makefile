PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-encoder fuzz floors lint

demo: .venv/has-padicfit
	$(BIN)/padicfit demo

test: .venv/has-test
	$(BIN)/pytest -q -n 2

# One test with a real sentence encoder, which it downloads.
test-encoder: .venv/has-test .venv/has-encoder
	REAL_ENCODER=1 $(BIN)/pytest -q tests/test_encoder.py -k real_encoder

# The tests that compare with enumeration, on problems that no earlier run has seen.
fuzz: .venv/has-test
	$(BIN)/pytest -q -n 2 -m hypothesis --hypothesis-profile fresh
	RULE_LISTS=4000 $(BIN)/pytest -q tests/test_van_der_put.py -k every_rule_list

# The tests, on the oldest release of each library that pyproject.toml allows.
floors:
	$(PYTHON) -m venv --clear .venv/floors
	grep -oE '"[][a-z0-9-]+>=[0-9.]+' pyproject.toml | sed -E 's/"|\[.*\]//g; s/>=/==/' > .venv/floors/pins.txt
	.venv/floors/bin/pip install -q -c .venv/floors/pins.txt -e ".[test]"
	NUMBA_CACHE_DIR=.venv/floors/numba .venv/floors/bin/pytest -q -n 2

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-padicfit: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

# PyTorch is pinned here, so that an installed or local build of that release serves.
.venv/has-encoder: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q torch==2.13.0 -e ".[encoder]"
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[$*]"
	touch $@

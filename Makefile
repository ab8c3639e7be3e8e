PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test lint bench calibrate

example: .venv/.base
	$(BIN)/aucdiff compare examples/breast_cancer.csv --label malignant --report report.html

test: .venv/.test
	$(BIN)/pytest

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks.speed

calibrate: .venv/.base
	$(BIN)/python -m benchmarks.calibration

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

# One stamp file for each extra.
.venv/.%: .venv/.base
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@

PYTHON ?= python3.11
EXTRAS ?= dev
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export DVC_NO_ANALYTICS := 1
export MLFLOW_DISABLE_TELEMETRY := true
BIN := .venv/bin
READY := .venv/.ready-$(EXTRAS)

.PHONY: repro test test-slow ui benchmarks lock

repro: $(READY)
	$(BIN)/dvc repro

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest -n 2 --dist loadfile

# The cluster test needs root, PostgreSQL and iproute2; it skips without them.
test-slow:
	$(MAKE) .venv/.ready-dev,cluster
	$(BIN)/pytest -m slow

ui: $(READY)
	$(BIN)/simshot ui

benchmarks:
	$(MAKE) .venv/.ready-dev,peers
	$(BIN)/python -m benchmarks

.venv/.ready-%: pyproject.toml requirements.lock
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable ".[$*]"
	touch $@

# Pins what .venv holds now. torch loses its "+cpu", so that the pin suits every platform.
lock:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock

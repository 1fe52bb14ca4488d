PYTHON ?= python3
BIN := .venv/bin
PORT ?= 8000

.PHONY: demo test test-fast lint bench lock

demo: .venv/requirements.installed
	$(BIN)/ratebook demo --port $(PORT)

test: .venv/requirements-dev.installed
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

# All but the tests that start servers, a browser or LibreOffice.
SLOW := tests/browser tests/operations tests/releases tests/loyalty/test_concurrency.py
test-fast: .venv/requirements-dev.installed
	$(BIN)/pytest -n 2 --dist worksteal $(addprefix --ignore=,$(SLOW)) -k "not libreoffice" $(ARGS)

lint: .venv/requirements-dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

bench: .venv/requirements-bench.installed
	$(BIN)/python -m tests.benchmarks $(ARGS)

# Needs uv.
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
lock:
	$(COMPILE) --extra postgres -o requirements.lock
	$(COMPILE) --group dev -c requirements.lock -o requirements-dev.lock
	$(COMPILE) --group bench --extra postgres -c requirements-dev.lock -o requirements-bench.lock

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/%.installed: %.lock pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r $<
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps -e .
	touch $@

PYTHON ?= python3
BIN := .venv/bin

.PHONY: bench conformance demo test

demo: .venv/installed
	$(BIN)/editharness demo

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2 --dist loadfile

bench: .venv/installed
	$(BIN)/python -m benchmarks.speed

conformance: .venv/installed
	$(BIN)/python -m benchmarks.conformance

.venv/installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements-dev.txt --editable .
	touch $@

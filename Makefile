PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/.local
	$(BIN)/evolver demo

test: .venv/.dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra, so that the demo does not install the test tools.
.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@

PYTHON ?= python3
BIN := .venv/bin
SHARED ?= ../shared
BENCHMARKS ?= startup sandbox applications throughput pipeline scale dossier budgets search guide

.PHONY: demo test lint bench

demo: .venv/.local
	$(BIN)/evolver demo

# Compiled first: under PYTHONDONTWRITEBYTECODE each of the tests' many processes would do it again.
# Three workers keep two cores busy, since tests wait for servers and timers.
test: .venv/.dev
	$(BIN)/python -m compileall -q archive baselines evolver loaders protocols sandbox
	$(BIN)/pytest -n 3 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One after the other, since most are timed. docs/benchmarks.md lists these and the rest.
bench: .venv/.dev
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name --shared "$(SHARED)" || exit; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra, so that the demo does not install the test tools.
.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@

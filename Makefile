PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile
FRONTEND := $(shell find webapp/frontend -name node_modules -prune -o -type f -print)
BENCHMARKS := flow kafka scoring engine expressions event_log pages operate batches checking rules long_polls peers cards idle \
	detection training_set shadow replay documents assessment measures wide

.PHONY: setup demo test test-slow lint conformance chaos bench example-model constraints

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt hatch_build.py $(FRONTEND)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Casewright needs Python 3.11+: make PYTHON=...")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev,train]'
	$(BIN)/python -m compileall -q -x node_modules bpmn orchestrator workers webapp
	touch $@

demo: setup
	@$(BIN)/casewright demo $(if $(PORT),--port $(PORT))

test: setup
	$(PYTEST)

test-slow: setup
	$(PYTEST) -m slow

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	DATABASE_URL=sqlite://:memory: CASEWRIGHT_SECRET_KEY=lint $(BIN)/casewright makemigrations --check --dry-run

# Needs the corpora of other people's files, in ../shared or $CASEWRIGHT_SHARED.
conformance: setup
	$(BIN)/pytest -m conformance tests/conformance --numprocesses=2

TRANSACTIONS ?= 20000
ROUNDS ?= 3
SEED ?= 1
chaos: setup
	CHAOS_TRANSACTIONS=$(TRANSACTIONS) CHAOS_ROUNDS=$(ROUNDS) CHAOS_SEED=$(SEED) $(BIN)/pytest -m chaos -s tests/chaos

bench: setup
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit; done

example-model: setup
	$(BIN)/python -m benchmarks.example_model
	$(BIN)/python -m benchmarks.reactive_model

# Pins the newest release of everything.
constraints:
	rm -rf .venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[dev,train]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt

# Every target sets up what it needs in $(VENV). Only Python 3.14 or later is required.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TESTS ?= tests
DEMO := results/demo-$(shell date +%Y%m%d-%H%M%S)

.PHONY: demo test lint bench docs
.PRECIOUS: $(VENV)/.with-%

demo: $(VENV)/.installed
	$(BIN)/evojax-lib run --algorithm CMAES IPOPCMAES --problem bbob:8 bbob:15 --dim 10 \
		--seeds 256 --max-evals 20000 --out $(DEMO)

test: $(VENV)/.with-test
	$(BIN)/pytest -q -n auto --maxprocesses 8 --dist loadgroup $(TESTS)

lint: $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.with-bench
	$(BIN)/python -m bench $(ROWS)

docs: $(VENV)/.with-docs
	$(BIN)/python docs/api.py build/api

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q "pip>=25.1"
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.with-%: $(VENV)/.installed
	$(BIN)/python -m pip install -q --group $*
	touch $@

PYTHON_VERSION := $(shell cat .python-version)
BIN := .venv/bin
VENV_STAMP := .venv/.python-$(PYTHON_VERSION)
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder -rs

# The first interpreter of that version: on PATH, or installed by pyenv. A pyenv shim may exist and fail.
PYTHON ?= $(shell IFS=:; \
	for python in $$(for directory in $$PATH; do printf '%s:' "$$directory/python$(PYTHON_VERSION)"; done) \
		"$$(pyenv prefix $(PYTHON_VERSION) 2>/dev/null)/bin/python" python3; do \
		"$$python" --version 2>/dev/null | grep -q '^Python $(PYTHON_VERSION)\.' && echo "$$python" && break; \
	done)

ifneq ($(shell command -v uv),)
CREATE_VENV = uv venv --quiet --clear --seed --python '$(or $(PYTHON),$(PYTHON_VERSION))' .venv
INSTALL := uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable
else
CREATE_VENV = '$(or $(PYTHON),$(error crowdcred needs Python $(PYTHON_VERSION), which was not found. Install uv \
	(https://docs.astral.sh/uv/), run `pyenv install $(PYTHON_VERSION)`, or download it from \
	https://www.python.org/downloads/. To use a specific interpreter, run `make PYTHON=/path/to/python`))' \
	-m venv --clear .venv
INSTALL := $(BIN)/python -m pip install --quiet --editable
endif

.PHONY: demo test test-fast lint bench

demo: .venv/.base
	$(BIN)/python -m pipeline.demo demo
	$(BIN)/crowdcred backfill --workspace demo --from 2024-01-13 --to 2024-01-15 >/dev/null
	@echo "Open $(CURDIR)/reports/latest/index.html"

test: .venv/.dev
	$(PYTEST)

test-fast: .venv/.dev
	$(PYTEST) -m 'not (airflow or spark or browser or kill or packaging or server)'

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/sqlfluff lint --processes 0 sql
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/.bench
	$(BIN)/python -m benchmarks.targets $(SECTIONS)

# Also replaces a .venv that another Python version created.
$(VENV_STAMP):
	$(CREATE_VENV)
	touch $@

.venv/.base: pyproject.toml $(VENV_STAMP)
	$(INSTALL) .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml $(VENV_STAMP)
	$(INSTALL) '.[$*]'
	touch $@

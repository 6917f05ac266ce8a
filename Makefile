# Each target makes the virtual environment, and installs into it, when that is missing or out of date.

VENV ?= .venv
BIN := $(VENV)/bin
# Newest first: on 3.11 (and on Linux on Arm) lightfm-next has no wheel and needs a C compiler.
PYTHON ?= $(shell for python in python3.13 python3.12 python3.11 python3; do \
	$$python -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' 2>/dev/null \
	&& echo $$python && break; done)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile \
	--constraint constraints.txt --editable
PRODUCT := $(VENV)/.product
TOOLS := $(VENV)/.tools

.PHONY: help demo install test drill bench lint format stubs constraints

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

demo: $(PRODUCT) ## Train on a simulated cinema, serve it, and open the console
	$(BIN)/shortlist demo $(ARGS)

install: $(PRODUCT) ## Install the shortlist command, and no development tools

test: $(TOOLS) ## Run the tests; ARGS goes to pytest, and ARGS='-m ""' adds the slow ones
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder \
		-m "not slow" $(ARGS)

drill: $(TOOLS) ## Kill, pause and switch real services under load; ARGS=--short for the quick form
	$(BIN)/python -m benchmarks.drill $(ARGS)

bench: $(TOOLS) ## Measure speed beside the references; ARGS=--big adds the two large loads
	$(BIN)/python -m benchmarks.speed $(ARGS)

lint: $(TOOLS) ## Check style, types, the direction of imports, and the stubs
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python protos/generate.py --check

format: $(TOOLS) ## Fix what ruff can
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

stubs: $(TOOLS) ## Generate the Python stubs of the protos
	$(BIN)/python protos/generate.py

constraints: $(TOOLS) ## Pin new dependencies; ARGS=--upgrade moves the old pins too
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--fork-strategy fewest --no-annotate --custom-compile-command "make constraints" \
		--output-file constraints.txt $(ARGS)

$(BIN)/pip:
	$(or $(PYTHON),$(error Shortlist needs Python 3.11 to 3.13: install one, or name it with PYTHON=path)) -m venv $(VENV)

$(PRODUCT): pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Shortlist into $(VENV). The first time takes a few minutes."
	@$(INSTALL) .
	@touch $@

$(TOOLS): pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Shortlist and its development tools into $(VENV). The first time takes a few minutes."
	@$(INSTALL) '.[dev]'
	@touch $@ $(PRODUCT)

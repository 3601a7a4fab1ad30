# Keep to GNU Make 3.81, which macOS ships.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Passed on to hack/images.sh, which documents them.
export REGISTRY TAG PLATFORMS BASE IMAGES TORCH_INDEX ZOO BUILDER KIND_CLUSTER

# Tests start hundreds of processes, each of which would compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.DEFAULT_GOAL := help
.PHONY: help demo install test lint test-cluster test-peers bench generate docs images load-images push-images

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-13s %s\n", $$1, $$2 }' Makefile

demo: $(VENV)/.installed ## Install into .venv and run examples/demo.yaml
	$(BIN)/cloudletbench run examples/demo.yaml

install: $(VENV)/.installed-dev $(VENV)/peers/.installed ## Install into .venv with the development tools

test: lint ## Run the static checks and every test that needs no cluster
	$(if $(PYTEST_ARGS),$(BIN)/pytest --numprocesses 2 --dist loadfile $(PYTEST_ARGS),hack/test.sh $(BIN)/pytest)

lint: install ## Run the static checks: ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-cluster: install ## Build the images and run the end-to-end tests on a throwaway cluster
	hack/test-cluster.sh $(BIN)/pytest -m cluster tests/cluster $(PYTEST_ARGS)

test-peers: install ## Run the tests against Docker, Triton, arm64 and the like, which are too heavy for CI
	$(BIN)/pytest -m peers tests/peers $(PYTEST_ARGS)

BENCHMARKS := $(basename $(notdir $(sort $(wildcard benchmarks/[!_]*.py))))

bench: install ## Run the benchmarks; BENCHMARKS=NAME picks one
	@status=0; for name in $(BENCHMARKS); do \
		echo "==> $$name"; $(BIN)/python -m benchmarks.$$name || status=1; \
	done; exit $$status

generate: install ## Rewrite the generated files
	@set -e; for script in $(sort $(wildcard hack/generate*.py)); do echo "==> $$script"; $(BIN)/python $$script; done

docs: install ## Build the manual into build/manual
	$(BIN)/mkdocs build

images: ## Build the images (REGISTRY, TAG, PLATFORMS, BASE)
	hack/images.sh build

load-images: ## Build the images and load them into kind (KIND_CLUSTER)
	hack/images.sh load

push-images: ## Build the images and push them to REGISTRY
	hack/images.sh push

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "error: Python 3.11 or later is needed; name one, as in: make PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

# Installing compiles the link model, so a change to it installs again.
COMPILED := hatch_build.py $(wildcard emulator/cloudletbench_emulator/links/model/*.py)

# The demo takes no pins, so that pip can pick releases that have wheels for this Python and this machine.
$(VENV)/.installed: pyproject.toml $(COMPILED) | $(BIN)/python
	@echo "Installing into $(VENV), which takes a minute or two the first time"
	$(BIN)/python -m pip install --quiet --prefer-binary --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt $(COMPILED) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ $(VENV)/.installed

# The real Gabriel server and client, apart, since the client's OpenCV clashes with ours.
$(VENV)/peers/.installed: tests/transports/peers.txt | $(VENV)/.installed-dev
	$(BIN)/python -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --no-deps --requirement $<
	@touch $@

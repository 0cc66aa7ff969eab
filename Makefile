PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

# The oldest that the chart admits and conda-forge has, and the newest.
OLDEST_KUBERNETES := 1.30.3
NEWEST_PYTHON := 3.14

# Twice CI's cores, since a cluster test mostly waits. tests/conftest.py orders the files.
WORKERS ?= 4
IN_PARALLEL := --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder
# The tests start Python hundreds of times.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help chromium demo test test-pure test-long test-oldest test-newest image-test bench lint format clean

help: ## List the tasks
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-12s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

$(INSTALLED): pyproject.toml constraints.txt
	@echo "Installing into $(VENV) ..."
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[demo,dev]'
	@touch $@

chromium: ## Install Debian's Chromium for the tests of the report's page, unless there is one
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null || \
		{ apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium >/dev/null; }

demo: $(INSTALLED) ## Compare rollouts with kube-scheduler's on a local control plane (ARGS=--keep)
	@$(BIN)/spread-scheduler demo --report build/demo.html $(ARGS)

test: $(INSTALLED) chromium ## Run the tests, those on a real control plane included
	$(BIN)/pytest $(IN_PARALLEL) $(ARGS)

test-pure: $(INSTALLED) ## Run only the tests that download nothing
	$(BIN)/pytest --ignore tests/cluster --ignore tests/page -m 'not long and not tools' $(ARGS)

test-long: $(INSTALLED) ## Run the long differential and fault tests, and the next two
	$(BIN)/pytest -m long $(ARGS)
	$(MAKE) test-oldest test-newest ARGS=

test-oldest: $(INSTALLED) ## Run the cluster tests on the oldest Kubernetes
	SANDBOX_KUBERNETES_VERSION=$(OLDEST_KUBERNETES) $(BIN)/pytest $(IN_PARALLEL) \
		--ignore tests/cluster/differential $(or $(ARGS),tests/cluster)

test-newest: $(INSTALLED) ## Run the pure tests on the newest Python
	$(MAKE) test-pure VENV=build/venv-$(NEWEST_PYTHON) PYTHON="$$($(BIN)/python -c \
		'from spread_scheduler.sandbox import binaries; print(binaries.python("$(NEWEST_PYTHON)"))')"

image-test: $(INSTALLED) ## Build the image with buildah and schedule pods from it (needs root)
	$(BIN)/pytest -m image $(ARGS)

bench: $(INSTALLED) chromium ## Measure speed and memory beside kube-scheduler (ARGS=--help)
	$(BIN)/python -m tests.benchmarks $(ARGS)

lint: $(INSTALLED) ## Check style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

format: $(INSTALLED) ## Format the code
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

clean: ## Remove the virtual environment and the tools' caches
	rm -rf $(VENV) build dist .hypothesis .*_cache

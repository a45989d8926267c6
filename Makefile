PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed
# Test processes. Each starts its own servers, so more than one a core only slows them.
WORKERS ?= 2
PYTEST := $(BIN)/pytest -n $(WORKERS) --dist loadfile
# For the oldest Python that we support, which needs a package that later ones do not.
COMPILE := $(BIN)/uv pip compile --quiet --no-annotate --python-version 3.11.0 --custom-compile-command 'make lock' pyproject.toml

# Trust the machine's certificates, as pip and apt do behind a company's proxy.
export UV_NATIVE_TLS ?= 1
# Each test process would otherwise compile every library anew.
unexport PYTHONDONTWRITEBYTECODE

# A KUBECONFIG in the environment may point at production, so only the command line counts.
ifeq ($(origin KUBECONFIG),command line)
RUN_OPTIONS += --kubeconfig '$(KUBECONFIG)'
endif
ifeq ($(origin NODE),command line)
RUN_OPTIONS += --node '$(NODE)'
endif
ifeq ($(origin ML)$(ML),command line1)
RUN_OPTIONS += --ml
endif

.PHONY: run test test-stack chaos bench snapshot lint openapi lock

# setpriv ends the sandbox if make is killed.
run: $(READY)
	@exec setpriv --pdeathsig KILL $(BIN)/python -m sandbox $(RUN_OPTIONS) $(ARGS)

test: $(READY)
	$(PYTEST) -m 'not stack' $(ARGS)

# In the order that tests/stack_fixtures.py gives the files.
test-stack: $(READY)
	$(PYTEST) -m stack --no-loadscope-reorder $(ARGS)

chaos: $(READY)
	@exec setpriv --pdeathsig KILL $(BIN)/python -m sandbox.chaos $(ARGS)

bench: $(READY)
	@exec setpriv --pdeathsig KILL $(BIN)/python -m sandbox.bench $(ARGS)

snapshot: $(READY)
	$(BIN)/python -m sandbox.snapshot $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

openapi: $(READY)
	$(BIN)/python manage.py spectacular --settings tests.settings --validate --fail-on-warn --file docs/openapi.yaml

lock: | $(BIN)/uv
	$(COMPILE) --extra server --extra s3 -o requirements.txt
	$(COMPILE) --extra server --extra s3 --extra dev -c requirements.txt -o requirements-dev.txt

$(READY): requirements-dev.txt pyproject.toml | $(BIN)/uv
	@echo "Installing Python packages into .venv"
	@$(BIN)/uv pip install --quiet --python $(BIN)/python -r requirements-dev.txt -e .
	@touch $@

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: name one with PYTHON=")'
	@echo "Creating .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet -c requirements-dev.txt uv

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CLIENTS := tests/service/clients
# constraints.txt pins the versions that the tests were run with.
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: install serve test clients lint lock

install: $(VENV)/.installed

serve: $(VENV)/.installed
	@exec $(BIN)/clusterwise serve

test: $(VENV)/.installed-dev
	$(BIN)/clusterwise compile
	$(BIN)/python -m pytest --numprocesses=2 --dist=loadfile $(ARGS)

# The generators that tests/service/test_clients.py runs. One needs an older httpx, so it has its own environment.
clients:
	$(PYTHON) -m venv $(CLIENTS)/.venv
	$(CLIENTS)/.venv/bin/pip install --quiet --disable-pip-version-check --requirement $(CLIENTS)/requirements.txt
	cd $(CLIENTS) && npm ci --silent --no-audit --no-fund

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Moves every pin to the newest version that pyproject.toml allows.
lock:
	@set -e; fresh=$$(mktemp -d); trap 'rm -rf "$$fresh"' EXIT; \
	$(PYTHON) -m venv "$$fresh"; \
	"$$fresh/bin/pip" install --quiet --disable-pip-version-check --no-compile --editable '.[dev]'; \
	"$$fresh/bin/pip" freeze --exclude-editable > constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "clusterwise needs Python 3.11 to 3.14, such as: make PYTHON=python3.13")'
	@$(PYTHON) -c 'import platform as p, sys; sys.exit((p.system(), p.machine()) not in [("Linux", "x86_64"), ("Linux", "aarch64"), ("Darwin", "arm64")] and "clusterwise needs Linux (x86-64 or ARM64), or an Apple silicon Mac with an ARM64 Python. Elsewhere, use its Docker image.")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo Installing clusterwise into $(VENV), which takes a minute or two.
	@$(PIP_INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo Installing clusterwise and its test tools into $(VENV), which takes a minute or two.
	@$(PIP_INSTALL) --editable '.[dev]'
	@touch $(VENV)/.installed $@

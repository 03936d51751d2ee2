PYTHON ?= python3
BIN := .venv/bin
# Options for run, accept, bench, soak and kamailio, as in: make bench ARGS=routes
ARGS ?=

.PHONY: demo run test lint servers accept bench soak kamailio lock

demo: .venv/installed
	$(BIN)/guardband-sim demo
	@echo "To watch it follow a shifting load on the dashboard: $(BIN)/guardband-sim demo --watch"

run: .venv/installed
	$(BIN)/guardband serve $(ARGS)

test: lint servers
	$(BIN)/guardband compile
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

servers:
	@sh scripts/install-servers.sh redis postgresql pgbouncer nginx chromium prometheus mosquitto kamailio sipp openssl git curl

accept: .venv/installed-dev
	$(BIN)/guardband compile
	$(BIN)/python -m benchmarks.accept $(ARGS)

bench: .venv/installed-dev
	@sh scripts/install-servers.sh redis wrk mosquitto
	$(BIN)/python -m benchmarks.speed $(ARGS)

soak: .venv/installed-dev
	@sh scripts/install-servers.sh redis openssl
	$(BIN)/guardband compile
	$(BIN)/python -m benchmarks.soak $(ARGS)

kamailio: .venv/installed
	@sh scripts/install-servers.sh kamailio sipp
	$(BIN)/python -m benchmarks.kamailio $(ARGS)

LOCK := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate
lock:
	$(LOCK) --all-extras -o requirements-dev.txt
	$(LOCK) -c requirements-dev.txt -o requirements.txt

.venv/installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	@echo "Compiling the learners, once. It takes a minute or two."
	$(BIN)/guardband compile
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@

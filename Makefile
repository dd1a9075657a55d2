PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11 python; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)
OTHER_PYTHON ?= 3.13
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check \
	--config-settings editable_mode=strict --editable

# A strict editable install links each file, so a new file needs a new install.
FILES := $(firstword $(shell find cockpit core widgets -type f ! -name '*.pyc' | sort | cksum))
RUNTIME := build/runtime-$(FILES)
DEV := build/dev-$(FILES)
WITH_POSTGRES := found=$$(scripts/find-postgres.sh .cache/postgres) && COCKPIT_TEST_POSTGRES=$$found

.PHONY: demo install test lint check test-model test-servers test-workers test-install \
	test-crashes test-python mutate bench peers snapshots screenshots

demo: $(RUNTIME)
	$(BIN)/cockpit demo

install: $(RUNTIME)

test: $(DEV)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

check: test lint

test-model: $(DEV)
	scripts/fetch-model.sh .cache/model
	PATH="$$PATH:$(CURDIR)/.cache/model/llama/bin" COCKPIT_TEST_GGUF=.cache/model/smol360.gguf \
		$(BIN)/pytest -m real_model tests/real_model

test-servers: $(DEV)
	$(MAKE) peers
	scripts/make-node-env.sh $(PYTHON) .cache/envs/langgraph_js tests/servers/langgraph_js/package.json
	scripts/make-node-env.sh $(PYTHON) .cache/envs/cloudflare tests/servers/cloudflare/package.json
	for name in pydantic_ai openai_agents; do \
		scripts/make-env.sh $(PYTHON) .cache/envs/$$name tests/servers/$$name/requirements.txt || exit 1; \
	done
	$(BIN)/pytest -m real_server tests/servers tests/generated

test-workers: $(DEV)
	$(WITH_POSTGRES) $(BIN)/pytest -m workers --numprocesses 4 --dist worksteal tests/workers

bench: $(DEV) peers
	scripts/make-env.sh $(PYTHON) .cache/envs/http_peers benchmarks/requirements.txt
	$(WITH_POSTGRES) $(BIN)/python -m benchmarks.run $(ONLY)

test-python:
	rm -rf .cache/other-python && git clone --quiet . .cache/other-python
	found=$$(scripts/find-python.sh $(OTHER_PYTHON) .cache/python$(OTHER_PYTHON)) && \
		$(MAKE) -C .cache/other-python test PYTHON="$$found"

test-crashes: $(DEV)
	COCKPIT_TEST_KILLS=100 $(BIN)/pytest tests/cockpit/cli/test_crashes.py -k kill_9

mutate: $(DEV)
	scripts/make-env.sh $(PYTHON) .cache/envs/mutation tests/mutation/requirements.txt
	scripts/mutate.sh .cache/envs/mutation/bin $(BIN)

peers:
	for name in langgraph adk ag_ui; do \
		scripts/make-env.sh $(PYTHON) .cache/envs/$$name tests/servers/$$name/requirements.txt || exit 1; \
	done

test-install: .venv/created
	scripts/check-install.sh $(BIN)/python

snapshots: $(DEV)
	$(BIN)/pytest tests/cockpit/app/test_snapshots.py --snapshot-update

screenshots: $(DEV)
	$(BIN)/python -m tests.screenshots screenshots

.venv/created:
	@test -n "$(PYTHON)" || { echo "Cockpit needs Python 3.11 or newer: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }
	@touch $@

$(RUNTIME): pyproject.toml .venv/created
	@echo "Installing Cockpit into .venv"
	@$(INSTALL) .
	@rm -f build/runtime-* build/dev-* && touch $@

$(DEV): pyproject.toml .venv/created
	@echo "Installing Cockpit and its test tools into .venv"
	@$(INSTALL) '.[dev]'
	@rm -f build/runtime-* build/dev-* && touch $(RUNTIME) $@

PYTHON ?= $(firstword $(foreach name,python3.11 python3,$(shell command -v $(name))))
BIN := .venv/bin
READY := .venv/.ready

.PHONY: eval demo test test-quick faults stories test-hosts test-apps test-ui lint lint-js bench bench-budgets real-model tool-choice skill dist test-install

$(READY): pyproject.toml requirements.lock
	@echo "Setting up .venv (once)..."
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.lock
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-deps -e .
	@touch $@

demo: $(READY)
	@$(BIN)/ctxedit demo

test: $(READY)
	$(BIN)/pytest -q -n auto

test-quick: $(READY)
	$(BIN)/pytest -q -n auto --dist worksteal -m "not slow" tests/core tests/service

# make stories N=200 FIRST=5000 STORIES="--without fork". tests/stories/__init__.py has more.
N ?= 5000
FIRST ?= 0
stories: $(READY)
	$(BIN)/python -m tests.stories --count $(N) --first $(FIRST) --processes 2 $(STORIES)

faults: $(READY)
	$(BIN)/python -m tests.faults.growth
	$(BIN)/python -m tests.faults.crowd
	$(BIN)/python -m tests.faults.kill

test-hosts: $(READY)
	tests/hosts/npm/install.sh
	$(BIN)/pytest -q -n 2 -m hosts

test-apps: $(READY)
	tests/apps/pins/install.sh
	$(BIN)/pytest -q -n 2 -m apps

test-ui: $(READY)
	tests/web/npm/install.sh
	$(BIN)/pytest -q -n 2 -m browser

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# With the copy of Node.js that tests/hosts/npm/install.sh fetches, if there is one.
lint-js: export PATH := $(CURDIR)/.hosts/node/bin:$(PATH)
lint-js: $(READY)
	tests/lint/install.sh
	$(BIN)/python -m tests.lint.javascript
	$(BIN)/pytest -q tests/lint/check_javascript.py

bench: $(READY)
	$(BIN)/python -m benchmarks.gateway
	$(BIN)/python -m benchmarks.recognition

bench-budgets: $(READY)
	$(BIN)/python -m benchmarks.budgets

real-model: $(READY)
	$(BIN)/python -m benchmarks.real_model

# make tool-choice CHOICE="--url http://127.0.0.1:11434/v1 --model NAME". Without, a small local model.
tool-choice: $(READY)
	$(BIN)/python -m benchmarks.tool_choice.evaluate $(CHOICE)

# make eval LOCOMO=path/to/locomo10.zip SESSIONS=path/to/sessions.zip. Each is optional.
LOCOMO ?= $(wildcard ../shared/data/locomo10.zip)
SESSIONS ?= $(wildcard ../shared/data/sessions.zip)
eval: $(READY)
	$(if $(LOCOMO),$(BIN)/python -m benchmarks.locomo "$(LOCOMO)",@echo "Set LOCOMO to measure recall.")
	$(BIN)/python -m benchmarks.routing
	$(if $(SESSIONS),$(BIN)/python -m benchmarks.cost "$(SESSIONS)",@echo "Set SESSIONS to measure cost.")

skill: $(READY)
	$(BIN)/agentskills validate skills/ctxedit
	$(BIN)/ctxedit skill --zip dist/ctxedit-skill.zip

dist: $(READY)
	tests/hosts/npm/install.sh
	packaging/npm/install.sh
	$(BIN)/python packaging/dist.py
	$(BIN)/pytest -q -rs tests/release/check_dist.py

test-install: $(READY)
	$(BIN)/pytest -q -n 2 tests/release/check_install.py

PYTHON ?= python3

# For example: make test TESTFLAGS='-k approval -x'
TESTFLAGS :=

BIN     := .venv/bin
EXAMPLE := ../../examples/fastapi-chat

# The tests start several interpreters, which would each compile the OpenAI packages again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup test test-frameworks lint generate

setup: .venv/installed

test: setup
	$(BIN)/pytest $(TESTFLAGS) tests --ignore tests/frameworks

test-frameworks: setup
	$(BIN)/pytest $(TESTFLAGS) tests/frameworks

lint: setup
	$(BIN)/ruff check --config pyproject.toml . $(EXAMPLE) ../../bench
	$(BIN)/ruff format --config pyproject.toml --check . $(EXAMPLE)
	$(BIN)/mypy src $(EXAMPLE)/chat $(EXAMPLE)/run.py

generate: .venv-generate/installed
	PATH="$(CURDIR)/.venv-generate/bin:$$PATH" buf generate

# Only what is imported gets compiled, which saves most of the time.
.venv/installed: requirements-dev.txt pyproject.toml
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --no-compile --no-deps -r requirements-dev.txt
	$(BIN)/pip install --quiet --no-index --no-build-isolation --editable '.[claude-agent-sdk,langgraph,openai-agents,pydantic-ai]'
	touch $@

.venv-generate/installed: requirements-generate.txt
	$(PYTHON) -m venv --clear .venv-generate
	.venv-generate/bin/pip install --quiet -r requirements-generate.txt
	touch $@

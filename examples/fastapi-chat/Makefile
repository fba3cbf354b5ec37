# Running the chat needs none of this: see README.md. These need Node 20.19 or later, and the tests Chromium.
CHROMIUM ?= chromium

# For example: make test TESTFLAGS=--test-name-pattern=approval
TESTFLAGS :=

INSTALLED := node_modules/.package-lock.json
BIN       := node_modules/.bin
NODE       = CHROMIUM="$$(command -v $(CHROMIUM))" PYTHON="$(abspath ../../sdk/python/.venv/bin/python)" \
	SESSIOND_BIN="$(or $(SESSIOND_BIN),$(abspath ../../bin/sessiond))" node

.PHONY: test lint generate screenshot servers

test: $(INSTALLED) servers
	$(NODE) --test --test-concurrency=2 --test-timeout=300000 --test-reporter=spec $(TESTFLAGS) test/*.test.js

# sdk/python lints the Python.
lint: $(INSTALLED)
	$(BIN)/eslint --max-warnings 0
	$(BIN)/prettier --log-level warn --check static test tools '*.js'

generate: $(INSTALLED)
	$(MAKE) -C ../../sdk/typescript node_modules/.package-lock.json
	node tools/bundle.js

screenshot: $(INSTALLED) servers
	$(NODE) tools/screenshot.js

servers:
	$(MAKE) -C ../../sdk/python setup
ifndef SESSIOND_BIN
	$(MAKE) -C ../.. build
endif

$(INSTALLED): package.json package-lock.json
	npm ci --ignore-scripts

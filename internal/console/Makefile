# The console's build and checks. They need Node 20.19 or later, and Chromium, which root gets from apt.
# SESSIOND_BIN names a binary to test. If it is empty, one is built from a fresh bundle.
# For example: make test SESSIOND_BIN= TESTS=test/overview.test.js TESTFLAGS=--test-name-pattern=backlog
CHROMIUM ?= chromium
TESTS    := test/*.test.js

SDK       := ../../sdk/typescript
INSTALLED := node_modules/.package-lock.json $(SDK)/node_modules
BIN       := node_modules/.bin
NODE       = CHROMIUM="$$(command -v $(CHROMIUM))" SESSIOND_BIN="$(or $(SESSIOND_BIN),$(abspath ../../bin/sessiond))" node

.PHONY: generate test lint screenshot browser binary

generate: $(INSTALLED)
	node build.js

test: $(INSTALLED) browser binary
	$(NODE) --test --test-concurrency=2 --test-reporter=spec $(TESTFLAGS) $(TESTS)

lint: $(INSTALLED)
	$(BIN)/tsc
	$(BIN)/eslint --max-warnings 0 .
	$(BIN)/prettier --log-level warn --check .

screenshot: $(INSTALLED) browser binary
	$(NODE) test/screenshot.js ../../docs

binary: $(if $(SESSIOND_BIN),,generate)
ifeq ($(SESSIOND_BIN),)
	go build -trimpath -o ../../bin/sessiond ../../cmd/sessiond
endif

browser:
	command -v $(CHROMIUM) || { apt-get update && apt-get install --yes --no-install-recommends chromium; }

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --no-audit --no-fund --ignore-scripts

# The bundle takes the SDK's libraries from there.
$(SDK)/node_modules:
	$(MAKE) -C $(SDK) node_modules/.package-lock.json

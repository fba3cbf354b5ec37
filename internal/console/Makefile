# The console's checks. They need Node 20.19 or later, and Chromium, which root gets from apt.
# SESSIOND_BIN names a binary to test, in place of one that is built here.
CHROMIUM ?= chromium
INSTALLED := node_modules/.package-lock.json

.PHONY: test lint screenshot browser binary

test: $(INSTALLED) browser binary
	$(NODE) --test-reporter=spec $(TESTFLAGS) test/console.test.js

lint: $(INSTALLED)
	node_modules/.bin/eslint --max-warnings 0 .

screenshot: $(INSTALLED) browser binary
	$(NODE) test/screenshot.js ../../docs/console.png

NODE = CHROMIUM="$$(command -v $(CHROMIUM))" SESSIOND_BIN="$(or $(SESSIOND_BIN),$(abspath ../../bin/sessiond))" node

binary:
ifndef SESSIOND_BIN
	go build -trimpath -o ../../bin/sessiond ../../cmd/sessiond
endif

browser:
	command -v $(CHROMIUM) || { apt-get update && apt-get install --yes --no-install-recommends chromium; }

$(INSTALLED): package.json package-lock.json
	npm ci --no-audit --no-fund --ignore-scripts

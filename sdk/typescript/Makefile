# For example: make test TESTS=test/worker.test.js
TESTS := test/*.test.js

INSTALLED := node_modules/.package-lock.json
BIN       := node_modules/.bin

.PHONY: build test test-frameworks lint generate
.DELETE_ON_ERROR:

build: dist/index.js

test: build
ifdef SESSIOND_BIN
	node --test --test-concurrency=2 --test-timeout=300000 $(TESTS)
else
	go build -trimpath -o ../../bin/sessiond ../../cmd/sessiond
	$(MAKE) test SESSIOND_BIN=$(abspath ../../bin/sessiond)
endif

# It needs Node 22. LangGraph's own suite is written for Vitest.
test-frameworks: build
	$(MAKE) test TESTS='test/frameworks/*.test.js'
	$(BIN)/vitest run --dir test/frameworks .spec.js

# The build is the type check of the source.
lint: build
	$(BIN)/eslint --max-warnings 0
	$(BIN)/eslint --max-warnings 0 --stdin --stdin-filename test/peer.js < ../../bench/internal/peers/langgraph-js/peer.mjs
	$(BIN)/eslint --max-warnings 0 --stdin --stdin-filename test/worker.js < ../../bench/internal/scenarios/workers/worker.mjs
	$(BIN)/prettier --log-level warn --check src test '*.js' '!src/gen'

generate: $(INSTALLED)
	$(BIN)/buf generate

dist/index.js: $(INSTALLED) tsconfig.json $(shell find src)
	rm -rf dist
	$(BIN)/tsc

$(INSTALLED): package.json package-lock.json
	npm ci --ignore-scripts

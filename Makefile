BUF_VERSION           := 1.66.0
GOLANGCI_LINT_VERSION := 2.12.2
NODE_VERSION          := 22

# These come built from conda-forge, which is minutes quicker than compiling them.
# To use your own: make lint BUF=$(which buf) GOLANGCI_LINT=$(which golangci-lint)
TOOLS         := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sessiond/tools
BUF           := $(TOOLS)/conda/buf-$(BUF_VERSION)/bin/buf
GOLANGCI_LINT := $(TOOLS)/conda/golangci-lint-$(GOLANGCI_LINT_VERSION)/bin/golangci-lint
NODE          := $(TOOLS)/conda/nodejs-$(NODE_VERSION)/bin/node

# The linter's cache holds absolute paths, which would be wrong in another checkout.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/.lint-cache

# For example: make test PACKAGES=./services/lease/... TESTFLAGS='-run Fencing -v'
PACKAGES  := work
TESTFLAGS :=

# SQLite is C translated to Go, and the race detector would slow it many times over to check code that is not ours.
# No package with Go's own locks or generics may be exempt: the linker shares those, and races would be invented.
# vet is left to the linter, which would only repeat it.
GO_TEST := go run -trimpath ./internal/testkit/testdb/withdbs go test -race -vet=off \
	-gcflags=modernc.org/...=-d=checkptr=0 -gcflags='modernc.org/sqlite/lib=-race=false -d=checkptr=0'

# The tests that build the binary use -trimpath, so with it the dependencies are compiled once for all.
SHARED_CACHE := GOFLAGS="$$(go env GOFLAGS) -trimpath"

.PHONY: build test test-sdks test-sharded test-redis test-postgres15 test-pgbouncer robustness soak lint generate check-generated
.PHONY: frameworks test-frameworks test-real-model
.PHONY: bench bench-timers bench-lists bench-publish bench-check
.DELETE_ON_ERROR:

build:
	go build -trimpath -o bin/sessiond ./cmd/sessiond

# Several tests build the binary. On a cold cache, each would compile all of it at the same time.
test: $(if $(filter work,$(PACKAGES)),build)
	$(GO_TEST) -timeout 40m $(TESTFLAGS) $(PACKAGES)

# The Python and TypeScript SDKs, the scenarios that all three clients share, and the console. They need Python, Node, Chromium and PostgreSQL.
test-sdks: export SESSIOND_BIN := $(abspath bin/sessiond)
test-sdks: build
	$(MAKE) -C internal/console browser
	$(MAKE) -C sdk/python test
	$(MAKE) -C sdk/typescript test
	$(SHARED_CACHE) $(MAKE) -C sdk/scenarios test
	$(MAKE) -C internal/console test
	$(MAKE) -C examples/fastapi-chat test

# The SDK runs on Node 20, but some of the frameworks need a later one.
test-frameworks test-real-model: export PATH := $(dir $(NODE)):$(PATH)
test-frameworks test-real-model: export SESSIOND_BIN := $(abspath bin/sessiond)
SCENARIOS := $(SHARED_CACHE) go test -tags scenarios -count=1 -vet=off -timeout 20m

frameworks: build $(NODE)
	$(MAKE) -C sdk/python setup
	$(MAKE) -C sdk/typescript build

# The adapters' own tests with their makers' suites, the scenarios that they share, and their pages.
test-frameworks: frameworks
	$(MAKE) -C internal/console browser
	$(MAKE) -C sdk/python test-frameworks
	$(MAKE) -C sdk/typescript test-frameworks
	cd sdk/scenarios && $(SCENARIOS) -parallel 6 ./frameworks
	$(SCENARIOS) ./test/docs -run Frameworks

# For example: make test-real-model MODEL_URL=http://127.0.0.1:8080/v1 MODEL=smollm2 FRAMEWORKS=langgraph,ai-7
FRAMEWORKS := langgraph
test-real-model: frameworks
	cd sdk/scenarios && $(SCENARIOS) ./frameworks -v -run RealModel -patience 10m -frameworks $(FRAMEWORKS) \
		-model-url '$(or $(MODEL_URL),$(error set MODEL_URL))' -model '$(or $(MODEL),$(error set MODEL))'

# The same tests, with MongoDB behind a mongos and its collections spread over two shards.
test-sharded:
	SESSIOND_TEST_MONGO_SHARDED=1 SESSIOND_TEST_MONGO_URL= $(GO_TEST) -timeout 60m $(TESTFLAGS) $(PACKAGES)

# The same tests, on Redis as one server or behind Sentinel, or on Valkey: make test-redis LAYOUT=sentinel
test-redis:
	SESSIOND_TEST_REDIS_URL= SESSIOND_TEST_REDIS_LAYOUT=$(LAYOUT) $(MAKE) test

# These two start a server of their own, whatever SESSIOND_TEST_POSTGRES_URL says.
test-postgres15:
	SESSIOND_TEST_POSTGRES_URL= SESSIOND_TEST_OLDEST_POSTGRES=1 $(MAKE) test

test-pgbouncer:
	SESSIOND_TEST_POSTGRES_URL= SESSIOND_TEST_PGBOUNCER=1 $(MAKE) test

# For example: make robustness BACKEND=postgres,redis SEED=7 TURNS=2000 FAULTS=40 RUN=Faults
# Seed 0 picks one. The race detector would leave time for few turns.
SEED    := 0
BACKEND := all
TURNS   := 20000
FAULTS  := 200
RUN     := Faults|RollingRestart|PlantedBugs|Takeover
SOAK    := 20m
HARNESS  = cd test/robustness && go test -trimpath -tags robustness -vet=off -timeout 0 -seed $(SEED) -backend '$(BACKEND)'

robustness:
	$(HARNESS) -run '$(RUN)' -turns $(TURNS) -faults $(FAULTS) $(TESTFLAGS)

soak: BACKEND := postgres
soak:
	$(HARNESS) -run Soak -soak $(SOAK) $(TESTFLAGS)

lint: $(GOLANGCI_LINT) $(BUF)
	$(SHARED_CACHE) $(GOLANGCI_LINT) run --allow-serial-runners $$(go list -m -f '{{.Dir}}/...')
	$(BUF) lint
	$(BUF) format --diff --exit-code
	$(MAKE) -C sdk/python lint
	$(MAKE) -C sdk/typescript lint
	$(MAKE) -C internal/console lint
	$(MAKE) -C examples/fastapi-chat lint

# bench/ is outside the workspace, so that its peers cannot raise the versions that everything else is tested with.
# For example: make bench BENCHFLAGS='--scenarios instant --only held,dbos --passes 5'
bench: build
	cd bench && GOWORK=off go run -trimpath . $(BENCHFLAGS)

# A million waiting sessions, and 10,000 timers that fall due together. For fewer: make bench-timers TESTFLAGS='-waiting 100000'
bench-timers:
	go run -trimpath ./internal/testkit/testdb/withdbs go test -trimpath -vet=off ./test/e2e -timeout 0 -run '^$$' -bench ManyTimers -benchtime 1x $(TESTFLAGS)

# The first page of a list among a million sessions. For fewer: make bench-lists TESTFLAGS='-sessions 20000'
bench-lists:
	go run -trimpath ./internal/testkit/testdb/withdbs go test -trimpath -vet=off -p 1 ./services/records/internal/store ./services/idempotency -timeout 0 -run '^$$' -bench FirstPage -sessions 1000000 $(TESTFLAGS)

bench-publish:
	cd bench && GOWORK=off go run -trimpath . publish

bench-check: $(GOLANGCI_LINT)
	cd bench && GOWORK=off $(SHARED_CACHE) $(GOLANGCI_LINT) run --allow-serial-runners
	cd bench && GOWORK=off $(SHARED_CACHE) go test -vet=off ./internal/report ./internal/scenarios

generate: $(BUF)
	$(BUF) generate
	$(SHARED_CACHE) go generate work
	$(MAKE) -C sdk/python generate
	$(MAKE) -C sdk/typescript generate
	$(MAKE) -C internal/console generate
	$(MAKE) -C examples/fastapi-chat generate

check-generated:
	scripts/check-unchanged $(MAKE) generate

CONDA_INSTALL := micromamba create --yes --quiet --override-channels --channel conda-forge --prefix

$(BUF):
	$(CONDA_INSTALL) $(dir $(@D)) buf=$(BUF_VERSION)

$(GOLANGCI_LINT):
	$(CONDA_INSTALL) $(dir $(@D)) golangci-lint=$(GOLANGCI_LINT_VERSION)

$(NODE):
	$(CONDA_INSTALL) $(dir $(@D)) nodejs=$(NODE_VERSION)

include compat.mk

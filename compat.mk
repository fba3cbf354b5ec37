# See docs/compatibility.md.

APIDIFF_VERSION := v0.0.0-20261211212107-2c960c75c82f
APIDIFF         := $(TOOLS)/go/apidiff-$(APIDIFF_VERSION)/apidiff

PROTO_BASELINE := testdata/api/protos.binpb
GO_BASELINES   := testdata/api/go
# gen/ is left to the protos' check.
PUBLIC_GO      := ./client/... ./libs/...

# -trimpath also keeps this machine's paths out of the baselines.
RUN_APIDIFF := $(SHARED_CACHE) $(APIDIFF)

.PHONY: check-compatible check-compatible-protos check-compatible-go freeze-api freeze-data

check-compatible: check-compatible-protos check-compatible-go

check-compatible-protos: $(BUF)
	$(BUF) breaking --against $(PROTO_BASELINE)

# It goes by the baselines, so a removed package fails and a new one passes. apidiff exits with 0 whatever it finds.
check-compatible-go: $(APIDIFF)
	@baselines=$$(find $(GO_BASELINES) -name '*.apidiff') && test -n "$$baselines" || exit 1; \
	status=0; \
	for baseline in $$baselines; do \
		package=$${baseline#$(GO_BASELINES)/}; package=./$${package%.apidiff}; \
		echo "apidiff $$package"; \
		breaks=$$($(RUN_APIDIFF) -incompatible $$baseline $$package) && test -z "$$breaks" || { echo "$$breaks"; status=1; }; \
	done; \
	exit $$status

freeze-api: $(BUF) $(APIDIFF)
	rm -rf $(GO_BASELINES)
	@set -e; module=$$(GOWORK=off go list -m); packages=$$(go list $(PUBLIC_GO)); \
	for package in $$packages; do \
		case $$package/ in */internal/*) continue;; esac; \
		baseline=$(GO_BASELINES)/$${package#$$module/}.apidiff; \
		echo "apidiff -w $$baseline"; \
		mkdir -p $$(dirname $$baseline); \
		$(RUN_APIDIFF) -w $$baseline $$package; \
	done
	$(BUF) build --exclude-source-info --output $(PROTO_BASELINE)

# Without CI=true, a backend whose server is missing would be skipped and keep its old dump.
freeze-data:
	CI=true $(GO_TEST) ./test/upgrade -run '^TestFreeze$$' -freeze

# Installed apart from the module, whose users would inherit a tool's dependencies.
$(APIDIFF):
	GOBIN=$(@D) go install -trimpath golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)

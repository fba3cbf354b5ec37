package architecture

import (
	"go/ast"
	"regexp"
	"slices"
	"strings"
)

const (
	bellKindFolder   = "services/gateway/internal/bellkind/"
	protocolFolder   = "services/gateway/internal/protocol/"
	simulationFolder = "services/gateway/internal/simulation/"
)

// layers lists what of this module the code under each folder may import, beside itself.
var layers = map[string][]string{
	protocolFolder:                       {"gen/", "internal/contract/", bellKindFolder},
	"services/gateway/internal/workers/": {"gen/", "internal/contract/", bellKindFolder},
	"services/gateway/internal/wake/":    {"gen/", "internal/contract/", bellKindFolder},
	"services/gateway/internal/admit/":   {"gen/", "internal/contract/", "internal/auth/", "internal/storage/batch/", "internal/telemetry/", "internal/transport/"},
	"services/gateway/internal/webhook/": {"gen/", "internal/auth/secretfile/", "internal/telemetry/"},
	"internal/storage/":                  {},
	"internal/contract/":                 {"gen/aimon/session/v1/", "libs/"},
	"internal/transport/replicas/":       {"internal/contract/"},
	"client/":                            {"gen/aimon/session/v1/", "libs/", "internal/contract/", "internal/transport/replicas/"},
}

// The product is under these folders. The rest is tests, and their tools.
var product = regexp.MustCompile(`^(client|cmd|libs|services|internal/(app|auth|cli|console|contract|storage|telemetry|transport))/`)

// A service's folder has one package for tests, which runs the service in memory.
var inMemoryService = regexp.MustCompile(`^services/\w+/\w+test/`)

func importsAgainstTheLayers(s source) bool {
	if s.syntax == nil || s.isTest() {
		return false
	}
	return slices.ContainsFunc(s.imports(), func(imported string) bool {
		imported, own := strings.CutPrefix(imported+"/", module)
		within := func(folder string) bool { return strings.HasPrefix(imported, folder) }
		for folder, allowed := range layers {
			if own && strings.HasPrefix(s.path, folder) && !within(folder) && !slices.ContainsFunc(allowed, within) {
				return true
			}
		}
		forTests := within("internal/testkit/") || within("test/") || inMemoryService.MatchString(imported)
		return own && forTests && product.MatchString(s.path) && !inMemoryService.MatchString(s.path)
	})
}

var (
	transportPackage = regexp.MustCompile(`^(net|os|connectrpc\.com|golang\.org/x/sync)(/|$)`)
	clockCall        = regexp.MustCompile(`\b(time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)|timestamppb\.Now|context\.With(Timeout|Deadline))\b`)
)

func protocolActsByItself(s source) (found bool) {
	if s.syntax == nil || s.isTest() || !strings.HasPrefix(s.path, protocolFolder) {
		return false
	}
	ast.Inspect(s.syntax, func(node ast.Node) bool {
		_, starts := node.(*ast.GoStmt)
		found = found || starts
		return true
	})
	return found || clockCall.MatchString(s.text) || slices.ContainsFunc(s.imports(), transportPackage.MatchString)
}

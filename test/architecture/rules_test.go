// Package architecture holds the tests of rules that the compiler cannot check.
package architecture

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

const module = "aimon.example/sessiond.git/"

// A source is one file of the project. syntax is set for Go.
type source struct {
	path, text string
	syntax     *ast.File
}

func (s source) isTest() bool { return strings.HasSuffix(s.path, "_test.go") }

func (s source) imports() (paths []string) {
	for _, spec := range s.syntax.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		paths = append(paths, imported)
	}
	return paths
}

// A rule says whether a file breaks it. planted holds files that do, which show that the rule can fail.
type rule struct {
	broken  func(source) bool
	planted map[string]string
}

var rules = map[string]rule{
	// A record is durable and a live session is not. A bare name would not say which of them it means.
	"no type is called Session or AgentSession": {
		broken: declaresBannedName,
		planted: map[string]string{
			"client/a.go":   "package client\ntype (\n\tSession struct{}\n)",
			"client/b.go":   "package client\nfunc f() { type AgentSession = int }",
			"proto/a.proto": "message Outer {\n  message Session {}\n}",
			"sdk/a.py":      "class AgentSession:\n    pass",
			"sdk/a.ts":      "export interface Session {}",
			"sdk/b.ts":      "class Session implements Other {}",
			"sdk/a.js":      "class AgentSession extends Other {}",
		},
	},
	"only WriteRecord sends a write to the records service": {
		broken: writesRecordElsewhere,
		planted: map[string]string{
			"services/gateway/internal/protocol/a.go": "package protocol\nfunc (p *Protocol) shortcut() { p.records.Write(nil, nil) }",
			"services/gateway/internal/protocol/b.go": "package protocol\nfunc (p *Protocol) alias() { r := p.records; r.Write(nil, nil) }",
			"services/gateway/internal/api/a.go":      "package api\nvar records recordsv1.RecordStoreServiceClient",
			"internal/cli/a.go":                       "package cli\nimport _ \"" + module + "gen/aimon/session/records/v1\"",
		},
	},
	"imports point one way": {
		broken: importsAgainstTheLayers,
		planted: map[string]string{
			"services/gateway/internal/protocol/a.go": "package protocol\nimport _ \"" + module + "services/gateway/internal/wake\"",
			"services/gateway/internal/protocol/b.go": "package protocol\nimport _ \"" + module + "internal/auth\"",
			"services/gateway/internal/wake/a.go":     "package wake\nimport _ \"" + module + "services/gateway/internal/admit\"",
			"internal/storage/backend/a.go":           "package backend\nimport _ \"" + module + "gen/aimon/session/lease/v1\"",
			"internal/contract/check/a.go":            "package check\nimport _ \"" + module + "internal/storage/cas\"",
			"client/a.go":                             "package client\nimport _ \"" + module + "internal/telemetry\"",
			"services/lease/a.go":                     "package lease\nimport _ \"" + module + "services/lease/leasetest\"",
			"internal/app/a.go":                       "package app\nimport _ \"" + module + "internal/testkit/testdb\"",
		},
	},
	"the protocol has no transport, goroutine or clock of its own": {
		broken: protocolActsByItself,
		planted: map[string]string{
			"services/gateway/internal/protocol/a.go": "package protocol\nimport _ \"net/http\"",
			"services/gateway/internal/protocol/b.go": "package protocol\nimport _ \"connectrpc.com/connect/v2\"",
			"services/gateway/internal/protocol/c.go": "package protocol\nfunc f() { go f() }",
			"services/gateway/internal/protocol/d.go": "package protocol\nvar began = time.Now()",
		},
	},
	"no service imports another, or another's API": {
		broken: importsAnotherService,
		planted: map[string]string{
			"services/inbox/a.go":        "package inbox\nimport _ \"" + module + "services/lease\"",
			"services/inbox/b.go":        "package inbox\nimport _ \"" + module + "gen/aimon/session/lease/v1\"",
			"services/gateway/a.go":      "package gateway\nimport _ \"" + module + "services/lease\"",
			"services/gateway/a_test.go": "package gateway\nimport _ \"" + module + "services/lease/leasetest\"",
		},
	},
	"the libraries do no I/O and know nothing of the servers": {
		broken: libraryReachesOut,
		planted: map[string]string{
			"libs/codec/a.go": "package codec\nimport _ \"net/http\"",
			"libs/codec/b.go": "package codec\nimport _ \"" + module + "internal/contract/keys\"",
		},
	},
}

var bannedDeclaration = regexp.MustCompile(`\b(message|enum|service|class|interface|type)\s+(Agent)?Session\b\s*([{(:=<]|extends\b|implements\b)`)

func declaresBannedName(s source) (found bool) {
	if s.syntax == nil {
		return bannedDeclaration.MatchString(s.text)
	}
	ast.Inspect(s.syntax, func(node ast.Node) bool {
		if spec, ok := node.(*ast.TypeSpec); ok && (spec.Name.Name == "Session" || spec.Name.Name == "AgentSession") {
			found = true
		}
		return true
	})
	return found
}

// writesRecordElsewhere allows the records API in the gateway alone, and its whole client in the protocol alone. There the
// client may be used only by calling a method on it, so that it cannot be handed to code that this rule does not see.
func writesRecordElsewhere(s source) (found bool) {
	if s.syntax == nil || s.isTest() || strings.HasPrefix(s.path, "services/records/") {
		return false
	}
	if !strings.HasPrefix(s.path, "services/gateway/") {
		return slices.Contains(s.imports(), module+"gen/aimon/session/records/v1")
	}
	if !strings.HasPrefix(s.path, protocolFolder) {
		return s.path != "services/gateway/module.go" && strings.Contains(s.text, "RecordStoreServiceClient")
	}
	for _, declaration := range s.syntax.Decls {
		function, ok := declaration.(*ast.FuncDecl)
		if !ok || function.Name.Name == "New" || function.Name.Name == "WriteRecord" {
			continue
		}
		ast.PreorderStack(function, nil, func(node ast.Node, parents []ast.Node) bool {
			if field, ok := node.(*ast.SelectorExpr); ok && field.Sel.Name == "records" {
				method, called := parents[len(parents)-1].(*ast.SelectorExpr)
				found = found || !called || method.Sel.Name == "Write"
			}
			return true
		})
	}
	return found
}

var serviceOrItsAPI = regexp.MustCompile(`^` + regexp.QuoteMeta(module) + `(?:services/(\w+)|gen/aimon/session/(\w+)/v1)`)

func importsAnotherService(s source) bool {
	folders := strings.Split(s.path, "/")
	if s.syntax == nil || folders[0] != "services" {
		return false
	}
	own := folders[1]
	return slices.ContainsFunc(s.imports(), func(imported string) bool {
		match := serviceOrItsAPI.FindStringSubmatch(imported)
		if match == nil {
			return false
		}
		if s.isTest() && strings.HasPrefix(s.path, simulationFolder) && inMemoryService.MatchString(strings.TrimPrefix(imported, module)+"/") {
			return false
		}
		code, api := match[1], match[2]
		return (code != "" && code != own) || (api != "" && api != own && own != "gateway")
	})
}

func libraryReachesOut(s source) bool {
	if s.syntax == nil || s.isTest() || !strings.HasPrefix(s.path, "libs/") {
		return false
	}
	return slices.ContainsFunc(s.imports(), func(imported string) bool {
		root, _, _ := strings.Cut(imported, "/")
		return root == "os" || root == "net" || root == "database" ||
			(strings.HasPrefix(imported, module) && !strings.HasPrefix(imported, module+"libs/"))
	})
}

func readSources(t *testing.T, tree fs.FS) (sources []source) {
	t.Helper()
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "node_modules" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case entry.IsDir() || !slices.Contains([]string{".go", ".proto", ".py", ".ts", ".js"}, path.Ext(name)):
			return nil
		}
		text, err := fs.ReadFile(tree, name)
		file := source{path: name, text: string(text)}
		if err == nil && path.Ext(name) == ".go" {
			file.syntax, err = parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
		}
		sources = append(sources, file)
		return err
	})
	require.NoError(t, err)
	return sources
}

func TestTheProjectKeepsEachRule(t *testing.T) {
	t.Parallel()
	sources := readSources(t, os.DirFS("../.."))
	require.True(t, slices.ContainsFunc(sources, func(s source) bool { return strings.Contains(s.text, "p.records.Write(") && !s.isTest() }),
		"the one write path has moved, so its rule guards nothing")
	for name, rule := range rules {
		for _, file := range sources {
			if rule.broken(file) {
				t.Errorf("%s breaks the rule that %s", file.path, name)
			}
		}
	}
}

func TestEachRuleCatchesItsPlantedViolations(t *testing.T) {
	t.Parallel()
	for name, rule := range rules {
		require.NotEmpty(t, rule.planted, name)
		for file, text := range rule.planted {
			sources := readSources(t, fstest.MapFS{file: {Data: []byte(text)}})
			require.True(t, rule.broken(sources[0]), "%s: %s", name, file)
		}
	}
}

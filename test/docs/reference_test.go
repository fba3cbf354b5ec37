package docs

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var (
	declaredReason = regexp.MustCompile(`Reason\{"(\w+)", connect\.Code(\w+)\}`)
	reasonRow      = regexp.MustCompile("(?m)^\\| `(\\w+)` \\| (\\w+) \\|")
	methodRow      = regexp.MustCompile("(?m)^\\| `([A-Z][a-z]\\w+)` \\|")
)

func TestTheAPIPageListsEveryReasonWithItsCode(t *testing.T) {
	t.Parallel()
	codes := func(pattern *regexp.Regexp, text string) map[string]string {
		byReason := map[string]string{}
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			byReason[match[1]] = strings.ToLower(strings.ReplaceAll(match[2], "_", ""))
		}
		return byReason
	}
	declared := codes(declaredReason, read(t, "internal/contract/fault/fault.go"))
	require.NotEmpty(t, declared)
	require.Equal(t, declared, codes(reasonRow, section(t, read(t, "docs/api.md"), "Errors")))
}

func TestTheAPIPageListsEveryMethod(t *testing.T) {
	t.Parallel()
	page := read(t, "docs/api.md")
	public := new(sessionv1.Turn).ProtoReflect().Descriptor().ParentFile().Package()
	protoregistry.GlobalFiles.RangeFilesByPackage(public, func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			var declared, listed []string
			for j := range service.Methods().Len() {
				declared = append(declared, string(service.Methods().Get(j).Name()))
			}
			for _, row := range methodRow.FindAllStringSubmatch(section(t, page, string(service.Name())), -1) {
				listed = append(listed, row[1])
			}
			require.ElementsMatch(t, declared, listed, service.Name())
		}
		return true
	})
}

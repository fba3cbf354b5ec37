package client_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestClientImportsNothingOfTheServer(t *testing.T) {
	t.Parallel()
	output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	for _, dependency := range strings.Fields(string(output)) {
		if name, ours := strings.CutPrefix(dependency, "aimon.example/sessiond.git/"); ours {
			assert.Regexp(t, `^(client$|gen/aimon/session/v1$|libs/|internal/contract/|internal/transport/replicas$)`, name)
		}
	}
}

package docs

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

var (
	placeholder  = regexp.MustCompile(`// example: (.+)`)
	shownGateway = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
)

func TestTheGoExamplesRun(t *testing.T) {
	t.Parallel()
	url := apptest.Start(t, testdb.SQLite(t)).URL
	program := buildGoExamples(t, url)
	command := func(t *testing.T, name string) *exec.Cmd {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		t.Cleanup(cancel)
		cmd := exec.CommandContext(ctx, program, name)
		cmd.Env, cmd.Stderr = []string{"SESSIOND_URL=" + url}, t.Output()
		return cmd
	}

	t.Run("README", func(t *testing.T) {
		worker := command(t, "readme")
		require.NoError(t, worker.Start())
		t.Cleanup(func() { _ = worker.Wait() })
		output, err := runScript(t, url, "sessiond submit --agent shout readme hello; sessiond show readme")
		require.NoError(t, err)
		require.Regexp(t, outputPattern("HELLO\n[1] user\nhello\n[2] assistant\nHELLO"), withoutSpace(output))
	})

	t.Run("guide", func(t *testing.T) {
		output, err := command(t, "guide").Output()
		require.NoError(t, err, "%s", output)
		require.Equal(t, []string{
			"HELLO", client.TurnSucceeded.String(),
			"again after 2 messages",
			"tools in eu", "TOKEN_BUDGET_EXCEEDED",
			"started findings",
			"Refund order 7?", "refunding order 7", "Sent R-1",
		}, strings.Split(strings.TrimSpace(string(output)), "\n"))
	})
}

// buildGoExamples makes one program of all the blocks, since linking is what takes the time.
func buildGoExamples(t *testing.T, url string) string {
	readme := strings.Replace(read(t, "README.md"), "func main()", "func readme()", 1)
	unused := blocks(readme+read(t, "docs/go-client.md"), "go")
	source := placeholder.ReplaceAllStringFunc(read(t, "test/docs/testdata/guide.go.tmpl"), func(comment string) string {
		text := placeholder.FindStringSubmatch(comment)[1]
		i := slices.IndexFunc(unused, func(block string) bool { return strings.Contains(block, text) })
		require.NotEqual(t, -1, i, "no block has %q", text)
		block := unused[i]
		unused = slices.Delete(unused, i, i+1)
		return shownGateway.ReplaceAllString(block, url)
	})
	require.Empty(t, unused, "testdata/guide.go.tmpl has no place for these blocks")

	program := filepath.Join(t.TempDir(), "guide")
	require.NoError(t, os.WriteFile(program+".go", []byte(source), 0o600))
	output, err := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-ldflags=-s -w", "-o", program, program+".go").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return program
}

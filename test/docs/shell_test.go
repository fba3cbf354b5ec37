package docs

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/cli"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// The scripts find this executable on their PATH under the command's name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "sessiond" {
		os.Exit(cli.Main(os.Args[1:]))
	}
	m.Run()
}

func TestTheShellExamplesRun(t *testing.T) {
	t.Parallel()
	readme := read(t, "README.md")
	shellFunctions, _, _ := strings.Cut(read(t, "docs/api.md"), "## Conventions")
	for name, text := range map[string]string{
		"README CLI":    section(t, readme, "A first turn from the CLI"),
		"README curl":   section(t, readme, "A first turn with curl"),
		"API":           read(t, "docs/api.md"),
		"Files":         shellFunctions + read(t, "docs/files.md"),
		"Durable turns": shellFunctions + read(t, "docs/durable-turns.md"),
		"Conversations": read(t, "docs/conversations.md"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testdb.Each(t, func(t *testing.T, store string) {
				checkExamples(t, apptest.Start(t, store).URL, text)
			})
		})
	}
}

func TestAFailedCallStopsAScriptEvenInAPipeline(t *testing.T) {
	t.Parallel()
	url := apptest.Start(t, testdb.SQLite(t)).URL
	_, err := runScript(t, url, `x=$(curl -s --fail "$SESSIOND_URL/missing" | cat); true`)
	require.Error(t, err)
}

// checkExamples runs the sh blocks in one shell. A text block shows the output of the sh block before it.
func checkExamples(t *testing.T, url, text string) {
	const separator = "\x1e"
	var script strings.Builder
	var shown []string
	for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
		switch language, content := block[1], block[2]; language {
		case "sh":
			script.WriteString(content + "printf '" + separator + "'\n")
			shown = append(shown, "")
		case "text":
			shown[len(shown)-1] = content
		}
	}
	require.NotEmpty(t, shown, "there is no example")

	output, err := runScript(t, url, script.String())
	require.NoError(t, err, output)
	outputs := strings.Split(output, separator)
	require.Len(t, outputs, len(shown)+1)
	for i, want := range shown {
		require.Regexp(t, outputPattern(want), withoutSpace(outputs[i]))
	}
}

// outputPattern lets "..." and line breaks stand for anything.
func outputPattern(shown string) string {
	shown = withoutSpace(strings.ReplaceAll(shown, "\n", "..."))
	return strings.ReplaceAll(regexp.QuoteMeta(shown), `\.\.\.`, ".*")
}

// Protobuf's JSON varies its spaces from one build to the next.
func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }

// POSIX sh overlooks a failure early in a pipeline, so curl ends the script itself.
const prelude = `curl() { command curl "$@" || kill $$; }` + "\n"

func runScript(t *testing.T, url, script string) (stdout string, err error) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.Symlink(self, filepath.Join(dir, "sessiond")))

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	// The trap ends what a failing script has left in the background.
	script = "trap 'kill ${!:-} 2>/dev/null || true; wait' EXIT\n" + prelude + strings.ReplaceAll(script, client.DefaultURL, url)
	shell := exec.CommandContext(ctx, "sh", "-euc", script)
	shell.Dir, shell.Stderr = dir, t.Output()
	// No proxy, .curlrc or SESSIOND_ variable of the developer's applies.
	shell.Env = []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "HOME=" + dir, "SESSIOND_URL=" + url}
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
	output, err := shell.Output()
	return string(output), err
}

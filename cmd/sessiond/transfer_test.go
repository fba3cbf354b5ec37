//go:build unix

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/apptest"
)

// documentedExport returns the sample file of docs/cli.md.
func documentedExport(t *testing.T) string {
	page, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	return string(regexp.MustCompile(`(?m)(^\{"format".*\n)+`).Find(page))
}

func TestExportAndImportMoveSessionsThroughAFile(t *testing.T) {
	t.Parallel()
	source, _ := withServer(t)
	target, _ := withServer(t)
	imported := source.pipe(documentedExport(t), "import").exits(0)
	require.Equal(t, "sessiond: imported 1 session, 1 message, 1 turn and 1 task\n", imported.stderr.String(), "no progress, off a terminal")

	file := filepath.Join(t.TempDir(), "all.jsonl")
	exported := source.run(0, "export", file)
	require.Empty(t, exported.stdout.String())
	require.Contains(t, exported.stderr.String(), `not in this export: tenants other than "default", events`)
	info, err := os.Stat(file)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())

	target.onTerminal("import", file).exits(0).prints(`^\rimported \d sessions?, .*\rsessiond: imported 1 session`)
	require.Contains(t, target.run(0, "import", file).stderr.String(), "1 session and 1 task exist and were skipped")
	require.Equal(t, source.output("export"), target.output("export"))
	require.Contains(t, target.run(1, "export", "--session=typo").stderr.String(), `there is no session "typo"`)
	require.Contains(t, target.run(0, "export", "--owner=ann").stderr.String(), "exported 0 sessions")
	require.Contains(t, target.run(2, "export", "--owner=").stderr.String(), "--owner is empty")
	require.Contains(t, target.pipe("\n{}", "import").exits(1).stderr.String(), "line 2: ")
}

func TestAFailedExportLeavesTheOldFileAlone(t *testing.T) {
	t.Parallel()
	gone, dir := apptest.Start(t, "sqlite::memory:"), t.TempDir()
	gone.Stop()
	file := filepath.Join(dir, "all.jsonl")
	require.NoError(t, os.WriteFile(file, []byte("yesterday's"), 0o600))

	newShell(t).run(5, "export", "--url", gone.URL, file)
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Equal(t, "yesterday's", string(content))
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, files, 1)
}

package testdb

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// SQLite returns the store URL of a file that does not exist yet, in a folder
// that is removed when the test ends.
func SQLite(t testing.TB) string {
	t.Helper()
	return "sqlite:" + filepath.Join(t.TempDir(), "sessiond.db")
}

// SQLiteBytes returns the content of every file in the folder of a store that SQLite made.
// Another process reads them, since closing a file drops every lock that this process has on it.
func SQLiteBytes(t testing.TB, storeURL string) []byte {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(filepath.Dir(strings.TrimPrefix(storeURL, "sqlite:")), "*"))
	require.NoError(t, err)
	content, err := exec.CommandContext(t.Context(), "cat", files...).Output()
	require.NoError(t, err)
	return content
}

package testdb

import (
	"path/filepath"
	"testing"
)

// SQLite returns the store URL of a file that does not exist yet, in a folder
// that is removed when the test ends.
func SQLite(t testing.TB) string {
	t.Helper()
	return "sqlite:" + filepath.Join(t.TempDir(), "sessiond.db")
}

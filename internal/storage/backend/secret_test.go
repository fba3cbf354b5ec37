package backend_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func saved(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestASecretComesFromAFileAndStaysOutOfTheRemedy(t *testing.T) {
	t.Parallel()
	const password = " p@ss/w:rd?#%41+&é "
	role, storeURL := testdb.PostgresRole(t, password), testdb.PostgresDatabase(t)
	whole := edited(t, storeURL, func(u *url.URL) { u.User = url.UserPassword(role, password) })
	bare := edited(t, storeURL, func(u *url.URL) { u.User = url.User(role) })

	for name, save := range map[string]func(string) string{
		"plain":   func(s string) string { return s },
		"newline": func(s string) string { return s + "\n" },
		"Notepad": func(s string) string { return "\ufeff" + s + "\r\n\r\n" },
		"PowerShell": func(s string) string {
			wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s + "\r\n")
			require.NoError(t, err)
			return wide
		},
	} {
		withFile := bare + "&password_file=" + saved(t, save(password))
		for _, flag := range []string{"file:" + saved(t, save(whole)), withFile, "file:" + saved(t, save(withFile))} {
			db := servicetest.Open(t, flag)
			require.Equal(t, role, value[string](t, db, `SELECT current_user`), name)
			require.ErrorContains(t, sqlSchema(first).Require(t.Context(), db), "sessiond migrate --store '"+flag+"'", name)
		}
	}
}

func TestABadSecretFileIsExplainedWithoutItsContent(t *testing.T) {
	t.Parallel()
	const base = "postgres://u@127.0.0.1/db?password_file="
	for text, want := range map[string]string{
		"file:" + filepath.Join(t.TempDir(), "absent"):                  "no such file",
		"file:" + t.TempDir():                                           "is a directory",
		"file:" + saved(t, "\ufeff\r\n"):                                "is empty",
		"file:" + saved(t, "hunter2:x"):                                 "does not hold a store URL",
		"file:" + saved(t, "file:hunter2"):                              "does not hold a store URL",
		base + saved(t, "hunter2\nhunter2\n"):                           "one line",
		base + saved(t, strings.Repeat("hunter2", 10_000)):              "one line",
		base + saved(t, "x") + "&password=hunter2":                      "keep one",
		"postgres://u:hunter2@127.0.0.1?password_file=" + saved(t, "x"): "keep one",
	} {
		_, err := backend.ParseURL(text)
		require.ErrorContains(t, err, want, text)
		require.NotContains(t, err.Error(), "hunter2", text)
	}
}

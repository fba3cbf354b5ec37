package backend_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
)

func TestURLsAreTakenAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]backend.Kind{
		"sqlite:a.db":                 backend.KindSQLite,
		" SQLite::memory:\r\n":        backend.KindSQLite, //nolint:gocritic // The spaces are the point.
		"postgresql://host/db":        backend.KindPostgres,
		"POSTGRES://a:1,b:2/db?x=y\n": backend.KindPostgres,
	} {
		url, err := backend.ParseURL(text)
		require.NoError(t, err, text)
		require.Equal(t, want, url.Kind())
	}
}

func TestABadURLIsExplainedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"host=127.0.0.1 password=hunter2":                           "no scheme",
		"mysql://u:hunter2@127.0.0.1/db":                            `unknown scheme "mysql"`,
		"postgres:u:hunter2@127.0.0.1/db":                           "postgres://",
		"postgres://u:hunter2@127.0.0.1:port/db":                    "port",
		"postgres://u:hunter2/x@127.0.0.1/db":                       "percent-encode",
		"postgres://u:x@hunter2@127.0.0.1/db":                       "percent-encode",
		"postgres://u:hunter2%zz@127.0.0.1/db":                      "not valid",
		"postgres://127.0.0.1/db?password=hunter2&sslmode=perhaps":  "sslmode",
		"postgres://127.0.0.1/db?sslpassword=hunter2&sslmode=maybe": "sslmode",
		"sqlite:":               "names no file",
		"sqlite:a.db?mode=ro":   "no parameters",
		"sqlite:no/such/dir.db": "no such file",
	} {
		url, err := backend.ParseURL(text)
		if err == nil {
			_, err = new(backend.Pools).Open(t.Context(), url)
		}
		require.ErrorContains(t, err, want, text)
		require.NotContains(t, err.Error(), "hunter2", text)
	}
}

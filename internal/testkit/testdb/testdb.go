// Package testdb gives each test a fresh, empty, unmigrated store on a real
// database.
//
// Stores on a database server live on a shared one that an environment
// variable names; `make test` starts it. A test whose server is missing is
// skipped, except in CI, where it fails.
package testdb

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"aimon.example/sessiond.git/internal/testkit/testdb/internal/dbserver"
)

var backends = []struct {
	name     string
	newStore func(testing.TB) string
}{
	{"sqlite", SQLite},
	{"postgres", postgresOrPooler},
	{"mongo", Mongo},
	{"redis", Redis},
}

// Each runs test as a parallel subtest for each backend, on a store of its own.
func Each(t *testing.T, test func(t *testing.T, storeURL string)) {
	t.Helper()
	for _, backend := range backends {
		t.Run(backend.name, func(t *testing.T) {
			t.Parallel()
			test(t, backend.newStore(t))
		})
	}
}

func sharedServerURL(t testing.TB, variable string) string {
	t.Helper()
	serverURL := os.Getenv(variable)
	if serverURL == "" {
		skipOutsideCI(t, variable+" is not set: run `make test`, which starts the server")
	}
	return serverURL
}

func skipOutsideCI(t testing.TB, reason string) {
	t.Helper()
	if dbserver.Required() {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// uniqueName returns an identifier that needs no quoting in any database.
func uniqueName() string {
	return "test_" + strings.ToLower(rand.Text())
}

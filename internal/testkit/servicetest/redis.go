package servicetest

import (
	"context"
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
)

// RedisKeys returns the type of each key under the store's prefix, by the rest of its name.
func RedisKeys(t testing.TB, db *backend.Redis) map[string]string {
	t.Helper()
	var mu sync.Mutex
	types := map[string]string{}
	require.NoError(t, db.ScanNames(t.Context(), "", func(ctx context.Context, name string) (err error) {
		mu.Lock()
		defer mu.Unlock()
		types[name], err = db.Type(ctx, db.Key(name)).Result()
		return err
	}))
	return types
}

// RequireFrozenRedis fails unless the store has exactly those keys, of those types, apart from the markers that services share.
//
// Renaming a key, or hashing an id to another tag, passes every other test and then finds nothing in an existing database.
func RequireFrozenRedis(t *testing.T, db *backend.Redis, types map[string]string) {
	t.Helper()
	found := RedisKeys(t, db)
	maps.DeleteFunc(found, func(name, _ string) bool { return strings.HasPrefix(name, "marker:") })
	require.Equal(t, types, found, "stored names are frozen: a change here needs a data migration")
}

// RequireRedisFields fails unless a hash has exactly those fields.
func RequireRedisFields(t *testing.T, db *backend.Redis, name string, fields ...string) {
	t.Helper()
	found, err := db.HKeys(t.Context(), db.Key(name)).Result()
	require.NoError(t, err)
	require.ElementsMatch(t, fields, found, "the fields of %s are frozen", name)
}

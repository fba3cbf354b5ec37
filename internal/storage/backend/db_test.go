package backend_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestAPoolHasTheGivenSizeUnlessItsURLSetsOne(t *testing.T) {
	t.Parallel()
	for parameter, newStore := range map[string]func(testing.TB) string{
		"pool_max_conns": testdb.Postgres, "MAXPOOLSIZE": testdb.Mongo, "pool_size": testdb.Redis,
	} {
		t.Run(parameter, func(t *testing.T) {
			t.Parallel()
			limit := func(storeURL string, maxConnections int) int {
				location, err := backend.ParseURL(storeURL)
				require.NoError(t, err)
				pools := backend.Pools{MaxConnections: maxConnections}
				defer pools.Close()
				db, err := pools.Open(t.Context(), location)
				require.NoError(t, err)
				_, limit := db.Connections()
				return limit
			}
			storeURL := newStore(t)
			require.Equal(t, 20, limit(storeURL, 0))
			require.Equal(t, 3, limit(storeURL, 3))
			require.Equal(t, 7, limit(storeURL+"&"+parameter+"=7", 3))
		})
	}
}

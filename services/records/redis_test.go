package records_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/backend"
	"aimon.example/sessiond.git/internal/service/servicetest"
)

func storedRedisBytes(t *testing.T, db *backend.Redis) (total int64) {
	t.Helper()
	for name := range servicetest.RedisKeys(t, db) {
		size, err := db.MemoryUsage(t.Context(), db.Key(name), 0).Result()
		require.NoError(t, err)
		total += size
	}
	return total
}

package lease_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// The transaction stands for an ExtendWorker that passed its test in time, and has yet to commit.
func TestPostgresWaitsForAnUncommittedExtensionBeforeItCallsAWorkerExpired(t *testing.T) {
	t.Parallel()
	for name, seesLive := range map[string]func(leases) bool{
		"FindHolder":   func(l leases) bool { return l.holder("s") != nil },
		"TryAcquire":   func(l leases) bool { return l.acquire("s", "rival", long) == nil },
		"ExtendWorker": func(l leases) bool { return l.extendWorker("w", long) },
		"Forget": func(l leases) bool {
			l.forget([]string{"w"})
			return len(l.held("w")) == 1
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := start(t, testdb.Postgres(t))
			ctx, db := t.Context(), servicetest.Open(t, l.url).Postgres
			l.open("w")
			l.acquireFor("s", "a", "w")
			_, err := db.Exec(ctx, `UPDATE worker_lease SET expires_at = now() - interval '1 second'`)
			require.NoError(t, err)
			extension, err := db.Begin(ctx)
			require.NoError(t, err)
			defer extension.Rollback(ctx) //nolint:errcheck // It fails after the commit.
			var pid int
			require.NoError(t, extension.QueryRow(ctx, `UPDATE worker_lease SET expires_at = now() + $1 RETURNING pg_backend_pid()`, time.Hour).Scan(&pid))

			l.requireNoneExpired()
			answer := make(chan bool, 1)
			go func() { answer <- seesLive(l) }()
			l.await(func() (blocked bool) {
				err := db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE $1 = ANY (pg_blocking_pids(pid)))`, pid).Scan(&blocked)
				return err != nil || blocked || len(answer) > 0
			})
			require.NoError(t, extension.Commit(ctx))
			require.True(t, <-answer)
		})
	}
}

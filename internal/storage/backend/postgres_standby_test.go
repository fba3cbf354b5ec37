package backend_test

import (
	"context"
	"net/url"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

const waitingForStandby = ` FROM pg_stat_activity WHERE wait_event = 'SyncRep'`

// A replicated database is reached by a role that has no privileges, and whose settings would hide the standby.
type replicated struct {
	*testing.T
	primary, standby *testdb.PostgresServer
	url              string
}

func eachReplicatedRoute(t *testing.T, test func(r replicated)) {
	for name, pooled := range map[string]bool{"postgres": false, "postgres behind a pooler": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := replicated{T: t, primary: testdb.StartPostgres(t)}
			r.primary.Exec(`CREATE USER plain PASSWORD 'secret';
				ALTER USER plain SET synchronous_commit = local; ALTER USER plain SET client_min_messages = error;
				CREATE TABLE notes (id text PRIMARY KEY); GRANT ALL ON notes TO plain`)
			r.standby = r.primary.StartSynchronousStandby()
			r.url = edited(t, with(t, r.primary.URL(), "pool_max_conns", "2"), func(u *url.URL) { u.User = url.UserPassword("plain", "secret") })
			if pooled {
				r.url = testdb.PgBouncer(t, r.url)
			}
			test(r)
		})
	}
}

func (r replicated) open() *backend.Postgres { return servicetest.Open(r.T, r.url).Postgres }

// begin makes a call, and returns once it waits for the standby.
func (r replicated) begin(ctx context.Context, call func(context.Context) error) <-chan error {
	r.Helper()
	r.primary.Await(`NOT EXISTS (SELECT` + waitingForStandby + `)`)
	done := make(chan error, 1)
	go func() { done <- call(ctx) }()
	r.primary.Await(`EXISTS (SELECT` + waitingForStandby + `)`)
	return done
}

// failsWhenCancelled cancels each of a call's waits for the standby, after which the server reports success.
func (r replicated) failsWhenCancelled(call func(context.Context) error) {
	r.Helper()
	done := r.begin(r.Context(), call)
	for len(done) == 0 {
		r.primary.Exec(`SELECT pg_cancel_backend(pid)` + waitingForStandby)
	}
	r.isUnavailable(<-done)
}

func (r replicated) isUnavailable(err error) {
	r.Helper()
	require.Error(r, err)
	require.True(r, backend.IsUnavailable(err), err)
}

func insert(db *backend.Postgres, id string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := db.WriteIf(ctx, backend.RowLock{Table: "notes", Key: id}, `INSERT INTO notes VALUES ($1) ON CONFLICT DO NOTHING RETURNING 1`, id)
		return err
	}
}

func find(db *backend.Postgres, id string) func(context.Context) error {
	return func(ctx context.Context) error {
		return db.ReadRow(ctx, `SELECT FROM notes WHERE id = $1`, id).Scan()
	}
}

func TestNoResultRestsOnACommitThatTheStandbyLacks(t *testing.T) {
	t.Parallel()
	eachReplicatedRoute(t, func(r replicated) {
		writer, other := r.open(), r.open()
		for id, commitLocally := range map[string]func(write func(context.Context) error){
			"the caller gives up": func(write func(context.Context) error) {
				ctx, giveUp := context.WithCancel(r.Context())
				done := r.begin(ctx, write)
				giveUp()
				require.Error(r, <-done)
			},
			"the wait is cancelled": r.failsWhenCancelled,
			"the session is terminated": func(write func(context.Context) error) {
				done := r.begin(r.Context(), write)
				r.primary.Exec(`SELECT pg_terminate_backend(pid)` + waitingForStandby)
				r.isUnavailable(<-done)
			},
			"the primary restarts": func(write func(context.Context) error) {
				done := r.begin(r.Context(), write)
				r.primary.Stop()
				r.isUnavailable(<-done)
				r.primary.Start()
				for _, db := range []*backend.Postgres{writer, other} {
					// A script is not checked, so it can use up the broken connections.
					require.Eventually(r, func() bool {
						_, err := db.Exec(r.Context(), `SELECT`)
						return err == nil
					}, time.Minute, 10*time.Millisecond)
				}
			},
		} {
			r.Log(id)
			r.standby.Stop()
			commitLocally(insert(writer, id))
			r.primary.Await(`EXISTS (SELECT FROM notes WHERE id = '` + id + `')`)
			r.failsWhenCancelled(insert(writer, id))
			r.failsWhenCancelled(find(other, id))

			done := r.begin(r.Context(), find(other, id))
			r.standby.Start()
			if <-done != nil { // The standby took longer to start than a call waits.
				require.NoError(r, find(other, id)(r.Context()))
			}
			require.NoError(r, insert(writer, id)(r.Context()))
		}

		r.standby.Stop()
		r.failsWhenCancelled(insert(writer, "local"))
		for _, call := range []func(context.Context) error{
			find(other, "missing"),
			func(ctx context.Context) error {
				return other.QueryRow(ctx, `SELECT FROM notes WHERE id = $1`, "missing").Scan()
			},
			func(ctx context.Context) error {
				rows, _ := other.Query(ctx, `SELECT id FROM notes`)
				_, err := pgx.CollectRows(rows, pgx.RowTo[string])
				return err
			},
			func(ctx context.Context) error {
				// This has a transaction id and writes nothing, so its own commit would not wait.
				_, err := other.Exec(ctx, `SELECT pg_current_xact_id() FROM notes WHERE id = $1`, "local")
				return err
			},
		} {
			r.failsWhenCancelled(call)
		}

		r.primary.Stop()
		r.standby.Start()
		r.standby.Promote()
		require.Equal(r, 4, value[int](r.T, servicetest.Open(r.T, r.standby.URL()), `SELECT count(*) FROM notes`))
	})
}

func TestAReadOfConfirmedCommitsDoesNotWaitForTheStandby(t *testing.T) {
	t.Parallel()
	eachReplicatedRoute(t, func(r replicated) {
		r.primary.Set("autovacuum", "off") // Its commits would have to be confirmed too.
		db := r.open()
		require.NoError(r, insert(db, "kept")(r.Context()))
		r.standby.Stop()
		require.NoError(r, find(db, "kept")(r.Context()))

		// More calls time out than the pool or the pooler has connections.
		for range 8 {
			ctx, cancel := context.WithTimeout(r.Context(), 100*time.Millisecond)
			r.isUnavailable(insert(db, "late")(ctx))
			cancel()
		}
		r.standby.Start()
		r.primary.Await(`EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')`)
		require.NoError(r, insert(db, "late")(r.Context()))
		r.primary.Await(`NOT EXISTS (SELECT` + waitingForStandby + `)`)
	})
}

package signal_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/telemetry"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/signal"
	"aimon.example/sessiond.git/services/signal/internal/bells"
)

func withParameter(t *testing.T, storeURL, name, value string) string {
	t.Helper()
	parsed, err := url.Parse(storeURL)
	require.NoError(t, err)
	query := parsed.Query()
	query.Set(name, value)
	parsed.RawQuery = query.Encode()
	return parsed.String()
}

func (r replica) exec(statement string, args ...any) {
	r.t.Helper()
	_, err := r.host.DB.Postgres.Exec(r.t.Context(), statement, args...)
	require.NoError(r.t, err)
}

const listeners = ` FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN %' AND state = 'idle'`

// awaitListeners waits until the database's listening connections have exactly these application names.
func (r replica) awaitListeners(want ...string) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(t *assert.CollectT) {
		rows, err := r.host.DB.Postgres.Query(r.t.Context(), `SELECT application_name`+listeners)
		require.NoError(t, err)
		names, err := pgx.CollectRows(rows, pgx.RowTo[string])
		require.NoError(t, err)
		require.ElementsMatch(t, want, names)
	}, patience, 10*time.Millisecond)
}

func startPair(t *testing.T, storeURL string) (a, b replica) {
	t.Helper()
	a, b = start(t, storeURL), start(t, storeURL)
	a.awaitListeners("sessiond", "sessiond")
	return a, b
}

func TestPostgresLateCommitsAndRollbacksLeaveNoGap(t *testing.T) {
	t.Parallel()
	storeURL := testdb.Postgres(t)
	replicas := []replica{start(t, storeURL), start(t, storeURL)}
	reader := replicas[0]
	reader.exec(`
		CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$
		DECLARE newest bytea := coalesce(to_jsonb(NEW)->>'tail', to_jsonb(NEW)->>'body');
		BEGIN
		  IF newest LIKE '_slow%' THEN PERFORM pg_sleep(0.02); END IF;
		  IF newest LIKE '_doomed%' THEN RAISE 'rolled back' USING ERRCODE = '40001'; END IF;
		  RETURN NULL;
		END $$;
		CREATE CONSTRAINT TRIGGER meddle AFTER UPDATE ON conversation_stream
		  INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION meddle();
		CREATE CONSTRAINT TRIGGER meddle AFTER INSERT ON conversation_stream_chunk
		  INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION meddle()`)

	const publishers = 20
	fates := []string{"slow", "quick", "doomed", "quick", "quick"}
	committed := map[string][]string{}
	var running sync.WaitGroup
	defer running.Wait()
	for p := range publishers {
		var texts []string
		for i := range fates {
			text := fmt.Sprintf("%s %d by %d", fates[(i+p)%len(fates)], i, p)
			if texts = append(texts, text); !strings.HasPrefix(text, "doomed") {
				committed[fmt.Sprint(p)] = append(committed[fmt.Sprint(p)], text)
			}
		}
		running.Go(func() {
			for _, text := range texts {
				err := replicas[p%2].tryPublish("A", 1, nil, text)
				if strings.HasPrefix(text, "doomed") {
					assert.True(t, fault.StoreUnavailable.Is(err), "error: %v", err)
				} else {
					assert.NoError(t, err)
				}
			}
		})
	}
	var finished atomic.Bool
	go func() {
		running.Wait()
		finished.Store(true)
	}()

	seen := map[string][]string{}
	var after *signalv1.Position
	var seq int64
	for last := false; !last; {
		last = finished.Load()
		var events []*signalv1.Event
		events, after = reader.readAll(after, "")
		for _, event := range events {
			seq++
			require.Equal(t, seq, event.GetSeq())
			if seq > 1 {
				_, publisher, _ := strings.Cut(event.GetData(), " by ")
				seen[publisher] = append(seen[publisher], event.GetData())
			}
		}
	}
	require.Equal(t, committed, seen)
}

func TestPostgresStatementsOnlyProbeIndexes(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Postgres(t))
	r.exec(`ANALYZE conversation_stream, conversation_stream_chunk`)
	text, err := os.ReadFile("internal/store/sql/postgres.sql")
	require.NoError(t, err)
	file := backend.ParseSQL(string(text))
	for _, name := range []string{"load", "create", "update", "append", "read", "due"} {
		t.Log(servicetest.RequireIndexProbes(t, r.host.DB, file.Statement(name)))
	}
}

func TestPostgresALockedHeadHoldsUpNoOtherSession(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.Postgres(t))
	locked, free := r.session("locked"), r.session("free")
	locked.open("A", 1)
	free.open("A", 1)
	tx, err := r.host.DB.Postgres.Begin(t.Context())
	require.NoError(t, err)
	_, err = tx.Exec(t.Context(), `SELECT FROM conversation_stream WHERE conversation_id = 'locked' FOR UPDATE`)
	require.NoError(t, err)

	var publisher sync.WaitGroup
	publisher.Go(func() {
		refusals, err := r.publishSet(locked.publication(1, new(int64(0)), "a"), free.publication(1, new(int64(0)), "a"))
		assert.NoError(t, err)
		assert.Empty(t, refusals)
	})
	assert.Eventually(t, func() bool {
		page, _ := free.tryRead(nil, "")
		return len(page.GetEvents()) == 2
	}, patience, 10*time.Millisecond)
	require.NoError(t, tx.Rollback(t.Context()))
	publisher.Wait()
	locked.requireKept("start A", "a")
}

func TestPostgresWritersNeverQueueOnNotify(t *testing.T) {
	t.Parallel()
	// With pg_catalog last, the function below stands in front of the real one.
	storeURL := withParameter(t, testdb.PostgresDatabase(t), "search_path", "public,pg_catalog")
	db := servicetest.Open(t, storeURL).Postgres
	_, err := db.Exec(t.Context(), `
		CREATE TABLE notified (payload text, alone boolean, wrote boolean);
		CREATE FUNCTION public.pg_notify(channel text, payload text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
		  INSERT INTO notified SELECT payload, pg_try_advisory_xact_lock(1), EXISTS (
		    SELECT FROM pg_locks JOIN pg_class ON pg_class.oid = relation
		    WHERE pid = pg_backend_pid() AND relname LIKE 'conversation_stream%');
		  PERFORM pg_sleep(0.01), pg_catalog.pg_notify(channel, payload);
		END $$`)
	require.NoError(t, err)
	overhearer, err := db.ConnectOutsidePool(t.Context())
	require.NoError(t, err)
	defer overhearer.Close(t.Context())
	_, err = overhearer.Exec(t.Context(), "LISTEN "+bells.PostgresChannel)
	require.NoError(t, err)

	r := start(t, withParameter(t, storeURL, "pool_max_conns", "8"))
	var writers sync.WaitGroup
	for _, key := range numbered(64) {
		writers.Go(func() {
			for range 3 {
				assert.NoError(t, r.session(key).tryPublish("A", 1, nil, "a"))
				_, err := r.rpc.Ring(t.Context(), &signalv1.RingRequest{Bells: []*signalv1.Bell{eventBell(key)}})
				assert.NoError(t, err)
			}
		})
	}
	writers.Wait()

	// Notifications arrive in commit order, so this one comes after any that a write sent.
	r.exec(`SELECT pg_catalog.pg_notify($1, 'the end')`, bells.PostgresChannel)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var overheard []string
	for ended := false; !ended || len(overheard) == 0; {
		notification, err := overhearer.WaitForNotification(ctx)
		require.NoError(t, err)
		if notification.Payload == "the end" {
			ended = true
		} else {
			overheard = append(overheard, notification.Payload)
		}
	}
	var recorded []string
	var alone, wrote bool
	require.NoError(t, db.QueryRow(t.Context(), `SELECT array_agg(payload), bool_and(alone), bool_or(wrote) FROM notified`).
		Scan(&recorded, &alone, &wrote))
	require.Subset(t, recorded, overheard, "something notified by another route")
	require.True(t, alone, "two backends were in NOTIFY at once")
	require.False(t, wrote, "a transaction both wrote and notified")
}

func TestPostgresCarriesEachBellToOtherReplicasOnce(t *testing.T) {
	t.Parallel()
	a, b := startPair(t, testdb.PostgresDatabase(t))
	here, there := a.watch(), b.watch()
	for _, payload := range []string{"", "42", "b1 x 1 !", "b1 x 1 /w==", "b1 x y ", "b2 x 1 CgMSAXg="} {
		a.exec(`SELECT pg_notify($1, $2)`, bells.PostgresChannel, payload)
	}
	keys := append([]string{}, servicetest.OddIDs...)
	for i := range 100 { // The longest keys, and too many for one payload.
		keys = append(keys, fmt.Sprintf("%s\x1f%0256d", strings.Repeat(`"`, 256), i))
	}
	a.ring(keys...)
	require.Equal(t, keys, here.keysThrough(keys[len(keys)-1]))
	require.Equal(t, keys, there.keysThrough(keys[len(keys)-1]))

	b.ring("reply")
	require.Equal(t, []string{"reply"}, here.keysThrough("reply"), "an echo would have come first")
	a.awaitListeners("sessiond", "sessiond")
}

func TestPostgresListenerReconnectsAndReportsTheBacklog(t *testing.T) {
	t.Parallel()
	a, b := startPair(t, testdb.PostgresDatabase(t))
	w := b.watch()
	a.ring("before")
	w.keysThrough("before")

	a.exec(`SELECT pg_terminate_backend(pid)` + listeners)
	w.awaitMissed()
	a.ring("after")
	require.Equal(t, []string{"after"}, w.keysThrough("after"))
	a.awaitListeners("sessiond", "sessiond")
}

func TestPostgresListensThroughTheDirectURL(t *testing.T) {
	t.Parallel()
	storeURL := testdb.PostgresDatabase(t)
	direct, err := backend.ParseURL(withParameter(t, storeURL, "application_name", "direct"))
	require.NoError(t, err)
	a, b := start(t, storeURL), start(t, storeURL, func(config *signal.Config) { config.ListenStore = direct })
	a.awaitListeners("sessiond", "direct")
	w := b.watch()
	a.ring("there")
	w.keysThrough("there")

	var connections int
	require.NoError(t, a.host.DB.Postgres.QueryRow(t.Context(),
		`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'direct'`).Scan(&connections))
	require.Equal(t, 1, connections)
}

func TestPostgresSendsQueuedBellsAtShutdown(t *testing.T) {
	t.Parallel()
	r := start(t, testdb.PostgresDatabase(t))
	r.awaitListeners("sessiond")
	w := r.watch()

	hub := bells.NewHub()
	link := bells.NewPostgres(hub, r.host.DB.Postgres, r.host.Log, telemetry.Off().Meter)
	hub.Ring([]*signalv1.Bell{eventBell("last words")})
	stopped, stop := context.WithCancel(t.Context())
	stop()
	link.Send(stopped)
	w.keysThrough("last words")
}

func TestPostgresListenerThatHearsNothingReconnectsAndWarnsOnce(t *testing.T) {
	t.Parallel()
	// In another database, LISTEN succeeds and hears nothing, as it does behind a pooler.
	db, elsewhere := servicetest.Open(t, testdb.Postgres(t)), servicetest.Open(t, testdb.PostgresDatabase(t))
	var log strings.Builder
	hub := bells.NewHub()
	link := bells.NewPostgres(hub, db.Postgres, slog.New(slog.NewTextHandler(&log, nil)), telemetry.Off().Meter)
	queue, _ := hub.Watch()
	queue.Take()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var loops sync.WaitGroup
	t.Cleanup(loops.Wait)
	loops.Go(func() { link.Send(ctx) })
	loops.Go(func() { link.Listen(ctx, elsewhere.Postgres, 50*time.Millisecond) })
	for range 3 {
		require.Eventually(t, func() bool { return queue.Take().GetMissed() }, patience, 5*time.Millisecond)
	}
	stop()
	loops.Wait()
	require.Equal(t, 1, strings.Count(log.String(), "--signal-listen-store"))
}

func TestPostgresIdleListenerKeepsItsConnection(t *testing.T) {
	t.Parallel()
	db := servicetest.Open(t, testdb.PostgresDatabase(t)).Postgres
	// With no sender, no probe commits: the pool might as well be busy.
	hub := bells.NewHub()
	link := bells.NewPostgres(hub, db, slog.New(slog.NewTextHandler(t.Output(), nil)), telemetry.Off().Meter)
	queue, _ := hub.Watch()
	queue.Take()
	var loop sync.WaitGroup
	t.Cleanup(loop.Wait)
	loop.Go(func() { link.Listen(t.Context(), db, 5*time.Millisecond) })
	require.Eventually(t, func() bool { return queue.Take().GetMissed() }, patience, 5*time.Millisecond)
	require.Never(t, func() bool { return queue.Take() != nil }, 500*time.Millisecond, 10*time.Millisecond)
}

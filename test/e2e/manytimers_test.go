package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect/v2"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/telemetry/telemetrytest"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// holdTimers keeps the gateways from finding any timer, so that all are due together when it is undone.
func (d *deployment) holdTimers() (undo func()) {
	var undone atomic.Bool
	for _, gateway := range d.gateways {
		gateway.tamperInBackground(func(e exchange) error {
			if e.name == "idempotency.TakeDue" && !undone.Load() {
				return nil
			}
			return e.forward()
		})
	}
	return func() { undone.Store(true) }
}

// sleepInSession leaves a turn waiting for a time, and the session with no holder.
func (p peer) sleepInSession(d time.Duration) (turnID string) {
	claim, turnID := p.startTurn()
	call(p, p.CompleteTurn, &v1.CompleteTurnRequest{
		Claim: claim, TurnId: turnID, Outcome: v1.TurnState_TURN_STATE_SUSPENDED, Release: true,
		Waits: []*v1.Wait{{Name: "sleep", Timeout: durationpb.New(d)}},
	})
	return turnID
}

// Nothing sweeps here, so only its timer brings a session to a worker.
func TestTimersThatFallDueTogetherEachStartOneTurn(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, store string) {
		const pairs = 25
		d := layout{store: store}.start(t, setup{})
		a, b := d.peers(t)
		releaseTimers := d.holdTimers()
		notDue := a.on("not due")
		notDue.sleepInSession(time.Hour)
		notDue.submitWith(&v1.SubmitRequest{NotBefore: timestamppb.New(time.Now().Add(time.Hour))})
		want := map[string][]string{}
		for i := range pairs {
			sleeper, scheduled := a.on(fmt.Sprint("sleeps ", i)), b.on(fmt.Sprint("scheduled ", i))
			want[sleeper.id] = []string{sleeper.sleepInSession(time.Millisecond)}
			want[scheduled.id] = []string{scheduled.submitWith(&v1.SubmitRequest{NotBefore: timestamppb.New(time.Now().Add(time.Second))})}
		}

		releaseTimers()
		ran := map[string][]string{}
		for len(ran) < len(want) {
			claim := call(b, b.ClaimNext, b.claimNextRequest(long)).GetClaim()
			for turn := b.next(claim); turn != nil; turn = b.next(claim) {
				ran[turn.GetSessionId()] = append(ran[turn.GetSessionId()], cmp.Or(turn.GetResumes(), turn.GetTurnId()))
				b.complete(claim, turn.GetTurnId())
			}
			b.release(claim)
		}
		a.must.Equal(want, ran)
		a.must.Len(notDue.turns(), 2)
		a.must.Equal(v1.WaitState_WAIT_STATE_OPEN, notDue.turns()[0].GetWaits()[0].GetState())
	})
}

var (
	waitingSessions = flag.Int("waiting", 1_000_000, "how many sessions of BenchmarkManyTimers wait for a month")
	dueSessions     = flag.Int("due", 10_000, "how many sessions of BenchmarkManyTimers fall due together")
)

// BenchmarkManyTimers measures the ledger's periodic reads, with and without many waiting sessions,
// and then how long two gateways take to fire many timers. `make bench-timers` runs it.
func BenchmarkManyTimers(b *testing.B) {
	b.Run("postgres", func(b *testing.B) { manyTimers(b, testdb.Postgres(b)) })
	b.Run("sqlite", func(b *testing.B) { manyTimers(b, testdb.SQLite(b)) })
}

func manyTimers(b *testing.B, store string) {
	require.Equal(b, 1, b.N, "run it with -benchtime 1x")
	d := layout{store: store}.start(b, setup{})
	releaseTimers := d.holdTimers()
	l := sqlLedger{b, idempotencyv1.NewLedgerServiceClient(connect.NewClient(d.gateways[0].inner["idempotency"])), servicetest.Open(b, store)}

	b.ReportMetric(l.medianPoll().Seconds()*1000, "ms/empty-poll")
	l.addSleepers("waits", *waitingSessions, 30*24*time.Hour)
	b.ReportMetric(l.medianPoll().Seconds()*1000, "ms/full-poll")

	l.addSleepers("due", *dueSessions, time.Millisecond)
	began := time.Now()
	releaseTimers()
	require.Eventually(b, func() bool {
		return l.count(`SELECT count(*) FROM idempotency_head WHERE checked_at IS NOT NULL`) >= *dueSessions
	}, time.Hour, 100*time.Millisecond)
	b.ReportMetric(time.Since(began).Seconds(), "s/firing-all")
	b.ReportMetric(0, "ns/op")
	require.Equal(b, *dueSessions, l.count(`SELECT count(*) FROM idempotency_entry WHERE seq > 1`), "one turn resumes each")
}

// A sqlLedger is the ledger, and its tables in PostgreSQL or SQLite.
type sqlLedger struct {
	b   *testing.B
	rpc idempotencyv1.LedgerServiceClient
	db  *backend.DB
}

// medianPoll times one look for timers and one for sessions to sweep.
func (l sqlLedger) medianPoll() time.Duration {
	times := make([]time.Duration, 501)
	for i := range times {
		began := time.Now()
		require.Empty(l.b, telemetrytest.Call(l.b, l.rpc.TakeDue, &idempotencyv1.TakeDueRequest{Limit: 500}).GetSessionKeys())
		require.Empty(l.b, telemetrytest.Call(l.b, l.rpc.TakeUnchecked, &idempotencyv1.TakeUncheckedRequest{Limit: 500}).GetSessionKeys())
		times[i] = time.Since(began)
	}
	slices.Sort(times)
	return times[len(times)/2]
}

// addSleepers makes one waiting session through the service, and the others as copies of its rows.
func (l sqlLedger) addSleepers(key string, count int, timeout time.Duration) {
	put := telemetrytest.Call(l.b, l.rpc.Put, &idempotencyv1.PutRequest{SessionKey: key, Agent: "agent", Input: "remind me", StartFence: 1})
	ended := telemetrytest.Call(l.b, l.rpc.End, &idempotencyv1.EndRequest{
		SessionKey: key, TurnId: put.GetView().GetEntry().GetTurn().GetTurnId(), State: v1.TurnState_TURN_STATE_SUSPENDED,
		Waits: []*v1.Wait{{Name: "sleep", Timeout: durationpb.New(timeout)}},
	})
	telemetrytest.Call(l.b, l.rpc.MarkSettled, &idempotencyv1.MarkSettledRequest{SessionKey: key, ThroughNumber: ended.GetView().GetHead().GetLastNumber()})

	entryKey, entryColumns := "key", "seq, state, size, expires_at, detail, input, result"
	if l.db.Postgres != nil {
		entryKey, entryColumns = "n || key", entryColumns+", input_hash, status, created_at, last_touched_at"
	}
	copyRows := func(table, keyColumns, keyValues, columns string) {
		l.exec(fmt.Sprintf(`WITH RECURSIVE copy (n) AS (SELECT 10000001 UNION ALL SELECT n + 1 FROM copy WHERE n < 10000000 + %d)
			INSERT INTO %s (%s, %s) SELECT %s, %[4]s FROM %[2]s CROSS JOIN copy WHERE conversation_id = '%[6]s'`, count-1, table, keyColumns, columns, keyValues, key))
	}
	copyRows("idempotency_entry", "conversation_id, key", "n || conversation_id, "+entryKey, entryColumns)
	copyRows("idempotency_head", "conversation_id", "n || conversation_id", "revision, state, due_at")
}

func (l sqlLedger) exec(statement string) {
	var err error
	if l.db.Postgres != nil {
		_, err = l.db.Postgres.Exec(l.b.Context(), statement)
	} else {
		err = l.db.SQLite.Write(l.b.Context(), func(tx *backend.SQLiteTx) error {
			_, err := tx.Exec(statement)
			return err
		})
	}
	require.NoError(l.b, err)
}

func (l sqlLedger) count(query string) (count int) {
	if l.db.Postgres != nil {
		require.NoError(l.b, l.db.Postgres.QueryRow(l.b.Context(), query).Scan(&count))
	} else {
		require.NoError(l.b, l.db.SQLite.Read(l.b.Context(), func(tx *backend.SQLiteTx) error { return tx.QueryRow(query).Scan(&count) }))
	}
	return count
}

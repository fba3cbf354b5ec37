package e2e

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func connectPostgres(t *testing.T, store string) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), store)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, conn.Close(context.WithoutCancel(t.Context()))) })
	return conn
}

func postgresBytes(t *testing.T, store string) (total int64) {
	require.NoError(t, connectPostgres(t, store).QueryRow(t.Context(),
		`SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace`,
	).Scan(&total))
	return total
}

// A logKeeper keeps what the servers that are started with it log.
type logKeeper struct {
	testing.TB
	mu  sync.Mutex
	log strings.Builder
}

func (k *logKeeper) Output() io.Writer { return k }

func (k *logKeeper) Write(line []byte) (int, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.log.Write(line)
}

func TestPostgresOutage(t *testing.T) {
	t.Parallel()
	server := testdb.StartPostgres(t)
	store, err := url.Parse(server.URL())
	require.NoError(t, err)
	password, _ := store.User.Password()

	for name, split := range map[string]bool{"all": false, "split": true} {
		t.Run(name, func(t *testing.T) {
			keeper := &logKeeper{TB: t}
			d := layout{store: server.URL(), split: split}.start(keeper, setup{flags: []string{"--log-level", "debug"}})
			a, b := d.peers(t)
			withStore := a.node.Server
			if split {
				withStore = d.services["records"][0]
			}
			claim, turnID := a.startTurn()
			a.append(claim, "1")

			server.Stop()
			for _, try := range []func(peer) error{
				trying(peer.Submit, a.submission(new(v1.SubmitRequest)), nil),
				trying(peer.ClaimNext, a.claimNextRequest(nil), nil),
				trying(peer.Renew, &v1.RenewRequest{Claim: claim}, nil),
				trying(peer.GetTurn, &v1.GetTurnRequest{SessionId: a.id, TurnId: turnID}, nil),
				trying(peer.ListTasks, new(v1.ListTasksRequest), nil),
			} {
				require.NotContains(t, a.hasReason(try(a), "STORE_UNAVAILABLE"), password)
			}
			a.follow("", "").refused("STORE_UNAVAILABLE")
			require.Equal(t, http.StatusServiceUnavailable, a.probe(withStore, "/readyz"))
			require.Equal(t, http.StatusOK, a.probe(withStore, "/healthz"))

			server.Start()
			a.eventually("the process is ready", func() bool { return a.probe(withStore, "/readyz") == http.StatusOK })
			a, b = a.retrying(), b.retrying()
			caller := b.parkOnTurn(turnID)
			a.complete(claim, turnID, "2")
			require.Equal(t, succeeded, caller.get().GetTurn().GetState(), "with no poll, this shows that LISTEN is back")
			require.Equal(t, numbers(1, 2), b.transcript())

			d.stop()
			require.Contains(t, keeper.log.String(), "not ready")
			require.NotContains(t, keeper.log.String(), password)
		})
	}
}

func TestPostgresConnectionBudget(t *testing.T) {
	t.Parallel()
	const parkedCalls, busySessions = 300, 40
	d := &deployment{layout: layout{store: testdb.PostgresDatabase(t)}, setup: setup{flags: baseFlags}}
	only := d.startGateway(t)
	d.gateways = [2]*node{only, only}
	a, _ := d.peers(t)
	observer := connectPostgres(t, d.store)
	connections := func() (all, listening int) {
		require.NoError(t, observer.QueryRow(a.ctx, `SELECT count(*), count(*) FILTER (WHERE query LIKE 'LISTEN %')
			FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()`,
		).Scan(&all, &listening))
		return all, listening
	}

	claim, turnID := a.startTurn()
	var callers []*future[*v1.GetTurnResponse]
	var readers []reader
	for range parkedCalls / 2 {
		callers, readers = append(callers, a.parkOnTurn(turnID)), append(readers, a.parkReader(turnID))
	}

	var load []*future[*v1.SubmitResponse]
	for range busySessions {
		request := a.on(unique("busy")).submission(new(v1.SubmitRequest))
		load = append(load, begin(a, func(ctx context.Context, request *v1.SubmitRequest) (reply *v1.SubmitResponse, err error) {
			for i := 0; i < 5 && err == nil; i++ {
				reply, err = a.Submit(ctx, request)
			}
			return reply, err
		}, request))
	}
	withinBudget := func() {
		all, listening := connections()
		require.LessOrEqual(t, all, 23)
		require.Equal(t, 1, listening)
	}
	for _, submits := range load {
		submits.get()
		withinBudget()
	}
	a.complete(claim, turnID)
	for i, caller := range callers {
		require.Equal(t, succeeded, caller.get().GetTurn().GetState())
		require.Equal(t, []string{startedMark, resultMark(succeeded)}, outline(readers[i].rest()))
	}
	withinBudget()
}

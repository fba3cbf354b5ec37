package e2e

import (
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

var drainScenarios = []scenario{stopReturnsParkedCalls}

func (p peer) probe(server *apptest.Server, path string) int {
	p.t.Helper()
	request, err := http.NewRequestWithContext(p.ctx, http.MethodGet, server.AdminURL+path, nil)
	p.must.NoError(err)
	response, err := p.http.Do(request)
	p.must.NoError(err)
	p.must.NoError(response.Body.Close())
	return response.StatusCode
}

func stopReturnsParkedCalls(t *testing.T, a, b peer) {
	// Only the drain itself, and not its timeout, can end these calls in time.
	a = a.throughNewGateway("--drain-timeout", "1h")
	require.Equal(t, http.StatusOK, a.probe(a.node.Server, "/readyz"))
	claim, turnID := a.startTurn()
	rival := a.claimRequest()
	rival.Wait = long
	var (
		submit    = park(a, heldSubmitLastCall, a.Submit, a.submission(&v1.SubmitRequest{Input: "x", Wait: long}))
		getTurn   = a.parkOnTurn(turnID)
		renew     = park(a, renewLastCall, a.Renew, &v1.RenewRequest{Claim: claim, Wait: long})
		nextTurn  = park(a, nextTurnLastCall, a.NextTurn, &v1.NextTurnRequest{Claim: a.on(unique("idle")).claim(), Wait: long})
		claimNext = park(a, claimNextLastCall, a.ClaimNext, a.claimNextRequest(long))
		attached  = a.register().attach(false)
		claimCall = park(a, claimLastCall, a.Claim, rival)
		events    = a.parkReader(turnID)
		cursor    = events.take(1)[0].GetCursor()
		sse       = a.browse(nil, cursor)
	)
	write, resume := stall(a, "records.Write", a.Append, &v1.AppendRequest{Claim: claim, Messages: []string{"1"}})

	var stopping sync.WaitGroup
	stopping.Go(a.node.Stop)
	require.Equal(t, queued, submit.get().GetTurn().GetState())
	require.Equal(t, running, getTurn.get().GetTurn().GetState())
	require.Empty(t, renew.get().GetNews())
	require.Nil(t, nextTurn.get().GetTurn())
	require.Empty(t, claimNext.get().GetClaim())
	attached.endsWith("DRAINING")
	claimCall.refused("HELD")
	events.refused("DRAINING")
	require.Empty(t, sse.rest(), "the stream ends with no error event, so that a browser reconnects")

	require.Equal(t, http.StatusServiceUnavailable, a.probe(a.node.Server, "/readyz"))
	require.Equal(t, http.StatusOK, a.probe(a.node.Server, "/healthz"))
	resume()
	write.get()
	stopping.Wait()

	b.complete(claim, turnID, "2")
	require.Equal(t, numbers(1, 2), b.transcript())
	require.Equal(t, []string{resultMark(succeeded)}, outline(b.follow(turnID, cursor).rest()))
}

func TestStoppedServices(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, store string) {
		d := layout{store: store, split: true}.start(t, setup{keepPorts: true})
		a, b := d.peers(t)
		for name, replicas := range d.services {
			require.Equal(t, http.StatusOK, a.probe(replicas[0], "/readyz"), name)
			if len(replicas) > 1 {
				replicas[0].Stop()
			}
		}

		// The other replicas carry on, bells included.
		claim, turnID := a.startTurn()
		renewal := park(a, renewLastCall, a.Renew, &v1.RenewRequest{Claim: claim, Wait: long})
		b.interrupt(turnID)
		require.Equal(t, turnID, renewal.get().GetInterruptTurnId())

		without := func(service string, try func(peer) error) {
			for _, replica := range d.services[service] {
				replica.Stop()
			}
			require.Contains(t, a.hasReason(try(a), "SERVICE_UNAVAILABLE"), service)
		}
		without("tasks", trying(peer.ListTasks, new(v1.ListTasksRequest), nil))
		without("signal", trying(peer.Emit, &v1.EmitRequest{Claim: claim, TurnId: turnID, Events: []string{"x"}}, nil))
		without("inbox", trying(peer.Submit, a.on("not held").submission(new(v1.SubmitRequest)), nil))
		b.complete(claim, turnID, "1") // A commit needs none of those three.
		without("idempotency", trying(peer.GetTurn, &v1.GetTurnRequest{SessionId: a.id, TurnId: turnID}, nil))
		b.news(claim) // The worker keeps its lease meanwhile.
		without("lease", trying(peer.Append, &v1.AppendRequest{Claim: claim, Messages: []string{"2"}}, nil))
		require.Equal(t, []string{"1"}, b.transcript())
		without("records", trying(peer.GetRecord, &v1.GetRecordRequest{SessionId: a.id}, nil))
	})
}

package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func mongoBytes(t *testing.T, store string) int64 {
	return servicetest.MongoBytes(t, servicetest.Open(t, store).Mongo)
}

func TestMongoOutage(t *testing.T) {
	t.Parallel()
	server := testdb.StartMongo(t, 1)
	a, b := layout{store: server.URL()}.start(t, setup{}).peers(t)
	claim, turnID := a.startTurn()
	a.append(claim, "1")

	server.Stop()
	a.hasReason(trying(peer.GetTurn, &v1.GetTurnRequest{SessionId: a.id, TurnId: turnID}, nil)(a), "STORE_UNAVAILABLE")
	require.Equal(t, http.StatusServiceUnavailable, a.probe(a.node.Server, "/readyz"))
	require.Equal(t, http.StatusOK, a.probe(a.node.Server, "/healthz"))

	server.Start()
	for _, each := range []peer{a, b} {
		a.eventually("the process is ready", func() bool { return a.probe(each.node.Server, "/readyz") == http.StatusOK })
	}
	caller := b.parkOnTurn(turnID)
	a.complete(claim, turnID, "2")
	require.Equal(t, succeeded, caller.get().GetTurn().GetState(), "with no poll, this shows that the change stream is back")
	require.Equal(t, numbers(1, 2), b.transcript())
}

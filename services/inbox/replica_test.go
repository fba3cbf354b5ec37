package inbox_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/inbox"
	"aimon.example/sessiond.git/services/inbox/internal/store"
)

const (
	long  = time.Hour
	brief = 20 * time.Millisecond
	agent = "agent"
)

// replica is one instance of the service, with a way to look into its store.
type replica struct {
	t     *testing.T
	rpc   inboxv1.InboxServiceClient
	store store.Store
	url   string
}

func start(t *testing.T, url string, config inbox.Config) replica {
	t.Helper()
	client := servicetest.Start(t, inbox.Define(config), url)
	return replica{t: t, rpc: inboxv1.NewInboxServiceClient(client), store: store.New(servicetest.Open(t, url)), url: url}
}

func onEachBackend(t *testing.T, test func(*testing.T, replica)) {
	t.Helper()
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) { test(t, start(t, url, servicetest.Defaults[inbox.Config](t))) })
}

func (r replica) withPeer() []replica {
	return []replica{r, start(r.t, r.url, servicetest.Defaults[inbox.Config](r.t))}
}

func (r replica) deliverAs(key string, generation int64, agent string) {
	_, err := r.rpc.Deliver(r.t.Context(), &inboxv1.DeliverRequest{SessionKey: key, Generation: generation, Agent: agent})
	assert.NoError(r.t, err)
}

func (r replica) deliver(keys ...string) {
	for _, key := range keys {
		r.deliverAs(key, 0, agent)
	}
}

func (r replica) peekAs(tenant, agent string, limit int32) int {
	res, err := r.rpc.Peek(r.t.Context(), &inboxv1.PeekRequest{Tenant: tenant, Agent: agent, Limit: limit})
	assert.NoError(r.t, err)
	return int(res.GetReady())
}

func (r replica) ready() int { return r.peekAs("", agent, 1000) }

func (r replica) ack(taken *inboxv1.TakeReadyResponse) {
	_, err := r.rpc.Ack(r.t.Context(), &inboxv1.AckRequest{SessionKey: taken.GetSessionKey(), Receipt: taken.GetReceipt()})
	assert.NoError(r.t, err)
}

func (r replica) purge(key string, generation int64) {
	_, err := r.rpc.Purge(r.t.Context(), &inboxv1.PurgeRequest{SessionKey: key, Generation: generation})
	assert.NoError(r.t, err)
}

func (r replica) takeAs(tenant, agent string, hideFor time.Duration) *inboxv1.TakeReadyResponse {
	res, err := r.rpc.TakeReady(r.t.Context(), &inboxv1.TakeReadyRequest{Tenant: tenant, Agent: agent, HideFor: durationpb.New(hideFor)})
	assert.NoError(r.t, err)
	return res
}

func (r replica) take() *inboxv1.TakeReadyResponse { return r.takeAs("", agent, long) }

func (r replica) takeAll() (keys []string) {
	for key := r.take().GetSessionKey(); key != ""; key = r.take().GetSessionKey() {
		keys = append(keys, key)
	}
	return keys
}

func (r replica) mailbox(key string) store.Mailbox {
	loaded, err := r.store.Load(r.t.Context(), key)
	assert.NoError(r.t, err)
	return loaded.Mailbox
}

func (r replica) await(condition func() bool) {
	r.t.Helper()
	require.Eventually(r.t, condition, 30*time.Second, 5*time.Millisecond)
}

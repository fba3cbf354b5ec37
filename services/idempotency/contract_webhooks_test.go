package idempotency_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectinprocess"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/webhookheader"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/idempotency"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// A posting is a ledger whose calls ask for webhooks.
type posting struct {
	ledger
	queue pb.WebhookQueueServiceClient
	// plain is the same ledger for a caller that asks for none.
	plain ledger
}

func onEachBackendPosting(t *testing.T, test func(*testing.T, posting)) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		var client *connect.Client
		definition := idempotency.Define(configure(t, nil))
		mount := definition.Mount
		definition.Mount = func(host service.Host) error {
			client = connect.NewClient(webhookheader.Set(connectinprocess.New(host.RPC)))
			return mount(host)
		}
		plain := serve(t, definition, url)
		p := posting{ledger: plain, plain: plain, queue: pb.NewWebhookQueueServiceClient(client)}
		p.rpc = pb.NewLedgerServiceClient(client)
		test(t, p)
	})
}

// bodies empties the queue.
func (p posting) bodies() (bodies []string) {
	res, err := p.queue.TakeWebhooks(p.t.Context(), &pb.TakeWebhooksRequest{Limit: 100})
	require.NoError(p.t, err)
	_, err = p.queue.RemoveWebhooks(p.t.Context(), &pb.RemoveWebhooksRequest{Keys: each(res.GetWebhooks(), (*pb.Webhook).GetKey)})
	require.NoError(p.t, err)
	return each(res.GetWebhooks(), func(w *pb.Webhook) string { return string(w.GetBody()) })
}

// posts takes a turn's id, state and reason for each webhook.
func (p posting) posts(want ...string) {
	p.t.Helper()
	require.ElementsMatch(p.t, want, each(p.bodies(), func(body string) string {
		var event struct {
			Data struct{ TurnID, State, ErrorReason string }
		}
		require.NoError(p.t, json.Unmarshal([]byte(body), &event))
		return strings.TrimSpace(event.Data.TurnID + " " + strings.TrimPrefix(event.Data.State, "TURN_STATE_") + " " + event.Data.ErrorReason)
	}))
}

func TestAWebhookHasIdsAndNoText(t *testing.T) {
	onEachBackendPosting(t, func(t *testing.T, p posting) {
		l := p.of("acme\x1fs\"")
		parent := &sessionv1.Parent{SessionId: "mother", TurnId: "t7-x", Wait: "text", RootSessionId: "root"}
		id := l.put(&pb.PutRequest{Input: "text", Owner: "세션", Parent: parent, Labels: map[string]string{"text": "text"}})
		l.start(id, 1)
		usage := &sessionv1.TurnUsage{Iterations: 1, PromptTokens: 2, CompletionTokens: 3, TotalTokens: 5}
		l.commit(&pb.EndRequest{TurnId: id, State: suspended, Answer: "text", Waits: []*sessionv1.Wait{question("text")}, Attempt: &pb.Attempt{Usage: usage}})
		resuming := l.answer(id, "text", "text")
		body := func(turnID, rest string) string {
			return fmt.Sprintf(`{"type": "turn.ended", "timestamp": %q, "data": {"tenant": "acme", "sessionId": "s\"", "turnId": %q, "chainId": %q, "agent": "agent",
				"owner": "세션", "parent": {"sessionId": "mother", "turnId": "t7-x", "rootSessionId": "root"}, %s}}`,
				l.turn(turnID).GetEndedAt().AsTime().Format(time.RFC3339Nano), turnID, id, rest)
		}
		require.JSONEq(t, body(id, `"state": "TURN_STATE_SUSPENDED", "waiting": true,
			"usage": {"iterations": 1, "promptTokens": 2, "completionTokens": 3, "totalTokens": 5}`), strings.Join(p.bodies(), ""))

		l.start(resuming, 1)
		l.commit(&pb.EndRequest{TurnId: resuming, State: failed, Error: &sessionv1.TurnError{Reason: "BROKE", Message: "text"}})
		require.JSONEq(t, body(resuming, `"state": "TURN_STATE_FAILED", "errorReason": "BROKE", "waiting": false,
			"usage": {"iterations": 0, "promptTokens": 0, "completionTokens": 0, "totalTokens": 0}`), strings.Join(p.bodies(), ""))
	})
}

func TestEachEndingIsQueuedOnceForACallerThatAsks(t *testing.T) {
	onEachBackendPosting(t, func(_ *testing.T, p posting) {
		p.plain.run(&pb.PutRequest{}, succeeded)
		taker := p.start(p.put(&pb.PutRequest{}), 1).GetTurnId()
		joined := p.steer("")
		p.posts()

		for range 2 {
			p.commit(&pb.EndRequest{TurnId: taker, State: succeeded, UsedTurnIds: []string{joined}})
		}
		p.posts(taker+" SUCCEEDED", joined+" SUCCEEDED")

		run, withdrawn := p.start(p.put(&pb.PutRequest{}), 1), p.put(&pb.PutRequest{})
		for range 2 {
			p.interrupt(withdrawn)
			p.recover(run, 2)
		}
		p.posts(withdrawn+" INTERRUPTED", run.GetTurnId()+" HOLDER_LOST HOLDER_LOST")

		p.recover(p.start(p.put(&pb.PutRequest{MaxAttempts: 2}), 2), 3)
		p.posts()
	})
}

func TestADeleteKeepsWebhooksAndAddsThoseOfTheTurnsThatItCutsShort(t *testing.T) {
	onEachBackendPosting(t, func(_ *testing.T, p posting) {
		done, running := p.run(&pb.PutRequest{}, succeeded), p.start(p.put(&pb.PutRequest{}), 1).GetTurnId()
		waiting, scheduled := p.put(&pb.PutRequest{}), p.put(&pb.PutRequest{NotBefore: timestamppb.New(time.Now().Add(time.Hour))})
		for range 2 {
			p.close(0)
			p.reopen(0)
		}
		const deleted = " INTERRUPTED SESSION_DELETED"
		p.posts(done+" SUCCEEDED", running+deleted, waiting+deleted, scheduled+deleted)
	})
}

func TestImportedTurnsPostNothing(t *testing.T) {
	onEachBackendPosting(t, func(t *testing.T, p posting) {
		importer := &pb.Importer{ImportId: "i", Fence: 1}
		for _, l := range []ledger{p.of("finished"), p.of("deleted")} {
			_, err := l.rpc.PrepareImport(t.Context(), &pb.PrepareImportRequest{SessionKey: l.key, Importer: importer, Begin: true, Agent: "agent", TurnCount: 2})
			require.NoError(t, err)
			for i, turn := range []*sessionv1.Turn{{TurnId: "t1-a", State: succeeded, EndedAt: timestamppb.Now()}, {TurnId: "t2-b", State: queued}} {
				_, err := l.rpc.Import(t.Context(), &pb.ImportRequest{
					SessionKey: l.key, Importer: importer, TurnsBefore: int32(i), Turn: &sessionv1.ExportedTurn{IdempotencyKey: turn.GetTurnId(), Turn: turn},
				})
				require.NoError(t, err)
			}
		}
		p.of("deleted").close(0)
		p.of("deleted").reopen(0)
		_, err := p.rpc.FinishImport(t.Context(), &pb.FinishImportRequest{SessionKey: "finished", ImportId: "i"})
		require.NoError(t, err)
		p.posts()

		p.of("finished").interrupt("t2-b")
		p.posts("t2-b INTERRUPTED")
	})
}

func TestTheNamesThatHoldWebhooksAreFrozen(t *testing.T) {
	onEachBackendPosting(t, func(t *testing.T, p posting) {
		p.interrupt(p.put(&pb.PutRequest{}))
		switch db := servicetest.Open(t, p.url); {
		case db.Mongo != nil:
			require.Subset(t, servicetest.MongoNames(t, db.Mongo), []string{
				"idempotency_webhooks._id string", "idempotency_webhooks.createdAt date", "idempotency_webhooks.dueAt date", "idempotency_webhooks.body binary",
			})
		case db.Redis != nil:
			for name, kind := range map[string]string{"webhooks": "hash", "webhooks-created": "zset", "webhooks-due": "zset"} {
				require.Equal(t, kind, db.Redis.Type(t.Context(), db.Redis.Key("ledger:"+name+":{3453}")).Val(), name)
			}
		}
		require.Len(t, p.bodies(), 1)
	})
}

func TestWebhooksAreDroppedAfterADayWithNoGateway(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		log := new(syncLog)
		l, read := measured(t, url, log, func(c *idempotency.Config) { c.ExpiryInterval = 50 * time.Millisecond })
		l.put(&pb.PutRequest{})
		entries := store.New(servicetest.Open(t, url))
		found, err := entries.Load(t.Context(), l.key, store.Ref{})
		require.NoError(t, err)
		change := store.Change{Expected: found.Head.Revision, Head: store.Head{Revision: cas.NewRevision(), State: found.Head.State}}
		for _, age := range []time.Duration{24*time.Hour + time.Second, 23*time.Hour + 50*time.Minute} {
			at := found.Now.Add(-age)
			change.Webhooks = append(change.Webhooks, store.Webhook{Key: store.WebhookKey(age.String(), l.key), Body: []byte("{}"), CreatedAt: at, DueAt: at})
		}
		require.NoError(t, entries.Save(t.Context(), l.key, change))

		require.Eventually(t, func() bool { return strings.Contains(log.String(), `msg="webhooks dropped" count=1`) }, time.Minute, 10*time.Millisecond)
		require.EqualValues(t, 1, read("webhook.dropped_total"))
		require.Eventually(t, func() bool { return read("webhook.backlog") == 1 }, time.Minute, 50*time.Millisecond)
		require.InDelta(t, (23*time.Hour + 50*time.Minute).Seconds(), read("webhook.oldest_age_seconds"), 300)
	})
}

type syncLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *syncLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *syncLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

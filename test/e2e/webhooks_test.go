package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/telemetry/telemetrytest"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// An endpoint is an operator's receiver. It verifies every post.
type endpoint struct {
	t     *testing.T
	flags []string
	// status is what it answers with. At 0 it hangs.
	status atomic.Int32
	posts  chan posted
}

type posted struct {
	id, body string
	accepted bool
	Data     struct{ SessionID, TurnID, Agent, Owner, State, ErrorReason string }
}

func newEndpoint(t *testing.T, status int32) *endpoint {
	secret, secretFile := "whsec_"+strings.Repeat("Ab", 16), filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(secretFile, []byte(secret), 0o600))
	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	e := &endpoint{t: t, posts: make(chan posted, 10_000)}
	e.status.Store(status)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		status := int(e.status.Load())
		post := posted{id: r.Header.Get("Webhook-Id"), body: string(body), accepted: status == http.StatusOK}
		assert.NoError(t, verifier.Verify(body, r.Header))
		assert.NoError(t, json.Unmarshal(body, &post))
		if e.posts <- post; status == 0 {
			<-t.Context().Done()
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	e.flags = []string{"--webhook-url", server.URL, "--webhook-secret-file", secretFile}
	return e
}

func (e *endpoint) next() posted {
	e.t.Helper()
	select {
	case post := <-e.posts:
		return post
	case <-time.After(patience):
		require.FailNow(e.t, "no webhook came")
		return posted{}
	}
}

// accepted waits until that many turns have had a post accepted, and returns those by the turn.
func (e *endpoint) accepted(turns int) map[string]posted {
	e.t.Helper()
	byTurn := map[string]posted{}
	for len(byTurn) < turns {
		if post := e.next(); post.accepted {
			byTurn[post.Data.TurnID] = post
		}
	}
	return byTurn
}

// postingTo starts a deployment in which only the returned gateway has the flags.
func postingTo(t *testing.T, where layout, e *endpoint, flags ...string) (posting, plain peer) {
	plain, _ = where.start(t, setup{flags: flags}).peers(t)
	return plain.throughNewGateway(e.flags...), plain
}

func (p peer) withdrawTurn() (turnID string) {
	return p.interrupt(p.submit("input")).GetTurnId()
}

func TestEachEndingIsPosted(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, where layout) {
		e := newEndpoint(t, http.StatusOK)
		a, plain := postingTo(t, where, e)
		// Nothing is stored without the flags, whatever a caller sends.
		unposted := plain.on(unique("session"))
		unposted.postJSON(v1.TurnServiceInterruptProcedure, `{"sessionId": "`+unposted.id+`", "turnId": "`+unposted.submit("input")+`"}`, "Sessiond-Webhooks", "1")
		require.Equal(t, interrupted, unposted.turns()[0].GetState())

		const text = "words of the conversation"
		done, claim := a.submitWith(&v1.SubmitRequest{Input: text, Owner: "owner"}), a.claim()
		a.nextIs(claim, done)
		a.complete(claim, done, `"`+text+`"`)
		withdrawn, lost := a.withdrawTurn(), a.submit(text)
		a.nextIs(claim, lost)
		a.expire(claim)
		require.Nil(t, a.next(a.claim()))
		erased := a.submit(text)
		a.delete()

		want := map[string]string{done: "SUCCEEDED ", withdrawn: "INTERRUPTED ", lost: "HOLDER_LOST HOLDER_LOST", erased: "INTERRUPTED SESSION_DELETED"}
		for turnID, post := range e.accepted(len(want)) {
			got := post.Data
			require.Equal(t, []string{a.id, a.agent, "owner", "TURN_STATE_" + want[turnID]}, []string{got.SessionID, got.Agent, got.Owner, got.State + " " + got.ErrorReason})
			require.NotContains(t, post.body, text)
		}
		telemetrytest.AwaitRise(t, a.node.AdminURL, 3, "aimon_session_webhook_deliveries_total", "outcome=delivered")
	})
}

func TestAnotherGatewayPostsWhatADeadOneHadTaken(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, store string) {
		e := newEndpoint(t, 0)
		a, plain := postingTo(t, layout{store: store}, e)
		var polled, dead atomic.Bool
		a.node.tamperInBackground(func(call exchange) error {
			take, taking := call.request.(*idempotencyv1.TakeWebhooksRequest)
			if dead.Load() {
				return errDropped
			} else if !taking {
				return call.forward()
			}
			take.HideFor = durationpb.New(time.Second)
			err := call.forward()
			polled.Store(true)
			dead.Store(len(call.reply.(*idempotencyv1.TakeWebhooksResponse).GetWebhooks()) > 0)
			return err
		})
		a.eventually("its polls go through the tamper", polled.Load)
		turnID := a.withdrawTurn()
		first := e.next()

		e.status.Store(http.StatusOK)
		plain.throughNewGateway(e.flags...)
		second := e.accepted(1)[turnID]
		require.Equal(t, []string{first.id, first.body}, []string{second.id, second.body})
	})
}

func TestADeadReceiverBlocksNoSubmitAndGetsADaysEndingsWhenItIsBack(t *testing.T) {
	t.Parallel()
	e, store := newEndpoint(t, http.StatusServiceUnavailable), testdb.Postgres(t)
	a, _ := postingTo(t, layout{store: store}, e, "--turn-expiry-interval", "100ms")
	const turns = 20
	tooOld := a.withdrawTurn()
	for range turns {
		a.withdrawTurn()
	}
	telemetrytest.AwaitRise(t, a.node.AdminURL, 0, "aimon_session_webhook_deliveries_total", "outcome=refused")
	a.awaitMetric(turns+1, "webhook_backlog")

	// With no gateway posting, the stored times can be moved back.
	watcher := a.through(a.deployment.gateways[0])
	a.node.Stop()
	_, err := servicetest.Open(t, store).Postgres.Exec(t.Context(), `UPDATE idempotency_webhook SET due_at = due_at - interval '1 hour',
		created_at = created_at - CASE WHEN position($1::bytea IN body) > 0 THEN interval '24 hours' ELSE interval '1 hour' END`, []byte(tooOld))
	require.NoError(t, err)
	watcher.awaitMetric(turns, "webhook_backlog")
	require.GreaterOrEqual(t, telemetrytest.Scrape(t, watcher.node.AdminURL).Sum("aimon_session_webhook_oldest_age_seconds"), 3600.0)

	e.status.Store(http.StatusOK)
	back := watcher.throughNewGateway(e.flags...)
	require.NotContains(t, e.accepted(turns), tooOld)
	back.awaitMetric(0, "webhook_backlog")
}

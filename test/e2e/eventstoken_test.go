package e2e

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
	"aimon.example/sessiond.git/internal/contract/fault"
)

const connectionString = "postgres://app:hunter2@db.internal/orders"

func TestAnEventsTokenGetsAFailuresReasonAlone(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"live": nil, "expired": {"--event-retention=1ms", "--event-expiry-interval=10ms"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, keys := secured(t, flags...)
			admin := p.as(keys.Create("acme", auth.Admin))
			token := admin.eventsToken(0)
			admin.postJSON(v1.TurnServiceSubmitProcedure, `{"sessionId": "`+p.id+`", "agent": "`+p.agent+`", "input": "x", "labels": {"plan": "gold"}}`,
				"Traceparent", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
			claim := admin.claim()
			turnID := admin.next(claim).GetTurnId()
			open := func() (reader, browser) {
				return p.as(token).follow(turnID, ""), p.browse(url.Values{"turnId": {turnID}, "token": {token}}, "")
			}
			var rpc reader
			var page browser
			if name == "live" {
				rpc, page = open()
			}
			call(admin, admin.CompleteTurn, &v1.CompleteTurnRequest{
				Claim: claim, TurnId: turnID, Outcome: v1.TurnState_TURN_STATE_FAILED, Error: &v1.TurnError{Reason: "ERROR", Message: connectionString},
			})
			if name == "expired" {
				// The stream then ends with the ledger's copy of the result.
				p.eventually("the events have expired", func() bool {
					kept := true
					admin.tampered(func(e exchange) error {
						err := e.forward()
						if page, ok := e.reply.(*signalv1.ReadResponse); ok {
							kept = len(page.GetEvents()) > 0
						}
						return err
					}).story(turnID)
					return !kept
				})
				rpc, page = open()
			}

			last := func(events []*v1.EventsResponse) *v1.Turn { return events[len(events)-1].GetTurn() }
			whole := last(admin.follow(turnID, "").rest())
			require.Equal(t, connectionString, whole.GetError().GetMessage())
			require.NotEmpty(t, whole.GetTraceparent())
			for _, shown := range []*v1.Turn{last(rpc.rest()), last(page.rest())} {
				p.same(&v1.TurnError{Reason: "ERROR"}, shown.GetError())
				require.ElementsMatch(t,
					[]string{"session_id", "turn_id", "state", "error", "attempt", "max_attempts", "priority", "created_at", "started_at", "ended_at"},
					fieldsSetIn(shown))
			}
		})
	}
}

func fieldsSetIn(message proto.Message) (names []string) {
	message.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		names = append(names, string(field.Name()))
		return true
	})
	return names
}

func TestAnEventsTokenGetsAServicesReasonAlone(t *testing.T) {
	t.Parallel()
	p, keys := secured(t)
	admin := p.as(keys.Create("acme", auth.Admin))
	unreachable := func(exchange) error { return fault.StoreUnavailable.Errorf("cannot reach %s", connectionString) }
	noEvents := func(e exchange) error {
		if e.name == "signal.Read" {
			return unreachable(e)
		}
		return e.forward()
	}

	// When the read that all streams share fails, each stream reads for itself.
	p.node.tamperInBackground(unreachable)
	_, err := admin.tampered(noEvents).follow("", "").Receive()
	require.Contains(t, p.hasReason(err, "STORE_UNAVAILABLE"), connectionString)
	page := p.as(admin.eventsToken(0))
	for _, p := range []peer{page.tampered(noEvents), page.tampered(unreachable)} {
		_, err = p.follow("", "").Receive()
		require.NotContains(t, p.hasReason(err, "STORE_UNAVAILABLE"), connectionString)
	}
}

func TestAnEventsTokenEndsWithItsSession(t *testing.T) {
	t.Parallel()
	p, keys := secured(t)
	admin := p.as(keys.Create("acme", auth.Admin))
	first := p.as(admin.eventsToken(0))
	admin.startTurn()
	stream := first.follow("", "")
	cursor := stream.take(1)[0].GetCursor()

	admin.delete()
	require.Equal(t, []string{evictMark}, outline(stream.take(1)))
	second := admin.eventsToken(0)
	claim, turnID := admin.startTurn()
	admin.complete(claim, turnID)
	stream.refused("PERMISSION_DENIED")
	first.follow("", "").refused("PERMISSION_DENIED")
	first.follow("", cursor).refused("PERMISSION_DENIED")
	first.follow(turnID, "").refused("PERMISSION_DENIED")
	require.Equal(t, http.StatusForbidden, first.browse(nil, cursor).status)
	require.Equal(t, []string{startedMark, resultMark(succeeded)}, outline(p.as(second).follow("", "").take(2)))
}

func TestAnEventsTokenEndsWithItsKey(t *testing.T) {
	t.Parallel()
	p, keys := secured(t)
	admin, key := p.as(keys.Create("acme", auth.Admin)), keys.Create("acme", auth.Caller)
	page := p.as(p.as(key).eventsToken(0))
	claim, turnID := admin.startTurn()
	stream := page.parkReader("")
	stream.take(1)

	keys.Revoke(key)
	admin.emit(claim, turnID, "news")
	stream.refused("UNAUTHENTICATED")
	page.follow("", "").refused("UNAUTHENTICATED")
}

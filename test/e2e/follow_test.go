package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth"
)

var followScenarios = []scenario{getTurnFollowsAChain, followingEndsWithTheWaits, eventsFollowAChain, followingASteeringTurn}

func (p peer) following(turnID string, follow v1.Follow) *v1.GetTurnRequest {
	return &v1.GetTurnRequest{SessionId: p.id, TurnId: turnID, Follow: follow, Wait: long}
}

func (p peer) followChain(turnID, cursor string, follow v1.Follow) reader {
	p.t.Helper()
	stream := call(p, p.Events, &v1.EventsRequest{SessionId: p.id, TurnId: turnID, Cursor: cursor, Follow: follow})
	p.t.Cleanup(func() { _ = stream.Close() })
	return reader{stream, p}
}

func getTurnFollowsAChain(t *testing.T, a, b peer) {
	first := a.startDurable()
	end := park(b, getTurnLastCall, b.GetTurn, b.following(first.GetTurnId(), toEnd))
	asked := park(b, getTurnLastCall, b.GetTurn, b.following(first.GetTurnId(), toQuestion))
	first.waitFor(&v1.Wait{Name: "sleep", Timeout: brief})
	second, large := first.next(), &v1.Wait{Name: "approve", Question: strings.Repeat("?", 10_000)}
	second.waitFor(large)
	require.Equal(t, large.GetQuestion(), asked.get().GetTurn().GetWaits()[0].GetQuestion())

	impatient := b.following(first.GetTurnId(), toEnd)
	impatient.Wait = brief
	soFar := call(b, b.GetTurn, impatient)
	require.False(t, soFar.GetFollowed())
	b.same(a.turn(second.GetTurnId()), soFar.GetTurn())

	a.answer(second.GetTurnId(), "approve", "yes")
	second.next().succeed("done")
	require.True(t, end.get().GetFollowed())
	require.Equal(t, "done", end.get().GetTurn().GetAnswer())
	require.Equal(t, "done", call(b, b.GetTurn, b.following(first.GetTurnId(), toQuestion)).GetTurn().GetAnswer())
}

func followingEndsWithTheWaits(t *testing.T, a, b peer) {
	follow := func(p peer) (*future[*v1.GetTurnResponse], reader) {
		turnID := p.ask().GetTurnId()
		p = b.on(p.id)
		stream := p.followChain(turnID, "", toEnd)
		stream.take(2)
		return park(p, getTurnLastCall, p.GetTurn, p.following(turnID, toEnd)), stream
	}
	waiter, stream := follow(a)
	a.interrupt("")
	require.Equal(t, waitCancelled, waiter.get().GetTurn().GetWaits()[0].GetState())
	require.Empty(t, stream.rest())

	deleted := a.on(unique("deleted"))
	waiter, stream = follow(deleted)
	deleted.delete()
	require.Equal(t, "SESSION_DELETED", waiter.get().GetTurn().GetError().GetReason())
	require.Equal(t, []string{evictMark}, outline(stream.rest()))
}

func eventsFollowAChain(t *testing.T, a, b peer) {
	first := a.startDurable()
	live := b.followChain(first.GetTurnId(), "", toEnd)
	a.emit(first.claim, first.GetTurnId(), "one")
	first.waitFor(question("approve"))
	before := []string{startedMark, "one", resultMark(suspended)}
	require.Equal(t, before, outline(b.followChain(first.GetTurnId(), "", toQuestion).rest()))
	require.Equal(t, before, outline(live.take(3)))

	a.interrupt(a.submit("a bystander"))
	a.answer(first.GetTurnId(), "approve", "yes")
	second := first.next()
	a.emit(first.claim, second.GetTurnId(), "two")
	second.succeed("")
	after := []string{startedMark, "two", resultMark(succeeded)}
	require.Equal(t, after, outline(live.rest()))

	query := url.Values{"turnId": {first.GetTurnId()}, "follow": {"follow_to_end"}}
	all := b.browse(query, "").rest()
	require.Equal(t, append(before, after...), outline(all))
	for i, event := range all[:len(all)-1] {
		require.Equal(t, outline(all[i+1:]), outline(b.browse(query, event.GetCursor()).rest()))
	}
	require.Equal(t, http.StatusNoContent, b.browse(query, all[len(all)-1].GetCursor()).status)
	require.Equal(t, http.StatusBadRequest, b.browse(url.Values{"turnId": {first.GetTurnId()}, "follow": {"far"}}, "").status)
	b.followChain("", "", toEnd).refused("INVALID_FIELD")
}

func followingASteeringTurn(t *testing.T, a, b peer) {
	taker := a.startDurable()
	steering := b.steer("in French")
	stream, waiter := b.followChain(steering, "", toEnd), begin(b, b.GetTurn, b.following(steering, toEnd))
	taker.end(&v1.CompleteTurnRequest{Outcome: suspended, Waits: []*v1.Wait{question("approve")}, UsedTurnIds: taker.takeInput()})
	a.answer(taker.GetTurnId(), "approve", "yes")
	taker.next().succeed("bonjour")
	require.Equal(t, "bonjour", waiter.get().GetTurn().GetAnswer())
	require.Equal(t, []string{resultMark(suspended), startedMark, resultMark(succeeded)}, outline(stream.rest()))
}

func followingPastExpiredEvents(t *testing.T, a, b peer) {
	asking := a.ask()
	b.eventually("only the result is left", func() bool { return len(b.story(asking.GetTurnId())) == 1 })
	a.answer(asking.GetTurnId(), "approve", "yes")
	a.emit(asking.claim, asking.next().GetTurnId(), "resumed")
	events := b.followChain(asking.GetTurnId(), "", toEnd).take(3)
	require.Equal(t, []string{resultMark(suspended), startedMark, "resumed"}, outline(events))
	require.Equal(t, outline(events[1:]), outline(b.followChain(asking.GetTurnId(), events[0].GetCursor(), toEnd).take(2)))
}

func TestAnEventsTokenSeesOnlyTheOwnersWaits(t *testing.T) {
	t.Parallel()
	p, keys := secured(t)
	admin := p.as(keys.Create("acme", auth.Admin))
	asking := admin.startDurable()
	asking.waitFor(&v1.Wait{Name: "manager", Question: "Is this fraud?"}, &v1.Wait{Name: "size", Question: "Which size?", ForOwner: true, Grant: "sizes"})
	events := p.as(admin.eventsToken(0)).followChain(asking.GetTurnId(), "", toQuestion).rest()
	shown := events[len(events)-1].GetTurn().GetWaits()
	require.Len(t, shown, 1)
	p.same(&v1.Wait{Name: "size", Question: "Which size?", ForOwner: true, State: waitOpen}, shown[0])
}

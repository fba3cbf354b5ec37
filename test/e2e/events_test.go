package e2e

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var eventScenarios = []scenario{eventsOfASessionAndOfATurn, emitSeq, lastEventsInTheCommit, lateEmit, resume, stop}

func eventsOfASessionAndOfATurn(t *testing.T, a, b peer) {
	session := b.parkReader("")
	first, second, claim := a.submit("1"), a.submit("2"), a.claim()
	secondOnly := b.parkReader(second)

	a.nextIs(claim, first)
	require.Equal(t, []string{startedMark}, outline(session.take(1)))
	a.emit(claim, first, "one")
	data := session.take(1)[0]
	a.same(&v1.EventsResponse{Cursor: data.GetCursor(), TurnId: first, Attempt: 1, Kind: v1.EventKind_EVENT_KIND_DATA, Data: "one"}, data)
	a.complete(claim, first)
	result, turn := session.take(1)[0], a.turn(first)
	turn.Input = ""
	a.same(&v1.EventsResponse{
		Cursor: result.GetCursor(), TurnId: first, Attempt: 1, Kind: v1.EventKind_EVENT_KIND_TURN_RESULT, Data: "answer", Turn: turn,
	}, result)

	a.nextIs(claim, second)
	a.emit(claim, second, "two", "")
	cause := &v1.TurnError{Reason: "MODEL_DOWN", Message: "no reply"}
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: second, Outcome: failed, Error: cause})
	events := secondOnly.rest()
	require.Equal(t, []string{startedMark, "two", "", resultMark(failed)}, outline(events))
	a.same(cause, events[3].GetTurn().GetError())
	require.Equal(t, outline(events), outline(session.take(4)))
	require.Empty(t, b.follow(first, result.GetCursor()).rest())
}

func emitSeq(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	from := func(seq int64, events ...string) *v1.EmitRequest {
		return &v1.EmitRequest{Claim: claim, TurnId: turnID, Seq: &seq, Events: events}
	}
	call(a, a.Emit, from(1, "1", "2"))
	call(b, b.Emit, from(2, "2", "3"))
	refused(a, "SEQ_GAP", a.Emit, from(5, "5"))
	a.complete(claim, turnID)
	refused(a, "TURN_NOT_RUNNING", a.Emit, from(4, "4"))
	require.Equal(t, []string{startedMark, "1", "2", "3", resultMark(succeeded)}, b.story(turnID))
}

func lastEventsInTheCommit(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	live := b.parkReader(turnID)
	call(a, a.Emit, &v1.EmitRequest{Claim: claim, TurnId: turnID, Seq: new(int64(0)), Events: []string{"0"}})
	commit := &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Events: []string{"1", "2"}}
	refused(a, "INVALID_FIELD", a.CompleteTurn, commit)
	commit.Seq = new(int64(1))
	cut := a.tampered(losingAll("signal.Publish"))
	refused(cut, "SERVICE_UNAVAILABLE", cut.CompleteTurn, commit)
	require.Equal(t, []string{startedMark, "0"}, outline(live.take(2)))
	cut = a.tampered(losingAll("records.Write"))
	refused(cut, "SERVICE_UNAVAILABLE", cut.CompleteTurn, commit)
	require.Equal(t, []string{"1", "2"}, outline(live.take(2)), "they do not wait for the commit")
	b.turnIs(turnID, running)
	call(a, a.CompleteTurn, commit)
	require.Equal(t, []string{resultMark(succeeded)}, outline(live.rest()))

	next := a.submit("next")
	a.nextIs(claim, next)
	require.Equal(t, succeeded, call(b, b.CompleteTurn, commit).GetTurn().GetState(), "a late repeat")
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: next, Seq: new(int64(7)), Events: []string{"after a gap"}})
	require.Equal(t, []string{startedMark, resultMark(succeeded)}, b.story(next))
	require.Equal(t, []string{startedMark, "0", "1", "2", resultMark(succeeded)}, b.story(turnID))
}

func lateEmit(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	late, resume := stall(a, "signal.Publish", a.Emit, &v1.EmitRequest{Claim: claim, TurnId: turnID, Events: []string{"late"}})
	call(a, a.Release, &v1.ReleaseRequest{Claim: claim, Requeue: true})
	claim = b.claim()
	b.nextIs(claim, turnID)
	resume()
	late.refused("LEASE_LOST")
	b.complete(claim, turnID)

	events := a.follow(turnID, "").rest()
	require.Equal(t, []string{startedMark, startedMark, resultMark(succeeded)}, outline(events))
	require.Equal(t, []int32{1, 2, 2}, each(events, (*v1.EventsResponse).GetAttempt))
}

func resume(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	dropped := a.follow(turnID, "")
	a.emit(claim, turnID, numbers(1, 100)...)
	last := dropped.take(41)[40]
	require.Equal(t, "40", last.GetData())
	require.NoError(t, dropped.Close())
	a.complete(claim, turnID)
	require.Equal(t, append(numbers(41, 100), resultMark(succeeded)), outline(b.follow(turnID, last.GetCursor()).rest()))
}

func stop(t *testing.T, a, b peer) {
	claim := a.claim()
	leaving := a
	var hangUp context.CancelFunc
	leaving.ctx, hangUp = context.WithCancel(a.ctx)
	defer hangUp()
	caller := park(leaving, heldSubmitLastCall, a.Submit, a.submission(&v1.SubmitRequest{Input: "x", Wait: long}))
	turnID := a.next(claim).GetTurnId()
	cursor := leaving.follow(turnID, "").take(1)[0].GetCursor()
	hangUp()
	<-caller.done

	a.emit(claim, turnID, "still going")
	resumed := b.follow(turnID, cursor)
	require.Equal(t, []string{"still going"}, outline(resumed.take(1)))
	require.Empty(t, a.news(claim).GetNews())

	renewal := park(a, renewLastCall, a.Renew, &v1.RenewRequest{Claim: claim, Wait: long})
	b.interrupt(turnID)
	require.Equal(t, turnID, renewal.get().GetInterruptTurnId())
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Outcome: interrupted})
	require.Equal(t, []string{resultMark(interrupted)}, outline(resumed.rest()))
}

func TestReadersAtOnePositionShareARead(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory)
	var reads atomic.Int32
	count := func(e exchange) error {
		switch request := e.request.(type) {
		case *signalv1.ReadManyRequest:
			reads.Add(int32(len(request.GetReads())))
		case *signalv1.ReadRequest:
			reads.Add(1)
		}
		return e.forward()
	}
	p.node.tamperInBackground(count)
	claim, turnID := p.startTurn()
	readers := make([]reader, 50)
	for i := range readers {
		readers[i] = p.tampered(count).follow(turnID, "")
		readers[i].take(1)
	}
	// A reader that is still sending its last page when the bell rings has a read of its own.
	p.eventually("an event costs one read", func() bool {
		reads.Store(0)
		event := unique("event")
		p.emit(claim, turnID, event)
		for _, r := range readers {
			require.Equal(t, []string{event}, outline(r.take(1)))
		}
		return reads.Load() == 1
	})
}

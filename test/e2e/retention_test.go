package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

var retentionScenarios = []scenario{g6ExpiredCursor, g10TurnsAreKept, suspendedTurnCanBeResumedAtAnyAge, followingPastExpiredEvents, answerThatHasExpiredIsAnError}

func g6ExpiredCursor(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	a.emit(claim, turnID, "1", "2")
	cursor := b.follow(turnID, "").take(3)[0].GetCursor()
	a.complete(claim, turnID)
	b.eventually("the events have expired", func() bool {
		r := b.follow("", cursor)
		defer r.Close()
		event, err := r.Receive()
		require.True(t, event.GetData() == "1" || fault.CursorExpired.Is(err), "got %v, %v", event, err)
		return err != nil
	})
	b.follow(turnID, cursor).refused("CURSOR_EXPIRED")

	late := b.browse(nil, cursor)
	block := late.block()
	require.Equal(t, "error", block["event"])
	require.Contains(t, block["data"], `"reason":"CURSOR_EXPIRED"`)
	require.Nil(t, late.block())

	b.eventually("only the result is left", func() bool { return slices.Equal([]string{resultMark(succeeded)}, b.story(turnID)) })
}

func (p peer) awaitExpiry(turnID string) {
	p.t.Helper()
	p.eventually("the turn has expired", func() bool { return p.turn(turnID).GetExpired() })
}

// This is the reader who comes back days later.
func g10TurnsAreKept(t *testing.T, a, b peer) {
	submission := &v1.SubmitRequest{Input: "hello", IdempotencyKey: "key"}
	a.submitWith(submission)
	done := a.run(a.claim())
	done.end(&v1.CompleteTurnRequest{Answer: "hi", Usage: &v1.Usage{TotalTokens: 5}})
	b.awaitExpiry(done.GetTurnId())
	require.Equal(t, "hi", b.turn(done.GetTurnId()).GetAnswer(), "the record has its last turn's")

	a.submit("plan my week")
	stopped := done.next()
	stopped.refund()
	a.emit(stopped.claim, stopped.GetTurnId(), "Monday: ")
	b.interrupt("")
	stopped.end(&v1.CompleteTurnRequest{Outcome: interrupted})
	b.awaitExpiry(stopped.GetTurnId())

	turns := b.turns()
	require.Equal(t, []v1.TurnState{succeeded, interrupted}, each(turns, (*v1.Turn).GetState))
	require.Equal(t, []string{"", "plan my week"}, each(turns, (*v1.Turn).GetInput))
	require.EqualValues(t, 5, turns[0].GetUsage().GetTotalTokens())
	require.Equal(t, []string{"Monday: "}, turns[1].GetPartial())
	call(b, b.Submit, b.retrial(stopped.GetTurnId()))
	require.Equal(t, []string{"refund=refunded"}, outlineSteps(stopped.next().GetJournal().GetSteps()))
	require.NotEqual(t, done.GetTurnId(), a.submitWith(submission), "the key is free")
}

func suspendedTurnCanBeResumedAtAnyAge(t *testing.T, a, b peer) {
	asking := a.suspend()
	b.awaitExpiry(asking)
	approval := b.submitWith(&v1.SubmitRequest{Input: "yes", Resumes: asking})
	require.Equal(t, asking, a.nextIs(a.claim(), approval).GetResumes())
}

func answerThatHasExpiredIsAnError(t *testing.T, a, b peer) {
	parent := a.startDurable()
	child := parent.delegate()
	helper := child.p
	child.p = helper.tampered(losingAll("idempotency.Answer"))
	child.succeed("found it")
	helper.submit("later")
	child.next().succeed("something else")
	helper.awaitExpiry(child.GetTurnId())
	helper.interrupt(child.GetTurnId()) // Any write to the session sends its outbox.
	require.Equal(t, "ANSWER_EXPIRED", b.run(parent.claim).GetAnswers()[0].GetError().GetReason())
}

package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

var retentionScenarios = []scenario{g6ExpiredCursor, suspendedTurnOutlivesItsEntry}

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

func suspendedTurnOutlivesItsEntry(t *testing.T, a, b peer) {
	asking := a.suspend()
	b.eventually("the ledger has forgotten the turn", func() bool { return len(b.turns()) == 0 })
	b.turnIs(asking, suspended)
	approval := b.submitWith(&v1.SubmitRequest{Input: "yes", Resumes: asking})
	require.Equal(t, asking, a.nextIs(a.claim(), approval).GetResumes())
}

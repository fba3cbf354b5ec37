//go:build scenarios

package frameworks

import (
	"encoding/json"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
)

// awaitsApproval checks that the turn waits for the approval of one refund.
func (c *conversation) awaitsApproval(turn *client.Turn, order string) *client.Turn {
	c.Helper()
	turn = c.ends(turn, client.TurnSuspended)
	require.Len(c, turn.Waits, 1)
	question := translate[struct {
		Tool      string
		Arguments json.RawMessage
	}](c.scene, "fromQuestion", turn.Waits[0].Question)
	require.Equal(c, "refund", question.Tool)
	require.JSONEq(c, c.refund(order).Arguments, string(question.Arguments))
	for _, run := range c.runs() {
		require.NotEqual(c, order, run.argument, "the refund ran without its approval")
	}
	return turn
}

// decide answers a turn's wait, and returns the turn that resumes it.
func (c *conversation) decide(turn *client.Turn, approved bool) *client.Turn {
	c.Helper()
	text := translate[string](c.scene, "toApproval", approved)
	resumed, err := c.witness.Answer(c.ctx, client.Answer{SessionID: c.id, TurnID: turn.TurnId, Name: turn.Waits[0].Name, Text: text})
	require.NoError(c, err)
	return resumed
}

func durableApprovalGiven(s *scene) {
	c := s.durableConversation()
	asked := c.awaitsApproval(c.ask("first", calls(c.lookup("a")), saysAndCalls("I will ask.", c.lookup("b"), c.refund("x")), says("Refunded.")), "x")
	resumed := c.decide(asked, true)
	require.Equal(c, "Refunded.", c.answerOf(resumed))
	c.streamed("I will ask. Refunded.", asked, resumed)
	c.counted(3)
	c.nextTurnSees(
		"user: first", "call a: lookup gave a", "model: I will ask.", "call b: lookup gave b", "call x: refund gave x", "model: Refunded.")
	c.toolsRan("a", "b", "x")
}

// An approval is for one call, so the second refund must ask again.
func durableApprovalRefused(s *scene) {
	c := s.durableConversation()
	first := c.awaitsApproval(c.ask("first", calls(c.refund("x")), calls(c.refund("y")), says("Only one.")), "x")
	second := c.awaitsApproval(c.decide(first, true), "y")
	require.Equal(c, "Only one.", c.answerOf(c.decide(second, false)))
	c.nextTurnSees("user: first", "call x: refund gave x", "call y: no result", "model: Only one.")
	c.toolsRan("x")
}

func durableApprovalCancelled(s *scene) {
	c := s.durableConversation()
	c.awaitsApproval(c.ask("first", calls(c.lookup("a")), calls(c.refund("x"))), "x")
	require.Equal(c, "As you wish.", c.answerOf(c.submit(c.question("second", says("As you wish.")), client.OnBusyInterrupt)))
	c.nextTurnSees("user: first", "call a: lookup gave a", "call x: no result", "user: second", "model: As you wish.")
	c.toolsRan("a")
}

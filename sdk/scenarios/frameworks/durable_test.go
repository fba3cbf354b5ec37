//go:build scenarios

package frameworks

import (
	"context"
	"errors"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/testkit/modeltest"
)

func (s *scene) durableConversation() *conversation {
	s.work(durable)
	return s.newConversation()
}

func saysAndCalls(text string, calls ...modeltest.Call) modeltest.Reply {
	return modeltest.Reply{Text: text, Calls: calls}
}

func durableTurns(s *scene) {
	c := s.durableConversation()
	turn := c.ask("first", saysAndCalls("Let me see.", c.lookup("a")), says("It is on its way."))
	require.Equal(c, "It is on its way.", c.answerOf(turn))
	c.streamed("Let me see. It is on its way.", turn)
	c.counted(2)
	c.nextTurnSees("user: first", "model: Let me see.", "call a: lookup gave a", "model: It is on its way.")
	c.toolsRan("a")
	c.counted(3)
}

// retry waits for the first question's turn to fail, and retries it with these replies.
func (c *conversation) retry(turn *client.Turn, replies ...modeltest.Reply) *client.Turn {
	c.Helper()
	c.ends(turn, client.TurnFailed)
	c.question("first", replies...)
	retry, err := c.witness.Retry(c.ctx, c.id, turn.TurnId)
	require.NoError(c, err)
	return retry
}

func durableRetry(s *scene) {
	c := s.durableConversation()
	retry := c.retry(c.ask("first", calls(c.lookup("a")), fails), says("Done."))
	require.Equal(c, "Done.", c.answerOf(retry))
	c.modelSaw("first", "user: first", "call a: lookup gave a")
	c.counted(2)
	c.nextTurnSees("user: first", "call a: lookup gave a", "model: Done.")
	c.toolsRan("a")
}

func durableBrokenStream(s *scene) {
	c := s.durableConversation()
	broken := modeltest.Reply{Text: "Half of an answer.", Midway: func(context.Context) error { return errors.New("broken") }}
	retry := c.retry(c.ask("first", broken), says("A whole answer."))
	require.Equal(c, "A whole answer.", c.answerOf(retry))
	c.streamed("A whole answer.", retry)
	c.modelSaw("first", "user: first")
	c.nextTurnSees("user: first", "model: A whole answer.")
}

// The retry replays the results, and each must go to its own call.
func durableParallelCalls(s *scene) {
	c := s.durableConversation()
	retry := c.retry(c.ask("first", calls(c.lookup("a"), c.lookup("b"), c.lookup("c")), fails), says("Done."))
	require.Equal(c, "Done.", c.answerOf(retry))
	history := []string{"user: first", "call a: lookup gave a", "call b: lookup gave b", "call c: lookup gave c"}
	c.modelSaw("first", history...)
	c.nextTurnSees(append(history, "model: Done.")...)
	c.toolsRan("a", "b", "c")
}

// Some providers number the calls of each reply from 0.
func durableReusedCallIDs(s *scene) {
	c := s.durableConversation()
	lookup := func(key string) modeltest.Reply {
		call := c.lookup(key)
		call.ID = "call_0"
		return calls(call)
	}
	require.Equal(c, "Done.", c.answerOf(c.retry(c.ask("first", lookup("a"), lookup("b"), fails), says("Done."))))
	require.Equal(c, "Again.", c.answerOf(c.ask("second", lookup("c"), says("Again."))))
	c.nextTurnSees(
		"user: first", "call a: lookup gave a", "call b: lookup gave b", "model: Done.",
		"user: second", "call c: lookup gave c", "model: Again.")
	c.toolsRan("a", "b", "c")
}

// Some frameworks tell the model of a tool's error, and others fail the run. The model's failure ends both alike.
func durableToolFails(s *scene) {
	c := s.durableConversation()
	c.insideTool("a", func(context.Context) error { return errors.New("the shelf is empty") })
	c.ends(c.retry(c.ask("first", calls(c.lookup("a")), fails), fails), client.TurnFailed)
	c.nextTurnSees("user: first", "call a: no result")
	c.toolsRan("a")
}

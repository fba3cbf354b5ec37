//go:build scenarios

package frameworks

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
)

// victimLease is how long the sessions of a killed worker stay blocked.
const victimLease = 5 * time.Second

// Each case brings a conversation to where its worker is to die, and returns the check of what the next worker does.
var killedCases = map[string]func(*conversation) (check func()){
	"afterTool":          killedAfterTool,
	"insideTool":         killedInsideTool,
	"inMidStream":        killedInMidStream,
	"whileApprovalWaits": killedWhileApprovalWaits,
}

// One process dies for all the cases.
func durableKilled(s *scene) {
	victim := s.startVictim()
	checks := map[string]func(*testing.T){}
	for name, prepare := range killedCases {
		own := *s
		check := prepare(own.newConversation())
		checks[name] = func(t *testing.T) {
			own.T = t
			check()
		}
	}
	victim.Kill()
	s.work(durable)
	for name, check := range checks {
		s.Run(name, check)
	}
}

// startVictim starts a driver of the scene's own, with a durable worker.
func (s *scene) startVictim() *driver {
	victim := s.startDriver(s.T)
	s.Cleanup(s.noteFailure) // before the victim's own cleanup
	s.workIn(victim, durable, victimLease)
	return victim
}

func killedAfterTool(c *conversation) func() {
	c.answerOf(c.ask("earlier", says("Hello.")))
	held := newHold()
	turn := c.ask("first", saysAndCalls("Let me see.", c.lookup("a")), held.midway(""), says("Done."))
	c.reaches(turn, held)
	return func() {
		require.Equal(c, "Done.", c.answerOf(turn))
		require.EqualValues(c, 2, c.ends(turn, client.TurnSucceeded).Attempt)
		c.streamed("Let me see. Done.", turn)
		c.counted(3)
		history := []string{"user: earlier", "model: Hello.", "user: first", "model: Let me see.", "call a: lookup gave a"}
		c.modelSaw("first", history...)
		c.nextTurnSees(append(history, "model: Done.")...)
		c.toolsRan("a")
	}
}

func killedInsideTool(c *conversation) func() {
	held := newHold()
	c.insideTool("a", held.wait)
	turn := c.ask("first", calls(c.lookup("a")), says("I cannot tell."))
	c.reaches(turn, held)
	c.insideTool("a", nil) // A second run must show in the count, and not hang.
	return func() {
		require.Equal(c, "I cannot tell.", c.answerOf(turn))
		c.toolsRan("a")
		c.modelSaw("first", "user: first", "call a: in doubt")
		c.counted(2)
		c.nextTurnSees("user: first", "call a: in doubt", "model: I cannot tell.")
	}
}

func killedInMidStream(c *conversation) func() {
	held := newHold()
	turn := c.ask("first", held.midway("Half of an answer."), says("A whole answer."))
	c.reaches(turn, held)
	require.Contains(c, c.follow(turn, func(text string) bool { return strings.Contains(text, "Half") }), "Half")
	return func() {
		require.Equal(c, "A whole answer.", c.answerOf(turn))
		c.streamed("A whole answer.", turn)
		c.nextTurnSees("user: first", "model: A whole answer.")
	}
}

func killedWhileApprovalWaits(c *conversation) func() {
	asked := c.awaitsApproval(c.ask("first", calls(c.lookup("a")), calls(c.refund("x")), says("Refunded.")), "x")
	return func() {
		require.Equal(c, "Refunded.", c.answerOf(c.decide(asked, true)))
		c.counted(3)
		c.nextTurnSees("user: first", "call a: lookup gave a", "call x: refund gave x", "model: Refunded.")
		c.toolsRan("a", "x")
	}
}

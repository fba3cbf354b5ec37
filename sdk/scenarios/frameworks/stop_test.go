//go:build scenarios

package frameworks

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/testkit/modeltest"
)

func modelFailsAfterTool(s *scene) {
	c := s.newConversation()
	c.ends(c.ask("first", calls(c.lookup("a")), fails), client.TurnFailed)
	c.nextTurnSees("user: first", "call a: lookup gave a")
	c.toolsRan("a")
}

func (c *conversation) stopAt(turn *client.Turn, h *hold) {
	c.Helper()
	c.reaches(turn, h)
	c.interrupt(turn)
	c.ends(turn, client.TurnInterrupted)
}

func stopAfterTool(s *scene) {
	c, held := s.newConversation(), newHold()
	c.stopAt(c.ask("first", calls(c.lookup("a")), held.midway("")), held)
	c.nextTurnSees("user: first", "call a: lookup gave a")
	c.toolsRan("a")
}

// The tool never returns, so nobody can know whether it had its effect.
func stopDuringTool(s *scene) {
	c, held := s.newConversation(), newHold()
	c.insideTool("b", held.wait)
	c.stopAt(c.ask("first", calls(c.lookup("a")), calls(c.lookup("b"))), held)
	c.insideTool("b", nil)
	c.nextTurnSees("user: first", "call a: lookup gave a", "call b: in doubt")
	c.toolsRan("a", "b")
}

// quickTools asks a question that the model answers with one call after another, and returns once some have run.
func (c *conversation) quickTools(some int) *client.Turn {
	var replies []modeltest.Reply
	for n := range 150 {
		replies = append(replies, calls(c.lookup(strconv.Itoa(n))))
	}
	passed := newHold()
	passed.release()
	c.insideTool(strconv.Itoa(some-1), passed.wait)
	turn := c.ask("first", append(replies, newHold().midway(""))...)
	c.reaches(turn, passed)
	return turn
}

// A call of a tool may arrive late, so each is judged by when it started in the driver.
func (c *conversation) noToolStartedAfter(seen time.Time) {
	c.Helper()
	for _, run := range c.runs() {
		require.LessOrEqual(c, run.startedMs, seen.UnixMilli(), "the tool %s started after its turn showed INTERRUPTED", run.argument)
	}
}

// The turns run several at a time, since some frameworks spend most of one waiting.
func toolAfterStop(s *scene) {
	const lanes, each = 4, 15
	var seen sync.Map // when each conversation's turn showed INTERRUPTED
	var running sync.WaitGroup
	for lane := range lanes {
		running.Go(func() {
			s.Run(strconv.Itoa(lane), func(t *testing.T) {
				for n := range each {
					c, own := s.newConversation(), *s
					own.T, c.scene = t, &own
					turn := c.quickTools(1 + n%2)
					c.interrupt(turn)
					c.ends(turn, client.TurnInterrupted)
					seen.Store(c.script, time.Now())
					// A run that went on would start its tool during the later turns, and this is the last one's.
					if n == each-1 {
						c.answerOf(c.ask("next", says("Next answer.")))
					}
				}
			})
		})
	}
	running.Wait()
	for played, at := range seen.Range {
		(&conversation{s, played.(*script)}).noToolStartedAfter(at.(time.Time))
	}
}

// The handler does not pass the signal on, so its run outlives the turn. Only the store can end it.
func storeWithoutSignal(s *scene) {
	s.work(withoutSignal)
	c, held := s.newConversation(), newHold()
	c.insideTool("a", func(context.Context) error { return held.wait(s.ctx) })
	c.stopAt(c.ask("first", calls(c.lookup("a")), calls(c.lookup("b")), says("Done.")), held)
	held.release()
	require.NoError(c, c.first().do(c.ctx, "awaitRun", fields{"sessionId": c.id}, nil))
	c.toolsRan("a")
}

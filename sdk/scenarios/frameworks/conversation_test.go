//go:build scenarios

package frameworks

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/testkit/modeltest"
)

// A conversation is one session, whose id is its script's.
type conversation struct {
	*scene
	*script
}

func (s *scene) newConversation() *conversation {
	c := &conversation{s, s.world.newScript(newID())}
	t := s.T
	t.Cleanup(func() {
		for _, refusal := range s.world.model.Refusals() {
			if _, id := lastQuestion(refusal.Request); id == c.id {
				assert.NoError(t, refusal.Err, "the model refused the history %q", outline(refusal.Request))
			}
		}
	})
	return c
}

func says(text string) modeltest.Reply { return modeltest.Reply{Text: text} }

func calls(calls ...modeltest.Call) modeltest.Reply { return modeltest.Reply{Calls: calls} }

var fails = modeltest.Reply{Error: "the model is down"}

func (c *conversation) lookup(key string) modeltest.Call {
	return modeltest.Call{Name: "lookup", Arguments: fmt.Sprintf(`{"key":"%s@%s"}`, key, c.id)}
}

func (c *conversation) refund(order string) modeltest.Call {
	return modeltest.Call{Name: "refund", Arguments: fmt.Sprintf(`{"order":"%s@%s"}`, order, c.id)}
}

// A hold keeps the model or a tool from going on.
type hold struct {
	reached, released chan struct{}
	reach, release    func()
}

func newHold() *hold {
	h := &hold{reached: make(chan struct{}), released: make(chan struct{})}
	h.reach, h.release = sync.OnceFunc(func() { close(h.reached) }), sync.OnceFunc(func() { close(h.released) })
	return h
}

func (h *hold) wait(ctx context.Context) error {
	h.reach()
	select {
	case <-h.released:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// midway is a reply that stops at the hold, after half of its words.
func (h *hold) midway(text string) modeltest.Reply {
	return modeltest.Reply{Text: text, Midway: h.wait}
}

func (c *conversation) insideTool(argument string, do func(context.Context) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onTool[argument] = do
}

// question sets the model's replies to a question, and returns its text.
func (c *conversation) question(name string, replies ...modeltest.Reply) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replies[name] = replies
	return fmt.Sprintf("Question %s of %s.", name, c.id)
}

func (c *conversation) ask(name string, replies ...modeltest.Reply) *client.Turn {
	c.Helper()
	return c.submit(c.question(name, replies...), client.OnBusyEnqueue)
}

func (c *conversation) submit(input string, onBusy client.OnBusy) *client.Turn {
	c.Helper()
	if c.handler == durable {
		input = translate[string](c.scene, "toInput", input)
	}
	turn, err := c.witness.Submit(c.ctx, client.Submission{SessionID: c.id, Agent: c.agent, Input: input, OnBusy: onBusy})
	require.NoError(c, err)
	return turn
}

// reaches waits for a hold, and fails at once if the turn ends without coming to it.
func (c *conversation) reaches(turn *client.Turn, h *hold) {
	c.Helper()
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	go func() {
		select {
		case <-h.reached:
			cancel()
		case <-ctx.Done():
		}
	}()
	ended, err := c.witness.Wait(ctx, c.id, turn.TurnId)
	select {
	case <-h.reached:
	default:
		c.Fatalf("the turn did not come to where it is held: %v, %v", ended, err)
	}
}

func (c *conversation) ends(turn *client.Turn, state client.TurnState) *client.Turn {
	c.Helper()
	ended, err := c.witness.Wait(c.ctx, c.id, turn.TurnId)
	require.NoError(c, err)
	require.Equal(c, state.String(), ended.State.String(), "its error: %v", ended.Error)
	return ended
}

func (c *conversation) answerOf(turn *client.Turn) string {
	c.Helper()
	answer := c.ends(turn, client.TurnSucceeded).Answer
	if c.handler == durable {
		return translate[string](c.scene, "fromAnswer", answer)
	}
	return answer
}

func (c *conversation) interrupt(turn *client.Turn) {
	c.Helper()
	_, err := c.witness.Interrupt(c.ctx, c.id, turn.TurnId)
	require.NoError(c, err)
}

// follow reads a turn's events until `enough` says so, or the turn ends. It returns the text of the last attempt.
func (c *conversation) follow(turn *client.Turn, enough func(text string) bool) string {
	c.Helper()
	data := []string{}
	for event, err := range c.witness.Events(c.ctx, c.id, client.EventFilter{TurnID: turn.TurnId}) {
		require.NoError(c, err)
		switch event.Kind {
		case client.EventTurnStarted:
			data = data[:0]
		case client.EventData:
			data = append(data, event.Data)
		}
		if enough != nil && enough(translate[string](c.scene, "fromEvents", data)) {
			break
		}
	}
	return translate[string](c.scene, "fromEvents", data)
}

// streamed checks the text of some turns' events. Blanks may differ, since an adapter may part two replies with them.
func (c *conversation) streamed(want string, turns ...*client.Turn) {
	c.Helper()
	var text string
	for _, turn := range turns {
		text += c.follow(turn, nil)
	}
	require.Equal(c, strings.Join(strings.Fields(want), ""), strings.Join(strings.Fields(text), ""), "the events")
}

// lastRequest is the model's last for a question.
func (c *conversation) lastRequest(question string) modeltest.Request {
	c.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	requests := c.requests[question]
	require.NotEmpty(c, requests, "the model's calls for the question %s", question)
	return requests[len(requests)-1]
}

func (c *conversation) modelSaw(question string, want ...string) {
	c.Helper()
	require.Equal(c, want, outline(c.lastRequest(question)), "the history at the model's last call for the question %s", question)
}

// nextTurnSees asks one more question, and checks the history before it.
func (c *conversation) nextTurnSees(want ...string) {
	c.Helper()
	require.Equal(c, "Next answer.", c.answerOf(c.ask("next", says("Next answer."))))
	c.modelSaw("next", append(want, "user: next")...)
}

func (c *conversation) runs() []toolRun {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.toolRuns)
}

// toolsRan checks the arguments of all the tools' runs, in any order.
func (c *conversation) toolsRan(want ...string) {
	c.Helper()
	var arguments []string
	for _, run := range c.runs() {
		arguments = append(arguments, run.argument)
	}
	require.ElementsMatch(c, want, arguments, "the tools' runs")
}

// counted checks that the session's totals are those of so many replies.
func (c *conversation) counted(replies int64) {
	c.Helper()
	record, err := c.witness.GetRecord(c.ctx, c.id)
	require.NoError(c, err)
	require.Equal(c,
		[]int64{replies, replies * modeltest.PromptTokens, replies * modeltest.CompletionTokens},
		[]int64{record.Totals.GetIterations(), record.Totals.GetPromptTokens(), record.Totals.GetCompletionTokens()},
		"the iterations, prompt tokens and completion tokens")
}

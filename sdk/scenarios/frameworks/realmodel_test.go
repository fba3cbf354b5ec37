//go:build scenarios

package frameworks

import (
	"context"
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
)

var (
	modelURL  = flag.String("model-url", "", "the base URL of a real OpenAI-compatible server, such as http://127.0.0.1:8080/v1")
	modelName = flag.String("model", "", "the name of a model there that calls tools")
)

// TestRealModel has a real model call a tool and answer. In a second turn the worker is killed inside the tool.
func TestRealModel(t *testing.T) {
	if *modelURL == "" || *modelName == "" {
		t.Skip("it needs -model-url and -model")
	}
	eachFramework(t, func(name string, r *rig) {
		r.env = append(r.env, "OPENAI_BASE_URL="+*modelURL, "MODEL="+*modelName)
		t.Run(name, func(t *testing.T) {
			if reason := r.whyNot("realModel"); reason != "" {
				t.Skip(reason)
			}
			realModel(r.newScene(t))
		})
	})
}

func realModel(s *scene) {
	victim := s.startVictim()
	// A small model must copy this id into the tool's argument.
	c := &conversation{s, s.world.newScript("shop")}
	ask := func(key string) *client.Turn {
		return c.submit(`Call the lookup tool once with the key "`+key+`@shop", and then tell me what it returned.`, client.OnBusyEnqueue)
	}
	answered := func(turn *client.Turn) {
		answer := c.answerOf(turn)
		c.Logf("the model answered %q, with %v", answer, c.ends(turn, client.TurnSucceeded).Usage)
		require.NotEmpty(c, answer)
		require.Contains(c, c.follow(turn, nil), strings.TrimSpace(answer))
	}
	require.NoError(c, c.witness.DeleteRecord(c.ctx, c.id)) // The framework before this one has used the id.

	first := ask("apples")
	answered(first)
	require.NotEmpty(c, c.runs(), "the model called no tool")
	require.Positive(c, c.ends(first, client.TurnSucceeded).Usage.GetCompletionTokens())

	held := newHold()
	c.insideTool("pears", func(ctx context.Context) error {
		c.insideTool("pears", nil) // The model may choose to call it again.
		return held.wait(ctx)
	})
	second := ask("pears")
	c.reaches(second, held)
	victim.Kill()
	s.work(durable)
	answered(second)
	require.EqualValues(c, 2, c.ends(second, client.TurnSucceeded).Attempt)

	toolSteps := 0
	for _, turn := range []*client.Turn{first, second} {
		for step, err := range c.witness.ListSteps(c.ctx, c.id, turn.TurnId) {
			require.NoError(c, err)
			if strings.HasPrefix(step.Name, "tool:") {
				toolSteps++
			}
		}
	}
	require.LessOrEqual(c, len(c.runs()), toolSteps, "a call of the model's ran its tool twice")
}

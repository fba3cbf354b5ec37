package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/testkit/apptest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

type message struct{ Role, Content string }

// fakeModel answers "You said: " and the last message. It refuses "fail", and stalls halfway through "stall".
func fakeModel(t *testing.T, prompts chan<- []message) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Model         string
			Messages      []message
			StreamOptions map[string]bool `json:"stream_options"`
		}
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&request))
		assert.Equal(t, "/v1/chat/completions", r.URL.Path)
		assert.Equal(t, "Bearer test-key", r.Header.Get("Authorization"))
		assert.Equal(t, "test-model", request.Model)
		assert.True(t, request.StreamOptions["include_usage"])
		prompts <- request.Messages

		input := request.Messages[len(request.Messages)-1].Content
		if input == "fail" {
			http.Error(w, `{"error":{"message":"no such luck"}}`, http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		send := func(data string) {
			fmt.Fprintf(w, "data: %s\n\n", data)
			assert.NoError(t, http.NewResponseController(w).Flush())
		}
		send(`{"choices":[{"delta":{"role":"assistant","content":""}}],"usage":null}`)
		send(`{"choices":[{"delta":{"content":"You said: "}}],"usage":{"prompt_tokens":10,"completion_tokens":2}}`)
		if input == "stall" {
			<-r.Context().Done()
			return
		}
		send(fmt.Sprintf(`{"choices":[{"delta":{"content":%q},"finish_reason":"stop"}]}`, input))
		send(`{"choices":[],"usage":{"prompt_tokens":10,"completion_tokens":3}}`)
		send("[DONE]")
	}
}

// startChat runs the program, configured as a user would. The variables rule out t.Parallel.
func startChat(t *testing.T) (*client.Client, <-chan []message) {
	prompts := make(chan []message, 10)
	model := httptest.NewServer(fakeModel(t, prompts))
	t.Cleanup(model.Close)
	server := apptest.Start(t, testdb.SQLite(t))
	t.Setenv("OPENAI_BASE_URL", model.URL+"/v1")
	t.Setenv("OPENAI_API_KEY", "test-key")
	t.Setenv("OPENAI_MODEL", "test-model")
	t.Setenv("SESSIOND_URL", server.URL)

	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- run(ctx) }()
	t.Cleanup(func() {
		stop()
		require.NoError(t, <-ended)
	})
	c, err := client.New(server.URL)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c, prompts
}

// say runs one turn, and returns it with the text of its events.
func say(t *testing.T, c *client.Client, input string) (turn *client.Turn, streamed []string) {
	turn, err := c.Submit(t.Context(), client.Submission{SessionID: "s", Agent: "chat", Input: input})
	require.NoError(t, err)
	for event, err := range c.Events(t.Context(), "s", client.EventFilter{TurnID: turn.GetTurnId()}) {
		require.NoError(t, err)
		if event.GetKind() == client.EventData {
			streamed = append(streamed, event.GetData())
			if input == "stall" {
				_, err := c.Interrupt(t.Context(), "s", event.GetTurnId())
				require.NoError(t, err)
			}
		}
		turn = event.GetTurn()
	}
	return turn, streamed
}

func TestAConversationStreamsAndKeepsItsHistoryAndUsage(t *testing.T) {
	c, prompts := startChat(t)
	turn, streamed := say(t, c, "one")
	require.Equal(t, client.TurnSucceeded, turn.GetState(), turn.GetError())
	require.Equal(t, "You said: one", turn.GetAnswer())
	require.Equal(t, []string{"You said: ", "one"}, streamed)
	<-prompts

	say(t, c, "two")
	require.Equal(t, []message{{"system", systemPrompt}, {"user", "one"}, {"assistant", "You said: one"}, {"user", "two"}}, <-prompts)
	record, err := c.GetRecord(t.Context(), "s")
	require.NoError(t, err)
	require.EqualValues(t, 20, record.GetTotals().GetPromptTokens())
	require.EqualValues(t, 6, record.GetTotals().GetCompletionTokens())
}

func TestAnInterruptKeepsThePartialAnswer(t *testing.T) {
	c, prompts := startChat(t)
	turn, _ := say(t, c, "stall")
	require.Equal(t, client.TurnInterrupted, turn.GetState(), turn.GetError())
	require.Equal(t, "You said: ", turn.GetAnswer())
	<-prompts

	say(t, c, "go on")
	require.Equal(t, []message{{"system", systemPrompt}, {"user", "stall"}, {"assistant", "You said: "}, {"user", "go on"}}, <-prompts)
}

func TestTheEndpointsRefusalFailsTheTurnAndLeavesNoHistory(t *testing.T) {
	c, prompts := startChat(t)
	turn, _ := say(t, c, "fail")
	require.Equal(t, client.TurnFailed, turn.GetState())
	require.Contains(t, turn.GetError().GetMessage(), "400")
	<-prompts

	say(t, c, "again")
	require.Equal(t, []message{{"system", systemPrompt}, {"user", "again"}}, <-prompts)
}

func TestAMissingModelIsNamed(t *testing.T) {
	t.Setenv("OPENAI_MODEL", "")
	require.ErrorContains(t, run(t.Context()), "OPENAI_MODEL")
}

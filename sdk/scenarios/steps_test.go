//go:build scenarios

package scenarios

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
)

func script(steps ...fields) string {
	text, _ := json.Marshal(append([]fields{}, steps...))
	return string(text)
}

func answer(text string) fields   { return fields{"do": "answer", "text": text} }
func emit(text string) fields     { return fields{"do": "emit", "text": text} }
func add(message string) fields   { return fields{"do": "append", "text": message} }
func truncate(keep int) fields    { return fields{"do": "truncate", "keep": keep} }
func setState(text string) fields { return fields{"do": "setState", "text": text} }
func spend(tokens int) fields     { return fields{"do": "spend", "tokens": tokens} }
func fail(text string) fields     { return fields{"do": "fail", "text": text} }
func pause(gate string) fields    { return fields{"do": "pause", "gate": gate} }

var (
	checkpoint = fields{"do": "checkpoint"}
	suspend    = fields{"do": "suspend"}
)

// emitNumbers returns the steps that emit from, from+1, ... to, and those texts.
func emitNumbers(from, to int) (steps []fields, texts []string) {
	for n := from; n <= to; n++ {
		steps, texts = append(steps, emit(strconv.Itoa(n))), append(texts, strconv.Itoa(n))
	}
	return steps, texts
}

func dataOf(events []*client.Event) (texts []string) {
	for _, event := range events {
		if event.Kind == client.EventData {
			texts = append(texts, event.Data)
		}
	}
	return texts
}

func messagesOf(entries []*client.TranscriptEntry) (messages []string) {
	for _, entry := range entries {
		messages = append(messages, entry.Message)
	}
	return messages
}

// The rest is done by the witness.

func (s *scene) submit(steps ...fields) *client.Turn {
	s.Helper()
	return s.submitAs(client.Submission{SessionID: s.session}, steps...)
}

func (s *scene) submitAs(submission client.Submission, steps ...fields) *client.Turn {
	s.Helper()
	submission.Agent, submission.Input = s.agent, script(steps...)
	return must(s.witness.Submit(s.ctx, submission))(s)
}

func (s *scene) ends(turn *client.Turn, state client.TurnState) *client.Turn {
	s.Helper()
	ended := must(s.witness.Wait(s.ctx, turn.SessionId, turn.TurnId))(s)
	require.Equal(s, state.String(), ended.State.String(), "the turn's error is: %v", ended.Error)
	return ended
}

func (s *scene) transcriptIs(messages ...string) {
	s.Helper()
	require.Equal(s, messages, messagesOf(must(s.witness.ReadTranscript(s.ctx, s.session, client.TranscriptFilter{}))(s)))
}

func (s *scene) record() *client.SessionRecord {
	s.Helper()
	return must(s.witness.GetRecord(s.ctx, s.session))(s)
}

func (s *scene) status() *client.Status {
	s.Helper()
	return must(s.witness.GetStatus(s.ctx, s.session))(s)
}

// until polls for what no event announces. It gives up well before a default lease would expire by itself.
func (s *scene) until(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		require.True(s, time.Now().Before(deadline), "timed out waiting until %s", what)
	}
}

func (s *scene) isReleased() bool { return s.status().Holder == "" }

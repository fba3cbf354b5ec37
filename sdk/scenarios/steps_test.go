//go:build scenarios

package scenarios

import (
	"encoding/json"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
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

func failUnless(gate string) fields   { return fields{"do": "failUnless", "gate": gate} }
func takeInput(name string) fields    { return fields{"do": "takeInput", "name": name} }
func addResult(name string) fields    { return fields{"do": "appendResult", "name": name} }
func answerResult(name string) fields { return fields{"do": "answerResult", "name": name} }
func parallel(steps ...fields) fields { return fields{"do": "parallel", "steps": steps} }
func ask(name string) fields          { return fields{"do": "ask", "name": name, "text": name + "?"} }

// tool is a step that is not repeatable. Its result is its name and " done".
func tool(name string, inside ...fields) fields {
	return fields{"do": "step", "name": name, "text": name + " done", "steps": append([]fields{}, inside...)}
}

// model is the same, but repeatable.
func model(name string, inside ...fields) fields {
	return with(tool(name, inside...), "repeatable", true)
}

// subAgent calls the scene's own agent, so one worker serves both.
func (s *scene) subAgent(name string, steps ...fields) fields {
	return fields{"do": "call", "name": name, "agent": s.agent, "text": script(steps...)}
}

func caught(step fields) fields { return with(step, "catch", true) }

func with(given fields, name string, value any) fields {
	changed := maps.Clone(given)
	changed[name] = value
	return changed
}

// durable is a worker's config.
var durable = fields{"durable": true}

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

// follow returns the turn at which the chain ends, or asks a person.
func (s *scene) follow(turn *client.Turn, state client.TurnState) *client.Turn {
	s.Helper()
	for {
		reply := must(s.turns.GetTurn(s.ctx, &sessionv1.GetTurnRequest{
			SessionId: turn.SessionId, TurnId: turn.TurnId, Follow: sessionv1.Follow_FOLLOW_TO_QUESTION, Wait: durationpb.New(patience),
		}))(s)
		if turn = reply.Turn; reply.Followed {
			return s.ends(turn, state)
		}
	}
}

// approve answers "yes" once the chain has asked, and returns the turn that resumes it.
func (s *scene) approve(turn *client.Turn, name string) *client.Turn {
	s.Helper()
	asking := s.follow(turn, client.TurnSuspended)
	return must(s.turns.Answer(s.ctx, &sessionv1.AnswerRequest{SessionId: asking.SessionId, TurnId: asking.TurnId, Name: name, Answer: "yes"}))(s).Turn
}

func (s *scene) steer(sessionID, input string) (*client.Turn, error) {
	return s.witness.Submit(s.ctx, client.Submission{SessionID: sessionID, Agent: s.agent, Input: input, OnBusy: sessionv1.OnBusy_ON_BUSY_STEER})
}

// journalOf gives each step's state, as in "ENDED".
func (s *scene) journalOf(turn *client.Turn) map[string]string {
	s.Helper()
	states := map[string]string{}
	for _, step := range must(s.turns.ListSteps(s.ctx, &sessionv1.ListStepsRequest{SessionId: turn.SessionId, TurnId: turn.TurnId}))(s).Steps {
		states[step.Name] = strings.TrimPrefix(step.State.String(), "STEP_STATE_")
	}
	return states
}

func (s *scene) await(what string, event <-chan struct{}) {
	s.Helper()
	select {
	case <-event:
	case <-s.ctx.Done():
		s.Fatalf("timed out waiting for %s", what)
	}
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

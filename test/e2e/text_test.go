package e2e

import (
	"encoding/json"
	"net/url"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var textScenarios = []scenario{oddText, oddIDs}

func oddText(t *testing.T, a, b peer) {
	for _, text := range []string{"a\x00b", "$set", "\ufeff'\";-- \\x00 %s\r\n😀"} {
		message, err := json.Marshal(text)
		require.NoError(t, err)
		turnID, claim, taskID := a.submit(text), a.claim(), a.putTask(&v1.Task{Description: text})
		input := b.nextIs(claim, turnID).GetInput()
		a.emit(claim, turnID, text)
		call(a, a.CompleteTurn, &v1.CompleteTurnRequest{
			Claim: claim, TurnId: turnID, Outcome: failed, Answer: text, Error: &v1.TurnError{Message: text},
			Keep: new(int32(0)), Messages: []string{string(message)}, State: &text, SystemPrompt: &text,
		})
		a.release(claim)

		turn, record, events := b.turn(turnID), b.record(), b.browse(url.Values{"turnId": {turnID}}, "").rest()
		for field, got := range map[string]string{
			"input": input, "answer": turn.GetAnswer(), "error": turn.GetError().GetMessage(),
			"state": record.GetState(), "system prompt": record.GetSystemPrompt(),
			"event": events[1].GetData(), "result": events[2].GetData(), "description": b.task(taskID).GetDescription(),
		} {
			require.Equal(t, text, got, field)
		}
		require.Equal(t, []string{string(message)}, b.transcript())
	}
	refused(a, "INVALID_FIELD", a.Submit, a.on("a\x00b").submission(new(v1.SubmitRequest)))
}

// These ids cannot be made unique, so no other scenario may use them. Each serves as every kind of id.
func oddIDs(t *testing.T, a, b peer) {
	ids := []string{"a", "A", "a ", "{}", "a}b{c", "fence:a", "index", "%", "a/b", "세션", "$a.b", "/", "..", "a?b#c"}
	var claims []string
	for _, id := range ids {
		p := a.on(id)
		p.agent = id
		p.submitWith(&v1.SubmitRequest{Input: id, IdempotencyKey: id, Labels: map[string]string{id: id}})
		call(p, p.PutTask, &v1.PutTaskRequest{Task: &v1.Task{TaskId: id, SessionId: id, Description: id}})
	}
	for _, id := range ids {
		claimed := call(b, b.ClaimNext, &v1.ClaimNextRequest{Agent: id, Holder: id, RequestId: id, Lease: long})
		require.Equal(t, id, claimed.GetRecord().GetSessionId())
		claims = append(claims, claimed.GetClaim())
	}
	for i, id := range ids {
		p := b.on(id)
		turn := p.next(claims[i])
		require.Equal(t, id, turn.GetInput())
		p.emit(claims[i], turn.GetTurnId(), id)
		p.complete(claims[i], turn.GetTurnId(), strconv.Itoa(i))

		require.Equal(t, []string{startedMark, id, resultMark(succeeded)}, outline(p.browse(url.Values{"turnId": {turn.GetTurnId()}}, "").rest()))
		require.Equal(t, []string{strconv.Itoa(i)}, p.transcript())
		require.Equal(t, []string{id}, each(p.tasks(), (*v1.Task).GetDescription))
		labelled := call(p, p.ListRecords, &v1.ListRecordsRequest{Agent: id, Labels: map[string]string{id: id}})
		require.Equal(t, []string{id}, each(labelled.GetRecords(), (*v1.SessionRecord).GetSessionId))
		p.delete()
	}
}

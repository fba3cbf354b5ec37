//go:build scenarios

package scenarios

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/transfercalls"
)

var callerScenarios = []scenario{resumeEvents, exactText, typedErrors, pagesAndDelete}

func resumeEvents(s *scene) {
	steps, texts := emitNumbers(1, 100)
	d := s.startWorker(nil)
	turn := s.submit(slices.Concat(steps[:50], []fields{pause("g")}, steps[50:], []fields{answer("done")})...)
	early := listOf[client.Event](d.call("events", fields{"turnId": turn.TurnId, "limit": 41}))
	require.Equal(s, client.EventTurnStarted, early[0].Kind)
	require.Equal(s, texts[:40], dataOf(early))

	d.open("g")
	s.ends(turn, client.TurnSucceeded)
	late := listOf[client.Event](d.call("events", fields{"turnId": turn.TurnId, "cursor": early[40].Cursor}))
	require.Equal(s, texts[40:], dataOf(late))
	require.Len(s, late, 61)
	require.Equal(s, "done", late[60].Turn.GetAnswer())
}

func exactText(s *scene) {
	const text = "\uFEFF$set \x00 \r\n \u2028 세션 😀 "
	messages := []string{
		`{"zz":1,"a.b":{"$y":1.10,"b":9007199254740993}}`, " [ 1e400, -0,\r\n\"\\u0000\\ud800\\/é😀\" ] ", `{"a":1,"a":2}`, "null",
	}
	steps := []fields{emit(text), emit(""), setState(text), answer(text)}
	for _, message := range messages {
		steps = append(steps, add(message))
	}
	s.session += " a}b{c/%세션 "
	first := s.startWorker(nil)
	turn := first.call("submit", fields{"input": script(steps...), "wait": true}).turn()
	require.Equal(s, text, turn.Answer)
	require.Equal(s, script(steps...), turn.Input)
	require.Equal(s, []string{text, ""}, dataOf(listOf[client.Event](first.call("events", fields{"turnId": turn.TurnId}))))
	require.Equal(s, messages, messagesOf(listOf[client.TranscriptEntry](first.call("readTranscript", nil))))
	s.transcriptIs(messages...)
	first.call("close", nil).ok()

	second := s.startWorker(nil)
	s.submit()
	started := second.note("started")
	require.Equal(s, messages, started.History)
	require.Equal(s, text, started.State)
}

func typedErrors(s *scene) {
	d := s.startDriver()
	d.call("submit", fields{"input": "x", "mustExist": true}).refused(client.ErrSessionNotFound)
	d.call("readTranscript", nil).refused(client.ErrSessionNotFound)

	keyed := fields{"input": "x", "idempotencyKey": "k"}
	require.Equal(s, d.call("submit", keyed).turn().TurnId, d.call("submit", keyed).turn().TurnId)
	d.call("submit", fields{"input": "y", "idempotencyKey": "k"}).refused(client.ErrKeyReused)
	d.call("submit", fields{"input": "x", "rejectIfBusy": true}).refused(client.ErrBusy)
	d.call("submit", fields{"input": "x", "agent": "another"}).refused(client.ErrAgentMismatch)
	d.call("submit", fields{"input": "x", "sessionId": "a\x00b"}).refused(client.ErrInvalidField)
	d.call("submit", fields{"input": strings.Repeat("x", limits.TextBytes+1)}).refused(client.ErrTooLarge)
	d.call("wait", fields{"turnId": "none"}).refused(client.ErrTurnNotFound)
	d.call("events", fields{"turnId": "none"}).refused(client.ErrTurnNotFound)
}

func pagesAndDelete(s *scene) {
	d := s.startDriver()
	var steps []fields
	var messages []string
	for n := range limits.PageSize + 1 {
		steps, messages = append(steps, add(strconv.Itoa(n))), append(messages, strconv.Itoa(n))
	}
	d.call("newWorker", nil).ok()
	d.call("runTurn", fields{"input": script(steps...)}).ok()
	require.Equal(s, messages, messagesOf(listOf[client.TranscriptEntry](d.call("readTranscript", nil))))
	require.Equal(s, []string{"999", "1000"}, messagesOf(listOf[client.TranscriptEntry](d.call("readTranscript", fields{"last": 2}))))

	labels := map[string]string{"team": "a"}
	var imports sync.WaitGroup
	for n := range 101 { // A page holds 100. An import leaves no queued turn for the sweeper to keep looking at.
		imports.Go(func() {
			record := &client.SessionRecord{SessionId: s.session + strconv.Itoa(n), Agent: s.agent, Labels: labels}
			_, err := transfercalls.Of(s.witness).ImportRecord(s.ctx, &sessionv1.ImportRecordRequest{SessionId: record.SessionId, ImportId: "i", Record: record})
			assert.NoError(s, err)
		})
	}
	imports.Wait()
	require.Len(s, listOf[client.SessionRecord](d.call("listRecords", fields{"labels": labels})), 101)
	require.Len(s, listOf[client.SessionRecord](d.call("listRecords", nil)), 102)

	d.call("deleteRecord", nil).ok()
	d.call("readTranscript", nil).refused(client.ErrSessionNotFound)
	d.call("deleteRecord", nil).ok()
}

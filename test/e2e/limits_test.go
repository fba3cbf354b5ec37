package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

const (
	textLimit    = 4 << 20
	messageLimit = 12 << 20
	noteLimit    = 64 << 10
	requestLimit = 16 << 20
)

// jsonOfSize returns a text that is a JSON value too.
func jsonOfSize(size int) string { return `"` + strings.Repeat("x", size-2) + `"` }

// Under the race detector, large messages hold up the whole process, so this runs by itself.
func TestLimits(t *testing.T) {
	within := func(t *testing.T, where layout) {
		a, _ := where.start(t, setup{flags: []string{"--max-queued-turns", "3"}}).peers(t)
		a.subtest("texts", textLimits)
		a.subtest("request", requestSizeLimit)
		a.subtest("counts", countLimits)
		a.subtest("queue", queueLimit)
	}
	// Each store must take what is within the limits, and so must each transport, whatever the store.
	testdb.Each(t, func(t *testing.T, store string) { within(t, layout{store: store}) })
	t.Run("split", func(t *testing.T) {
		t.Parallel()
		within(t, layout{store: testdb.SQLite(t), split: true})
	})
}

func textLimits(t *testing.T, a, b peer) {
	full, over := jsonOfSize(textLimit), jsonOfSize(textLimit+1)
	note := strings.Repeat("x", noteLimit)
	intact := func(field, got string) { require.True(t, got == full, "%s came back with %d bytes", field, len(got)) }

	require.Contains(t, refused(a, "TOO_LARGE", a.Submit, a.submission(&v1.SubmitRequest{Input: over})), "input")
	turnID, claim := a.submit(full), a.claim()
	intact("input", b.next(claim).GetInput())
	require.Contains(t, refused(a, "TOO_LARGE", a.BeginTurn, &v1.BeginTurnRequest{Claim: claim, Input: over}), "input")

	require.Contains(t, refused(a, "TOO_LARGE", a.Emit, &v1.EmitRequest{Claim: claim, TurnId: turnID, Events: []string{"x", over}}), "events[1]")
	a.emit(claim, turnID, full)
	events := b.follow(turnID, "")
	intact("event", events.take(2)[1].GetData())
	require.NoError(t, events.Close())

	for field, request := range map[string]*v1.CompleteTurnRequest{
		"answer": {Answer: over}, "messages[0]": {Messages: []string{jsonOfSize(messageLimit + 1)}}, "state": {State: &over}, "systemPrompt": {SystemPrompt: &over},
		"error.message": {Error: &v1.TurnError{Message: note + "x"}},
	} {
		request.Claim, request.TurnId = claim, turnID
		require.Contains(t, refused(a, "TOO_LARGE", a.CompleteTurn, request), field)
	}
	photo := jsonOfSize(messageLimit)
	a.append(claim, photo)
	call(a, a.EndStep, &v1.EndStepRequest{Claim: claim, TurnId: turnID, Name: "photo", Result: photo})
	// A record must have room for all three of its texts at once.
	done := call(a, a.CompleteTurn, &v1.CompleteTurnRequest{
		Claim: claim, TurnId: turnID, Answer: full, State: &full, SystemPrompt: &full, Error: &v1.TurnError{Message: note},
	})
	intact("answer", done.GetTurn().GetAnswer())
	record := b.record()
	intact("state", record.GetState())
	intact("systemPrompt", record.GetSystemPrompt())
	require.True(t, strings.Join(b.transcript(), "") == photo, "the message has changed")
	require.True(t, b.steps(turnID)[0].GetResult() == photo, "the step's result has changed")

	require.Contains(t, refused(a, "TOO_LARGE", a.PutTask, &v1.PutTaskRequest{Task: &v1.Task{TaskId: "t", Description: over}}), "task.description")
	require.Contains(t, refused(a, "TOO_LARGE", a.PutTask, &v1.PutTaskRequest{Task: &v1.Task{TaskId: "t", Name: note + "x"}}), "task.name")
	intact("description", b.task(a.putTask(&v1.Task{Description: full, Name: note})).GetDescription())
}

func requestSizeLimit(t *testing.T, a, _ peer) {
	claim, turnID := a.startTurn()
	request := &v1.EmitRequest{Claim: claim, TurnId: turnID, Events: slices.Repeat([]string{jsonOfSize(textLimit - 1000)}, 4)}
	request.Events = append(request.Events, jsonOfSize(1000))
	request.Events[4] += strings.Repeat("x", requestLimit-proto.Size(request))
	require.Equal(t, requestLimit, proto.Size(request))
	// The gap in the numbers shows that the whole request reached the last service, and spares storing it.
	request.Seq, request.Events[4] = new(int64(9)), request.Events[4][2:]
	require.Equal(t, requestLimit, proto.Size(request))
	refused(a, "SEQ_GAP", a.Emit, request)

	request.Events[4] += "x"
	require.Contains(t, refused(a, "TOO_LARGE", a.Emit, request), "request")
}

func countLimits(t *testing.T, a, b peer) {
	// JSON escapes this character to six bytes, which makes the longest claim there is.
	longest := strings.Repeat("<", 256)
	a.id, a.agent, b.id = longest, longest, longest
	labels := map[string]string{}
	for _, name := range numbers(1, 64) {
		labels[name] = longest
	}
	turnID := a.submitWith(&v1.SubmitRequest{IdempotencyKey: longest, MaxAttempts: 1000, Labels: labels})
	require.Contains(t, refused(a, "TOO_LARGE", a.Submit, a.submission(&v1.SubmitRequest{Labels: map[string]string{"65": ""}})), "labels")
	require.Contains(t, refused(a, "INVALID_FIELD", a.Submit, a.on(longest+"<").submission(new(v1.SubmitRequest))), "sessionId")
	claim := call(a, a.ClaimNext, &v1.ClaimNextRequest{Agent: longest, Holder: longest, RequestId: longest, Lease: long}).GetClaim()
	a.nextIs(claim, turnID)
	require.Equal(t, labels, b.record().GetLabels())

	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	require.Contains(t, refused(a, "TOO_LARGE", a.Append, &v1.AppendRequest{Claim: claim, Messages: []string{nested(1001)}}), "messages[0]")
	a.append(claim, nested(1000))
	require.Equal(t, []string{nested(1000)}, b.transcript())

	tooMany := numbers(1, 20_001)
	require.Contains(t, refused(a, "TOO_LARGE", a.Append, &v1.AppendRequest{Claim: claim, Messages: tooMany}), "messages")
	require.Contains(t, refused(a, "TOO_LARGE", a.Emit, &v1.EmitRequest{Claim: claim, TurnId: turnID, Events: tooMany}), "events")
	require.EqualValues(t, 20_001, a.append(claim, tooMany[1:]...).GetMessageCount())
	require.Len(t, call(b, b.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: a.id, PageSize: 1001}).GetEntries(), 1000)
}

func queueLimit(t *testing.T, a, b peer) {
	keyed := func(key string) *v1.SubmitRequest {
		return a.submission(&v1.SubmitRequest{Input: key, IdempotencyKey: key})
	}
	ids := each(numbers(1, 3), func(key string) string { return a.submitWith(keyed(key)) })
	refused(b, "QUEUE_FULL", b.Submit, keyed("4"))
	require.Equal(t, ids[2], b.submitWith(keyed("3")), "a retry needs no room")

	claim := a.claim()
	a.nextIs(claim, ids[0])
	b.submitWith(keyed("4"))
	require.Equal(t, numbers(1, 4), a.runAll(claim))
}

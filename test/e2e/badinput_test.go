package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

var badInputScenarios = []scenario{badFields}

// snapshot is all that the API shows of the session.
func (p peer) snapshot() []proto.Message {
	p.t.Helper()
	return []proto.Message{
		p.record(), p.status(), &v1.ListTurnsResponse{Turns: p.turns()}, &v1.ListTasksResponse{Tasks: p.tasks()},
		call(p, p.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: p.id}),
		call(p, p.ListRecords, &v1.ListRecordsRequest{Agent: p.agent}),
	}
}

// bad returns a request's refusal. The request is a good one, with the fields of `flaw`, in JSON, put in place of its own.
func bad[Q proto.Message, R any](p peer, method rpc[Q, R], good Q) func(flaw string) error {
	return func(flaw string) error {
		var fields map[string]json.RawMessage
		p.must.NoError(json.Unmarshal([]byte(protojson.Format(good)), &fields))
		p.must.NoError(json.Unmarshal([]byte("{"+flaw+"}"), &fields))
		merged, err := json.Marshal(fields)
		p.must.NoError(err)
		request := proto.CloneOf(good)
		p.must.NoError(protojson.Unmarshal(merged, request))
		_, err = method(p.ctx, request)
		return err
	}
}

func badFields(t *testing.T, a, b peer) {
	held := a.fill()
	a.append(held.claim, "2")
	taskID, claim, turnID := a.tasks()[0].GetTaskId(), held.claim, held.runningTurn
	other := b.on(unique("other"))
	other.agent = unique("other")
	foreign := other.fill()
	other.append(foreign.claim, "2")
	foreignCursor := other.follow("", "").take(1)[0].GetCursor()
	foreignTurnPage := call(b, b.ListTurns, &v1.ListTurnsRequest{SessionId: other.id, PageSize: 1}).GetNextPageToken()
	foreignTranscriptPage := call(b, b.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: other.id, PageSize: 1}).GetNextPageToken()
	foreignRun := call(b, b.NextTurn, &v1.NextTurnRequest{Claim: foreign.claim}).GetRun()
	worker, foreignWorker := a.register().token, other.register().token
	before := a.snapshot()

	// Each flaw names its field first, and the message must name it too.
	with := func(field string, values ...string) []string {
		return each(values, func(value string) string { return fmt.Sprintf("%q:%s", field, value) })
	}
	optionalID := func(field string) []string {
		return with(field, `"a\u0000b"`, `"a\nb"`, strconv.Quote(strings.Repeat("é", 129)))
	}
	id := func(field string) []string { return append(optionalID(field), with(field, `""`)...) }
	var (
		claims    = with("claim", `""`, `"nonsense"`, strconv.Quote(claim[:len(claim)-2]), strconv.Quote("A"+claim[1:]), strconv.Quote(foreignCursor))
		workers   = with("worker", `"nonsense"`, strconv.Quote(worker[:len(worker)-2]), strconv.Quote(claim))
		wait      = with("wait", `"-1s"`)
		lease     = with("lease", `"0s"`, `"0.999s"`, `"600.001s"`, `"-5s"`)
		labels    = with("labels", `{"":"x"}`, `{"a\u0000":"x"}`, `{"a":"x\n"}`)
		messages  = with("messages", `["1","not json"]`, `[""]`, `["{"]`, `["1 2"]`, `["{'a':1}"]`, `["\"\u0000\""]`)
		keep      = with("keep", `-1`, `3`)
		write     = slices.Concat(claims, optionalID("writeId"), with("ifVersion", `-1`))
		claimTerm = slices.Concat(id("agent"), id("holder"), optionalID("requestId"), wait, lease, with("worker",
			`{"number":1}`, fmt.Sprintf(`{"worker":%q,"number":1}`, foreignWorker),
			fmt.Sprintf(`{"worker":%q}`, worker), fmt.Sprintf(`{"worker":%q,"number":%d}`, worker, 1<<52)))
		paging = slices.Concat(with("pageSize", `-1`), with("pageToken", `"nonsense"`, strconv.Quote(foreignTurnPage), strconv.Quote(foreignTranscriptPage)))
	)
	task := func(flaws ...string) []string {
		return with("task", each(flaws, func(flaw string) string { return fmt.Sprintf(`{%s,"taskId":%q}`, flaw, taskID) })...)
	}
	events := func(ctx context.Context, request *v1.EventsRequest) (*v1.EventsResponse, error) {
		stream, err := a.Events(ctx, request)
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		return stream.Receive()
	}

	attach := func(ctx context.Context, request *v1.AttachRequest) (*v1.AttachResponse, error) {
		stream, err := a.workers.Attach(ctx, request)
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		return stream.Receive()
	}
	emitAsAPart := func(ctx context.Context, request *v1.EmitRequest) (any, error) {
		reply, err := a.workers.Emit(ctx, &v1.WorkerServiceEmitRequest{Emits: []*v1.EmitRequest{request}})
		return nil, cmp.Or(err, errorIn(reply))
	}

	for _, c := range []struct {
		refusal func(flaw string) error
		flaws   [][]string
	}{
		{bad(a, a.Submit, a.submission(&v1.SubmitRequest{Labels: map[string]string{"new": "label"}})), [][]string{
			id("sessionId"), id("agent"), optionalID("idempotencyKey"), optionalID("owner"), optionalID("resumes"), labels, wait,
			with("priority", `9`), with("onBusy", `9`), with("maxAttempts", `-1`, `1001`),
		}},
		{bad(a, a.GetTurn, &v1.GetTurnRequest{SessionId: a.id, TurnId: turnID}), [][]string{id("sessionId"), id("turnId"), wait}},
		{bad(a, a.ListTurns, &v1.ListTurnsRequest{SessionId: a.id}), [][]string{optionalID("sessionId"), with("state", `99`), paging}},
		{bad(a, a.ListTurns, new(v1.ListTurnsRequest)), [][]string{optionalID("agent"), optionalID("owner"), with("state", `99`), paging}},
		{bad(a, a.CreateRecord, &v1.CreateRecordRequest{SessionId: a.id, Agent: a.agent}), [][]string{
			id("sessionId"), id("agent"), optionalID("owner"), optionalID("idempotencyKey"), labels,
		}},
		{bad(a, a.UpdateRecord, &v1.UpdateRecordRequest{SessionId: a.id}), [][]string{id("sessionId"), labels, with("removeLabels", `[""]`)}},
		{bad(a, a.ListValues, &v1.ListValuesRequest{SessionId: a.id}), [][]string{id("sessionId"), with("prefix", `"\u0000"`), with("after", `"\u0000"`)}},
		{bad(a, a.DeleteOwner, new(v1.DeleteOwnerRequest)), [][]string{id("owner")}},
		{bad(a, a.CreateUserToken, &v1.CreateUserTokenRequest{Owner: "owner", Agents: []string{a.agent}}), [][]string{id("owner"), with("ttl", `"-1s"`)}},
		{bad(a, a.Interrupt, &v1.InterruptRequest{SessionId: a.id}), [][]string{id("sessionId"), optionalID("turnId")}},
		{bad(a, events, &v1.EventsRequest{SessionId: a.id}), [][]string{
			id("sessionId"), optionalID("turnId"), with("cursor", `"0"`, strconv.Quote(foreignCursor), strconv.Quote(claim)),
		}},

		{bad(a, a.Claim, a.on(unique("new")).claimRequest()), [][]string{id("sessionId"), claimTerm, labels}},
		{bad(a, a.ClaimNext, a.claimNextRequest(nil)), [][]string{claimTerm}},
		{bad(a, a.Renew, &v1.RenewRequest{Claim: claim}), [][]string{claims, wait}},
		{bad(a, a.Reclaim, &v1.ReclaimRequest{Claim: claim}), [][]string{claims, workers, with("worker", strconv.Quote(foreignWorker))}},
		{bad(a, a.Release, &v1.ReleaseRequest{Claim: claim}), [][]string{claims}},
		{bad(a, a.NextTurn, &v1.NextTurnRequest{Claim: claim}), [][]string{claims, wait}},
		{bad(a, a.BeginTurn, &v1.BeginTurnRequest{Claim: claim}), [][]string{claims, optionalID("idempotencyKey"), optionalID("resumes")}},
		{bad(a, a.Emit, &v1.EmitRequest{Claim: claim, TurnId: turnID, Events: []string{"x"}}), [][]string{claims, id("turnId"), with("seq", `-1`)}},
		{bad(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID}), [][]string{
			claims, id("turnId"), messages, keep, with("usage", `{"promptTokens":-1}`), with("error", `{"reason":"a\nb"}`),
			with("outcome", `"TURN_STATE_QUEUED"`, `"TURN_STATE_RUNNING"`, `"TURN_STATE_HOLDER_LOST"`, `99`),
			with("run", `"nonsense"`, strconv.Quote(foreignRun)), with("release", `true,"nextTurnWait":"1s"`),
		}},
		{bad(a, a.Append, &v1.AppendRequest{Claim: claim, Messages: []string{"1"}}), [][]string{write, messages, optionalID("turnId")}},
		{bad(a, a.Rewrite, &v1.RewriteRequest{Claim: claim, Keep: new(int32(0))}), [][]string{write, messages, keep, with("keep", `null`)}},
		{bad(a, a.SetTotalsAndBudgetOverride, &v1.SetTotalsAndBudgetOverrideRequest{Claim: claim, Totals: new(v1.SessionTotals)}), [][]string{
			write, with("totals", `{"turnCount":-1}`, `{"totalTokens":-1}`),
			with("budgetOverride", `{"maxTokens":-1}`, `{"maxCostAmount":"plenty"}`, `{"maxWallClock":"-1s"}`),
		}},
		{bad(a, a.IncrementCompactionFailures, &v1.IncrementCompactionFailuresRequest{Claim: claim}), [][]string{write}},
		{bad(a, a.ResetCompactionFailures, &v1.ResetCompactionFailuresRequest{Claim: claim}), [][]string{write}},

		{bad(a, a.workers.Register, &v1.RegisterRequest{Agent: a.agent, Holder: "worker"}), [][]string{id("agent"), id("holder"), lease, with("freeSlots", `-1`)}},
		{bad(a, a.workers.ListAgents, new(v1.ListAgentsRequest)), [][]string{with("agent", `"a\nb"`), with("pageSize", `-1`), with("pageToken", `"nonsense"`)}},
		{bad(a, a.workers.Heartbeat, &v1.HeartbeatRequest{Worker: worker}), [][]string{
			workers, with("worker", `""`), with("freeSlots", `-1`), with("runningSessionIds", `[""]`, `["a\nb"]`),
		}},
		{bad(a, attach, &v1.AttachRequest{Worker: worker}), [][]string{workers, with("worker", `""`)}},
		{bad(a, emitAsAPart, oneEvent(claim, turnID, "x")), [][]string{claims, id("turnId"), with("seq", `-1`)}},

		{bad(a, a.GetRecord, &v1.GetRecordRequest{SessionId: a.id}), [][]string{id("sessionId")}},
		{bad(a, a.GetStatus, &v1.GetStatusRequest{SessionId: a.id}), [][]string{id("sessionId")}},
		{bad(a, a.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: a.id}), [][]string{id("sessionId"), with("last", `-1`), with("fromSeq", `-1`), paging}},
		{bad(a, a.ListRecords, &v1.ListRecordsRequest{Agent: a.agent}), [][]string{optionalID("agent"), labels, paging}},
		{bad(a, a.RequestYield, &v1.RequestYieldRequest{SessionId: a.id, Force: true}), [][]string{id("sessionId"), with("ifFence", `-1`)}},
		{bad(a, a.DeleteRecord, &v1.DeleteRecordRequest{SessionId: a.id}), [][]string{id("sessionId"), with("ifGeneration", `-1`)}},

		{bad(a, a.PutTask, new(v1.PutTaskRequest)), [][]string{with("task", `null`, `{"taskId":"a\nb"}`), task(
			`"sessionId":"a\nb"`, `"executionId":"a\nb"`, `"contextId":"a\nb"`, `"state":99`, `"outputOffset":-1`,
			`"owner":{"id":"x"}`, `"owner":{"type":1}`,
		)}},
		{bad(a, a.GetTask, &v1.GetTaskRequest{TaskId: taskID}), [][]string{id("taskId")}},
		{bad(a, a.HeartbeatTask, &v1.HeartbeatTaskRequest{TaskId: taskID}), [][]string{id("taskId")}},
		{bad(a, a.DeleteTask, &v1.DeleteTaskRequest{TaskId: taskID}), [][]string{id("taskId")}},
		{bad(a, a.TransitionTask, &v1.TransitionTaskRequest{TaskId: taskID, State: taskRunning}), [][]string{id("taskId"), with("state", `0`, `99`)}},
		{bad(a, a.ListTasks, &v1.ListTasksRequest{SessionId: a.id}), [][]string{
			optionalID("sessionId"), optionalID("contextId"), with("state", `99`), with("owner", `{"id":"x"}`), paging,
		}},
	} {
		for _, flaw := range slices.Concat(c.flaws...) {
			err := c.refusal(flaw)
			require.Equal(t, "INVALID_FIELD", fault.ReasonOf(err), "%s gave %v", flaw, err)
			require.Contains(t, a.hasReason(err, "INVALID_FIELD"), strings.Split(flaw, `"`)[1], flaw)
		}
	}

	for i, now := range b.snapshot() {
		a.same(before[i], now)
	}
	require.Empty(t, a.news(claim).GetNews())
}

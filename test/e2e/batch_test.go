package e2e

import (
	"errors"
	"io"
	"slices"
	"testing"

	"connectrpc.com/connect/v2"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

var batchScenarios = []scenario{
	eachEmitFailsAlone, eventsAreTakenUntilRecovery, eachCallOfABatchFailsAlone, aBatchCannotWait, aStalledCallHoldsUpNoOther, batchLimits,
}

func oneEvent(claim, turnID, event string) *v1.EmitRequest {
	return &v1.EmitRequest{Claim: claim, TurnId: turnID, Events: []string{event}}
}

// emitAll returns each emit's reason, which is "" for one that is stored.
func (p peer) emitAll(emits ...*v1.EmitRequest) []string {
	p.t.Helper()
	reasons := make([]string, len(emits))
	for i, failure := range call(p, p.workers.Emit, &v1.WorkerServiceEmitRequest{Emits: emits}).GetErrors() {
		reasons[i] = failure.GetReason()
		p.must.Equal(codes[reasons[i]], connect.Code(failure.GetCode()).String(), "%v", failure)
	}
	return reasons
}

// asError returns the error that a part would have had as a call of its own.
func asError(failure *v1.CallError) error {
	return fault.Reason{Name: failure.GetReason(), Code: connect.Code(failure.GetCode())}.Errorf("%s", failure.GetMessage())
}

// openBatch puts each request in the field of its type. Any other message gives a call without a request.
func (p peer) openBatch(requests ...proto.Message) v1.WorkerServiceBatchClientStream {
	p.t.Helper()
	stream := call(p, p.workers.Batch, &v1.BatchRequest{Calls: each(requests, func(request proto.Message) *v1.BatchCall {
		part := new(v1.BatchCall)
		for i, fields := 0, part.ProtoReflect().Descriptor().Fields(); i < fields.Len(); i++ {
			if fields.Get(i).Message() == request.ProtoReflect().Descriptor() {
				part.ProtoReflect().Set(fields.Get(i), protoreflect.ValueOfMessage(request.ProtoReflect()))
			}
		}
		return part
	})})
	p.t.Cleanup(func() { _ = stream.Close() })
	return stream
}

// batch returns the results in the order of their calls.
func (p peer) batch(requests ...proto.Message) []*v1.BatchResult {
	p.t.Helper()
	results := make([]*v1.BatchResult, len(requests))
	for stream := p.openBatch(requests...); ; {
		reply, err := stream.Receive()
		if errors.Is(err, io.EOF) {
			p.must.NotContains(results, (*v1.BatchResult)(nil), "a call has no result")
			return results
		}
		p.must.NoError(err)
		for _, result := range reply.GetResults() {
			p.must.Nil(results[result.GetIndex()], "a call has two results")
			results[result.GetIndex()] = result
		}
	}
}

func reasonsOf(results []*v1.BatchResult) []string {
	return each(results, func(result *v1.BatchResult) string { return result.GetError().GetReason() })
}

func eachEmitFailsAlone(t *testing.T, a, b peer) {
	gapped, stale, ended, last := a.on(unique("gapped")), a.on(unique("stale")), a.on(unique("ended")), a.on(unique("last"))
	claim, turnID := a.startTurn()
	lastClaim, lastTurn := last.startTurn()
	gappedClaim, gappedTurn := gapped.startTurn()
	skipping := oneEvent(gappedClaim, gappedTurn, "x")
	skipping.Seq = new(int64(5))
	staleClaim, staleTurn := stale.startTurn()
	stale.release(staleClaim)
	endedClaim, endedTurn := ended.startTurn()
	ended.complete(endedClaim, endedTurn)

	first, second := oneEvent(claim, turnID, "1"), oneEvent(lastClaim, lastTurn, "2")
	first.Seq, second.Seq = new(int64(0)), new(int64(1))
	for _, p := range []peer{a, b} {
		require.Equal(t, []string{"INVALID_FIELD", "", "LEASE_LOST", "LEASE_LOST", "TURN_NOT_RUNNING", "SEQ_GAP", ""}, p.emitAll(
			oneEvent("nonsense", turnID, "x"), first, oneEvent(a.edited(claim, anotherHolder), turnID, "x"),
			oneEvent(staleClaim, staleTurn, "x"), oneEvent(endedClaim, endedTurn, "x"), skipping, second))
	}
	a.complete(claim, turnID)
	last.complete(lastClaim, lastTurn)
	require.Equal(t, []string{startedMark, "1", resultMark(succeeded)}, b.story(turnID))
	require.Equal(t, []string{startedMark, "2", resultMark(succeeded)}, last.story(lastTurn))
	require.Equal(t, []string{startedMark, resultMark(holderLost)}, stale.story(staleTurn))
}

func eventsAreTakenUntilRecovery(t *testing.T, a, b peer) {
	turnID, old := a.submitWith(&v1.SubmitRequest{Input: "x", MaxAttempts: 2}), a.claim()
	a.nextIs(old, turnID)
	a.expire(old)
	require.Equal(t, []string{""}, a.emitAll(oneEvent(old, turnID, "expired")))

	b.release(old)
	b.turnIs(turnID, queued)
	require.Equal(t, []string{"LEASE_LOST"}, a.emitAll(oneEvent(old, turnID, "recovered")))
	claim := b.claim()
	b.nextIs(claim, turnID)
	require.Equal(t, []string{"LEASE_LOST"}, a.emitAll(oneEvent(old, turnID, "taken over")))
	b.complete(claim, turnID)
	require.Equal(t, []string{startedMark, "expired", startedMark, resultMark(succeeded)}, b.story(turnID))
}

func eachCallOfABatchFailsAlone(t *testing.T, a, b peer) {
	session := func() peer { return a.on(unique("session")) }
	claimed, reclaimed, started, begun, released, waiting := session(), session(), session(), session(), session(), session().forAgent(unique("agent"))
	claim, turnID := a.startTurn()
	expired, _ := reclaimed.startTurn()
	reclaimed.expire(expired)
	startedClaim, startedTurn := started.claim(), started.submit("x")
	waiting.submit("x")

	results := b.batch(
		claimed.claimRequest(), waiting.claimNextRequest(nil), &v1.ReclaimRequest{Claim: expired}, &v1.NextTurnRequest{Claim: startedClaim},
		&v1.BeginTurnRequest{Claim: begun.claim()}, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID}, &v1.ReleaseRequest{Claim: released.claim()},
		a.claimRequest(), &v1.NextTurnRequest{Claim: a.edited(claim, anotherHolder)}, new(v1.ReleaseRequest), new(v1.RenewRequest))
	require.Equal(t, []string{"", "", "", "", "", "", "", "HELD", "LEASE_LOST", "INVALID_FIELD", "INVALID_FIELD"}, reasonsOf(results))
	require.Contains(t, a.hasReason(asError(results[7].GetError()), "HELD"), `"worker"`)

	claimed.append(results[0].GetClaim().GetClaim(), "1")
	require.Equal(t, waiting.id, results[1].GetClaimNext().GetRecord().GetSessionId())
	reclaimed.append(results[2].GetReclaim().GetClaim(), "1")
	a.same(started.turnIs(startedTurn, running), results[3].GetNextTurn().GetTurn())
	begun.turnIs(results[4].GetBeginTurn().GetTurn().GetTurnId(), running)
	a.same(a.turnIs(turnID, succeeded), results[5].GetCompleteTurn().GetTurn())
	require.Empty(t, released.status().GetHolder())
}

func aBatchCannotWait(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	rival := a.claimRequest()
	rival.Wait = long
	require.Equal(t, slices.Repeat([]string{"INVALID_FIELD"}, 4), reasonsOf(b.batch(
		rival, a.claimNextRequest(long), &v1.NextTurnRequest{Claim: claim, Wait: long},
		&v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, NextTurnWait: brief})))
	a.turnIs(turnID, running)
}

func aStalledCallHoldsUpNoOther(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	gate := make(chan struct{})
	stream := b.tampered(func(e exchange) error {
		if e.name != "records.Write" {
			return e.forward()
		}
		select {
		case <-gate:
		case <-a.ctx.Done():
		}
		return errDropped
	}).openBatch(&v1.CompleteTurnRequest{Claim: claim, TurnId: turnID}, a.on(unique("other")).claimRequest())
	next := func() []*v1.BatchResult {
		reply, err := stream.Receive()
		require.NoError(t, err)
		return reply.GetResults()
	}
	require.NotEmpty(t, next()[0].GetClaim().GetClaim())
	close(gate)
	require.Equal(t, []string{"SERVICE_UNAVAILABLE"}, reasonsOf(next()))
}

func batchLimits(t *testing.T, a, _ peer) {
	empty := []proto.Message{new(v1.ReleaseRequest)}
	require.Len(t, a.batch(slices.Repeat(empty, 256)...), 256)
	_, err := a.openBatch(append(slices.Repeat(empty, 256), a.claimRequest())...).Receive()
	require.Contains(t, a.hasReason(err, "TOO_LARGE"), "calls")
	refused(a, "SESSION_NOT_FOUND", a.GetRecord, &v1.GetRecordRequest{SessionId: a.id})

	emits := slices.Repeat([]*v1.EmitRequest{new(v1.EmitRequest)}, 1001)
	require.Len(t, a.emitAll(emits[1:]...), 1000)
	require.Contains(t, refused(a, "TOO_LARGE", a.workers.Emit, &v1.WorkerServiceEmitRequest{Emits: emits}), "emits")
}

func TestEachCallOfABatchCountsAloneForTheRateLimit(t *testing.T) {
	t.Parallel()
	free := alone(t, t.Output(), testdb.SQLite(t))
	claim, turnID := free.startTurn()
	limited := free.throughNewGateway("--tenant-rate", "1")
	calls := each(numbers(1, 255), func(id string) proto.Message { return free.on(id).claimRequest() })
	results := limited.batch(append(calls, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID})...)

	require.Equal(t, succeeded, results[255].GetCompleteTurn().GetTurn().GetState())
	first := slices.Index(reasonsOf(results), "RATE_LIMITED")
	require.GreaterOrEqual(t, first, 0)
	require.Positive(t, results[first].GetError().GetRetryDelay().AsDuration())
	refused(free, "SESSION_NOT_FOUND", free.GetRecord, &v1.GetRecordRequest{SessionId: calls[first].(*v1.ClaimRequest).GetSessionId()})
}

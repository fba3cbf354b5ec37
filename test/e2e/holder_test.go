package e2e

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var holderScenarios = []scenario{
	claimWaitsForRelease, claimWaitsForExpiry, claimNextWakesOneWorkerForEachSession, stalledClaimSparesItsRetry, failedClaimLeavesNoLease,
	peek, beginTurn, checkpoints, linkedWrites, sideFields, politeYield, forcedYield, bystanders, clocks, aClaimedSessionIsNotOffered,
	aHeldSessionNeedsNoInbox,
}

func claimWaitsForRelease(t *testing.T, a, b peer) {
	first := a.claim()
	fence := a.status().GetFence()
	request := b.claimRequest()
	require.Contains(t, refused(b, "HELD", b.Claim, request), `"worker"`)
	require.Equal(t, fence, a.status().GetFence(), "the loser has not touched the record")

	request.Holder, request.Wait, request.Labels = "successor", long, map[string]string{"zone": "b"}
	successor := park(b, claimLastCall, b.Claim, request)
	a.release(first)
	require.Equal(t, request.GetLabels(), successor.get().GetRecord().GetLabels())
	a.release(first)
	require.Equal(t, "successor", a.status().GetHolder(), "a stale release changes nothing")
}

func claimWaitsForExpiry(t *testing.T, a, b peer) {
	request := a.claimRequest()
	request.Lease, request.Wait = durationpb.New(2*time.Second), long
	first := call(a, a.Claim, request).GetClaim()
	request.Lease, request.Holder = long, "successor"
	call(b, b.Claim, request)
	refused(a, "LEASE_LOST", a.Renew, &v1.RenewRequest{Claim: first})
	require.Equal(t, "successor", a.status().GetHolder())
}

func claimNextWakesOneWorkerForEachSession(t *testing.T, a, b peer) {
	var workers []*future[*v1.ClaimNextResponse]
	for _, p := range []peer{a, b, a, b, a, b} {
		workers = append(workers, park(p, claimNextLastCall, p.ClaimNext, p.claimNextRequest(long)))
	}
	var submitted, claimed []string
	for range workers {
		session := a.on(unique("session"))
		session.submit("x")
		submitted = append(submitted, session.id)
	}
	for _, worker := range workers {
		claimed = append(claimed, worker.get().GetRecord().GetSessionId())
	}
	require.ElementsMatch(t, submitted, claimed)
	require.Empty(t, call(a, a.ClaimNext, a.claimNextRequest(nil)).GetClaim())
}

// Otherwise a worker would lose an election for each busy session before it found a free one.
func aClaimedSessionIsNotOffered(t *testing.T, a, b peer) {
	a.claim()
	a.submit("x")
	looking := b.tampered(losingAll("lease.TryAcquire"))
	require.Empty(t, call(looking, looking.ClaimNext, b.claimNextRequest(nil)).GetClaim())
}

func aHeldSessionNeedsNoInbox(t *testing.T, a, _ peer) {
	a = a.tampered(func(e exchange) error {
		if strings.HasPrefix(e.name, "inbox.") {
			t.Errorf("%s was called", e.name)
		}
		return e.forward()
	})
	claim := a.claim()
	a.submit("x")
	require.Equal(t, []string{"x"}, a.runAll(claim))
	a.complete(claim, call(a, a.BeginTurn, &v1.BeginTurnRequest{Claim: claim}).GetTurn().GetTurnId())
	a.release(claim)
}

// The worker gives up on a slow Claim, retries it elsewhere and starts a turn. Then the first call goes on.
func stalledClaimSparesItsRetry(_ *testing.T, a, _ peer) {
	for _, step := range []string{"records.Load", "lease.FindHolder", "records.RaiseFence"} {
		for _, outcome := range []string{"goes on", "fails"} {
			a.subtest(step+" "+outcome, func(_ *testing.T, a, b peer) {
				turnID, request := a.submit("x"), a.claimRequest()
				request.RequestId = unique("request")
				reached, gate := make(chan struct{}), make(chan struct{})
				var held atomic.Bool
				first := begin(a.tampered(func(e exchange) error {
					if e.name == step && !held.Swap(true) {
						close(reached)
						select {
						case <-gate:
						case <-a.ctx.Done():
						}
						if outcome == "fails" {
							return errDropped
						}
					}
					return e.forward()
				}), a.Claim, request)
				first.runningAt(reached, step)

				claim := call(b, b.Claim, request).GetClaim()
				b.nextIs(claim, turnID)
				close(gate)
				<-first.done
				b.complete(claim, turnID)
			})
		}
	}
}

func failedClaimLeavesNoLease(t *testing.T, a, b peer) {
	for _, requestID := range []string{"", unique("request")} {
		request := a.claimRequest()
		request.RequestId = requestID
		refused(a.tampered(losingAll("records.RaiseFence")), "SERVICE_UNAVAILABLE", a.Claim, request)
		b.release(b.claim())
	}
	require.EqualValues(t, 2, b.status().GetFence())
}

func peek(t *testing.T, a, b peer) {
	claim := a.claim()
	require.False(t, call(a, a.NextTurn, &v1.NextTurnRequest{Claim: claim, Peek: true}).GetInputWaiting())
	peeking := park(a, peekLastCall, a.NextTurn, &v1.NextTurnRequest{Claim: claim, Peek: true, Wait: long})
	turnID := b.submit("x")
	a.same(&v1.NextTurnResponse{InputWaiting: true}, peeking.get())
	a.turnIs(turnID, queued)
	a.same(a.nextIs(claim, turnID), b.next(claim))
}

func beginTurn(t *testing.T, a, b peer) {
	claim := a.claim()
	request := &v1.BeginTurnRequest{Claim: claim, Input: "inline", IdempotencyKey: "key"}
	turnID := call(a, a.BeginTurn, request).GetTurn().GetTurnId()
	a.turnIs(turnID, running)
	refused(a, "BUSY", a.BeginTurn, &v1.BeginTurnRequest{Claim: claim, Input: "another"})
	refused(a, "KEY_REUSED", a.BeginTurn, &v1.BeginTurnRequest{Claim: claim, Input: "another", IdempotencyKey: "key"})

	// It has never been in the inbox, yet another worker must find it once it is handed back.
	call(a, a.Release, &v1.ReleaseRequest{Claim: claim, Requeue: true})
	claim = call(b, b.ClaimNext, b.claimNextRequest(long)).GetClaim()
	b.nextIs(claim, turnID)
	call(b, b.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Outcome: suspended})
	request.Claim = claim
	require.Equal(t, suspended, call(b, b.BeginTurn, request).GetTurn().GetState())

	resumed := call(b, b.BeginTurn, &v1.BeginTurnRequest{Claim: claim, Input: "yes", Resumes: turnID}).GetTurn()
	require.Equal(t, turnID, resumed.GetResumes())
	b.complete(claim, resumed.GetTurnId())
	a.submit("waiting")
	refused(b, "BUSY", b.BeginTurn, &v1.BeginTurnRequest{Claim: claim, Input: "jumps the queue"})
	require.Equal(t, []string{"waiting"}, b.runAll(claim))
}

func linkedWrites(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	call(a, a.Append, &v1.AppendRequest{Claim: claim, Messages: []string{"1"}, WriteId: "a", AfterWriteId: new("")})
	one, lost := new(int32(1)), new("lost")
	refused(b, "INVALID_FIELD", b.Append, &v1.AppendRequest{Claim: claim, Messages: []string{"9"}, AfterWriteId: new("a")})
	refused(b, "VERSION_MISMATCH", b.Append, &v1.AppendRequest{Claim: claim, Messages: []string{"9"}, WriteId: "b", AfterWriteId: lost})
	refused(b, "VERSION_MISMATCH", b.Rewrite, &v1.RewriteRequest{Claim: claim, Keep: one, WriteId: "b", AfterWriteId: lost})
	commit := &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Keep: one, Messages: []string{"2"}, WriteId: "b", AfterWriteId: lost}
	refused(b, "VERSION_MISMATCH", b.CompleteTurn, commit)

	commit.AfterWriteId = new("a")
	for range 2 {
		require.Equal(t, "b", call(b, b.CompleteTurn, commit).GetRecord().GetLastWriteId())
	}
	require.Equal(t, numbers(1, 2), a.transcript())
}

func checkpoints(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	stale := a.append(claim, "1", "2", "3").GetVersion()
	record := call(b, b.Append, &v1.AppendRequest{Claim: claim, Messages: []string{"4"}, State: new("s"), IfVersion: &stale, WriteId: "w"}).GetRecord()
	require.Greater(t, record.GetVersion(), stale)
	require.Equal(t, "s", record.GetState())
	refused(a, "VERSION_MISMATCH", a.Append, &v1.AppendRequest{Claim: claim, Messages: []string{"5"}, IfVersion: &stale})
	refused(a, "VERSION_MISMATCH", a.Rewrite, &v1.RewriteRequest{Claim: claim, Keep: new(int32(0)), IfVersion: &stale})
	refused(a, "KEY_REUSED", a.Append, &v1.AppendRequest{Claim: claim, Messages: []string{"5"}, WriteId: "w"})
	require.Equal(t, numbers(1, 4), b.transcript())

	record = call(a, a.Rewrite, &v1.RewriteRequest{Claim: claim, Keep: new(int32(1)), Messages: []string{`"summary"`}, SystemPrompt: new("p")}).GetRecord()
	require.Equal(t, []string{"p", "s"}, []string{record.GetSystemPrompt(), record.GetState()})
	require.Equal(t, []string{"1", `"summary"`}, b.transcript())
	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Keep: new(int32(0)), Messages: []string{"9"}})
	require.Equal(t, []string{"9"}, b.transcript())
}

func sideFields(t *testing.T, a, b peer) {
	claim := a.claim()
	a.append(claim, "1")
	totals := &v1.SessionTotals{TurnCount: 1, Iterations: 2, PromptTokens: 3, CompletionTokens: 4, TotalTokens: 7}
	for _, budget := range []*v1.ExecutionBudget{
		{MaxTokens: new(int32(100)), MaxWallClock: long, MaxCostAmount: "0.25", MaxCostCurrency: "EUR"}, {}, nil,
	} {
		call(a, a.SetTotalsAndBudgetOverride, &v1.SetTotalsAndBudgetOverrideRequest{Claim: claim, Totals: totals, BudgetOverride: budget})
		record := b.record()
		a.same(totals, record.GetTotals())
		a.same(budget, record.GetBudgetOverride())
	}
	for want := range int32(2) {
		record := call(a, a.IncrementCompactionFailures, &v1.IncrementCompactionFailuresRequest{Claim: claim}).GetRecord()
		require.Equal(t, want+1, record.GetCompactionFailureCount())
	}
	require.Zero(t, call(b, b.ResetCompactionFailures, &v1.ResetCompactionFailuresRequest{Claim: claim}).GetRecord().GetCompactionFailureCount())
	a.same(totals, b.record().GetTotals())
	require.Equal(t, []string{"1"}, b.transcript())
}

func politeYield(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	request := &v1.RequestYieldRequest{SessionId: a.id, IfFence: new(a.status().GetFence())}
	renewal := park(a, renewLastCall, a.Renew, &v1.RenewRequest{Claim: claim, Wait: long})
	call(b, b.RequestYield, request)
	require.True(t, renewal.get().GetYield())

	renewal = park(a, renewLastCall, a.Renew, &v1.RenewRequest{Claim: claim, Wait: long, Heard: renewal.get().GetNews()})
	b.interrupt(turnID)
	require.Equal(t, turnID, renewal.get().GetInterruptTurnId(), "news that has been heard does not end the wait")
	a.complete(claim, turnID)
	a.release(claim)

	successor := b.claim()
	call(b, b.RequestYield, request)
	request.Force = true
	call(b, b.RequestYield, request)
	require.False(t, b.news(successor).GetYield())
}

func forcedYield(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	renewal := park(a, renewLastCall, a.Renew, &v1.RenewRequest{Claim: claim, Wait: long})
	write, resume := stall(a, "records.Write", a.Append, &v1.AppendRequest{Claim: claim, Messages: []string{"1"}})
	caller := a.parkOnTurn(turnID)

	call(b, b.RequestYield, &v1.RequestYieldRequest{SessionId: a.id, Force: true})
	resume()
	write.refused("LEASE_LOST")
	renewal.refused("LEASE_LOST")
	require.Equal(t, holderLost, caller.get().GetTurn().GetState())
	require.Empty(t, b.transcript())
	b.append(b.claim(), "2")
}

func bystanders(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	version := a.append(claim, "1").GetVersion()
	b.submitWith(&v1.SubmitRequest{Input: "meanwhile", Labels: map[string]string{"seen": "yes"}})
	call(b, b.TransitionTask, &v1.TransitionTaskRequest{TaskId: b.putTask(new(v1.Task)), State: v1.TaskState_TASK_STATE_RUNNING})
	call(a, a.Append, &v1.AppendRequest{Claim: claim, Messages: []string{"2"}, IfVersion: &version})

	commit, resume := stall(a, "records.Write", a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Messages: []string{"3"}})
	b.submitWith(&v1.SubmitRequest{Input: "at the last moment", Labels: map[string]string{"late": "yes"}})
	resume()
	require.Equal(t, map[string]string{"seen": "yes", "late": "yes"}, commit.get().GetRecord().GetLabels())
	require.Equal(t, numbers(1, 3), b.transcript())
	require.Equal(t, []string{"meanwhile", "at the last moment"}, a.runAll(claim))
}

// A process cannot be given another clock. So this shows that a gateway's clock has no way
// into a store: what two gateways send for the same write is the same, and holds no time.
func clocks(t *testing.T, a, b peer) {
	var mu sync.Mutex
	sent := map[string]proto.Message{}
	inspect := func(e exchange) error {
		request := proto.Clone(e.request)
		if write, ok := request.(*recordsv1.WriteRequest); ok {
			write.IfVersion, write.Change.Messages = nil, nil
		}
		mu.Lock()
		if first, ok := sent[e.name]; ok && !proto.Equal(first, request) {
			t.Errorf("%s was sent as %v, and later as %v", e.name, first, request)
		}
		sent[e.name] = request
		mu.Unlock()
		return errors.Join(protorange.Range(request.ProtoReflect(), func(at protopath.Values) error {
			if message, ok := at.Index(-1).Value.Interface().(protoreflect.Message); ok && message.Descriptor().Name() == "Timestamp" {
				t.Errorf("%s carries a time at %v", e.name, at.Path)
			}
			return nil
		}), e.forward())
	}
	claim, gateways := a.claim(), []peer{a.tampered(inspect), b.tampered(inspect)}
	version, messages := a.record().GetVersion(), numbers(1, 1000)
	for i, message := range messages {
		p := gateways[i%2]
		version = call(p, p.Append, &v1.AppendRequest{Claim: claim, Messages: []string{message}, IfVersion: new(version)}).GetRecord().GetVersion()
	}
	require.Contains(t, sent, "records.Write")
	require.Equal(t, messages, a.transcript())
}

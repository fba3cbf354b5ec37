package e2e

import (
	"fmt"
	"sync/atomic"
	"testing"

	"connectrpc.com/connect/v2"
	"github.com/stretchr/testify/require"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var deleteScenarios = []scenario{deleteAndReuse, deleteAsksTheHolderFirst, halfADelete, stalledDeleteSparesTheSuccessor, lateWritesLeaveNothing}

// content is what fill has put in a session.
type content struct{ claim, runningTurn, queuedTurn string }

// fill gives each of the six services something of the session.
func (p peer) fill() (c content) {
	p.t.Helper()
	c.claim, c.runningTurn = p.startTurn()
	c.queuedTurn = p.submitWith(&v1.SubmitRequest{Input: "old", IdempotencyKey: "key", Labels: map[string]string{"old": "yes"}})
	call(p, p.Append, &v1.AppendRequest{Claim: c.claim, Messages: []string{`"old"`}, State: new("old")})
	p.emit(c.claim, c.runningTurn, "old")
	p.putTask(&v1.Task{Description: "old"})
	return c
}

func (p peer) inner(service string) *connect.Client { return connect.NewClient(p.node.inner[service]) }

// nothingIsLeft asks the services themselves, since the gateway could hide what they still keep.
// Successors are the turns that came after the delete. The agent must have no other session.
func (p peer) nothingIsLeft(old content, successors ...string) {
	p.t.Helper()
	entries := call(p, idempotencyv1.NewLedgerServiceClient(p.inner("idempotency")).List, &idempotencyv1.ListRequest{SessionKey: p.id, Limit: 10})
	p.must.Equal(successors, each(entries.GetEntries(), func(e *idempotencyv1.Entry) string { return e.GetTurn().GetTurnId() }))
	waiting := call(p, inboxv1.NewInboxServiceClient(p.inner("inbox")).Peek, &inboxv1.PeekRequest{Agent: p.agent, Limit: 10})
	p.must.EqualValues(min(len(successors), 1), waiting.GetReady())
	events := call(p, signalv1.NewSignalServiceClient(p.inner("signal")).Read, &signalv1.ReadRequest{SessionKey: p.id})
	p.must.Equal([]v1.EventKind{v1.EventKind_EVENT_KIND_EVICT}, each(events.GetEvents(), (*signalv1.Event).GetKind))
	p.must.Nil(call(p, leasev1.NewLeaseServiceClient(p.inner("lease")).FindHolder, &leasev1.FindHolderRequest{SessionKey: p.id}).GetLease())
	p.must.Empty(p.tasks())
	refused(p, "LEASE_LOST", p.Append, &v1.AppendRequest{Claim: old.claim, Messages: []string{`"late"`}})

	if len(successors) == 0 {
		refused(p, "SESSION_NOT_FOUND", p.GetRecord, &v1.GetRecordRequest{SessionId: p.id})
		return
	}
	record := p.record()
	p.must.EqualValues(1, record.GetGeneration())
	p.must.Empty(record.GetState())
	p.must.Empty(record.GetLabels())
	p.must.Empty(p.transcript())
}

func deleteAndReuse(t *testing.T, a, b peer) {
	old := a.fill()
	version := a.record().GetVersion()
	caller, ofTurn, ofSession := a.parkOnTurn(old.queuedTurn), a.parkReader(old.runningTurn), a.parkReader("")
	behind := ofSession.take(2)[0].GetCursor()
	b.delete()

	require.Equal(t, interrupted, caller.get().GetTurn().GetState())
	require.Equal(t, "SESSION_DELETED", caller.get().GetTurn().GetError().GetReason())
	require.Equal(t, []string{startedMark, "old", evictMark}, outline(ofTurn.rest()))
	require.Equal(t, []string{evictMark}, outline(ofSession.take(1)))
	a.follow("", behind).refused("CURSOR_EXPIRED")
	a.nothingIsLeft(old)

	a.agent = unique("another")
	fresh := a.submitWith(&v1.SubmitRequest{Input: "new", IdempotencyKey: "key"})
	require.NotContains(t, []string{old.runningTurn, old.queuedTurn}, fresh)
	call(b, b.DeleteRecord, &v1.DeleteRecordRequest{SessionId: a.id, IfGeneration: new(int64(0))})
	a.nothingIsLeft(old, fresh)
	refused(b, "TURN_NOT_FOUND", b.GetTurn, &v1.GetTurnRequest{SessionId: a.id, TurnId: old.runningTurn})

	claim := call(a, a.ClaimNext, a.claimNextRequest(long)).GetClaim()
	b.refusesEverythingUnder(old.claim, old.runningTurn)
	require.Empty(t, a.news(claim).GetNews())
	require.Equal(t, []string{"new"}, a.runAll(claim))
	require.Greater(t, a.record().GetVersion(), version)
	require.Equal(t, []string{startedMark, resultMark(succeeded)}, b.story(fresh))
	require.Equal(t, []string{startedMark, resultMark(succeeded)}, outline(ofSession.take(2)))
}

func deleteAsksTheHolderFirst(t *testing.T, a, _ peer) {
	patient := a.throughNewGateway("--delete-grace", "1h")
	old := a.fill()
	renewal := park(a, renewLastCall, a.Renew, &v1.RenewRequest{Claim: old.claim, Wait: long})
	deletion := park(patient, deleteLastCall, patient.DeleteRecord, &v1.DeleteRecordRequest{SessionId: a.id})
	require.True(t, renewal.get().GetYield())
	require.Equal(t, old.runningTurn, renewal.get().GetInterruptTurnId())

	call(a, a.CompleteTurn, &v1.CompleteTurnRequest{Claim: old.claim, TurnId: old.runningTurn, Outcome: interrupted})
	a.release(old.claim)
	deletion.get()
	a.nothingIsLeft(old)
}

func halfADelete(t *testing.T, a, _ peer) {
	for nth, died := int32(1), true; died && !t.Failed(); nth++ {
		death := &cut{nth: nth, fatal: true}
		a.subtest(fmt.Sprint("dies at call ", nth), func(_ *testing.T, a, b peer) {
			old := a.fill()
			write, resume := stall(a, "records.Write", a.Append, &v1.AppendRequest{Claim: old.claim, Messages: []string{`"late"`}})
			request, closed := &v1.DeleteRecordRequest{SessionId: a.id, IfGeneration: new(int64(0))}, new(atomic.Bool)
			_, _ = a.DeleteRecord(a.tampered(func(e exchange) error {
				err := death.tamper(e)
				closed.CompareAndSwap(false, e.name == "idempotency.Close" && err == nil)
				return err
			}).ctx, request)

			// Once the generation is closed, the Submit finishes the delete. Before that, only a retry can.
			successors := []string{b.submit("racing")}
			if !closed.Load() {
				successors = nil
				call(b, b.DeleteRecord, request)
			}
			resume()
			write.refused("LEASE_LOST")
			b.nothingIsLeft(old, successors...)
		})
		died = death.lost.Load() != nil
	}
}

func stalledDeleteSparesTheSuccessor(_ *testing.T, a, _ peer) {
	for _, step := range []string{"idempotency.Close", "inbox.Purge", "lease.Release", "records.Erase", "tasks.Erase", "signal.Evict", "idempotency.Reopen"} {
		a.subtest("stalls at "+step, func(t *testing.T, a, b peer) {
			a.claim()
			stalled, resume := stall(a, step, a.DeleteRecord, &v1.DeleteRecordRequest{SessionId: a.id})
			b.delete()
			fresh := b.fill()
			resume()
			stalled.get()

			b.complete(fresh.claim, fresh.runningTurn)
			b.nextIs(fresh.claim, fresh.queuedTurn)
			require.Len(t, b.transcript(), 1)
			require.Len(t, b.tasks(), 1)
			require.Equal(t, []string{startedMark, "old", resultMark(succeeded)}, b.story(fresh.runningTurn))
		})
	}
}

// Each of these calls has passed its checks when the whole delete happens.
func lateWritesLeaveNothing(t *testing.T, a, b peer) {
	old := a.fill()
	emit, resumeEmit := stall(a, "signal.Publish", a.Emit, &v1.EmitRequest{Claim: old.claim, TurnId: old.runningTurn, Events: []string{"late"}})
	task, resumeTask := stall(a, "tasks.Put", a.PutTask, &v1.PutTaskRequest{Task: &v1.Task{TaskId: unique("task"), SessionId: a.id}})
	commit, resumeCommit := stall(a, "idempotency.End", a.CompleteTurn, &v1.CompleteTurnRequest{Claim: old.claim, TurnId: old.runningTurn, Answer: "late"})
	a.endLease() // Only a session without a holder is delivered.
	delivery, resumeDelivery := stall(a, "inbox.Deliver", a.Submit, a.submission(&v1.SubmitRequest{Input: "old"}))
	submit, resumeSubmit := stall(a, "idempotency.Put", a.Submit, a.submission(&v1.SubmitRequest{Input: "new"}))
	b.delete()

	resumeEmit()
	resumeTask()
	resumeCommit()
	resumeDelivery()
	emit.refused("LEASE_LOST")
	task.get()
	commit.get()
	delivery.get()
	require.Empty(t, call(b, b.ClaimNext, b.claimNextRequest(nil)).GetClaim(), "a late delivery does not bring the session back")
	b.nothingIsLeft(old)

	resumeSubmit()
	b.nothingIsLeft(old, submit.get().GetTurn().GetTurnId())
}

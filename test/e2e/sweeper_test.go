package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var sweeperScenarios = []scenario{
	sweeperEndsALostTurn, sweeperRequeuesAndStartsNothing, sweeperDeliversAnOrphan, sweeperSettlesACommit,
	sweeperFinishesHalfADelete, sweeperFinishesAnImport, sweeperDeliversAnImport, taskReaper,
}

func sweeperEndsALostTurn(t *testing.T, a, b peer) {
	claim, turnID := a.startTurn()
	caller, events := b.parkOnTurn(turnID), b.parkReader(turnID)
	commit, resume := stall(a, "records.Write", a.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Messages: []string{"1"}})
	a.expire(claim)
	require.Equal(t, holderLost, caller.get().GetTurn().GetState())
	require.Equal(t, []string{startedMark, resultMark(holderLost)}, outline(events.rest()))

	resume()
	commit.refused("LEASE_LOST")
	require.Empty(t, b.transcript())
}

func sweeperRequeuesAndStartsNothing(t *testing.T, a, b peer) {
	turnID, claim := a.submitWith(&v1.SubmitRequest{Input: "x", MaxAttempts: 2}), a.claim()
	a.nextIs(claim, turnID)
	a.expire(claim)
	b.eventually("the turn is queued again", func() bool { return b.turn(turnID).GetState() == queued })
	require.EqualValues(t, 2, b.nextIs(b.claim(), turnID).GetAttempt())
}

func sweeperDeliversAnOrphan(t *testing.T, a, b peer) {
	refused(a.dyingAt("inbox.Deliver"), "SERVICE_UNAVAILABLE", a.Submit, a.submission(&v1.SubmitRequest{Input: "orphan"}))
	require.Equal(t, []string{"orphan"}, b.runAll(call(b, b.ClaimNext, b.claimNextRequest(long)).GetClaim()))
}

func sweeperSettlesACommit(_ *testing.T, a, _ peer) {
	for _, step := range []string{"idempotency.End", "signal.PublishResult"} {
		a.subtest("dies at "+step, func(t *testing.T, a, b peer) {
			claim, turnID := a.startTurn()
			_, _ = a.CompleteTurn(a.dyingAt(step).ctx, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID})
			// A reader of the whole session settles nothing itself.
			require.Equal(t, []string{startedMark, resultMark(succeeded)}, outline(b.follow("", "").take(2)))
			b.turnIs(turnID, succeeded)
		})
	}
}

func sweeperFinishesHalfADelete(_ *testing.T, a, _ peer) {
	for _, step := range []string{"inbox.Purge", "lease.Release", "records.Erase", "tasks.Erase", "signal.Evict", "idempotency.Reopen"} {
		a.subtest("dies at "+step, func(_ *testing.T, a, b peer) {
			old := a.fill()
			_, _ = a.DeleteRecord(a.dyingAt(step).ctx, &v1.DeleteRecordRequest{SessionId: a.id})
			ledger := idempotencyv1.NewLedgerServiceClient(b.inner("idempotency"))
			b.eventually("the next generation is open", func() bool {
				return call(b, ledger.Find, &idempotencyv1.FindRequest{SessionKey: a.id}).GetView().GetHead().GetGeneration() == 1
			})
			b.nothingIsLeft(old)
		})
	}
}

func taskReaper(t *testing.T, a, b peer) {
	unstarted, done := a.putTask(new(v1.Task)), a.putTask(&v1.Task{State: taskCompleted})
	silent := a.putTask(&v1.Task{State: taskRunning})
	b.eventually("the silent task has failed", func() bool { return b.task(silent).GetState() == taskFailed })
	refused(a, "TASK_ENDED", a.HeartbeatTask, &v1.HeartbeatTaskRequest{TaskId: silent})
	require.Equal(t, taskCompleted, b.task(done).GetState())
	require.Equal(t, taskPending, b.task(unstarted).GetState())
}

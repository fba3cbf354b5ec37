package e2e

import (
	"testing"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

func TestIdleSessionsAreDeletedAndOthersStay(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, where layout) {
		a, b := where.start(t, setup{}).peers(t)
		// A pass reaches the oldest session last, so one that deletes this has been past the others.
		idle := a.on("idle").forAgent("another")
		old := idle.fill()
		idle.interrupt(old.queuedTurn)
		idle.complete(old.claim, old.runningTurn)
		for _, task := range idle.tasks() {
			call(idle, idle.TransitionTask, &v1.TransitionTaskRequest{TaskId: task.GetTaskId(), State: v1.TaskState_TASK_STATE_COMPLETED})
		}
		idle.release(old.claim)

		held, queued, working := a.on("held"), a.on("queued"), a.on("working")
		claim := held.claim()
		held.append(claim, `"kept"`)
		waiting := queued.submit("kept")
		working.release(working.claim())
		working.putTask(&v1.Task{State: v1.TaskState_TASK_STATE_RUNNING})

		sweeper := b.deployment.startGateway(t, "--session-retention", "1ms")
		b.eventually("the idle session is gone", func() bool {
			_, err := b.GetRecord(b.ctx, &v1.GetRecordRequest{SessionId: idle.id})
			return fault.SessionNotFound.Is(err)
		})
		sweeper.Stop()
		idle.nothingIsLeft(old)

		held.append(claim, `"and still written"`)
		a.must.Equal([]string{`"kept"`, `"and still written"`}, held.transcript())
		queued.turnIs(waiting, v1.TurnState_TURN_STATE_QUEUED)
		a.must.Len(working.tasks(), 1)
	})
}

package e2e

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

var quickReaper = setup{flags: []string{"--sweep-interval", "200ms", "--task-timeout", "200ms"}}

func TestASilentTaskIsToldOfOnce(t *testing.T) {
	testdb.Each(t, func(t *testing.T, store string) {
		d := layout{store: store}.start(t, quickReaper)
		// Each of the two steps fails twice, and both gateways may take a notice that the other has.
		var puts, clears atomic.Int32
		for _, gateway := range d.gateways {
			gateway.tamperInBackground(func(e exchange) error {
				if take, ok := e.request.(*tasksv1.TakeNoticesRequest); ok {
					take.HideFor = brief
				}
				if e.name == "idempotency.Put" && puts.Add(1) <= 2 || e.name == "tasks.ClearNotice" && clears.Add(1) <= 2 {
					return errDropped
				}
				return e.forward()
			})
		}
		a, b := d.peers(t)
		claim := a.claim()
		unasked, done := a.putTask(&v1.Task{State: taskRunning}), a.putTask(&v1.Task{State: taskCompleted, LostInput: "not lost"})
		silent := a.putTask(&v1.Task{State: taskRunning, LostInput: "the research died"})
		require.Equal(t, "the research died", a.run(claim).GetInput())
		b.awaitTold(silent, unasked)
		require.Greater(t, clears.Load(), int32(2))
		require.Len(t, b.turns(), 1)
		require.Equal(t, taskCompleted, b.task(done).GetState())

		call(a, a.PutTask, &v1.PutTaskRequest{Task: &v1.Task{TaskId: silent, SessionId: a.id, State: taskRunning, LostInput: "it died again"}})
		b.awaitTold(silent)
		require.Equal(t, []string{"the research died", "it died again"}, each(b.turns(), (*v1.Turn).GetInput))
	})
}

// awaitTold returns once the tasks have failed, and nothing more is to be done about that.
func (p peer) awaitTold(taskIDs ...string) {
	p.t.Helper()
	for _, id := range taskIDs {
		p.eventually("the task's notice is gone", func() bool {
			task := p.task(id)
			return task.GetState() == taskFailed && task.GetLostInput() == ""
		})
	}
}

func TestALostTaskIsNotToldToALaterSession(t *testing.T) {
	testdb.Each(t, func(t *testing.T, store string) {
		d := layout{store: store}.start(t, quickReaper)
		a, b := d.peers(t)
		var told atomic.Bool
		reached, resume, cleared := make(chan struct{}), make(chan struct{}), make(chan struct{}, 100)
		for _, gateway := range d.gateways {
			gateway.tamperInBackground(func(e exchange) error {
				if e.name == "idempotency.Put" && !told.Swap(true) {
					close(reached)
					<-resume
				} else if e.name == "tasks.ClearNotice" {
					cleared <- struct{}{}
				}
				return e.forward()
			})
		}
		a.release(a.claim())
		a.putTask(&v1.Task{State: taskRunning, LostInput: "it died"})
		<-reached
		b.delete()
		b.submit("a new life")
		close(resume)
		<-cleared
		require.Equal(t, []string{"a new life"}, each(b.turns(), (*v1.Turn).GetInput))

		never := a.on(unique("session"))
		never.awaitTold(never.putTask(&v1.Task{State: taskRunning, LostInput: "it died"}))
		refused(b, "SESSION_NOT_FOUND", b.GetRecord, &v1.GetRecordRequest{SessionId: never.id})
	})
}

func TestAMovedTaskIsStillToldOf(t *testing.T) {
	from, to := alone(t, t.Output(), inMemory), alone(t, t.Output(), inMemory, quickReaper.flags...)
	from.release(from.claim())
	taskID := from.putTask(&v1.Task{State: taskRunning, LostInput: "it died"})
	to = to.like(from)
	to.importFile(from.sessionFile())
	to.awaitTold(taskID)
	require.Equal(t, []string{"it died"}, each(to.turns(), (*v1.Turn).GetInput))
}

func (p peer) report(taskID string, tokens int64) {
	p.t.Helper()
	call(p, p.HeartbeatTask, &v1.HeartbeatTaskRequest{TaskId: taskID, Usage: &v1.Usage{PromptTokens: tokens}})
}

func TestATasksUsageCountsOnce(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, store string) {
		a, b := layout{store: store}.start(t, setup{}).peers(t)
		totalIs := func(want int64) {
			t.Helper()
			require.Equal(t, want, b.record().GetTotals().GetTotalTokens())
		}
		a.release(a.claim())
		taskID := a.putTask(&v1.Task{State: taskRunning})
		putAgain := &v1.PutTaskRequest{Task: &v1.Task{TaskId: taskID, SessionId: a.id, State: taskRunning, OutputOffset: 7}}
		a.report(taskID, 30)
		b.report(taskID, 30)
		b.report(taskID, 20)
		totalIs(30)

		cut := a.dyingAt("records.AddTaskUsage")
		refused(cut, "SERVICE_UNAVAILABLE", cut.HeartbeatTask, &v1.HeartbeatTaskRequest{TaskId: taskID, Usage: &v1.Usage{PromptTokens: 40}})
		call(a, a.PutTask, putAgain)
		b.report(taskID, 50)
		totalIs(50)

		call(a, a.TransitionTask, &v1.TransitionTaskRequest{TaskId: taskID, State: v1.TaskState_TASK_STATE_KILLED})
		for range 2 {
			refused(b, "TASK_ENDED", b.TransitionTask, &v1.TransitionTaskRequest{TaskId: taskID, State: taskCompleted, Usage: &v1.Usage{PromptTokens: 60}})
		}
		totalIs(60)

		call(a, a.PutTask, putAgain) // It runs anew.
		b.report(taskID, 5)
		totalIs(65)
		require.Zero(t, b.record().GetTotals().GetTurnCount())
	})
}

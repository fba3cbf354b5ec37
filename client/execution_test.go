package client_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
)

// startTask starts a task from a turn, which has ended and whose session is released by the time it returns.
func (f *fixture) startTask(worker *client.Worker, run client.TaskFunc) (task *client.Execution) {
	f.t.Helper()
	live, err := worker.Open(f.ctx, "s", client.OpenOptions{})
	require.NoError(f.t, err)
	turn, err := live.RunTurn(f.ctx, client.TurnInput{}, func(ctx context.Context, turn *client.RunningTurn) (_ string, err error) {
		task, err = turn.StartTask(ctx, client.TaskSpec{Name: "research", Description: "$\x00"}, run)
		return "", err
	})
	require.NoError(f.t, errors.Join(err, live.Close()))
	require.Equal(f.t, client.TurnSucceeded, turn.GetState(), turn.GetError())
	return task
}

func (f *fixture) task(execution *client.Execution) *client.Task {
	f.t.Helper()
	task, err := f.GetTask(f.ctx, execution.TaskID)
	require.NoError(f.t, err)
	return task
}

func untilCancelled(ctx context.Context, _ *client.Execution) error {
	<-ctx.Done()
	return context.Cause(ctx)
}

func TestTaskOutlivesItsTurnAndPassesOnTheInvokingSession(t *testing.T) {
	f := start(t)
	worker := f.newWorker(f.Client, client.WorkerConfig{TaskHeartbeat: 50 * time.Millisecond})
	proceed := make(chan struct{})
	var nested *client.Execution
	outer := f.startTask(worker, func(ctx context.Context, outer *client.Execution) (err error) {
		<-proceed
		nested, err = outer.StartTask(ctx, client.TaskSpec{}, func(context.Context, *client.Execution) error { panic("boom") })
		return err
	})

	first := f.task(outer)
	assert.Equal(t, client.TaskRunning, first.GetState())
	assert.Equal(t, "$\x00", first.GetDescription())
	f.eventually(func() bool {
		task, err := f.GetTask(f.ctx, outer.TaskID)
		return err == nil && task.GetLastHeartbeatAt().AsTime().After(first.GetLastHeartbeatAt().AsTime())
	})
	close(proceed)
	require.NoError(t, outer.Wait(f.ctx))
	require.ErrorContains(t, nested.Wait(f.ctx), "boom")

	assert.NotEqual(t, outer.ID, nested.ID)
	for execution, want := range map[*client.Execution]client.TaskState{outer: client.TaskCompleted, nested: client.TaskFailed} {
		assert.Equal(t, "s", execution.InvokingSessionID)
		tasks := collect(t, f.ListTasks(f.ctx, client.TaskFilter{SessionID: "s", State: want}))
		require.Len(t, tasks, 1)
		assert.EqualValues(t, execution.ID, tasks[0].GetExecutionId())
	}
}

func TestTaskIsCancelledWithTheCause(t *testing.T) {
	f := start(t)
	worker := f.newWorker(f.Client, client.WorkerConfig{TaskHeartbeat: 50 * time.Millisecond})

	killed := f.startTask(worker, untilCancelled)
	_, err := f.KillTask(f.ctx, killed.TaskID)
	require.NoError(t, err)
	require.ErrorIs(t, killed.Wait(f.ctx), client.ErrTaskEnded)
	assert.Equal(t, client.TaskKilled, f.task(killed).GetState())

	deleted := f.startTask(worker, untilCancelled)
	require.NoError(t, f.DeleteTask(f.ctx, deleted.TaskID))
	require.ErrorIs(t, deleted.Wait(f.ctx), client.ErrTaskNotFound)

	stopped := f.startTask(worker, untilCancelled)
	require.NoError(t, worker.Close())
	require.ErrorIs(t, stopped.Wait(f.ctx), client.ErrShutdown)
	assert.Equal(t, client.TaskKilled, f.task(stopped).GetState())
}

func TestARetriedStartDoesNotReviveAKilledTask(t *testing.T) {
	f := start(t)
	c, wire := f.wired()
	wire.On("PutTask", wiretest.InTurn(func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
		return wiretest.DropReplyAfter(func() {
			_, err := f.KillTask(f.ctx, wiretest.Decode(t, request, new(sessionv1.PutTaskRequest)).GetTask().GetTaskId())
			assert.NoError(t, err)
		})(request, send)
	}))
	task := f.startTask(f.newWorker(c, client.WorkerConfig{TaskHeartbeat: 50 * time.Millisecond}), untilCancelled)
	require.ErrorIs(t, task.Wait(f.ctx), client.ErrTaskEnded)
	assert.Equal(t, client.TaskKilled, f.task(task).GetState())
}

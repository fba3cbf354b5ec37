package client

import (
	"context"
	"iter"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// GetTask returns a background task.
func (c *Client) GetTask(ctx context.Context, taskID string) (*Task, error) {
	reply, err := call(ctx, c, c.tasks.GetTask, &sessionv1.GetTaskRequest{TaskId: taskID})
	return reply.GetTask(), err
}

// A TaskFilter narrows [Client.ListTasks]. Every field that is set applies.
type TaskFilter struct {
	// SessionID selects the tasks that a session invoked, directly or through other tasks.
	SessionID string
	State     TaskState
	Owner     *Principal
	ContextID string
}

// ListTasks yields background tasks. An error ends the sequence.
func (c *Client) ListTasks(ctx context.Context, filter TaskFilter) iter.Seq2[*Task, error] {
	return paged(func(token string) ([]*Task, string, error) {
		reply, err := call(ctx, c, c.tasks.ListTasks, &sessionv1.ListTasksRequest{
			SessionId: filter.SessionID, State: filter.State, Owner: filter.Owner, ContextId: filter.ContextID, PageToken: token,
		})
		return reply.GetTasks(), reply.GetNextPageToken(), err
	})
}

// KillTask ends a task as [TaskKilled]. Its worker cancels it at the next
// heartbeat. A task that has ended otherwise gives [ErrTaskEnded].
func (c *Client) KillTask(ctx context.Context, taskID string) (*Task, error) {
	reply, err := call(ctx, c, c.tasks.TransitionTask, &sessionv1.TransitionTaskRequest{TaskId: taskID, State: TaskKilled})
	return reply.GetTask(), err
}

// DeleteTask forgets a task, and so stops it if it still runs. A task that does
// not exist is no error.
func (c *Client) DeleteTask(ctx context.Context, taskID string) error {
	_, err := call(ctx, c, c.tasks.DeleteTask, &sessionv1.DeleteTaskRequest{TaskId: taskID})
	return err
}

package gateway

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/types/known/durationpb"

	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/token"
)

var taskPages = token.Kind[string]{Field: "pageToken", Purpose: "one that ListTasks returned"}

// PutTask implements TaskService.
func (g *Gateway) PutTask(ctx context.Context, req *sessionv1.PutTaskRequest) (*sessionv1.PutTaskResponse, error) {
	if err := check.Task(req.GetTask()); err != nil {
		return nil, err
	}
	sessionID := req.GetTask().GetSessionId()
	before, err := g.generationOf(ctx, sessionID)
	if err != nil {
		return nil, err
	}
	put, err := g.tasks.Put(ctx, &tasksv1.PutRequest{
		Tenant: tenantOf(ctx), Task: req.GetTask(), Generation: before, IfAbsent: req.GetIfAbsent(), KeepTimes: req.GetKeepTimes(),
	})
	if err != nil {
		return nil, err
	}
	// A delete may have erased the session's tasks just before this one was written.
	after, err := g.generationOf(ctx, sessionID)
	if after > before {
		err = g.eraseTasks(ctx, keyOf(ctx, sessionID), before)
	}
	return &sessionv1.PutTaskResponse{Task: put.GetTask()}, err
}

func (g *Gateway) generationOf(ctx context.Context, sessionID string) (int64, error) {
	if sessionID == "" {
		return 0, nil
	}
	record, err := g.recordHead(ctx, keyOf(ctx, sessionID))
	return record.GetGeneration(), err
}

// GetTask implements TaskService.
func (g *Gateway) GetTask(ctx context.Context, req *sessionv1.GetTaskRequest) (*sessionv1.GetTaskResponse, error) {
	if err := check.ID("taskId", req.GetTaskId()); err != nil {
		return nil, err
	}
	res, err := g.tasks.Find(ctx, &tasksv1.FindRequest{Tenant: tenantOf(ctx), TaskId: req.GetTaskId()})
	return &sessionv1.GetTaskResponse{Task: res.GetTask()}, err
}

// ListTasks implements TaskService.
func (g *Gateway) ListTasks(ctx context.Context, req *sessionv1.ListTasksRequest) (*sessionv1.ListTasksResponse, error) {
	after, err := taskPages.OpenOptional(tenantOf(ctx), req.GetPageToken())
	if err := cmp.Or(
		check.OptionalID("sessionId", req.GetSessionId()),
		check.Enum("state", req.GetState()),
		check.Principal("owner", req.GetOwner()),
		check.OptionalID("contextId", req.GetContextId()),
		check.Count("pageSize", req.GetPageSize()),
		err,
	); err != nil {
		return nil, err
	}
	tasks, next, err := listing[*sessionv1.Task]{
		read: func(after string, limit int32) ([]*sessionv1.Task, string, error) {
			page, err := g.tasks.List(ctx, &tasksv1.ListRequest{
				Tenant: tenantOf(ctx), SessionId: req.GetSessionId(), State: req.GetState(), Owner: req.GetOwner(), ContextId: req.GetContextId(),
				After: after, Limit: limit,
			})
			return page.GetTasks(), page.GetNext(), err
		},
		reachable: func(tasks []*sessionv1.Task) ([]*sessionv1.Task, error) { return g.reachableTasks(ctx, tasks) },
		idOf:      (*sessionv1.Task).GetTaskId,
	}.page(ctx, after, pageSize(req.GetPageSize(), limits.DefaultPageSize))
	res := &sessionv1.ListTasksResponse{Tasks: tasks}
	if next != "" {
		res.NextPageToken = taskPages.Seal(tenantOf(ctx), next)
	}
	return res, err
}

// TransitionTask implements TaskService.
func (g *Gateway) TransitionTask(ctx context.Context, req *sessionv1.TransitionTaskRequest) (*sessionv1.TransitionTaskResponse, error) {
	if err := cmp.Or(
		check.ID("taskId", req.GetTaskId()),
		check.That(req.GetState() != sessionv1.TaskState_TASK_STATE_UNSPECIFIED, "state is required"),
		check.Enum("state", req.GetState()),
	); err != nil {
		return nil, err
	}
	res, err := g.tasks.Transition(ctx, &tasksv1.TransitionRequest{Tenant: tenantOf(ctx), TaskId: req.GetTaskId(), State: req.GetState()})
	return &sessionv1.TransitionTaskResponse{Task: res.GetTask()}, err
}

// HeartbeatTask implements TaskService.
func (g *Gateway) HeartbeatTask(ctx context.Context, req *sessionv1.HeartbeatTaskRequest) (*sessionv1.HeartbeatTaskResponse, error) {
	if err := check.ID("taskId", req.GetTaskId()); err != nil {
		return nil, err
	}
	res, err := g.tasks.Heartbeat(ctx, &tasksv1.HeartbeatRequest{Tenant: tenantOf(ctx), TaskId: req.GetTaskId()})
	return &sessionv1.HeartbeatTaskResponse{Task: res.GetTask()}, err
}

// DeleteTask implements TaskService.
func (g *Gateway) DeleteTask(ctx context.Context, req *sessionv1.DeleteTaskRequest) (*sessionv1.DeleteTaskResponse, error) {
	if err := check.ID("taskId", req.GetTaskId()); err != nil {
		return nil, err
	}
	_, err := g.tasks.Remove(ctx, &tasksv1.RemoveRequest{Tenant: tenantOf(ctx), TaskId: req.GetTaskId()})
	return &sessionv1.DeleteTaskResponse{}, err
}

func (g *Gateway) eraseTasks(ctx context.Context, sessionKey string, generation int64) error {
	tenant, sessionID := keys.Split(sessionKey)
	_, err := g.tasks.Erase(ctx, &tasksv1.EraseRequest{Tenant: tenant, SessionId: sessionID, Generation: generation})
	return err
}

func (g *Gateway) reapTasks(ctx context.Context, limit int) (int, error) {
	res, err := g.tasks.Reap(ctx, &tasksv1.ReapRequest{SilentFor: durationpb.New(g.config.TaskTimeout), Limit: int32(limit)})
	return int(res.GetReaped()), err
}

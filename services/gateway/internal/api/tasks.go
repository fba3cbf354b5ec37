package api

import (
	"cmp"
	"context"

	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/token"
)

var taskPages = token.Kind[string]{Field: "pageToken", Purpose: "one that ListTasks returned"}

// PutTask implements TaskService.
func (s *Server) PutTask(ctx context.Context, req *sessionv1.PutTaskRequest) (*sessionv1.PutTaskResponse, error) {
	if err := check.Task(req.GetTask()); err != nil {
		return nil, err
	}
	task, err := s.Protocol.PutTask(ctx, tenantOf(ctx), req)
	return &sessionv1.PutTaskResponse{Task: task}, err
}

// GetTask implements TaskService.
func (s *Server) GetTask(ctx context.Context, req *sessionv1.GetTaskRequest) (*sessionv1.GetTaskResponse, error) {
	if err := check.ID("taskId", req.GetTaskId()); err != nil {
		return nil, err
	}
	res, err := s.Tasks.Find(ctx, &tasksv1.FindRequest{Tenant: tenantOf(ctx), TaskId: req.GetTaskId()})
	return &sessionv1.GetTaskResponse{Task: res.GetTask()}, err
}

// ListTasks implements TaskService.
func (s *Server) ListTasks(ctx context.Context, req *sessionv1.ListTasksRequest) (*sessionv1.ListTasksResponse, error) {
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
	tasks, next, err := listing[*sessionv1.Task, string]{
		read: func(after string, limit int32) ([]*sessionv1.Task, string, error) {
			page, err := s.Tasks.List(ctx, &tasksv1.ListRequest{
				Tenant: tenantOf(ctx), SessionId: req.GetSessionId(), State: req.GetState(), Owner: req.GetOwner(), ContextId: req.GetContextId(),
				After: after, Limit: limit,
			})
			return page.GetTasks(), page.GetNext(), err
		},
		reachable:  func(tasks []*sessionv1.Task) ([]*sessionv1.Task, error) { return s.reachableTasks(ctx, tasks) },
		positionOf: (*sessionv1.Task).GetTaskId,
	}.page(ctx, after, pageSize(req.GetPageSize(), limits.DefaultPageSize))
	res := &sessionv1.ListTasksResponse{Tasks: tasks}
	if next != "" {
		res.NextPageToken = taskPages.Seal(tenantOf(ctx), next)
	}
	return res, err
}

// TransitionTask implements TaskService.
func (s *Server) TransitionTask(ctx context.Context, req *sessionv1.TransitionTaskRequest) (*sessionv1.TransitionTaskResponse, error) {
	if err := cmp.Or(
		check.ID("taskId", req.GetTaskId()),
		check.That(req.GetState() != sessionv1.TaskState_TASK_STATE_UNSPECIFIED, "state is required"),
		check.Enum("state", req.GetState()),
		check.Counts("usage", req.GetUsage()),
	); err != nil {
		return nil, err
	}
	res, err := s.Tasks.Transition(ctx, &tasksv1.TransitionRequest{Tenant: tenantOf(ctx), TaskId: req.GetTaskId(), State: req.GetState()})
	return &sessionv1.TransitionTaskResponse{Task: res.GetTask()}, s.countUsage(ctx, req.GetTaskId(), req.GetUsage(), err)
}

// HeartbeatTask implements TaskService.
func (s *Server) HeartbeatTask(ctx context.Context, req *sessionv1.HeartbeatTaskRequest) (*sessionv1.HeartbeatTaskResponse, error) {
	if err := cmp.Or(check.ID("taskId", req.GetTaskId()), check.Counts("usage", req.GetUsage())); err != nil {
		return nil, err
	}
	res, err := s.Tasks.Heartbeat(ctx, &tasksv1.HeartbeatRequest{Tenant: tenantOf(ctx), TaskId: req.GetTaskId()})
	return &sessionv1.HeartbeatTaskResponse{Task: res.GetTask()}, s.countUsage(ctx, req.GetTaskId(), req.GetUsage(), err)
}

// countUsage follows a write to a task, and takes its outcome. What a task has used counts even if it has been killed meanwhile.
func (s *Server) countUsage(ctx context.Context, taskID string, usage *sessionv1.Usage, outcome error) error {
	if usage == nil || outcome != nil && !fault.TaskEnded.Is(outcome) {
		return outcome
	}
	return cmp.Or(s.Protocol.AddTaskUsage(ctx, tenantOf(ctx), taskID, usage), outcome)
}

// DeleteTask implements TaskService.
func (s *Server) DeleteTask(ctx context.Context, req *sessionv1.DeleteTaskRequest) (*sessionv1.DeleteTaskResponse, error) {
	if err := check.ID("taskId", req.GetTaskId()); err != nil {
		return nil, err
	}
	_, err := s.Tasks.Remove(ctx, &tasksv1.RemoveRequest{Tenant: tenantOf(ctx), TaskId: req.GetTaskId()})
	return &sessionv1.DeleteTaskResponse{}, err
}

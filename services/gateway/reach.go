package gateway

import (
	"cmp"
	"context"

	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// Tenants need no check: every key is made from the caller's. This file narrows
// the tokens that reach only some agents, or one session, within their tenant.

func errOutOfReach() error {
	return fault.PermissionDenied.Errorf("the token does not cover this agent or session")
}

func sessionNamedBy(request any) string {
	switch request := request.(type) {
	case interface{ GetSessionId() string }:
		return request.GetSessionId()
	case interface {
		GetRecord() *sessionv1.SessionRecord
	}:
		return request.GetRecord().GetSessionId()
	default:
		return ""
	}
}

func agentNamedBy(request any) (agent string, named bool) {
	switch request := request.(type) {
	case interface{ GetAgent() string }:
		return request.GetAgent(), request.GetAgent() != ""
	case interface {
		GetRecord() *sessionv1.SessionRecord
	}:
		return request.GetRecord().GetAgent(), request.GetRecord() != nil
	default:
		return "", false
	}
}

func taskNamedBy(request any) string {
	switch request := request.(type) {
	case interface{ GetTaskId() string }:
		return request.GetTaskId()
	case interface{ GetTask() *sessionv1.Task }:
		return request.GetTask().GetTaskId()
	default:
		return ""
	}
}

// allowReach goes by the fields that a request has, so a new RPC is covered without being listed.
// What is malformed or missing passes, for its handler to refuse.
func (g *Gateway) allowReach(ctx context.Context, request any) error {
	v, sessionID := visitOf(ctx), sessionNamedBy(request)
	if v.SessionID != "" && v.SessionID != sessionID {
		return errOutOfReach()
	}
	if len(v.Agents) == 0 {
		return nil
	}
	agent, agentNamed := agentNamedBy(request)
	if agentNamed && !v.MayUse(agent) {
		return errOutOfReach()
	}
	if held, ok := request.(interface{ GetClaim() string }); ok {
		c, _ := decodeClaim(ctx, held.GetClaim())
		sessionID = c.SessionID
	}
	switch owner, exists, err := g.agentOf(ctx, sessionID); {
	case err != nil:
		return err
	// An unbound record goes to the first agent that names itself.
	case exists && !v.MayUse(owner) && (owner != "" || !agentNamed):
		return errOutOfReach()
	}
	return g.allowTask(ctx, request)
}

// allowTask checks the task as it is stored, and as it is to be.
func (g *Gateway) allowTask(ctx context.Context, request any) error {
	taskID := taskNamedBy(request)
	if check.ID("taskId", taskID) != nil {
		return nil //nolint:nilerr // The handler refuses it.
	}
	stored, err := g.tasks.Find(ctx, &tasksv1.FindRequest{Tenant: tenantOf(ctx), TaskId: taskID})
	if err != nil && !fault.TaskNotFound.Is(err) {
		return err
	}
	tasks := []*sessionv1.Task{stored.GetTask()}
	if put, ok := request.(interface{ GetTask() *sessionv1.Task }); ok {
		tasks = append(tasks, put.GetTask())
	}
	for _, task := range tasks {
		if task == nil {
			continue
		}
		if reached, err := g.reaches(ctx, task.GetSessionId()); !reached {
			return cmp.Or(err, errOutOfReach())
		}
	}
	return nil
}

// reaches reports whether the caller may see what belongs to a session. Without a
// record there is no agent to go by, so only a token for all agents does.
func (g *Gateway) reaches(ctx context.Context, sessionID string) (bool, error) {
	v := visitOf(ctx)
	if len(v.Agents) == 0 {
		return true, nil
	}
	agent, exists, err := g.agentOf(ctx, sessionID)
	return exists && v.MayUse(agent), err
}

func (g *Gateway) agentOf(ctx context.Context, sessionID string) (agent string, exists bool, err error) {
	if check.ID("sessionId", sessionID) != nil {
		return "", false, nil //nolint:nilerr // No session has such an id.
	}
	record, err := g.recordHead(ctx, keyOf(ctx, sessionID))
	return record.GetRecord().GetAgent(), record.GetRecord() != nil, err
}

// reachableTasks filters a page, which may leave it short or empty.
func (g *Gateway) reachableTasks(ctx context.Context, tasks []*sessionv1.Task) (kept []*sessionv1.Task, err error) {
	reached := map[string]bool{}
	for _, task := range tasks {
		sessionID := task.GetSessionId()
		if _, known := reached[sessionID]; !known {
			if reached[sessionID], err = g.reaches(ctx, sessionID); err != nil {
				return nil, err
			}
		}
		if reached[sessionID] {
			kept = append(kept, task)
		}
	}
	return kept, nil
}

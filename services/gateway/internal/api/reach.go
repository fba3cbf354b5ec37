package api

import (
	"cmp"
	"context"

	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/services/gateway/internal/admit"
)

// Tenants need no check: every key is made from the caller's. This file narrows
// the tokens that reach only some agents, one owner or one session, within their tenant.

func errOutOfReach() error {
	return fault.PermissionDenied.Errorf("the token does not cover this agent or session")
}

// allowReach goes by the fields that a request has, so a new RPC is covered without being listed.
// What is malformed or missing passes, for its handler to refuse.
func (s *Server) allowReach(ctx context.Context, request any) error {
	caller, sessionID := admit.CallOf(ctx), admit.SessionNamedBy(request)
	if caller.SessionID != "" && caller.SessionID != sessionID {
		return errOutOfReach()
	}
	if caller.IsUser() {
		return s.allowUser(ctx, request)
	}
	if len(caller.Agents) == 0 {
		return nil
	}
	agent, agentNamed := admit.AgentNamedBy(request)
	if agentNamed && !caller.MayUse(agent) {
		return errOutOfReach()
	}
	if commit, ok := request.(*sessionv1.CompleteTurnRequest); ok {
		for _, wait := range commit.GetWaits() {
			if call := wait.GetCall(); call != nil && !caller.MayUse(call.GetAgent()) {
				return fault.PermissionDenied.Errorf("the token does not cover the agent that a wait calls")
			}
		}
	}
	if named, ok := request.(interface{ GetWorker() string }); ok {
		if w, err := openWorker(ctx, named.GetWorker()); err == nil && !caller.MayUse(w.Agent) {
			return errOutOfReach()
		}
	}
	if created, ok := request.(creation); ok && sessionID == "" {
		_, sessionID = keys.Split(keyToCreate(ctx, created)) // A refusal of its handler would name the session's agent.
	}
	if held, ok := request.(interface{ GetClaim() string }); ok {
		c, _ := openClaim(ctx, held.GetClaim())
		_, sessionID = keys.Split(c.SessionKey)
	}
	switch owner, exists, err := s.agentOf(ctx, sessionID); {
	case err != nil:
		return err
	// An unbound record goes to the first agent that names itself.
	case exists && !caller.MayUse(owner) && (owner != "" || !agentNamed):
		return errOutOfReach()
	}
	return s.allowTask(ctx, request)
}

// allowTask checks the task as it is stored, and as it is to be.
func (s *Server) allowTask(ctx context.Context, request any) error {
	taskID := admit.TaskNamedBy(request)
	if check.ID("taskId", taskID) != nil {
		return nil //nolint:nilerr // The handler refuses it.
	}
	stored, err := s.Tasks.Find(ctx, &tasksv1.FindRequest{Tenant: tenantOf(ctx), TaskId: taskID})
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
		if reached, err := s.reaches(ctx, task.GetSessionId()); !reached {
			return cmp.Or(err, errOutOfReach())
		}
	}
	return nil
}

// reaches reports whether the caller may see what belongs to a session. Without a
// record there is no agent to go by, so only a token for all agents does.
func (s *Server) reaches(ctx context.Context, sessionID string) (bool, error) {
	caller := admit.CallOf(ctx)
	if len(caller.Agents) == 0 {
		return true, nil
	}
	agent, exists, err := s.agentOf(ctx, sessionID)
	return exists && caller.MayUse(agent), err
}

func (s *Server) agentOf(ctx context.Context, sessionID string) (agent string, exists bool, err error) {
	if check.ID("sessionId", sessionID) != nil {
		return "", false, nil //nolint:nilerr // No session has such an id.
	}
	record, err := s.Protocol.BriefRecord(ctx, keyOf(ctx, sessionID))
	return record.GetRecord().GetAgent(), record.GetRecord() != nil, err
}

// reachableTasks filters a page, which may leave it short or empty.
func (s *Server) reachableTasks(ctx context.Context, tasks []*sessionv1.Task) (kept []*sessionv1.Task, err error) {
	reached := map[string]bool{}
	for _, task := range tasks {
		sessionID := task.GetSessionId()
		if _, known := reached[sessionID]; !known {
			if reached[sessionID], err = s.reaches(ctx, sessionID); err != nil {
				return nil, err
			}
		}
		if reached[sessionID] {
			kept = append(kept, task)
		}
	}
	return kept, nil
}

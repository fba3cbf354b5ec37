package protocol

import (
	"context"

	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
)

// PutTask stores a task under its session's generation, so that a delete erases it.
func (p *Protocol) PutTask(ctx context.Context, tenant string, req *sessionv1.PutTaskRequest) (*sessionv1.Task, error) {
	id := req.GetTask().GetSessionId()
	generation := func() (int64, error) {
		if id == "" {
			return 0, nil
		}
		record, err := p.BriefRecord(ctx, keys.Scope(tenant, id))
		return record.GetGeneration(), err
	}
	before, err := generation()
	if err != nil {
		return nil, err
	}
	put, err := p.tasks.Put(ctx, &tasksv1.PutRequest{
		Tenant: tenant, Task: req.GetTask(), Generation: before, IfAbsent: req.GetIfAbsent(), KeepTimes: req.GetKeepTimes(),
	})
	if err != nil {
		return nil, err
	}
	// A delete may have erased the session's tasks just before this one was written.
	after, err := generation()
	if after > before {
		err = p.eraseTasks(ctx, keys.Scope(tenant, id), before)
	}
	return put.GetTask(), err
}

func (p *Protocol) eraseTasks(ctx context.Context, key string, generation int64) error {
	tenant, id := keys.Split(key)
	_, err := p.tasks.Erase(ctx, &tasksv1.EraseRequest{Tenant: tenant, SessionId: id, Generation: generation})
	return err
}

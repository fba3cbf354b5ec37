package tasks

import (
	"cmp"
	"context"
	"errors"

	tasksv1 "aimon.example/sessiond.git/gen/aimon/session/tasks/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/services/tasks/internal/store"
)

type handler struct {
	store store.Store
	loop  cas.Loop
	scrub func(context.Context) error
}

// update applies a rule atomically, and returns the task as the rule left it.
func (h *handler) update(ctx context.Context, key string, apply rule) (task *store.Task, changed bool, err error) {
	err = h.loop.Do(ctx, key, func() error {
		loaded, now, err := h.store.Load(ctx, key)
		if err != nil {
			return err
		}
		if task = loaded; task == nil {
			return errNotFound(key)
		}
		if changed, err = apply(task, now); err != nil || !changed {
			return err
		}
		expected := task.Revision
		task.Revision = cas.NewRevision()
		return h.store.SaveProgress(ctx, key, expected, task.Progress)
	})
	return task, changed, err
}

func (h *handler) advance(ctx context.Context, req taskRequest, apply rule) (shown *sessionv1.Task, generation int64, err error) {
	key, err := taskKey(req.GetTenant(), req.GetTaskId())
	if err != nil {
		return nil, 0, err
	}
	task, _, err := h.update(ctx, key, apply)
	if err != nil {
		return nil, 0, err
	}
	shown, err = toProto(task)
	return shown, task.Generation, err
}

// updateEach returns the keys of the tasks that the rule changed.
func (h *handler) updateEach(ctx context.Context, taskKeys []string, apply rule) (changedKeys []string, err error) {
	for _, key := range taskKeys {
		_, changed, err := h.update(ctx, key, apply)
		switch {
		case fault.TaskNotFound.Is(err):
		case err != nil:
			return nil, err
		case changed:
			changedKeys = append(changedKeys, key)
		}
	}
	return changedKeys, nil
}

type taskRequest interface {
	GetTenant() string
	GetTaskId() string
}

func errNotFound(key string) error {
	_, id := keys.Split(key)
	return fault.TaskNotFound.Errorf("there is no task %q", id)
}

func (h *handler) Put(ctx context.Context, req *tasksv1.PutRequest) (*tasksv1.PutResponse, error) {
	task, err := fromProto(req)
	if err != nil {
		return nil, err
	}
	if task.StartedAt == nil && !req.GetIfAbsent() {
		if err := h.keepStart(ctx, task); err != nil {
			return nil, err
		}
	}
	now, err := h.store.Now(ctx)
	if err != nil {
		return nil, err
	}
	task.Revision, task.StartedAt = cas.NewRevision(), cmp.Or(task.StartedAt, toMillisecond(now))
	if !req.GetKeepTimes() {
		stamp(&task.Progress, now)
	} else if task.State == store.Failed {
		addNotice(task, now)
	}
	if err := h.store.Put(ctx, task, req.GetIfAbsent()); errors.Is(err, cas.ErrConflict) {
		return nil, fault.TaskExists.Errorf("task %q exists", req.GetTask().GetTaskId())
	} else if err != nil {
		return nil, err
	}
	stored, err := toProto(task)
	return &tasksv1.PutResponse{Task: stored}, err
}

// keepStart gives a task the start of the one that it replaces, unless it runs anew.
// A task's usage is counted under its id and start, so another start would count it again.
func (h *handler) keepStart(ctx context.Context, task *store.Task) error {
	was, _, err := h.store.Load(ctx, task.Key)
	if fault.UnknownFormat.Is(err) {
		return nil
	}
	if was != nil && was.SessionID == task.SessionID && (!ended(&was.Progress) || ended(&task.Progress)) {
		task.StartedAt = was.StartedAt
	}
	return err
}

func (h *handler) Find(ctx context.Context, req *tasksv1.FindRequest) (*tasksv1.FindResponse, error) {
	key, err := taskKey(req.GetTenant(), req.GetTaskId())
	if err != nil {
		return nil, err
	}
	task, _, err := h.store.Load(ctx, key)
	if err != nil {
		return nil, err
	}
	if task == nil {
		return nil, errNotFound(key)
	}
	found, err := toProto(task)
	return &tasksv1.FindResponse{Task: found, Generation: task.Generation}, err
}

func (h *handler) List(ctx context.Context, req *tasksv1.ListRequest) (*tasksv1.ListResponse, error) {
	filter, err := filterFromProto(req)
	if err != nil {
		return nil, err
	}
	if req.GetLimit() < 0 {
		return nil, fault.InvalidField.Errorf("limit is negative")
	}
	limit := min(cmp.Or(int(req.GetLimit()), limits.DefaultPageSize), limits.PageSize)
	page, more, err := h.store.List(ctx, filter, limit, service.PageBytes)
	if err != nil {
		return nil, err
	}
	res := &tasksv1.ListResponse{Tasks: make([]*sessionv1.Task, len(page))}
	for i, task := range page {
		if res.Tasks[i], err = toProto(task); err != nil {
			return nil, err
		}
	}
	if more {
		res.Next = res.Tasks[len(page)-1].GetTaskId()
	}
	return res, nil
}

func (h *handler) Transition(ctx context.Context, req *tasksv1.TransitionRequest) (*tasksv1.TransitionResponse, error) {
	state, known := stateNames[req.GetState()]
	if !known {
		return nil, fault.InvalidField.Errorf("state %v is not one that a task can have", req.GetState())
	}
	task, generation, err := h.advance(ctx, req, transitionTo(state))
	return &tasksv1.TransitionResponse{Task: task, Generation: generation}, err
}

func (h *handler) Heartbeat(ctx context.Context, req *tasksv1.HeartbeatRequest) (*tasksv1.HeartbeatResponse, error) {
	task, generation, err := h.advance(ctx, req, beat)
	return &tasksv1.HeartbeatResponse{Task: task, Generation: generation}, err
}

func (h *handler) Remove(ctx context.Context, req *tasksv1.RemoveRequest) (*tasksv1.RemoveResponse, error) {
	key, err := taskKey(req.GetTenant(), req.GetTaskId())
	if err != nil {
		return nil, err
	}
	return &tasksv1.RemoveResponse{}, h.store.Remove(ctx, key)
}

func (h *handler) Erase(ctx context.Context, req *tasksv1.EraseRequest) (*tasksv1.EraseResponse, error) {
	if err := cmp.Or(checkTenant(req.GetTenant()), check.ID("sessionId", req.GetSessionId())); err != nil {
		return nil, err
	}
	if err := h.store.Erase(ctx, req.GetTenant(), req.GetSessionId(), req.GetGeneration()); err != nil {
		return nil, err
	}
	return &tasksv1.EraseResponse{}, h.scrub(ctx)
}

func (h *handler) Reap(ctx context.Context, req *tasksv1.ReapRequest) (*tasksv1.ReapResponse, error) {
	silentFor := req.GetSilentFor().AsDuration()
	if silentFor <= 0 {
		return nil, fault.InvalidField.Errorf("silentFor is not positive")
	}
	if req.GetLimit() < 1 {
		return nil, fault.InvalidField.Errorf("limit is less than 1")
	}
	silent, err := h.store.Silent(ctx, silentFor, int(req.GetLimit()))
	if err != nil {
		return nil, err
	}
	failed, err := h.updateEach(ctx, silent, failIfSilent(silentFor))
	return &tasksv1.ReapResponse{Reaped: int32(len(failed))}, err
}

package tasks

import (
	"cmp"
	"time"

	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/services/tasks/internal/store"
)

// A rule changes a task's progress at now, the database's time, and reports whether it did.
type rule func(task *store.Task, now time.Time) (changed bool, err error)

func ended(p *store.Progress) bool { return p.State != store.Pending && p.State != store.Running }

func errEnded(p *store.Progress) error {
	return fault.TaskEnded.Errorf("the task has already ended as %s", p.State)
}

// stamp sets the time that the state calls for, if it is missing.
func stamp(p *store.Progress, now time.Time) {
	switch {
	case ended(p):
		p.EndedAt = cmp.Or(p.EndedAt, toMillisecond(now))
	case p.State == store.Running:
		p.HeartbeatAt = cmp.Or(p.HeartbeatAt, toMillisecond(now))
	}
}

func transitionTo(state string) rule {
	return func(task *store.Task, now time.Time) (bool, error) {
		p := &task.Progress
		switch {
		case state == p.State:
			return false, nil
		case ended(p):
			return false, errEnded(p)
		case state == store.Pending: // A retry that the task's start has overtaken.
			return false, nil
		}
		p.State, p.EndedAt = state, nil
		stamp(p, now)
		return true, nil
	}
}

func beat(task *store.Task, now time.Time) (bool, error) {
	p := &task.Progress
	if ended(p) {
		return false, errEnded(p)
	}
	p.HeartbeatAt = toMillisecond(now)
	return true, nil
}

// failIfSilent judges the task again, since it may have had a heartbeat or an ending after it was listed.
func failIfSilent(silentFor time.Duration) rule {
	return func(task *store.Task, now time.Time) (bool, error) {
		if ended(&task.Progress) || task.HeartbeatAt == nil || now.Sub(*task.HeartbeatAt) < silentFor {
			return false, nil
		}
		addNotice(task, now) // It is saved with the ending, so no crash can part the two.
		return transitionTo(store.Failed)(task, now)
	}
}

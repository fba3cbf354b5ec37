package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// A TaskSpec describes a background task to those who list it.
type TaskSpec struct {
	// Name says what kind of task or subagent it is.
	Name        string
	Description string
	// Owner and ContextID are optional, for [TaskFilter] to select by.
	Owner     *Principal
	ContextID string

	// ReportLoss has sessiond submit one turn to the invoking session if the task's worker dies.
	ReportLoss bool
	// LostInput is that turn's input, and implies ReportLoss. The default names the task.
	LostInput string
}

func (s TaskSpec) lostInput(taskID string) string {
	if s.LostInput != "" || !s.ReportLoss {
		return s.LostInput
	}
	return fmt.Sprintf("The background task %q (%s) was lost: its worker stopped before it ended.", s.Name, taskID)
}

// A TaskFunc is the work of a background task. The task is [TaskCompleted] if it
// returns nil, and [TaskFailed] if it returns an error or panics.
//
// ctx is cancelled with the cause [ErrTaskEnded] if the task was killed or given up
// for dead, [ErrTaskNotFound] if it or its session was deleted, and [ErrShutdown]
// at the end of the worker's shutdown grace, which leaves it [TaskKilled].
type TaskFunc func(ctx context.Context, execution *Execution) error

// An Execution is a background task that runs in this process. It has no session
// of its own, and so cannot write to one: submit a turn to report back.
type Execution struct {
	ID     sessionmodel.ExecutionID
	TaskID string
	// InvokingSessionID names the session whose turn started the task, directly or
	// through other tasks.
	InvokingSessionID string
	// Budget has the limits of the invoking turn and a count of its own, which is added to the session's totals.
	Budget *sessionmodel.BudgetTracker
	// Runtime is the invoking turn's. It is borrowed: do not close it.
	Runtime any

	worker *Worker
	done   chan struct{}
	err    error
}

// StartTask registers a background task, runs it in a goroutine of its own and
// sends its heartbeats. The task outlives the turn and the live session, though
// not the worker. It gets the values of ctx, but not its cancellation.
func (t *RunningTurn) StartTask(ctx context.Context, spec TaskSpec, run TaskFunc) (*Execution, error) {
	if err := context.Cause(t.active); err != nil {
		return nil, err
	}
	invoker := Execution{InvokingSessionID: t.SessionID, Budget: t.Budget, Runtime: t.Runtime, worker: t.session.worker}
	return invoker.StartTask(ctx, spec, run)
}

// StartTask is [RunningTurn.StartTask] for a nested task, which has the same
// invoking session and may outlive this one.
func (e *Execution) StartTask(ctx context.Context, spec TaskSpec, run TaskFunc) (*Execution, error) {
	w := e.worker
	tracker, err := sessionmodel.NewBudgetTracker(e.Budget.Budget())
	if err != nil {
		return nil, err
	}
	if w.working.Err() != nil || !w.enter() {
		return nil, ErrShutdown
	}
	task := &Execution{
		ID:                sessionmodel.NewExecutionID(),
		TaskID:            "task-" + rand.Text(),
		InvokingSessionID: e.InvokingSessionID,
		Budget:            tracker,
		Runtime:           e.Runtime,
		worker:            w,
		done:              make(chan struct{}),
	}
	starting := newScopeUntil(ctx, w.working)
	defer starting.cancel(nil)
	// A retry must not revive a task that has been killed since the first try.
	_, err = call(starting, w.client, w.client.tasks.PutTask, &sessionv1.PutTaskRequest{IfAbsent: true, Task: &Task{
		TaskId: task.TaskID, SessionId: task.InvokingSessionID, ExecutionId: string(task.ID), State: TaskRunning,
		Name: spec.Name, Description: spec.Description, Owner: spec.Owner, ContextId: spec.ContextID, LostInput: spec.lostInput(task.TaskID),
	}})
	if err != nil && !errors.Is(err, Reason(fault.TaskExists.Name)) {
		w.leave()
		return nil, err
	}
	go task.run(context.WithoutCancel(ctx), run)
	return task, nil
}

// Wait returns the task's error once it has ended, or that of ctx.
func (e *Execution) Wait(ctx context.Context) error {
	select {
	case <-e.done:
		return e.err
	case <-ctx.Done():
		return contextError(ctx)
	}
}

func (e *Execution) run(ctx context.Context, run TaskFunc) {
	w := e.worker
	defer w.leave()
	defer close(e.done)
	log := w.log.With("session", e.InvokingSessionID, "task", e.TaskID)

	running := newScopeUntil(ctx, w.working)
	defer running.cancel(ErrTaskEnded)
	go e.sendHeartbeats(running)

	_, e.err = w.guard(func() *slog.Logger { return log }, nil, func() (string, error) { return "", run(running, e) })
	state := TaskCompleted
	if errors.Is(context.Cause(running), ErrShutdown) {
		state = TaskKilled
	} else if e.err != nil {
		state = TaskFailed
	}
	_, err := call(w.alive, w.client, w.client.tasks.TransitionTask,
		&sessionv1.TransitionTaskRequest{TaskId: e.TaskID, State: state, Usage: modelproto.UsageProto(e.Budget.Usage())})
	if err != nil && !taskIsOver(err) {
		log.Warn("cannot record the end of a task; it will be given up for dead", "error", err)
	}
}

func (e *Execution) sendHeartbeats(running *scope) {
	c, interval := e.worker.client, e.worker.config.TaskHeartbeat
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var reported sessionmodel.Usage
	for {
		select {
		case <-running.Done():
			return
		case <-ticker.C:
		}
		request, usage := &sessionv1.HeartbeatTaskRequest{TaskId: e.TaskID}, e.Budget.Usage()
		if usage != reported {
			request.Usage = modelproto.UsageProto(usage)
		}
		if _, err := persist(running, c, c.tasks.HeartbeatTask, request); err == nil {
			reported = usage
		} else if taskIsOver(err) {
			running.cancel(err)
		}
	}
}

func taskIsOver(err error) bool {
	return errors.Is(err, ErrTaskEnded) || errors.Is(err, ErrTaskNotFound)
}

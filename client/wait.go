package client

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var (
	errNotDurable = errors.New("only a durable handler can wait: set WorkerConfig.Durable")
	errInStep     = errors.New("a step's function cannot wait or take input: do that in the handler")
)

// A Question waits for a person, who replies with [Client.Answer].
type Question struct {
	// Name is like a step's, and no step may have it too.
	Name string
	Text string
	// Timeout is how long to wait. 0 means for ever.
	Timeout time.Duration
	// ForOwner lets the session's end user see the question.
	ForOwner bool
	// Grant names the answer, so that it can be remembered. A remembered one answers the question at once.
	Grant string
}

// A Call waits for a sub-agent, which runs in a new session that is deleted with this one.
type Call struct {
	// Name and Timeout are as in a [Question].
	Name    string
	Timeout time.Duration
	// Agent, Input and MaxAttempts are as in a [Submission].
	Agent       string
	Input       string
	MaxAttempts int32
}

// A Waitable is a [Question] or a [Call].
type Waitable interface{ wait() *Wait }

func (q Question) wait() *Wait {
	return &Wait{Name: q.Name, Question: validText(q.Text), Timeout: waitTimeout(q.Timeout), ForOwner: q.ForOwner, Grant: q.Grant}
}

func (c Call) wait() *Wait {
	return &Wait{Name: c.Name, Timeout: waitTimeout(c.Timeout), Call: &sessionv1.Call{Agent: c.Agent, Input: validText(c.Input), MaxAttempts: c.MaxAttempts}}
}

// waitTimeout makes a time that has passed, as from time.Until, run out at once.
func waitTimeout(d time.Duration) *durationpb.Duration {
	if d == 0 {
		return nil
	}
	return durationpb.New(max(d, time.Millisecond))
}

// Ask returns the answer to a question, or a [*StepError] with [ErrWaitTimedOut]. It needs [WorkerConfig.Durable].
//
// It does not block. While there is no answer it fails with [ErrSuspended], which the handler should return. Whatever
// the handler does, no further step or wait begins, the steps that run are finished, and the turn ends [TurnSuspended].
// It holds no worker then. Once the answer has come, another turn runs the handler from the top, and Ask returns it.
func (t *RunningTurn) Ask(ctx context.Context, question Question) (string, error) {
	return t.waitFor(ctx, question)
}

// Call is [RunningTurn.Ask] for a sub-agent. If that does not succeed, the [*StepError] has its reason.
func (t *RunningTurn) Call(ctx context.Context, call Call) (string, error) {
	return t.waitFor(ctx, call)
}

// Sleep is [RunningTurn.Ask] for a time: it returns nil in the turn that resumes this one after d.
func (t *RunningTurn) Sleep(ctx context.Context, name string, d time.Duration) error {
	_, err := t.waitFor(ctx, Question{Name: name, Timeout: cmp.Or(d, time.Millisecond)})
	if errors.Is(err, ErrWaitTimedOut) {
		return nil
	}
	return err
}

// WaitAll is [RunningTurn.Ask] for several questions and calls, of which 100 are open at a time. It returns one
// answer for each, in their order. Those that have failed or timed out have an empty answer, and the error joins theirs.
func (t *RunningTurn) WaitAll(ctx context.Context, all ...Waitable) ([]string, error) {
	answers := make([]string, len(all))
	switch {
	case !t.session.worker.config.Durable:
		return answers, errNotDurable
	case stepOf(ctx).belongsTo(t):
		return answers, errInStep
	}
	if err := t.whyCancelled(ctx); err != nil {
		return answers, err
	}
	waits := make([]*Wait, len(all))
	for i, one := range all {
		waits[i] = one.wait()
	}
	steps, err := t.journal.answersTo(waits)
	if errors.Is(err, ErrSuspended) {
		t.watchingSteps.Do(t.warnOfSlowSteps)
	}
	if err != nil {
		return answers, err
	}
	failures := make([]error, len(steps))
	for i, step := range steps {
		t.usage.catchUp(step.GetName())
		answers[i], failures[i] = outcomeOf(step.GetName(), step, nil)
	}
	if len(failures) == 1 {
		return answers, failures[0]
	}
	return answers, errors.Join(failures...)
}

// warnOfSlowSteps names the steps that hold up a suspension, since one that needs the waiting goroutine never ends.
func (t *RunningTurn) warnOfSlowSteps() {
	timer := time.AfterFunc(t.session.worker.config.InterruptGrace, func() {
		if names := t.journal.runningSteps(); len(names) > 0 {
			t.session.logger().Warn("a turn cannot suspend until its running steps end", "turn", t.ID, "steps", names)
		}
	})
	context.AfterFunc(t.active, func() { timer.Stop() })
}

func (t *RunningTurn) waitFor(ctx context.Context, one Waitable) (string, error) {
	answers, err := t.WaitAll(ctx, one)
	return answers[0], err
}

// Answered returns the chain's wait of that name, which says who answered it and when, or nil if it has not ended.
func (t *RunningTurn) Answered(name string) *Wait {
	step := t.journal.find(name)
	if step.GetWait() == nil {
		return nil
	}
	wait := proto.CloneOf(step.GetWait())
	wait.Name, wait.Answer, wait.Error = name, step.GetResult(), proto.CloneOf(step.GetError())
	return wait
}

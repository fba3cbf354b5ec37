package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// RunStep runs fn at most once in the turn's chain, and stores its result as JSON, or its error. Any
// later attempt, resumption or retry that asks for the same name gets that outcome, and fn is not run.
// So give each effect a name that stays the same, such as a tool call's id. The result is always the
// one decoded from the JSON, and an error of fn always comes back as a [*StepError].
//
// If fn panics, fails because it was cancelled, or loses its worker, nobody knows whether it had its
// effect. The step is then in doubt, and fails with [ErrStepInDoubt]: at once if only ctx has ended, and whenever it is asked for again.
//
// Steps may run concurrently. A name that this run has used fails with [ErrDuplicateStep]. Record what fn
// spends inside fn: it then counts once, whatever becomes of the turn, and towards the budget of later attempts.
func RunStep[T any](ctx context.Context, turn *RunningTurn, name string, fn func(context.Context) (T, error)) (T, error) {
	return runTyped(ctx, turn, name, false, fn)
}

// RunRepeatableStep is [RunStep] for work that does no harm if it is done twice, such as a call to a model.
// It runs again if it was in doubt, or if it failed and the turn is retried. It takes one write in place of two.
func RunRepeatableStep[T any](ctx context.Context, turn *RunningTurn, name string, fn func(context.Context) (T, error)) (T, error) {
	return runTyped(ctx, turn, name, true, fn)
}

// StepKey returns an idempotency key for the step whose function was given ctx, or "" outside a step.
// It is the same in every attempt, and differs from that of any other step, chain or session id.
func StepKey(ctx context.Context) string {
	step := stepOf(ctx)
	if step == nil {
		return ""
	}
	sum := sha256.Sum256([]byte(step.turn.SessionID + "\x00" + step.turn.chainID + "\x00" + step.name))
	return hex.EncodeToString(sum[:])
}

// A StepError is the failure of a step or a wait. A turn that fails with it has its Reason.
type StepError struct {
	Name string
	// Reason is [ErrStepInDoubt], [ErrWaitTimedOut], or the reason that the step's function or
	// the sub-agent failed with, as [Handler] describes it.
	Reason  Reason
	Message string

	cause error
}

func (e *StepError) Error() string { return e.Name + ": " + e.Message }

// Is reports whether target is the error's [Reason].
func (e *StepError) Is(target error) bool { return target == e.Reason }

// Unwrap returns the function's own error, which only the run that called it has. So decide by Reason.
func (e *StepError) Unwrap() error { return e.cause }

// outcomeOf returns what a step or wait gives the handler. cause is the error of its function, if that has just run.
func outcomeOf(name string, step *Step, cause error) (string, error) {
	switch failure := step.GetError(); {
	case step.GetState() != StepEnded:
		return "", &StepError{Name: name, Reason: ErrStepInDoubt, Message: "the step began and did not end, so it may or may not have had its effect", cause: cause}
	case step.GetWait().GetState() == WaitTimedOut:
		return "", &StepError{Name: name, Reason: ErrWaitTimedOut, Message: "no answer came in time"}
	case failure != nil:
		return "", &StepError{Name: name, Reason: Reason(failure.GetReason()), Message: failure.GetMessage(), cause: cause}
	}
	return step.GetResult(), nil
}

func runTyped[T any](ctx context.Context, t *RunningTurn, name string, repeatable bool, fn func(context.Context) (T, error)) (value T, _ error) {
	result, err := t.runStep(ctx, name, repeatable, func(ctx context.Context) (any, error) { return fn(ctx) })
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal([]byte(result), &value); err != nil {
		return value, fmt.Errorf("decode the result of the step %q: %w", name, err)
	}
	return value, nil
}

func (t *RunningTurn) runStep(ctx context.Context, name string, repeatable bool, fn func(context.Context) (any, error)) (string, error) {
	if err := t.whyCancelled(ctx); err != nil {
		return "", err
	}
	outer := stepOf(ctx)
	if !outer.belongsTo(t) {
		outer = nil
	}
	known, err := t.journal.enter(name, outer != nil)
	if err != nil {
		return "", err
	} else if outer == nil {
		defer t.journal.leave(name)
	}
	give := func(step *Step, cause error) (string, error) {
		if outer != nil {
			t.journal.keepNested(name, step, outer)
		}
		t.usage.catchUp(name)
		return outcomeOf(name, step, cause)
	}
	if stands(known, repeatable) {
		return give(known, nil)
	}

	stepCtx := t.newStepContext(ctx, name)
	stepCtx.outer = outer
	defer stepCtx.close()
	if !repeatable {
		if known, err = t.beginStep(stepCtx, name); err != nil {
			t.journal.free(name, nil)
			return "", err
		} else if stands(known, repeatable) {
			return give(known, nil)
		}
	}
	ended, inDoubt := false, &Step{Name: name, State: StepInDoubt}
	t.usage.enterStep()
	defer func() {
		t.usage.leaveStep()
		if !ended { // also after a panic
			stepCtx.cutShort.Store(true)
			t.journal.free(name, inDoubt)
		}
	}()
	began := time.Now()
	value, cause := fn(stepCtx)
	if cause != nil && (t.handling.Err() != nil || errors.Is(cause, ErrSuspended)) {
		return "", cause
	} else if cause != nil && (stepCtx.Err() != nil || errors.Is(cause, context.Canceled)) {
		if repeatable {
			return "", cause
		}
		return outcomeOf(name, inDoubt, cause) // The handler goes on, so it gets what a replay will.
	}
	step, err := t.endStep(ctx, name, durationpb.New(time.Since(began)), value, cause)
	if err != nil {
		return "", fmt.Errorf("store the step %q: %w", name, err)
	}
	ended = true
	return give(step, cause)
}

// whyCancelled returns the reason why no step or wait may begin under ctx, if there is one.
func (t *RunningTurn) whyCancelled(ctx context.Context) error {
	switch {
	case t.handling.Err() != nil:
		return contextError(t.handling)
	case ctx.Err() != nil:
		return contextError(ctx)
	}
	return nil
}

// stands reports whether what the journal knows of a step keeps its function from running.
func stands(known *Step, repeatable bool) bool {
	if repeatable {
		return known.GetState() == StepEnded && !known.GetMayRunAgain()
	}
	return known.GetState() == StepEnded || known.GetState() == StepInDoubt
}

func (t *RunningTurn) beginStep(ctx context.Context, name string) (*Step, error) {
	w := t.session.worker
	reply, err := persistInTurn(ctx, t.session, batched(w, w.client.holders.BeginStep),
		&sessionv1.BeginStepRequest{Claim: t.session.claim, TurnId: t.ID, Name: name})
	if err != nil {
		return nil, err
	}
	return reply.GetStep(), t.whyCancelled(ctx)
}

// endStep stores a function's outcome, even if the turn has been cancelled, and returns the step as it stands.
// A result that cannot be stored ends the step with that error, so that it does not run again unnoticed.
func (t *RunningTurn) endStep(traced context.Context, name string, took *durationpb.Duration, value any, failure error) (*Step, error) {
	if !t.journal.beginEnd() {
		return nil, errTurnOver
	}
	defer t.journal.ending.Done()
	ctx := t.session.callContext(traced)
	if failure == nil {
		result, err := json.Marshal(value)
		if err == nil {
			var step *Step
			step, err = t.sendEnd(ctx, &sessionv1.EndStepRequest{Name: name, Result: string(result), Duration: took})
			if !isRefusal(err) || errors.Is(err, ErrLeaseLost) || errors.Is(err, ErrTurnNotRunning) {
				return step, err
			}
		}
		failure = fmt.Errorf("store the result: %w", err)
	}
	return t.sendEnd(ctx, &sessionv1.EndStepRequest{Name: name, Error: turnError(failure), Duration: took})
}

func (t *RunningTurn) sendEnd(ctx context.Context, request *sessionv1.EndStepRequest) (*Step, error) {
	w := t.session.worker
	request.Claim, request.TurnId, request.Usage = t.session.claim, t.ID, t.usage.take()
	reply, err := persistInTurn(ctx, t.session, batched(w, w.client.holders.EndStep), request)
	if isRefusal(err) || reply.GetStep() != nil {
		t.usage.giveBack(request.GetUsage())
		return reply.GetStep(), err
	}
	return &Step{State: StepEnded, Result: request.GetResult(), Error: request.GetError()}, err
}

package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

var errTurnOver = refusal(fault.TurnNotRunning, "the turn's handler has returned")

// An ending is how a turn is to be completed.
type ending struct {
	state  TurnState
	answer string
	err    error // why the turn did not succeed
	edit   *edit // nil if its changes are dropped
	usage  sessionmodel.Usage
	events []string // the last ones, which no Emit has carried
	seq    *int64
}

// execute takes a turn that runs under this claim to its end. s.work is held.
// After an error the session is retired, which leaves the turn to sessiond.
func (s *LiveSession) execute(ctx context.Context, r *run, handler Handler) (ended *Turn, err error) {
	ctx, endSpan := s.traceTurn(ctx, r.turn)
	defer func() { endSpan(ended) }()
	s.beginRun(ctx, r)
	defer func() { s.endRun(err) }()
	defer r.running.endWith(s.worker.working.ctx)()

	var given atomic.Pointer[RunningTurn] // nil if the turn never reached the handler
	watched := &watchedContext{Context: r.running.ctx}
	log := func() *slog.Logger { return s.logger().With("turn", r.turn.GetTurnId()) }
	answer, err := s.worker.guard(log, func() (string, error) {
		t, err := s.prepare(r)
		if err != nil {
			return "", err
		}
		// In this order, a worker that stops waiting either sees the turn as given, or keeps it from the handler.
		if given.Store(t); r.running.ctx.Err() != nil {
			given.Store(nil)
			return "", contextError(r.running.ctx)
		}
		return handler(watched, t)
	})
	t, cause := given.Load(), context.Cause(r.running.ctx)
	r.running.end(errTurnOver)
	if t != nil {
		t.stopWrites()
		s.begun, s.unseenTurn = t.ID, false
	}

	switch {
	case errors.Is(cause, ErrLeaseUnconfirmed) && err == nil && !watched.noticed.Load():
		cause = nil // The answer is whole, and commits if the session can be reclaimed.
	case errors.Is(cause, ErrLeaseUnconfirmed) || errors.Is(cause, ErrLeaseLost) || errors.Is(cause, ErrShutdown) && s.runner != nil:
		return nil, cause
	}
	if ended, err = s.complete(s.callContext(ctx), r, conclude(t, answer, err, cause)); err != nil {
		return nil, fmt.Errorf("commit the turn: %w", err)
	}
	s.begun, s.unseenTurn = "", false
	return ended, nil
}

func (s *LiveSession) prepare(r *run) (*RunningTurn, error) {
	ctx, turn := r.running.ctx, r.turn
	if err := s.load(ctx, r.record, r.transcript); err != nil {
		return nil, err
	}
	r.transcript = nil // The replica has it now.
	runtime, err := s.worker.runtimeFor(ctx, func() *SessionRecord { return s.recordWith(turn.GetLabels()) })
	if err != nil {
		return nil, err
	}
	record, transcript, _ := s.stored.get()
	budget := s.worker.config.Budget
	if override := modelproto.Budget(record.GetBudgetOverride()); override != nil {
		budget = *override
	}
	tracker, err := sessionmodel.NewBudgetTracker(budget)
	if err != nil {
		return nil, err
	}
	draft := newDraft(transcript, record.GetState())
	return &RunningTurn{
		SessionID: s.id,
		ID:        turn.GetTurnId(),
		Input:     turn.GetInput(),
		Attempt:   int(turn.GetAttempt()),
		Resumes:   turn.GetResumes(),
		History:   draft.buffer,
		Budget:    tracker,
		Runtime:   runtime,
		session:   s,
		labels:    turn.GetLabels(),
		draft:     draft,
		events:    &eventQueue{emitter: &s.worker.emitter, ctx: r.held.ctx, session: s, turnID: turn.GetTurnId()},
		active:    newStage(r.held.ctx),
	}, nil
}

// stopWrites cancels and awaits any write of a goroutine that the handler left behind.
func (t *RunningTurn) stopWrites() {
	t.active.end(errTurnOver)
	t.writing.Lock()
	defer t.writing.Unlock()
}

// conclude flushes the events and applies the rules that Handler documents.
// cause is why the turn's context was cancelled, if it was.
func conclude(t *RunningTurn, answer string, err, cause error) ending {
	end := ending{answer: validText(answer), err: err}
	if t != nil {
		var emitErr error
		if end.events, end.seq, emitErr = t.events.close(); err == nil && emitErr != nil {
			end.err = fmt.Errorf("emit events: %w", emitErr)
		}
		if end.usage = t.Budget.Usage(); end.err == nil {
			end.edit = t.draft.pending()
		}
	}
	switch {
	case cause != nil:
		end.state, end.err = TurnInterrupted, &Error{Reason: Reason(sessionmodel.CompletionInterrupted), Message: cause.Error()}
	case end.err != nil:
		end.state = TurnFailed
	case t.suspended.Load():
		end.state = TurnSuspended
	default:
		end.state = TurnSucceeded
	}
	return end
}

// complete commits an ending. If that is refused, it fails the turn with the
// refusal and none of the content, so that no caller waits for ever.
func (s *LiveSession) complete(ctx context.Context, r *run, end ending) (*Turn, error) {
	turn, err := s.commit(ctx, r, end)
	if err == nil || r.held.ctx.Err() != nil {
		return turn, err
	}
	s.logger().WarnContext(ctx, "cannot commit a turn; failing it", "turn", r.turn.GetTurnId(), "error", err)
	s.stored.distrust() // The commit may have landed, or the store may lack what the replica has.
	end.state, end.err, end.answer, end.edit = TurnFailed, fmt.Errorf("commit the turn: %w", err), "", nil
	return s.commit(ctx, r, end)
}

// commit outlasts the claim, since the repeat of a commit that has landed still returns its outcome.
func (s *LiveSession) commit(ctx context.Context, r *run, end ending) (*Turn, error) {
	w := s.worker
	request := &sessionv1.CompleteTurnRequest{
		Claim: s.claim, TurnId: r.turn.GetTurnId(), Run: r.token,
		Outcome: end.state, Answer: end.answer, Usage: modelproto.UsageProto(end.usage), Events: end.events, Seq: end.seq,
	}
	if end.err != nil {
		request.Error = &sessionv1.TurnError{Reason: failureReason(end.err), Message: errorMessage(end.err)}
	}
	if e := end.edit; e != nil {
		request.Messages, request.State, request.SystemPrompt = e.texts(), e.state, e.systemPrompt
		// With keep, a store that has lost a checkpoint refuses the messages that would follow the hole.
		if e.truncates || len(e.messages) > 0 {
			request.Keep = new(int32(e.keep))
		}
	}
	w.mu.Lock()
	if s.runner != nil && w.needsSeat() {
		s.retire(errReleased)
	}
	request.Release = s.retired != nil
	w.mu.Unlock()

	reply, err := persistInTurn(ctx, s, w.holders.CompleteTurn, request)
	if err != nil {
		return nil, err
	}
	s.stored.advance(reply.GetRecord(), end.edit)
	s.committed = request.GetRelease()
	if reply.GetInputWaiting() {
		w.mu.Lock()
		defer w.mu.Unlock()
		s.noteInput()
	}
	return reply.GetTurn(), nil
}

func failureReason(err error) string {
	if spent, ok := errors.AsType[*sessionmodel.BudgetExceededError](err); ok {
		return string(cmp.Or(spent.Reason, sessionmodel.CompletionError))
	}
	reason, _ := errors.AsType[Reason](err)
	if _, isCause := causeMessages[reason]; isCause {
		reason = "" // This turn was not cancelled, so the cause is that of other work, such as a task.
	}
	if e, ok := errors.AsType[*Error](err); ok {
		reason = e.Reason
	}
	if sessionmodel.ValidateID(string(reason)) != nil {
		return string(sessionmodel.CompletionError)
	}
	return string(reason)
}

// errorMessage makes any error's text fit to be a turn's.
func errorMessage(err error) string {
	text := validText(err.Error())
	if len(text) > limits.NoteBytes {
		text = strings.ToValidUTF8(text[:limits.NoteBytes], "")
	}
	return text
}

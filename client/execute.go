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

var (
	errTurnOver       = refusal(fault.TurnNotRunning, "the turn's handler has returned")
	errDurableSuspend = errors.New("a durable handler cannot use Suspend: wait with Ask")
)

// execute takes a turn that runs under this claim to its end. s.work is held.
// After an error the session is retired, which leaves the turn to sessiond.
func (s *LiveSession) execute(ctx context.Context, start startReply, handler Handler) (ended *Turn, err error) {
	ctx, endSpan := s.traceTurn(ctx, start.GetTurn())
	defer func() { endSpan(ended) }()
	r := s.beginRun(ctx, start)

	var given atomic.Pointer[RunningTurn] // nil if the turn never reached the handler
	watched := &watchedContext{Context: r.running}
	log := func() *slog.Logger { return s.logger().With("turn", r.turnID) }
	answer, err := s.worker.guard(log, r.abandoned, func() (string, error) {
		t, err := s.prepare(watched, r)
		if err != nil {
			return "", err
		}
		// In this order, a worker that stops waiting either sees the turn as given, or keeps it from the handler.
		if given.Store(t); r.running.Err() != nil {
			given.Store(nil)
			return "", contextError(r.running)
		}
		defer t.journal.handlerReturned(s.worker.config.InterruptGrace)
		return handler(watched, t)
	})
	t, cause := given.Load(), context.Cause(r.running)
	defer func() { s.endRun(t != nil, err) }()
	r.running.cancel(errTurnOver)
	if t != nil {
		t.stopWrites()
	}
	if errors.Is(err, errAbandoned) {
		log().Warn("abandoning a handler that has ignored its cancellation", "cause", cause)
		s.giveUp() // The commit then releases the claim, whose fence the handler still has.
	} else if t != nil && cause == nil && t.journal.isSuspending() {
		answer, err = "", nil
	}

	switch {
	case errors.Is(cause, ErrLeaseUnconfirmed) && err == nil && !watched.noticed.Load():
		cause = nil // The answer is whole, and commits if the session can be reclaimed.
	case errors.Is(cause, ErrLeaseUnconfirmed) || errors.Is(cause, ErrLeaseLost) || errors.Is(cause, ErrShutdown) && s.runner != nil:
		return nil, cause
	}
	request, e := conclude(t, answer, err, cause)
	if ended, err = s.complete(s.callContext(ctx), r, request, e); err != nil {
		return nil, fmt.Errorf("commit the turn: %w", err)
	}
	return ended, nil
}

func (s *LiveSession) prepare(handling context.Context, r *run) (*RunningTurn, error) {
	ctx, turn := r.running, r.GetTurn()
	if err := s.load(ctx, r.GetRecord(), r.GetTranscript()); err != nil {
		return nil, err
	}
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
	draft, err := newDraft(transcript, record.GetState(), turn.GetBase())
	if err != nil {
		return nil, err
	}
	t := &RunningTurn{
		SessionID:  s.id,
		Owner:      record.GetOwner(),
		ID:         turn.GetTurnId(),
		Input:      turn.GetInput(),
		Attempt:    int(turn.GetAttempt()),
		Resumes:    turn.GetResumes(),
		Unfinished: turn.GetUnfinished(),
		History:    draft.buffer,
		Budget:     tracker,
		Runtime:    runtime,
		session:    s,
		labels:     turn.GetLabels(),
		draft:      draft,
		events:     newEventQueue(r.held, s, r.turnID),
		active:     newScope(r.held),
		handling:   handling,
		chainID:    modelproto.ChainID(turn),
		usage:      usageMeter{tracker: tracker},
	}
	t.usage.earlier, err = t.journal.load(ctx, s, turn)
	return t, err
}

// stopWrites cancels and awaits any write of a goroutine that the handler left behind.
// The result of a step is not cancelled, since the step would be in doubt.
func (t *RunningTurn) stopWrites() {
	t.active.cancel(errTurnOver)
	t.journal.seal()
	t.writing.Lock()
	defer t.writing.Unlock()
}

// conclude sends the events and applies the rules that Handler documents. cause is why
// the turn's context was cancelled, if it was. The edit is nil if the turn's changes are dropped.
func conclude(t *RunningTurn, answer string, err, cause error) (request *sessionv1.CompleteTurnRequest, e *edit) {
	request = &sessionv1.CompleteTurnRequest{Outcome: TurnSucceeded, Answer: validText(answer)}
	if t != nil {
		var emitErr error
		if request.Events, request.Seq, emitErr = t.events.close(); err == nil && emitErr != nil {
			err = fmt.Errorf("emit events: %w", emitErr)
		}
		if err == nil && t.suspended.Load() && t.session.worker.config.Durable {
			err = errDurableSuspend
		}
		request.Usage, request.UsedTurnIds = t.usage.takeRest(), t.steering.usedTurnIDs()
	}
	kind := openCommit
	switch {
	case cause != nil:
		request.Outcome, request.Error = TurnInterrupted, turnError(&Error{Reason: Reason(sessionmodel.CompletionInterrupted), Message: cause.Error()})
	case err != nil:
		request.Outcome, request.Error = TurnFailed, turnError(err)
	case t.suspended.Load() || t.journal.isSuspending():
		request.Outcome, request.Waits = TurnSuspended, t.journal.openWaits()
	default:
		kind = finalCommit
	}
	if err == nil {
		e = t.draft.pending(kind)
		request.Messages, request.State, request.SystemPrompt = textsOf(e.messages), e.state, e.systemPrompt
		if t.draft.isLast(kind) {
			request.Values, request.RemoveValues = t.values.changes()
		}
		if len(e.summary) > 0 {
			request.Compaction = &sessionv1.Compaction{ThroughSeq: int32(e.compactThrough), Messages: textsOf(e.summary)}
		}
		// With these, a store that has lost a checkpoint refuses the changes that build on it.
		if !e.isEmpty() {
			request.Keep = new(int32(e.keep))
			request.WriteId, request.AfterWriteId = t.session.stored.link(e)
		}
	}
	return request, e
}

// complete commits the turn. If that is refused, it fails the turn with the
// refusal and none of the content, so that no caller waits for ever.
func (s *LiveSession) complete(ctx context.Context, r *run, request *sessionv1.CompleteTurnRequest, e *edit) (*Turn, error) {
	turn, err := s.commit(ctx, r, request, e)
	if err == nil || r.held.Err() != nil {
		return turn, err
	}
	s.logger().WarnContext(ctx, "cannot commit a turn; failing it", "turn", r.turnID, "error", err)
	s.stored.distrust() // The commit may have landed, or the store may lack what the replica has.
	failure := turnError(fmt.Errorf("commit the turn: %w", err))
	fail := func(events []string, seq *int64) (*Turn, error) {
		return s.commit(ctx, r, &sessionv1.CompleteTurnRequest{
			Outcome: TurnFailed, Error: failure, Usage: request.GetUsage(), UsedTurnIds: request.GetUsedTurnIds(), Events: events, Seq: seq,
		}, nil)
	}
	turn, err = fail(request.GetEvents(), request.Seq)
	if err == nil || r.held.Err() != nil || len(request.GetEvents()) == 0 {
		return turn, err
	}
	return fail(nil, nil) // It may be the events that a proxy refuses.
}

// commit outlasts the claim, since the repeat of a commit that has landed still returns its outcome.
func (s *LiveSession) commit(ctx context.Context, r *run, request *sessionv1.CompleteTurnRequest, e *edit) (*Turn, error) {
	w := s.worker
	w.mu.Lock()
	request.Claim, request.TurnId, request.Run, request.Release = s.claim, r.turnID, r.GetRun(), s.retired != nil
	w.mu.Unlock()

	reply, err := persistInTurn(ctx, s, batched(w, w.client.holders.CompleteTurn), request)
	if err != nil {
		return nil, err
	}
	s.stored.advance(reply.GetRecord(), e)
	w.mu.Lock()
	defer w.mu.Unlock()
	if request.GetRelease() {
		s.lose(errReleased)
	} else if reply.GetInputWaiting() {
		s.noteInput()
	}
	return reply.GetTurn(), nil
}

func failureReason(err error) string {
	if step, ok := errors.AsType[*StepError](err); ok {
		err = &Error{Reason: step.Reason} // and not that of its cause, which a replay lacks
	}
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

// turnError makes any error fit to be a turn's.
func turnError(err error) *sessionv1.TurnError {
	text := validText(err.Error())
	return &sessionv1.TurnError{Reason: failureReason(err), Message: strings.ToValidUTF8(text[:min(len(text), limits.NoteBytes)], "")}
}

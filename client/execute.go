package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

// How long a commit waits for the turn that follows it, which saves a call when input comes quickly.
const nextTurnWait = 50 * time.Millisecond

var errTurnOver = refusal(fault.TurnNotRunning, "the turn's handler has returned")

// An ending is how a turn is to be completed.
type ending struct {
	state  TurnState
	answer string
	err    error // why the turn did not succeed
	edit   *edit // nil if its changes are dropped
	usage  sessionmodel.Usage
}

// execute takes a turn that runs under this claim to its end. s.work is held.
// After an error the session is retired, which leaves the turn to sessiond.
func (s *LiveSession) execute(ctx context.Context, turn *Turn, handler Handler) (ended *Turn, err error) {
	defer func() {
		if err != nil {
			s.stopped = errors.Is(err, ErrShutdown)
			s.retire()
		}
	}()
	ctx, endSpan := s.traceTurn(ctx, turn)
	defer func() { endSpan(ended) }()
	running := newStage(withLogger(ctx, s.log))
	defer running.end(errTurnOver)
	defer running.endWith(s.held.ctx)()
	defer running.endWith(s.worker.working.ctx)()
	s.interrupts.watch(turn.GetTurnId(), running.end)

	var given atomic.Pointer[RunningTurn] // nil if the turn never reached the handler
	answer, err := s.worker.guard(s.log.With("turn", turn.GetTurnId()), func() (string, error) {
		t, err := s.prepare(running.ctx, turn)
		if err != nil {
			return "", err
		}
		// In this order, a worker that stops waiting either sees the turn as given, or keeps it from the handler.
		if given.Store(t); running.ctx.Err() != nil {
			given.Store(nil)
			return "", contextError(running.ctx)
		}
		return handler(running.ctx, t)
	})
	t, cause := given.Load(), context.Cause(running.ctx)
	running.end(errTurnOver)
	if t != nil {
		t.stopWrites()
		s.begun = t.ID
	}

	if s.queued && errors.Is(cause, ErrShutdown) {
		return nil, cause
	}
	if lost := context.Cause(s.held.ctx); leaseEnded(lost) {
		return nil, lost
	}
	if ended, err = s.complete(withSpanOf(s.held.ctx, ctx), turn.GetTurnId(), conclude(t, answer, err, cause)); err != nil {
		return nil, fmt.Errorf("commit the turn: %w", err)
	}
	s.begun = ""
	return ended, nil
}

func (s *LiveSession) prepare(ctx context.Context, turn *Turn) (*RunningTurn, error) {
	if err := s.load(ctx); err != nil {
		return nil, err
	}
	runtime, err := s.worker.runtimeFor(ctx, s.recordWith(turn.GetLabels()))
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
		events:    s.newEmitter(withSpanOf(s.held.ctx, ctx), turn.GetTurnId()),
		active:    newStage(s.held.ctx),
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
		if flushErr := t.events.flush(); err == nil && flushErr != nil {
			end.err = fmt.Errorf("emit events: %w", flushErr)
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
func (s *LiveSession) complete(held context.Context, turnID string, end ending) (*Turn, error) {
	turn, err := s.commit(held, turnID, end)
	if err == nil || held.Err() != nil {
		return turn, err
	}
	s.log.WarnContext(held, "cannot commit a turn; failing it", "turn", turnID, "error", err)
	if !isRefusal(err) {
		s.stored.distrust() // it may have landed, and the repeat then returns that outcome
	}
	return s.commit(held, turnID, ending{state: TurnFailed, err: fmt.Errorf("commit the turn: %w", err), usage: end.usage})
}

func (s *LiveSession) commit(held context.Context, turnID string, end ending) (*Turn, error) {
	request := &sessionv1.CompleteTurnRequest{
		Claim: s.claim, TurnId: turnID, Outcome: end.state, Answer: end.answer, Usage: modelproto.UsageProto(end.usage),
	}
	if end.err != nil {
		request.Error = &sessionv1.TurnError{Reason: failureReason(end.err), Message: errorMessage(end.err)}
	}
	if e := end.edit; e != nil {
		request.Messages, request.State, request.SystemPrompt = e.texts(), e.state, e.systemPrompt
		if e.truncates {
			request.Keep = new(int32(e.keep))
		}
	}
	// While slots are scarce, a session must queue for one before it takes another turn.
	if s.queued && s.open.ctx.Err() == nil && !s.worker.pool.crowded() {
		request.NextTurnWait = durationpb.New(nextTurnWait)
	}
	c := s.worker.client
	reply, err := persist(held, c, c.holders.CompleteTurn, request)
	if err != nil {
		return nil, s.observe(err)
	}
	s.stored.advance(reply.GetRecord(), end.edit)
	s.next = reply.GetNextTurn()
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

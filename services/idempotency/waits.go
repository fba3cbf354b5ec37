package idempotency

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/modelproto"
)

const (
	waitOpen      = sessionv1.WaitState_WAIT_STATE_OPEN
	waitAnswered  = sessionv1.WaitState_WAIT_STATE_ANSWERED
	waitTimedOut  = sessionv1.WaitState_WAIT_STATE_TIMED_OUT
	waitCancelled = sessionv1.WaitState_WAIT_STATE_CANCELLED
)

func (h *handler) Answer(ctx context.Context, req *idempotencyv1.AnswerRequest) (*idempotencyv1.AnswerResponse, error) {
	var resuming *idempotencyv1.Entry
	l, err := h.update(ctx, req.GetSessionKey(), selection{turnID: req.GetTurnId(), evenIfImporting: true}, func(l *ledger) error {
		if err := l.admitOwner(req.GetSessionKey(), req.GetIfOwner()); err != nil {
			return err
		}
		err := l.answer(req)
		if resuming = nil; err == nil && l.entry.GetTurn().GetContinuedBy() != "" {
			resuming = l.find(l.entry.GetTurn().GetContinuedBy())
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &idempotencyv1.AnswerResponse{View: &idempotencyv1.View{Head: l.head, Entry: resuming}}, nil
}

func (l *ledger) waiting() bool { return l.head.GetChain().GetWaitingSince() != nil }

func isOpen(wait *sessionv1.Wait) bool { return wait.GetState() == waitOpen }

func hasOpenWait(entry *idempotencyv1.Entry) bool {
	return slices.ContainsFunc(entry.GetTurn().GetWaits(), isOpen)
}

// openWaits follows the ending of a suspended turn. With stopped it cancels them at once, and calls no sub-agent.
func (l *ledger) openWaits(entry *idempotencyv1.Entry, waits []*sessionv1.Wait, stopped bool) {
	for _, asked := range waits {
		wait := proto.CloneOf(asked)
		entry.Turn.Waits = append(entry.Turn.Waits, wait)
		switch {
		case wait.GetState() == waitAnswered:
			l.endWait(wait, waitAnswered)
		case stopped:
			l.endWait(wait, waitCancelled)
		case wait.GetCall() != nil:
			entry.Calls, l.head.HasCalls = append(entry.Calls, wait.GetName()), true
			l.send(idempotencyv1.OutboxKind_OUTBOX_KIND_START_CALL, entry, wait.GetName())
			fallthrough
		default:
			wait.State = waitOpen
		}
	}
	if stopped {
		l.endChain(entry)
		return
	}
	l.beginWaiting(entry, l.now)
}

func (l *ledger) beginWaiting(entry *idempotencyv1.Entry, since time.Time) {
	l.head.Chain = &idempotencyv1.OpenChain{
		FirstTurnId: firstTurnOf(entry), TurnId: entry.GetTurn().GetTurnId(),
		WaitingSince: timestamppb.New(since), OldAt: timestamppb.New(since.Add(l.config.OldWaitAge)),
	}
	l.waitOrResume(entry)
}

func (l *ledger) endWait(wait *sessionv1.Wait, state sessionv1.WaitState) {
	wait.State, wait.EndedAt = state, timestamppb.New(l.now)
}

// abandonWait ends a wait that has no answer, and with it any sub-agent's work.
func (l *ledger) abandonWait(entry *idempotencyv1.Entry, wait *sessionv1.Wait, state sessionv1.WaitState) {
	if l.endWait(wait, state); wait.GetCall() != nil {
		l.send(idempotencyv1.OutboxKind_OUTBOX_KIND_CANCEL_CALL, entry, wait.GetName())
	}
}

// timeoutOf returns the zero time for a wait that has none.
func timeoutOf(entry *idempotencyv1.Entry, wait *sessionv1.Wait) time.Time {
	if wait.GetTimeout() == nil {
		return time.Time{}
	}
	return entry.GetTurn().GetEndedAt().AsTime().Add(wait.GetTimeout().AsDuration())
}

// waitOrResume follows each change to the waiting turn. The save that ends its last wait thus queues the one turn that resumes it.
func (l *ledger) waitOrResume(entry *idempotencyv1.Entry) {
	l.touch(entry)
	open := slices.DeleteFunc(slices.Clone(entry.GetTurn().GetWaits()), func(wait *sessionv1.Wait) bool { return !isOpen(wait) })
	if len(open) == 0 {
		l.resume(entry)
		return
	}
	var next time.Time
	for _, wait := range open {
		next = earlier(next, timeoutOf(entry, wait))
	}
	if l.head.Chain.TimesOutAt = nil; !next.IsZero() {
		l.head.Chain.TimesOutAt = timestamppb.New(next)
	}
	if !slices.ContainsFunc(open, func(wait *sessionv1.Wait) bool { return wait.GetTimeout() == nil }) {
		l.head.Chain.OldAt = nil
	}
}

func (l *ledger) resume(suspended *idempotencyv1.Entry) {
	from, next := suspended.GetTurn(), l.newEntry()
	next.KnowsLabels, next.DefaultAttempts, l.head.ResumedTurnId = suspended.GetKnowsLabels(), true, from.GetTurnId()
	turn := next.GetTurn()
	turn.SessionId, turn.Resumes, turn.Labels, turn.Traceparent = from.GetSessionId(), from.GetTurnId(), from.GetLabels(), from.GetTraceparent()
	l.others = append(l.others, &loaded{entry: next, idempotencyKey: rand.Text(), inserted: true, changed: true})
	l.carryOn(suspended, next)
	l.enqueue(next)
}

func (l *ledger) cancelWaits(entry *idempotencyv1.Entry) {
	for _, wait := range entry.GetTurn().GetWaits() {
		if isOpen(wait) {
			l.abandonWait(entry, wait, waitCancelled)
		}
	}
	l.head.Chain = nil
	l.touch(entry)
	l.endChain(entry)
}

// answer expects the suspended turn to be loaded, if there is one.
func (l *ledger) answer(req *idempotencyv1.AnswerRequest) error {
	given := req.GetWait()
	wait := modelproto.FindWait(l.entry.GetTurn(), given.GetName())
	switch {
	case l.closed():
		return errDeleting()
	case l.importing():
		return l.refuseWhileImporting()
	case l.entry == nil:
		return fault.TurnNotFound.Errorf("the session has no turn %q", req.GetTurnId())
	case wait == nil || req.GetIfOwner() != "" && !wait.GetForOwner():
		return fault.WaitNotFound.Errorf("turn %s has no wait %q", req.GetTurnId(), given.GetName())
	case (wait.GetCall() != nil) != req.GetFromCall():
		return fault.InvalidField.Errorf("wait %q calls a sub-agent, which alone can answer it", given.GetName())
	case !isOpen(wait):
		return refuseLateAnswer(wait, given, req.GetIfOwner() != "")
	}
	share := limits.AnswerBytes / len(l.entry.GetTurn().GetWaits())
	if req.GetFromCall() {
		given = fitOutcome(given, share)
	} else if err := checkAnswer(wait, given, share); err != nil {
		return err
	}
	wait.Answer, wait.Error, wait.Remember = given.GetAnswer(), given.GetError(), given.GetRemember()
	wait.AnsweredBy, wait.OnBehalfOf, wait.ByOwner = given.GetAnsweredBy(), given.GetOnBehalfOf(), given.GetByOwner()
	if l.endWait(wait, waitAnswered); wait.GetRemember() != sessionv1.Scope_SCOPE_UNSPECIFIED {
		l.send(idempotencyv1.OutboxKind_OUTBOX_KIND_REMEMBER, l.entry, wait.GetName())
	}
	l.waitOrResume(l.entry)
	return nil
}

// refuseLateAnswer returns nil for a repeat of the answer that stands. It does not tell the owner who gave that.
func refuseLateAnswer(wait, given *sessionv1.Wait, toOwner bool) error {
	at := wait.GetEndedAt().AsTime().Format(time.RFC3339)
	switch {
	case wait.GetState() == waitCancelled:
		return fault.WaitCancelled.Errorf("wait %q was cancelled at %s", wait.GetName(), at)
	case wait.GetState() == waitTimedOut:
		return fault.AlreadyAnswered.Errorf("wait %q timed out at %s", wait.GetName(), at)
	case wait.GetGrantedIn() == sessionv1.Scope_SCOPE_UNSPECIFIED && wait.GetAnswer() == given.GetAnswer() && wait.GetRemember() == given.GetRemember() &&
		wait.GetAnsweredBy() == given.GetAnsweredBy() && wait.GetOnBehalfOf() == given.GetOnBehalfOf() && wait.GetByOwner() == given.GetByOwner():
		return nil
	case toOwner:
		return fault.AlreadyAnswered.Errorf("wait %q was answered at %s", wait.GetName(), at)
	}
	who := cmp.Or(wait.GetAnsweredBy(), "another caller")
	if wait.GetOnBehalfOf() != "" {
		who += " on behalf of " + wait.GetOnBehalfOf()
	}
	return fault.AlreadyAnswered.Errorf("wait %q was answered at %s by %s", wait.GetName(), at, who)
}

func checkAnswer(wait, given *sessionv1.Wait, share int) error {
	if given.GetRemember() != sessionv1.Scope_SCOPE_UNSPECIFIED {
		if share = min(share, limits.GrantBytes); wait.GetGrant() == "" {
			return fault.InvalidField.Errorf("remember needs a grant, and wait %q names none", wait.GetName())
		}
	}
	if size := len(given.GetAnswer()); size > share {
		return fault.TooLarge.Errorf("answer is %d bytes, over the limit of %d for this wait", size, share)
	}
	return nil
}

// fitOutcome never refuses, since the parent would then wait for ever.
func fitOutcome(given *sessionv1.Wait, share int) *sessionv1.Wait {
	given = proto.CloneOf(given)
	if size := len(given.GetAnswer()); size > share {
		tooLarge := fault.TooLarge.Errorf("the sub-agent's answer is %d bytes, over the limit of %d for this wait: its own turn has it", size, share)
		given.Answer, given.Error = "", &sessionv1.TurnError{Reason: fault.TooLarge.Name, Message: tooLarge.Message()}
	}
	if message := given.GetError().GetMessage(); len(message) > share {
		given.Error.Message = strings.ToValidUTF8(message[:share], "")
	}
	return given
}

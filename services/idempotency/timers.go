package idempotency

import (
	"context"
	"slices"
	"sort"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

func (h *handler) TakeDue(ctx context.Context, req *idempotencyv1.TakeDueRequest) (*idempotencyv1.TakeDueResponse, error) {
	sessionKeys, err := h.store.TakeDue(ctx, req.GetHideFor().AsDuration(), max(int(req.GetLimit()), 1))
	return &idempotencyv1.TakeDueResponse{SessionKeys: sessionKeys}, err
}

func (h *handler) Fire(ctx context.Context, req *idempotencyv1.FireRequest) (*idempotencyv1.FireResponse, error) {
	l, err := h.update(ctx, req.GetSessionKey(), selection{}, func(l *ledger) error {
		l.fire()
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &idempotencyv1.FireResponse{Head: l.head, Overdue: !l.closed() && l.hasPassed(timeOf(l.head.GetRunning().GetAbandonAt()))}, nil
}

// dueAt is the earliest of the session's timers, or zero. Only that one is indexed.
func (l *ledger) dueAt() (due time.Time) {
	if l.closed() || l.importing() {
		return due
	}
	if scheduled := l.head.GetScheduled(); len(scheduled) > 0 {
		due = time.UnixMicro(scheduled[0].GetAt())
	}
	run, chain := l.head.GetRunning(), l.head.GetChain()
	stop := run.GetDeadline()
	if run.GetInterrupted() {
		stop = run.GetAbandonAt()
	}
	return earlier(earlier(due, timeOf(stop)), earlier(timeOf(chain.GetTimesOutAt()), timeOf(chain.GetOldAt())))
}

// In this file the zero time means never.
func timeOf(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime()
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (l *ledger) hasPassed(t time.Time) bool { return !t.IsZero() && !t.After(l.now) }

func (l *ledger) fire() {
	due := l.dueAt()
	if !l.hasPassed(due) {
		return
	}
	l.news.firedLate = new(l.now.Sub(due))
	for len(l.head.GetScheduled()) > 0 && l.hasPassed(time.UnixMicro(l.head.GetScheduled()[0].GetAt())) {
		next := l.head.GetScheduled()[0]
		l.head.Scheduled = l.head.GetScheduled()[1:]
		l.head.Queued++
		l.setQueued(next.GetSeq(), next.GetPriority(), true)
	}
	if run := l.head.GetRunning(); !run.GetInterrupted() && l.hasPassed(timeOf(run.GetDeadline())) {
		l.askToStop(run)
		run.TimedOut = true
	}
	if l.hasPassed(timeOf(l.head.GetChain().GetTimesOutAt())) {
		l.timeOutWaits()
	}
	if l.hasPassed(timeOf(l.head.GetChain().GetOldAt())) {
		l.head.Chain.OldAt, l.news.oldWait = nil, true
	}
}

func (l *ledger) timeOutWaits() {
	entry := l.find(l.head.GetChain().GetTurnId())
	if entry == nil {
		return
	}
	for _, wait := range entry.GetTurn().GetWaits() {
		if isOpen(wait) && l.hasPassed(timeoutOf(entry, wait)) {
			l.abandonWait(entry, wait, waitTimedOut)
		}
	}
	l.waitOrResume(entry)
}

func (l *ledger) isAhead(notBefore *timestamppb.Timestamp) bool {
	return notBefore != nil && notBefore.AsTime().After(l.now)
}

func (l *ledger) admitScheduled() error {
	switch most, scheduled := int(l.config.MaxQueuedTurns), len(l.head.GetScheduled()); {
	case scheduled >= most:
		return fault.QueueFull.Errorf("the session has %d turns whose time has not come, which is the limit", most)
	case scheduled+int(l.head.GetQueued()) >= 2*most: // A turn whose time has come joins the queue even if that is full.
		return fault.QueueFull.Errorf("the session has %d queued and scheduled turns, which is the limit", 2*most)
	}
	return nil
}

// schedule keeps a turn out of the queue until its not_before.
func (l *ledger) schedule(entry *idempotencyv1.Entry) {
	turn, all := entry.GetTurn(), l.head.GetScheduled()
	// Rounded up, so that it never fires early.
	added := &idempotencyv1.Scheduled{Seq: entry.GetSeq(), Priority: turn.GetPriority(), At: turn.GetNotBefore().AsTime().Add(time.Microsecond - 1).UnixMicro()}
	l.head.Scheduled = slices.Insert(all, sort.Search(len(all), func(i int) bool { return all[i].GetAt() > added.GetAt() }), added)
}

func (l *ledger) isScheduled(entry *idempotencyv1.Entry) bool {
	return entry.GetTurn().GetNotBefore() != nil &&
		slices.ContainsFunc(l.head.GetScheduled(), func(s *idempotencyv1.Scheduled) bool { return s.GetSeq() == entry.GetSeq() })
}

// setDeadline takes the sooner of the turn's timeout and its budget's wall clock.
func (l *ledger) setDeadline(run *idempotencyv1.Run, entry *idempotencyv1.Entry, handler *idempotencyv1.Handler) {
	limit, reason := entry.GetTurn().GetTimeout(), "DEADLINE_EXCEEDED"
	if budget := handler.GetMaxWallClock(); budget != nil && (limit == nil || budget.AsDuration() < limit.AsDuration()) {
		limit, reason = budget, string(sessionmodel.CompletionWallClockExceeded)
	}
	if limit != nil {
		run.Deadline, run.DeadlineReason = timestamppb.New(l.now.Add(min(limit.AsDuration(), limits.Ahead)-entry.GetRan().AsDuration())), reason
	}
}

package idempotency

import (
	"context"
	"errors"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
)

// errQueueIncomplete means that the head does not say which turn is first. See Head.queue.
var errQueueIncomplete = errors.New("the ledger's head and its queued turns disagree")

func (h *handler) Start(ctx context.Context, req *idempotencyv1.StartRequest) (*idempotencyv1.StartResponse, error) {
	startFirst := func() (*ledger, error) {
		return h.update(ctx, req.GetSessionKey(), selection{first: true, evenIfImporting: true}, func(l *ledger) error { return l.startFirst(req) })
	}
	l, err := startFirst()
	if errors.Is(err, errQueueIncomplete) {
		if err = h.rebuildQueue(ctx, req.GetSessionKey()); err == nil {
			l, err = startFirst()
		}
	}
	if err != nil {
		return nil, err
	}
	if !l.entryChanged {
		l.entry = nil
	}
	return &idempotencyv1.StartResponse{View: l.view(), Started: l.entryChanged}, nil
}

func (h *handler) HandBack(ctx context.Context, req *idempotencyv1.HandBackRequest) (*idempotencyv1.HandBackResponse, error) {
	view, err := h.apply(ctx, req.GetSessionKey(), "", func(l *ledger) { l.handBack(req.GetFence(), req.GetBegunTurnId()) })
	return &idempotencyv1.HandBackResponse{Head: view.GetHead()}, err
}

func (h *handler) AskYield(ctx context.Context, req *idempotencyv1.AskYieldRequest) (*idempotencyv1.AskYieldResponse, error) {
	_, err := h.apply(ctx, req.GetSessionKey(), "", func(l *ledger) { l.askYield(req.GetFence(), req.GetHolderId()) })
	return &idempotencyv1.AskYieldResponse{}, err
}

// startFirst expects the first queued entry to be loaded, if the session is runnable.
func (l *ledger) startFirst(req *idempotencyv1.StartRequest) error {
	switch {
	case l.closed() || l.head.GetGeneration() > req.GetGeneration() || l.hasHandedBack(req.GetFence()):
	case l.importing():
		return l.refuseWhileImporting()
	case !l.runnable():
	case !l.entryIsQueued() || l.entry.GetSeq() != l.firstQueued():
		return errQueueIncomplete
	default:
		l.start(req.GetFence(), req.GetHolderId(), req.GetHandler())
	}
	return nil
}

// hasHandedBack keeps a call that its worker gave up on from spending an attempt after that worker has left.
func (l *ledger) hasHandedBack(fence int64) bool { return fence <= l.head.GetHandedBackFence() }

// start expects a queued entry, and no running turn.
func (l *ledger) start(fence int64, holderID string, handler *idempotencyv1.Handler) {
	chain := l.head.GetChain()
	l.passSuspended(l.entry)
	l.dequeue(l.entry)
	l.countAttempt(fence)
	turn := l.entry.GetTurn()
	turn.State, turn.Partial, l.head.LatestTurnId = sessionv1.TurnState_TURN_STATE_RUNNING, nil, turn.GetTurnId()
	if l.entry.GetDefaultAttempts() {
		// Any other handler gets this attempt and no more.
		if turn.MaxAttempts = turn.GetAttempt() - l.entry.GetHandBacks(); handler.GetDurable() {
			turn.MaxAttempts = limits.DurableAttempts
		}
	}
	l.head.Running = &idempotencyv1.Run{
		TurnId: turn.GetTurnId(), Attempt: turn.GetAttempt(), Number: l.entry.GetRunNumber(),
		Fence: fence, HolderId: holderID, StartedAt: turn.GetStartedAt(),
		FirstTurnId: l.entry.GetFirstTurnId(), Durable: handler.GetDurable(), Retention: durationpb.New(l.config.Retention),
		ReservedSeqs: chain.GetReservedSeqs(), WithdrawnSeqs: chain.GetWithdrawnSeqs(),
	}
	l.setDeadline(l.head.GetRunning(), l.entry, handler)
	if fence > l.head.GetYieldFence() {
		l.head.YieldHolderId = ""
	}
}

func (l *ledger) countAttempt(fence int64) {
	l.entry.Turn.Attempt++
	l.entry.Turn.StartedAt = timestamppb.New(l.now)
	l.entry.Fence, l.entry.RunNumber = fence, l.nextNumber()
	l.entryChanged = true
}

// handBack spares the running turn its attempt, unless its worker has begun it and so may have acted.
func (l *ledger) handBack(fence int64, begunTurnID string) {
	l.head.HandedBackFence = max(l.head.GetHandedBackFence(), fence)
	if run := l.head.GetRunning(); run != nil && run.GetFence() == fence {
		run.Stopped = run.GetStopped() || run.GetTurnId() == begunTurnID
		run.HandedBack = !run.GetStopped()
	}
}

// askYield lets an equal fence replace the holder, since a restored record gives out the same fences again.
func (l *ledger) askYield(fence int64, holderID string) {
	if fence >= l.head.GetYieldFence() {
		l.head.YieldFence, l.head.YieldHolderId = fence, holderID
	}
}

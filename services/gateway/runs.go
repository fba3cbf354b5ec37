package gateway

import (
	"context"
	"time"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
)

const (
	runsRemembered = 1 << 15
	// A turn that was started as it was put, and ends sooner than this, needs no write to the inbox, and none for its TURN_STARTED.
	announceAfter = 100 * time.Millisecond
)

// A run is what a gateway saw when it gave a turn to a worker. It only saves
// work: CompleteTurn reads the same again on a gateway that does not have it.
type run struct {
	turnID string
	fence  int64
	// lastTurnID is the record's, read before the ledger showed the turn as running.
	lastTurnID string
	// settledThrough is the last ending that has been spread, but not marked as settled.
	settledThrough int64
	// announcement is nil if the turn came through the inbox.
	announcement *time.Timer
	// mayBeInInbox means that another call put the turn in the ledger.
	mayBeInInbox bool
}

func newRun(view *idempotencyv1.View, record *recordsv1.Head) *run {
	running := view.GetHead().GetRunning()
	return &run{turnID: running.GetTurnId(), fence: running.GetFence(), lastTurnID: record.GetLastTurn().GetTurnId()}
}

// recall returns nil if this gateway does not know the run.
func (g *Gateway) recall(c claim, turnID string) *run {
	known, ok := g.runs.Peek(c.key)
	if !ok || known.turnID != turnID || known.fence != c.Fence {
		return nil
	}
	g.runs.Remove(c.key)
	return known
}

// announceLater does the steps that a hand-over or BeginTurn has skipped. Readers get the TURN_STARTED, unless an event has
// brought it already. The inbox gets the turn, so that it offers the session to another worker if this one dies.
func (g *Gateway) announceLater(ctx context.Context, key string, r *run, view *idempotencyv1.View) {
	g.hints.Add(1)
	r.announcement = time.AfterFunc(announceAfter, func() {
		defer g.hints.Done()
		g.leftToSweeper(ctx, "announce", g.publish(ctx, key, view.GetHead(), nil, nil))
		g.leftToSweeper(ctx, "deliver", g.deliverRunning(ctx, key, view))
	})
}

// deliverRunning takes the turn out of the inbox again if it has ended meanwhile, perhaps through another gateway.
// Nothing else would, for an agent whose turns all come from BeginTurn.
func (g *Gateway) deliverRunning(ctx context.Context, key string, view *idempotencyv1.View) error {
	if err := g.deliver(ctx, key, view.GetHead(), view.GetEntry()); err != nil {
		return err
	}
	turnID := view.GetEntry().GetTurn().GetTurnId()
	head, err := g.ledgerHead(ctx, key)
	if err != nil || head.GetRunning().GetTurnId() == turnID {
		return err
	}
	if view, err = g.ledgerView(ctx, key, turnID); err != nil {
		return err
	}
	return g.dropIfOver(ctx, key, turnID, view)
}

// holdAnnouncement keeps a slow commit from causing writes that it is about to make needless. Once
// the commit is over, release must be called. It returns the turn's id if the inbox has never had it.
func (g *Gateway) holdAnnouncement(r *run) (release func(ended bool) (undelivered string)) {
	held := r != nil && r.announcement != nil && r.announcement.Stop()
	return func(ended bool) string {
		if !held {
			return ""
		}
		if !ended {
			r.announcement.Reset(0)
			return ""
		}
		g.hints.Done()
		if r.mayBeInInbox {
			return ""
		}
		return r.turnID
	}
}

package simulation

import (
	"cmp"
	"slices"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// This file checks that interrupts and deadlines stop the turns that they are meant for, and no others.

// A clearing is what the first arrival of an Interrupt with `queued` must have ended.
type clearing struct {
	requestID string
	turns     []*turn
}

// openChain returns the chain that is running or is between two attempts, if any.
func (s *session) openChain(head *idempotencyv1.Head) *chain {
	if id := cmp.Or(head.GetRunning().GetFirstTurnId(), head.GetRunning().GetTurnId(), head.GetChain().GetFirstTurnId()); id != "" {
		return s.turn(id).chain
	}
	return nil
}

func (c *chain) stop() {
	if c != nil {
		c.mayStop, c.interrupted = true, true
	}
}

// noteInterrupt comes just before the ledger's write.
func (w *world) noteInterrupt(s *session, req *idempotencyv1.InterruptRequest) {
	view := w.find(s, req.GetTurnId())
	head, named := view.GetHead(), view.GetEntry().GetTurn()
	switch {
	case req.GetQueued() && req.GetRequestId() == s.cleared.requestID && head.GetCleared() != nil:
		return
	case req.GetTurnId() == "":
		s.openChain(head).stop()
	case named == nil:
		return
	case named.GetJoined() != "":
		s.turn(named.GetJoined()).chain.stop()
	default:
		w.saw(w.step, s, named).chain.stop()
	}
	if !req.GetQueued() || head.GetClosedAt() != nil || head.GetLastSeq() == 0 {
		return
	}
	s.cleared = clearing{requestID: req.GetRequestId()}
	for _, entry := range w.entries(s, queued) {
		if slices.ContainsFunc(head.GetScheduled(), func(later *idempotencyv1.Scheduled) bool { return later.GetSeq() == entry.GetSeq() }) {
			continue
		}
		t := w.saw(w.step, s, entry.GetTurn())
		endsLater := slices.Contains(slices.Concat(head.GetRunning().GetReservedSeqs(), head.GetChain().GetWithdrawnSeqs()), entry.GetSeq())
		if t.chain.stop(); t.id != req.GetTurnId() && t.chain != s.openChain(head) && !endsLater {
			s.cleared.turns = append(s.cleared.turns, t)
		}
	}
}

func (w *world) checkCleared(s *session, cleared clearing, returned []*sessionv1.Turn) {
	for _, t := range cleared.turns {
		if !slices.ContainsFunc(returned, func(shown *sessionv1.Turn) bool {
			return shown.GetTurnId() == t.id && shown.GetState() == interrupted && shown.GetInput() == t.opening().GetInput()
		}) {
			w.violate(interruptsLand, s, "%s was queued, and the Interrupt does not return it", t.id)
		}
	}
}

func (w *world) isPastDeadline(t *turn) bool {
	timeout := t.opening().GetTimeout()
	return timeout != nil && w.now >= t.firstStarted+timeout.AsDuration()
}

func (w *world) toldToStop(s *session, turnID string) {
	if t := s.turn(turnID); !t.chain.mayStop && !w.isPastDeadline(t) {
		w.violate(interruptsLand, s, "%s is interrupted, though nobody asked for that", turnID)
	}
}

// checkEnding looks at the reason for a turn's state.
func (w *world) checkEnding(s *session, t *turn, shown *sessionv1.Turn) {
	switch {
	case shown.GetJoined() != "":
	case shown.GetState() == interrupted && !t.chain.mayStop:
		w.violate(interruptsLand, s, "%s is interrupted, though nobody asked for that", t.id)
	case shown.GetError().GetReason() == "DEADLINE_EXCEEDED" && !w.isPastDeadline(t):
		w.violate(timers, s, "%s has timed out before its deadline", t.id)
	}
}

// checkAbandoned comes when a timer has raised the fence.
func (w *world) checkAbandoned(s *session) {
	if run := w.head(s).GetRunning(); run.GetAbandonAt() == nil || w.clock().Before(run.GetAbandonAt().AsTime()) {
		w.violate(timers, s, "the session is taken from a worker whose run is not overdue: %s", show(run))
	}
}

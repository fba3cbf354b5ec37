package protocol

import (
	"cmp"
	"context"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/modelproto"
)

// NextOf returns the turn that follows from an ended one, if there is one yet.
func NextOf(turn *sessionv1.Turn) string { return cmp.Or(turn.GetJoined(), turn.GetContinuedBy()) }

// IsFollowed reports whether a caller who has come to this turn has no further to go. An end user goes past a question that is hidden from them.
func IsFollowed(turn *sessionv1.Turn, follow sessionv1.Follow, endUser bool) bool {
	if follow == sessionv1.Follow_FOLLOW_UNSPECIFIED || !HasEnded(turn) {
		return HasEnded(turn)
	}
	waiting := false
	for _, wait := range turn.GetWaits() {
		if wait.GetState() != sessionv1.WaitState_WAIT_STATE_OPEN {
			continue
		}
		if waiting = true; modelproto.IsQuestion(wait) && follow == sessionv1.Follow_FOLLOW_TO_QUESTION && (wait.GetForOwner() || !endUser) {
			return true
		}
	}
	return !waiting && NextOf(turn) == ""
}

// Latest returns the last of the turns that follow from the one in a view.
func (p *Protocol) Latest(ctx context.Context, key string, view *idempotencyv1.View) (_ *idempotencyv1.View, err error) {
	for skipped := false; err == nil && NextOf(view.GetEntry().GetTurn()) != ""; {
		turn, latest := view.GetEntry().GetTurn(), view.GetHead().GetLatestTurnId()
		// A chain can have thousands of turns, and is usually the session's latest.
		if !skipped && turn.GetContinuedBy() != "" && turn.GetContinuedBy() != latest && latest != "" {
			skipped = true
			if found, err := p.FindTurn(ctx, key, latest); err == nil && modelproto.ChainID(found.GetEntry().GetTurn()) == modelproto.ChainID(turn) {
				view = found
				continue
			}
		}
		view, err = p.FindTurn(ctx, key, NextOf(turn))
		err = cmp.Or(err, ctx.Err())
	}
	return view, err
}

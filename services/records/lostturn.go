package records

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// lostTurn is a turn that started and then ended without a commit. It is kept apart
// from the last commit, which is the evidence that stops a turn from committing twice.
type lostTurn struct {
	ID           string              `json:"id"`
	State        sessionv1.TurnState `json:"state"`
	Fence        int64               `json:"fence"`
	EndedAt      time.Time           `json:"endedAt"`
	ErrorReason  string              `json:"errorReason,omitzero"`
	ErrorMessage string              `json:"errorMessage,omitzero"`
}

// NoteLostTurn orders turns by their fences, since the call may come late: a turn that
// is lost is the last to run under its fence, and all later ones run under higher fences.
func (h *handler) NoteLostTurn(ctx context.Context, req *recordsv1.NoteLostTurnRequest) (*recordsv1.NoteLostTurnResponse, error) {
	turn := req.GetTurn()
	_, err := h.update(ctx, req.GetSessionKey(), store.Brief, func(r *record) error {
		if !r.live || r.Importing != nil || r.Generation != req.GetGeneration() ||
			turn.GetFence() < r.LastTurn.Fence || turn.GetFence() <= r.LostTurn.Fence {
			return nil
		}
		r.LostTurn, r.changed = lostTurn{
			ID: turn.GetTurnId(), State: turn.GetState(), Fence: turn.GetFence(), EndedAt: turn.GetCommittedAt().AsTime(),
			ErrorReason: turn.GetError().GetReason(), ErrorMessage: turn.GetError().GetMessage(),
		}, true
		return nil
	})
	return &recordsv1.NoteLostTurnResponse{}, err
}

// showLostTurn puts the lost turn in a head, unless a commit has followed it.
func (r *record) showLostTurn(head *recordsv1.Head) {
	lost := r.LostTurn
	if lost.ID == "" || lost.Fence < r.LastTurn.Fence {
		return
	}
	head.Record.LastTurnId, head.Record.LastTurnState = lost.ID, lost.State
	head.LostTurn = &recordsv1.CommittedTurn{TurnId: lost.ID, State: lost.State, Fence: lost.Fence, CommittedAt: timestamppb.New(lost.EndedAt)}
	if lost.ErrorReason != "" {
		head.LostTurn.Error = &sessionv1.TurnError{Reason: lost.ErrorReason, Message: lost.ErrorMessage}
	}
}

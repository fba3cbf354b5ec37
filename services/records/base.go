package records

import (
	"context"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// base is the session as it was when a durable chain began, which each replay must see.
type base struct {
	FirstTurnID  string `json:"firstTurnId"`
	MessageCount int32  `json:"messageCount,omitzero"`
	// A text is copied to a value only when the chain first changes it.
	SavedState        bool `json:"savedState,omitzero"`
	SavedSystemPrompt bool `json:"savedSystemPrompt,omitzero"`
}

const (
	baseGroup        = "base"
	baseState        = "state"
	baseSystemPrompt = "systemPrompt"
)

// guardBase comes before a change is applied to a record that has its texts.
func (r *record) guardBase(req *recordsv1.WriteRequest) error {
	change, commit := req.GetChange(), req.GetChange().GetCommit()
	keep, compacts := r.keptBy(change), change.GetCompaction() != nil
	newState := change.State != nil && change.GetState() != r.state
	newPrompt := change.SystemPrompt != nil && change.GetSystemPrompt() != r.systemPrompt
	final := commit.GetState() == sessionv1.TurnState_TURN_STATE_SUCCEEDED || commit.GetState() == sessionv1.TurnState_TURN_STATE_SUSPENDED && len(commit.GetWaits()) == 0

	switch live := r.liveRun(); {
	case r.Base.FirstTurnID == "":
	case final || !live.Durable && commit != nil:
		r.dropBase()
	case !live.Durable && req.GetOverTurnId() == r.Base.FirstTurnID:
		if r.contextCount() > r.Base.MessageCount || r.Base.SavedState || r.Base.SavedSystemPrompt {
			r.OverwrittenTurnID = r.Base.FirstTurnID
		}
		r.dropBase()
	// A call whose reply has not come may have started the turn, so the claim alone does not show that a write is the turn's.
	case !live.Durable || commit == nil && change.GetTurnId() != live.TurnID:
		if r.isChangedBy(change) || newState || newPrompt {
			return fault.Busy.Errorf("the chain of turn %s is open, and its next attempt would undo a write that lacks the running turn's turnId", r.Base.FirstTurnID)
		}
	case compacts:
		return fault.InvalidField.Errorf("a durable turn can compact only with the commit that ends its chain, since a replay must see the messages from before it")
	case keep < r.Base.MessageCount:
		return fault.InvalidField.Errorf("keep is %d, but a durable turn must keep the %d messages from before its chain until it succeeds", keep, r.Base.MessageCount)
	default:
		r.saveText(&r.Base.SavedState, newState, baseState, r.state)
		r.saveText(&r.Base.SavedSystemPrompt, newPrompt, baseSystemPrompt, r.systemPrompt)
	}
	return nil
}

func (r *record) saveText(saved *bool, changes bool, name, text string) {
	if changes && !*saved {
		*saved = true
		r.putValue(baseGroup, name, nil, []byte(text))
	}
}

func (r *record) dropBase() {
	if r.Base.SavedState {
		r.putValue(baseGroup, baseState, nil, []byte{})
	}
	if r.Base.SavedSystemPrompt {
		r.putValue(baseGroup, baseSystemPrompt, nil, []byte{})
	}
	r.Base = base{}
}

func (h *handler) readBase(ctx context.Context, r *record) (shown *sessionv1.Base, err error) {
	read := func(saved bool, name string) *string {
		if !saved || err != nil {
			return nil
		}
		value, readErr := h.value(ctx, r, baseGroup, name)
		if err = readErr; value == nil {
			return nil
		}
		return new(string(value.Body))
	}
	shown = &sessionv1.Base{MessageCount: r.Base.MessageCount, State: read(r.Base.SavedState, baseState), SystemPrompt: read(r.Base.SavedSystemPrompt, baseSystemPrompt)}
	return shown, err
}

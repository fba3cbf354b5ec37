package records

import (
	"cmp"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// parent is set in a sub-agent's record.
type parent struct {
	SessionID     string `json:"sessionId"`
	TurnID        string `json:"turnId"`
	Wait          string `json:"wait"`
	RootSessionID string `json:"rootSessionId"`
	Depth         int32  `json:"depth"`
}

func parentOf(p *sessionv1.Parent) parent {
	return parent{SessionID: p.GetSessionId(), TurnID: p.GetTurnId(), Wait: p.GetWait(), RootSessionID: p.GetRootSessionId(), Depth: p.GetDepth()}
}

func (p parent) proto() *sessionv1.Parent {
	if p == (parent{}) {
		return nil
	}
	return &sessionv1.Parent{SessionId: p.SessionID, TurnId: p.TurnID, Wait: p.Wait, RootSessionId: p.RootSessionID, Depth: p.Depth}
}

// provisionChild refuses a tombstone, so that a gateway that has stalled cannot create a sub-agent's session after its parent's delete.
func (r *record) provisionChild(req *recordsv1.ProvisionRequest) error {
	of := parentOf(req.GetParent())
	switch {
	case r.Importing != nil:
		return r.importing()
	case r.live && r.Parent == of:
		return nil
	case r.live || r.Generation > 0:
		return fault.SessionExists.Errorf("the sub-agent's session %q has been deleted, or its id is taken", r.id())
	}
	r.Parent = of
	return cmp.Or(r.bindOwner(req.GetOwner(), ""), r.provision(req.GetAgent(), req.GetLabels()))
}

package transfer

import (
	"context"
	"errors"
	"slices"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/modelproto"
)

// A sub-agent's session is read and written after its parent's, whatever the selection. So no call
// in a file lacks its sub-agent, and overwriting the parent does not delete one that has just been imported.

var (
	errComesWithParent = errors.New("the session is exported with its parent")
	errStopped         = errors.New("the caller has stopped the iteration")
)

// subAgents yields the ids of the sessions that the snapshot's turns have called.
func (s *snapshot) subAgents(yield func(string, error) bool) {
	err := s.turns.each(func(turn *sessionv1.ExportedTurn) error {
		for _, wait := range turn.GetTurn().GetWaits() {
			if modelproto.MakesCall(turn.GetTurn(), wait) && !yield(wait.GetCall().GetSessionId(), nil) {
				return errStopped
			}
		}
		return nil
	})
	if err != nil && !errors.Is(err, errStopped) {
		yield("", err)
	}
}

// leaveToParent returns errComesWithParent if one of a session's ancestors is selected.
func (e exporter) leaveToParent(ctx context.Context, record *client.SessionRecord) error {
	for range record.GetParent().GetDepth() {
		parent := record.GetParent()
		if e.called || parent == nil {
			break
		}
		// A session that was imported alone may have no parent, or one whose id another session has taken.
		_, err := e.from.GetTurn(ctx, parent.GetSessionId(), parent.GetTurnId())
		if err == nil {
			record, err = e.from.GetRecord(ctx, parent.GetSessionId())
		}
		switch {
		case concernsOneItem(err) || errors.Is(err, client.ErrPermissionDenied):
			return nil
		case err != nil:
			return err
		case e.matches(record) && (len(e.SessionIDs) == 0 || slices.Contains(e.SessionIDs, record.GetSessionId())):
			return errComesWithParent
		}
	}
	return nil
}

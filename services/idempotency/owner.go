package idempotency

import (
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
)

// admitOwner comes before any other check of a user token's call. The session that the gateway has
// checked may since have been deleted, and made again for someone else. A ledger with no turns has no owner yet.
func (l *ledger) admitOwner(sessionKey, owner string) error {
	if owner == "" || l.head.GetCalledBy() == nil && (l.head.GetAgent() == "" || l.head.GetOwner() == owner) {
		return nil
	}
	_, id := keys.Split(sessionKey)
	return fault.SessionNotFound.Errorf("there is no session %q", id)
}

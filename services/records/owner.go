package records

import (
	"strings"

	"aimon.example/sessiond.git/internal/contract/fault"
)

// subAgentMark keeps the sessions of an owner's sub-agents out of that owner's list. No owner has a control character.
const subAgentMark = "\x01"

// indexedOwner returns what a row has for its Owner.
func indexedOwner(owner string, subAgent bool) string {
	if subAgent && owner != "" {
		return subAgentMark + owner
	}
	return owner
}

func (r *record) owner() string { return strings.TrimPrefix(r.row.Owner, subAgentMark) }

// bindOwner comes before provision. It gives a new record its owner and title, and checks the owner of one that exists.
func (r *record) bindOwner(owner, title string) error {
	switch {
	case !r.live:
		r.row.Owner, r.Title = indexedOwner(owner, r.Parent != parent{}), title
	case owner != "" && owner != r.owner() && r.Importing == nil:
		return fault.OwnerMismatch.Errorf("session %q was not created for the owner %q, and its owner cannot change", r.id(), owner)
	}
	return nil
}

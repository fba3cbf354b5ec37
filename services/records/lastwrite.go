package records

import (
	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
)

// lastWrite says which write left the messages as they are. The version cannot: after a restore, the
// late copy of an old write may give a version that the worker knows to messages that it does not.
type lastWrite struct {
	// ID is empty if that write had no link.
	ID string `json:"id"`
	// The first Kept messages are still as the write After left them.
	After string `json:"after,omitzero"`
	Kept  int32  `json:"kept,omitzero"`
}

// follow checks a change's link, and makes the change the last write. It runs before the messages change.
func (r *record) follow(change *recordsv1.Change) error {
	link, keep := change.GetLink(), r.keptBy(change)
	if link == nil {
		if r.isChangedBy(change) {
			r.LastWrite = lastWrite{}
		}
		return nil
	}
	last, after := r.LastWrite, link.GetAfterWriteId()
	// A worker that got no reply to the last write names the one before, and drops what the last has added.
	replacesLast := last.ID != "" && after == last.After && keep <= last.Kept
	if after != last.ID && !replacesLast {
		return fault.VersionMismatch.Errorf("afterWriteId is %q, but the transcript's last write is %q: read it again", after, last.ID)
	}
	if change.GetCompaction() != nil {
		keep = -1 // Not even a write that keeps nothing can take its place: that would erase the compacted messages.
	}
	r.LastWrite = lastWrite{ID: link.GetWriteId(), After: after, Kept: keep}
	return nil
}

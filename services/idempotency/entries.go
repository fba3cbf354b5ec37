package idempotency

import (
	"slices"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/contract/turnid"
)

// A loaded is an entry that a rule has in hand, and what its save must know of it.
type loaded struct {
	entry          *idempotencyv1.Entry
	idempotencyKey string
	// brief means that it lacks its texts, which a save then leaves as they are.
	brief, hadEnded   bool
	inserted, changed bool
}

// A source reads the entries that a rule turns out to need.
type source interface {
	// bySeq returns nil if there is no such entry.
	bySeq(seq int64) (*loaded, error)
	// queued returns, without their texts, all the entries whose state is QUEUED.
	queued() ([]*loaded, error)
}

// find returns nil for a turn that is unknown or cannot be read. See ledger.err.
func (l *ledger) find(turnID string) *idempotencyv1.Entry {
	if entry := l.findSeq(l.seqOf(turnID)); entry.GetTurn().GetTurnId() == turnID {
		return entry
	}
	return nil
}

func (l *ledger) seqOf(turnID string) int64 { return turnid.Number(turnID) + l.head.GetSeqOffset() }

func (l *ledger) findSeq(seq int64) *idempotencyv1.Entry {
	if entry := l.inHand(seq); entry != nil || l.err != nil {
		return entry
	}
	var found *loaded
	if found, l.err = l.source.bySeq(seq); found == nil {
		return nil
	}
	l.others = append(l.others, found)
	return found.entry
}

func (l *ledger) inHand(seq int64) *idempotencyv1.Entry {
	if l.entry.GetSeq() == seq {
		return l.entry
	}
	if i := slices.IndexFunc(l.others, func(other *loaded) bool { return other.entry.GetSeq() == seq }); i >= 0 {
		return l.others[i].entry
	}
	return nil
}

// findQueued leaves out the turns whose time has not come.
func (l *ledger) findQueued() (entries []*idempotencyv1.Entry) {
	var listed []*loaded
	if l.err == nil {
		listed, l.err = l.source.queued()
	}
	for _, found := range listed {
		entry := l.inHand(found.entry.GetSeq())
		if entry == nil {
			entry, l.others = found.entry, append(l.others, found)
		}
		if isQueued(entry) && !l.isScheduled(entry) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// touch has an entry saved.
func (l *ledger) touch(entry *idempotencyv1.Entry) {
	l.entryChanged = l.entryChanged || entry == l.entry
	for _, other := range l.others {
		other.changed = other.changed || other.entry == entry
	}
}

// changed returns the entries to save.
func (l *ledger) changed() (entries []*loaded) {
	if l.entryChanged {
		entries = append(entries, &loaded{entry: l.entry, idempotencyKey: l.idempotencyKey, hadEnded: l.entryHadEnded, inserted: l.inserted})
	}
	for _, other := range l.others {
		if other.changed {
			entries = append(entries, other)
		}
	}
	return entries
}

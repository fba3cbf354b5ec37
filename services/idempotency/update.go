package idempotency

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/contract/turnid"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// A selection says which entry to load with a session's head. The zero value selects none.
type selection struct {
	turnID, idempotencyKey string
	// forImport reaches the entry of a ledger that is marked as importing.
	forImport bool
}

// ref needs the head, since the seq that a turn's id stands for depends on it.
func (s selection) ref(head store.Head) store.Ref {
	if s.turnID == "" {
		return store.Ref{IdempotencyKey: s.idempotencyKey}
	}
	decoded := new(idempotencyv1.Head)
	_ = proto.Unmarshal(head.State, decoded) // decodeLedger reports a head that cannot be read.
	return store.Ref{Seq: turnid.Number(s.turnID) + decoded.GetSeqOffset()}
}

// within reports whether a snapshot has what s selects. One without an entry passes for that of
// a new key: if the key is taken after all, the save conflicts.
func (s selection) within(found store.Snapshot) bool {
	if s.idempotencyKey != "" {
		return found.Entry == nil
	}
	return s.turnID == "" || (found.Entry != nil && found.Entry.Seq == s.ref(found.Head).Seq)
}

// load reads a second time only where the head has a seq offset, which few have.
func (h *handler) load(ctx context.Context, sessionKey string, which selection) (store.Snapshot, error) {
	for ref := which.ref(store.Head{}); ; {
		found, err := h.store.Load(ctx, sessionKey, ref)
		tried := ref
		if ref = which.ref(found.Head); ref == tried || err != nil {
			return found, err
		}
	}
}

func (h *handler) read(ctx context.Context, sessionKey string, which selection) (*ledger, error) {
	found, err := h.load(ctx, sessionKey, which)
	if err != nil {
		return nil, err
	}
	return decodeLedger(sessionKey, which, found, found.Now)
}

func decodeLedger(sessionKey string, which selection, found store.Snapshot, now time.Time) (l *ledger, err error) {
	l = &ledger{head: new(idempotencyv1.Head), now: now}
	if err := proto.Unmarshal(found.Head.State, l.head); err != nil {
		return nil, fmt.Errorf("decode the ledger's head: %w", err)
	}
	if l.importing() && which != (selection{}) && !which.forImport {
		return nil, l.refuseWhileImporting()
	}
	if found.Entry != nil && which != (selection{}) {
		l.entry, err = decodeEntry(sessionKey, found.Entry)
	}
	if which.turnID != "" && l.entry.GetTurn().GetTurnId() != which.turnID {
		l.entry = nil
	}
	return l, err
}

// update applies a rule to the ledger, and saves what it changed. A rule that fails saves nothing.
func (h *handler) update(ctx context.Context, sessionKey string, which selection, rule func(*ledger) error) (l *ledger, err error) {
	err = h.ledgers.Do(ctx, sessionKey, cas.Update[store.Snapshot]{
		Load: func() (store.Snapshot, time.Time, error) {
			found, err := h.load(ctx, sessionKey, which)
			return found, found.Now, err
		},
		Suffices: which.within,
		Decide: func(found store.Snapshot, now time.Time) (_ cas.Save[store.Snapshot], err error) {
			if l, err = decodeLedger(sessionKey, which, found, now); err != nil {
				return nil, err
			}
			if err := rule(l); err != nil {
				return nil, err
			}
			l.noteRunnable()
			state, err := proto.Marshal(l.head)
			if err != nil || (!l.entryChanged && bytes.Equal(state, found.Head.State)) {
				return nil, err
			}
			change := store.Change{Head: store.Head{Revision: found.Head.Revision, State: state}, Unfinished: l.unfinished()}
			if l.entryChanged {
				change.Entry, err = encodeEntry(l, which.idempotencyKey, h.config.Retention)
			}
			return func() (*store.Snapshot, error) { return h.save(ctx, sessionKey, l, change) }, err
		},
	})
	if err != nil {
		return nil, err
	}
	return l, nil
}

func (h *handler) save(ctx context.Context, sessionKey string, l *ledger, change store.Change) (*store.Snapshot, error) {
	if err := h.store.Save(ctx, sessionKey, change); err != nil {
		return nil, err
	}
	saved := &store.Snapshot{Head: store.Head{Revision: change.Head.Revision + 1, State: change.Head.State}}
	if change.Entry == nil {
		return saved, nil
	}
	if !l.importing() {
		h.meters.saved(ctx, sessionKey, l, change.Entry)
	}
	// An entry that has ended may be removed with no change of revision.
	if entry := *change.Entry; entry.ExpiresAt.IsZero() && entry.Size <= cas.MemorableBytes {
		entry.Input, saved.Entry = []byte(l.entry.GetTurn().GetInput()), &entry
	}
	return saved, nil
}

// apply is update for the rules that refuse nothing.
func (h *handler) apply(ctx context.Context, sessionKey, turnID string, rule func(*ledger)) (*idempotencyv1.View, error) {
	l, err := h.update(ctx, sessionKey, selection{turnID: turnID}, func(l *ledger) error {
		rule(l)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return l.view(), nil
}

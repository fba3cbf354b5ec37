package idempotency

import (
	"bytes"
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// A selection says which entry to load with a session's head. The zero value selects none.
type selection struct{ turnID, idempotencyKey string }

func (h *handler) load(ctx context.Context, sessionKey string, which selection) (*ledger, store.Head, error) {
	found, err := h.store.Load(ctx, sessionKey, store.Ref{Seq: seqOf(which.turnID), IdempotencyKey: which.idempotencyKey})
	if err != nil {
		return nil, store.Head{}, err
	}
	l := &ledger{head: new(idempotencyv1.Head), now: found.Now}
	if err := proto.Unmarshal(found.Head.State, l.head); err != nil {
		return nil, store.Head{}, fmt.Errorf("decode the ledger's head: %w", err)
	}
	if found.Entry != nil {
		l.entry, err = decodeEntry(sessionKey, found.Entry)
	}
	if which.turnID != "" && l.entry.GetTurn().GetTurnId() != which.turnID {
		l.entry = nil
	}
	return l, found.Head, err
}

// update applies a rule to the ledger, and saves what it changed. A rule that fails saves nothing.
func (h *handler) update(ctx context.Context, sessionKey string, which selection, rule func(*ledger) error) (*ledger, error) {
	var l *ledger
	err := h.loop.Do(ctx, sessionKey, func() (err error) {
		var stored store.Head
		if l, stored, err = h.load(ctx, sessionKey, which); err != nil {
			return err
		}
		if err := rule(l); err != nil {
			return err
		}
		l.noteRunnable()
		state, err := proto.Marshal(l.head)
		if err != nil || (!l.entryChanged && bytes.Equal(state, stored.State)) {
			return err
		}
		change := store.Change{Head: store.Head{Revision: stored.Revision, State: state}, Unfinished: l.unfinished()}
		if l.entryChanged {
			if change.Entry, err = encodeEntry(l, which.idempotencyKey, h.config.Retention); err != nil {
				return err
			}
		}
		if err = h.store.Save(ctx, sessionKey, change); err == nil && l.entryChanged {
			h.meters.saved(ctx, sessionKey, l, change.Entry)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return l, nil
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

package idempotency

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"slices"

	"google.golang.org/protobuf/proto"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/turnid"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

type handler struct {
	config Config
	store  store.Store
	loop   cas.Loop
	meters *turnMeters
	scrub  func(context.Context) error
	log    *slog.Logger
	// tallies is unset in a simulation, which lists no backlogs.
	tallies tallier
}

// A selection says which entry to load with a session's head. The zero value selects none.
type selection struct {
	turnID, idempotencyKey string
	// first selects the turn that Start would run.
	first bool
	// evenIfImporting reaches the entry of a ledger that is marked as importing.
	evenIfImporting bool
}

// ref takes the head's seq offset, since the seq that a turn's id stands for depends on it.
func (s selection) ref(seqOffset int64) store.Ref {
	if s.turnID == "" {
		return store.Ref{IdempotencyKey: s.idempotencyKey, First: s.first}
	}
	return store.Ref{Seq: turnid.Number(s.turnID) + seqOffset}
}

// load reads a second time only where the head has a seq offset, which few have.
func (h *handler) load(ctx context.Context, sessionKey string, which selection) (found store.Snapshot, head *idempotencyv1.Head, err error) {
	for ref := which.ref(0); ; {
		if found, err = h.store.Load(ctx, sessionKey, ref); err != nil {
			return found, nil, err
		}
		head, err = decodeHead(found.Head.State)
		tried := ref
		if ref = which.ref(head.GetSeqOffset()); ref == tried || err != nil {
			return found, head, err
		}
	}
}

// readStored also returns the head as it is stored, which a save is compared with.
func (h *handler) readStored(ctx context.Context, sessionKey string, which selection) (*ledger, store.Head, error) {
	found, head, err := h.load(ctx, sessionKey, which)
	if err != nil {
		return nil, found.Head, err
	}
	l := &ledger{
		config: h.config, head: head, idempotencyKey: which.idempotencyKey, now: found.Now,
		source: &storeSource{ctx: ctx, handler: h, sessionKey: sessionKey, revision: found.Head.Revision},
	}
	if l.importing() && which != (selection{}) && !which.evenIfImporting {
		return nil, found.Head, l.refuseWhileImporting()
	}
	if found.Entry != nil {
		l.idempotencyKey = found.Entry.IdempotencyKey
		l.entry, err = decodeEntry(sessionKey, found.Entry)
	}
	if which.turnID != "" && l.entry.GetTurn().GetTurnId() != which.turnID {
		l.entry = nil
	}
	l.entryHadEnded = hasEnded(l.entry)
	return l, found.Head, err
}

func (h *handler) read(ctx context.Context, sessionKey string, which selection) (*ledger, error) {
	l, _, err := h.readStored(ctx, sessionKey, which)
	return l, err
}

// update applies a rule to the ledger, and saves what it changed. A rule that fails saves nothing.
func (h *handler) update(ctx context.Context, sessionKey string, which selection, rule func(*ledger) error) (l *ledger, err error) {
	err = h.loop.Do(ctx, sessionKey, func() (err error) {
		var stored store.Head
		if l, stored, err = h.readStored(ctx, sessionKey, which); err != nil {
			return err
		}
		if err := rule(l); err != nil || l.err != nil {
			return cmp.Or(l.err, err)
		}
		l.noteRunnable()
		return h.save(ctx, sessionKey, l, stored)
	})
	if err != nil {
		return nil, err
	}
	return l, nil
}

// save does nothing if the ledger is as it was stored.
func (h *handler) save(ctx context.Context, sessionKey string, l *ledger, stored store.Head) error {
	state, err := proto.Marshal(l.head)
	entries := l.changed()
	if err != nil || (len(entries) == 0 && bytes.Equal(state, stored.State)) {
		return err
	}
	change := store.Change{
		// A count would repeat after a restore, and let a save that was prepared before it pass.
		Expected: stored.Revision, Head: store.Head{Revision: cas.NewRevision(), State: state},
		Unfinished: l.unfinished(), YieldAsked: l.head.GetYieldHolderId() != "", FirstSeq: l.firstQueued(), DueAt: l.dueAt(),
	}
	// A rule inserts at most one entry. That one, or else the one that was loaded with the head, takes the store's cheap path.
	main := slices.IndexFunc(entries, func(e *loaded) bool { return e.inserted })
	if main < 0 && l.entryChanged && !l.entryHadEnded {
		main = 0
	}
	encoded := make([]*store.Entry, len(entries))
	for i, entry := range entries {
		if encoded[i], err = encodeEntry(entry, h.config.Retention); err != nil {
			return err
		}
		if i == main {
			change.Entry = encoded[i]
		} else {
			change.Others = append(change.Others, encoded[i])
		}
	}
	if change.Webhooks, err = l.webhooks(ctx, sessionKey, entries); err != nil {
		return err
	}
	if err := h.store.Save(ctx, sessionKey, change); err != nil || l.importing() {
		return err
	}
	h.meters.noted(ctx, sessionKey, l.news)
	h.logNews(ctx, sessionKey, l)
	for i, entry := range entries {
		h.meters.saved(ctx, sessionKey, l, entry, encoded[i])
	}
	return nil
}

// logNews names the sessions that the alerts are about, which no metric may.
func (h *handler) logNews(ctx context.Context, sessionKey string, l *ledger) {
	warn := func(message, turnID string, more ...any) {
		tenant, id := keys.Split(sessionKey)
		h.log.WarnContext(ctx, message, append([]any{"tenant", keys.NameOfTenant(tenant), "session", id, "turn", turnID}, more...)...)
	}
	if l.news.stepsInDoubt > 0 {
		warn("steps in doubt", l.entry.GetTurn().GetTurnId(), "steps", l.news.stepsInDoubt)
	}
	if chain := l.head.GetChain(); l.news.oldWait {
		warn("old wait", chain.GetTurnId(), "since", chain.GetWaitingSince().AsTime())
	}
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

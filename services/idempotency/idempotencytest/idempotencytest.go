// Package idempotencytest runs the ledger in memory.
package idempotencytest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/testkit/memdb"
	"aimon.example/sessiond.git/services/idempotency"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// New returns the service with its table in db. It keeps every turn, and counts where a turn's id would be random.
func New(db *memdb.DB, interruptGrace time.Duration) idempotencyv1.LedgerServiceHandler {
	var count atomic.Int64
	config := idempotency.Config{MaxQueuedTurns: 1000, Retention: 24 * time.Hour, InterruptGrace: interruptGrace, OldWaitAge: 72 * time.Hour}
	config = config.WithTurnIDs(func(number int64) string { return fmt.Sprintf("t%d-%d", number, count.Add(1)) })
	return idempotency.NewHandler(config, NewStore(db))
}

// NewStore returns a store with its tables in db.
func NewStore(db *memdb.DB) store.Store {
	return memory{db: db, ledgers: memdb.NewTable[ledger](db), webhooks: memdb.NewTable[store.Webhook](db)}
}

type memory struct {
	// Store is nil. It stands for the methods of Revisions, the gauges and the background loop.
	store.Store
	db       *memdb.DB
	ledgers  memdb.Table[ledger]
	webhooks memdb.Table[store.Webhook]
}

type ledger struct {
	// saved is the last change, with the DueAt that TakeDue has left.
	saved     store.Change
	checkedAt time.Time
	// entries are in the order of their seqs.
	entries []store.Entry
}

func (m memory) Load(_ context.Context, sessionKey string, ref store.Ref) (store.Snapshot, error) {
	l := m.ledgers.Get(sessionKey)
	if ref.First {
		ref.Seq = l.saved.FirstSeq
	}
	found := store.Snapshot{Head: l.saved.Head, Now: m.db.Now()}
	if i := slices.IndexFunc(l.entries, func(e store.Entry) bool { return e.Seq == ref.Seq || e.IdempotencyKey == ref.IdempotencyKey }); i >= 0 {
		found.Entry = new(l.entries[i])
	}
	return found, nil
}

func (m memory) Heads(_ context.Context, sessionKeys []string) (map[string][]byte, error) {
	states := map[string][]byte{}
	for _, key := range sessionKeys {
		if head := m.ledgers.Get(key).saved.Head; head.Revision != 0 {
			states[key] = head.State
		}
	}
	return states, nil
}

func (m memory) ActiveHeads(_ context.Context, sessionKeys []string) (map[string][]byte, error) {
	states := map[string][]byte{}
	for _, key := range sessionKeys {
		if saved := m.ledgers.Get(key).saved; saved.Unfinished || saved.YieldAsked {
			states[key] = saved.Head.State
		}
	}
	return states, nil
}

func (m memory) Save(_ context.Context, sessionKey string, change store.Change) error {
	l := m.ledgers.Get(sessionKey)
	if l.saved.Head.Revision != change.Expected {
		return cas.ErrConflict
	}
	if !l.saved.Unfinished {
		l.checkedAt = m.db.Now()
	}
	l.saved, l.entries = change, slices.Clone(l.entries)
	if change.Entry != nil {
		l.put(*change.Entry, false)
	}
	for _, other := range change.Others {
		l.put(*other, other.Result == nil)
	}
	for _, w := range change.Webhooks {
		m.webhooks.Put(w.Key, w)
	}
	m.ledgers.Put(sessionKey, l)
	return nil
}

func (l *ledger) put(entry store.Entry, keepResult bool) {
	i, found := slices.BinarySearchFunc(l.entries, entry.Seq, func(e store.Entry, seq int64) int { return cmp.Compare(e.Seq, seq) })
	if entry.New {
		l.entries = slices.Insert(l.entries, i, entry)
	} else if found {
		stored := &l.entries[i]
		if stored.State, stored.Waiting, stored.Detail = entry.State, entry.Waiting, entry.Detail; !keepResult {
			stored.Result, stored.Size = entry.Result, entry.Size
		}
	}
}

func (m memory) List(_ context.Context, sessionKey string, q store.Query) (found []*store.Entry, _ error) {
	for _, entry := range m.ledgers.Get(sessionKey).entries {
		if !q.Texts {
			entry.Input, entry.Result = nil, nil
		}
		if entry.Seq > q.AfterSeq && cmp.Or(q.State, entry.State) == entry.State && len(found) < q.Limit {
			found = append(found, &entry)
		}
	}
	return found, nil
}

func (m memory) Places(_ context.Context, q store.PlaceQuery) (places []string, more bool, _ error) {
	for key, l := range m.ledgers.All() {
		for _, entry := range l.entries {
			if place := entry.Place(key); slices.Contains(q.Lists, entry.List()) && place >= q.From && place < q.Before {
				places = append(places, place)
			}
		}
	}
	places, more = q.Greatest(places)
	return places, more, nil
}

func (m memory) EntriesAt(ctx context.Context, places []store.Place, texts bool) ([]*store.Entry, error) {
	entries := make([]*store.Entry, len(places))
	for i, p := range places {
		found, err := m.List(ctx, p.SessionKey, store.Query{AfterSeq: p.Seq - 1, Limit: 1, Texts: texts})
		if err != nil {
			return nil, err
		}
		if len(found) > 0 && found[0].Seq == p.Seq {
			entries[i] = found[0]
		}
	}
	return entries, nil
}

func (m memory) Erase(_ context.Context, sessionKey string, throughSeq int64, limit int) (erased int, _ error) {
	l := m.ledgers.Get(sessionKey)
	for ; erased < limit && len(l.entries) > 0 && l.entries[0].Seq <= throughSeq; erased++ {
		l.entries = l.entries[1:]
	}
	m.ledgers.Put(sessionKey, l)
	return erased, nil
}

func (m memory) TakeUnchecked(_ context.Context, uncheckedFor time.Duration, limit int) (sessionKeys []string, _ error) {
	for key, l := range m.ledgers.All() {
		if l.saved.Unfinished && m.db.Now().Sub(l.checkedAt) >= uncheckedFor && len(sessionKeys) < limit {
			l.checkedAt = m.db.Now()
			m.ledgers.Put(key, l)
			sessionKeys = append(sessionKeys, key)
		}
	}
	return sessionKeys, nil
}

func (m memory) TakeDue(_ context.Context, hideFor time.Duration, limit int) (sessionKeys []string, _ error) {
	for key, l := range m.ledgers.All() {
		if due := l.saved.DueAt; !due.IsZero() && !due.After(m.db.Now()) && len(sessionKeys) < limit {
			l.saved.DueAt = m.db.Now().Add(hideFor)
			m.ledgers.Put(key, l)
			sessionKeys = append(sessionKeys, key)
		}
	}
	return sessionKeys, nil
}

// Package inboxtest runs the inbox service in memory.
package inboxtest

import (
	"context"
	"time"

	inboxv1 "aimon.example/sessiond.git/gen/aimon/session/inbox/v1"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/testkit/memdb"
	"aimon.example/sessiond.git/services/inbox"
	"aimon.example/sessiond.git/services/inbox/internal/store"
)

// New returns the service with its table in db.
func New(db *memdb.DB) inboxv1.InboxServiceHandler {
	return inbox.NewHandler(inbox.Config{KeepEmpty: 5 * time.Second}, memory{db: db, mailboxes: memdb.NewTable[store.Mailbox](db)})
}

type memory struct {
	// Store is nil. It stands for the methods of Peek and of the background loop.
	store.Store
	db        *memdb.DB
	mailboxes memdb.Table[store.Mailbox]
}

// mailbox takes one that has expired for removed.
func (m memory) mailbox(sessionKey string) (box store.Mailbox) {
	if stored := m.mailboxes.Get(sessionKey); stored.ExpiresAt.IsZero() || stored.ExpiresAt.After(m.db.Now()) {
		box = stored
	}
	return box
}

func (m memory) Load(_ context.Context, sessionKey string) (store.Snapshot, error) {
	return store.Snapshot{Mailbox: m.mailbox(sessionKey), Now: m.db.Now()}, nil
}

func (m memory) Save(_ context.Context, sessionKey string, loaded, next store.Mailbox) error {
	if m.mailbox(sessionKey).Revision != loaded.Revision {
		return cas.ErrConflict
	}
	m.mailboxes.Put(sessionKey, next)
	return nil
}

func (m memory) TakeReady(_ context.Context, agentKey string, hideFor time.Duration, revision int64) (sessionKey string, generation int64, _ error) {
	first := store.Mailbox{ReadyAt: m.db.Now().Add(1)}
	for key, box := range m.mailboxes.All() {
		if box.AgentKey == agentKey && !box.ReadyAt.IsZero() && box.ReadyAt.Before(first.ReadyAt) {
			sessionKey, first = key, box
		}
	}
	if sessionKey != "" {
		first.ReadyAt, first.Revision = m.db.Now().Add(hideFor), revision
		m.mailboxes.Put(sessionKey, first)
	}
	return sessionKey, first.Generation, nil
}

func (m memory) Dequeue(_ context.Context, sessionKey string, expected, revision int64, keep time.Duration) error {
	if box := m.mailbox(sessionKey); box.Revision == expected {
		m.mailboxes.Put(sessionKey, store.Mailbox{Revision: revision, Generation: box.Generation, AgentKey: box.AgentKey, ExpiresAt: m.db.Now().Add(keep)})
	}
	return nil
}

// EraseForeign has nothing to do, since no other implementation writes here.
func (memory) EraseForeign(context.Context, string) error { return nil }

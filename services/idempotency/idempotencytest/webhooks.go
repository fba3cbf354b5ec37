package idempotencytest

import (
	"context"
	"slices"
	"time"

	"connectrpc.com/connect/v2"

	idempotencyv1 "aimon.example/sessiond.git/gen/aimon/session/idempotency/v1"
	"aimon.example/sessiond.git/internal/testkit/memdb"
	"aimon.example/sessiond.git/services/idempotency"
	"aimon.example/sessiond.git/services/idempotency/internal/store"
)

// Register serves a ledger and the queue of its webhooks, with their tables in db.
func Register(server *connect.Server, db *memdb.DB) {
	entries := NewStore(db)
	idempotencyv1.RegisterLedgerServiceHandler(server, idempotency.NewHandler(idempotency.Config{MaxQueuedTurns: 1000, Retention: 24 * time.Hour}, entries))
	idempotencyv1.RegisterWebhookQueueServiceHandler(server, idempotency.NewWebhookQueue(entries))
}

// webhooksBy returns up to limit webhooks whose time is at least age ago, earliest first.
func (m memory) webhooksBy(timeOf func(store.Webhook) time.Time, age time.Duration, limit int) (found []store.Webhook) {
	for _, w := range m.webhooks.All() {
		if m.db.Now().Sub(timeOf(w)) >= age {
			found = append(found, w)
		}
	}
	slices.SortStableFunc(found, func(a, b store.Webhook) int { return timeOf(a).Compare(timeOf(b)) })
	return found[:min(limit, len(found))]
}

func (m memory) TakeWebhooks(_ context.Context, hideFor time.Duration, limit int) (taken []store.Webhook, _ error) {
	for _, w := range m.webhooksBy(func(w store.Webhook) time.Time { return w.DueAt }, 0, limit) {
		w.DueAt = m.db.Now().Add(hideFor)
		m.webhooks.Put(w.Key, w)
		taken = append(taken, store.Webhook{Key: w.Key, Body: w.Body, Age: m.db.Now().Sub(w.CreatedAt)})
	}
	return taken, nil
}

func (m memory) PostponeWebhooks(_ context.Context, keys []string, delay time.Duration) error {
	for _, key := range keys {
		if w := m.webhooks.Get(key); w.Key != "" {
			w.DueAt = m.db.Now().Add(delay)
			m.webhooks.Put(key, w)
		}
	}
	return nil
}

func (m memory) RemoveWebhooks(_ context.Context, keys []string) error {
	for _, key := range keys {
		m.webhooks.Delete(key)
	}
	return nil
}

func (m memory) DropWebhooks(_ context.Context, age time.Duration, limit int) (int, error) {
	old := m.webhooksBy(func(w store.Webhook) time.Time { return w.CreatedAt }, age, limit)
	for _, w := range old {
		m.webhooks.Delete(w.Key)
	}
	return len(old), nil
}

func (m memory) CountWebhooks(context.Context) (count int, oldest time.Duration, _ error) {
	for _, w := range m.webhooks.All() {
		count, oldest = count+1, max(oldest, m.db.Now().Sub(w.CreatedAt))
	}
	return count, oldest, nil
}

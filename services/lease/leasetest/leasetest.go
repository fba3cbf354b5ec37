// Package leasetest runs the lease service in memory.
package leasetest

import (
	"context"
	"time"

	leasev1 "aimon.example/sessiond.git/gen/aimon/session/lease/v1"
	"aimon.example/sessiond.git/internal/testkit/memdb"
	"aimon.example/sessiond.git/services/lease"
	"aimon.example/sessiond.git/services/lease/internal/store"
)

// New returns the service with its tables in db.
func New(db *memdb.DB) leasev1.LeaseServiceHandler {
	return lease.NewHandler(memory{db: db, sessions: memdb.NewTable[sessionRow](db), workers: memdb.NewTable[workerRow](db)})
}

type memory struct {
	// Store is nil. It stands for the methods that no simulation calls.
	store.Store
	db       *memdb.DB
	sessions memdb.Table[sessionRow]
	workers  memdb.Table[workerRow]
}

// A sessionRow outlives its lease, with only the token.
type sessionRow struct {
	store.Lease
	expiresAt, hiddenUntil time.Time
}

type workerRow struct {
	expiresAt, hiddenUntil time.Time
	expired                bool
}

func (m memory) passed(t time.Time) bool { return !t.After(m.db.Now()) }

func (m memory) pastOwnExpiry(row sessionRow) bool {
	return row.HolderID != "" && row.WorkerKey == "" && m.passed(row.expiresAt)
}

func (m memory) Acquire(ctx context.Context, g store.Grant) (*store.TimedLease, error) {
	row := m.sessions.Get(g.SessionKey)
	if row.HolderID != "" && !m.pastOwnExpiry(row) && row.Lease != g.Replaces {
		return nil, nil
	}
	won := store.Lease{SessionKey: g.SessionKey, HolderID: g.HolderID, Token: row.Token + 1, WorkerKey: g.WorkerKey}
	m.sessions.Put(g.SessionKey, sessionRow{Lease: won, expiresAt: m.db.Now().Add(g.TTL)})
	return m.Find(ctx, g.SessionKey)
}

func (m memory) Find(_ context.Context, sessionKey string) (*store.TimedLease, error) {
	row := m.sessions.Get(sessionKey)
	if row.HolderID == "" {
		return nil, nil
	}
	found := &store.TimedLease{Lease: row.Lease, ExpiresAt: row.expiresAt, Now: m.db.Now()}
	if row.WorkerKey != "" {
		worker := m.workers.Get(row.WorkerKey)
		if found.ExpiresAt, found.WorkerExpired = worker.expiresAt, worker.expired; worker == (workerRow{}) {
			found.ExpiresAt = found.Now
		}
	}
	return found, nil
}

func (m memory) SessionsOf(_ context.Context, holderID string) (sessionKeys []string, _ error) {
	for key, row := range m.sessions.All() {
		if row.HolderID == holderID {
			sessionKeys = append(sessionKeys, key)
		}
	}
	return sessionKeys, nil
}

func (m memory) Extend(_ context.Context, sessionKey, holderID string, ttl time.Duration) (bool, error) {
	row := m.sessions.Get(sessionKey)
	if row.HolderID != holderID || row.WorkerKey != "" || m.passed(row.expiresAt) {
		return false, nil
	}
	row.expiresAt = m.db.Now().Add(ttl)
	m.sessions.Put(sessionKey, row)
	return true, nil
}

func (m memory) Release(_ context.Context, sessionKey, holderID string) error {
	if row := m.sessions.Get(sessionKey); row.HolderID == holderID {
		m.free(row.Lease)
	}
	return nil
}

func (m memory) Remove(_ context.Context, leases []store.Lease) error {
	for _, l := range leases {
		if row := m.sessions.Get(l.SessionKey); row.Lease == l && (l.WorkerKey != "" || m.passed(row.expiresAt)) {
			m.free(l)
		}
	}
	return nil
}

func (m memory) free(l store.Lease) {
	m.sessions.Put(l.SessionKey, sessionRow{Lease: store.Lease{Token: l.Token}})
}

func (m memory) OpenWorker(_ context.Context, workerKey string, ttl time.Duration, _ []byte) error {
	if m.workers.Get(workerKey) == (workerRow{}) {
		m.workers.Put(workerKey, workerRow{expiresAt: m.db.Now().Add(ttl)})
	}
	return nil
}

func (m memory) ExtendWorker(_ context.Context, workerKey string, ttl time.Duration, _ []byte) (bool, error) {
	if row := m.workers.Get(workerKey); row.expired || m.passed(row.expiresAt) {
		return false, nil
	}
	m.workers.Put(workerKey, workerRow{expiresAt: m.db.Now().Add(ttl)})
	return true, nil
}

func (m memory) ExpireWorker(_ context.Context, workerKey string) (bool, error) {
	row := m.workers.Get(workerKey)
	if !row.expired && m.passed(row.expiresAt) {
		row.expired = true
		m.workers.Put(workerKey, row)
	}
	return row.expired, nil
}

func (m memory) RemoveWorker(_ context.Context, workerKey string) error {
	m.workers.Delete(workerKey)
	return nil
}

func (m memory) ListHeld(_ context.Context, workerKey, after string, limit int) (leases []store.Lease, _ error) {
	for key, row := range m.sessions.All() {
		if row.WorkerKey == workerKey && key > after && len(leases) < limit {
			leases = append(leases, row.Lease)
		}
	}
	return leases, nil
}

func (m memory) TakeExpired(_ context.Context, limit int, hideFor time.Duration) (expired store.Expired, _ error) {
	for key, row := range m.workers.All() {
		if m.passed(row.expiresAt) && m.passed(row.hiddenUntil) && len(expired.WorkerKeys) < limit {
			row.expired, row.hiddenUntil = true, m.db.Now().Add(hideFor)
			m.workers.Put(key, row)
			expired.WorkerKeys = append(expired.WorkerKeys, key)
		}
	}
	for key, row := range m.sessions.All() {
		if m.pastOwnExpiry(row) && m.passed(row.hiddenUntil) && len(expired.Leases) < limit {
			row.hiddenUntil = m.db.Now().Add(hideFor)
			m.sessions.Put(key, row)
			expired.Leases = append(expired.Leases, row.Lease)
		}
	}
	return expired, nil
}

package store

import (
	"context"
	"embed"
	"strings"
	"time"

	"aimon.example/sessiond.git/internal/storage/redisdb"
)

//go:embed lua
var luaFiles embed.FS

var (
	redisAcquire = redisdb.Once(redisdb.Source(luaFiles, "lease", "acquire"))
	redisFind    = redisdb.Repeatable(redisdb.Source(luaFiles, "lease", "find"))
	redisExtend  = redisdb.OnceEvenIfFull(redisdb.Source(luaFiles, "lease", "extend"))
	redisRelease = redisdb.OnceEvenIfFull(redisdb.Source(luaFiles, "lease", "release"))
	// With a token, a second run cannot remove a later lease of the same holder.
	redisRemove = redisdb.RepeatableWrites(redisdb.Source(luaFiles, "lease", "release"))
)

// redisStore leaves a lock's own expiry to the server.
type redisStore struct{ db *redisdb.Client }

// leaseKeys returns the keys of lease.lua.
func (s redisStore) leaseKeys(sessionKey string) []string {
	lock := s.db.Key("conv:lock:" + sessionKey)
	// Another implementation leaves session X's counter, for ever, at conv:lock:fence:X.
	if strings.HasPrefix(sessionKey, "fence:") {
		lock = s.db.Key("conv:lock-escaped:" + sessionKey)
	}
	return []string{lock, s.db.Beside(lock, "conv:lease", sessionKey)}
}

// A redisLease lacks its worker's times.
type redisLease struct {
	TimedLease
	entry entry
}

func scanRedis(sessionKey string, reply *redisdb.Reply) (*redisLease, error) {
	if !reply.More() {
		return nil, reply.Err()
	}
	l := new(redisLease)
	l.SessionKey = sessionKey
	err := reply.Scan(&l.HolderID, &l.Token, &l.WorkerKey, &l.entry.text, &l.ExpiresAt, &l.Now)
	l.entry.workerKey = l.WorkerKey
	return l, err
}

// findEach returns the lease, if any, that each entry's session has now. Where a lock cannot
// be read it returns the one that the entry stands for, without a token, since that may be held.
func (s redisStore) findEach(ctx context.Context, entries []entry) []*redisLease {
	calls, leases := make([]redisdb.Call, len(entries)), make([]*redisLease, len(entries))
	for i, e := range entries {
		calls[i].Keys = s.leaseKeys(e.sessionKey())
	}
	for i, reply := range s.db.TryEach(ctx, redisFind, calls) {
		e := entries[i]
		lease, err := scanRedis(e.sessionKey(), reply)
		if err != nil {
			lease = &redisLease{entry: e}
			lease.Lease = Lease{SessionKey: e.sessionKey(), HolderID: e.holderID(), WorkerKey: e.workerKey}
		}
		leases[i] = lease
	}
	return leases
}

func (s redisStore) Acquire(ctx context.Context, g Grant) (*TimedLease, error) {
	e := newEntry(g.SessionKey, g.HolderID, g.WorkerKey)
	if err := s.index(ctx, e, g.TTL); err != nil {
		return nil, err
	}
	keys := s.leaseKeys(g.SessionKey)
	keys = append(keys, s.db.Beside(keys[0], "conv:fence", g.SessionKey))
	won, err := scanRedis(g.SessionKey, s.db.Run(ctx, redisAcquire, keys,
		g.HolderID, g.WorkerKey, e.text, g.TTL.Milliseconds(), g.Replaces.HolderID, g.Replaces.Token, g.Replaces.WorkerKey))
	if err != nil {
		return nil, err
	}
	if won == nil {
		return nil, s.unindex(ctx, e)
	}
	lease, err := s.withWorker(ctx, won)
	if err != nil || (g.WorkerKey != "" && !lease.WorkerExpired && lease.ExpiresAt.After(lease.Now)) {
		return lease, err
	}
	// If the lock was written late, the entry has been dropped as one that has no lease, and its worker may have been forgotten.
	if err = s.index(ctx, e, g.TTL); err == nil && g.WorkerKey != "" {
		_, err = s.ExpireWorker(ctx, g.WorkerKey)
	}
	return lease, err
}

func (s redisStore) Find(ctx context.Context, sessionKey string) (*TimedLease, error) {
	found, err := scanRedis(sessionKey, s.db.Run(ctx, redisFind, s.leaseKeys(sessionKey)))
	if err != nil || found == nil {
		return nil, err
	}
	return s.withWorker(ctx, found)
}

func (s redisStore) SessionsOf(ctx context.Context, holderID string) ([]string, error) {
	entries, err := s.entries(ctx, s.holderIndex(holderID), "", "", -1)
	return sessionsOf(entries), err
}

func (s redisStore) Extend(ctx context.Context, sessionKey, holderID string, ttl time.Duration) (bool, error) {
	extended, err := scanRedis(sessionKey, s.db.Run(ctx, redisExtend, s.leaseKeys(sessionKey),
		holderID, ttl.Milliseconds(), newEntry(sessionKey, holderID, "").text))
	if err != nil || extended == nil {
		return false, err
	}
	return true, s.index(ctx, extended.entry, ttl)
}

func (s redisStore) Release(ctx context.Context, sessionKey, holderID string) error {
	released, err := scanRedis(sessionKey, s.db.Run(ctx, redisRelease, s.leaseKeys(sessionKey), holderID))
	if err != nil || released == nil || released.entry.text == "" {
		return err
	}
	return s.unindex(ctx, released.entry)
}

func (s redisStore) Remove(ctx context.Context, leases []Lease) error {
	calls := make([]redisdb.Call, len(leases))
	for i, l := range leases {
		calls[i] = redisdb.Call{Keys: s.leaseKeys(l.SessionKey), Args: []any{l.HolderID, l.Token, l.WorkerKey}}
	}
	replies, err := s.db.RunEach(ctx, redisRemove, calls)
	if err != nil {
		return err
	}
	var entries []entry
	for i, reply := range replies {
		removed, err := scanRedis(leases[i].SessionKey, reply)
		if err != nil {
			return err
		}
		if removed != nil {
			entries = append(entries, removed.entry)
		}
	}
	return s.unindex(ctx, entries...)
}

package store

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"aimon.example/sessiond.git/internal/storage/redisdb"
)

var (
	redisIndex   = redisdb.Repeatable(redisdb.Source(luaFiles, "index"))
	redisUnindex = redisdb.Repeatable(`return {redis.call('ZREM', KEYS[1], ARGV[1])}`)
	redisEntries = redisdb.Repeatable(`return redis.call('ZRANGE', KEYS[1], ARGV[1], '+', 'BYLEX', 'LIMIT', 0, ARGV[2])`)
)

// An entry lists a lease in two indexes: its holder's, and either its worker's or that of own expiries.
//
// The indexes are in other Cluster slots than the lock. So an entry is added before its lock is written and
// removed after that is deleted, and readers check it against the lock. Each try to acquire has an entry
// of its own, so that removing one never hides a later lease. Entries sort in the order of their session keys.
type entry struct {
	text      string
	workerKey string
}

func newEntry(sessionKey, holderID, workerKey string) entry {
	return entry{sessionKey + "\x00" + rand.Text()[:12] + "\x00" + holderID, workerKey}
}

func (e entry) sessionKey() string { return e.text[:strings.IndexByte(e.text, 0)] }
func (e entry) holderID() string   { return e.text[strings.LastIndexByte(e.text, 0)+1:] }

func sessionsOf(entries []entry) []string {
	sessionKeys := make([]string, len(entries))
	for i, e := range entries {
		sessionKeys[i] = e.sessionKey()
	}
	return sessionKeys
}

func (s redisStore) holderIndex(holderID string) string {
	return s.db.Key("conv:holder-leases:" + holderID)
}

func (s redisStore) workerIndex(workerKey string) string {
	return s.db.InBucket("conv:worker-leases", workerKey)
}

func (s redisStore) expiryIndex(bucket redisdb.Bucket) string {
	return s.db.BucketKey("conv:lease-expiry", bucket)
}

// indexCalls returns a call for each index of the entry, with the holder's first.
func (s redisStore) indexCalls(e entry) []redisdb.Call {
	second := s.expiryIndex(redisdb.BucketOf(e.sessionKey()))
	if e.workerKey != "" {
		second = s.workerIndex(e.workerKey)
	}
	return []redisdb.Call{{Keys: []string{s.holderIndex(e.holderID())}, Args: []any{e.text}}, {Keys: []string{second}, Args: []any{e.text}}}
}

// index adds an entry. One without a worker is due after ttl.
func (s redisStore) index(ctx context.Context, e entry, ttl time.Duration) error {
	calls := s.indexCalls(e)
	if e.workerKey == "" {
		calls[1].Args = append(calls[1].Args, ttl.Microseconds())
	}
	_, err := s.db.RunEach(ctx, redisIndex, calls)
	return err
}

func (s redisStore) unindex(ctx context.Context, entries ...entry) error {
	var calls []redisdb.Call
	for _, e := range entries {
		calls = append(calls, s.indexCalls(e)...)
	}
	_, err := s.db.RunEach(ctx, redisUnindex, calls)
	return err
}

// entries reads a holder's or a worker's index, from the session after the one given. A negative limit is none.
func (s redisStore) entries(ctx context.Context, index, workerKey, after string, limit int) ([]entry, error) {
	texts, err := s.db.Run(ctx, redisEntries, []string{index}, "["+after+"\x01", limit).Rest()
	entries := make([]entry, len(texts))
	for i, text := range texts {
		entries[i] = entry{text, workerKey}
	}
	return entries, err
}

package store

import (
	"context"
	"time"

	"aimon.example/sessiond.git/internal/storage/redisdb"
)

var (
	redisFindWorker   = redisdb.Repeatable(redisdb.Source(luaFiles, "worker", "find_worker"))
	redisOpenWorker   = redisdb.Once(redisdb.Source(luaFiles, "worker", "open_worker"))
	redisExtendWorker = redisdb.RepeatableWrites(redisdb.Source(luaFiles, "worker", "extend_worker"))
	redisReadWorker   = redisdb.Repeatable(redisdb.Source(luaFiles, "worker", "read_worker"))
	redisExpireWorker = redisdb.RepeatableWrites(redisdb.Source(luaFiles, "worker", "expire_worker"))
	redisRemoveWorker = redisdb.RepeatableWrites(redisdb.Source(luaFiles, "worker", "remove_worker"))
	redisWorkerKeys   = redisdb.Repeatable(`return redis.call('ZRANGE', KEYS[1], now(), '+inf', 'BYSCORE')`)
)

// redisPage is the most entries that are read at once.
const redisPage = 1000

func (s redisStore) workerExpiry(bucket redisdb.Bucket) string {
	return s.db.BucketKey("conv:worker-expiry", bucket)
}

// workerCall is the input of worker.lua.
func (s redisStore) workerCall(workerKey string, d time.Duration) redisdb.Call {
	return redisdb.Call{
		Keys: []string{s.db.InBucket("conv:worker", workerKey), s.workerExpiry(redisdb.BucketOf(workerKey)), s.workerIndex(workerKey)},
		Args: []any{workerKey, d.Microseconds()},
	}
}

func (s redisStore) runOnWorker(ctx context.Context, script *redisdb.Script, workerKey string, ttl time.Duration, more ...any) (applied bool, err error) {
	call := s.workerCall(workerKey, ttl)
	err = s.db.Run(ctx, script, call.Keys, append(call.Args, more...)...).Scan(&applied)
	return applied, err
}

// withWorker takes a second trip for a lease that names a worker, because that is in another slot.
func (s redisStore) withWorker(ctx context.Context, found *redisLease) (lease *TimedLease, err error) {
	if lease = &found.TimedLease; lease.WorkerKey == "" {
		return lease, nil
	}
	call := s.workerCall(lease.WorkerKey, 0)
	err = s.db.Run(ctx, redisFindWorker, call.Keys, append(call.Args, found.entry.text)...).Scan(&lease.Now, &lease.ExpiresAt, &lease.WorkerExpired)
	if lease.ExpiresAt.IsZero() {
		lease.ExpiresAt = lease.Now
	}
	return lease, err
}

func (s redisStore) OpenWorker(ctx context.Context, workerKey string, ttl time.Duration, report []byte) error {
	_, err := s.runOnWorker(ctx, redisOpenWorker, workerKey, ttl, report)
	return err
}

func (s redisStore) ExtendWorker(ctx context.Context, workerKey string, ttl time.Duration, report []byte) (bool, error) {
	return s.runOnWorker(ctx, redisExtendWorker, workerKey, ttl, report)
}

// ListWorkers fails if a primary does, since its workers would seem to have gone.
func (s redisStore) ListWorkers(ctx context.Context, tenant string) (workers []LiveWorker, err error) {
	reads, err := s.tenantsWorkerCalls(ctx, tenant)
	if err != nil {
		return nil, err
	}
	replies, err := s.db.RunEach(ctx, redisReadWorker, reads)
	for i := 0; err == nil && i < len(replies); i++ {
		if replies[i].More() {
			var w LiveWorker
			err = replies[i].Scan(&w.Report, &w.OpenedAt, &w.ReportedAt)
			workers = append(workers, w)
		}
	}
	return workers, err
}

// tenantsWorkerCalls returns a call for each of the tenant's workers that is not yet due.
func (s redisStore) tenantsWorkerCalls(ctx context.Context, tenant string) (calls []redisdb.Call, err error) {
	buckets := make([]redisdb.Call, redisdb.Buckets)
	for bucket := range redisdb.Bucket(redisdb.Buckets) {
		buckets[bucket].Keys = []string{s.workerExpiry(bucket)}
	}
	replies, err := s.db.RunEach(ctx, redisWorkerKeys, buckets)
	for i := 0; err == nil && i < len(replies); i++ {
		var workerKeys []string
		workerKeys, err = replies[i].Rest()
		for _, workerKey := range workerKeys {
			if tenantOf(workerKey) == tenant {
				calls = append(calls, s.workerCall(workerKey, 0))
			}
		}
	}
	return calls, err
}

func (s redisStore) ExpireWorker(ctx context.Context, workerKey string) (bool, error) {
	return s.runOnWorker(ctx, redisExpireWorker, workerKey, 0)
}

// RemoveWorker first drops the entries whose leases were taken over, or never written.
func (s redisStore) RemoveWorker(ctx context.Context, workerKey string) error {
	err := s.walk(ctx, workerKey, "", redisPage, func(entries []entry, leases []*redisLease) (bool, error) {
		var stale []entry
		for i, e := range entries {
			if leases[i] == nil || leases[i].entry != e {
				stale = append(stale, e)
			}
		}
		return true, s.unindex(ctx, stale...)
	})
	if err == nil {
		_, err = s.runOnWorker(ctx, redisRemoveWorker, workerKey, 0)
	}
	return err
}

func (s redisStore) ListHeld(ctx context.Context, workerKey, after string, limit int) (held []Lease, err error) {
	err = s.walk(ctx, workerKey, after, min(limit, redisPage), func(_ []entry, leases []*redisLease) (bool, error) {
		for _, lease := range leases {
			if lease == nil || lease.WorkerKey != workerKey || len(held) == limit {
				continue
			}
			// A session may have several entries. If its lock cannot be read, any of their holders may have it.
			if lease.SessionKey != after || lease.Token == 0 {
				held, after = append(held, lease.Lease), lease.SessionKey
			}
		}
		return len(held) < limit, nil
	})
	return held, err
}

// walk passes pages of a worker's entries to visit, with their sessions' leases, for as long as that asks for more.
func (s redisStore) walk(ctx context.Context, workerKey, after string, page int, visit func([]entry, []*redisLease) (bool, error)) error {
	for {
		entries, err := s.entries(ctx, s.workerIndex(workerKey), workerKey, after, page)
		if err != nil {
			return err
		}
		if more, err := visit(entries, s.findEach(ctx, entries)); err != nil || !more || len(entries) < page {
			return err
		}
		after = entries[page-1].sessionKey()
	}
}

// MissingWorkers finds none: Acquire stores a worker that is missing, and RemoveWorker keeps one that has entries.
func (redisStore) MissingWorkers(context.Context, int) ([]string, error) { return nil, nil }

package store

import (
	"context"
	"slices"
	"time"

	"aimon.example/sessiond.git/internal/storage/redisdb"
)

var (
	redisDue        = redisdb.Repeatable(redisdb.Source(luaFiles, "due"))
	redisPostpone   = redisdb.Repeatable(redisdb.Source(luaFiles, "postpone"))
	redisTakeWorker = redisdb.RepeatableWrites(redisdb.Source(luaFiles, "worker", "take_worker"))
)

// TakeExpired leaves for a later call what is on a primary that fails, and goes on with the rest.
func (s redisStore) TakeExpired(ctx context.Context, limit int, hideFor time.Duration) (expired Expired, err error) {
	workers, leases, err := s.due(ctx, limit)
	if err != nil {
		return expired, err
	}
	if expired.WorkerKeys, err = s.takeWorkers(ctx, workers, hideFor); err == nil {
		expired.Leases, err = s.takeLeases(ctx, leases, limit, hideFor)
	}
	return expired, err
}

// due reads both sets of every bucket in one trip to each primary. It does not limit
// the leases' entries on the whole, since those that turn out to be stale do not count.
func (s redisStore) due(ctx context.Context, limit int) (workers, leases []redisdb.Due, err error) {
	calls := make([]redisdb.Call, redisdb.Buckets)
	for bucket := range redisdb.Bucket(redisdb.Buckets) {
		calls[bucket] = redisdb.Call{Keys: []string{s.workerExpiry(bucket), s.expiryIndex(bucket)}, Args: []any{limit}}
	}
	replies, err := s.db.RunSome(ctx, redisDue, calls)
	if err != nil {
		return nil, nil, err
	}
	for _, list := range []*[]redisdb.Due{&workers, &leases} {
		for _, reply := range replies {
			var count int
			for err = reply.Scan(&count); err == nil && count > 0; count-- {
				var due redisdb.Due
				err = reply.Scan(&due.Member, &due.At)
				*list = append(*list, due)
			}
			if err != nil {
				return nil, nil, err
			}
		}
		slices.SortFunc(*list, func(a, b redisdb.Due) int { return a.At.Compare(b.At) })
	}
	return workers[:min(limit, len(workers))], leases, nil
}

// applied runs a script for each call, and reports which of them answered 1.
func (s redisStore) applied(ctx context.Context, script *redisdb.Script, calls []redisdb.Call) ([]bool, error) {
	replies := s.db.TryEach(ctx, script, calls)
	applied := make([]bool, len(replies))
	for i, reply := range replies {
		_ = reply.Scan(&applied[i]) // The reply keeps the error.
	}
	return applied, redisdb.FailureOfAll(replies)
}

func (s redisStore) takeWorkers(ctx context.Context, due []redisdb.Due, hideFor time.Duration) (taken []string, err error) {
	calls := make([]redisdb.Call, len(due))
	for i, worker := range due {
		calls[i] = s.workerCall(worker.Member, hideFor)
	}
	won, err := s.applied(ctx, redisTakeWorker, calls)
	for i := range won {
		if won[i] {
			taken = append(taken, due[i].Member)
		}
	}
	return taken, err
}

// takeLeases hides the entries whose leases have expired, postpones those that are live, and drops those that have none.
func (s redisStore) takeLeases(ctx context.Context, due []redisdb.Due, limit int, hideFor time.Duration) (taken []Lease, err error) {
	entries, finds := make([]entry, len(due)), make([]redisdb.Call, len(due))
	for i := range due {
		entries[i].text = due[i].Member
		finds[i].Keys = s.leaseKeys(entries[i].sessionKey())
	}
	var drops, afterDrops, others, hides []redisdb.Call
	var expired []Lease
	for i, reply := range s.db.TryEach(ctx, redisFind, finds) {
		lease, err := scanRedis(entries[i].sessionKey(), reply)
		if err != nil {
			continue
		}
		calls := s.indexCalls(entries[i])
		postpone := func(by ...any) redisdb.Call {
			return redisdb.Call{Keys: calls[1].Keys, Args: append([]any{due[i].Member, redisdb.Time(due[i].At)}, by...)}
		}
		switch {
		case lease == nil || lease.entry != entries[i]:
			drops, afterDrops = append(drops, calls[0]), append(afterDrops, postpone())
		case lease.ExpiresAt.After(lease.Now):
			others = append(others, postpone(lease.ExpiresAt.Sub(lease.Now).Microseconds()))
		case len(expired) < limit:
			expired, hides = append(expired, lease.Lease), append(hides, postpone(hideFor.Microseconds()))
		}
	}
	for i, reply := range s.db.TryEach(ctx, redisUnindex, drops) {
		if reply.Err() == nil {
			others = append(others, afterDrops[i])
		}
	}
	won, err := s.applied(ctx, redisPostpone, append(hides, others...))
	for i := 0; err == nil && i < len(expired); i++ {
		if won[i] {
			taken = append(taken, expired[i])
		}
	}
	return taken, err
}

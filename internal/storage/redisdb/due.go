package redisdb

import (
	"context"
	"slices"
	"time"
)

// A Due is a member of a sorted set whose scores are times.
type Due struct {
	Member string
	At     time.Time
	// Now is the time of its server when it was read.
	Now time.Time
}

var dueScript = Repeatable(`
local time = now()
local due = {time}
local found = redis.call('ZRANGE', KEYS[1], '-inf', plus(time, -ARGV[1]), 'BYSCORE', 'LIMIT', 0, ARGV[2], 'WITHSCORES')
for i = 1, #found, 2 do
  append(due, {found[i], plus(found[i + 1], 0)})
end
return due`)

// Due returns, oldest first, up to perBucket members of each bucket's set whose time is at least age ago.
// It leaves the buckets of a primary that fails for a later call.
func (c *Client) Due(ctx context.Context, set func(Bucket) string, age time.Duration, perBucket int) ([]Due, error) {
	return scanDue(c.RunSome(ctx, dueScript, dueCalls(set, age, perBucket)))
}

// Oldest is Due with a limit on the whole, and fails if any bucket does. So a job that cleans up reports what it cannot reach.
func (c *Client) Oldest(ctx context.Context, set func(Bucket) string, age time.Duration, limit int) ([]Due, error) {
	due, err := scanDue(c.RunEach(ctx, dueScript, dueCalls(set, age, limit)))
	return due[:min(limit, len(due))], err
}

func dueCalls(set func(Bucket) string, age time.Duration, perBucket int) []Call {
	calls := make([]Call, Buckets)
	for bucket := range Bucket(Buckets) {
		calls[bucket] = Call{Keys: []string{set(bucket)}, Args: []any{age.Microseconds(), perBucket}}
	}
	return calls
}

func scanDue(replies []*Reply, err error) ([]Due, error) {
	if err != nil {
		return nil, err
	}
	var all []Due
	for _, reply := range replies {
		var due Due
		for err = reply.Scan(&due.Now); reply.More(); all = append(all, due) {
			err = reply.Scan(&due.Member, &due.At)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(all, func(a, b Due) int { return a.At.Compare(b.At) })
	return all, nil
}

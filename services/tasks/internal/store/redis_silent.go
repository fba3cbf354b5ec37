package store

import (
	"cmp"
	"context"
	"strings"
	"time"

	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/storage/redisdb/listing"
)

// The heartbeat sets have a member "<stamp> <key>" for each unfinished task, written before the
// task as its listing is. A heartbeat does not touch them: a score is only a time that
// the task's heartbeat is no older than, and Silent brings it up to date when it comes due.

func (s redisStore) heartbeats(bucket redisdb.Bucket) string {
	return s.db.BucketKey("subagent:task-heartbeats", bucket)
}

func unfinished(task *Task) bool {
	return task != nil && (task.State == Pending || task.State == Running)
}

func (s redisStore) watch(ctx context.Context, task *Task, ticket listing.Ticket) error {
	if !unfinished(task) {
		return nil
	}
	since := cmp.Or(task.HeartbeatAt, new(ticket.Stamp().IssuedAt()))
	return s.db.Run(ctx, redisWatch, []string{s.heartbeats(redisdb.BucketOf(task.Key))}, since.UnixMicro(), string(ticket.Stamp())+" "+task.Key).Err()
}

var redisWatch = redisdb.Repeatable(`return {redis.call('ZADD', KEYS[1], ARGV[1], ARGV[2])}`)

func (s redisStore) unwatch(ctx context.Context, key string, stamp listing.Stamp) error {
	return s.db.ZRem(ctx, s.heartbeats(redisdb.BucketOf(key)), string(stamp)+" "+key).Err()
}

// redisPostpone cannot bring back a member that was removed meanwhile.
var redisPostpone = redisdb.Repeatable(`return {redis.call('ZADD', KEYS[1], 'XX', ARGV[1], ARGV[2])}`)

// Silent reads the oldest members until all of them are true, correcting those that are not.
func (s redisStore) Silent(ctx context.Context, silentFor time.Duration, limit int) ([]string, error) {
	corrected := map[string]bool{}
	for {
		oldest, err := s.db.Oldest(ctx, s.heartbeats, silentFor, limit)
		if err != nil {
			return nil, err
		}
		taskKeys := make([]string, len(oldest))
		for i, due := range oldest {
			_, taskKeys[i], _ = strings.Cut(due.Member, " ")
		}
		var silent []string
		rest, again := oldest, false
		_, err = s.loadEach(ctx, taskKeys, func(found redisTask) (bool, error) {
			due := rest[0]
			rest = rest[1:]
			exact, err := s.correct(ctx, due, found)
			if exact {
				silent = append(silent, found.key)
			} else if !corrected[due.Member] { // With a very short silence, a member can be due again at once.
				corrected[due.Member], again = true, true
			}
			return true, err
		})
		if err != nil || !again {
			return silent, err
		}
	}
}

// correct reports whether a member's score is its task's heartbeat, and otherwise moves or removes it.
func (s redisStore) correct(ctx context.Context, due redisdb.Due, found redisTask) (exact bool, err error) {
	text, _, _ := strings.Cut(due.Member, " ")
	stamp, task, since := listing.Stamp(text), found.readable(), due.Now
	switch current := found.ticket.Stamp() == stamp; {
	case !current && !stamp.Abandoned(due.Now): // Its Put may be on the way.
	case !current || !unfinished(task):
		return false, s.unwatch(ctx, found.key, stamp)
	case task.HeartbeatAt == nil:
	case float64(task.HeartbeatAt.UnixMicro()) == float64(due.At.UnixMicro()):
		return true, nil
	default:
		since = *task.HeartbeatAt
	}
	return false, s.db.Run(ctx, redisPostpone, []string{s.heartbeats(redisdb.BucketOf(found.key))}, since.UnixMicro(), due.Member).Err()
}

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
// The notice sets work in the same way, for the tasks that have a notice.

func (s redisStore) heartbeats(bucket redisdb.Bucket) string {
	return s.db.BucketKey("subagent:task-heartbeats", bucket)
}

func (s redisStore) notices(bucket redisdb.Bucket) string {
	return s.db.BucketKey("subagent:task-notices", bucket)
}

func member(ticket listing.Ticket, key string) string { return string(ticket.Stamp()) + " " + key }

func unfinished(task *Task) bool {
	return task != nil && (task.State == Pending || task.State == Running)
}

func (s redisStore) watch(ctx context.Context, task *Task, ticket listing.Ticket) error {
	switch {
	case unfinished(task):
		return s.add(ctx, s.heartbeats, task.Key, ticket, *cmp.Or(task.HeartbeatAt, new(ticket.Stamp().IssuedAt())))
	case task != nil && task.NoticeDueAt != nil:
		return s.add(ctx, s.notices, task.Key, ticket, *task.NoticeDueAt)
	}
	return nil
}

func (s redisStore) add(ctx context.Context, set func(redisdb.Bucket) string, key string, ticket listing.Ticket, at time.Time) error {
	return s.db.Run(ctx, redisWatch, []string{set(redisdb.BucketOf(key))}, at.UnixMicro(), member(ticket, key)).Err()
}

var (
	redisWatch   = redisdb.Repeatable(`return {redis.call('ZADD', KEYS[1], ARGV[1], ARGV[2])}`)
	redisUnwatch = redisdb.RepeatableWrites(`return {redis.call('ZREM', KEYS[1], ARGV[1]) + redis.call('ZREM', KEYS[2], ARGV[1])}`)
	// redisPostpone cannot bring back a member that was removed meanwhile.
	redisPostpone = redisdb.Repeatable(`return {redis.call('ZADD', KEYS[1], 'XX', ARGV[1], ARGV[2])}`)
)

// A dueIndex is the heartbeat sets or the notice sets.
type dueIndex struct {
	set func(redisdb.Bucket) string
	// timeOf returns a task's true score, if it has one yet, and whether it has or may still get one.
	timeOf func(*Task) (at *time.Time, belongs bool)
}

func (s redisStore) Silent(ctx context.Context, silentFor time.Duration, limit int) ([]string, error) {
	return s.oldest(ctx, dueIndex{s.heartbeats, func(t *Task) (*time.Time, bool) { return t.HeartbeatAt, unfinished(t) }}, silentFor, limit)
}

// DueNotices keeps the member of an unfinished task, since the reaper's save may be on the way.
func (s redisStore) DueNotices(ctx context.Context, limit int) ([]string, error) {
	return s.oldest(ctx, dueIndex{s.notices, func(t *Task) (*time.Time, bool) { return t.NoticeDueAt, t.NoticeDueAt != nil || unfinished(t) }}, 0, limit)
}

// oldest reads the oldest members until all of them are true, correcting those that are not.
func (s redisStore) oldest(ctx context.Context, index dueIndex, age time.Duration, limit int) ([]string, error) {
	corrected := map[string]bool{}
	for {
		oldest, err := s.db.Oldest(ctx, index.set, age, limit)
		if err != nil {
			return nil, err
		}
		taskKeys := make([]string, len(oldest))
		for i, due := range oldest {
			_, taskKeys[i], _ = strings.Cut(due.Member, " ")
		}
		var exactKeys []string
		rest, again := oldest, false
		_, err = s.loadEach(ctx, taskKeys, func(found redisTask) (bool, error) {
			due := rest[0]
			rest = rest[1:]
			exact, err := s.correct(ctx, index, due, found)
			if exact {
				exactKeys = append(exactKeys, found.key)
			} else if !corrected[due.Member] { // With a very short age, a member can be due again at once.
				corrected[due.Member], again = true, true
			}
			return true, err
		})
		if err != nil || !again {
			return exactKeys, err
		}
	}
}

// correct reports whether a member's score is true, and otherwise moves or removes it.
func (s redisStore) correct(ctx context.Context, index dueIndex, due redisdb.Due, found redisTask) (exact bool, err error) {
	text, _, _ := strings.Cut(due.Member, " ")
	stamp, set, since := listing.Stamp(text), index.set(redisdb.BucketOf(found.key)), due.Now
	at, belongs := index.timeOf(cmp.Or(found.readable(), new(Task)))
	switch current := found.ticket.Stamp() == stamp; {
	case !current && !stamp.Abandoned(due.Now): // Its Put may be on the way.
	case !current || !belongs:
		return false, s.db.ZRem(ctx, set, due.Member).Err()
	case at == nil:
	case float64(at.UnixMicro()) == float64(due.At.UnixMicro()):
		return true, nil
	default:
		since = *at
	}
	return false, s.db.Run(ctx, redisPostpone, []string{set}, since.UnixMicro(), due.Member).Err()
}

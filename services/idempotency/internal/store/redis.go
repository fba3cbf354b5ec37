package store

import (
	"context"
	"embed"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/redisdb"
)

//go:embed lua
var luaFiles embed.FS

var (
	redisLoad = redisdb.Repeatable(redisdb.Source(luaFiles, "entry", "load"))
	redisSave = redisdb.Once(redisdb.Source(luaFiles, "entry", "save"))
	// A full server must still let a session be deleted, which closes and reopens its head.
	redisSaveHead = redisdb.OnceEvenIfFull(redisdb.Source(luaFiles, "entry", "save"))
	redisList     = redisdb.Repeatable(redisdb.Source(luaFiles, "entry", "list"))
	redisActive   = redisdb.Repeatable(redisdb.Source(luaFiles, "active"))
	redisErase    = redisdb.RepeatableWrites(redisdb.Source(luaFiles, "entry", "erase"))
	redisTake     = redisdb.OnceEvenIfFull(redisdb.Source(luaFiles, "take"))
	redisExpire   = redisdb.RepeatableWrites(redisdb.Source(luaFiles, "entry", "expire"))
	redisHeads    = redisdb.Repeatable(redisdb.Source(luaFiles, "heads"))
	redisRevision = redisdb.Repeatable(`return redis.call('HMGET', KEYS[1], 'revision')`)
)

// RedisSteps holds the work of the Redis migrations.
var RedisSteps = map[int]backend.RedisStep{2: redisdb.CreateMarkers, 3: placeRedisEntries}

type redisStore struct {
	db *redisdb.Client
	// unwaited does not wait for the disk and the replicas. It only looks for timers, whose heads are then loaded through db.
	unwaited *redisdb.Client
}

func (s redisStore) expiry(bucket redisdb.Bucket) string {
	return s.db.BucketKey("ledger:expiry", bucket)
}

func (s redisStore) unfinished(bucket redisdb.Bucket) string {
	return s.db.BucketKey("ledger:unfinished", bucket)
}

func (s redisStore) due(bucket redisdb.Bucket) string { return s.db.BucketKey("ledger:due", bucket) }

// call returns the input that entry.lua expects, followed by args.
func (s redisStore) call(sessionKey string, args ...any) redisdb.Call {
	bucket := redisdb.BucketOf(sessionKey)
	return redisdb.Call{
		Keys: []string{
			s.db.InBucket("ledger:head", sessionKey), s.db.InBucket("ledger:entries", sessionKey), s.db.InBucket("ledger:order", sessionKey),
			s.expiry(bucket), s.unfinished(bucket), s.due(bucket), s.places(bucket),
		},
		Args: append([]any{sessionKey}, args...),
	}
}

func (s redisStore) run(ctx context.Context, script *redisdb.Script, sessionKey string, args ...any) *redisdb.Reply {
	call := s.call(sessionKey, args...)
	return s.db.Run(ctx, script, call.Keys, call.Args...)
}

func (s redisStore) Load(ctx context.Context, sessionKey string, ref Ref) (found Snapshot, err error) {
	reply := s.run(ctx, redisLoad, sessionKey, redisdb.Ordered(ref.Seq), ref.IdempotencyKey, ref.First)
	if err = reply.Scan(&found.Now, &found.Head.Revision, &found.Head.State); reply.More() {
		found.Entry, err = scanEntry(reply)
	}
	return found, err
}

func (s redisStore) Revisions(ctx context.Context, sessionKeys []string) (map[string]int64, error) {
	revisions := make(map[string]int64, len(sessionKeys))
	calls := make([]redisdb.Call, len(sessionKeys))
	for i, sessionKey := range sessionKeys {
		calls[i].Keys = []string{s.db.InBucket("ledger:head", sessionKey)}
	}
	replies, err := s.db.RunEach(ctx, redisRevision, calls)
	for i := 0; err == nil && i < len(replies); i++ {
		var revision int64
		err = replies[i].Scan(&revision)
		revisions[sessionKeys[i]] = revision
	}
	return revisions, err
}

func (s redisStore) Heads(ctx context.Context, sessionKeys []string) (map[string][]byte, error) {
	byBucket := map[redisdb.Bucket]redisdb.Call{}
	for _, sessionKey := range sessionKeys {
		bucket := redisdb.BucketOf(sessionKey)
		call := byBucket[bucket]
		byBucket[bucket] = redisdb.Call{Keys: append(call.Keys, s.db.InBucket("ledger:head", sessionKey)), Args: append(call.Args, sessionKey)}
	}
	replies, err := s.db.RunEach(ctx, redisHeads, slices.Collect(maps.Values(byBucket)))
	states := make(map[string][]byte, len(sessionKeys))
	for _, reply := range replies {
		for err == nil && reply.More() {
			err = scanInto(states, reply)
		}
	}
	return states, err
}

// One script for each bucket costs the server less than one for each session.
func (s redisStore) ActiveHeads(ctx context.Context, sessionKeys []string) (map[string][]byte, error) {
	byBucket := map[redisdb.Bucket]redisdb.Call{}
	for _, sessionKey := range sessionKeys {
		bucket := redisdb.BucketOf(sessionKey)
		call, ok := byBucket[bucket]
		if !ok {
			call.Keys = []string{s.unfinished(bucket)}
		}
		byBucket[bucket] = redisdb.Call{Keys: append(call.Keys, s.db.InBucket("ledger:head", sessionKey)), Args: append(call.Args, sessionKey)}
	}
	replies, err := s.db.RunSome(ctx, redisActive, slices.Collect(maps.Values(byBucket)))
	states := map[string][]byte{}
	for _, reply := range replies {
		for err == nil && reply.More() {
			err = scanInto(states, reply)
		}
	}
	if err == nil && len(replies) < len(byBucket) {
		err = ErrPartial
	}
	return states, err
}

func (s redisStore) Save(ctx context.Context, sessionKey string, change Change) error {
	added, stored := change.entries()
	entries := slices.Concat(added, stored)
	script, args := redisSaveHead, []any{
		change.Expected, change.Head.Revision, change.Head.State, change.Unfinished, change.YieldAsked, redisdb.Ordered(change.FirstSeq),
		redisdb.Time(change.dueAt(time.Microsecond)), len(entries),
	}
	for _, e := range entries {
		script = redisSave
		args = append(args, e.New, redisdb.Ordered(e.Seq), e.State, e.Size, e.Detail, e.New || e.Result != nil, e.Result, redisdb.Time(e.ExpiresAt), redisListed(sessionKey, e))
		if e.New {
			args = append(args, e.IdempotencyKey, e.Input)
		}
	}
	call := s.withWebhooks(s.call(sessionKey, args...), sessionKey, change.Webhooks)
	return s.db.Run(ctx, script, call.Keys, call.Args...).Saved()
}

func (s redisStore) List(ctx context.Context, sessionKey string, q Query) ([]*Entry, error) {
	return scanEntries(s.run(ctx, redisList, sessionKey, q.State, redisdb.Ordered(q.AfterSeq), q.Limit, q.Texts, q.Reverse))
}

func scanEntries(reply *redisdb.Reply) (entries []*Entry, _ error) {
	for reply.More() {
		entry, err := scanEntry(reply)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, reply.Err()
}

func (s redisStore) Erase(ctx context.Context, sessionKey string, throughSeq int64, limit int) (erased int, err error) {
	err = s.run(ctx, redisErase, sessionKey, redisdb.Ordered(throughSeq), limit).Scan(&erased)
	return erased, err
}

func (s redisStore) Expire(ctx context.Context, limit int) (int, error) {
	expired, err := s.db.Oldest(ctx, s.expiry, 0, limit)
	if err != nil {
		return 0, err
	}
	calls, seqDigits := make([]redisdb.Call, len(expired)), len(redisdb.Ordered(0))
	for i, due := range expired {
		seq, err := strconv.ParseInt(due.Member[:seqDigits], 10, 64)
		if err != nil {
			return 0, err
		}
		calls[i] = s.call(due.Member[seqDigits:], redisdb.Ordered(seq), ExpiredKey(seq), Succeeded)
	}
	replies, err := s.db.RunEach(ctx, redisExpire, calls)
	return len(replies), err
}

// It looks first, so that an idle poll is one round trip to each primary, and writes nothing.
func (s redisStore) TakeDue(ctx context.Context, hideFor time.Duration, limit int) ([]string, error) {
	earliest, err := s.unwaited.Due(ctx, s.due, 0, 1)
	if err != nil {
		return nil, err
	}
	sets := make([]string, len(earliest))
	for i, due := range earliest {
		sets[i] = s.due(redisdb.BucketOf(due.Member))
	}
	return s.take(ctx, sets, 0, hideFor, limit)
}

func (s redisStore) Overdue(ctx context.Context) (time.Duration, error) {
	earliest, err := s.unwaited.Due(ctx, s.due, 0, 1)
	if len(earliest) == 0 {
		return 0, err
	}
	return earliest[0].Now.Sub(earliest[0].At), nil
}

func (s redisStore) TakeUnchecked(ctx context.Context, uncheckedFor time.Duration, limit int) ([]string, error) {
	sets := make([]string, redisdb.Buckets)
	for bucket := range redisdb.Bucket(redisdb.Buckets) {
		sets[bucket] = s.unfinished(bucket)
	}
	return s.take(ctx, sets, uncheckedFor, 0, limit)
}

// take moves the sessions whose times are at least age ago to ahead from now.
func (s redisStore) take(ctx context.Context, sets []string, age, ahead time.Duration, limit int) (taken []string, err error) {
	failed := 0
	// In a random order, so that a backlog in one bucket does not keep the others waiting.
	for _, i := range rand.Perm(len(sets)) {
		sessionKeys, err := s.db.Run(ctx, redisTake, sets[i:i+1], age.Microseconds(), ahead.Microseconds(), limit-len(taken)).Rest()
		// A primary that is down must not hold up the others' sessions.
		if err != nil {
			if failed++; failed == len(sets) {
				return nil, err
			}
		}
		if taken = append(taken, sessionKeys...); len(taken) == limit {
			break
		}
	}
	return taken, nil
}

// ZSCAN holds up the server for one page at most, and misses no member whose score changes meanwhile.
func (s redisStore) EachUnfinished(ctx context.Context, visit func(string, []byte) error) (time.Time, error) {
	const pageSize = 500
	for bucket := range redisdb.Bucket(redisdb.Buckets) {
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			page, next, err := s.db.ZScan(ctx, s.unfinished(bucket), cursor, "", pageSize).Result()
			if err == nil {
				err = s.visitHeads(ctx, page, visit)
			}
			if err != nil {
				return time.Time{}, err
			}
			cursor = next
		}
	}
	return s.db.Now(ctx, s.unfinished(0))
}

// visitHeads takes members and scores in turn.
func (s redisStore) visitHeads(ctx context.Context, page []string, visit func(string, []byte) error) error {
	sessionKeys := make([]string, len(page)/2)
	for i := range sessionKeys {
		sessionKeys[i] = page[2*i]
	}
	states, err := s.Heads(ctx, sessionKeys)
	for i := 0; err == nil && i < len(sessionKeys); i++ {
		err = visit(sessionKeys[i], states[sessionKeys[i]])
	}
	return err
}

package store

import (
	"context"
	"embed"
	"time"

	"aimon.example/sessiond.git/internal/storage/redisdb"
)

//go:embed lua
var luaFiles embed.FS

var (
	redisLoad = redisdb.Repeatable(`return append({now()}, redis.call('HMGET', KEYS[1], 'revision', 'releasedAt', 'state'))`)
	redisRead = redisdb.Repeatable(redisdb.Source(luaFiles, "read"))
	redisSave = redisdb.Once(redisdb.Source(luaFiles, "save"))
	// A full server must still let events expire or be deleted, or it would stay full.
	redisTrim = redisdb.OnceEvenIfFull(redisdb.Source(luaFiles, "save"))
	// It returns the first seq of the turn's first span that ends at or after a seq. See save.lua.
	redisFirstOfTurn = redisdb.Repeatable(`
local span = redis.call('ZRANGE', KEYS[1], '[' .. ARGV[1] .. '\0' .. ARGV[2], '(' .. ARGV[1] .. '\1', 'BYLEX', 'LIMIT', 0, 1)[1]
return {span and span:sub(-19) or 0}`)
)

type redisStore struct{ db *redisdb.Client }

func (s redisStore) keys(sessionKey string, parts ...string) (keys []string) {
	for _, part := range parts {
		keys = append(keys, s.db.InBucket("signal:"+part, sessionKey))
	}
	return keys
}

func (s redisStore) due(bucket redisdb.Bucket) string { return s.db.BucketKey("signal:due", bucket) }

func (s redisStore) Load(ctx context.Context, sessionKey string) (head Head, now time.Time, err error) {
	err = s.db.Run(ctx, redisLoad, s.keys(sessionKey, "head")).Scan(&now, &head.Revision, &head.ReleasedAt, &head.State)
	return head, now, err
}

func (s redisStore) Save(ctx context.Context, sessionKey string, change Change) error {
	// Only the oldest events are ever dropped, so the end of the range says it all.
	var dropBefore any = ""
	if change.DropFrom < change.DropBefore {
		dropBefore = change.DropBefore
	}
	head, spans := change.Head, turnSpans(change.Append)
	args := []any{sessionKey, head.Revision, change.LoadedState, redisdb.Time(head.ReleasedAt), head.State, dropBefore, len(spans)}
	for _, span := range spans {
		args = append(args, span.TurnID, redisdb.Ordered(span.From), redisdb.Ordered(span.Through))
	}
	args = append(args, len(change.Append))
	for _, e := range change.Append {
		args = append(args, e.Seq, e.Offset, e.Size, e.Generation, string(e.Kind), e.TurnID, e.Attempt, e.Releases, redisdb.Time(e.CreatedAt), e.Body)
	}
	script := redisSave
	if len(change.Append) == 0 || change.Append[0].Kind == KindEvict {
		script = redisTrim
	}
	keys := append(s.keys(sessionKey, "head", "events", "bodies", "turns", "spans"), s.due(redisdb.BucketOf(sessionKey)))
	return s.db.Run(ctx, script, keys, args...).Saved()
}

// turnSpans groups the neighbouring events of each turn, so that the turn index does not grow with every event.
func turnSpans(events []Event) (spans []Range) {
	for i, e := range events {
		if i == 0 || e.TurnID != events[i-1].TurnID {
			spans = append(spans, Range{TurnID: e.TurnID, From: e.Seq})
		}
		spans[len(spans)-1].Through = e.Seq
	}
	return spans
}

func (s redisStore) Read(ctx context.Context, sessionKey string, span Range) (events []Event, err error) {
	reply := s.db.Run(ctx, redisRead, s.keys(sessionKey, "events", "bodies"), span.From, span.Through, span.MaxBytes, span.WithBodies, span.TurnID)
	for reply.More() {
		var e Event
		err := reply.Scan(&e.Seq, &e.Offset, &e.Size, &e.Generation, (*string)(&e.Kind), &e.TurnID, &e.Attempt, &e.Releases, &e.CreatedAt, &e.Body)
		if err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	return events, reply.Err()
}

func (s redisStore) FirstOfTurn(ctx context.Context, sessionKey, turnID string, from int64) (first int64, err error) {
	err = s.db.Run(ctx, redisFirstOfTurn, s.keys(sessionKey, "turns"), turnID, redisdb.Ordered(from)).Scan(&first)
	if err != nil || first == 0 {
		return 0, err
	}
	return max(first, from), nil
}

func (s redisStore) ListDue(ctx context.Context, retention time.Duration, limit int) (sessionKeys []string, err error) {
	due, err := s.db.Oldest(ctx, s.due, retention, limit)
	for _, each := range due {
		sessionKeys = append(sessionKeys, each.Member)
	}
	return sessionKeys, err
}

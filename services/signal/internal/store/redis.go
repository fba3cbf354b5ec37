package store

import (
	"context"
	"embed"
	"time"

	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/storage/redisdb"
)

//go:embed lua
var luaFiles embed.FS

var (
	redisLoad   = redisdb.Repeatable(redisdb.Source(luaFiles, "stream") + `return append(loadHead(), {now()})`)
	redisRead   = redisdb.Repeatable(redisdb.Source(luaFiles, "stream", "read"))
	redisAppend = redisdb.Once(redisdb.Source(luaFiles, "stream", "append"))
	redisSave   = redisdb.Once(redisdb.Source(luaFiles, "stream", "save"))
	// A full server must still let events expire or be deleted, or it would stay full.
	redisTrim = redisdb.OnceEvenIfFull(redisdb.Source(luaFiles, "stream", "save"))
)

type redisStore struct{ db *redisdb.Client }

// keys are those of stream.lua. The head is the first.
func (s redisStore) keys(sessionKey string) []string {
	return column([]string{"signal:head", "signal:events", "signal:bodies", "signal:turns", "signal:spans"},
		func(name string) string { return s.db.InBucket(name, sessionKey) })
}

func (s redisStore) due(bucket redisdb.Bucket) string { return s.db.BucketKey("signal:due", bucket) }

// tryEach sends several calls in a pipeline, which the driver may send twice. A lone call is sent as its script says.
func (s redisStore) tryEach(ctx context.Context, script *redisdb.Script, calls []redisdb.Call) []*redisdb.Reply {
	if len(calls) == 1 {
		return []*redisdb.Reply{s.db.Run(ctx, script, calls[0].Keys, calls[0].Args...)}
	}
	return s.db.TryEach(ctx, script, calls)
}

// scanRedisHead reads what loadHead returns, and then one more value.
func scanRedisHead(reply *redisdb.Reply, next any) (head Head, err error) {
	tail := &head.Tail
	tail.Kind = KindPacked
	err = reply.Scan(&head.Revision, &head.ReleasedAt, &head.State, &head.RunKey, &head.RunBase, &head.RunNext, &head.KeptSize,
		&tail.First, &tail.Last, &tail.Generation, &tail.TurnID, &tail.Attempt, &tail.Offset, &tail.Size, &tail.CreatedAt, &tail.Body, next)
	return head, err
}

func (s redisStore) Load(ctx context.Context, sessionKey string) (head Head, now time.Time, err error) {
	head, err = scanRedisHead(s.db.Run(ctx, redisLoad, s.keys(sessionKey)[:1]), &now)
	return head, now, err
}

func (s redisStore) Save(ctx context.Context, sessionKey string, change Change) error {
	// Only the oldest events are ever dropped, so the end of the range says it all.
	var dropBefore any = ""
	if change.DropFrom < change.DropBefore {
		dropBefore = change.DropBefore
	}
	head, tail := change.Head, change.Head.Tail
	args := []any{
		sessionKey, change.Loaded, redisdb.Time(head.ReleasedAt), dropBefore,
		head.Revision, head.State, head.RunKey, head.RunBase, head.RunNext, head.KeptSize,
		tail.First, tail.Last, tail.Generation, tail.TurnID, tail.Attempt, tail.Offset, redisdb.Time(tail.CreatedAt), len(change.Add),
	}
	for _, c := range change.Add {
		args = append(args, c.First, c.Last, c.Generation, string(c.Kind), c.TurnID, c.Attempt, c.Offset, c.Size, c.Releases, redisdb.Time(c.CreatedAt), c.Body)
	}
	script := redisTrim
	if change.HasNewEvents {
		script = redisSave
	}
	return s.db.Run(ctx, script, append(s.keys(sessionKey), s.due(redisdb.BucketOf(sessionKey))), args...).Saved()
}

func (s redisStore) Append(ctx context.Context, additions []Addition, limits AppendLimits) ([]bool, error) {
	replies := s.tryEach(ctx, redisAppend, column(additions, func(a Addition) redisdb.Call {
		return redisdb.Call{Keys: s.keys(a.SessionKey), Args: []any{
			a.RunKey, a.Number, a.Count, a.Size, a.Body, cas.NewRevision(), limits.KeptSize, limits.TailSize, tailBytes,
		}}
	}))
	made := make([]bool, len(replies))
	for i, reply := range replies {
		if err := reply.Scan(&made[i]); err != nil {
			return nil, err
		}
	}
	return made, nil
}

func (s redisStore) Read(ctx context.Context, queries []Query, limits ReadLimits) ([]Page, error) {
	replies := s.tryEach(ctx, redisRead, column(queries, func(q Query) redisdb.Call {
		return redisdb.Call{Keys: s.keys(q.SessionKey), Args: []any{q.From, q.TurnID, limits.Events, limits.Size, limits.Strict, limits.WithBodies}}
	}))
	pages := make([]Page, len(replies))
	for i, reply := range replies {
		page := &pages[i]
		for page.Head, page.Err = scanRedisHead(reply, &page.Start); reply.More(); {
			var c Chunk
			page.Err = reply.Scan(&c.First, &c.Last, &c.Offset, &c.Size, &c.Generation, (*string)(&c.Kind), &c.TurnID, &c.Attempt, &c.Releases, &c.CreatedAt, &c.Body)
			page.Chunks = append(page.Chunks, c)
		}
	}
	return unlessAllFailed(pages)
}

func (s redisStore) ListDue(ctx context.Context, retention time.Duration, limit int) ([]string, error) {
	due, err := s.db.Oldest(ctx, s.due, retention, limit)
	return column(due, func(each redisdb.Due) string { return each.Member }), err
}

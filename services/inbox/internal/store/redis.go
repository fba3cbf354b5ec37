package store

import (
	"context"
	"embed"
	"errors"
	"strings"
	"time"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/storage/redisdb"
)

//go:embed lua
var luaFiles embed.FS

var (
	redisLoad = redisdb.Repeatable(`return append({now()},
  redis.call('HMGET', KEYS[1], 'revision', 'generation', 'agentKey', 'queuedAt', 'readyAt', 'expiresAt'))`)
	redisSave = redisdb.Once(redisdb.Source(luaFiles, "save"))
	// A full server must still let a session leave the queue, or it could not be deleted.
	redisShrink    = redisdb.OnceEvenIfFull(redisdb.Source(luaFiles, "save"))
	redisTake      = redisdb.Once(redisdb.Source(luaFiles, "take"))
	redisErase     = redisdb.Repeatable(`return {redis.call('UNLINK', KEYS[1])}`)
	redisDropItems = redisdb.RepeatableWrites(redisdb.Source(luaFiles, "drop_items"))
)

// RedisSteps holds the work of the Redis migrations.
var RedisSteps = map[int]backend.RedisStep{2: dropItems}

// redisStore leaves expiry to the server.
type redisStore struct{ db *redisdb.Client }

func (s redisStore) head(sessionKey string) string { return s.db.InBucket("mailbox:head", sessionKey) }

// ready names each bucket's queue for an agent.
func (s redisStore) ready(agentKey string) func(redisdb.Bucket) string {
	return func(bucket redisdb.Bucket) string { return s.db.BucketKey("mailbox:ready", bucket) + ":" + agentKey }
}

func (s redisStore) queueOf(sessionKey, agentKey string) string {
	return s.ready(agentKey)(redisdb.BucketOf(sessionKey))
}

func (s redisStore) Load(ctx context.Context, sessionKey string) (l Snapshot, err error) {
	err = s.db.Run(ctx, redisLoad, []string{s.head(sessionKey)}).
		Scan(&l.Now, &l.Revision, &l.Generation, &l.AgentKey, &l.QueuedAt, &l.ReadyAt, &l.ExpiresAt)
	return l, err
}

func (s redisStore) Save(ctx context.Context, sessionKey string, loaded, next Mailbox) error {
	script := redisSave
	if next.ReadyAt.IsZero() {
		script = redisShrink
	}
	keys := []string{s.head(sessionKey), s.queueOf(sessionKey, loaded.AgentKey), s.queueOf(sessionKey, next.AgentKey)}
	args := append([]any{sessionKey, loaded.Revision, redisdb.Time(next.ReadyAt), next.ExpiresAt.UnixMilli() + 1}, redisdb.Fields(
		"revision", next.Revision, "generation", next.Generation, "agentKey", next.AgentKey,
		"queuedAt", redisdb.Time(next.QueuedAt), "readyAt", redisdb.Time(next.ReadyAt), "expiresAt", redisdb.Time(next.ExpiresAt))...)
	return s.db.Run(ctx, script, keys, args...).Saved()
}

func (s redisStore) CountReady(ctx context.Context, agentKey string, limit int) (int, error) {
	ready, err := s.db.Due(ctx, s.ready(agentKey), 0, limit)
	return min(len(ready), limit), err
}

func (s redisStore) TakeReady(ctx context.Context, agentKey string, hideFor time.Duration, revision int64) (sessionKey string, generation int64, err error) {
	for {
		heads, err := s.db.Due(ctx, s.ready(agentKey), 0, 1)
		if err != nil || len(heads) == 0 {
			return "", 0, err
		}
		// A taker that loses a bucket's head to a rival goes on to the next bucket's.
		for _, due := range heads {
			keys := []string{s.head(due.Member), s.queueOf(due.Member, agentKey)}
			if reply := s.db.Run(ctx, redisTake, keys, due.Member, hideFor.Microseconds(), revision); reply.More() || reply.Err() != nil {
				err := reply.Scan(&generation)
				return due.Member, generation, err
			}
		}
	}
}

// Dequeue loads first, because a script must be told the key of the agent's queue.
func (s redisStore) Dequeue(ctx context.Context, sessionKey string, expected, revision int64, keep time.Duration) error {
	loaded, err := s.Load(ctx, sessionKey)
	if err != nil || loaded.Revision != expected {
		return err
	}
	next := Mailbox{Revision: revision, Generation: loaded.Generation, AgentKey: loaded.AgentKey, ExpiresAt: loaded.Now.Add(keep)}
	if err := s.Save(ctx, sessionKey, loaded.Mailbox, next); !errors.Is(err, cas.ErrConflict) {
		return err
	}
	return nil
}

func (s redisStore) EraseForeign(ctx context.Context, sessionKey string) error {
	var streams []redisdb.Call
	for _, priority := range []string{"NOW", "NEXT", "LATER"} {
		streams = append(streams, redisdb.Call{Keys: []string{s.db.Key("inbox:" + sessionKey + ":" + priority)}})
	}
	_, err := s.db.RunEach(ctx, redisErase, streams)
	return err
}

func (redisStore) RemoveExpired(context.Context, int) (int, error) { return 0, nil }

func dropItems(ctx context.Context, db *redisdb.Client) error {
	s := redisStore{db}
	return db.ScanNames(ctx, "mailbox:head:", func(ctx context.Context, tagAndKey string) error {
		_, sessionKey, _ := strings.Cut(tagAndKey, ":")
		loaded, err := s.Load(ctx, sessionKey)
		if err != nil {
			return err
		}
		return db.Run(ctx, redisDropItems, []string{
			s.head(sessionKey), s.queueOf(sessionKey, loaded.AgentKey), db.InBucket("mailbox:queue", sessionKey), db.InBucket("mailbox:turns", sessionKey),
		}, sessionKey).Err()
	})
}

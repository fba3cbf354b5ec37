package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"aimon.example/sessiond.git/internal/storage/redisdb"
)

//go:embed lua
var luaFiles embed.FS

var (
	redisLoad = redisdb.Repeatable(redisdb.Source(luaFiles, "load"))
	redisPeek = redisdb.Repeatable(`return redis.call('ZRANGE', KEYS[1], 0, ARGV[1])`)
	redisSave = redisdb.Once(redisdb.Source(luaFiles, "save"))
	// A full server must still let a mailbox be emptied, or its session could not be deleted.
	redisShrink = redisdb.OnceEvenIfFull(redisdb.Source(luaFiles, "save"))
	redisTake   = redisdb.Once(redisdb.Source(luaFiles, "take"))
)

// redisStore leaves expiry to the server.
type redisStore struct{ db *redisdb.Client }

func (s redisStore) head(sessionKey string) string { return s.db.InBucket("mailbox:head", sessionKey) }
func (s redisStore) queue(sessionKey string) string {
	return s.db.InBucket("mailbox:queue", sessionKey)
}
func (s redisStore) turns(sessionKey string) string {
	return s.db.InBucket("mailbox:turns", sessionKey)
}

func (s redisStore) ready(bucket redisdb.Bucket, agentKey string) string {
	return s.db.BucketKey("mailbox:ready", bucket) + ":" + agentKey
}

func (s redisStore) Load(ctx context.Context, sessionKey string, turnIDs []string) (loaded Snapshot, err error) {
	reply := s.db.Run(ctx, redisLoad, []string{s.head(sessionKey), s.turns(sessionKey)}, appendEach(nil, turnIDs)...)
	box := &loaded.Mailbox
	err = reply.Scan(&loaded.Now, &box.Revision, &box.Generation, &box.AgentKey, &box.ItemCount, &box.Fence, &box.Released,
		&box.HiddenUntil, &box.ReadyAt, &box.ExpiresAt)
	if err == nil {
		loaded.Present, err = reply.Rest()
	}
	return loaded, err
}

func appendEach(args []any, values []string) []any {
	for _, value := range values {
		args = append(args, value)
	}
	return args
}

func (s redisStore) Save(ctx context.Context, c Change) error {
	// A mailbox with items changes its agent only as it is cleared. The script must be told both agents'
	// keys. If this read is of another revision than the one expected, the script refuses the change.
	formerAgent := c.AgentKey
	if c.Clear {
		former, err := s.Load(ctx, c.SessionKey, nil)
		if err != nil {
			return err
		}
		formerAgent = former.Mailbox.AgentKey
	}
	var expiresAt any = ""
	if !c.ExpiresAt.IsZero() {
		expiresAt = c.ExpiresAt.UnixMilli() + 1
	}
	args := append([]any{c.SessionKey, c.Expected, c.Clear, redisdb.Time(c.ReadyAt), expiresAt}, redisdb.Fields(
		"revision", c.Revision, "generation", c.Generation, "agentKey", c.AgentKey, "itemCount", c.ItemCount,
		"fence", c.Fence, "released", c.Released,
		"hiddenUntil", redisdb.Time(c.HiddenUntil), "readyAt", redisdb.Time(c.ReadyAt), "expiresAt", redisdb.Time(c.ExpiresAt))...)
	args = append(appendEach(append(args, len(c.Remove)), c.Remove), len(c.Add))
	for _, item := range c.Add {
		args = append(args, item.TurnID, fmt.Sprintf("%d %s %s", item.Priority, redisdb.Ordered(item.Seq), item.TurnID))
	}
	key, bucket := c.SessionKey, redisdb.BucketOf(c.SessionKey)
	keys := []string{s.head(key), s.queue(key), s.turns(key), s.ready(bucket, formerAgent), s.ready(bucket, c.AgentKey)}
	script := redisSave
	if len(c.Add) == 0 {
		script = redisShrink
	}
	return s.db.Run(ctx, script, keys, args...).Saved()
}

func (s redisStore) Peek(ctx context.Context, sessionKey string, limit int) (items []Item, err error) {
	members, err := s.db.Run(ctx, redisPeek, []string{s.queue(sessionKey)}, limit-1).Rest()
	for _, member := range members {
		priorityText, rest, _ := strings.Cut(member, " ")
		seqText, turnID, _ := strings.Cut(rest, " ")
		priority, priorityErr := strconv.Atoi(priorityText)
		seq, seqErr := strconv.ParseInt(seqText, 10, 64)
		if err := errors.Join(priorityErr, seqErr); err != nil {
			return nil, err
		}
		items = append(items, Item{TurnID: turnID, Priority: priority, Seq: seq})
	}
	return items, err
}

func (s redisStore) TakeReady(ctx context.Context, agentKey string, hideFor time.Duration) (sessionKey string, generation int64, err error) {
	ready := func(bucket redisdb.Bucket) string { return s.ready(bucket, agentKey) }
	for {
		heads, err := s.db.Due(ctx, ready, 0, 1)
		if err != nil || len(heads) == 0 {
			return "", 0, err
		}
		// A taker that loses a bucket's head to a rival goes on to the next bucket's.
		for _, due := range heads {
			keys := []string{s.head(due.Member), ready(redisdb.BucketOf(due.Member))}
			reply := s.db.Run(ctx, redisTake, keys, due.Member, hideFor.Microseconds())
			if reply.Err() != nil {
				return "", 0, reply.Err()
			}
			if reply.More() {
				err := reply.Scan(&generation)
				return due.Member, generation, err
			}
		}
	}
}

func (redisStore) RemoveExpired(context.Context, int) (int, error) { return 0, nil }

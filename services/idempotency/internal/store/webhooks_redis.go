package store

import (
	"context"
	"slices"
	"time"

	"aimon.example/sessiond.git/internal/storage/redisdb"
)

var (
	// A take that runs twice only keeps some webhooks waiting for hideFor.
	redisTakeWebhooks     = redisdb.RepeatableWrites(redisdb.Source(luaFiles, "webhooks", "webhooks_take"))
	redisPostponeWebhooks = redisdb.RepeatableWrites(redisdb.Source(luaFiles, "webhooks", "webhooks_postpone"))
	redisRemoveWebhooks   = redisdb.RepeatableWrites(redisdb.Source(luaFiles, "webhooks", "webhooks_remove"))
	redisCountWebhooks    = redisdb.Repeatable(redisdb.Source(luaFiles, "webhooks", "webhooks_count"))
)

func (s redisStore) webhooksByCreation(bucket redisdb.Bucket) string {
	return s.db.BucketKey("ledger:webhooks-created", bucket)
}

func (s redisStore) webhooksByDue(bucket redisdb.Bucket) string {
	return s.db.BucketKey("ledger:webhooks-due", bucket)
}

// webhookKeys returns the keys that webhooks.lua expects.
func (s redisStore) webhookKeys(bucket redisdb.Bucket) []string {
	return []string{s.db.BucketKey("ledger:webhooks", bucket), s.webhooksByCreation(bucket), s.webhooksByDue(bucket)}
}

// withWebhooks adds them to the input of save.lua.
func (s redisStore) withWebhooks(call redisdb.Call, sessionKey string, webhooks []Webhook) redisdb.Call {
	if len(webhooks) > 0 {
		call.Keys = append(call.Keys, s.webhookKeys(redisdb.BucketOf(sessionKey))...)
	}
	for _, w := range webhooks {
		call.Args = append(call.Args, w.Key, w.Body, redisdb.Time(w.CreatedAt), redisdb.Time(w.DueAt))
	}
	return call
}

// webhookCalls returns a call for each bucket that has some of the keys. Its arguments are args, and then those keys.
func (s redisStore) webhookCalls(keys []string, args ...any) (calls []redisdb.Call) {
	var byBucket [redisdb.Buckets][]any
	for _, key := range keys {
		_, sessionKey := SplitWebhookKey(key)
		bucket := redisdb.BucketOf(sessionKey)
		byBucket[bucket] = append(byBucket[bucket], key)
	}
	for bucket, own := range byBucket {
		if len(own) > 0 {
			calls = append(calls, redisdb.Call{Keys: s.webhookKeys(redisdb.Bucket(bucket)), Args: slices.Concat(args, own)})
		}
	}
	return calls
}

func dueMembers(due []redisdb.Due) []string {
	return column(due, func(d redisdb.Due) string { return d.Member })
}

// It looks first, to learn each bucket's share. If a rival has taken those meanwhile, it takes the next.
func (s redisStore) TakeWebhooks(ctx context.Context, hideFor time.Duration, limit int) (taken []Webhook, _ error) {
	due, err := s.unwaited.Due(ctx, s.webhooksByDue, 0, limit)
	if len(due) == 0 {
		return nil, err
	}
	calls := s.webhookCalls(dueMembers(due[:min(limit, len(due))]))
	for i, call := range calls {
		calls[i].Args = []any{hideFor.Microseconds(), len(call.Args)}
	}
	replies, err := s.db.RunSome(ctx, redisTakeWebhooks, calls)
	for _, reply := range replies {
		for err == nil && reply.More() {
			var w Webhook
			var microseconds int64
			err = reply.Scan(&w.Key, &w.Body, &microseconds)
			w.Age = time.Duration(microseconds) * time.Microsecond
			taken = append(taken, w)
		}
	}
	return taken, err
}

func (s redisStore) PostponeWebhooks(ctx context.Context, keys []string, delay time.Duration) error {
	_, err := s.db.RunEach(ctx, redisPostponeWebhooks, s.webhookCalls(keys, delay.Microseconds()))
	return err
}

func (s redisStore) RemoveWebhooks(ctx context.Context, keys []string) error {
	_, err := s.removeWebhooks(ctx, keys)
	return err
}

func (s redisStore) removeWebhooks(ctx context.Context, keys []string) (total int, _ error) {
	replies, err := s.db.RunEach(ctx, redisRemoveWebhooks, s.webhookCalls(keys))
	for i := 0; err == nil && i < len(replies); i++ {
		var removed int
		err = replies[i].Scan(&removed)
		total += removed
	}
	return total, err
}

func (s redisStore) DropWebhooks(ctx context.Context, age time.Duration, limit int) (int, error) {
	old, err := s.unwaited.Oldest(ctx, s.webhooksByCreation, age, limit)
	if len(old) == 0 {
		return 0, err
	}
	return s.removeWebhooks(ctx, dueMembers(old))
}

func (s redisStore) CountWebhooks(ctx context.Context) (total int, oldest time.Duration, _ error) {
	calls := make([]redisdb.Call, redisdb.Buckets)
	for bucket := range redisdb.Bucket(redisdb.Buckets) {
		calls[bucket].Keys = s.webhookKeys(bucket)
	}
	replies, err := s.unwaited.RunEach(ctx, redisCountWebhooks, calls)
	for i := 0; err == nil && i < len(replies); i++ {
		var count int
		var microseconds int64
		err = replies[i].Scan(&count, &microseconds)
		total, oldest = total+count, max(oldest, time.Duration(microseconds)*time.Microsecond)
	}
	return total, oldest, err
}

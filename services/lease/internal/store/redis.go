package store

import (
	"context"
	"embed"
	"strconv"
	"strings"
	"time"

	"aimon.example/sessiond.git/internal/storage/redisdb"
)

//go:embed lua
var luaFiles embed.FS

var (
	redisAcquire = redisdb.Once(redisdb.Source(luaFiles, "acquire"))
	redisFind    = redisdb.Repeatable(redisdb.Source(luaFiles, "find"))
	redisExpire  = redisdb.OnceEvenIfFull(redisdb.Source(luaFiles, "expire"))
	redisNote    = redisdb.RepeatableWrites(redisdb.Source(luaFiles, "note"))
)

// holderSlack covers the time from noting a holder's session to writing its lock.
const holderSlack = time.Minute

// redisStore leaves expiry to the server.
type redisStore struct{ db *redisdb.Client }

func (s redisStore) lock(sessionKey string) string {
	// Another implementation leaves session X's counter, for ever, at conv:lock:fence:X.
	if strings.HasPrefix(sessionKey, "fence:") {
		return s.db.Key("conv:lock-escaped:" + sessionKey)
	}
	return s.db.Key("conv:lock:" + sessionKey)
}

func (s redisStore) sessionsOf(holderID string) string { return s.db.Key("conv:holder:" + holderID) }

// note comes before each write of a lock, which is in another slot, so FindHeld misses no lease.
func (s redisStore) note(ctx context.Context, sessionKey, holderID string, ttl time.Duration) error {
	return s.db.Run(ctx, redisNote, []string{s.sessionsOf(holderID)}, sessionKey, ttl.Milliseconds()+holderSlack.Milliseconds()).Err()
}

func (s redisStore) TryAcquire(ctx context.Context, sessionKey, holderID string, ttl time.Duration) (*Lease, error) {
	if err := s.note(ctx, sessionKey, holderID, ttl); err != nil {
		return nil, err
	}
	lock := s.lock(sessionKey)
	keys := []string{lock, s.db.Beside(lock, "conv:fence", sessionKey)}
	return scanRedis(sessionKey, s.db.Run(ctx, redisAcquire, keys, holderID, ttl.Milliseconds()))
}

func (s redisStore) FindHolder(ctx context.Context, sessionKey string) (*Lease, error) {
	return scanRedis(sessionKey, s.db.Run(ctx, redisFind, []string{s.lock(sessionKey)}))
}

func scanRedis(sessionKey string, reply *redisdb.Reply) (*Lease, error) {
	if !reply.More() {
		return nil, reply.Err()
	}
	var lock string
	var expiresAt, remaining int64
	if err := reply.Scan(&lock, &expiresAt, &remaining); err != nil {
		return nil, err
	}
	colon := strings.LastIndex(lock, ":")
	token, err := strconv.ParseInt(lock[colon+1:], 10, 64)
	return &Lease{
		SessionKey: sessionKey, HolderID: lock[:max(colon, 0)], Token: token,
		ExpiresAt: time.UnixMilli(expiresAt), Now: time.UnixMilli(expiresAt - remaining),
	}, err
}

func (s redisStore) FindHeld(ctx context.Context, holderID string) (*Lease, error) {
	sessionKeys, err := s.db.ZRange(ctx, s.sessionsOf(holderID), 0, -1).Result()
	if err != nil {
		return nil, err
	}
	for _, sessionKey := range sessionKeys {
		if lease, err := s.FindHolder(ctx, sessionKey); err != nil || (lease != nil && lease.HolderID == holderID) {
			return lease, err
		}
	}
	return nil, nil
}

func (s redisStore) Extend(ctx context.Context, sessionKey, holderID string, ttl time.Duration) (extended bool, err error) {
	if err := s.note(ctx, sessionKey, holderID, ttl); err != nil {
		return false, err
	}
	err = s.db.Run(ctx, redisExpire, []string{s.lock(sessionKey)}, holderID, ttl.Milliseconds()).Scan(&extended)
	return extended, err
}

func (s redisStore) Release(ctx context.Context, sessionKey, holderID string) error {
	return s.db.Run(ctx, redisExpire, []string{s.lock(sessionKey)}, holderID, 0).Err()
}

func (redisStore) RemoveExpired(context.Context, int) (int, error) { return 0, nil }

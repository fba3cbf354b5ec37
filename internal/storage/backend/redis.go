package backend

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"aimon.example/sessiond.git/internal/storage/redisdb"
)

// Redis is a deployment of Redis or Valkey: one server, a primary that Sentinels name, or a Cluster.
type Redis struct {
	*redisdb.Client

	mu sync.Mutex
	// needs is nil until a service has been accepted.
	needs   *redisdb.Needs
	watcher atomic.Pointer[string]
}

// A RedisStep is the work of a migration, whose file only describes it. It must be safe to repeat, race and interrupt.
type RedisStep func(context.Context, *redisdb.Client) error

func openRedis(ctx context.Context, url URL) (*Redis, error) {
	if err := url.checkCredentials(); err != nil {
		return nil, err
	}
	client, err := redisdb.Open(ctx, url.raw)
	return &Redis{Client: client}, err
}

func (r *Redis) ping(ctx context.Context) error {
	if err := r.EachPrimary(ctx, func(ctx context.Context, primary *redis.Client) error { return primary.Ping(ctx).Err() }); err != nil {
		return err
	}
	return r.check(ctx)
}

// Each primary has a pool of its own, and the busiest is the first to make calls queue.
func (r *Redis) connections() (inUse, limit int) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	var mu sync.Mutex
	// It fails only if a Cluster's map is unknown, and then no pool is in use.
	_ = r.EachPrimary(ctx, func(_ context.Context, primary *redis.Client) error {
		stats := primary.PoolStats()
		mu.Lock()
		defer mu.Unlock()
		inUse, limit = max(inUse, int(stats.TotalConns)-int(stats.IdleConns)), primary.Options().PoolSize
		return nil
	})
	return inUse, limit
}

func (r *Redis) close() error { return r.Close() }

var (
	redisInstalled = redisdb.Repeatable(`return redis.call('HMGET', KEYS[1], 'version', 'oldestReader')`)

	// A slow migration that ends after a later one must not lower the version.
	redisRecordVersion = redisdb.RepeatableWrites(`
if tonumber(redis.call('HGET', KEYS[1], 'version') or 0) >= tonumber(ARGV[1]) then
  return {0}
end
redis.call('HSET', KEYS[1], 'version', ARGV[1], 'oldestReader', ARGV[2])
return {1}`)
)

func (r *Redis) installed(ctx context.Context, service string) (have installedSchema, err error) {
	err = r.Run(ctx, redisInstalled, []string{r.Key("schema:" + service)}).Scan(&have.version, &have.oldestReader)
	return have, err
}

// apply records the version last, so an interrupted step runs again.
func (r *Redis) apply(ctx context.Context, step migration) (applied bool, err error) {
	if step.redis != nil {
		if err := step.redis(ctx, r.Client); err != nil {
			return false, err
		}
	}
	err = r.Run(ctx, redisRecordVersion, []string{r.Key("schema:" + step.service)}, step.version, step.oldestReader).Scan(&applied)
	return applied, err
}

// printRedis describes the steps. There is no script to print, since what they do depends on the data that they find.
func printRedis(w io.Writer, steps []migration) error {
	for _, step := range steps {
		text := fmt.Sprintf("%s, version %d\n%sLast, sessiond migrate sets version to %d in the hash <prefix>schema:%s.",
			step.service, step.version, step.script, step.version, step.service)
		if _, err := fmt.Fprintf(w, "# %s\n\n", strings.ReplaceAll(text, "\n", "\n# ")); err != nil {
			return err
		}
	}
	return nil
}

//go:build linux

package cluster

import (
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// redisCluster has three primaries.
type redisCluster struct {
	t       testing.TB
	servers *testdb.RedisServers
}

func startRedis(t testing.TB) Database {
	return &redisCluster{t, testdb.StartRedis(t, testdb.RedisCluster)}
}

func (r *redisCluster) flags() []string { return []string{"--store", r.servers.URL()} }

func (r *redisCluster) faults(c *Cluster) []fault {
	return []fault{
		{kind: "database restart", aim: c.onDatabase(func(random *rand.Rand) {
			node := r.servers.Nodes[random.IntN(len(r.servers.Nodes))]
			require.NoError(r.t, errors.Join(node.Stop(), node.Start(r.t.Context())))
		})},
		{kind: "reshard", aim: c.onDatabase(func(random *rand.Rand) {
			const slots = 12
			for range slots {
				order := random.Perm(len(r.servers.Nodes))
				r.moveSlot(r.servers.Nodes[order[0]], r.servers.Nodes[order[1]])
			}
		})},
	}
}

// do waits out a Cluster that is still recovering from a restart.
func (r *redisCluster) do(node *testdb.RedisNode, args ...any) (reply *redis.Cmd) {
	await(r.t, "Redis answers", func() error {
		if reply = node.Do(r.t.Context(), args...); errors.Is(reply.Err(), redis.Nil) {
			return nil
		}
		return reply.Err()
	})
	return reply
}

// moveSlot moves the slot of a random key, so a busy slot is the likeliest. It takes the steps of `redis-cli --cluster reshard`.
func (r *redisCluster) moveSlot(from, to *testdb.RedisNode) {
	key := r.do(from, "randomkey").Val()
	if key == nil {
		return
	}
	slot, fromID, toID := r.do(from, "cluster", "keyslot", key).Val(), r.do(from, "cluster", "myid").Val(), r.do(to, "cluster", "myid").Val()
	r.do(to, "cluster", "setslot", slot, "importing", fromID)
	r.do(from, "cluster", "setslot", slot, "migrating", toID)
	target := parseURL(r.t, to.URL())
	password, _ := target.User.Password()
	for {
		keys, err := r.do(from, "cluster", "getkeysinslot", slot, 50).Slice()
		require.NoError(r.t, err)
		if len(keys) == 0 {
			break
		}
		r.do(from, append([]any{"migrate", target.Hostname(), target.Port(), "", 0, 60_000, "auth", password, "keys"}, keys...)...)
	}
	for _, node := range append([]*testdb.RedisNode{to, from}, r.servers.Nodes...) {
		r.do(node, "cluster", "setslot", slot, "node", toID)
	}
}

func (r *redisCluster) scan(ctx context.Context, prefix string, visit func(db *redisdb.Client, name string) error) error {
	db, err := redisdb.Open(ctx, r.servers.URL())
	if err != nil {
		return err
	}
	defer db.Close()
	return db.ScanNames(ctx, prefix, func(_ context.Context, rest string) error { return visit(db, prefix+rest) })
}

func (r *redisCluster) wipeLeases(ctx context.Context) (err error) {
	for _, prefix := range []string{"conv:fence:", "conv:lock:", "conv:lease", "conv:holder-leases:", "conv:worker"} {
		err = errors.Join(err, r.scan(ctx, prefix, func(db *redisdb.Client, name string) error { return db.Del(ctx, db.Key(name)).Err() }))
	}
	return err
}

var keyFamily = regexp.MustCompile(`^[a-z_-]+(:[a-z_-]+)?`)

func (r *redisCluster) Sizes(ctx context.Context) (map[string]float64, error) {
	var counting sync.Mutex
	sizes := map[string]float64{}
	return sizes, r.scan(ctx, "", func(db *redisdb.Client, name string) error {
		bytes, err := db.MemoryUsage(ctx, db.Key(name)).Result()
		if errors.Is(err, redis.Nil) {
			return nil
		}
		counting.Lock()
		defer counting.Unlock()
		sizes[keyFamily.FindString(name)+" bytes"] += float64(bytes)
		return err
	})
}

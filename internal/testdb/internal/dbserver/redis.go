package dbserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
)

const (
	// RedisVariable is the environment variable that holds the shared deployment's URL.
	RedisVariable = "SESSIOND_TEST_REDIS_URL"
	// RedisLayoutVariable may name the layout to start when RedisVariable is not set.
	RedisLayoutVariable = "SESSIOND_TEST_REDIS_LAYOUT"
)

// A RedisLayout says which servers a deployment has.
type RedisLayout string

// The layouts.
const (
	// RedisCluster is three primaries. It is the default, because it refuses scripts that the others accept.
	RedisCluster RedisLayout = "cluster"
	RedisSingle  RedisLayout = "single"
	// RedisSentinel is a primary, a replica and a Sentinel, in that order.
	RedisSentinel RedisLayout = "sentinel"
	// Valkey is one Valkey server.
	Valkey RedisLayout = "valkey"
)

const redisMasterName = "primary"

// Redis is a deployment whose data lasts until Close.
type Redis struct {
	Nodes []*RedisNode

	layout   RedisLayout
	account  account
	program  string
	dir      string
	password string
	janitor  *janitor
}

// StartRedis creates a deployment and returns once it accepts writes. The context bounds only the start.
func StartRedis(ctx context.Context, layout RedisLayout) (*Redis, error) {
	as, err := serverAccount()
	if err != nil {
		return nil, err
	}
	r := &Redis{layout: layout, account: as, password: rand.Text()}
	if r.program, err = findRedis(ctx, as, layout); err != nil {
		return nil, err
	}
	if r.dir, err = os.MkdirTemp(as.tempDir, "sessiond-redis-"); err != nil {
		return nil, err
	}
	if r.janitor, err = startJanitor(as, r.dir, "true"); err != nil {
		return nil, errors.Join(err, os.Remove(r.dir))
	}
	if err = as.own(r.dir); err == nil {
		err = r.startNodes(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// URL returns the store URL, password included.
func (r *Redis) URL() string {
	switch r.layout {
	case RedisCluster:
		return r.Nodes[0].URL() + "," + r.Nodes[1].address() + "," + r.Nodes[2].address()
	case RedisSentinel:
		return r.Nodes[2].URL() + "?master_name=" + redisMasterName
	case Valkey:
		return "valkey" + strings.TrimPrefix(r.Nodes[0].URL(), "redis")
	default:
		return r.Nodes[0].URL()
	}
}

// Close stops the servers and removes their data.
func (r *Redis) Close() error {
	var errs []error
	for _, node := range r.Nodes {
		errs = append(errs, node.Stop())
	}
	return errors.Join(append(errs, r.janitor.cleanUp())...)
}

// Without fsync a write still survives a crash of the server, though not of the machine.
const redisSettings = `
appendonly yes
appendfsync no
save ""
repl-diskless-sync-delay 0
`

func (r *Redis) startNodes(ctx context.Context) error {
	switch r.layout {
	case RedisSingle, Valkey:
		_, err := r.addNode(ctx, redisSettings)
		return err
	case RedisCluster:
		return r.startCluster(ctx)
	case RedisSentinel:
		return r.startSentinel(ctx)
	default:
		return fmt.Errorf("%s is %q: use cluster, single, sentinel or valkey", RedisLayoutVariable, r.layout)
	}
}

func (r *Redis) startCluster(ctx context.Context) error {
	const primaries, slots = 3, 16384
	for i := range primaries {
		busPort, err := freePort(ctx)
		if err != nil {
			return err
		}
		// The timeout keeps a busy machine from passing for a partition.
		node, err := r.addNode(ctx, redisSettings+"cluster-enabled yes\ncluster-node-timeout 120000\ncluster-port "+busPort)
		if err != nil {
			return err
		}
		err = errors.Join(node.Do(ctx, "cluster", "set-config-epoch", i+1).Err(),
			node.Do(ctx, "cluster", "addslotsrange", i*slots/primaries, (i+1)*slots/primaries-1).Err())
		for _, earlier := range r.Nodes[:i] {
			err = errors.Join(err, earlier.Do(ctx, "cluster", "meet", loopback, node.port, busPort).Err())
		}
		if err != nil {
			return err
		}
	}
	for _, node := range r.Nodes {
		if err := node.await(ctx, "cluster_state:ok", "cluster", "info"); err != nil {
			return err
		}
	}
	return nil
}

func (r *Redis) startSentinel(ctx context.Context) error {
	settings := redisSettings + "masterauth " + r.password + "\n"
	primary, err := r.addNode(ctx, settings)
	if err != nil {
		return err
	}
	replica, err := r.addNode(ctx, settings+"replicaof "+loopback+" "+primary.port)
	if err != nil {
		return err
	}
	if err := replica.await(ctx, "master_link_status:up", "info", "replication"); err != nil {
		return err
	}
	sentinel, err := r.addNode(ctx, fmt.Sprintf(`
sentinel monitor %[1]s %[2]s %[3]s 1
sentinel auth-pass %[1]s %[4]s
sentinel down-after-milliseconds %[1]s 3000
sentinel failover-timeout %[1]s 10000
`, redisMasterName, loopback, primary.port, r.password), "--sentinel")
	if err != nil {
		return err
	}
	return sentinel.await(ctx, "master-link-status ok", "sentinel", "replicas", redisMasterName)
}

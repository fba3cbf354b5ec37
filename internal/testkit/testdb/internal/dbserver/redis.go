package dbserver

import (
	"cmp"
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
	// OldestRedis is one server of the oldest version that any service runs on, and OldestDurableRedis of the oldest that all do.
	OldestRedis        RedisLayout = "7.0"
	OldestDurableRedis RedisLayout = "7.2.0"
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
	settings []string
	janitor  *janitor
}

// StartRedis creates a deployment and returns once it accepts writes. The settings are
// lines of redis.conf. The context bounds only the start.
func StartRedis(ctx context.Context, layout RedisLayout, settings ...string) (*Redis, error) {
	as, err := serverAccount()
	if err != nil {
		return nil, err
	}
	r := &Redis{layout: layout, account: as, password: rand.Text(), settings: settings}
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

const redisSettings = `
appendonly yes
appendfsync always
save ""
repl-diskless-sync-delay 0
`

func (r *Redis) dataSettings() string {
	return redisSettings + "masterauth " + r.password + "\n" + strings.Join(r.settings, "\n") + "\n"
}

func (r *Redis) startNodes(ctx context.Context) error {
	switch r.layout {
	case RedisSingle, Valkey, OldestRedis, OldestDurableRedis:
		_, err := r.addNode(ctx, r.dataSettings())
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
		_, err := r.addClusterNode(ctx, []any{"cluster", "set-config-epoch", i + 1},
			[]any{"cluster", "addslotsrange", i * slots / primaries, (i+1)*slots/primaries - 1})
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

// addClusterNode starts a node, gives it the commands, and introduces it to the others.
func (r *Redis) addClusterNode(ctx context.Context, commands ...[]any) (*RedisNode, error) {
	busPort, err := freePort(ctx)
	if err != nil {
		return nil, err
	}
	others := r.Nodes
	// The timeout keeps a busy machine from passing for a partition.
	node, err := r.addNode(ctx, r.dataSettings()+"cluster-enabled yes\ncluster-node-timeout 120000\ncluster-port "+busPort)
	if err != nil {
		return nil, err
	}
	for _, command := range commands {
		err = errors.Join(err, node.Do(ctx, command...).Err())
	}
	for _, other := range others {
		err = errors.Join(err, other.Do(ctx, "cluster", "meet", loopback, node.port, busPort).Err())
	}
	return node, err
}

// AddClusterReplica starts a replica of one of a Cluster's primaries, and returns once it has the data and all nodes know it.
func (r *Redis) AddClusterReplica(ctx context.Context, primary *RedisNode) (*RedisNode, error) {
	id, err := primary.Do(ctx, "cluster", "myid").Text()
	if err != nil {
		return nil, err
	}
	replica, err := r.addClusterNode(ctx)
	if err != nil {
		return nil, err
	}
	if err := replica.await(ctx, "OK", "cluster", "replicate", id); err != nil {
		return nil, err
	}
	// A node learns of slots only from their owner, so one that is promoted too soon would never know them all.
	for _, node := range r.Nodes {
		err = cmp.Or(err, node.await(ctx, "cluster_slots_assigned:16384", "cluster", "info"), node.await(ctx, "slave "+id, "cluster", "nodes"))
	}
	return replica, cmp.Or(err, replica.await(ctx, "master_link_status:up", "info", "replication"))
}

// AddReplica starts a replica of a server that is not in a Cluster, and returns once it follows its primary.
func (r *Redis) AddReplica(ctx context.Context, primary *RedisNode) (*RedisNode, error) {
	replica, err := r.addNode(ctx, r.dataSettings()+"replicaof "+loopback+" "+primary.port)
	if err != nil {
		return nil, err
	}
	return replica, replica.await(ctx, "master_link_status:up", "info", "replication")
}

func (r *Redis) startSentinel(ctx context.Context) error {
	primary, err := r.addNode(ctx, r.dataSettings())
	if err != nil {
		return err
	}
	if _, err := r.AddReplica(ctx, primary); err != nil {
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

package redisdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Version 7 can refuse a whole script before it starts. Valkey reports itself as 7.2.
const oldestVersion = 7

var errClusterNode = errors.New("the server is a node of a Cluster")

// serverInfo reads INFO, which hosted services allow where they forbid CONFIG. It is nil if an ACL forbids that too.
func serverInfo(ctx context.Context, server *redis.Client) (map[string]string, error) {
	text, err := server.Info(ctx).Result()
	if redis.IsPermissionError(err) {
		return nil, nil
	}
	info := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[name] = value
	}
	return info, err
}

func (c *Client) checkServers(ctx context.Context) error {
	_, asCluster := c.UniversalClient.(*redis.ClusterClient)
	err := c.EachPrimary(ctx, func(ctx context.Context, server *redis.Client) error {
		info, err := serverInfo(ctx, server)
		if err != nil || info == nil {
			return err
		}
		major, _, _ := strings.Cut(info["redis_version"], ".")
		version, _ := strconv.Atoi(major)
		switch mode := cmp.Or(info["redis_mode"], info["server_mode"]); {
		case mode == "sentinel":
			return errors.New("the server is a Sentinel: add master_name=NAME to the URL")
		case version < oldestVersion:
			return fmt.Errorf("the server is Redis %s: use Redis %d or later, or Valkey", info["redis_version"], oldestVersion)
		case info["cluster_enabled"] == "1" && !asCluster:
			return errClusterNode
		case info["role"] == "slave" && !asCluster:
			return errors.New("the server is a replica: use the primary's address, or the Sentinels' with master_name=NAME")
		}
		return nil
	})
	if err != nil && asCluster && (strings.Contains(err.Error(), "cluster support disabled") || strings.Contains(err.Error(), "unknown command")) {
		return errors.New("the hosts are not a Cluster: name one server, or for Sentinels add master_name=NAME to the URL")
	}
	return err
}

// WarnOfDataLoss logs each setting with which a primary may forget what it has acknowledged.
func (c *Client) WarnOfDataLoss(ctx context.Context, log *slog.Logger) error {
	return c.EachPrimary(ctx, func(ctx context.Context, server *redis.Client) error {
		info, err := serverInfo(ctx, server)
		if err != nil {
			return err
		}
		log := log.With("server", server.Options().Addr)
		if info == nil {
			log.WarnContext(ctx, "cannot check Redis's persistence and eviction policy: allow this user the INFO command")
			return nil
		}
		if info["aof_enabled"] != "1" {
			log.WarnContext(ctx, "Redis keeps no append-only file, so a restart loses all that was written since its last snapshot, if it takes any: set appendonly yes")
		}
		if policy := info["maxmemory_policy"]; policy != "noeviction" {
			log.WarnContext(ctx, "Redis may drop sessions' data when its memory is full: set maxmemory-policy noeviction", "policy", policy)
		}
		return nil
	})
}

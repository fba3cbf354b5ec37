package redisdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Version 7 can refuse a whole script before it starts. Valkey reports itself as 7.2.
const oldestVersion = 7

var errClusterNode = errors.New("the server is a node of a Cluster")

// serverInfo reads INFO, which hosted services allow where they forbid CONFIG. It is nil if that is blocked too.
func serverInfo(ctx context.Context, server *redis.Client) (map[string]string, error) {
	text, err := server.Info(ctx).Result()
	if blocked(err) {
		return nil, nil
	}
	info := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[name] = value
	}
	return info, err
}

// blocked reports whether an ACL forbids a command, or the server has renamed it.
func blocked(err error) bool {
	return redis.IsPermissionError(err) || redis.HasErrorPrefix(err, "unknown command")
}

func olderThan(version string, least ...int) bool {
	numbers := make([]int, 3)
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &numbers[0], &numbers[1], &numbers[2]) // What is missing counts as 0.
	return slices.Compare(numbers, least) < 0
}

func (c *Client) checkServers(ctx context.Context) error {
	_, asCluster := c.UniversalClient.(*redis.ClusterClient)
	err := c.EachPrimary(ctx, func(ctx context.Context, server *redis.Client) error {
		info, err := serverInfo(ctx, server)
		if err != nil || info == nil {
			return err
		}
		switch mode := cmp.Or(info["redis_mode"], info["server_mode"]); {
		case mode == "sentinel":
			return errors.New("the server is a Sentinel: add master_name=NAME to the URL")
		case olderThan(info["redis_version"], oldestVersion):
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

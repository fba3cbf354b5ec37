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

// Needs is what a service asks of a deployment. None can do with keys that are evicted one by one.
type Needs struct {
	// Durable is for data that cannot be made again. The service's store uses Client.Durable.
	Durable bool
	// Expiring is for keys that have an expiry and must last until then. The volatile-* policies evict only such keys.
	Expiring bool
}

// And returns the needs of two services together.
func (n Needs) And(other Needs) Needs {
	return Needs{Durable: n.Durable || other.Durable, Expiring: n.Expiring || other.Expiring}
}

func (n Needs) checkEviction(policy string) error {
	if policy == "noeviction" || (strings.HasPrefix(policy, "volatile-") && !n.Expiring) {
		return nil
	}
	return fmt.Errorf("its maxmemory-policy %s drops data when memory is full: set maxmemory-policy noeviction", policy)
}

// A settingError says which of a server's settings could lose data, and what to change.
type settingError struct{ error }

// CheckSettings refuses a deployment in which a primary does not meet the needs, unless the URL allows that.
func (c *Client) CheckSettings(ctx context.Context, needs Needs) error {
	if c.allowLoss {
		return nil
	}
	return c.EachPrimary(ctx, func(ctx context.Context, primary *redis.Client) error {
		err := c.checkSettingsOf(ctx, primary, needs)
		if _, refused := errors.AsType[settingError](err); refused {
			return fmt.Errorf("the server at %s could lose acknowledged writes: %w. If that cannot be changed, "+
				"keep the data elsewhere, or accept the risk with %s=true in the URL", primary.Options().Addr, err, allowLossParameter)
		}
		return err
	})
}

func (c *Client) checkSettingsOf(ctx context.Context, primary *redis.Client, needs Needs) error {
	info, err := serverInfo(ctx, primary)
	if err != nil {
		return err
	}
	if info == nil {
		return settingError{errors.New("its settings cannot be checked: allow this user the INFO command")}
	}
	if err := needs.checkEviction(info["maxmemory_policy"]); err != nil {
		return settingError{err}
	}
	if !needs.Durable {
		return nil
	}
	if version := info["redis_version"]; olderThan(version, 7, 2) {
		return settingError{fmt.Errorf("it is Redis %s, which cannot confirm that a write is on disk: use Redis 7.2 or later, or Valkey", version)}
	}
	if info["aof_enabled"] != "1" {
		return settingError{errors.New("it keeps no append-only file: run CONFIG SET appendonly yes appendfsync always on the running server, " +
			"then CONFIG REWRITE (a restart with appendonly yes, before that file is written, would start Redis empty)")}
	}
	if err := cmp.Or(primary.Do(ctx, "waitaof", 0, 0, 1).Err(), primary.Do(ctx, "wait", 0, 1).Err()); blocked(err) {
		return settingError{fmt.Errorf("allow this user the WAIT and WAITAOF commands (%w)", err)}
	} else if err != nil {
		return err
	}

	// The barrier makes these settings safe, but each call would wait for a second, or for a whole rewrite.
	config, err := primary.ConfigGet(ctx, "*appendfsync*").Result()
	switch {
	case blocked(err):
		return c.probeSync(ctx, primary)
	case err != nil:
		return err
	case config["appendfsync"] != "always":
		return settingError{fmt.Errorf("its appendfsync is %s: set appendfsync always", config["appendfsync"])}
	case config["no-appendfsync-on-rewrite"] == "yes":
		return settingError{errors.New("it does not sync its disk while it rewrites its log: set no-appendfsync-on-rewrite no")}
	}
	return nil
}

var probeScript = RepeatableWrites(`redis.call('SET', KEYS[1], '') return {redis.call('DEL', KEYS[1])}`)

// probeSync tells appendfsync always by its effect: each write is on disk by the time it is answered.
func (c *Client) probeSync(ctx context.Context, primary *redis.Client) error {
	var key string
	for slot := range slotCount {
		key = c.tagged("probe", slot)
		if owner, _ := c.primaryOf(ctx, key); owner == primary {
			break
		}
	}
	conn := primary.Conn()
	defer conn.Close()
	// With everysec, the first write after a pause is synced at once.
	for range 3 {
		err := conn.Process(ctx, c.command(ctx, probeScript, "eval", probeScript.source, Call{Keys: []string{key}}))
		if refusedWith(err, redirections) {
			return nil // The slot is moving. The next check will tell.
		} else if err != nil {
			return err
		}
		synced, err := conn.Do(ctx, "waitaof", 0, 0, 1).Int64Slice()
		if err != nil {
			return err
		}
		if synced[0] == 0 {
			return settingError{errors.New("it answers before a write is on disk: set appendfsync always and no-appendfsync-on-rewrite no")}
		}
	}
	return nil
}

// CheckData fails if a durable client's calls would: a primary has been wiped, or its disk or a replica does not answer.
func (c *Client) CheckData(ctx context.Context) error {
	markers, err := c.checkMarkers(ctx)
	if err != nil {
		return err
	}
	return c.EachPrimary(ctx, func(ctx context.Context, primary *redis.Client) error {
		own := slices.DeleteFunc(slices.Clone(markers), func(m marker) bool {
			owner, _ := c.primaryOf(ctx, m.key)
			return owner != primary
		})
		if len(own) == 0 {
			return nil
		}
		replicas, err := c.sendDurably(ctx, primary, own[0], nil)
		if err == nil {
			// A call may use any of its primary's markers, so each has to learn how many replicas there are.
			var others []command
			for _, m := range own[1:] {
				others = append(others, c.barrierCommand(ctx, m, c.lastBarrierOn(primary), replicas))
			}
			_, err = c.sendDurably(ctx, primary, own[0], others)
		}
		if !refusedWith(err, redirections) {
			return err
		}
		return nil
	})
}

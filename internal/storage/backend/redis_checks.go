package backend

import (
	"context"
	"fmt"

	"aimon.example/sessiond.git/internal/storage/redisdb"
)

// accept refuses a deployment that does not meet a service's needs. From then on, ping checks those too.
func (r *Redis) accept(ctx context.Context, needs redisdb.Needs) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.needs != nil {
		if needs = needs.And(*r.needs); needs == *r.needs {
			return nil
		}
	}
	if err := r.CheckSettings(ctx, needs); err != nil {
		return err
	}
	r.needs = &needs
	return nil
}

func (r *Redis) accepted() *redisdb.Needs {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.needs
}

// check repeats the checks of the start, since settings, primaries and replicas change.
func (r *Redis) check(ctx context.Context) error {
	needs := r.accepted()
	if needs == nil {
		return nil
	}
	// A server that has restarted may have lost both its data and its settings. The first matters more.
	if needs.Durable {
		if err := r.CheckData(ctx); err != nil {
			return err
		}
	}
	return r.CheckSettings(ctx, *needs)
}

func (s Schema) checkRedisSettings(ctx context.Context, db *DB) error {
	if db.Redis == nil {
		return nil
	}
	return s.refusal(db, db.Redis.accept(ctx, s.RedisNeeds))
}

func (s Schema) checkRedisData(ctx context.Context, db *DB) error {
	if db.Redis == nil || !s.RedisNeeds.Durable {
		return nil
	}
	return s.refusal(db, db.Redis.CheckData(ctx))
}

func (s Schema) refusal(db *DB, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the %s service cannot run on %s: %w", s.Service, db.url, err)
}

// WatchRedis is one pass of a running service's watch over its Redis. It reports what a check has found.
// A service that may lose its data also gets its schema back after a wipe, so that more processes can start.
func (s Schema) WatchRedis(ctx context.Context, db *DB) error {
	if !s.RedisNeeds.Durable {
		if _, err := s.Migrate(ctx, db); err != nil {
			return err
		}
	}
	// One of the services that share the deployment checks it for all.
	if db.Redis.watcher.CompareAndSwap(nil, &s.Service); *db.Redis.watcher.Load() != s.Service {
		return nil
	}
	return db.Redis.check(ctx)
}

// RedisRepairs are an operator's decisions to go on without something that is lost.
type RedisRepairs struct {
	AcceptDataLoss        bool `help:"Go on with what is left on a Redis that has been wiped, in whole or in part. Stop sessiond first."`
	ForgetMissingReplicas bool `help:"Stop waiting for the Redis replicas that are not connected. They must never be promoted before they have synced again."`
}

// Repair carries the decisions out. It does nothing on other backends.
func (s Schema) Repair(ctx context.Context, db *DB, repairs RedisRepairs) error {
	if db.Redis == nil || !s.RedisNeeds.Durable {
		return nil
	}
	if repairs.ForgetMissingReplicas {
		if err := db.Redis.ForgetMissingReplicas(ctx); err != nil {
			return fmt.Errorf("forget the replicas of %s: %w", db.url, err)
		}
	}
	if !repairs.AcceptDataLoss {
		return nil
	}
	if err := db.Redis.AcceptDataLoss(ctx); err != nil {
		return fmt.Errorf("replace the markers of %s: %w", db.url, err)
	}
	// The steps rebuild the indexes, whose keys may have been on another node than the objects that they list.
	for _, step := range s.RedisSteps {
		if err := step(ctx, db.Redis.Client); err != nil {
			return fmt.Errorf("repair the %s data in %s: %w", s.Service, db.url, err)
		}
	}
	return nil
}

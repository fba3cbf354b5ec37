package store

import (
	"context"
	"errors"
	"fmt"

	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/storage/redisdb/listing"
)

const (
	// A longer document is fetched only when its turn comes, so a batch holds little past the page's end.
	redisPrefetchBytes = 4 << 10
	redisEraseBatch    = 200
)

// termsOf leaves out the state, so that only Put and Remove change the index.
func termsOf(f Filter) []listing.Term {
	terms := []listing.Term{listing.NewTerm(f.Tenant)}
	if f.SessionID != "" {
		terms = append(terms, listing.NewTerm(f.Tenant, "session", f.SessionID))
	}
	if f.ContextID != "" {
		terms = append(terms, listing.NewTerm(f.Tenant, "context", f.ContextID))
	}
	if f.Owner != (Owner{}) {
		terms = append(terms, listing.NewTerm(f.Tenant, "owner", f.Owner.Type, f.Owner.ID))
	}
	return terms
}

func termsOfTask(t *Task) []listing.Term {
	return termsOf(Filter{Tenant: t.Tenant, SessionID: t.SessionID, ContextID: t.ContextID, Owner: t.Owner})
}

// loadEach visits what is stored under each key, until visit returns false.
func (s redisStore) loadEach(ctx context.Context, taskKeys []string, visit func(redisTask) (more bool, err error)) (more bool, err error) {
	calls := make([]redisdb.Call, len(taskKeys))
	for i, key := range taskKeys {
		calls[i] = redisdb.Call{Keys: s.keys(key), Args: []any{redisPrefetchBytes}}
	}
	replies, err := s.db.RunEach(ctx, redisLoad, calls)
	if err != nil {
		return false, err
	}
	for i, reply := range replies {
		found, err := scanRedis(taskKeys[i], reply)
		if err == nil && found.size > redisPrefetchBytes {
			found, err = s.load(ctx, found.key)
		}
		if err != nil {
			return false, err
		}
		if more, err := visit(found); err != nil || !more {
			return false, err
		}
	}
	return true, nil
}

// walk visits the filter's tasks in order, until visit returns false.
func (s redisStore) walk(ctx context.Context, filter Filter, wanted int, visit func(*Task, listing.Ticket) (more bool, err error)) error {
	terms := termsOf(filter)
	return s.index.Walk(ctx, terms, filter.AfterKey, wanted, func(candidates []string) (tickets []listing.Ticket, more bool, err error) {
		more, err = s.loadEach(ctx, candidates, func(found redisTask) (bool, error) {
			tickets = append(tickets, found.ticket)
			task := found.readable()
			if task == nil || !found.ticket.Has(terms) || (filter.State != "" && task.State != filter.State) {
				return true, nil
			}
			return visit(task, found.ticket)
		})
		return tickets, more, err
	})
}

func (s redisStore) List(ctx context.Context, filter Filter, limit, maxBytes int) (page []*Task, more bool, err error) {
	pageBytes := 0
	err = s.walk(ctx, filter, limit, func(task *Task, _ listing.Ticket) (bool, error) {
		if more = len(page) == limit || pageBytes >= maxBytes; !more {
			page, pageBytes = append(page, task), pageBytes+task.size()
		}
		return !more, nil
	})
	return page, more, err
}

func (s redisStore) Erase(ctx context.Context, tenant, sessionID string, generation int64) error {
	filter := Filter{Tenant: tenant, SessionID: sessionID}
	return s.walk(ctx, filter, redisEraseBatch, func(task *Task, ticket listing.Ticket) (bool, error) {
		if task.Generation > generation {
			return true, nil
		}
		return true, s.unlist(ctx, task.Key, s.db.Run(ctx, redisRemove, s.keys(task.Key), string(ticket)))
	})
}

// RedisSteps holds the work of the Redis migrations.
var RedisSteps = map[int]backend.RedisStep{1: listForeignTasks, 2: redisdb.CreateMarkers}

var (
	redisListForeign = redisdb.Once(redisdb.Source(luaFiles, "list_foreign"))
	redisMoveString  = redisdb.Repeatable(`return {redis.call('TYPE', KEYS[1]).ok == 'string' and redis.call('RENAMENX', KEYS[1], KEYS[2])}`)
)

func listForeignTasks(ctx context.Context, db *redisdb.Client) error {
	s := newRedisStore(db)
	list := func(ctx context.Context, key string) error {
		if err := s.listForeign(ctx, key); err != nil {
			return fmt.Errorf("index the task %q: %w", key, err)
		}
		return nil
	}
	// There, a task named "index" takes the place of the set.
	if err := db.Run(ctx, redisMoveString, []string{db.Key(redisTasks + redisOldIndex), s.keys(redisOldIndex)[0]}).Err(); err != nil {
		return err
	}
	if err := list(ctx, redisOldIndex); err != nil {
		return err
	}
	return db.ScanNames(ctx, redisTasks, list)
}

func (s redisStore) listForeign(ctx context.Context, key string) error {
	found, err := s.load(ctx, key)
	if err != nil || found.size == 0 {
		return err
	}
	task := found.readable()
	if found.ticket != "" {
		return errors.Join(s.index.Restore(ctx, key, found.ticket), s.watch(ctx, task, found.ticket))
	}
	if task == nil { // It is listed once someone repairs it.
		tenant, _ := keys.Split(key)
		task = &Task{Key: key, Tenant: tenant}
	}
	return s.index.Adopt(ctx, key, termsOfTask(task), func(ticket listing.Ticket) error {
		if err := s.watch(ctx, task, ticket); err != nil {
			return err
		}
		return s.db.Run(ctx, redisListForeign, s.keys(key), string(ticket), ticket.Deadline()).Saved()
	})
}

package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/storage/redisdb/listing"
)

// termsOf serves records and filters alike: a record matches if it has all of a filter's terms.
func termsOf(tenant, agent, labelsDocument string) ([]listing.Term, error) {
	terms := []listing.Term{listing.NewTerm(tenant)}
	if agent != "" {
		terms = append(terms, listing.NewTerm(tenant, "agent", agent))
	}
	if labelsDocument == "" {
		return terms, nil
	}
	var labels map[string]string
	err := json.Unmarshal([]byte(labelsDocument), &labels)
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		terms = append(terms, listing.NewTerm(tenant, "label", name, labels[name]))
	}
	return terms, err
}

var anyTenant = listing.NewTerm()

func termsOfRow(r Row) ([]listing.Term, error) {
	if r.Erased {
		return nil, nil
	}
	tenant, _ := keys.Split(r.Key)
	terms, err := termsOf(tenant, r.Agent, r.Labels)
	return append(terms, anyTenant), err
}

func (s redisStore) List(ctx context.Context, filter Filter) (rows []Row, err error) {
	terms, err := termsOf(filter.Tenant, filter.Agent, filter.Labels)
	if err != nil {
		return nil, err
	}
	if filter.AllTenants {
		terms = []listing.Term{anyTenant}
	}
	err = s.index.Walk(ctx, terms, filter.AfterKey, filter.Limit, func(candidates []string) (tickets []listing.Ticket, more bool, err error) {
		calls := make([]redisdb.Call, len(candidates))
		for i, key := range candidates {
			calls[i] = redisdb.Call{Keys: []string{s.record(key)}, Args: []any{false, false}}
		}
		replies, err := s.db.RunEach(ctx, redisLoad, calls)
		if err != nil {
			return nil, false, err
		}
		for i, reply := range replies {
			found, ticket, err := scanRedis(candidates[i], reply)
			if err != nil {
				return nil, false, err
			}
			if tickets = append(tickets, ticket); ticket.Has(terms) {
				rows = append(rows, found.Row)
			}
		}
		return tickets, len(rows) < filter.Limit, nil
	})
	return rows[:min(len(rows), filter.Limit)], err
}

// RedisSteps holds the work of the Redis migrations.
var RedisSteps = map[int]backend.RedisStep{1: listForeignRecords, 2: redisdb.CreateMarkers}

var redisListForeign = redisdb.Once(redisdb.Source(luaFiles, "list_foreign"))

func listForeignRecords(ctx context.Context, db *redisdb.Client) error {
	s := newRedisStore(db)
	return db.ScanNames(ctx, redisRecords, func(ctx context.Context, key string) error {
		if err := s.listForeign(ctx, key); err != nil {
			return fmt.Errorf("index the record %q: %w", key, err)
		}
		return nil
	})
}

func (s redisStore) listForeign(ctx context.Context, key string) error {
	record := []string{s.record(key)}
	found, ticket, err := scanRedis(key, s.db.Run(ctx, redisLoad, record, false, false))
	if err == nil && ticket != "" {
		return s.index.Restore(ctx, key, ticket)
	}
	if err != nil || !found.Foreign() {
		return err
	}
	terms, err := termsOfRow(found.Row)
	if err != nil {
		return err
	}
	return s.index.Adopt(ctx, key, terms, func(ticket listing.Ticket) error {
		return s.db.Run(ctx, redisListForeign, record, string(ticket), ticket.Deadline()).Saved()
	})
}

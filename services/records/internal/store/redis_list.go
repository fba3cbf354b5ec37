package store

import (
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"aimon.example/sessiond.git/internal/contract/keys"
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

func termsOfRow(r Row) ([]listing.Term, error) {
	if r.Erased {
		return nil, nil
	}
	tenant, _ := keys.Split(r.Key)
	return termsOf(tenant, r.Agent, r.Labels)
}

func (s redisStore) List(ctx context.Context, f Filter) (rows []Row, err error) {
	switch {
	case f.Recent && f.Owner != "":
		return s.walk(ctx, recentOfOwner(f.Tenant, f.Owner), f)
	case f.Recent:
		return s.walk(ctx, recentOfTenant(f.Tenant), f)
	case f.Owner != "":
		return s.walk(ctx, allOfOwner(f.Tenant, f.Owner), f)
	}
	terms, err := termsOf(f.Tenant, f.Agent, f.Labels)
	if err != nil {
		return nil, err
	}
	err = s.index.Walk(ctx, terms, f.AfterKey, f.Limit, func(candidates []string) ([]listing.Ticket, bool, error) {
		records, tickets, err := s.loadEach(ctx, candidates)
		for i, found := range records {
			if tickets[i].Has(terms) {
				rows = append(rows, found.Row)
			}
		}
		return tickets, len(rows) < f.Limit, err
	})
	return rows[:min(len(rows), f.Limit)], err
}

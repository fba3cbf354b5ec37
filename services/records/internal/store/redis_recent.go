package store

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/storage/redisdb/listing"
)

// A redisList is the entries "<term><session>", or if it is recent, "<term><time><session>". A term is a letter and a digest.
type redisList struct {
	term   string
	recent bool
}

const redisTenantLists = "t"

func recentOfTenant(tenant string) redisList {
	if tenant == keys.DefaultTenant {
		return redisList{redisTenantLists + "!", true} // It sorts before every digest.
	}
	return redisList{redisTenantLists + string(listing.NewTerm(tenant)), true}
}

func recentOfOwner(tenant, owner string) redisList {
	return redisList{"r" + string(listing.NewTerm(tenant, owner)), true}
}

func allOfOwner(tenant, owner string) redisList {
	return redisList{term: "o" + string(listing.NewTerm(tenant, owner))}
}

func withFilesOfOwner(tenant, owner string) redisList {
	return redisList{term: "f" + string(listing.NewTerm(tenant, owner))}
}

func listsOf(r Row) (lists []redisList) {
	if r.Erased {
		return nil
	}
	tenant, _ := keys.Split(r.Key)
	if lists = append(lists, recentOfTenant(tenant)); r.Owner == "" {
		return lists
	}
	if lists = append(lists, recentOfOwner(tenant, r.Owner), allOfOwner(tenant, r.Owner)); r.FileBytes > 0 {
		lists = append(lists, withFilesOfOwner(tenant, r.Owner))
	}
	return lists
}

func prefixesOf(r Row) (prefixes []string) {
	for _, list := range listsOf(r) {
		prefixes = append(prefixes, list.prefix(r.Active()))
	}
	return prefixes
}

func (l redisList) prefix(activeAt time.Time) string {
	const beforeYearOne = 1e17
	if l.recent {
		return l.term + redisdb.Ordered(activeAt.UnixMicro()+beforeYearOne)
	}
	return l.term
}

func (l redisList) keyOf(entry string) string { return entry[len(l.prefix(EndOfTime)):] }

func (l redisList) entry(r Row) string { return l.prefix(r.ActiveAt) + r.Key }

func (l redisList) compare(a, b string) int {
	if l.recent {
		a, b = b, a
	}
	return strings.Compare(a, b)
}

// No UTF-8 text holds this byte.
const redisPastAll = "\xff"

var redisRange = redisdb.Repeatable(`return redis.call('ZRANGE', KEYS[1], unpack(ARGV))`)

// nextEntries merges the buckets' entries. It stops where the first bucket was cut short, since that one may have more.
func (s redisStore) nextEntries(ctx context.Context, l redisList, after string, wanted int) (entries []string, last bool, err error) {
	perBucket := min(2*wanted/redisdb.Buckets+4, wanted)
	args := []any{"(" + after, "(" + l.term + redisPastAll, "BYLEX", "LIMIT", 0, perBucket}
	if l.recent {
		args = []any{"(" + after, "[" + l.term, "BYLEX", "REV", "LIMIT", 0, perBucket}
	}
	calls := make([]redisdb.Call, redisdb.Buckets)
	for bucket := range redisdb.Bucket(redisdb.Buckets) {
		calls[bucket] = redisdb.Call{Keys: []string{s.lists(bucket)}, Args: args}
	}
	replies, err := s.db.RunEach(ctx, redisRange, calls)
	if err != nil {
		return nil, false, err
	}
	var cuts []string
	for _, reply := range replies {
		found, err := reply.Rest()
		if err != nil {
			return nil, false, err
		}
		if entries = append(entries, found...); len(found) == perBucket {
			cuts = append(cuts, found[perBucket-1])
		}
	}
	if slices.SortFunc(entries, l.compare); len(cuts) > 0 {
		entries = entries[:slices.Index(entries, slices.MinFunc(cuts, l.compare))+1]
	}
	return entries[:min(len(entries), wanted)], len(cuts) == 0 && len(entries) <= wanted, nil
}

// walk takes an entry only as a hint, and puts each record where it is now. So a record that moves while a page is read stays on it.
func (s redisStore) walk(ctx context.Context, l redisList, f Filter) ([]Row, error) {
	const spare = 8 // For the entries of saves that are on their way.
	found, after := map[string]Row{}, l.entry(Row{Key: f.AfterKey, ActiveAt: f.AfterActiveAt})
	for {
		entries, last, err := s.nextEntries(ctx, l, after, f.Limit+spare)
		if err != nil {
			return nil, err
		}
		if err := s.gather(ctx, l, entries, found); err != nil {
			return nil, err
		}
		if !last {
			after = entries[len(entries)-1]
		}
		rows := slices.DeleteFunc(slices.SortedFunc(maps.Values(found), f.Compare), func(r Row) bool {
			return !f.Follows(r) || (!last && l.compare(l.entry(r), after) > 0)
		})
		if last || len(rows) >= f.Limit {
			return rows[:min(len(rows), f.Limit)], nil
		}
	}
}

// gather adds the entries' records to found, as far as they belong in the list.
func (s redisStore) gather(ctx context.Context, l redisList, entries []string, found map[string]Row) error {
	candidates := make([]string, len(entries))
	for i, entry := range entries {
		candidates[i] = l.keyOf(entry)
	}
	records, _, err := s.loadEach(ctx, candidates)
	if err != nil {
		return err
	}
	var stale []string
	for i, record := range records {
		belongs := record.Stored && slices.Contains(listsOf(record.Row), l)
		if belongs {
			found[record.Key] = record.Row
		}
		if !belongs || l.entry(record.Row) != entries[i] {
			stale = append(stale, record.Key)
		}
	}
	return s.sweep(ctx, stale...)
}

func (s redisStore) NextTenant(ctx context.Context, after string) (string, error) {
	all := redisList{term: redisTenantLists}
	entries, _, err := s.nextEntries(ctx, all, recentOfTenant(after).term+redisPastAll, 1)
	if err != nil || len(entries) == 0 {
		return "", err
	}
	// The terms of all but the default tenant have the same length.
	tenant, _ := keys.Split(recentOfTenant("any").keyOf(entries[0]))
	return tenant, nil
}

func (s redisStore) OwnerFileBytes(ctx context.Context, tenant, owner string) (total int64, _ error) {
	for f := (Filter{Limit: 500}); ; {
		rows, err := s.walk(ctx, withFilesOfOwner(tenant, owner), f)
		for _, row := range rows {
			total, f.AfterKey = total+row.FileBytes, row.Key
		}
		if len(rows) < f.Limit {
			return total, err
		}
	}
}

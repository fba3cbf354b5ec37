package store

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"aimon.example/sessiond.git/internal/storage/redisdb"
)

var (
	redisPlaces    = redisdb.Repeatable(redisdb.Source(luaFiles, "places"))
	redisEntriesAt = redisdb.Repeatable(redisdb.Source(luaFiles, "entry", "entries_at"))
	redisSetPlaces = redisdb.RepeatableWrites(redisdb.Source(luaFiles, "entry", "set_places"))
)

func (s redisStore) places(bucket redisdb.Bucket) string {
	return s.db.BucketKey("ledger:places", bucket)
}

func redisListed(sessionKey string, e *Entry) string {
	return strconv.Itoa(int(e.List())) + ":" + e.Place(sessionKey)
}

// Each bucket gives about twice its share of the limit. If one has more, the result ends at its last place.
func (s redisStore) Places(ctx context.Context, q PlaceQuery) ([]string, bool, error) {
	args := []any{q.From, q.Before, 2*q.Limit/redisdb.Buckets + 8}
	for _, list := range q.Lists {
		args = append(args, list)
	}
	calls := make([]redisdb.Call, redisdb.Buckets)
	for bucket := range redisdb.Bucket(redisdb.Buckets) {
		calls[bucket] = redisdb.Call{Keys: []string{s.places(bucket)}, Args: args}
	}
	replies, err := s.db.RunEach(ctx, redisPlaces, calls)
	if err != nil {
		return nil, false, err
	}
	var all []string
	var completeFrom string
	for _, reply := range replies {
		for reply.More() {
			var place string
			var lastRead bool
			if err := reply.Scan(&place, &lastRead); err != nil {
				return nil, false, err
			}
			if all = append(all, place); lastRead {
				completeFrom = max(completeFrom, place)
			}
		}
	}
	places, more := q.Greatest(slices.DeleteFunc(all, func(place string) bool { return place < completeFrom }))
	return places, more || completeFrom != "", nil
}

func (s redisStore) EntriesAt(ctx context.Context, places []Place, texts bool) ([]*Entry, error) {
	calls := make([]redisdb.Call, redisdb.Buckets)
	for i, p := range places {
		call := &calls[redisdb.BucketOf(p.SessionKey)]
		if call.Args == nil {
			call.Args = []any{"", texts}
		}
		call.Keys, call.Args = append(call.Keys, s.db.InBucket("ledger:entries", p.SessionKey)), append(call.Args, i, redisdb.Ordered(p.Seq))
	}
	replies, err := s.db.RunEach(ctx, redisEntriesAt, slices.DeleteFunc(calls, func(call redisdb.Call) bool { return call.Keys == nil }))
	entries := make([]*Entry, len(places))
	for _, reply := range replies {
		for reply.More() {
			i, entry, err := scanIndexedEntry(reply)
			if err != nil {
				return nil, err
			}
			entries[i] = entry
		}
	}
	return entries, err
}

// placeRedisEntries is Backfill for Redis, which has no index of the entries that lack a place.
func placeRedisEntries(ctx context.Context, db *redisdb.Client) error {
	return db.ScanBatches(ctx, "ledger:entries:", redisBackfillSessions, redisStore{db: db}.placeSessions)
}

// One round trip of the backfill takes up to this many entries of each of this many sessions.
const (
	redisBackfillEntries  = 100
	redisBackfillSessions = 100
)

// placeSessions takes names of the form {tag}:<session>.
func (s redisStore) placeSessions(ctx context.Context, names []string) error {
	lasts := column(names, func(name string) oldEntry {
		_, sessionKey, _ := strings.Cut(name, ":")
		return oldEntry{new(Entry), sessionKey}
	})
	for len(lasts) > 0 {
		replies, err := s.db.RunEach(ctx, redisList, column(lasts, func(last oldEntry) redisdb.Call {
			return s.call(last.sessionKey, 0, redisdb.Ordered(last.Seq), redisBackfillEntries, false)
		}))
		if err != nil {
			return err
		}
		var writes []redisdb.Call
		var unfinished []oldEntry
		for i, reply := range replies {
			sessionKey := lasts[i].sessionKey
			listed, err := scanEntries(reply)
			entries := column(listed, func(e *Entry) oldEntry { return oldEntry{e, sessionKey} })
			if err := cmp.Or(err, setCreatedAt(entries)); err != nil {
				return err
			}
			args := []any{len(entries)}
			for _, e := range entries {
				args = append(args, redisdb.Ordered(e.Seq), redisListed(sessionKey, e.Entry))
			}
			if writes = append(writes, s.call(sessionKey, args...)); len(entries) == redisBackfillEntries {
				unfinished = append(unfinished, entries[len(entries)-1])
			}
		}
		if _, err := s.db.RunEach(ctx, redisSetPlaces, writes); err != nil {
			return err
		}
		lasts = unfinished
	}
	return nil
}

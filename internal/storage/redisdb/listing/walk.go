package listing

import (
	"context"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"aimon.example/sessiond.git/internal/storage/redisdb"
)

// A Visitor reads the objects with those keys, in order, and returns the ticket of
// each as far as it got. An object may be missing, or lack the terms that were asked for.
type Visitor func(keys []string) (tickets []Ticket, more bool, err error)

// Walk visits, in byte order, the keys after afterKey that may have all the terms. The size
// of a batch is about twice wanted. It reads the entries of the rarest term alone.
func (x Index) Walk(ctx context.Context, terms []Term, afterKey string, wanted int, visit Visitor) error {
	term, err := x.rarest(ctx, terms)
	if err != nil {
		return err
	}
	now, err := x.db.Now(ctx, x.shardOf(afterKey))
	if err != nil {
		return err
	}
	for {
		entries, last, err := x.next(ctx, term, afterKey, 2*wanted/redisdb.Buckets+4)
		if err != nil || len(entries) == 0 {
			return err
		}
		var keys []string
		for _, e := range entries {
			keys = append(keys, e.key)
		}
		keys = slices.Compact(keys)
		tickets, more, err := visit(keys)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if i, _ := slices.BinarySearch(keys, e.key); i < len(tickets) && tickets[i].Stamp() != e.stamp && e.stamp.Abandoned(now) {
				x.Drop(ctx, e.key, Ticket(string(e.stamp)+Join([]Term{term})))
			}
		}
		if last || !more {
			return nil
		}
		afterKey = keys[len(keys)-1]
	}
}

// No UTF-8 text holds this byte.
const pastAllKeys = "\xff"

func (x Index) rarest(ctx context.Context, terms []Term) (Term, error) {
	if len(terms) == 1 {
		return terms[0], nil
	}
	counted, err := x.db.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, term := range terms {
			for bucket := range redisdb.Bucket(redisdb.Buckets) {
				pipe.ZLexCount(ctx, x.db.BucketKey(x.name, bucket), "["+string(term), "("+string(term)+pastAllKeys)
			}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	counts := make([]int64, len(terms))
	for i, count := range counted {
		counts[i/redisdb.Buckets] += count.(*redis.IntCmd).Val()
	}
	return terms[slices.Index(counts, slices.Min(counts))], nil
}

type entry struct {
	key   string
	stamp Stamp
}

var rangeScript = redisdb.Repeatable(`return redis.call('ZRANGE', KEYS[1], ARGV[1], ARGV[2], 'BYLEX', 'LIMIT', 0, ARGV[3])`)

// next merges the shards' next entries. It stops where the first shard was cut short, since that one may have more.
func (x Index) next(ctx context.Context, term Term, afterKey string, perShard int) (entries []entry, last bool, err error) {
	calls := make([]redisdb.Call, redisdb.Buckets)
	for bucket := range redisdb.Bucket(redisdb.Buckets) {
		calls[bucket] = redisdb.Call{
			Keys: []string{x.db.BucketKey(x.name, bucket)},
			Args: []any{"[" + string(term) + afterKey + "\x01", "(" + string(term) + pastAllKeys, perShard},
		}
	}
	shards, err := x.db.RunEach(ctx, rangeScript, calls)
	if err != nil {
		return nil, false, err
	}
	var members, cuts []string
	for _, shard := range shards {
		found, err := shard.Rest()
		if err != nil {
			return nil, false, err
		}
		if members = append(members, found...); len(found) == perShard {
			cuts = append(cuts, found[perShard-1])
		}
	}
	if slices.Sort(members); len(cuts) > 0 {
		members = members[:slices.Index(members, slices.Min(cuts))+1]
	}
	for _, member := range members {
		end := strings.LastIndexByte(member, 0)
		entries = append(entries, entry{key: member[len(term):end], stamp: Stamp(member[end+1:])})
	}
	return entries, len(cuts) == 0, nil
}

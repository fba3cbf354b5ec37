// Package listing is an ordered index of objects that live in other Cluster slots, so
// that no script can change an object and its entries together.
//
// The index is a superset. A writer adds entries first, then stores their Ticket in the
// object, and last drops the entries of the ticket that it replaced. No two tickets
// share an entry, so a slow writer cannot drop those of a later one. Readers check
// each object, and remove what a crash between those steps has left.
package listing

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/storage/redisdb"
)

// A ticket can be stored only for a while, so that a reader can tell abandoned entries from
// those of a write in progress. The gap between these two allows for servers' clocks to differ.
const (
	storeWithin    = 10 * time.Minute
	abandonedAfter = time.Hour
)

// A Term is something that objects can be listed by. It is a digest, so the index holds ids and no other content.
type Term string

// NewTerm returns the term that those parts name together.
func NewTerm(parts ...string) Term {
	digest := sha256.New()
	for _, part := range parts {
		digest.Write([]byte(strconv.Itoa(len(part)) + ":" + part))
	}
	return Term(base64.RawURLEncoding.EncodeToString(digest.Sum(nil)[:12]))
}

// Join returns terms as a Ticket ends with them.
func Join(terms []Term) string {
	var text strings.Builder
	for _, term := range terms {
		text.WriteString(" " + string(term))
	}
	return text.String()
}

// A Ticket names one object's entries: "<stamp> <term> <term>...". The empty one names none.
type Ticket string

// A Stamp is the unique part of a ticket: "<time of issue>-<random>".
type Stamp string

// Stamp returns the ticket's stamp.
func (t Ticket) Stamp() Stamp {
	stamp, _, _ := strings.Cut(string(t), " ")
	return Stamp(stamp)
}

// Has reports whether the ticket lists its object under all the terms.
func (t Ticket) Has(terms []Term) bool {
	return !slices.ContainsFunc(terms, func(term Term) bool { return !strings.Contains(string(t), " "+string(term)) })
}

// Deadline is the time after which a script must refuse to store the ticket.
func (t Ticket) Deadline() string { return redisdb.Time(t.Stamp().IssuedAt().Add(storeWithin)) }

// Abandoned reports whether an object that lacks the stamp, when read after now, will never have it.
func (s Stamp) Abandoned(now time.Time) bool { return now.Sub(s.IssuedAt()) > abandonedAfter }

// IssuedAt returns the time of the index's server when the entries were added.
func (s Stamp) IssuedAt() time.Time {
	text, _, _ := strings.Cut(string(s), "-")
	microseconds, _ := strconv.ParseInt(text, 10, 64)
	return time.UnixMicro(microseconds)
}

// An Index is one sorted set for each bucket, of members "<term><key>\0<stamp>" in text order.
type Index struct {
	db   *redisdb.Client
	name string
}

// New returns the index with that name.
func New(db *redisdb.Client, name string) Index { return Index{db, name} }

func (x Index) shardOf(key string) string { return x.db.BucketKey(x.name, redisdb.BucketOf(key)) }

var addScript = redisdb.Once(`
local key, stamp = arg(), now() .. '-' .. arg()
for term in arg():gmatch('%S+') do
  redis.call('ZADD', KEYS[1], 0, term .. key .. '\0' .. stamp)
end
return {stamp}`)

// Add lists a key under each term.
func (x Index) Add(ctx context.Context, key string, terms []Term) (Ticket, error) {
	if len(terms) == 0 {
		return "", nil
	}
	var stamp string
	err := x.db.Run(ctx, addScript, []string{x.shardOf(key)}, key, rand.Text()[:8], Join(terms)).Scan(&stamp)
	return Ticket(stamp + Join(terms)), err
}

// Adopt lists an object that has no ticket. If a rival has given it one, store returns cas.ErrConflict, which serves as well.
func (x Index) Adopt(ctx context.Context, key string, terms []Term, store func(Ticket) error) error {
	ticket, err := x.Add(ctx, key, terms)
	if err != nil {
		return err
	}
	if err := store(ticket); !errors.Is(err, cas.ErrConflict) {
		return err
	}
	x.Drop(ctx, key, ticket)
	return nil
}

var restoreScript = redisdb.RepeatableWrites(`
for _, member in ipairs(ARGV) do
  redis.call('ZADD', KEYS[1], 0, member)
end
return {}`)

// Restore adds the entries of a ticket that an object has, in case the index has lost them.
func (x Index) Restore(ctx context.Context, key string, ticket Ticket) error {
	return x.db.Run(ctx, restoreScript, []string{x.shardOf(key)}, ticket.members(key)...).Err()
}

// Drop removes the entries of a ticket that its object does not have, and never will.
// It reports no failure, which would only leave the work to a reader.
func (x Index) Drop(ctx context.Context, key string, ticket Ticket) {
	if ticket != "" {
		x.db.ZRem(ctx, x.shardOf(key), ticket.members(key)...)
	}
}

func (t Ticket) members(key string) (members []any) {
	for _, term := range strings.Fields(string(t))[1:] {
		members = append(members, term+key+"\x00"+string(t.Stamp()))
	}
	return members
}

package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/storage/redisdb/listing"
)

// The lists by recency and by owner are in other Cluster slots than the records, so they are kept as a superset.
// A save first takes a ticket, which adds the entries that the record will need. Once it has applied, it drops the
// tickets that were there before its own: their saves loaded the record earlier, so they are replaced or will conflict.
// Unlike package listing, this keeps a session's tickets beside their entries, so all that a crash has left can be found.
var (
	redisAddTicket        = redisdb.Once(redisdb.Source(luaFiles, "ticket", "ticket_add"))
	redisAddFreeingTicket = redisdb.OnceEvenIfFull(redisdb.Source(luaFiles, "ticket", "ticket_add"))
	redisDropTickets      = redisdb.RepeatableWrites(redisdb.Source(luaFiles, "ticket", "ticket_drop"))
	redisTickets          = redisdb.Repeatable(redisdb.Source(luaFiles, "ticket") + "return held")
)

func (s redisStore) lists(bucket redisdb.Bucket) string {
	return s.db.BucketKey("session:lists", bucket)
}

func (s redisStore) ticketCall(key string, tickets ...string) redisdb.Call {
	bucket := redisdb.BucketOf(key)
	call := redisdb.Call{Keys: []string{s.lists(bucket), s.db.BucketKey("session:list-tickets", bucket)}, Args: []any{key}}
	for _, ticket := range tickets {
		call.Args = append(call.Args, ticket)
	}
	return call
}

// ticketFor takes a row with the revision that was loaded.
func ticketFor(r Row, stamp string) string {
	return fmt.Sprintf("%s %d %s", stamp, r.Revision, strings.Join(prefixesOf(r), " "))
}

// takeTicket returns no ticket for a save that leaves the record's entries as they are, or leaves it none.
func (s redisStore) takeTicket(ctx context.Context, u Update) (ticket string, earlier []string, err error) {
	if u.Row.Erased || (u.OnlyProgress && u.Row.Revision != 0) {
		return "", nil, nil
	}
	script, call := redisAddTicket, s.ticketCall(u.Row.Key, ticketFor(u.Row, "~-"+rand.Text()[:8]))
	if u.onlyFrees() {
		script = redisAddFreeingTicket
	}
	tickets, err := s.db.Run(ctx, script, call.Keys, call.Args...).Rest()
	if err != nil {
		return "", nil, err
	}
	return tickets[0], tickets[1:], nil
}

// dropTickets waits for no replica and reports no failure, which would only leave the work to sweep.
func (s redisStore) dropTickets(ctx context.Context, key string, tickets ...string) {
	if len(tickets) > 0 && tickets[0] != "" {
		call := s.ticketCall(key, tickets...)
		s.unconfirmed.Run(ctx, redisDropTickets, call.Keys, call.Args...)
	}
}

// sweep drops the tickets that the records do not need, and never will.
func (s redisStore) sweep(ctx context.Context, keys ...string) error {
	calls := make([]redisdb.Call, len(keys))
	for i, key := range keys {
		calls[i] = s.ticketCall(key)
	}
	replies, err := s.db.RunEach(ctx, redisTickets, calls)
	if err != nil || !slices.ContainsFunc(replies, (*redisdb.Reply).More) {
		return err
	}
	// The records are read second, so that each is at least as new as what a ticket's save loaded.
	records, _, err := s.loadEach(ctx, keys)
	if err != nil {
		return err
	}
	var drops []redisdb.Call
	for i, record := range records {
		tickets, err := replies[i].Rest()
		if err != nil {
			return err
		}
		if tickets = slices.DeleteFunc(tickets, record.mayNeed); len(tickets) > 0 {
			drops = append(drops, s.ticketCall(record.Key, tickets...))
		}
	}
	_, err = s.db.RunEach(ctx, redisDropTickets, drops)
	return err
}

// mayNeed reports whether a ticket lists the record as it is, or is that of a save which may be on its way.
func (found Snapshot) mayNeed(ticket string) bool {
	stamp, rest, _ := strings.Cut(ticket, " ")
	loaded, prefixes, _ := strings.Cut(rest, " ")
	return (found.Stored && prefixes == strings.Join(prefixesOf(found.Row), " ")) ||
		(loaded == strconv.FormatInt(found.Revision, 10) && !listing.Stamp(stamp).Abandoned(found.Now))
}

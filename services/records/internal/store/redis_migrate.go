package store

import (
	"context"
	"fmt"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/internal/storage/redisdb/listing"
)

// RedisSteps holds the work of the Redis migrations.
var RedisSteps = map[int]backend.RedisStep{1: listForeignRecords, 2: redisdb.CreateMarkers, 4: listByRecency}

var redisListForeign = redisdb.Once(redisdb.Source(luaFiles, "list_foreign"))

func listForeignRecords(ctx context.Context, db *redisdb.Client) error {
	s := newRedisStore(db, db)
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

const redisMigrationBatch = 500

func listByRecency(ctx context.Context, db *redisdb.Client) error {
	return db.ScanBatches(ctx, redisRecords, redisMigrationBatch, newRedisStore(db, db).giveTickets)
}

// giveTickets uses one stamp for all, so a repeat adds nothing.
func (s redisStore) giveTickets(ctx context.Context, keys []string) error {
	records, listed, err := s.loadEach(ctx, keys)
	if err != nil {
		return err
	}
	var calls []redisdb.Call
	for i, record := range records {
		// A foreign record that has come since the first migration has no time yet.
		if record.Foreign() && listed[i] == "" {
			if err := s.listForeign(ctx, record.Key); err != nil {
				return fmt.Errorf("index the record %q: %w", record.Key, err)
			}
			if record, err = s.Load(ctx, record.Key, Brief); err != nil {
				return err
			}
		}
		if record.Stored && !record.Erased {
			calls = append(calls, s.ticketCall(record.Key, ticketFor(record.Row, "0-0")))
		}
	}
	_, err = s.db.RunEach(ctx, redisAddTicket, calls)
	return err
}

package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

var (
	postgresPlaces    = postgresSQL.Statement("places")
	postgresEntriesAt = postgresSQL.Statement("entries_at")
	postgresUnplaced  = postgresSQL.Statement("unplaced")
	postgresSetPlaces = postgresSQL.Statement("set_places")
)

func (s postgresStore) Places(ctx context.Context, q PlaceQuery) ([]string, bool, error) {
	rows, err := s.db.Query(ctx, postgresPlaces, q.Lists, q.From, q.Before, q.Limit+1)
	if err != nil {
		return nil, false, err
	}
	places, err := pgx.CollectRows(rows, pgx.RowTo[string])
	places, more := q.Greatest(places)
	return places, more, err
}

func (s postgresStore) EntriesAt(ctx context.Context, places []Place, texts bool) ([]*Entry, error) {
	rows, err := s.db.Query(ctx, postgresEntriesAt,
		column(places, func(p Place) string { return p.SessionKey }), column(places, func(p Place) int64 { return p.Seq }), texts)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	entries := make([]*Entry, len(places))
	for rows.Next() {
		i, entry, err := scanIndexedEntry(rows)
		if err != nil {
			return nil, err
		}
		entry.IdempotencyKey, entries[i] = unscopedKey(places[i].SessionKey, entry.IdempotencyKey), entry
	}
	return entries, rows.Err()
}

func (s postgresStore) unplaced(ctx context.Context, last oldEntry, limit int) ([]oldEntry, error) {
	rows, err := s.db.Query(ctx, postgresUnplaced, last.Seq, last.sessionKey, limit)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (oldEntry, error) { return scanOldEntry(row) })
}

func (s postgresStore) setPlaces(ctx context.Context, entries []oldEntry) error {
	_, err := s.db.Exec(ctx, postgresSetPlaces,
		column(entries, func(e oldEntry) string { return e.IdempotencyKey }), column(entries, func(e oldEntry) string { return e.Place(e.sessionKey) }))
	return err
}

package store

import (
	"context"
	"encoding/json"

	"aimon.example/sessiond.git/internal/storage/backend"
)

var (
	sqlitePlaces    = sqliteSQL.Statement("places")
	sqliteEntriesAt = sqliteSQL.Statement("entries_at")
	sqliteUnplaced  = sqliteSQL.Statement("unplaced")
	sqliteSetPlace  = sqliteSQL.Statement("set_place")
)

func (s sqliteStore) Places(ctx context.Context, q PlaceQuery) (places []string, more bool, err error) {
	scan := func(row backend.Row) error {
		places = append(places, "")
		return row.Scan(&places[len(places)-1])
	}
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) (err error) {
		for i := 0; err == nil && i < len(q.Lists); i++ {
			err = tx.Query(scan, sqlitePlaces, q.Lists[i], q.From, q.Before, q.Limit+1)
		}
		return err
	})
	places, more = q.Greatest(places)
	return places, more, err
}

func (s sqliteStore) EntriesAt(ctx context.Context, places []Place, texts bool) ([]*Entry, error) {
	array, err := json.Marshal(column(places, func(p Place) []any { return []any{p.SessionKey, p.Seq} }))
	if err != nil {
		return nil, err
	}
	entries := make([]*Entry, len(places))
	return entries, s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.Query(func(row backend.Row) error {
			i, entry, err := scanIndexedEntry(row)
			entries[i] = entry
			return err
		}, sqliteEntriesAt, string(array), texts)
	})
}

func (s sqliteStore) unplaced(ctx context.Context, _ oldEntry, limit int) (entries []oldEntry, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.Query(func(row backend.Row) error {
			entry, err := scanOldEntry(row)
			entries = append(entries, entry)
			return err
		}, sqliteUnplaced, limit)
	})
	return entries, err
}

func (s sqliteStore) setPlaces(ctx context.Context, entries []oldEntry) error {
	return s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		for _, e := range entries {
			if _, err := tx.Exec(sqliteSetPlace, e.sessionKey, e.Seq, e.Place(e.sessionKey)); err != nil {
				return err
			}
		}
		return nil
	})
}

package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"aimon.example/sessiond.git/internal/storage/backend"
)

func (s sqliteStore) List(ctx context.Context, f Filter) (rows []Row, err error) {
	var labels map[string]string
	if f.Labels != "" {
		if err := json.Unmarshal([]byte(f.Labels), &labels); err != nil {
			return nil, err
		}
	}
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		if len(labels) > 0 {
			rows, err = searchSQLite(tx, f, labels)
		} else {
			rows, err = listSQLite(tx, f)
		}
		return err
	})
	return rows, err
}

func listSQLite(tx *backend.SQLiteTx, f Filter) (rows []Row, err error) {
	query, args := sqliteListOfTenant, []any{f.AfterKey, f.Limit, f.Tenant}
	switch {
	case f.Recent && f.Owner != "":
		query, args = sqliteRecentOfOwner, append(args, f.AfterActiveAt.UnixMicro(), f.Owner)
	case f.Recent:
		query, args = sqliteRecentOfTenant, append(args, f.AfterActiveAt.UnixMicro())
	case f.Owner != "":
		query, args = sqliteListOfOwner, append(args, f.Owner)
	case f.Agent != "":
		query, args = sqliteListOfAgent, append(args, f.Agent)
	}
	err = tx.Query(func(row backend.Row) error {
		r, err := scanSQLiteRow(row)
		rows = append(rows, r)
		return err
	}, query, args...)
	return rows, err
}

type rowQuerier interface {
	QueryRow(query string, args ...any) backend.Row
}

// searchSQLite lets each condition in turn skip ahead to its next key, until all stop at the same one.
// So the rarest condition bounds the work. A join would need statistics to know which that is.
func searchSQLite(tx rowQuerier, f Filter, labels map[string]string) (rows []Row, err error) {
	var conditions []func(from string) backend.Row
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		conditions = append(conditions, func(from string) backend.Row {
			return tx.QueryRow(sqliteNextWithLabel, f.Tenant, name, labels[name], from)
		})
	}
	if f.Agent != "" {
		conditions = append(conditions, func(from string) backend.Row { return tx.QueryRow(sqliteNextOfAgent, f.Tenant, f.Agent, from) })
	}

	const least = "\x00" // Added to a key, it gives the least text that sorts after it.
	key, met := f.AfterKey+least, 0
	for i := 0; len(rows) < f.Limit; i++ {
		var next string
		switch err := conditions[i%len(conditions)](key).Scan(&next); {
		case errors.Is(err, sql.ErrNoRows):
			return rows, nil
		case err != nil:
			return nil, err
		case next != key:
			key, met = next, 0
		}
		if met++; met == len(conditions) {
			row, err := scanSQLiteRow(tx.QueryRow(sqliteLoad, key))
			if err != nil {
				return nil, err
			}
			rows, key = append(rows, row), key+least
		}
	}
	return rows, nil
}

func (s sqliteStore) NextTenant(ctx context.Context, after string) (tenant string, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error { return tx.QueryRow(sqliteNextTenant, after).Scan(&tenant) })
	return tenant, err
}

func (s sqliteStore) OwnerFileBytes(ctx context.Context, tenant, owner string) (total int64, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error { return tx.QueryRow(sqliteOwnerFileBytes, tenant, owner).Scan(&total) })
	return total, err
}

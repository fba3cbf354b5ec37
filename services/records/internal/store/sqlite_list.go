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
	if f.Labels != "" && !f.AllTenants {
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
	query := `SELECT ` + sqliteRow + ` FROM session_record WHERE NOT erased AND session_id > ?`
	args := []any{f.AfterKey}
	if !f.AllTenants {
		query += ` AND tenant = ?`
		args = append(args, f.Tenant)
	}
	if f.Agent != "" {
		query += ` AND agent_ref = ?`
		args = append(args, f.Agent)
	}
	err = tx.Query(func(row backend.Row) error {
		r, err := scanSQLiteRow(row)
		rows = append(rows, r)
		return err
	}, query+` ORDER BY session_id LIMIT ?`, append(args, f.Limit)...)
	return rows, err
}

type rowQuerier interface {
	QueryRow(query string, args ...any) backend.Row
}

// Each of these finds the first key, from a given one, that meets one condition.
const (
	sqliteNextWithLabel = `SELECT session_id FROM session_label
		WHERE tenant = ? AND name = ? AND value = ? AND session_id >= ? ORDER BY session_id LIMIT 1`
	sqliteNextOfAgent = `SELECT session_id FROM session_record INDEXED BY session_record_agent_idx
		WHERE NOT erased AND tenant = ? AND agent_ref = ? AND session_id >= ? ORDER BY session_id LIMIT 1`
)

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

package store

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"time"

	"aimon.example/sessiond.git/internal/storage/backend"
)

//go:embed sql/sqlite_values.sql
var sqliteValuesFile string

var (
	sqliteValuesSQL = backend.ParseSQL(sqliteValuesFile)

	sqliteValue              = sqliteValuesSQL.Statement("value")
	sqlitePutValue           = sqliteValuesSQL.Statement("put_value")
	sqliteValueSizes         = sqliteValuesSQL.Statement("value_sizes")
	sqliteValues             = sqliteValuesSQL.Statement("values")
	sqliteRemoveValue        = sqliteValuesSQL.Statement("remove_value")
	sqliteStatValue          = sqliteValuesSQL.Statement("stat_value")
	sqliteNames              = sqliteValuesSQL.Statement("names")
	sqliteNamesInReverse     = sqliteValuesSQL.Statement("names_in_reverse")
	sqliteNextGroup          = sqliteValuesSQL.Statement("next_group")
	sqliteEraseValues        = sqliteValuesSQL.Statement("erase_values")
	sqliteRemoveExpiredGroup = sqliteValuesSQL.Statement("remove_expired_group")
)

func scanSQLiteValue(row backend.Row, group string) (Value, error) {
	v := Value{Group: group}
	var expiry sql.NullInt64
	err := row.Scan(&v.Name, &v.Position, &expiry, &v.Body)
	if expiry.Valid {
		v.ExpiresAt = time.UnixMicro(expiry.Int64)
	}
	return v, err
}

func saveSQLiteValues(tx *backend.SQLiteTx, u Update) error {
	for _, v := range u.Removed {
		if _, err := tx.Exec(sqliteRemoveValue, u.Row.Key, v.Group, v.Name); err != nil {
			return err
		}
	}
	for _, v := range u.Values {
		expiry := sql.NullInt64{Int64: v.ExpiresAt.UnixMicro(), Valid: !v.ExpiresAt.IsZero()}
		if _, err := tx.Exec(sqlitePutValue, u.Row.Key, v.Group, v.Name, v.Position, expiry, v.Body); err != nil {
			return err
		}
	}
	return nil
}

func (s sqliteStore) LoadWithValue(ctx context.Context, key, group, name string) (found Snapshot, value *Value, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		if found, err = loadSQLiteRow(tx, key); err != nil {
			return err
		}
		v, err := scanSQLiteValue(tx.QueryRow(sqliteValue, key, group, name), group)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		value = &v
		return err
	})
	return found, value, err
}

func (s sqliteStore) Values(ctx context.Context, key string, q ValueQuery) (values []Value, more bool, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		var sizes []int64
		err := tx.Query(func(row backend.Row) error {
			sizes = append(sizes, 0)
			return row.Scan(&sizes[len(sizes)-1])
		}, sqliteValueSizes, key, q.Group, q.AfterPosition, q.Limit+1)
		count := q.Fit(sizes)
		if more = count < len(sizes); err != nil || count == 0 {
			return err
		}
		return tx.Query(func(row backend.Row) error {
			v, err := scanSQLiteValue(row, q.Group)
			values = append(values, v)
			return err
		}, sqliteValues, key, q.Group, q.AfterPosition, count)
	})
	return values, more, err
}

func (s sqliteStore) ValuesByName(ctx context.Context, key string, q NameQuery) (values []Value, more bool, err error) {
	query := sqliteNames
	if q.Reverse {
		query = sqliteNamesInReverse
	}
	from, to := q.Range()
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		var names []string
		var sizes []int64
		err := tx.Query(func(row backend.Row) error {
			names, sizes = append(names, ""), append(sizes, 0)
			return row.Scan(&names[len(names)-1], &sizes[len(sizes)-1])
		}, query, key, q.Group, from, to, q.AfterPosition, q.Limit+1)
		values = make([]Value, q.Fit(sizes))
		more = len(values) < len(names)
		for i := 0; i < len(values) && err == nil; i++ {
			values[i], err = scanSQLiteValue(tx.QueryRow(sqliteValue, key, q.Group, names[i]), q.Group)
		}
		return err
	})
	return values, more, err
}

func (s sqliteStore) StatValues(ctx context.Context, key, group string, names []string) (map[string]ValueStat, error) {
	stats := map[string]ValueStat{}
	err := s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		for _, name := range names {
			var stat ValueStat
			if err := tx.QueryRow(sqliteStatValue, key, group, name).Scan(&stat.Position, &stat.Size); err == nil {
				stats[name] = stat
			} else if !errors.Is(err, sql.ErrNoRows) {
				return err
			}
		}
		return nil
	})
	return stats, err
}

func (s sqliteStore) NextGroup(ctx context.Context, key, after string) (group string, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error { return tx.QueryRow(sqliteNextGroup, key, after).Scan(&group) })
	return group, err
}

func (s sqliteStore) EraseValues(ctx context.Context, key string, throughPosition int64) (more bool, err error) {
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		erased, err := tx.Exec(sqliteEraseValues, key, throughPosition, eraseBatch)
		more = erased == eraseBatch
		return err
	})
	return more, err
}

func (s sqliteStore) RemoveExpired(ctx context.Context, limit int) (int, error) {
	return inChunks(limit, func(limit int) (removed int, err error) {
		err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
			for ; removed < limit; removed++ {
				if rows, err := tx.Exec(sqliteRemoveExpiredGroup, tx.Now.UnixMicro()); err != nil || rows == 0 {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return 0, err
		}
		return removed, nil
	})
}

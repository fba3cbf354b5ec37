package store

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"aimon.example/sessiond.git/internal/storage/backend"
)

var (
	postgresLoadWithValue   = postgresStatement("load_with_value")
	postgresValuesByName    = postgresStatement("values_by_name")
	postgresValuesInReverse = postgresStatement("values_in_reverse")
	postgresStatValues      = postgresStatement("stat_values")
	postgresValues          = postgresStatement("values")
	postgresNextGroup       = postgresStatement("next_group")
	postgresEraseValues     = postgresStatement("erase_values")
	postgresRemoveExpired   = postgresStatement("remove_expired")
)

func postgresExpiry(v Value) pgtype.Timestamptz {
	return pgtype.Timestamptz{Time: v.ExpiresAt, Valid: !v.ExpiresAt.IsZero()}
}

func postgresValueColumns(values []Value) backend.Children {
	n := len(values)
	groups, names, positions, expiries, bodies := make([]string, n), make([]string, n), make([]int64, n), make([]pgtype.Timestamptz, n), make([][]byte, n)
	for i, v := range values {
		groups[i], names[i], positions[i], expiries[i], bodies[i] = v.Group, v.Name, v.Position, postgresExpiry(v), v.Body
	}
	return backend.Children{groups, names, positions, expiries, bodies}
}

func postgresKeyColumns(keys []ValueKey) backend.Children {
	groups, names := make([]string, len(keys)), make([]string, len(keys))
	for i, key := range keys {
		groups[i], names[i] = key.Group, key.Name
	}
	return backend.Children{groups, names}
}

func (s postgresStore) LoadWithValue(ctx context.Context, key, group, name string) (Snapshot, *Value, error) {
	found, v := Snapshot{Row: Row{Key: key}}, Value{Group: group, Name: name}
	var expiry pgtype.Timestamptz
	err := s.db.ReadSetRow(ctx, postgresLoadWithValue, key, group, name).Scan(append(postgresRowFields(&found.Row),
		&found.Transcript, &found.Now, &v.Position, &expiry, &v.Body)...)
	if err != nil || v.Position == 0 {
		return found, nil, err
	}
	v.ExpiresAt = expiry.Time
	return found, &v, nil
}

// postgresValueScanner also sets more, which the last row decides.
func postgresValueScanner(group string, more *bool) func(backend.Row) (Value, error) {
	v := Value{Group: group}
	var expiry pgtype.Timestamptz
	fields := []any{&v.Name, &v.Position, &expiry, &v.Body, more}
	return func(row backend.Row) (Value, error) {
		err := row.Scan(fields...)
		v.ExpiresAt = expiry.Time
		return v, err
	}
}

func (s postgresStore) Values(ctx context.Context, key string, q ValueQuery) (values []Value, more bool, err error) {
	values, err = backend.ReadSetRows(ctx, s.db, postgresValueScanner(q.Group, &more), postgresValues, key, q.Group, q.AfterPosition, int64(q.Limit), q.MaxBytes)
	return values, more, err
}

func (s postgresStore) ValuesByName(ctx context.Context, key string, q NameQuery) (values []Value, more bool, err error) {
	query, scan := postgresValuesByName, postgresValueScanner(q.Group, &more)
	if q.Reverse {
		query = postgresValuesInReverse
	}
	from, to := q.Range()
	err = s.db.ReadRows(ctx, func(rows pgx.Rows) (err error) {
		values, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (Value, error) { return scan(row) })
		return err
	}, query, key, q.Group, from, to, q.AfterPosition, q.Limit, q.MaxBytes)
	return values, more, err
}

func (s postgresStore) StatValues(ctx context.Context, key, group string, names []string) (stats map[string]ValueStat, err error) {
	err = s.db.ReadRows(ctx, func(rows pgx.Rows) error {
		var name string
		var stat ValueStat
		stats = map[string]ValueStat{}
		_, err := pgx.ForEachRow(rows, []any{&name, &stat.Position, &stat.Size}, func() error {
			stats[name] = stat
			return nil
		})
		return err
	}, postgresStatValues, key, group, names)
	return stats, err
}

func (s postgresStore) NextGroup(ctx context.Context, key, after string) (group string, err error) {
	err = s.db.ReadRow(ctx, postgresNextGroup, key, after).Scan(&group)
	return group, err
}

func (s postgresStore) EraseValues(ctx context.Context, key string, throughPosition int64) (more bool, err error) {
	var chosen int
	lock := backend.RowLock{Table: "session_value", Key: key, Drops: eraseBatch}
	err = s.db.WriteRow(ctx, lock, postgresEraseValues, key, throughPosition, eraseBatch).Scan(&chosen)
	return chosen == eraseBatch, err
}

func (s postgresStore) RemoveExpired(ctx context.Context, limit int) (int, error) {
	return inChunks(limit, func(limit int) (removed int, err error) {
		err = s.db.QueryRow(ctx, postgresRemoveExpired, limit).Scan(&removed)
		return removed, err
	})
}

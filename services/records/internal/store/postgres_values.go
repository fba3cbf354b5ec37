package store

import (
	"context"
	_ "embed"

	"github.com/jackc/pgx/v5/pgtype"

	"aimon.example/sessiond.git/internal/storage/backend"
)

//go:embed sql/postgres_values.sql
var postgresValuesFile string

var (
	postgresValuesSQL = backend.ParseSQL(postgresValuesFile)

	postgresLoadWithValue     = postgresValuesSQL.Statement("load_with_value")
	postgresUpdateWithValue   = postgresValuesSQL.Statement("update_with_value")
	postgresCreateWithValues  = postgresValuesSQL.Statement("create_with_values")
	postgresRewriteWithValues = postgresValuesSQL.Statement("rewrite_with_values")
	postgresValues            = postgresValuesSQL.Statement("values")
	postgresNextGroup         = postgresValuesSQL.Statement("next_group")
	postgresEraseValues       = postgresValuesSQL.Statement("erase_values")
	postgresRemoveExpired     = postgresValuesSQL.Statement("remove_expired")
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

func (s postgresStore) Values(ctx context.Context, key string, q ValueQuery) (values []Value, more bool, err error) {
	v := Value{Group: q.Group}
	var expiry pgtype.Timestamptz
	fields := []any{&v.Name, &v.Position, &expiry, &v.Body, &more}
	values, err = backend.ReadSetRows(ctx, s.db, func(row backend.Row) (Value, error) {
		err := row.Scan(fields...)
		v.ExpiresAt = expiry.Time
		return v, err
	}, postgresValues, key, q.Group, q.AfterPosition, int64(q.Limit), q.MaxBytes)
	return values, more, err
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

package store

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"time"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
)

//go:embed sql/sqlite.sql
var sqliteFile string

var (
	sqliteSQL           = backend.ParseSQL(sqliteFile)
	sqliteLoad          = sqliteSQL.Statement("load")
	sqliteSave          = sqliteSQL.Statement("save")
	sqliteCountReady    = sqliteSQL.Statement("count_ready")
	sqliteTakeReady     = sqliteSQL.Statement("take_ready")
	sqliteDequeue       = sqliteSQL.Statement("dequeue")
	sqliteRemoveExpired = sqliteSQL.Statement("remove_expired")
)

type sqliteStore struct{ db *backend.SQLite }

func (s sqliteStore) Load(ctx context.Context, sessionKey string) (l Snapshot, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		var queuedAt, readyAt, expiresAt sql.NullInt64
		err := tx.QueryRow(sqliteLoad, sessionKey).Scan(&l.Revision, &l.Generation, &l.AgentKey, &queuedAt, &readyAt, &expiresAt)
		l.Now, l.QueuedAt, l.ReadyAt, l.ExpiresAt = tx.Now, fromMicros(queuedAt), fromMicros(readyAt), fromMicros(expiresAt)
		return ignoreNoRows(err)
	})
	return l, err
}

func (s sqliteStore) Save(ctx context.Context, sessionKey string, loaded, next Mailbox) error {
	return s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		saved, err := tx.Exec(sqliteSave, sessionKey, loaded.Revision, next.Revision, next.Generation, next.AgentKey,
			toMicros(next.QueuedAt), toMicros(next.ReadyAt), toMicros(next.ExpiresAt))
		return cas.Outcome(saved > 0, err)
	})
}

func (s sqliteStore) CountReady(ctx context.Context, agentKey string, limit int) (count int, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.QueryRow(sqliteCountReady, agentKey, tx.Now.UnixMicro(), limit).Scan(&count)
	})
	return count, err
}

func (s sqliteStore) TakeReady(ctx context.Context, agentKey string, hideFor time.Duration, revision int64) (sessionKey string, generation int64, err error) {
	// Looking first keeps idle workers out of the queue for the one writing connection.
	if ready, err := s.CountReady(ctx, agentKey, 1); err != nil || ready == 0 {
		return "", 0, err
	}
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		return tx.QueryRow(sqliteTakeReady, agentKey, tx.Now.UnixMicro(), tx.Now.Add(hideFor).UnixMicro(), revision).Scan(&sessionKey, &generation)
	})
	return sessionKey, generation, ignoreNoRows(err)
}

func (s sqliteStore) Dequeue(ctx context.Context, sessionKey string, expected, revision int64, keep time.Duration) error {
	return s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		_, err := tx.Exec(sqliteDequeue, sessionKey, expected, revision, tx.Now.Add(keep).UnixMicro())
		return err
	})
}

// EraseForeign has nothing to do, since no other implementation uses SQLite.
func (sqliteStore) EraseForeign(context.Context, string) error { return nil }

func (s sqliteStore) RemoveExpired(ctx context.Context, limit int) (removed int, err error) {
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		changed, err := tx.Exec(sqliteRemoveExpired, tx.Now.UnixMicro(), limit)
		removed = int(changed)
		return err
	})
	return removed, err
}

func ignoreNoRows(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

func toMicros(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixMicro(), Valid: !t.IsZero()}
}

func fromMicros(micros sql.NullInt64) time.Time {
	if !micros.Valid {
		return time.Time{}
	}
	return time.UnixMicro(micros.Int64)
}

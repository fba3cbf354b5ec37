package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"aimon.example/sessiond.git/internal/storage/backend"
)

type sqliteStore struct{ db *backend.SQLite }

const sqliteLease = `conversation_id, holder_id, fencing_token, lease_expires_at`

func (s sqliteStore) TryAcquire(ctx context.Context, sessionKey, holderID string, ttl time.Duration) (lease *Lease, err error) {
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		// The row outlives its lease, so its token doubles as the counter.
		lease, err = scanSQLite(tx, `
			INSERT INTO conversation_lock (conversation_id, holder_id, fencing_token, lease_expires_at) VALUES (?1, ?2, 1, ?3)
			ON CONFLICT DO UPDATE SET holder_id = ?2, fencing_token = fencing_token + 1, lease_expires_at = ?3
			WHERE holder_id IS NULL OR lease_expires_at <= ?4
			RETURNING `+sqliteLease, sessionKey, holderID, tx.Now.Add(ttl).UnixMicro(), tx.Now.UnixMicro())
		return err
	})
	return lease, err
}

func (s sqliteStore) FindHolder(ctx context.Context, sessionKey string) (*Lease, error) {
	return s.find(ctx, `conversation_id = ? AND holder_id IS NOT NULL`, sessionKey)
}

func (s sqliteStore) FindHeld(ctx context.Context, holderID string) (*Lease, error) {
	return s.find(ctx, `holder_id = ?`, holderID)
}

func (s sqliteStore) find(ctx context.Context, condition, value string) (lease *Lease, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		lease, err = scanSQLite(tx, `SELECT `+sqliteLease+` FROM conversation_lock WHERE `+condition+` AND lease_expires_at > ?`,
			value, tx.Now.UnixMicro())
		return err
	})
	return lease, err
}

func scanSQLite(tx *backend.SQLiteTx, query string, args ...any) (*Lease, error) {
	lease := Lease{Now: tx.Now}
	var expiresAt int64
	err := tx.QueryRow(query, args...).Scan(&lease.SessionKey, &lease.HolderID, &lease.Token, &expiresAt)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	lease.ExpiresAt = time.UnixMicro(expiresAt)
	return &lease, err
}

func (s sqliteStore) Extend(ctx context.Context, sessionKey, holderID string, ttl time.Duration) (extended bool, err error) {
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		changed, err := tx.Exec(`UPDATE conversation_lock SET lease_expires_at = ?
			WHERE conversation_id = ? AND holder_id = ? AND lease_expires_at > ?`,
			tx.Now.Add(ttl).UnixMicro(), sessionKey, holderID, tx.Now.UnixMicro())
		extended = changed == 1
		return err
	})
	return extended, err
}

func (s sqliteStore) Release(ctx context.Context, sessionKey, holderID string) error {
	return s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		_, err := tx.Exec(`UPDATE conversation_lock SET holder_id = NULL WHERE conversation_id = ? AND holder_id = ?`, sessionKey, holderID)
		return err
	})
}

func (s sqliteStore) RemoveExpired(ctx context.Context, limit int) (removed int, err error) {
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		changed, err := tx.Exec(`UPDATE conversation_lock SET holder_id = NULL WHERE conversation_id IN (
			SELECT conversation_id FROM conversation_lock WHERE holder_id IS NOT NULL AND lease_expires_at <= ? LIMIT ?)`,
			tx.Now.UnixMicro(), limit)
		removed = int(changed)
		return err
	})
	return removed, err
}

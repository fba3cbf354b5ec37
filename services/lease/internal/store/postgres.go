package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"aimon.example/sessiond.git/internal/storage/backend"
)

// postgresStore reads clock_timestamp(), not now(): a statement that has waited
// for a row lock must not judge expiry by the time at which it began.
type postgresStore struct{ db *backend.Postgres }

const postgresLease = `conversation_id, holder_id, fencing_token, lease_expires_at, clock_timestamp()`

// The counter's row lock orders rival acquirers, so the winner's token is the highest.
// The NOT EXISTS only spares a write while the lease is plainly held.
const postgresAcquire = `
WITH issued AS (
  INSERT INTO conversation_lock_fence AS fence (conversation_id, next_token)
  SELECT $1, 2 WHERE NOT EXISTS (
    SELECT FROM conversation_lock WHERE conversation_id = $1 AND lease_expires_at > clock_timestamp())
  ON CONFLICT (conversation_id) DO UPDATE SET next_token = fence.next_token + 1
  RETURNING next_token - 1 AS token
)
INSERT INTO conversation_lock AS held (conversation_id, holder_id, fencing_token, acquired_at, lease_expires_at)
SELECT $1, $2, token, clock_timestamp(), clock_timestamp() + $3::interval FROM issued
ON CONFLICT (conversation_id) DO UPDATE
  SET holder_id = excluded.holder_id, fencing_token = excluded.fencing_token,
      acquired_at = excluded.acquired_at, lease_expires_at = excluded.lease_expires_at
  WHERE held.lease_expires_at <= clock_timestamp()
RETURNING ` + postgresLease

func (s postgresStore) TryAcquire(ctx context.Context, sessionKey, holderID string, ttl time.Duration) (*Lease, error) {
	return scanPostgresLease(s.db.WriteRow(ctx, postgresLock(sessionKey), postgresAcquire, sessionKey, holderID, ttl))
}

func (s postgresStore) FindHolder(ctx context.Context, sessionKey string) (*Lease, error) {
	return scanPostgresLease(s.db.ReadRow(ctx, `SELECT `+postgresLease+` FROM conversation_lock
		WHERE conversation_id = $1 AND lease_expires_at > clock_timestamp()`, sessionKey))
}

func (s postgresStore) FindHeld(ctx context.Context, holderID string) (*Lease, error) {
	return scanPostgresLease(s.db.ReadRow(ctx, `SELECT `+postgresLease+` FROM conversation_lock
		WHERE holder_id = $1 AND lease_expires_at > clock_timestamp() LIMIT 1`, holderID))
}

func postgresLock(sessionKey string) backend.RowLock {
	return backend.RowLock{Table: "conversation_lock", Key: sessionKey}
}

func scanPostgresLease(row pgx.Row) (*Lease, error) {
	var l Lease
	err := row.Scan(&l.SessionKey, &l.HolderID, &l.Token, &l.ExpiresAt, &l.Now)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return &l, err
}

func (s postgresStore) Extend(ctx context.Context, sessionKey, holderID string, ttl time.Duration) (bool, error) {
	return s.db.WriteIf(ctx, postgresLock(sessionKey), `UPDATE conversation_lock SET lease_expires_at = clock_timestamp() + $3::interval
		WHERE conversation_id = $1 AND holder_id = $2 AND lease_expires_at > clock_timestamp() RETURNING 1`, sessionKey, holderID, ttl)
}

func (s postgresStore) Release(ctx context.Context, sessionKey, holderID string) error {
	_, err := s.db.WriteIf(ctx, postgresLock(sessionKey), `DELETE FROM conversation_lock WHERE conversation_id = $1 AND holder_id = $2`, sessionKey, holderID)
	return err
}

func (s postgresStore) RemoveExpired(ctx context.Context, limit int) (int, error) {
	// Locking re-checks the expiry, so a lease that was just taken over stays.
	tag, err := s.db.Exec(ctx, `DELETE FROM conversation_lock WHERE conversation_id = ANY (ARRAY(
		SELECT conversation_id FROM conversation_lock WHERE lease_expires_at <= now() LIMIT $1 FOR UPDATE SKIP LOCKED))`, limit)
	return int(tag.RowsAffected()), err
}

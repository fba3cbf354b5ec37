package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
)

type sqliteStore struct{ db *backend.SQLite }

func (s sqliteStore) Load(ctx context.Context, sessionKey string, ref Ref) (found Snapshot, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		found.Now = tx.Now
		err := tx.QueryRow(`SELECT revision, state FROM idempotency_head WHERE conversation_id = ?`, sessionKey).
			Scan(&found.Head.Revision, &found.Head.State)
		if err != nil || ref == (Ref{}) {
			return err
		}
		column, value := "seq", any(ref.Seq)
		if ref.IdempotencyKey != "" {
			column, value = "key", ref.IdempotencyKey
		}
		entry, err := scanEntry(tx.QueryRow(`SELECT seq, state, size, detail, input, result, key FROM idempotency_entry
			WHERE conversation_id = ? AND `+column+` = ?`, sessionKey, value))
		if err == nil {
			found.Entry = entry
		}
		return err
	})
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return found, err
}

func (s sqliteStore) Revisions(ctx context.Context, sessionKeys []string) (map[string]int64, error) {
	revisions := make(map[string]int64, len(sessionKeys))
	return revisions, s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		for _, sessionKey := range sessionKeys {
			var revision int64
			if err := tx.QueryRow(`SELECT coalesce(max(revision), 0) FROM idempotency_head WHERE conversation_id = ?`, sessionKey).Scan(&revision); err != nil {
				return err
			}
			revisions[sessionKey] = revision
		}
		return nil
	})
}

func (s sqliteStore) Save(ctx context.Context, sessionKey string, change Change) error {
	return s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		saved, err := tx.Exec(`
			INSERT INTO idempotency_head (conversation_id, revision, state, checked_at) VALUES (?1, ?2 + 1, ?3, iif(?4, ?5, NULL))
			ON CONFLICT DO UPDATE SET revision = ?2 + 1, state = ?3, checked_at = iif(?4, coalesce(checked_at, ?5), NULL)
			WHERE revision = ?2`, sessionKey, change.Head.Revision, change.Head.State, change.Unfinished, tx.Now.UnixMicro())
		switch e := change.Entry; {
		case err != nil:
		case saved == 0:
			err = cas.ErrConflict
		case e == nil:
		case e.New != nil:
			saved, err = tx.Exec(`INSERT INTO idempotency_entry (conversation_id, seq, key, state, size, detail, input, result, expires_at)
				VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (conversation_id, key) DO NOTHING`,
				sessionKey, e.Seq, e.New.IdempotencyKey, e.State, e.Size, e.Detail, e.Input, e.Result, sqliteExpiry(e))
			err = cas.Outcome(saved > 0, err)
		default:
			_, err = tx.Exec(`UPDATE idempotency_entry SET state = ?, size = ?, detail = ?, result = ?, expires_at = ?
				WHERE conversation_id = ? AND seq = ?`, e.State, e.Size, e.Detail, e.Result, sqliteExpiry(e), sessionKey, e.Seq)
		}
		return err
	})
}

func sqliteExpiry(e *Entry) sql.NullInt64 {
	return sql.NullInt64{Int64: e.ExpiresAt.UnixMicro(), Valid: !e.ExpiresAt.IsZero()}
}

func (s sqliteStore) List(ctx context.Context, sessionKey string, q Query) (entries []*Entry, err error) {
	filter, args := "", []any{sessionKey, q.AfterSeq, q.Limit, q.Texts}
	if q.State != 0 {
		filter, args = "AND state = ?5", append(args, q.State)
	}
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.Query(func(row backend.Row) error {
			entry, err := scanEntry(row)
			entries = append(entries, entry)
			return err
		}, `SELECT seq, state, size, detail, iif(?4, input, NULL), iif(?4, result, NULL), key
			FROM idempotency_entry WHERE conversation_id = ?1 AND seq > ?2 `+filter+` ORDER BY seq LIMIT ?3`, args...)
	})
	return entries, err
}

func (s sqliteStore) Erase(ctx context.Context, sessionKey string, throughSeq int64, limit int) (erased int, err error) {
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		erased, err = removeSQLite(tx, `conversation_id = ? AND seq <= ? LIMIT ?`, sessionKey, throughSeq, limit)
		return err
	})
	return erased, err
}

func (s sqliteStore) RemoveExpired(ctx context.Context, limit int) (removed int, err error) {
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		removed, err = removeSQLite(tx, `expires_at <= ? LIMIT ?`, tx.Now.UnixMicro(), limit)
		return err
	})
	return removed, err
}

func removeSQLite(tx *backend.SQLiteTx, which string, args ...any) (int, error) {
	removed, err := tx.Exec(`DELETE FROM idempotency_entry WHERE rowid IN (SELECT rowid FROM idempotency_entry WHERE `+which+`)`, args...)
	return int(removed), err
}

func (s sqliteStore) TakeUnchecked(ctx context.Context, uncheckedFor time.Duration, limit int) (sessionKeys []string, err error) {
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		return tx.Query(func(row backend.Row) error {
			sessionKeys = append(sessionKeys, "")
			return row.Scan(&sessionKeys[len(sessionKeys)-1])
		}, `UPDATE idempotency_head SET checked_at = ? WHERE conversation_id IN (
			SELECT conversation_id FROM idempotency_head WHERE checked_at <= ? ORDER BY checked_at LIMIT ?) RETURNING conversation_id`,
			tx.Now.UnixMicro(), tx.Now.Add(-uncheckedFor).UnixMicro(), limit)
	})
	return sessionKeys, err
}

func (s sqliteStore) EachUnfinished(ctx context.Context, visit func(string, []byte) error) (now time.Time, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		now = tx.Now
		return tx.Query(func(row backend.Row) error {
			var sessionKey string
			var state []byte
			if err := row.Scan(&sessionKey, &state); err != nil {
				return err
			}
			return visit(sessionKey, state)
		}, `SELECT conversation_id, state FROM idempotency_head INDEXED BY idempotency_head_checked_at_idx WHERE checked_at IS NOT NULL`)
	})
	return now, err
}

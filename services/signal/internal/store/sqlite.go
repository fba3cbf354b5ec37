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

func (s sqliteStore) Load(ctx context.Context, sessionKey string) (head Head, now time.Time, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		now = tx.Now
		var releasedAt sql.NullInt64
		err := tx.QueryRow(`SELECT revision, released_at, state FROM conversation_signal_head WHERE conversation_id = ?`,
			sessionKey).Scan(&head.Revision, &releasedAt, &head.State)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		if releasedAt.Valid {
			head.ReleasedAt = time.UnixMicro(releasedAt.Int64)
		}
		return err
	})
	return head, now, err
}

func (s sqliteStore) Save(ctx context.Context, sessionKey string, change Change) error {
	return s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		if err := saveSQLiteHead(tx, sessionKey, change.Head); err != nil {
			return err
		}
		for _, e := range change.Append {
			_, err := tx.Exec(`INSERT INTO conversation_signal
				(conversation_id, seq, generation, kind, turn_id, attempt, byte_offset, byte_size, releases, created_at, body)
				VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
				sessionKey, e.Seq, e.Generation, e.Kind, e.TurnID, e.Attempt, e.Offset, e.Size, e.Releases, e.CreatedAt.UnixMicro(), e.Body)
			if err != nil {
				return err
			}
		}
		if change.DropFrom == change.DropBefore {
			return nil
		}
		_, err := tx.Exec(`DELETE FROM conversation_signal WHERE conversation_id = ? AND seq >= ? AND seq < ?`,
			sessionKey, change.DropFrom, change.DropBefore)
		return err
	})
}

// saveSQLiteHead compares the revision, because another process may have saved since the Load.
func saveSQLiteHead(tx *backend.SQLiteTx, sessionKey string, head Head) error {
	statement := `UPDATE conversation_signal_head SET revision = ?2 + 1, released_at = ?3, state = ?4
		WHERE conversation_id = ?1 AND revision = ?2`
	if head.Revision == 0 {
		statement = `INSERT INTO conversation_signal_head (conversation_id, revision, released_at, state)
			VALUES (?1, ?2 + 1, ?3, ?4) ON CONFLICT DO NOTHING`
	}
	releasedAt := sql.NullInt64{Int64: head.ReleasedAt.UnixMicro(), Valid: !head.ReleasedAt.IsZero()}
	changed, err := tx.Exec(statement, sessionKey, head.Revision, releasedAt, head.State)
	if err == nil && changed == 0 {
		return cas.ErrConflict
	}
	return err
}

func (s sqliteStore) Read(ctx context.Context, sessionKey string, span Range) (events []Event, err error) {
	collect := func(row backend.Row) error {
		var e Event
		var createdAt int64
		err := row.Scan(&e.Seq, &e.Generation, &e.Kind, &e.TurnID, &e.Attempt, &e.Offset, &e.Size, &e.Releases, &createdAt, &e.Body)
		e.CreatedAt = time.UnixMicro(createdAt)
		events = append(events, e)
		return err
	}
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.Query(collect, `
			SELECT seq, generation, kind, turn_id, attempt, byte_offset, byte_size, releases, created_at,
			       CASE WHEN ?5 AND ?6 IN ('', turn_id) THEN body END
			FROM conversation_signal
			WHERE conversation_id = ?1 AND seq BETWEEN ?2 AND ?3
			  AND byte_offset - (SELECT byte_offset FROM conversation_signal WHERE conversation_id = ?1 AND seq = ?2) < ?4
			ORDER BY seq`, sessionKey, span.From, span.Through, span.MaxBytes, span.WithBodies, span.TurnID)
	})
	return events, err
}

func (s sqliteStore) FirstOfTurn(ctx context.Context, sessionKey, turnID string, from int64) (seq int64, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.QueryRow(`SELECT coalesce(min(seq), 0) FROM conversation_signal INDEXED BY conversation_signal_turn_idx
			WHERE conversation_id = ? AND turn_id = ? AND seq >= ?`, sessionKey, turnID, from).Scan(&seq)
	})
	return seq, err
}

func (s sqliteStore) ListDue(ctx context.Context, retention time.Duration, limit int) (sessionKeys []string, err error) {
	collect := func(row backend.Row) error {
		var key string
		err := row.Scan(&key)
		sessionKeys = append(sessionKeys, key)
		return err
	}
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.Query(collect, `SELECT conversation_id FROM conversation_signal_head
			WHERE released_at <= ? ORDER BY released_at LIMIT ?`, tx.Now.Add(-retention).UnixMicro(), limit)
	})
	return sessionKeys, err
}

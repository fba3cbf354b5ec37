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

const sqliteMailbox = `revision, generation, agent_key, item_count, fence, released, hidden_until, ready_at, expires_at`

func (s sqliteStore) Load(ctx context.Context, sessionKey string, turnIDs []string) (loaded Snapshot, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		box := &loaded.Mailbox
		var hiddenUntil, readyAt, expiresAt sql.NullInt64
		err := tx.QueryRow(`SELECT `+sqliteMailbox+` FROM conversation_mailbox WHERE conversation_id = ?`, sessionKey).Scan(
			&box.Revision, &box.Generation, &box.AgentKey, &box.ItemCount, &box.Fence, &box.Released, &hiddenUntil, &readyAt, &expiresAt)
		// The snapshot begins at the first read, so it may hold times later than tx.Now.
		// A mailbox that had just become ready would then seem not to be.
		loaded.Now = time.Now().Truncate(time.Microsecond)
		if err != nil {
			return ignoreNoRows(err)
		}
		box.HiddenUntil, box.ReadyAt, box.ExpiresAt = fromMicros(hiddenUntil), fromMicros(readyAt), fromMicros(expiresAt)
		for _, turnID := range turnIDs {
			err := tx.QueryRow(`SELECT 1 FROM conversation_inbox WHERE conversation_id = ? AND turn_id = ?`, sessionKey, turnID).Scan(new(int))
			if err == nil {
				loaded.Present = append(loaded.Present, turnID)
			} else if !errors.Is(err, sql.ErrNoRows) {
				return err
			}
		}
		return nil
	})
	return loaded, err
}

func (s sqliteStore) Save(ctx context.Context, c Change) error {
	return s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		var revision int64
		err := tx.QueryRow(`SELECT revision FROM conversation_mailbox WHERE conversation_id = ?`, c.SessionKey).Scan(&revision)
		if ignoreNoRows(err) != nil {
			return err
		}
		// Otherwise an Ack that empties the mailbox could unset the ready time of an item delivered meanwhile.
		if revision != c.Expected {
			return cas.ErrConflict
		}
		_, err = tx.Exec(`REPLACE INTO conversation_mailbox (conversation_id, `+sqliteMailbox+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			c.SessionKey, c.Revision, c.Generation, c.AgentKey, c.ItemCount, c.Fence, c.Released,
			toMicros(c.HiddenUntil), toMicros(c.ReadyAt), toMicros(c.ExpiresAt))
		if err != nil {
			return err
		}
		return saveSQLiteItems(tx, c)
	})
}

func saveSQLiteItems(tx *backend.SQLiteTx, c Change) error {
	if c.Clear {
		if _, err := tx.Exec(`DELETE FROM conversation_inbox WHERE conversation_id = ?`, c.SessionKey); err != nil {
			return err
		}
	}
	for _, turnID := range c.Remove {
		if _, err := tx.Exec(`DELETE FROM conversation_inbox WHERE conversation_id = ? AND turn_id = ?`, c.SessionKey, turnID); err != nil {
			return err
		}
	}
	for _, item := range c.Add {
		_, err := tx.Exec(`INSERT INTO conversation_inbox (conversation_id, turn_id, priority, seq) VALUES (?, ?, ?, ?)`,
			c.SessionKey, item.TurnID, item.Priority, item.Seq)
		if err != nil {
			return err
		}
	}
	return nil
}

func (s sqliteStore) Peek(ctx context.Context, sessionKey string, limit int) (items []Item, err error) {
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.Query(func(row backend.Row) error {
			var item Item
			err := row.Scan(&item.TurnID, &item.Priority, &item.Seq)
			items = append(items, item)
			return err
		}, `SELECT turn_id, priority, seq FROM conversation_inbox INDEXED BY conversation_inbox_order_idx
			WHERE conversation_id = ? ORDER BY priority, seq LIMIT ?`, sessionKey, limit)
	})
	return items, err
}

const sqliteFirstReady = `SELECT conversation_id FROM conversation_mailbox INDEXED BY conversation_mailbox_ready_idx
	WHERE agent_key = ?1 AND ready_at <= ?2 ORDER BY ready_at LIMIT 1`

func (s sqliteStore) TakeReady(ctx context.Context, agentKey string, hideFor time.Duration) (sessionKey string, generation int64, err error) {
	// Looking first keeps idle workers out of the queue for the one writing connection.
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.QueryRow(sqliteFirstReady, agentKey, tx.Now.UnixMicro()).Scan(new(string))
	})
	if err != nil {
		return "", 0, ignoreNoRows(err)
	}
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		return tx.QueryRow(`UPDATE conversation_mailbox SET revision = revision + 1, hidden_until = ?3, ready_at = ?3
			WHERE conversation_id = (`+sqliteFirstReady+`) RETURNING conversation_id, generation`,
			agentKey, tx.Now.UnixMicro(), tx.Now.Add(hideFor).UnixMicro()).Scan(&sessionKey, &generation)
	})
	return sessionKey, generation, ignoreNoRows(err)
}

func (s sqliteStore) RemoveExpired(ctx context.Context, limit int) (removed int, err error) {
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		changed, err := tx.Exec(`DELETE FROM conversation_mailbox WHERE conversation_id IN (
			SELECT conversation_id FROM conversation_mailbox INDEXED BY conversation_mailbox_expires_at_idx WHERE expires_at <= ? LIMIT ?)`,
			tx.Now.UnixMicro(), limit)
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

package store

import (
	"context"
	_ "embed"
	"encoding/json"
	"time"

	"aimon.example/sessiond.git/internal/storage/backend"
)

//go:embed sql/webhooks_sqlite.sql
var sqliteWebhookFile string

var (
	sqliteWebhookSQL       = backend.ParseSQL(sqliteWebhookFile)
	sqliteInsertWebhook    = sqliteWebhookSQL.Statement("insert")
	sqliteAnyWebhookDue    = sqliteWebhookSQL.Statement("any_due")
	sqliteTakeWebhooks     = sqliteWebhookSQL.Statement("take")
	sqlitePostponeWebhooks = sqliteWebhookSQL.Statement("postpone")
	sqliteRemoveWebhooks   = sqliteWebhookSQL.Statement("remove")
	sqliteDropWebhooks     = sqliteWebhookSQL.Statement("drop")
	sqliteCountWebhooks    = sqliteWebhookSQL.Statement("count")
)

func insertSQLiteWebhooks(tx *backend.SQLiteTx, webhooks []Webhook) error {
	for _, w := range webhooks {
		if _, err := tx.Exec(sqliteInsertWebhook, w.Key, w.CreatedAt.UnixMicro(), w.DueAt.UnixMicro(), w.Body); err != nil {
			return err
		}
	}
	return nil
}

// It reads first, so that an idle poll does not take the file's write lock.
func (s sqliteStore) TakeWebhooks(ctx context.Context, hideFor time.Duration, limit int) (taken []Webhook, err error) {
	var due bool
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.QueryRow(sqliteAnyWebhookDue, tx.Now.UnixMicro()).Scan(&due)
	})
	if err != nil || !due {
		return nil, err
	}
	err = s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		taken = nil
		return tx.Query(func(row backend.Row) error {
			var w Webhook
			var createdAt int64
			err := row.Scan(&w.Key, &w.Body, &createdAt)
			w.Age = tx.Now.Sub(time.UnixMicro(createdAt))
			taken = append(taken, w)
			return err
		}, sqliteTakeWebhooks, tx.Now.Add(hideFor).UnixMicro(), tx.Now.UnixMicro(), limit)
	})
	return taken, err
}

func (s sqliteStore) PostponeWebhooks(ctx context.Context, keys []string, delay time.Duration) error {
	array, err := json.Marshal(keys)
	if err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		_, err := tx.Exec(sqlitePostponeWebhooks, tx.Now.Add(delay).UnixMicro(), string(array))
		return err
	})
}

func (s sqliteStore) RemoveWebhooks(ctx context.Context, keys []string) error {
	array, err := json.Marshal(keys)
	if err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *backend.SQLiteTx) error {
		_, err := tx.Exec(sqliteRemoveWebhooks, string(array))
		return err
	})
}

func (s sqliteStore) DropWebhooks(ctx context.Context, age time.Duration, limit int) (int, error) {
	var dropped int64
	err := s.db.Write(ctx, func(tx *backend.SQLiteTx) (err error) {
		dropped, err = tx.Exec(sqliteDropWebhooks, tx.Now.Add(-age).UnixMicro(), limit)
		return err
	})
	return int(dropped), err
}

func (s sqliteStore) CountWebhooks(ctx context.Context) (count int, oldest time.Duration, err error) {
	var microseconds int64
	err = s.db.Read(ctx, func(tx *backend.SQLiteTx) error {
		return tx.QueryRow(sqliteCountWebhooks, tx.Now.UnixMicro()).Scan(&count, &microseconds)
	})
	return count, time.Duration(microseconds) * time.Microsecond, err
}

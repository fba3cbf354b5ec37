package store

import (
	"context"
	_ "embed"
	"time"

	"github.com/jackc/pgx/v5"

	"aimon.example/sessiond.git/internal/storage/backend"
)

//go:embed sql/webhooks_postgres.sql
var postgresWebhookFile string

var (
	postgresWebhookSQL       = backend.ParseSQL(postgresWebhookFile)
	postgresTakeWebhooks     = postgresWebhookSQL.Statement("take")
	postgresPostponeWebhooks = postgresWebhookSQL.Statement("postpone")
	postgresRemoveWebhooks   = postgresWebhookSQL.Statement("remove")
	postgresDropWebhooks     = postgresWebhookSQL.Statement("drop")
	postgresCountWebhooks    = postgresWebhookSQL.Statement("count")
)

func postgresWebhooks(webhooks []Webhook) backend.Children {
	return backend.Children{
		column(webhooks, func(w Webhook) string { return w.Key }),
		column(webhooks, func(w Webhook) time.Time { return w.CreatedAt }),
		column(webhooks, func(w Webhook) time.Time { return w.DueAt }),
		column(webhooks, func(w Webhook) []byte { return w.Body }),
	}
}

func (s postgresStore) TakeWebhooks(ctx context.Context, hideFor time.Duration, limit int) ([]Webhook, error) {
	rows, err := s.db.Query(ctx, postgresTakeWebhooks, hideFor, limit)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (w Webhook, err error) {
		err = row.Scan(&w.Key, &w.Body, &w.Age)
		return w, err
	})
}

func (s postgresStore) PostponeWebhooks(ctx context.Context, keys []string, delay time.Duration) error {
	_, err := s.db.Exec(ctx, postgresPostponeWebhooks, keys, delay)
	return err
}

func (s postgresStore) RemoveWebhooks(ctx context.Context, keys []string) error {
	_, err := s.db.Exec(ctx, postgresRemoveWebhooks, keys)
	return err
}

func (s postgresStore) DropWebhooks(ctx context.Context, age time.Duration, limit int) (int, error) {
	done, err := s.db.Exec(ctx, postgresDropWebhooks, age, limit)
	return int(done.RowsAffected()), err
}

func (s postgresStore) CountWebhooks(ctx context.Context) (count int, oldest time.Duration, err error) {
	err = s.db.QueryRow(ctx, postgresCountWebhooks).Scan(&count, &oldest)
	return count, oldest, err
}

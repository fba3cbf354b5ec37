CREATE TABLE IF NOT EXISTS idempotency_webhook (
  key        text PRIMARY KEY,
  created_at timestamptz NOT NULL,
  due_at     timestamptz NOT NULL,
  body       bytea NOT NULL
);
CREATE INDEX IF NOT EXISTS idempotency_webhook_created_at_idx ON idempotency_webhook (created_at);
CREATE INDEX IF NOT EXISTS idempotency_webhook_due_at_idx ON idempotency_webhook (due_at);

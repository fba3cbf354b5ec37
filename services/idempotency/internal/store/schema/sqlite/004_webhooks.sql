CREATE TABLE idempotency_webhook (
  key        TEXT PRIMARY KEY,
  created_at INTEGER NOT NULL,
  due_at     INTEGER NOT NULL,
  body       BLOB NOT NULL
) STRICT;
CREATE INDEX idempotency_webhook_created_at_idx ON idempotency_webhook (created_at);
CREATE INDEX idempotency_webhook_due_at_idx ON idempotency_webhook (due_at);

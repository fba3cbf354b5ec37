CREATE TABLE IF NOT EXISTS idempotency_entry (
  key             text PRIMARY KEY,
  conversation_id text NOT NULL,
  input_hash      text NOT NULL,
  status          text NOT NULL,
  holder_id       text,
  result_blob     jsonb,
  created_at      timestamptz NOT NULL,
  last_touched_at timestamptz NOT NULL,
  expires_at      timestamptz NOT NULL
);
CREATE INDEX IF NOT EXISTS idempotency_entry_inflight_stale_idx ON idempotency_entry (status, last_touched_at);
CREATE INDEX IF NOT EXISTS idempotency_entry_expires_at_idx ON idempotency_entry (expires_at);

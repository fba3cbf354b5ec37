-- Input and result are bytea because jsonb and text refuse NUL.
ALTER TABLE idempotency_entry
  ADD COLUMN IF NOT EXISTS seq    bigint,
  ADD COLUMN IF NOT EXISTS state  smallint,
  ADD COLUMN IF NOT EXISTS size   integer,
  ADD COLUMN IF NOT EXISTS detail bytea,
  ADD COLUMN IF NOT EXISTS input  bytea,
  ADD COLUMN IF NOT EXISTS result bytea;
CREATE UNIQUE INDEX IF NOT EXISTS idempotency_entry_seq_idx ON idempotency_entry (conversation_id, seq);
CREATE INDEX IF NOT EXISTS idempotency_entry_state_idx ON idempotency_entry (conversation_id, state, seq);

-- Every change to a session's entries raises its revision in the same statement.
CREATE TABLE IF NOT EXISTS idempotency_head (
  conversation_id text PRIMARY KEY,
  revision        bigint NOT NULL,
  state           bytea NOT NULL,
  checked_at      timestamptz
);
CREATE INDEX IF NOT EXISTS idempotency_head_checked_at_idx ON idempotency_head (checked_at) WHERE checked_at IS NOT NULL;

-- An older server would not keep due_at up to date, and would remove the turns that now stay.
ALTER TABLE idempotency_head ADD COLUMN IF NOT EXISTS due_at timestamptz;
CREATE INDEX IF NOT EXISTS idempotency_head_due_at_idx ON idempotency_head (due_at) WHERE due_at IS NOT NULL;

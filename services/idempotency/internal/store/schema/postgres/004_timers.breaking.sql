-- An older server would not keep due_at up to date, and would remove the turns that now stay.
ALTER TABLE idempotency_head ADD COLUMN IF NOT EXISTS due_at timestamptz;
CREATE INDEX IF NOT EXISTS idempotency_head_due_at_idx ON idempotency_head (due_at) WHERE due_at IS NOT NULL;

-- These list a tenant's turns. No statement can fill them in for the turns that are stored already: sessiond migrate does.
ALTER TABLE idempotency_entry
  ADD COLUMN IF NOT EXISTS list  smallint,
  ADD COLUMN IF NOT EXISTS place text COLLATE "C";
CREATE INDEX IF NOT EXISTS idempotency_entry_place_idx ON idempotency_entry (list, place) WHERE place IS NOT NULL;
CREATE INDEX IF NOT EXISTS idempotency_entry_unplaced_idx ON idempotency_entry (seq, conversation_id) WHERE place IS NULL AND seq IS NOT NULL;

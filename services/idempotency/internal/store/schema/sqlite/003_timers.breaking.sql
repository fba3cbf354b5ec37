-- An older server would not keep due_at up to date, and would remove the turns that now stay.
ALTER TABLE idempotency_head ADD COLUMN due_at INTEGER;
CREATE INDEX idempotency_head_due_at_idx ON idempotency_head (due_at) WHERE due_at IS NOT NULL;

-- These list a tenant's turns. No statement can fill them in for the turns that are stored already: sessiond does.
ALTER TABLE idempotency_entry ADD COLUMN list INTEGER;
ALTER TABLE idempotency_entry ADD COLUMN place TEXT;
CREATE INDEX idempotency_entry_place_idx ON idempotency_entry (list, place) WHERE place IS NOT NULL;
CREATE INDEX idempotency_entry_unplaced_idx ON idempotency_entry (place) WHERE place IS NULL;

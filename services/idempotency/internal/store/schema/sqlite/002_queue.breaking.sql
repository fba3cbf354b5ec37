-- A head's state now lists its queued turns, which an older server would not keep up to date.
ALTER TABLE idempotency_head ADD COLUMN first_seq INTEGER NOT NULL DEFAULT 0;
ALTER TABLE idempotency_head ADD COLUMN yield_asked INTEGER NOT NULL DEFAULT 0;

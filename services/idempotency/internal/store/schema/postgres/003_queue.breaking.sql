-- A head's state now lists its queued turns, which an older server would not keep up to date.
ALTER TABLE idempotency_head
  ADD COLUMN IF NOT EXISTS first_seq   bigint NOT NULL DEFAULT 0,
  ADD COLUMN IF NOT EXISTS yield_asked boolean NOT NULL DEFAULT false;

-- A head is rewritten several times a turn. Free space keeps its next version on the same page, where no index
-- need change, and the high target keeps a head of a few kilobytes from being compressed each time.
ALTER TABLE idempotency_head SET (fillfactor = 60, toast_tuple_target = 8160);

-- Readers follow seq, not id: ids are drawn before commit, so they appear out of order.
-- Rows without a seq belong to no stream, and are never read.
ALTER TABLE conversation_signal
  ADD COLUMN IF NOT EXISTS seq         bigint,
  ADD COLUMN IF NOT EXISTS generation  bigint,
  ADD COLUMN IF NOT EXISTS byte_offset bigint,
  ADD COLUMN IF NOT EXISTS byte_size   bigint,
  ADD COLUMN IF NOT EXISTS attempt     integer,
  ADD COLUMN IF NOT EXISTS releases    boolean,
  ADD COLUMN IF NOT EXISTS turn_id     text,
  ADD COLUMN IF NOT EXISTS body        bytea;
CREATE UNIQUE INDEX IF NOT EXISTS conversation_signal_seq_idx ON conversation_signal (conversation_id, seq);
-- The condition keeps the planner from using this index for a range of seqs, which would scan the whole stream.
CREATE INDEX IF NOT EXISTS conversation_signal_turn_idx ON conversation_signal (conversation_id, turn_id, seq)
  WHERE turn_id <> '';

-- The free space lets most updates of a head stay in its page, and touch no index.
CREATE TABLE IF NOT EXISTS conversation_signal_head (
  conversation_id text PRIMARY KEY,
  revision        bigint NOT NULL,
  released_at     timestamptz,
  state           jsonb NOT NULL
) WITH (fillfactor = 80);
CREATE INDEX IF NOT EXISTS conversation_signal_head_released_at_idx ON conversation_signal_head (released_at)
  WHERE released_at IS NOT NULL;

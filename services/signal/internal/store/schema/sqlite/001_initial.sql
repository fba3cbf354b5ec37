-- The body is last, so that reading the other columns leaves its overflow pages alone.
CREATE TABLE conversation_signal (
  conversation_id TEXT NOT NULL,
  seq             INTEGER NOT NULL,
  generation      INTEGER NOT NULL,
  kind            TEXT NOT NULL,
  turn_id         TEXT NOT NULL,
  attempt         INTEGER NOT NULL,
  byte_offset     INTEGER NOT NULL,
  byte_size       INTEGER NOT NULL,
  releases        INTEGER NOT NULL,
  created_at      INTEGER NOT NULL,
  body            BLOB
) STRICT;
CREATE UNIQUE INDEX conversation_signal_seq_idx ON conversation_signal (conversation_id, seq);
CREATE INDEX conversation_signal_turn_idx ON conversation_signal (conversation_id, turn_id, seq);

CREATE TABLE conversation_signal_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  released_at     INTEGER,
  state           TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX conversation_signal_head_released_at_idx ON conversation_signal_head (released_at) WHERE released_at IS NOT NULL;

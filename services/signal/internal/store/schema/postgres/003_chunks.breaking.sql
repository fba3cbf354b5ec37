-- The columns that an append changes come last and together, because the log leaves out what an update
-- keeps at each end of a row. The free space lets the update stay in its page, and touch no index.
CREATE TABLE IF NOT EXISTS conversation_stream (
  conversation_id text PRIMARY KEY,
  state           text NOT NULL,
  turn_id         text NOT NULL DEFAULT '',
  attempt         integer NOT NULL DEFAULT 0,
  generation      bigint NOT NULL DEFAULT 0,
  released_at     timestamptz,
  run_key         bigint NOT NULL DEFAULT 0,
  run_base        bigint NOT NULL DEFAULT 0,
  tail_first      bigint NOT NULL DEFAULT 0,
  tail_offset     bigint NOT NULL DEFAULT 0,
  revision        bigint NOT NULL,
  run_next        bigint NOT NULL DEFAULT 0,
  kept_size       bigint NOT NULL DEFAULT 0,
  tail_last       bigint NOT NULL DEFAULT 0,
  last_event_at   timestamptz NOT NULL DEFAULT now(),
  tail_size       integer NOT NULL DEFAULT 0,
  tail            bytea NOT NULL DEFAULT ''
) WITH (fillfactor = 50);
CREATE INDEX IF NOT EXISTS conversation_stream_released_at_idx ON conversation_stream (released_at)
  WHERE released_at IS NOT NULL;

CREATE TABLE IF NOT EXISTS conversation_stream_chunk (
  first_seq       bigint NOT NULL,
  last_seq        bigint NOT NULL,
  generation      bigint NOT NULL,
  byte_offset     bigint NOT NULL,
  byte_size       bigint NOT NULL,
  created_at      timestamptz NOT NULL,
  attempt         integer NOT NULL,
  releases        boolean NOT NULL,
  conversation_id text NOT NULL,
  kind            text NOT NULL,
  turn_id         text NOT NULL,
  body            bytea,
  PRIMARY KEY (conversation_id, last_seq)
);
-- The condition keeps the planner from using this index for a range of seqs, which would scan the whole stream.
CREATE INDEX IF NOT EXISTS conversation_stream_chunk_turn_idx ON conversation_stream_chunk (conversation_id, turn_id, last_seq)
  WHERE turn_id <> '';

-- The old tables keep no copy, which deleting a session would miss.
WITH moved AS (DELETE FROM conversation_signal_head RETURNING *)
INSERT INTO conversation_stream (conversation_id, revision, released_at, state)
SELECT conversation_id, revision, released_at, state::text FROM moved
ON CONFLICT DO NOTHING;

WITH moved AS (DELETE FROM conversation_signal WHERE seq IS NOT NULL RETURNING *)
INSERT INTO conversation_stream_chunk
  (conversation_id, first_seq, last_seq, generation, kind, turn_id, attempt, byte_offset, byte_size, releases, created_at, body)
SELECT conversation_id, seq, seq, generation, kind, turn_id, attempt, byte_offset, byte_size, releases, created_at, body FROM moved
ON CONFLICT DO NOTHING;

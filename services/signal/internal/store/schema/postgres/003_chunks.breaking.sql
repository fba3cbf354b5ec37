-- The columns that an append changes come last and together, because the log leaves out what an update
-- keeps at each end of a row. The free space lets the update stay in its page, and touch no index.
CREATE TABLE IF NOT EXISTS conversation_stream (
  conversation_id text NOT NULL,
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
  body            bytea
);

-- The lock keeps a row from arriving between the copy and the TRUNCATE.
LOCK TABLE conversation_signal_head, conversation_signal;
SET LOCAL enable_seqscan = on;

INSERT INTO conversation_stream (conversation_id, revision, released_at, state)
SELECT conversation_id, revision, released_at, state::text FROM conversation_signal_head
ON CONFLICT DO NOTHING;

INSERT INTO conversation_stream_chunk
  (conversation_id, first_seq, last_seq, generation, kind, turn_id, attempt, byte_offset, byte_size, releases, created_at, body)
SELECT conversation_id, seq, seq, generation, kind, turn_id, attempt, byte_offset, byte_size, releases, created_at, body
FROM conversation_signal WHERE seq IS NOT NULL
ON CONFLICT DO NOTHING;

-- The old tables keep no copy, which deleting a session would miss. Rows without a seq are another implementation's.
TRUNCATE conversation_signal_head;
DO $$ BEGIN
  IF EXISTS (SELECT FROM conversation_signal WHERE seq IS NULL) THEN
    DELETE FROM conversation_signal WHERE seq IS NOT NULL;
  ELSE
    TRUNCATE conversation_signal;
  END IF;
END $$;

-- Building an index in one pass is much cheaper than adding each row to it.
DO $$ BEGIN
  IF NOT EXISTS (SELECT FROM pg_index WHERE indrelid = 'conversation_stream'::regclass AND indisprimary) THEN
    ALTER TABLE conversation_stream ADD PRIMARY KEY (conversation_id);
    ALTER TABLE conversation_stream_chunk ADD PRIMARY KEY (conversation_id, last_seq);
  END IF;
END $$;
CREATE INDEX IF NOT EXISTS conversation_stream_released_at_idx ON conversation_stream (released_at)
  WHERE released_at IS NOT NULL;
-- The condition keeps the planner from using this index for a range of seqs, which would scan the whole stream.
CREATE INDEX IF NOT EXISTS conversation_stream_chunk_turn_idx ON conversation_stream_chunk (conversation_id, turn_id, last_seq)
  WHERE turn_id <> '';

-- lease, version 1
BEGIN;
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('sessiond_schema'));
END $$;
CREATE TABLE IF NOT EXISTS sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
CREATE TABLE IF NOT EXISTS conversation_lock (
  conversation_id  text PRIMARY KEY,
  holder_id        text NOT NULL,
  fencing_token    bigint NOT NULL,
  acquired_at      timestamptz NOT NULL,
  lease_expires_at timestamptz NOT NULL
);
CREATE INDEX IF NOT EXISTS conversation_lock_lease_expires_at_idx ON conversation_lock (lease_expires_at);

-- Apart from the lock, so that tokens keep rising after its row is deleted.
CREATE TABLE IF NOT EXISTS conversation_lock_fence (
  conversation_id text PRIMARY KEY,
  next_token      bigint NOT NULL DEFAULT 1
);
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('lease', 1, 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
COMMIT;

-- lease, version 2
BEGIN;
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('sessiond_schema'));
END $$;
CREATE TABLE IF NOT EXISTS sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
CREATE INDEX IF NOT EXISTS conversation_lock_holder_idx ON conversation_lock (holder_id);
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('lease', 2, 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
COMMIT;

-- lease, version 3
BEGIN;
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('sessiond_schema'));
END $$;
CREATE TABLE IF NOT EXISTS sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
-- A lease that names a worker has the expiry 'infinity'.
ALTER TABLE conversation_lock
  ADD COLUMN IF NOT EXISTS worker_key   text COLLATE "C",
  ADD COLUMN IF NOT EXISTS hidden_until timestamptz;
CREATE INDEX IF NOT EXISTS conversation_lock_worker_idx ON conversation_lock (worker_key, conversation_id COLLATE "C")
  WHERE worker_key IS NOT NULL;

-- No index on the expiry, and room in each page, so that an extension is a heap-only update.
CREATE TABLE IF NOT EXISTS worker_lease (
  worker_key   text COLLATE "C" PRIMARY KEY,
  expires_at   timestamptz NOT NULL,
  expired      boolean NOT NULL DEFAULT false,
  hidden_until timestamptz
) WITH (fillfactor = 50);
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('lease', 3, 3)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
COMMIT;

-- records, version 1
BEGIN;
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('sessiond_schema'));
END $$;
CREATE TABLE IF NOT EXISTS sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
CREATE TABLE IF NOT EXISTS session_record (
  session_id               text PRIMARY KEY,
  transcript               text,
  agent_ref                text,
  compaction_failure_count integer NOT NULL DEFAULT 0,
  session_totals           jsonb,
  budget_override          jsonb,
  updated_at               timestamptz NOT NULL DEFAULT now()
);
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('records', 1, 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
COMMIT;

-- records, version 2
BEGIN;
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('sessiond_schema'));
END $$;
CREATE TABLE IF NOT EXISTS sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
-- The defaults describe a row that another implementation wrote.
-- Users' text is bytea, because text refuses NUL and jsonb rewrites what it is given.
ALTER TABLE session_record
  ADD COLUMN IF NOT EXISTS revision      bigint NOT NULL DEFAULT 0,
  ADD COLUMN IF NOT EXISTS tenant        text NOT NULL DEFAULT '',
  ADD COLUMN IF NOT EXISTS erased        boolean NOT NULL DEFAULT false,
  ADD COLUMN IF NOT EXISTS labels        jsonb,
  ADD COLUMN IF NOT EXISTS protocol      text,
  ADD COLUMN IF NOT EXISTS system_prompt bytea,
  ADD COLUMN IF NOT EXISTS worker_state  bytea,
  ADD COLUMN IF NOT EXISTS last_result   bytea;

-- No index covers a column that a turn changes, so a turn's update can stay on its page.
CREATE INDEX IF NOT EXISTS session_record_tenant_idx ON session_record (tenant, session_id COLLATE "C") WHERE NOT erased;
CREATE INDEX IF NOT EXISTS session_record_agent_idx ON session_record (tenant, agent_ref, session_id COLLATE "C") WHERE NOT erased;
CREATE INDEX IF NOT EXISTS session_record_labels_idx ON session_record USING gin (labels jsonb_path_ops) WHERE labels IS NOT NULL;

CREATE TABLE IF NOT EXISTS session_message (
  session_id  text COLLATE "C" NOT NULL,
  seq         integer NOT NULL,
  byte_offset bigint NOT NULL,
  turn_id     text NOT NULL,
  created_at  timestamptz NOT NULL,
  body        bytea NOT NULL,
  PRIMARY KEY (session_id, seq)
);
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('records', 2, 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
COMMIT;

-- inbox, version 1
BEGIN;
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('sessiond_schema'));
END $$;
CREATE TABLE IF NOT EXISTS sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
CREATE TABLE IF NOT EXISTS conversation_inbox (
  id              bigserial PRIMARY KEY,
  conversation_id text NOT NULL,
  agent_ref       text NOT NULL,
  priority        smallint NOT NULL,
  payload         jsonb NOT NULL,
  delivered_at    timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX IF NOT EXISTS conversation_inbox_drain_idx ON conversation_inbox (conversation_id, priority, id);
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('inbox', 1, 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
COMMIT;

-- inbox, version 2
BEGIN;
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('sessiond_schema'));
END $$;
CREATE TABLE IF NOT EXISTS sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
ALTER TABLE conversation_inbox
  ADD COLUMN IF NOT EXISTS turn_id text COLLATE "C",
  ADD COLUMN IF NOT EXISTS seq     bigint;
CREATE UNIQUE INDEX IF NOT EXISTS conversation_inbox_turn_idx ON conversation_inbox (conversation_id COLLATE "C", turn_id);
CREATE INDEX IF NOT EXISTS conversation_inbox_order_idx ON conversation_inbox (conversation_id, priority, seq);

CREATE TABLE IF NOT EXISTS conversation_mailbox (
  conversation_id text COLLATE "C" PRIMARY KEY,
  revision        bigint NOT NULL,
  generation      bigint NOT NULL,
  agent_key       text COLLATE "C" NOT NULL,
  item_count      integer NOT NULL,
  fence           bigint NOT NULL,
  released        boolean NOT NULL,
  hidden_until    timestamptz,
  ready_at        timestamptz,
  expires_at      timestamptz
);
CREATE INDEX IF NOT EXISTS conversation_mailbox_ready_idx ON conversation_mailbox (agent_key, ready_at) WHERE ready_at IS NOT NULL;
CREATE INDEX IF NOT EXISTS conversation_mailbox_expires_at_idx ON conversation_mailbox (expires_at) WHERE expires_at IS NOT NULL;
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('inbox', 2, 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
COMMIT;

-- inbox, version 3
BEGIN;
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('sessiond_schema'));
END $$;
CREATE TABLE IF NOT EXISTS sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
-- The ledger has every waiting turn, so the items go. Rows without a seq are another implementation's, and stay.
ALTER TABLE conversation_inbox ADD COLUMN IF NOT EXISTS seq bigint; -- It is missing if this runs twice.
DELETE FROM conversation_inbox WHERE seq IS NOT NULL;
ALTER TABLE conversation_inbox DROP COLUMN IF EXISTS turn_id, DROP COLUMN seq;

ALTER TABLE conversation_mailbox
  ADD COLUMN IF NOT EXISTS queued_at timestamptz,
  DROP COLUMN IF EXISTS item_count, DROP COLUMN IF EXISTS fence, DROP COLUMN IF EXISTS released, DROP COLUMN IF EXISTS hidden_until;

-- A mailbox had a ready time while it had items. One that was held is ready now.
UPDATE conversation_mailbox SET queued_at = least(ready_at, now()), ready_at = least(ready_at, now())
WHERE ready_at IS NOT NULL AND queued_at IS NULL;
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('inbox', 3, 3)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
COMMIT;

-- signal, version 1
BEGIN;
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('sessiond_schema'));
END $$;
CREATE TABLE IF NOT EXISTS sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
CREATE TABLE IF NOT EXISTS conversation_signal (
  id              bigserial PRIMARY KEY,
  conversation_id text NOT NULL,
  kind            text NOT NULL,
  origin_node_id  text NOT NULL,
  payload         jsonb NOT NULL,
  created_at      timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX IF NOT EXISTS conversation_signal_fetch_idx ON conversation_signal (conversation_id, id);
CREATE INDEX IF NOT EXISTS conversation_signal_created_at_idx ON conversation_signal (created_at);
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('signal', 1, 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
COMMIT;

-- signal, version 2
BEGIN;
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('sessiond_schema'));
END $$;
CREATE TABLE IF NOT EXISTS sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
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
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('signal', 2, 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
COMMIT;

-- signal, version 3
BEGIN;
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('sessiond_schema'));
END $$;
CREATE TABLE IF NOT EXISTS sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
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
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('signal', 3, 3)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
COMMIT;

-- idempotency, version 1
BEGIN;
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('sessiond_schema'));
END $$;
CREATE TABLE IF NOT EXISTS sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
CREATE TABLE IF NOT EXISTS idempotency_entry (
  key             text PRIMARY KEY,
  conversation_id text NOT NULL,
  input_hash      text NOT NULL,
  status          text NOT NULL,
  holder_id       text,
  result_blob     jsonb,
  created_at      timestamptz NOT NULL,
  last_touched_at timestamptz NOT NULL,
  expires_at      timestamptz NOT NULL
);
CREATE INDEX IF NOT EXISTS idempotency_entry_inflight_stale_idx ON idempotency_entry (status, last_touched_at);
CREATE INDEX IF NOT EXISTS idempotency_entry_expires_at_idx ON idempotency_entry (expires_at);
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('idempotency', 1, 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
COMMIT;

-- idempotency, version 2
BEGIN;
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('sessiond_schema'));
END $$;
CREATE TABLE IF NOT EXISTS sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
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
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('idempotency', 2, 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
COMMIT;

-- idempotency, version 3
BEGIN;
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('sessiond_schema'));
END $$;
CREATE TABLE IF NOT EXISTS sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
-- A head's state now lists its queued turns, which an older server would not keep up to date.
ALTER TABLE idempotency_head
  ADD COLUMN IF NOT EXISTS first_seq   bigint NOT NULL DEFAULT 0,
  ADD COLUMN IF NOT EXISTS yield_asked boolean NOT NULL DEFAULT false;

-- A head is rewritten several times a turn. Free space keeps its next version on the same page, where no index
-- need change, and the high target keeps a head of a few kilobytes from being compressed each time.
ALTER TABLE idempotency_head SET (fillfactor = 60, toast_tuple_target = 8160);
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('idempotency', 3, 3)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
COMMIT;

-- tasks, version 1
BEGIN;
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('sessiond_schema'));
END $$;
CREATE TABLE IF NOT EXISTS sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
CREATE TABLE IF NOT EXISTS background_task (
  task_id            text PRIMARY KEY,
  subagent_name      text NOT NULL,
  description        text NOT NULL,
  state              text NOT NULL,
  start_time         timestamptz NOT NULL,
  end_time           timestamptz,
  output_offset      bigint NOT NULL DEFAULT 0,
  owner_type         text,
  owner_id           text,
  owner_display_name text,
  context_id         text,
  last_heartbeat     timestamptz
);
CREATE INDEX IF NOT EXISTS background_task_state_idx ON background_task (state);
CREATE INDEX IF NOT EXISTS background_task_context_idx ON background_task (context_id);
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('tasks', 1, 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
COMMIT;

-- tasks, version 2
BEGIN;
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('sessiond_schema'));
END $$;
CREATE TABLE IF NOT EXISTS sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
-- A row that sets none of these is a task of the default tenant, with no session.
-- An _exact column is set only if the text holds a NUL, which its namesake shows as U+FFFD.
ALTER TABLE background_task
  ADD COLUMN IF NOT EXISTS tenant                   text COLLATE "C" NOT NULL DEFAULT '',
  ADD COLUMN IF NOT EXISTS session_id               text COLLATE "C",
  ADD COLUMN IF NOT EXISTS generation               bigint NOT NULL DEFAULT 0,
  ADD COLUMN IF NOT EXISTS execution_id             text,
  ADD COLUMN IF NOT EXISTS revision                 bigint NOT NULL DEFAULT 0,
  ADD COLUMN IF NOT EXISTS subagent_name_exact      bytea,
  ADD COLUMN IF NOT EXISTS description_exact        bytea,
  ADD COLUMN IF NOT EXISTS owner_display_name_exact bytea;

CREATE INDEX IF NOT EXISTS background_task_tenant_idx ON background_task (tenant, task_id COLLATE "C");
CREATE INDEX IF NOT EXISTS background_task_session_idx ON background_task (tenant, session_id, task_id COLLATE "C")
  WHERE session_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS background_task_tenant_context_idx ON background_task (tenant, context_id, task_id COLLATE "C")
  WHERE context_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS background_task_heartbeat_idx ON background_task (last_heartbeat)
  WHERE state IN ('PENDING', 'RUNNING');
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('tasks', 2, 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
COMMIT;

INSERT INTO background_task VALUES (E'acme\x1findex', '', '', 'COMPLETED', '2026-12-30 09:47:40.68+00', '2026-12-30 09:47:40.68+00', '0', NULL, NULL, NULL, NULL, NULL, 'acme', 'queued', '0', NULL, '594371317970235', NULL, NULL, NULL);
INSERT INTO background_task VALUES (E'acme\x1fpending', 'acme', '', 'PENDING', '2026-12-30 09:47:40.662+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, 'acme', NULL, '0', NULL, '2653345832959798', NULL, NULL, NULL);
INSERT INTO background_task VALUES (E'acme\x1frunning', 'researcher', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'RUNNING', '2026-12-30 09:47:40.694+00', NULL, '1099511627776', 'USER', 'user-1', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'context-1', '2026-12-30 09:47:40.694+00', 'acme', 'queued', '0', 'execution-1', '3370826885547145', NULL, '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO background_task VALUES ('index', '', '', 'COMPLETED', '2026-12-30 09:47:40.525+00', '2026-12-30 09:47:40.525+00', '0', NULL, NULL, NULL, NULL, NULL, '', 'queued', '0', NULL, '3582064720002410', NULL, NULL, NULL);
INSERT INTO background_task VALUES ('pending', 'default', '', 'PENDING', '2026-12-30 09:47:40.499+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '', NULL, '0', NULL, '3729417485996579', NULL, NULL, NULL);
INSERT INTO background_task VALUES ('running', 'researcher', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'RUNNING', '2026-12-30 09:47:40.538+00', NULL, '1099511627776', 'USER', 'user-1', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'context-1', '2026-12-30 09:47:40.538+00', '', 'queued', '0', 'execution-1', '3058274387624111', NULL, '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO conversation_lock VALUES ('abandoned', 'dead worker#46dd1f8dfbfd31569e74c5946048c21c', '1', '2026-12-30 09:47:39.591363+00', '2026-12-30 09:47:49.591363+00', NULL, NULL);
INSERT INTO conversation_lock_fence VALUES ('abandoned', '2');
INSERT INTO conversation_lock_fence VALUES ('deleted', '4');
INSERT INTO conversation_lock_fence VALUES ('finished {세션}/$a.b''', '2');
INSERT INTO conversation_lock_fence VALUES ('forgotten', '2');
INSERT INTO conversation_lock_fence VALUES ('imported', '2');
INSERT INTO conversation_lock_fence VALUES ('stopped', '3');
INSERT INTO conversation_lock_fence VALUES ('suspended', '2');
INSERT INTO conversation_mailbox VALUES ('abandoned', '1192395505800716', '0', 'agent of abandoned', '2026-12-30 09:47:39.581942+00', NULL, '2026-12-30 09:47:39.581942+00');
INSERT INTO conversation_mailbox VALUES (E'acme\x1fqueued', '3178620679688575', '0', E'acme\x1fagent of queued', '2026-12-30 09:47:40.567524+00', NULL, '2026-12-30 09:47:40.567524+00');
INSERT INTO conversation_mailbox VALUES ('deleted', '2083449321377464', '1', '', NULL, '2026-12-30 09:48:40.85178+00', NULL);
INSERT INTO conversation_mailbox VALUES ('finished {세션}/$a.b''', '4227493727614969', '0', 'agent of finished {세션}/$a.b''', '2026-12-30 09:47:38.920296+00', NULL, '2026-12-30 09:47:38.920296+00');
INSERT INTO conversation_mailbox VALUES ('forgotten', '4051360274326428', '0', 'agent of forgotten', '2026-12-30 09:47:38.294522+00', NULL, '2026-12-30 09:47:38.294522+00');
INSERT INTO conversation_mailbox VALUES ('imported', '3049769079097336', '1', 'agent of imported', '2026-12-30 09:47:40.382839+00', NULL, '2026-12-30 09:47:40.382839+00');
INSERT INTO conversation_mailbox VALUES ('queued', '1438741083062443', '0', 'agent of queued', '2026-12-30 09:47:40.407748+00', NULL, '2026-12-30 09:47:40.407748+00');
INSERT INTO conversation_mailbox VALUES ('stopped', '3795294343192319', '0', 'agent of stopped', '2026-12-30 09:47:39.682612+00', NULL, '2026-12-30 09:47:39.682612+00');
INSERT INTO conversation_mailbox VALUES ('suspended', '3268609592917038', '0', 'agent of suspended', '2026-12-30 09:47:39.4298+00', NULL, '2026-12-30 09:47:39.4298+00');
INSERT INTO conversation_stream VALUES ('abandoned', '{"epoch":"16628552195618093542","first":{"seq":1,"offset":0},"run":{"number":1798624059621982,"open":true,"key":"7129418465322502515"}}', 't1-eqxwltrfwzuslawt', '1', '0', NULL, '7129418465322502515', '1', '2', '256', '3768336633704377', '0', '521', '2', '2026-12-30 09:47:39.63966+00', '265', '\011first try');
INSERT INTO conversation_stream VALUES ('deleted', '{"epoch":"11733103693855271242","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1}', '', '0', '0', '2026-12-30 09:47:40.875679+00', '0', '1', '2', '256', '3262443551315205', '0', '256', '1', '2026-12-30 09:47:40.875679+00', '0', '');
INSERT INTO conversation_stream VALUES ('finished {세션}/$a.b''', '{"epoch":"1860470969342562005","first":{"seq":1,"offset":0},"lastEnding":1798624059345084,"run":{"number":1798624059260648,"key":"5259667291701430165"}}', 't2-wqgvjbdigbxwl4ui', '1', '0', '2026-12-30 09:47:39.225757+00', '0', '1', '7', '1844', '2483095004453772', '0', '1844', '6', '2026-12-30 09:47:39.370026+00', '0', '');
INSERT INTO conversation_stream VALUES ('forgotten', '{"epoch":"8476522183769891477","first":{"seq":3,"offset":601},"lastEnding":1798624058462779,"run":{"number":1798624058393139,"key":"12198150401243944961"}}', 't1-kvu67eh3hhkyk2zm', '1', '0', NULL, '0', '1', '3', '601', '3983165247892303', '0', '0', '2', '2026-12-30 09:47:38.468539+00', '0', '');
INSERT INTO conversation_stream VALUES ('imported', '{"epoch":"17488441667890586544","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1}', '', '0', '0', '2026-12-30 09:47:40.213538+00', '0', '1', '2', '256', '1073837264320472', '0', '256', '1', '2026-12-30 09:47:40.213538+00', '0', '');
INSERT INTO conversation_stream VALUES ('stopped', '{"epoch":"6116881369571010831","first":{"seq":1,"offset":0},"lastEnding":1798624059987566,"run":{"number":1798624059901807,"requeued":true,"key":"18414030099283703007"}}', 't2-55n7jowms7cz4qwx', '1', '0', '2026-12-30 09:47:39.803704+00', '0', '1', '5', '1288', '2721038811984697', '0', '1288', '4', '2026-12-30 09:47:40.012248+00', '0', '');
INSERT INTO conversation_stream VALUES ('suspended', '{"epoch":"17413225497477014330","first":{"seq":1,"offset":0},"lastEnding":1798624059522640,"run":{"number":1798624059465678,"key":"2587226550877624505"}}', 't1-jioyhmtnvuhwtug3', '1', '0', '2026-12-30 09:47:39.528674+00', '0', '1', '3', '602', '3914894656619671', '0', '602', '2', '2026-12-30 09:47:39.528674+00', '0', '');
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-30 09:47:40.875679+00', '0', 't', 'deleted', 'EVICT', '', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-30 09:47:39.481141+00', '1', 'f', 'suspended', 'TURN_STARTED', 't1-jioyhmtnvuhwtug3', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-30 09:47:39.62655+00', '1', 'f', 'abandoned', 'TURN_STARTED', 't1-eqxwltrfwzuslawt', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-30 09:47:39.749864+00', '1', 'f', 'stopped', 'TURN_STARTED', 't1-z4a36j62xuokxdby', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-30 09:47:40.213538+00', '0', 't', 'imported', 'EVICT', '', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-30 09:47:39.160423+00', '1', 'f', 'finished {세션}/$a.b''', 'TURN_STARTED', 't1-i343y6p6sjdqjkxl', NULL);
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '346', '2026-12-30 09:47:39.528674+00', '1', 't', 'suspended', 'TURN_RESULT', 't1-jioyhmtnvuhwtug3', '\012\023t1-jioyhmtnvuhwtug3\020\006 \001*\006may I?B\014\010\273\246\323\331\006\020\210\305\222\307\001J\014\010\273\246\323\331\006\020\260\335\206\336\001R\014\010\273\246\323\331\006\020\200\265\233\371\001X\002`\001j\011suspended');
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '344', '2026-12-30 09:47:39.803704+00', '1', 't', 'stopped', 'TURN_RESULT', 't1-z4a36j62xuokxdby', '\012\023t1-z4a36j62xuokxdby\020\006 \001*\006may I?B\014\010\273\246\323\331\006\020\220\302\251\301\002J\014\010\273\246\323\331\006\020\220\222\334\337\002R\014\010\273\246\323\331\006\020\300\343\270\374\002X\002`\001j\007stopped');
INSERT INTO conversation_stream_chunk VALUES ('2', '3', '0', '256', '551', '2026-12-30 09:47:39.189798+00', '1', 'f', 'finished {세션}/$a.b''', 'EVENTS', 't1-i343y6p6sjdqjkxl', '\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200\010thinking');
INSERT INTO conversation_stream_chunk VALUES ('3', '3', '0', '600', '256', '2026-12-30 09:47:39.920622+00', '1', 'f', 'stopped', 'TURN_STARTED', 't2-55n7jowms7cz4qwx', NULL);
INSERT INTO conversation_stream_chunk VALUES ('4', '4', '0', '856', '432', '2026-12-30 09:47:40.012248+00', '1', 't', 'stopped', 'TURN_RESULT', 't2-55n7jowms7cz4qwx', '\012\023t2-55n7jowms7cz4qwx\020\007 \0012^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt leftB\014\010\273\246\323\331\006\020\210\352\373\214\003J\014\010\273\246\323\331\006\020\230\367\201\256\003R\014\010\273\246\323\331\006\020\260\237\364\326\003X\002`\001j\007stopped');
INSERT INTO conversation_stream_chunk VALUES ('4', '4', '0', '807', '383', '2026-12-30 09:47:39.225757+00', '1', 't', 'finished {세션}/$a.b''', 'TURN_RESULT', 't1-i343y6p6sjdqjkxl', '\012\023t1-i343y6p6sjdqjkxl\020\003 \001*\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200B\014\010\272\246\323\331\006\020\230\377\322\240\003J\013\010\273\246\323\331\006\020\320\345\307@R\013\010\273\246\323\331\006\020\330\242\242fX\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''');
INSERT INTO conversation_stream_chunk VALUES ('5', '5', '0', '1190', '256', '2026-12-30 09:47:39.277623+00', '1', 'f', 'finished {세션}/$a.b''', 'TURN_STARTED', 't2-wqgvjbdigbxwl4ui', NULL);
INSERT INTO conversation_stream_chunk VALUES ('6', '6', '0', '1446', '398', '2026-12-30 09:47:39.370026+00', '1', 't', 'finished {세션}/$a.b''', 'TURN_RESULT', 't2-wqgvjbdigbxwl4ui', '\012\023t2-wqgvjbdigbxwl4ui\020\004 \0012.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200B\013\010\273\246\323\331\006\020\300\330\244|J\013\010\273\246\323\331\006\020\300\330\244|R\014\010\273\246\323\331\006\020\340\240\306\244\001X\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''');
INSERT INTO idempotency_entry VALUES (E'abandoned\x1f5QQX6V3A563BPQOPKTT2Q5GKK5', 'abandoned', 'c862a11c2ae3c1e7a676b10eb55fab52eba7236970d6553cfdd9f5dfc5bb8097', 'IN_FLIGHT', NULL, NULL, '2026-12-30 09:47:39.571812+00', '2026-12-30 09:47:39.623006+00', 'infinity', '1', '2', '9', '\0129\012\023t1-eqxwltrfwzuslawt\020\002 \001B\014\010\273\246\323\331\006\020\240\313\331\217\002J\014\010\273\246\323\331\006\020\260\342\312\250\002X\002`\002\020\001\030\001 \336\204\242\341\354\372\230\0038\001', 'try twice', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fMKBW4SRICK6Y5G4OZLUGDRLRQG', E'acme\x1fqueued', 'ff2afac563134536d82892e28dcc65a8f170158c98e01ab5f5729fb1cec4828e', 'IN_FLIGHT', NULL, NULL, '2026-12-30 09:47:40.581513+00', '2026-12-30 09:47:40.581513+00', 'infinity', '2', '1', '23', '\0124\012\023t2-w7zbwurlmd7ad4u6\020\001B\014\010\274\246\323\331\006\020\270\302\364\224\002X\002`\001z\011\012\004team\022\001a\020\0028\001', 'acme: next 1', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fTRSDHI2DI4XKNUVIVXYLBDR25J', E'acme\x1fqueued', 'c29d2a235766add98af59830f6076b6c01fba2d2cc67606b77b7a6554eb67692', 'IN_FLIGHT', NULL, NULL, '2026-12-30 09:47:40.651943+00', '2026-12-30 09:47:40.651943+00', 'infinity', '4', '1', '20', '\0124\012\023t4-ojiaoujybfufzn6e\020\001B\014\010\274\246\323\331\006\020\340\316\313\266\002X\001`\001z\011\012\004team\022\001a\020\0048\001', 'acme: now', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fXYKFH2R7PFEUABTGCIG4L3PVMG', E'acme\x1fqueued', '3fb637f2209cbb133effb5ea990304bc33cb0549184ed59ec144e9d16049ca09', 'IN_FLIGHT', NULL, NULL, '2026-12-30 09:47:40.62785+00', '2026-12-30 09:47:40.62785+00', 'infinity', '3', '1', '23', '\0124\012\023t3-c4npewtd23zxoqx3\020\001B\014\010\274\246\323\331\006\020\200\255\333\252\002X\002`\001z\011\012\004team\022\001a\020\0038\001', 'acme: next 2', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fY2WU7D4JTEXL4DZYK5RM5XJCXT', E'acme\x1fqueued', '341b993548a83aeb66797dc1e74cc8dd9fd740a9d05cb667a3a64fe4b9e6a9ac', 'IN_FLIGHT', NULL, NULL, '2026-12-30 09:47:40.55762+00', '2026-12-30 09:47:40.55762+00', 'infinity', '1', '1', '22', '\0124\012\023t1-k6arx4nluapmyvdz\020\001B\014\010\274\246\323\331\006\020\340\334\375\210\002X\003`\001z\011\012\004team\022\001a\020\0018\001', 'acme: later', '');
INSERT INTO idempotency_entry VALUES (E'finished {세션}/$a.b''\x1fDZRPYE6NPF3X6KKBYNVT2PPMKF', 'finished {세션}/$a.b''', '51280dabfbc880cdc5f92cc2f4f22c8032de5aba401c3268250a11eeb2df1f73', 'DONE', NULL, NULL, '2026-12-30 09:47:39.266407+00', '2026-12-30 09:47:39.356179+00', '2126-12-06 09:47:39.345084+00', '2', '4', '79', '\012`\012\023t2-wqgvjbdigbxwl4ui\020\004 \001B\013\010\273\246\323\331\006\020\300\330\244|J\013\010\273\246\323\331\006\020\300\330\244|R\014\010\273\246\323\331\006\020\340\240\306\244\001X\002`\001z\011\012\004team\022\001az\016\012\004$a.b\022\006\354\204\270\354\205\230\020\002\030\001 \350\375\213\341\354\372\230\0030\0018\001', 'fail', '2.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO idempotency_entry VALUES (E'finished {세션}/$a.b''\x1forder-1', 'finished {세션}/$a.b''', '74796e78c3e2ae0417fc206e7c86eda1cc331630e1d047a4e33cfcfb856ca606', 'DONE', NULL, NULL, '2026-12-30 09:47:38.88204+00', '2026-12-30 09:47:39.215038+00', '2126-12-06 09:47:39.214471+00', '1', '3', '91', '\012`\012\023t1-i343y6p6sjdqjkxl\020\003 \001B\014\010\272\246\323\331\006\020\230\377\322\240\003J\013\010\273\246\323\331\006\020\320\345\307@R\013\010\273\246\323\331\006\020\330\242\242fX\002`\001z\011\012\004team\022\001az\016\012\004$a.b\022\006\354\204\270\354\205\230\020\001\030\001 \242\253\204\341\354\372\230\0030\0018\001', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '*\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO idempotency_entry VALUES (E'imported\x1feu', 'imported', '4d0282941aaf2d694ddaa24fca75e503c73ab16fff3884cac12f39f882bc60cb', 'IN_FLIGHT', NULL, NULL, '2026-12-30 09:47:40.335324+00', '2026-12-30 09:47:40.335324+00', 'infinity', '4', '1', '16', '\0126\012\023t3-35inocezkkjd5baq\020\001B\013\010\274\246\323\331\006\020\310\254\362\012X\002`\001z\014\012\006region\022\002eu\020\0048\001', 'eu', '');
INSERT INTO idempotency_entry VALUES (E'imported\x1fFLX5UEXURW4OXRKOG5Y4BB5367', 'imported', '7bc6220d36ab0e425eecd5e1b916c44e62c71f9379f650ea0d843fdbf8ff2e27', 'DONE', NULL, NULL, '2026-12-30 09:47:40.32447+00', '2026-12-30 09:47:40.32447+00', '2126-12-06 09:47:39.987566+00', '3', '7', '101', '\012G\012\023t2-55n7jowms7cz4qwx\020\007 \001B\014\010\273\246\323\331\006\020\210\352\373\214\003J\014\010\273\246\323\331\006\020\230\367\201\256\003R\014\010\273\246\323\331\006\020\260\237\364\326\003X\002`\001\020\0038\001', 'begun', '2^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt left');
INSERT INTO idempotency_entry VALUES (E'imported\x1fKRNYESZZ7XUH4ORVIX6UA5D5OT', 'imported', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-30 09:47:40.311122+00', '2026-12-30 09:47:40.311122+00', '2126-12-06 09:47:39.797848+00', '2', '6', '24', '\012G\012\023t1-z4a36j62xuokxdby\020\006 \001B\014\010\273\246\323\331\006\020\220\302\251\301\002J\014\010\273\246\323\331\006\020\220\222\334\337\002R\014\010\273\246\323\331\006\020\300\343\270\374\002X\002`\001\020\0028\001', 'delete the files', '*\006may I?');
INSERT INTO idempotency_entry VALUES (E'imported\x1fus', 'imported', '79adb2a2fce5c6ba215fe5f27f532d4e7edbac4b6a5e09e1ef3a08084a904621', 'IN_FLIGHT', NULL, NULL, '2026-12-30 09:47:40.338663+00', '2026-12-30 09:47:40.338663+00', 'infinity', '5', '1', '16', '\0126\012\023t4-jcmg4mifvvmytrqt\020\001B\013\010\274\246\323\331\006\020\270\202\222&X\002`\001z\014\012\006region\022\002us\020\0058\001', 'us', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1f6WV5E2D4HPOWMDVA3JWGOVQGEW', 'queued', '76019ca616f828c3cad26355bb024a7e74441c0e3924e09766034515f6e975f5', 'IN_FLIGHT', NULL, NULL, '2026-12-30 09:47:40.477512+00', '2026-12-30 09:47:40.477512+00', 'infinity', '4', '1', '23', '\0124\012\023t4-7bszgmknhrydrrpx\020\001B\014\010\274\246\323\331\006\020\370\333\303\343\001X\001`\001z\011\012\004team\022\001a\020\0048\001', 'default: now', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1fJ3VAU7PI7OM4AZYGVZX5ZEONWF', 'queued', '7f7ffa7bdeaf13aa21007789e67178510bdbca9c84f4ec4bb8c236f7d11a7033', 'IN_FLIGHT', NULL, NULL, '2026-12-30 09:47:40.401754+00', '2026-12-30 09:47:40.401754+00', 'infinity', '1', '1', '25', '\0124\012\023t1-pjnniqumacll5vfa\020\001B\014\010\274\246\323\331\006\020\360\240\217\277\001X\003`\001z\011\012\004team\022\001a\020\0018\001', 'default: later', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1fYMWVQOKICUMQZGN5FHPBGCKEY4', 'queued', 'f4a217c6a43341a1e0bc416e53c82cff0bcffc9431d3180b74916ba089c2c3b8', 'IN_FLIGHT', NULL, NULL, '2026-12-30 09:47:40.422342+00', '2026-12-30 09:47:40.422342+00', 'infinity', '2', '1', '26', '\0124\012\023t2-uirwdbsh55ih3pyf\020\001B\014\010\274\246\323\331\006\020\270\333\254\310\001X\002`\001z\011\012\004team\022\001a\020\0028\001', 'default: next 1', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1fZD4US3LVLJURFACLLNCTSD4DOC', 'queued', '5e7f581550fb4c9a232eebd1ebecf878842a73a96e7202ff36f933f11a6e0934', 'IN_FLIGHT', NULL, NULL, '2026-12-30 09:47:40.446529+00', '2026-12-30 09:47:40.446529+00', 'infinity', '3', '1', '26', '\0124\012\023t3-46gm3ajjxjifv5bj\020\001B\014\010\274\246\323\331\006\020\300\361\347\322\001X\002`\001z\011\012\004team\022\001a\020\0038\001', 'default: next 2', '');
INSERT INTO idempotency_entry VALUES (E'stopped\x1feu', 'stopped', '4d0282941aaf2d694ddaa24fca75e503c73ab16fff3884cac12f39f882bc60cb', 'IN_FLIGHT', NULL, NULL, '2026-12-30 09:47:40.023223+00', '2026-12-30 09:47:40.023223+00', 'infinity', '3', '1', '16', '\0126\012\023t3-35inocezkkjd5baq\020\001B\013\010\274\246\323\331\006\020\310\254\362\012X\002`\001z\014\012\006region\022\002eu\020\0038\001', 'eu', '');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fFLX5UEXURW4OXRKOG5Y4BB5367', 'stopped', '7bc6220d36ab0e425eecd5e1b916c44e62c71f9379f650ea0d843fdbf8ff2e27', 'DONE', NULL, NULL, '2026-12-30 09:47:39.834971+00', '2026-12-30 09:47:39.988344+00', '2126-12-06 09:47:39.987566+00', '2', '7', '101', '\012G\012\023t2-55n7jowms7cz4qwx\020\007 \001B\014\010\273\246\323\331\006\020\210\352\373\214\003J\014\010\273\246\323\331\006\020\230\367\201\256\003R\014\010\273\246\323\331\006\020\260\237\364\326\003X\002`\001\020\002\030\002 \357\216\263\341\354\372\230\0038\001', 'begun', '2^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt left');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fKRNYESZZ7XUH4ORVIX6UA5D5OT', 'stopped', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-30 09:47:39.675074+00', '2026-12-30 09:47:39.798542+00', '2126-12-06 09:47:39.797848+00', '1', '6', '24', '\012G\012\023t1-z4a36j62xuokxdby\020\006 \001B\014\010\273\246\323\331\006\020\220\302\251\301\002J\014\010\273\246\323\331\006\020\220\222\334\337\002R\014\010\273\246\323\331\006\020\300\343\270\374\002X\002`\001\020\001\030\001 \212\214\251\341\354\372\230\0030\0018\001', 'delete the files', '*\006may I?');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fus', 'stopped', '79adb2a2fce5c6ba215fe5f27f532d4e7edbac4b6a5e09e1ef3a08084a904621', 'IN_FLIGHT', NULL, NULL, '2026-12-30 09:47:40.080465+00', '2026-12-30 09:47:40.080465+00', 'infinity', '4', '1', '16', '\0126\012\023t4-jcmg4mifvvmytrqt\020\001B\013\010\274\246\323\331\006\020\270\202\222&X\002`\001z\014\012\006region\022\002us\020\0048\001', 'us', '');
INSERT INTO idempotency_entry VALUES (E'suspended\x1fU7PZSFE5IEABRSK4VZKS4AKIL4', 'suspended', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-30 09:47:39.421211+00', '2026-12-30 09:47:39.525814+00', '2126-12-06 09:47:39.52264+00', '1', '6', '24', '\012G\012\023t1-jioyhmtnvuhwtug3\020\006 \001B\014\010\273\246\323\331\006\020\210\305\222\307\001J\014\010\273\246\323\331\006\020\260\335\206\336\001R\014\010\273\246\323\331\006\020\200\265\233\371\001X\002`\001\020\001\030\001 \316\277\230\341\354\372\230\0030\0018\001', 'delete the files', '*\006may I?');
INSERT INTO idempotency_head VALUES ('abandoned', '3938160085240663', '\032\022agent of abandoned*^\012\023t1-eqxwltrfwzuslawt\020\001\030\001 \336\204\242\341\354\372\230\003B,dead worker#46dd1f8dfbfd31569e74c5946048c21cJ\014\010\273\246\323\331\006\020\260\342\312\250\002@\001H\336\204\242\341\354\372\230\003', '2026-12-30 09:47:39.571812+00', '0', 'f');
INSERT INTO idempotency_head VALUES (E'acme\x1fqueued', '2760967839588194', '\032\017agent of queued \004@\004j\014\010\274\246\323\331\006\020\340\334\375\210\002\232\001\014\012\002\004\005\022\002\002\004\032\002\001\002', '2026-12-30 09:47:40.55762+00', '4', 'f');
INSERT INTO idempotency_head VALUES ('deleted', '3215293467991365', '\010\001@\001', NULL, '0', 'f');
INSERT INTO idempotency_head VALUES ('finished {세션}/$a.b''', '4247514149619538', '\032 agent of finished {\354\204\270\354\205\230}/$a.b''@\002H\274\221\221\341\354\372\230\003R\023t2-wqgvjbdigbxwl4ui', NULL, '0', 'f');
INSERT INTO idempotency_head VALUES ('forgotten', '2513845417308487', '\032\022agent of forgotten@\001H\273\244\333\340\354\372\230\003R\023t1-kvu67eh3hhkyk2zm', NULL, '0', 'f');
INSERT INTO idempotency_head VALUES ('imported', '4240566652881647', '\010\001\032\021agent of imported \002@\005j\014\010\274\246\323\331\006\020\320\222\354\254\001x\003\200\001\001\232\001\004\022\002\004\006', '2026-12-30 09:47:40.303411+00', '4', 'f');
INSERT INTO idempotency_head VALUES ('queued', '242344581661295', '\032\017agent of queued \004@\004j\014\010\274\246\323\331\006\020\360\240\217\277\001\232\001\014\012\002\004\005\022\002\002\004\032\002\001\002', '2026-12-30 09:47:40.401754+00', '4', 'f');
INSERT INTO idempotency_head VALUES ('stopped', '988981745986299', '\032\020agent of stopped \002@\004H\356\254\270\341\354\372\230\003R\023t1-z4a36j62xuokxdby`\002j\013\010\274\246\323\331\006\020\310\254\362\012\232\001\004\022\002\003\005', '2026-12-30 09:47:39.675074+00', '3', 'f');
INSERT INTO idempotency_head VALUES ('suspended', '3199747112228518', '\032\022agent of suspended@\001H\320\374\233\341\354\372\230\003R\023t1-jioyhmtnvuhwtug3', NULL, '0', 'f');
INSERT INTO session_message VALUES ('abandoned', '1', '0', 't1-eqxwltrfwzuslawt', '2026-12-30 09:47:39.647+00', '"checkpoint"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '1', '0', '', '2026-12-30 09:47:39.058+00', '"kept"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '2', '6', '', '2026-12-30 09:47:39.074+00', '"summary"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '3', '15', 't1-i343y6p6sjdqjkxl', '2026-12-30 09:47:39.205+00', '{"z": 1e400, "$a.b": "\\u0000", "a":12345678901234567890.10, "z": "\354\204\270\354\205\230"}');
INSERT INTO session_message VALUES ('forgotten', '1', '0', 't1-kvu67eh3hhkyk2zm', '2026-12-30 09:47:38.45+00', '"may I?"');
INSERT INTO session_message VALUES ('imported', '1', '0', 't1-z4a36j62xuokxdby', '2026-12-30 09:47:39.781+00', '"may I?"');
INSERT INTO session_message VALUES ('stopped', '1', '0', 't1-z4a36j62xuokxdby', '2026-12-30 09:47:39.781+00', '"may I?"');
INSERT INTO session_message VALUES ('suspended', '1', '0', 't1-jioyhmtnvuhwtug3', '2026-12-30 09:47:39.505+00', '"may I?"');
INSERT INTO session_record VALUES ('abandoned', NULL, 'agent of abandoned', '0', NULL, NULL, '2026-12-30 09:47:39.647+00', '3765806731342676', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"dead worker#46dd1f8dfbfd31569e74c5946048c21c","createdAt":"2026-12-30T09:47:39.559Z","messageCount":1,"transcriptBytes":12}', NULL, NULL, NULL);
INSERT INTO session_record VALUES (E'acme\x1fqueued', NULL, 'agent of queued', '0', NULL, NULL, '2026-12-30 09:47:40.542+00', '2792602583417763', 'acme', 'f', '{"team": "a"}', '{"createdAt":"2026-12-30T09:47:40.542Z"}', NULL, NULL, NULL);
INSERT INTO session_record VALUES ('deleted', NULL, NULL, '0', NULL, NULL, '2026-12-30 09:47:40.859822+00', '257361445114140', '', 't', NULL, '{"generation":1,"stamp":4,"version":4,"rewrites":1}', '', '', '');
INSERT INTO session_record VALUES ('finished {세션}/$a.b''', NULL, 'agent of finished {세션}/$a.b''', '1', '{"version": 1, "turnCount": 3, "iterations": 3, "totalTokens": 75, "promptTokens": 32, "completionTokens": 43}', '{"version": 1, "maxTokens": 6000, "maxCostAmount": "0.250", "maxIterations": 5, "maxCostCurrency": "KRW", "maxWallClockDuration": "PT1M30S", "compactionTokenThreshold": 700}', '2026-12-30 09:47:39.328+00', '93050916735772', '', 'f', '{"$a.b": "세션", "team": "a"}', '{"stamp":1,"version":6,"rewrites":1,"holderId":"worker#d24d5a2a58fe4a28bca992463ed98975","createdAt":"2026-12-30T09:47:38.834Z","messageCount":3,"transcriptBytes":89,"lastTurn":{"id":"t2-wqgvjbdigbxwl4ui","state":4,"fence":1,"committedAt":"2026-12-30T09:47:39.328Z"},"recentWrites":["/fCMkrMG4DTUzBf+UWAjEQ=="]}', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '2.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO session_record VALUES ('forgotten', NULL, 'agent of forgotten', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-30 09:47:38.45+00', '1459116095533562', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"worker#3e5c65857036956136a6a07306b60700","createdAt":"2026-12-30T09:47:38.222Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-kvu67eh3hhkyk2zm","state":6,"fence":1,"committedAt":"2026-12-30T09:47:38.45Z"}}', NULL, '{"awaiting":"approval"}', '*\006may I?');
INSERT INTO session_record VALUES ('imported', NULL, 'agent of imported', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-30 09:47:40.088+00', '1377476266184367', '', 'f', '{"region": "us"}', '{"generation":1,"stamp":2,"version":1,"rewrites":1,"holderId":"import#1cb189823536a8c7bb047db299e2dade","createdAt":"2026-12-30T09:47:39.658Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-z4a36j62xuokxdby","state":6,"fence":0,"committedAt":"2026-12-30T09:47:39.781Z"},"lostTurn":{"id":"t2-55n7jowms7cz4qwx","state":7,"fence":0,"endedAt":"2026-12-30T09:47:39.987566Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"},"importId":"import-1"}', '', '{"awaiting":"approval"}', '*\006may I?');
INSERT INTO session_record VALUES ('queued', NULL, 'agent of queued', '0', NULL, NULL, '2026-12-30 09:47:40.396+00', '2245384605067397', '', 'f', '{"team": "a"}', '{"createdAt":"2026-12-30T09:47:40.396Z"}', NULL, NULL, NULL);
INSERT INTO session_record VALUES ('stopped', NULL, 'agent of stopped', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-30 09:47:40.088+00', '2719247186637958', '', 'f', '{"region": "us"}', '{"stamp":3,"version":1,"createdAt":"2026-12-30T09:47:39.658Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-z4a36j62xuokxdby","state":6,"fence":1,"committedAt":"2026-12-30T09:47:39.781Z"},"lostTurn":{"id":"t2-55n7jowms7cz4qwx","state":7,"fence":2,"endedAt":"2026-12-30T09:47:39.987566Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"}}', NULL, '{"awaiting":"approval"}', '*\006may I?');
INSERT INTO session_record VALUES ('suspended', NULL, 'agent of suspended', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-30 09:47:39.505+00', '2797915807744954', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"worker#e9d6ea5fd2935a8c8dd12d54c95f066c","createdAt":"2026-12-30T09:47:39.402Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-jioyhmtnvuhwtug3","state":6,"fence":1,"committedAt":"2026-12-30T09:47:39.505Z"}}', NULL, '{"awaiting":"approval"}', '*\006may I?');

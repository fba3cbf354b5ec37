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

INSERT INTO background_task VALUES (E'acme\x1findex', '', '', 'COMPLETED', '2026-12-31 03:23:17.716+00', '2026-12-31 03:23:17.716+00', '0', NULL, NULL, NULL, NULL, NULL, 'acme', 'queued', '0', NULL, '2059141143989359', NULL, NULL, NULL);
INSERT INTO background_task VALUES (E'acme\x1fpending', 'acme', '', 'PENDING', '2026-12-31 03:23:17.712+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, 'acme', NULL, '0', NULL, '4275557004481883', NULL, NULL, NULL);
INSERT INTO background_task VALUES (E'acme\x1frunning', 'researcher', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'RUNNING', '2026-12-31 03:23:17.721+00', NULL, '1099511627776', 'USER', 'user-1', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'context-1', '2026-12-31 03:23:17.721+00', 'acme', 'queued', '0', 'execution-1', '3634636874813787', NULL, '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO background_task VALUES ('index', '', '', 'COMPLETED', '2026-12-31 03:23:17.668+00', '2026-12-31 03:23:17.668+00', '0', NULL, NULL, NULL, NULL, NULL, '', 'queued', '0', NULL, '2224769537105609', NULL, NULL, NULL);
INSERT INTO background_task VALUES ('pending', 'default', '', 'PENDING', '2026-12-31 03:23:17.658+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '', NULL, '0', NULL, '3030905397130819', NULL, NULL, NULL);
INSERT INTO background_task VALUES ('running', 'researcher', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'RUNNING', '2026-12-31 03:23:17.674+00', NULL, '1099511627776', 'USER', 'user-1', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'context-1', '2026-12-31 03:23:17.674+00', '', 'queued', '0', 'execution-1', '425505070021821', NULL, '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO conversation_lock VALUES ('abandoned', 'dead worker#61c201c1d5f8fe3b46cefcef71186680', '1', '2026-12-31 03:23:17.397396+00', '2026-12-31 03:23:27.397397+00', NULL, NULL);
INSERT INTO conversation_lock_fence VALUES ('abandoned', '2');
INSERT INTO conversation_lock_fence VALUES ('deleted', '4');
INSERT INTO conversation_lock_fence VALUES ('finished {세션}/$a.b''', '2');
INSERT INTO conversation_lock_fence VALUES ('forgotten', '2');
INSERT INTO conversation_lock_fence VALUES ('imported', '2');
INSERT INTO conversation_lock_fence VALUES ('stopped', '3');
INSERT INTO conversation_lock_fence VALUES ('suspended', '2');
INSERT INTO conversation_mailbox VALUES ('abandoned', '2371215598915354', '0', 'agent of abandoned', '2026-12-31 03:23:17.39349+00', NULL, '2026-12-31 03:23:17.39349+00');
INSERT INTO conversation_mailbox VALUES (E'acme\x1fqueued', '2370778203155810', '0', E'acme\x1fagent of queued', '2026-12-31 03:23:17.685104+00', NULL, '2026-12-31 03:23:17.685104+00');
INSERT INTO conversation_mailbox VALUES ('deleted', '190526498865854', '1', '', NULL, '2026-12-31 03:24:17.790901+00', NULL);
INSERT INTO conversation_mailbox VALUES ('finished {세션}/$a.b''', '2949466258257037', '0', 'agent of finished {세션}/$a.b''', '2026-12-31 03:23:17.188561+00', NULL, '2026-12-31 03:23:17.188561+00');
INSERT INTO conversation_mailbox VALUES ('forgotten', '137232564851103', '0', 'agent of forgotten', '2026-12-31 03:23:16.638758+00', NULL, '2026-12-31 03:23:16.638758+00');
INSERT INTO conversation_mailbox VALUES ('imported', '871037555896721', '1', 'agent of imported', '2026-12-31 03:23:17.619765+00', NULL, '2026-12-31 03:23:17.619765+00');
INSERT INTO conversation_mailbox VALUES ('queued', '3486997300403965', '0', 'agent of queued', '2026-12-31 03:23:17.627486+00', NULL, '2026-12-31 03:23:17.627486+00');
INSERT INTO conversation_mailbox VALUES ('stopped', '917599374235087', '0', 'agent of stopped', '2026-12-31 03:23:17.426747+00', NULL, '2026-12-31 03:23:17.426747+00');
INSERT INTO conversation_mailbox VALUES ('suspended', '4107146323725639', '0', 'agent of suspended', '2026-12-31 03:23:17.350768+00', NULL, '2026-12-31 03:23:17.350768+00');
INSERT INTO conversation_stream VALUES ('abandoned', '{"epoch":"15873622659915060704","first":{"seq":1,"offset":0},"run":{"number":1798687397404894,"open":true,"key":"9187976107172122471"}}', 't1-c75hmfosrjsgqfqt', '1', '0', NULL, '9187976107172122471', '1', '2', '256', '1835558728911178', '0', '521', '2', '2026-12-31 03:23:17.412215+00', '265', '\011first try');
INSERT INTO conversation_stream VALUES ('deleted', '{"epoch":"18061960894553910603","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1,"restoredFrom":1}', '', '0', '0', '2026-12-31 03:23:17.798987+00', '0', '1', '2', '256', '2983738088540943', '0', '256', '1', '2026-12-31 03:23:17.798987+00', '0', '');
INSERT INTO conversation_stream VALUES ('finished {세션}/$a.b''', '{"epoch":"1529590031685534436","first":{"seq":1,"offset":0},"lastEnding":1798687397330011,"run":{"number":1798687397309788,"key":"6899475124576408903"}}', 't2-o3nh6ig5i5ynwsbr', '1', '0', '2026-12-31 03:23:17.297282+00', '0', '1', '7', '1846', '3134047218485906', '0', '1846', '6', '2026-12-31 03:23:17.332515+00', '0', '');
INSERT INTO conversation_stream VALUES ('forgotten', '{"epoch":"2207314120534250645","first":{"seq":3,"offset":602},"lastEnding":1798687396787257,"run":{"number":1798687396755855,"key":"11033855343989581031"}}', 't1-suanznjlyzm42ecz', '1', '0', NULL, '0', '1', '3', '602', '1737093902183854', '0', '0', '2', '2026-12-31 03:23:16.789037+00', '0', '');
INSERT INTO conversation_stream VALUES ('imported', '{"epoch":"4172583123112191387","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1,"restoredFrom":1}', '', '0', '0', '2026-12-31 03:23:17.559883+00', '0', '1', '2', '256', '3432570849818719', '0', '256', '1', '2026-12-31 03:23:17.559883+00', '0', '');
INSERT INTO conversation_stream VALUES ('stopped', '{"epoch":"14428064286798590698","first":{"seq":1,"offset":0},"lastEnding":1798687397499588,"run":{"number":1798687397475345,"requeued":true,"key":"2193395141913258649"}}', 't2-msd5jnpczrljvcat', '1', '0', '2026-12-31 03:23:17.450056+00', '0', '1', '5', '1288', '1854747437969345', '0', '1288', '4', '2026-12-31 03:23:17.503728+00', '0', '');
INSERT INTO conversation_stream VALUES ('suspended', '{"epoch":"13519117063832962273","first":{"seq":1,"offset":0},"lastEnding":1798687397378684,"run":{"number":1798687397367505,"key":"15103259451070197521"}}', 't1-irn5ncnywzfjpsjo', '1', '0', '2026-12-31 03:23:17.380469+00', '0', '1', '3', '602', '2528218713704414', '0', '602', '2', '2026-12-31 03:23:17.380469+00', '0', '');
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 03:23:17.798987+00', '0', 't', 'deleted', 'EVICT', '', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 03:23:17.369344+00', '1', 'f', 'suspended', 'TURN_STARTED', 't1-irn5ncnywzfjpsjo', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 03:23:17.407069+00', '1', 'f', 'abandoned', 'TURN_STARTED', 't1-c75hmfosrjsgqfqt', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 03:23:17.43958+00', '1', 'f', 'stopped', 'TURN_STARTED', 't1-rtes5yryrrj3onub', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 03:23:17.559883+00', '0', 't', 'imported', 'EVICT', '', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 03:23:17.248061+00', '1', 'f', 'finished {세션}/$a.b''', 'TURN_STARTED', 't1-2fp7kmudmv3yqspq', NULL);
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '346', '2026-12-31 03:23:17.380469+00', '1', 't', 'suspended', 'TURN_RESULT', 't1-irn5ncnywzfjpsjo', '\012\023t1-irn5ncnywzfjpsjo\020\006 \001*\006may I?B\014\010\245\225\327\331\006\020\230\317\350\244\001J\014\010\245\225\327\331\006\020\350\334\236\257\001R\014\010\245\225\327\331\006\020\340\204\311\264\001X\002`\001j\011suspended');
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '344', '2026-12-31 03:23:17.450056+00', '1', 't', 'stopped', 'TURN_RESULT', 't1-rtes5yryrrj3onub', '\012\023t1-rtes5yryrrj3onub\020\006 \001*\006may I?B\014\010\245\225\327\331\006\020\250\311\222\312\001J\014\010\245\225\327\331\006\020\240\305\236\320\001R\014\010\245\225\327\331\006\020\340\352\301\325\001X\002`\001j\007stopped');
INSERT INTO conversation_stream_chunk VALUES ('2', '3', '0', '256', '551', '2026-12-31 03:23:17.266916+00', '1', 'f', 'finished {세션}/$a.b''', 'EVENTS', 't1-2fp7kmudmv3yqspq', '\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200\010thinking');
INSERT INTO conversation_stream_chunk VALUES ('3', '3', '0', '600', '256', '2026-12-31 03:23:17.477301+00', '1', 'f', 'stopped', 'TURN_STARTED', 't2-msd5jnpczrljvcat', NULL);
INSERT INTO conversation_stream_chunk VALUES ('4', '4', '0', '856', '432', '2026-12-31 03:23:17.503728+00', '1', 't', 'stopped', 'TURN_RESULT', 't2-msd5jnpczrljvcat', '\012\023t2-msd5jnpczrljvcat\020\007 \0012^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt leftB\014\010\245\225\327\331\006\020\230\251\243\333\001J\014\010\245\225\327\331\006\020\350\340\324\342\001R\014\010\245\225\327\331\006\020\240\267\234\356\001X\002`\001j\007stopped');
INSERT INTO conversation_stream_chunk VALUES ('4', '4', '0', '807', '383', '2026-12-31 03:23:17.297282+00', '1', 't', 'finished {세션}/$a.b''', 'TURN_RESULT', 't1-2fp7kmudmv3yqspq', '\012\023t1-2fp7kmudmv3yqspq\020\003 \001*\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200B\013\010\245\225\327\331\006\020\270\212\246VJ\013\010\245\225\327\331\006\020\320\240\302sR\014\010\245\225\327\331\006\020\250\365\360\212\001X\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''');
INSERT INTO conversation_stream_chunk VALUES ('5', '5', '0', '1190', '256', '2026-12-31 03:23:17.319534+00', '1', 'f', 'finished {세션}/$a.b''', 'TURN_STARTED', 't2-o3nh6ig5i5ynwsbr', NULL);
INSERT INTO conversation_stream_chunk VALUES ('6', '6', '0', '1446', '400', '2026-12-31 03:23:17.332515+00', '1', 't', 'finished {세션}/$a.b''', 'TURN_RESULT', 't2-o3nh6ig5i5ynwsbr', '\012\023t2-o3nh6ig5i5ynwsbr\020\004 \0012.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200B\014\010\245\225\327\331\006\020\340\372\333\223\001J\014\010\245\225\327\331\006\020\340\372\333\223\001R\014\010\245\225\327\331\006\020\370\242\256\235\001X\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''');
INSERT INTO idempotency_entry VALUES (E'abandoned\x1fRFIFBLJ762PEEXJ63MQRSM5MCR', 'abandoned', 'c862a11c2ae3c1e7a676b10eb55fab52eba7236970d6553cfdd9f5dfc5bb8097', 'IN_FLIGHT', NULL, NULL, '2026-12-31 03:23:17.391688+00', '2026-12-31 03:23:17.405695+00', 'infinity', '1', '2', '9', '\0129\012\023t1-c75hmfosrjsgqfqt\020\002 \001B\014\010\245\225\327\331\006\020\240\303\267\272\001J\014\010\245\225\327\331\006\020\260\342\210\301\001X\002`\002\020\001\030\001 \336\301\211\333\330\374\230\0038\001', 'try twice', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1f4M66LKSBCUMQUHL6NI22N5KDT2', E'acme\x1fqueued', '341b993548a83aeb66797dc1e74cc8dd9fd740a9d05cb667a3a64fe4b9e6a9ac', 'IN_FLIGHT', NULL, NULL, '2026-12-31 03:23:17.68318+00', '2026-12-31 03:23:17.68318+00', 'infinity', '1', '1', '22', '\0124\012\023t1-zdoyjnw46lqxkpgy\020\001B\014\010\245\225\327\331\006\020\310\240\260\305\002X\003`\001z\011\012\004team\022\001a\020\0018\001', 'acme: later', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fANMDZJX6NJAZIAXR3FUMVXAMVR', E'acme\x1fqueued', '3fb637f2209cbb133effb5ea990304bc33cb0549184ed59ec144e9d16049ca09', 'IN_FLIGHT', NULL, NULL, '2026-12-31 03:23:17.698228+00', '2026-12-31 03:23:17.698228+00', 'infinity', '3', '1', '23', '\0124\012\023t3-ndyczhkwk2bft6dl\020\001B\014\010\245\225\327\331\006\020\260\233\311\314\002X\002`\001z\011\012\004team\022\001a\020\0038\001', 'acme: next 2', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fB7PCUPG6ZP4MCKDQFDGB5XBTJW', E'acme\x1fqueued', 'ff2afac563134536d82892e28dcc65a8f170158c98e01ab5f5729fb1cec4828e', 'IN_FLIGHT', NULL, NULL, '2026-12-31 03:23:17.690929+00', '2026-12-31 03:23:17.690929+00', 'infinity', '2', '1', '23', '\0124\012\023t2-ioj6hehe4dlefh7y\020\001B\014\010\245\225\327\331\006\020\270\345\363\310\002X\002`\001z\011\012\004team\022\001a\020\0028\001', 'acme: next 1', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fVWOV33P3HYO3LSJ7V5KBFW27ST', E'acme\x1fqueued', 'c29d2a235766add98af59830f6076b6c01fba2d2cc67606b77b7a6554eb67692', 'IN_FLIGHT', NULL, NULL, '2026-12-31 03:23:17.70579+00', '2026-12-31 03:23:17.70579+00', 'infinity', '4', '1', '20', '\0124\012\023t4-y52vu4gdmnlhfa4n\020\001B\014\010\245\225\327\331\006\020\360\346\217\320\002X\001`\001z\011\012\004team\022\001a\020\0048\001', 'acme: now', '');
INSERT INTO idempotency_entry VALUES (E'finished {세션}/$a.b''\x1fGB7SLJ4YKBQ2G7LFBKMKN7ICUO', 'finished {세션}/$a.b''', '51280dabfbc880cdc5f92cc2f4f22c8032de5aba401c3268250a11eeb2df1f73', 'DONE', NULL, NULL, '2026-12-31 03:23:17.317265+00', '2026-12-31 03:23:17.330979+00', '2126-12-07 03:23:17.330011+00', '2', '4', '79', '\012b\012\023t2-o3nh6ig5i5ynwsbr\020\004 \001B\014\010\245\225\327\331\006\020\340\372\333\223\001J\014\010\245\225\327\331\006\020\340\372\333\223\001R\014\010\245\225\327\331\006\020\370\242\256\235\001X\002`\001z\011\012\004team\022\001az\016\012\004$a.b\022\006\354\204\270\354\205\230\020\002\030\001 \334\332\203\333\330\374\230\0030\0018\001', 'fail', '2.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO idempotency_entry VALUES (E'finished {세션}/$a.b''\x1forder-1', 'finished {세션}/$a.b''', '74796e78c3e2ae0417fc206e7c86eda1cc331630e1d047a4e33cfcfb856ca606', 'DONE', NULL, NULL, '2026-12-31 03:23:17.182921+00', '2026-12-31 03:23:17.293303+00', '2126-12-07 03:23:17.291257+00', '1', '3', '91', '\012`\012\023t1-2fp7kmudmv3yqspq\020\003 \001B\013\010\245\225\327\331\006\020\270\212\246VJ\013\010\245\225\327\331\006\020\320\240\302sR\014\010\245\225\327\331\006\020\250\365\360\212\001X\002`\001z\011\012\004team\022\001az\016\012\004$a.b\022\006\354\204\270\354\205\230\020\001\030\001 \222\313\377\332\330\374\230\0030\0018\001', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '*\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO idempotency_entry VALUES (E'imported\x1feu', 'imported', '4d0282941aaf2d694ddaa24fca75e503c73ab16fff3884cac12f39f882bc60cb', 'IN_FLIGHT', NULL, NULL, '2026-12-31 03:23:17.604047+00', '2026-12-31 03:23:17.604047+00', 'infinity', '4', '1', '16', '\0127\012\023t3-u5ctnmvreg3boouu\020\001B\014\010\245\225\327\331\006\020\310\341\303\362\001X\002`\001z\014\012\006region\022\002eu\020\0048\001', 'eu', '');
INSERT INTO idempotency_entry VALUES (E'imported\x1fEVHZF3MS7U6236WD6CJQKFUD6G', 'imported', '7bc6220d36ab0e425eecd5e1b916c44e62c71f9379f650ea0d843fdbf8ff2e27', 'DONE', NULL, NULL, '2026-12-31 03:23:17.600741+00', '2026-12-31 03:23:17.600741+00', '2126-12-07 03:23:17.499588+00', '3', '7', '101', '\012G\012\023t2-msd5jnpczrljvcat\020\007 \001B\014\010\245\225\327\331\006\020\230\251\243\333\001J\014\010\245\225\327\331\006\020\350\340\324\342\001R\014\010\245\225\327\331\006\020\240\267\234\356\001X\002`\001\020\0038\001', 'begun', '2^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt left');
INSERT INTO idempotency_entry VALUES (E'imported\x1fMLJP6YTTHW5UKCZKBA6DCRRB2Z', 'imported', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-31 03:23:17.597747+00', '2026-12-31 03:23:17.597747+00', '2126-12-07 03:23:17.447772+00', '2', '6', '24', '\012G\012\023t1-rtes5yryrrj3onub\020\006 \001B\014\010\245\225\327\331\006\020\250\311\222\312\001J\014\010\245\225\327\331\006\020\240\305\236\320\001R\014\010\245\225\327\331\006\020\340\352\301\325\001X\002`\001\020\0028\001', 'delete the files', '*\006may I?');
INSERT INTO idempotency_entry VALUES (E'imported\x1fus', 'imported', '79adb2a2fce5c6ba215fe5f27f532d4e7edbac4b6a5e09e1ef3a08084a904621', 'IN_FLIGHT', NULL, NULL, '2026-12-31 03:23:17.606774+00', '2026-12-31 03:23:17.606774+00', 'infinity', '5', '1', '16', '\0127\012\023t4-3opgy5kylnawbc3n\020\001B\014\010\245\225\327\331\006\020\270\246\376\370\001X\002`\001z\014\012\006region\022\002us\020\0058\001', 'us', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1f7YKSI6EB3UH2EPM45MASQNZEQJ', 'queued', '76019ca616f828c3cad26355bb024a7e74441c0e3924e09766034515f6e975f5', 'IN_FLIGHT', NULL, NULL, '2026-12-31 03:23:17.648873+00', '2026-12-31 03:23:17.648873+00', 'infinity', '4', '1', '23', '\0124\012\023t4-xzhzjlwi4ogxvres\020\001B\014\010\245\225\327\331\006\020\330\350\345\264\002X\001`\001z\011\012\004team\022\001a\020\0048\001', 'default: now', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1fA2TEFPUNLEKDMLIUM77PU6733G', 'queued', 'f4a217c6a43341a1e0bc416e53c82cff0bcffc9431d3180b74916ba089c2c3b8', 'IN_FLIGHT', NULL, NULL, '2026-12-31 03:23:17.632426+00', '2026-12-31 03:23:17.632426+00', 'infinity', '2', '1', '26', '\0124\012\023t2-7gvjwb2fdnfztigo\020\001B\014\010\245\225\327\331\006\020\220\331\212\255\002X\002`\001z\011\012\004team\022\001a\020\0028\001', 'default: next 1', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1fBTPWXVYORTGTVT23B4SLJ4CFY4', 'queued', '5e7f581550fb4c9a232eebd1ebecf878842a73a96e7202ff36f933f11a6e0934', 'IN_FLIGHT', NULL, NULL, '2026-12-31 03:23:17.639452+00', '2026-12-31 03:23:17.639452+00', 'infinity', '3', '1', '26', '\0124\012\023t3-bavt4lregxofv4a2\020\001B\014\010\245\225\327\331\006\020\310\305\271\260\002X\002`\001z\011\012\004team\022\001a\020\0038\001', 'default: next 2', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1fDPSCSPOGQKLPLSZQJZY5NIQ5JX', 'queued', '7f7ffa7bdeaf13aa21007789e67178510bdbca9c84f4ec4bb8c236f7d11a7033', 'IN_FLIGHT', NULL, NULL, '2026-12-31 03:23:17.625666+00', '2026-12-31 03:23:17.625666+00', 'infinity', '1', '1', '25', '\0124\012\023t1-raqod32pubetwss5\020\001B\014\010\245\225\327\331\006\020\210\214\366\251\002X\003`\001z\011\012\004team\022\001a\020\0018\001', 'default: later', '');
INSERT INTO idempotency_entry VALUES (E'stopped\x1feu', 'stopped', '4d0282941aaf2d694ddaa24fca75e503c73ab16fff3884cac12f39f882bc60cb', 'IN_FLIGHT', NULL, NULL, '2026-12-31 03:23:17.510468+00', '2026-12-31 03:23:17.510468+00', 'infinity', '3', '1', '16', '\0127\012\023t3-u5ctnmvreg3boouu\020\001B\014\010\245\225\327\331\006\020\310\341\303\362\001X\002`\001z\014\012\006region\022\002eu\020\0038\001', 'eu', '');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fEVHZF3MS7U6236WD6CJQKFUD6G', 'stopped', '7bc6220d36ab0e425eecd5e1b916c44e62c71f9379f650ea0d843fdbf8ff2e27', 'DONE', NULL, NULL, '2026-12-31 03:23:17.460506+00', '2026-12-31 03:23:17.500396+00', '2126-12-07 03:23:17.499588+00', '2', '7', '101', '\012G\012\023t2-msd5jnpczrljvcat\020\007 \001B\014\010\245\225\327\331\006\020\230\251\243\333\001J\014\010\245\225\327\331\006\020\350\340\324\342\001R\014\010\245\225\327\331\006\020\240\267\234\356\001X\002`\001\020\002\030\002 \221\350\215\333\330\374\230\0038\001', 'begun', '2^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt left');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fMLJP6YTTHW5UKCZKBA6DCRRB2Z', 'stopped', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-31 03:23:17.424915+00', '2026-12-31 03:23:17.448567+00', '2126-12-07 03:23:17.447772+00', '1', '6', '24', '\012G\012\023t1-rtes5yryrrj3onub\020\006 \001B\014\010\245\225\327\331\006\020\250\311\222\312\001J\014\010\245\225\327\331\006\020\240\305\236\320\001R\014\010\245\225\327\331\006\020\340\352\301\325\001X\002`\001\020\001\030\001 \244\272\213\333\330\374\230\0030\0018\001', 'delete the files', '*\006may I?');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fus', 'stopped', '79adb2a2fce5c6ba215fe5f27f532d4e7edbac4b6a5e09e1ef3a08084a904621', 'IN_FLIGHT', NULL, NULL, '2026-12-31 03:23:17.522845+00', '2026-12-31 03:23:17.522845+00', 'infinity', '4', '1', '16', '\0127\012\023t4-3opgy5kylnawbc3n\020\001B\014\010\245\225\327\331\006\020\270\246\376\370\001X\002`\001z\014\012\006region\022\002us\020\0048\001', 'us', '');
INSERT INTO idempotency_entry VALUES (E'suspended\x1fIMI3NMTPGPQ6FW466KEUNTHJCO', 'suspended', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-31 03:23:17.346875+00', '2026-12-31 03:23:17.379318+00', '2126-12-07 03:23:17.378684+00', '1', '6', '24', '\012G\012\023t1-irn5ncnywzfjpsjo\020\006 \001B\014\010\245\225\327\331\006\020\230\317\350\244\001J\014\010\245\225\327\331\006\020\350\334\236\257\001R\014\010\245\225\327\331\006\020\340\204\311\264\001X\002`\001\020\001\030\001 \321\235\207\333\330\374\230\0030\0018\001', 'delete the files', '*\006may I?');
INSERT INTO idempotency_head VALUES ('abandoned', '4254440325440159', '\032\022agent of abandoned*^\012\023t1-c75hmfosrjsgqfqt\020\001\030\001 \336\301\211\333\330\374\230\003B,dead worker#61c201c1d5f8fe3b46cefcef71186680J\014\010\245\225\327\331\006\020\260\342\210\301\001@\001H\336\301\211\333\330\374\230\003', '2026-12-31 03:23:17.391688+00', '0', 'f');
INSERT INTO idempotency_head VALUES (E'acme\x1fqueued', '3499877903795363', '\032\017agent of queued \004@\004j\014\010\245\225\327\331\006\020\310\240\260\305\002\232\001\014\012\002\004\005\022\002\002\004\032\002\001\002', '2026-12-31 03:23:17.68318+00', '4', 'f');
INSERT INTO idempotency_head VALUES ('deleted', '2502106189171670', '\010\001@\001', NULL, '0', 'f');
INSERT INTO idempotency_head VALUES ('finished {세션}/$a.b''', '408857560601746', '\032 agent of finished {\354\204\270\354\205\230}/$a.b''@\002H\333\370\204\333\330\374\230\003R\023t2-o3nh6ig5i5ynwsbr', NULL, '0', 'f');
INSERT INTO idempotency_head VALUES ('forgotten', '1709949807021696', '\032\022agent of forgotten@\001H\271\350\343\332\330\374\230\003R\023t1-suanznjlyzm42ecz', NULL, '0', 'f');
INSERT INTO idempotency_head VALUES ('imported', '887418623997385', '\010\001\032\021agent of imported \002@\005j\014\010\245\225\327\331\006\020\200\271\351\244\002x\003\200\001\001\232\001\004\022\002\004\006', '2026-12-31 03:23:17.594934+00', '4', 'f');
INSERT INTO idempotency_head VALUES ('queued', '121384511545606', '\032\017agent of queued \004@\004j\014\010\245\225\327\331\006\020\210\214\366\251\002\232\001\014\012\002\004\005\022\002\002\004\032\002\001\002', '2026-12-31 03:23:17.625666+00', '4', 'f');
INSERT INTO idempotency_head VALUES ('stopped', '3793522639532131', '\032\020agent of stopped \002@\004H\304\245\217\333\330\374\230\003R\023t1-rtes5yryrrj3onub`\002j\014\010\245\225\327\331\006\020\310\341\303\362\001\232\001\004\022\002\003\005', '2026-12-31 03:23:17.424915+00', '3', 'f');
INSERT INTO idempotency_head VALUES ('suspended', '3791630604673684', '\032\022agent of suspended@\001H\374\364\207\333\330\374\230\003R\023t1-irn5ncnywzfjpsjo', NULL, '0', 'f');
INSERT INTO session_message VALUES ('abandoned', '1', '0', 't1-c75hmfosrjsgqfqt', '2026-12-31 03:23:17.416+00', '"checkpoint"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '1', '0', '', '2026-12-31 03:23:17.209+00', '"kept"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '2', '6', '', '2026-12-31 03:23:17.213+00', '"summary"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '3', '15', 't1-2fp7kmudmv3yqspq', '2026-12-31 03:23:17.284+00', '{"z": 1e400, "$a.b": "\\u0000", "a":12345678901234567890.10, "z": "\354\204\270\354\205\230"}');
INSERT INTO session_message VALUES ('forgotten', '1', '0', 't1-suanznjlyzm42ecz', '2026-12-31 03:23:16.785+00', '"may I?"');
INSERT INTO session_message VALUES ('imported', '1', '0', 't1-rtes5yryrrj3onub', '2026-12-31 03:23:17.445+00', '"may I?"');
INSERT INTO session_message VALUES ('stopped', '1', '0', 't1-rtes5yryrrj3onub', '2026-12-31 03:23:17.445+00', '"may I?"');
INSERT INTO session_message VALUES ('suspended', '1', '0', 't1-irn5ncnywzfjpsjo', '2026-12-31 03:23:17.376+00', '"may I?"');
INSERT INTO session_record VALUES ('abandoned', NULL, 'agent of abandoned', '0', NULL, NULL, '2026-12-31 03:23:17.416+00', '3841630832469634', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"dead worker#61c201c1d5f8fe3b46cefcef71186680","createdAt":"2026-12-31T03:23:17.388Z","messageCount":1,"transcriptBytes":12}', NULL, NULL, NULL);
INSERT INTO session_record VALUES (E'acme\x1fqueued', NULL, 'agent of queued', '0', NULL, NULL, '2026-12-31 03:23:17.68+00', '2076956147785958', 'acme', 'f', '{"team": "a"}', '{"createdAt":"2026-12-31T03:23:17.68Z"}', NULL, NULL, NULL);
INSERT INTO session_record VALUES ('deleted', NULL, NULL, '0', NULL, NULL, '2026-12-31 03:23:17.79415+00', '592802630365214', '', 't', NULL, '{"generation":1,"stamp":4,"version":4,"rewrites":1}', '', '', '');
INSERT INTO session_record VALUES ('finished {세션}/$a.b''', NULL, 'agent of finished {세션}/$a.b''', '1', '{"version": 1, "turnCount": 3, "iterations": 3, "totalTokens": 75, "promptTokens": 32, "completionTokens": 43}', '{"version": 1, "maxTokens": 6000, "maxCostAmount": "0.250", "maxIterations": 5, "maxCostCurrency": "KRW", "maxWallClockDuration": "PT1M30S", "compactionTokenThreshold": 700}', '2026-12-31 03:23:17.326+00', '2797101454151485', '', 'f', '{"$a.b": "세션", "team": "a"}', '{"stamp":1,"version":6,"rewrites":1,"holderId":"worker#5f353c7f75ec9f887a492cc07a3eccb2","createdAt":"2026-12-31T03:23:17.176Z","messageCount":3,"transcriptBytes":89,"lastTurn":{"id":"t2-o3nh6ig5i5ynwsbr","state":4,"fence":1,"committedAt":"2026-12-31T03:23:17.326Z"},"recentWrites":["/fCMkrMG4DTUzBf+UWAjEQ=="]}', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '2.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO session_record VALUES ('forgotten', NULL, 'agent of forgotten', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-31 03:23:16.785+00', '2219650830065071', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"worker#c96cb9766f2cea062e556f4be5076b9a","createdAt":"2026-12-31T03:23:16.59Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-suanznjlyzm42ecz","state":6,"fence":1,"committedAt":"2026-12-31T03:23:16.785Z"}}', NULL, '{"awaiting":"approval"}', '*\006may I?');
INSERT INTO session_record VALUES ('imported', NULL, 'agent of imported', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-31 03:23:17.524+00', '1911982760338178', '', 'f', '{"region": "us"}', '{"generation":1,"stamp":2,"version":1,"rewrites":1,"holderId":"import#1cb189823536a8c7bb047db299e2dade","createdAt":"2026-12-31T03:23:17.421Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-rtes5yryrrj3onub","state":6,"fence":0,"committedAt":"2026-12-31T03:23:17.445Z"},"lostTurn":{"id":"t2-msd5jnpczrljvcat","state":7,"fence":0,"endedAt":"2026-12-31T03:23:17.499588Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"},"importId":"import-1"}', '', '{"awaiting":"approval"}', '*\006may I?');
INSERT INTO session_record VALUES ('queued', NULL, 'agent of queued', '0', NULL, NULL, '2026-12-31 03:23:17.622+00', '2447010989334762', '', 'f', '{"team": "a"}', '{"createdAt":"2026-12-31T03:23:17.622Z"}', NULL, NULL, NULL);
INSERT INTO session_record VALUES ('stopped', NULL, 'agent of stopped', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-31 03:23:17.524+00', '1788238180296121', '', 'f', '{"region": "us"}', '{"stamp":3,"version":1,"createdAt":"2026-12-31T03:23:17.421Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-rtes5yryrrj3onub","state":6,"fence":1,"committedAt":"2026-12-31T03:23:17.445Z"},"lostTurn":{"id":"t2-msd5jnpczrljvcat","state":7,"fence":2,"endedAt":"2026-12-31T03:23:17.499588Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"}}', NULL, '{"awaiting":"approval"}', '*\006may I?');
INSERT INTO session_record VALUES ('suspended', NULL, 'agent of suspended', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-31 03:23:17.376+00', '187972601310673', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"worker#1854847a7a5b6d6e75ff69669ae24c1d","createdAt":"2026-12-31T03:23:17.342Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-irn5ncnywzfjpsjo","state":6,"fence":1,"committedAt":"2026-12-31T03:23:17.376Z"}}', NULL, '{"awaiting":"approval"}', '*\006may I?');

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

-- records, version 3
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
-- An older server would leave these rows behind when it erases a record.
CREATE TABLE IF NOT EXISTS session_value (
  position   bigint NOT NULL,
  expires_at timestamptz,
  session_id text COLLATE "C" NOT NULL,
  group_name text COLLATE "C" NOT NULL,
  name       text COLLATE "C" NOT NULL,
  body       bytea NOT NULL,
  PRIMARY KEY (session_id, group_name, name)
);

-- Every row meets the condition. It keeps a plan that was made for an empty table from walking a group here to find one name.
CREATE INDEX IF NOT EXISTS session_value_order_idx ON session_value (session_id, group_name, position) WHERE position > 0;
CREATE INDEX IF NOT EXISTS session_value_expiry_idx ON session_value (expires_at) WHERE expires_at IS NOT NULL;
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('records', 3, 3)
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

-- idempotency, version 4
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
-- An older server would not keep due_at up to date, and would remove the turns that now stay.
ALTER TABLE idempotency_head ADD COLUMN IF NOT EXISTS due_at timestamptz;
CREATE INDEX IF NOT EXISTS idempotency_head_due_at_idx ON idempotency_head (due_at) WHERE due_at IS NOT NULL;
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('idempotency', 4, 4)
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

-- tasks, version 3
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
-- notice_due is set while the task's session has yet to get lost_input.
ALTER TABLE background_task
  ADD COLUMN IF NOT EXISTS lost_input bytea,
  ADD COLUMN IF NOT EXISTS notice_due timestamptz;

CREATE INDEX IF NOT EXISTS background_task_notice_idx ON background_task (notice_due) WHERE notice_due IS NOT NULL;
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('tasks', 3, 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
COMMIT;

INSERT INTO background_task VALUES (E'acme\x1findex', '', '', 'COMPLETED', '2026-12-31 07:00:35.348+00', '2026-12-31 07:00:35.348+00', '0', NULL, NULL, NULL, NULL, NULL, 'acme', 'queued', '0', NULL, '3658476287929481', NULL, NULL, NULL, NULL, NULL);
INSERT INTO background_task VALUES (E'acme\x1fpending', 'acme', '', 'PENDING', '2026-12-31 07:00:35.298+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, 'acme', NULL, '0', NULL, '4293750234405009', NULL, NULL, NULL, NULL, NULL);
INSERT INTO background_task VALUES (E'acme\x1frunning', 'researcher', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'RUNNING', '2026-12-31 07:00:35.47+00', NULL, '1099511627776', 'USER', 'user-1', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'context-1', '2026-12-31 07:00:35.47+00', 'acme', 'queued', '0', 'execution-1', '3183846370388901', NULL, '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', NULL, NULL);
INSERT INTO background_task VALUES ('index', '', '', 'COMPLETED', '2026-12-31 07:00:34.7+00', '2026-12-31 07:00:34.7+00', '0', NULL, NULL, NULL, NULL, NULL, '', 'queued', '0', NULL, '1399361677222166', NULL, NULL, NULL, NULL, NULL);
INSERT INTO background_task VALUES ('pending', 'default', '', 'PENDING', '2026-12-31 07:00:34.665+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '', NULL, '0', NULL, '1926039603835993', NULL, NULL, NULL, NULL, NULL);
INSERT INTO background_task VALUES ('running', 'researcher', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'RUNNING', '2026-12-31 07:00:34.735+00', NULL, '1099511627776', 'USER', 'user-1', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'context-1', '2026-12-31 07:00:34.735+00', '', 'queued', '0', 'execution-1', '2362616313036436', NULL, '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', NULL, NULL);
INSERT INTO background_task VALUES ('task of waiting', '', '', 'PENDING', '2026-12-31 07:00:32.842+00', NULL, '0', NULL, NULL, NULL, NULL, '2026-12-31 07:00:32.91+00', '', 'waiting', '0', NULL, '536706845774306', NULL, NULL, NULL, 'it died', NULL);
INSERT INTO conversation_lock_fence VALUES ('abandoned', '2');
INSERT INTO conversation_lock_fence VALUES ('deleted', '4');
INSERT INTO conversation_lock_fence VALUES ('finished {세션}/$a.b''', '2');
INSERT INTO conversation_lock_fence VALUES ('forgotten', '2');
INSERT INTO conversation_lock_fence VALUES ('imported', '2');
INSERT INTO conversation_lock_fence VALUES ('retryable', '2');
INSERT INTO conversation_lock_fence VALUES ('stopped', '3');
INSERT INTO conversation_lock_fence VALUES ('suspended', '2');
INSERT INTO conversation_lock_fence VALUES ('waiting', '2');
INSERT INTO conversation_mailbox VALUES ('abandoned', '1123648543530490', '0', 'agent of abandoned', '2026-12-31 07:00:27.263618+00', NULL, '2026-12-31 07:00:27.263618+00');
INSERT INTO conversation_mailbox VALUES (E'acme\x1fqueued', '613387476405057', '0', E'acme\x1fagent of queued', '2026-12-31 07:00:34.851052+00', NULL, '2026-12-31 07:00:34.851052+00');
INSERT INTO conversation_mailbox VALUES ('deleted', '1114555664098417', '1', '', NULL, '2026-12-31 07:01:36.523823+00', NULL);
INSERT INTO conversation_mailbox VALUES ('finished {세션}/$a.b''', '369870072101435', '0', 'agent of finished {세션}/$a.b''', '2026-12-31 07:00:24.959316+00', NULL, '2026-12-31 07:00:24.959316+00');
INSERT INTO conversation_mailbox VALUES ('forgotten', '358816736782421', '0', 'agent of forgotten', '2026-12-31 07:00:22.878597+00', NULL, '2026-12-31 07:00:22.878597+00');
INSERT INTO conversation_mailbox VALUES ('imported', '2350628753557233', '1', 'agent of imported', '2026-12-31 07:00:30.887429+00', NULL, '2026-12-31 07:00:30.887429+00');
INSERT INTO conversation_mailbox VALUES ('queued', '1147888059877431', '0', 'agent of queued', '2026-12-31 07:00:34.135912+00', NULL, '2026-12-31 07:00:34.135912+00');
INSERT INTO conversation_mailbox VALUES ('retryable', '1811942440936622', '0', 'agent of retryable', '2026-12-31 07:00:33.066823+00', NULL, '2026-12-31 07:00:33.066823+00');
INSERT INTO conversation_mailbox VALUES ('stopped', '1274246213632395', '0', 'agent of stopped', '2026-12-31 07:00:27.566022+00', NULL, '2026-12-31 07:00:27.566022+00');
INSERT INTO conversation_mailbox VALUES ('sub-a1ffffd33adaca9824ccb80bf51f14b0', '2729224814476162', '0', 'helper', '2026-12-31 07:00:32.040309+00', NULL, '2026-12-31 07:00:32.040309+00');
INSERT INTO conversation_mailbox VALUES ('suspended', '1433471152972948', '0', 'agent of suspended', '2026-12-31 07:00:26.517261+00', NULL, '2026-12-31 07:00:26.517261+00');
INSERT INTO conversation_mailbox VALUES ('waiting', '3295886705321693', '0', 'agent of waiting', '2026-12-31 07:00:31.035433+00', NULL, '2026-12-31 07:00:31.035433+00');
INSERT INTO conversation_stream VALUES ('abandoned', '{"epoch":"6632972268096911611","first":{"seq":1,"offset":0},"run":{"number":1798700427378721,"open":true,"key":"15033627427572551257"}}', 't1-y72d4r7xi6fupuvu', '1', '0', NULL, '-3413116646137000359', '1', '2', '256', '4108781121296841', '0', '521', '2', '2026-12-31 07:00:27.444385+00', '265', '\011first try');
INSERT INTO conversation_stream VALUES ('deleted', '{"epoch":"7562847700595139005","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1,"restoredFrom":1}', '', '0', '0', '2026-12-31 07:00:36.696027+00', '0', '1', '2', '256', '3857027029624295', '0', '256', '1', '2026-12-31 07:00:36.696027+00', '0', '');
INSERT INTO conversation_stream VALUES ('finished {세션}/$a.b''', '{"epoch":"640492519784511968","first":{"seq":1,"offset":0},"lastEnding":1798700426235596,"run":{"number":1798700425921450,"requeued":true,"key":"7761372337456673507"}}', 't2-fzbl4tfvtkicbv6h', '1', '0', '2026-12-31 07:00:25.794778+00', '0', '1', '7', '1858', '997523551085430', '0', '1858', '6', '2026-12-31 07:00:26.296748+00', '0', '');
INSERT INTO conversation_stream VALUES ('forgotten', '{"epoch":"9052402983027980662","first":{"seq":3,"offset":601},"lastEnding":1798700423375711,"run":{"number":1798700423062132,"requeued":true,"key":"2802021854951687869"}}', 't1-4qlq6hhydy5ztbk3', '1', '0', NULL, '0', '1', '3', '601', '1471477947933706', '0', '0', '2', '2026-12-31 07:00:23.416849+00', '0', '');
INSERT INTO conversation_stream VALUES ('imported', '{"epoch":"7639172788284808832","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1,"restoredFrom":1}', '', '0', '0', '2026-12-31 07:00:29.989358+00', '0', '1', '2', '256', '2822989707093347', '0', '256', '1', '2026-12-31 07:00:29.989358+00', '0', '');
INSERT INTO conversation_stream VALUES ('retryable', '{"epoch":"14317028210496214653","first":{"seq":1,"offset":0},"lastEnding":1798700433614262,"run":{"number":1798700433223917,"requeued":true,"key":"8858673563308627045"}}', 't1-v4nhmewtyqq625fq', '1', '0', '2026-12-31 07:00:33.639145+00', '0', '1', '4', '879', '4387733958145696', '0', '879', '3', '2026-12-31 07:00:33.639145+00', '0', '');
INSERT INTO conversation_stream VALUES ('stopped', '{"epoch":"2135319516494340942","first":{"seq":1,"offset":0},"lastEnding":1798700428756616,"run":{"number":1798700428397552,"requeued":true,"key":"12878723678822233841"}}', 't2-kopslddtefirhvqx', '1', '0', '2026-12-31 07:00:28.106584+00', '0', '1', '5', '1286', '3037450153548853', '0', '1286', '4', '2026-12-31 07:00:28.810824+00', '0', '');
INSERT INTO conversation_stream VALUES ('suspended', '{"epoch":"6973075201844757205","first":{"seq":1,"offset":0},"lastEnding":1798700426963763,"run":{"number":1798700426713541,"requeued":true,"key":"3322930576602232047"}}', 't1-q54g522pk62mzhi4', '1', '0', '2026-12-31 07:00:27.016358+00', '0', '1', '3', '602', '3358023031712733', '0', '602', '2', '2026-12-31 07:00:27.016358+00', '0', '');
INSERT INTO conversation_stream VALUES ('waiting', '{"epoch":"1798753480835813803","first":{"seq":1,"offset":0},"lastEnding":1798700431871860,"run":{"number":1798700431278092,"requeued":true,"key":"6291650626406541681"}}', 't1-qsnb5y4w6ymayerl', '1', '0', '2026-12-31 07:00:31.899164+00', '0', '1', '3', '766', '3468507051963101', '0', '766', '2', '2026-12-31 07:00:31.899164+00', '0', '');
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 07:00:25.438733+00', '1', 'f', 'finished {세션}/$a.b''', 'TURN_STARTED', 't1-ep3fbaasogogeuh7', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 07:00:26.779308+00', '1', 'f', 'suspended', 'TURN_STARTED', 't1-q54g522pk62mzhi4', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 07:00:27.395148+00', '1', 'f', 'abandoned', 'TURN_STARTED', 't1-y72d4r7xi6fupuvu', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 07:00:27.891456+00', '1', 'f', 'stopped', 'TURN_STARTED', 't1-accb6p6ibyml34vo', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 07:00:29.989358+00', '0', 't', 'imported', 'EVICT', '', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 07:00:31.322137+00', '1', 'f', 'waiting', 'TURN_STARTED', 't1-qsnb5y4w6ymayerl', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 07:00:33.263666+00', '1', 'f', 'retryable', 'TURN_STARTED', 't1-v4nhmewtyqq625fq', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 07:00:36.696027+00', '0', 't', 'deleted', 'EVICT', '', NULL);
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '510', '2026-12-31 07:00:31.899164+00', '1', 't', 'waiting', 'TURN_RESULT', 't1-qsnb5y4w6ymayerl', '\012\023t1-qsnb5y4w6ymayerl\020\006 \001B\014\010\216\373\327\331\006\020\340\327\334\326\003J\014\010\217\373\327\331\006\020\340\261\315\204\001R\014\010\217\373\327\331\006\020\240\216\336\237\003X\002`\003j\007waiting\202\001\004\020\007 \007\252\001\021\012\004mine2\007refunds8\001\252\001\020\012\006shared2\004mail8\001\252\001)\012\004open\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\2008\001\252\001H\012\010research*:\012\006helper\022\012look it up"$sub-a1ffffd33adaca9824ccb80bf51f14b08\001\272\001\003\010\220\034\310\001\001');
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '343', '2026-12-31 07:00:28.106584+00', '1', 't', 'stopped', 'TURN_RESULT', 't1-accb6p6ibyml34vo', '\012\023t1-accb6p6ibyml34vo\020\006 \001*\006may I?B\014\010\213\373\327\331\006\020\360\260\246\373\001J\014\010\213\373\327\331\006\020\230\334\261\241\003R\013\010\214\373\327\331\006\020\250\361\312(X\002`\001j\007stopped');
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '346', '2026-12-31 07:00:27.016358+00', '1', 't', 'suspended', 'TURN_RESULT', 't1-q54g522pk62mzhi4', '\012\023t1-q54g522pk62mzhi4\020\006 \001*\006may I?B\014\010\212\373\327\331\006\020\240\335\357\334\001J\014\010\212\373\327\331\006\020\210\213\237\324\002R\014\010\212\373\327\331\006\020\270\266\307\313\003X\002`\001j\011suspended');
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '287', '2026-12-31 07:00:33.506783+00', '1', 'f', 'retryable', 'EVENTS', 't1-v4nhmewtyqq625fq', '\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO conversation_stream_chunk VALUES ('2', '3', '0', '256', '551', '2026-12-31 07:00:25.560509+00', '1', 'f', 'finished {세션}/$a.b''', 'EVENTS', 't1-ep3fbaasogogeuh7', '\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200\010thinking');
INSERT INTO conversation_stream_chunk VALUES ('3', '3', '0', '543', '336', '2026-12-31 07:00:33.639145+00', '1', 't', 'retryable', 'TURN_RESULT', 't1-v4nhmewtyqq625fq', '\012\023t1-v4nhmewtyqq625fq\020\004 \001B\013\010\221\373\327\331\006\020\360\375\222\015J\013\010\221\373\327\331\006\020\310\347\342jR\014\010\221\373\327\331\006\020\360\311\363\244\002X\002`\003j\011retryable');
INSERT INTO conversation_stream_chunk VALUES ('3', '3', '0', '599', '256', '2026-12-31 07:00:28.406873+00', '1', 'f', 'stopped', 'TURN_STARTED', 't2-kopslddtefirhvqx', NULL);
INSERT INTO conversation_stream_chunk VALUES ('4', '4', '0', '855', '431', '2026-12-31 07:00:28.810824+00', '1', 't', 'stopped', 'TURN_RESULT', 't2-kopslddtefirhvqx', '\012\023t2-kopslddtefirhvqx\020\007 \0012^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt leftB\013\010\214\373\327\331\006\020\340\344\370pJ\014\010\214\373\327\331\006\020\200\323\310\275\001R\014\010\214\373\327\331\006\020\300\226\344\350\002X\002`\001j\007stopped');
INSERT INTO conversation_stream_chunk VALUES ('4', '4', '0', '807', '396', '2026-12-31 07:00:25.794778+00', '1', 't', 'finished {세션}/$a.b''', 'TURN_RESULT', 't1-ep3fbaasogogeuh7', '\012\023t1-ep3fbaasogogeuh7\020\003 \001*\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200B\014\010\210\373\327\331\006\020\320\265\345\337\002J\014\010\211\373\327\331\006\020\230\303\247\273\001R\014\010\211\373\327\331\006\020\360\203\206\336\002X\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''\202\001\010\010\001\020\002\030\003 \005');
INSERT INTO conversation_stream_chunk VALUES ('5', '5', '0', '1203', '256', '2026-12-31 07:00:25.95503+00', '1', 'f', 'finished {세션}/$a.b''', 'TURN_STARTED', 't2-fzbl4tfvtkicbv6h', NULL);
INSERT INTO conversation_stream_chunk VALUES ('6', '6', '0', '1459', '399', '2026-12-31 07:00:26.296748+00', '1', 't', 'finished {세션}/$a.b''', 'TURN_RESULT', 't2-fzbl4tfvtkicbv6h', '\012\023t2-fzbl4tfvtkicbv6h\020\004 \0012.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200B\014\010\211\373\327\331\006\020\220\354\260\267\003J\014\010\211\373\327\331\006\020\220\354\260\267\003R\013\010\212\373\327\331\006\020\340\321\253pX\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''');
INSERT INTO idempotency_entry VALUES (E'abandoned\x1fDYAZE722MH4I5KWVI7MMRVTIPW', 'abandoned', 'c862a11c2ae3c1e7a676b10eb55fab52eba7236970d6553cfdd9f5dfc5bb8097', 'IN_FLIGHT', NULL, NULL, '2026-12-31 07:00:27.226292+00', '2026-12-31 07:00:27.393541+00', 'infinity', '1', '2', '9', '\0128\012\023t1-y72d4r7xi6fupuvu\020\002 \001B\013\010\213\373\327\331\006\020\300\325\371`J\014\010\213\373\327\331\006\020\350\245\313\264\001X\002`\002\020\001\030\001 \241\200\240\240\211\375\230\0038\001', 'try twice', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1f5KDA2HUUTA2C54TWTBCXQQLF6H', E'acme\x1fqueued', '3fb637f2209cbb133effb5ea990304bc33cb0549184ed59ec144e9d16049ca09', 'IN_FLIGHT', NULL, NULL, '2026-12-31 07:00:35.062426+00', '2026-12-31 07:00:35.062426+00', 'infinity', '3', '1', '23', '\0123\012\023t3-ulf5rwnfv45r2oy2\020\001B\013\010\223\373\327\331\006\020\220\301\327\034X\002`\001z\011\012\004team\022\001a\020\0038\001P\001', 'acme: next 2', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fCDYXIRD3WCHHKWA7CJBGEMK5XO', E'acme\x1fqueued', '341b993548a83aeb66797dc1e74cc8dd9fd740a9d05cb667a3a64fe4b9e6a9ac', 'IN_FLIGHT', NULL, NULL, '2026-12-31 07:00:34.826232+00', '2026-12-31 07:00:34.826232+00', 'infinity', '1', '1', '22', '\0124\012\023t1-i5piusu32cojzqdu\020\001B\014\010\222\373\327\331\006\020\240\214\200\207\003X\003`\001z\011\012\004team\022\001a\020\0018\001P\001', 'acme: later', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fQTMJAKLRALZJHZRNXF4MZSGHLV', E'acme\x1fqueued', 'ff2afac563134536d82892e28dcc65a8f170158c98e01ab5f5729fb1cec4828e', 'IN_FLIGHT', NULL, NULL, '2026-12-31 07:00:34.949368+00', '2026-12-31 07:00:34.949368+00', 'infinity', '2', '1', '23', '\0124\012\023t2-s5u7dov5st73vqgr\020\001B\014\010\222\373\327\331\006\020\230\266\250\304\003X\002`\001z\011\012\004team\022\001a\020\0028\001P\001', 'acme: next 1', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fR5DWCDGPK33UYKWO3FJNAO6P4H', E'acme\x1fqueued', 'c29d2a235766add98af59830f6076b6c01fba2d2cc67606b77b7a6554eb67692', 'IN_FLIGHT', NULL, NULL, '2026-12-31 07:00:35.162081+00', '2026-12-31 07:00:35.162081+00', 'infinity', '4', '1', '20', '\0123\012\023t4-qwr3es65s7kkwooq\020\001B\013\010\223\373\327\331\006\020\220\364\340=X\001`\001z\011\012\004team\022\001a\020\0048\001P\001', 'acme: now', '');
INSERT INTO idempotency_entry VALUES (E'finished {세션}/$a.b''\x1fAHNJDIENKFNBTKNC2UIXSHEME3', 'finished {세션}/$a.b''', '51280dabfbc880cdc5f92cc2f4f22c8032de5aba401c3268250a11eeb2df1f73', 'DONE', NULL, NULL, '2026-12-31 07:00:25.940003+00', '2026-12-31 07:00:26.272064+00', '2126-12-07 07:00:26.235596+00', '2', '4', '79', '\012a\012\023t2-fzbl4tfvtkicbv6h\020\004 \001B\014\010\211\373\327\331\006\020\220\354\260\267\003J\014\010\211\373\327\331\006\020\220\354\260\267\003R\013\010\212\373\327\331\006\020\340\321\253pX\002`\001z\016\012\004$a.b\022\006\354\204\270\354\205\230z\011\012\004team\022\001a\020\002\030\001 \252\207\307\237\211\375\230\0030\0018\001P\001`\314\235\332\237\211\375\230\003', 'fail', '2.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO idempotency_entry VALUES (E'finished {세션}/$a.b''\x1forder-1', 'finished {세션}/$a.b''', '74796e78c3e2ae0417fc206e7c86eda1cc331630e1d047a4e33cfcfb856ca606', 'DONE', NULL, NULL, '2026-12-31 07:00:24.790119+00', '2026-12-31 07:00:25.750448+00', '2126-12-07 07:00:25.734102+00', '1', '3', '91', '\012m\012\023t1-ep3fbaasogogeuh7\020\003 \001B\014\010\210\373\327\331\006\020\320\265\345\337\002J\014\010\211\373\327\331\006\020\230\303\247\273\001R\014\010\211\373\327\331\006\020\360\203\206\336\002X\002`\001z\011\012\004team\022\001az\016\012\004$a.b\022\006\354\204\270\354\205\230\202\001\010\010\001\020\002\030\003 \005\020\001\030\001 \257\345\246\237\211\375\230\0030\0018\001P\001`\326\317\273\237\211\375\230\003', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '*\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO idempotency_entry VALUES (E'forgotten\x1f\x011', 'forgotten', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-31 07:00:22.815331+00', '2026-12-31 07:00:23.399638+00', 'infinity', '1', '6', '24', '\012F\012\023t1-4qlq6hhydy5ztbk3\020\006 \001B\014\010\206\373\327\331\006\020\320\360\274\364\002J\013\010\207\373\327\331\006\020\240\236\320\035R\014\010\207\373\327\331\006\020\230\312\223\263\001X\002`\001\020\001\030\001 \364\304\230\236\211\375\230\0030\0018\001P\001`\337\326\253\236\211\375\230\003', 'delete the files', '*\006may I?');
INSERT INTO idempotency_entry VALUES (E'imported\x1fCGJKLNYINKUPLDLLRL6ROKA4XE', 'imported', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-31 07:00:30.55145+00', '2026-12-31 07:00:30.55145+00', '2126-12-07 07:00:28.085113+00', '2', '6', '24', '\012F\012\023t1-accb6p6ibyml34vo\020\006 \001B\014\010\213\373\327\331\006\020\360\260\246\373\001J\014\010\213\373\327\331\006\020\230\334\261\241\003R\013\010\214\373\327\331\006\020\250\361\312(X\002`\001\020\0028\001P\001', 'delete the files', '*\006may I?');
INSERT INTO idempotency_entry VALUES (E'imported\x1feu', 'imported', '4d0282941aaf2d694ddaa24fca75e503c73ab16fff3884cac12f39f882bc60cb', 'IN_FLIGHT', NULL, NULL, '2026-12-31 07:00:30.622597+00', '2026-12-31 07:00:30.622597+00', 'infinity', '4', '1', '16', '\0127\012\023t3-bqd4c3mwyqpm7ujh\020\001B\014\010\214\373\327\331\006\020\370\314\366\244\003X\002`\001z\014\012\006region\022\002eu\020\0048\001P\001', 'eu', '');
INSERT INTO idempotency_entry VALUES (E'imported\x1fGEBZGBWPUUWIMYRDRLFCZCXN3B', 'imported', '7bc6220d36ab0e425eecd5e1b916c44e62c71f9379f650ea0d843fdbf8ff2e27', 'DONE', NULL, NULL, '2026-12-31 07:00:30.579856+00', '2026-12-31 07:00:30.579856+00', '2126-12-07 07:00:28.756616+00', '3', '7', '101', '\012F\012\023t2-kopslddtefirhvqx\020\007 \001B\013\010\214\373\327\331\006\020\340\344\370pJ\014\010\214\373\327\331\006\020\200\323\310\275\001R\014\010\214\373\327\331\006\020\300\226\344\350\002X\002`\001\020\0038\001P\001', 'begun', '2^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt left');
INSERT INTO idempotency_entry VALUES (E'imported\x1fus', 'imported', '79adb2a2fce5c6ba215fe5f27f532d4e7edbac4b6a5e09e1ef3a08084a904621', 'IN_FLIGHT', NULL, NULL, '2026-12-31 07:00:30.637421+00', '2026-12-31 07:00:30.637421+00', 'infinity', '5', '1', '16', '\0127\012\023t4-z3muk4vyul7lq3b2\020\001B\014\010\215\373\327\331\006\020\260\362\365\215\001X\002`\001z\014\012\006region\022\002us\020\0058\001P\001', 'us', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1f5R4TFQ7YCUYI6EI4PFENN4Q7OY', 'queued', '5e7f581550fb4c9a232eebd1ebecf878842a73a96e7202ff36f933f11a6e0934', 'IN_FLIGHT', NULL, NULL, '2026-12-31 07:00:34.396797+00', '2026-12-31 07:00:34.396797+00', 'infinity', '3', '1', '26', '\0124\012\023t3-6vaxph5kxg7k4dn4\020\001B\014\010\222\373\327\331\006\020\250\225\305\243\001X\002`\001z\011\012\004team\022\001a\020\0038\001P\001', 'default: next 2', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1f75TQLYKDF7XREQBOQ6YSJXW3I7', 'queued', '7f7ffa7bdeaf13aa21007789e67178510bdbca9c84f4ec4bb8c236f7d11a7033', 'IN_FLIGHT', NULL, NULL, '2026-12-31 07:00:34.053931+00', '2026-12-31 07:00:34.053931+00', 'infinity', '1', '1', '25', '\0123\012\023t1-n6hyhasqpc3uuy5k\020\001B\013\010\222\373\327\331\006\020\300\306\206\013X\003`\001z\011\012\004team\022\001a\020\0018\001P\001', 'default: later', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1fQWUHRSNXDEA6SCQYTISULIOS2J', 'queued', '76019ca616f828c3cad26355bb024a7e74441c0e3924e09766034515f6e975f5', 'IN_FLIGHT', NULL, NULL, '2026-12-31 07:00:34.569743+00', '2026-12-31 07:00:34.569743+00', 'infinity', '4', '1', '23', '\0124\012\023t4-kfuo3l5kjmosu6kp\020\001B\014\010\222\373\327\331\006\020\300\347\333\345\001X\001`\001z\011\012\004team\022\001a\020\0048\001P\001', 'default: now', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1fRTHTEVCHPRN3DUMI7CXCYVIBAG', 'queued', 'f4a217c6a43341a1e0bc416e53c82cff0bcffc9431d3180b74916ba089c2c3b8', 'IN_FLIGHT', NULL, NULL, '2026-12-31 07:00:34.25886+00', '2026-12-31 07:00:34.25886+00', 'infinity', '2', '1', '26', '\0123\012\023t2-erzzoxd45svljcau\020\001B\013\010\222\373\327\331\006\020\340\367\277sX\002`\001z\011\012\004team\022\001a\020\0028\001P\001', 'default: next 1', '');
INSERT INTO idempotency_entry VALUES (E'retryable\x1fLB7SO4FQJSBWLNMQNXDRQXEF6H', 'retryable', '29de8911cdadec5d6bd96289cf3cf5a5819ea25517ff05b411ac3491c48b420f', 'DONE', NULL, NULL, '2026-12-31 07:00:33.030569+00', '2026-12-31 07:00:33.623142+00', '2126-12-07 07:00:33.614262+00', '1', '4', '43', '\012E\012\023t1-v4nhmewtyqq625fq\020\004 \001B\013\010\221\373\327\331\006\020\360\375\222\015J\013\010\221\373\327\331\006\020\310\347\342jR\014\010\221\373\327\331\006\020\360\311\363\244\002X\002`\003\020\001\030\001 \355\341\204\243\211\375\230\0030\0018\001P\001`\266\313\234\243\211\375\230\003', 'refund me', '\212\001\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO idempotency_entry VALUES (E'scheduled\x1f5UEFWGYPLQY7FGX5CSMBNEVNVM', 'scheduled', '29c8b44e2face6e6f3044fa9d3a18450b4b0167ea9e36cb10043fbc04c20bbc0', 'IN_FLIGHT', NULL, NULL, '2026-12-31 07:00:33.912228+00', '2026-12-31 07:00:33.912228+00', 'infinity', '1', '1', '8', '\0128\012\023t1-xto5o3jjm52q34no\020\001B\014\010\221\373\327\331\006\020\250\205\331\246\003X\002`\001\262\001\014\010\221\241\365\244\007\020\354\377\241\375\002\020\0018\001P\001', 'in years', '');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fCGJKLNYINKUPLDLLRL6ROKA4XE', 'stopped', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-31 07:00:27.552004+00', '2026-12-31 07:00:28.095212+00', '2126-12-07 07:00:28.085113+00', '1', '6', '24', '\012F\012\023t1-accb6p6ibyml34vo\020\006 \001B\014\010\213\373\327\331\006\020\360\260\246\373\001J\014\010\213\373\327\331\006\020\230\334\261\241\003R\013\010\214\373\327\331\006\020\250\361\312(X\002`\001\020\001\030\001 \377\247\276\240\211\375\230\0030\0018\001P\001`\371\216\313\240\211\375\230\003', 'delete the files', '*\006may I?');
INSERT INTO idempotency_entry VALUES (E'stopped\x1feu', 'stopped', '4d0282941aaf2d694ddaa24fca75e503c73ab16fff3884cac12f39f882bc60cb', 'IN_FLIGHT', NULL, NULL, '2026-12-31 07:00:28.947247+00', '2026-12-31 07:00:28.947247+00', 'infinity', '3', '1', '16', '\0127\012\023t3-bqd4c3mwyqpm7ujh\020\001B\014\010\214\373\327\331\006\020\370\314\366\244\003X\002`\001z\014\012\006region\022\002eu\020\0038\001P\001', 'eu', '');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fGEBZGBWPUUWIMYRDRLFCZCXN3B', 'stopped', '7bc6220d36ab0e425eecd5e1b916c44e62c71f9379f650ea0d843fdbf8ff2e27', 'DONE', NULL, NULL, '2026-12-31 07:00:28.243327+00', '2026-12-31 07:00:28.759026+00', '2126-12-07 07:00:28.756616+00', '2', '7', '101', '\012F\012\023t2-kopslddtefirhvqx\020\007 \001B\013\010\214\373\327\331\006\020\340\344\370pJ\014\010\214\373\327\331\006\020\200\323\310\275\001R\014\010\214\373\327\331\006\020\300\226\344\350\002X\002`\001\020\002\030\002 \360\227\336\240\211\375\230\0038\001P\001`\210\215\364\240\211\375\230\003', 'begun', '2^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt left');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fus', 'stopped', '79adb2a2fce5c6ba215fe5f27f532d4e7edbac4b6a5e09e1ef3a08084a904621', 'IN_FLIGHT', NULL, NULL, '2026-12-31 07:00:29.3159+00', '2026-12-31 07:00:29.3159+00', 'infinity', '4', '1', '16', '\0127\012\023t4-z3muk4vyul7lq3b2\020\001B\014\010\215\373\327\331\006\020\260\362\365\215\001X\002`\001z\014\012\006region\022\002us\020\0048\001P\001', 'us', '');
INSERT INTO idempotency_entry VALUES (E'sub-a1ffffd33adaca9824ccb80bf51f14b0\x1fUY3ROMFZTLNMPHXHAU7IPPCQEJ', 'sub-a1ffffd33adaca9824ccb80bf51f14b0', 'de6b6126f467d5c03482e9f416d87b206f79e4e19c12ef70f87b68a097763d56', 'IN_FLIGHT', NULL, NULL, '2026-12-31 07:00:32.011829+00', '2026-12-31 07:00:32.011829+00', 'infinity', '1', '1', '10', '\012)\012\023t1-zolpwvaid4htuo5v\020\001B\014\010\217\373\327\331\006\020\350\341\260\332\003X\002`\001\020\0018\001P\001', 'look it up', '');
INSERT INTO idempotency_entry VALUES (E'suspended\x1fX22QXVHUTDBQ6QVK6YHKJO63EO', 'suspended', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-31 07:00:26.470567+00', '2026-12-31 07:00:26.982894+00', '2126-12-07 07:00:26.963763+00', '1', '6', '24', '\012G\012\023t1-q54g522pk62mzhi4\020\006 \001B\014\010\212\373\327\331\006\020\240\335\357\334\001J\014\010\212\373\327\331\006\020\210\213\237\324\002R\014\010\212\373\327\331\006\020\270\266\307\313\003X\002`\001\020\001\030\001 \305\263\367\237\211\375\230\0030\0018\001P\001`\263\326\206\240\211\375\230\003', 'delete the files', '*\006may I?');
INSERT INTO idempotency_entry VALUES (E'waiting\x1fH3ETMKG6ZPIIQTE5ZHFGATZIHD', 'waiting', '50b53b6fcf09d8ed50161ea1a64503aa06e2e19965f119ea87526e7957239422', 'IN_FLIGHT', NULL, NULL, '2026-12-31 07:00:32.763847+00', '2026-12-31 07:00:32.763847+00', 'infinity', '2', '1', '9', '\012)\012\023t2-6mlz54svexzodzyt\020\001B\014\010\220\373\327\331\006\020\240\333\264\337\002X\002`\001\020\0028\001P\001', 'in French', '');
INSERT INTO idempotency_entry VALUES (E'waiting\x1fV24T2464OJB5E7UNTQFUTDKQ5Z', 'waiting', '29de8911cdadec5d6bd96289cf3cf5a5819ea25517ff05b411ac3491c48b420f', 'DONE', NULL, NULL, '2026-12-31 07:00:30.9943+00', '2026-12-31 07:00:32.462211+00', '2126-12-07 07:00:31.87186+00', '1', '6', '252', '\012W\012\023t1-qsnb5y4w6ymayerl\020\006 \001B\014\010\216\373\327\331\006\020\340\327\334\326\003J\014\010\217\373\327\331\006\020\340\261\315\204\001R\014\010\217\373\327\331\006\020\240\216\336\237\003X\002`\003\202\001\004\020\007 \007\272\001\003\010\220\034\310\001\001\020\001\030\001 \214\200\216\242\211\375\230\0030\0018\001P\001`\364\236\262\242\211\375\230\003j\010research', 'refund me', '\252\001;\012\004mine2\007refunds8\002B\003yesR\024key:to5t2tvgnn adminb\013\010\220\373\327\331\006\020\240\271\327kh\001\252\001;\012\006shared2\004mail8\002B\003yesR\024key:to5t2tvgnn adminb\014\010\220\373\327\331\006\020\320\371\234\327\001h\002\252\001)\012\004open\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\2008\001\252\001H\012\010research*:\012\006helper\022\012look it up"$sub-a1ffffd33adaca9824ccb80bf51f14b08\001');
INSERT INTO idempotency_head VALUES ('abandoned', '604785394632359', '\032\022agent of abandoned*g\012\023t1-y72d4r7xi6fupuvu\020\001\030\001 \241\200\240\240\211\375\230\003B,dead worker#d318a6a9fac862121d582e8b6a39ea24J\014\010\213\373\327\331\006\020\350\245\313\264\001\222\001\006\010\200\274\340\337\013@\001H\241\200\240\240\211\375\230\003\322\001\023t1-y72d4r7xi6fupuvu', '2026-12-31 07:00:27.226292+00', '0', 'f', NULL);
INSERT INTO idempotency_head VALUES (E'acme\x1fqueued', '1698254084560957', '\032\017agent of queued \004@\004j\014\010\222\373\327\331\006\020\240\214\200\207\003\232\001\014\012\002\004\005\022\002\002\004\032\002\001\002', '2026-12-31 07:00:34.826232+00', '4', 'f', NULL);
INSERT INTO idempotency_head VALUES ('deleted', '2433048019527999', '\010\001@\001', NULL, '0', 'f', NULL);
INSERT INTO idempotency_head VALUES ('finished {세션}/$a.b''', '1191240360373113', '\032 agent of finished {\354\204\270\354\205\230}/$a.b''@\002H\314\235\332\237\211\375\230\003R\023t2-fzbl4tfvtkicbv6h\322\001\023t2-fzbl4tfvtkicbv6h\332\001*\012\023t2-fzbl4tfvtkicbv6h\022\023t2-fzbl4tfvtkicbv6h', NULL, '0', 'f', NULL);
INSERT INTO idempotency_head VALUES ('forgotten', '3813648481600996', '\032\022agent of forgotten@\001H\337\326\253\236\211\375\230\003R\023t1-4qlq6hhydy5ztbk3\322\001\023t1-4qlq6hhydy5ztbk3', NULL, '0', 'f', NULL);
INSERT INTO idempotency_head VALUES ('imported', '2688408968421703', '\010\001\032\021agent of imported \002@\005R\023t1-accb6p6ibyml34voj\014\010\216\373\327\331\006\020\330\246\304\360\002x\003\200\001\001\232\001\004\022\002\004\006\322\001\023t2-kopslddtefirhvqx\332\001*\012\023t2-kopslddtefirhvqx\022\023t2-kopslddtefirhvqx', '2026-12-31 07:00:30.514632+00', '4', 'f', NULL);
INSERT INTO idempotency_head VALUES ('queued', '228912505726906', '\032\017agent of queued \004@\004j\013\010\222\373\327\331\006\020\300\306\206\013\232\001\014\012\002\004\005\022\002\002\004\032\002\001\002', '2026-12-31 07:00:34.053931+00', '4', 'f', NULL);
INSERT INTO idempotency_head VALUES ('retryable', '2789830445361062', '\032\022agent of retryable@\001H\266\313\234\243\211\375\230\003R\023t1-v4nhmewtyqq625fq\322\001\023t1-v4nhmewtyqq625fq\332\001*\012\023t1-v4nhmewtyqq625fq\022\023t1-v4nhmewtyqq625fq', NULL, '0', 'f', NULL);
INSERT INTO idempotency_head VALUES ('scheduled', '1657363584235204', '\032\022agent of scheduled@\001\252\001\015\010\001\020\002\030\224\363\222\365\326\354\274\003', NULL, '0', 'f', '2031-12-31 07:00:33.799572+00');
INSERT INTO idempotency_head VALUES ('stopped', '2891020703271170', '\032\020agent of stopped \002@\004H\210\215\364\240\211\375\230\003R\023t1-accb6p6ibyml34vo`\002j\014\010\214\373\327\331\006\020\370\314\366\244\003\232\001\004\022\002\003\005\322\001\023t2-kopslddtefirhvqx\332\001*\012\023t2-kopslddtefirhvqx\022\023t2-kopslddtefirhvqx', '2026-12-31 07:00:27.552004+00', '3', 'f', NULL);
INSERT INTO idempotency_head VALUES ('sub-a1ffffd33adaca9824ccb80bf51f14b0', '3751699743157538', '\032\006helper \001@\001j\014\010\217\373\327\331\006\020\350\341\260\332\003\232\001\004\022\002\001\002\302\001J\0123\012\007waiting\022\023t1-qsnb5y4w6ymayerl\032\010research"\007waiting(\001\022\023t1-zolpwvaid4htuo5v', '2026-12-31 07:00:32.011829+00', '1', 'f', NULL);
INSERT INTO idempotency_head VALUES ('suspended', '3135926791975893', '\032\022agent of suspended@\001H\263\326\206\240\211\375\230\003R\023t1-q54g522pk62mzhi4\322\001\023t1-q54g522pk62mzhi4', NULL, '0', 'f', NULL);
INSERT INTO idempotency_head VALUES ('waiting', '1617868397531795', '\032\020agent of waiting \001@\002H\242\316\325\242\211\375\230\003R\023t1-qsnb5y4w6ymayerl\232\001\004\022\002\002\003\242\001F\012\023t1-qsnb5y4w6ymayerl\022\023t1-qsnb5y4w6ymayerl\032\014\010\217\373\327\331\006\020\240\216\336\237\003*\014\010\217\344\347\331\006\020\240\216\336\237\003\262\001\002\002\003\310\001\001\322\001\023t1-qsnb5y4w6ymayerl', NULL, '0', 'f', '2027-01-03 07:00:31.87186+00');
INSERT INTO session_message VALUES ('abandoned', '1', '0', 't1-y72d4r7xi6fupuvu', '2026-12-31 07:00:27.462+00', '"checkpoint"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '1', '0', '', '2026-12-31 07:00:25.125+00', '"kept"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '2', '6', '', '2026-12-31 07:00:25.2+00', '"summary"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '3', '15', 't1-ep3fbaasogogeuh7', '2026-12-31 07:00:25.661+00', '{"z": 1e400, "$a.b": "\\u0000", "a":12345678901234567890.10, "z": "\354\204\270\354\205\230"}');
INSERT INTO session_message VALUES ('forgotten', '1', '0', 't1-4qlq6hhydy5ztbk3', '2026-12-31 07:00:23.189+00', '"may I?"');
INSERT INTO session_message VALUES ('imported', '1', '0', 't1-accb6p6ibyml34vo', '2026-12-31 07:00:28.005+00', '"may I?"');
INSERT INTO session_message VALUES ('stopped', '1', '0', 't1-accb6p6ibyml34vo', '2026-12-31 07:00:28.005+00', '"may I?"');
INSERT INTO session_message VALUES ('suspended', '1', '0', 't1-q54g522pk62mzhi4', '2026-12-31 07:00:26.906+00', '"may I?"');
INSERT INTO session_message VALUES ('waiting', '1', '0', '', '2026-12-31 07:00:31.215+00', '"before"');
INSERT INTO session_message VALUES ('waiting', '2', '8', 't1-qsnb5y4w6ymayerl', '2026-12-31 07:00:31.737+00', '"during"');
INSERT INTO session_record VALUES ('abandoned', NULL, 'agent of abandoned', '0', NULL, NULL, '2026-12-31 07:00:27.462+00', '2451677305263609', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"dead worker#d318a6a9fac862121d582e8b6a39ea24","createdAt":"2026-12-31T07:00:27.154Z","messageCount":1,"transcriptBytes":12}', NULL, NULL, NULL);
INSERT INTO session_record VALUES (E'acme\x1fqueued', NULL, 'agent of queued', '0', NULL, NULL, '2026-12-31 07:00:34.809+00', '646632825514562', 'acme', 'f', '{"team": "a"}', '{"createdAt":"2026-12-31T07:00:34.809Z"}', NULL, NULL, NULL);
INSERT INTO session_record VALUES (E'\x01agent of waiting', NULL, NULL, '0', NULL, NULL, '2026-12-31 07:00:32.557+00', '4488973203934091', '', 't', NULL, '{"lastPosition":1}', NULL, NULL, NULL);
INSERT INTO session_record VALUES ('deleted', NULL, NULL, '0', NULL, NULL, '2026-12-31 07:00:36.591624+00', '1973798950792224', '', 't', NULL, '{"generation":1,"stamp":4,"version":4,"rewrites":1}', '', '', '');
INSERT INTO session_record VALUES ('finished {세션}/$a.b''', NULL, 'agent of finished {세션}/$a.b''', '1', '{"version": 1, "turnCount": 3, "iterations": 3, "totalTokens": 75, "promptTokens": 32, "completionTokens": 43}', '{"version": 1, "maxTokens": 6000, "maxCostAmount": "0.250", "maxIterations": 5, "maxCostCurrency": "KRW", "maxWallClockDuration": "PT1M30S", "compactionTokenThreshold": 700}', '2026-12-31 07:00:26.045+00', '367309462353081', '', 'f', '{"$a.b": "세션", "team": "a"}', '{"stamp":1,"version":6,"rewrites":1,"holderId":"worker#8c964e08fb8793cb53f7da14d73143b7","createdAt":"2026-12-31T07:00:24.668Z","messageCount":3,"transcriptBytes":89,"lastTurn":{"id":"t2-fzbl4tfvtkicbv6h","state":4,"fence":1,"committedAt":"2026-12-31T07:00:26.045Z"},"recentWrites":["/fCMkrMG4DTUzBf+UWAjEQ=="]}', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '2.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO session_record VALUES ('forgotten', NULL, 'agent of forgotten', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-31 07:00:23.189+00', '3356366440636743', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"worker#36fd4430d574aeed5f486f6a3a996830","createdAt":"2026-12-31T07:00:22.587Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-4qlq6hhydy5ztbk3","state":6,"fence":1,"committedAt":"2026-12-31T07:00:23.189Z"}}', NULL, '{"awaiting":"approval"}', '*\006may I?');
INSERT INTO session_record VALUES ('imported', NULL, 'agent of imported', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-31 07:00:29.339+00', '2445407118912864', '', 'f', '{"region": "us"}', '{"generation":1,"stamp":2,"version":1,"rewrites":1,"holderId":"import#1cb189823536a8c7bb047db299e2dade","createdAt":"2026-12-31T07:00:27.481Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-accb6p6ibyml34vo","state":6,"fence":0,"committedAt":"2026-12-31T07:00:28.005Z"},"lostTurn":{"id":"t2-kopslddtefirhvqx","state":7,"fence":0,"endedAt":"2026-12-31T07:00:28.756616Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"},"importId":"import-1"}', '', '{"awaiting":"approval"}', '*\006may I?');
INSERT INTO session_record VALUES ('queued', NULL, 'agent of queued', '0', NULL, NULL, '2026-12-31 07:00:33.987+00', '4043847398665285', '', 'f', '{"team": "a"}', '{"createdAt":"2026-12-31T07:00:33.987Z"}', NULL, NULL, NULL);
INSERT INTO session_record VALUES ('retryable', NULL, 'agent of retryable', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-31 07:00:33.546+00', '2652481791299390', '', 'f', NULL, '{"stamp":1,"version":1,"lastPosition":1,"holderId":"worker#3a69137c7dd954a15bbad4a93de2a4ba","createdAt":"2026-12-31T07:00:32.986Z","lastTurn":{"id":"t1-v4nhmewtyqq625fq","state":4,"fence":1,"committedAt":"2026-12-31T07:00:33.546Z"},"journal":{"chainId":"t1-v4nhmewtyqq625fq","steps":1,"bytes":4},"base":{"firstTurnId":"t1-v4nhmewtyqq625fq"}}', NULL, NULL, 'J\011\010\355\341\204\243\211\375\230\003');
INSERT INTO session_record VALUES ('scheduled', NULL, 'agent of scheduled', '0', NULL, NULL, '2026-12-31 07:00:33.801+00', '4461982587690924', '', 'f', NULL, '{"createdAt":"2026-12-31T07:00:33.801Z"}', NULL, NULL, NULL);
INSERT INTO session_record VALUES ('stopped', NULL, 'agent of stopped', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-31 07:00:29.339+00', '2091093939877731', '', 'f', '{"region": "us"}', '{"stamp":3,"version":1,"createdAt":"2026-12-31T07:00:27.481Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-accb6p6ibyml34vo","state":6,"fence":1,"committedAt":"2026-12-31T07:00:28.005Z"},"lostTurn":{"id":"t2-kopslddtefirhvqx","state":7,"fence":2,"endedAt":"2026-12-31T07:00:28.756616Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"}}', NULL, '{"awaiting":"approval"}', '*\006may I?');
INSERT INTO session_record VALUES ('sub-a1ffffd33adaca9824ccb80bf51f14b0', NULL, 'helper', '0', NULL, NULL, '2026-12-31 07:00:31.975+00', '1063806869751709', '', 'f', NULL, '{"createdAt":"2026-12-31T07:00:31.975Z","parent":{"sessionId":"waiting","turnId":"t1-qsnb5y4w6ymayerl","wait":"research","rootSessionId":"waiting","depth":1}}', NULL, NULL, NULL);
INSERT INTO session_record VALUES ('suspended', NULL, 'agent of suspended', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-31 07:00:26.906+00', '895427449168331', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"worker#3f84544fb07b8b74b4563c790a10cbd5","createdAt":"2026-12-31T07:00:26.419Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-q54g522pk62mzhi4","state":6,"fence":1,"committedAt":"2026-12-31T07:00:26.906Z"}}', NULL, '{"awaiting":"approval"}', '*\006may I?');
INSERT INTO session_record VALUES ('waiting', NULL, 'agent of waiting', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 37, "promptTokens": 37, "completionTokens": 0}', NULL, '2026-12-31 07:00:32.963+00', '1168961070153613', '', 'f', NULL, '{"stamp":1,"version":2,"lastPosition":5,"holderId":"worker#13a25eeee88fc5ccfefcf28b8cd0cd24","createdAt":"2026-12-31T07:00:30.942Z","messageCount":2,"transcriptBytes":16,"lastTurn":{"id":"t1-qsnb5y4w6ymayerl","state":6,"fence":1,"committedAt":"2026-12-31T07:00:31.737Z"},"journal":{"chainId":"t1-qsnb5y4w6ymayerl","steps":2,"bytes":31},"base":{"firstTurnId":"t1-qsnb5y4w6ymayerl","messageCount":1,"savedState":true}}', NULL, 'during', ':\017\012\004mine2\007refunds:\016\012\006shared2\004mail:''\012\004open\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200:F\012\010research*:\012\006helper\022\012look it up"$sub-a1ffffd33adaca9824ccb80bf51f14b0J\021\010\214\200\216\242\211\375\230\003\022\004\020\007 \007\030\001');
INSERT INTO session_value VALUES ('1', NULL, 'retryable', 'steps/t1-v4nhmewtyqq625fq', 'refund', '\012)\032\004paid2\023t1-v4nhmewtyqq625fqB\014\010\221\373\327\331\006\020\200\355\357\273\001');
INSERT INTO session_value VALUES ('1', NULL, 'waiting', 'steps/t1-qsnb5y4w6ymayerl', 'plan', '\012J\032\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200*\004\020\007 \0072\023t1-qsnb5y4w6ymayerlB\014\010\217\373\327\331\006\020\300\371\201\201\002');
INSERT INTO session_value VALUES ('1', NULL, E'\x01agent of waiting', 'grants', 'mail', '\012/\012\004mail\022\003yes\032\024key:to5t2tvgnn admin*\014\010\220\373\327\331\006\020\320\371\234\327\001');
INSERT INTO session_value VALUES ('2', NULL, 'waiting', 'steps/t1-qsnb5y4w6ymayerl', 'refund', '\012#2\023t1-qsnb5y4w6ymayerl:\014\010\217\373\327\331\006\020\300\363\210\251\002');
INSERT INTO session_value VALUES ('3', NULL, 'waiting', 'base', 'state', 'before');
INSERT INTO session_value VALUES ('4', NULL, 'waiting', 'grants', 'refunds', '\0121\012\007refunds\022\003yes\032\024key:to5t2tvgnn admin*\013\010\220\373\327\331\006\020\240\271\327k');
INSERT INTO session_value VALUES ('5', NULL, 'waiting', 'tasks', '4ff8920ca1fef381628884d45739c4ee', '\020\036 \036');

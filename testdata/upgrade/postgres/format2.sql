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
INSERT INTO sessiond_schema (service, version) VALUES ('lease', 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version WHERE sessiond_schema.version < excluded.version;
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
INSERT INTO sessiond_schema (service, version) VALUES ('lease', 2)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version WHERE sessiond_schema.version < excluded.version;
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
INSERT INTO sessiond_schema (service, version) VALUES ('records', 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version WHERE sessiond_schema.version < excluded.version;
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
INSERT INTO sessiond_schema (service, version) VALUES ('records', 2)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version WHERE sessiond_schema.version < excluded.version;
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
INSERT INTO sessiond_schema (service, version) VALUES ('inbox', 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version WHERE sessiond_schema.version < excluded.version;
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
INSERT INTO sessiond_schema (service, version) VALUES ('inbox', 2)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version WHERE sessiond_schema.version < excluded.version;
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
INSERT INTO sessiond_schema (service, version) VALUES ('signal', 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version WHERE sessiond_schema.version < excluded.version;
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
INSERT INTO sessiond_schema (service, version) VALUES ('signal', 2)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version WHERE sessiond_schema.version < excluded.version;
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
INSERT INTO sessiond_schema (service, version) VALUES ('idempotency', 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version WHERE sessiond_schema.version < excluded.version;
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
INSERT INTO sessiond_schema (service, version) VALUES ('idempotency', 2)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version WHERE sessiond_schema.version < excluded.version;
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
INSERT INTO sessiond_schema (service, version) VALUES ('tasks', 1)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version WHERE sessiond_schema.version < excluded.version;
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
INSERT INTO sessiond_schema (service, version) VALUES ('tasks', 2)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version WHERE sessiond_schema.version < excluded.version;
COMMIT;

INSERT INTO background_task VALUES (E'acme\x1findex', '', '', 'COMPLETED', '2026-12-30 02:31:11.497+00', '2026-12-30 02:31:11.497+00', '0', NULL, NULL, NULL, NULL, NULL, 'acme', 'queued', '0', NULL, '3178330406421064', NULL, NULL, NULL);
INSERT INTO background_task VALUES (E'acme\x1fpending', 'acme', '', 'PENDING', '2026-12-30 02:31:11.489+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, 'acme', NULL, '0', NULL, '17095746162552', NULL, NULL, NULL);
INSERT INTO background_task VALUES (E'acme\x1frunning', 'researcher', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'RUNNING', '2026-12-30 02:31:11.503+00', NULL, '1099511627776', 'USER', 'user-1', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'context-1', '2026-12-30 02:31:11.503+00', 'acme', 'queued', '0', 'execution-1', '1245428751905434', NULL, '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO background_task VALUES ('index', '', '', 'COMPLETED', '2026-12-30 02:31:11.418+00', '2026-12-30 02:31:11.418+00', '0', NULL, NULL, NULL, NULL, NULL, '', 'queued', '0', NULL, '2185262540474267', NULL, NULL, NULL);
INSERT INTO background_task VALUES ('pending', 'default', '', 'PENDING', '2026-12-30 02:31:11.41+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '', NULL, '0', NULL, '2280080306793912', NULL, NULL, NULL);
INSERT INTO background_task VALUES ('running', 'researcher', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'RUNNING', '2026-12-30 02:31:11.431+00', NULL, '1099511627776', 'USER', 'user-1', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'context-1', '2026-12-30 02:31:11.431+00', '', 'queued', '0', 'execution-1', '2536272215507859', NULL, '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO conversation_inbox VALUES ('4', 'abandoned', 'agent of abandoned', '1', '{}', '2026-12-30 02:31:11.044305+00', 't1-fycylhlmdygwhysj', '1');
INSERT INTO conversation_inbox VALUES ('7', 'stopped', 'agent of stopped', '1', '{}', '2026-12-30 02:31:11.239668+00', 't3-oypaab5dnc4lfvbk', '3');
INSERT INTO conversation_inbox VALUES ('8', 'stopped', 'agent of stopped', '1', '{}', '2026-12-30 02:31:11.253752+00', 't4-mjblmq54wqbfdj6u', '4');
INSERT INTO conversation_inbox VALUES ('10', 'imported', 'agent of imported', '1', '{}', '2026-12-30 02:31:11.346514+00', 't3-oypaab5dnc4lfvbk', '4');
INSERT INTO conversation_inbox VALUES ('11', 'imported', 'agent of imported', '1', '{}', '2026-12-30 02:31:11.346514+00', 't4-mjblmq54wqbfdj6u', '5');
INSERT INTO conversation_inbox VALUES ('12', 'queued', 'agent of queued', '2', '{}', '2026-12-30 02:31:11.364145+00', 't1-dcezlfyzptcwkep3', '1');
INSERT INTO conversation_inbox VALUES ('13', 'queued', 'agent of queued', '1', '{}', '2026-12-30 02:31:11.382035+00', 't2-egwgolozrh35aqgt', '2');
INSERT INTO conversation_inbox VALUES ('14', 'queued', 'agent of queued', '1', '{}', '2026-12-30 02:31:11.396112+00', 't3-p4dyppckyrhj3k6i', '3');
INSERT INTO conversation_inbox VALUES ('15', 'queued', 'agent of queued', '0', '{}', '2026-12-30 02:31:11.405515+00', 't4-khetcfffrnt3deec', '4');
INSERT INTO conversation_inbox VALUES ('16', E'acme\x1fqueued', 'agent of queued', '2', '{}', '2026-12-30 02:31:11.441992+00', 't1-mbvsjstnbyntgrc2', '1');
INSERT INTO conversation_inbox VALUES ('17', E'acme\x1fqueued', 'agent of queued', '1', '{}', '2026-12-30 02:31:11.45486+00', 't2-37wyd35znmrhljsm', '2');
INSERT INTO conversation_inbox VALUES ('18', E'acme\x1fqueued', 'agent of queued', '1', '{}', '2026-12-30 02:31:11.467049+00', 't3-4dnnvdsharthwbrq', '3');
INSERT INTO conversation_inbox VALUES ('19', E'acme\x1fqueued', 'agent of queued', '0', '{}', '2026-12-30 02:31:11.477638+00', 't4-zlaa42zupb7l6c5c', '4');
INSERT INTO conversation_lock VALUES ('abandoned', 'dead worker#9ea7b1d47aa315ee393d9e4aed7d1f12', '1', '2026-12-30 02:31:11.048249+00', '2026-12-30 02:31:21.048249+00');
INSERT INTO conversation_lock_fence VALUES ('abandoned', '2');
INSERT INTO conversation_lock_fence VALUES ('deleted', '4');
INSERT INTO conversation_lock_fence VALUES ('finished {세션}/$a.b''', '2');
INSERT INTO conversation_lock_fence VALUES ('forgotten', '2');
INSERT INTO conversation_lock_fence VALUES ('imported', '2');
INSERT INTO conversation_lock_fence VALUES ('stopped', '3');
INSERT INTO conversation_lock_fence VALUES ('suspended', '2');
INSERT INTO conversation_mailbox VALUES ('abandoned', '746523766105356', '0', 'agent of abandoned', '1', '1', 'f', '2026-12-30 02:31:21.054011+00', '2026-12-30 02:31:21.054011+00', NULL);
INSERT INTO conversation_mailbox VALUES (E'acme\x1fqueued', '618721647368590', '0', E'acme\x1fagent of queued', '4', '0', 'f', NULL, '2026-12-30 02:31:11.44128+00', NULL);
INSERT INTO conversation_mailbox VALUES ('deleted', '2555926959398814', '1', '', '0', '3', 't', '2026-12-30 02:31:11.569404+00', NULL, '2026-12-30 02:32:11.604602+00');
INSERT INTO conversation_mailbox VALUES ('finished {세션}/$a.b''', '3281285815781353', '0', 'agent of finished {세션}/$a.b''', '0', '1', 't', '2026-12-30 02:31:10.972053+00', NULL, '2026-12-30 02:32:10.972053+00');
INSERT INTO conversation_mailbox VALUES ('forgotten', '3626908480722346', '0', 'agent of forgotten', '0', '1', 't', '2026-12-30 02:31:10.551743+00', NULL, '2026-12-30 02:32:10.551743+00');
INSERT INTO conversation_mailbox VALUES ('imported', '3448420035100422', '1', 'agent of imported', '2', '2', 't', '2026-12-30 02:31:11.352647+00', '2026-12-30 02:31:11.352647+00', NULL);
INSERT INTO conversation_mailbox VALUES ('queued', '3343287291743949', '0', 'agent of queued', '4', '0', 'f', NULL, '2026-12-30 02:31:11.363641+00', NULL);
INSERT INTO conversation_mailbox VALUES ('stopped', '807684182733063', '0', 'agent of stopped', '2', '2', 't', '2026-12-30 02:31:11.192797+00', '2026-12-30 02:31:11.238441+00', NULL);
INSERT INTO conversation_mailbox VALUES ('suspended', '1635173081411917', '0', 'agent of suspended', '0', '1', 't', '2026-12-30 02:31:11.034116+00', NULL, '2026-12-30 02:32:11.034116+00');
INSERT INTO conversation_signal VALUES ('1', 'forgotten', 'TURN_STARTED', '', '{}', '2026-12-30 02:31:10.500952+00', '1', '0', '0', '256', '1', 'f', 't1-uyuaohcr4sgpisxg', NULL);
INSERT INTO conversation_signal VALUES ('2', 'forgotten', 'TURN_RESULT', '', '{}', '2026-12-30 02:31:10.520952+00', '2', '0', '256', '346', '1', 't', 't1-uyuaohcr4sgpisxg', '\012\023t1-uyuaohcr4sgpisxg\020\006 \001*\006may I?B\014\010\356\331\321\331\006\020\260\313\302\314\001J\014\010\356\331\321\331\006\020\260\331\220\351\001R\014\010\356\331\321\331\006\020\360\267\222\363\001X\002`\001j\011forgotten');
INSERT INTO conversation_signal VALUES ('3', 'finished {세션}/$a.b''', 'TURN_STARTED', '', '{}', '2026-12-30 02:31:10.894958+00', '1', '0', '0', '256', '1', 'f', 't1-mt7bq3nlnkfw3sf6', NULL);
INSERT INTO conversation_signal VALUES ('4', 'finished {세션}/$a.b''', 'EVENT', '', '{}', '2026-12-30 02:31:10.907958+00', '2', '0', '256', '264', '1', 'f', 't1-mt7bq3nlnkfw3sf6', 'thinking');
INSERT INTO conversation_signal VALUES ('5', 'finished {세션}/$a.b''', 'EVENT', '', '{}', '2026-12-30 02:31:10.907958+00', '3', '0', '520', '287', '1', 'f', 't1-mt7bq3nlnkfw3sf6', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO conversation_signal VALUES ('6', 'finished {세션}/$a.b''', 'TURN_RESULT', '', '{}', '2026-12-30 02:31:10.927958+00', '4', '0', '807', '385', '1', 't', 't1-mt7bq3nlnkfw3sf6', '\012\023t1-mt7bq3nlnkfw3sf6\020\003 \001*\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200B\014\010\356\331\321\331\006\020\200\213\210\201\003J\014\010\356\331\321\331\006\020\200\374\224\250\003R\014\010\356\331\321\331\006\020\300\220\363\267\003X\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''');
INSERT INTO conversation_signal VALUES ('7', 'finished {세션}/$a.b''', 'TURN_STARTED', '', '{}', '2026-12-30 02:31:10.959958+00', '5', '0', '1192', '256', '1', 'f', 't2-26zoogc7smo3mkdv', NULL);
INSERT INTO conversation_signal VALUES ('8', 'finished {세션}/$a.b''', 'TURN_RESULT', '', '{}', '2026-12-30 02:31:10.959958+00', '6', '0', '1448', '400', '1', 't', 't2-26zoogc7smo3mkdv', '\012\023t2-26zoogc7smo3mkdv\020\004 \0012.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200B\014\010\356\331\321\331\006\020\300\363\261\302\003J\014\010\356\331\321\331\006\020\300\363\261\302\003R\014\010\356\331\321\331\006\020\200\256\313\310\003X\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''');
INSERT INTO conversation_signal VALUES ('9', 'suspended', 'TURN_STARTED', '', '{}', '2026-12-30 02:31:11.008965+00', '1', '0', '0', '256', '1', 'f', 't1-puqae5k3rdmkgdm7', NULL);
INSERT INTO conversation_signal VALUES ('10', 'suspended', 'TURN_RESULT', '', '{}', '2026-12-30 02:31:11.019965+00', '2', '0', '256', '344', '1', 't', 't1-puqae5k3rdmkgdm7', '\012\023t1-puqae5k3rdmkgdm7\020\006 \001*\006may I?B\014\010\356\331\321\331\006\020\350\204\344\323\003J\013\010\357\331\321\331\006\020\250\341\356\002R\013\010\357\331\321\331\006\020\250\227\313\010X\002`\001j\011suspended');
INSERT INTO conversation_signal VALUES ('11', 'abandoned', 'TURN_STARTED', '', '{}', '2026-12-30 02:31:11.063753+00', '1', '0', '0', '256', '1', 'f', 't1-fycylhlmdygwhysj', NULL);
INSERT INTO conversation_signal VALUES ('12', 'abandoned', 'EVENT', '', '{}', '2026-12-30 02:31:11.070753+00', '2', '0', '256', '265', '1', 'f', 't1-fycylhlmdygwhysj', 'first try');
INSERT INTO conversation_signal VALUES ('13', 'stopped', 'TURN_STARTED', '', '{}', '2026-12-30 02:31:11.121084+00', '1', '0', '0', '256', '1', 'f', 't1-rs3hyzcupcnjyxa4', NULL);
INSERT INTO conversation_signal VALUES ('14', 'stopped', 'TURN_RESULT', '', '{}', '2026-12-30 02:31:11.132084+00', '2', '0', '256', '341', '1', 't', 't1-rs3hyzcupcnjyxa4', '\012\023t1-rs3hyzcupcnjyxa4\020\006 \001*\006may I?B\013\010\357\331\321\331\006\020\370\337\317*J\013\010\357\331\321\331\006\020\370\335\3747R\013\010\357\331\321\331\006\020\370\223\331=X\002`\001j\007stopped');
INSERT INTO conversation_signal VALUES ('15', 'stopped', 'TURN_STARTED', '', '{}', '2026-12-30 02:31:11.181084+00', '3', '0', '597', '256', '1', 'f', 't2-jtit3tlq3nu3ueuq', NULL);
INSERT INTO conversation_signal VALUES ('16', 'stopped', 'TURN_RESULT', '', '{}', '2026-12-30 02:31:11.214084+00', '4', '0', '853', '429', '1', 't', 't2-jtit3tlq3nu3ueuq', '\012\023t2-jtit3tlq3nu3ueuq\020\007 \0012^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt leftB\013\010\357\331\321\331\006\020\370\377\221IJ\013\010\357\331\321\331\006\020\370\353\312TR\013\010\357\331\321\331\006\020\300\341\354cX\002`\001j\007stopped');
INSERT INTO conversation_signal VALUES ('17', 'imported', 'EVICT', '', '{}', '2026-12-30 02:31:11.291683+00', '1', '0', '0', '256', '0', 't', '', NULL);
INSERT INTO conversation_signal VALUES ('18', 'deleted', 'EVICT', '', '{}', '2026-12-30 02:31:11.61536+00', '1', '0', '0', '256', '0', 't', '', NULL);
INSERT INTO conversation_signal_head VALUES ('abandoned', '2', NULL, '{"end": {"seq": 3, "offset": 521}, "run": {"open": true, "number": 1798597871060923, "turnId": "t1-fycylhlmdygwhysj", "startSeq": 1}, "epoch": "18105308567590712178", "first": {"seq": 1, "offset": 0}, "lastEventAt": "2026-12-30T02:31:11.070753Z"}');
INSERT INTO conversation_signal_head VALUES ('deleted', '1', '2026-12-30 02:31:11.61536+00', '{"end": {"seq": 2, "offset": 256}, "epoch": "4953596073119242695", "first": {"seq": 1, "offset": 0}, "evictSeq": 1, "erasedBelow": 1, "lastEventAt": "2026-12-30T02:31:11.61536Z"}');
INSERT INTO conversation_signal_head VALUES ('finished {세션}/$a.b''', '4', '2026-12-30 02:31:10.927958+00', '{"end": {"seq": 7, "offset": 1848}, "run": {"number": 1798597870944536, "turnId": "t2-26zoogc7smo3mkdv", "startSeq": 5}, "epoch": "18167980163564681536", "first": {"seq": 1, "offset": 0}, "lastEnding": 1798597870957536, "lastEventAt": "2026-12-30T02:31:10.959958Z"}');
INSERT INTO conversation_signal_head VALUES ('forgotten', '2', '2026-12-30 02:31:10.520952+00', '{"end": {"seq": 3, "offset": 602}, "run": {"number": 1798597870488910, "turnId": "t1-uyuaohcr4sgpisxg", "startSeq": 1}, "epoch": "13914257274574335009", "first": {"seq": 1, "offset": 0}, "lastEnding": 1798597870509910, "lastEventAt": "2026-12-30T02:31:10.520952Z"}');
INSERT INTO conversation_signal_head VALUES ('imported', '1', '2026-12-30 02:31:11.291683+00', '{"end": {"seq": 2, "offset": 256}, "epoch": "4164453366446338707", "first": {"seq": 1, "offset": 0}, "evictSeq": 1, "erasedBelow": 1, "lastEventAt": "2026-12-30T02:31:11.291683Z"}');
INSERT INTO conversation_signal_head VALUES ('stopped', '4', '2026-12-30 02:31:11.132084+00', '{"end": {"seq": 5, "offset": 1282}, "run": {"number": 1798597871177387, "turnId": "t2-jtit3tlq3nu3ueuq", "startSeq": 3}, "epoch": "6106897415129476714", "first": {"seq": 1, "offset": 0}, "lastEnding": 1798597871209400, "lastEventAt": "2026-12-30T02:31:11.214084Z"}');
INSERT INTO conversation_signal_head VALUES ('suspended', '2', '2026-12-30 02:31:11.019965+00', '{"end": {"seq": 3, "offset": 600}, "run": {"number": 1798597871006009, "turnId": "t1-puqae5k3rdmkgdm7", "startSeq": 1}, "epoch": "17425974746678865887", "first": {"seq": 1, "offset": 0}, "lastEnding": 1798597871018009, "lastEventAt": "2026-12-30T02:31:11.019965Z"}');
INSERT INTO idempotency_entry VALUES (E'abandoned\x1f4G3ONJI6FOKQL3YX6YLC2M2ER7', 'abandoned', 'c862a11c2ae3c1e7a676b10eb55fab52eba7236970d6553cfdd9f5dfc5bb8097', 'IN_FLIGHT', NULL, NULL, '2026-12-30 02:31:11.042602+00', '2026-12-30 02:31:11.062464+00', 'infinity', '1', '2', '9', '\012B\012\023t1-fycylhlmdygwhysj\020\002 \001B\013\010\357\331\321\331\006\020\370\336\301\023J\013\010\357\331\321\331\006\020\370\270\206\035X\002`\002j\011abandoned\020\001\030\001 \273\217\313\231\213\372\230\003', 'try twice', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fKQV26STZZWR632NUNYYK4C5K44', E'acme\x1fqueued', 'ff2afac563134536d82892e28dcc65a8f170158c98e01ab5f5729fb1cec4828e', 'IN_FLIGHT', NULL, NULL, '2026-12-30 02:31:11.452457+00', '2026-12-30 02:31:11.452457+00', 'infinity', '2', '1', '23', '\0124\012\023t2-37wyd35znmrhljsm\020\001B\014\010\357\331\321\331\006\020\320\314\253\327\001X\002`\001z\011\012\004team\022\001a\020\002', 'acme: next 1', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fQMN5HFDSH7S4VKWGPYLOZM4F4V', E'acme\x1fqueued', '341b993548a83aeb66797dc1e74cc8dd9fd740a9d05cb667a3a64fe4b9e6a9ac', 'IN_FLIGHT', NULL, NULL, '2026-12-30 02:31:11.43962+00', '2026-12-30 02:31:11.43962+00', 'infinity', '1', '1', '22', '\0124\012\023t1-mbvsjstnbyntgrc2\020\001B\014\010\357\331\321\331\006\020\220\230\220\321\001X\003`\001z\011\012\004team\022\001a\020\001', 'acme: later', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fSUGB4KHJ76OOVGSLDV6YTGSR2Y', E'acme\x1fqueued', 'c29d2a235766add98af59830f6076b6c01fba2d2cc67606b77b7a6554eb67692', 'IN_FLIGHT', NULL, NULL, '2026-12-30 02:31:11.474939+00', '2026-12-30 02:31:11.474939+00', 'infinity', '4', '1', '20', '\0124\012\023t4-zlaa42zupb7l6c5c\020\001B\014\010\357\331\321\331\006\020\270\376\374\341\001X\001`\001z\011\012\004team\022\001a\020\004', 'acme: now', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fWV62QECZTMA42NUUMXJ6FOZASF', E'acme\x1fqueued', '3fb637f2209cbb133effb5ea990304bc33cb0549184ed59ec144e9d16049ca09', 'IN_FLIGHT', NULL, NULL, '2026-12-30 02:31:11.464156+00', '2026-12-30 02:31:11.464156+00', 'infinity', '3', '1', '23', '\0124\012\023t3-4dnnvdsharthwbrq\020\001B\014\010\357\331\321\331\006\020\340\246\231\334\001X\002`\001z\011\012\004team\022\001a\020\003', 'acme: next 2', '');
INSERT INTO idempotency_entry VALUES (E'finished {세션}/$a.b''\x1fDMFMB7DORMXTBV3ZSBEFFPJQJS', 'finished {세션}/$a.b''', '51280dabfbc880cdc5f92cc2f4f22c8032de5aba401c3268250a11eeb2df1f73', 'DONE', NULL, NULL, '2026-12-30 02:31:10.947282+00', '2026-12-30 02:31:10.959099+00', '2126-12-06 02:31:10.957536+00', '2', '4', '79', '\012{\012\023t2-26zoogc7smo3mkdv\020\004 \001B\014\010\356\331\321\331\006\020\300\363\261\302\003J\014\010\356\331\321\331\006\020\300\363\261\302\003R\014\010\356\331\321\331\006\020\200\256\313\310\003X\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''z\011\012\004team\022\001az\016\012\004$a.b\022\006\354\204\270\354\205\230\020\002\030\001 \230\202\304\231\213\372\230\0030\001', 'fail', '2.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO idempotency_entry VALUES (E'finished {세션}/$a.b''\x1forder-1', 'finished {세션}/$a.b''', '74796e78c3e2ae0417fc206e7c86eda1cc331630e1d047a4e33cfcfb856ca606', 'DONE', NULL, NULL, '2026-12-30 02:31:10.809247+00', '2026-12-30 02:31:10.926202+00', '2126-12-06 02:31:10.922536+00', '1', '3', '91', '\012{\012\023t1-mt7bq3nlnkfw3sf6\020\003 \001B\014\010\356\331\321\331\006\020\200\213\210\201\003J\014\010\356\331\321\331\006\020\200\374\224\250\003R\014\010\356\331\321\331\006\020\300\220\363\267\003X\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''z\011\012\004team\022\001az\016\012\004$a.b\022\006\354\204\270\354\205\230\020\001\030\001 \300\324\300\231\213\372\230\0030\001', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '*\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO idempotency_entry VALUES (E'imported\x1feu', 'imported', '4d0282941aaf2d694ddaa24fca75e503c73ab16fff3884cac12f39f882bc60cb', 'IN_FLIGHT', NULL, NULL, '2026-12-30 02:31:11.332022+00', '2026-12-30 02:31:11.332022+00', 'infinity', '4', '1', '16', '\012@\012\023t3-oypaab5dnc4lfvbk\020\001B\013\010\357\331\321\331\006\020\300\262\267lX\002`\001j\010importedz\014\012\006region\022\002eu\020\004', 'eu', '');
INSERT INTO idempotency_entry VALUES (E'imported\x1fIHEKZEK446S6KRH4M3F4EO4FKX', 'imported', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-30 02:31:11.327521+00', '2026-12-30 02:31:11.327521+00', '2126-12-06 02:31:11.129387+00', '2', '6', '24', '\012N\012\023t1-rs3hyzcupcnjyxa4\020\006 \001B\013\010\357\331\321\331\006\020\370\337\317*J\013\010\357\331\321\331\006\020\370\335\3747R\013\010\357\331\321\331\006\020\370\223\331=X\002`\001j\010imported\020\002', 'delete the files', '*\006may I?');
INSERT INTO idempotency_entry VALUES (E'imported\x1fSGM2MJS3IBWK2VCKBGN32XAAWM', 'imported', '7bc6220d36ab0e425eecd5e1b916c44e62c71f9379f650ea0d843fdbf8ff2e27', 'DONE', NULL, NULL, '2026-12-30 02:31:11.33018+00', '2026-12-30 02:31:11.33018+00', '2126-12-06 02:31:11.2094+00', '3', '7', '101', '\012N\012\023t2-jtit3tlq3nu3ueuq\020\007 \001B\013\010\357\331\321\331\006\020\370\377\221IJ\013\010\357\331\321\331\006\020\370\353\312TR\013\010\357\331\321\331\006\020\300\341\354cX\002`\001j\010imported\020\003', 'begun', '2^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt left');
INSERT INTO idempotency_entry VALUES (E'imported\x1fus', 'imported', '79adb2a2fce5c6ba215fe5f27f532d4e7edbac4b6a5e09e1ef3a08084a904621', 'IN_FLIGHT', NULL, NULL, '2026-12-30 02:31:11.334781+00', '2026-12-30 02:31:11.334781+00', 'infinity', '5', '1', '16', '\012@\012\023t4-mjblmq54wqbfdj6u\020\001B\013\010\357\331\321\331\006\020\300\203\202uX\002`\001j\010importedz\014\012\006region\022\002us\020\005', 'us', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1f4PKZQNY7U6ARAS7GYJ6NTITGAE', 'queued', '7f7ffa7bdeaf13aa21007789e67178510bdbca9c84f4ec4bb8c236f7d11a7033', 'IN_FLIGHT', NULL, NULL, '2026-12-30 02:31:11.361902+00', '2026-12-30 02:31:11.361902+00', 'infinity', '1', '1', '25', '\0124\012\023t1-dcezlfyzptcwkep3\020\001B\014\010\357\331\321\331\006\020\260\250\207\254\001X\003`\001z\011\012\004team\022\001a\020\001', 'default: later', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1fD36I5VDJTL3GNNKH26LPDPRE2C', 'queued', 'f4a217c6a43341a1e0bc416e53c82cff0bcffc9431d3180b74916ba089c2c3b8', 'IN_FLIGHT', NULL, NULL, '2026-12-30 02:31:11.377491+00', '2026-12-30 02:31:11.377491+00', 'infinity', '2', '1', '26', '\0124\012\023t2-egwgolozrh35aqgt\020\001B\014\010\357\331\321\331\006\020\360\334\242\262\001X\002`\001z\011\012\004team\022\001a\020\002', 'default: next 1', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1fWFKF4J4232CUY2GRHT6UCHSECY', 'queued', '76019ca616f828c3cad26355bb024a7e74441c0e3924e09766034515f6e975f5', 'IN_FLIGHT', NULL, NULL, '2026-12-30 02:31:11.403385+00', '2026-12-30 02:31:11.403385+00', 'infinity', '4', '1', '23', '\0124\012\023t4-khetcfffrnt3deec\020\001B\014\010\357\331\321\331\006\020\300\216\304\277\001X\001`\001z\011\012\004team\022\001a\020\004', 'default: now', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1fZZO47SZCM7TRPM225QEPZXSVU3', 'queued', '5e7f581550fb4c9a232eebd1ebecf878842a73a96e7202ff36f933f11a6e0934', 'IN_FLIGHT', NULL, NULL, '2026-12-30 02:31:11.392889+00', '2026-12-30 02:31:11.392889+00', 'infinity', '3', '1', '26', '\0124\012\023t3-p4dyppckyrhj3k6i\020\001B\014\010\357\331\321\331\006\020\260\216\271\272\001X\002`\001z\011\012\004team\022\001a\020\003', 'default: next 2', '');
INSERT INTO idempotency_entry VALUES (E'stopped\x1feu', 'stopped', '4d0282941aaf2d694ddaa24fca75e503c73ab16fff3884cac12f39f882bc60cb', 'IN_FLIGHT', NULL, NULL, '2026-12-30 02:31:11.229611+00', '2026-12-30 02:31:11.229611+00', 'infinity', '3', '1', '16', '\0126\012\023t3-oypaab5dnc4lfvbk\020\001B\013\010\357\331\321\331\006\020\300\262\267lX\002`\001z\014\012\006region\022\002eu\020\003', 'eu', '');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fIHEKZEK446S6KRH4M3F4EO4FKX', 'stopped', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-30 02:31:11.090294+00', '2026-12-30 02:31:11.131256+00', '2126-12-06 02:31:11.129387+00', '1', '6', '24', '\012M\012\023t1-rs3hyzcupcnjyxa4\020\006 \001B\013\010\357\331\321\331\006\020\370\337\317*J\013\010\357\331\321\331\006\020\370\335\3747R\013\010\357\331\321\331\006\020\370\223\331=X\002`\001j\007stopped\020\001\030\001 \313\310\316\231\213\372\230\0030\001', 'delete the files', '*\006may I?');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fSGM2MJS3IBWK2VCKBGN32XAAWM', 'stopped', '7bc6220d36ab0e425eecd5e1b916c44e62c71f9379f650ea0d843fdbf8ff2e27', 'DONE', NULL, NULL, '2026-12-30 02:31:11.154927+00', '2026-12-30 02:31:11.210686+00', '2126-12-06 02:31:11.2094+00', '2', '7', '101', '\012M\012\023t2-jtit3tlq3nu3ueuq\020\007 \001B\013\010\357\331\321\331\006\020\370\377\221IJ\013\010\357\331\321\331\006\020\370\353\312TR\013\010\357\331\321\331\006\020\300\341\354cX\002`\001j\007stopped\020\002\030\002 \253\235\322\231\213\372\230\003', 'begun', '2^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt left');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fus', 'stopped', '79adb2a2fce5c6ba215fe5f27f532d4e7edbac4b6a5e09e1ef3a08084a904621', 'IN_FLIGHT', NULL, NULL, '2026-12-30 02:31:11.247192+00', '2026-12-30 02:31:11.247192+00', 'infinity', '4', '1', '16', '\0126\012\023t4-mjblmq54wqbfdj6u\020\001B\013\010\357\331\321\331\006\020\300\203\202uX\002`\001z\014\012\006region\022\002us\020\004', 'us', '');
INSERT INTO idempotency_entry VALUES (E'suspended\x1f7OUSNXPW7JVY44EISGGFWYBUGT', 'suspended', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-30 02:31:10.982432+00', '2026-12-30 02:31:11.019547+00', '2126-12-06 02:31:11.018009+00', '1', '6', '24', '\012P\012\023t1-puqae5k3rdmkgdm7\020\006 \001B\014\010\356\331\321\331\006\020\350\204\344\323\003J\013\010\357\331\321\331\006\020\250\341\356\002R\013\010\357\331\321\331\006\020\250\227\313\010X\002`\001j\011suspended\020\001\030\001 \271\342\307\231\213\372\230\0030\001', 'delete the files', '*\006may I?');
INSERT INTO idempotency_head VALUES ('abandoned', '2', '\032\022agent of abandoned*"\012\023t1-fycylhlmdygwhysj\020\001\030\001 \273\217\313\231\213\372\230\003@\001H\273\217\313\231\213\372\230\003', '2026-12-30 02:31:11.042602+00');
INSERT INTO idempotency_head VALUES (E'acme\x1fqueued', '4', '\032\017agent of queued \004@\004j\014\010\357\331\321\331\006\020\220\230\220\321\001', '2026-12-30 02:31:11.43962+00');
INSERT INTO idempotency_head VALUES ('deleted', '4', '\010\001@\001', NULL);
INSERT INTO idempotency_head VALUES ('finished {세션}/$a.b''', '7', '\032 agent of finished {\354\204\270\354\205\230}/$a.b''@\002H\340\347\304\231\213\372\230\003R\023t2-26zoogc7smo3mkdv', NULL);
INSERT INTO idempotency_head VALUES ('forgotten', '4', '\032\022agent of forgotten@\001H\326\276\251\231\213\372\230\003R\023t1-uyuaohcr4sgpisxg', NULL);
INSERT INTO idempotency_head VALUES ('imported', '10', '\010\001\032\021agent of imported \002@\005j\014\010\357\331\321\331\006\020\310\225\363\245\001x\003\200\001\001', '2026-12-30 02:31:11.3255+00');
INSERT INTO idempotency_head VALUES ('queued', '4', '\032\017agent of queued \004@\004j\014\010\357\331\321\331\006\020\260\250\207\254\001', '2026-12-30 02:31:11.361902+00');
INSERT INTO idempotency_head VALUES ('stopped', '13', '\032\020agent of stopped \002@\004H\270\227\324\231\213\372\230\003R\023t1-rs3hyzcupcnjyxa4`\002j\013\010\357\331\321\331\006\020\300\262\267l', '2026-12-30 02:31:11.229611+00');
INSERT INTO idempotency_head VALUES ('suspended', '4', '\032\022agent of suspended@\001H\231\300\310\231\213\372\230\003R\023t1-puqae5k3rdmkgdm7', NULL);
INSERT INTO session_message VALUES ('abandoned', '1', '0', 't1-fycylhlmdygwhysj', '2026-12-30 02:31:11.08+00', '"checkpoint"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '1', '0', '', '2026-12-30 02:31:10.853+00', '"kept"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '2', '6', '', '2026-12-30 02:31:10.86+00', '"summary"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '3', '15', 't1-mt7bq3nlnkfw3sf6', '2026-12-30 02:31:10.916+00', '{"z": 1e400, "$a.b": "\\u0000", "a":12345678901234567890.10, "z": "\354\204\270\354\205\230"}');
INSERT INTO session_message VALUES ('forgotten', '1', '0', 't1-uyuaohcr4sgpisxg', '2026-12-30 02:31:10.509+00', '"may I?"');
INSERT INTO session_message VALUES ('imported', '1', '0', 't1-rs3hyzcupcnjyxa4', '2026-12-30 02:31:11.126+00', '"may I?"');
INSERT INTO session_message VALUES ('stopped', '1', '0', 't1-rs3hyzcupcnjyxa4', '2026-12-30 02:31:11.126+00', '"may I?"');
INSERT INTO session_message VALUES ('suspended', '1', '0', 't1-puqae5k3rdmkgdm7', '2026-12-30 02:31:11.016+00', '"may I?"');
INSERT INTO session_record VALUES ('abandoned', NULL, 'agent of abandoned', '0', NULL, NULL, '2026-12-30 02:31:11.08+00', '3', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"dead worker#9ea7b1d47aa315ee393d9e4aed7d1f12","createdAt":"2026-12-30T02:31:11.038Z","messageCount":1,"transcriptBytes":12}', NULL, NULL, NULL);
INSERT INTO session_record VALUES (E'acme\x1fqueued', NULL, 'agent of queued', '0', NULL, NULL, '2026-12-30 02:31:11.435+00', '1', 'acme', 'f', '{"team": "a"}', '{"createdAt":"2026-12-30T02:31:11.435Z"}', NULL, NULL, NULL);
INSERT INTO session_record VALUES ('deleted', NULL, NULL, '0', NULL, NULL, '2026-12-30 02:31:11.611495+00', '7', '', 't', NULL, '{"generation":1,"stamp":4,"version":4,"rewrites":1}', '', '', '');
INSERT INTO session_record VALUES ('finished {세션}/$a.b''', NULL, 'agent of finished {세션}/$a.b''', '1', '{"version": 1, "turnCount": 3, "iterations": 3, "totalTokens": 75, "promptTokens": 32, "completionTokens": 43}', '{"version": 1, "maxTokens": 6000, "maxCostAmount": "0.250", "maxIterations": 5, "maxCostCurrency": "KRW", "maxWallClockDuration": "PT1M30S", "compactionTokenThreshold": 700}', '2026-12-30 02:31:10.951+00', '8', '', 'f', '{"$a.b": "세션", "team": "a"}', '{"stamp":1,"version":6,"rewrites":1,"holderId":"worker#d2abf504790f95580b6af58bf0b616d1","createdAt":"2026-12-30T02:31:10.799Z","messageCount":3,"transcriptBytes":89,"lastTurn":{"id":"t2-26zoogc7smo3mkdv","state":4,"fence":1,"committedAt":"2026-12-30T02:31:10.951Z"},"recentWrites":["/fCMkrMG4DTUzBf+UWAjEQ=="]}', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '2.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO session_record VALUES ('forgotten', NULL, 'agent of forgotten', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-30 02:31:10.509+00', '3', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"worker#98fd0a8f8bc18415361514b1a7e0d06d","createdAt":"2026-12-30T02:31:10.419Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-uyuaohcr4sgpisxg","state":6,"fence":1,"committedAt":"2026-12-30T02:31:10.509Z"}}', NULL, '{"awaiting":"approval"}', '*\006may I?');
INSERT INTO session_record VALUES ('imported', NULL, 'agent of imported', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-30 02:31:11.249+00', '5', '', 'f', '{"region": "us"}', '{"generation":1,"stamp":2,"version":1,"rewrites":1,"holderId":"import#4d0fa90885f11f60be666b9b79ebc090","createdAt":"2026-12-30T02:31:11.086Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-rs3hyzcupcnjyxa4","state":6,"fence":0,"committedAt":"2026-12-30T02:31:11.126Z"},"lostTurn":{"id":"t2-jtit3tlq3nu3ueuq","state":7,"fence":0,"endedAt":"2026-12-30T02:31:11.2094Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"},"importId":"import-1"}', '', '{"awaiting":"approval"}', '*\006may I?');
INSERT INTO session_record VALUES ('queued', NULL, 'agent of queued', '0', NULL, NULL, '2026-12-30 02:31:11.357+00', '1', '', 'f', '{"team": "a"}', '{"createdAt":"2026-12-30T02:31:11.357Z"}', NULL, NULL, NULL);
INSERT INTO session_record VALUES ('stopped', NULL, 'agent of stopped', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-30 02:31:11.249+00', '8', '', 'f', '{"region": "us"}', '{"stamp":3,"version":1,"createdAt":"2026-12-30T02:31:11.086Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-rs3hyzcupcnjyxa4","state":6,"fence":1,"committedAt":"2026-12-30T02:31:11.126Z"},"lostTurn":{"id":"t2-jtit3tlq3nu3ueuq","state":7,"fence":2,"endedAt":"2026-12-30T02:31:11.2094Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"}}', NULL, '{"awaiting":"approval"}', '*\006may I?');
INSERT INTO session_record VALUES ('suspended', NULL, 'agent of suspended', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-30 02:31:11.016+00', '3', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"worker#e2a00d6c024aa00df42391ffdbdb5b0d","createdAt":"2026-12-30T02:31:10.976Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-puqae5k3rdmkgdm7","state":6,"fence":1,"committedAt":"2026-12-30T02:31:11.016Z"}}', NULL, '{"awaiting":"approval"}', '*\006may I?');
SELECT setval('conversation_inbox_id_seq', 20);
SELECT setval('conversation_signal_id_seq', 18);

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

INSERT INTO background_task VALUES (E'acme\x1findex', '', '', 'COMPLETED', '2026-12-30 03:15:59.889+00', '2026-12-30 03:15:59.889+00', '0', NULL, NULL, NULL, NULL, NULL, 'acme', 'queued', '0', NULL, '3485283894519898', NULL, NULL, NULL);
INSERT INTO background_task VALUES (E'acme\x1fpending', 'acme', '', 'PENDING', '2026-12-30 03:15:59.884+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, 'acme', NULL, '0', NULL, '276498232489728', NULL, NULL, NULL);
INSERT INTO background_task VALUES (E'acme\x1frunning', 'researcher', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'RUNNING', '2026-12-30 03:15:59.894+00', NULL, '1099511627776', 'USER', 'user-1', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'context-1', '2026-12-30 03:15:59.894+00', 'acme', 'queued', '0', 'execution-1', '3918731118302729', NULL, '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO background_task VALUES ('index', '', '', 'COMPLETED', '2026-12-30 03:15:59.819+00', '2026-12-30 03:15:59.819+00', '0', NULL, NULL, NULL, NULL, NULL, '', 'queued', '0', NULL, '2266356729090709', NULL, NULL, NULL);
INSERT INTO background_task VALUES ('pending', 'default', '', 'PENDING', '2026-12-30 03:15:59.809+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '', NULL, '0', NULL, '624205511025920', NULL, NULL, NULL);
INSERT INTO background_task VALUES ('running', 'researcher', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'RUNNING', '2026-12-30 03:15:59.826+00', NULL, '1099511627776', 'USER', 'user-1', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'context-1', '2026-12-30 03:15:59.826+00', '', 'queued', '0', 'execution-1', '1495065881207322', NULL, '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO conversation_inbox VALUES ('4', 'abandoned', 'agent of abandoned', '1', '{}', '2026-12-30 03:15:59.338316+00', 't1-t6phzhjttxqlhvhx', '1');
INSERT INTO conversation_inbox VALUES ('7', 'stopped', 'agent of stopped', '1', '{}', '2026-12-30 03:15:59.579485+00', 't3-jzgoyetaiflmvlao', '3');
INSERT INTO conversation_inbox VALUES ('8', 'stopped', 'agent of stopped', '1', '{}', '2026-12-30 03:15:59.601297+00', 't4-zfoabqhmuhq2p6h6', '4');
INSERT INTO conversation_inbox VALUES ('10', 'imported', 'agent of imported', '1', '{}', '2026-12-30 03:15:59.736938+00', 't3-jzgoyetaiflmvlao', '4');
INSERT INTO conversation_inbox VALUES ('11', 'imported', 'agent of imported', '1', '{}', '2026-12-30 03:15:59.736938+00', 't4-zfoabqhmuhq2p6h6', '5');
INSERT INTO conversation_inbox VALUES ('12', 'queued', 'agent of queued', '2', '{}', '2026-12-30 03:15:59.763059+00', 't1-ogrw73ywa3agkm7s', '1');
INSERT INTO conversation_inbox VALUES ('13', 'queued', 'agent of queued', '1', '{}', '2026-12-30 03:15:59.780125+00', 't2-uhefyyl4qtzkuvlv', '2');
INSERT INTO conversation_inbox VALUES ('14', 'queued', 'agent of queued', '1', '{}', '2026-12-30 03:15:59.793304+00', 't3-tka4to5cv2stedle', '3');
INSERT INTO conversation_inbox VALUES ('15', 'queued', 'agent of queued', '0', '{}', '2026-12-30 03:15:59.804037+00', 't4-lqggslhvjlqcb62s', '4');
INSERT INTO conversation_inbox VALUES ('16', E'acme\x1fqueued', 'agent of queued', '2', '{}', '2026-12-30 03:15:59.845262+00', 't1-ndkjjxaig7xb447s', '1');
INSERT INTO conversation_inbox VALUES ('17', E'acme\x1fqueued', 'agent of queued', '1', '{}', '2026-12-30 03:15:59.855827+00', 't2-mqk5ze7lzddvnstj', '2');
INSERT INTO conversation_inbox VALUES ('18', E'acme\x1fqueued', 'agent of queued', '1', '{}', '2026-12-30 03:15:59.869861+00', 't3-d27j3mapxmsrgljm', '3');
INSERT INTO conversation_inbox VALUES ('19', E'acme\x1fqueued', 'agent of queued', '0', '{}', '2026-12-30 03:15:59.879018+00', 't4-vfqluiego3vwsqn2', '4');
INSERT INTO conversation_lock VALUES ('abandoned', 'dead worker#537e9484bf8843fa5e201872f1a38135', '1', '2026-12-30 03:15:59.34234+00', '2026-12-30 03:16:09.34234+00');
INSERT INTO conversation_lock_fence VALUES ('abandoned', '2');
INSERT INTO conversation_lock_fence VALUES ('deleted', '4');
INSERT INTO conversation_lock_fence VALUES ('finished {세션}/$a.b''', '2');
INSERT INTO conversation_lock_fence VALUES ('forgotten', '2');
INSERT INTO conversation_lock_fence VALUES ('imported', '2');
INSERT INTO conversation_lock_fence VALUES ('stopped', '3');
INSERT INTO conversation_lock_fence VALUES ('suspended', '2');
INSERT INTO conversation_mailbox VALUES ('abandoned', '631863110422155', '0', 'agent of abandoned', '1', '1', 'f', '2026-12-30 03:16:09.352056+00', '2026-12-30 03:16:09.352056+00', NULL);
INSERT INTO conversation_mailbox VALUES (E'acme\x1fqueued', '2685325966232209', '0', E'acme\x1fagent of queued', '4', '0', 'f', NULL, '2026-12-30 03:15:59.844837+00', NULL);
INSERT INTO conversation_mailbox VALUES ('deleted', '3900436261289661', '1', '', '0', '3', 't', '2026-12-30 03:15:59.978759+00', NULL, '2026-12-30 03:17:00.015322+00');
INSERT INTO conversation_mailbox VALUES ('finished {세션}/$a.b''', '3525892358118701', '0', 'agent of finished {세션}/$a.b''', '0', '1', 't', '2026-12-30 03:15:59.247123+00', NULL, '2026-12-30 03:16:59.247123+00');
INSERT INTO conversation_mailbox VALUES ('forgotten', '2676151167060660', '0', 'agent of forgotten', '0', '1', 't', '2026-12-30 03:15:58.662195+00', NULL, '2026-12-30 03:16:58.662195+00');
INSERT INTO conversation_mailbox VALUES ('imported', '260896159937398', '1', 'agent of imported', '2', '2', 't', '2026-12-30 03:15:59.744547+00', '2026-12-30 03:15:59.744547+00', NULL);
INSERT INTO conversation_mailbox VALUES ('queued', '387047983485809', '0', 'agent of queued', '4', '0', 'f', NULL, '2026-12-30 03:15:59.762517+00', NULL);
INSERT INTO conversation_mailbox VALUES ('stopped', '2966261093797355', '0', 'agent of stopped', '2', '2', 't', '2026-12-30 03:15:59.51718+00', '2026-12-30 03:15:59.57805+00', NULL);
INSERT INTO conversation_mailbox VALUES ('suspended', '3214812977466686', '0', 'agent of suspended', '0', '1', 't', '2026-12-30 03:15:59.328146+00', NULL, '2026-12-30 03:16:59.328146+00');
INSERT INTO conversation_signal VALUES ('3', 'finished {세션}/$a.b''', 'TURN_STARTED', '', '{}', '2026-12-30 03:15:59.146152+00', '1', '0', '0', '256', '1', 'f', 't1-v5tdvki6g2vr3svj', NULL);
INSERT INTO conversation_signal VALUES ('4', 'finished {세션}/$a.b''', 'EVENT', '', '{}', '2026-12-30 03:15:59.168152+00', '2', '0', '256', '264', '1', 'f', 't1-v5tdvki6g2vr3svj', 'thinking');
INSERT INTO conversation_signal VALUES ('5', 'finished {세션}/$a.b''', 'EVENT', '', '{}', '2026-12-30 03:15:59.168152+00', '3', '0', '520', '287', '1', 'f', 't1-v5tdvki6g2vr3svj', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO conversation_signal VALUES ('6', 'finished {세션}/$a.b''', 'TURN_RESULT', '', '{}', '2026-12-30 03:15:59.191152+00', '4', '0', '807', '382', '1', 't', 't1-v5tdvki6g2vr3svj', '\012\023t1-v5tdvki6g2vr3svj\020\003 \001*\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200B\013\010\357\356\321\331\006\020\240\274\347\022J\013\010\357\356\321\331\006\020\340\202\374BR\013\010\357\356\321\331\006\020\240\304\274WX\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''');
INSERT INTO conversation_signal VALUES ('7', 'finished {세션}/$a.b''', 'TURN_STARTED', '', '{}', '2026-12-30 03:15:59.230152+00', '5', '0', '1189', '256', '1', 'f', 't2-i434foog5hqcqfkk', NULL);
INSERT INTO conversation_signal VALUES ('8', 'finished {세션}/$a.b''', 'TURN_RESULT', '', '{}', '2026-12-30 03:15:59.230152+00', '6', '0', '1445', '397', '1', 't', 't2-i434foog5hqcqfkk', '\012\023t2-i434foog5hqcqfkk\020\004 \0012.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200B\013\010\357\356\321\331\006\020\340\306\246eJ\013\010\357\356\321\331\006\020\340\306\246eR\013\010\357\356\321\331\006\020\240\212\272lX\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''');
INSERT INTO conversation_signal VALUES ('9', 'suspended', 'TURN_STARTED', '', '{}', '2026-12-30 03:15:59.293313+00', '1', '0', '0', '256', '1', 'f', 't1-qzf3ebog4y4szcez', NULL);
INSERT INTO conversation_signal VALUES ('10', 'suspended', 'TURN_RESULT', '', '{}', '2026-12-30 03:15:59.311313+00', '2', '0', '256', '345', '1', 't', 't1-qzf3ebog4y4szcez', '\012\023t1-qzf3ebog4y4szcez\020\006 \001*\006may I?B\013\010\357\356\321\331\006\020\210\263\202{J\014\010\357\356\321\331\006\020\310\265\354\210\001R\014\010\357\356\321\331\006\020\310\206\267\221\001X\002`\001j\011suspended');
INSERT INTO conversation_signal VALUES ('11', 'abandoned', 'TURN_STARTED', '', '{}', '2026-12-30 03:15:59.366432+00', '1', '0', '0', '256', '1', 'f', 't1-t6phzhjttxqlhvhx', NULL);
INSERT INTO conversation_signal VALUES ('12', 'abandoned', 'EVENT', '', '{}', '2026-12-30 03:15:59.373432+00', '2', '0', '256', '265', '1', 'f', 't1-t6phzhjttxqlhvhx', 'first try');
INSERT INTO conversation_signal VALUES ('13', 'stopped', 'TURN_STARTED', '', '{}', '2026-12-30 03:15:59.439598+00', '1', '0', '0', '256', '1', 'f', 't1-7uon23cnrqxio72g', NULL);
INSERT INTO conversation_signal VALUES ('14', 'stopped', 'TURN_RESULT', '', '{}', '2026-12-30 03:15:59.451598+00', '2', '0', '256', '344', '1', 't', 't1-7uon23cnrqxio72g', '\012\023t1-7uon23cnrqxio72g\020\006 \001*\006may I?B\014\010\357\356\321\331\006\020\200\351\232\274\001J\014\010\357\356\321\331\006\020\300\241\341\317\001R\014\010\357\356\321\331\006\020\200\323\200\325\001X\002`\001j\007stopped');
INSERT INTO conversation_signal VALUES ('15', 'stopped', 'TURN_STARTED', '', '{}', '2026-12-30 03:15:59.503598+00', '3', '0', '600', '256', '1', 'f', 't2-coeqv3xrk3o4bfe5', NULL);
INSERT INTO conversation_signal VALUES ('16', 'stopped', 'TURN_RESULT', '', '{}', '2026-12-30 03:15:59.551598+00', '4', '0', '856', '432', '1', 't', 't2-coeqv3xrk3o4bfe5', '\012\023t2-coeqv3xrk3o4bfe5\020\007 \0012^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt leftB\014\010\357\356\321\331\006\020\200\321\255\342\001J\014\010\357\356\321\331\006\020\300\301\243\356\001R\014\010\357\356\321\331\006\020\200\231\260\203\002X\002`\001j\007stopped');
INSERT INTO conversation_signal VALUES ('17', 'imported', 'EVICT', '', '{}', '2026-12-30 03:15:59.641461+00', '1', '0', '0', '256', '0', 't', '', NULL);
INSERT INTO conversation_signal VALUES ('18', 'deleted', 'EVICT', '', '{}', '2026-12-30 03:16:00.027235+00', '1', '0', '0', '256', '0', 't', '', NULL);
INSERT INTO conversation_signal_head VALUES ('abandoned', '2', NULL, '{"end": {"seq": 3, "offset": 521}, "run": {"open": true, "number": 1798600559362961, "turnId": "t1-t6phzhjttxqlhvhx", "startSeq": 1}, "epoch": "1772544965768937274", "first": {"seq": 1, "offset": 0}, "lastEventAt": "2026-12-30T03:15:59.373432Z"}');
INSERT INTO conversation_signal_head VALUES ('deleted', '1', '2026-12-30 03:16:00.027235+00', '{"end": {"seq": 2, "offset": 256}, "epoch": "5344591661564303403", "first": {"seq": 1, "offset": 0}, "evictSeq": 1, "erasedBelow": 1, "lastEventAt": "2026-12-30T03:16:00.027235Z"}');
INSERT INTO conversation_signal_head VALUES ('finished {세션}/$a.b''', '4', '2026-12-30 03:15:59.191152+00', '{"end": {"seq": 7, "offset": 1842}, "run": {"number": 1798600559212444, "turnId": "t2-i434foog5hqcqfkk", "startSeq": 5}, "epoch": "12105274224071380152", "first": {"seq": 1, "offset": 0}, "lastEnding": 1798600559227444, "lastEventAt": "2026-12-30T03:15:59.230152Z"}');
INSERT INTO conversation_signal_head VALUES ('forgotten', '3', NULL, '{"end": {"seq": 3, "offset": 602}, "run": {"number": 1798600558583889, "turnId": "t1-pq6ydk3i2yusuwk5", "startSeq": 1}, "epoch": "13965682873966328382", "first": {"seq": 3, "offset": 602}, "lastEnding": 1798600558619889, "lastEventAt": "2026-12-30T03:15:58.626693Z"}');
INSERT INTO conversation_signal_head VALUES ('imported', '1', '2026-12-30 03:15:59.641461+00', '{"end": {"seq": 2, "offset": 256}, "epoch": "3539522680303369120", "first": {"seq": 1, "offset": 0}, "evictSeq": 1, "erasedBelow": 1, "lastEventAt": "2026-12-30T03:15:59.641461Z"}');
INSERT INTO conversation_signal_head VALUES ('stopped', '4', '2026-12-30 03:15:59.451598+00', '{"end": {"seq": 5, "offset": 1288}, "run": {"number": 1798600559499704, "turnId": "t2-coeqv3xrk3o4bfe5", "startSeq": 3}, "epoch": "14943489157970134969", "first": {"seq": 1, "offset": 0}, "lastEnding": 1798600559543952, "lastEventAt": "2026-12-30T03:15:59.551598Z"}');
INSERT INTO conversation_signal_head VALUES ('suspended', '2', '2026-12-30 03:15:59.311313+00', '{"end": {"seq": 3, "offset": 601}, "run": {"number": 1798600559286989, "turnId": "t1-qzf3ebog4y4szcez", "startSeq": 1}, "epoch": "5291743784431869411", "first": {"seq": 1, "offset": 0}, "lastEnding": 1798600559304989, "lastEventAt": "2026-12-30T03:15:59.311313Z"}');
INSERT INTO idempotency_entry VALUES (E'abandoned\x1fIAKO3JEJ7CQA6G54UGP5QKIS2C', 'abandoned', 'c862a11c2ae3c1e7a676b10eb55fab52eba7236970d6553cfdd9f5dfc5bb8097', 'IN_FLIGHT', NULL, NULL, '2026-12-30 03:15:59.335826+00', '2026-12-30 03:15:59.364375+00', 'infinity', '1', '2', '9', '\012D\012\023t1-t6phzhjttxqlhvhx\020\002 \001B\014\010\357\356\321\331\006\020\350\262\334\237\001J\014\010\357\356\321\331\006\020\350\260\211\255\001X\002`\002j\011abandoned\020\001\030\001 \221\207\274\233\225\372\230\0038\001', 'try twice', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1f3PVTZLR55GUO4YCDPHGLN2EFHY', E'acme\x1fqueued', 'ff2afac563134536d82892e28dcc65a8f170158c98e01ab5f5729fb1cec4828e', 'IN_FLIGHT', NULL, NULL, '2026-12-30 03:15:59.852811+00', '2026-12-30 03:15:59.852811+00', 'infinity', '2', '1', '23', '\0124\012\023t2-mqk5ze7lzddvnstj\020\001B\014\010\357\356\321\331\006\020\300\241\200\226\003X\002`\001z\011\012\004team\022\001a\020\0028\001', 'acme: next 1', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fHNLR6I5PEBA5QEF4QSHEGAJLS2', E'acme\x1fqueued', 'c29d2a235766add98af59830f6076b6c01fba2d2cc67606b77b7a6554eb67692', 'IN_FLIGHT', NULL, NULL, '2026-12-30 03:15:59.876706+00', '2026-12-30 03:15:59.876706+00', 'infinity', '4', '1', '20', '\0124\012\023t4-vfqluiego3vwsqn2\020\001B\014\010\357\356\321\331\006\020\360\205\340\241\003X\001`\001z\011\012\004team\022\001a\020\0048\001', 'acme: now', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fRFW7URH4TWXDX2LYEVXAS564OJ', E'acme\x1fqueued', '3fb637f2209cbb133effb5ea990304bc33cb0549184ed59ec144e9d16049ca09', 'IN_FLIGHT', NULL, NULL, '2026-12-30 03:15:59.865302+00', '2026-12-30 03:15:59.865302+00', 'infinity', '3', '1', '23', '\0124\012\023t3-d27j3mapxmsrgljm\020\001B\014\010\357\356\321\331\006\020\340\377\331\233\003X\002`\001z\011\012\004team\022\001a\020\0038\001', 'acme: next 2', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fYCHXVPK4SEK7N7RTSSXKQ243Z6', E'acme\x1fqueued', '341b993548a83aeb66797dc1e74cc8dd9fd740a9d05cb667a3a64fe4b9e6a9ac', 'IN_FLIGHT', NULL, NULL, '2026-12-30 03:15:59.842915+00', '2026-12-30 03:15:59.842915+00', 'infinity', '1', '1', '22', '\0124\012\023t1-ndkjjxaig7xb447s\020\001B\014\010\357\356\321\331\006\020\330\217\274\221\003X\003`\001z\011\012\004team\022\001a\020\0018\001', 'acme: later', '');
INSERT INTO idempotency_entry VALUES (E'finished {세션}/$a.b''\x1f23RXXJHOOBXCTEDTBCOAKA6JKA', 'finished {세션}/$a.b''', '51280dabfbc880cdc5f92cc2f4f22c8032de5aba401c3268250a11eeb2df1f73', 'DONE', NULL, NULL, '2026-12-30 03:15:59.216265+00', '2026-12-30 03:15:59.229501+00', '2126-12-06 03:15:59.227444+00', '2', '4', '79', '\012x\012\023t2-i434foog5hqcqfkk\020\004 \001B\013\010\357\356\321\331\006\020\340\306\246eJ\013\010\357\356\321\331\006\020\340\306\246eR\013\010\357\356\321\331\006\020\240\212\272lX\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''z\011\012\004team\022\001az\016\012\004$a.b\022\006\354\204\270\354\205\230\020\002\030\001 \234\357\262\233\225\372\230\0030\0018\001', 'fail', '2.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO idempotency_entry VALUES (E'finished {세션}/$a.b''\x1forder-1', 'finished {세션}/$a.b''', '74796e78c3e2ae0417fc206e7c86eda1cc331630e1d047a4e33cfcfb856ca606', 'DONE', NULL, NULL, '2026-12-30 03:15:59.042045+00', '2026-12-30 03:15:59.188653+00', '2126-12-06 03:15:59.183444+00', '1', '3', '91', '\012x\012\023t1-v5tdvki6g2vr3svj\020\003 \001B\013\010\357\356\321\331\006\020\240\274\347\022J\013\010\357\356\321\331\006\020\340\202\374BR\013\010\357\356\321\331\006\020\240\304\274WX\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''z\011\012\004team\022\001az\016\012\004$a.b\022\006\354\204\270\354\205\230\020\001\030\001 \334\274\256\233\225\372\230\0030\0018\001', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '*\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO idempotency_entry VALUES (E'imported\x1f4WBQ7BQ4MUSQVKBBAZMTRCCJBR', 'imported', '7bc6220d36ab0e425eecd5e1b916c44e62c71f9379f650ea0d843fdbf8ff2e27', 'DONE', NULL, NULL, '2026-12-30 03:15:59.713551+00', '2026-12-30 03:15:59.713551+00', '2126-12-06 03:15:59.543952+00', '3', '7', '101', '\012Q\012\023t2-coeqv3xrk3o4bfe5\020\007 \001B\014\010\357\356\321\331\006\020\200\321\255\342\001J\014\010\357\356\321\331\006\020\300\301\243\356\001R\014\010\357\356\321\331\006\020\200\231\260\203\002X\002`\001j\010imported\020\0038\001', 'begun', '2^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt left');
INSERT INTO idempotency_entry VALUES (E'imported\x1feu', 'imported', '4d0282941aaf2d694ddaa24fca75e503c73ab16fff3884cac12f39f882bc60cb', 'IN_FLIGHT', NULL, NULL, '2026-12-30 03:15:59.717626+00', '2026-12-30 03:15:59.717626+00', 'infinity', '4', '1', '16', '\012A\012\023t3-jzgoyetaiflmvlao\020\001B\014\010\357\356\321\331\006\020\300\367\261\215\002X\002`\001j\010importedz\014\012\006region\022\002eu\020\0048\001', 'eu', '');
INSERT INTO idempotency_entry VALUES (E'imported\x1fus', 'imported', '79adb2a2fce5c6ba215fe5f27f532d4e7edbac4b6a5e09e1ef3a08084a904621', 'IN_FLIGHT', NULL, NULL, '2026-12-30 03:15:59.720287+00', '2026-12-30 03:15:59.720287+00', 'infinity', '5', '1', '16', '\012A\012\023t4-zfoabqhmuhq2p6h6\020\001B\014\010\357\356\321\331\006\020\200\337\255\230\002X\002`\001j\010importedz\014\012\006region\022\002us\020\0058\001', 'us', '');
INSERT INTO idempotency_entry VALUES (E'imported\x1fYACTRN733L32OUHBAID2MHLJUU', 'imported', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-30 03:15:59.711661+00', '2026-12-30 03:15:59.711661+00', '2126-12-06 03:15:59.446704+00', '2', '6', '24', '\012Q\012\023t1-7uon23cnrqxio72g\020\006 \001B\014\010\357\356\321\331\006\020\200\351\232\274\001J\014\010\357\356\321\331\006\020\300\241\341\317\001R\014\010\357\356\321\331\006\020\200\323\200\325\001X\002`\001j\010imported\020\0028\001', 'delete the files', '*\006may I?');
INSERT INTO idempotency_entry VALUES (E'queued\x1f5WCUS6JF5DCGQOUL4TQX6EYYG2', 'queued', '7f7ffa7bdeaf13aa21007789e67178510bdbca9c84f4ec4bb8c236f7d11a7033', 'IN_FLIGHT', NULL, NULL, '2026-12-30 03:15:59.758393+00', '2026-12-30 03:15:59.758393+00', 'infinity', '1', '1', '25', '\0124\012\023t1-ogrw73ywa3agkm7s\020\001B\014\010\357\356\321\331\006\020\360\272\251\350\002X\003`\001z\011\012\004team\022\001a\020\0018\001', 'default: later', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1fAKTHJRECIDT2EA4VDGXC3KJZXP', 'queued', '76019ca616f828c3cad26355bb024a7e74441c0e3924e09766034515f6e975f5', 'IN_FLIGHT', NULL, NULL, '2026-12-30 03:15:59.800653+00', '2026-12-30 03:15:59.800653+00', 'infinity', '4', '1', '23', '\0124\012\023t4-lqggslhvjlqcb62s\020\001B\014\010\357\356\321\331\006\020\350\357\365\374\002X\001`\001z\011\012\004team\022\001a\020\0048\001', 'default: now', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1fF6ISI5ONC6YIR7NS4Y3SYPJHID', 'queued', '5e7f581550fb4c9a232eebd1ebecf878842a73a96e7202ff36f933f11a6e0934', 'IN_FLIGHT', NULL, NULL, '2026-12-30 03:15:59.790232+00', '2026-12-30 03:15:59.790232+00', 'infinity', '3', '1', '26', '\0124\012\023t3-tka4to5cv2stedle\020\001B\014\010\357\356\321\331\006\020\310\377\236\370\002X\002`\001z\011\012\004team\022\001a\020\0038\001', 'default: next 2', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1fKTACM23QV5B7RCXZIOHSLYYT74', 'queued', 'f4a217c6a43341a1e0bc416e53c82cff0bcffc9431d3180b74916ba089c2c3b8', 'IN_FLIGHT', NULL, NULL, '2026-12-30 03:15:59.77781+00', '2026-12-30 03:15:59.77781+00', 'infinity', '2', '1', '26', '\0124\012\023t2-uhefyyl4qtzkuvlv\020\001B\014\010\357\356\321\331\006\020\270\307\377\361\002X\002`\001z\011\012\004team\022\001a\020\0028\001', 'default: next 1', '');
INSERT INTO idempotency_entry VALUES (E'stopped\x1f4WBQ7BQ4MUSQVKBBAZMTRCCJBR', 'stopped', '7bc6220d36ab0e425eecd5e1b916c44e62c71f9379f650ea0d843fdbf8ff2e27', 'DONE', NULL, NULL, '2026-12-30 03:15:59.476715+00', '2026-12-30 03:15:59.546186+00', '2126-12-06 03:15:59.543952+00', '2', '7', '101', '\012P\012\023t2-coeqv3xrk3o4bfe5\020\007 \001B\014\010\357\356\321\331\006\020\200\321\255\342\001J\014\010\357\356\321\331\006\020\300\301\243\356\001R\014\010\357\356\321\331\006\020\200\231\260\203\002X\002`\001j\007stopped\020\002\030\002 \270\263\304\233\225\372\230\0038\001', 'begun', '2^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt left');
INSERT INTO idempotency_entry VALUES (E'stopped\x1feu', 'stopped', '4d0282941aaf2d694ddaa24fca75e503c73ab16fff3884cac12f39f882bc60cb', 'IN_FLIGHT', NULL, NULL, '2026-12-30 03:15:59.570589+00', '2026-12-30 03:15:59.570589+00', 'infinity', '3', '1', '16', '\0127\012\023t3-jzgoyetaiflmvlao\020\001B\014\010\357\356\321\331\006\020\300\367\261\215\002X\002`\001z\014\012\006region\022\002eu\020\0038\001', 'eu', '');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fus', 'stopped', '79adb2a2fce5c6ba215fe5f27f532d4e7edbac4b6a5e09e1ef3a08084a904621', 'IN_FLIGHT', NULL, NULL, '2026-12-30 03:15:59.59049+00', '2026-12-30 03:15:59.59049+00', 'infinity', '4', '1', '16', '\0127\012\023t4-zfoabqhmuhq2p6h6\020\001B\014\010\357\356\321\331\006\020\200\337\255\230\002X\002`\001z\014\012\006region\022\002us\020\0048\001', 'us', '');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fYACTRN733L32OUHBAID2MHLJUU', 'stopped', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-30 03:15:59.396691+00', '2026-12-30 03:15:59.448714+00', '2126-12-06 03:15:59.446704+00', '1', '6', '24', '\012P\012\023t1-7uon23cnrqxio72g\020\006 \001B\014\010\357\356\321\331\006\020\200\351\232\274\001J\014\010\357\356\321\331\006\020\300\241\341\317\001R\014\010\357\356\321\331\006\020\200\323\200\325\001X\002`\001j\007stopped\020\001\030\001 \270\277\300\233\225\372\230\0030\0018\001', 'delete the files', '*\006may I?');
INSERT INTO idempotency_entry VALUES (E'suspended\x1fISSFUBCDRZCUSQCHCBIQMCBEYT', 'suspended', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-30 03:15:59.260584+00', '2026-12-30 03:15:59.306883+00', '2126-12-06 03:15:59.304989+00', '1', '6', '24', '\012Q\012\023t1-qzf3ebog4y4szcez\020\006 \001B\013\010\357\356\321\331\006\020\210\263\202{J\014\010\357\356\321\331\006\020\310\265\354\210\001R\014\010\357\356\321\331\006\020\310\206\267\221\001X\002`\001j\011suspended\020\001\030\001 \315\265\267\233\225\372\230\0030\0018\001', 'delete the files', '*\006may I?');
INSERT INTO idempotency_head VALUES ('abandoned', '2', '\032\022agent of abandoned*"\012\023t1-t6phzhjttxqlhvhx\020\001\030\001 \221\207\274\233\225\372\230\003@\001H\221\207\274\233\225\372\230\003', '2026-12-30 03:15:59.335826+00');
INSERT INTO idempotency_head VALUES (E'acme\x1fqueued', '4', '\032\017agent of queued \004@\004j\014\010\357\356\321\331\006\020\330\217\274\221\003', '2026-12-30 03:15:59.842915+00');
INSERT INTO idempotency_head VALUES ('deleted', '4', '\010\001@\001', NULL);
INSERT INTO idempotency_head VALUES ('finished {세션}/$a.b''', '7', '\032 agent of finished {\354\204\270\354\205\230}/$a.b''@\002H\264\344\263\233\225\372\230\003R\023t2-i434foog5hqcqfkk', NULL);
INSERT INTO idempotency_head VALUES ('forgotten', '4', '\032\022agent of forgotten@\001H\361\331\216\233\225\372\230\003R\023t1-pq6ydk3i2yusuwk5', NULL);
INSERT INTO idempotency_head VALUES ('imported', '10', '\010\001\032\021agent of imported \002@\005j\014\010\357\356\321\331\006\020\260\277\201\340\002x\003\200\001\001', '2026-12-30 03:15:59.708476+00');
INSERT INTO idempotency_head VALUES ('queued', '4', '\032\017agent of queued \004@\004j\014\010\357\356\321\331\006\020\360\272\251\350\002', '2026-12-30 03:15:59.758393+00');
INSERT INTO idempotency_head VALUES ('stopped', '13', '\032\020agent of stopped \002@\004H\220\215\307\233\225\372\230\003R\023t1-7uon23cnrqxio72g`\002j\014\010\357\356\321\331\006\020\300\367\261\215\002', '2026-12-30 03:15:59.570589+00');
INSERT INTO idempotency_head VALUES ('suspended', '4', '\032\022agent of suspended@\001H\235\302\270\233\225\372\230\003R\023t1-qzf3ebog4y4szcez', NULL);
INSERT INTO session_message VALUES ('abandoned', '1', '0', 't1-t6phzhjttxqlhvhx', '2026-12-30 03:15:59.38+00', '"checkpoint"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '1', '0', '', '2026-12-30 03:15:59.103+00', '"kept"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '2', '6', '', '2026-12-30 03:15:59.111+00', '"summary"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '3', '15', 't1-v5tdvki6g2vr3svj', '2026-12-30 03:15:59.175+00', '{"z": 1e400, "$a.b": "\\u0000", "a":12345678901234567890.10, "z": "\354\204\270\354\205\230"}');
INSERT INTO session_message VALUES ('forgotten', '1', '0', 't1-pq6ydk3i2yusuwk5', '2026-12-30 03:15:58.614+00', '"may I?"');
INSERT INTO session_message VALUES ('imported', '1', '0', 't1-7uon23cnrqxio72g', '2026-12-30 03:15:59.445+00', '"may I?"');
INSERT INTO session_message VALUES ('stopped', '1', '0', 't1-7uon23cnrqxio72g', '2026-12-30 03:15:59.445+00', '"may I?"');
INSERT INTO session_message VALUES ('suspended', '1', '0', 't1-qzf3ebog4y4szcez', '2026-12-30 03:15:59.301+00', '"may I?"');
INSERT INTO session_record VALUES ('abandoned', NULL, 'agent of abandoned', '0', NULL, NULL, '2026-12-30 03:15:59.38+00', '3', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"dead worker#537e9484bf8843fa5e201872f1a38135","createdAt":"2026-12-30T03:15:59.332Z","messageCount":1,"transcriptBytes":12}', NULL, NULL, NULL);
INSERT INTO session_record VALUES (E'acme\x1fqueued', NULL, 'agent of queued', '0', NULL, NULL, '2026-12-30 03:15:59.839+00', '1', 'acme', 'f', '{"team": "a"}', '{"createdAt":"2026-12-30T03:15:59.839Z"}', NULL, NULL, NULL);
INSERT INTO session_record VALUES ('deleted', NULL, NULL, '0', NULL, NULL, '2026-12-30 03:16:00.020371+00', '7', '', 't', NULL, '{"generation":1,"stamp":4,"version":4,"rewrites":1}', '', '', '');
INSERT INTO session_record VALUES ('finished {세션}/$a.b''', NULL, 'agent of finished {세션}/$a.b''', '1', '{"version": 1, "turnCount": 3, "iterations": 3, "totalTokens": 75, "promptTokens": 32, "completionTokens": 43}', '{"version": 1, "maxTokens": 6000, "maxCostAmount": "0.250", "maxIterations": 5, "maxCostCurrency": "KRW", "maxWallClockDuration": "PT1M30S", "compactionTokenThreshold": 700}', '2026-12-30 03:15:59.22+00', '8', '', 'f', '{"$a.b": "세션", "team": "a"}', '{"stamp":1,"version":6,"rewrites":1,"holderId":"worker#6ec08f5cbf7986713faf7fd5671b8a54","createdAt":"2026-12-30T03:15:59.028Z","messageCount":3,"transcriptBytes":89,"lastTurn":{"id":"t2-i434foog5hqcqfkk","state":4,"fence":1,"committedAt":"2026-12-30T03:15:59.22Z"},"recentWrites":["/fCMkrMG4DTUzBf+UWAjEQ=="]}', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '2.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO session_record VALUES ('forgotten', NULL, 'agent of forgotten', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-30 03:15:58.614+00', '3', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"worker#1dfb75f8ca44bcacab7fae49bd47497e","createdAt":"2026-12-30T03:15:58.52Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-pq6ydk3i2yusuwk5","state":6,"fence":1,"committedAt":"2026-12-30T03:15:58.614Z"}}', NULL, '{"awaiting":"approval"}', '*\006may I?');
INSERT INTO session_record VALUES ('imported', NULL, 'agent of imported', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-30 03:15:59.592+00', '5', '', 'f', '{"region": "us"}', '{"generation":1,"stamp":2,"version":1,"rewrites":1,"holderId":"import#4d0fa90885f11f60be666b9b79ebc090","createdAt":"2026-12-30T03:15:59.391Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-7uon23cnrqxio72g","state":6,"fence":0,"committedAt":"2026-12-30T03:15:59.445Z"},"lostTurn":{"id":"t2-coeqv3xrk3o4bfe5","state":7,"fence":0,"endedAt":"2026-12-30T03:15:59.543952Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"},"importId":"import-1"}', '', '{"awaiting":"approval"}', '*\006may I?');
INSERT INTO session_record VALUES ('queued', NULL, 'agent of queued', '0', NULL, NULL, '2026-12-30 03:15:59.752+00', '1', '', 'f', '{"team": "a"}', '{"createdAt":"2026-12-30T03:15:59.752Z"}', NULL, NULL, NULL);
INSERT INTO session_record VALUES ('stopped', NULL, 'agent of stopped', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-30 03:15:59.592+00', '8', '', 'f', '{"region": "us"}', '{"stamp":3,"version":1,"createdAt":"2026-12-30T03:15:59.391Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-7uon23cnrqxio72g","state":6,"fence":1,"committedAt":"2026-12-30T03:15:59.445Z"},"lostTurn":{"id":"t2-coeqv3xrk3o4bfe5","state":7,"fence":2,"endedAt":"2026-12-30T03:15:59.543952Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"}}', NULL, '{"awaiting":"approval"}', '*\006may I?');
INSERT INTO session_record VALUES ('suspended', NULL, 'agent of suspended', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-30 03:15:59.301+00', '3', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"worker#4811c22d281f22372558be4acc387055","createdAt":"2026-12-30T03:15:59.254Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-qzf3ebog4y4szcez","state":6,"fence":1,"committedAt":"2026-12-30T03:15:59.301Z"}}', NULL, '{"awaiting":"approval"}', '*\006may I?');
SELECT setval('conversation_inbox_id_seq', 20);
SELECT setval('conversation_signal_id_seq', 18);

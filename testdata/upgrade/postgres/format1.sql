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

INSERT INTO background_task VALUES (E'acme\x1findex', '', '', 'COMPLETED', '2026-12-25 21:58:51.726+00', '2026-12-25 21:58:51.726+00', '0', NULL, NULL, NULL, NULL, NULL, 'acme', 'queued', '0', NULL, '3182100222328444', NULL, NULL, NULL);
INSERT INTO background_task VALUES (E'acme\x1fpending', 'acme', '', 'PENDING', '2026-12-25 21:58:51.723+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, 'acme', NULL, '0', NULL, '606985545852343', NULL, NULL, NULL);
INSERT INTO background_task VALUES (E'acme\x1frunning', 'researcher', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'RUNNING', '2026-12-25 21:58:51.729+00', NULL, '1099511627776', 'USER', 'user-1', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'context-1', '2026-12-25 21:58:51.729+00', 'acme', 'queued', '0', 'execution-1', '232654870914261', NULL, '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO background_task VALUES ('index', '', '', 'COMPLETED', '2026-12-25 21:58:51.69+00', '2026-12-25 21:58:51.69+00', '0', NULL, NULL, NULL, NULL, NULL, '', 'queued', '0', NULL, '840615015819341', NULL, NULL, NULL);
INSERT INTO background_task VALUES ('pending', 'default', '', 'PENDING', '2026-12-25 21:58:51.686+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '', NULL, '0', NULL, '2527720662828403', NULL, NULL, NULL);
INSERT INTO background_task VALUES ('running', 'researcher', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'RUNNING', '2026-12-25 21:58:51.694+00', NULL, '1099511627776', 'USER', 'user-1', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'context-1', '2026-12-25 21:58:51.694+00', '', 'queued', '0', 'execution-1', '2886541708192675', NULL, '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO conversation_inbox VALUES ('4', 'abandoned', 'agent of abandoned', '1', '{}', '2026-12-25 21:58:51.64006+00', 't1-5ogq5bgzmwe5z26m', '1');
INSERT INTO conversation_inbox VALUES ('5', 'queued', 'agent of queued', '2', '{}', '2026-12-25 21:58:51.66568+00', 't1-oshfgnbd3cq3oubw', '1');
INSERT INTO conversation_inbox VALUES ('6', 'queued', 'agent of queued', '1', '{}', '2026-12-25 21:58:51.671461+00', 't2-7pepm7nt2jilrgfo', '2');
INSERT INTO conversation_inbox VALUES ('7', 'queued', 'agent of queued', '1', '{}', '2026-12-25 21:58:51.676948+00', 't3-bgachjf7fuuz2iht', '3');
INSERT INTO conversation_inbox VALUES ('8', 'queued', 'agent of queued', '0', '{}', '2026-12-25 21:58:51.683457+00', 't4-b4l43tixrwjc6f3g', '4');
INSERT INTO conversation_inbox VALUES ('9', E'acme\x1fqueued', 'agent of queued', '2', '{}', '2026-12-25 21:58:51.700824+00', 't1-fgknyi77enpj7aiv', '1');
INSERT INTO conversation_inbox VALUES ('10', E'acme\x1fqueued', 'agent of queued', '1', '{}', '2026-12-25 21:58:51.707731+00', 't2-btdq6huneoiywett', '2');
INSERT INTO conversation_inbox VALUES ('11', E'acme\x1fqueued', 'agent of queued', '1', '{}', '2026-12-25 21:58:51.714723+00', 't3-u6h4fyekwbqaq7ay', '3');
INSERT INTO conversation_inbox VALUES ('12', E'acme\x1fqueued', 'agent of queued', '0', '{}', '2026-12-25 21:58:51.720649+00', 't4-5oeqed3bv3m32bok', '4');
INSERT INTO conversation_lock VALUES ('abandoned', 'dead worker#2da7213bd4d3bbf57cab22c9a91d1c41', '1', '2026-12-25 21:58:51.643985+00', '2026-12-25 21:59:01.643985+00');
INSERT INTO conversation_lock_fence VALUES ('abandoned', '2');
INSERT INTO conversation_lock_fence VALUES ('deleted', '4');
INSERT INTO conversation_lock_fence VALUES ('finished {세션}/$a.b''', '2');
INSERT INTO conversation_lock_fence VALUES ('forgotten', '2');
INSERT INTO conversation_lock_fence VALUES ('suspended', '2');
INSERT INTO conversation_mailbox VALUES ('abandoned', '953549313586418', '0', 'agent of abandoned', '1', '0', 'f', NULL, '2026-12-25 21:58:51.639761+00', NULL);
INSERT INTO conversation_mailbox VALUES (E'acme\x1fqueued', '829851203424240', '0', E'acme\x1fagent of queued', '4', '0', 'f', NULL, '2026-12-25 21:58:51.700505+00', NULL);
INSERT INTO conversation_mailbox VALUES ('deleted', '700033577599116', '1', '', '0', '3', 't', '2026-12-25 21:58:51.763952+00', NULL, '2026-12-25 21:59:51.783832+00');
INSERT INTO conversation_mailbox VALUES ('finished {세션}/$a.b''', '1678838478819660', '0', 'agent of finished {세션}/$a.b''', '0', '1', 't', '2026-12-25 21:58:51.59598+00', NULL, '2026-12-25 21:59:51.59598+00');
INSERT INTO conversation_mailbox VALUES ('forgotten', '3150537218184615', '0', 'agent of forgotten', '0', '1', 't', '2026-12-25 21:58:51.185498+00', NULL, '2026-12-25 21:59:51.185498+00');
INSERT INTO conversation_mailbox VALUES ('queued', '4449473617920472', '0', 'agent of queued', '4', '0', 'f', NULL, '2026-12-25 21:58:51.665385+00', NULL);
INSERT INTO conversation_mailbox VALUES ('suspended', '13790709642859', '0', 'agent of suspended', '0', '1', 't', '2026-12-25 21:58:51.633641+00', NULL, '2026-12-25 21:59:51.633641+00');
INSERT INTO conversation_signal VALUES ('3', 'finished {세션}/$a.b''', 'TURN_STARTED', '', '{}', '2026-12-25 21:58:51.552745+00', '1', '0', '0', '256', '1', 'f', 't1-nqtnbh4ypu24xzso', NULL);
INSERT INTO conversation_signal VALUES ('4', 'finished {세션}/$a.b''', 'EVENT', '', '{}', '2026-12-25 21:58:51.560745+00', '2', '0', '256', '264', '1', 'f', 't1-nqtnbh4ypu24xzso', 'thinking');
INSERT INTO conversation_signal VALUES ('5', 'finished {세션}/$a.b''', 'EVENT', '', '{}', '2026-12-25 21:58:51.560745+00', '3', '0', '520', '287', '1', 'f', 't1-nqtnbh4ypu24xzso', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO conversation_signal VALUES ('6', 'finished {세션}/$a.b''', 'TURN_RESULT', '', '{}', '2026-12-25 21:58:51.569745+00', '4', '0', '807', '385', '1', 't', 't1-nqtnbh4ypu24xzso', '\012\023t1-nqtnbh4ypu24xzso\020\003 \001*\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200B\014\010\233\316\273\331\006\020\370\345\220\345\001J\014\010\233\316\273\331\006\020\270\234\204\206\002R\014\010\233\316\273\331\006\020\270\355\316\216\002X\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''');
INSERT INTO conversation_signal VALUES ('7', 'finished {세션}/$a.b''', 'TURN_STARTED', '', '{}', '2026-12-25 21:58:51.588745+00', '5', '0', '1192', '256', '1', 'f', 't2-sqdtm2nin7reuyms', NULL);
INSERT INTO conversation_signal VALUES ('8', 'finished {세션}/$a.b''', 'TURN_RESULT', '', '{}', '2026-12-25 21:58:51.588745+00', '6', '0', '1448', '400', '1', 't', 't2-sqdtm2nin7reuyms', '\012\023t2-sqdtm2nin7reuyms\020\004 \0012.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200B\014\010\233\316\273\331\006\020\200\227\316\225\002J\014\010\233\316\273\331\006\020\200\227\316\225\002R\014\010\233\316\273\331\006\020\200\262\274\230\002X\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''');
INSERT INTO conversation_signal VALUES ('9', 'suspended', 'TURN_STARTED', '', '{}', '2026-12-25 21:58:51.619431+00', '1', '0', '0', '256', '1', 'f', 't1-ukndjkcqjp3mr7j6', NULL);
INSERT INTO conversation_signal VALUES ('10', 'suspended', 'TURN_RESULT', '', '{}', '2026-12-25 21:58:51.625431+00', '2', '0', '256', '346', '1', 't', 't1-ukndjkcqjp3mr7j6', '\012\023t1-ukndjkcqjp3mr7j6\020\006 \001*\006may I?B\014\010\233\316\273\331\006\020\320\341\306\237\002J\014\010\233\316\273\331\006\020\320\240\235\246\002R\014\010\233\316\273\331\006\020\220\300\310\251\002X\002`\001j\011suspended');
INSERT INTO conversation_signal VALUES ('11', 'abandoned', 'TURN_STARTED', '', '{}', '2026-12-25 21:58:51.652653+00', '1', '0', '0', '256', '1', 'f', 't1-5ogq5bgzmwe5z26m', NULL);
INSERT INTO conversation_signal VALUES ('12', 'abandoned', 'EVENT', '', '{}', '2026-12-25 21:58:51.656653+00', '2', '0', '256', '265', '1', 'f', 't1-5ogq5bgzmwe5z26m', 'first try');
INSERT INTO conversation_signal VALUES ('13', 'deleted', 'EVICT', '', '{}', '2026-12-25 21:58:51.790723+00', '1', '0', '0', '256', '0', 't', '', NULL);
INSERT INTO conversation_signal_head VALUES ('abandoned', '2', NULL, '{"end": {"seq": 3, "offset": 521}, "run": {"open": true, "number": 1798235931650352, "turnId": "t1-5ogq5bgzmwe5z26m", "startSeq": 1}, "epoch": "8724986027419380574", "first": {"seq": 1, "offset": 0}, "lastEventAt": "2026-12-25T21:58:51.656653Z"}');
INSERT INTO conversation_signal_head VALUES ('deleted', '1', '2026-12-25 21:58:51.790723+00', '{"end": {"seq": 2, "offset": 256}, "epoch": "280512072093482984", "first": {"seq": 1, "offset": 0}, "evictSeq": 1, "erasedBelow": 1, "lastEventAt": "2026-12-25T21:58:51.790723Z"}');
INSERT INTO conversation_signal_head VALUES ('finished {세션}/$a.b''', '4', '2026-12-25 21:58:51.569745+00', '{"end": {"seq": 7, "offset": 1848}, "run": {"number": 1798235931582192, "turnId": "t2-sqdtm2nin7reuyms", "startSeq": 5}, "epoch": "1998818871905168013", "first": {"seq": 1, "offset": 0}, "lastEnding": 1798235931588192, "lastEventAt": "2026-12-25T21:58:51.588745Z"}');
INSERT INTO conversation_signal_head VALUES ('forgotten', '3', NULL, '{"end": {"seq": 3, "offset": 599}, "run": {"number": 1798235931138723, "turnId": "t1-bqe5ws6hkxhprsf4", "startSeq": 1}, "epoch": "4895412028231608078", "first": {"seq": 3, "offset": 599}, "lastEnding": 1798235931159723, "lastEventAt": "2026-12-25T21:58:51.170273Z"}');
INSERT INTO conversation_signal_head VALUES ('suspended', '2', '2026-12-25 21:58:51.625431+00', '{"end": {"seq": 3, "offset": 602}, "run": {"number": 1798235931617042, "turnId": "t1-ukndjkcqjp3mr7j6", "startSeq": 1}, "epoch": "10733441760100922556", "first": {"seq": 1, "offset": 0}, "lastEnding": 1798235931624042, "lastEventAt": "2026-12-25T21:58:51.625431Z"}');
INSERT INTO idempotency_entry VALUES (E'abandoned\x1fFF6YMX6JQLM4Z5EHURXZWEVTEM', 'abandoned', 'c862a11c2ae3c1e7a676b10eb55fab52eba7236970d6553cfdd9f5dfc5bb8097', 'IN_FLIGHT', NULL, NULL, '2026-12-25 21:58:51.638928+00', '2026-12-25 21:58:51.65165+00', 'infinity', '1', '2', '9', '\012D\012\023t1-5ogq5bgzmwe5z26m\020\002 \001B\014\010\233\316\273\331\006\020\200\365\261\260\002J\014\010\233\316\273\331\006\020\200\253\216\266\002X\002`\002j\011abandoned\020\001\030\001 \260\322\266\357\306\357\230\003', 'try twice', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1f7NNELGI7ZAFQRTRUDPVR7GWUKQ', E'acme\x1fqueued', '3fb637f2209cbb133effb5ea990304bc33cb0549184ed59ec144e9d16049ca09', 'IN_FLIGHT', NULL, NULL, '2026-12-25 21:58:51.713099+00', '2026-12-25 21:58:51.713099+00', 'infinity', '3', '1', '12', '\012)\012\023t3-u6h4fyekwbqaq7ay\020\001B\014\010\233\316\273\331\006\020\270\356\317\323\002X\002`\001\020\003', 'acme: next 2', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fBFGO2DYSXTBVPYKPMP5SW7VLUC', E'acme\x1fqueued', 'ff2afac563134536d82892e28dcc65a8f170158c98e01ab5f5729fb1cec4828e', 'IN_FLIGHT', NULL, NULL, '2026-12-25 21:58:51.705032+00', '2026-12-25 21:58:51.705032+00', 'infinity', '2', '1', '12', '\012)\012\023t2-btdq6huneoiywett\020\001B\014\010\233\316\273\331\006\020\240\363\334\317\002X\002`\001\020\002', 'acme: next 1', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fBMW35SSYALBURAHQSPCDQV5QE7', E'acme\x1fqueued', 'c29d2a235766add98af59830f6076b6c01fba2d2cc67606b77b7a6554eb67692', 'IN_FLIGHT', NULL, NULL, '2026-12-25 21:58:51.719295+00', '2026-12-25 21:58:51.719295+00', 'infinity', '4', '1', '9', '\012)\012\023t4-5oeqed3bv3m32bok\020\001B\014\010\233\316\273\331\006\020\340\207\326\326\002X\001`\001\020\004', 'acme: now', '');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fNZ72QRIXETR2RKXNLUP7P37ECT', E'acme\x1fqueued', '341b993548a83aeb66797dc1e74cc8dd9fd740a9d05cb667a3a64fe4b9e6a9ac', 'IN_FLIGHT', NULL, NULL, '2026-12-25 21:58:51.699203+00', '2026-12-25 21:58:51.699203+00', 'infinity', '1', '1', '11', '\012)\012\023t1-fgknyi77enpj7aiv\020\001B\014\010\233\316\273\331\006\020\230\335\211\315\002X\003`\001\020\001', 'acme: later', '');
INSERT INTO idempotency_entry VALUES (E'finished {세션}/$a.b''\x1forder-1', 'finished {세션}/$a.b''', '74796e78c3e2ae0417fc206e7c86eda1cc331630e1d047a4e33cfcfb856ca606', 'DONE', NULL, NULL, '2026-12-25 21:58:51.481671+00', '2026-12-25 21:58:51.569476+00', '2126-12-01 21:58:51.567523+00', '1', '3', '64', '\012`\012\023t1-nqtnbh4ypu24xzso\020\003 \001B\014\010\233\316\273\331\006\020\370\345\220\345\001J\014\010\233\316\273\331\006\020\270\234\204\206\002R\014\010\233\316\273\331\006\020\270\355\316\216\002X\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''\020\001\030\001 \323\276\260\357\306\357\230\0030\001', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '*\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO idempotency_entry VALUES (E'finished {세션}/$a.b''\x1fVDJDK6OEF7AHQEMJWO37YXP3GH', 'finished {세션}/$a.b''', '51280dabfbc880cdc5f92cc2f4f22c8032de5aba401c3268250a11eeb2df1f73', 'DONE', NULL, NULL, '2026-12-25 21:58:51.583377+00', '2026-12-25 21:58:51.58901+00', '2126-12-01 21:58:51.588192+00', '2', '4', '52', '\012`\012\023t2-sqdtm2nin7reuyms\020\004 \001B\014\010\233\316\273\331\006\020\200\227\316\225\002J\014\010\233\316\273\331\006\020\200\227\316\225\002R\014\010\233\316\273\331\006\020\200\262\274\230\002X\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''\020\002\030\001 \360\275\262\357\306\357\230\0030\001', 'fail', '2.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO idempotency_entry VALUES (E'queued\x1f43KCWRPZOQOSALTZOGLBLFJFD5', 'queued', 'f4a217c6a43341a1e0bc416e53c82cff0bcffc9431d3180b74916ba089c2c3b8', 'IN_FLIGHT', NULL, NULL, '2026-12-25 21:58:51.670352+00', '2026-12-25 21:58:51.670352+00', 'infinity', '2', '1', '15', '\012)\012\023t2-7pepm7nt2jilrgfo\020\001B\014\010\233\316\273\331\006\020\200\260\233\277\002X\002`\001\020\002', 'default: next 1', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1f6PATTJKIY4NUJSFWNTTR7YCMG6', 'queued', '7f7ffa7bdeaf13aa21007789e67178510bdbca9c84f4ec4bb8c236f7d11a7033', 'IN_FLIGHT', NULL, NULL, '2026-12-25 21:58:51.664466+00', '2026-12-25 21:58:51.664466+00', 'infinity', '1', '1', '14', '\012)\012\023t1-oshfgnbd3cq3oubw\020\001B\014\010\233\316\273\331\006\020\350\321\305\274\002X\003`\001\020\001', 'default: later', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1fIV4AMZ4COJYOLTQIJCPRWXLCYY', 'queued', '76019ca616f828c3cad26355bb024a7e74441c0e3924e09766034515f6e975f5', 'IN_FLIGHT', NULL, NULL, '2026-12-25 21:58:51.682113+00', '2026-12-25 21:58:51.682113+00', 'infinity', '4', '1', '12', '\012)\012\023t4-b4l43tixrwjc6f3g\020\001B\014\010\233\316\273\331\006\020\300\274\360\304\002X\001`\001\020\004', 'default: now', '');
INSERT INTO idempotency_entry VALUES (E'queued\x1fJTBEYI3LF6ISHKHTMPVAWSEOQW', 'queued', '5e7f581550fb4c9a232eebd1ebecf878842a73a96e7202ff36f933f11a6e0934', 'IN_FLIGHT', NULL, NULL, '2026-12-25 21:58:51.675577+00', '2026-12-25 21:58:51.675577+00', 'infinity', '3', '1', '15', '\012)\012\023t3-bgachjf7fuuz2iht\020\001B\014\010\233\316\273\331\006\020\270\242\313\301\002X\002`\001\020\003', 'default: next 2', '');
INSERT INTO idempotency_entry VALUES (E'suspended\x1fFGQM55KELJNOBHPLBIMJJSHJ5F', 'suspended', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-25 21:58:51.603888+00', '2026-12-25 21:58:51.625031+00', '2126-12-01 21:58:51.624042+00', '1', '6', '24', '\012R\012\023t1-ukndjkcqjp3mr7j6\020\006 \001B\014\010\233\316\273\331\006\020\320\341\306\237\002J\014\010\233\316\273\331\006\020\320\240\235\246\002R\014\010\233\316\273\331\006\020\220\300\310\251\002X\002`\001j\011suspended\020\001\030\001 \222\316\264\357\306\357\230\0030\001', 'delete the files', '*\006may I?');
INSERT INTO idempotency_head VALUES ('abandoned', '2', '\032\022agent of abandoned*"\012\023t1-5ogq5bgzmwe5z26m\020\001\030\001 \260\322\266\357\306\357\230\003@\001H\260\322\266\357\306\357\230\003', '2026-12-25 21:58:51.638928+00');
INSERT INTO idempotency_head VALUES (E'acme\x1fqueued', '4', '\032\017agent of queued \004@\004j\014\010\233\316\273\331\006\020\230\335\211\315\002', '2026-12-25 21:58:51.699203+00');
INSERT INTO idempotency_head VALUES ('deleted', '4', '\010\001@\001', NULL);
INSERT INTO idempotency_head VALUES ('finished {세션}/$a.b''', '7', '\032 agent of finished {\354\204\270\354\205\230}/$a.b''@\002H\340\354\262\357\306\357\230\003R\023t2-sqdtm2nin7reuyms', NULL);
INSERT INTO idempotency_head VALUES ('forgotten', '4', '\032\022agent of forgotten@\001H\253\331\230\357\306\357\230\003R\023t1-bqe5ws6hkxhprsf4', NULL);
INSERT INTO idempotency_head VALUES ('queued', '4', '\032\017agent of queued \004@\004j\014\010\233\316\273\331\006\020\350\321\305\274\002', '2026-12-25 21:58:51.664466+00');
INSERT INTO idempotency_head VALUES ('suspended', '4', '\032\022agent of suspended@\001H\352\204\265\357\306\357\230\003R\023t1-ukndjkcqjp3mr7j6', NULL);
INSERT INTO session_message VALUES ('abandoned', '1', '0', 't1-5ogq5bgzmwe5z26m', '2026-12-25 21:58:51.659783+00', '"checkpoint"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '1', '0', '', '2026-12-25 21:58:51.523547+00', '"kept"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '2', '6', '', '2026-12-25 21:58:51.528547+00', '"summary"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '3', '15', 't1-nqtnbh4ypu24xzso', '2026-12-25 21:58:51.565547+00', '{"z": 1e400, "$a.b": "\\u0000", "a":12345678901234567890.10, "z": "\354\204\270\354\205\230"}');
INSERT INTO session_message VALUES ('forgotten', '1', '0', 't1-bqe5ws6hkxhprsf4', '2026-12-25 21:58:51.158981+00', '"may I?"');
INSERT INTO session_message VALUES ('suspended', '1', '0', 't1-ukndjkcqjp3mr7j6', '2026-12-25 21:58:51.622025+00', '"may I?"');
INSERT INTO session_record VALUES ('abandoned', NULL, 'agent of abandoned', '0', NULL, NULL, '2026-12-25 21:58:51.659783+00', '3', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"dead worker#2da7213bd4d3bbf57cab22c9a91d1c41","createdAt":"2026-12-25T21:58:51.637337Z","messageCount":1,"transcriptBytes":12}', NULL, NULL, NULL);
INSERT INTO session_record VALUES (E'acme\x1fqueued', NULL, 'agent of queued', '0', NULL, NULL, '2026-12-25 21:58:51.697503+00', '1', 'acme', 'f', '{"team": "a"}', '{"createdAt":"2026-12-25T21:58:51.697503Z"}', NULL, NULL, NULL);
INSERT INTO session_record VALUES ('deleted', NULL, NULL, '0', NULL, NULL, '2026-12-25 21:58:51.786829+00', '7', '', 't', NULL, '{"generation":1,"stamp":4,"version":4,"rewrites":1}', '', '', '');
INSERT INTO session_record VALUES ('finished {세션}/$a.b''', NULL, 'agent of finished {세션}/$a.b''', '1', '{"version": 1, "turnCount": 3, "iterations": 3, "totalTokens": 75, "promptTokens": 32, "completionTokens": 43}', '{"version": 1, "maxTokens": 6000, "maxCostAmount": "0.250", "maxIterations": 5, "maxCostCurrency": "KRW", "maxWallClockDuration": "PT1M30S", "compactionTokenThreshold": 700}', '2026-12-25 21:58:51.586547+00', '8', '', 'f', '{"$a.b": "세션", "team": "a"}', '{"stamp":1,"version":6,"rewrites":1,"holderId":"worker#b74f33e19d43dcb9f48300ebc187af3c","createdAt":"2026-12-25T21:58:51.478015Z","messageCount":3,"transcriptBytes":89,"lastTurn":{"id":"t2-sqdtm2nin7reuyms","state":4,"fence":1,"committedAt":"2026-12-25T21:58:51.586547Z"},"recentWrites":["/fCMkrMG4DTUzBf+UWAjEQ=="]}', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '2.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO session_record VALUES ('forgotten', NULL, 'agent of forgotten', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-25 21:58:51.158981+00', '3', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"worker#1a5f2fd08b24d098f454810e5b05398c","createdAt":"2026-12-25T21:58:51.070252Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-bqe5ws6hkxhprsf4","state":6,"fence":1,"committedAt":"2026-12-25T21:58:51.158981Z"}}', NULL, '{"awaiting":"approval"}', '*\006may I?');
INSERT INTO session_record VALUES ('queued', NULL, 'agent of queued', '0', NULL, NULL, '2026-12-25 21:58:51.662866+00', '1', '', 'f', '{"team": "a"}', '{"createdAt":"2026-12-25T21:58:51.662866Z"}', NULL, NULL, NULL);
INSERT INTO session_record VALUES ('suspended', NULL, 'agent of suspended', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-25 21:58:51.622025+00', '3', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"worker#df544e24944aec62ef595cb576d9beed","createdAt":"2026-12-25T21:58:51.601402Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-ukndjkcqjp3mr7j6","state":6,"fence":1,"committedAt":"2026-12-25T21:58:51.622025Z"}}', NULL, '{"awaiting":"approval"}', '*\006may I?');
SELECT setval('conversation_inbox_id_seq', 13);
SELECT setval('conversation_signal_id_seq', 13);

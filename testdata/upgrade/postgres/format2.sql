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
  hidden_until timestamptz,
  -- These are null for a worker that was never opened.
  tenant       text,
  report       bytea,
  opened_at    timestamptz,
  reported_at  timestamptz
) WITH (fillfactor = 50);
CREATE INDEX IF NOT EXISTS worker_lease_tenant_idx ON worker_lease (tenant);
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

-- records, version 4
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
-- An older server would leave the owner behind when it erases a record.
-- Where active_at is NULL, updated_at stands for it, so no row has to be rewritten.
ALTER TABLE session_record
  ADD COLUMN IF NOT EXISTS owner      text COLLATE "C" NOT NULL DEFAULT '',
  ADD COLUMN IF NOT EXISTS active_at  timestamptz,
  ADD COLUMN IF NOT EXISTS file_bytes bigint NOT NULL DEFAULT 0;

CREATE INDEX IF NOT EXISTS session_record_owner_idx ON session_record (tenant, owner, session_id COLLATE "C") WHERE owner <> '';
CREATE INDEX IF NOT EXISTS session_record_files_idx ON session_record (tenant, owner) WHERE file_bytes > 0;

-- The lists by recency. A record has a row with no owner, for its tenant's list, and another if it has an owner.
-- An index on session_record.active_at would instead make each turn's updates add an entry to all of that table's indexes.
CREATE TABLE IF NOT EXISTS session_activity (
  active_at  timestamptz NOT NULL,
  tenant     text COLLATE "C" NOT NULL,
  owner      text COLLATE "C" NOT NULL,
  session_id text COLLATE "C" NOT NULL,
  PRIMARY KEY (tenant, owner, active_at, session_id)
);

INSERT INTO session_activity (tenant, owner, active_at, session_id)
SELECT tenant COLLATE "C", '', coalesce(active_at, updated_at), session_id COLLATE "C" FROM session_record WHERE NOT erased ORDER BY 1, 3, 4
ON CONFLICT DO NOTHING;

-- Triggers keep the table, so it is right whichever program writes a record.
CREATE OR REPLACE FUNCTION session_activity_follow() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  -- A turn only moves its record, which one statement can do.
  IF NOT OLD.erased AND NOT NEW.erased AND OLD.owner = NEW.owner AND OLD.tenant = NEW.tenant THEN
    UPDATE session_activity SET active_at = coalesce(NEW.active_at, NEW.updated_at) WHERE tenant = OLD.tenant AND owner IN ('', OLD.owner)
      AND active_at = coalesce(OLD.active_at, OLD.updated_at) AND session_id = OLD.session_id;
    IF FOUND THEN
      RETURN NULL;
    END IF;
  END IF;
  IF NOT OLD.erased THEN
    DELETE FROM session_activity WHERE tenant = OLD.tenant AND owner IN ('', OLD.owner)
      AND active_at = coalesce(OLD.active_at, OLD.updated_at) AND session_id = OLD.session_id;
  END IF;
  IF NOT NEW.erased THEN
    INSERT INTO session_activity (tenant, owner, active_at, session_id)
    SELECT NEW.tenant, unnest(array_remove(ARRAY['', nullif(NEW.owner, '')], NULL)), coalesce(NEW.active_at, NEW.updated_at), NEW.session_id
    ON CONFLICT DO NOTHING; -- A restore may have loaded this table first.
  END IF;
  RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER session_activity_exists AFTER INSERT OR DELETE ON session_record
FOR EACH ROW EXECUTE FUNCTION session_activity_follow();

CREATE OR REPLACE TRIGGER session_activity_moves AFTER UPDATE ON session_record FOR EACH ROW
WHEN (coalesce(OLD.active_at, OLD.updated_at) <> coalesce(NEW.active_at, NEW.updated_at)
  OR OLD.erased <> NEW.erased OR OLD.owner <> NEW.owner OR OLD.tenant <> NEW.tenant)
EXECUTE FUNCTION session_activity_follow();
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('records', 4, 4)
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

-- These list a tenant's turns. No statement can fill them in for the turns that are stored already: sessiond migrate does.
ALTER TABLE idempotency_entry
  ADD COLUMN IF NOT EXISTS list  smallint,
  ADD COLUMN IF NOT EXISTS place text COLLATE "C";
CREATE INDEX IF NOT EXISTS idempotency_entry_place_idx ON idempotency_entry (list, place) WHERE place IS NOT NULL;
CREATE INDEX IF NOT EXISTS idempotency_entry_unplaced_idx ON idempotency_entry (seq, conversation_id) WHERE place IS NULL AND seq IS NOT NULL;
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('idempotency', 4, 4)
  ON CONFLICT (service) DO UPDATE SET version = excluded.version, oldest_reader = excluded.oldest_reader
  WHERE sessiond_schema.version < excluded.version;
COMMIT;

-- idempotency, version 5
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
CREATE TABLE IF NOT EXISTS idempotency_webhook (
  key        text PRIMARY KEY,
  created_at timestamptz NOT NULL,
  due_at     timestamptz NOT NULL,
  body       bytea NOT NULL
);
CREATE INDEX IF NOT EXISTS idempotency_webhook_created_at_idx ON idempotency_webhook (created_at);
CREATE INDEX IF NOT EXISTS idempotency_webhook_due_at_idx ON idempotency_webhook (due_at);
INSERT INTO sessiond_schema (service, version, oldest_reader) VALUES ('idempotency', 5, 4)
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

INSERT INTO background_task VALUES (E'acme\x1findex', '', '', 'COMPLETED', '2027-01-01 04:09:27.431+00', '2027-01-01 04:09:27.431+00', '0', NULL, NULL, NULL, NULL, NULL, 'acme', 'queued', '0', NULL, '592906238676108', NULL, NULL, NULL, NULL, NULL);
INSERT INTO background_task VALUES (E'acme\x1fpending', 'acme', '', 'PENDING', '2027-01-01 04:09:27.418+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, 'acme', NULL, '0', NULL, '3801789748980687', NULL, NULL, NULL, NULL, NULL);
INSERT INTO background_task VALUES (E'acme\x1frunning', 'researcher', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'RUNNING', '2027-01-01 04:09:27.449+00', NULL, '1099511627776', 'USER', 'user-1', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'context-1', '2027-01-01 04:09:27.449+00', 'acme', 'queued', '0', 'execution-1', '2133579138085887', NULL, '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', NULL, NULL);
INSERT INTO background_task VALUES ('index', '', '', 'COMPLETED', '2027-01-01 04:09:27.354+00', '2027-01-01 04:09:27.354+00', '0', NULL, NULL, NULL, NULL, NULL, '', 'queued', '0', NULL, '3108621803479966', NULL, NULL, NULL, NULL, NULL);
INSERT INTO background_task VALUES ('pending', 'default', '', 'PENDING', '2027-01-01 04:09:27.351+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '', NULL, '0', NULL, '1765512070421934', NULL, NULL, NULL, NULL, NULL);
INSERT INTO background_task VALUES ('running', 'researcher', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'RUNNING', '2027-01-01 04:09:27.357+00', NULL, '1099511627776', 'USER', 'user-1', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'context-1', '2027-01-01 04:09:27.357+00', '', 'queued', '0', 'execution-1', '1117707512807846', NULL, '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', NULL, NULL);
INSERT INTO background_task VALUES ('task of waiting', '', '', 'PENDING', '2027-01-01 04:09:27.101+00', NULL, '0', NULL, NULL, NULL, NULL, '2027-01-01 04:09:27.105+00', '', 'waiting', '0', NULL, '2574843476262291', NULL, NULL, NULL, 'it died', NULL);
INSERT INTO conversation_lock VALUES ('abandoned', 'dead worker#b9165acf14099fb89ce0e3f80e66c983', '1', '2027-01-01 04:09:26.665787+00', '2027-01-01 04:09:36.665787+00', NULL, NULL);
INSERT INTO conversation_lock_fence VALUES ('abandoned', '2');
INSERT INTO conversation_lock_fence VALUES ('conversation', '2');
INSERT INTO conversation_lock_fence VALUES ('deleted', '4');
INSERT INTO conversation_lock_fence VALUES ('finished {세션}/$a.b''', '2');
INSERT INTO conversation_lock_fence VALUES ('forgotten', '2');
INSERT INTO conversation_lock_fence VALUES ('fork', '2');
INSERT INTO conversation_lock_fence VALUES ('imported', '2');
INSERT INTO conversation_lock_fence VALUES ('retryable', '2');
INSERT INTO conversation_lock_fence VALUES ('stopped', '3');
INSERT INTO conversation_lock_fence VALUES ('suspended', '2');
INSERT INTO conversation_lock_fence VALUES ('waiting', '2');
INSERT INTO conversation_mailbox VALUES ('abandoned', '1471536128036660', '0', 'agent of abandoned', '2027-01-01 04:09:26.659548+00', NULL, '2027-01-01 04:09:26.659548+00');
INSERT INTO conversation_mailbox VALUES (E'acme\x1fqueued', '1731768136398452', '0', E'acme\x1fagent of queued', '2027-01-01 04:09:27.372648+00', NULL, '2027-01-01 04:09:27.372648+00');
INSERT INTO conversation_mailbox VALUES ('conversation', '676789997087721', '0', 'agent of conversation', '2027-01-01 04:09:27.170324+00', NULL, '2027-01-01 04:09:27.170324+00');
INSERT INTO conversation_mailbox VALUES ('deleted', '931051030665104', '1', '', NULL, '2027-01-01 04:10:27.539591+00', NULL);
INSERT INTO conversation_mailbox VALUES ('finished {세션}/$a.b''', '3923776656256169', '0', 'agent of finished {세션}/$a.b''', '2027-01-01 04:09:26.446587+00', NULL, '2027-01-01 04:09:26.446587+00');
INSERT INTO conversation_mailbox VALUES ('forgotten', '3247391890773998', '0', 'agent of forgotten', '2027-01-01 04:09:26.227631+00', NULL, '2027-01-01 04:09:26.227631+00');
INSERT INTO conversation_mailbox VALUES ('imported', '131473103722712', '1', 'agent of imported', '2027-01-01 04:09:26.914354+00', NULL, '2027-01-01 04:09:26.914354+00');
INSERT INTO conversation_mailbox VALUES ('queued', '1972072385546853', '0', 'agent of queued', '2027-01-01 04:09:27.305718+00', NULL, '2027-01-01 04:09:27.305718+00');
INSERT INTO conversation_mailbox VALUES ('retryable', '2718667677422539', '0', 'agent of retryable', '2027-01-01 04:09:27.117137+00', NULL, '2027-01-01 04:09:27.117137+00');
INSERT INTO conversation_mailbox VALUES ('stopped', '1068652042626968', '0', 'agent of stopped', '2027-01-01 04:09:26.69773+00', NULL, '2027-01-01 04:09:26.69773+00');
INSERT INTO conversation_mailbox VALUES ('sub-ceaf8e996167475bae5b41388b7b78a5', '2266279285067672', '0', 'helper', '2027-01-01 04:09:27.046378+00', NULL, '2027-01-01 04:09:27.046378+00');
INSERT INTO conversation_mailbox VALUES ('suspended', '3562097262265124', '0', 'agent of suspended', '2027-01-01 04:09:26.615413+00', NULL, '2027-01-01 04:09:26.615413+00');
INSERT INTO conversation_mailbox VALUES ('waiting', '4271726880486688', '0', 'agent of waiting', '2027-01-01 04:09:26.930306+00', NULL, '2027-01-01 04:09:26.930306+00');
INSERT INTO conversation_stream VALUES ('abandoned', '{"epoch":"17465418004822145264","first":{"seq":1,"offset":0},"run":{"number":1798776566673745,"open":true,"key":"15731673613215881579"}}', 't1-rabo4ychtn3u2b3e', '1', '0', NULL, '-2715070460493670037', '1', '2', '256', '3476032161188441', '0', '521', '2', '2027-01-01 04:09:26.681675+00', '265', '\011first try');
INSERT INTO conversation_stream VALUES ('conversation', '{"epoch":"1578980649180133838","first":{"seq":1,"offset":0},"lastEnding":1798776567213244,"run":{"number":1798776567196558,"requeued":true,"key":"7024877006310839585"}}', 't1-jztbxo6i5drqafre', '1', '0', '2027-01-01 04:09:27.218389+00', '0', '1', '3', '617', '3013339786650457', '0', '617', '2', '2027-01-01 04:09:27.218389+00', '0', '');
INSERT INTO conversation_stream VALUES ('deleted', '{"epoch":"138877576792154327","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1,"restoredFrom":1}', '', '0', '0', '2027-01-01 04:09:27.558966+00', '0', '1', '2', '256', '2075650990469267', '0', '256', '1', '2027-01-01 04:09:27.558966+00', '0', '');
INSERT INTO conversation_stream VALUES ('finished {세션}/$a.b''', '{"epoch":"1047729633284413944","first":{"seq":1,"offset":0},"lastEnding":1798776566583957,"run":{"number":1798776566561739,"requeued":true,"key":"13016101383593013175"}}', 't2-kaww7v4v6z4ouh7l', '1', '0', '2027-01-01 04:09:26.557041+00', '0', '1', '7', '1859', '3053908892724597', '0', '1859', '6', '2027-01-01 04:09:26.596243+00', '0', '');
INSERT INTO conversation_stream VALUES ('forgotten', '{"epoch":"11296012121811265929","first":{"seq":1,"offset":0},"lastEnding":1798776566297755,"run":{"number":1798776566266152,"requeued":true,"key":"13841578566000639161"}}', 't1-tzmpsreb5j75tzlj', '1', '0', '2027-01-01 04:09:26.299+00', '0', '1', '3', '600', '833043201890811', '0', '600', '2', '2027-01-01 04:09:26.299+00', '0', '');
INSERT INTO conversation_stream VALUES ('imported', '{"epoch":"17990576285825393382","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1,"restoredFrom":1}', '', '0', '0', '2027-01-01 04:09:26.845874+00', '0', '1', '2', '256', '1802170111949508', '0', '256', '1', '2027-01-01 04:09:26.845874+00', '0', '');
INSERT INTO conversation_stream VALUES ('retryable', '{"epoch":"8802783566348514264","first":{"seq":1,"offset":0},"lastEnding":1798776567153844,"run":{"number":1798776567120849,"requeued":true,"key":"7703098631851298521"}}', 't1-wloyfl2v3axmnd2j', '1', '0', '2027-01-01 04:09:27.157839+00', '0', '1', '4', '878', '3301500117635712', '0', '878', '3', '2027-01-01 04:09:27.157839+00', '0', '');
INSERT INTO conversation_stream VALUES ('stopped', '{"epoch":"5470579966097219339","first":{"seq":1,"offset":0},"lastEnding":1798776566772016,"run":{"number":1798776566742902,"requeued":true,"key":"2413766866878230477"}}', 't2-qoj6meailpq34e6t', '1', '0', '2027-01-01 04:09:26.720929+00', '0', '1', '5', '1288', '2094473656843237', '0', '1288', '4', '2027-01-01 04:09:26.777217+00', '0', '');
INSERT INTO conversation_stream VALUES ('suspended', '{"epoch":"3019735050393482234","first":{"seq":1,"offset":0},"lastEnding":1798776566645258,"run":{"number":1798776566626774,"requeued":true,"key":"18355145524058558445"}}', 't1-rbfeysoj65t33vmd', '1', '0', '2027-01-01 04:09:26.64953+00', '0', '1', '3', '602', '1316968019823514', '0', '602', '2', '2027-01-01 04:09:26.64953+00', '0', '');
INSERT INTO conversation_stream VALUES ('waiting', '{"epoch":"12031374573771028616","first":{"seq":1,"offset":0},"lastEnding":1798776567027328,"run":{"number":1798776566956803,"requeued":true,"key":"8864735588793349035"}}', 't1-wgdrjfasriptgbzo', '1', '0', '2027-01-01 04:09:27.031391+00', '0', '1', '3', '765', '3658635076737416', '0', '765', '2', '2027-01-01 04:09:27.031391+00', '0', '');
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2027-01-01 04:09:26.272285+00', '1', 'f', 'forgotten', 'TURN_STARTED', 't1-tzmpsreb5j75tzlj', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2027-01-01 04:09:26.512356+00', '1', 'f', 'finished {세션}/$a.b''', 'TURN_STARTED', 't1-tshacoo56mbs6i7z', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2027-01-01 04:09:26.630207+00', '1', 'f', 'suspended', 'TURN_STARTED', 't1-rbfeysoj65t33vmd', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2027-01-01 04:09:26.674863+00', '1', 'f', 'abandoned', 'TURN_STARTED', 't1-rabo4ychtn3u2b3e', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2027-01-01 04:09:26.709304+00', '1', 'f', 'stopped', 'TURN_STARTED', 't1-ceq7m5iiumjp3gph', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2027-01-01 04:09:26.845874+00', '0', 't', 'imported', 'EVICT', '', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2027-01-01 04:09:26.965536+00', '1', 'f', 'waiting', 'TURN_STARTED', 't1-wgdrjfasriptgbzo', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2027-01-01 04:09:27.121645+00', '1', 'f', 'retryable', 'TURN_STARTED', 't1-wloyfl2v3axmnd2j', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2027-01-01 04:09:27.198136+00', '1', 'f', 'conversation', 'TURN_STARTED', 't1-jztbxo6i5drqafre', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2027-01-01 04:09:27.558966+00', '0', 't', 'deleted', 'EVICT', '', NULL);
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '361', '2027-01-01 04:09:27.218389+00', '1', 't', 'conversation', 'TURN_RESULT', 't1-jztbxo6i5drqafre', '\012\023t1-jztbxo6i5drqafre\020\006 \001B\013\010\367\315\334\331\006\020\270\340\305PJ\013\010\367\315\334\331\006\020\260\371\334]R\013\010\367\315\334\331\006\020\340\260\327eX\002`\001j\014conversation\252\001\024\012\005share \0012\007sharing8\001');
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '344', '2027-01-01 04:09:26.720929+00', '1', 't', 'stopped', 'TURN_RESULT', 't1-ceq7m5iiumjp3gph', '\012\023t1-ceq7m5iiumjp3gph\020\006 \001*\006may I?B\014\010\366\315\334\331\006\020\230\372\262\312\002J\014\010\366\315\334\331\006\020\230\317\325\321\002R\014\010\366\315\334\331\006\020\230\217\210\326\002X\002`\001j\007stopped');
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '344', '2027-01-01 04:09:26.299+00', '1', 't', 'forgotten', 'TURN_RESULT', 't1-tzmpsreb5j75tzlj', '\012\023t1-tzmpsreb5j75tzlj\020\006 \001*\006may I?B\013\010\366\315\334\331\006\020\270\352\331dJ\013\010\366\315\334\331\006\020\300\320\364~R\014\010\366\315\334\331\006\020\370\302\375\215\001X\002`\001j\011forgotten');
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '287', '2027-01-01 04:09:27.131472+00', '1', 'f', 'retryable', 'EVENTS', 't1-wloyfl2v3axmnd2j', '\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '346', '2027-01-01 04:09:26.64953+00', '1', 't', 'suspended', 'TURN_RESULT', 't1-rbfeysoj65t33vmd', '\012\023t1-rbfeysoj65t33vmd\020\006 \001*\006may I?B\014\010\366\315\334\331\006\020\330\242\331\244\002J\014\010\366\315\334\331\006\020\360\237\357\252\002R\014\010\366\315\334\331\006\020\220\266\327\263\002X\002`\001j\011suspended');
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '509', '2027-01-01 04:09:27.031391+00', '1', 't', 'waiting', 'TURN_RESULT', 't1-wgdrjfasriptgbzo', '\012\023t1-wgdrjfasriptgbzo\020\006 \001B\014\010\366\315\334\331\006\020\200\200\264\271\003J\014\010\366\315\334\331\006\020\270\317\236\310\003R\013\010\367\315\334\331\006\020\200\374\203\015X\002`\003j\007waiting\202\001\004\020\007 \007\252\001\021\012\004mine2\007refunds8\001\252\001\020\012\006shared2\004mail8\001\252\001)\012\004open\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\2008\001\252\001H\012\010research*:\012\006helper\022\012look it up"$sub-ceaf8e996167475bae5b41388b7b78a58\001\272\001\003\010\220\034\310\001\001');
INSERT INTO conversation_stream_chunk VALUES ('2', '3', '0', '256', '551', '2027-01-01 04:09:26.523586+00', '1', 'f', 'finished {세션}/$a.b''', 'EVENTS', 't1-tshacoo56mbs6i7z', '\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200\010thinking');
INSERT INTO conversation_stream_chunk VALUES ('3', '3', '0', '600', '256', '2027-01-01 04:09:26.745748+00', '1', 'f', 'stopped', 'TURN_STARTED', 't2-qoj6meailpq34e6t', NULL);
INSERT INTO conversation_stream_chunk VALUES ('3', '3', '0', '543', '335', '2027-01-01 04:09:27.157839+00', '1', 't', 'retryable', 'TURN_RESULT', 't1-wloyfl2v3axmnd2j', '\012\023t1-wloyfl2v3axmnd2j\020\004 \001B\013\010\367\315\334\331\006\020\330\330\2407J\013\010\367\315\334\331\006\020\350\204\3209R\013\010\367\315\334\331\006\020\240\362\255IX\002`\003j\011retryable');
INSERT INTO conversation_stream_chunk VALUES ('4', '4', '0', '807', '396', '2027-01-01 04:09:26.557041+00', '1', 't', 'finished {세션}/$a.b''', 'TURN_RESULT', 't1-tshacoo56mbs6i7z', '\012\023t1-tshacoo56mbs6i7z\020\003 \001*\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200B\014\010\366\315\334\331\006\020\220\270\307\311\001J\014\010\366\315\334\331\006\020\270\336\260\360\001R\014\010\366\315\334\331\006\020\360\320\241\207\002X\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''\202\001\010\010\001\020\002\030\003 \005');
INSERT INTO conversation_stream_chunk VALUES ('4', '4', '0', '856', '432', '2027-01-01 04:09:26.777217+00', '1', 't', 'stopped', 'TURN_RESULT', 't2-qoj6meailpq34e6t', '\012\023t2-qoj6meailpq34e6t\020\007 \0012^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt leftB\014\010\366\315\334\331\006\020\230\261\301\333\002J\014\010\366\315\334\331\006\020\360\221\237\342\002R\014\010\366\315\334\331\006\020\200\217\220\360\002X\002`\001j\007stopped');
INSERT INTO conversation_stream_chunk VALUES ('5', '5', '0', '1203', '256', '2027-01-01 04:09:26.570039+00', '1', 'f', 'finished {세션}/$a.b''', 'TURN_STARTED', 't2-kaww7v4v6z4ouh7l', NULL);
INSERT INTO conversation_stream_chunk VALUES ('6', '6', '0', '1459', '400', '2027-01-01 04:09:26.596243+00', '1', 't', 'finished {세션}/$a.b''', 'TURN_RESULT', 't2-kaww7v4v6z4ouh7l', '\012\023t2-kaww7v4v6z4ouh7l\020\004 \0012.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200B\014\010\366\315\334\331\006\020\370\351\355\213\002J\014\010\366\315\334\331\006\020\370\351\355\213\002R\014\010\366\315\334\331\006\020\210\364\271\226\002X\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''');
INSERT INTO idempotency_entry VALUES (E'abandoned\x1fR7UIY7OTBM62ZBW5OXPUUA556X', 'abandoned', 'c862a11c2ae3c1e7a676b10eb55fab52eba7236970d6553cfdd9f5dfc5bb8097', 'IN_FLIGHT', NULL, NULL, '2027-01-01 04:09:26.657213+00', '2027-01-01 04:09:26.674003+00', 'infinity', '1', '2', '9', '\0129\012\023t1-rabo4ychtn3u2b3e\020\002 \001B\014\010\366\315\334\331\006\020\210\234\227\271\002J\014\010\366\315\334\331\006\020\350\220\242\301\002X\002`\002\020\001\030\001 \321\342\245\362\244\377\230\0038\001', 'try twice', '', '2', E'\x1f20270101040926.656789000abandoned\x1f011');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1f3HAWNHSDLL7PW6FRDOPG54EH5U', E'acme\x1fqueued', '341b993548a83aeb66797dc1e74cc8dd9fd740a9d05cb667a3a64fe4b9e6a9ac', 'IN_FLIGHT', NULL, NULL, '2027-01-01 04:09:27.369603+00', '2027-01-01 04:09:27.369603+00', 'infinity', '1', '1', '22', '\0124\012\023t1-agync45myay7q53d\020\001B\014\010\367\315\334\331\006\020\230\260\373\257\001X\003`\001z\011\012\004team\022\001a\020\0018\001P\001', 'acme: later', '', '1', E'acme\x1f20270101040927.369023000queued\x1f011');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1f4K7WDR5V734AVWQYJ2H32PLS6T', E'acme\x1fqueued', '3fb637f2209cbb133effb5ea990304bc33cb0549184ed59ec144e9d16049ca09', 'IN_FLIGHT', NULL, NULL, '2027-01-01 04:09:27.395567+00', '2027-01-01 04:09:27.395567+00', 'infinity', '3', '1', '23', '\0124\012\023t3-bhjo4dk2nqutjq2x\020\001B\014\010\367\315\334\331\006\020\370\344\270\274\001X\002`\001z\011\012\004team\022\001a\020\0038\001P\001', 'acme: next 2', '', '1', E'acme\x1f20270101040927.395195000queued\x1f013');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1f4M5H53FA5SCDDYH2VXNWY24E5A', E'acme\x1fqueued', 'c29d2a235766add98af59830f6076b6c01fba2d2cc67606b77b7a6554eb67692', 'IN_FLIGHT', NULL, NULL, '2027-01-01 04:09:27.40849+00', '2027-01-01 04:09:27.40849+00', 'infinity', '4', '1', '20', '\0124\012\023t4-pkjenolxdpdkkoej\020\001B\014\010\367\315\334\331\006\020\230\343\261\302\001X\001`\001z\011\012\004team\022\001a\020\0048\001P\001', 'acme: now', '', '1', E'acme\x1f20270101040927.407663000queued\x1f014');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fD25EIU4SDUYBXMYRTRAPLBPYOE', E'acme\x1fqueued', 'ff2afac563134536d82892e28dcc65a8f170158c98e01ab5f5729fb1cec4828e', 'IN_FLIGHT', NULL, NULL, '2027-01-01 04:09:27.382829+00', '2027-01-01 04:09:27.382829+00', 'infinity', '2', '1', '23', '\0124\012\023t2-jvi45aolej6eezno\020\001B\014\010\367\315\334\331\006\020\240\355\265\266\001X\002`\001z\011\012\004team\022\001a\020\0028\001P\001', 'acme: next 1', '', '1', E'acme\x1f20270101040927.382564000queued\x1f012');
INSERT INTO idempotency_entry VALUES (E'conversation\x1fMXJKAWM5WZD6T6YZQHBW7E7OJO', 'conversation', 'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855', 'IN_FLIGHT', NULL, NULL, '2027-01-01 04:09:27.232213+00', '2027-01-01 04:09:27.232213+00', 'infinity', '2', '1', '0', '\012S\012\023t2-cetszlrpqcj3cybl\020\001:\023t1-jztbxo6i5drqafreB\013\010\367\315\334\331\006\020\250\362\310nX\002`\001\302\001\023t1-jztbxo6i5drqafre\020\0028\001B\023t1-jztbxo6i5drqafreP\001', '', '', '1', E'\x1f20270101040927.231881000conversation\x1f012');
INSERT INTO idempotency_entry VALUES (E'conversation\x1fO3YDCH2TGRQRP76O24KCLEFMNO', 'conversation', '8f434346648f6b96df89dda901c5176b10a6d83961dd3c1ac88b59b2dc327aa4', 'DONE', NULL, NULL, '2027-01-01 04:09:27.169092+00', '2027-01-01 04:09:27.232213+00', '2126-12-08 04:09:27.213244+00', '1', '6', '68', '\012Z\012\023t1-jztbxo6i5drqafre\020\006 \001B\013\010\367\315\334\331\006\020\270\340\305PJ\013\010\367\315\334\331\006\020\260\371\334]R\013\010\367\315\334\331\006\020\340\260\327eX\002`\001\222\001\023t2-cetszlrpqcj3cybl\020\001\030\001 \216\327\305\362\244\377\230\0030\0018\001P\001`\274\331\306\362\244\377\230\003', 'hi', '\252\001?\012\005share \0012\007sharing8\002B\003yesR\023user:owner {\354\204\270\354\205\230}b\013\010\367\315\334\331\006\020\250\362\310nh\001x\001', '6', E'\x1f20270101040927.168915000conversation\x1f011');
INSERT INTO idempotency_entry VALUES (E'finished {세션}/$a.b''\x1fCFS4ARMVTY2R6LZZZ2UKJ4E2JM', 'finished {세션}/$a.b''', '51280dabfbc880cdc5f92cc2f4f22c8032de5aba401c3268250a11eeb2df1f73', 'DONE', NULL, NULL, '2027-01-01 04:09:26.563284+00', '2027-01-01 04:09:26.584186+00', '2126-12-08 04:09:26.583957+00', '2', '4', '79', '\012b\012\023t2-kaww7v4v6z4ouh7l\020\004 \001B\014\010\366\315\334\331\006\020\370\351\355\213\002J\014\010\366\315\334\331\006\020\370\351\355\213\002R\014\010\366\315\334\331\006\020\210\364\271\226\002X\002`\001z\016\012\004$a.b\022\006\354\204\270\354\205\230z\011\012\004team\022\001a\020\002\030\001 \313\367\236\362\244\377\230\0030\0018\001P\001`\225\245\240\362\244\377\230\003', 'fail', '2.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '4', E'\x1f20270101040926.561739000finished {세션}/$a.b''\x1f012');
INSERT INTO idempotency_entry VALUES (E'finished {세션}/$a.b''\x1forder-1', 'finished {세션}/$a.b''', '74796e78c3e2ae0417fc206e7c86eda1cc331630e1d047a4e33cfcfb856ca606', 'DONE', NULL, NULL, '2027-01-01 04:09:26.435092+00', '2027-01-01 04:09:26.553249+00', '2126-12-08 04:09:26.552102+00', '1', '3', '91', '\012m\012\023t1-tshacoo56mbs6i7z\020\003 \001B\014\010\366\315\334\331\006\020\220\270\307\311\001J\014\010\366\315\334\331\006\020\270\336\260\360\001R\014\010\366\315\334\331\006\020\360\320\241\207\002X\002`\001z\011\012\004team\022\001az\016\012\004$a.b\022\006\354\204\270\354\205\230\202\001\010\010\001\020\002\030\003 \005\020\001\030\001 \263\265\233\362\244\377\230\0030\0018\001P\001`\246\254\236\362\244\377\230\003', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '*\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '3', E'\x1f20270101040926.422698000finished {세션}/$a.b''\x1f011');
INSERT INTO idempotency_entry VALUES (E'forgotten\x1f\x011', 'forgotten', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2027-01-01 04:09:26.215218+00', '2027-01-01 04:09:26.298014+00', 'infinity', '1', '6', '24', '\012E\012\023t1-tzmpsreb5j75tzlj\020\006 \001B\013\010\366\315\334\331\006\020\270\352\331dJ\013\010\366\315\334\331\006\020\300\320\364~R\014\010\366\315\334\331\006\020\370\302\375\215\001X\002`\001\020\001\030\001 \250\362\214\362\244\377\230\0030\0018\001P\001`\233\351\216\362\244\377\230\003', 'delete the files', '*\006may I?', '6', E'\x1f20270101040926.211187000forgotten\x1f011');
INSERT INTO idempotency_entry VALUES (E'imported\x1fCC4IRJZBIAOPVYBEX7YVGB6M6P', 'imported', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2027-01-01 04:09:26.885253+00', '2027-01-01 04:09:26.885253+00', '2126-12-08 04:09:26.717359+00', '2', '6', '24', '\012G\012\023t1-ceq7m5iiumjp3gph\020\006 \001B\014\010\366\315\334\331\006\020\230\372\262\312\002J\014\010\366\315\334\331\006\020\230\317\325\321\002R\014\010\366\315\334\331\006\020\230\217\210\326\002X\002`\001\020\0028\001P\001', 'delete the files', '*\006may I?', '6', E'\x1f20270101040926.692895000imported\x1f012');
INSERT INTO idempotency_entry VALUES (E'imported\x1feu', 'imported', '4d0282941aaf2d694ddaa24fca75e503c73ab16fff3884cac12f39f882bc60cb', 'IN_FLIGHT', NULL, NULL, '2027-01-01 04:09:26.889963+00', '2027-01-01 04:09:26.889963+00', 'infinity', '4', '1', '16', '\0127\012\023t3-5yt34fcrarkjxmuq\020\001B\014\010\366\315\334\331\006\020\210\220\336\366\002X\002`\001z\014\012\006region\022\002eu\020\0048\001P\001', 'eu', '', '1', E'\x1f20270101040926.785877000imported\x1f014');
INSERT INTO idempotency_entry VALUES (E'imported\x1fus', 'imported', '79adb2a2fce5c6ba215fe5f27f532d4e7edbac4b6a5e09e1ef3a08084a904621', 'IN_FLIGHT', NULL, NULL, '2027-01-01 04:09:26.89389+00', '2027-01-01 04:09:26.89389+00', 'infinity', '5', '1', '16', '\0127\012\023t4-b4mmrtmmvea3r4kd\020\001B\014\010\366\315\334\331\006\020\250\252\230\200\003X\002`\001z\014\012\006region\022\002us\020\0058\001P\001', 'us', '', '1', E'\x1f20270101040926.805705000imported\x1f015');
INSERT INTO idempotency_entry VALUES (E'imported\x1fZTEFGN4Z5MPV42V2HAQGZVMBBA', 'imported', '7bc6220d36ab0e425eecd5e1b916c44e62c71f9379f650ea0d843fdbf8ff2e27', 'DONE', NULL, NULL, '2027-01-01 04:09:26.887999+00', '2027-01-01 04:09:26.887999+00', '2126-12-08 04:09:26.772016+00', '3', '7', '101', '\012G\012\023t2-qoj6meailpq34e6t\020\007 \001B\014\010\366\315\334\331\006\020\230\261\301\333\002J\014\010\366\315\334\331\006\020\360\221\237\342\002R\014\010\366\315\334\331\006\020\200\217\220\360\002X\002`\001\020\0038\001P\001', 'begun', '2^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt left', '7', E'\x1f20270101040926.728783000imported\x1f013');
INSERT INTO idempotency_entry VALUES (E'queued\x1f2V2SFE5UYJXHPWXYNROV4RTOPE', 'queued', '76019ca616f828c3cad26355bb024a7e74441c0e3924e09766034515f6e975f5', 'IN_FLIGHT', NULL, NULL, '2027-01-01 04:09:27.341208+00', '2027-01-01 04:09:27.341208+00', 'infinity', '4', '1', '23', '\0124\012\023t4-mpx2gqceloggogaq\020\001B\014\010\367\315\334\331\006\020\370\233\313\242\001X\001`\001z\011\012\004team\022\001a\020\0048\001P\001', 'default: now', '', '1', E'\x1f20270101040927.340971000queued\x1f014');
INSERT INTO idempotency_entry VALUES (E'queued\x1f3DRCGW727SNDA4L7F37SGROIDS', 'queued', '5e7f581550fb4c9a232eebd1ebecf878842a73a96e7202ff36f933f11a6e0934', 'IN_FLIGHT', NULL, NULL, '2027-01-01 04:09:27.330349+00', '2027-01-01 04:09:27.330349+00', 'infinity', '3', '1', '26', '\0124\012\023t3-3xhljyvo5fssuvrm\020\001B\014\010\367\315\334\331\006\020\370\322\236\235\001X\002`\001z\011\012\004team\022\001a\020\0038\001P\001', 'default: next 2', '', '1', E'\x1f20270101040927.329755000queued\x1f013');
INSERT INTO idempotency_entry VALUES (E'queued\x1fIXVCFMLC5VCGAYAKTSL4MRSMFZ', 'queued', 'f4a217c6a43341a1e0bc416e53c82cff0bcffc9431d3180b74916ba089c2c3b8', 'IN_FLIGHT', NULL, NULL, '2027-01-01 04:09:27.310279+00', '2027-01-01 04:09:27.310279+00', 'infinity', '2', '1', '26', '\0124\012\023t2-ef7zdaj2pwaayrpe\020\001B\014\010\367\315\334\331\006\020\350\355\231\223\001X\002`\001z\011\012\004team\022\001a\020\0028\001P\001', 'default: next 1', '', '1', E'\x1f20270101040927.308705000queued\x1f012');
INSERT INTO idempotency_entry VALUES (E'queued\x1fUXNCEVAS6ZMWTDDEKJ42VAEURH', 'queued', '7f7ffa7bdeaf13aa21007789e67178510bdbca9c84f4ec4bb8c236f7d11a7033', 'IN_FLIGHT', NULL, NULL, '2027-01-01 04:09:27.303465+00', '2027-01-01 04:09:27.303465+00', 'infinity', '1', '1', '25', '\0124\012\023t1-wtytedwtm6gxc4bc\020\001B\014\010\367\315\334\331\006\020\240\250\301\220\001X\003`\001z\011\012\004team\022\001a\020\0018\001P\001', 'default: later', '', '1', E'\x1f20270101040927.303060000queued\x1f011');
INSERT INTO idempotency_entry VALUES (E'retryable\x1fC3GUFBOYATYPXR46XYA7X7PLA3', 'retryable', '29de8911cdadec5d6bd96289cf3cf5a5819ea25517ff05b411ac3491c48b420f', 'DONE', NULL, NULL, '2027-01-01 04:09:27.116276+00', '2027-01-01 04:09:27.155564+00', '2126-12-08 04:09:27.153844+00', '1', '4', '43', '\012D\012\023t1-wloyfl2v3axmnd2j\020\004 \001B\013\010\367\315\334\331\006\020\330\330\2407J\013\010\367\315\334\331\006\020\350\204\3209R\013\010\367\315\334\331\006\020\240\362\255IX\002`\003\020\001\030\001 \321\207\301\362\244\377\230\0030\0018\001P\001`\264\211\303\362\244\377\230\003', 'refund me', '\212\001\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '4', E'\x1f20270101040927.115879000retryable\x1f011');
INSERT INTO idempotency_entry VALUES (E'scheduled\x1fAXDU3LKCV2QNPMTXV3VQDNZQQ6', 'scheduled', '29c8b44e2face6e6f3044fa9d3a18450b4b0167ea9e36cb10043fbc04c20bbc0', 'IN_FLIGHT', NULL, NULL, '2027-01-01 04:09:27.165725+00', '2027-01-01 04:09:27.165725+00', 'infinity', '1', '1', '8', '\0126\012\023t1-mwwlr7u47yvhmwln\020\001B\013\010\367\315\334\331\006\020\350\257\326NX\002`\001\262\001\013\010\367\363\371\244\007\020\240\304\242M\020\0018\001P\001', 'in years', '', '1', E'\x1f20270101040927.164993000scheduled\x1f011');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fCC4IRJZBIAOPVYBEX7YVGB6M6P', 'stopped', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2027-01-01 04:09:26.694107+00', '2027-01-01 04:09:26.717652+00', '2126-12-08 04:09:26.717359+00', '1', '6', '24', '\012G\012\023t1-ceq7m5iiumjp3gph\020\006 \001B\014\010\366\315\334\331\006\020\230\372\262\312\002J\014\010\366\315\334\331\006\020\230\317\325\321\002R\014\010\366\315\334\331\006\020\230\217\210\326\002X\002`\001\020\001\030\001 \257\357\247\362\244\377\230\0030\0018\001P\001`\257\267\250\362\244\377\230\003', 'delete the files', '*\006may I?', '6', E'\x1f20270101040926.692895000stopped\x1f011');
INSERT INTO idempotency_entry VALUES (E'stopped\x1feu', 'stopped', '4d0282941aaf2d694ddaa24fca75e503c73ab16fff3884cac12f39f882bc60cb', 'IN_FLIGHT', NULL, NULL, '2027-01-01 04:09:26.78632+00', '2027-01-01 04:09:26.78632+00', 'infinity', '3', '1', '16', '\0127\012\023t3-5yt34fcrarkjxmuq\020\001B\014\010\366\315\334\331\006\020\210\220\336\366\002X\002`\001z\014\012\006region\022\002eu\020\0038\001P\001', 'eu', '', '1', E'\x1f20270101040926.785877000stopped\x1f013');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fus', 'stopped', '79adb2a2fce5c6ba215fe5f27f532d4e7edbac4b6a5e09e1ef3a08084a904621', 'IN_FLIGHT', NULL, NULL, '2027-01-01 04:09:26.806255+00', '2027-01-01 04:09:26.806255+00', 'infinity', '4', '1', '16', '\0127\012\023t4-b4mmrtmmvea3r4kd\020\001B\014\010\366\315\334\331\006\020\250\252\230\200\003X\002`\001z\014\012\006region\022\002us\020\0048\001P\001', 'us', '', '1', E'\x1f20270101040926.805705000stopped\x1f014');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fZTEFGN4Z5MPV42V2HAQGZVMBBA', 'stopped', '7bc6220d36ab0e425eecd5e1b916c44e62c71f9379f650ea0d843fdbf8ff2e27', 'DONE', NULL, NULL, '2027-01-01 04:09:26.72968+00', '2027-01-01 04:09:26.772264+00', '2126-12-08 04:09:26.772016+00', '2', '7', '101', '\012G\012\023t2-qoj6meailpq34e6t\020\007 \001B\014\010\366\315\334\331\006\020\230\261\301\333\002J\014\010\366\315\334\331\006\020\360\221\237\342\002R\014\010\366\315\334\331\006\020\200\217\220\360\002X\002`\001\020\002\030\002 \366\376\251\362\244\377\230\0038\001P\001`\260\342\253\362\244\377\230\003', 'begun', '2^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt left', '7', E'\x1f20270101040926.728783000stopped\x1f012');
INSERT INTO idempotency_entry VALUES (E'sub-ceaf8e996167475bae5b41388b7b78a5\x1f2PM2EJQBZI3IJ6SBACWY6LEGQ2', 'sub-ceaf8e996167475bae5b41388b7b78a5', 'de6b6126f467d5c03482e9f416d87b206f79e4e19c12ef70f87b68a097763d56', 'IN_FLIGHT', NULL, NULL, '2027-01-01 04:09:27.043724+00', '2027-01-01 04:09:27.043724+00', 'infinity', '1', '1', '10', '\012(\012\023t1-r4bhb4ih6ktjw5cr\020\001B\013\010\367\315\334\331\006\020\370\250\320\024X\002`\001\020\0018\001P\001', 'look it up', '', '1', E'\x1f20270101040927.043259000sub-ceaf8e996167475bae5b41388b7b78a5\x1f011');
INSERT INTO idempotency_entry VALUES (E'suspended\x1fBR2JVJHJD26YVDCLZVWOXFXWUN', 'suspended', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2027-01-01 04:09:26.614209+00', '2027-01-01 04:09:26.645662+00', '2126-12-08 04:09:26.645258+00', '1', '6', '24', '\012G\012\023t1-rbfeysoj65t33vmd\020\006 \001B\014\010\366\315\334\331\006\020\330\242\331\244\002J\014\010\366\315\334\331\006\020\360\237\357\252\002R\014\010\366\315\334\331\006\020\220\266\327\263\002X\002`\001\020\001\030\001 \326\363\242\362\244\377\230\0030\0018\001P\001`\212\204\244\362\244\377\230\003', 'delete the files', '*\006may I?', '6', E'\x1f20270101040926.613831000suspended\x1f011');
INSERT INTO idempotency_entry VALUES (E'waiting\x1fCGMCFWKNR77Y6U6GYHU25B27IX', 'waiting', '50b53b6fcf09d8ed50161ea1a64503aa06e2e19965f119ea87526e7957239422', 'IN_FLIGHT', NULL, NULL, '2027-01-01 04:09:27.090606+00', '2027-01-01 04:09:27.090606+00', 'infinity', '2', '1', '9', '\012(\012\023t2-pwxx35jhbvgyzcm7\020\001B\013\010\367\315\334\331\006\020\200\211\371*X\002`\001\020\0028\001P\001', 'in French', '', '1', E'\x1f20270101040927.090064000waiting\x1f012');
INSERT INTO idempotency_entry VALUES (E'waiting\x1fMERG2ZIXUJXMAEXF6NORMSDVG4', 'waiting', '29de8911cdadec5d6bd96289cf3cf5a5819ea25517ff05b411ac3491c48b420f', 'DONE', NULL, NULL, '2027-01-01 04:09:26.926406+00', '2027-01-01 04:09:27.069802+00', '2126-12-08 04:09:27.027328+00', '1', '6', '251', '\012V\012\023t1-wgdrjfasriptgbzo\020\006 \001B\014\010\366\315\334\331\006\020\200\200\264\271\003J\014\010\366\315\334\331\006\020\270\317\236\310\003R\013\010\367\315\334\331\006\020\200\374\203\015X\002`\003\202\001\004\020\007 \007\272\001\003\010\220\034\310\001\001\020\001\030\001 \203\206\267\362\244\377\230\0030\0018\001P\001`\200\255\273\362\244\377\230\003j\010research', 'refund me', '\252\001;\012\004mine2\007refunds8\002B\003yesR\024key:kv3dwjuhrc adminb\013\010\367\315\334\331\006\020\250\260\335\033h\001\252\001:\012\006shared2\004mail8\002B\003yesR\024key:kv3dwjuhrc adminb\013\010\367\315\334\331\006\020\360\361\332 h\002\252\001)\012\004open\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\2008\001\252\001H\012\010research*:\012\006helper\022\012look it up"$sub-ceaf8e996167475bae5b41388b7b78a58\001', '0', E'\x1f20270101040926.925696000waiting\x1f011');
INSERT INTO idempotency_head VALUES ('abandoned', '2307577169287713', '\032\022agent of abandoned*g\012\023t1-rabo4ychtn3u2b3e\020\001\030\001 \321\342\245\362\244\377\230\003B,dead worker#b9165acf14099fb89ce0e3f80e66c983J\014\010\366\315\334\331\006\020\350\220\242\301\002\222\001\006\010\200\274\340\337\013@\001H\321\342\245\362\244\377\230\003\322\001\023t1-rabo4ychtn3u2b3e', '2027-01-01 04:09:26.657213+00', '0', 'f', NULL);
INSERT INTO idempotency_head VALUES (E'acme\x1fqueued', '3171467629066250', '\032\017agent of queued \004@\004j\014\010\367\315\334\331\006\020\230\260\373\257\001\232\001\014\012\002\004\005\022\002\002\004\032\002\001\002', '2027-01-01 04:09:27.369603+00', '4', 'f', NULL);
INSERT INTO idempotency_head VALUES ('conversation', '3472351324314611', '\032\025agent of conversation \001@\002H\211\353\307\362\244\377\230\003R\023t1-jztbxo6i5drqafreZ\023t1-jztbxo6i5drqafrej\013\010\367\315\334\331\006\020\250\362\310n\232\001\004\022\002\002\003\242\001*\012\023t1-jztbxo6i5drqafre\022\023t2-cetszlrpqcj3cybl\322\001\023t2-cetszlrpqcj3cybl\362\001\016owner {\354\204\270\354\205\230}', '2027-01-01 04:09:27.169092+00', '2', 'f', NULL);
INSERT INTO idempotency_head VALUES ('deleted', '3226787658604821', '\010\001@\001', NULL, '0', 'f', NULL);
INSERT INTO idempotency_head VALUES ('finished {세션}/$a.b''', '4238546708586242', '\032 agent of finished {\354\204\270\354\205\230}/$a.b''@\002H\225\245\240\362\244\377\230\003R\023t2-kaww7v4v6z4ouh7l\322\001\023t2-kaww7v4v6z4ouh7l\332\001*\012\023t2-kaww7v4v6z4ouh7l\022\023t2-kaww7v4v6z4ouh7l', NULL, '0', 'f', NULL);
INSERT INTO idempotency_head VALUES ('forgotten', '1115381160193247', '\032\022agent of forgotten@\001H\233\351\216\362\244\377\230\003R\023t1-tzmpsreb5j75tzlj\322\001\023t1-tzmpsreb5j75tzlj', NULL, '0', 'f', NULL);
INSERT INTO idempotency_head VALUES ('fork', '2220980073300087', 'x\001', NULL, '0', 'f', NULL);
INSERT INTO idempotency_head VALUES ('imported', '2425300044253577', '\010\001\032\021agent of imported \002@\005R\023t1-ceq7m5iiumjp3gphj\014\010\366\315\334\331\006\020\270\252\242\257\003x\003\200\001\001\232\001\004\022\002\004\006\322\001\023t2-qoj6meailpq34e6t\332\001*\012\023t2-qoj6meailpq34e6t\022\023t2-qoj6meailpq34e6t', '2027-01-01 04:09:26.876701+00', '4', 'f', NULL);
INSERT INTO idempotency_head VALUES ('queued', '204721324170776', '\032\017agent of queued \004@\004j\014\010\367\315\334\331\006\020\240\250\301\220\001\232\001\014\012\002\004\005\022\002\002\004\032\002\001\002', '2027-01-01 04:09:27.303465+00', '4', 'f', NULL);
INSERT INTO idempotency_head VALUES ('retryable', '2542926477925152', '\032\022agent of retryable@\001H\264\211\303\362\244\377\230\003R\023t1-wloyfl2v3axmnd2j\322\001\023t1-wloyfl2v3axmnd2j\332\001*\012\023t1-wloyfl2v3axmnd2j\022\023t1-wloyfl2v3axmnd2j', NULL, '0', 'f', NULL);
INSERT INTO idempotency_head VALUES ('scheduled', '3165110039681245', '\032\022agent of scheduled@\001\252\001\015\010\001\020\002\030\277\311\256\304\362\356\274\003', NULL, '0', 'f', '2032-01-01 04:09:27.162047+00');
INSERT INTO idempotency_head VALUES ('stopped', '1588557721113890', '\032\020agent of stopped \002@\004H\260\342\253\362\244\377\230\003R\023t1-ceq7m5iiumjp3gph`\002j\014\010\366\315\334\331\006\020\210\220\336\366\002\232\001\004\022\002\003\005\322\001\023t2-qoj6meailpq34e6t\332\001*\012\023t2-qoj6meailpq34e6t\022\023t2-qoj6meailpq34e6t', '2027-01-01 04:09:26.694107+00', '3', 'f', NULL);
INSERT INTO idempotency_head VALUES ('sub-ceaf8e996167475bae5b41388b7b78a5', '2776508019793457', '\032\006helper \001@\001j\013\010\367\315\334\331\006\020\370\250\320\024\232\001\004\022\002\001\002\302\001J\0123\012\007waiting\022\023t1-wgdrjfasriptgbzo\032\010research"\007waiting(\001\022\023t1-r4bhb4ih6ktjw5cr', '2027-01-01 04:09:27.043724+00', '1', 'f', NULL);
INSERT INTO idempotency_head VALUES ('suspended', '4492912603864131', '\032\022agent of suspended@\001H\212\204\244\362\244\377\230\003R\023t1-rbfeysoj65t33vmd\322\001\023t1-rbfeysoj65t33vmd', NULL, '0', 'f', NULL);
INSERT INTO idempotency_head VALUES ('waiting', '4119932820044004', '\032\020agent of waiting \001@\002H\266\357\275\362\244\377\230\003R\023t1-wgdrjfasriptgbzo\232\001\004\022\002\002\003\242\001D\012\023t1-wgdrjfasriptgbzo\022\023t1-wgdrjfasriptgbzo\032\013\010\367\315\334\331\006\020\200\374\203\015*\013\010\367\266\354\331\006\020\200\374\203\015\262\001\002\002\003\310\001\001\322\001\023t1-wgdrjfasriptgbzo', NULL, '0', 'f', '2027-01-04 04:09:27.027328+00');
INSERT INTO session_activity VALUES ('2027-01-01 04:09:26.280607+00', '', '', 'forgotten');
INSERT INTO session_activity VALUES ('2027-01-01 04:09:26.577895+00', '', '', 'finished {세션}/$a.b''');
INSERT INTO session_activity VALUES ('2027-01-01 04:09:26.636399+00', '', '', 'suspended');
INSERT INTO session_activity VALUES ('2027-01-01 04:09:26.685732+00', '', '', 'abandoned');
INSERT INTO session_activity VALUES ('2027-01-01 04:09:26.805705+00', '', '', 'stopped');
INSERT INTO session_activity VALUES ('2027-01-01 04:09:26.805705+00', '', '', 'imported');
INSERT INTO session_activity VALUES ('2027-01-01 04:09:27.037596+00', '', '', 'sub-ceaf8e996167475bae5b41388b7b78a5');
INSERT INTO session_activity VALUES ('2027-01-01 04:09:27.090064+00', '', '', 'waiting');
INSERT INTO session_activity VALUES ('2027-01-01 04:09:27.13764+00', '', '', 'retryable');
INSERT INTO session_activity VALUES ('2027-01-01 04:09:27.162785+00', '', '', 'scheduled');
INSERT INTO session_activity VALUES ('2027-01-01 04:09:27.201101+00', '', '', 'conversation');
INSERT INTO session_activity VALUES ('2027-01-01 04:09:27.201101+00', '', 'owner {세션}', 'conversation');
INSERT INTO session_activity VALUES ('2027-01-01 04:09:27.289818+00', '', '', 'fork');
INSERT INTO session_activity VALUES ('2027-01-01 04:09:27.289818+00', '', 'owner {세션}', 'fork');
INSERT INTO session_activity VALUES ('2027-01-01 04:09:27.340971+00', '', '', 'queued');
INSERT INTO session_activity VALUES ('2027-01-01 04:09:27.407663+00', 'acme', '', E'acme\x1fqueued');
INSERT INTO session_message VALUES ('abandoned', '1', '0', 't1-rabo4ychtn3u2b3e', '2027-01-01 04:09:26.685+00', '"checkpoint"');
INSERT INTO session_message VALUES ('conversation', '1', '0', 't1-jztbxo6i5drqafre', '2027-01-01 04:09:27.201+00', '1');
INSERT INTO session_message VALUES ('conversation', '2', '1', 't1-jztbxo6i5drqafre', '2027-01-01 04:09:27.201+00', '2');
INSERT INTO session_message VALUES ('conversation', '3', '2', 't1-jztbxo6i5drqafre', '2027-01-01 04:09:27.201+00', '3');
INSERT INTO session_message VALUES ('conversation', '4', '3', 't1-jztbxo6i5drqafre', '2027-01-01 04:09:27.201+00', '4');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '1', '0', '', '2027-01-01 04:09:26.475+00', '"kept"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '2', '6', '', '2027-01-01 04:09:26.486+00', '"summary"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '3', '15', 't1-tshacoo56mbs6i7z', '2027-01-01 04:09:26.538+00', '{"z": 1e400, "$a.b": "\\u0000", "a":12345678901234567890.10, "z": "\354\204\270\354\205\230"}');
INSERT INTO session_message VALUES ('forgotten', '1', '0', 't1-tzmpsreb5j75tzlj', '2027-01-01 04:09:26.28+00', '"may I?"');
INSERT INTO session_message VALUES ('fork', '1', '0', 't1-jztbxo6i5drqafre', '2027-01-01 04:09:27.201+00', '1');
INSERT INTO session_message VALUES ('fork', '2', '1', 't1-jztbxo6i5drqafre', '2027-01-01 04:09:27.201+00', '2');
INSERT INTO session_message VALUES ('fork', '3', '2', 't1-jztbxo6i5drqafre', '2027-01-01 04:09:27.201+00', '3');
INSERT INTO session_message VALUES ('imported', '1', '0', 't1-ceq7m5iiumjp3gph', '2027-01-01 04:09:26.712+00', '"may I?"');
INSERT INTO session_message VALUES ('stopped', '1', '0', 't1-ceq7m5iiumjp3gph', '2027-01-01 04:09:26.712+00', '"may I?"');
INSERT INTO session_message VALUES ('suspended', '1', '0', 't1-rbfeysoj65t33vmd', '2027-01-01 04:09:26.636+00', '"may I?"');
INSERT INTO session_message VALUES ('waiting', '1', '0', '', '2027-01-01 04:09:26.952+00', '"before"');
INSERT INTO session_message VALUES ('waiting', '2', '8', 't1-wgdrjfasriptgbzo', '2027-01-01 04:09:26.996+00', '"during"');
INSERT INTO session_record VALUES ('abandoned', NULL, 'agent of abandoned', '0', NULL, NULL, '2027-01-01 04:09:26.685+00', '1053429038426901', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"dead worker#b9165acf14099fb89ce0e3f80e66c983","createdAt":"2027-01-01T04:09:26.654Z","messageCount":1,"transcriptBytes":12}', NULL, NULL, NULL, '', '2027-01-01 04:09:26.685732+00', '0');
INSERT INTO session_record VALUES (E'acme\x1fqueued', NULL, 'agent of queued', '0', NULL, NULL, '2027-01-01 04:09:27.412+00', '2451996863180711', 'acme', 'f', '{"team": "a"}', '{"createdAt":"2027-01-01T04:09:27.362Z"}', NULL, NULL, NULL, '', '2027-01-01 04:09:27.407663+00', '0');
INSERT INTO session_record VALUES (E'\x01agent of waiting', NULL, NULL, '0', NULL, NULL, '2027-01-01 04:09:27.078+00', '4313406222586565', '', 't', NULL, '{"lastPosition":1}', NULL, NULL, NULL, '', '2027-01-01 04:09:27.078+00', '0');
INSERT INTO session_record VALUES ('conversation', NULL, 'agent of conversation', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2027-01-01 04:09:27.239+00', '2801486255732838', '', 'f', NULL, '{"stamp":1,"version":1,"lastPosition":7,"holderId":"worker#fb085ae49a62920a33bd00626be90962","createdAt":"2027-01-01T04:09:27.166Z","messageCount":4,"transcriptBytes":4,"lastTurn":{"id":"t1-jztbxo6i5drqafre","state":6,"fence":1,"committedAt":"2027-01-01T04:09:27.201Z"},"files":{"count":2,"bytes":34},"title":"Trip to 서울","summary":{"count":1,"compacted":2,"afterPosition":3},"summaries":1,"valueBytes":168}', NULL, NULL, ':\022\012\005share \0012\007sharing', 'owner {세션}', '2027-01-01 04:09:27.201101+00', '34');
INSERT INTO session_record VALUES ('deleted', NULL, NULL, '0', NULL, NULL, '2027-01-01 04:09:27.545646+00', '3440381518760092', '', 't', NULL, '{"generation":1,"stamp":4,"version":4,"rewrites":1}', '', '', '', '', '2027-01-01 04:09:27.545646+00', '0');
INSERT INTO session_record VALUES ('finished {세션}/$a.b''', NULL, 'agent of finished {세션}/$a.b''', '1', '{"version": 1, "turnCount": 3, "iterations": 3, "totalTokens": 75, "promptTokens": 32, "completionTokens": 43}', '{"version": 1, "maxTokens": 6000, "maxCostAmount": "0.250", "maxIterations": 5, "maxCostCurrency": "KRW", "maxWallClockDuration": "PT1M30S", "compactionTokenThreshold": 700}', '2027-01-01 04:09:26.577+00', '3925373743711437', '', 'f', '{"$a.b": "세션", "team": "a"}', '{"stamp":1,"version":6,"rewrites":1,"holderId":"worker#04344b7a804fc9c3a22cc0719cc0c051","createdAt":"2027-01-01T04:09:26.417Z","messageCount":3,"transcriptBytes":89,"lastTurn":{"id":"t2-kaww7v4v6z4ouh7l","state":4,"fence":1,"committedAt":"2027-01-01T04:09:26.577Z"},"recentWrites":["/fCMkrMG4DTUzBf+UWAjEQ=="]}', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '2.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '', '2027-01-01 04:09:26.577895+00', '0');
INSERT INTO session_record VALUES ('forgotten', NULL, 'agent of forgotten', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2027-01-01 04:09:26.28+00', '3218307679222113', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"worker#5ad8c5a34c3da0685cb9ae4caa5a6862","createdAt":"2027-01-01T04:09:26.187Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-tzmpsreb5j75tzlj","state":6,"fence":1,"committedAt":"2027-01-01T04:09:26.28Z"}}', NULL, '{"awaiting":"approval"}', '*\006may I?', '', '2027-01-01 04:09:26.280607+00', '0');
INSERT INTO session_record VALUES ('fork', NULL, 'agent of conversation', '0', '{"version": 1, "turnCount": 0, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2027-01-01 04:09:27.289+00', '661433323835419', '', 'f', NULL, '{"stamp":1,"version":1,"lastPosition":4,"holderId":"fork#eb7ad86d139136ecb2cf402090a8e805","createdAt":"2027-01-01T04:09:27.289Z","messageCount":3,"transcriptBytes":3,"files":{"count":2,"bytes":34},"title":"Trip to 서울","summary":{"count":1,"compacted":2,"afterPosition":0},"importId":"\u000142b1de3de69598d66443ea58dff2943d"}', NULL, NULL, '', 'owner {세션}', '2027-01-01 04:09:27.289818+00', '34');
INSERT INTO session_record VALUES ('imported', NULL, 'agent of imported', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2027-01-01 04:09:26.822+00', '3480031053361191', '', 'f', '{"region": "us"}', '{"generation":1,"stamp":2,"version":1,"rewrites":1,"holderId":"import#1cb189823536a8c7bb047db299e2dade","createdAt":"2027-01-01T04:09:26.688Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-ceq7m5iiumjp3gph","state":6,"fence":0,"committedAt":"2027-01-01T04:09:26.712Z"},"lostTurn":{"id":"t2-qoj6meailpq34e6t","state":7,"fence":0,"endedAt":"2027-01-01T04:09:26.772016Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"},"importId":"import-1"}', '', '{"awaiting":"approval"}', '*\006may I?', '', '2027-01-01 04:09:26.805705+00', '0');
INSERT INTO session_record VALUES ('queued', NULL, 'agent of queued', '0', NULL, NULL, '2027-01-01 04:09:27.345+00', '1591034987917844', '', 'f', '{"team": "a"}', '{"createdAt":"2027-01-01T04:09:27.297Z"}', NULL, NULL, NULL, '', '2027-01-01 04:09:27.340971+00', '0');
INSERT INTO session_record VALUES ('retryable', NULL, 'agent of retryable', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2027-01-01 04:09:27.137+00', '3425546883688781', '', 'f', NULL, '{"stamp":1,"version":1,"lastPosition":1,"holderId":"worker#731a67359e30135aee622963342b9cdb","createdAt":"2027-01-01T04:09:27.113Z","lastTurn":{"id":"t1-wloyfl2v3axmnd2j","state":4,"fence":1,"committedAt":"2027-01-01T04:09:27.137Z"},"journal":{"chainId":"t1-wloyfl2v3axmnd2j","steps":1,"bytes":4},"base":{"firstTurnId":"t1-wloyfl2v3axmnd2j"}}', NULL, NULL, 'J\011\010\321\207\301\362\244\377\230\003', '', '2027-01-01 04:09:27.13764+00', '0');
INSERT INTO session_record VALUES ('scheduled', NULL, 'agent of scheduled', '0', NULL, NULL, '2027-01-01 04:09:27.162+00', '1694291425411064', '', 'f', NULL, '{"createdAt":"2027-01-01T04:09:27.162Z"}', NULL, NULL, NULL, '', '2027-01-01 04:09:27.162785+00', '0');
INSERT INTO session_record VALUES ('stopped', NULL, 'agent of stopped', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2027-01-01 04:09:26.822+00', '2054022827573430', '', 'f', '{"region": "us"}', '{"stamp":3,"version":1,"createdAt":"2027-01-01T04:09:26.688Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-ceq7m5iiumjp3gph","state":6,"fence":1,"committedAt":"2027-01-01T04:09:26.712Z"},"lostTurn":{"id":"t2-qoj6meailpq34e6t","state":7,"fence":2,"endedAt":"2027-01-01T04:09:26.772016Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"}}', NULL, '{"awaiting":"approval"}', '*\006may I?', '', '2027-01-01 04:09:26.805705+00', '0');
INSERT INTO session_record VALUES ('sub-ceaf8e996167475bae5b41388b7b78a5', NULL, 'helper', '0', NULL, NULL, '2027-01-01 04:09:27.037+00', '1632580217982150', '', 'f', NULL, '{"createdAt":"2027-01-01T04:09:27.037Z","parent":{"sessionId":"waiting","turnId":"t1-wgdrjfasriptgbzo","wait":"research","rootSessionId":"waiting","depth":1}}', NULL, NULL, NULL, '', '2027-01-01 04:09:27.037596+00', '0');
INSERT INTO session_record VALUES ('suspended', NULL, 'agent of suspended', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2027-01-01 04:09:26.636+00', '2747904942092404', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"worker#dd4c1f2ff387db32d4f89c38c47d96b6","createdAt":"2027-01-01T04:09:26.606Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-rbfeysoj65t33vmd","state":6,"fence":1,"committedAt":"2027-01-01T04:09:26.636Z"}}', NULL, '{"awaiting":"approval"}', '*\006may I?', '', '2027-01-01 04:09:26.636399+00', '0');
INSERT INTO session_record VALUES ('waiting', NULL, 'agent of waiting', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 37, "promptTokens": 37, "completionTokens": 0}', NULL, '2027-01-01 04:09:27.11+00', '1749162173172074', '', 'f', NULL, '{"stamp":1,"version":2,"lastPosition":5,"holderId":"worker#7dbc2adb4cde3ba437552771bc2dff00","createdAt":"2027-01-01T04:09:26.92Z","messageCount":2,"transcriptBytes":16,"lastTurn":{"id":"t1-wgdrjfasriptgbzo","state":6,"fence":1,"committedAt":"2027-01-01T04:09:26.996Z"},"journal":{"chainId":"t1-wgdrjfasriptgbzo","steps":2,"bytes":31},"base":{"firstTurnId":"t1-wgdrjfasriptgbzo","messageCount":1,"savedState":true}}', NULL, 'during', ':\017\012\004mine2\007refunds:\016\012\006shared2\004mail:''\012\004open\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200:F\012\010research*:\012\006helper\022\012look it up"$sub-ceaf8e996167475bae5b41388b7b78a5J\021\010\203\206\267\362\244\377\230\003\022\004\020\007 \007\030\001', '', '2027-01-01 04:09:27.090064+00', '0');
INSERT INTO session_value VALUES ('1', NULL, 'conversation', 'file/H3UXBFF435GUHPB7UPJPP3XTCW', '0', '\377\330\000$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO session_value VALUES ('1', NULL, 'waiting', 'steps/t1-wgdrjfasriptgbzo', 'plan', '\012J\032\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200*\004\020\007 \0072\023t1-wgdrjfasriptgbzoB\014\010\366\315\334\331\006\020\200\250\262\321\003');
INSERT INTO session_value VALUES ('1', NULL, E'\x01agent of waiting', 'grants', 'mail', '\012.\012\004mail\022\003yes\032\024key:kv3dwjuhrc admin*\013\010\367\315\334\331\006\020\360\361\332 ');
INSERT INTO session_value VALUES ('1', NULL, 'fork', 'summary', '1', '\010\001\022\023t1-jztbxo6i5drqafre\032\013\010\367\315\334\331\006\020\300\210\354_"J{"z": 1e400, "$a.b": "\\u0000", "a":12345678901234567890.10, "z": "\354\204\270\354\205\230"}*\013s2.1-3j1rmj');
INSERT INTO session_value VALUES ('1', NULL, 'retryable', 'steps/t1-wloyfl2v3axmnd2j', 'refund', '\012(\032\004paid2\023t1-wloyfl2v3axmnd2jB\013\010\367\315\334\331\006\020\200\300\204=');
INSERT INTO session_value VALUES ('2', NULL, 'waiting', 'steps/t1-wgdrjfasriptgbzo', 'refund', '\012#2\023t1-wgdrjfasriptgbzo:\014\010\366\315\334\331\006\020\200\303\240\324\003');
INSERT INTO session_value VALUES ('2', NULL, 'fork', 'files', 'a "photo"/1.jpg', '\012|\012\017a "photo"/1.jpg\022\030application/octet-stream\030""@a01be5e8d013a7ae8fba6319b3346dbffdf8c40e4213e7ed85061a928ed5f65a*\013\010\367\315\334\331\006\020\200\241\360T\022\010import-1');
INSERT INTO session_value VALUES ('2', NULL, 'conversation', 'files', 'a "photo"/1.jpg', '\012|\012\017a "photo"/1.jpg\022\030application/octet-stream\030""@a01be5e8d013a7ae8fba6319b3346dbffdf8c40e4213e7ed85061a928ed5f65a*\013\010\367\315\334\331\006\020\200\241\360T\022\032H3UXBFF435GUHPB7UPJPP3XTCW');
INSERT INTO session_value VALUES ('3', NULL, 'conversation', 'files', 'empty', '\012p\012\005empty\022\030application/octet-stream"@e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855*\013\010\367\315\334\331\006\020\200\274\336W\022\032UGLQUHHZOUEOVC5L3EB3QUDXAI');
INSERT INTO session_value VALUES ('3', NULL, 'waiting', 'base', 'state', 'before');
INSERT INTO session_value VALUES ('3', NULL, 'fork', 'file/import-1', '0', '\377\330\000$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO session_value VALUES ('4', NULL, 'conversation', 'summary', '1', '\010\001\022\023t1-jztbxo6i5drqafre\032\013\010\367\315\334\331\006\020\300\210\354_"J{"z": 1e400, "$a.b": "\\u0000", "a":12345678901234567890.10, "z": "\354\204\270\354\205\230"}*\013s2.1-3j1rmj');
INSERT INTO session_value VALUES ('4', NULL, 'waiting', 'grants', 'refunds', '\0121\012\007refunds\022\003yes\032\024key:kv3dwjuhrc admin*\013\010\367\315\334\331\006\020\250\260\335\033');
INSERT INTO session_value VALUES ('4', NULL, 'fork', 'files', 'empty', '\012p\012\005empty\022\030application/octet-stream"@e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855*\013\010\367\315\334\331\006\020\200\274\336W\022\010import-3');
INSERT INTO session_value VALUES ('5', NULL, 'waiting', 'tasks', '233bbc9c4bf806fd7d9c8a16ac00cbe6', '\020\036 \036');
INSERT INTO session_value VALUES ('5', NULL, 'conversation', 'values', 'a/1', '\377\330\000$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO session_value VALUES ('6', NULL, 'conversation', 'values', 'a/2', '');
INSERT INTO session_value VALUES ('7', NULL, 'conversation', 'grants', 'sharing', '\0122\012\007sharing\022\003yes\032\023user:owner {\354\204\270\354\205\230}*\013\010\367\315\334\331\006\020\250\362\310n0\001');

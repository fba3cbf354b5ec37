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

INSERT INTO background_task VALUES (E'acme\x1findex', '', '', 'COMPLETED', '2026-12-31 15:40:12.9+00', '2026-12-31 15:40:12.9+00', '0', NULL, NULL, NULL, NULL, NULL, 'acme', 'queued', '0', NULL, '3981098772840534', NULL, NULL, NULL, NULL, NULL);
INSERT INTO background_task VALUES (E'acme\x1fpending', 'acme', '', 'PENDING', '2026-12-31 15:40:12.89+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, 'acme', NULL, '0', NULL, '2220234335603378', NULL, NULL, NULL, NULL, NULL);
INSERT INTO background_task VALUES (E'acme\x1frunning', 'researcher', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'RUNNING', '2026-12-31 15:40:12.905+00', NULL, '1099511627776', 'USER', 'user-1', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'context-1', '2026-12-31 15:40:12.905+00', 'acme', 'queued', '0', 'execution-1', '1818047149599423', NULL, '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', NULL, NULL);
INSERT INTO background_task VALUES ('index', '', '', 'COMPLETED', '2026-12-31 15:40:12.834+00', '2026-12-31 15:40:12.834+00', '0', NULL, NULL, NULL, NULL, NULL, '', 'queued', '0', NULL, '2782520926261343', NULL, NULL, NULL, NULL, NULL);
INSERT INTO background_task VALUES ('pending', 'default', '', 'PENDING', '2026-12-31 15:40:12.827+00', NULL, '0', NULL, NULL, NULL, NULL, NULL, '', NULL, '0', NULL, '4328662674599590', NULL, NULL, NULL, NULL, NULL);
INSERT INTO background_task VALUES ('running', 'researcher', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'RUNNING', '2026-12-31 15:40:12.838+00', NULL, '1099511627776', 'USER', 'user-1', E'$set a�b ﻿''";-- \\x00 %s\x0d\x0a😀', 'context-1', '2026-12-31 15:40:12.838+00', '', 'queued', '0', 'execution-1', '987471871527991', NULL, '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', NULL, NULL);
INSERT INTO background_task VALUES ('task of waiting', '', '', 'PENDING', '2026-12-31 15:40:12.537+00', NULL, '0', NULL, NULL, NULL, NULL, '2026-12-31 15:40:12.541+00', '', 'waiting', '0', NULL, '948091860241131', NULL, NULL, NULL, 'it died', NULL);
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
INSERT INTO conversation_mailbox VALUES ('abandoned', '2072747121722448', '0', 'agent of abandoned', '2026-12-31 15:40:11.908045+00', NULL, '2026-12-31 15:40:11.908045+00');
INSERT INTO conversation_mailbox VALUES (E'acme\x1fqueued', '1597182756102274', '0', E'acme\x1fagent of queued', '2026-12-31 15:40:12.846181+00', NULL, '2026-12-31 15:40:12.846181+00');
INSERT INTO conversation_mailbox VALUES ('conversation', '2539020760471520', '0', 'agent of conversation', '2026-12-31 15:40:12.635242+00', NULL, '2026-12-31 15:40:12.635242+00');
INSERT INTO conversation_mailbox VALUES ('deleted', '4089975155943156', '1', '', NULL, '2026-12-31 15:41:12.985876+00', NULL);
INSERT INTO conversation_mailbox VALUES ('finished {세션}/$a.b''', '3332768420526018', '0', 'agent of finished {세션}/$a.b''', '2026-12-31 15:40:11.540731+00', NULL, '2026-12-31 15:40:11.540731+00');
INSERT INTO conversation_mailbox VALUES ('forgotten', '839205671591972', '0', 'agent of forgotten', '2026-12-31 15:40:10.959835+00', NULL, '2026-12-31 15:40:10.959835+00');
INSERT INTO conversation_mailbox VALUES ('imported', '1118450781775317', '1', 'agent of imported', '2026-12-31 15:40:12.397402+00', NULL, '2026-12-31 15:40:12.397402+00');
INSERT INTO conversation_mailbox VALUES ('queued', '1095339780336283', '0', 'agent of queued', '2026-12-31 15:40:12.778636+00', NULL, '2026-12-31 15:40:12.778636+00');
INSERT INTO conversation_mailbox VALUES ('retryable', '1572589206924279', '0', 'agent of retryable', '2026-12-31 15:40:12.557647+00', NULL, '2026-12-31 15:40:12.557647+00');
INSERT INTO conversation_mailbox VALUES ('stopped', '3597703490115825', '0', 'agent of stopped', '2026-12-31 15:40:12.004539+00', NULL, '2026-12-31 15:40:12.004539+00');
INSERT INTO conversation_mailbox VALUES ('sub-60c5fed27e4b7f0b15545b326f2fad72', '1623299934300015', '0', 'helper', '2026-12-31 15:40:12.482096+00', NULL, '2026-12-31 15:40:12.482096+00');
INSERT INTO conversation_mailbox VALUES ('suspended', '3509542190937018', '0', 'agent of suspended', '2026-12-31 15:40:11.818736+00', NULL, '2026-12-31 15:40:11.818736+00');
INSERT INTO conversation_mailbox VALUES ('waiting', '3984144242791470', '0', 'agent of waiting', '2026-12-31 15:40:12.40491+00', NULL, '2026-12-31 15:40:12.40491+00');
INSERT INTO conversation_stream VALUES ('abandoned', '{"epoch":"15196102109170667774","first":{"seq":1,"offset":0},"run":{"number":1798731611941696,"open":true,"key":"950634634792151101"}}', 't1-i3boo5lwpxi6wzhq', '1', '0', NULL, '950634634792151101', '1', '2', '256', '2453180609122672', '0', '521', '2', '2026-12-31 15:40:11.965098+00', '265', '\011first try');
INSERT INTO conversation_stream VALUES ('conversation', '{"epoch":"3370611702371507389","first":{"seq":1,"offset":0},"lastEnding":1798731612671845,"run":{"number":1798731612658871,"requeued":true,"key":"11930195117383312389"}}', 't1-62ewffidkgpwuc6a', '1', '0', '2026-12-31 15:40:12.675627+00', '0', '1', '3', '620', '2182268139858041', '0', '620', '2', '2026-12-31 15:40:12.675627+00', '0', '');
INSERT INTO conversation_stream VALUES ('deleted', '{"epoch":"1951550591143793442","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1,"restoredFrom":1}', '', '0', '0', '2026-12-31 15:40:12.998023+00', '0', '1', '2', '256', '2640476873246488', '0', '256', '1', '2026-12-31 15:40:12.998023+00', '0', '');
INSERT INTO conversation_stream VALUES ('finished {세션}/$a.b''', '{"epoch":"4785986396017525726","first":{"seq":1,"offset":0},"lastEnding":1798731611786191,"run":{"number":1798731611730032,"requeued":true,"key":"15566806526283731257"}}', 't2-w6s4alq5bcolaou6', '1', '0', '2026-12-31 15:40:11.706509+00', '0', '1', '7', '1859', '4225795565218658', '0', '1859', '6', '2026-12-31 15:40:11.787798+00', '0', '');
INSERT INTO conversation_stream VALUES ('forgotten', '{"epoch":"6761282651855771110","first":{"seq":3,"offset":600},"lastEnding":1798731611095712,"run":{"number":1798731611030826,"requeued":true,"key":"3739608919369324771"}}', 't1-tbmycirtjnbsdmsw', '1', '0', NULL, '0', '1', '3', '600', '4357858317426121', '0', '0', '2', '2026-12-31 15:40:11.101607+00', '0', '');
INSERT INTO conversation_stream VALUES ('imported', '{"epoch":"13846093149633295167","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1,"restoredFrom":1}', '', '0', '0', '2026-12-31 15:40:12.342356+00', '0', '1', '2', '256', '2590562890413174', '0', '256', '1', '2026-12-31 15:40:12.342356+00', '0', '');
INSERT INTO conversation_stream VALUES ('retryable', '{"epoch":"4051741409460385957","first":{"seq":1,"offset":0},"lastEnding":1798731612617703,"run":{"number":1798731612568710,"requeued":true,"key":"3505907680705721129"}}', 't1-s4bgwbsehu6qix3g', '1', '0', '2026-12-31 15:40:12.620935+00', '0', '1', '4', '881', '3530149262653368', '0', '881', '3', '2026-12-31 15:40:12.620935+00', '0', '');
INSERT INTO conversation_stream VALUES ('stopped', '{"epoch":"7173674314189499573","first":{"seq":1,"offset":0},"lastEnding":1798731612257774,"run":{"number":1798731612204045,"requeued":true,"key":"17589245992576831233"}}', 't2-sfxzjie4m25hyt27', '1', '0', '2026-12-31 15:40:12.129772+00', '0', '1', '5', '1283', '1532916200422434', '0', '1283', '4', '2026-12-31 15:40:12.267721+00', '0', '');
INSERT INTO conversation_stream VALUES ('suspended', '{"epoch":"14970139462959971298","first":{"seq":1,"offset":0},"lastEnding":1798731611874665,"run":{"number":1798731611845254,"requeued":true,"key":"14051487234795249555"}}', 't1-h54kwsjt6gfxoq7y', '1', '0', '2026-12-31 15:40:11.879131+00', '0', '1', '3', '602', '3713779559726975', '0', '602', '2', '2026-12-31 15:40:11.879131+00', '0', '');
INSERT INTO conversation_stream VALUES ('waiting', '{"epoch":"9628218196780451391","first":{"seq":1,"offset":0},"lastEnding":1798731612460546,"run":{"number":1798731612422415,"requeued":true,"key":"12608394136910459455"}}', 't1-gyszg6lq6qsm2opp', '1', '0', '2026-12-31 15:40:12.462035+00', '0', '1', '3', '766', '1398490096757551', '0', '766', '2', '2026-12-31 15:40:12.462035+00', '0', '');
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 15:40:11.653555+00', '1', 'f', 'finished {세션}/$a.b''', 'TURN_STARTED', 't1-jq5wxywdnz4x2vem', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 15:40:11.850009+00', '1', 'f', 'suspended', 'TURN_STARTED', 't1-h54kwsjt6gfxoq7y', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 15:40:11.947726+00', '1', 'f', 'abandoned', 'TURN_STARTED', 't1-i3boo5lwpxi6wzhq', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 15:40:12.065077+00', '1', 'f', 'stopped', 'TURN_STARTED', 't1-lub33leaecg36ptc', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 15:40:12.342356+00', '0', 't', 'imported', 'EVICT', '', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 15:40:12.424166+00', '1', 'f', 'waiting', 'TURN_STARTED', 't1-gyszg6lq6qsm2opp', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 15:40:12.571806+00', '1', 'f', 'retryable', 'TURN_STARTED', 't1-s4bgwbsehu6qix3g', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 15:40:12.660235+00', '1', 'f', 'conversation', 'TURN_STARTED', 't1-62ewffidkgpwuc6a', NULL);
INSERT INTO conversation_stream_chunk VALUES ('1', '1', '0', '0', '256', '2026-12-31 15:40:12.998023+00', '0', 't', 'deleted', 'EVICT', '', NULL);
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '342', '2026-12-31 15:40:12.129772+00', '1', 't', 'stopped', 'TURN_RESULT', 't1-lub33leaecg36ptc', '\012\023t1-lub33leaecg36ptc\020\006 \001*\006may I?B\014\010\333\356\331\331\006\020\340\214\351\332\003J\013\010\334\356\331\331\006\020\210\366\361\027R\013\010\334\356\331\331\006\020\350\225\356;X\002`\001j\007stopped');
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '287', '2026-12-31 15:40:12.602198+00', '1', 'f', 'retryable', 'EVENTS', 't1-s4bgwbsehu6qix3g', '\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '346', '2026-12-31 15:40:11.879131+00', '1', 't', 'suspended', 'TURN_RESULT', 't1-h54kwsjt6gfxoq7y', '\012\023t1-h54kwsjt6gfxoq7y\020\006 \001*\006may I?B\014\010\333\356\331\331\006\020\240\333\313\201\003J\014\010\333\356\331\331\006\020\360\232\206\223\003R\014\010\333\356\331\331\006\020\250\250\211\241\003X\002`\001j\011suspended');
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '510', '2026-12-31 15:40:12.462035+00', '1', 't', 'waiting', 'TURN_RESULT', 't1-gyszg6lq6qsm2opp', '\012\023t1-gyszg6lq6qsm2opp\020\006 \001B\014\010\334\356\331\331\006\020\300\263\213\300\001J\014\010\334\356\331\331\006\020\230\225\266\311\001R\014\010\334\356\331\331\006\020\320\277\315\333\001X\002`\003j\007waiting\202\001\004\020\007 \007\252\001\021\012\004mine2\007refunds8\001\252\001\020\012\006shared2\004mail8\001\252\001)\012\004open\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\2008\001\252\001H\012\010research*:\012\006helper\022\012look it up"$sub-60c5fed27e4b7f0b15545b326f2fad728\001\272\001\003\010\220\034\310\001\001');
INSERT INTO conversation_stream_chunk VALUES ('2', '2', '0', '256', '364', '2026-12-31 15:40:12.675627+00', '1', 't', 'conversation', 'TURN_RESULT', 't1-62ewffidkgpwuc6a', '\012\023t1-62ewffidkgpwuc6a\020\006 \001B\014\010\334\356\331\331\006\020\220\271\350\255\002J\014\010\334\356\331\331\006\020\330\245\226\272\002R\014\010\334\356\331\331\006\020\210\225\256\300\002X\002`\001j\014conversation\252\001\024\012\005share \0012\007sharing8\001');
INSERT INTO conversation_stream_chunk VALUES ('2', '3', '0', '256', '551', '2026-12-31 15:40:11.665909+00', '1', 'f', 'finished {세션}/$a.b''', 'EVENTS', 't1-jq5wxywdnz4x2vem', '\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200\010thinking');
INSERT INTO conversation_stream_chunk VALUES ('3', '3', '0', '598', '256', '2026-12-31 15:40:12.209328+00', '1', 'f', 'stopped', 'TURN_STARTED', 't2-sfxzjie4m25hyt27', NULL);
INSERT INTO conversation_stream_chunk VALUES ('3', '3', '0', '543', '338', '2026-12-31 15:40:12.620935+00', '1', 't', 'retryable', 'TURN_RESULT', 't1-s4bgwbsehu6qix3g', '\012\023t1-s4bgwbsehu6qix3g\020\004 \001B\014\010\334\356\331\331\006\020\360\210\266\210\002J\014\010\334\356\331\331\006\020\360\246\227\217\002R\014\010\334\356\331\331\006\020\330\314\305\246\002X\002`\003j\011retryable');
INSERT INTO conversation_stream_chunk VALUES ('4', '4', '0', '807', '396', '2026-12-31 15:40:11.706509+00', '1', 't', 'finished {세션}/$a.b''', 'TURN_RESULT', 't1-jq5wxywdnz4x2vem', '\012\023t1-jq5wxywdnz4x2vem\020\003 \001*\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200B\014\010\333\356\331\331\006\020\220\332\210\366\001J\014\010\333\356\331\331\006\020\240\251\250\261\002R\014\010\333\356\331\331\006\020\230\221\325\312\002X\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''\202\001\010\010\001\020\002\030\003 \005');
INSERT INTO conversation_stream_chunk VALUES ('4', '4', '0', '854', '429', '2026-12-31 15:40:12.267721+00', '1', 't', 'stopped', 'TURN_RESULT', 't2-sfxzjie4m25hyt27', '\012\023t2-sfxzjie4m25hyt27\020\007 \0012^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt leftB\013\010\334\356\331\331\006\020\350\244\274JJ\013\010\334\356\331\331\006\020\310\365\245aR\013\010\334\356\331\331\006\020\260\243\365zX\002`\001j\007stopped');
INSERT INTO conversation_stream_chunk VALUES ('5', '5', '0', '1203', '256', '2026-12-31 15:40:11.750672+00', '1', 'f', 'finished {세션}/$a.b''', 'TURN_STARTED', 't2-w6s4alq5bcolaou6', NULL);
INSERT INTO conversation_stream_chunk VALUES ('6', '6', '0', '1459', '400', '2026-12-31 15:40:11.787798+00', '1', 't', 'finished {세션}/$a.b''', 'TURN_RESULT', 't2-w6s4alq5bcolaou6', '\012\023t2-w6s4alq5bcolaou6\020\004 \0012.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200B\014\010\333\356\331\331\006\020\200\317\215\334\002J\014\010\333\356\331\331\006\020\200\317\215\334\002R\014\010\333\356\331\331\006\020\230\245\361\366\002X\002`\001j\027finished {\354\204\270\354\205\230}/$a.b''');
INSERT INTO idempotency_entry VALUES (E'abandoned\x1fPKMQR2JFVP6JMVTYKJT7FPCDJN', 'abandoned', 'c862a11c2ae3c1e7a676b10eb55fab52eba7236970d6553cfdd9f5dfc5bb8097', 'IN_FLIGHT', NULL, NULL, '2026-12-31 15:40:11.902985+00', '2026-12-31 15:40:11.942035+00', 'infinity', '1', '2', '9', '\0129\012\023t1-i3boo5lwpxi6wzhq\020\002 \001B\014\010\333\356\331\331\006\020\260\317\350\253\003J\014\010\333\356\331\331\006\020\200\310\204\301\003X\002`\002\020\001\030\001 \300\326\232\266\375\375\230\0038\001', 'try twice', '', '2', E'\x1f20261231154011.897198000abandoned\x1f011');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1f76MAPSBGOR4AFN6FPBS6O3AO7U', E'acme\x1fqueued', 'ff2afac563134536d82892e28dcc65a8f170158c98e01ab5f5729fb1cec4828e', 'IN_FLIGHT', NULL, NULL, '2026-12-31 15:40:12.850612+00', '2026-12-31 15:40:12.850612+00', 'infinity', '2', '1', '23', '\0124\012\023t2-fehro2ao64xeaplg\020\001B\014\010\334\356\331\331\006\020\250\250\255\225\003X\002`\001z\011\012\004team\022\001a\020\0028\001P\001', 'acme: next 1', '', '1', E'acme\x1f20261231154012.850089000queued\x1f012');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fEQHMJDHSQX6MKUJFXGLELPT7XQ', E'acme\x1fqueued', 'c29d2a235766add98af59830f6076b6c01fba2d2cc67606b77b7a6554eb67692', 'IN_FLIGHT', NULL, NULL, '2026-12-31 15:40:12.876573+00', '2026-12-31 15:40:12.876573+00', 'infinity', '4', '1', '20', '\0124\012\023t4-lpbw7w6kmnu57alh\020\001B\014\010\334\356\331\331\006\020\330\374\273\241\003X\001`\001z\011\012\004team\022\001a\020\0048\001P\001', 'acme: now', '', '1', E'acme\x1f20261231154012.875495000queued\x1f014');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fH32V4UR2JUSNOW4QTKRWKH5K7N', E'acme\x1fqueued', '341b993548a83aeb66797dc1e74cc8dd9fd740a9d05cb667a3a64fe4b9e6a9ac', 'IN_FLIGHT', NULL, NULL, '2026-12-31 15:40:12.843778+00', '2026-12-31 15:40:12.843778+00', 'infinity', '1', '1', '22', '\0124\012\023t1-tjvveu3oq2ulwgx5\020\001B\014\010\334\356\331\331\006\020\300\364\232\222\003X\003`\001z\011\012\004team\022\001a\020\0018\001P\001', 'acme: later', '', '1', E'acme\x1f20261231154012.843496000queued\x1f011');
INSERT INTO idempotency_entry VALUES (E'acme\x1fqueued\x1fICNTAK7E5UC6LBJ7R5CWXLBIKW', E'acme\x1fqueued', '3fb637f2209cbb133effb5ea990304bc33cb0549184ed59ec144e9d16049ca09', 'IN_FLIGHT', NULL, NULL, '2026-12-31 15:40:12.863465+00', '2026-12-31 15:40:12.863465+00', 'infinity', '3', '1', '23', '\0124\012\023t3-2hjkns4cw7rejplo\020\001B\014\010\334\356\331\331\006\020\370\362\261\233\003X\002`\001z\011\012\004team\022\001a\020\0038\001P\001', 'acme: next 2', '', '1', E'acme\x1f20261231154012.862747000queued\x1f013');
INSERT INTO idempotency_entry VALUES (E'conversation\x1f7OZQWLGEPIFZ4HCJWMFN65NEII', 'conversation', '8f434346648f6b96df89dda901c5176b10a6d83961dd3c1ac88b59b2dc327aa4', 'DONE', NULL, NULL, '2026-12-31 15:40:12.633286+00', '2026-12-31 15:40:12.682437+00', '2126-12-07 15:40:12.671845+00', '1', '6', '69', '\012]\012\023t1-62ewffidkgpwuc6a\020\006 \001B\014\010\334\356\331\331\006\020\220\271\350\255\002J\014\010\334\356\331\331\006\020\330\245\226\272\002R\014\010\334\356\331\331\006\020\210\225\256\300\002X\002`\001\222\001\023t2-3uchtvevo6nlybpj\020\001\030\001 \267\271\306\266\375\375\230\0030\0018\001P\001`\345\236\307\266\375\375\230\003', 'hi', '\252\001@\012\005share \0012\007sharing8\002B\003yesR\023user:owner {\354\204\270\354\205\230}b\014\010\334\356\331\331\006\020\350\373\234\305\002h\001x\001', '6', E'\x1f20261231154012.632954000conversation\x1f011');
INSERT INTO idempotency_entry VALUES (E'conversation\x1fMZG6CYYXOJAWZKD7DEYUL7FAJT', 'conversation', 'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855', 'IN_FLIGHT', NULL, NULL, '2026-12-31 15:40:12.682437+00', '2026-12-31 15:40:12.682437+00', 'infinity', '2', '1', '0', '\012T\012\023t2-3uchtvevo6nlybpj\020\001:\023t1-62ewffidkgpwuc6aB\014\010\334\356\331\331\006\020\350\373\234\305\002X\002`\001\302\001\023t1-62ewffidkgpwuc6a\020\0028\001B\023t1-62ewffidkgpwuc6aP\001', '', '', '1', E'\x1f20261231154012.682049000conversation\x1f012');
INSERT INTO idempotency_entry VALUES (E'finished {세션}/$a.b''\x1fCFJ6HBCM27OMENO4QHKUUTILQK', 'finished {세션}/$a.b''', '51280dabfbc880cdc5f92cc2f4f22c8032de5aba401c3268250a11eeb2df1f73', 'DONE', NULL, NULL, '2026-12-31 15:40:11.731855+00', '2026-12-31 15:40:11.786582+00', '2126-12-07 15:40:11.786191+00', '2', '4', '79', '\012b\012\023t2-w6s4alq5bcolaou6\020\004 \001B\014\010\333\356\331\331\006\020\200\317\215\334\002J\014\010\333\356\331\331\006\020\200\317\215\334\002R\014\010\333\356\331\331\006\020\230\245\361\366\002X\002`\001z\016\012\004$a.b\022\006\354\204\270\354\205\230z\011\012\004team\022\001a\020\002\030\001 \360\340\215\266\375\375\230\0030\0018\001P\001`\317\227\221\266\375\375\230\003', 'fail', '2.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '4', E'\x1f20261231154011.730032000finished {세션}/$a.b''\x1f012');
INSERT INTO idempotency_entry VALUES (E'finished {세션}/$a.b''\x1forder-1', 'finished {세션}/$a.b''', '74796e78c3e2ae0417fc206e7c86eda1cc331630e1d047a4e33cfcfb856ca606', 'DONE', NULL, NULL, '2026-12-31 15:40:11.522321+00', '2026-12-31 15:40:11.699744+00', '2126-12-07 15:40:11.693455+00', '1', '3', '91', '\012m\012\023t1-jq5wxywdnz4x2vem\020\003 \001B\014\010\333\356\331\331\006\020\220\332\210\366\001J\014\010\333\356\331\331\006\020\240\251\250\261\002R\014\010\333\356\331\331\006\020\230\221\325\312\002X\002`\001z\016\012\004$a.b\022\006\354\204\270\354\205\230z\011\012\004team\022\001a\202\001\010\010\001\020\002\030\003 \005\020\001\030\001 \344\243\210\266\375\375\230\0030\0018\001P\001`\217\303\213\266\375\375\230\003', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '*\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '3', E'\x1f20261231154011.516042000finished {세션}/$a.b''\x1f011');
INSERT INTO idempotency_entry VALUES (E'forgotten\x1f\x011', 'forgotten', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-31 15:40:10.945932+00', '2026-12-31 15:40:11.099178+00', 'infinity', '1', '6', '24', '\012E\012\023t1-tbmycirtjnbsdmsw\020\006 \001B\014\010\332\356\331\331\006\020\240\342\331\301\003J\013\010\333\356\331\331\006\020\220\274\331\016R\013\010\333\356\331\331\006\020\200\346\321-X\002`\001\020\001\030\001 \252\212\343\265\375\375\230\0030\0018\001P\001`\240\205\347\265\375\375\230\003', 'delete the files', '*\006may I?', '6', E'\x1f20261231154010.943092000forgotten\x1f011');
INSERT INTO idempotency_entry VALUES (E'imported\x1f5VXLEHV3F4L3VK2ESCLEO2P22G', 'imported', '7bc6220d36ab0e425eecd5e1b916c44e62c71f9379f650ea0d843fdbf8ff2e27', 'DONE', NULL, NULL, '2026-12-31 15:40:12.378645+00', '2026-12-31 15:40:12.378645+00', '2126-12-07 15:40:12.257774+00', '3', '7', '101', '\012D\012\023t2-sfxzjie4m25hyt27\020\007 \001B\013\010\334\356\331\331\006\020\350\244\274JJ\013\010\334\356\331\331\006\020\310\365\245aR\013\010\334\356\331\331\006\020\260\243\365zX\002`\001\020\0038\001P\001', 'begun', '2^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt left', '7', E'\x1f20261231154012.156177000imported\x1f013');
INSERT INTO idempotency_entry VALUES (E'imported\x1feu', 'imported', '4d0282941aaf2d694ddaa24fca75e503c73ab16fff3884cac12f39f882bc60cb', 'IN_FLIGHT', NULL, NULL, '2026-12-31 15:40:12.380547+00', '2026-12-31 15:40:12.380547+00', 'infinity', '4', '1', '16', '\0127\012\023t3-3fzcujzishjbmi2o\020\001B\014\010\334\356\331\331\006\020\370\242\377\202\001X\002`\001z\014\012\006region\022\002eu\020\0048\001P\001', 'eu', '', '1', E'\x1f20261231154012.274715000imported\x1f014');
INSERT INTO idempotency_entry VALUES (E'imported\x1fNDHQAHSMMBHXIXOEGJYY6PYQIX', 'imported', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-31 15:40:12.376768+00', '2026-12-31 15:40:12.376768+00', '2126-12-07 15:40:12.125537+00', '2', '6', '24', '\012E\012\023t1-lub33leaecg36ptc\020\006 \001B\014\010\333\356\331\331\006\020\340\214\351\332\003J\013\010\334\356\331\331\006\020\210\366\361\027R\013\010\334\356\331\331\006\020\350\225\356;X\002`\001\020\0028\001P\001', 'delete the files', '*\006may I?', '6', E'\x1f20261231154011.995772000imported\x1f012');
INSERT INTO idempotency_entry VALUES (E'imported\x1fus', 'imported', '79adb2a2fce5c6ba215fe5f27f532d4e7edbac4b6a5e09e1ef3a08084a904621', 'IN_FLIGHT', NULL, NULL, '2026-12-31 15:40:12.381577+00', '2026-12-31 15:40:12.381577+00', 'infinity', '5', '1', '16', '\0127\012\023t4-tviiyl2sxp5r3irq\020\001B\014\010\334\356\331\331\006\020\350\366\261\212\001X\002`\001z\014\012\006region\022\002us\020\0058\001P\001', 'us', '', '1', E'\x1f20261231154012.290225000imported\x1f015');
INSERT INTO idempotency_entry VALUES (E'queued\x1f7HKJQYDFRWTROJUCUPLIRTI3UR', 'queued', 'f4a217c6a43341a1e0bc416e53c82cff0bcffc9431d3180b74916ba089c2c3b8', 'IN_FLIGHT', NULL, NULL, '2026-12-31 15:40:12.785702+00', '2026-12-31 15:40:12.785702+00', 'infinity', '2', '1', '26', '\0124\012\023t2-jconowbayknfm25k\020\001B\014\010\334\356\331\331\006\020\200\200\203\366\002X\002`\001z\011\012\004team\022\001a\020\0028\001P\001', 'default: next 1', '', '1', E'\x1f20261231154012.784384000queued\x1f012');
INSERT INTO idempotency_entry VALUES (E'queued\x1fA3E5WT6RVJVRD2SNTFL7TA5TZO', 'queued', '7f7ffa7bdeaf13aa21007789e67178510bdbca9c84f4ec4bb8c236f7d11a7033', 'IN_FLIGHT', NULL, NULL, '2026-12-31 15:40:12.774319+00', '2026-12-31 15:40:12.774319+00', 'infinity', '1', '1', '25', '\0124\012\023t1-ysakucem6f553vtj\020\001B\014\010\334\356\331\331\006\020\200\351\357\360\002X\003`\001z\011\012\004team\022\001a\020\0018\001P\001', 'default: later', '', '1', E'\x1f20261231154012.773584000queued\x1f011');
INSERT INTO idempotency_entry VALUES (E'queued\x1fAQTRRWQDVJTWE6SHKKWGPHZLS6', 'queued', '5e7f581550fb4c9a232eebd1ebecf878842a73a96e7202ff36f933f11a6e0934', 'IN_FLIGHT', NULL, NULL, '2026-12-31 15:40:12.80222+00', '2026-12-31 15:40:12.80222+00', 'infinity', '3', '1', '26', '\0124\012\023t3-unutz4etvguhyy54\020\001B\014\010\334\356\331\331\006\020\340\210\261\376\002X\002`\001z\011\012\004team\022\001a\020\0038\001P\001', 'default: next 2', '', '1', E'\x1f20261231154012.801916000queued\x1f013');
INSERT INTO idempotency_entry VALUES (E'queued\x1fDGPSUJH4WOEFLEZV4YX2LRX6JM', 'queued', '76019ca616f828c3cad26355bb024a7e74441c0e3924e09766034515f6e975f5', 'IN_FLIGHT', NULL, NULL, '2026-12-31 15:40:12.816314+00', '2026-12-31 15:40:12.816314+00', 'infinity', '4', '1', '23', '\0124\012\023t4-3pe5i7vpkvge2dvl\020\001B\014\010\334\356\331\331\006\020\210\326\360\204\003X\001`\001z\011\012\004team\022\001a\020\0048\001P\001', 'default: now', '', '1', E'\x1f20261231154012.815541000queued\x1f014');
INSERT INTO idempotency_entry VALUES (E'retryable\x1fZJMLOLVLFECNFTF2MOH2EPKM75', 'retryable', '29de8911cdadec5d6bd96289cf3cf5a5819ea25517ff05b411ac3491c48b420f', 'DONE', NULL, NULL, '2026-12-31 15:40:12.554908+00', '2026-12-31 15:40:12.618729+00', '2126-12-07 15:40:12.617703+00', '1', '4', '43', '\012G\012\023t1-s4bgwbsehu6qix3g\020\004 \001B\014\010\334\356\331\331\006\020\360\210\266\210\002J\014\010\334\356\331\331\006\020\360\246\227\217\002R\014\010\334\356\331\331\006\020\330\314\305\246\002X\002`\003\020\001\030\001 \206\371\300\266\375\375\230\0030\0018\001P\001`\347\367\303\266\375\375\230\003', 'refund me', '\212\001\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '4', E'\x1f20261231154012.554534000retryable\x1f011');
INSERT INTO idempotency_entry VALUES (E'scheduled\x1fRA4JOBIZNLQ26IIABES2BRGMPO', 'scheduled', '29c8b44e2face6e6f3044fa9d3a18450b4b0167ea9e36cb10043fbc04c20bbc0', 'IN_FLIGHT', NULL, NULL, '2026-12-31 15:40:12.630395+00', '2026-12-31 15:40:12.630395+00', 'infinity', '1', '1', '8', '\0128\012\023t1-khkabioujiuxywkm\020\001B\014\010\334\356\331\331\006\020\220\216\246\254\002X\002`\001\262\001\014\010\334\224\367\244\007\020\362\263\336\252\002\020\0018\001P\001', 'in years', '', '1', E'\x1f20261231154012.629770000scheduled\x1f011');
INSERT INTO idempotency_entry VALUES (E'stopped\x1f5VXLEHV3F4L3VK2ESCLEO2P22G', 'stopped', '7bc6220d36ab0e425eecd5e1b916c44e62c71f9379f650ea0d843fdbf8ff2e27', 'DONE', NULL, NULL, '2026-12-31 15:40:12.156742+00', '2026-12-31 15:40:12.259834+00', '2126-12-07 15:40:12.257774+00', '2', '7', '101', '\012D\012\023t2-sfxzjie4m25hyt27\020\007 \001B\013\010\334\356\331\331\006\020\350\244\274JJ\013\010\334\356\331\331\006\020\310\365\245aR\013\010\334\356\331\331\006\020\260\243\365zX\002`\001\020\002\030\002 \215\330\252\266\375\375\230\0038\001P\001`\356\373\255\266\375\375\230\003', 'begun', '2^\012\010SHUTDOWN\022Rthe worker shut down after it had begun the turn, and the turn has no attempt left', '7', E'\x1f20261231154012.156177000stopped\x1f012');
INSERT INTO idempotency_entry VALUES (E'stopped\x1feu', 'stopped', '4d0282941aaf2d694ddaa24fca75e503c73ab16fff3884cac12f39f882bc60cb', 'IN_FLIGHT', NULL, NULL, '2026-12-31 15:40:12.276477+00', '2026-12-31 15:40:12.276477+00', 'infinity', '3', '1', '16', '\0127\012\023t3-3fzcujzishjbmi2o\020\001B\014\010\334\356\331\331\006\020\370\242\377\202\001X\002`\001z\014\012\006region\022\002eu\020\0038\001P\001', 'eu', '', '1', E'\x1f20261231154012.274715000stopped\x1f013');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fNDHQAHSMMBHXIXOEGJYY6PYQIX', 'stopped', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-31 15:40:11.99864+00', '2026-12-31 15:40:12.1266+00', '2126-12-07 15:40:12.125537+00', '1', '6', '24', '\012E\012\023t1-lub33leaecg36ptc\020\006 \001B\014\010\333\356\331\331\006\020\340\214\351\332\003J\013\010\334\356\331\331\006\020\210\366\361\027R\013\010\334\356\331\331\006\020\350\225\356;X\002`\001\020\001\030\001 \265\245\241\266\375\375\230\0030\0018\001P\001`\341\362\245\266\375\375\230\003', 'delete the files', '*\006may I?', '6', E'\x1f20261231154011.995772000stopped\x1f011');
INSERT INTO idempotency_entry VALUES (E'stopped\x1fus', 'stopped', '79adb2a2fce5c6ba215fe5f27f532d4e7edbac4b6a5e09e1ef3a08084a904621', 'IN_FLIGHT', NULL, NULL, '2026-12-31 15:40:12.290659+00', '2026-12-31 15:40:12.290659+00', 'infinity', '4', '1', '16', '\0127\012\023t4-tviiyl2sxp5r3irq\020\001B\014\010\334\356\331\331\006\020\350\366\261\212\001X\002`\001z\014\012\006region\022\002us\020\0048\001P\001', 'us', '', '1', E'\x1f20261231154012.290225000stopped\x1f014');
INSERT INTO idempotency_entry VALUES (E'sub-60c5fed27e4b7f0b15545b326f2fad72\x1fUYZQHMIBJK26ONB7PX52CS4ALG', 'sub-60c5fed27e4b7f0b15545b326f2fad72', 'de6b6126f467d5c03482e9f416d87b206f79e4e19c12ef70f87b68a097763d56', 'IN_FLIGHT', NULL, NULL, '2026-12-31 15:40:12.470879+00', '2026-12-31 15:40:12.470879+00', 'infinity', '1', '1', '10', '\012)\012\023t1-hsak3njv7g77wal7\020\001B\014\010\334\356\331\331\006\020\230\270\217\340\001X\002`\001\020\0018\001P\001', 'look it up', '', '1', E'\x1f20261231154012.470015000sub-60c5fed27e4b7f0b15545b326f2fad72\x1f011');
INSERT INTO idempotency_entry VALUES (E'suspended\x1fVAEH2ZMW6JSDMHBFSIDD4VB36A', 'suspended', '8d3f7eab0f6d9977df3a2de4ac17e14fe9dc30f8969bb654f54fe0f12b1ec88b', 'DONE', NULL, NULL, '2026-12-31 15:40:11.810429+00', '2026-12-31 15:40:11.876791+00', '2126-12-07 15:40:11.874665+00', '1', '6', '24', '\012G\012\023t1-h54kwsjt6gfxoq7y\020\006 \001B\014\010\333\356\331\331\006\020\240\333\313\201\003J\014\010\333\356\331\331\006\020\360\232\206\223\003R\014\010\333\356\331\331\006\020\250\250\211\241\003X\002`\001\020\001\030\001 \206\345\224\266\375\375\230\0030\0018\001P\001`\351\312\226\266\375\375\230\003', 'delete the files', '*\006may I?', '6', E'\x1f20261231154011.808644000suspended\x1f011');
INSERT INTO idempotency_entry VALUES (E'waiting\x1f3LSVF5DNVSPCK4DWDSMW746EEB', 'waiting', '29de8911cdadec5d6bd96289cf3cf5a5819ea25517ff05b411ac3491c48b420f', 'DONE', NULL, NULL, '2026-12-31 15:40:12.4034+00', '2026-12-31 15:40:12.507061+00', '2126-12-07 15:40:12.460546+00', '1', '6', '253', '\012W\012\023t1-gyszg6lq6qsm2opp\020\006 \001B\014\010\334\356\331\331\006\020\300\263\213\300\001J\014\010\334\356\331\331\006\020\230\225\266\311\001R\014\010\334\356\331\331\006\020\320\277\315\333\001X\002`\003\202\001\004\020\007 \007\272\001\003\010\220\034\310\001\001\020\001\030\001 \217\202\270\266\375\375\230\0030\0018\001P\001`\202\254\272\266\375\375\230\003j\010research', 'refund me', '\252\001<\012\004mine2\007refunds8\002B\003yesR\024key:7z24fdahsz adminb\014\010\334\356\331\331\006\020\350\277\312\351\001h\001\252\001;\012\006shared2\004mail8\002B\003yesR\024key:7z24fdahsz adminb\014\010\334\356\331\331\006\020\270\245\303\360\001h\002\252\001)\012\004open\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\2008\001\252\001H\012\010research*:\012\006helper\022\012look it up"$sub-60c5fed27e4b7f0b15545b326f2fad728\001', '0', E'\x1f20261231154012.402840000waiting\x1f011');
INSERT INTO idempotency_entry VALUES (E'waiting\x1fU53WBELDX4ZHUYE4TYZQFOELGW', 'waiting', '50b53b6fcf09d8ed50161ea1a64503aa06e2e19965f119ea87526e7957239422', 'IN_FLIGHT', NULL, NULL, '2026-12-31 15:40:12.522234+00', '2026-12-31 15:40:12.522234+00', 'infinity', '2', '1', '9', '\012)\012\023t2-5wwmtwkxhpbyrhbm\020\001B\014\010\334\356\331\331\006\020\220\247\223\370\001X\002`\001\020\0028\001P\001', 'in French', '', '1', E'\x1f20261231154012.520410000waiting\x1f012');
INSERT INTO idempotency_head VALUES ('abandoned', '2542213408745123', '\032\022agent of abandoned*g\012\023t1-i3boo5lwpxi6wzhq\020\001\030\001 \300\326\232\266\375\375\230\003B,dead worker#a7feb5cc473985cf43cdd4657a950487J\014\010\333\356\331\331\006\020\200\310\204\301\003\222\001\006\010\200\274\340\337\013@\001H\300\326\232\266\375\375\230\003\322\001\023t1-i3boo5lwpxi6wzhq', '2026-12-31 15:40:11.902985+00', '0', 'f', NULL);
INSERT INTO idempotency_head VALUES (E'acme\x1fqueued', '3595478411087367', '\032\017agent of queued \004@\004j\014\010\334\356\331\331\006\020\300\364\232\222\003\232\001\014\012\002\004\005\022\002\002\004\032\002\001\002', '2026-12-31 15:40:12.843778+00', '4', 'f', NULL);
INSERT INTO idempotency_head VALUES ('conversation', '271487077971073', '\032\025agent of conversation \001@\002H\301\356\307\266\375\375\230\003R\023t1-62ewffidkgpwuc6aZ\023t1-62ewffidkgpwuc6aj\014\010\334\356\331\331\006\020\350\373\234\305\002\232\001\004\022\002\002\003\242\001*\012\023t1-62ewffidkgpwuc6a\022\023t2-3uchtvevo6nlybpj\322\001\023t2-3uchtvevo6nlybpj\362\001\016owner {\354\204\270\354\205\230}', '2026-12-31 15:40:12.633286+00', '2', 'f', NULL);
INSERT INTO idempotency_head VALUES ('deleted', '3785445321911146', '\010\001@\001', NULL, '0', 'f', NULL);
INSERT INTO idempotency_head VALUES ('finished {세션}/$a.b''', '4460186545216920', '\032 agent of finished {\354\204\270\354\205\230}/$a.b''@\002H\317\227\221\266\375\375\230\003R\023t2-w6s4alq5bcolaou6\322\001\023t2-w6s4alq5bcolaou6\332\001*\012\023t2-w6s4alq5bcolaou6\022\023t2-w6s4alq5bcolaou6', NULL, '0', 'f', NULL);
INSERT INTO idempotency_head VALUES ('forgotten', '3555674238076083', '\032\022agent of forgotten@\001H\240\205\347\265\375\375\230\003R\023t1-tbmycirtjnbsdmsw\322\001\023t1-tbmycirtjnbsdmsw', NULL, '0', 'f', NULL);
INSERT INTO idempotency_head VALUES ('fork', '3574303464231068', 'x\001', NULL, '0', 'f', NULL);
INSERT INTO idempotency_head VALUES ('imported', '1025528530112444', '\010\001\032\021agent of imported \002@\005R\023t1-lub33leaecg36ptcj\014\010\334\356\331\331\006\020\220\343\277\271\001x\003\200\001\001\232\001\004\022\002\004\006\322\001\023t2-sfxzjie4m25hyt27\332\001*\012\023t2-sfxzjie4m25hyt27\022\023t2-sfxzjie4m25hyt27', '2026-12-31 15:40:12.374546+00', '4', 'f', NULL);
INSERT INTO idempotency_head VALUES ('queued', '460529072523515', '\032\017agent of queued \004@\004j\014\010\334\356\331\331\006\020\200\351\357\360\002\232\001\014\012\002\004\005\022\002\002\004\032\002\001\002', '2026-12-31 15:40:12.774319+00', '4', 'f', NULL);
INSERT INTO idempotency_head VALUES ('retryable', '108685637493843', '\032\022agent of retryable@\001H\347\367\303\266\375\375\230\003R\023t1-s4bgwbsehu6qix3g\322\001\023t1-s4bgwbsehu6qix3g\332\001*\012\023t1-s4bgwbsehu6qix3g\022\023t1-s4bgwbsehu6qix3g', NULL, '0', 'f', NULL);
INSERT INTO idempotency_head VALUES ('scheduled', '3188451787669734', '\032\022agent of scheduled@\001\252\001\015\010\001\020\002\030\303\274\257\210\313\355\274\003', NULL, '0', 'f', '2031-12-31 15:40:12.626499+00');
INSERT INTO idempotency_head VALUES ('stopped', '1557353239296876', '\032\020agent of stopped \002@\004H\356\373\255\266\375\375\230\003R\023t1-lub33leaecg36ptc`\002j\014\010\334\356\331\331\006\020\370\242\377\202\001\232\001\004\022\002\003\005\322\001\023t2-sfxzjie4m25hyt27\332\001*\012\023t2-sfxzjie4m25hyt27\022\023t2-sfxzjie4m25hyt27', '2026-12-31 15:40:11.99864+00', '3', 'f', NULL);
INSERT INTO idempotency_head VALUES ('sub-60c5fed27e4b7f0b15545b326f2fad72', '3082119658766941', '\032\006helper \001@\001j\014\010\334\356\331\331\006\020\230\270\217\340\001\232\001\004\022\002\001\002\302\001J\0123\012\007waiting\022\023t1-gyszg6lq6qsm2opp\032\010research"\007waiting(\001\022\023t1-hsak3njv7g77wal7', '2026-12-31 15:40:12.470879+00', '1', 'f', NULL);
INSERT INTO idempotency_head VALUES ('suspended', '4220514146160471', '\032\022agent of suspended@\001H\351\312\226\266\375\375\230\003R\023t1-h54kwsjt6gfxoq7y\322\001\023t1-h54kwsjt6gfxoq7y', NULL, '0', 'f', NULL);
INSERT INTO idempotency_head VALUES ('waiting', '2644224768125154', '\032\020agent of waiting \001@\002H\343\202\275\266\375\375\230\003R\023t1-gyszg6lq6qsm2opp\232\001\004\022\002\002\003\242\001F\012\023t1-gyszg6lq6qsm2opp\022\023t1-gyszg6lq6qsm2opp\032\014\010\334\356\331\331\006\020\320\277\315\333\001*\014\010\334\327\351\331\006\020\320\277\315\333\001\262\001\002\002\003\310\001\001\322\001\023t1-gyszg6lq6qsm2opp', NULL, '0', 'f', '2027-01-03 15:40:12.460546+00');
INSERT INTO session_activity VALUES ('2026-12-31 15:40:11.070645+00', '', '', 'forgotten');
INSERT INTO session_activity VALUES ('2026-12-31 15:40:11.768831+00', '', '', 'finished {세션}/$a.b''');
INSERT INTO session_activity VALUES ('2026-12-31 15:40:11.860551+00', '', '', 'suspended');
INSERT INTO session_activity VALUES ('2026-12-31 15:40:11.97135+00', '', '', 'abandoned');
INSERT INTO session_activity VALUES ('2026-12-31 15:40:12.290225+00', '', '', 'stopped');
INSERT INTO session_activity VALUES ('2026-12-31 15:40:12.290225+00', '', '', 'imported');
INSERT INTO session_activity VALUES ('2026-12-31 15:40:12.467062+00', '', '', 'sub-60c5fed27e4b7f0b15545b326f2fad72');
INSERT INTO session_activity VALUES ('2026-12-31 15:40:12.52041+00', '', '', 'waiting');
INSERT INTO session_activity VALUES ('2026-12-31 15:40:12.612013+00', '', '', 'retryable');
INSERT INTO session_activity VALUES ('2026-12-31 15:40:12.627131+00', '', '', 'scheduled');
INSERT INTO session_activity VALUES ('2026-12-31 15:40:12.66584+00', '', '', 'conversation');
INSERT INTO session_activity VALUES ('2026-12-31 15:40:12.66584+00', '', 'owner {세션}', 'conversation');
INSERT INTO session_activity VALUES ('2026-12-31 15:40:12.753528+00', '', '', 'fork');
INSERT INTO session_activity VALUES ('2026-12-31 15:40:12.753528+00', '', 'owner {세션}', 'fork');
INSERT INTO session_activity VALUES ('2026-12-31 15:40:12.815541+00', '', '', 'queued');
INSERT INTO session_activity VALUES ('2026-12-31 15:40:12.875495+00', 'acme', '', E'acme\x1fqueued');
INSERT INTO session_message VALUES ('abandoned', '1', '0', 't1-i3boo5lwpxi6wzhq', '2026-12-31 15:40:11.971+00', '"checkpoint"');
INSERT INTO session_message VALUES ('conversation', '1', '0', 't1-62ewffidkgpwuc6a', '2026-12-31 15:40:12.665+00', '1');
INSERT INTO session_message VALUES ('conversation', '2', '1', 't1-62ewffidkgpwuc6a', '2026-12-31 15:40:12.665+00', '2');
INSERT INTO session_message VALUES ('conversation', '3', '2', 't1-62ewffidkgpwuc6a', '2026-12-31 15:40:12.665+00', '3');
INSERT INTO session_message VALUES ('conversation', '4', '3', 't1-62ewffidkgpwuc6a', '2026-12-31 15:40:12.665+00', '4');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '1', '0', '', '2026-12-31 15:40:11.585+00', '"kept"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '2', '6', '', '2026-12-31 15:40:11.6+00', '"summary"');
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', '3', '15', 't1-jq5wxywdnz4x2vem', '2026-12-31 15:40:11.684+00', '{"z": 1e400, "$a.b": "\\u0000", "a":12345678901234567890.10, "z": "\354\204\270\354\205\230"}');
INSERT INTO session_message VALUES ('forgotten', '1', '0', 't1-tbmycirtjnbsdmsw', '2026-12-31 15:40:11.07+00', '"may I?"');
INSERT INTO session_message VALUES ('fork', '1', '0', 't1-62ewffidkgpwuc6a', '2026-12-31 15:40:12.665+00', '1');
INSERT INTO session_message VALUES ('fork', '2', '1', 't1-62ewffidkgpwuc6a', '2026-12-31 15:40:12.665+00', '2');
INSERT INTO session_message VALUES ('fork', '3', '2', 't1-62ewffidkgpwuc6a', '2026-12-31 15:40:12.665+00', '3');
INSERT INTO session_message VALUES ('imported', '1', '0', 't1-lub33leaecg36ptc', '2026-12-31 15:40:12.087+00', '"may I?"');
INSERT INTO session_message VALUES ('stopped', '1', '0', 't1-lub33leaecg36ptc', '2026-12-31 15:40:12.087+00', '"may I?"');
INSERT INTO session_message VALUES ('suspended', '1', '0', 't1-h54kwsjt6gfxoq7y', '2026-12-31 15:40:11.86+00', '"may I?"');
INSERT INTO session_message VALUES ('waiting', '1', '0', '', '2026-12-31 15:40:12.416+00', '"before"');
INSERT INTO session_message VALUES ('waiting', '2', '8', 't1-gyszg6lq6qsm2opp', '2026-12-31 15:40:12.45+00', '"during"');
INSERT INTO session_record VALUES ('abandoned', NULL, 'agent of abandoned', '0', NULL, NULL, '2026-12-31 15:40:11.971+00', '2838131175305952', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"dead worker#a7feb5cc473985cf43cdd4657a950487","createdAt":"2026-12-31T15:40:11.892Z","messageCount":1,"transcriptBytes":12}', NULL, NULL, NULL, '', '2026-12-31 15:40:11.97135+00', '0');
INSERT INTO session_record VALUES (E'acme\x1fqueued', NULL, 'agent of queued', '0', NULL, NULL, '2026-12-31 15:40:12.884+00', '3455961815939627', 'acme', 'f', '{"team": "a"}', '{"createdAt":"2026-12-31T15:40:12.841Z"}', NULL, NULL, NULL, '', '2026-12-31 15:40:12.875495+00', '0');
INSERT INTO session_record VALUES (E'\x01agent of waiting', NULL, NULL, '0', NULL, NULL, '2026-12-31 15:40:12.512+00', '3627599753611353', '', 't', NULL, '{"lastPosition":1}', NULL, NULL, NULL, '', '2026-12-31 15:40:12.512+00', '0');
INSERT INTO session_record VALUES ('conversation', NULL, 'agent of conversation', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-31 15:40:12.69+00', '263900704063673', '', 'f', NULL, '{"stamp":1,"version":1,"lastPosition":7,"holderId":"worker#a1db7b75520afca7f78a825cfc988a2f","createdAt":"2026-12-31T15:40:12.631Z","messageCount":4,"transcriptBytes":4,"lastTurn":{"id":"t1-62ewffidkgpwuc6a","state":6,"fence":1,"committedAt":"2026-12-31T15:40:12.665Z"},"files":{"count":2,"bytes":34},"title":"Trip to 서울","summary":{"count":1,"compacted":2,"afterPosition":3},"summaries":1,"valueBytes":168}', NULL, NULL, ':\022\012\005share \0012\007sharing', 'owner {세션}', '2026-12-31 15:40:12.66584+00', '34');
INSERT INTO session_record VALUES ('deleted', NULL, NULL, '0', NULL, NULL, '2026-12-31 15:40:12.988789+00', '2307450637329859', '', 't', NULL, '{"generation":1,"stamp":4,"version":4,"rewrites":1}', '', '', '', '', '2026-12-31 15:40:12.988789+00', '0');
INSERT INTO session_record VALUES ('finished {세션}/$a.b''', NULL, 'agent of finished {세션}/$a.b''', '1', '{"version": 1, "turnCount": 3, "iterations": 3, "totalTokens": 75, "promptTokens": 32, "completionTokens": 43}', '{"version": 1, "maxTokens": 6000, "maxCostAmount": "0.250", "maxIterations": 5, "maxCostCurrency": "KRW", "maxWallClockDuration": "PT1M30S", "compactionTokenThreshold": 700}', '2026-12-31 15:40:11.768+00', '765466606686371', '', 'f', '{"$a.b": "세션", "team": "a"}', '{"stamp":1,"version":6,"rewrites":1,"holderId":"worker#b86028e8a5cc482f70a41f0af6c60f86","createdAt":"2026-12-31T15:40:11.476Z","messageCount":3,"transcriptBytes":89,"lastTurn":{"id":"t2-w6s4alq5bcolaou6","state":4,"fence":1,"committedAt":"2026-12-31T15:40:11.768Z"},"recentWrites":["/fCMkrMG4DTUzBf+UWAjEQ=="]}', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '2.\012\013TOOL_FAILED\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200', '', '2026-12-31 15:40:11.768831+00', '0');
INSERT INTO session_record VALUES ('forgotten', NULL, 'agent of forgotten', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-31 15:40:11.07+00', '2760486433312759', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"worker#4aaa5243e34e09cf419136e673406ddf","createdAt":"2026-12-31T15:40:10.9Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-tbmycirtjnbsdmsw","state":6,"fence":1,"committedAt":"2026-12-31T15:40:11.07Z"}}', NULL, '{"awaiting":"approval"}', '*\006may I?', '', '2026-12-31 15:40:11.070645+00', '0');
INSERT INTO session_record VALUES ('fork', NULL, 'agent of conversation', '0', '{"version": 1, "turnCount": 0, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-31 15:40:12.753+00', '1366296349034247', '', 'f', NULL, '{"stamp":1,"version":1,"lastPosition":4,"holderId":"fork#f2c49c556ca691f1524690f92e0f8ab5","createdAt":"2026-12-31T15:40:12.753Z","messageCount":3,"transcriptBytes":3,"files":{"count":2,"bytes":34},"title":"Trip to 서울","summary":{"count":1,"compacted":2,"afterPosition":0},"importId":"\u000142b1de3de69598d66443ea58dff2943d"}', NULL, NULL, '', 'owner {세션}', '2026-12-31 15:40:12.753528+00', '34');
INSERT INTO session_record VALUES ('imported', NULL, 'agent of imported', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-31 15:40:12.299+00', '1777667477568730', '', 'f', '{"region": "us"}', '{"generation":1,"stamp":2,"version":1,"rewrites":1,"holderId":"import#1cb189823536a8c7bb047db299e2dade","createdAt":"2026-12-31T15:40:11.987Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-lub33leaecg36ptc","state":6,"fence":0,"committedAt":"2026-12-31T15:40:12.087Z"},"lostTurn":{"id":"t2-sfxzjie4m25hyt27","state":7,"fence":0,"endedAt":"2026-12-31T15:40:12.257774Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"},"importId":"import-1"}', '', '{"awaiting":"approval"}', '*\006may I?', '', '2026-12-31 15:40:12.290225+00', '0');
INSERT INTO session_record VALUES ('queued', NULL, 'agent of queued', '0', NULL, NULL, '2026-12-31 15:40:12.821+00', '3682548484815739', '', 'f', '{"team": "a"}', '{"createdAt":"2026-12-31T15:40:12.77Z"}', NULL, NULL, NULL, '', '2026-12-31 15:40:12.815541+00', '0');
INSERT INTO session_record VALUES ('retryable', NULL, 'agent of retryable', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-31 15:40:12.612+00', '285181411225083', '', 'f', NULL, '{"stamp":1,"version":1,"lastPosition":1,"holderId":"worker#7aa3e674fb3253e33e8f22159f17ea92","createdAt":"2026-12-31T15:40:12.551Z","lastTurn":{"id":"t1-s4bgwbsehu6qix3g","state":4,"fence":1,"committedAt":"2026-12-31T15:40:12.612Z"},"journal":{"chainId":"t1-s4bgwbsehu6qix3g","steps":1,"bytes":4},"base":{"firstTurnId":"t1-s4bgwbsehu6qix3g"}}', NULL, NULL, 'J\011\010\206\371\300\266\375\375\230\003', '', '2026-12-31 15:40:12.612013+00', '0');
INSERT INTO session_record VALUES ('scheduled', NULL, 'agent of scheduled', '0', NULL, NULL, '2026-12-31 15:40:12.627+00', '4208999374349200', '', 'f', NULL, '{"createdAt":"2026-12-31T15:40:12.627Z"}', NULL, NULL, NULL, '', '2026-12-31 15:40:12.627131+00', '0');
INSERT INTO session_record VALUES ('stopped', NULL, 'agent of stopped', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-31 15:40:12.299+00', '4211609343472928', '', 'f', '{"region": "us"}', '{"stamp":3,"version":1,"createdAt":"2026-12-31T15:40:11.987Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-lub33leaecg36ptc","state":6,"fence":1,"committedAt":"2026-12-31T15:40:12.087Z"},"lostTurn":{"id":"t2-sfxzjie4m25hyt27","state":7,"fence":2,"endedAt":"2026-12-31T15:40:12.257774Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"}}', NULL, '{"awaiting":"approval"}', '*\006may I?', '', '2026-12-31 15:40:12.290225+00', '0');
INSERT INTO session_record VALUES ('sub-60c5fed27e4b7f0b15545b326f2fad72', NULL, 'helper', '0', NULL, NULL, '2026-12-31 15:40:12.467+00', '281428010338270', '', 'f', NULL, '{"createdAt":"2026-12-31T15:40:12.467Z","parent":{"sessionId":"waiting","turnId":"t1-gyszg6lq6qsm2opp","wait":"research","rootSessionId":"waiting","depth":1}}', NULL, NULL, NULL, '', '2026-12-31 15:40:12.467062+00', '0');
INSERT INTO session_record VALUES ('suspended', NULL, 'agent of suspended', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 0, "promptTokens": 0, "completionTokens": 0}', NULL, '2026-12-31 15:40:11.86+00', '3457462498890947', '', 'f', NULL, '{"stamp":1,"version":1,"holderId":"worker#1fa095e1827e787f139421a66e860466","createdAt":"2026-12-31T15:40:11.8Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-h54kwsjt6gfxoq7y","state":6,"fence":1,"committedAt":"2026-12-31T15:40:11.86Z"}}', NULL, '{"awaiting":"approval"}', '*\006may I?', '', '2026-12-31 15:40:11.860551+00', '0');
INSERT INTO session_record VALUES ('waiting', NULL, 'agent of waiting', '0', '{"version": 1, "turnCount": 1, "iterations": 0, "totalTokens": 37, "promptTokens": 37, "completionTokens": 0}', NULL, '2026-12-31 15:40:12.547+00', '646537932481531', '', 'f', NULL, '{"stamp":1,"version":2,"lastPosition":5,"holderId":"worker#aea42eae1d831174f76c1341c3270f37","createdAt":"2026-12-31T15:40:12.4Z","messageCount":2,"transcriptBytes":16,"lastTurn":{"id":"t1-gyszg6lq6qsm2opp","state":6,"fence":1,"committedAt":"2026-12-31T15:40:12.45Z"},"journal":{"chainId":"t1-gyszg6lq6qsm2opp","steps":2,"bytes":31},"base":{"firstTurnId":"t1-gyszg6lq6qsm2opp","messageCount":1,"savedState":true}}', NULL, 'during', ':\017\012\004mine2\007refunds:\016\012\006shared2\004mail:''\012\004open\022\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200:F\012\010research*:\012\006helper\022\012look it up"$sub-60c5fed27e4b7f0b15545b326f2fad72J\021\010\217\202\270\266\375\375\230\003\022\004\020\007 \007\030\001', '', '2026-12-31 15:40:12.52041+00', '0');
INSERT INTO session_value VALUES ('1', NULL, 'conversation', 'file/45K5LB3O5QNVD5C2N2TVIC2XUK', '0', '\377\330\000$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO session_value VALUES ('1', NULL, 'waiting', 'steps/t1-gyszg6lq6qsm2opp', 'plan', '\012J\032\037$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200*\004\020\007 \0072\023t1-gyszg6lq6qsm2oppB\014\010\334\356\331\331\006\020\300\256\260\320\001');
INSERT INTO session_value VALUES ('1', NULL, E'\x01agent of waiting', 'grants', 'mail', '\012/\012\004mail\022\003yes\032\024key:7z24fdahsz admin*\014\010\334\356\331\331\006\020\270\245\303\360\001');
INSERT INTO session_value VALUES ('1', NULL, 'fork', 'summary', '1', '\010\001\022\023t1-62ewffidkgpwuc6a\032\014\010\334\356\331\331\006\020\300\260\214\275\002"J{"z": 1e400, "$a.b": "\\u0000", "a":12345678901234567890.10, "z": "\354\204\270\354\205\230"}*\014s2.1-1itz8fh');
INSERT INTO session_value VALUES ('1', NULL, 'retryable', 'steps/t1-s4bgwbsehu6qix3g', 'refund', '\012)\032\004paid2\023t1-s4bgwbsehu6qix3gB\014\010\334\356\331\331\006\020\300\321\363\227\002');
INSERT INTO session_value VALUES ('2', NULL, 'waiting', 'steps/t1-gyszg6lq6qsm2opp', 'refund', '\012#2\023t1-gyszg6lq6qsm2opp:\014\010\334\356\331\331\006\020\200\316\333\323\001');
INSERT INTO session_value VALUES ('2', NULL, 'fork', 'files', 'a "photo"/1.jpg', '\012}\012\017a "photo"/1.jpg\022\030application/octet-stream\030""@a01be5e8d013a7ae8fba6319b3346dbffdf8c40e4213e7ed85061a928ed5f65a*\014\010\334\356\331\331\006\020\300\315\315\262\002\022\010import-1');
INSERT INTO session_value VALUES ('2', NULL, 'conversation', 'files', 'a "photo"/1.jpg', '\012}\012\017a "photo"/1.jpg\022\030application/octet-stream\030""@a01be5e8d013a7ae8fba6319b3346dbffdf8c40e4213e7ed85061a928ed5f65a*\014\010\334\356\331\331\006\020\300\315\315\262\002\022\03245K5LB3O5QNVD5C2N2TVIC2XUK');
INSERT INTO session_value VALUES ('3', NULL, 'conversation', 'files', 'empty', '\012q\012\005empty\022\030application/octet-stream"@e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855*\014\010\334\356\331\331\006\020\300\361\265\266\002\022\0323HWKAANVC3KNSCIMBJKYPH6MWV');
INSERT INTO session_value VALUES ('3', NULL, 'waiting', 'base', 'state', 'before');
INSERT INTO session_value VALUES ('3', NULL, 'fork', 'file/import-1', '0', '\377\330\000$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO session_value VALUES ('4', NULL, 'conversation', 'summary', '1', '\010\001\022\023t1-62ewffidkgpwuc6a\032\014\010\334\356\331\331\006\020\300\260\214\275\002"J{"z": 1e400, "$a.b": "\\u0000", "a":12345678901234567890.10, "z": "\354\204\270\354\205\230"}*\014s2.1-1itz8fh');
INSERT INTO session_value VALUES ('4', NULL, 'waiting', 'grants', 'refunds', '\0122\012\007refunds\022\003yes\032\024key:7z24fdahsz admin*\014\010\334\356\331\331\006\020\350\277\312\351\001');
INSERT INTO session_value VALUES ('4', NULL, 'fork', 'files', 'empty', '\012q\012\005empty\022\030application/octet-stream"@e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855*\014\010\334\356\331\331\006\020\300\361\265\266\002\022\010import-3');
INSERT INTO session_value VALUES ('5', NULL, 'waiting', 'tasks', '412436071c88e13211ba6f73927d5408', '\020\036 \036');
INSERT INTO session_value VALUES ('5', NULL, 'conversation', 'values', 'a/1', '\377\330\000$set a\000b \357\273\277''";-- \\x00 %s\015\012\360\237\230\200');
INSERT INTO session_value VALUES ('6', NULL, 'conversation', 'values', 'a/2', '');
INSERT INTO session_value VALUES ('7', NULL, 'conversation', 'grants', 'sharing', '\0123\012\007sharing\022\003yes\032\023user:owner {\354\204\270\354\205\230}*\014\010\334\356\331\331\006\020\350\373\234\305\0020\001');
